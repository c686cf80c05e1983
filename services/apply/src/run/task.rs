//! One step of a plan, as a run carries it out.

use capstan_api::{
    Fault, ObjectRef,
    plan::v1::{Action, Change, Sequel, Step},
};
use capstan_object::{Id, Instruction, Phase};

/// What a task's requests have done to its object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    /// None was made.
    #[default]
    None,
    Refused,
    /// One got no answer, or only some were made.
    Unknown,
    Made,
}

/// A step, with the parts that the contract leaves optional.
#[derive(Clone)]
pub struct Task {
    pub object: ObjectRef,
    pub change: Change,
    /// Absent when there is no request to make.
    pub instruction: Option<Instruction>,
    pub step: Step,
}

impl Task {
    pub fn new(mut step: Step) -> Self {
        let (change, instruction) = (step.change.take().unwrap_or_default(), step.instruction.take().map(Into::into));
        Self { object: change.object.clone().unwrap_or_default(), change, instruction, step }
    }

    /// This delete, called off for a reason. The object stays a member.
    pub fn kept(self, reason: String) -> Self {
        let change = Change { action: Action::Keep.into(), reason, ..self.change };
        Self { change, instruction: None, step: Step { member: true, ..Step::default() }, ..self }
    }

    pub fn id(&self) -> Id {
        Id::from(&self.object)
    }

    pub fn action(&self) -> Action {
        self.change.action()
    }

    /// When it runs, if it is a hook that does.
    pub fn phase(&self) -> Option<Phase> {
        Phase::of(&self.change)
    }

    pub fn is_hook(&self) -> bool {
        self.phase().is_some()
    }

    pub fn is_destroy_hook(&self) -> bool {
        self.phase().is_some_and(Phase::is_of_destroy)
    }

    /// Makes a fault about the object, at its place in the source.
    pub fn blame(&self, fault: Fault) -> Fault {
        fault.about(self.object.clone()).at(self.change.origin.clone())
    }

    /// The object of a hook's earlier run, and the instruction that names it, if it has one of these sequels.
    pub fn earlier_run(&self, sequels: &[Sequel]) -> Option<(ObjectRef, Instruction)> {
        let run = self.step.earlier_run.as_ref().filter(|run| sequels.contains(&run.sequel()))?;
        Some((ObjectRef { name: run.name.clone(), ..self.object.clone() }, run.instruction.clone()?.into()))
    }

    /// The same, if that run is this task's own.
    pub fn resumed(&self) -> Option<(ObjectRef, Instruction)> {
        self.earlier_run(&[Sequel::Resume, Sequel::Accept])
    }

    /// Whether it is known to have come to a good end, so that its object need not be there any more.
    pub fn is_over(&self) -> bool {
        self.step.expiry.as_ref().is_some_and(|expiry| expiry.expired) || self.earlier_run(&[Sequel::Accept]).is_some()
    }

    /// Whether it has a request to make, or a hook's run to see to its end.
    pub fn has_a_part(&self) -> bool {
        self.instruction.is_some() || self.resumed().is_some()
    }

    /// Whether it has that in a run that goes well.
    pub fn acts(&self) -> bool {
        self.has_a_part() && self.phase() != Some(Phase::OnFailure)
    }
}

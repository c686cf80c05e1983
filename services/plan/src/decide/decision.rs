//! What is decided about one object.

use std::sync::Arc;

use capstan_kube::ApiError;
use capstan_object::{Id, Instruction, Phase, Reference, SetName};
use serde_json::Value;

use super::{
    guard::{Destruction, Ground, Objection, Removal, Route, Verdict},
    schema::Violation,
};

/// The decision about an object of the source, one run of a hook, or a member that has left the source.
pub struct Decision {
    pub id: Id,
    pub api_version: String,
    /// Its index among the selected objects, unless it has left the source.
    pub index: Option<usize>,
    pub hook: Option<Phase>,
    pub action: Action,
    pub reason: String,
    pub check: Option<Check>,
    /// Whether it is in the inventory once the step is done.
    pub member: bool,
    pub notes: Vec<String>,
    /// The API server's.
    pub warnings: Vec<String>,
    pub conflicts: Vec<Conflict>,
    /// What keeps the plan from being carried out.
    pub problems: Vec<Problem>,
    /// The states to show, until the report takes them.
    pub transition: Option<Transition>,
    /// What the object needs once it is written, if that can matter to a prune.
    pub needs: Option<Vec<Reference>>,
    /// Whether the change only mends what was changed by hand. It is worked out where there is no set.
    pub only_drift: bool,
    /// The members whose deletes have to come before this write.
    pub obstacles: Vec<Id>,
    /// The requests of the step that destroy something.
    pub removals: Vec<Removal>,
    /// What the guard has found them to destroy besides the object.
    pub destruction: Destruction,
    /// For a hook, a run that an earlier apply has begun and not seen end.
    pub earlier_run: Option<EarlierRun>,
    /// Whether a hook and a member have this name.
    pub shared: bool,
    /// Whether it is a Job that its TTL has removed.
    pub expired: bool,
}

/// The object of a hook's earlier run.
#[derive(Debug, PartialEq)]
pub struct EarlierRun {
    pub name: String,
    pub uid: String,
    pub sequel: Sequel,
}

/// What becomes of such a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequel {
    /// It is the run that is due, and is waited for.
    Resume,
    /// It is the run that is due, and has succeeded.
    Accept,
    /// It has another name, and must end first.
    Await,
    /// It is deleted, and its Pods must go first.
    Stop,
}

/// What apply does.
#[derive(Debug, PartialEq)]
pub enum Action {
    Create(Instruction),
    Update(Instruction),
    Recreate(Instruction),
    Delete {
        instruction: Instruction,
        /// Whether it comes before the writes.
        first: bool,
    },
    /// It has left the source, and stays.
    Keep,
    /// It is left as it is. The note of what is pending may have to change.
    Hold(Option<(Instruction, String)>),
    Unchanged {
        receipt: Option<String>,
    },
    /// It has left the source and the cluster, and only has to leave the inventory.
    Gone,
    /// Nothing can be said, because of the problems.
    Unknown,
}

/// How an action was arrived at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Receipt,
    DryRun,
    Schema,
    /// The server could not be asked, and there is no schema.
    Unchecked,
}

/// A field that would change although another field manager owns it.
#[derive(Debug, PartialEq)]
pub struct Conflict {
    pub path: String,
    pub manager: String,
    /// Whether the manager is a person's tool.
    pub drift: bool,
}

/// An object before and after a step. Neither is masked.
pub struct Transition {
    pub before: Option<Arc<Value>>,
    pub after: Option<Value>,
    pub with_status: bool,
}

/// What makes a plan invalid.
#[derive(Debug, PartialEq)]
pub enum Problem {
    Unread(ApiError),
    /// The dry run of the write was refused.
    Refused(ApiError),
    /// The dry run of the delete was refused.
    Undeletable(ApiError),
    /// The object changed whenever it was looked at.
    Restless,
    Invalid(Violation),
    NoNamespace(String),
    /// A controller owns this field, under this manager's name.
    Conflict(String, String),
    /// The object has this owner, which may be a set that the request could have named.
    OwnedElsewhere(String, Option<SetName>),
    Destroys(Objection),
    NoDependency(Id),
    /// The namespace of the set does not exist.
    NoHome(String),
    MassPrune {
        deletes: usize,
        members: usize,
    },
}

impl Decision {
    pub(super) fn new(id: &Id, api_version: &str, action: Action, reason: impl Into<String>) -> Self {
        Self {
            id: id.clone(),
            api_version: api_version.into(),
            index: None,
            hook: None,
            action,
            reason: reason.into(),
            check: None,
            member: false,
            notes: Vec::new(),
            warnings: Vec::new(),
            conflicts: Vec::new(),
            problems: Vec::new(),
            transition: None,
            needs: None,
            only_drift: false,
            obstacles: Vec::new(),
            removals: Vec::new(),
            destruction: Destruction::default(),
            earlier_run: None,
            shared: false,
            expired: false,
        }
    }

    /// How the object is written or deleted, if it is.
    pub fn instruction(&self) -> Option<&Instruction> {
        match &self.action {
            Action::Create(instruction)
            | Action::Update(instruction)
            | Action::Recreate(instruction)
            | Action::Delete { instruction, .. } => Some(instruction),
            _ => None,
        }
    }

    /// Whether apply would write or delete the object, if all goes well.
    pub fn acts(&self) -> bool {
        self.instruction().is_some() && self.hook != Some(Phase::OnFailure)
    }

    pub fn deletes(&self) -> bool {
        matches!(self.action, Action::Delete { .. })
    }

    /// Takes in what the guard says about a removal. What follows from an objection depends on the route.
    pub fn accept(&mut self, removal: Removal, verdict: Verdict) {
        match (verdict, &removal.route) {
            (Verdict::Allowed(destruction), route) => {
                self.notes.extend(
                    (*route == Route::CleanUp).then(|| "Deleted when it has run, if its policy applies.".into()),
                );
                self.destruction.extend(destruction);
                self.removals.push(removal);
            }
            (Verdict::Refused(objection), Route::Prune) => {
                (self.action, self.member) = (Action::Keep, !objection.releases);
                self.reason = objection.with_remedy();
                if matches!(&objection.ground, Ground::UsedBy(user) if user.kind == "MachineSet") {
                    let note =
                        "An apply with --wait deletes it after the rollout, unless it is bound to an approved plan.";
                    self.notes.push(note.into());
                }
            }
            (Verdict::Refused(objection), Route::CleanUp) => {
                self.notes.push(format!("Not deleted when it has run: it {}.", objection.with_remedy()));
            }
            (Verdict::Refused(objection), _) => self.problems.push(Problem::Destroys(objection)),
        }
    }
}

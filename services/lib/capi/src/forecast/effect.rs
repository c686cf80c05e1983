//! From the reasons for a rollout to the Machines that it takes.

use capstan_api::Timestamp;

use super::live::{Known, World};
use crate::{Kind, conditions::is_off, record::Blueprint};

const EXTENSIONS: (&str, &str) = ("runtime.cluster.x-k8s.io", "ExtensionConfig");

/// What happens to the Machines of one control plane, deployment or pool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effect {
    /// The place of the edit that brings it about.
    pub edit: usize,
    /// The kind of the object. It is Cluster or ClusterClass if the objects below that cannot be read.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name, or that of its entry if a topology has yet to make it.
    pub name: String,
    /// The name of its cluster, if that is known.
    pub cluster: String,
    /// The Machines that will be replaced.
    pub replaced: Machines,
    /// Further ones, of which only the controller can know.
    pub perhaps_replaced: Machines,
    /// The replicas before and after, if they change.
    pub replicas: Option<(i32, i32)>,
    /// Why Machines are replaced, or why that cannot be known.
    pub reasons: Vec<String>,
    /// What it has to wait for.
    pub hold: Option<String>,
}

/// Some Machines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Machines {
    /// How many.
    pub count: usize,
    /// Their names, sorted. Empty if they cannot be listed.
    pub names: Vec<String>,
}

/// One reason for a rollout.
pub(super) struct Trigger<'a> {
    pub why: String,
    pub takes: Takes<'a>,
    pub certain: bool,
}

/// Which Machines a trigger takes.
pub(super) enum Takes<'a> {
    All,
    /// The control plane's first Machine, which ran `kubeadm init`.
    Founder,
    /// Its others.
    Joined,
    OtherVersion(&'a str),
    OtherBlueprint(Blueprint<'a>),
    OlderThan(Timestamp),
}

/// What a plan asks of a control plane, deployment or pool.
#[derive(Default)]
pub(super) struct Intent<'a> {
    pub triggers: Vec<Trigger<'a>>,
    pub replicas: Option<(i32, i32)>,
    pub hold: Option<String>,
}

impl<'a> Intent<'a> {
    pub fn will(&mut self, takes: Takes<'a>, why: impl Into<String>) {
        self.triggers.push(Trigger { why: why.into(), takes, certain: true });
    }

    pub fn may(&mut self, why: impl Into<String>) {
        self.triggers.push(Trigger { why: why.into(), takes: Takes::All, certain: false });
    }

    pub fn scale(&mut self, before: Option<i32>, after: Option<i32>) {
        self.replicas = before.zip(after).filter(|(before, after)| before != after);
    }

    /// A new `rollout.after` takes the Machines that are older, once it has passed.
    pub fn roll_after(&mut self, before: Option<Timestamp>, after: Option<Timestamp>, now: Timestamp) {
        let Some(time) = after.filter(|_| after != before) else { return };
        if time > now && self.triggers.is_empty() && self.replicas.is_none() {
            self.hold = jiff::Timestamp::try_from(time).ok().map(|time| format!("not before {time}"));
        }
        self.will(Takes::OlderThan(time), "it has a new time to roll out after");
    }

    /// The effect on the Machines of the live `target`, if there is any.
    pub fn on(mut self, target: &Known, edit: usize, world: &World) -> Option<Effect> {
        let mut effect = Effect { replicas: self.replicas, ..Effect::about(target, edit) };
        if !self.triggers.is_empty() {
            if !matches!(target.record.kind, Some(Kind::KubeadmControlPlane | Kind::MachineDeployment)) {
                self.doubt("its provider decides whether that takes new Machines");
            } else if updates_in_place(world) {
                self.doubt("an extension may update Machines in place");
            }
            self.count(target, &mut effect, world);
        }
        let rolls = effect.replaced.count + effect.perhaps_replaced.count > 0;
        (rolls || effect.replicas.is_some()).then_some(Effect { hold: self.hold, ..effect })
    }

    fn doubt(&mut self, why: &str) {
        for trigger in self.triggers.iter_mut().filter(|trigger| trigger.certain) {
            (trigger.certain, trigger.why) = (false, format!("{}, but {why}", trigger.why));
        }
    }

    fn count(&self, target: &Known, effect: &mut Effect, world: &World) {
        let mut used = vec![false; self.triggers.len()];
        match machines(target, world) {
            Some(machines) => {
                for (machine, made_by) in machines {
                    let verdicts = self.triggers.iter().map(|trigger| trigger.of(machine, made_by, world));
                    let verdicts = verdicts.zip(&mut used).map(|(verdict, used)| verdict.inspect(|_| *used = true));
                    let Some(certain) = verdicts.max().flatten() else { continue };
                    let group = if certain { &mut effect.replaced } else { &mut effect.perhaps_replaced };
                    group.count += 1;
                    group.names.push(machine.name().into());
                }
            }
            None => {
                used.fill(true);
                let certain =
                    self.triggers.iter().any(|it| it.certain && !matches!(it.takes, Takes::Founder | Takes::Joined));
                let group = if certain { &mut effect.replaced } else { &mut effect.perhaps_replaced };
                group.count = target.record.object.replicas.map_or(0, |it| it.current().try_into().unwrap_or(0));
            }
        }
        effect.replaced.names.sort();
        effect.perhaps_replaced.names.sort();
        effect.reasons =
            self.triggers.iter().zip(used).filter(|(_, used)| *used).map(|(it, _)| it.why.clone()).collect();
        effect.reasons.dedup();
    }
}

impl Effect {
    pub(super) fn about(target: &Known, edit: usize) -> Self {
        let (kind, cluster) = (target.record.object.kind.clone(), target.record.cluster().unwrap_or_default().into());
        Self {
            edit,
            kind,
            namespace: target.namespace().into(),
            name: target.name().into(),
            cluster,
            ..Self::default()
        }
    }

    /// Says that `what` cannot be read, and so nothing is known below `target`.
    pub(super) fn unknown(target: &Known, edit: usize, what: &str) -> Self {
        Self { reasons: vec![format!("{what} cannot be read")], ..Self::about(target, edit) }
    }
}

impl Trigger<'_> {
    /// Whether it certainly takes a Machine, or perhaps. `made_by` is the Machine's MachineSet, or else the Machine.
    fn of(&self, machine: &Known, made_by: &Known, world: &World) -> Option<bool> {
        // One that is out of date already may be just what the plan goes back to.
        let was_current = !is_off(&machine.record.object.conditions, "UpToDate");
        let certain = match &self.takes {
            Takes::All => was_current,
            Takes::Founder | Takes::Joined => match has_joined(machine, world) {
                Some(joined) => (joined == matches!(self.takes, Takes::Joined)).then_some(was_current)?,
                None => false,
            },
            Takes::OtherVersion(version) => (machine.record.object.version() != *version).then_some(true)?,
            Takes::OtherBlueprint(blueprint) => (made_by.record.blueprint() != *blueprint).then_some(true)?,
            Takes::OlderThan(time) => (made_by.record.object.create_time < Some(*time)).then_some(true)?,
        };
        Some(certain && self.certain)
    }
}

/// The Machines that are not on their way out, each with its MachineSet or else itself. `None` if they cannot be listed.
fn machines<'a>(target: &Known, world: &World<'a>) -> Option<Vec<(&'a Known, &'a Known)>> {
    let list = |kind| world.own(kind, target.namespace(), target.record.cluster()?);
    let deployed = target.record.kind == Some(Kind::MachineDeployment);
    let (machines, sets) = (list(Kind::Machine), if deployed { list(Kind::MachineSet) } else { Some(&[][..]) });
    let sets: Vec<_> = sets?.iter().filter(|set| set.is_owned_by(target)).collect();
    let with_maker = |machine: &'a Known| match machine.is_owned_by(target) {
        true => Some((machine, machine)),
        false => Some((machine, *sets.iter().find(|set| machine.is_owned_by(set))?)),
    };
    let found: Vec<_> = machines?.iter().filter(|it| !it.record.object.deleting()).filter_map(with_maker).collect();
    // A pool's provider need not make Machine objects.
    (!found.is_empty() || target.record.kind != Some(Kind::MachinePool)).then_some(found)
}

fn has_joined(machine: &Known, world: &World) -> Option<bool> {
    let configs = world.own(Kind::KubeadmConfig, machine.namespace(), machine.record.cluster()?)?;
    let config = configs.iter().find(|config| machine.record.object.references.iter().any(|it| config.is(it)))?;
    Some(!config.value["spec"]["joinConfiguration"]["controlPlane"].is_null())
}

fn updates_in_place(world: &World) -> bool {
    let extensions = world.all(EXTENSIONS.0, EXTENSIONS.1, "").into_iter().flatten();
    let mut handlers = extensions.filter_map(|it| it.value["status"]["handlers"].as_array()).flatten();
    handlers.any(|handler| handler["requestHook"]["hook"] == "CanUpdateMachine")
}

//! Tells what is broken from what is only unfinished.
//!
//! Something that was never up is starting. Something that was up and is down is broken. What a controller retries, or
//! cannot see for the moment, is broken only once it has lasted.

use capstan_api::{
    Timestamp,
    inspect::v1::{Condition, Object},
};

use crate::{
    Kind,
    conditions::{find, is_off, is_outdated, is_summary, is_usual},
};

/// Conditions that are off only when something is broken.
const ALARMS: [&str; 3] = ["HealthCheckSucceeded", "OwnerRemediated", "VariablesReady"];
/// Reasons that say that a controller has given up.
const FAILURES: [&str; 3] = ["CannotBeRemediated", "InPlaceUpdateFailed", "VariableDiscoveryFailed"];
/// Reasons that say that a controller's last attempt went wrong.
const ERRORS: [&str; 3] = ["InternalError", "ReconcileFailed", "TopologyReconcileFailed"];
/// Reasons that say that a controller cannot look into the workload cluster.
const UNSEEN: [&str; 3] = ["ConnectionDown", "InspectionFailed", "InternalError"];
/// Reasons that say that something has not started yet. So do those that begin with `WaitingFor`.
const STARTING: [&str; 4] = ["Provisioning", "PodProvisioning", "NodeProvisioning", "NodeDoesNotExist"];
/// Conditions of a control plane or its Cluster that are off while Machines come or go.
const MOTION: [&str; 5] = ["ControlPlaneMachinesReady", "MachinesReady", "RollingOut", "ScalingDown", "ScalingUp"];
/// The time that a controller is given to try again.
const RETRY_SECONDS: i64 = 30;
/// The time that a Machine is given to come or go.
const MACHINE_SECONDS: i64 = 600;

/// The moment from which an object counts as broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Onset(i64);

impl Onset {
    const AT_ONCE: Self = Self(i64::MIN);

    fn after(since: Option<Timestamp>, seconds: i64) -> Self {
        since.map_or(Self::AT_ONCE, |since| Self(since.seconds + seconds))
    }

    /// When a deletion that began at `since` is no longer an ordinary one.
    pub fn of_deletion(since: Option<Timestamp>) -> Self {
        Self::after(since, MACHINE_SECONDS)
    }

    pub fn has_come(self, now: Timestamp) -> bool {
        self.0 <= now.seconds
    }
}

/// `None` if the conditions that are `off` tell only of something unfinished.
pub(crate) fn of(object: &Object, kind: Option<Kind>, off: &[&Condition]) -> Option<Onset> {
    let requested = off.iter().any(|condition| condition.reason() == "HasRemediateAnnotation");
    // Until its topology has made its parts, a Cluster's controller fails to read them.
    let unassembled = kind == Some(Kind::Cluster) && !object.infrastructure_provisioned();
    let by_itself = |condition: &&Condition| match condition.reason() {
        reason if FAILURES.contains(&reason) => Some(Onset::AT_ONCE),
        "InternalError" if unassembled => None,
        reason if ERRORS.contains(&reason) => Some(once_it_lasts(object, condition)),
        _ => at_once(ALARMS.contains(&condition.r#type.as_str()) && condition.status != "Unknown" && !requested),
    };
    // An old condition calls it an error where its new twin says that the controller could not look.
    let is_unknown = |old: &Condition| find(&object.conditions, &old.r#type).is_some_and(|new| new.status == "Unknown");
    let error = at_once(object.legacy_conditions.iter().any(|old| old.severity() == "Error" && !is_unknown(old)));
    let by_kind = match kind {
        Some(Kind::Machine) if requested => None,
        Some(Kind::Machine) => error.or_else(|| of_machine(object, off)),
        Some(Kind::Cluster) => of_control_plane(object, "ControlPlaneInitialized", off),
        Some(Kind::KubeadmControlPlane) => of_control_plane(object, "Initialized", off),
        Some(Kind::KubeadmConfig | Kind::MachinePool) => error,
        None => error.or(at_once(object.initialized() && off.iter().copied().any(is_summary))),
        // Their severity is Error also while they merely wait for the control plane.
        Some(Kind::MachineDeployment | Kind::MachineSet | Kind::MachineHealthCheck | Kind::ClusterClass) => None,
    };
    off.iter().filter_map(by_itself).chain(by_kind).min()
}

/// Whether a Cluster's connection was made once, and is lost.
pub(crate) fn is_out_of_reach(cluster: &Object) -> bool {
    let probe = find(&cluster.conditions, "RemoteConnectionProbe").filter(|probe| !is_usual(probe));
    probe.is_some_and(|probe| went_off_after(cluster, "ControlPlaneInitialized", probe))
}

fn at_once(broken: bool) -> Option<Onset> {
    broken.then_some(Onset::AT_ONCE)
}

/// A condition keeps its time when only its reason changes. Its legacy twin does not.
fn once_it_lasts(object: &Object, condition: &Condition) -> Onset {
    let twins = [Some(condition), find(&object.legacy_conditions, &condition.r#type)].into_iter().flatten();
    Onset::after(twins.filter_map(|twin| twin.last_transition_time).max(), RETRY_SECONDS)
}

/// For a Cluster or its control plane, whose condition `initialized` tells when it first came up.
fn of_control_plane(object: &Object, initialized: &str, off: &[&Condition]) -> Option<Onset> {
    let is_cluster = object.kind == Kind::Cluster.name();
    let onset = |condition: &&Condition| match condition.r#type.as_str() {
        _ if !went_off_after(object, initialized, condition) => None,
        // The controller has been patient already.
        "RemoteConnectionProbe" | "InfrastructureReady" => Some(Onset::AT_ONCE),
        "ControlPlaneAvailable" => Some(of_unavailable(object, condition)),
        "Available" if !is_cluster => Some(of_unavailable(object, condition)),
        _ => None,
    };
    off.iter().filter_map(onset).min()
}

/// A control plane can be unavailable for as long as a member takes to join or leave etcd. A Machine that is broken
/// says so itself.
fn of_unavailable(object: &Object, unavailable: &Condition) -> Onset {
    let motion = || MOTION.iter().filter_map(|r#type| find(&object.conditions, r#type));
    let since = motion().chain([unavailable]).filter_map(|condition| condition.last_transition_time).max();
    Onset::after(since, if motion().all(is_usual) { RETRY_SECONDS } else { MACHINE_SECONDS })
}

/// A condition that has been off since before the object was initialized has never been on.
fn went_off_after(object: &Object, initialized: &str, condition: &Condition) -> bool {
    let up = find(&object.conditions, initialized).and_then(|it| it.last_transition_time);
    object.initialized()
        && !is_off(&object.conditions, initialized)
        && condition.last_transition_time.zip(up).is_none_or(|(off, up)| off >= up)
}

/// A Machine with a Node that is unready for another cause than its start.
fn of_machine(machine: &Object, off: &[&Condition]) -> Option<Onset> {
    let first = off.first().filter(|first| !is_outdated(first))?;
    let starting = STARTING.contains(&first.reason()) || first.reason().starts_with("WaitingFor");
    if machine.node.is_none() || is_off(&machine.conditions, "Updating") || starting {
        return None;
    }
    // Available is False from the first reconcile until the Machine is up, so its time tells whether it ever was.
    let unavailable = off.iter().find(|condition| condition.r#type == "Available");
    let seconds = |condition: &Condition| Some(condition.last_transition_time?.seconds);
    let created = machine.create_time.map(|time| time.seconds);
    let provisioned = (["BootstrapConfigReady", "InfrastructureReady"].iter())
        .filter_map(|step| seconds(find(&machine.conditions, step).filter(|step| is_usual(step))?))
        .filter(|&time| Some(time) >= created)
        .max();
    // One reconcile can straddle two seconds.
    let was_up = unavailable.and_then(|it| seconds(it)).zip(provisioned).is_some_and(|(down, up)| down > up + 1);
    let age = seconds(unavailable.unwrap_or(first)).zip(created).map(|(down, created)| down - created);
    if !was_up && age.is_some_and(|age| (0..MACHINE_SECONDS).contains(&age)) {
        return None;
    }
    let unseen = first.status == "Unknown" && UNSEEN.contains(&first.reason());
    // Another controller clears the cause, and the summaries follow.
    let is_unready = find(&machine.conditions, "Ready").is_some_and(|ready| ready.status == "False");
    let recovering = !is_unready && off.iter().copied().all(is_summary);
    Some(if unseen || recovering { Onset::after(first.last_transition_time, RETRY_SECONDS) } else { Onset::AT_ONCE })
}

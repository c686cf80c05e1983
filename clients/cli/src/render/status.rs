//! Sets, their members, and the cluster lock.

use capstan_api::apply::v1::{ClusterLock, Failure, Health, ListSetsResponse, MemberStatus, SetInfo, StatusResponse};

use super::{
    table::{Cell, cell, table},
    terminal::{DIM, GREEN, RED, YELLOW, plain, styled},
    time,
};

/// The members of a set, as a table.
pub fn members(all: &StatusResponse) -> String {
    let rows: Vec<_> = all.members.iter().map(row).collect();
    let count = |health| all.members.iter().filter(|member| member.health() == health).count();
    let (current, unchecked) = (count(Health::Current), count(Health::Unchecked));
    let unchecked = if unchecked > 0 { format!(", {unchecked} unchecked") } else { String::new() };
    format!(
        "{}{current} of {} members are current{unchecked}\n",
        table(["HEALTH", "OBJECT", "CAUSE"], &rows),
        rows.len()
    ) + &failed_run(all)
}

fn failed_run(status: &StatusResponse) -> String {
    let Some(run) = &status.failed_run else { return String::new() };
    let age = time::rough(run.end_time.map(time::seconds_since).unwrap_or_default());
    let line = |failure: &Failure| {
        let object =
            failure.object.as_ref().map(|object| format!("{}{object}: ", if failure.hook { "the hook " } else { "" }));
        format!("  {}{}\n", plain(object.unwrap_or_default()), plain(&failure.message))
    };
    let title = styled(RED.bold(), format!("The last apply or destroy failed, {age} ago:"));
    format!("{title}\n{}", run.failures.iter().map(line).collect::<String>())
}

fn row(member: &MemberStatus) -> [Cell; 3] {
    [health(member.health()), cell(member.object.clone().unwrap_or_default()), cell(&member.message)]
}

/// A health, as a word.
pub fn health(health: Health) -> Cell {
    let (style, word) = match health {
        Health::Current => (GREEN, "Current"),
        Health::Unchecked => (DIM, "Unchecked"),
        Health::InProgress => (YELLOW, "InProgress"),
        Health::Terminating => (YELLOW, "Terminating"),
        Health::Failed => (RED, "Failed"),
        Health::Missing => (RED, "Missing"),
        Health::Unknown | Health::Unspecified => (RED, "Unknown"),
    };
    (style, word.into())
}

/// A line for each member that a watch has sent again.
pub fn changes(part: &StatusResponse) -> String {
    let line = |[(style, health), (_, object), (_, cause)]: [Cell; 3]| {
        let colon = if cause.is_empty() { "" } else { ": " };
        format!("{:11} {}{colon}{}\n", styled(style, health), plain(object), plain(&cause))
    };
    part.members.iter().map(row).map(line).collect::<String>() + &failed_run(part)
}

/// The sets of a cluster, and its lock.
pub fn sets(all: &ListSetsResponse) -> String {
    let row = |set: &SetInfo| {
        let changed = set.revision.as_ref().and_then(|revision| revision.start_time).or(set.create_time);
        let age = changed.map(|time| time::rough(time::seconds_since(time))).unwrap_or_default();
        let revision = set.revision.as_ref().map_or("-".into(), |revision| revision.number.to_string());
        [
            cell(&set.namespace),
            cell(&set.name),
            cell(set.members),
            health(set.health()),
            cell(revision),
            cell(age),
            cell(&set.message),
        ]
    };
    let (header, rows) = (
        ["NAMESPACE", "SET", "MEMBERS", "HEALTH", "REVISION", "AGE", "CAUSE"],
        all.sets.iter().map(row).collect::<Vec<_>>(),
    );
    let sets = if rows.is_empty() { "There are no sets.\n".into() } else { table(header, &rows) };
    sets + &all.lock.as_ref().map(lock).unwrap_or_default()
}

/// A line that says that the cluster is locked, and why.
pub fn lock(lock: &ClusterLock) -> String {
    format!("The cluster is locked: {}\n", plain(&lock.reason))
}

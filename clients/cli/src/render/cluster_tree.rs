//! One cluster as a tree, and its root cause.

use std::{collections::HashMap, fmt::Write};

use capstan_api::inspect::v1::{ClusterStatus, Name, Object, Presence, Reference, Role, RootCause, Verdict};

use super::{
    clusters::{ready, summary, verdict},
    table::{Cell, cell, table},
    terminal::{BOLD, CYAN, DIM, YELLOW, plain, styled},
    time,
};

const HEADER: [&str; 6] = ["OBJECT", "VERDICT", "READY", "VERSION", "PHASE", "DETAIL"];
/// Certificates that expire sooner than this are pointed out.
const EXPIRY_NOTICE_SECONDS: i64 = 30 * 86_400;

type Row = [Cell; 6];

pub fn render(status: &ClusterStatus, expand: bool) -> String {
    let mut tree = Tree { children: HashMap::new(), status, expand, rows: Vec::new() };
    for object in &status.objects {
        tree.children.entry(object.parent.as_ref()).or_default().push(object);
    }
    for cluster in tree.children.remove(&None).unwrap_or_default() {
        tree.add(&[cluster], "", "");
    }
    let (style, word) = verdict(status.verdict());
    let name = [status.namespace.as_str(), &status.cluster].join("/");
    let name = styled(BOLD, name.trim_start_matches('/'));
    let cause = status.root_cause.as_ref().map(root_cause).unwrap_or_default();
    format!("Cluster {name} is {}\n\n{}{cause}", styled(style.bold(), word), table(HEADER, &tree.rows))
}

/// Objects that belong to no cluster.
pub fn render_strays(objects: &[Object]) -> String {
    table(
        HEADER,
        &objects.iter().map(|object| row(format!("{}/{}", object.kind, object.name), object)).collect::<Vec<_>>(),
    )
}

struct Tree<'a> {
    children: HashMap<Option<&'a Name>, Vec<&'a Object>>,
    status: &'a ClusterStatus,
    expand: bool,
    rows: Vec<Row>,
}

enum Branch<'a> {
    /// One object, or Machines that are alike.
    Found(Vec<&'a Object>),
    Missing(&'a Reference),
}

impl<'a> Tree<'a> {
    fn add(&mut self, group: &[&'a Object], lead: &str, indent: &str) {
        let first = group[0];
        // Under a group, each line stands for one object of every Machine.
        let many = group.len() > 1;
        let mut row = row(format!("{lead}{}/{}", first.kind, first.name), first);
        if let [_, second, ..] = group {
            row[0].1 = format!("{lead}{} {}s", group.len(), first.kind);
            if row[5].1.is_empty() {
                let more = if group.len() > 2 { ", …" } else { "" };
                row[5] = (DIM, format!("{}, {}{more}", first.name, second.name));
            }
        }
        if lead.is_empty() {
            row[1] = verdict(self.status.verdict());
        }
        if self.is_root_cause(first) {
            row[0].0 = BOLD;
        }
        self.rows.push(row);

        let branches = self.branches(first);
        for (place, branch) in branches.iter().enumerate() {
            let (twig, below) = if place + 1 == branches.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let (lead, indent) = (format!("{indent}{twig}"), format!("{indent}{below}"));
            match branch {
                Branch::Found(children) if many => {
                    let same = |machine: &&'a Object| {
                        self.children(machine).into_iter().find(|it| it.kind == children[0].kind)
                    };
                    self.add(&group.iter().filter_map(same).collect::<Vec<_>>(), &lead, &indent);
                }
                Branch::Found(children) => self.add(children, &lead, &indent),
                Branch::Missing(reference) => {
                    let label = match many {
                        true => format!("{lead}{} {}s", group.len(), reference.kind),
                        false => format!("{lead}{}/{}", reference.kind, reference.name),
                    };
                    self.rows.push(missing(label, reference));
                }
            }
        }
    }

    fn children(&self, object: &Object) -> Vec<&'a Object> {
        let name = Name { kind: object.kind.clone(), name: object.name.clone() };
        self.children.get(&Some(&name)).cloned().unwrap_or_default()
    }

    fn is_root_cause(&self, object: &Object) -> bool {
        self.status.root_cause.as_ref().is_some_and(|cause| cause.kind == object.kind && cause.name == object.name)
    }

    fn leads_to_root_cause(&self, object: &Object) -> bool {
        let mut path = self.status.root_cause.iter().flat_map(|cause| &cause.path);
        path.any(|step| step.kind == object.kind && step.name == object.name)
    }

    /// What the object refers to, and then its other children, without those that tell nothing.
    fn branches(&self, object: &'a Object) -> Vec<Branch<'a>> {
        let mut children = self.children(object);
        let mut branches = Vec::new();
        let mut references: Vec<_> = object.references.iter().collect();
        references.sort_by_key(|reference| reference.role);
        for reference in references {
            let found = match reference.role() {
                Role::Class => self.status.cluster_class.as_ref(),
                _ => {
                    children.extract_if(.., |child| child.kind == reference.kind && child.name == reference.name).next()
                }
            };
            match found {
                Some(child) if object.kind == "Machine" && !self.expand && is_quiet(child, object) => {}
                Some(child) => branches.push(Branch::Found(vec![child])),
                None if reference.presence() != Presence::Found => branches.push(Branch::Missing(reference)),
                None => {}
            }
        }

        let idle = |child: &Object| {
            child.kind == "MachineSet" && child.verdict() == Verdict::Well && self.children(child).is_empty()
        };
        let mut groups: HashMap<String, usize> = HashMap::new();
        for child in children.into_iter().filter(|child| self.expand || !idle(child)) {
            let alone = self.expand || child.kind != "Machine" || self.leads_to_root_cause(child);
            let place =
                if alone { branches.len() } else { *groups.entry(self.likeness(child)).or_insert(branches.len()) };
            match branches.get_mut(place) {
                Some(Branch::Found(group)) => group.push(child),
                _ => branches.push(Branch::Found(vec![child])),
            }
        }
        branches
    }

    /// Equal for Machines that can be shown as one.
    fn likeness(&self, machine: &Object) -> String {
        let conditions: Vec<_> = machine.conditions.iter().map(|it| (&it.r#type, &it.status, &it.reason)).collect();
        let references: Vec<_> = machine.references.iter().map(|it| (&it.kind, it.presence)).collect();
        let children: Vec<_> = self.children(machine).iter().map(|it| (&it.kind, it.verdict)).collect();
        let own = (machine.verdict, &machine.phase, &machine.version, &machine.failure, expiry(machine));
        format!("{own:?}{conditions:?}{references:?}{children:?}")
    }
}

/// Whether a Machine's provider object has nothing to add.
fn is_quiet(child: &Object, machine: &Object) -> bool {
    child.verdict() == Verdict::Well || child.paused() && child.why == machine.why
}

fn row(label: String, object: &Object) -> Row {
    let healthy = object.health_check.and_then(|check| check.current_healthy.zip(check.expected_machines));
    let counts = healthy.map_or_else(|| ready(object.replicas), |(healthy, all)| cell(format!("{healthy}/{all}")));
    let remediated = object.last_remediation.as_ref().map(|last| {
        let ago = last.time.map(|time| format!(" {} ago", time::rough(time::seconds_since(time)))).unwrap_or_default();
        format!("replaced {}{ago}", last.machine())
    });
    let detail = match object.why.as_deref().map(summary).or_else(|| expiry(object)) {
        Some(why) => cell(why),
        None => (DIM, remediated.unwrap_or_default()),
    };
    [cell(label), verdict(object.verdict()), counts, cell(object.version()), cell(object.phase()), detail]
}

fn expiry(machine: &Object) -> Option<String> {
    match -time::seconds_since(machine.certificates_expire_time?) {
        ..0 => Some("its certificates have expired".into()),
        left @ 0..EXPIRY_NOTICE_SECONDS => Some(format!("its certificates expire in {}", time::rough(left))),
        _ => None,
    }
}

fn missing(label: String, reference: &Reference) -> Row {
    let (word, detail) = match reference.presence() {
        Presence::NotInstalled => ((DIM, "absent"), "its kind is not installed"),
        Presence::Forbidden => ((YELLOW, "forbidden"), "you may not list its kind"),
        Presence::Unavailable => ((YELLOW, "unreadable"), "the server cannot list its kind"),
        _ => ((YELLOW, "absent"), ""),
    };
    [(DIM, label), (word.0, word.1.into()), cell(""), cell(""), cell(""), (DIM, detail.into())]
}

fn root_cause(cause: &RootCause) -> String {
    let mut text =
        format!("\n{} {}", styled(BOLD, "Root cause:"), plain(format_args!("{}/{}", cause.kind, cause.name)));
    if let Some((since, time)) = cause.since.and_then(|since| Some((since, jiff::Timestamp::try_from(since).ok()?))) {
        write!(text, ", since {time} ({})", time::rough(time::seconds_since(since))).ok();
    }
    for line in cause.why.lines() {
        write!(text, "\n  {}", plain(line)).ok();
    }
    let path: Vec<_> = cause.path.iter().map(|step| format!("{}/{}", step.kind, step.name)).collect();
    let (path, next) = (plain(path.join(" › ")), styled(CYAN, &cause.next));
    format!("{text}\n{} {path}\n{} {next}\n", styled(BOLD, "Path:"), styled(BOLD, "Next:"))
}

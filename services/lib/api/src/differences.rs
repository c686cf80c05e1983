//! How a diff is put into words, for the terminal and for a comment alike.

use std::{collections::HashMap, fmt};

use crate::{
    ObjectRef,
    diff::v1::{DiffResponse, Difference, Highlight, Owner, Summary},
    plan::v1::Action,
};

/// How many of several objects or owners are named.
const NAMED: usize = 3;

/// `a, b, c and 7 more`.
fn some(named: impl Iterator<Item = impl fmt::Display>, count: usize) -> String {
    let named: Vec<_> = named.take(NAMED).map(|name| name.to_string()).collect();
    let more = if count > named.len() { format!(" and {} more", count - named.len()) } else { String::new() };
    named.join(", ") + &more
}

/// `HelmRelease shop/web`, with its cluster and its entry point if it has them. An entry point is its path.
impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.object {
            Some(ObjectRef { api_version, kind, name, .. }) if api_version.is_empty() && kind == "Entry" => {
                return f.write_str(name);
            }
            object => object.iter().try_for_each(|object| object.fmt(f))?,
        }
        let places = [("for", &self.cluster), ("of", &self.entry)];
        places.iter().filter(|(_, name)| !name.is_empty()).try_for_each(|(word, name)| write!(f, " {word} {name}"))
    }
}

impl Summary {
    /// What is compared with what.
    pub fn compared(&self) -> String {
        let short = |commit: &str| commit.get(..10).unwrap_or(commit).to_owned();
        let cluster = self.totals.as_ref().map(|totals| totals.cluster()).filter(|cluster| !cluster.is_empty());
        let head = if self.head.is_empty() { "the work tree".into() } else { short(&self.head) };
        format!("{} → {head}", cluster.unwrap_or_else(|| short(&self.base)))
    }
}

impl Highlight {
    /// The objects that it is about.
    pub fn subjects(&self) -> String {
        some(self.objects.iter(), self.count as usize)
    }
}

impl Difference {
    /// What happens to the object, in a word.
    pub fn verb(&self) -> &'static str {
        match self.change.as_ref().map(|change| change.action()).unwrap_or_default() {
            Action::Create => "create",
            Action::Update => "update",
            Action::Recreate => "recreate",
            Action::Delete => "delete",
            Action::Keep => "keep",
            Action::Hold => "hold",
            Action::Unchanged | Action::Unspecified => "move",
        }
    }
}

/// The differences that are one change.
pub struct Group<'a> {
    /// The one that is shown.
    pub first: &'a Difference,
    /// Those that are counted.
    pub others: Vec<&'a Difference>,
}

impl<'a> Group<'a> {
    /// What there is to say beside the fields of the first.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let (Difference { moved_from, data_loss, version_labels, change, .. }, count) = (self.first, self.others.len());
        let others = self.others.iter().filter_map(|other| other.change.as_ref()?.object.as_ref());
        let has_fields = change.as_ref().is_some_and(|change| !change.fields.is_empty());
        let fields = |it: &'a Difference| it.change.as_ref().map(|change| &change.fields);
        let is_exact = self.others.iter().all(|other| fields(other) == fields(self.first));
        let but = if is_exact { "" } else { ", but for their owners' names" };
        let remarks = [
            moved_from.as_ref().map(|owner| format!("moves here from {owner}")),
            (!data_loss.is_empty()).then(|| format!("loses data: {data_loss}")),
            (*version_labels > 0 && has_fields).then(|| "labels that repeat the chart's version change too".into()),
            (count > 0).then(|| format!("the same in {} objects{but}: also {}", count + 1, some(others, count))),
        ];
        remarks.into_iter().flatten()
    }
}

impl DiffResponse {
    /// Adds the next part of the same reply.
    pub fn append(&mut self, part: Self) {
        let Self { highlights, differences, remarks, unrendered, summary, markdown, faults } = part;
        self.highlights.extend(highlights);
        self.differences.extend(differences);
        self.remarks.extend(remarks);
        self.unrendered.extend(unrendered);
        self.summary = summary.or(self.summary.take());
        self.markdown += &markdown;
        self.faults.extend(faults);
    }

    /// Each change once, by the owner of its first object.
    pub fn groups(&self) -> Vec<Group<'_>> {
        let (mut groups, mut places) = (Vec::<Group<'_>>::new(), HashMap::new());
        for difference in &self.differences {
            match *places.entry(difference.group).or_insert(groups.len()) {
                place if place < groups.len() => groups[place].others.push(difference),
                _ => groups.push(Group { first: difference, others: Vec::new() }),
            }
        }
        groups
    }

    /// Each remark once, after the owners that it is about.
    pub fn folded_remarks(&self) -> Vec<String> {
        fold(self.remarks.iter().filter_map(|remark| Some((remark.owner.as_ref()?, remark.text.as_str()))))
    }

    /// Likewise, why the owners that the change does not touch are not rendered.
    pub fn folded_causes(&self) -> Vec<String> {
        let untouched = self.unrendered.iter().filter(|unrendered| !unrendered.touched);
        fold(untouched.filter_map(|it| Some((it.owner.as_ref()?, it.causes.first()?.message.as_str()))))
    }
}

fn fold<'a>(said: impl Iterator<Item = (&'a Owner, &'a str)>) -> Vec<String> {
    let (mut texts, mut owners) = (Vec::new(), HashMap::<&str, Vec<&Owner>>::new());
    for (owner, text) in said {
        let known = owners.entry(text).or_default();
        texts.extend(known.is_empty().then_some(text));
        known.push(owner);
    }
    texts.into_iter().map(|text| format!("{}: {text}", some(owners[text].iter(), owners[text].len()))).collect()
}

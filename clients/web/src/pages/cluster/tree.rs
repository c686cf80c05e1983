//! A cluster's objects as a tree, which is open along the path to the root cause.

use std::collections::HashMap;

use capstan_api::inspect::v1::{Object, Presence, Reference, Verdict};
use maud::{Markup, html};

use super::{
    figures::{expiry, ready},
    subject::Subject,
};
use crate::parts::{
    mark::{Mark, Tone},
    notice::empty,
    paging, text,
    tree::{self, Twig},
};

const PAGE: usize = 100;
/// How many lines one page has below those at the top, and how many of those are below any one line.
const ROOM: (usize, usize) = (200, 15);

struct Painter<'a> {
    subject: &'a Subject<'a>,
    below: HashMap<(&'a str, &'a str), Vec<&'a Object>>,
    room: usize,
}

/// One page of `tops`, with what is below them if `is_deep`.
pub fn show<'a>(subject: &'a Subject, mut tops: Vec<&'a Object>, is_deep: bool) -> Markup {
    let mut painter = Painter { subject, below: HashMap::new(), room: if is_deep { ROOM.0 } else { 0 } };
    for object in subject.status.objects.iter().filter(|_| is_deep) {
        object
            .parent
            .iter()
            .for_each(|parent| painter.below.entry((&parent.kind, &parent.name)).or_default().push(object));
    }
    tops.sort_by_cached_key(|object| painter.rank(object));
    let (shown, links) = paging::page(&tops, PAGE, &subject.visit.here);
    html! {
        @if shown.is_empty() {
            (empty("Nothing matches", html! { p { a href=(subject.home) { "Clear the search" } } }))
        } @else {
            ul id="tree" class="tree" { @for object in shown { (painter.branch(object)) } }
            (links)
        }
    }
}

impl<'a> Painter<'a> {
    fn is_on_path(&self, object: &Object) -> bool {
        let mut path = self.subject.status.root_cause.iter().flat_map(|cause| &cause.path);
        path.any(|step| step.kind == object.kind && step.name == object.name)
    }

    fn rank(&self, object: &Object) -> (bool, Tone) {
        (!self.is_on_path(object), Mark::from(object.verdict()).0)
    }

    fn branch(&mut self, object: &'a Object) -> Markup {
        // Taken out, so that a circle of parents ends.
        let mut children = self.below.remove(&(&*object.kind, &*object.name)).unwrap_or_default();
        // The provider objects of a Machine say nothing while they are well.
        children.retain(|child| object.kind != "Machine" || child.verdict() != Verdict::Well);
        children.sort_by_cached_key(|child| self.rank(child));
        let count = children.len().min(ROOM.1).min(self.room);
        self.room -= count;
        let is_open = children.iter().any(|child| child.kind != "Machine" || self.rank(child) != (true, Tone::Good))
            || count <= 5;
        let address = self.subject.address_of(&object.kind, &object.name);
        let mut below: Vec<_> = object.references.iter().filter_map(missing).collect();
        below.extend(children[..count].iter().map(|child| self.branch(child)));
        below.extend(
            (count < children.len())
                .then(|| tree::more(&format!("{} more", text::number(children.len() - count)), &address)),
        );
        let is_cause =
            self.subject.status.root_cause.as_ref().is_some_and(|it| it.kind == object.kind && it.name == object.name);
        let verdict = if object.parent.is_none() { self.subject.status.verdict() } else { object.verdict() };
        let facts = html! {
            @if is_cause { strong { "Root cause" } }
            @if object.replicas.is_some() { span { (ready(object.replicas)) } }
            @if let Some(check) = object.health_check { span { (check.current_healthy()) " of " (check.expected_machines()) " healthy" } }
            @if let Some(last) = &object.last_remediation { span { "remediated " (text::when(last.time)) } }
            @if object.certificates_expire_time.is_some() { span { "certificates expire " (expiry(object.certificates_expire_time)) } }
            @if !object.version().is_empty() { span { (text::cut(object.version(), 40)) } }
        };
        let (kind, name, message) = (&object.kind, &object.name, object.why());
        Twig { kind, name, namespace: "", address: Some(address), mark: verdict.into(), facts, message }
            .over(&below, is_open)
    }
}

/// The line of an object that is named, and could not be read.
fn missing(reference: &Reference) -> Option<Markup> {
    let (word, message) = match reference.presence() {
        Presence::Found | Presence::Unspecified => return None,
        Presence::Absent => ("Absent", String::new()),
        Presence::NotInstalled => ("Absent", "Its kind is not installed.".into()),
        Presence::Forbidden => {
            ("Forbidden", format!("You need the right to list and watch its kind in {}.", reference.group))
        }
        Presence::Unavailable => ("Unreadable", "The server cannot list its kind.".into()),
    };
    let (kind, name, mark) = (&reference.kind, &reference.name, Mark(Tone::Warn, word));
    Some(Twig { kind, name, namespace: "", address: None, mark, facts: html! {}, message: &message }.over(&[], false))
}

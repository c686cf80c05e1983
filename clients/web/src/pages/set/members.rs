//! A set's members and their Pods, as a tree with the troubled first.

use std::collections::HashMap;

use capstan_api::{ObjectRef, live::v1::Node};
use maud::{Markup, html};

use super::subject::Subject;
use crate::parts::{
    filters,
    mark::{Mark, Tone},
    notice::empty,
    paging, text,
    tree::{self, Twig},
};

const PAGE: usize = 100;
/// How many lines one page has below its members, and how many of those are below any one line.
const ROOM: (usize, usize) = (200, 12);
/// A set of this many objects is shown unfolded.
const SMALL: usize = 40;

struct Painter<'a> {
    subject: &'a Subject<'a>,
    below: HashMap<(&'a str, &'a str, &'a str), Vec<&'a Node>>,
    is_small: bool,
    room: usize,
}

pub fn show(subject: &Subject) -> Markup {
    let (Some(tree), here) = (subject.tree(), &subject.visit.here) else { return html! {} };
    let mut painter = Painter { subject, below: HashMap::new(), is_small: tree.nodes.len() <= SMALL, room: ROOM.0 };
    for node in tree.nodes.values() {
        node.owner.iter().for_each(|owner| painter.below.entry(key(owner)).or_default().push(node));
    }
    // A search finds Pods too, and shows them at the top.
    let search = here.get("q");
    let is_shown = |node: &&Node| match &node.object {
        Some(it) if !search.is_empty() => text::matches(search, &[&it.kind, &it.namespace, &it.name, &node.message]),
        _ => node.owner.is_none(),
    };
    let mut tops: Vec<_> = tree.nodes.values().map(AsRef::as_ref).filter(is_shown).collect();
    tops.sort_by_cached_key(|node| (rank(node), painter.children(node).is_empty()));
    let (shown, links) = paging::page(&tops, PAGE, here);
    html! {
        section id="members" {
            div class="beside" {
                h2 { "Members" span class="count" { (text::number(tree.members().count())) } }
                (filters::search(here, "Search members and Pods", None))
            }
            @for warning in &tree.warnings { p class="lacking" { "Not all is shown: " (warning) "." } }
            @if !shown.is_empty() {
                ul id="tree" class="tree" { @for node in shown { (painter.branch(node, search.is_empty())) } }
                (links)
            } @else if search.is_empty() {
                (empty("It has no members", html! { p { "Its source is empty. " code { "capstan forget" } " removes the set." } }))
            } @else {
                (empty("Nothing matches", html! { p { a href=(here.with("q", "")) { "Clear the search" } } }))
            }
        }
    }
}

fn key(object: &ObjectRef) -> (&str, &str, &str) {
    (&object.kind, &object.namespace, &object.name)
}

fn rank(node: &Node) -> Tone {
    Mark::from(node.health()).0.min(Tone::Idle)
}

impl<'a> Painter<'a> {
    fn children(&self, node: &'a Node) -> &[&'a Node] {
        node.object.as_ref().and_then(|object| self.below.get(&key(object))).map_or(&[], Vec::as_slice)
    }

    fn branch(&mut self, node: &'a Node, with_children: bool) -> Markup {
        let Some(object) = &node.object else { return html! {} };
        let mut children = if with_children { self.children(node).to_vec() } else { Vec::new() };
        children.sort_by_key(|node| rank(node));
        let count = children.len().min(ROOM.1).min(self.room);
        self.room -= count;
        let mut below: Vec<_> = children[..count].iter().map(|child| self.branch(child, true)).collect();
        let all = self.subject.home.with("q", &object.name);
        below.extend(
            (count < children.len())
                .then(|| tree::more(&format!("{} more", text::number(children.len() - count)), &all)),
        );
        let (mark, home) = (Mark::from(node.health()), self.subject.set.split_once('/').unwrap_or_default().0);
        let twig = Twig {
            kind: &object.kind,
            name: &object.name,
            namespace: if object.namespace == home { "" } else { &object.namespace },
            address: Some(self.subject.address_of(object)),
            mark,
            facts: html! { @if node.restarts > 0 { (text::count(node.restarts as usize, "restart")) } },
            message: if mark.0.is_unsettled() { &node.message } else { "" },
        };
        twig.over(&below, self.is_small || mark.0.is_unsettled() || node.owner.is_some())
    }
}

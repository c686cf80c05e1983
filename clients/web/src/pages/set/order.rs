//! The order in which a set is applied, as a picture. In a large set, the objects of one kind and step share a box.

use std::collections::{BTreeMap, HashMap};

use axum::{extract::Path, response::Response};
use capstan_api::{live::v1::GetOrderRequest, plan::v1::GraphNode};
use itertools::Itertools;
use maud::{Markup, html};

use super::subject::Subject;
use crate::{
    parts::{mark::Mark, paging, text},
    sources::AtRevision,
    visit::Visit,
};

/// The size of a box, and the distance from one to the next.
const BOX: (usize, usize) = (196, 54);
const PITCH: (usize, usize) = (290, 68);
const TOP: usize = 32;
const LETTERS: usize = 22;
/// Up to this many objects each have a box of their own.
const FEW: usize = 24;
const COLUMNS_A_PAGE: usize = 12;
const MOST_BOXES: usize = 150;
const MOST_ARROWS: usize = 400;

/// A step and whether it has objects, since a border such as "wave 1" comes before the objects of its depth.
type Column = (u32, bool);

/// The nodes that share a box.
struct Group<'a> {
    column: Column,
    label: &'a str,
    nodes: Vec<&'a GraphNode>,
}

pub async fn show(visit: Visit, Path(names): Path<(String, String)>) -> Response {
    let subject = Subject::find(&visit, names).await;
    let request = GetOrderRequest { set: subject.set.clone(), cluster: subject.cluster.clone() };
    let body = match subject.without_members() {
        Some(stand_in) => stand_in,
        None => visit
            .read(AtRevision::new(request, subject.info()))
            .await
            .map_or_else(|gap| html! { (gap) }, |nodes| order(&subject, &nodes)),
    };
    subject.show("order", "Order", body).await
}

fn order(subject: &Subject, nodes: &[GraphNode]) -> Markup {
    let mut grouped = BTreeMap::<_, Vec<_>>::new();
    for node in nodes {
        let label = node.object.as_ref().map_or(&node.border, |object| &object.kind);
        let own = (nodes.len() <= FEW).then_some(node.id);
        grouped.entry(((node.depth, node.object.is_some()), label.as_str(), own)).or_default().push(node);
    }
    let columns: Vec<Column> = grouped.keys().map(|(column, ..)| *column).dedup().collect();
    let (columns, links) = paging::page(&columns, COLUMNS_A_PAGE, &subject.visit.here);
    let groups = grouped.into_iter().map(|((column, label, _), nodes)| Group { column, label, nodes });
    let mut groups: Vec<_> = groups.filter(|group| columns.contains(&group.column)).collect();
    // Those that others wait for come first, in the order of those others, so that few lines cross.
    let waiters: HashMap<_, _> = (groups.iter().enumerate().rev())
        .flat_map(|(place, group)| {
            group.nodes.iter().flat_map(|node| &node.after).map(move |before| (before.node, place))
        })
        .collect();
    let first_waiter = |group: &Group| group.nodes.iter().filter_map(|node| waiters.get(&node.id).copied()).min();
    groups.sort_by_cached_key(|group| (group.column, first_waiter(group).unwrap_or(usize::MAX)));
    let left_out = groups.drain(groups.len().min(MOST_BOXES)..).count();

    let mut corners = Vec::new();
    for (across, column) in columns.iter().enumerate() {
        let rows = groups.iter().filter(|group| group.column == *column).count();
        corners.extend((0..rows).map(|down| (across * PITCH.0 + 2, TOP + down * PITCH.1)));
    }
    let places: HashMap<_, _> = groups
        .iter()
        .enumerate()
        .flat_map(|(place, group)| group.nodes.iter().map(move |node| (node.id, place)))
        .collect();
    // By the two boxes: why, and whether health is waited for.
    let mut arrows = BTreeMap::<(usize, usize), (&str, bool)>::new();
    for (node, before) in groups
        .iter()
        .flat_map(|group| &group.nodes)
        .flat_map(|node| node.after.iter().map(move |before| (node, before)))
    {
        if let Some(from) = places.get(&before.node).filter(|from| corners[**from].0 < corners[places[&node.id]].0) {
            arrows.entry((*from, places[&node.id])).or_insert((&before.why, false)).1 |= before.healthy;
        }
    }
    let width = columns.len().saturating_sub(1) * PITCH.0 + BOX.0 + 4;
    let height = corners.iter().map(|(_, y)| y + BOX.1 + 4).max().unwrap_or_default();
    html! {
        h2 { "The order of an apply" }
        p class="dim" { "From left to right. An object waits until those that point at it exist or, where the line is solid, are healthy." }
        div id="picture" class="card picture" tabindex="0" role="group" aria-label="The order as a picture" {
            svg width=(width) height=(height) {
                @for (across, (depth, _)) in columns.iter().enumerate().filter(|(_, (_, has_objects))| *has_objects) {
                    text class="step" x=(across * PITCH.0 + 2) y="16" { "Step " (depth + 1) }
                }
                @for ((from, to), (why, healthy)) in arrows.iter().take(MOST_ARROWS) {
                    @let ((x1, y1), (x2, y2)) = ((corners[*from].0 + BOX.0, corners[*from].1 + BOX.1 / 2), (corners[*to].0, corners[*to].1 + BOX.1 / 2));
                    path class={ "arrow" @if *healthy { " waits" } } marker-end="url(#tip)"
                        d=(format!("M{x1} {y1}C{} {y1} {} {y2} {} {y2}", x1 + 50, x2 - 50, x2 - 1)) { title { (why) } }
                }
                @for (group, corner) in groups.iter().zip(&corners) { (group.draw(subject, *corner)) }
            }
        }
        @if left_out > 0 || arrows.len() > MOST_ARROWS { p class="dim" { "Not all boxes and lines fit. " code { "capstan graph" } " prints the whole order of a source." } }
        (links)
    }
}

impl Group<'_> {
    fn draw(&self, subject: &Subject, (x, y): (usize, usize)) -> Markup {
        let objects: Vec<_> = self.nodes.iter().filter_map(|node| node.object.as_ref()).collect();
        let marks =
            objects.iter().filter_map(|object| subject.tree()?.get(object)).map(|node| Mark::from(node.health()));
        let worst = marks.filter(|mark| mark.0.is_unsettled()).min();
        let (address, name) = match objects[..] {
            [] => {
                return html! {
                    g class="border" {
                        rect x=(x) y=(y + 12) width=(BOX.0) height=(BOX.1 - 24) rx="15" {}
                        text x=(x + 14) y=(y + 32) { (text::cut(self.label, LETTERS)) }
                    }
                };
            }
            [one] => (subject.address_of(one), one.name.clone()),
            _ => (subject.home.with("q", self.label), text::count(objects.len(), "object")),
        };
        html! {
            a href=(address) class={ "box " (worst.map_or("", |mark| mark.0.class())) } {
                title { (self.label) " " (text::cut(&objects.iter().take(5).map(|it| &it.name).join(", "), 200)) }
                rect x=(x) y=(y) width=(BOX.0) height=(BOX.1) rx="8" {}
                text class="kind" x=(x + 12) y=(y + 21) {
                    @match worst {
                        Some(mark) => { (text::cut(self.label, LETTERS - 8)) " · " (mark.1) },
                        None => (text::cut(self.label, LETTERS + 4)),
                    }
                }
                text x=(x + 12) y=(y + 41) { (text::cut(&name, LETTERS)) }
            }
        }
    }
}

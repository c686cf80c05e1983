//! The changes of a plan or a comparison: first what they destroy, then the fields.

use axum::response::Response;
use capstan_api::{
    control::v1::PendingChange,
    plan::v1::{Action, Change, FieldChange},
};
use itertools::Itertools;
use maud::{Markup, html};

use super::{
    Address,
    assets::fingerprint,
    diff,
    frame::fragment,
    mark::Tone,
    paging,
    text::{count, cut, number},
};

const PAGE: usize = 60;
/// A longer diff is folded.
const SHORT_DIFF: (usize, usize) = (40, 4 << 10);
/// For the fields, lists and diffs that one page shows unasked.
const ROOM_BYTES: usize = 120 << 10;
const MOST_FIELDS: usize = 8;
const MOST_LOSSES: usize = 10;
const MOST_NOTES: usize = 4;
/// The actions by their words, each with its sign, in the order in which they are shown.
const ACTIONS: [(&str, &str, Tone); 4] = [
    ("delete", "−", Tone::Bad),
    ("recreate", "±", Tone::Bad),
    ("update", "~", Tone::Busy),
    ("create", "+", Tone::Good),
];

/// One change, of whichever contract.
struct Item<'a> {
    object: String,
    cluster: &'a str,
    action: String,
    notes: Vec<String>,
    /// The other objects and the stored fields that it destroys.
    losses: Vec<String>,
    fields: &'a [FieldChange],
    diff: &'a str,
}

pub struct List<'a>(Vec<Item<'a>>);

impl<'a> List<'a> {
    pub fn of(changes: &'a [Change]) -> Self {
        let item = |change: &'a Change| {
            let fields =
                change.lost_fields.iter().map(|it| format!("{} of {}", it.path, it.object.clone().unwrap_or_default()));
            let remarks = [&change.reason].into_iter().chain(&change.warnings).chain(&change.notes).cloned();
            Item {
                object: change.object.clone().unwrap_or_default().to_string(),
                cluster: "",
                action: change.action().as_str_name().trim_start_matches("ACTION_").to_lowercase(),
                notes: change.effects().into_iter().chain(remarks).filter(|note| !note.is_empty()).collect(),
                losses: change.takes_with_it.iter().map(ToString::to_string).chain(fields).collect(),
                fields: &change.fields,
                diff: &change.diff,
            }
        };
        Self::sorted(changes.iter().filter(|change| change.action() != Action::Unchanged).map(item).collect())
    }

    pub fn pending(changes: &'a [PendingChange]) -> Self {
        let item = |PendingChange { cluster, object, action, diff, takes_with_it, effects }: &'a PendingChange| Item {
            object: object.clone(),
            cluster,
            action: action.clone(),
            notes: effects.clone(),
            losses: takes_with_it.clone(),
            fields: &[],
            diff,
        };
        Self::sorted(changes.iter().map(item).collect())
    }

    fn sorted(mut items: Vec<Item<'a>>) -> Self {
        let place = |item: &Item| ACTIONS.iter().position(|(word, ..)| *word == item.action).unwrap_or(ACTIONS.len());
        items.sort_by_key(|item| (item.losses.is_empty(), !item.destroys(), place(item)));
        Self(items)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many of them destroy something.
    pub fn destructive(&self) -> usize {
        self.0.iter().filter(|item| item.destroys()).count()
    }

    /// How many there are of each action.
    pub fn totals(&self) -> Markup {
        let counts = self.0.iter().counts_by(|item| &*item.action);
        html! {
            p class="totals" {
                @for (word, sign, tone) in ACTIONS {
                    @if let Some(count) = counts.get(word) { span class={ "deed " (tone.class()) } { (sign) " " (number(*count)) " to " (word) } " " }
                }
            }
        }
    }

    /// The folded part that `here` asks for, if it asks for one.
    pub fn part(&self, here: &Address) -> Option<Response> {
        let (key, of_losses) =
            [("diff", false), ("losses", true)].into_iter().find(|(key, _)| !here.get(key).is_empty())?;
        Some(fragment(match self.0.iter().find(|item| item.id() == here.get(key)) {
            Some(item) if of_losses => diff::piece(
                &item.losses.iter().map(|loss| format!("- {loss}")).join("\n"),
                here.number("from-line"),
                here,
            ),
            Some(item) => diff::piece(item.diff, here.number("from-line"), here),
            None => html! { p class="dim" { "This has changed since the page was shown." } },
        }))
    }

    /// One page of them. `here` must answer for their folded parts. With `warns`, what is destroyed is set apart.
    pub fn show(&self, here: &Address, warns: bool) -> Markup {
        let ((items, links), mut room) = (paging::page(&self.0, PAGE, here), ROOM_BYTES);
        let (destructive, others) = items.split_at(items.iter().take_while(|item| warns && item.destroys()).count());
        html! {
            @if !destructive.is_empty() {
                section id="destroys" class="changes destroys" {
                    h2 { (Tone::Warn) "Deletes and lost data" span class="count" { (number(self.destructive())) } }
                    @for item in destructive { (item.show(here, &mut room)) }
                }
            }
            @if !others.is_empty() {
                section id="changes" class="changes" {
                    @if warns { h2 { "Changes" span class="count" { (number(self.0.len() - self.destructive())) } } }
                    @for item in others { (item.show(here, &mut room)) }
                }
            }
            (links)
        }
    }
}

impl Item<'_> {
    fn destroys(&self) -> bool {
        matches!(&*self.action, "delete" | "recreate") || !self.losses.is_empty()
    }

    /// It changes with the content, so a part that was loaded for one change is never shown under another.
    fn id(&self) -> String {
        format!("c{:x}", fingerprint(&(&self.object, self.cluster, &self.action, self.diff, &self.losses)))
    }

    fn show(&self, here: &Address, room: &mut usize) -> Markup {
        let (id, (added, removed)) = (self.id(), diff::size(self.diff));
        let (_, sign, tone) =
            ACTIONS.into_iter().find(|(word, ..)| *word == self.action).unwrap_or(("", "=", Tone::Idle));
        let mut fitting = |markup: Markup| room.checked_sub(markup.0.len()).map(|left| *room = left).map(|()| markup);
        let losses =
            fitting(html! { ul { @for loss in self.losses.iter().take(MOST_LOSSES) { li { (cut(loss, 400)) } } } });
        let fields = fitting(self.table());
        let is_short = self.diff.len() <= SHORT_DIFF.1 && self.diff.lines().count() <= SHORT_DIFF.0;
        let is_wanted = is_short && self.fields.is_empty() && self.action != "delete";
        let unfolded = is_wanted.then(|| diff::piece(self.diff, 0, here)).and_then(&mut fitting);
        html! {
            article id=(id) class="change" {
                header {
                    span class={ "deed " (tone.class()) } { (sign) " " (cut(&self.action, 20)) }
                    h3 { (cut(&self.object, 400)) }
                    @if !self.cluster.is_empty() { span class="dim" { "in " (cut(self.cluster, 320)) } }
                    @if added + removed > 0 { span class="size" { "+" (number(added)) " −" (number(removed)) } }
                }
                @if !self.notes.is_empty() { p class="dim said" { (cut(&self.notes.iter().take(MOST_NOTES).join(" · "), 600)) } }
                @if !self.losses.is_empty() {
                    div class="losses" {
                        p class="title" { "It also destroys " (count(self.losses.len(), "thing")) }
                        @if let Some(list) = &losses { (list) }
                        @if losses.is_none() || self.losses.len() > MOST_LOSSES { (diff::folded("Show all", &here.with("losses", &id))) }
                    }
                }
                @if let Some(fields) = fields { (fields) }
                @if !self.diff.is_empty() {
                    @if let Some(diff) = unfolded { (diff) } @else { (diff::folded("Show the diff", &here.with("diff", &id))) }
                }
            }
        }
    }

    fn table(&self) -> Markup {
        html! {
            @if !self.fields.is_empty() {
                ul class="fields" {
                    @for FieldChange { path, before, after, .. } in self.fields.iter().take(MOST_FIELDS) {
                        li {
                            code { (cut(path, 200)) }
                            span {
                                @if let Some(value) = before { del { "− " (cut(value, 200)) } " " }
                                @if let Some(value) = after { ins { "+ " (cut(value, 200)) } }
                            }
                        }
                    }
                    @if self.fields.len() > MOST_FIELDS { li class="dim" { "More fields are in the diff." } }
                }
            }
        }
    }
}

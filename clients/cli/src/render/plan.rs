//! A plan for the terminal.

use std::fmt::{Result, Write};

use anstyle::Style;
use capstan_api::plan::v1::{Action, Change, FieldChange, HookPhase, PlanResponse, Summary};

use super::terminal::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, plain, styled};

/// A longer value, or one of several lines, is easier to read in a diff.
const SHORT: usize = 120;
/// How many of the objects that go with a delete are named.
const NAMED: usize = 20;

/// A plan is large if its new objects alone have more lines than this.
const LARGE: usize = 200;

/// How much is shown of each change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// One line.
    Brief,
    /// As `Fields`, but that the new objects of a large plan take a line each.
    Fitting,
    /// As `Fitting` is for a large plan.
    Folded,
    /// The changed fields, or a diff where they are long; a new object whole.
    Fields,
    /// The unified diff, of deleted objects too.
    Diff,
}

impl Detail {
    /// What `--brief`, `--diff` and `--full` ask for.
    pub fn of_flags(brief: bool, diff: bool, full: bool) -> Self {
        match (brief, diff) {
            (true, _) => Self::Brief,
            (_, true) => Self::Diff,
            _ if full => Self::Fields,
            _ => Self::Fitting,
        }
    }
}

/// The changes and the totals. Unchanged objects appear only if there is something to say about them.
pub fn render(plan: &PlanResponse, detail: Detail) -> String {
    let detail = if detail == Detail::Fitting && is_large([plan]) { Detail::Folded } else { detail };
    let mut out = changes(plan, detail);
    if detail == Detail::Folded {
        out += &folding_note();
    }
    plan.summary.iter().try_for_each(|summary| write_summary(&mut out, summary, plan.faults.is_empty())).ok();
    out
}

/// Likewise for one of several plans, which are large or not together.
pub fn render_part(plan: &PlanResponse, detail: Detail, is_valid: bool) -> String {
    let mut out = changes(plan, detail);
    plan.summary.iter().try_for_each(|summary| write_summary(&mut out, summary, is_valid)).ok();
    out
}

/// Whether the new objects of these plans are to take a line each.
pub fn is_large<'a>(plans: impl IntoIterator<Item = &'a PlanResponse>) -> bool {
    is_too_long(plans.into_iter().flat_map(|plan| &plan.changes))
}

/// Likewise for some changes.
pub fn is_too_long<'a>(changes: impl Iterator<Item = &'a Change>) -> bool {
    changes.filter(|change| is_new(change)).flat_map(|change| change.diff.lines()).nth(LARGE).is_some()
}

/// The line that says so.
pub fn folding_note() -> String {
    format!("{}\n", styled(DIM, "New objects take a line each here. --full shows them whole."))
}

/// Whether there is nothing to show but the totals.
pub fn is_quiet(plan: &PlanResponse) -> bool {
    !plan.changes.iter().any(is_shown) && plan.summary.iter().all(|summary| summary.notes.is_empty())
}

/// The counts of the objects of some plans.
pub fn counts<'a>(summaries: impl IntoIterator<Item = &'a Summary>) -> String {
    const WORDS: [&str; 8] = [
        "to create",
        "to update",
        "to recreate",
        "to delete",
        "kept",
        "on hold",
        "unchanged",
        "unconfirmed by a dry run",
    ];
    let mut sums = [0; WORDS.len()];
    for Summary { create, update, recreate, delete, keep, hold, unchanged, unconfirmed, .. } in summaries {
        let counts = [create, update, recreate, delete, keep, hold, unchanged, unconfirmed];
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    let counts = sums.iter().zip(WORDS).filter(|(sum, _)| **sum > 0);
    counts.map(|(sum, what)| format!("{sum} {what}")).collect::<Vec<_>>().join(", ")
}

fn is_shown(change: &Change) -> bool {
    change.action() != Action::Unchanged || !change.warnings.is_empty() || !change.notes.is_empty()
}

/// Whether it is shown as a whole new object.
pub fn is_new(change: &Change) -> bool {
    change.action() == Action::Create && change.fields.is_empty()
}

fn changes(plan: &PlanResponse, detail: Detail) -> String {
    let (mut out, folds) = (String::new(), detail == Detail::Folded);
    let mut shown: Vec<_> = plan.changes.iter().filter(|change| is_shown(change)).collect();
    // What destroys stands last, next to the totals and the question.
    shown.sort_by_key(|change| match change.action() {
        Action::Delete => 3,
        Action::Recreate => 2,
        _ => u8::from(!(folds && is_new(change))),
    });
    for change in shown {
        let detail = match detail {
            Detail::Folded if is_new(change) && change.warnings.is_empty() => Detail::Brief,
            Detail::Fitting | Detail::Folded => Detail::Fields,
            other => other,
        };
        write_change(&mut out, change, detail).ok();
    }
    out
}

/// One change, and a blank line unless it is brief.
pub fn write_change(out: &mut String, change: &Change, detail: Detail) -> Result {
    let (sign, verb, style) = match change.action() {
        Action::Create => ('+', "create", GREEN),
        Action::Update => ('~', "update", YELLOW),
        Action::Recreate => ('±', "recreate", RED),
        Action::Delete => ('-', "delete", RED),
        Action::Keep => ('=', "keep", CYAN),
        Action::Hold => ('!', "hold", CYAN),
        Action::Unchanged | Action::Unspecified => ('=', "unchanged", DIM),
    };
    let object = change.object.clone().unwrap_or_default();
    write!(
        out,
        "{} {}: {}",
        styled(style.bold(), format_args!("{sign} {verb}")),
        styled(BOLD, object),
        plain(&change.reason)
    )?;
    let when = match change.hook() {
        HookPhase::Unspecified => "",
        HookPhase::Before => " before the writes",
        HookPhase::During => " among the writes",
        HookPhase::After => " after the writes",
        HookPhase::OnFailure => " if the apply fails",
        HookPhase::BeforeDestroy => " before the deletes",
        HookPhase::AfterDestroy => " after the deletes",
    };
    out.push_str(when);
    if change.restarts_pods {
        write!(out, "; {}", styled(YELLOW, "restarts Pods"))?;
    }
    if let Some(origin) = &change.origin {
        write!(out, "  {}", styled(DIM, origin))?;
    }
    out.push('\n');
    for effect in &change.machines {
        let style = if effect.counts() == (0, 0) { CYAN } else { YELLOW };
        writeln!(out, "    {} {}", styled(style, "machines:"), plain(effect))?;
    }
    if detail == Detail::Brief {
        return Ok(());
    }

    let is_short = |text: &String| text.len() <= SHORT && !text.contains("\\n");
    let readable = change.fields.iter().all(|field| field.before.iter().chain(&field.after).all(is_short));
    if detail == Detail::Fields {
        change.fields.iter().try_for_each(|field| write_field(out, field, is_short))?;
    }
    if detail == Detail::Diff || !readable || (change.action() == Action::Create && change.fields.is_empty()) {
        write_diff(out, change)?;
    }
    for conflict in &change.conflicts {
        let (style, what) = if conflict.drift { (DIM, "drift") } else { (RED, "conflict") };
        writeln!(
            out,
            "    {} {} is owned by {}",
            styled(style, format_args!("{what}:")),
            plain(&conflict.path),
            plain(&conflict.manager)
        )?;
    }
    for taken in change.takes_with_it.iter().take(NAMED) {
        writeln!(out, "    {} {}", styled(RED, "takes with it:"), plain(taken))?;
    }
    if change.takes_with_it.len() > NAMED {
        writeln!(out, "    and {} more; -o json lists them", change.takes_with_it.len() - NAMED)?;
    }
    for field in change.lost_fields.iter().take(NAMED) {
        let object = field.object.clone().unwrap_or_default();
        writeln!(out, "    {} {} of {}", styled(RED, "drops:"), plain(&field.path), plain(object))?;
    }
    if change.lost_fields.len() > NAMED {
        writeln!(out, "    and {} more; -o json lists them", change.lost_fields.len() - NAMED)?;
    }
    for warning in &change.warnings {
        writeln!(out, "    {} {}", styled(YELLOW, "warning:"), plain(warning))?;
    }
    for note in &change.notes {
        writeln!(out, "    {}", styled(DIM, note))?;
    }
    writeln!(out)
}

fn write_field(out: &mut String, field: &FieldChange, is_short: impl Fn(&String) -> bool) -> Result {
    let value =
        |style: Style, text: &String| styled(style, if is_short(text) { text.clone() } else { "(below)".into() });
    let path = plain(&field.path);
    match (&field.before, &field.after) {
        (Some(old), Some(new)) => {
            writeln!(out, "    {} {path}: {} → {}", styled(YELLOW, '~'), value(RED, old), value(GREEN, new))
        }
        (None, Some(new)) => writeln!(out, "    {} {path}: {}", styled(GREEN, '+'), value(GREEN, new)),
        (Some(old), None) => writeln!(out, "    {} {path}: {}", styled(RED, '-'), value(RED, old)),
        (None, None) => Ok(()),
    }
}

fn write_diff(out: &mut String, change: &Change) -> Result {
    let whole = change.fields.is_empty();
    // The first two lines name the sides, and a whole object needs no position.
    for line in change.diff.split_terminator('\n').skip(if whole { 3 } else { 2 }) {
        let style = match line.as_bytes().first() {
            Some(b'+') => GREEN,
            Some(b'-') => RED,
            Some(b'@') => CYAN,
            _ => Style::new(),
        };
        writeln!(out, "    {}", styled(style, line))?;
    }
    Ok(())
}

fn write_summary(out: &mut String, summary: &Summary, valid: bool) -> Result {
    for note in &summary.notes {
        writeln!(out, "{} {}", styled(YELLOW, "note:"), plain(note))?;
    }
    writeln!(out, "Cluster: {}", plain(summary.cluster()))?;
    let counts = counts([summary]);
    let verdict = match (valid, summary.has_changes) {
        (false, _) => "Invalid plan",
        (true, true) => "Plan",
        (true, false) => "No changes",
    };
    let set = if summary.set.is_empty() { String::new() } else { format!(" for {}", summary.set) };
    let colon = if counts.is_empty() { "" } else { ": " };
    writeln!(out, "{}{colon}{counts}.", styled(BOLD, format_args!("{verdict}{set}")))
}

//! A diff for the terminal.

use std::fmt::{Result, Write};

use capstan_api::{
    diff::v1::{DiffResponse, Summary, Unrendered},
    differences::Group,
    plan::v1::Action,
};

use super::{
    plan::{Detail, counts, is_new, is_too_long, write_change},
    terminal::{BOLD, CYAN, DIM, RED, YELLOW, plain, styled},
};

/// What matters most, then the changes by owner, what is not known, and the totals.
pub fn render(diff: &DiffResponse, detail: Detail) -> String {
    let mut out = String::new();
    write_all(&mut out, diff, detail).ok();
    out
}

fn write_all(out: &mut String, diff: &DiffResponse, detail: Detail) -> Result {
    for highlight in &diff.highlights {
        let style = if matches!(highlight.topic.as_str(), "restarts" | "image") { YELLOW } else { RED };
        let colon = if highlight.detail.is_empty() { "" } else { ": " };
        let (topic, subjects) = (styled(style.bold(), &highlight.topic), plain(highlight.subjects()));
        writeln!(out, "{topic:10}  {subjects}{colon}{}", plain(&highlight.detail))?;
    }
    out.push_str(if diff.highlights.is_empty() { "" } else { "\n" });

    let (groups, mut owner) = (diff.groups(), None);
    let folds = detail == Detail::Fitting && is_too_long(groups.iter().filter_map(|group| group.first.change.as_ref()));
    for group in &groups {
        if owner.replace(&group.first.owner) != Some(&group.first.owner) {
            out.push_str(if out.is_empty() || out.ends_with("\n\n") { "" } else { "\n" });
            writeln!(out, "{}", styled(BOLD.underline(), group.first.owner.clone().unwrap_or_default()))?;
        }
        write_group(out, group, detail, folds)?;
    }
    if folds {
        writeln!(out, "{}", styled(DIM, "New objects take a line each here. `capstan diff --full` shows them whole."))?;
    }
    out.push_str(if out.is_empty() || out.ends_with("\n\n") { "" } else { "\n" });

    diff.unrendered.iter().filter(|it| it.touched).try_for_each(|unrendered| write_unrendered(out, unrendered))?;
    for cause in diff.folded_causes() {
        writeln!(out, "{} {}", styled(DIM, "not rendered, and not touched:"), plain(cause))?;
    }
    let summary = diff.summary.clone().unwrap_or_default();
    for note in diff.folded_remarks().iter().chain(summary.totals.iter().flat_map(|totals| &totals.notes)) {
        writeln!(out, "{} {}", styled(YELLOW, "note:"), plain(note))?;
    }
    write_summary(out, &summary)
}

fn write_group(out: &mut String, group: &Group<'_>, detail: Detail, folds: bool) -> Result {
    let mut change = group.first.change.clone().unwrap_or_default();
    let detail = match detail {
        Detail::Fitting if folds && is_new(&change) => Detail::Brief,
        Detail::Fitting => Detail::Fields,
        other => other,
    };
    if change.action() == Action::Unchanged {
        let object = change.object.take().unwrap_or_default();
        writeln!(out, "{} {}", styled(CYAN.bold(), "> move"), styled(BOLD, object))?;
        change.notes.iter().try_for_each(|note| writeln!(out, "    {}", styled(DIM, note)))?;
    } else {
        write_change(out, &change, detail)?;
        out.truncate(out.trim_end_matches('\n').len() + 1);
    }
    group.remarks().try_for_each(|remark| writeln!(out, "    {}", styled(CYAN, remark)))
}

fn write_unrendered(out: &mut String, Unrendered { owner, causes, declaration, .. }: &Unrendered) -> Result {
    let owner = styled(BOLD, owner.clone().unwrap_or_default());
    writeln!(out, "{} {owner}: the change may touch it", styled(RED.bold(), "? not rendered"))?;
    for cause in causes {
        writeln!(out, "    {}", plain(cause))?;
        if !cause.hint.is_empty() {
            writeln!(out, "    {}", styled(CYAN, format_args!("hint: {}", cause.hint)))?;
        }
    }
    let mut changes = String::new();
    declaration.iter().try_for_each(|change| write_change(&mut changes, change, Detail::Fields))?;
    changes.lines().filter(|line| !line.is_empty()).try_for_each(|line| writeln!(out, "    {line}"))?;
    writeln!(out)
}

fn write_summary(out: &mut String, summary: &Summary) -> Result {
    let totals = summary.totals.clone().unwrap_or_default();
    let more = [(summary.moved, "moved"), (summary.unknown, "not rendered")];
    let more = more.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
    let counts: Vec<_> = [counts([&totals])].into_iter().filter(|counts| !counts.is_empty()).chain(more).collect();
    let verdict = match (summary.unknown, totals.has_changes) {
        (0, false) => "No changes",
        (0, true) => "Changes",
        _ => "Incomplete",
    };
    let (owners, plural) = (summary.owners, if summary.owners == 1 { "" } else { "s" });
    writeln!(out, "Compared: {}, through {owners} owner{plural}", plain(summary.compared()))?;
    writeln!(out, "{}{}{}.", styled(BOLD, verdict), if counts.is_empty() { "" } else { ": " }, counts.join(", "))
}

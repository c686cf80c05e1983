//! A ManifestSet's state, and the plan that it offers.

use std::fmt::Write;

use anstyle::Style;
use capstan_api::control::v1::{ManifestSet, PendingPlan, State};

use super::terminal::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, plain, styled};

/// How its last round has ended.
pub fn state(set: &ManifestSet) -> String {
    let style = match set.state() {
        State::Ready | State::Unspecified => GREEN,
        State::Failed => RED,
        State::Progressing | State::AwaitingApproval | State::Suspended => YELLOW,
    };
    let mut out = format!("{}: {}\n", styled(style.bold(), &set.reason), plain(&set.message));
    for error in &set.errors {
        // The message above has the first.
        if !set.message.contains(&error.message) {
            writeln!(out, "  {}{}", plain(place(&error.cluster)), plain(&error.message)).ok();
        }
        if !error.hint.is_empty() {
            writeln!(out, "  {} {}", styled(CYAN, "hint:"), plain(&error.hint)).ok();
        }
    }
    out + &warnings(set)
}

/// The changes, with those that destroy last, next to the question.
pub fn plan(set: &ManifestSet, plan: &PendingPlan) -> String {
    let look = |action: &str| match action {
        "create" => (0, '+', GREEN),
        "recreate" => (2, '±', RED),
        "delete" => (3, '-', RED),
        _ => (1, '~', YELLOW),
    };
    let (mut out, mut changes) = (String::new(), Vec::from_iter(&plan.changes));
    changes.sort_by_key(|change| look(&change.action).0);
    for change in changes {
        let (_, sign, style) = look(&change.action);
        let (deed, object) = (format!("{sign} {}", change.action), place(&change.cluster) + &change.object);
        writeln!(out, "{} {}", styled(style.bold(), deed), styled(BOLD, object)).ok();
        for effect in &change.effects {
            writeln!(out, "    {}", styled(YELLOW, effect)).ok();
        }
        for line in change.diff.lines().skip_while(|line| line.starts_with("--- ") || line.starts_with("+++ ")) {
            let style = match line.as_bytes().first() {
                Some(b'+') => GREEN,
                Some(b'-') => RED,
                Some(b'@') => CYAN,
                _ => Style::new(),
            };
            writeln!(out, "    {}", styled(style, line)).ok();
        }
        for taken in &change.takes_with_it {
            writeln!(out, "    {} {}", styled(RED, "takes with it:"), plain(taken)).ok();
        }
        out.push('\n');
    }
    if let hidden @ 1.. = (plan.total as usize).saturating_sub(plan.changes.len()) {
        writeln!(out, "{}", styled(YELLOW, format_args!("{hidden} more changes are not shown."))).ok();
    }
    let title = format!("Plan {} for {}/{}", plan.id, set.namespace, set.name);
    let from = if set.attempted_revision.is_empty() { String::new() } else { format!("  {}", set.attempted_revision) };
    let s = if plan.total == 1 { "" } else { "s" };
    format!("{out}{}{}: {} change{s}.{}\n", warnings(set), styled(BOLD, title), plan.total, styled(DIM, from))
}

fn warnings(set: &ManifestSet) -> String {
    set.warnings.iter().map(|warning| format!("{} {}\n", styled(YELLOW, "note:"), plain(warning))).collect()
}

fn place(cluster: &str) -> String {
    if cluster.is_empty() { String::new() } else { format!("{cluster}: ") }
}

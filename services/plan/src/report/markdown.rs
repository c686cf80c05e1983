//! A plan as a comment on a pull request.

use capstan_api::{
    Fault,
    plan::v1::{Action, Change, Check, HookPhase, Summary},
};
use itertools::Itertools;

use super::{hashes::Hashes, outcome::Outcome};

/// GitHub refuses a comment of more than 65,536 characters. Bytes are counted, of which there are at least as many.
const MAX_BYTES: usize = 65_000;
/// The most that the faults, the notes and the table of objects may each take.
const MAX_SECTION_BYTES: usize = 12_000;
/// No diff is cut shorter than this to make room for others.
const MIN_DIFF_BYTES: usize = 3_000;
/// Room for the words that say what was left out.
const RESERVE: usize = 200;

/// The actions, from the one that a reviewer most needs to see.
const ORDER: [Action; 6] =
    [Action::Delete, Action::Recreate, Action::Update, Action::Create, Action::Keep, Action::Hold];

pub fn render(outcome: &Outcome) -> String {
    let hashes = Hashes::of(&outcome.snapshot);
    // Diffs are masked before they are cut, since half a suffix would not be recognized.
    let changes = outcome.steps.iter().map(|one| one.change()).filter(|change| ORDER.contains(&change.action()));
    let changes: Vec<_> = changes.map(|change| Change { diff: hashes.mask(&change.diff), ..change.clone() }).collect();
    hashes.mask(&report(&outcome.summary, &changes, &outcome.faults))
}

fn report(summary: &Summary, changes: &[Change], faults: &[Fault]) -> String {
    let Summary { create, update, recreate, delete, keep, hold, unchanged, unconfirmed, .. } = summary;
    let verdict = match (faults.is_empty(), summary.has_changes) {
        (false, _) => "cannot be applied",
        (true, true) => "has changes",
        (true, false) => "has no changes",
    };
    let subject = if summary.set.is_empty() { String::new() } else { format!(" for {}", code(&summary.set)) };
    let cluster = code(&summary.cluster());
    let mut out = format!(
        "### The plan{subject} {verdict}\n\n\
         Cluster: {cluster}\n\n\
         | Create | Update | Recreate | Delete | Keep | Hold | Unchanged | Unconfirmed |\n\
         |--:|--:|--:|--:|--:|--:|--:|--:|\n\
         | {create} | {update} | {recreate} | {delete} | {keep} | {hold} | {unchanged} | {unconfirmed} |\n"
    );
    section(&mut out, "\n**Errors**\n\n", faults.iter().map(|fault| format!("- {}\n", code(&fault.to_string()))));
    section(&mut out, "\n**Notes**\n\n", summary.notes.iter().map(|note| format!("- {}\n", code(note))));
    let effects: Vec<_> = changes.iter().flat_map(|change| &change.machines).collect();
    section(&mut out, "\n**Machines**\n\n", effects.iter().map(|effect| format!("- {}\n", code(&effect.to_string()))));

    let ranked = ORDER.iter().flat_map(|action| changes.iter().filter(move |change| change.action() == *action));
    let ranked: Vec<_> = ranked.collect();
    section(&mut out, "\n| Action | Object | Why |\n|---|---|---|\n", ranked.iter().map(|change| row(change)));

    let blocks = ranked.iter().filter(|change| !change.diff.is_empty());
    let blocks = blocks.map(|change| (format!("{} {}", action(change), object(change)), details(change)));
    folded(&mut out, blocks.collect(), "capstan plan");
    out
}

/// Adds as many blocks as fit, each a title in HTML and the lines of a diff. `command` shows the others.
pub fn folded(out: &mut String, blocks: Vec<(String, String)>, command: &str) {
    let total = blocks.len();
    for (done, (title, mut text)) in blocks.into_iter().enumerate() {
        let room = (MAX_BYTES - RESERVE).saturating_sub(out.len());
        let share = (room / (total - done)).max(MIN_DIFF_BYTES).saturating_sub(RESERVE + title.len());
        if text.len() > share {
            text.truncate(text.floor_char_boundary(share));
            text += "\n# The rest is cut.\n";
        }
        // A block ends only at a fence that is at least as long as its first.
        let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or_default().max(2) + 1);
        let block = format!("\n<details><summary>{title}</summary>\n\n{fence}diff\n{text}{fence}\n\n</details>\n");
        if block.len() > room {
            return *out +=
                &format!("\n{} more diffs do not fit in a comment. `{command}` shows them all.\n", total - done);
        }
        *out += &block;
    }
}

/// Adds `lines` under `heading`, as far as a section's room goes.
pub fn section(out: &mut String, heading: &str, lines: impl ExactSizeIterator<Item = String>) {
    let (total, end) = (lines.len(), out.len() + MAX_SECTION_BYTES);
    for (done, line) in lines.enumerate() {
        *out += if done == 0 { heading } else { "" };
        if out.len() + line.len() > end {
            return *out += &format!("\n… and {} more.\n", total - done);
        }
        *out += &line;
    }
}

/// `HOOK_PHASE_ON_FAILURE` as `on failure`.
pub fn word(constant: &str) -> String {
    constant.trim_start_matches("ACTION_").trim_start_matches("HOOK_PHASE_").to_lowercase().replace('_', " ")
}

fn action(change: &Change) -> String {
    let hook =
        (change.hook() != HookPhase::Unspecified).then(|| format!("hook: {}", word(change.hook().as_str_name())));
    let marks = [
        (change.restarts_pods, "restarts Pods"),
        (change.deleted_first, "first"),
        (matches!(change.check(), Check::Schema | Check::None), "unconfirmed"),
    ];
    let marks =
        hook.into_iter().chain(marks.iter().filter(|(holds, _)| *holds).map(|(_, mark)| (*mark).into())).join(", ");
    word(change.action().as_str_name()) + &if marks.is_empty() { marks } else { format!(" ({marks})") }
}

fn object(change: &Change) -> String {
    code(&change.object.clone().unwrap_or_default().to_string())
}

fn row(change: &Change) -> String {
    format!("| {} | {} | {} |\n", action(change), object(change), code(&change.reason))
}

fn details(change: &Change) -> String {
    let conflicts =
        change.conflicts.iter().map(|conflict| format!("{} is owned by {}", conflict.path, conflict.manager));
    let taken = change.takes_with_it.iter().map(|object| format!("takes {object} with it"));
    let lost = change
        .lost_fields
        .iter()
        .filter_map(|field| Some(format!("drops {} of {}", field.path, field.object.as_ref()?)));
    let remarks = change.warnings.iter().chain(&change.notes).cloned().chain(conflicts).chain(taken).chain(lost);
    let text: String = remarks.map(|remark| format!("# {}\n", remark.replace(char::is_control, " "))).collect();
    text + &change.diff
}

/// Other people's text on one line, with every sign that means something to Markdown or HTML as a number.
pub fn code(text: &str) -> String {
    let escape = |c: char| match c {
        _ if c.is_control() => " ".into(),
        _ if c.is_ascii_punctuation() && !"-./,=".contains(c) => format!("&#{};", c as u32),
        _ => c.to_string(),
    };
    format!("<code>{}</code>", text.chars().take(1000).map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use capstan_api::ObjectRef;

    use super::*;

    fn change(name: &str, diff: String) -> Change {
        let object = Some(ObjectRef { kind: "Role".into(), name: name.into(), ..ObjectRef::default() });
        Change { object, action: Action::Update.into(), diff, ..Change::default() }
    }

    #[test]
    fn text_cannot_leave_its_block_or_cell() {
        let text = report(&Summary::default(), &[change("a|</code>\n# [b](c)", "+````\n".into())], &[]);
        assert!(text.contains("| <code>Role a&#124;&#60;/code&#62; &#35; &#91;b&#93;&#40;c&#41;</code> |"), "{text}");
        assert!(text.contains("`````diff\n+````\n`````\n"), "{text}");
    }

    #[test]
    fn a_huge_plan_fits_and_says_what_is_missing() {
        let changes: Vec<_> =
            (0..2000).map(|n| change(&n.to_string(), "+é line\n".repeat(if n == 0 { 50_000 } else { 20 }))).collect();
        let text = report(&Summary::default(), &changes, &[]);
        assert!((60_000..=MAX_BYTES).contains(&text.len()));
        assert!(text.contains("# The rest is cut.") && text.contains("more diffs do not fit"));
        assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
    }
}

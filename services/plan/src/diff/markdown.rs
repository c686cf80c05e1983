//! A diff as a comment on a pull request.

use std::collections::HashSet;

use capstan_api::{
    diff::v1::{DiffResponse, Unrendered},
    plan::v1::{Action, Change, Summary},
};
use itertools::Itertools;

use super::owners::Owners;
use crate::report::{
    hashes::Hashes,
    markdown::{code, folded, section, word},
};

/// A longer value, or one of several lines, is easier to read in a unified diff.
const SHORT: usize = 120;

pub fn render(diff: &DiffResponse, owners: &Owners) -> String {
    let manifests = owners.all.iter().flat_map(|owner| &owner.manifests).filter(|it| it.sensitive_fields.is_empty());
    let public = manifests.filter_map(|it| it.object.as_ref()).filter(|object| object.kind == "ConfigMap");
    let hashes = Hashes::but(public.map(|object| object.name.as_str()));

    let summary = diff.summary.clone().unwrap_or_default();
    let Summary { create, update, recreate, delete, keep, hold, has_changes, notes, .. } =
        summary.totals.clone().unwrap_or_default();
    let verdict = match (summary.unknown, has_changes) {
        (0, false) => "alters no object",
        (0, true) => "alters objects",
        _ => "may alter what cannot be rendered",
    };
    let (compared, moved) = (code(&summary.compared()), summary.moved);
    let mut out = format!("### This change {verdict}\n\nCompared: {compared}\n");
    if has_changes {
        out += &format!(
            "\n| Create | Update | Recreate | Delete | Move | Keep | Hold |\n|--:|--:|--:|--:|--:|--:|--:|\n\
             | {create} | {update} | {recreate} | {delete} | {moved} | {keep} | {hold} |\n"
        );
    }
    let detail = |text: &str| if text.is_empty() { String::new() } else { code(text) };
    let item = |text: &str| format!("- {}\n", code(text));
    let rows = diff
        .highlights
        .iter()
        .map(|it| format!("| {} | {} | {} |\n", it.topic, code(&it.subjects()), detail(&it.detail)));
    section(&mut out, "\n| First | Objects | |\n|---|---|---|\n", rows);
    let cause =
        |it: &&Unrendered| item(&format!("{}: {}", it.owner.clone().unwrap_or_default(), it.causes.iter().join("; ")));
    let (touched, untouched): (Vec<_>, Vec<_>) = diff.unrendered.iter().partition(|it| it.touched);
    section(&mut out, "\n**Not rendered, and the change may touch it**\n\n", touched.iter().map(cause));
    let notes = notes.into_iter().chain(diff.folded_remarks()).collect_vec();
    section(&mut out, "\n**Notes**\n\n", notes.iter().map(|note| item(note)));

    let mut blocks = Vec::new();
    for unrendered in touched.iter().filter(|it| !it.declaration.is_empty()) {
        let text = unrendered.declaration.iter().map(|change| block(change, "")).join("\n");
        blocks.push((
            format!("the declaration of {}", code(&unrendered.owner.clone().unwrap_or_default().to_string())),
            text,
        ));
    }
    for (owner, groups) in &diff.groups().into_iter().chunk_by(|group| group.first.owner.clone().unwrap_or_default()) {
        let groups = groups.collect_vec();
        let changes = groups.iter().filter_map(|group| Some((group, group.first.change.as_ref()?)));
        let text = changes
            .clone()
            .map(|(group, change)| block(change, &group.remarks().map(|it| format!("# {it}\n")).join("")))
            .join("\n");
        let mut seen = HashSet::new();
        let actions = changes.map(|(group, _)| group.first.verb()).filter(|verb| seen.insert(*verb)).join(", ");
        blocks.push((format!("{}: {actions}", code(&owner.to_string())), text));
    }
    if !untouched.is_empty() {
        let text = untouched
            .iter()
            .map(|it| format!("# {}: {}\n", it.owner.clone().unwrap_or_default(), it.causes.iter().join("; ")));
        blocks.push((format!("{} not rendered, which the change does not touch", untouched.len()), text.collect()));
    }
    // Texts are masked before they are cut, since half a suffix would not be recognized.
    folded(&mut out, blocks.into_iter().map(|(title, text)| (title, hashes.mask(&text))).collect(), "capstan diff");
    hashes.mask(&out)
}

/// The lines of one change, in the notation of a diff.
fn block(change: &Change, remarks: &str) -> String {
    let (action, object) = (word(change.action().as_str_name()), change.object.clone().unwrap_or_default());
    let line = |text: String| text.replace(char::is_control, " ") + "\n";
    let mut text = line(format!("@@ {action} {object}: {} @@", change.reason));
    text.extend(remarks.lines().map(|remark| line(remark.into())));
    text.extend(change.warnings.iter().chain(&change.notes).map(|note| line(format!("# {note}"))));
    let is_short = |value: &String| value.len() <= SHORT && !value.contains("\\n");
    let is_readable = change.fields.iter().all(|field| field.before.iter().chain(&field.after).all(is_short));
    if !is_readable || (change.fields.is_empty() && change.action() == Action::Create) {
        return text
            + change.diff.splitn(if change.fields.is_empty() { 4 } else { 3 }, '\n').last().unwrap_or_default();
    }
    for field in &change.fields {
        let sides = [('-', &field.before), ('+', &field.after)];
        text.extend(
            sides.iter().filter_map(|(sign, value)| Some(line(format!("{sign} {}: {}", field.path, value.as_ref()?)))),
        );
    }
    text
}

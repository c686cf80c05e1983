//! Field paths that go on into the JSON or YAML that a string holds.

use capstan_yaml::{Document, Node, Text};

use super::path::{Walker, locate, overwrite};
use crate::tree::{edit::weight, go_json::to_json};

/// Writes `value` inside a string on the way along `path`. Gives the number of places, the string's node, and its new
/// text; `None` if that cannot be done.
pub(super) fn write<'a>(
    root: &'a mut Node,
    path: &[Text],
    value: &Node,
    walker: &Walker<'_>,
) -> Option<(usize, &'a mut Node, Text)> {
    let (mut node, mut places) = (&*root, Vec::new());
    let mut rest = path;
    while node.as_text().is_none() {
        let (step, after) = rest.split_first().filter(|(_, after)| !after.is_empty())?;
        let place = locate(node, step.trim()).ok()??;
        places.push(place);
        (node, rest) = (node.child(place)?, after);
    }
    let (text, session) = (node.as_text()?, walker.session);
    let mut document = Document::parse(text, &session.options.limits.yaml).ok().filter(|_| !text.trim().is_empty())?;
    let mut put = |slot: &mut Node| session.count_written(weight(value)).map(|()| overwrite(slot, value));
    let count = walker.each(&mut document.root, rest, &mut put).ok().filter(|&count| count > 0)?;
    session.count_written(weight(&document.root)).ok()?;
    let printed = if text.trim_start().starts_with(['{', '[']) {
        document.root.settle().ok()?;
        to_json(&document.root, text.contains('\n') && text.contains("  "))
    } else {
        document.to_yaml()
    };
    let slot = places.into_iter().try_fold(root, |node, place| node.child_mut(place))?;
    Some((count, slot, printed.trim().into()))
}

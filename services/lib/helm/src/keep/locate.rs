//! Reads and rewrites a gap in another version of its object.

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_yaml::Node;

use super::gaps::{Gap, Step, decode, parse};

/// What fills `gap` in `object`.
pub(super) fn read(gap: &Gap, object: &Node) -> Option<String> {
    let (pattern, index) = gap.span.as_ref()?;
    follow(object, &gap.steps, &|node| {
        pattern.read(*index, node.as_text().filter(|_| !node.is_null())?).map(String::from)
    })
}

/// All that is in the field of `gap` in `object`, with base 64 decoded, if the object has that field.
pub(super) fn field(gap: &Gap, object: &Node) -> Option<String> {
    let outer =
        gap.steps.iter().take_while(|step| !matches!(step, Step::Parse | Step::Item { named: false, .. })).count();
    let text = |node: &Node| node.as_text().map_or_else(|| node.to_json(), String::from);
    follow(object, &gap.steps[..outer], &|node| Some(text(node)).filter(|text| !text.is_empty() && !node.is_null()))
}

fn follow(node: &Node, steps: &[Step], read: &dyn Fn(&Node) -> Option<String>) -> Option<String> {
    let Some((step, rest)) = steps.split_first() else { return read(node) };
    match step {
        // The server moves a Secret's `stringData` into its `data`.
        Step::Key(key) if key == "stringData" && node.get(key).is_none() => {
            let [Step::Key(name), rest @ ..] = rest else { return None };
            follow(&Node::string(decode(node.get("data")?.get(name)?.as_text()?)?), rest, read)
        }
        Step::Key(key) => follow(node.get(key)?, rest, read),
        Step::Decode => follow(&Node::string(decode(node.as_text()?)?), rest, read),
        Step::Parse => follow(&parse(node.as_text()?)?, rest, read),
        Step::Item { index, of, marks, .. } => {
            let items = node.as_seq()?;
            let is_it =
                |item: &Node| marks.iter().all(|(key, text)| item.get(key).and_then(Node::as_text) == Some(text));
            let each = items.iter().enumerate().filter(|(_, item)| is_it(item));
            let mut found: Vec<_> = each.filter_map(|(place, item)| Some((place, follow(item, rest, read)?))).collect();
            // An item that only its place tells from the others is found while the list is as long.
            let by_place = found.len() > 1
                || (marks.is_empty() && found.iter().any(|(place, text)| items[*place].as_text() == Some(text)));
            found.retain(|(place, _)| !by_place || (place == index && items.len() == *of));
            found.pop().map(|(_, text)| text)
        }
    }
}

/// Puts `new` for `old` in the field at the end of `steps`, in an object of the same shape as the gap's own.
pub(super) fn rewrite(node: &mut Node, steps: &[Step], old: &str, new: &str) -> Option<()> {
    match steps.split_first() {
        Some((Step::Key(key), rest)) => return rewrite(node.get_mut(key)?, rest, old, new),
        Some((Step::Item { index, .. }, rest)) => return rewrite(node.child_mut(*index)?, rest, old, new),
        Some((Step::Decode, rest)) => {
            let mut inner = Node::string(decode(node.as_text()?)?);
            rewrite(&mut inner, rest, old, new)?;
            *node = Node::string(BASE64_STANDARD.encode(inner.as_text()?));
        }
        _ => *node = Node::scalar(node.as_text().filter(|text| text.contains(old))?.replace(old, new), node.tag),
    }
    Some(())
}

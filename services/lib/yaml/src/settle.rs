//! From a tree as it was written to the JSON values that it stands for.
//!
//! kustomize prints an object by writing it as YAML in its original styles, reading that back, writing JSON and
//! reading that as YAML again. This module has the net effect of that trip, without making it.

use base64::{Engine, prelude::BASE64_STANDARD};
use compact_str::ToCompactString;
use foldhash::{HashSet, HashSetExt};

use crate::{
    Content, Dialect, Entry, Error, Node, Problem, Style, Tag, Text, classify,
    scalar::{boolean, fits_block, float, integer, json_number},
    text::{any_byte, is_unreadable},
    timestamp::Timestamp,
};

impl Node {
    /// Gives every scalar the JSON type and the text that kustomize prints for it, and refuses what JSON cannot hold.
    ///
    /// A tree of [`Dialect::Kustomize`] needs this before it is printed or converted; others are settled already.
    /// Parts that do not change stay shared.
    pub fn settle(&mut self) -> Result<(), Error> {
        if let Some(settled) = settled(self, false, true)? {
            *self = settled;
        }
        Ok(())
    }
}

/// The settled form of `node`, or `None` if that is `node` itself.
fn settled(node: &Node, in_flow: bool, root: bool) -> Result<Option<Node>, Error> {
    let in_flow = in_flow || node.style == Style::Flow;
    let mut copy: Option<Node> = None;
    match &node.content {
        Content::Scalar(text) => {
            let changed = scalar(node, text, in_flow).map_err(|problem| problem.at(node.line))?;
            copy = changed.map(|(text, tag)| Node { line: node.line, ..Node::scalar(text, tag) });
        }
        Content::Seq(items) => {
            for (index, item) in items.iter().enumerate() {
                if let Some(item) = settled(item, in_flow, false)?
                    && let Some(items) = copy.get_or_insert_with(|| node.clone()).as_seq_mut()
                {
                    items[index] = item;
                }
            }
        }
        Content::Map(entries) => {
            if let Some(entry) = first_duplicate(entries) {
                return Err(Problem::DuplicateKey(entry.key.to_string()).at(entry.line));
            }
            for (index, entry) in entries.iter().enumerate() {
                if entry.tag != Tag::Str && !root && !is_string_key(entry, in_flow) {
                    return Err(Problem::Value("a key must be a string: put it in quotes").at(entry.line));
                }
                if let Some(value) = settled(&entry.value, in_flow, false)?
                    && let Some(entries) = copy.get_or_insert_with(|| node.clone()).as_map_mut()
                {
                    entries[index].value = value;
                }
            }
        }
    }
    Ok(copy)
}

fn is_string_key(entry: &Entry, in_flow: bool) -> bool {
    entry.key.is_empty()
        || (in_flow && entry.key.contains(':'))
        || (entry.tag == Tag::Unset && classify(&entry.key, Dialect::Kustomize) == Tag::Str)
}

/// The first entry whose key an earlier one has.
pub(crate) fn first_duplicate(entries: &[Entry]) -> Option<&Entry> {
    if entries.len() <= 16 {
        let repeats = |&(index, entry): &(usize, &Entry)| entries[..index].iter().any(|other| other.key == entry.key);
        return entries.iter().enumerate().find(repeats).map(|(_, entry)| entry);
    }
    let mut seen = HashSet::with_capacity(entries.len());
    entries.iter().find(|entry| !seen.insert(entry.key.as_str()))
}

fn scalar(node: &Node, text: &str, in_flow: bool) -> Result<Option<(Text, Tag)>, Problem> {
    let mut tag = node.tag;
    if !matches!(tag, Tag::Str | Tag::Binary) {
        let bare = classify(text, Dialect::Kustomize);
        if tag == Tag::Unset || tag == bare {
            let quoted = match node.style {
                Style::Plain => in_flow && (text.is_empty() || text.contains([':', ','])),
                style => style != Style::Tagged,
            };
            tag = if quoted { Tag::Str } else { bare };
        } else if tag == Tag::Bool {
            return Err(MISMATCH);
        }
    }
    let changed = match tag {
        Tag::Str => string(text, node.style == Style::Folded && !in_flow)?.map(|text| (text, tag)),
        _ => Some(canonical(text, tag)?).filter(|(new, new_tag)| new != text || *new_tag != tag),
    };
    Ok(changed.or_else(|| (tag != node.tag).then(|| (text.into(), tag))))
}

const MISMATCH: Problem = Problem::Value("the value is not of the type that its tag names");

/// The JSON text and type of a scalar of type `tag`.
pub(crate) fn canonical(text: &str, tag: Tag) -> Result<(Text, Tag), Problem> {
    Ok(match tag {
        Tag::Str | Tag::Unset => (text.into(), Tag::Str),
        Tag::Null if classify(text, Dialect::Kustomize) == Tag::Null => ("null".into(), tag),
        Tag::Null => return Err(MISMATCH),
        Tag::Bool => (boolean(text).ok_or(MISMATCH)?.to_compact_string(), tag),
        Tag::Int => (integer(text).ok_or(MISMATCH)?.to_compact_string(), tag),
        Tag::Float => match integer(text).map(|whole| whole as f64).or_else(|| float(text)).ok_or(MISMATCH)? {
            value if value.is_finite() => json_number(value),
            _ => return Err(Problem::Value("JSON has no infinity or NaN: put the value in quotes")),
        },
        Tag::Timestamp => (Timestamp::parse(text).ok_or(MISMATCH)?.to_compact_string(), Tag::Str),
        Tag::Binary => {
            let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
            (Text::from_utf8_lossy(&bytes.map_err(|_| Problem::Value("a !!binary value must be base64"))?), Tag::Str)
        }
    })
}

fn string(text: &str, folded: bool) -> Result<Option<Text>, Problem> {
    if any_byte(text, |byte| byte >= 0x7f) {
        if text.contains(is_unreadable) {
            return Err(Problem::Value("kustomize cannot print the control character in this string"));
        }
        if text.contains('\u{85}') {
            return Ok(Some(fold_next_lines(text)));
        }
    }
    Ok((folded && fits_block(text)).then(|| refold(text)).filter(|new| new != text))
}

/// JSON leaves U+0085 unescaped, and YAML then reads it as a line break inside quotes.
fn fold_next_lines(text: &str) -> Text {
    let mut out = Text::default();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\u{85}') {
        out.push_str(before.trim_end_matches(' '));
        rest = after.trim_start_matches([' ', '\u{85}']);
        match after[..after.len() - rest.len()].matches('\u{85}').count() {
            0 => out.push(' '),
            more => out.push_str(&"\n".repeat(more)),
        }
    }
    out + rest
}

/// go-yaml doubles the break after an unindented line of a folded scalar, or not, by the look of the *first* line.
fn refold(text: &str) -> Text {
    let indented = |line: &str| line.starts_with([' ', '\t']);
    let mut rest = text.trim_start_matches('\n');
    let doubled = !indented(rest);
    let mut out = Text::from(&text[..text.len() - rest.len()]);
    while let Some(end) = rest.find('\n') {
        let (line, next) = (&rest[..end], rest[end..].trim_start_matches('\n'));
        let mut breaks = rest.len() - next.len() - end;
        let clipped = next.is_empty() && breaks == 1;
        if !indented(line) && !clipped {
            breaks = breaks + usize::from(doubled) - usize::from(!next.is_empty() && !indented(next));
        }
        out.push_str(line);
        out.push_str(&if breaks == 0 { " ".into() } else { "\n".repeat(breaks) });
        rest = next;
    }
    out + rest
}

//! JSON as Go's `encoding/json` writes it, for name hashes and for JSON inside strings.

use std::fmt::Write;

use capstan_yaml::{Content, Node, Tag};

/// A settled tree as JSON with sorted keys, on one line or indented by two.
pub(crate) fn to_json(node: &Node, indented: bool) -> String {
    let mut out = String::new();
    write(&mut out, node, indented.then_some(0));
    out
}

fn write(out: &mut String, node: &Node, depth: Option<usize>) {
    let (brackets, children): (_, Vec<_>) = match &node.content {
        Content::Scalar(text) => return write_scalar(out, text, node.tag),
        Content::Seq(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Content::Map(entries) => {
            let mut children: Vec<_> = entries.iter().map(|entry| (Some(entry.key.as_str()), &entry.value)).collect();
            children.sort_by_key(|(key, _)| *key);
            (['{', '}'], children)
        }
    };
    let new_line =
        |out: &mut String, depth: Option<usize>| out.extend(depth.map(|depth| format!("\n{}", "  ".repeat(depth))));
    let inner = depth.map(|depth| depth + 1);
    out.push(brackets[0]);
    for (index, (key, child)) in children.iter().enumerate() {
        out.push_str(if index == 0 { "" } else { "," });
        new_line(out, inner);
        if let Some(key) = key {
            write_scalar(out, key, Tag::Str);
            out.push_str(if depth.is_some() { ": " } else { ":" });
        }
        write(out, child, inner);
    }
    new_line(out, depth.filter(|_| !children.is_empty()));
    out.push(brackets[1]);
}

fn write_scalar(out: &mut String, text: &str, tag: Tag) {
    if tag == Tag::Float {
        let number: f64 = text.parse().unwrap_or_default();
        let text = if (1e-6..1e21).contains(&number.abs()) { number.to_string() } else { text.replace("e-0", "e-") };
        return out.push_str(&text);
    }
    if tag != Tag::Str {
        return out.push_str(text);
    }
    out.reserve(text.len() + 2);
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => drop(write!(out, "\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out.push('"');
}

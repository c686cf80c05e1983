//! JSON as Go's `encoding/json` writes it, for name hashes and for JSON inside strings.

use capstan_yaml::{Content, Node, Tag};

/// A settled tree as JSON with sorted keys, on one line or indented by two.
pub(crate) fn to_json(node: &Node, indented: bool) -> String {
    let mut out = Vec::new();
    write(&mut out, node, indented.then_some(0));
    String::from_utf8(out).expect("every text is UTF-8")
}

fn write(out: &mut Vec<u8>, node: &Node, depth: Option<usize>) {
    let (brackets, children): (_, Vec<_>) = match &node.content {
        Content::Scalar(text) => return write_scalar(out, text, node.tag),
        Content::Seq(items) => (b"[]", items.iter().map(|item| (None, item)).collect()),
        Content::Map(entries) => {
            let mut children: Vec<_> = entries.iter().map(|entry| (Some(entry.key.as_str()), &entry.value)).collect();
            children.sort_by_key(|(key, _)| *key);
            (b"{}", children)
        }
    };
    let new_line = |out: &mut Vec<u8>, depth: Option<usize>| {
        out.extend(depth.map_or_else(String::new, |depth| format!("\n{}", "  ".repeat(depth))).bytes())
    };
    let inner = depth.map(|depth| depth + 1);
    out.push(brackets[0]);
    for (index, (key, child)) in children.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        new_line(out, inner);
        if let Some(key) = key {
            write_scalar(out, key, Tag::Str);
            out.extend_from_slice(if depth.is_some() { b": " } else { b":" });
        }
        write(out, child, inner);
    }
    new_line(out, depth.filter(|_| !children.is_empty()));
    out.push(brackets[1]);
}

fn write_scalar(out: &mut Vec<u8>, text: &str, tag: Tag) {
    if tag == Tag::Float {
        let number: f64 = text.parse().unwrap_or_default();
        let text = if (1e-6..1e21).contains(&number.abs()) { number.to_string() } else { text.replace("e-0", "e-") };
        return out.extend(text.bytes());
    }
    if tag != Tag::Str {
        return out.extend(text.bytes());
    }
    capstan_go::json::string(out, text.as_bytes(), false);
}

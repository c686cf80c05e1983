//! Unified diffs and other long texts.

use maud::{Markup, html};

use super::{Address, text::cut};

/// What is loaded at a time, as lines and as bytes of text. Escapes can make the markup six times the text.
const PIECE: (usize, usize) = (1500, 40 << 10);
const LINE_BYTES: usize = 4 << 10;

fn lines(diff: &str) -> impl Iterator<Item = &str> {
    let has_head = diff.starts_with("--- ") && diff.lines().nth(1).is_some_and(|line| line.starts_with("+++ "));
    diff.lines().skip(if has_head { 2 } else { 0 })
}

/// How many lines it adds, and how many it removes.
pub fn size(diff: &str) -> (usize, usize) {
    let count = |sign| lines(diff).filter(|line| line.starts_with(sign)).count();
    (count('+'), count('-'))
}

/// The piece of `diff` that begins at line `from`, and what loads the next from `address`.
pub fn piece(diff: &str, from: usize, address: &Address) -> Markup {
    // A long line is shown as several, so that nothing of it is lost.
    let rows: Vec<_> =
        lines(diff).flat_map(|line| parts(line).map(move |part| (line.bytes().next(), part))).skip(from).collect();
    let mut bytes = 0;
    let fits = |(_, part): &&(_, &str)| {
        bytes += part.len();
        bytes <= PIECE.1
    };
    let shown = rows.iter().take(PIECE.0).take_while(fits).count();
    html! {
        pre class="diff" {
            @for (sign, part) in &rows[..shown] {
                @match sign {
                    Some(b'+') => ins { (part) "\n" },
                    Some(b'-') => del { (part) "\n" },
                    Some(b'@') => i { (cut(part, 200)) "\n" },
                    _ => span { (part) "\n" },
                }
            }
        }
        @if shown < rows.len() {
            (folded(&format!("Show more ({} lines are left)", rows.len() - shown), &address.with("from-line", from + shown)))
        }
    }
}

fn parts(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let (part, after) = rest?.split_at(rest?.floor_char_boundary(LINE_BYTES));
        rest = Some(after).filter(|after| !after.is_empty());
        Some(part)
    })
}

/// What the script loads from `address` once it is opened.
pub fn folded(label: &str, address: &Address) -> Markup {
    html! { details class="fold" data-load=(address) { summary { (label) } div data-kept { p class="pending" { "Loading…" } } } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_of_a_diff_have_all_of_it_once() {
        let diff = format!("--- live\n+++ planned\n--- a\n+{}\n{}", "é".repeat(50_000), "+x\n".repeat(4000));
        assert_eq!(size(&diff), (4001, 1));
        let (mut from, mut all) = (Some(0), String::new());
        while let Some(line) = from {
            let markup = piece(&diff, line, &Address::top("/")).into_string();
            from = markup.split_once("from-line=").and_then(|(_, rest)| rest.split('"').next()?.parse().ok());
            all += &markup;
        }
        assert_eq!(
            (all.matches('é').count(), all.matches("+x\n").count(), all.matches("--- a").count()),
            (50_000, 4000, 1)
        );
    }
}

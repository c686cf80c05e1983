//! The case of letters, and the joints between words.

use bstr::ByteSlice;

use crate::{
    Function, Str, Value, function,
    go::unicode::{is_letter, is_letter_or_digit, is_punctuation, is_upper, lower, upper},
};

pub(super) const TABLE: &[Function] = &[
    function("upper", "s", |_, a| Ok(each(&a[0], |_, c| Some(upper(c))))),
    function("lower", "s", |_, a| Ok(each(&a[0], |_, c| Some(lower(c))))),
    function("title", "s", |_, a| Ok(each(&a[0], |before, c| Some(if ends_word(before) { upper(c) } else { c })))),
    function("untitle", "s", |_, a| {
        Ok(each(&a[0], |before, c| Some(if before.is_whitespace() { lower(c) } else { c })))
    }),
    function("swapcase", "s", |_, a| Ok(each(&a[0], |_, c| Some(if is_upper(c) { lower(c) } else { upper(c) })))),
    // These two take each byte for a character.
    function("initials", "s", |_, a| {
        let text = latin(&a[0]);
        Ok(text.split_whitespace().filter_map(|word| word.chars().next()).collect::<String>().into())
    }),
    function("nospace", "s", |_, a| {
        let text = latin(&a[0]);
        Ok(if text.contains(char::is_whitespace) { text.replace(char::is_whitespace, "").into() } else { a[0].clone() })
    }),
    function("camelcase", "s", |_, a| Ok(camel(&a[0].text().lossy()).into())),
    function("snakecase", "s", |_, a| Ok(Str::restored(&joined(&a[0].text().widened(), '_')).into())),
    function("kebabcase", "s", |_, a| Ok(Str::restored(&joined(&a[0].text().widened(), '-')).into())),
];

/// What `change` makes of each character, given the one before it.
fn each(text: &Value, change: impl Fn(char, char) -> Option<char>) -> Value {
    let mut before = ' ';
    text.text().chars().filter_map(|c| change(std::mem::replace(&mut before, c), c)).collect::<String>().into()
}

fn latin(text: &Value) -> String {
    text.text().iter().copied().map(char::from).collect()
}

fn ends_word(c: char) -> bool {
    if c.is_ascii() { c != '_' && !is_letter_or_digit(c) } else { c.is_whitespace() }
}

fn is_joint(c: char) -> bool {
    c == '-' || c == '_' || c.is_whitespace()
}

/// Drops the last joint before each word. The capitals that a word starts with become one.
fn camel(text: &str) -> String {
    let words = text.trim_start_matches(is_joint);
    let mut out = text[..text.len() - words.len()].to_owned();
    if words.is_empty() {
        out.extend(text.chars().next_back());
    }
    let (mut starts, mut in_capitals) = (true, false);
    for (index, c) in words.char_indices() {
        if starts && !is_joint(c) {
            out.truncate(if index > 0 { out.floor_char_boundary(out.len() - 1) } else { out.len() });
            out.push(upper(c));
        } else {
            out.push(if in_capitals { lower(c) } else { c });
        }
        (in_capitals, starts) = (is_upper(c) && (starts || in_capitals), is_joint(c));
    }
    out
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Capitalized,
    Lower,
    Number,
    Joint,
    Punctuation,
    Other,
}

fn class(c: char) -> Word {
    match c {
        _ if is_joint(c) => Word::Joint,
        _ if is_punctuation(c) => Word::Punctuation,
        _ if is_upper(c) => Word::Capitalized,
        '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}' => Word::Other,
        _ if is_letter(c) => Word::Lower,
        _ if c.is_numeric() => Word::Number,
        _ => Word::Other,
    }
}

/// The runs of `text`. The last of several capitals starts a new one if small letters follow.
fn words(mut text: &str) -> impl Iterator<Item = (Word, &str)> {
    std::iter::from_fn(move || {
        let mut chars = text.char_indices().map(|(at, c)| (at, c, class(c))).peekable();
        let (.., first) = chars.next()?;
        let (mut before, mut end) = (first, text.len());
        while let Some((at, c, kind)) = chars.next() {
            let starts_word = chars.peek().is_some_and(|(.., next)| *next == Word::Lower);
            let continues = match (first, kind) {
                (Word::Capitalized, Word::Capitalized) => before == kind && !starts_word,
                (Word::Capitalized, Word::Lower) => true,
                (Word::Punctuation, _) => is_punctuation(c),
                _ => first == kind,
            };
            if !continues {
                end = at;
                break;
            }
            before = kind;
        }
        let word;
        (word, text) = text.split_at(end);
        Some((first, word))
    })
}

/// Small letters with `joint` between words. A number belongs to the small letters after it, or else to the word before.
fn joined(text: &str, joint: char) -> String {
    let (mut words, mut out, mut in_number, mut after_word) = (words(text).peekable(), String::new(), false, false);
    while let Some((kind, word)) = words.next() {
        let is_open = !matches!(kind, Word::Joint | Word::Punctuation);
        let apart = match kind {
            Word::Lower | Word::Number if in_number => false,
            Word::Number => words.peek().is_some_and(|(next, _)| *next == Word::Lower),
            _ => is_open,
        };
        out.extend((apart && after_word).then_some(joint));
        out.extend(word.chars().map(|c| if kind == Word::Joint { joint } else { lower(c) }));
        in_number = kind == Word::Number || (in_number && kind == Word::Lower);
        after_word = is_open;
    }
    out
}

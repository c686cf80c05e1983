//! The stretches of one text that generated values fill, and the same stretches in another version of it.

use std::ops::Range;

use base64::{Engine, prelude::BASE64_STANDARD};

/// A shorter value may be in a text by chance.
const SHORTEST_LITERAL: usize = 3;

/// The text with one call's stand-in changed.
pub(super) struct Variant<'a> {
    pub call: usize,
    pub text: &'a str,
    /// The stand-in before and after.
    pub values: [&'a str; 2],
    pub is_time: bool,
}

/// How a value is written where it can be read back.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Plain,
    /// Without the line break that ends it.
    Trimmed,
    Base64,
}

pub(super) struct Span {
    pub range: Range<usize>,
    pub calls: Vec<usize>,
    /// The call whose very value this is, if it is not computed from the calls.
    pub literal: Option<(usize, Form)>,
}

impl Form {
    fn write(self, value: &str) -> String {
        match self {
            Self::Plain => value.into(),
            Self::Trimmed => value.trim_end().into(),
            Self::Base64 => BASE64_STANDARD.encode(value),
        }
    }

    pub fn read(self, text: &str) -> Option<String> {
        match self {
            Self::Plain => Some(text.into()),
            Self::Trimmed => Some(format!("{text}\n")),
            Self::Base64 => String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok(),
        }
    }
}

/// The spans of `text`, in order. Those that overlap are one.
pub(super) fn spans(text: &str, variants: &[Variant<'_>]) -> Vec<Span> {
    let mut all: Vec<Span> = variants.iter().flat_map(|variant| of_variant(text, variant)).collect();
    all.sort_by_key(|span| (span.range.start, std::cmp::Reverse(span.range.end), span.literal.is_none()));
    let mut merged = Vec::<Span>::new();
    for span in all {
        match merged.last_mut().filter(|last| span.range.start < last.range.end) {
            Some(last) => {
                last.literal = last.literal.filter(|_| span.range.end <= last.range.end);
                last.range.end = last.range.end.max(span.range.end);
                last.calls.extend(span.calls);
                last.calls.sort_unstable();
                last.calls.dedup();
            }
            None => merged.push(span),
        }
    }
    merged
}

fn of_variant(text: &str, variant: &Variant<'_>) -> Vec<Span> {
    let span = |range, form: Option<Form>| Span {
        range,
        calls: vec![variant.call],
        literal: form.map(|form| (variant.call, form)),
    };
    let (mut found, mut other) = (Vec::new(), variant.text.to_owned());
    for form in [Form::Plain, Form::Trimmed, Form::Base64] {
        let [before, after] = variant.values.map(|value| form.write(value));
        let is_there = before == text
            || (before.len() >= SHORTEST_LITERAL && text.matches(&before).count() == other.matches(&after).count());
        if is_there && other.contains(&after) {
            found.extend(text.match_indices(&before).map(|(start, _)| span(start..start + before.len(), Some(form))));
            other = other.replace(&after, &before);
        }
    }
    let by_line = text.matches('\n').count() == other.matches('\n').count();
    let (mut start, is_break) = (0, |c| by_line && c == '\n');
    for (line, other) in text.split(is_break).zip(other.split(is_break)) {
        if line != other {
            let range = difference(line, other, variant.is_time);
            found.push(span(start + range.start..start + range.end, None));
        }
        start += line.len() + 1;
    }
    found
}

/// From the first to the last word of `text` that differs. The parts of a time are one word.
pub(super) fn difference(text: &str, other: &str, is_time: bool) -> Range<usize> {
    let in_word = |c: char| c.is_alphanumeric() || (is_time && "-:.+/".contains(c));
    let before = text.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let start = text[..text.floor_char_boundary(before)].trim_end_matches(in_word).len();
    let after = text[start..].bytes().rev().zip(other[start..].bytes().rev()).take_while(|(a, b)| a == b).count();
    start..text.len() - text[text.ceil_char_boundary(text.len() - after)..].trim_start_matches(in_word).len()
}

/// A text and its spans.
pub(super) struct Pattern {
    pub text: String,
    pub ranges: Vec<Range<usize>>,
}

impl Pattern {
    /// The fixed text before span `index`, back to the span before it; after the last, the rest.
    fn before(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |previous| self.ranges[previous].end);
        &self.text[start..self.ranges.get(index).map_or(self.text.len(), |range| range.start)]
    }

    /// The text with `*` for each span.
    pub fn skeleton(&self) -> String {
        (0..=self.ranges.len()).map(|index| self.before(index)).collect::<Vec<_>>().join("*")
    }

    /// The words before a span on its line.
    pub fn lead(&self, index: usize) -> &str {
        self.before(index)
            .rsplit(['\n', ',', ';'])
            .next()
            .unwrap_or_default()
            .trim_start_matches(|c: char| !c.is_alphanumeric())
    }

    /// The `[section]` that a span is in.
    pub fn section(&self, index: usize) -> Option<&str> {
        self.text[..self.ranges[index].start].lines().rev().map(str::trim).find(|line| is_header(line))
    }

    /// The lines around a span, as far as they are fixed.
    pub fn surroundings(&self, index: usize) -> String {
        let before: Vec<_> = self.before(index).rsplit('\n').take(2).collect();
        let after: Vec<_> = self.before(index + 1).split('\n').take(2).collect();
        self.section(index).map_or_else(|| format!("{before:?}{after:?}"), |section| format!("{section}{}", after[0]))
    }

    /// What stands for span `index` in `other`.
    pub fn read<'a>(&self, index: usize, other: &'a str) -> Option<&'a str> {
        let is_all = self.ranges[index].len() == self.text.trim_end().len();
        let own = &self.text[self.ranges[index].clone()];
        let is_alike = |found: &&str| {
            !found.is_empty()
                && (is_all
                    || ['\n', ' ']
                        .iter()
                        .all(|c| own.contains(*c) || !found.contains(*c) || *c == ' ' && !is_plain(own)))
        };
        let whole = self
            .read_all(other)
            .filter(|all| all.iter().zip(&self.ranges).all(|(found, range)| self.keeps_to(range, found) || is_all));
        whole.map(|all| all[index]).or_else(|| self.read_one(index, other)).filter(is_alike)
    }

    /// Whether `found` has not run over into what follows it.
    fn keeps_to(&self, range: &Range<usize>, found: &str) -> bool {
        let own = &self.text[range.clone()];
        (own.contains('\n') || !found.contains('\n')) && (!is_plain(own) || !found.contains([',', ';', ' ']))
    }

    /// If all the fixed text is the same.
    fn read_all<'a>(&self, other: &'a str) -> Option<Vec<&'a str>> {
        let count = self.ranges.len();
        let mut rest = other.strip_prefix(self.before(0))?.strip_suffix(self.before(count))?;
        let mut all = Vec::new();
        for index in 1..count {
            let cut = match self.before(index) {
                "" if self.text[self.ranges[index - 1].clone()].ends_with("-----\n") => {
                    let end = rest.find("-----END")?;
                    rest.split_at_checked(end + rest[end..].find('\n')? + 1)
                }
                "" => rest.split_at_checked(self.ranges[index - 1].len()),
                between => rest.split_once(between),
            };
            all.push(cut?.0);
            rest = cut?.1;
        }
        all.push(rest);
        Some(all)
    }

    /// By the words before it, if they are in one place only.
    fn read_one<'a>(&self, index: usize, other: &'a str) -> Option<&'a str> {
        let (lead, section) = (self.lead(index), self.section(index));
        let twins = (0..self.ranges.len()).filter(|each| self.lead(*each) == lead && self.section(*each) == section);
        let mut other = other;
        if let Some(header) = section {
            other = other.split_once(header)?.1;
            other =
                &other[..other.split_inclusive('\n').take_while(|line| !is_header(line.trim())).map(str::len).sum()];
        }
        let starts_word =
            |start: &usize| !other[..*start].ends_with(|c: char| c.is_alphanumeric() || "-_.".contains(c));
        let starts: Vec<_> = other.match_indices(lead).map(|(start, _)| start).filter(starts_word).take(2).collect();
        let ([start], 1, false) = (&starts[..], twins.count(), lead.is_empty()) else { return None };
        let (rest, next) = (&other[start + lead.len()..], self.before(index + 1).chars().next());
        let is_plain = is_plain(&self.text[self.ranges[index].clone()]);
        rest.split(|c| c == '\n' || Some(c) == next || (is_plain && ",; ".contains(c))).next()
    }
}

fn is_header(line: &str) -> bool {
    line.starts_with('[') && line.ends_with(']')
}

/// Whether a stand-in is of a kind that has no separator in it.
fn is_plain(value: &str) -> bool {
    value.chars().all(|c| c.is_ascii_alphanumeric() || "+/=-$.".contains(c))
}

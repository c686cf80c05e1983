//! Go's regular expressions. Most are used once on a short text, so what counts is how soon one is compiled.

use std::{ops::Range, rc::Rc};

use foldhash::HashMap;

use crate::{Error, Result, Str, limits::Budget};

/// Above this, a text is worth an engine that takes longer to start.
const SHORT_TEXT: usize = 2048;
const COMPILED_BYTES: usize = 4 << 20;

pub(crate) enum Regex {
    Light(regex_lite::Regex),
    Full(regex::Regex),
}

/// The range of a match, and then of each group.
pub(crate) type Groups = Vec<Option<Range<usize>>>;

/// The expressions compiled so far; `None` for what is not one.
#[derive(Default)]
pub(crate) struct Patterns(HashMap<(Str, bool), Option<Rc<Regex>>>);

impl Patterns {
    /// `pattern`, compiled to search `text`.
    pub fn get(&mut self, pattern: &Str, text: &[u8], budget: &mut Budget) -> Result<Option<Rc<Regex>>> {
        let unicode = !text.is_ascii() && bstr::ByteSlice::contains_str(&**pattern, "(?");
        let key = (pattern.clone(), unicode || text.len() > SHORT_TEXT);
        budget.step(text.len())?;
        if let Some(known) = self.0.get(&key) {
            return Ok(known.clone());
        }
        let source = translate(&pattern.lossy());
        let light = |source: &str| regex_lite::RegexBuilder::new(source).size_limit(COMPILED_BYTES).build().ok();
        let full = |source: &str| regex::RegexBuilder::new(source).size_limit(COMPILED_BYTES).build().ok();
        let regex = source.and_then(|source| {
            let light = if key.1 { None } else { light(&source) };
            light.map(Regex::Light).or_else(|| full(&source.replace(BOUNDARY, r"(?-u:\b)")).map(Regex::Full))
        });
        // A count can make a short pattern large.
        let counted = pattern.windows(4).any(|part| part[0] == b'{' && part[1..].iter().all(u8::is_ascii_digit));
        let large = counted || matches!(regex, Some(Regex::Full(_)));
        budget.spend(if large { COMPILED_BYTES / 4 } else { 1024 + 256 * pattern.len() })?;
        Ok(self.0.entry(key).or_insert(regex.map(Rc::new)).clone())
    }
}

impl Regex {
    /// The matches that do not overlap, with their groups.
    pub fn matches<'a>(&'a self, text: &'a str) -> Box<dyn Iterator<Item = Groups> + 'a> {
        match self {
            Self::Light(regex) => {
                Box::new(regex.captures_iter(text).map(|all| all.iter().map(|one| Some(one?.range())).collect()))
            }
            Self::Full(regex) => {
                Box::new(regex.captures_iter(text).map(|all| all.iter().map(|one| Some(one?.range())).collect()))
            }
        }
    }

    pub fn is_match(&self, text: &str) -> bool {
        match self {
            Self::Light(regex) => regex.is_match(text),
            Self::Full(regex) => regex.is_match(text),
        }
    }

    /// Appends `replacement` with each `$1` and `${name}` filled in.
    pub fn expand(&self, out: &mut String, mut replacement: &str, text: &str, groups: &Groups) -> Result<()> {
        while let Some((before, after)) = replacement.split_once('$') {
            out.push_str(before);
            let inner = after.strip_prefix('{').unwrap_or(after);
            let rest = inner.trim_start_matches(|c| c == '_' || super::unicode::is_letter_or_digit(c));
            let name = &inner[..inner.len() - rest.len()];
            let rest = if inner.len() < after.len() { rest.strip_prefix('}') } else { Some(rest) };
            let Some(rest) = rest.filter(|_| !name.is_empty()) else {
                out.push('$');
                replacement = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            let number = name.parse().ok().filter(|_| name == "0" || !name.starts_with('0'));
            let index = number.or_else(|| match self {
                Self::Light(regex) => regex.capture_names().position(|known| known == Some(name)),
                Self::Full(regex) => regex.capture_names().position(|known| known == Some(name)),
            });
            out.push_str(index.and_then(|index| groups.get(index)?.clone()).map_or("", |range| &text[range]));
            crate::limits::fits(out.len())?;
            replacement = rest;
        }
        out.push_str(replacement);
        crate::limits::fits(out.len())
    }
}

pub(crate) fn invalid(pattern: &Str) -> Error {
    Error::with_text("this is not a regular expression", pattern.lossy())
}

/// A word boundary, in a form that no other translation has.
const BOUNDARY: &str = r"(?:\b)";

/// Go's syntax in that of the regex crates, where classes are wider and more punctuation has a meaning.
fn translate(pattern: &str) -> Option<String> {
    let (mut out, mut rest) = (String::with_capacity(pattern.len() + 8), pattern);
    // Inside a class: whether a `-` would make a range.
    let mut class: Option<bool> = None;
    let mut repeated = false;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let follows_repeat = std::mem::take(&mut repeated);
        match (c, class) {
            ('\\', _) => {
                let single = escape(&mut out, &mut rest, class.is_some())?;
                class = class.map(|_| single);
            }
            ('[', None) => {
                let lead = rest.len() - rest.strip_prefix('^').unwrap_or(rest).len();
                out.extend(["[", &rest[..lead]]);
                rest = &rest[lead..];
                class = Some(rest.strip_prefix(']').map(|after| (rest = after, out.push_str(r"\]"))).is_some());
            }
            ('[', Some(_))
                if rest.starts_with(':')
                    && let Some((name, after)) = rest.split_once(":]") =>
            {
                out.extend(["[", name, ":]"]);
                (rest, class) = (after, Some(false));
            }
            (']', Some(_)) => {
                out.push(']');
                class = None;
            }
            ('-', Some(true)) if !rest.starts_with(']') => {
                out.push('-');
                let last = rest.chars().next()?;
                rest = &rest[last.len_utf8()..];
                if last == '\\' {
                    escape(&mut out, &mut rest, true).filter(|single| *single).map(drop)?
                } else {
                    literal(&mut out, last)
                }
                class = Some(false);
            }
            (_, Some(_)) => {
                literal(&mut out, c);
                class = Some(true);
            }
            ('{', None) if let Some((count, after)) = rest.split_once('}').filter(|(count, _)| is_count(count)) => {
                if follows_repeat || count.split(',').any(|bound| bound.len() > 3 && bound != "1000") {
                    return None;
                }
                out.extend(["{", count, "}"]);
                (rest, repeated) = (after, true);
            }
            ('*' | '+', None) if follows_repeat => return None,
            ('{' | '}' | ']', None) => literal(&mut out, c),
            _ => {
                out.push(c);
                repeated = matches!(c, '*' | '+' | '?') && !out.ends_with("(?");
            }
        }
    }
    Some(out)
}

fn is_count(count: &str) -> bool {
    let (least, most) = count.split_once(',').unwrap_or((count, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

fn literal(out: &mut String, c: char) {
    out.push_str(&regex_lite::escape(c.encode_utf8(&mut [0; 4])));
}

/// Translates what follows a backslash, and says whether it stands for one character.
fn escape(out: &mut String, rest: &mut &str, in_class: bool) -> Option<bool> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    let set = match c {
        'd' => "[:digit:]",
        'D' => "[:^digit:]",
        'w' => "[:word:]",
        'W' => "[:^word:]",
        's' => r"\t\n\f\r ",
        'S' => r"\x00-\x08\x0b\x0e-\x1f!-\x{10ffff}",
        _ => "",
    };
    let mut take = |length: usize| rest.split_at_checked(length).map(|(taken, after)| (taken, *rest = after).0);
    match c {
        _ if !set.is_empty() => out.extend(if in_class { ["", set, ""] } else { ["[", set, "]"] }),
        'b' if !in_class => out.push_str(BOUNDARY),
        'A' | 'z' | 'B' if !in_class => out.extend(['\\', c]),
        'a' | 'f' | 'n' | 'r' | 't' | 'v' => out.extend(['\\', c]),
        'p' | 'P' | 'x' => {
            let first = take(1)?;
            let length = if first == "{" { rest.find('}')? + 1 } else { usize::from(c == 'x') };
            out.extend(["\\", c.encode_utf8(&mut [0; 4]), first, rest.get(..length)?]);
            *rest = &rest[length..];
        }
        '0'..='7' => {
            let more = rest.bytes().take(2).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
            let code =
                u32::from_str_radix(&format!("{c}{}", &rest[..more]), 8).ok().filter(|_| c == '0' || more > 0)?;
            out.push_str(&format!("\\x{{{code:x}}}"));
            *rest = &rest[more..];
        }
        'Q' if !in_class => {
            let (text, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            out.push_str(&regex_lite::escape(text));
            *rest = after;
        }
        _ if c.is_ascii() && !c.is_ascii_alphanumeric() => literal(out, c),
        _ => return None,
    }
    Some(set.is_empty() && !matches!(c, 'p' | 'P'))
}

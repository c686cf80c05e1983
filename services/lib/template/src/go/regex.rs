//! Go's regular expressions. Most are used once on a short text, so what counts is how soon one is compiled.

use std::{ops::Range, rc::Rc};

use capstan_go::regex::{COMPILED_BYTES, compile, translate};
use foldhash::HashMap;

use crate::{Error, Result, Str, limits::Budget};

/// Above this, a text is worth an engine that takes longer to start.
const SHORT_TEXT: usize = 2048;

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
        let source = pattern.lossy();
        let light = || regex_lite::RegexBuilder::new(&translate(&source)?).size_limit(COMPILED_BYTES).build().ok();
        let regex = (!key.1).then(light).flatten().map(Regex::Light).or_else(|| compile(&source).map(Regex::Full));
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

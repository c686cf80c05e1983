//! The regular expressions of selectors, image names and field paths. Most are plain names, and are never compiled.

use std::sync::Arc;

use capstan_yaml::Text;
use foldhash::HashMap;
use parking_lot::Mutex;
use regex::Regex;
use regex_syntax::hir::{Hir, HirKind};

use crate::error::{Error, Result};

#[derive(Clone)]
pub(crate) enum Pattern {
    /// Text in which only `.` is special.
    Simple(Text),
    Regex(Arc<Regex>),
}

/// What is left of `text` after the simple pattern `pattern`.
pub(crate) fn after<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    let mut rest = text.chars();
    pattern
        .chars()
        .all(|expected| rest.next().is_some_and(|c| c == expected || (expected == '.' && c != '\n')))
        .then_some(rest.as_str())
}

impl Pattern {
    /// Whether it matches all of `text`. An empty pattern matches anything.
    pub(crate) fn matches(&self, text: &str) -> bool {
        match self {
            Self::Simple(pattern) => {
                pattern.is_empty() || (pattern.len() <= text.len() && after(pattern, text) == Some(""))
            }
            Self::Regex(regex) => regex.is_match(text),
        }
    }

    /// Whether it matches some part of `text`.
    pub(crate) fn is_in(&self, text: &str) -> bool {
        match self {
            Self::Simple(pattern) => {
                (0..=text.len()).any(|start| text.get(start..).and_then(|rest| after(pattern, rest)).is_some())
            }
            Self::Regex(regex) => regex.is_match(text),
        }
    }

    /// The only text that it matches, if there is just one.
    pub(crate) fn literal(&self) -> Option<&str> {
        let Self::Simple(text) = self else { return None };
        (!text.is_empty() && !text.contains('.')).then_some(text)
    }

    /// Lists of texts. Whatever the pattern matches contains a text of each list.
    pub(crate) fn required(&self) -> Vec<Vec<Vec<u8>>> {
        match self {
            Self::Simple(text) => {
                text.split('.').filter(|part| !part.is_empty()).map(|part| vec![part.into()]).collect()
            }
            Self::Regex(regex) => regex_syntax::parse(regex.as_str()).map(|tree| required(&tree)).unwrap_or_default(),
        }
    }
}

fn required(tree: &Hir) -> Vec<Vec<Vec<u8>>> {
    match tree.kind() {
        HirKind::Literal(text) => vec![vec![text.0.to_vec()]],
        HirKind::Capture(group) => required(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => required(&repeated.sub),
        HirKind::Concat(parts) => parts.iter().flat_map(required).collect(),
        HirKind::Alternation(branches) => {
            let longest = |branch| required(branch).into_iter().max_by_key(|texts| texts.iter().map(Vec::len).min());
            let each: Option<Vec<_>> = branches.iter().map(longest).collect();
            each.map(|lists| lists.concat()).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// The expressions compiled so far.
#[derive(Default)]
pub(crate) struct Patterns(Mutex<HashMap<String, Arc<Regex>>>);

impl Patterns {
    /// A pattern for [`Pattern::matches`].
    pub(crate) fn whole(&self, pattern: &str) -> Result<Pattern> {
        self.between("^(?:", pattern, ")$")
    }

    /// `pattern` itself if it is simple, or else the expression that it makes with `start` and `end`.
    pub(crate) fn between(&self, start: &str, pattern: &str, end: &str) -> Result<Pattern> {
        if !pattern.contains(['\\', '+', '*', '?', '(', ')', '|', '[', ']', '{', '^', '$']) {
            return Ok(Pattern::Simple(pattern.into()));
        }
        let source = [start, pattern, end].concat();
        if let Some(regex) = self.0.lock().get(&source) {
            return Ok(Pattern::Regex(regex.clone()));
        }
        let regex = capstan_go::regex::compile(&source)
            .ok_or_else(|| Error::invalid(format!("{pattern:?} is not a regular expression")))?;
        Ok(Pattern::Regex(self.0.lock().entry(source).or_insert(Arc::new(regex)).clone()))
    }
}

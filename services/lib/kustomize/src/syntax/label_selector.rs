//! Kubernetes label selectors, such as `app=web,tier in (a,b),!canary`.

use std::{iter::Peekable, str::FromStr};

use super::names::{is_key, is_label_value};

/// A parsed selector. The default one matches everything.
#[derive(Clone, Debug, Default)]
pub struct LabelSelector(Vec<(String, Test)>);

#[derive(Clone, Debug)]
enum Test {
    Present,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

/// Why a text is not a selector.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{selector:?} is not a selector: expected {expected}")]
pub struct SelectorError {
    selector: String,
    expected: &'static str,
}

impl LabelSelector {
    /// Whether the labels that `label` looks up meet every requirement.
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = label(key);
            let among = |values: &[String]| value.is_some_and(|value| values.iter().any(|known| known == value));
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => among(values),
                Test::NotIn(values) => !among(values),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }

    /// The keys that a match must have, each with the values that it may have if the selector lists them.
    pub(crate) fn required(&self) -> impl Iterator<Item = (&str, Option<&[String]>)> {
        self.0.iter().filter_map(|(key, test)| match test {
            Test::In(values) => Some((key.as_str(), Some(values.as_slice()))),
            Test::Present | Test::Above(_) | Test::Below(_) => Some((key.as_str(), None)),
            Test::Absent | Test::NotIn(_) => None,
        })
    }

    /// Whether it has no requirement.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromStr for LabelSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        requirements(&mut tokens(text).peekable())
            .map(Self)
            .map_err(|expected| SelectorError { selector: text.into(), expected })
    }
}

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_ascii_start();
        let word = text.find(|c: char| c.is_ascii_whitespace() || "=!(),<>".contains(c)).unwrap_or(text.len());
        let length = if text.starts_with("==") || text.starts_with("!=") { 2 } else { word.max(1) };
        let (token, rest) = text.split_at_checked(length)?;
        text = rest;
        Some(token)
    })
}

type Parsed<T> = Result<T, &'static str>;

fn requirements<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Parsed<Vec<(String, Test)>> {
    let mut all = Vec::new();
    while tokens.peek().is_some() {
        if !all.is_empty() && tokens.next() != Some(",") {
            return Err("a comma between requirements");
        }
        let negated = tokens.next_if_eq(&"!").is_some();
        let key = tokens.next().filter(|key| is_key(key)).ok_or("a label's key")?;
        let number = |text: String| text.parse().map_err(|_| "a whole number after `<` or `>`");
        let test = match tokens.next_if(|&token| !negated && token != ",") {
            None if negated => Test::Absent,
            None => Test::Present,
            Some("=" | "==") => Test::In(vec![value(tokens)?]),
            Some("!=") => Test::NotIn(vec![value(tokens)?]),
            Some("in") => Test::In(values(tokens)?),
            Some("notin") => Test::NotIn(values(tokens)?),
            Some(">") => Test::Above(number(value(tokens)?)?),
            Some("<") => Test::Below(number(value(tokens)?)?),
            Some(_) => return Err("`=`, `!=`, `in` or `notin` after a key"),
        };
        all.push((key.into(), test));
    }
    Ok(all)
}

fn value<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Parsed<String> {
    match tokens.next_if(|&token| token != "," && token != ")") {
        Some(text) if !is_label_value(text) => Err("a value of at most 63 letters, digits, `-`, `_` and `.`"),
        text => Ok(text.unwrap_or_default().into()),
    }
}

fn values<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Parsed<Vec<String>> {
    tokens.next_if_eq(&"(").ok_or("`(` after `in` or `notin`")?;
    let mut all = vec![value(tokens)?];
    while tokens.next_if_eq(&",").is_some() {
        all.push(value(tokens)?);
    }
    tokens.next_if_eq(&")").map(|_| all).ok_or("`,` or `)` in a list of values")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(selector: &str) -> bool {
        let labels = [("app", "web"), ("example.com/rank", "3"), ("empty", "")];
        let lookup = |key: &str| labels.iter().find(|(known, _)| *known == key).map(|(_, value)| *value);
        selector.parse::<LabelSelector>().unwrap().matches(lookup)
    }

    #[test]
    fn every_operator_matches() {
        for yes in
            ["", "app", "!x", "app==web, x!=y", "app in (db, web)", "x notin (a)", "example.com/rank>2", "empty="]
        {
            assert!(matches(yes), "{yes}");
        }
        for no in ["x", "!app", "app=web,x=y", "app notin (web)", "example.com/rank<3", "app>1", "x="] {
            assert!(!matches(no), "{no}");
        }
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for bad in ["a,", ",a", "a b", "!a=b", "a in b", "a in (b", "a=b/c", "a>b", "A/b", "a=(b)", "é"] {
            assert!(bad.parse::<LabelSelector>().is_err(), "{bad}");
        }
    }
}

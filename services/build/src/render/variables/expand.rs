//! The forms of `${name}`. No fault quotes a value.

use std::collections::HashMap;

use capstan_api::{Error, Reason, Result};
use regex::Regex;

use crate::{faults::hinted, session::limits};

const DEEPEST: usize = 16;

/// The longer of two that start alike comes first.
const OPERATORS: [&str; 18] =
    [":=", ":-", ":?", ":+", ":", "=", "^^", "^", ",,", ",", "##", "#", "%%", "%", "//", "/#", "/%", "/"];

/// How secret a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Secrecy {
    Public,
    /// It was given openly, but the source stores it in a Secret.
    Stored,
    /// It comes from a Secret.
    Secret,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub value: String,
    pub secrecy: Secrecy,
}

/// What the names in a text stand for.
#[derive(Clone)]
pub(super) struct Scope {
    pub variables: HashMap<String, Variable>,
    /// Whether a variable that is not defined is empty.
    pub lenient: bool,
}

pub(super) struct Expansion {
    pub text: String,
    /// That of the most secret variable that went into it.
    pub secrecy: Secrecy,
}

/// Fills in every `${...}`. `$$` is `$`, and `$name` stays.
pub(super) fn expand(text: &str, scope: &Scope) -> Result<Expansion> {
    let mut scanner = Scanner { rest: text, scope, secrecy: Secrecy::Public };
    let text = scanner.until(&[], &[("$$", '$')], 0)?;
    Ok(Expansion { text, secrecy: scanner.secrecy })
}

struct Scanner<'a> {
    rest: &'a str,
    scope: &'a Scope,
    secrecy: Secrecy,
}

impl Scanner<'_> {
    fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    /// Expands up to one of `ends`, which is left unread.
    fn until(&mut self, ends: &[char], escapes: &[(&str, char)], depth: usize) -> Result<String> {
        let mut out = String::new();
        while let Some(next) = self.rest.chars().next().filter(|next| !ends.contains(next)) {
            if let Some((_, meant)) = escapes.iter().find(|(written, _)| self.eat(written)) {
                out.push(*meant);
            } else if self.eat("${") {
                out += &self.reference(depth + 1)?;
                limits::OBJECT_BYTES.check(out.len() as u64)?;
            } else {
                out.push(next);
                self.rest = &self.rest[next.len_utf8()..];
            }
        }
        Ok(out)
    }

    /// Reads what follows `${`, with its `}`.
    fn reference(&mut self, depth: usize) -> Result<String> {
        const ESCAPES: &[(&str, char)] = &[("$$", '$'), (r"\/", '/'), (r"\\", '\\')];
        let length = self.eat("#");
        let (name, rest) =
            self.rest.split_at(self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len()));
        self.rest = rest;
        if name.is_empty() || depth > DEEPEST {
            return Err(malformed());
        }
        let operator = OPERATORS.into_iter().find(|operator| !length && self.eat(operator)).unwrap_or_default();
        let (first, second) = match operator {
            "" | "^" | "^^" | "," | ",," => (String::new(), None),
            ":" => (
                self.until(&[':', '}'], &[], depth)?,
                self.eat(":").then(|| self.until(&['}'], &[], depth)).transpose()?,
            ),
            "/" | "//" | "/#" | "/%" => (
                self.until(&['/', '}'], ESCAPES, depth)?,
                self.eat("/").then(|| self.until(&['}'], ESCAPES, depth)).transpose()?,
            ),
            _ => (self.until(&['}'], &[], depth)?, None),
        };
        if !self.eat("}") {
            return Err(malformed());
        }
        let variable = self.scope.variables.get(name);
        self.secrecy = variable.map_or(self.secrecy, |variable| variable.secrecy.max(self.secrecy));
        let value = variable.map(|variable| variable.value.as_str());
        // Flux takes `:?` and `:+` for defaults as well.
        if matches!(operator, "=" | ":=" | ":-" | ":?" | ":+") {
            return Ok(value.filter(|value| !value.is_empty()).map_or(first, String::from));
        }
        let value = value.or(self.scope.lenient.then_some("")).ok_or_else(|| {
            let hint = format!("give it a value or a default, or write $${{{name}}} to keep it as it is");
            hinted(Reason::InvalidSource, format!("the variable {name} is not defined"), hint)
        })?;
        if length { Ok(value.len().to_string()) } else { transform(value, operator, &first, second.as_deref()) }
    }
}

fn malformed() -> Error {
    hinted(Reason::InvalidSource, "a ${...} is malformed", "write $${ for the text ${")
}

fn transform(value: &str, operator: &str, first: &str, second: Option<&str>) -> Result<String> {
    let (head, tail) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    let with = second.unwrap_or_default();
    let changed = match operator {
        "^" => Some(head.to_uppercase() + tail),
        "," => Some(head.to_lowercase() + tail),
        "^^" => Some(value.to_uppercase()),
        ",," => Some(value.to_lowercase()),
        ":" => slice(value, first, second),
        "#" | "##" | "%" | "%%" => trim(value, first, operator.starts_with('%'), operator.len() == 2),
        "/" => Some(value.replacen(first, with, 1)),
        "//" => {
            limits::OBJECT_BYTES.check((value.matches(first).count() as u64).saturating_mul(with.len() as u64))?;
            Some(value.replace(first, with))
        }
        // Flux does nothing here for an empty replacement.
        "/#" => value.strip_prefix(first).filter(|_| !with.is_empty()).map(|rest| format!("{with}{rest}")),
        "/%" => value.strip_suffix(first).filter(|_| !with.is_empty()).map(|rest| format!("{rest}{with}")),
        _ => None,
    };
    Ok(changed.unwrap_or_else(|| value.into()))
}

/// Offsets count bytes, and a negative one counts from the end.
fn slice(value: &str, offset: &str, length: Option<&str>) -> Option<String> {
    let size = value.len().cast_signed();
    let offset: isize = offset.parse().ok()?;
    let start = if offset < 0 { size + offset } else { offset }.clamp(0, size);
    let length: isize = length.map_or(Ok(size), str::parse).ok()?;
    let end = if length < 0 { size + length } else { start.saturating_add(length) }.clamp(start, size);
    Some(String::from_utf8_lossy(&value.as_bytes()[start.cast_unsigned()..end.cast_unsigned()]).into_owned())
}

/// Removes the start or end that matches a shell pattern. An end is the start of the reversed text.
fn trim(value: &str, pattern: &str, at_end: bool, longest: bool) -> Option<String> {
    let (mut steps, mut rest) = (Vec::new(), pattern.chars());
    while let Some(next) = rest.next() {
        steps.push(match next {
            '*' => if longest { ".*" } else { ".*?" }.to_owned(),
            '?' => ".".into(),
            '[' => format!("[{}]", rest.by_ref().take_while(|c| *c != ']').collect::<String>().replace('[', r"\[")),
            '\\' => regex::escape(&rest.next()?.to_string()),
            plain => regex::escape(&plain.to_string()),
        });
    }
    let turn = |text: &str| if at_end { text.chars().rev().collect() } else { text.to_owned() };
    if at_end {
        steps.reverse();
    }
    let start = Regex::new(&format!("(?s)^{}", steps.concat())).ok()?;
    Some(turn(&start.replace(&turn(value), "")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(text: &str) -> Result<Expansion> {
        let variables =
            [("v", "dir/web.tar.gz", Secrecy::Public), ("empty", "", Secrecy::Public), ("key", "k3y", Secrecy::Secret)];
        let variables =
            variables.map(|(name, value, secrecy)| (name.into(), Variable { value: value.into(), secrecy }));
        expand(text, &Scope { variables: variables.into(), lenient: false })
    }

    #[test]
    fn each_form_gives_what_flux_gives() {
        for (text, expected) in [
            ("$v $$ $${v} a${v}", "$v $ ${v} adir/web.tar.gz"),
            ("${no:=a} ${empty=b} ${no:-${v:0:3}x} ${v:=z} ${no:=}", "a b dirx dir/web.tar.gz "),
            ("${#v} ${v^} ${v^^}", "14 Dir/web.tar.gz DIR/WEB.TAR.GZ"),
            ("${v:4} ${v:4:3} ${v:99} ${v:x}", "web.tar.gz web  dir/web.tar.gz"),
            ("${v#*.} ${v##*.} ${v%.*} ${v%%.*} ${v#[a-d]??/}", "tar.gz gz dir/web.tar dir/web web.tar.gz"),
            (
                r"${v/./-} ${v//./} ${v/#dir/x} ${v/%gz/y} ${v/\//_}",
                "dir/web-tar.gz dir/webtargz x/web.tar.gz dir/web.tar.y dir_web.tar.gz",
            ),
        ] {
            assert_eq!(run(text).unwrap().text, expected);
        }
    }

    #[test]
    fn a_secret_taints_what_is_made_from_it() {
        assert_eq!(run("${no:=${key^^}}").unwrap().secrecy, Secrecy::Secret);
        assert_eq!(run("${v}").unwrap().secrecy, Secrecy::Public);
    }

    #[test]
    fn undefined_malformed_and_boundless_forms_are_refused() {
        let swelling = format!("{}x{}", "${v///".repeat(9), "}".repeat(9)).replace("///", "//${empty}/");
        for text in ["${no}", "${#no}", "${no^^}", "${v", "${}", "${v!}", &"${v:=".repeat(5000), &swelling] {
            assert!(run(text).is_err(), "{text}");
        }
    }
}

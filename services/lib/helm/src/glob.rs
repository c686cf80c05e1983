//! Patterns of file names, in the two syntaxes of `.helmignore` and of `.Files.Glob`.

use std::{ops::RangeInclusive, str::Chars};

/// The most patterns that braces may stand for.
const MOST_CHOICES: usize = 1024;

/// Any of several patterns.
pub struct Glob(Vec<Vec<Token>>);

#[derive(Clone)]
enum Token {
    Literal(char),
    /// One character that is in the ranges, or that is not.
    Class(Vec<RangeInclusive<char>>, bool),
    /// Any characters; slashes too, or not.
    Run(bool),
}

impl Glob {
    /// Go's `filepath.Match`: `*`, `?`, `[a-z]` and `[^a-z]`.
    pub fn simple(pattern: &str) -> Option<Self> {
        choices(&mut pattern.chars(), false, 0).map(|(all, _)| Self(all))
    }

    /// With `**` and `{a,b}` too, and `[!a-z]`.
    pub fn extended(pattern: &str) -> Option<Self> {
        choices(&mut pattern.chars(), true, 0).filter(|_| pattern.len() <= 4096).map(|(all, _)| Self(all))
    }

    /// About how much work a match is, for each character.
    pub fn size(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    /// Whether it matches the whole of `name`.
    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|tokens| matches(tokens, name))
    }
}

/// Reads to the end or, inside braces, to a `,` or `}`, which it gives too.
fn choices(chars: &mut Chars<'_>, extended: bool, depth: usize) -> Option<(Vec<Vec<Token>>, Option<char>)> {
    let mut all = vec![Vec::new()];
    while let Some(c) = chars.next() {
        let token = match c {
            ',' | '}' if depth > 0 => return Some((all, Some(c))),
            '{' if extended && depth < 16 => {
                let mut inner = Vec::new();
                loop {
                    let (more, end) = choices(chars, true, depth + 1)?;
                    inner.extend(more);
                    if inner.len() * all.len() > MOST_CHOICES {
                        return None;
                    } else if end != Some(',') {
                        break;
                    }
                }
                all = all.iter().flat_map(|start| inner.iter().map(move |rest| [&start[..], rest].concat())).collect();
                continue;
            }
            '*' => Token::Run(extended && take(chars, '*')),
            '?' => Token::Class(vec!['/'..='/'], false),
            '[' => class(chars, if extended { '!' } else { '^' })?,
            '\\' => Token::Literal(chars.next()?),
            _ => Token::Literal(c),
        };
        all.iter_mut().for_each(|tokens| tokens.push(token.clone()));
    }
    Some((all, None))
}

fn take(chars: &mut Chars<'_>, wanted: char) -> bool {
    chars.as_str().strip_prefix(wanted).map(|rest| *chars = rest.chars()).is_some()
}

fn class(chars: &mut Chars<'_>, negation: char) -> Option<Token> {
    let (inside, mut ranges) = (!take(chars, negation), Vec::new());
    let one = |chars: &mut Chars<'_>| if take(chars, '\\') { chars.next() } else { chars.next().filter(|c| *c != ']') };
    while ranges.is_empty() || !take(chars, ']') {
        let first = one(chars)?;
        ranges.push(first..=if take(chars, '-') { one(chars)? } else { first });
    }
    Some(Token::Class(ranges, inside))
}

fn matches(tokens: &[Token], name: &str) -> bool {
    let differs =
        |token: Option<&Token>, c: Option<char>| matches!(token, Some(Token::Literal(own)) if Some(*own) != c);
    if differs(tokens.first(), name.chars().next()) || differs(tokens.last(), name.chars().next_back()) {
        return false;
    }
    // Whether the tokens so far can end before each character.
    let chars: Vec<char> = name.chars().collect();
    let mut reached: Vec<bool> = (0..=chars.len()).map(|index| index == 0).collect();
    for token in tokens {
        let accepts = |c: char| match token {
            Token::Literal(own) => *own == c,
            Token::Class(ranges, inside) => ranges.iter().any(|range| range.contains(&c)) == *inside,
            Token::Run(slashes) => *slashes || c != '/',
        };
        if let Token::Run(_) = token {
            (0..chars.len()).for_each(|index| reached[index + 1] |= reached[index] && accepts(chars[index]));
        } else {
            (0..chars.len()).rev().for_each(|index| reached[index + 1] = reached[index] && accepts(chars[index]));
            reached[0] = false;
        }
    }
    reached[chars.len()]
}

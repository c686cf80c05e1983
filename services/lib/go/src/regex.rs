//! Go's regular expressions, for the engines of the regex crates.

use regex::{Regex, RegexBuilder};

/// The most that one expression may take once it is compiled.
pub const COMPILED_BYTES: usize = 4 << 20;

/// What matches as `pattern` does in Go. `None` if Go would refuse it, or it is too large.
pub fn compile(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(&translate(pattern)?.replace(BOUNDARY, r"(?-u:\b)")).size_limit(COMPILED_BYTES).build().ok()
}

/// A word boundary, in a form that no other translation has.
const BOUNDARY: &str = r"(?:\b)";

/// Go's syntax in that of the regex crates, where classes are wider and more punctuation has a meaning.
pub fn translate(pattern: &str) -> Option<String> {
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
    out.push_str(&regex::escape(c.encode_utf8(&mut [0; 4])));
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
            out.push_str(&regex::escape(text));
            *rest = after;
        }
        _ if c.is_ascii() && !c.is_ascii_alphanumeric() => literal(out, c),
        _ => return None,
    }
    Some(set.is_empty() && !matches!(c, 'p' | 'P'))
}

#[cfg(test)]
mod tests {
    use super::compile;

    #[test]
    fn a_pattern_matches_what_it_does_in_go() {
        for (pattern, text, matches) in [
            (r"^\${IMAGE}$", "${IMAGE}", true),
            (r"^\w+$", "caf\u{e9}", false),
            (r"^\d$", "\u{663}", false),
            (r"\bx", "\u{e9}x", true),
            (r"^[a&&b]$", "&", true),
            (r"^[[a]$", "[", true),
            (r"^[\w-.]+$", "a-b.c", true),
            (r"^\Q*.\E\<$", "*.<", true),
            (r"^a{2}$", "aa", true),
        ] {
            assert_eq!(compile(pattern).unwrap().is_match(text), matches, "{pattern}");
        }
    }

    #[test]
    fn what_go_refuses_is_refused() {
        for pattern in ["a**", "a{1001}", r"\e", "(", r"(a)\1"] {
            assert!(compile(pattern).is_none(), "{pattern}");
        }
    }
}

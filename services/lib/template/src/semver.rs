//! Versions and ranges as Helm reads them. Both are laxer than Cargo's, and a bare version means only itself.

use std::{cmp::Ordering, fmt};

/// A version, of which only the major number need be written.
#[derive(Clone, Debug, Default)]
pub struct Version {
    /// Major, minor and patch.
    pub numbers: [u64; 3],
    /// What follows `-`.
    pub prerelease: String,
    /// What follows `+`.
    pub metadata: String,
}

/// A choice of lists of conditions, such as `>=1.2, <2 || 3.x`.
#[derive(Clone, Debug)]
pub struct Range(Vec<Vec<Condition>>);

#[derive(Clone, Debug)]
struct Condition {
    operator: &'static str,
    version: Version,
    /// How many of the numbers are given, before any wildcard.
    given: usize,
}

/// Each comes before any that it starts with.
const OPERATORS: [&str; 12] = ["!=", ">=", "=>", "<=", "=<", "~>", "=", ">", "<", "~", "^", ""];

impl Version {
    /// Reads a text such as `v1.2` or `1.2.3-rc.1+build`.
    pub fn parse(text: &str) -> Option<Self> {
        Self::with_wildcards(text, false).map(|(version, _)| version)
    }

    fn with_wildcards(text: &str, allowed: bool) -> Option<(Self, usize)> {
        let (rest, metadata) = identifiers(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (rest, prerelease) = identifiers(rest, '-')?;
        let is_padded =
            |part: &str| part.len() > 1 && part.starts_with('0') && part.bytes().all(|b| b.is_ascii_digit());
        if text.len() > 256 || rest.split('.').count() > 3 || prerelease.split('.').any(is_padded) {
            return None;
        }
        let (mut numbers, mut given) = ([0; 3], 0);
        for (index, part) in rest.split('.').enumerate() {
            if !(allowed && matches!(part, "x" | "X" | "*")) {
                let number = part.parse().ok()?;
                if given == index {
                    (numbers[index], given) = (number, index + 1);
                }
            }
        }
        Some((Self { numbers, prerelease: prerelease.into(), metadata: metadata.into() }, given))
    }

    /// The order of precedence, in which metadata does not count.
    pub fn compare(&self, other: &Self) -> Ordering {
        self.numbers.cmp(&other.numbers).then_with(|| self.rank().cmp(&other.rank()))
    }

    fn rank(&self) -> (bool, Vec<Result<u64, &str>>) {
        (self.prerelease.is_empty(), self.prerelease.split('.').map(|part| part.parse().map_err(|_| part)).collect())
    }
}

/// What comes before `mark`, and the dotted names after it.
fn identifiers(text: &str, mark: char) -> Option<(&str, &str)> {
    let Some((before, after)) = text.split_once(mark) else { return Some((text, "")) };
    let is_name =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    after.split('.').all(is_name).then_some((before, after))
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        let mut extras =
            [('-', &self.prerelease), ('+', &self.metadata)].into_iter().filter(|(_, text)| !text.is_empty());
        extras.try_for_each(|(mark, text)| write!(f, "{mark}{text}"))
    }
}

impl Range {
    /// Reads a range.
    pub fn parse(text: &str) -> Option<Self> {
        text.split("||").map(conditions).collect::<Option<_>>().filter(|_| text.len() <= 512).map(Self)
    }

    /// Whether `version` is in it. A prerelease is only in a list of conditions that names one.
    pub fn contains(&self, version: &Version) -> bool {
        self.0.iter().any(|conditions| {
            (version.prerelease.is_empty() || conditions.iter().any(|each| !each.version.prerelease.is_empty()))
                && conditions.iter().all(|condition| condition.holds(version))
        })
    }

    /// Whether both texts can be read, and the version is in the range.
    pub fn admits(range: &str, version: &str) -> bool {
        Self::parse(range).zip(Version::parse(version)).is_some_and(|(range, version)| range.contains(&version))
    }
}

fn conditions(text: &str) -> Option<Vec<Condition>> {
    let (mut all, mut rest) = (Vec::<Condition>::new(), text.trim_start());
    loop {
        let mut operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator))?;
        rest = rest[operator.len()..].trim_start();
        if let (Some(after), Some(lower)) =
            (rest.strip_prefix("- "), all.last_mut().filter(|last| last.operator.is_empty()))
        {
            (lower.operator, operator, rest) = (">=", "<=", after.trim_start());
        }
        let (word, after) = rest.split_at(rest.find(|c: char| c == ',' || c.is_whitespace()).unwrap_or(rest.len()));
        let (version, given) = Version::with_wildcards(word, true)?;
        all.push(Condition { operator, version, given });
        rest = after.trim_start();
        if rest.is_empty() {
            return Some(all);
        }
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
    }
}

impl Condition {
    fn holds(&self, version: &Version) -> bool {
        let (order, given) = (version.compare(&self.version), self.given);
        let leading = |count: usize| version.numbers[..count].cmp(&self.version.numbers[..count]);
        match (self.operator, given) {
            ("" | "=", 3) => order.is_eq(),
            ("!=", 1) => leading(1).is_ne(),
            ("!=", 2) => leading(2).is_ne() || version.prerelease != self.version.prerelease,
            ("!=", _) => order.is_ne(),
            (">", 1 | 2) => leading(given).is_gt(),
            (">", _) => order.is_gt(),
            ("<", _) => order.is_lt(),
            (">=" | "=>", _) => order.is_ge(),
            ("<=" | "=<", 3) => order.is_le(),
            ("<=" | "=<", _) => leading(if given == 1 { 1 } else { 2 }).is_le(),
            ("^", _) => {
                let first = self.version.numbers.iter().position(|number| *number > 0).map_or(3, |index| index + 1);
                order.is_ge() && leading(if given == 0 { 3 } else { first.min(given) }).is_eq()
            }
            (_, 0 | 3) if self.version.numbers == [0; 3] => order.is_ge(),
            _ => order.is_ge() && leading(given.min(2)).is_eq(),
        }
    }
}

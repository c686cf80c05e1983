//! Choosing a version: the newest in a range, or the one that an earlier build found.

use capstan_api::{Error, Reason, Result};
use capstan_template::semver::{Range, Version};

use crate::faults::{hinted, invalid};

/// A revision, taken apart.
#[derive(Clone, Copy)]
pub(super) struct Pin<'a> {
    /// The branch, tag or version, if there was one.
    pub name: &'a str,
    /// `ALGORITHM:HEX`.
    pub digest: &'a str,
}

impl<'a> Pin<'a> {
    /// `None` for no revision.
    pub fn parse(revision: &'a str) -> Result<Option<Self>> {
        let (name, digest) = revision.rsplit_once('@').unwrap_or(("", revision));
        let is_sum = |sum: &str| !sum.is_empty() && sum.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        match digest.split_once(':') {
            _ if revision.is_empty() => Ok(None),
            Some(("sha1" | "sha256", sum)) if is_sum(sum) => Ok(Some(Self { name, digest })),
            _ => Err(Error::bad_request("a pinned revision is what a build has returned, such as main@sha1:HEX")),
        }
    }
}

fn newest<'a, T>(known: impl Iterator<Item = &'a T>, text: impl Fn(&T) -> &str, range: &str) -> Result<Option<&'a T>> {
    let parsed = Range::parse(if range.is_empty() { "*" } else { range });
    let parsed = parsed.ok_or_else(|| invalid(format!("{range:?} is not a version or a range of them")))?;
    let versions = known.filter_map(|each| Some((Version::parse(text(each))?, each)));
    Ok(versions.filter(|(version, _)| parsed.contains(version)).max_by(|a, b| a.0.compare(&b.0)).map(|(_, each)| each))
}

/// The version of the chart `name` that is `range` itself, or else the newest that is in it.
pub(crate) fn newest_chart<'a, T>(known: &'a [T], text: impl Fn(&T) -> &str, range: &str, name: &str) -> Result<&'a T> {
    let newest = newest(known.iter(), &text, range)?;
    let missing = || Error::new(Reason::NotFound, format!("the repository has no chart {name} {range}").trim_end());
    known.iter().find(|each| !range.is_empty() && text(each) == range).or(newest).ok_or_else(missing)
}

/// The newest tag in `range`. Only one with three numbers counts: `v2` is moved about, and `20260101` is a date.
pub(crate) fn newest_tag<'a, T>(known: &'a [T], text: impl Fn(&T) -> &str, range: &str) -> Result<&'a T> {
    let is_whole = |each: &&T| text(each).split(['-', '+']).next().is_some_and(|core| core.split('.').count() == 3);
    newest(known.iter().filter(is_whole), &text, range)?.ok_or_else(|| {
        let hint = "tags count if they are like 1.2.3 or v1.2.3, and prereleases only for a range such as >=1.0.0-0";
        hinted(Reason::NotFound, format!("the repository has no tag in the range {range:?}"), hint)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_takes_the_newest_whole_version() {
        let tags = ["v1.9.0", "v1.10.0", "1.11.0-rc.1", "v2", "2.1", "20260101", "latest", "app/v3.0.0"];
        for (range, tag) in
            [("*", Some("v1.10.0")), ("~1.9", Some("v1.9.0")), (">=1.0.0-0", Some("1.11.0-rc.1")), ("2.x", None)]
        {
            assert_eq!(newest_tag(&tags, |tag| tag, range).ok().copied(), tag, "{range}");
        }
    }
}

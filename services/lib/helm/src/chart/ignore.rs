//! `.helmignore`: the files of a directory that are no part of the chart.

use crate::{Error, Result, glob::Glob};

const MOST_RULES: usize = 1000;
const RULE_BYTES: usize = 1024;

/// The rules of one chart. Those of its subcharts do not count.
pub struct Ignore(Vec<Rule>);

struct Rule {
    glob: Glob,
    /// Whether it speaks of the whole path, and not of the last name.
    anchored: bool,
    directories_only: bool,
    /// Unlike in git, `!` leaves out all that does not match.
    negated: bool,
}

impl Ignore {
    /// The name of the file.
    pub const FILE: &str = ".helmignore";

    /// Reads the file, which may be empty. Hidden files in `templates` are always left out.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(text);
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).chain(["templates/.?*"]).zip(1..);
        let mut rules = Vec::new();
        for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            let (negated, directories_only) = (line.starts_with('!'), line.ends_with('/'));
            let pattern = line.strip_prefix('!').unwrap_or(line);
            let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
            let mut error = match Glob::simple(pattern.strip_prefix('/').unwrap_or(pattern)) {
                _ if line.contains("**") => Error::new("`**` is not supported here"),
                _ if rules.len() > MOST_RULES || line.len() > RULE_BYTES => {
                    Error::limit(format!("more than {MOST_RULES} rules, or one of more than {RULE_BYTES} bytes"))
                }
                None => Error::new("this is not a pattern"),
                Some(glob) => {
                    rules.push(Rule { glob, anchored: pattern.contains('/'), directories_only, negated });
                    continue;
                }
            };
            error.place.line = number;
            return Err(error.within(Self::FILE));
        }
        Ok(Self(rules))
    }

    /// Whether to leave out what is at `path` from the top of the chart, and all below it.
    pub fn leaves_out(&self, path: &str, is_directory: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.0.iter().any(|rule| {
            let fits = is_directory || !rule.directories_only;
            (fits && rule.glob.matches(if rule.anchored { path } else { name })) != rule.negated
        })
    }
}

//! What Flux leaves out of a source: the files of other tools, and what `.sourceignore` files name.
//!
//! The notation is that of `.gitignore`. Unlike in git, only the last pattern that matches a path or a directory above it
//! counts, so a file can be taken back from a directory that was left out.

use std::{
    collections::{HashMap, hash_map::Entry},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use capstan_api::Result;
use regex::RegexSet;

use super::disk::Disk;
use crate::faults::{from_yaml, in_file, invalid};

const FILE: &str = ".sourceignore";

/// Those of Flux's own patterns that can match a manifest or a directory of them.
static DEFAULTS: LazyLock<Patterns> = LazyLock::new(|| {
    let names = ".circleci/ .drone.yml .flux.yaml .git/ .github/ .gitlab-ci.yml .goreleaser.yml .sops.yaml .travis.yml \
        appveyor.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml";
    Patterns::parse(&names.replace(' ', "\n")).expect("the patterns are valid")
});

/// The lines of one file.
struct Patterns {
    /// Each is for a path from the file's directory, which ends in a slash if it is a directory's.
    expressions: RegexSet,
    /// Whether each leaves out, or takes back.
    excluding: Vec<bool>,
}

impl Patterns {
    fn parse(text: &str) -> Result<Self> {
        let lines = text.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty());
        let (expressions, excluding): (Vec<_>, _) = lines
            .filter_map(|line| Some((expression(line.strip_prefix('!').unwrap_or(line))?, !line.starts_with('!'))))
            .unzip();
        let expressions =
            RegexSet::new(expressions).map_err(|_| invalid("a pattern is malformed, or there are too many"))?;
        Ok(Self { expressions, excluding })
    }

    fn excludes(&self, path: &Path, is_directory: bool) -> Option<bool> {
        let path = format!("{}{}", path.display(), if is_directory { "/" } else { "" });
        self.expressions.matches(&path).iter().next_back().map(|last| self.excluding[last])
    }
}

/// `None` for a pattern that matches nothing.
fn expression(pattern: &str) -> Option<String> {
    let pattern = if pattern.ends_with("\\ ") { pattern } else { pattern.trim_end_matches(' ') };
    let (pattern, end) = pattern.strip_suffix('/').map_or((pattern, "(?:/|$)"), |directory| (directory, "/"));
    if !pattern.contains('/') {
        return Some(format!("(?:^|/){}{end}", name(pattern).filter(|name| !name.is_empty())?));
    }
    let (mut steps, mut any_depth) = (Vec::new(), "");
    for step in pattern.split('/').filter(|step| !step.is_empty()) {
        match step {
            "**" => any_depth = "(?:[^/]+/)*",
            _ if step.contains("**") => return None,
            _ => steps.push(format!("{}{}", std::mem::take(&mut any_depth), name(step)?)),
        }
    }
    (!steps.is_empty()).then(|| format!("^{}{end}", steps.join("/")))
}

/// The expression for one name of a path. `None` if it is malformed.
fn name(pattern: &str) -> Option<String> {
    let (mut expression, mut rest, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(next) = rest.next() {
        match next {
            '\\' => expression += &regex::escape(&rest.next()?.to_string()),
            '*' if !in_class => expression += "[^/]*",
            '?' if !in_class => expression += "[^/]",
            '[' if !in_class => (expression, in_class) = (expression + "[[^/]&&[", true),
            ']' if in_class => (expression, in_class) = (expression + "]]", false),
            '^' if in_class && expression.ends_with("&&[") => expression.push(next),
            '-' if in_class => expression.push(next),
            _ => expression += &regex::escape(&next.to_string()),
        }
    }
    (!in_class && !expression.contains("&&[]]")).then_some(expression)
}

/// Says which files Flux would not see when it builds one directory.
pub(crate) struct Ignore<'a> {
    disk: &'a Disk<'a>,
    /// The highest directory whose patterns count.
    top: PathBuf,
    /// An artifact's own files had their say when it was made, and may have been overruled.
    reads_files: bool,
    known: HashMap<PathBuf, Option<Patterns>>,
}

impl<'a> Ignore<'a> {
    /// As `flux build` does, it starts at `directory`. In a repository it starts at the top, as Flux does in a cluster.
    pub fn new(disk: &'a Disk<'a>, directory: &Path) -> Self {
        let (top, is_artifact) = disk.tree_of(directory).unwrap_or_else(|| (directory.into(), false));
        Self { disk, top, reads_files: !is_artifact, known: HashMap::new() }
    }

    /// Whether a path whose parent is real is left out.
    pub fn excludes(&mut self, path: &Path, is_directory: bool) -> Result<bool> {
        let Ok(inside) = path.strip_prefix(&self.top) else { return Ok(false) };
        for directory in path.ancestors().skip(1).take_while(|above| self.reads_files && above.starts_with(&self.top)) {
            let patterns = match self.known.entry(directory.into()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot.insert(read(self.disk, directory)?),
            };
            let below = path.strip_prefix(directory).unwrap_or(path);
            if let Some(verdict) = patterns.as_ref().and_then(|patterns| patterns.excludes(below, is_directory)) {
                return Ok(verdict);
            }
        }
        Ok(DEFAULTS.excludes(inside, is_directory) == Some(true))
    }
}

fn read(disk: &Disk<'_>, directory: &Path) -> Result<Option<Patterns>> {
    let name = disk.name(&directory.join(FILE));
    let parse = |_| {
        let bytes = disk.read(&disk.find(directory, Path::new(FILE))?.path)?;
        Patterns::parse(&capstan_yaml::decode(&bytes).map_err(from_yaml(&name))?)
    };
    disk.probe(&directory.join(FILE))?.map(parse).transpose().map_err(in_file(&name))
}

//! Sorts a chart's files into its parts, and loads its subcharts.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use capstan_template::{Str, Template, semver::Range};
use capstan_yaml::Node;
use ring::digest::{Context, SHA256};

use super::{
    archive,
    file::{Allowance, File},
    metadata::{Dependency, Metadata},
};
use crate::{
    Error, Result,
    values::{schema, tree},
};

const SCHEMA: &str = "values.schema.json";
/// Levels of subcharts.
const DEPTH: usize = 32;

/// A chart with its subcharts. It can be shared between threads and between releases.
#[derive(Default)]
pub struct Chart {
    /// Its `Chart.yaml`.
    pub metadata: Metadata,
    /// The documents of its `values.yaml`.
    pub(crate) values: Vec<Node>,
    pub(crate) schema: Option<Str>,
    /// Each is parsed when a release first needs it.
    pub(crate) templates: Vec<(File, OnceLock<Arc<Template>>)>,
    /// The files that mean nothing to Helm, and those in `crds/`.
    pub(crate) files: Vec<File>,
    /// The manifests in `crds/`, which are parsed when they are first needed too.
    pub(crate) definitions: Vec<(File, Arc<OnceLock<Vec<Node>>>)>,
    pub(crate) subcharts: Vec<Arc<Chart>>,
    locked: Vec<Dependency>,
    /// All its files but those of subcharts.
    stored: Vec<File>,
}

impl Chart {
    /// Loads a chart from all its files, in the order of a walk through sorted directories.
    pub fn load(files: Vec<File>) -> Result<Self> {
        if files.iter().any(|file| file.name.ends_with(SCHEMA)) {
            schema::prepare();
        }
        let mut allowance = Allowance::default();
        files.iter().try_for_each(|file| allowance.take(&file.name, file.content.len() as u64))?;
        let chart = Self::read(files, &mut allowance, 0)?;
        match chart.metadata.api_version.as_str() {
            "v1" | "v2" => Ok(chart),
            other => Err(Error::new(format!("apiVersion must be v1 or v2, not {other:?}")).within("Chart.yaml")),
        }
    }

    /// The dependencies that are not in `charts/`, each at the version in the lock file if there is one.
    pub fn missing(&self) -> Result<Vec<Dependency>> {
        let mut missing = Vec::<Dependency>::new();
        for wanted in self.metadata.dependencies.iter().flatten() {
            if self.subcharts.iter().any(|chart| chart.metadata.name == wanted.name) {
                continue;
            }
            let fits = |locked: &&Dependency| {
                locked.name == wanted.name
                    && (wanted.version.is_empty()
                        || locked.version == wanted.version
                        || Range::admits(&wanted.version, &locked.version))
            };
            let version = match self.locked.iter().find(fits) {
                Some(locked) => locked.version.clone(),
                None if self.locked.is_empty() => wanted.version.clone(),
                None => {
                    let message = format!(
                        "no version of {} in it is {}: run `helm dependency update`",
                        wanted.name, wanted.version
                    );
                    return Err(Error::new(message).within("Chart.lock"));
                }
            };
            if !missing.iter().any(|known| known.name == wanted.name && known.version == version) {
                missing.push(Dependency { version, ..wanted.clone() });
            }
        }
        Ok(missing)
    }

    /// Adds a chart as if it were in `charts/`.
    pub fn add(&mut self, subchart: Arc<Self>) {
        self.subcharts.push(subchart);
    }

    /// A digest of all its files and those of its subcharts.
    pub fn digest(&self) -> String {
        let mut sum = Context::new(&SHA256);
        for File { name, content } in &self.stored {
            sum.update(format!("{name:?} {}", content.len()).as_bytes());
            sum.update(content);
        }
        self.subcharts.iter().for_each(|subchart| sum.update(subchart.digest().as_bytes()));
        hex::encode(sum.finish())
    }

    /// Its files and those of its subcharts, as they would be in one directory.
    pub fn to_files(&self) -> Vec<File> {
        let below = self.subcharts.iter().enumerate().flat_map(|(index, subchart)| {
            let moved = move |file: File| File { name: format!("charts/{index:04}/{}", file.name), ..file };
            subchart.to_files().into_iter().map(moved)
        });
        self.stored.iter().cloned().chain(below).collect()
    }

    fn read(files: Vec<File>, allowance: &mut Allowance, depth: usize) -> Result<Self> {
        if depth > DEPTH {
            return Err(Error::limit(format!("subcharts are nested more than {DEPTH} deep")));
        }
        let described = files.iter().rfind(|file| file.name == "Chart.yaml");
        let described = described.ok_or_else(|| Error::new("there is no Chart.yaml"))?;
        let metadata = Metadata::parse(&described.content).map_err(|error| error.within("Chart.yaml"))?;
        let (mut chart, mut below) = (Self { metadata, ..Self::default() }, BTreeMap::<String, Vec<File>>::new());
        for file in files {
            match file.name.strip_prefix("charts/").filter(|_| !file.name.ends_with(".prov")) {
                Some(path) if path.starts_with(['_', '.']) => {}
                Some(path) => {
                    let (top, name) = path.split_once('/').unwrap_or((path, ""));
                    below.entry(top.into()).or_default().push(File { name: name.into(), content: file.content });
                }
                None => chart.take(file)?,
            }
        }
        chart.metadata.check().map_err(|error| error.within("Chart.yaml"))?;
        for (name, files) in below {
            let files = if name.ends_with(".tgz") { archive::read(&files[0].content, allowance) } else { Ok(files) };
            let subchart = files.and_then(|files| Self::read(files, allowance, depth + 1));
            chart.add(Arc::new(subchart.map_err(|error| error.within(&format!("charts/{name}")))?));
        }
        Ok(chart)
    }

    fn take(&mut self, file: File) -> Result<()> {
        self.stored.push(file.clone());
        let in_file = |error: Error| error.within(&file.name);
        match file.name.as_str() {
            "Chart.yaml" => {}
            "values.yaml" => self.values = tree::parse(&file.content).map_err(in_file)?,
            SCHEMA => self.schema = Some(file.content),
            name @ ("Chart.lock" | "requirements.lock" | "requirements.yaml") => {
                match Dependency::parse_all(&file.content).map_err(in_file)? {
                    Some(locked) if name.ends_with(".lock") => self.locked = locked,
                    listed => self.metadata.dependencies = listed.or(self.metadata.dependencies.take()),
                }
                self.files.extend((name != "Chart.lock" && self.metadata.api_version == "v1").then_some(file.clone()));
            }
            name if name.starts_with("templates/") => self.templates.push((file, OnceLock::new())),
            name => {
                let extension = name.strip_prefix("crds/").and_then(|name| name.rsplit_once('.')).unwrap_or_default().1;
                let is_definition = ["yaml", "yml", "json"].iter().any(|known| known.eq_ignore_ascii_case(extension));
                self.definitions.extend(is_definition.then(|| (file.clone(), Arc::default())));
                self.files.push(file);
            }
        }
        Ok(())
    }
}

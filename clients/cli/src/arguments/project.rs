//! The flags that choose a project and its sets, and what the other flags mean for those.

use std::path::{Path, PathBuf};

use capstan_api::{
    Error, Fault, Reason, Result,
    apply::v1::{ApplyRequest, ProjectSet, RunProjectRequest},
    build::v1::{Format, Source},
};
use capstan_spec::project::{FILE, Project, Set};
use clap::builder::NonEmptyStringValueParser;
use prost::Message;

use super::TargetArgs;
use crate::{
    backend::Backend,
    calls::build::{Place, portable},
    files,
};

/// Which project, and which of its sets.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct ProjectArgs {
    /// Take the sets of this project [default: capstan.yaml, if no SOURCE or set is given]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["set", "cluster", "cluster_selector"])]
    project: Option<PathBuf>,
    /// Take only this set of the project; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    #[arg(conflicts_with_all = ["set", "cluster", "cluster_selector"])]
    only: Vec<String>,
}

impl ProjectArgs {
    /// The project file, if the command is about one. `is_other` says that the arguments name something else to work on.
    pub fn file(&self, is_other: bool) -> Result<Option<PathBuf>> {
        let is_asked_for = self.is_given();
        if is_asked_for && is_other {
            return Err(Error::bad_request("--project and --only take no SOURCE: a project's sets have their own"));
        }
        let path = self.project.clone().unwrap_or_else(|| FILE.into());
        let path = if path.is_dir() { path.join(FILE) } else { path };
        Ok((is_asked_for || !is_other && path.symlink_metadata().is_ok()).then_some(path))
    }

    /// Whether either flag is given.
    pub fn is_given(&self) -> bool {
        self.project.is_some() || !self.only.is_empty()
    }

    /// The request about the project in `file`, but for what to do.
    ///
    /// `flags` is what the other flags would ask of one set, with a source that has no place. It is added to each. Without
    /// a source, the sets' own are not read.
    pub async fn request(
        &self,
        file: &Path,
        mut flags: ApplyRequest,
        target: &TargetArgs,
        backend: &Backend,
    ) -> Result<RunProjectRequest> {
        let mut project = Project::parse(&file.to_string_lossy(), &files::text("the project", file)?)?;
        let is_selected = |set: &Set| self.only.is_empty() || self.only.contains(&set.name);
        let namespace = backend.namespace();
        flags.options.get_or_insert_default().namespace.clear();
        for set in project.sets.iter_mut().filter(|set| set.namespace().is_empty()) {
            set.entry.spec.namespace.clone_from(&namespace);
        }
        let selected: Vec<_> = project.sets.iter().filter(|set| is_selected(set)).collect();
        let context = backend.flags.context.as_deref().unwrap_or_default();
        heeded("--context", context, selected.iter().map(|set| (*set, "context", &*set.entry.context)))?;
        heeded("-n", &namespace, selected.iter().map(|set| (*set, "set", set.namespace())))?;

        let (of_source, mut sets, mut faults) = (flags.source.take(), Vec::new(), Vec::new());
        for set in &project.sets {
            let of_source = of_source.as_ref().filter(|_| is_selected(set) && !set.entry.spec.suspend);
            match message(set, of_source, &flags, backend).await {
                Ok(set) => sets.push(set),
                Err(error) => faults.extend(error.into_faults()),
            }
        }
        Error::check(faults)?;
        Ok(RunProjectRequest { sets, only: self.only.clone(), parallel: target.parallel(), ..Default::default() })
    }
}

/// A flag gives way to what a set says. If it does so in every set, the command would act elsewhere than it says.
fn heeded<'a>(
    flag: &str,
    value: &str,
    mut said: impl Iterator<Item = (&'a Set, &'a str, &'a str)> + Clone,
) -> Result<()> {
    match said.clone().next().filter(|_| !value.is_empty() && said.all(|(.., own)| !own.is_empty() && own != value)) {
        None => Ok(()),
        Some((set, field, own)) => {
            let fault = set.fault(field, format!("names {own:?}, and no set is left to {flag} {value}"));
            let hint = format!("{flag} is for the sets that name none. Choose sets with --only.");
            Err(Fault { reason: Reason::InvalidRequest.into(), ..fault.with_hint(hint) }.into())
        }
    }
}

async fn message(set: &Set, of_source: Option<&Source>, flags: &ApplyRequest, backend: &Backend) -> Result<ProjectSet> {
    let source = match of_source {
        None => Source::default(),
        Some(of_source) => {
            let mut source = set.source(&mut |path| files::text("the values", Path::new(path)))?;
            if set.entry.spec.source.is_path() {
                if !Path::new(&source.path).exists() {
                    let fault = set.fault("source.path", format!("there is no file or directory {}", source.path));
                    return Err(Fault { reason: Reason::NotFound.into(), ..fault }.into());
                } else if files::is_archive(&source.path) {
                    let path = std::mem::take(&mut source.path);
                    source.archive = files::read(&path, std::fs::File::open(&path))?;
                }
            }
            add(&mut source, of_source);
            portable(vec![Place::Here(source)], Format::Json, backend).await?
        }
    };
    let mut message = set.to_message(source)?;
    let apply = message.apply.get_or_insert_default();
    let selectors = [&apply.options, &flags.options].map(|options| options.clone().unwrap_or_default().selector);
    apply.timeout.take_if(|_| flags.timeout.is_some());
    add(apply, flags);
    if selectors.iter().all(|selector| !selector.is_empty()) {
        apply.options.get_or_insert_default().selector = selectors.join(",");
    }
    Ok(message)
}

/// What `flags` sets wins, and its lists come after the others.
fn add<M: Message>(message: &mut M, flags: &M) {
    message.merge(&*flags.encode_to_vec()).expect("a message reads what it has written");
}

//! Reads a chart from its directory, and adds the dependencies that it lacks. Nothing is written into it.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use capstan_api::{Error, Reason, Result};
use capstan_helm::{Chart, Dependency, File, Ignore};
use flate2::{Compression, write::GzEncoder};
use parking_lot::Mutex;
use ring::digest::{Context, SHA256};

use super::faults::from_chart;
use crate::{
    faults::{from_scratch, hinted, in_file, invalid},
    fetch::repository::ChartRef,
    read::{Reader, disk::Found, mount::SharedChart},
    session::limits,
};

/// Levels of directories, links included, and of dependencies on other directories.
const DEPTH: usize = 40;

/// The chart in a real directory, which one build reads once, and a place for its digest.
pub(super) fn chart(reader: &Reader<'_>, directory: &Path) -> Result<SharedChart> {
    let load = || Ok(Arc::new((read(reader, directory, 0)?, OnceLock::new())));
    if let Some(mount) = reader.disk.mount {
        return mount.chart(directory, &load);
    }
    let known = reader.session.charts.seen.lock().charts.get(directory).cloned();
    known.map_or_else(
        || {
            let chart = load()?;
            Ok(reader.session.charts.seen.lock().charts.entry(directory.into()).or_insert(chart).clone())
        },
        Ok,
    )
}

/// The directory that has the chart under its name, if a mount supplies it.
pub(super) fn mounted(reader: &Reader<'_>, wanted: &ChartRef<'_>) -> Result<Option<PathBuf>> {
    let Some(mount) = reader.disk.mount else { return Ok(None) };
    let (tree, directory) = mount.pull(wanted)?;
    reader.disk.add(tree);
    Ok(Some(directory))
}

#[tracing::instrument(name = "load chart", skip_all)]
fn read(reader: &Reader<'_>, directory: &Path, depth: usize) -> Result<Arc<Chart>> {
    let named = |mut error: capstan_helm::Error| {
        error.place.file = reader.disk.name(&directory.join(&error.place.file));
        from_chart(error)
    };
    let is_packed = reader.disk.tree_of(directory).is_some_and(|(_, is_artifact)| is_artifact);
    let rules = match reader.disk.find(directory, Path::new(Ignore::FILE)) {
        Ok(found) if !is_packed => reader.disk.read(&found.path)?,
        _ => Vec::new(),
    };
    let mut walk = Walk { reader, ignore: Ignore::parse(&rules).map_err(named)?, files: Vec::new(), entries: 0 };
    walk.directory(directory, "", 0)?;
    let (chart, mut added) = (parse(reader, &walk.files, &[]).map_err(named)?, Vec::new());
    for wanted in chart.missing().map_err(named)? {
        let blamed = |error: Error| {
            let error = error.map(|mut fault| {
                fault.message = format!("the dependency {}: {}", wanted.name, fault.message);
                fault
            });
            in_file(&reader.disk.name(&directory.join("Chart.yaml")))(error)
        };
        added.push(dependency(reader, directory, &wanted, depth).map_err(blamed)?);
    }
    if added.is_empty() { Ok(chart) } else { parse(reader, &walk.files, &added).map_err(named) }
}

/// The chart of these files, with `added` among its subcharts. The sets of a project and the clusters of a fleet share
/// it, and so its parsed templates. It is known by its content, so none gets what it could not have read itself.
fn parse(reader: &Reader<'_>, files: &[File], added: &[Arc<Chart>]) -> capstan_helm::Result<Arc<Chart>> {
    let load = || {
        let mut chart = Chart::load(files.to_vec())?;
        added.iter().for_each(|subchart| chart.add(subchart.clone()));
        Ok(Arc::new(chart))
    };
    let shared = &reader.session.rights.call().shared;
    if !shared.keeps() {
        return load();
    }
    let mut sum = Context::new(&SHA256);
    for File { name, content } in files {
        sum.update(format!("{name:?} {}", content.len()).as_bytes());
        sum.update(content);
    }
    let key = added.iter().fold(hex::encode(sum.finish()), |key, subchart| key + &subchart.digest());
    let slot = shared.slot::<Mutex<Option<Arc<Chart>>>>(key);
    let mut known = slot.lock();
    let chart = known.clone().map_or_else(load, Ok)?;
    Ok(known.insert(chart).clone())
}

fn dependency(reader: &Reader<'_>, directory: &Path, wanted: &Dependency, depth: usize) -> Result<Arc<Chart>> {
    let chart = match wanted.repository.strip_prefix("file://") {
        _ if wanted.repository.is_empty() => {
            return Err(Error::new(Reason::NotFound, "it is not in charts/, and has no repository"));
        }
        _ if depth == 8 => return Err(invalid("charts depend on each other in a circle")),
        Some(path) => read(reader, &reader.disk.find(directory, Path::new(path))?.path, depth + 1)?,
        None => {
            let wanted = ChartRef { repository: &wanted.repository, name: &wanted.name, range: &wanted.version };
            match mounted(reader, &wanted)? {
                Some(around) => read(reader, &reader.disk.find(&around, Path::new(wanted.name))?.path, depth + 1)?,
                None => {
                    let files = capstan_helm::unpack(&reader.fetcher.chart(&wanted)?.archive).map_err(from_chart)?;
                    parse(reader, &files, &[]).map_err(from_chart)?
                }
            }
        }
    };
    if chart.metadata.name == wanted.name {
        Ok(chart)
    } else {
        Err(invalid(format!("the chart there is called {}", chart.metadata.name)))
    }
}

struct Walk<'a, 'b> {
    reader: &'a Reader<'b>,
    ignore: Ignore,
    files: Vec<File>,
    entries: u64,
}

impl Walk<'_, '_> {
    fn directory(&mut self, directory: &Path, prefix: &str, depth: usize) -> Result<()> {
        let disk = &self.reader.disk;
        if depth > DEPTH {
            return Err(in_file(&disk.name(directory))(invalid("symbolic links form a cycle")));
        }
        for (entry, is_plain) in disk.list_typed(directory)? {
            self.entries += 1;
            limits::TREE_FILES.check(self.entries)?;
            let own = PathBuf::from(entry.path.file_name().unwrap_or_default());
            let name = format!("{prefix}{}", own.to_string_lossy());
            let blamed = |error| in_file(&disk.name(&directory.join(&own)))(error);
            if !is_plain && self.ignore.leaves_out(&name, false) {
                continue;
            }
            let Found { path, is_directory } =
                if is_plain { entry } else { disk.find(directory, &own).map_err(blamed)? };
            match is_directory {
                _ if self.ignore.leaves_out(&name, is_directory) => {}
                true => self.directory(&path, &format!("{name}/"), depth + 1)?,
                false => self.files.push(File::new(name, disk.read(&path).map_err(blamed)?)),
            }
        }
        Ok(())
    }
}

/// The chart with all its dependencies, as an archive.
pub(super) fn pack(chart: &Chart) -> Result<Vec<u8>> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for File { name, content } in chart.to_files() {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        let unfit = |_| hinted(Reason::InvalidSource, format!("{name:?} cannot be packed"), "rename it");
        builder.append_data(&mut header, format!("{}/{name}", chart.metadata.name), &*content).map_err(unfit)?;
    }
    builder.into_inner().and_then(GzEncoder::finish).map_err(from_scratch)
}

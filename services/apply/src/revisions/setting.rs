//! What a revision holds besides its objects: how they were written, and what the set remembered of its charts.

use capstan_api::{
    Error, Reason, Result,
    plan::v1::{self, Mode, Options},
};
use capstan_helm::keep::{Holder, Memory};
use capstan_state::history::{Entry, IgnoreRule, Setting};

/// As they are stored.
const MODES: [(Mode, &str); 5] = [
    (Mode::MergePatch, "MergePatch"),
    (Mode::StrategicMergePatch, "StrategicMergePatch"),
    (Mode::AdditiveMergePatch, "AdditiveMergePatch"),
    (Mode::Replace, "Replace"),
    (Mode::EnsureExists, "EnsureExists"),
];

/// The setting of a run. Of the generated values in `charts`, it has those of the `entries` in the namespace `home`.
pub fn of(options: &Options, charts: &[u8], entries: &[Entry], home: &str) -> Result<Setting> {
    let rule = |v1::IgnoreRule { kind, namespace, name, paths, managers }| IgnoreRule {
        kind,
        namespace,
        name,
        paths,
        managers,
    };
    let is_at_home = |holder: &Holder<'_>| holder.namespace == home && entries.iter().any(|entry| holds(entry, holder));
    let charts = if charts.is_empty() { Vec::new() } else { memory(charts)?.narrowed(is_at_home).to_bytes() };
    Ok(Setting {
        mode: MODES.iter().find(|(mode, _)| *mode == options.mode()).map_or("", |(_, name)| name).into(),
        ignore: options.ignore.iter().cloned().map(rule).collect(),
        charts: String::from_utf8_lossy(&charts).into(),
    })
}

/// The options of a rollback to `earlier`. A field that the `present` revision leaves alone is left alone too.
pub fn options(mut asked: Options, earlier: &Setting, present: &Setting) -> Options {
    if let Some((mode, _)) = MODES.iter().find(|(_, name)| *name == earlier.mode && asked.mode() == Mode::Unspecified) {
        asked.set_mode(*mode);
    }
    for IgnoreRule { kind, namespace, name, paths, managers } in earlier.ignore.iter().chain(&present.ignore).cloned() {
        let rule = v1::IgnoreRule { kind, namespace, name, paths, managers };
        if !asked.ignore.contains(&rule) {
            asked.ignore.push(rule);
        }
    }
    asked
}

/// What the set remembers of its charts once the `restored` objects are as `earlier` has them.
pub fn charts(present: &[u8], earlier: &Setting, restored: &[&Entry]) -> Result<Vec<u8>> {
    if earlier.charts.is_empty() {
        return Ok(Vec::new());
    }
    let earlier =
        memory(earlier.charts.as_bytes())?.narrowed(|holder| restored.iter().any(|entry| holds(entry, holder)));
    Ok(memory(present)?.reverted_to(earlier).to_bytes())
}

fn holds(entry: &Entry, holder: &Holder<'_>) -> bool {
    entry.kind == holder.kind && entry.namespace == holder.namespace && holder.is_named(&entry.name)
}

fn memory(bytes: &[u8]) -> Result<Memory> {
    Memory::read(bytes).map_err(|error| Error::new(Reason::Misconfigured, error.to_string()))
}

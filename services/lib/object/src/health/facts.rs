//! What the cluster tells of an object's kind and surroundings.

use serde_json::Value;

use crate::{meta::items, references::text};

/// What a verdict depends on besides the object.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// What the object's kind promises to report.
    pub promise: Promise,
    /// The claim's class binds a volume only once a Pod uses it.
    pub binds_late: bool,
    /// The object is a hook, so a Pod must end and not only be ready.
    pub hook: bool,
}

/// The status that a custom kind's Ready or Available column shows, and that is therefore waited for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Promise {
    /// There is no such column. Objects of the kind may never get a status.
    #[default]
    Nothing,
    /// The column shows some field of the status.
    Status,
    /// The column shows the condition of this type.
    Condition(String),
}

impl Promise {
    /// Reads printer columns: those of a version of a CRD, or the `columnDefinitions` of a Table, which lack the path.
    pub fn of(columns: &Value) -> Self {
        let reports = |column: &&Value| ["ready", "available"].contains(&text(&column["name"]).to_lowercase().as_str());
        let paths: Vec<&str> = items(columns).iter().filter(reports).map(|column| text(&column["jsonPath"])).collect();
        // As in `.status.conditions[?(@.type=="Ready")].status`.
        let shown = |path: &&str| Some(path.strip_prefix(".status.conditions[")?.split(['"', '\'']).nth(1)?.to_owned());
        match paths.iter().find_map(shown) {
            Some(condition) => Self::Condition(condition),
            None if paths.iter().any(|path| path.is_empty() || path.starts_with(".status")) => Self::Status,
            None => Self::Nothing,
        }
    }
}

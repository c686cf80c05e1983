//! Merging configurations without doing any merge twice.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::Config;
use crate::error::Result;

/// Both inputs of a merge, kept alive so that their addresses stay theirs, and its result.
type Merged = (Option<Arc<Config>>, Arc<Config>, Arc<Config>);

/// Merges configurations, each pair once: nearly every kustomization repeats the merge of the one beside it.
#[derive(Default)]
pub(crate) struct Merger(Mutex<HashMap<(usize, usize), Merged>>);

impl Merger {
    pub(crate) fn merge(&self, into: &mut Option<Arc<Config>>, more: &Arc<Config>) -> Result {
        if Arc::ptr_eq(more, into.as_ref().unwrap_or(Config::builtin())) {
            into.get_or_insert_with(|| more.clone());
            return Ok(());
        }
        let key = (into.as_ref().map_or(0, |config| Arc::as_ptr(config).addr()), Arc::as_ptr(more).addr());
        if let Some((.., merged)) = self.0.lock().get(&key) {
            *into = Some(merged.clone());
            return Ok(());
        }
        let mut merged = into.as_deref().cloned().unwrap_or_default();
        merged.merge(Config::clone(more))?;
        let merged =
            into.iter().chain([more]).find(|known| ***known == merged).cloned().unwrap_or_else(|| Arc::new(merged));
        self.0.lock().insert(key, (into.replace(merged.clone()), more.clone(), merged));
        Ok(())
    }
}

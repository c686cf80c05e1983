//! Which answers about files differ between two revisions.

use foldhash::HashSet;

use super::snapshot::{Item, Snapshot, ancestors, split};

/// Both revisions are known before anything is rendered. So a render need not keep what it has read: each read is
/// looked up here, and a render none of whose reads differ serves for both.
#[derive(Default)]
pub(crate) struct Changes {
    /// The paths that come, go, change their type or lead elsewhere.
    pub reshaped: HashSet<Box<str>>,
    /// Those, and the files whose content differs.
    pub changed: HashSet<Box<str>>,
    /// The directories whose listing differs.
    pub relisted: HashSet<Box<str>>,
    /// All that is changed, or has something changed below it.
    pub above: HashSet<Box<str>>,
}

impl Changes {
    pub fn between(base: &Snapshot, head: &Snapshot) -> Self {
        let mut changes = Self::default();
        let new = head.items.keys().filter(|path| base.get(path).is_none()).map(|path| (path, None));
        for (path, old) in base.items.iter().map(|(path, item)| (path, Some(item))).chain(new) {
            let (differs, is_reshaped) = match (old, head.get(path)) {
                (Some(Item::Directory(_)), Some(Item::Directory(_))) => continue,
                (Some(Item::File(old)), Some(Item::File(new))) | (Some(Item::Link(old)), Some(Item::Link(new))) => {
                    let differs = match old.id().zip(new.id()) {
                        Some((old, new)) => old != new,
                        None => base.read(path).ok().is_none_or(|old| head.read(path).ok() != Some(old)),
                    };
                    (differs, matches!(head.get(path), Some(Item::Link(_))))
                }
                (Some(Item::Submodule(old)), Some(Item::Submodule(new))) => (old != new, true),
                _ => (true, true),
            };
            if differs {
                changes.changed.insert(path.clone());
                changes.above.extend(ancestors(path).map(Box::from));
            }
            if differs && is_reshaped {
                changes.reshaped.insert(path.clone());
                changes.relisted.insert(split(path).0.into());
            }
        }
        changes
    }
}

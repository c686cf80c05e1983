//! What the inventory holds at each point of a run.
//!
//! An object is recorded before it is written and dropped only once it is gone, so a kill at any moment leaves no
//! object that the set has made and does not know.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use capstan_api::{
    Error, Fault, Reason, Result,
    build::v1::{Manifest, Releases},
    plan::v1::Action,
};
use capstan_kube::Cluster;
use capstan_object::{Id, SetName};
use capstan_state::inventory::{DestroyHook, Inventory, Member, Role};
use parking_lot::{Mutex, MutexGuard};

use tracing::Instrument;

use super::{runs, task::Task};

/// The inventory as it should be by now, and as it is in the cluster.
pub struct Ledger {
    inventory: Arc<Mutex<Inventory>>,
    stored: Arc<Mutex<Inventory>>,
    /// Held for the time of a write.
    writing: Arc<tokio::sync::Mutex<()>>,
}

impl Ledger {
    /// Enters all that the plan alone tells.
    pub fn new(stored: Inventory, tasks: &[Task]) -> Self {
        // A hook has a task for each run, and only some of them may say that it is a member.
        let (staying, leaving): (Vec<&Task>, Vec<&Task>) = tasks
            .iter()
            .filter(|task| !task.step.shared || task.step.hook_key.is_empty())
            .partition(|task| task.step.member || task.action() == Action::Delete);
        let mut leaving: HashSet<Id> = leaving.into_iter().map(Task::id).collect();
        let mut inventory = stored.clone();
        for task in staying {
            let id = task.id();
            leaving.remove(&id);
            let settled = |known: &Member| task.instruction.is_none() && !known.is_hook();
            if task.step.member && inventory.members.get(&id).is_none_or(settled) {
                inventory.members.insert(id, member(task, task.step.receipt.clone()));
            }
        }
        inventory.members.retain(|id, _| !leaving.contains(id));
        runs::plan(&mut inventory.runs, tasks);
        Self { inventory: Arc::new(inventory.into()), stored: Arc::new(stored.into()), writing: Arc::default() }
    }

    pub fn inventory(&self) -> MutexGuard<'_, Inventory> {
        self.inventory.lock()
    }

    /// The resourceVersion of the stored inventory. Empty if there is none.
    pub fn version(&self) -> String {
        self.stored.lock().version().into()
    }

    pub fn is_unsaved(&self) -> bool {
        *self.inventory() != *self.stored.lock()
    }

    /// Whether there are members or generated values that the stored inventory lacks.
    pub fn has_grown(&self) -> bool {
        let (inventory, stored) = (self.inventory(), self.stored.lock());
        inventory.charts != stored.charts || inventory.members.keys().any(|id| !stored.members.contains_key(id))
    }

    /// Enters a task that has been carried out.
    pub fn settle(&self, task: &Task, receipt: String) {
        runs::settle(&mut self.inventory().runs, task);
        if task.action() == Action::Keep && task.step.member {
            // It is recorded as it was.
        } else if task.step.member {
            self.inventory().members.insert(task.id(), member(task, receipt));
        } else if !task.is_hook() || task.action() == Action::Delete {
            self.inventory().members.remove(&task.id());
        }
    }

    /// Enters what the source's charts have generated, unless another apply has entered other values since the build.
    pub fn keep_releases(&self, releases: &Releases) -> Result<()> {
        if self.stored.lock().charts != releases.previous {
            let fault = Fault::new(
                Reason::ChangedMeanwhile,
                "another apply has changed the set's charts since they were rendered",
            );
            return Err(fault.with_hint("Run the command again.").into());
        }
        self.inventory().charts.clone_from(&releases.pending);
        Ok(())
    }

    /// Enters the source's destroy hooks. A source that is only a `part` of the set leaves the others in place.
    pub fn keep_destroy_hooks(&self, tasks: &[Task], manifests: &[Manifest], part: bool) {
        let hooks = tasks.iter().filter(|task| task.is_destroy_hook());
        let mut positions: Vec<u32> = hooks.filter_map(|task| task.step.manifest).collect();
        positions.dedup();
        let hooks: Vec<_> =
            positions.into_iter().filter_map(|at| manifests.get(at as usize)).map(DestroyHook::from).collect();
        let kept = &mut self.inventory().destroy_hooks;
        kept.retain(|old| part && hooks.iter().all(|new| new.id != old.id));
        kept.extend(hooks);
    }

    /// Enters how many revisions the set is to keep.
    pub fn keep_revisions(&self, limit: u32) {
        let history = &mut self.inventory().history;
        if limit != history.limit() {
            history.limit = Some(limit);
            history.trim();
        }
    }

    /// What enters that spare parts of the history are gone, for a task of its own.
    pub fn forgetter_of_parts(&self) -> impl FnOnce(&BTreeSet<String>) + use<> {
        let inventory = self.inventory.clone();
        move |gone| inventory.lock().history.spare.retain(|part| !gone.contains(part))
    }

    /// Writes the inventory, if it differs from the stored one.
    pub async fn store(&self, cluster: &Cluster, set: &SetName) -> Result<()> {
        let writing = self.writing.clone().lock_owned().await;
        if !self.is_unsaved() {
            return Ok(());
        }
        let (inventory, stored, cluster, set) =
            (self.inventory.clone(), self.stored.clone(), cluster.clone(), set.clone());
        // A write that was given up half way would leave the next one without the version that it has to follow.
        let write = async move {
            let (mut written, _writing) = (inventory.lock().clone(), writing);
            written.write(&cluster, &set).await?;
            inventory.lock().follow(&written);
            *stored.lock() = written;
            Ok(())
        };
        tokio::spawn(write.in_current_span()).await.map_err(|error| Error::new(Reason::Internal, error.to_string()))?
    }

    /// Deletes the stored inventory and its history. If its Namespace `is_going`, it may be gone and cannot be written.
    pub async fn delete(&self, cluster: &Cluster, set: &SetName, is_going: bool) -> Result<()> {
        let _writing = self.writing.lock().await;
        let mut stored = self.stored.lock().clone();
        if is_going {
            stored.history.clear();
        }
        stored.delete(cluster, set).await
    }
}

fn member(task: &Task, receipt: String) -> Member {
    let receipt = Some(receipt).filter(|receipt| !receipt.is_empty());
    let role = if task.is_hook() { Role::Hook } else { Role::Object { receipt } };
    Member { api_version: task.object.api_version.clone(), role }
}

#[cfg(test)]
mod tests {
    use capstan_api::plan::v1::{Change, Instruction, Step};

    use super::*;

    fn task(name: &str, action: Action, member: bool) -> Task {
        let object = Some(Id::new("", "ConfigMap", "shop", name).reference("v1"));
        let instruction = (action != Action::Unchanged).then(Instruction::default);
        let change = Some(Change { object, action: action.into(), ..Change::default() });
        Task::new(Step { change, instruction, member, ..Step::default() })
    }

    #[test]
    fn a_member_enters_before_its_write_and_leaves_after_its_delete() {
        let names = |ledger: &Ledger| ledger.inventory().members.keys().map(|id| id.name.clone()).collect::<Vec<_>>();
        let first =
            Ledger::new(Inventory::default(), &["gone", "old", "other"].map(|name| task(name, Action::Create, true)));
        assert!(first.has_grown());

        let old = task("old", Action::Delete, false);
        let second = Ledger::new(first.inventory().clone(), &[old.clone(), task("gone", Action::Unchanged, false)]);
        assert!(!second.has_grown());
        assert_eq!(names(&second), ["old", "other"]);
        second.settle(&old, String::new());
        assert_eq!(names(&second), ["other"]);
    }
}

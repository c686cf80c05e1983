//! Judges removals together, until no verdict changes.

use std::collections::{HashMap, HashSet};

use capstan_object::{Id, Protection, names_nothing};

use super::{
    census::{Census, Depth, Lists},
    destruction::Doom,
    judge::{Judge, protection},
    removal::{Removal, Route},
    staying::{Needs, Staying},
    users::Users,
    verdict::{Destruction, Verdict},
};
use crate::decide::{
    live::Metadata,
    question::{Known, all},
    snapshot::Snapshot,
};

/// The verdict on each removal. The cluster is asked no more than the removals that are still allowed need.
pub fn review(snapshot: &Snapshot, removals: &[Removal], staying: &Staying) -> Known<Vec<Verdict>> {
    let mut review = Review {
        snapshot,
        removals,
        staying,
        verdicts: vec![Verdict::Allowed(Destruction::default()); removals.len()],
        kept: staying.kept.iter().map(|id| (id.clone(), false)).collect(),
        needs: Needs::default(),
    };
    let mut users = Users::default();
    for depth in [Depth::Itself, Depth::Members, Depth::Claims, Depth::All] {
        let open: Vec<_> = review.open().map(|index| &removals[index]).collect();
        if open.is_empty() {
            break;
        }
        if depth == Depth::Members {
            users = Users::of(snapshot, open.iter().copied())?;
        }
        let lists = Lists::of(snapshot, &open, depth)?;
        let members = snapshot.live.iter().map(|live| &live.metadata).filter(|_| depth > Depth::Itself);
        let known = users.objects.iter().chain(members).chain(removals.iter().map(|removal| &removal.object));
        let census = Census::new(lists.objects().chain(known));
        if depth == Depth::All {
            review.add_strangers(&census, &Doom::new(snapshot, &census, depth, &open))?;
        }
        review.settle(&census, &lists, &users, depth)?;
    }
    Ok(review.verdicts)
}

struct Review<'a> {
    snapshot: &'a Snapshot,
    removals: &'a [Removal],
    staying: &'a Staying,
    verdicts: Vec<Verdict>,
    kept: HashMap<Id, bool>,
    needs: Needs,
}

impl Review<'_> {
    /// The removals that are still allowed.
    fn open(&self) -> impl Iterator<Item = usize> {
        (0..self.verdicts.len()).filter(|&index| matches!(self.verdicts[index], Verdict::Allowed(_)))
    }

    /// Adds the needs of what is marked to be kept beside something that is doomed, and is none of the set's.
    fn add_strangers(&mut self, census: &Census<'_>, doom: &Doom<'_>) -> Known<()> {
        let snapshot = self.snapshot;
        let ids = census.objects.iter().map(|object| &object.id);
        let near: HashSet<_> = ids.filter(|id| doom.includes(id)).map(|id| id.namespace.as_str()).collect();
        let counts = |object: &&Metadata| {
            let id = &object.id;
            let is_near = !id.namespace.is_empty() && near.contains(id.namespace.as_str());
            let is_ours = snapshot.objects.contains(id) || snapshot.inventory.members.contains_key(id);
            let may_need = !names_nothing(id) && !id.is_secret() && !object.terminating;
            protection(object) == Protection::Always && is_near && may_need && !is_ours
        };
        let read = |object: &Metadata| {
            let resource = snapshot.discovery.readable(&object.api_version, &object.id.kind)?;
            Some(snapshot.read(resource, &object.id, 0))
        };
        let readings = all(census.objects.iter().copied().filter(counts).filter_map(read))?;
        readings.into_iter().flatten().flatten().for_each(|live| self.needs.add_live(&live));
        Ok(())
    }

    fn settle(&mut self, census: &Census<'_>, lists: &Lists, users: &Users, depth: Depth) -> Known<()> {
        let Self { snapshot, removals, staying, .. } = *self;
        let is_other =
            |object: &&Metadata| object.parent.as_ref().is_some_and(|parent| !snapshot.scope.is_own(&parent.id));
        let parents: Vec<_> = census.objects.iter().copied().filter(is_other).collect();
        loop {
            let indices: Vec<_> = self.open().collect();
            let open: Vec<_> = indices.iter().map(|&index| &removals[index]).collect();
            let (doom, owned) =
                (Doom::new(snapshot, census, depth, &open), census.owned_by(itertools::sorted(self.kept.keys())));
            let (kept, needs) = (&self.kept, &self.needs);
            let judge = Judge {
                snapshot,
                depth,
                doom: &doom,
                gaps: &lists.gaps,
                parents: &parents,
                staying,
                users,
                kept,
                needs,
                owned: &owned,
            };
            let verdicts = all(open.iter().map(|removal| judge.verdict(removal)))?;
            let mut is_settled = true;
            for (index, verdict) in indices.into_iter().zip(verdicts) {
                if let Verdict::Refused(objection) = &verdict {
                    is_settled = false;
                    self.keep(&removals[index], objection.releases);
                }
                self.verdicts[index] = verdict;
            }
            if is_settled {
                return Ok(());
            }
        }
    }

    fn keep(&mut self, removal: &Removal, released: bool) {
        let id = &removal.object.id;
        if removal.route == Route::Prune {
            self.kept.insert(id.clone(), released);
            self.snapshot.live.found(id).into_iter().for_each(|live| self.needs.add_live(live));
        }
    }
}

//! Looks for a ground to refuse a removal in all that it destroys.

use std::collections::HashMap;

use capstan_object::{Id, Protection, is_built_in, loss};

use super::{
    census::{Depth, Gap},
    destruction::{Doom, Losses},
    removal::{Removal, Route},
    staying::{Needs, Staying},
    users::Users,
    verdict::{Casualty, Destruction, Ground, Objection, Verdict},
};
use crate::decide::{
    live::Metadata,
    ownership::other_owner,
    question::{Known, all},
    scope::Run,
    snapshot::Snapshot,
};

/// A ground, and the casualty that it is about.
type Finding = Option<(Option<Id>, Ground)>;

/// All that one round of judging knows.
pub struct Judge<'a> {
    pub snapshot: &'a Snapshot,
    pub depth: Depth,
    pub doom: &'a Doom<'a>,
    pub gaps: &'a [Gap],
    /// The parents of other sets.
    pub parents: &'a [&'a Metadata],
    pub staying: &'a Staying,
    pub users: &'a Users,
    /// The members that are kept, those that this review keeps among them, each with whether it leaves the set.
    pub kept: &'a HashMap<Id, bool>,
    /// What those need that this review keeps, and those that strangers have marked to be kept.
    pub needs: &'a Needs,
    /// What the kept members own.
    pub owned: &'a HashMap<&'a Id, &'a Id>,
}

/// The object's own protection. A controller copies the marks of a template to what it stamps out.
pub fn protection(object: &Metadata) -> Protection {
    if loss::is_stamped(&object.id) && object.is_controlled() { Protection::None } else { object.protection }
}

impl Judge<'_> {
    pub fn verdict(&self, removal: &Removal) -> Known<Verdict> {
        let refuse = |(casualty, ground)| Ok(Verdict::Refused(self.objection(removal, casualty, ground)));
        if let Some(ground) = self.of_itself(removal) {
            return refuse((None, ground));
        }
        let losses = self.doom.destroyed_by(removal, self.staying)?;
        let protected = all(losses
            .objects
            .iter()
            .map(|(object, _)| Ok(self.protects(removal, object)?.map(|ground| (Some(object.id.clone()), ground)))))?;
        let finding = protected.into_iter().flatten().next();
        let destruction = self.destruction(removal, &losses);
        let finding = (finding.or_else(|| self.blind(removal, &losses)))
            .or_else(|| self.costly(removal, &losses))
            .or_else(|| unforeseen(removal, &losses, &destruction));
        finding.map_or(Ok(Verdict::Allowed(destruction)), refuse)
    }

    fn objection(&self, removal: &Removal, casualty: Option<Id>, ground: Ground) -> Objection {
        // What can never be deleted leaves the set with its destroy; what only lacks consent waits for another.
        let is_for_good = match &ground {
            Ground::Kept | Ground::System => true,
            Ground::NeededBy(id) | Ground::PartOf(id) => self.kept.get(id) == Some(&true),
            _ => false,
        };
        let releases = is_for_good && casualty.is_none() && self.snapshot.scope.run == Run::Destroy;
        Objection { casualty, ground, by_update: removal.route == Route::Update, releases }
    }

    /// The ground that lies in the removal's own object.
    fn of_itself(&self, removal: &Removal) -> Option<Ground> {
        let (object, route, consent) = (&removal.object, removal.route, self.snapshot.scope.consents.data_loss);
        // A hook that holds data need not be deleted at all, so no consent is taken to mean that.
        let loss = || removal.loss.filter(|_| !consent || route == Route::Rerun).map(Ground::Data);
        if route == Route::Update {
            return loss();
        }
        let desired = self.snapshot.objects.get(&object.id).map(|desired| desired.desired.directives.protection);
        let marked = self.by_marks(&object.id, object.protection.max(desired.unwrap_or_default()));
        if object.terminating {
            return marked.filter(|_| route == Route::Prune);
        }
        let unconfirmed = (object.protection.max(desired.unwrap_or_default()) == Protection::UntilApproved && !consent)
            .then_some(Ground::Unconfirmed);
        let is_missed = matches!(route, Route::Prune | Route::CleanUp);
        let needed = || self.needed(&object.id, &object.id).filter(|_| is_missed);
        let part =
            || removal.cluster.clone().filter(|cluster| route == Route::Prune && self.kept.contains_key(cluster));
        let used = || self.used(&object.id).filter(|_| route == Route::Prune);
        marked.or(unconfirmed).or_else(loss).or_else(needed).or_else(|| part().map(Ground::PartOf)).or_else(used)
    }

    fn by_marks(&self, id: &Id, protection: Protection) -> Option<Ground> {
        let scope = &self.snapshot.scope;
        let is_home = || scope.run == Run::Apply && scope.set.as_ref().is_some_and(|set| set.namespace() == id.name);
        if protection == Protection::Always {
            Some(Ground::Kept)
        } else if id.is_namespace() && (id.name == "default" || id.name.starts_with("kube-")) {
            Some(Ground::System)
        } else {
            (id.is_namespace() && is_home()).then_some(Ground::Home)
        }
    }

    /// What stays and cannot do without the object. That which is removed has no say in it.
    fn needed(&self, id: &Id, removed: &Id) -> Option<Ground> {
        let needed = self.staying.needs.of(id).chain(self.needs.of(id)).find(|by| *by != removed);
        needed.cloned().map(Ground::NeededBy).or_else(|| Some(Ground::PartOf((*self.owned.get(id)?).clone())))
    }

    fn used(&self, id: &Id) -> Option<Ground> {
        if let Some((hidden, _)) = self.users.unlisted(self.snapshot, id) {
            return Some(Ground::Blind(format!(
                "may still be used by {}, which cannot be listed",
                hidden.resource.plural
            )));
        }
        self.users.needs.of(id).find(|user| !self.doom.includes(user)).cloned().map(Ground::UsedBy)
    }

    /// Why an object must not go with another, whatever the consent.
    fn protects(&self, removal: &Removal, object: &Metadata) -> Known<Option<Ground>> {
        let (Snapshot { scope, objects, inventory, .. }, id) = (self.snapshot, &object.id);
        let is_member = inventory.members.contains_key(id);
        let stays = match objects.contains(id) {
            true => scope.run == Run::Apply,
            false => is_member && (!self.staying.leaving.contains(id) || self.kept.contains_key(id)),
        };
        let is_parent = object.parent.is_some() && !object.is_controlled();
        let ground = (self.by_marks(id, protection(object)).or(stays.then_some(Ground::Stays)))
            .or(is_parent.then_some(Ground::Inventory))
            .or_else(|| self.needed(id, &removal.object.id).filter(|_| !loss::is_automatic(id)));
        let has_copies = !object.delivered && (object.is_controlled() || loss::is_automatic(id));
        if ground.is_some() || is_member || has_copies {
            return Ok(ground);
        }
        Ok(other_owner(self.snapshot, object)?.map(Ground::BelongsTo))
    }

    /// What cannot be seen counts as present: in a Namespace or a CRD, and wherever a list has merely failed.
    fn blind(&self, removal: &Removal, losses: &Losses<'_>) -> Finding {
        let own = removal.reaches_others().then_some(&removal.object.id).filter(|_| removal.route != Route::Update);
        let holds = |id: &Id, gap: &Gap| match id.name.split_once('.').filter(|_| id.is_crd()) {
            Some((plural, group)) => {
                gap.resource.group == group && ["", plural].contains(&gap.resource.plural.as_str())
            }
            None => id.is_namespace() && gap.hides(&id.name),
        };
        let mut containers = own.into_iter().chain(losses.objects.iter().map(|(object, _)| &object.id));
        let hidden = containers.find_map(|id| self.gaps.iter().find(|gap| holds(id, gap)));
        let words = |verb, gap: &Gap| {
            format!("may {verb} {} that must stay, and they cannot be listed: {}", gap.name(), gap.error)
        };
        let unserved =
            own.filter(|_| removal.unserved).map(|_| "serves no version, so its objects cannot be listed".into());
        let failed = || self.gaps_of(removal).find(|gap| !gap.is_lasting()).map(|gap| words("own", gap));
        Some((None, Ground::Blind(hidden.map(|gap| words("hold", gap)).or(unserved).or_else(failed)?)))
    }

    /// What only `--allow-data-loss` permits.
    fn costly(&self, removal: &Removal, losses: &Losses<'_>) -> Finding {
        if self.snapshot.scope.consents.data_loss {
            return None;
        }
        let costs = |&(object, derived): &(&Metadata, bool)| {
            let unconfirmed = (protection(object) == Protection::UntilApproved).then_some(Ground::Unconfirmed);
            let data = loss::kind_holds_data(&object.id).filter(|_| !derived).map(Ground::Data);
            Some((Some(object.id.clone()), unconfirmed.or(data)?))
        };
        let fields = || (!losses.fields.is_empty()).then(|| Ground::Fields(losses.fields.clone()));
        let unlisted = |error| {
            Ground::Doubt(format!("drops fields, and the objects that may have them cannot be listed: {error}"))
        };
        let own =
            || fields().or(losses.unlisted.as_ref().map(unlisted)).or_else(|| self.doubt(removal).map(Ground::Doubt));
        losses.objects.iter().find_map(costs).or_else(|| Some((None, own()?)))
    }

    /// What a caller may not list counts as owned where that is likely: claims by a custom resource, and the members
    /// that another set is known to have there.
    fn doubt(&self, removal: &Removal) -> Option<String> {
        let id = &removal.object.id;
        let is_hook = matches!(removal.route, Route::Rerun | Route::CleanUp);
        let has = |list: &str, word: &str| list.split(',').any(|own| own == word);
        self.gaps_of(removal).find_map(|gap| {
            if gap.resource.kind == "PersistentVolumeClaim" && !is_built_in(&id.group) {
                return Some("may own claims, which cannot be listed".into());
            }
            let kind = format!("{}.{}", gap.resource.kind, gap.resource.group);
            let has_such = |object: &&&Metadata| {
                let is_near = |namespaces: &str| {
                    id.namespace.is_empty() || object.id.namespace == id.namespace || has(namespaces, &id.namespace)
                };
                object
                    .parent
                    .as_ref()
                    .is_some_and(|parent| has(&parent.kinds, kind.trim_end_matches('.')) && is_near(&parent.namespaces))
            };
            let parent = self.parents.iter().find(has_such).filter(|_| !is_hook)?;
            Some(format!("may own {} of the set in {}, which cannot be listed", gap.name(), parent.id))
        })
    }

    /// The gaps in which dependents of the removal's object could be.
    fn gaps_of(&self, removal: &Removal) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(|gap| removal.reaches_others() && gap.hides(&removal.object.id.namespace))
    }

    fn destruction(&self, removal: &Removal, losses: &Losses<'_>) -> Destruction {
        // Only the last depth is ever shown.
        if self.depth < Depth::All {
            return Destruction::default();
        }
        let casualty = |&(object, derived): &(&Metadata, bool)| Casualty {
            id: object.id.clone(),
            api_version: object.api_version.clone(),
            bound: !derived && !self.staying.leaving.contains(&object.id),
        };
        let mut objects: Vec<_> = losses.objects.iter().map(casualty).collect();
        objects.sort_by_key(|casualty| !casualty.bound);
        Destruction { objects, fields: losses.fields.clone(), unseen: self.gaps_of(removal).map(Gap::name).collect() }
    }
}

fn unforeseen(removal: &Removal, losses: &Losses<'_>, destruction: &Destruction) -> Finding {
    let foreseen = removal.foreseen.as_ref()?;
    let is_new = |object: &&Metadata| foreseen.made_by_apply && object.created >= removal.object.created;
    let made: Vec<_> =
        losses.objects.iter().map(|(object, _)| *object).filter(is_new).map(|object| object.id.to_string()).collect();
    let what = destruction.bound().find(|item| !foreseen.items.contains(item) && !made.contains(item))?;
    Some((None, Ground::Unforeseen(what)))
}

//! Pairs the objects of the base with those of the head.

use std::collections::HashMap;

use capstan_object::Id;
use serde_json::Value;

use super::{
    fate::Fate,
    owners::{BASE, HEAD, Owner, Owners, id_of},
    pair::{Pair, State},
};

/// An entry point, a cluster, and an object there.
type Key<'a> = (&'a str, &'a str, Id);

fn key<'a>(owner: &'a Owner, id: Id) -> Key<'a> {
    (&owner.about.entry, &owner.about.cluster, id)
}

/// Who has each object, in the base and in the head.
pub struct Holders<'a> {
    owners: &'a Owners,
    places: HashMap<Key<'a>, usize>,
    states: Vec<[Vec<State<'a>>; 2]>,
}

impl<'a> Holders<'a> {
    pub fn of(owners: &'a Owners) -> Self {
        let mut holders = Self { owners, places: HashMap::new(), states: Vec::new() };
        let both = owners.latest().flat_map(|owner| [Some(owner), owners.twin(owner)]).flatten();
        for (owner, manifest) in both.flat_map(|owner| owner.manifests.iter().map(move |manifest| (owner, manifest))) {
            let mut id = manifest.object.as_ref().map(id_of).unwrap_or_default();
            if id.name.is_empty() {
                id.name = capstan_object::meta::text(&State { owner, manifest }.body(), "generateName").into();
            }
            let place = *holders.places.entry(key(owner, id)).or_insert(holders.states.len());
            holders.states.resize_with(holders.states.len().max(place + 1), Default::default);
            holders.states[place][owner.side()].push(State { owner, manifest });
        }
        holders
    }

    /// The states of the declaration of `owner`, or of another object beside it.
    pub fn beside(&self, owner: &'a Owner, id: Id) -> Option<[Option<State<'a>>; 2]> {
        let states = &self.states[*self.places.get(&key(self.owners.parent(owner)?, id))?];
        Some(states.each_ref().map(|states| states.first().copied()))
    }

    pub fn fate(&self) -> Fate<'a> {
        let declaration = |owner: &'a Owner| -> Option<(&str, [Option<Value>; 2])> {
            Some((&owner.about.id, self.beside(owner, id_of(&owner.object))?.map(|state| state.map(State::body))))
        };
        Fate { owners: self.owners, declarations: self.owners.latest().filter_map(declaration).collect() }
    }

    /// The pairs that may differ, by owner.
    pub fn pairs(&self) -> Vec<Pair<'a>> {
        let mut pairs: Vec<_> = self.states.iter().flat_map(pair_up).collect();
        let generated = |State { owner, manifest }: State<'a>| {
            let id = Id { name: manifest.generated_name.clone(), ..id_of(manifest.object.as_ref()?) };
            (!id.name.is_empty()).then(|| key(owner, id))
        };
        let gone = pairs
            .iter()
            .filter(|pair| pair.after.is_none())
            .filter_map(|pair| Some((generated(pair.before?)?, pair.before?)));
        let gone: HashMap<_, _> = gone.collect();
        for pair in pairs.iter_mut().filter(|pair| pair.before.is_none()) {
            pair.predecessor = pair.after.and_then(generated).and_then(|key| gone.get(&key).copied());
        }
        let order: HashMap<_, _> = self.owners.latest().map(|owner| owner.about.id.as_str()).zip(0..).collect();
        pairs.sort_by_cached_key(|pair| {
            pair.latest().and_then(|state| order.get(state.owner.about.id.as_str()).copied())
        });
        pairs
    }
}

/// Several owners may have one object, as they often do a Namespace. It exists while any of them does.
fn pair_up<'a>(states: &[Vec<State<'a>>; 2]) -> Vec<Pair<'a>> {
    let twin = |state: &State<'_>, side: usize| {
        states[side].iter().find(|it| it.owner.about.id == state.owner.about.id).copied()
    };
    let pair = |before, after| Pair { before, after, predecessor: None };
    let stayed = states[HEAD].iter().filter_map(|after| Some((twin(after, BASE)?, *after)));
    let mut changed = stayed.filter(|(before, after)| before.manifest.text != after.manifest.text);
    let left = states[BASE].iter().find(|state| twin(state, HEAD).is_none()).copied();
    let came = states[HEAD].iter().find(|state| twin(state, BASE).is_none()).copied();
    let moved = match (left, came) {
        (None, None) => None,
        // One more owner has it, and it has left none.
        (None, Some(came)) => {
            Some(pair(states[BASE].first().map(|known| State { owner: came.owner, ..*known }), Some(came)))
        }
        (left, came) => Some(pair(left, came.or(states[HEAD].first().copied()))),
    };
    changed.next().map(|(before, after)| pair(Some(before), Some(after))).into_iter().chain(moved).collect()
}

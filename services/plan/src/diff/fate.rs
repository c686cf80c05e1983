//! What an owner's tool does with an object. Capstan's own guards have no say here.

use std::collections::HashMap;

use capstan_api::build::v1::Tool;
use capstan_object::{
    Id,
    delivery::{self, Event},
};
use serde_json::Value;

use super::owners::{BASE, HEAD, Owner, Owners};

/// Why an object that has left its source is not deleted.
pub enum Spared {
    /// For good.
    Kept(String),
    /// For now.
    Held(String),
}

pub struct Fate<'a> {
    pub owners: &'a Owners,
    /// The states in the base and in the head of the declarations that differ, by the `id` of their owners.
    pub declarations: HashMap<&'a str, [Option<Value>; 2]>,
}

fn given(setting: &str) -> Option<&str> {
    Some(setting).filter(|setting| !setting.is_empty())
}

impl Fate<'_> {
    /// Why `owner`, of the head, applies nothing of the change.
    fn stops(&self, owner: &Owner) -> Option<String> {
        if let Some(setting) = given(&owner.policy.suspended) {
            return Some(format!("its {} is suspended ({setting})", owner.object.kind));
        } else if let Some(why) = given(&owner.about.unnoticed) {
            return Some(why.into());
        }
        // Its files reach it whatever its parent does, and its declaration does not.
        let [before, after] = self.declarations.get(owner.about.id.as_str())?;
        let after = after.as_ref().filter(|_| before.is_none() || !owner.about.files_touched)?;
        let event = if before.is_some() { Event::Update } else { Event::Create };
        self.holds(self.owners.parent(owner)?, after, "", event)?;
        Some(format!("the change to its {} is held", owner.object.kind))
    }

    /// Why `owner` does not write `object`, which comes from `file`.
    pub fn holds(&self, owner: &Owner, object: &Value, file: &str, event: Event) -> Option<String> {
        let (tool, policy) = (owner.about.tool(), &owner.policy);
        let is_upgraded = || tool == Tool::FluxHelm && delivery::is_in_crds(file) && self.owners.twin(owner).is_some();
        let setting = match event {
            Event::Create if is_upgraded() => &policy.skips_definitions,
            Event::Create => "",
            _ if tool == Tool::FluxHelm && delivery::is_in_crds(file) => &policy.keeps_definitions,
            _ => &policy.only_creates,
        };
        let setting = || given(setting).map(String::from).or_else(|| delivery::mark(tool, object, event));
        self.stops(owner).or_else(|| Some(format!("is not applied ({})", setting()?)))
    }

    pub fn recreates(owner: &Owner, object: &Value) -> bool {
        owner.policy.recreates || delivery::mark(owner.about.tool(), object, Event::Replace).is_some()
    }

    /// Whether `object` stays although it has left `owner`, of the base.
    pub fn spares(&self, owner: &Owner, object: &Value, file: &str) -> Option<Spared> {
        let (tool, kind) = (owner.about.tool(), &owner.object.kind);
        let (event, setting) = match self.owners.get(HEAD, &owner.about.id) {
            Some(now) => match self.stops(now) {
                Some(why) => return Some(Spared::Held(why)),
                None => (Event::Prune, &now.policy.keeps),
            },
            None => {
                let declaration =
                    self.declarations.get(owner.about.id.as_str()).and_then(|states| states[BASE].as_ref());
                match declaration.zip(self.owners.parent(owner)).and_then(|(it, parent)| self.spares(parent, it, "")) {
                    Some(Spared::Kept(_)) => return Some(Spared::Kept(format!("its {kind} stays in the cluster"))),
                    Some(Spared::Held(_)) => return Some(Spared::Held(format!("the delete of its {kind} is held"))),
                    None => (Event::Cascade, &owner.policy.orphans),
                }
            }
        };
        let is_definition = tool == Tool::FluxHelm && delivery::is_in_crds(file) && Id::of(object).is_crd();
        let setting = given(setting).or(is_definition.then_some("Helm deletes nothing of crds/")).map(String::from);
        let setting = setting.or_else(|| delivery::mark(tool, object, event))?;
        Some(Spared::Kept(format!("{}, and stays ({setting})", self.departure(owner))))
    }

    /// How an object has left `owner`, of the base.
    pub fn departure(&self, owner: &Owner) -> String {
        match self.owners.get(HEAD, &owner.about.id) {
            Some(_) => "has left the source".into(),
            None => format!("its {} is gone", owner.object.kind),
        }
    }
}

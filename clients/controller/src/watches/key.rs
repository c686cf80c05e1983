//! What is watched, and for whom.

use crate::secrets::SecretName;

/// The objects of a kind in a namespace, or in all if that is empty.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Collection {
    pub group: String,
    pub kind: String,
    pub namespace: String,
}

/// What a set is made from: one object of a collection, or any.
pub struct Input {
    pub collection: Collection,
    pub name: Option<String>,
    /// What its change is to the set.
    pub cause: Cause,
}

impl Input {
    pub fn named(group: &str, kind: &str, namespace: &str, name: &str, cause: Cause) -> Self {
        Self { name: Some(name.into()), cause, ..Self::any(group, kind, namespace) }
    }

    pub fn any(group: &str, kind: &str, namespace: &str) -> Self {
        let collection = Collection { group: group.into(), kind: kind.into(), namespace: namespace.into() };
        Self { collection, name: None, cause: Cause::Due }
    }

    pub fn key(&self, account: &str) -> Key {
        let role = if self.name.is_some() { Role::Named } else { Role::Any };
        Key { account: account.into(), cluster: String::new(), collection: self.collection.clone(), role }
    }
}

/// Why a set is woken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The status of a member has changed.
    Health,
    /// A member has.
    Drift,
    /// A ManifestSet that it depends on has.
    Dependency,
    /// A push has come, or its Flux source has changed. Its own files may well be the same.
    Source,
    /// A set that depends on it has seen another revision of their source.
    Dependent,
    /// An object that gives it variables or values has changed.
    Values,
    /// Its time has come, or something else calls for a whole round.
    Due,
    /// Its ManifestSet has changed.
    Request,
}

/// What the objects of a watch are to the sets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Members,
    Named,
    Any,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub account: String,
    /// Empty for the controller's own.
    pub cluster: String,
    pub collection: Collection,
    pub role: Role,
}

/// What a set listens for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Topic {
    /// What a watch of this account has seen. One account's watches never wake another's sets.
    Seen(String, Sight),
    /// A push that has proof of this Secret's token.
    Push(SecretName),
    /// The ManifestSet of this namespace and name is waited for.
    Awaited(String, String),
}

/// What a watch sees.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Sight {
    /// The members of the set with this ApplySet id.
    Members(String),
    /// Their statuses.
    Statuses(String),
    Input(Collection, Option<String>),
}

/// All that one set is woken for.
pub struct Interests {
    /// The user whom the watches are made as.
    pub account: String,
    /// The ManifestSet's namespace and name.
    pub name: (String, String),
    /// The ApplySet id, which its members are labelled with.
    pub set: String,
    /// Whether it waits for its members' health.
    pub health: bool,
    pub inputs: Vec<Input>,
    pub receiver: Option<SecretName>,
}

impl Interests {
    pub fn topics(&self) -> Vec<(Topic, Cause)> {
        let inputs = self.inputs.iter().map(|it| (Sight::Input(it.collection.clone(), it.name.clone()), it.cause));
        let statuses = self.health.then(|| (Sight::Statuses(self.set.clone()), Cause::Health));
        let sights = inputs.chain(statuses).chain([(Sight::Members(self.set.clone()), Cause::Drift)]);
        (sights.map(|(sight, cause)| (Topic::Seen(self.account.clone(), sight), cause)))
            .chain(self.receiver.clone().map(|secret| (Topic::Push(secret), Cause::Source)))
            .chain([(Topic::Awaited(self.name.0.clone(), self.name.1.clone()), Cause::Dependent)])
            .collect()
    }
}

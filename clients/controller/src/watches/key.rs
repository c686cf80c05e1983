//! What is watched, and for whom.

/// The objects of a kind in a namespace, or in all if that is empty.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Collection {
    pub group: String,
    pub kind: String,
    pub namespace: String,
}

/// What a set is made from: one object of a collection, or any.
pub struct Input(pub Collection, pub Option<String>);

impl Input {
    pub fn named(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self(Self::any(group, kind, namespace).0, Some(name.into()))
    }

    pub fn any(group: &str, kind: &str, namespace: &str) -> Self {
        Self(Collection { group: group.into(), kind: kind.into(), namespace: namespace.into() }, None)
    }

    pub fn role(&self) -> Role {
        if self.1.is_some() { Role::Named } else { Role::Any }
    }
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
    /// The ApplySet id, which its members are labelled with.
    pub set: String,
    pub inputs: Vec<Input>,
}

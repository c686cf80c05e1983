//! What the guard says about a removal.

use std::{collections::BTreeSet, fmt};

use capstan_object::{Id, Path};
use itertools::Itertools;

/// How many lost fields an objection names.
const NAMED: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Allowed(Destruction),
    Refused(Objection),
}

/// What a removal destroys besides its own object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Destruction {
    /// Those that an approval binds come first.
    pub objects: Vec<Casualty>,
    pub fields: Vec<LostField>,
    /// The resources that could not be listed to see whether they have more.
    pub unseen: BTreeSet<String>,
}

/// An object that goes with another.
#[derive(Clone, Debug, PartialEq)]
pub struct Casualty {
    pub id: Id,
    pub api_version: String,
    /// Whether an approval binds it. It does not bind what controllers replace, nor what has a step of its own.
    pub bound: bool,
}

/// A field of a stored object.
#[derive(Clone, Debug, PartialEq)]
pub struct LostField {
    pub id: Id,
    pub api_version: String,
    pub path: Path,
}

impl Destruction {
    pub fn extend(&mut self, more: Self) {
        self.objects.extend(more.objects);
        self.fields.extend(more.fields);
        self.unseen.extend(more.unseen);
    }

    /// Each thing that an approval binds, in words.
    pub fn bound(&self) -> impl Iterator<Item = String> {
        let objects = self.objects.iter().filter(|object| object.bound).map(|object| object.id.to_string());
        objects.chain(self.fields.iter().map(LostField::to_string))
    }
}

/// Why a removal must not be carried out. As text, it is a predicate of the removal's object.
#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    /// The object that the ground is about, unless that is the removal's own.
    pub casualty: Option<Id>,
    pub ground: Ground,
    /// Whether the removal is an update, and so leaves its own object.
    pub by_update: bool,
    /// Whether the object leaves its set, because it could never be deleted and the set is destroyed.
    pub releases: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ground {
    Kept,
    System,
    /// The Namespace of the set's own inventory.
    Home,
    /// It is in the source, or a member that is not deleted.
    Stays,
    Inventory,
    BelongsTo(String),
    NeededBy(Id),
    PartOf(Id),
    UsedBy(Id),
    /// Its marks ask for a confirmation.
    Unconfirmed,
    Data(&'static str),
    Fields(Vec<LostField>),
    /// What cannot be listed, and may be in danger.
    Doubt(String),
    /// What cannot be listed, and that no consent can answer for.
    Blind(String),
    /// What has come to be destroyed too since the plan.
    Unforeseen(String),
}

impl Objection {
    /// Whether `--allow-data-loss` is the answer to it.
    pub fn needs_consent(&self) -> bool {
        matches!(self.ground, Ground::Unconfirmed | Ground::Data(_) | Ground::Fields(_) | Ground::Doubt(_))
    }

    /// Whether it rests on what is known, and not on what could not be seen.
    pub fn is_certain(&self) -> bool {
        !matches!(self.ground, Ground::Doubt(_) | Ground::Blind(_))
    }

    /// The objection, and how to lift it if that can be done.
    pub fn with_remedy(&self) -> String {
        format!("{self}{}", if self.needs_consent() { ", so it goes only with --allow-data-loss" } else { "" })
    }
}

impl fmt::Display for LostField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the field {} of {}", self.path, self.id)
    }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(id) = &self.casualty {
            write!(f, "would take {id} with it, which ")?;
        }
        match &self.ground {
            Ground::Kept => f.write_str("is marked to be kept"),
            Ground::System => f.write_str("is a Namespace of the system"),
            Ground::Home => f.write_str("holds the inventory of the set"),
            Ground::Stays => f.write_str("stays"),
            Ground::Inventory => f.write_str("is the inventory of another set"),
            Ground::BelongsTo(owner) => write!(f, "belongs to {owner}"),
            Ground::NeededBy(id) => write!(f, "is needed by {id}, which stays"),
            Ground::PartOf(id) => write!(f, "is a part of {id}, which stays"),
            Ground::UsedBy(id) => write!(f, "has been replaced, but {id} still uses it"),
            Ground::Unconfirmed => f.write_str("is marked to be deleted only when that is confirmed"),
            Ground::Data(loss) => f.write_str(loss),
            Ground::Fields(fields) => {
                write!(f, "has no place for {}", fields.iter().take(NAMED).join(", "))?;
                fields.len().checked_sub(NAMED + 1).map_or(Ok(()), |more| write!(f, " and {} more", more + 1))
            }
            Ground::Doubt(what) | Ground::Blind(what) => f.write_str(what),
            Ground::Unforeseen(what) => write!(f, "would now take {what} with it, which was not in the plan"),
        }
    }
}

//! All that a template can learn of the world, and all that differs from one run to the next.

use jiff::Timestamp;

use crate::{Recipe, Result, Str, Value};

/// The place in a file's text of a call. It is the same each time that the call is reached in one set of templates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallSite {
    pub(crate) file: u32,
    pub(crate) offset: u32,
}

/// The arguments of `lookup`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Empty for all namespaces, or for none.
    pub namespace: String,
    /// Empty for a list.
    pub name: String,
}

/// Answers for a [`Machine`](crate::Machine).
pub trait Host {
    /// A value as `recipe` describes it: a new one from [`Recipe::make`], or one that was made before.
    fn generate(&mut self, recipe: &Recipe, site: CallSite) -> Result<Str>;

    /// An object or a list of them, if there is one.
    fn lookup(&mut self, _lookup: &Lookup) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Whether the templates have been given a secret, which text that they compute may then hold.
    fn has_told_secrets(&self) -> bool {
        false
    }
}

/// A host with no cluster and no memory: every value is new.
#[derive(Default)]
pub struct Fresh(());

impl Host for Fresh {
    fn generate(&mut self, recipe: &Recipe, _: CallSite) -> Result<Str> {
        recipe.make(Timestamp::now())
    }
}

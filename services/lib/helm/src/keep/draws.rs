//! Answers the calls of random and time functions during one render of a source.

use std::{collections::BTreeMap, sync::Arc};

use capstan_template::{CallSite, Error, Recipe, Result, Str};
use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;

/// One call. It is the same call in each render of one source, and means nothing beyond them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct CallId {
    pub release: u64,
    pub site: CallSite,
    pub turn: u32,
}

/// A call that has been answered.
#[derive(Clone)]
pub(super) struct Call {
    pub id: CallId,
    /// Its place among the calls of its release.
    pub order: usize,
    pub revision: u32,
    pub kind: &'static str,
    pub inputs: Option<String>,
    pub value: Str,
    /// Whether the value was made just now.
    pub is_new: bool,
}

/// What a call is to give.
#[derive(Clone)]
pub(super) enum Answer {
    New,
    /// A value from before, unless the call's inputs show it to be wrong.
    Old(Str, Proof),
    /// What this other call gives.
    Same(CallId),
    /// It lands nowhere, so it need not be real.
    Unused,
}

/// How an old value is known to fit its call's inputs.
#[derive(Clone)]
pub(super) enum Proof {
    /// The digest of those that it was made of.
    Inputs(String),
    /// It has to be tried.
    Trial,
    /// The inputs are lost, and it stays whatever they are.
    Waived,
}

#[derive(Default)]
pub(super) enum Mode {
    /// Every value is new.
    #[default]
    Fresh,
    /// Every value is a stand-in. One call's may be another than the usual.
    Sketch {
        attempt: u32,
        varied: Option<(CallId, u32)>,
    },
    Chosen {
        answers: HashMap<CallId, Answer>,
        seed: String,
        copies: HashMap<CallId, Call>,
    },
}

/// Answers the calls of all charts of a source, on any thread. By default every value is new.
#[derive(Clone, Default)]
pub struct Draws(Arc<Mutex<(Mode, BTreeMap<CallId, Call>)>>);

/// Answers the calls of one release.
pub struct Drawer {
    draws: Draws,
    release: u64,
    revision: u32,
    turns: HashMap<CallSite, u32>,
    count: usize,
}

impl Draws {
    /// `release` tells this chart with these values from the others of the source.
    pub fn drawer(&self, release: u64, revision: u32) -> Drawer {
        Drawer { draws: self.clone(), release, revision, turns: HashMap::default(), count: 0 }
    }

    pub(super) fn begin(&self, mode: Mode) {
        *self.0.lock() = (mode, BTreeMap::new());
    }

    /// The calls since [`Draws::begin`], in order.
    pub(super) fn end(&self) -> Vec<Call> {
        let mut calls: Vec<_> = std::mem::take(&mut *self.0.lock()).1.into_values().collect();
        calls.sort_by_key(|call| (call.id.release, call.order));
        calls
    }
}

impl Drawer {
    /// Whether any call has been answered.
    pub fn has_drawn(&self) -> bool {
        self.count > 0
    }

    /// Whether a value that is in use may have been given.
    pub fn has_told_secrets(&self) -> bool {
        self.has_drawn() && matches!(self.draws.0.lock().0, Mode::Chosen { .. })
    }

    /// The value for a call.
    pub fn draw(&mut self, recipe: &Recipe, site: CallSite) -> Result<Str> {
        let turn = self.turns.entry(site).or_default();
        let id = CallId { release: self.release, site, turn: *turn };
        (*turn, self.count) = (*turn + 1, self.count + 1);
        let (mode, calls) = &mut *self.draws.0.lock();
        if let Some(known) = calls.get(&id) {
            return Ok(known.value.clone());
        }
        let inputs = recipe.inputs().map(hex::encode);
        let call = |value, is_new| Call {
            id,
            order: self.count,
            revision: self.revision,
            kind: recipe.kind(),
            inputs: inputs.clone(),
            value,
            is_new,
        };
        let answered = match mode {
            Mode::Fresh => return recipe.make(Timestamp::now()),
            Mode::Sketch { attempt, varied } => {
                let variant = varied.filter(|(varied, _)| *varied == id).map(|(_, variant)| variant);
                call(recipe.sketch(format!("{id:?} {attempt} {variant:?}").as_bytes())?, true)
            }
            Mode::Chosen { answers, seed, copies } => {
                let original = if let Some(Answer::Same(original)) = answers.get(&id) { *original } else { id };
                let fits = |value: &Str, proof: &Proof| match (proof, &inputs) {
                    (_, None) | (Proof::Waived, _) => true,
                    (Proof::Inputs(old), Some(new)) => old == new,
                    (Proof::Trial, _) => recipe.admits(value),
                };
                let answered = match (copies.get(&original), answers.get(&original)) {
                    (Some(first), _) if first.inputs == inputs => call(first.value.clone(), first.is_new),
                    (_, Some(Answer::Old(value, proof))) if fits(value, proof) => call(value.clone(), false),
                    (_, Some(Answer::Unused)) => call(recipe.sketch(format!("{id:?} {seed}").as_bytes())?, false),
                    (_, Some(_)) => call(recipe.make(Timestamp::now())?, true),
                    (_, None) => {
                        return Err(Error::new("a random value decides whether this is called, so it cannot be kept"));
                    }
                };
                copies.entry(original).or_insert_with(|| answered.clone());
                answered
            }
        };
        Ok(calls.entry(id).or_insert(answered).value.clone())
    }
}

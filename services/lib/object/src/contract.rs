//! This crate's types as the contracts have them, and back.

use capstan_api::plan::v1;

use crate::{Instruction, Mode, Path, Phase};

const MODES: [(Mode, v1::Mode); 6] = [
    (Mode::ServerSideApply, v1::Mode::ServerSideApply),
    (Mode::MergePatch, v1::Mode::MergePatch),
    (Mode::StrategicMergePatch, v1::Mode::StrategicMergePatch),
    (Mode::AdditiveMergePatch, v1::Mode::AdditiveMergePatch),
    (Mode::Replace, v1::Mode::Replace),
    (Mode::EnsureExists, v1::Mode::EnsureExists),
];

const PHASES: [(Phase, v1::HookPhase); 6] = [
    (Phase::Before, v1::HookPhase::Before),
    (Phase::During, v1::HookPhase::During),
    (Phase::After, v1::HookPhase::After),
    (Phase::OnFailure, v1::HookPhase::OnFailure),
    (Phase::BeforeDestroy, v1::HookPhase::BeforeDestroy),
    (Phase::AfterDestroy, v1::HookPhase::AfterDestroy),
];

fn sent<T: PartialEq, M: Copy + Default>(table: &[(T, M)], value: &T) -> M {
    table.iter().find(|(own, _)| own == value).map(|(_, message)| *message).unwrap_or_default()
}

fn received<T: Copy, M: PartialEq>(table: &[(T, M)], message: &M) -> Option<T> {
    table.iter().find(|(_, known)| known == message).map(|(own, _)| *own)
}

impl From<v1::Mode> for Mode {
    fn from(mode: v1::Mode) -> Self {
        received(&MODES, &mode).unwrap_or_default()
    }
}

impl From<Phase> for v1::HookPhase {
    fn from(phase: Phase) -> Self {
        sent(&PHASES, &phase)
    }
}

impl Phase {
    /// The phase that a change states, if it is that of a hook.
    pub fn of(change: &v1::Change) -> Option<Self> {
        received(&PHASES, &change.hook())
    }
}

impl From<Instruction> for v1::Instruction {
    fn from(own: Instruction) -> Self {
        let texts = |paths: Vec<Path>| paths.iter().map(Path::to_string).collect();
        Self {
            plural: own.plural,
            mode: sent(&MODES, &own.mode).into(),
            uid: own.uid,
            resource_version: own.resource_version,
            fingerprint: own.fingerprint,
            ignored: texts(own.ignored),
            take_over: own.take_over,
            claimed: texts(own.claimed),
            with_status: own.with_status,
            emptied: texts(own.emptied),
            owners: own.owners,
        }
    }
}

impl From<v1::Instruction> for Instruction {
    fn from(message: v1::Instruction) -> Self {
        let paths = |texts: Vec<String>| texts.iter().filter_map(|text| text.parse().ok()).collect();
        Self {
            mode: message.mode().into(),
            plural: message.plural,
            uid: message.uid,
            resource_version: message.resource_version,
            fingerprint: message.fingerprint,
            ignored: paths(message.ignored),
            take_over: message.take_over,
            claimed: paths(message.claimed),
            with_status: message.with_status,
            emptied: paths(message.emptied),
            owners: message.owners,
        }
    }
}

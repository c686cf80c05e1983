//! `Debug` for the messages that can hold Secret values, so that none reaches a log by accident.

use std::fmt;

use crate::{
    apply::v1::Log,
    build::v1::{Credentials, Decryption, Manifest, Provision, Releases, Source, Values},
};

impl fmt::Debug for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Manifest").field("object", &self.object).finish_non_exhaustive()
    }
}

macro_rules! opaque {
    ($($message:ident),* $(,)?) => {
        $(impl fmt::Debug for $message {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($message)).finish_non_exhaustive()
            }
        })*
    };
}

opaque!(Credentials, Decryption, Log, Provision, Releases, Source, Values);

//! The gRPC contracts of Capstan, and what every service and client needs around them.
//!
//! - [`common`], [`build`], [`plan`] and the other contract modules are generated from `proto/`. Their messages
//!   implement serde as protobuf JSON.
//! - [`Error`] is a list of [`Fault`]s, and the one place where errors become statuses and back.
//! - [`Channel`] carries calls, to a service in this process or to a remote one.
//! - [`Call`] says who is calling and until when, and passes that on to the next service.
//! - [`reply`] writes and reads streamed replies, and [`source`] builds a source for later calls.
//! - [`fleet`] makes a request of one cluster or of many.

mod blocking;
mod call;
mod channel;
pub mod differences;
mod display;
mod error;
mod escape;
pub mod fleet;
mod machines;
mod opaque;
pub mod reply;
mod shared;
pub mod source;
mod timestamp;

pub use blocking::blocking;
pub use call::{Call, Caller, Impersonation};
pub use channel::{Channel, Channels, MAX_REQUEST_BYTES};
pub use common::v1::{Fault, Location, ObjectRef, Reason};
pub use error::{Error, Result};
pub use escape::escaped;
pub use shared::Shared;
pub use timestamp::Timestamp;

/// The encoded `FileDescriptorSet` of all contracts, with their comments, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

macro_rules! contract {
    ($name:ident) => {
        #[doc = concat!("The `capstan.", stringify!($name), "` contract.")]
        pub mod $name {
            /// Version 1.
            #[allow(missing_docs, clippy::all, clippy::unwrap_used)]
            pub mod v1 {
                include!(concat!(env!("OUT_DIR"), "/capstan.", stringify!($name), ".v1.rs"));
                include!(concat!(env!("OUT_DIR"), "/capstan.", stringify!($name), ".v1.serde.rs"));
            }
        }
    };
}

contract!(access);
contract!(apply);
contract!(build);
contract!(common);
contract!(control);
contract!(diff);
contract!(history);
contract!(inspect);
contract!(live);
contract!(plan);

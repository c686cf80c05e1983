//! Capstan's access to the Kubernetes API.
//!
//! - A [`Connector`] reads the kubeconfig once and holds the connections of a process. It gives each call a
//!   [`Cluster`], which acts with the caller's rights and within the caller's deadline.
//! - [`Cluster::send`] makes one [`Request`], with bounded retries. Its failure is an [`ApiError`].
//! - [`Cluster::discover`] tells which [`Resource`] serves a kind.
//! - [`Cluster::list`] and [`Cluster::watch`] read collections.
//! - [`inventory`] is what a set remembers, and [`write`](mod@write) carries out the instructions of a plan.
//!
//! No request or response body is ever logged or quoted in an error.

mod cluster;
mod connector;
mod credentials;
mod dial;
mod discovery;
mod error;
pub mod inventory;
mod kubeconfig;
mod lease;
mod limit;
mod list;
pub mod lock;
mod plugin;
mod record;
mod request;
mod resource;
mod retry;
mod tls;
mod transport;
mod watch;
mod workload;
pub mod write;

pub use cluster::Cluster;
pub use connector::Connector;
pub use discovery::Discovery;
pub use error::{ApiError, Cause};
pub use kubeconfig::KubeOptions;
pub use lease::Lease;
pub use list::{List, Query};
pub use request::{Request, Response};
pub use resource::Resource;
pub use retry::retry_after;
pub use watch::Event;

//! Capstan's access to the Kubernetes API.
//!
//! - A [`Connector`] reads the kubeconfig once and holds the connections of a process. It gives each call a
//!   [`Cluster`], which acts with the caller's rights and within the caller's deadline.
//! - [`Cluster::send`] makes one [`Request`], with bounded retries. Its failure is an [`ApiError`], which
//!   is of one kind of [`Refusal`].
//! - [`Cluster::discover`] tells which [`Resource`] serves a kind.
//! - [`Cluster::list`] and [`Cluster::watch`] read collections.
//! - [`write`](mod@write) carries out the instructions of a plan.
//!
//! No request or response body is ever logged or quoted in an error.

mod cluster;
mod connector;
mod credentials;
mod discovery;
mod error;
mod read;
mod refusal;
mod request;
mod resource;
mod transport;
mod workload;
pub mod write;

pub use cluster::Cluster;
pub use connector::Connector;
pub use credentials::kubeconfig::KubeOptions;
pub use discovery::Discovery;
pub use error::{ApiError, Cause};
pub use read::list::{List, Query};
pub use read::log::{Log, LogPart};
pub use read::watch::Event;
pub use refusal::Refusal;
pub use request::{Request, Response};
pub use resource::Resource;
pub use transport::retry::retry_after;

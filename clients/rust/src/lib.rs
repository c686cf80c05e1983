//! A client of Capstan's gRPC services.
//!
//! The contracts are in [`build`], [`plan`], [`apply`] and [`inspect`]. [`connect`] gives the channel that their
//! generated clients take, and [`directory`] makes a source of local files.
//!
//! ```no_run
//! use capstan_client::{
//!     Credentials, connect, directory,
//!     plan::v1::{PlanRequest, plan_service_client::PlanServiceClient},
//!     reply::Reader,
//! };
//!
//! # async fn plan() -> capstan_client::Result<()> {
//! let credentials = Credentials { token_file: Some("token".into()), ..Credentials::default() };
//! let mut client = PlanServiceClient::new(connect("capstan.example:7443", &credentials)?);
//! let request = PlanRequest { source: Some(directory("deploy", "prod")?), ..PlanRequest::default() };
//! let mut replies = Reader::new(client.plan(request).await)?;
//! while let Some(reply) = replies.next().await? {
//!     println!("{:?}", reply.changes);
//! }
//! # Ok(())
//! # }
//! ```

mod connect;
mod credentials;
mod dial;
mod directory;
mod replicas;

pub use capstan_api::{
    Call, Caller, Channel, Error, Impersonation, Result, apply, build, common, control, inspect, plan, reply,
};
pub use connect::connect;
pub use credentials::Credentials;
pub use directory::directory;

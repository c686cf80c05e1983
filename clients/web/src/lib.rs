//! The web page: one more client of the services. It renders what they say, and decides nothing.
//!
//! - A request passes the `door`, which checks where it comes from and finds its credential.
//! - Each credential has a `session`, whose feeds hold the latest state of the `sources` that its pages read.
//! - The `pages` are whole HTML documents, made of `parts`. The one script fetches a page again when a feed that it has
//!   read changes, and patches the document in place.

mod ahead;
mod app;
mod door;
mod options;
mod pages;
mod parts;
mod routes;
mod session;
mod sources;
mod visit;

use std::sync::Arc;

use capstan_api::{Call, Result};
use capstan_runtime::HttpListener;
use futures::future::OptionFuture;

use self::{
    app::App,
    door::{Keeper, Link},
    session::Sessions,
};
pub use self::{
    options::{Options, SignIn},
    session::Channels,
};

/// Serves the page until `stop` completes.
///
/// A browser that has used a link acts as `own`. `announce` is given each address that a person is to open. `namespace`
/// is one to look in for people who may not look everywhere, or empty.
pub async fn run(
    options: Options,
    (channels, own): (Channels, Call),
    namespace: String,
    announce: impl Fn(&str) + Send + Sync + 'static,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let sign_in = options.sign_in()?;
    let listener =
        HttpListener::bind(&options.listen, options.tls_cert.as_deref().zip(options.tls_key.as_deref())).await?;
    let keeper = match sign_in {
        SignIn::Link => Keeper::Link(Link::new(listener.url(), own, Box::new(announce))?.into()),
        SignIn::Token => {
            announce(&format!("{}/", listener.url()));
            Keeper::Token
        }
    };
    let app = Arc::new(App { keeper, hosts: options.host, sessions: Sessions::new(channels, namespace) });
    let reading = OptionFuture::from(app.keeper.link().map(|link| ahead::read(&app.sessions, link)));
    tokio::select! {
        never = listener.serve(routes::all(app.clone())) => match never {},
        Some(never) = reading => match never {},
        () = stop => Ok(()),
    }
}

//! Every address. A GET changes nothing; each POST is an action.

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderMap, StatusCode},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use tracing::Instrument;

use crate::{
    app::App,
    door,
    pages::{cluster, fleet, lost, rollouts, set, sets},
    parts::assets,
    session::pulse,
    visit::Visit,
};

const MAX_BODY_BYTES: usize = 16 << 10;

pub fn all(app: Arc<App>) -> Router {
    let of_set = |page: &str| format!("/sets/{{namespace}}/{{name}}{page}");
    let of_cluster = |page: &str| format!("/clusters/{{namespace}}/{{name}}{page}");
    Router::new()
        .route("/", get(sets::show))
        .route(&of_set(""), get(set::overview::show))
        .route(&of_set("/object"), get(set::object::show))
        .route(&of_set("/log"), get(set::object::log))
        .route(&of_set("/order"), get(set::order::show))
        .route(&of_set("/drift"), get(set::drift::show))
        .route(&of_set("/history"), get(set::history::show))
        .route(&of_set("/plan"), get(set::plan::show).post(set::plan::approve))
        .route(&of_set("/rollback"), get(set::rollback::show).post(set::rollback::start))
        .route(&of_set("/run"), get(set::run::show))
        .route(&of_set("/{action}"), get(set::steer::show).post(set::steer::act))
        .route("/clusters", get(fleet::show))
        .route(&of_cluster(""), get(cluster::overview::show))
        .route(&of_cluster("/object"), get(cluster::object::show))
        .route(&of_cluster("/scale"), get(cluster::scale::show).post(cluster::scale::act))
        .route("/rollouts", get(rollouts::show))
        .route("/-/changes", get(async |visit: Visit| pulse::stream(visit.session)))
        .route("/-/link", post(redeem))
        .route("/-/sign-out", post(sign_out))
        .route("/-/assets/{name}", get(assets::serve))
        .fallback(lost::show)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(app.clone(), enter))
        .with_state(app)
}

async fn enter(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let (method, path) = (request.method().as_str(), request.uri().path());
    let span = tracing::info_span!(parent: None, "page", otel.name = method, otel.kind = "server", url.path = path);
    door::pass(&app.hosts, request, next).instrument(span).await
}

async fn redeem(State(app): State<Arc<App>>, code: String) -> Response {
    match app.keeper.link().map(|link| link.redeem(&code)) {
        Some(Ok(Some(secret))) => secret.into_response(),
        Some(Err(error)) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        _ => (StatusCode::FORBIDDEN, "This link has been used, or is of an earlier run.").into_response(),
    }
}

/// The body is the browser's secret, if a link has given it one.
async fn sign_out(State(app): State<Arc<App>>, headers: HeaderMap, secret: String) -> StatusCode {
    let credential = app.keeper.admit(&headers);
    app.keeper.link().into_iter().for_each(|link| link.revoke(&secret));
    credential.and_then(|credential| app.sessions.find(&credential)).iter().for_each(|session| session.end());
    StatusCode::NO_CONTENT
}

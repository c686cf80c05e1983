//! A count of each request that is sent, and an audit line for each that could change something.

use std::sync::LazyLock;

use capstan_api::Call;
use http::{Method, StatusCode};
use prometheus::{IntCounterVec, register_int_counter_vec};

use crate::Request;

/// The groups whose resources are questions: creating one stores nothing.
const REVIEWS: [&str; 2] = ["/apis/authentication.k8s.io/", "/apis/authorization.k8s.io/"];

static REQUESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let help = "Requests sent to the API server. Code 0 is no answer.";
    register_int_counter_vec!("capstan_kubernetes_requests_total", help, &["method", "code"]).expect("a valid metric")
});

/// Who asked for a call's requests.
pub(crate) struct Asker {
    user: String,
    acting_as: Option<String>,
}

impl Asker {
    pub fn of(call: &Call) -> Self {
        // With no verified name, it is the user who runs this process or holds its socket.
        let user = call.user.clone().unwrap_or_else(|| "(local)".into());
        let acting_as = call.impersonation.as_ref().map(|other| other.user.clone()).filter(|other| *other != user);
        Self { user, acting_as }
    }
}

/// Reports a request when it is dropped: one that was given up may have been carried out all the same.
pub(crate) struct Record<'a> {
    request: &'a Request,
    asker: &'a Asker,
    status: Option<StatusCode>,
}

impl<'a> Record<'a> {
    pub fn new(request: &'a Request, asker: &'a Asker) -> Self {
        Self { request, asker, status: None }
    }

    pub fn answered(&mut self, status: StatusCode) {
        self.status = Some(status);
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let (Request { method, path, .. }, Asker { user, acting_as }) = (self.request, self.asker);
        REQUESTS.with_label_values(&[method.as_str(), self.status.as_ref().map_or("0", StatusCode::as_str)]).inc();
        if method != Method::GET && !self.request.is_dry_run() && !REVIEWS.iter().any(|group| path.starts_with(group)) {
            let (method, code) = (method.as_str(), self.status.map_or(0, u16::from));
            tracing::info!(target: "capstan::audit", user, acting_as, method, path, code, "write");
        }
    }
}

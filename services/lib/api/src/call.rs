//! Who is calling, and until when.

use secrecy::SecretString;
use tokio::time::Instant;
use tonic::Request;

use crate::Shared;

/// Whose rights a call uses.
#[derive(Clone, Debug, Default)]
pub enum Caller {
    /// The rights of this process's own kubeconfig: a call in process, or on the Unix socket.
    #[default]
    Local,
    /// A Kubernetes bearer token, which is passed on.
    Token(SecretString),
}

/// Another user to act as. The API server decides whether the caller may.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Impersonation {
    /// The user's name.
    pub user: String,
    /// The user's groups.
    pub groups: Vec<String>,
    /// The user's uid.
    pub uid: Option<String>,
}

/// The context of one call. It travels in the request's extensions; the runtime moves it to and from the wire.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// Whose rights are used.
    pub caller: Caller,
    /// Who the caller asks to act as.
    pub impersonation: Option<Impersonation>,
    /// When the caller stops waiting.
    pub deadline: Option<Instant>,
    /// The caller's name, for the audit log, once a server has verified it.
    pub user: Option<String>,
    /// Whether it has come to a server, whose kubeconfig the caller has not chosen.
    pub remote: bool,
    /// What it has in common with the other calls that one request has led to.
    pub shared: Shared,
}

impl Call {
    /// The context of an incoming request.
    pub fn of<T>(request: &Request<T>) -> Self {
        request.extensions().get::<Self>().cloned().unwrap_or_default()
    }

    /// The same call, for work that must see the cluster as it is at that moment.
    pub fn unshared(self) -> Self {
        Self { shared: Shared::default(), ..self }
    }

    /// A request to the next service, made as the same caller and with the same deadline.
    pub fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.extensions_mut().insert(self.clone());
        request
    }
}

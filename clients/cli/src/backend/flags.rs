//! The flags that every command takes.

use std::path::PathBuf;

use capstan_api::Impersonation;
use capstan_client::Credentials;
use clap::{ArgAction, Args, ValueEnum};
use secrecy::{ExposeSecret, SecretString};

const CLUSTER: &str = "Cluster";
const SERVER: &str = "A running Capstan";
const TERMINAL: &str = "Terminal";

/// Which cluster or server to call, as whom, and how much to say.
#[derive(Args, Debug)]
pub struct Flags {
    /// The kubeconfig to use, in place of $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE", help_heading = CLUSTER)]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, global = true, value_name = "NAME", help_heading = CLUSTER)]
    pub context: Option<String>,
    /// The namespace of the set, and of objects that name none
    #[arg(short, long, global = true, value_name = "NAME", help_heading = CLUSTER)]
    pub namespace: Option<String>,
    /// Act as this user
    #[arg(long = "as", global = true, value_name = "USER", help_heading = CLUSTER)]
    as_user: Option<String>,
    /// Act as a member of this group; may be repeated
    #[arg(long, global = true, value_name = "GROUP", requires = "as_user", help_heading = CLUSTER)]
    as_group: Vec<String>,
    /// Act as this uid
    #[arg(long, global = true, value_name = "UID", requires = "as_user", help_heading = CLUSTER)]
    as_uid: Option<String>,
    /// A Kubernetes bearer token, in place of the kubeconfig's credentials
    #[arg(long, global = true, env = "CAPSTAN_TOKEN", hide_env_values = true, help_heading = CLUSTER)]
    token: Option<SecretString>,
    /// A file that holds such a token; it wins over --token
    #[arg(long, global = true, env = "CAPSTAN_TOKEN_FILE", value_name = "FILE", help_heading = CLUSTER)]
    token_file: Option<PathBuf>,

    /// Call this server: unix://PATH or HOST:PORT, or several replicas with commas between
    #[arg(long, global = true, env = "CAPSTAN_ENDPOINT", value_name = "ADDRESS", help_heading = SERVER)]
    endpoint: Option<String>,
    /// The CA of the server's certificate, in place of the system's
    #[arg(long, global = true, env = "CAPSTAN_CA_FILE", value_name = "FILE", help_heading = SERVER)]
    ca_file: Option<PathBuf>,
    /// A client certificate, for a server that takes them
    #[arg(long, global = true, value_name = "FILE", requires = "client_key", help_heading = SERVER)]
    client_cert: Option<PathBuf>,
    /// The key of the client certificate
    #[arg(long, global = true, value_name = "FILE", requires = "client_cert", help_heading = SERVER)]
    client_key: Option<PathBuf>,

    /// Log each stage to standard error; twice, each request too
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = TERMINAL)]
    pub verbose: u8,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", help_heading = TERMINAL)]
    pub color: Color,
}

impl Flags {
    /// The server to call. CI systems set a variable that has no value to the empty string.
    pub fn endpoint(&self) -> Option<&str> {
        self.endpoint.as_deref().filter(|endpoint| !endpoint.is_empty())
    }

    /// What to show a server.
    pub fn credentials(&self) -> Credentials {
        let token = self.token.as_ref().map(|token| token.expose_secret().trim()).filter(|token| !token.is_empty());
        Credentials {
            token: token.map(Into::into),
            token_file: self.token_file.clone(),
            ca_file: self.ca_file.clone(),
            certificate: self.client_cert.clone().zip(self.client_key.clone()),
        }
    }

    /// Whom `--as` names.
    pub fn impersonation(&self) -> Option<Impersonation> {
        let user = self.as_user.clone()?;
        Some(Impersonation { user, groups: self.as_group.clone(), uid: self.as_uid.clone() })
    }
}

/// When to use colour.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Color {
    /// On a terminal, unless NO_COLOR is set
    Auto,
    /// Also in a pipe
    Always,
    /// Nowhere
    Never,
}

impl Color {
    /// Makes this the choice of all later output.
    pub fn choose(self) {
        match self {
            Self::Auto => anstream::ColorChoice::Auto,
            Self::Always => anstream::ColorChoice::Always,
            Self::Never => anstream::ColorChoice::Never,
        }
        .write_global();
    }
}

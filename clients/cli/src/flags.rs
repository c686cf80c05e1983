//! The flags that every command takes.

use std::path::PathBuf;

use capstan_api::Impersonation;
use clap::{ArgAction, Args, ValueEnum};
use secrecy::SecretString;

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
    pub token: Option<SecretString>,
    /// A file that holds such a token; it wins over --token
    #[arg(long, global = true, env = "CAPSTAN_TOKEN_FILE", value_name = "FILE", help_heading = CLUSTER)]
    pub token_file: Option<PathBuf>,

    /// Call this server: unix://PATH, HOST:PORT with TLS, or http://HOST:PORT on loopback
    #[arg(long, global = true, env = "CAPSTAN_ENDPOINT", value_name = "ADDRESS", help_heading = SERVER)]
    pub endpoint: Option<String>,
    /// The CA of the server's certificate, in place of the system's
    #[arg(long, global = true, env = "CAPSTAN_CA_FILE", value_name = "FILE", help_heading = SERVER)]
    pub ca_file: Option<PathBuf>,
    /// A client certificate, for a server that takes them
    #[arg(long, global = true, value_name = "FILE", requires = "client_key", help_heading = SERVER)]
    pub client_cert: Option<PathBuf>,
    /// The key of the client certificate
    #[arg(long, global = true, value_name = "FILE", requires = "client_cert", help_heading = SERVER)]
    pub client_key: Option<PathBuf>,

    /// Log each stage to standard error; twice, each request too
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = TERMINAL)]
    pub verbose: u8,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", help_heading = TERMINAL)]
    pub color: Color,
}

impl Flags {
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

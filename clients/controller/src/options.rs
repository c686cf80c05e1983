//! The flags of the controller.

use std::net::SocketAddr;

use clap::{builder::NonEmptyStringValueParser, value_parser};

/// The operator's choices.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Options {
    /// Keep the ManifestSets that are labelled capstan.dev/shard=NAME [default: those without that label]
    #[arg(long, value_name = "NAME", value_parser = shard_name)]
    pub(crate) shard: Option<String>,
    /// The namespace of the Lease that elects the leader [default: the context's, or the Pod's]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub(crate) lease_namespace: Option<String>,
    /// How many ManifestSets to reconcile at once. Those that wait for something do not count
    #[arg(long, value_name = "COUNT", default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
    pub(crate) workers: u16,
    /// Let a ManifestSet name any ServiceAccount of its namespace, in place of "capstan"
    #[arg(long)]
    pub(crate) allow_any_service_account: bool,
    /// Let a ManifestSet name any user. Whoever can write one then has the rights of everyone
    #[arg(long)]
    pub(crate) allow_any_user: bool,
    /// A host that serves the artifacts of Flux sources. Sources cannot name it in a URL, unless --allow-host does
    #[arg(long = "flux-host", value_name = "HOST[:PORT]", value_delimiter = ',')]
    pub(crate) flux_hosts: Vec<String>,
    /// Take pushes here, over plain HTTP
    #[arg(long, value_name = "IP:PORT")]
    pub(crate) receiver_listen: Option<SocketAddr>,
    /// A host that notifications and commit statuses may go to: HOST, HOST:PORT, *.DOMAIN or *
    #[arg(long = "notify-host", value_name = "HOST", value_delimiter = ',')]
    pub(crate) notify_hosts: Vec<String>,
    /// What notifications and commit statuses call this cluster
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true, value_parser = cluster_name)]
    pub(crate) cluster_name: String,
    /// Serve /metrics, /healthz and /readyz here, over plain HTTP
    #[arg(long, value_name = "IP:PORT")]
    pub metrics_listen: Option<SocketAddr>,
}

fn cluster_name(text: &str) -> Result<String, &'static str> {
    let valid = text.len() <= 63 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    valid.then(|| text.into()).ok_or("write up to 63 letters, digits, '-', '.' and '_'")
}

/// Checks that a shard's name can be in a label and in the name of a Lease.
fn shard_name(text: &str) -> Result<String, &'static str> {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let valid = text.len() <= 63 && text.split('-').all(is_word);
    valid.then(|| text.into()).ok_or("write up to 63 lower-case letters and digits, with '-' between them")
}

//! Finds and reads the kubeconfig, by kubectl's rules.

use std::{
    env, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use capstan_api::{Error, Fault, Location, Reason, Result};
use capstan_yaml::{Dialect, Limits};
use http::Uri;
use kube::config::{Config, KubeConfigOptions, Kubeconfig, KubeconfigError};
use secrecy::ExposeSecret;

use crate::transport::dial;

/// Which cluster to use.
#[derive(Clone, Debug, Default)]
pub struct KubeOptions {
    /// The kubeconfig. Without it: the files in `KUBECONFIG`, else `~/.kube/config`, else the Pod's service account.
    pub kubeconfig: Option<PathBuf>,
    /// The context. Without it, the current one.
    pub context: Option<String>,
}

pub(crate) fn misconfigured(message: impl Into<String>) -> Fault {
    Fault::new(Reason::Misconfigured, message)
}

/// The settings, and the name of their context. A Pod's own have none.
pub(crate) async fn load(options: &KubeOptions) -> Result<(Config, String)> {
    let merged = read(options)?;
    let context = options.context.clone().filter(|name| !name.is_empty()).or(merged.current_context.clone());
    let Some(context) = context else {
        let mut config = Config::incluster().map_err(|_| no_context(&merged))?;
        if let Some(namespace) = env::var("POD_NAMESPACE").ok().filter(|name| !name.is_empty()) {
            config.default_namespace = namespace;
        }
        return Ok((config, String::new()));
    };
    Ok((choose(merged, context.clone()).await?, context))
}

/// The settings of one context.
pub(crate) async fn choose(mut merged: Kubeconfig, context: String) -> Result<Config> {
    let Some(chosen) = merged.contexts.iter().find(|named| named.name == context) else {
        let fault = misconfigured(format!("the kubeconfig has no context {context:?}"));
        return Err(fault.with_hint(list_contexts(&merged)).into());
    };
    let name = chosen.context.as_ref().map(|context| &context.cluster);
    let cluster = merged.clusters.iter_mut().find(|named| Some(&named.name) == name);
    let mut proxy = None;
    if let Some(cluster) = cluster.and_then(|named| named.cluster.as_mut()) {
        proxy = cluster.proxy_url.clone().filter(|url| !url.is_empty());
        if let Some(server) = cluster.server.as_mut().filter(|server| !server.contains("://")) {
            server.insert_str(0, "https://");
        }
    }

    let choice = KubeConfigOptions { context: Some(context.clone()), ..KubeConfigOptions::default() };
    let unusable = |problem: String| misconfigured(format!("the kubeconfig's context {context:?}: {problem}"));
    let mut config =
        Config::from_custom_kubeconfig(merged, &choice).await.map_err(|error| unusable(error.to_string()))?;
    // kube's own choice differs from kubectl's: it sends loopback through HTTPS_PROXY, and lets NO_PROXY undo proxy-url.
    config.proxy_url = match proxy.or_else(|| dial::ambient_proxy(&config.cluster_url)) {
        Some(url) if url.contains("://") => Some(url.parse::<Uri>()),
        Some(host) => Some(format!("http://{host}").parse()),
        None => None,
    }
    .transpose()
    .map_err(|error| unusable(format!("the proxy's URL is malformed: {error}")))?;
    if config.default_namespace.is_empty() {
        config.default_namespace = "default".into();
    }
    Ok(config)
}

/// Merges the files. The first to set a value wins, and only a file named by the option has to exist.
fn read(options: &KubeOptions) -> Result<Kubeconfig> {
    let paths: Vec<PathBuf> = match (&options.kubeconfig, env::var_os("KUBECONFIG").filter(|list| !list.is_empty())) {
        (Some(path), _) => vec![path.clone()],
        (None, Some(list)) => env::split_paths(&list).collect(),
        (None, None) => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    let mut merged = Kubeconfig::default();
    for path in paths {
        let fault = |message: String, line: u64| {
            let line = line.try_into().unwrap_or_default();
            misconfigured(message).at(Location { file: path.display().to_string(), line })
        };
        let next = match Kubeconfig::read_from(&path) {
            Err(KubeconfigError::ReadConfig(error, _))
                if error.kind() == ErrorKind::NotFound && options.kubeconfig.is_none() =>
            {
                continue;
            }
            next => next,
        };
        merged = next.and_then(|next| merged.merge(tidy(next))).map_err(|error| match error {
            KubeconfigError::ReadConfig(error, _) => fault(format!("cannot read the kubeconfig: {error}"), 0),
            // The parser's message quotes the lines around the fault, which can hold credentials.
            KubeconfigError::Parse(error) => match syntax_error(&path) {
                Some(error) => fault(format!("the kubeconfig is not valid YAML: {}", error.problem), error.line.into()),
                None => fault(
                    "a field of the kubeconfig is missing, is there twice, or has the wrong type".into(),
                    error.location().map_or(0, |location| location.line()),
                ),
            },
            error => fault(error.to_string(), 0),
        })?;
    }
    Ok(merged)
}

/// Our own parser names the cause of an error, and quotes no value.
fn syntax_error(path: &Path) -> Option<capstan_yaml::Error> {
    let bytes = fs::read(path).ok()?;
    capstan_yaml::decode(&bytes).and_then(|text| capstan_yaml::parse(&text, Dialect::Kubectl, &Limits::default())).err()
}

/// To kubectl an empty string is a field that is not set, and base64 may be wrapped into lines.
pub(crate) fn tidy(mut file: Kubeconfig) -> Kubeconfig {
    let unwrapped = |data: &str| data.replace(['\r', '\n'], "");
    let mut fields = vec![&mut file.current_context, &mut file.kind, &mut file.api_version];
    for cluster in file.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
        cluster.certificate_authority_data = cluster.certificate_authority_data.as_deref().map(unwrapped);
        fields.extend([&mut cluster.server, &mut cluster.certificate_authority_data, &mut cluster.tls_server_name]);
        // An empty path has been resolved to the kubeconfig's own directory.
        cluster.certificate_authority.take_if(|path| path.is_empty() || path.ends_with('/'));
    }
    for user in file.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut()) {
        user.client_certificate_data = user.client_certificate_data.as_deref().map(unwrapped);
        user.client_key_data = user.client_key_data.take().map(|data| unwrapped(data.expose_secret()).into());
        fields.extend([&mut user.username, &mut user.client_certificate_data]);
        fields.extend([&mut user.impersonate, &mut user.impersonate_uid]);
        for path in [&mut user.token_file, &mut user.client_certificate, &mut user.client_key] {
            path.take_if(|path| path.is_empty() || path.ends_with('/'));
        }
        for secret in [&mut user.token, &mut user.client_key_data] {
            secret.take_if(|secret| secret.expose_secret().is_empty());
        }
    }
    for field in fields {
        field.take_if(|text| text.is_empty());
    }
    file
}

fn no_context(merged: &Kubeconfig) -> Error {
    if merged.contexts.is_empty() {
        misconfigured("no cluster is configured: there is no kubeconfig with a context")
            .with_hint("name a kubeconfig with --kubeconfig or KUBECONFIG")
    } else {
        misconfigured("the kubeconfig has no current context").with_hint(list_contexts(merged))
    }
    .into()
}

fn list_contexts(merged: &Kubeconfig) -> String {
    let names: Vec<_> = merged.contexts.iter().map(|named| named.name.as_str()).take(20).collect();
    if names.is_empty() { String::new() } else { format!("choose one with --context: {}", names.join(", ")) }
}

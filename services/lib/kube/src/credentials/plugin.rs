//! Runs a kubeconfig's exec plugin, as `client.authentication.k8s.io` describes it.
//!
//! kube runs plugins too, but once for each part of a client, hands them a standard input that may hold the manifests,
//! and quotes their output in its errors.

use std::{
    io::{self, ErrorKind, IsTerminal},
    process::Stdio,
};

use capstan_object::patch;
use capstan_yaml::{Dialect, Limits, decode, parse_first};
use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::{io::AsyncReadExt, process::Command};

/// The most that a plugin may print.
const MAX_BYTES: u64 = 1 << 20;

/// What a plugin grants: a token, a client certificate, or both.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Granted {
    pub token: String,
    pub client_certificate_data: String,
    pub client_key_data: String,
    pub expiration_timestamp: Option<Timestamp>,
}

/// As for client-go, the ExecCredential may be YAML, and a field that is null is not set.
fn granted(output: &[u8]) -> Option<Granted> {
    let credential = parse_first(&decode(output).ok()?, Dialect::Kubectl, &Limits::default()).ok()?;
    serde_json::from_value(patch::additive(&credential.get("status")?.to_value())).ok()
}

/// The error is a message that holds nothing of the plugin's arguments or output.
pub(crate) async fn run(plugin: &ExecConfig) -> Result<Granted, String> {
    let program = plugin.command.as_deref().ok_or("the kubeconfig's exec plugin has no command")?;
    let failed = |problem: String| format!("the credential plugin {program} {problem}");
    let interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !interactive {
        return Err(failed("needs a terminal, and standard input is not one".into()));
    }
    let mut info =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": interactive}});
    if let Some(cluster) = &plugin.cluster {
        info["spec"]["cluster"] = json!(cluster);
    }
    let variables = plugin.env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value")));

    let mut child = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| match (error.kind(), &plugin.install_hint) {
            (ErrorKind::NotFound, Some(hint)) => failed(format!("is not installed: {}", hint.trim())),
            (ErrorKind::NotFound, None) => failed("is not installed".into()),
            _ => failed(format!("cannot be run: {error}")),
        })?;
    let (unreadable, mut output) = (|error| failed(format!("cannot be read: {error}")), Vec::new());
    if let Some(stdout) = child.stdout.take() {
        stdout.take(MAX_BYTES + 1).read_to_end(&mut output).await.map_err(unreadable)?;
    }
    if output.len() as u64 > MAX_BYTES {
        return Err(failed(format!("printed more than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let status = child.wait().await.map_err(unreadable)?;
    if !status.success() {
        return Err(failed(format!("failed ({status})")));
    }
    granted(&output)
        .filter(|granted| !granted.token.is_empty() || !granted.client_certificate_data.is_empty())
        .ok_or_else(|| failed("did not print an ExecCredential with a token or a certificate".into()))
}

//! The repositories and logins that the user has given to helm.

use std::{
    fs,
    path::{Path, PathBuf},
};

use capstan_api::build::v1::Credentials;
use capstan_yaml::{Dialect, Limits, Node};

use crate::session::settings::{user_directory, variable};

#[derive(Default)]
pub(super) struct HelmConfig {
    repositories: Vec<Node>,
}

/// The URL of the repository that `helm repo add` has given this name.
pub fn helm_repository(name: &str) -> Option<String> {
    HelmConfig::read(None).url_of(name).map(String::from)
}

/// The file that `helm registry login` writes.
pub(super) fn logins() -> Option<PathBuf> {
    variable("HELM_REGISTRY_CONFIG").or_else(|| Some(home()?.join("registry/config.json")))
}

fn home() -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" };
    variable("HELM_CONFIG_HOME").or_else(|| Some(user_directory("XDG_CONFIG_HOME", usual)?.join("helm")))
}

fn text<'a>(repository: &'a Node, key: &str) -> &'a str {
    repository.get(key).filter(|node| !node.is_null()).and_then(Node::as_text).unwrap_or_default()
}

impl HelmConfig {
    /// A file that is missing or cannot be read has no repositories.
    pub fn read(given: Option<&Path>) -> Self {
        let file = variable("HELM_REPOSITORY_CONFIG")
            .or_else(|| Some(given.map(PathBuf::from).or_else(home)?.join("repositories.yaml")));
        let text = file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
        let file = capstan_yaml::parse_first(&text, Dialect::Kubectl, &Limits::default()).ok();
        Self {
            repositories: file.and_then(|file| Some(file.get("repositories")?.as_seq()?.to_vec())).unwrap_or_default(),
        }
    }

    pub fn url_of(&self, name: &str) -> Option<&str> {
        self.repositories.iter().find(|known| text(known, "name") == name).map(|known| text(known, "url"))
    }

    pub fn credentials_for(&self, url: &str) -> Option<Credentials> {
        let known = self.repositories.iter().find(|known| text(known, "url").trim_end_matches('/') == url)?;
        let file = |key| fs::read_to_string(text(known, key)).unwrap_or_default();
        Some(Credentials {
            username: text(known, "username").into(),
            password: text(known, "password").into(),
            ca_certificates: file("caFile"),
            client_certificate: file("certFile"),
            client_key: file("keyFile"),
            ..Credentials::default()
        })
    }
}

//! What a render could read, for when it has not read it: because it is put off, has failed, or is another program's.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use capstan_kustomize::KUSTOMIZATION_FILES;
use capstan_yaml::{Content, Dialect, Limits, Node};
use foldhash::HashSet;

use super::repository::snapshot::{Item, Snapshot, ancestors, join, split};

/// Whether a text may declare a further source, or make a chart declare one.
pub(super) fn may_declare(text: &[u8]) -> bool {
    static SIGNS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let signs = ["toolkit.fluxcd.io/v", "argoproj.io/v1alpha1", "capstan.dev/v1", "repoURL", "sourceRef"];
        AhoCorasick::new(signs).expect("the signs are few")
    });
    SIGNS.is_match(text)
}

/// All that is below a path, and all that its kustomizations, charts and links may name.
#[derive(Default)]
pub(super) struct Survey {
    /// Each counts with all that is below it, whether or not it exists.
    pub paths: HashSet<String>,
    pub urls: Vec<String>,
    pub may_declare: bool,
}

impl Survey {
    pub fn of(snapshot: &Snapshot, path: &str) -> Self {
        let (mut survey, mut pending, mut links) = (Self::default(), vec![path.to_owned()], Vec::new());
        while let Some(path) = pending.pop() {
            let Some(path) = snapshot.resolve(&path, &mut |link| links.push(link.to_owned())) else { continue };
            if survey.covers(&path) {
                continue;
            }
            links.extend(
                ancestors(&path).find(|it| matches!(snapshot.get(it), Some(Item::Submodule(_)))).map(String::from),
            );
            for (path, item) in snapshot.get(&path).map(|item| (&*path, item)).into_iter().chain(snapshot.below(&path))
            {
                match item {
                    Item::Link(_) => pending.push(path.into()),
                    Item::File(_) => survey.file(snapshot, path, &mut pending),
                    _ => {}
                }
            }
            survey.paths.insert(path);
        }
        survey.paths.extend(links);
        survey
    }

    pub fn covers(&self, path: &str) -> bool {
        ancestors(path).any(|above| self.paths.contains(above))
    }

    fn file(&mut self, snapshot: &Snapshot, path: &str, pending: &mut Vec<String>) {
        let (directory, name) = split(path);
        let names_others = KUSTOMIZATION_FILES.contains(&name) || ["Chart.yaml", "requirements.yaml"].contains(&name);
        let is_text = [".yaml", ".yml", ".tpl", ".json"].iter().any(|end| name.ends_with(end));
        if !names_others && (self.may_declare || !is_text) {
            return;
        }
        let Ok(bytes) = snapshot.read(path) else { return };
        self.may_declare |= may_declare(&bytes);
        let parse = || capstan_yaml::parse_first(&capstan_yaml::decode(&bytes)?, Dialect::Kubectl, &Limits::default());
        let mut nodes: Vec<Node> = names_others.then(parse).into_iter().flatten().collect();
        while let Some(node) = nodes.pop() {
            match &node.content {
                Content::Seq(items) => nodes.extend(items.iter().cloned()),
                Content::Map(entries) => nodes.extend(entries.iter().map(|entry| entry.value.clone())),
                Content::Scalar(text) if text.is_empty() || text.contains('\n') => {}
                Content::Scalar(text) if !text.starts_with("file://") && crate::fetch::is_url(text) => {
                    self.urls.push(text.to_string());
                }
                // A generator's file may have a key before it.
                Content::Scalar(text) => {
                    pending
                        .push(join(directory, text.trim_start_matches("file://").rsplit('=').next().unwrap_or(text)));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reaches_what_kustomizations_name_and_no_more() {
        let files = [
            ("prod/kustomization.yaml", "resources: [../base, 'https://host.example/a.yaml', ../gone]"),
            ("base/kustomization.yaml", "configMapGenerator: [{files: [key=../shared/a]}]"),
            ("shared/a", ""),
            ("shared/b.yaml", "sourceRef: {}"),
        ];
        let survey = Survey::of(&Snapshot::of_files("", files.map(|(path, text)| (path.into(), text))), "prod");
        assert!(["prod/new", "base/x", "shared/a", "gone/x"].iter().all(|path| survey.covers(path)));
        assert!(!survey.covers("shared/b.yaml") && !survey.may_declare);
        assert_eq!(survey.urls, ["https://host.example/a.yaml"]);
    }
}

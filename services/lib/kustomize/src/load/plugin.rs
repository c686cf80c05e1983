//! The entries of `generators`, `transformers` and `validators`: built-in plugins, configured inline or in files.

use capstan_yaml::Text;

use super::{kustomization::Kustomization, loader::Loader};
use crate::{
    error::{Error, ErrorKind, Errors, Result},
    objects::{origin::ORIGIN, resource::Resource, set::Set},
    parse::manifests::read_inline,
    tree::{
        decode::{Decode, Lined, Rules, decode},
        edit::text_at,
    },
};

/// Whether an entry that is not valid YAML of objects was still meant as that, and not as a path.
pub(crate) fn looks_inline(entry: &str) -> bool {
    entry.contains('\n') || entry.contains(": ") || entry.starts_with('{')
}

/// Gives the configurations that some entries of the kustomization hold or name.
pub(crate) type Configurations<'a> = dyn Fn(&[Lined<Text>]) -> Result<Vec<Resource>, Errors> + 'a;

/// The configurations that `entries` hold or name: those inline first. `add_paths` adds the others to them, as
/// `resources` would, since a directory is built as a kustomization.
pub(crate) fn load(
    loader: &Loader<'_>,
    kustomization: &Kustomization,
    entries: &[Lined<Text>],
    add_paths: impl FnOnce(&[Lined<Text>], &mut Set) -> Result<(), Errors>,
) -> Result<Vec<Resource>, Errors> {
    let session = loader.session;
    let (mut set, mut paths, mut errors) = (Set::default(), Vec::new(), Errors::default());
    for entry in entries {
        match read_inline(entry, &kustomization.at(entry.line), &session.options.limits.yaml) {
            Ok(manifests) => {
                for mut config in manifests.into_iter().map(|manifest| Resource::new(manifest, &session.schemas)) {
                    if let Some(origin) = &loader.origin {
                        config.annotate(ORIGIN, &origin.join(kustomization.file_name).of_file());
                    }
                    set.push(config);
                }
            }
            Err(failure) if looks_inline(entry) => errors.add(failure),
            Err(_) => paths.push(entry.clone()),
        }
    }
    errors.keep(set.check_unique());
    errors.keep(add_paths(&paths, &mut set));
    let configs = set.into_items();
    for config in configs.iter().filter(|config| config.id.gvk.api_version() != "builtin") {
        errors.add(refusal(config).at(&config.location).about(&config.id));
    }
    errors.or(configs)
}

fn refusal(config: &Resource) -> Box<Error> {
    let function =
        ["config.kubernetes.io/function", "config.k8s.io/function"].iter().find_map(|key| config.annotation(key));
    let sort = match function {
        Some(function) if function.contains("exec") && !function.contains("container") => "an exec function",
        Some(_) => "a container function",
        None if !text_at(&config.node, &["metadata", "configFn", "container", "image"]).is_empty() => {
            "a container function"
        }
        None => "an exec or Go plugin",
    };
    let message = format!("{} is {sort}; only plugins with `apiVersion: builtin` are run", config.id.gvk.kind);
    Error::new(ErrorKind::Unsupported, message)
}

/// The error for a built-in plugin that is not a `role`, or does not exist.
pub(crate) fn unknown(config: &Resource, role: &str) -> Errors {
    Error::invalid(format!("there is no built-in {role} called {}", config.id.gvk.kind)).at(&config.location).into()
}

/// Reads a plugin's settings.
pub(crate) fn settings<T: Decode>(config: &Resource) -> Result<T, Errors> {
    let mut node = config.node.clone();
    node.settle().map_err(|error| Error::yaml(error, &config.location.file))?;
    decode(&node, &config.location.file, Rules::Plugin)
}

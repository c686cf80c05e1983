//! Whole builds by the kustomize engine.

use std::path::Path;

use capstan_kustomize::{Limits, Memory, Options, Target, build};
use capstan_yaml::{Dialect, parse};

use crate::parts;

/// Each part is a file, with its name on its first line.
pub fn kustomization(input: &[u8]) {
    let files = parts(input).filter_map(|part| part.split_once('\n'));
    run(&Memory::new(files.map(|(name, text)| (format!("top/{name}"), text))));
}

/// The parts are manifests, a patch of either kind, and its target if it has one.
pub fn patch(input: &[u8]) {
    let mut parts = parts(input);
    let (Some(manifests), Some(patch)) = (parts.next(), parts.next()) else { return };
    let target = parts.next().map(|target| format!("  target: {target}\n")).unwrap_or_default();
    let kustomization = format!("resources: [a.yaml]\npatches:\n- path: b.yaml\n{target}");
    run(&Memory::new([("top/", &*kustomization), ("top/a.yaml", manifests), ("top/b.yaml", patch)]));
}

/// A build fails with errors that can be shown, or gives objects that can be read back.
fn run(files: &Memory) {
    let yaml = capstan_yaml::Limits { alias_bytes: 1 << 16, ..Default::default() };
    let limits = Limits { yaml, kustomizations: 100, objects: 1000, bytes: 1 << 20, ..Limits::default() };
    match build(files, Target::directory(Path::new("/top")), &Options { limits, ..Options::default() }) {
        Ok(output) => {
            for printed in output.objects.iter().map(|object| object.node.to_yaml()) {
                assert!(printed.contains("<<") || parse(&printed, Dialect::Kubectl, &yaml).is_ok(), "{printed}");
            }
        }
        Err(errors) => assert!(!errors.is_empty() && errors.iter().all(|error| !error.to_string().is_empty())),
    }
}

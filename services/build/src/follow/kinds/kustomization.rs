//! Flux's Kustomization.

use capstan_api::{
    Result,
    build::v1::{Extent, Overrides, Source, VariableSource},
};
use capstan_object::meta::items;

use super::flux_source::{SourceRef, add_common_metadata, changes};
use crate::{
    follow::{
        run::Run,
        trees::{self, pairs, put, spec, text},
    },
    object::Object,
};

pub(super) const GROUP: &str = "kustomize.toolkit.fluxcd.io";

pub(super) fn render(run: &mut Run<'_>) -> Result<Vec<Object>> {
    let spec = spec(run.declaration);
    let spot = SourceRef::of(&spec["sourceRef"], run.namespace()).files(run)?.join(text(&spec["path"]));
    let mut components: Vec<_> = items(&spec["components"]).iter().map(|path| text(path).to_owned()).collect();
    if spec["ignoreMissingComponents"] == true {
        components.retain(|path| !matches!(run.file(&spot.join(path)), Ok(None)));
    }
    let [namespace, name_prefix, name_suffix] =
        ["targetNamespace", "namePrefix", "nameSuffix"].map(|it| text(&spec[it]).into());
    let overrides = Overrides { namespace, name_prefix, name_suffix, components, ..changes(&spec)? };
    let variables_from = items(&spec["postBuild"]["substituteFrom"]).iter().map(|from| VariableSource {
        kind: text(&from["kind"]).into(),
        name: text(&from["name"]).into(),
        optional: from["optional"] == true,
        ..VariableSource::default()
    });
    let source = Source {
        flux: true,
        overrides: Some(overrides).filter(|given| *given != Overrides::default()),
        variables: pairs(&spec["postBuild"]["substitute"]).collect(),
        variables_from: variables_from.collect(),
        lenient_variables: true,
        ..Source::default()
    };
    let mut objects = run.build(&spot, source, "", spec["postBuild"]["substituteStrategy"] == "Always")?;
    add_common_metadata(&spec, &mut objects);
    // In a diff, these would only repeat that an object moves.
    if run.view.world.extent != Extent::Differences {
        let labels = [("name", trees::name(run.declaration)), ("namespace", run.namespace())];
        let labels = labels.map(|(key, value)| (format!("{GROUP}/{key}"), value.to_owned()));
        objects.iter_mut().for_each(|object| put(object, "labels", labels.clone()));
    }
    Ok(objects)
}

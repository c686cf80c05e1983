//! A ManifestSet's `source.chart`, as the build service takes it.

use capstan_api::build::v1::{Chart, Values, ValuesObject, values::From};

use crate::manifest_set::spec;

/// Values are only read from objects in `namespace`, the ManifestSet's own.
pub fn to_request(chart: &spec::Chart, namespace: &str) -> Chart {
    let spec::Chart { name, version, release, values, values_from, skip_crds, skip_schema } = chart.clone();
    let stored = values_from.into_iter().map(|spec::ValuesSource { kind, name, key, target_path, optional }| {
        let object = ValuesObject { kind: kind.name().into(), namespace: namespace.into(), name, key, optional };
        Values { from: Some(From::Object(object)), key: target_path, ..Values::default() }
    });
    let inline = values.map(|values| Values {
        from: Some(From::Text(serde_json::Value::Object(values).to_string())),
        name: "spec.source.chart.values".into(),
        ..Values::default()
    });
    Chart { name, version, release, values: stored.chain(inline).collect(), skip_crds, skip_schema }
}

//! The entries of a kustomization's fields, as they are written.

use std::sync::Arc;

use capstan_yaml::Text;

use crate::{
    kinds::field_spec::FieldSpec,
    objects::selector::{IdArgs, SelectorArgs},
    tree::decode::{Lined, Mapping, Pairs, record},
};

record! {
    Metadata {
        "name" => name: Text,
        "namespace" => namespace: Text,
        "labels" => _labels: Pairs,
        "annotations" => _annotations: Pairs,
    }
    LabelArgs {
        "pairs" => pairs: Pairs,
        "includeSelectors" => selectors: bool,
        "includeTemplates" => templates: bool,
        "fields" => fields: Vec<Arc<FieldSpec>>,
    }

    ConfigMapArgs {
        "name" => name: Text,
        "namespace" => namespace: Text,
        "behavior" => behavior: Text,
        "literals" => literals: Vec<Lined<Text>>,
        "files" => files: Vec<Lined<Text>>,
        "envs" => envs: Vec<Lined<Text>>,
        "env" => env: Lined<Text>,
        "options" => options: GeneratorOptions,
    }
    SecretArgs { .. => data: ConfigMapArgs, "type" => secret_type: Text }
    GeneratorOptions {
        "labels" => labels: Pairs,
        "annotations" => annotations: Pairs,
        "disableNameSuffixHash" => no_hash: bool,
        "immutable" => immutable: bool,
    }

    HelmGlobals { "chartHome" => chart_home: Text, "configHome" => config_home: Text }
    HelmChart {
        "name" => name: Text,
        "version" => version: Text,
        "repo" => repository: Text,
        "releaseName" => release: Text,
        "namespace" => namespace: Text,
        "valuesFile" => values_file: Text,
        "additionalValuesFiles" => more_values_files: Vec<Text>,
        "valuesInline" => values: Mapping,
        "valuesMerge" => values_merge: Text,
        "includeCRDs" => include_crds: bool,
        "skipHooks" => skip_hooks: bool,
        "skipTests" => skip_tests: bool,
        "apiVersions" => api_versions: Vec<Text>,
        "kubeVersion" => kube_version: Text,
        "nameTemplate" => name_template: Text,
        "debug" => debug: bool,
        "devel" => devel: bool,
    }
    /// An entry of `helmChartInflationGenerator`. kustomize accepts its last four fields and ignores them.
    OldHelmChart {
        "chartName" => name: Text,
        "chartVersion" => version: Text,
        "chartRepoUrl" => repository: Text,
        "chartHome" => chart_home: Text,
        "helmHome" => config_home: Text,
        "values" => values_file: Text,
        "valuesLocal" => values: Mapping,
        "valuesMerge" => values_merge: Text,
        "releaseName" => release: Text,
        "chartRepoName" => _repository_name: Text,
        "helmBin" => _program: Text,
        "releaseNamespace" => _namespace: Text,
        "extraArgs" => _arguments: Vec<Text>,
    }

    PatchArgs { "path" => path: Text, "patch" => patch: Text, "target" => target: Option<SelectorArgs>, "options" => options: Allowed }
    Allowed { "allowNameChange" => name: bool, "allowKindChange" => kind: bool }

    ReplacementArgs { "path" => path: Text, .. => rule: Rule }
    Rule { "source" => source: Option<SourceArgs>, "sourceValue" => value: Option<Text>, "targets" => targets: Option<Vec<Lined<TargetArgs>>> }
    SourceArgs { .. => id: IdArgs, "fieldPath" => field: Text, "options" => options: FieldOptions }
    TargetArgs {
        "select" => select: Option<SelectorArgs>,
        "reject" => reject: Vec<SelectorArgs>,
        "fieldPaths" => fields: Vec<Text>,
        "options" => options: FieldOptions,
    }
    FieldOptions { "delimiter" => delimiter: Text, "index" => index: i64, "create" => create: bool, "encoding" => _encoding: Text }

    Replica { "name" => name: Text, "count" => count: i64 }

    Image {
        "name" => name: Text,
        "newName" => new_name: Text,
        "newTag" => tag: Text,
        "tagSuffix" => tag_suffix: Text,
        "digest" => digest: Text,
    }

    Var { "name" => name: Text, "objref" => object: ObjectReference, "fieldref" => field: FieldReference }
    ObjectReference { "apiVersion" => api_version: Text, .. => id: IdArgs }
    FieldReference { "fieldPath" => path: Text }

    SortOptions { "order" => order: Text, "legacySortOptions" => kinds: Option<KindOrder> }
    KindOrder { "orderFirst" => first: Vec<Text>, "orderLast" => last: Vec<Text> }
}

impl OldHelmChart {
    pub(crate) fn globals(charts: &[Lined<Self>]) -> HelmGlobals {
        let last = |field: fn(&Self) -> &Text| {
            charts.iter().map(|chart| field(chart)).rfind(|text| !text.is_empty()).cloned().unwrap_or_default()
        };
        HelmGlobals { chart_home: last(|chart| &chart.chart_home), config_home: last(|chart| &chart.config_home) }
    }
}

impl From<OldHelmChart> for HelmChart {
    fn from(
        OldHelmChart { name, version, repository, values_file, values, values_merge, release, .. }: OldHelmChart,
    ) -> Self {
        Self { name, version, repository, values_file, values, values_merge, release, ..Self::default() }
    }
}

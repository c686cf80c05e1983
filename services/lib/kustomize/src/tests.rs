//! Whole builds over files in memory. What kustomize prints is checked against the program itself, in `tests/e2e`.

use std::{path::Path, sync::atomic::Ordering};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::*;

impl Memory {
    fn build_with(&self, options: &Options) -> Result<Output, Vec<Error>> {
        build(self, Target::directory(Path::new("/top")), options)
    }

    fn objects(&self) -> Vec<Value> {
        self.build_with(&Options::default()).unwrap().objects.iter().map(|object| object.node.to_value()).collect()
    }

    fn errors(&self) -> Vec<Error> {
        self.build_with(&Options::default()).unwrap_err()
    }
}

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - {name: a, image: a}\n  volumes:\n  - {name: v, configMap: {name: settings}}\n";

fn over_pod(kustomization: &str) -> Memory {
    Memory::new([("top/", &*format!("resources: [pod.yaml]\n{kustomization}")), ("top/pod.yaml", POD)])
}

fn places(errors: &[Error]) -> Vec<String> {
    errors.iter().map(|error| error.location.as_ref().unwrap().to_string()).collect()
}

#[test]
fn each_overlay_of_a_base_finds_its_own_objects_and_the_base_is_read_once() {
    let mut files =
        vec![("base/".to_owned(), "resources: [pod.yaml]".to_owned()), ("base/pod.yaml".into(), POD.into())];
    let overlay = |n| format!("resources: [../../base]\nnamePrefix: a{n}-\nconfigMapGenerator: [{{name: settings}}]");
    files.extend((0..40).map(|n| (format!("top/{n}/"), overlay(n))));
    files.push((
        "top/".into(),
        format!("namePrefix: x-\nresources: {:?}", (0..40).map(|n| n.to_string()).collect::<Vec<_>>()),
    ));
    let memory = Memory::new(files);
    for pod in &memory.objects()[40..] {
        let own = pod["metadata"]["name"].as_str().unwrap().replace("web", "settings-");
        assert!(pod["spec"]["volumes"][0]["configMap"]["name"].as_str().unwrap().starts_with(&own));
    }
    assert_eq!(memory.reads.load(Ordering::Relaxed), memory.files.len());
}

#[test]
fn objects_know_their_place_their_inputs_and_their_name_without_the_hash() {
    let top = "resources: [pod.yaml]\nsecretGenerator:\n- {name: s, envs: [s.env]}\nreplacements:\n- source: {kind: Secret, fieldPath: data.A}\n  targets: [{select: {kind: Pod}, fieldPaths: [spec.containers.0.image]}]";
    let memory = Memory::new([("top/", top), ("top/pod.yaml", &*format!("# note\n{POD}")), ("top/s.env", "A=1")]);
    let [secret, pod] = &memory.build_with(&Options::default()).unwrap().objects[..] else { panic!() };
    assert_eq!(
        (secret.location.to_string(), pod.location.to_string()),
        ("/top/kustomization.yaml:3".into(), "/top/pod.yaml:2".into())
    );
    assert_eq!((secret.unhashed_name.as_deref(), pod.unhashed_name.as_deref()), (Some("s"), None));
    assert!([secret, pod].iter().all(|object| object.inputs.iter().any(|file| file.ends_with("s.env"))));
}

#[test]
fn errors_come_together_with_their_chain_and_a_suggestion() {
    let files = [
        ("top/", "resources:\n- ../base\n- gone.yaml\n- bad.yaml"),
        ("base/", "\nnamePrefx: a"),
        ("top/bad.yaml", "kind: Pod\na: ["),
    ];
    let errors = Memory::new(files).errors();
    assert_eq!(places(&errors), ["/base/kustomization.yaml:2", "/top/kustomization.yaml:3", "/top/bad.yaml:2"]);
    assert_eq!((errors[0].suggestion, errors[0].chain[0].line), (Some("namePrefix"), 2));
    assert_eq!(errors[1].excerpt.as_deref(), Some("- gone.yaml"));
}

#[test]
fn no_error_holds_a_secret_value() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}";
    for rest in [
        "secretGenerator: [{name: s, literals: [hunter2]}]",
        "secretGenerator: [{name: s, literals: [a=x,hunter2], files: [b=hunter2], envs: [c=hunter2]}]",
        "secretGenerator: [{name: s, literals: [{a: hunter2}]}]",
        "secretGenerator: [{name: s, literal: a=x, hunter2}]",
        "patchesStrategicMerge: ['{kind: Secret, stringData: {a: hunter2']",
        "resources: [s.yaml]\npatches: [{target: {name: s}, patch: '- {op: test, path: /a, value: hunter2}'}]",
        "resources: [s.yaml]\npatches: [{target: {name: s}, patch: '{kind: X, metadata: {name: s}, stringData: hunter2}'}]",
        "resources: [s.yaml]\nreplacements: [{source: {fieldPath: stringData.a, options: {delimiter: x, index: 3}}, targets: [{select: {}}]}]",
        "resources: [s.yaml, s.yaml]",
        "resources: [broken.yaml]",
        "resources: ['https://user:hunter2@example.com/a.yaml?token=hunter2']",
    ] {
        let errors = Memory::new([
            ("top/", rest),
            ("top/s.yaml", secret),
            ("top/broken.yaml", "kind: Secret\ndata:\n  a: *hunter2"),
        ])
        .errors();
        assert!(!format!("{errors:?}").contains("hunter2"), "{errors:?}");
    }
}

#[test]
fn the_load_restrictor_sees_through_links() {
    let memory = Memory::new([
        ("top/", "resources: [pod.yaml]"),
        ("top/pod.yaml", "-> ../other/pod.yaml"),
        ("other/pod.yaml", POD),
    ]);
    assert!(matches!(memory.errors()[0].kind, ErrorKind::Restricted));
    assert!(memory.build_with(&Options { load_restrictor: LoadRestrictor::None, ..Options::default() }).is_ok());
}

#[test]
fn a_remote_base_stays_in_its_repository() {
    for inner in ["resources: [../../other]", "resources: [../../other/pod.yaml]"] {
        let files = [
            ("top/", "resources: [github.com/a/b/c]"),
            ("clone/c/", inner),
            ("other/", "resources: []"),
            ("other/pod.yaml", POD),
        ];
        let errors =
            Memory::new(files).build_with(&Options { load_restrictor: LoadRestrictor::None, ..Options::default() });
        assert!(matches!(errors.unwrap_err()[0].kind, ErrorKind::Restricted));
    }
}

#[test]
fn cycles_are_refused() {
    let trees = [
        [("top/", "resources: [../a]"), ("a/", "resources: [../top]")],
        [("top/", "resources: [a]"), ("top/a", "-> a")],
        [("top/", "resources: [github.com/a/b]"), ("clone/", "resources: [github.com/a/b]")],
    ];
    for files in trees {
        assert!(matches!(Memory::new(files).errors()[0].kind, ErrorKind::Cycle));
    }
}

#[test]
fn a_supplied_kustomization_can_wrap_the_directorys_own() {
    let target =
        Target { kustomization: Some("resources: [.]\nnameSuffix: -b"), ..Target::directory(Path::new("/top")) };
    let output = build(&over_pod("namePrefix: a-"), target, &Options::default()).unwrap();
    assert_eq!(output.objects[0].node.to_value()["metadata"]["name"], "a-web-b");
}

#[test]
fn growth_without_end_meets_a_limit() {
    let chain = |step: &dyn Fn(usize) -> String, length| {
        let middle = (0..length).map(|n| (format!("d{n}/"), step(n + 1)));
        Memory::new(
            middle.chain([("top/".into(), step(0)), (format!("d{length}/"), "kind: Component\nresources: []".into())]),
        )
    };
    let copies = |path: &dyn Fn(usize) -> String| {
        let operations: Vec<_> = (0..200).map(|n| json!({"op": "copy", "from": "/spec", "path": path(n)})).collect();
        over_pod(&format!("patches: [{{target: {{}}, patch: '{}'}}]", json!(operations)))
    };
    let doubling = "- {source: {fieldPath: spec.containers.0.image}, targets: [{select: {}, fieldPaths: [spec.containers.0.image], options: {delimiter: x, index: -1}}]}\n";
    let limits = Limits { kustomizations: 500, bytes: 1 << 20, ..Limits::default() };
    for memory in [
        chain(&|n| format!("resources: [../d{n}]"), 100),
        chain(&|n| format!("kind: Component\ncomponents: [../d{n}, ../d{n}]"), 40),
        copies(&|n| format!("/spec/{n}")),
        copies(&|_| "/spec/inner".into()),
        over_pod(&format!("replacements:\n{}", doubling.repeat(60))),
        over_pod(&format!("labels: [{{pairs: {{a: b}}, fields: [{{path: {}b, create: true}}]}}]", "a/".repeat(9999))),
    ] {
        let errors = memory.build_with(&Options { limits, ..Options::default() }).unwrap_err();
        assert!(matches!(errors[0].kind, ErrorKind::Limit), "{errors:?}");
    }
}

#[test]
fn a_cancelled_build_ends() {
    let options = Options::default();
    options.cancel.store(true, Ordering::Relaxed);
    assert!(matches!(over_pod("").build_with(&options).unwrap_err()[0].kind, ErrorKind::Cancelled));
}

#[test]
fn plugins_that_run_a_program_are_refused_by_name() {
    for (function, sort) in
        [("'exec: {path: x}'", "an exec function"), ("'container: {image: x}'", "a container function")]
    {
        let config = format!(
            "{{apiVersion: a/v1, kind: Mine, metadata: {{name: x, annotations: {{config.kubernetes.io/function: {function}}}}}}}"
        );
        let errors = over_pod(&format!("transformers: [\"{config}\"]")).errors();
        assert!(errors[0].message.starts_with(&format!("Mine is {sort}")), "{errors:?}");
    }
}

#[test]
fn a_release_name_cannot_be_a_flag_of_helms() {
    let memory = over_pod("helmCharts: [{name: a, releaseName: --post-renderer=x}]");
    let errors = memory.build_with(&Options { enable_helm: true, ..Options::default() }).unwrap_err();
    assert!(errors[0].message.contains("cannot start with `-`"));
}

#[test]
fn deprecated_fields_give_warnings() {
    let warnings = over_pod("commonLabels: {a: b}").build_with(&Options::default()).unwrap().warnings;
    assert_eq!(
        (warnings[0].location.line, &*warnings[0].message),
        (2, "'commonLabels' is deprecated; use 'labels' instead")
    );
}

#[test]
fn a_schema_in_a_comment_makes_a_list_merge() {
    let thing = |hint, item| format!("kind: Thing\nmetadata: {{name: a}}\nspec:\n  list: {hint}\n  - {item}\n");
    let (object, patch) =
        (thing(r#"# {"type": "array", "x-kubernetes-patch-strategy": "merge"}"#, "a"), thing("", "b"));
    let memory = Memory::new([("top/", "resources: [a]\npatches: [{path: b}]"), ("top/a", &object), ("top/b", &patch)]);
    assert_eq!(memory.objects()[0]["spec"]["list"], json!(["b", "a"]));
}

#[test]
fn a_selector_finds_the_same_objects_however_many_came_before_it() {
    let object = |n: usize| {
        let labels = json!({"id": n.to_string(), format!("of{}", n % 50): "x"});
        let metadata = json!({"name": format!("application-number.{n}.example"), "namespace": format!("n{n}"), "labels": labels, "annotations": {"id": n.to_string()}});
        json!({"apiVersion": "a/v1", "kind": format!("K{}", n % 40), "metadata": metadata}).to_string()
    };
    let objects: Vec<_> = (0..200).map(object).collect();
    let patch = |target: &Value, operation: Value| json!({"target": target, "patch": json!([operation]).to_string()});
    let selected = |target: &Value, earlier: usize| {
        let nothing = json!({"labelSelector": "none=x", "annotationSelector": "none", "name": "none.*", "namespace": "none", "kind": "None"});
        let warm = |field: &str| patch(&json!({field: nothing[field]}), json!({"op": "remove", "path": "/none"}));
        let fields = ["labelSelector", "annotationSelector", "name", "namespace", "kind"];
        let mut patches: Vec<_> = fields.iter().cycle().take(earlier).map(|field| warm(field)).collect();
        // The index must follow what patches change.
        patches.push(patch(
            &json!({"namespace": "n5"}),
            json!({"op": "add", "path": "/metadata/labels/id", "value": "7"}),
        ));
        patches
            .push(patch(&json!({"namespace": "n6"}), json!({"op": "add", "path": "/metadata/name", "value": "new"})));
        patches.push(patch(target, json!({"op": "add", "path": "/hit", "value": true})));
        let top = json!({"resources": ["a"], "patches": patches}).to_string();
        let built = Memory::new([("top/", top), ("top/a", objects.join("\n---\n"))]).objects();
        built.into_iter().filter(|object| object["hit"] == true).collect::<Vec<_>>()
    };
    for (target, count) in [
        (json!({"labelSelector": "id=7"}), 2),
        (json!({"labelSelector": "id in (1,22,5),of1"}), 1),
        (json!({"labelSelector": "of3,id>100"}), 2),
        (json!({"labelSelector": "id!=7,!of1"}), 194),
        (json!({"annotationSelector": "id=5"}), 1),
        (json!({"name": "application-number.12.example"}), 1),
        (json!({"name": ".*\\.(6|17)\\..*"}), 2),
        (json!({"name": "ne[w]|.*199.*"}), 2),
        (json!({"name": "(absent)?.*\\.3\\.(?i)EXAMPLE"}), 1),
        (json!({"namespace": "n1(0|11)+"}), 3),
        (json!({"kind": "K39"}), 5),
    ] {
        let indexed = selected(&target, 50);
        assert_eq!((indexed.len(), &indexed), (count, &selected(&target, 0)), "{target}");
    }
}

#[test]
fn a_field_that_a_kustomization_has_twice_gives_a_warning() {
    let warnings = over_pod("resources: []").build_with(&Options::default()).unwrap().warnings;
    assert_eq!(warnings[0].location.line, 2);
    assert!(warnings[0].message.contains("\"resources\" appears twice"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_path_or_pattern_panics(text in r"(spec|containers|metadata|name|[./\[\]=*\\é0{}(),!~ -]|\\Q|\[:|-1){0,8}", which in 0..8_usize) {
        let text = json!(text);
        let patch = json!(json!([{"op": "move", "from": text, "path": text}]).to_string());
        let _ = over_pod(&[
            format!("replacements: [{{source: {{fieldPath: {text}}}, targets: [{{select: {{}}}}]}}]"),
            format!("replacements: [{{sourceValue: a, targets: [{{select: {{}}, fieldPaths: [{text}], options: {{create: true}}}}]}}]"),
            format!("patches: [{{target: {{}}, patch: {patch}}}]"),
            format!("patches: [{{target: {{name: {text}, labelSelector: {text}}}, patch: {}}}]", json!(POD)),
            format!("labels: [{{pairs: {{a: b}}, fields: [{{path: {text}, create: true}}]}}]"),
            format!("images: [{{name: {text}, newName: {text}}}, {{name: a, newName: {text}}}, {{name: .*, tagSuffix: a}}]"),
            format!("vars: [{{name: A, objref: {{apiVersion: v1, kind: Pod, name: web}}, fieldref: {{fieldPath: {text}}}}}]"),
            format!("components: [{text}]\nconfigMapGenerator: [{{name: a, files: [{text}], literals: [{text}]}}]"),
        ][which]).build_with(&Options::default());
    }
}

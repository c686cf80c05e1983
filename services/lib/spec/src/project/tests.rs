use std::{env, fs};

use capstan_api::build::v1::values::From;

use super::*;

const EXAMPLE: &str = "\
version: 1
x-prod: &prod {context: prod}
sets:
  web:
    <<: *prod
    set: shop/web
    source: {path: ./overlays/prod}
    dependsOn: [{name: certs}]
    wait: true
    ignore:
  certs:
    valuesFiles: [certs.yaml]
    source:
      url: oci://registry.example.com/charts/cert-manager
      chart: {version: 1.x, values: {crds: {enabled: true}, gone: null}}
";

#[test]
fn an_entry_becomes_an_apply_with_paths_beside_the_file() {
    let project = Project::parse("envs/capstan.yaml", EXAMPLE).unwrap();
    let [web, certs] = &project.sets[..] else { panic!() };
    let read = &mut |path: &str| Ok(format!("from: {path}"));
    let apply = web.apply(web.source(read).unwrap()).unwrap();
    assert_eq!((&*web.entry.context, &*apply.set, apply.wait), ("prod", "shop/web", true));
    assert_eq!(apply.source.unwrap().path, "envs/overlays/prod");
    assert_eq!(apply.options.unwrap().default_namespace, "shop");

    let apply = certs.apply(certs.source(read).unwrap()).unwrap();
    let values = apply.source.unwrap().chart.unwrap().values.into_iter().map(|values| values.from.unwrap());
    let texts = ["from: envs/certs.yaml", r#"{"crds":{"enabled":true},"gone":null}"#].map(|it| From::Text(it.into()));
    assert!(values.eq(texts));
    assert_eq!((&*apply.set, certs.origin.line), ("certs", 11));
}

#[test]
fn a_fault_names_its_line_and_quotes_no_value() {
    for (old, new, line, said) in [
        ("version: 1", "version: 2", 1, "later format"),
        ("version: 1", "", 2, "version is missing"),
        ("wait: true", "wiat: true", 9, "Did you mean wait?"),
        ("wait: true", "path: here", 9, "It belongs under source."),
        ("wait: true", "wait: hunter2", 9, "must be true or false"),
        ("wait: true", "mode: hunter2", 9, "must be ServerSideApply or MergePatch"),
        ("wait: true", "timeout: hunter2", 9, "write a duration"),
        ("wait: true", "user: ada", 9, "Pass --as"),
        ("wait: true", "target: {parallel: 2}", 9, "give one of cluster and"),
        ("wait: true", "target: {cluster: a, parallel: 65}", 9, "limit of 64"),
        ("wait: true", "set: again", 9, "appears twice"),
        ("shop/web", "Shop/web", 6, "the set name"),
        ("{path: ./overlays/prod}", "{}", 7, "needs one of path"),
        ("{path: ./overlays/prod}", "overlays", 7, "must be a mapping"),
        ("{path: ./overlays/prod}", "{url: a, inline: b}", 7, "only one of"),
        ("    source: {path: ./overlays/prod}\n", "", 4, "source is missing"),
        ("[{name: certs}]", "[certs]", 8, "must be a mapping with name"),
        ("[{name: certs}]", "\n    - name: certs\n    - name: crets", 10, "did you mean \"certs\""),
        ("valuesFiles: [certs.yaml]", "dependsOn: [{name: web}]", 12, "web -> certs -> web"),
        ("1.x", "1.10", 15, "put it in quotes"),
        ("  certs:", "  no:", 11, "put it in quotes"),
        ("  certs:", "---\ncerts:", 12, "one document"),
        (EXAMPLE, "# nothing\n", 1, "empty"),
    ] {
        let error = Project::parse(FILE, &EXAMPLE.replacen(old, new, 1)).err().expect(new);
        let [fault] = error.faults() else { panic!("{new}: {error:?}") };
        let text = format!("{fault} {}", fault.hint);
        assert!(text.starts_with(&format!("capstan.yaml:{line}: ")) && text.contains(said), "{new}: {text}");
        assert!(!text.contains("hunter2"), "{text}");
    }
}

#[test]
fn the_schema_file_is_fresh() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/capstan.schema.json");
    let text = format!("{:#}\n", schema());
    if env::var_os("CAPSTAN_UPDATE_CRD").is_some() {
        fs::write(file, &text).unwrap();
    }
    let update = "CAPSTAN_UPDATE_CRD=1 cargo test -p capstan-spec schema";
    assert!(fs::read_to_string(file).unwrap() == text, "the schema is older than its types: run {update}");
}

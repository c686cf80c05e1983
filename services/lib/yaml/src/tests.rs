use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::*;

fn read(text: &str, dialect: Dialect) -> Result<Vec<Value>, Error> {
    let documents = parse(text, dialect, &Limits::default())?;
    documents.into_iter().map(|mut node| node.settle().map(|()| node.to_value())).collect()
}

fn one(text: &str, dialect: Dialect) -> Value {
    read(text, dialect).unwrap().remove(0)
}

#[test]
fn scalars_print_as_kustomize_prints_them() {
    let examples = [
        ("yes", "\"yes\""),
        ("True", "true"),
        ("0755", "493"),
        ("089", "89"),
        ("1_000", "1000"),
        ("18446744073709551615", "18446744073709551615"),
        ("1e3", "1000"),
        ("1000000.5", "1.0000005e+06"),
        ("1e20", "1e+20"),
        ("-0.0", "0"),
        ("2001-01-01", "\"2001-01-01T00:00:00Z\""),
        ("12:30", "\"12:30\""),
        ("'*'", "'*'"),
        ("\"a: b\"", "'a: b'"),
        ("😀", "\"\\U0001F600\""),
        ("", "null"),
        ("{b: }", "\n  b: \"\""),
        ("\"x\\n\\n\"", "|+\n  x\n"),
        (">\n  x\n   y", "|-\n  x\n\n   y"),
    ];
    for (written, printed) in examples {
        let mut node = parse_first(&format!("a: {written}"), Dialect::Kustomize, &Limits::default()).unwrap();
        node.settle().unwrap();
        assert_eq!(node.to_yaml(), format!("a: {printed}\n").replace(" \n", "\n"));
    }
}

#[test]
fn keys_sort_naturally() {
    let keys = ["_x", "9", "10", "B", "a", "a-b", "a_b", "a1", "a01", "a2", "a10", "aB", "b"];
    let node = Node::map(keys.iter().rev().map(|key| Entry::new(*key, Node::null())).collect());
    assert_eq!(node.to_yaml().replace('"', "").split_terminator(": null\n").collect::<Vec<_>>(), keys);
}

#[test]
fn kubectl_reads_yaml_1_1() {
    let value = one("on: yes\n1: 2001-01-01\na: {b: }\nc: 1\nc: 2\n", Dialect::Kubectl);
    assert_eq!(value, json!({"true": true, "1": "2001-01-01", "a": {"b": null}, "c": 2}));
}

#[test]
fn kubectl_reads_json_streams() {
    let values = read("{\"a\":\"\\/\\ud83d\\ude00\"}\n{\n\t\"b\"\n:[1.0]}", Dialect::Kubectl).unwrap();
    assert_eq!(values, [json!({"a": "/😀"}), json!({"b": [1]})]);
}

#[test]
fn merge_keys_follow_each_dialect() {
    let text = "x: &x {a: 1, b: 1}\nz:\n  a: 2\n  <<: *x\n";
    assert_eq!(one(text, Dialect::Kustomize)["z"], json!({"a": 2, "b": 1}));
    assert_eq!(one(text, Dialect::Kubectl)["z"], json!({"a": 1, "b": 1}));
}

#[test]
fn documents_know_their_lines() {
    let text = "# head\r\n---\r\na: 1\r\n--- # empty\r\n---\r\nnull\r\n---\r\n\r\nb:\r\n- c\r\n";
    let documents = parse(text, Dialect::Kubectl, &Limits::default()).unwrap();
    assert_eq!(documents.iter().map(|node| node.line).collect::<Vec<_>>(), [3, 9]);
}

#[test]
fn errors_give_the_line_and_no_value() {
    for bad in ["*hunter2", "\"hunter2", "hunter2: x", "!!int hunter2", "\"\\hunter2\"", "[hunter2", "{{ hunter2 }}"] {
        let error = read(&format!("a: 1\nb: {bad}\n"), Dialect::Kubectl).unwrap_err();
        assert_eq!(error.line, 2, "{bad}");
        assert!(!format!("{error} {error:?}").contains("hunter2"));
    }
}

#[test]
fn what_json_cannot_hold_is_refused() {
    for bad in ["a: .inf", "a: {1: b}", "a: 1\na: 2"] {
        assert!(read(bad, Dialect::Kustomize).is_err(), "{bad}");
    }
}

#[test]
fn nesting_and_aliases_are_limited() {
    let mut bomb = String::from("a0: &a0 [x, x]\n");
    let mut tower = bomb.clone();
    for level in 1..200 {
        bomb += &format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1);
        tower += &format!("a{level}: &a{level} [*a{}]\n", level - 1);
    }
    for text in [bomb, tower, "[".repeat(100_000), "- ".repeat(100_000), "? ".repeat(100_000)] {
        assert!(read(&text, Dialect::Kustomize).unwrap_err().problem.is_limit());
    }
}

#[test]
fn unicode_separators_break_lines_and_stay_in_scalars() {
    for text in ["a\n\u{2029}b", "a\nb\u{2028}", "a\u{2028}b"] {
        let value = json!({"a": {"b": text}, "c": 1});
        assert_eq!(one(&value_to_yaml(&value), Dialect::Kubectl), value);
    }
    assert_eq!(one("a: b\u{2028}\n# c\u{2028}d: 1\n", Dialect::Kustomize), json!({"a": "b", "d": 1}));
    assert_eq!(one("{\"a\": \"b \u{2028} c\"}", Dialect::Kubectl)["a"], "b \u{2028} c");
}

#[test]
fn utf_16_is_decoded() {
    let bytes: Vec<u8> = "\u{feff}a: é".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(decode(&bytes).unwrap(), "a: é");
    assert_eq!(decode(b"a\n\xff").unwrap_err(), Error { line: 2, problem: Problem::Encoding });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn printed_strings_read_back(key in "[a-c0-9 :#'\"\n-]{0,6}", text in "([a-z ]{0,40}|[0-9:#'\"\\\\\n\t é😀.-]){0,12}") {
        let value = json!({key: [text]});
        prop_assert_eq!(one(&value_to_yaml(&value), Dialect::Kubectl), value);
    }

    #[test]
    fn no_text_panics(text in "([-?:,\\[\\]{}#&*!|>'\"\\\\<é1 \t\n]|: |- |\n  |a|---|\\\\u|!!int ){0,30}") {
        for dialect in [Dialect::Kustomize, Dialect::Kubectl] {
            let _ = read(&text, dialect).map(|values| values.iter().map(value_to_yaml).collect::<String>());
        }
    }
}

#[test]
fn what_a_dialect_drops_is_noted() {
    for (dialect, text, line) in [
        (Dialect::Kubectl, "a: 1\nb: 2\na: 3\n", Some(3)),
        (Dialect::Kubectl, "{\"a\": [{\"b\": 1,\n\"b\": 2}]}", Some(2)),
        (Dialect::Kubectl, "a: &a {x: 1}\nb: {<<: *a, x: 2, x: 3}", Some(2)),
        (Dialect::Kubectl, "a: &a {x: 1}\nb: {<<: [*a, *a], x: 2}", None),
        (Dialect::Kubectl, "{}\n{}", None),
        (Dialect::Kustomize, "{}\n{}", Some(2)),
        (Dialect::Kustomize, "a: 1\n...\nb: 2", Some(3)),
        (Dialect::Kustomize, "a: 1\n...\n# end\n---\nb: 2\n---", None),
    ] {
        let (_, loss) = parse_noting_loss(text, dialect, &Limits::default()).unwrap();
        assert_eq!(loss.map(|loss| loss.line), line, "{text}");
    }
}

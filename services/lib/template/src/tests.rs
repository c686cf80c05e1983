use crate::{Error, Fresh, KeyKind, Library, Machine, Recipe, Result, Template, Templates, Value, go::json};

fn render(text: &str) -> Result<String> {
    let (library, mut templates, mut host) = (Library::new(&[]), Templates::default(), Fresh::default());
    templates.add("t", Template::parse(text.into(), &library).map_err(|error| error.in_file("t"))?.into());
    let dot = json::read(br#"{"n": 1000000, "l": [1, null], "m": {"b": "x", "a": ""}}"#).map_err(Error::new)?;
    Machine::new(&templates, &library, &mut host).render(b"t", &dot).map(|text| text.lossy().into_owned())
}

#[test]
fn values_print_as_in_go() {
    for (text, printed) in [
        ("{{ .n }} {{ .l }} {{ .m }} {{ .none }}", "1e+06 [1 <nil>] map[a: b:x] <no value>"),
        (
            r#"{{ printf "%d|%5.1f|%-3s|%q" .n 2.25 "é" "\n" 1 }}"#,
            r#"%!d(float64=1e+06)|  2.2|é  |"\n"%!(EXTRA int=1)"#,
        ),
        ("a \n{{- range $k, $v := .m }} {{ $k }}{{ else }}none{{ end -}}\n b", "a a bb"),
        (r#"{{ "é" | trunc 1 | b64enc }} {{ addf 0.1 0.2 }} {{ (.none).deeper }}"#, "ww== 0.3 <no value>"),
    ] {
        assert_eq!(render(text).unwrap(), printed, "{text}");
    }
}

#[test]
fn an_error_names_its_place_and_each_caller() {
    let error = render("{{ define \"d\" }}\né {{ .none.deeper }}{{ end }}\n{{ template \"d\" . }}").unwrap_err();
    assert_eq!(error.to_string(), "t:2:6: .none is nil, so it has no field deeper\n  called from t:3:4");
    assert_eq!(render("\n {{ if 1 }}").unwrap_err().to_string(), "t:2:5: this block has no {{end}}");
}

#[test]
fn computed_text_can_be_withheld() {
    let mut error = render(r#"{{ fail (upper "secret") }}"#).unwrap_err();
    assert_eq!(error.message(), "SECRET");
    error.withhold("left out", |_| false);
    assert_eq!(error.message(), "left out");
}

#[test]
fn a_dictionary_that_holds_itself_is_refused_and_freed() {
    let (library, templates, mut host) = (Library::new(&[]), Templates::default(), Fresh::default());
    let dot = crate::Map::default();
    let outcome = Machine::new(&templates, &library, &mut host)
        .render_text(&r#"{{ set . "a" . }}"#.into(), &Value::Map(dot.clone()));
    assert!(outcome.unwrap_err().is_limit());
    assert!(!dot.is_shared());
}

#[test]
fn a_sketch_is_decided_by_its_seed_and_a_value_is_not() {
    let text = Recipe::Text { ranges: &["az"], length: 20 };
    for recipe in [text, Recipe::Uuid, Recipe::Key(KeyKind::Ed25519), Recipe::Shuffle("abcdefghijklmnopqrst".into())] {
        let (sketch, make) = (|seed| recipe.sketch(seed).unwrap(), || recipe.make(jiff::Timestamp::now()).unwrap());
        assert_eq!(sketch(b"1"), sketch(b"1"));
        assert_ne!(sketch(b"1"), sketch(b"2"));
        assert_ne!(make(), make());
        assert!(recipe.admits(&make()));
    }
}

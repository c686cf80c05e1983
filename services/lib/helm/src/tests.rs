use capstan_template::Fresh;

use crate::{Capabilities, Chart, File, Ignore, Instance, Release, Values, glob::Glob};

#[test]
fn a_chart_is_rendered_again_without_what_the_last_render_has_set() {
    let template = r#"seen: {{ .Values.m.a }}{{ $_ := set .Values.m "a" "changed" }}"#;
    let files =
        [("Chart.yaml", "{name: web, version: 1.0.0}"), ("values.yaml", "m: {a: own}"), ("templates/a.yaml", template)];
    let (chart, values) =
        (Chart::load(files.map(|(name, text)| File::new(name, text)).into()).unwrap(), Values::default());
    let instance = Instance::new(&chart, &values).unwrap();
    for _ in 0..2 {
        let rendered =
            instance.render(&Release::first("a", "b"), &Capabilities::default(), &mut Fresh::default()).unwrap();
        assert_eq!(rendered.print(&[]), b"---\n# Source: web/templates/a.yaml\nseen: own\n");
    }
}

#[test]
fn a_star_stays_in_its_directory_and_two_do_not() {
    let matches = |pattern, name| Glob::extended(pattern).unwrap().matches(name);
    assert!(matches("a/*.{yml,y?ml}", "a/b.yaml") && matches("a/**", "a/b/c") && matches("[!b]", "a"));
    assert!(!matches("a/*", "a/b/c") && !matches("a?b", "a/b") && !matches("*a*a*a*a*a*a*a*b", &"a".repeat(200)));
    let ignore = Ignore::parse(b"*.bak\n/docs/\n").unwrap();
    assert!(
        ignore.leaves_out("a/b.bak", false)
            && ignore.leaves_out("docs", true)
            && ignore.leaves_out("templates/.a", false)
    );
    assert!(!ignore.leaves_out("a/docs", true) && !ignore.leaves_out("docs", false));
}

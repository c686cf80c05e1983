//! The rule, on a chart of one ConfigMap and a cluster in memory.

use capstan_template::{CallSite, Host, Recipe, Str};
use capstan_yaml::Node;

use super::{Drawer, Draws, GeneratedValues, Memory, Wishes, World};
use crate::{Capabilities, Chart, Error, File, Instance, Release, Result, Values};

#[derive(Default)]
struct Set {
    draws: Draws,
    template: String,
    live: Option<Node>,
    stored: Vec<u8>,
}

impl Host for Drawer {
    fn generate(&mut self, recipe: &Recipe, site: CallSite) -> capstan_template::Result<Str> {
        self.draw(recipe, site)
    }
}

impl World for Set {
    type Error = Error;

    fn render(&mut self) -> Result<(Vec<Node>, String)> {
        let chart = Chart::load(vec![
            File::new("Chart.yaml", "{name: a, version: 1}"),
            File::new("templates/a.yaml", &*self.template),
        ])?;
        let release = Release::first("a", "b");
        let rendered = Instance::new(&chart, &Values::default())?.render(
            &release,
            &Capabilities::default(),
            &mut self.draws.drawer(0, 1),
        )?;
        Ok((rendered.manifests[0].trees()?.to_vec(), String::new()))
    }

    fn past(&mut self) -> Result<Option<(Memory, Wishes)>> {
        Ok(Some((Memory::read(&self.stored)?, Wishes::default())))
    }

    fn live(&mut self, _: &[&Node]) -> Result<Vec<Option<Node>>> {
        Ok(vec![self.live.clone()])
    }

    fn refusal(&self, error: Error, _: Option<&Node>) -> Error {
        error
    }
}

impl Set {
    /// Applies `body` for these users, and gives the password that is marked for each as `pw9` and twelve letters.
    fn apply(&mut self, body: &str, users: &str) -> Result<Vec<String>> {
        let body =
            body.replace("EACH", &format!("{{{{ range splitList \" \" {users:?} }}}}")).replace("END", "{{ end }}");
        self.template =
            format!("kind: ConfigMap\nmetadata: {{name: a}}\n{}", body.replace("PW", "pw9{{ randAlpha 12 }}"));
        let mut generated_values = GeneratedValues::new(self.draws.clone());
        let object = generated_values.settle(self)?.objects.remove(0);
        let mut memory = generated_values.remembered();
        memory.releases = vec![super::Installed {
            key: "a".into(),
            inputs: String::new(),
            revision: 1,
            settled: true,
            adopted: false,
        }];
        let text = object.to_json();
        (self.live, self.stored) = (Some(object), memory.to_bytes());
        Ok(text.split("pw9").skip(1).map(|rest| rest[..12].into()).collect())
    }
}

const LAYOUTS: [&str; 8] = [
    "data:EACH\n  {{ . }}: PW END",
    "users:EACH\n- {secret: PW, name: {{ . }}}END",
    "users:EACH\n- {secret: PW, who: {{ . }}}END",
    "args:EACH\n- --{{ . }}=PW END",
    "text: |EACH\n  - secret: PW\n    user: {{ . }}END",
    "text: |EACH\n  [{{ . }}]\n  secret = PW\nEND",
    "text: EACH{{ . }}:PW,END",
    "data:EACH\n  {{ . }}: pw9{{ randAlpha 12 | lower }}END",
];

#[test]
fn a_password_stays_with_its_user_in_any_layout_with_or_without_a_memory() {
    for (body, forgets) in LAYOUTS.into_iter().flat_map(|body| [(body, false), (body, true)]) {
        let mut set = Set::default();
        let mut apply = |users| {
            set.stored.retain(|_| !forgets);
            set.apply(body, users).unwrap_or_else(|error| panic!("{body}: {error}"))
        };
        let (one, two, three) = (apply("bob"), apply("bob dan"), apply("ann bob cat dan"));
        assert_eq!((&two[0], &three[1], &three[3]), (&one[0], &one[0], &two[1]), "{body} {forgets}");
        assert!(!two.contains(&three[0]) && !two.contains(&three[2]) && two[0] != two[1], "{body} {forgets}");
        assert_eq!(apply("dan ann"), [three[3].clone(), three[0].clone()], "{body} {forgets}");
    }
}

#[test]
fn a_deleted_object_gets_its_values_back() {
    for body in LAYOUTS {
        let mut set = Set::default();
        let first = set.apply(body, "bob dan").unwrap();
        set.live = None;
        assert_eq!(set.apply(body, "ann bob dan").unwrap()[1..], first, "{body}");
    }
}

#[test]
fn what_cannot_be_kept_is_refused() {
    let refusal = |first: &str, second: &str, forgets: bool| {
        let mut set = Set::default();
        set.apply(first, "a b").unwrap();
        set.stored.retain(|_| !forgets);
        set.apply(second, "a b c").unwrap_err().message
    };
    assert!(refusal("keys: [EACH PW,END]", "keys: [EACH PW,END]", false).contains("which is which"));
    assert!(refusal("text: old PW", "text: new PW", true).contains("cannot be found"));
}

#[test]
fn a_memory_in_format_1_is_read() {
    let stored = r#"{"format":1,"seed":"s","releases":[{"key":"b/a/a","inputs":"x","revision":3,"settled":true,"adopted":false}],
        "gaps":[{"object":"ConfigMap /a","field":"text","near":"  pw","wide":"","values":[{"kind":"text","value":"remembered12"}]}]}"#;
    let next = |inputs| Memory::read(stored.as_bytes()).unwrap().next("b/a/a", inputs).map(|release| release.revision);
    assert_eq!((next("x"), next("y")), (Some(3), Some(4)));
    assert_eq!(Set { stored: stored.into(), ..Set::default() }.apply("text: PW", "").unwrap(), ["remembered12"]);
    assert!(Memory::read(br#"{"format":2}"#).is_err());
}

//! Finds the places that generated values fill, by comparing renders, and names them.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use capstan_yaml::{Content, Node};

use super::{
    draws::Call,
    memory::GapName,
    spans::{Form, Pattern, Variant, spans},
};
use crate::fields;

/// The keys that name an item of a list, the strongest first.
const NAMING_KEYS: [&str; 7] = ["name", "username", "user", "login", "id", "key", "host"];
/// How often a text is opened inside another.
const MOST_LAYERS: usize = 4;

/// One step from an object to a text in it.
#[derive(Clone)]
pub(super) enum Step {
    Key(String),
    /// The item at this place of so many, which is known by these of its entries. `named` if by one of [`NAMING_KEYS`].
    Item {
        index: usize,
        of: usize,
        marks: Vec<(String, String)>,
        named: bool,
    },
    /// Into a text in base 64.
    Decode,
    /// Into a text of YAML or JSON.
    Parse,
}

/// A place that generated values fill.
pub(super) struct Gap {
    /// The index of its object.
    pub object: usize,
    pub name: GapName,
    pub steps: Vec<Step>,
    /// The text that it is in, and which of that text's spans it is. None if more than a text varies there.
    pub span: Option<(Rc<Pattern>, usize)>,
    /// The indexes of the calls that go into it, in order.
    pub calls: Vec<usize>,
    pub literal: Option<(usize, Form)>,
    /// Whether it is in a Pod template's annotations or a Job's name.
    pub is_volatile: bool,
}

/// A render with the stand-in of one call changed.
pub(super) struct Probe {
    pub objects: Vec<Node>,
    pub value: String,
}

impl Gap {
    /// The JSON pointer of its field; with `*` for an item of a list, unless `exact`.
    pub fn pointer(&self, exact: bool) -> String {
        let part = |step: &Step| match step {
            Step::Key(key) => Some(format!("/{}", key.replace('~', "~0").replace('/', "~1"))),
            Step::Item { index, .. } => Some(if exact { format!("/{index}") } else { "/*".into() }),
            Step::Decode | Step::Parse => None,
        };
        self.steps.iter().map_while(part).collect()
    }

    pub fn is_in_name(&self) -> bool {
        matches!(&*self.name.field, "metadata.name" | "metadata.namespace")
    }

    /// Whether it is filled by a digest of its calls, in hexadecimal.
    pub fn is_digest(&self) -> bool {
        self.literal.is_none()
            && self.stand_in().is_some_and(|text| text.len() >= 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
    }

    /// What fills it in the render with stand-ins.
    pub fn stand_in(&self) -> Option<&str> {
        self.span.as_ref().map(|(pattern, index)| &pattern.text[pattern.ranges[*index].clone()])
    }
}

pub(super) fn text_at<'a>(object: &'a Node, path: &[&str]) -> &'a str {
    object.at(path).and_then(Node::as_str).unwrap_or_default()
}

pub(super) fn decode(text: &str) -> Option<String> {
    let plain = String::from_utf8(BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok()?).ok()?;
    plain.chars().all(|c| !c.is_control() || c.is_whitespace()).then_some(plain)
}

pub(super) fn parse(text: &str) -> Option<Node> {
    let is_likely = text.trim_end().contains('\n') || text.starts_with(['{', '[']);
    let node = Some(text)
        .filter(|_| is_likely && !text.contains("\n---"))
        .and_then(|text| fields::parse(text.as_bytes()).ok())?;
    // The parser stops at the end of a first value, such as the header of an INI file.
    let is_whole = !text.trim_start().starts_with('[') || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    (node.as_text().is_none() && is_whole).then_some(node)
}

pub(super) fn same(a: &Node, b: &Node) -> bool {
    match (&a.content, &b.content) {
        (Content::Scalar(a), Content::Scalar(b)) => a == b,
        (Content::Seq(a), Content::Seq(b)) => {
            Arc::ptr_eq(a, b) || (a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| same(a, b)))
        }
        (Content::Map(a), Content::Map(b)) => {
            Arc::ptr_eq(a, b)
                || (a.len() == b.len()
                    && a.iter().zip(b.iter()).all(|(a, b)| a.key == b.key && same(&a.value, &b.value)))
        }
        _ => false,
    }
}

/// For each of `objects`, its index among `others`: that of the same name, or else the next of those that are left.
pub(super) fn pair(objects: &[Node], others: &[Node]) -> Option<Vec<usize>> {
    let id =
        |object| [&["kind"][..], &["metadata", "namespace"], &["metadata", "name"]].map(|path| text_at(object, path));
    let mut free = BTreeMap::<_, Vec<usize>>::new();
    others.iter().enumerate().rev().for_each(|(index, other)| free.entry(id(other)).or_default().push(index));
    let named: Vec<_> = objects.iter().map(|object| free.get_mut(&id(object))?.pop()).collect();
    let mut left: Vec<_> = free.into_values().flatten().collect();
    left.sort_unstable();
    let mut left = left.into_iter();
    named
        .into_iter()
        .map(|found| found.or_else(|| left.next()))
        .collect::<Option<_>>()
        .filter(|_| objects.len() == others.len())
}

/// The gaps of `objects`, given a probe for each call, whose objects are in the same order.
pub(super) fn find(objects: &[Node], calls: &[Call], probes: &[Probe], namespace: &str) -> Vec<Gap> {
    let stand_ins = calls.iter().map(|call| call.value.lossy().into_owned()).collect();
    let mut finder = Finder { calls, stand_ins, probes, steps: Vec::new(), gaps: Vec::new() };
    let mut all = Vec::new();
    for (index, object) in objects.iter().enumerate() {
        finder.walk(object, probes.iter().map(|probe| probe.objects[index].clone()).enumerate().collect());
        let part = |key: &str| {
            let gap = finder.gaps.iter().find(|gap| gap.name.field.strip_prefix("metadata.") == Some(key));
            gap.and_then(|gap| Some(gap.span.as_ref()?.0.skeleton()))
                .unwrap_or_else(|| text_at(object, &["metadata", key]).into())
        };
        let (kind, own) = (text_at(object, &["kind"]), part("namespace"));
        let name = format!("{kind} {}/{}", if own.is_empty() { namespace } else { &own }, part("name"));
        for mut gap in finder.gaps.drain(..) {
            let in_pod = gap.name.field.contains("emplate.metadata.annotations");
            gap.is_volatile = in_pod || (kind == "Job" && gap.name.field == "metadata.name");
            (gap.object, gap.name.object) = (index, name.clone());
            all.push(gap);
        }
    }
    number_twins(&mut all);
    all
}

/// Gaps that nothing tells apart are known by their place, for as long as there are as many.
fn number_twins(gaps: &mut [Gap]) {
    let mut twins = BTreeMap::<GapName, Vec<usize>>::new();
    gaps.iter().enumerate().for_each(|(index, gap)| twins.entry(gap.name.clone()).or_default().push(index));
    for alike in twins.values().filter(|alike| alike.len() > 1) {
        alike.iter().zip(1..).for_each(|(index, place)| gaps[*index].name.wide += &format!(" {place}/{}", alike.len()));
    }
}

struct Finder<'a> {
    calls: &'a [Call],
    stand_ins: Vec<String>,
    probes: &'a [Probe],
    steps: Vec<Step>,
    gaps: Vec<Gap>,
}

type Variants = Vec<(usize, Node)>;

impl Finder<'_> {
    fn walk(&mut self, node: &Node, mut variants: Variants) {
        variants.retain(|(_, variant)| !same(node, variant));
        let children = |place: usize| {
            variants.iter().filter_map(|(call, variant)| Some((*call, variant.child(place)?.clone()))).collect()
        };
        let keys = |node: &Node| {
            node.as_map().map(|entries| entries.iter().map(|entry| entry.key.clone()).collect::<Vec<_>>())
        };
        match &node.content {
            _ if variants.is_empty() => {}
            Content::Map(entries) if variants.iter().all(|(_, variant)| keys(variant) == keys(node)) => {
                for (place, entry) in entries.iter().enumerate() {
                    self.below(Step::Key(entry.key.to_string()), &entry.value, children(place));
                }
            }
            Content::Seq(items)
                if variants.iter().all(|(_, variant)| variant.as_seq().map(<[_]>::len) == Some(items.len())) =>
            {
                for (index, item) in items.iter().enumerate() {
                    let others: Variants = children(index);
                    self.below(item_step(items, index, &others), item, others);
                }
            }
            Content::Scalar(text) if variants.iter().all(|(_, variant)| variant.as_text().is_some()) => {
                self.text(text, &variants)
            }
            _ => self.add(None, variants.iter().map(|(call, _)| *call).collect(), None),
        }
    }

    fn below(&mut self, step: Step, node: &Node, variants: Variants) {
        self.steps.push(step);
        self.walk(node, variants);
        self.steps.pop();
    }

    fn text(&mut self, text: &str, variants: &Variants) {
        let texts = || variants.iter().map(|(call, variant)| (*call, variant.as_text().unwrap_or_default()));
        let opened = |open: &dyn Fn(&str) -> Option<Node>| {
            open(text).and_then(|node| {
                Some((node, texts().map(|(call, text)| Some((call, open(text)?))).collect::<Option<Variants>>()?))
            })
        };
        let is_bare = texts().any(|(call, _)| self.stand_ins[call].trim_end() == text.trim_end());
        if !is_bare && self.steps.iter().filter(|step| matches!(step, Step::Decode | Step::Parse)).count() < MOST_LAYERS
        {
            if let Some((node, variants)) = opened(&|text| decode(text).map(Node::string)) {
                return self.below(Step::Decode, &node, variants);
            } else if let Some((node, variants)) = opened(&parse) {
                return self.below(Step::Parse, &node, variants);
            }
        }
        let variant = |(call, text): (usize, _)| Variant {
            call,
            text,
            values: [&self.stand_ins[call], &self.probes[call].value],
            is_time: self.calls[call].kind == "time",
        };
        let found = spans(text, &texts().map(variant).collect::<Vec<_>>());
        let pattern =
            Rc::new(Pattern { text: text.into(), ranges: found.iter().map(|span| span.range.clone()).collect() });
        for (index, span) in found.into_iter().enumerate() {
            self.add(Some((pattern.clone(), index)), span.calls, span.literal);
        }
    }

    fn add(&mut self, span: Option<(Rc<Pattern>, usize)>, calls: Vec<usize>, literal: Option<(usize, Form)>) {
        let (mut name, mut inside) = (GapName::default(), false);
        for step in &self.steps {
            inside |= matches!(step, Step::Parse);
            let path = if inside { &mut name.near } else { &mut name.field };
            match step {
                Step::Key(key) => path.extend([if path.is_empty() { "" } else { "." }, key]),
                Step::Item { marks, named: true, .. } => path.push_str(&format!("[{}={}]", marks[0].0, marks[0].1)),
                Step::Item { marks, .. } => {
                    path.push_str("[*]");
                    name.wide += &format!("{marks:?}");
                }
                Step::Decode | Step::Parse => {}
            }
        }
        if let Some((pattern, index)) = &span {
            name.near += &format!(" {} {}", pattern.section(*index).unwrap_or_default(), pattern.lead(*index));
            name.wide += &pattern.surroundings(*index);
        }
        self.gaps.push(Gap { object: 0, name, steps: self.steps.clone(), span, calls, literal, is_volatile: false });
    }
}

/// An item is known by its name if it has one of its own, and else by all its entries that do not vary.
fn item_step(items: &[Node], index: usize, variants: &Variants) -> Step {
    let is_fixed =
        |key: &str, text: &str| variants.iter().all(|(_, other)| other.get(key).and_then(Node::as_text) == Some(text));
    let entries = items[index].as_map().unwrap_or_default().iter();
    let marks = entries.filter_map(|entry| Some((entry.key.to_string(), entry.value.as_text()?.to_owned())));
    let marks: Vec<_> = marks.filter(|(key, text)| is_fixed(key, text)).collect();
    let is_own = |(key, text): &&(String, String)| {
        items.iter().filter(|item| item.get(key).and_then(Node::as_text) == Some(text)).count() == 1
    };
    let name = NAMING_KEYS.iter().find_map(|wanted| marks.iter().find(|(key, _)| key == wanted).filter(is_own));
    Step::Item {
        index,
        of: items.len(),
        named: name.is_some(),
        marks: name.map_or(marks.clone(), |name| vec![name.clone()]),
    }
}

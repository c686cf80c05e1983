//! Semantic versions.

use crate::{
    Error, Function, Integer, Object, Result, Str, Value, function,
    semver::{Range, Version},
};

pub(super) const TABLE: &[Function] = &[
    function("semver", "s", |_, a| {
        Ok(Value::object(Written { version: parse(&a[0])?, original: a[0].text().clone() }))
    }),
    function("semverCompare", "ss", |_, a| {
        let text = a[0].text().lossy();
        let range = Range::parse(&text).ok_or_else(|| Error::with_text("this is not a range of versions", &text))?;
        Ok(range.contains(&parse(&a[1])?).into())
    }),
];

#[derive(Clone, Default)]
struct Written {
    version: Version,
    original: Str,
}

const METHODS: &[Function] = &[
    function("Major", "", |_, a| Ok(number(&a[0], 0))),
    function("Minor", "", |_, a| Ok(number(&a[0], 1))),
    function("Patch", "", |_, a| Ok(number(&a[0], 2))),
    function("Prerelease", "", |_, a| Ok(written(&a[0]).version.prerelease.into())),
    function("Metadata", "", |_, a| Ok(written(&a[0]).version.metadata.into())),
    function("Original", "", |_, a| Ok(written(&a[0]).original.into())),
    function("String", "", |_, a| Ok(written(&a[0]).version.to_string().into())),
    function("Compare", "v", |_, a| Ok(Value::int(order(a) as i64))),
    function("Equal", "v", |_, a| Ok(order(a).is_eq().into())),
    function("LessThan", "v", |_, a| Ok(order(a).is_lt().into())),
    function("LessThanEqual", "v", |_, a| Ok(order(a).is_le().into())),
    function("GreaterThan", "v", |_, a| Ok(order(a).is_gt().into())),
    function("GreaterThanEqual", "v", |_, a| Ok(order(a).is_ge().into())),
    function("IncMajor", "", |_, a| Ok(next(&a[0], 0))),
    function("IncMinor", "", |_, a| Ok(next(&a[0], 1))),
    function("IncPatch", "", |_, a| Ok(next(&a[0], 2))),
];

impl Object for Written {
    fn type_name(&self) -> &'static str {
        "*semver.Version"
    }

    fn methods(&self) -> &'static [Function] {
        METHODS
    }

    fn text(&self) -> Option<String> {
        Some(self.version.to_string())
    }
}

fn parse(text: &Value) -> Result<Version> {
    let text = text.text().lossy();
    Version::parse(&text).ok_or_else(|| Error::with_text("this is not a semantic version", format!("{text:?}")))
}

fn written(value: &Value) -> Written {
    value.as_object().cloned().unwrap_or_default()
}

fn number(value: &Value, index: usize) -> Value {
    Value::Int(written(value).version.numbers[index] as i64, Integer::Uint64)
}

fn order(a: &[Value]) -> std::cmp::Ordering {
    written(&a[0]).version.compare(&written(&a[1]).version)
}

fn next(value: &Value, index: usize) -> Value {
    let Written { version: Version { mut numbers, prerelease, .. }, original } = written(value);
    numbers[index] = numbers[index].saturating_add((index < 2 || prerelease.is_empty()).into());
    numbers[index + 1..].fill(0);
    let version = Version { numbers, ..Version::default() };
    let original = format!("{}{version}", if original.starts_with(b"v") { "v" } else { "" }).into();
    Value::object(Written { version, original })
}

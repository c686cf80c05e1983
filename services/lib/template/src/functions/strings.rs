//! Cutting, joining and quoting strings. Lengths are in bytes, as in Go.

use bstr::ByteSlice;

use super::{lists::items, text_of};
use crate::{
    Error, Function, Machine, Map, Result, Str, Value, function,
    go::{fmt, path, quote},
    limits::{self, ITEM_BYTES},
    types,
};

pub(super) const TABLE: &[Function] = &[
    function("toString", "a", |m, a| text_of(m, &a[0]).map(Value::from)),
    function("toStrings", "a", |m, a| texts(m, &a[0]).map(Value::strings)),
    function("trim", "s", |_, a| Ok(part(&a[0], a[0].text().trim()))),
    function("trimAll", "ss", trim_all),
    function("trimall", "ss", trim_all),
    function("trimPrefix", "ss", |_, a| {
        Ok(part(&a[1], a[1].text().strip_prefix(&**a[0].text()).unwrap_or(a[1].text())))
    }),
    function("trimSuffix", "ss", |_, a| {
        Ok(part(&a[1], a[1].text().strip_suffix(&**a[0].text()).unwrap_or(a[1].text())))
    }),
    function("trunc", "is", |_, a| {
        let text = a[1].text();
        let count = (a[0].integer().unsigned_abs() as usize).min(text.len());
        Ok(part(&a[1], if a[0].integer() < 0 { &text[text.len() - count..] } else { &text[..count] }))
    }),
    function("substr", "iis", |_, a| {
        let (start, end, text) = (a[0].integer(), a[1].integer() as usize, a[2].text());
        let range = if start < 0 { 0..end } else { start as usize..end.min(text.len()) };
        text.get(range).map(Value::from).ok_or_else(|| Error::new("the bounds are out of range"))
    }),
    function("contains", "ss", |_, a| Ok(a[1].text().contains_str(a[0].text()).into())),
    function("hasPrefix", "ss", |_, a| Ok(a[1].text().starts_with(a[0].text()).into())),
    function("hasSuffix", "ss", |_, a| Ok(a[1].text().ends_with(a[0].text()).into())),
    function("repeat", "is", |_, a| Ok(a[1].text().repeat(times(&a[0], a[1].text().len())?).into())),
    function("replace", "sss", |_, a| replace(&a[2], a[0].text(), a[1].text())),
    function("indent", "is", |_, a| indent(b"", &a[0], a[1].text())),
    function("nindent", "is", |_, a| indent(b"\n", &a[0], a[1].text())),
    function("plural", "ssi", |_, a| Ok(a[usize::from(a[2].integer() != 1)].clone())),
    function("quote", "a*", |m, a| words(m, a, |out, value| quote::write(out, &fmt::to_text(value), b'"', false))),
    function("squote", "a*", |m, a| {
        words(m, a, |out, value| {
            out.push(b'\'');
            fmt::write(out, value);
            out.push(b'\'');
        })
    }),
    function("cat", "a*", |m, a| words(m, a, fmt::write)),
    function("join", "sa", |m, a| {
        let parts = texts(m, &a[1])?;
        limits::fits(parts.len() * a[0].text().len())?;
        Ok(bstr::join(a[0].text(), parts).into())
    }),
    function("sortAlpha", "a", |m, a| {
        let mut sorted = if items(&a[0]).is_ok() { texts(m, &a[0])? } else { vec![text_of(m, &a[0])?] };
        sorted.sort_unstable();
        Ok(Value::strings(sorted))
    }),
    function("splitList", "ss", |m, a| split(m, a[1].text(), a[0].text(), -1).map(Value::strings)),
    function("split", "ss", |m, a| split(m, a[1].text(), a[0].text(), -1).map(numbered)),
    function("splitn", "sis", |m, a| split(m, a[2].text(), a[0].text(), a[1].integer()).map(numbered)),
    function("base", "s", base),
    function("osBase", "s", base),
    function("dir", "s", |_, a| Ok(path::dir(a[0].text()).into())),
    function("osDir", "s", |_, a| Ok(path::dir(a[0].text()).into())),
    function("clean", "s", |_, a| Ok(path::clean(a[0].text()).into())),
    function("osClean", "s", |_, a| Ok(path::clean(a[0].text()).into())),
    function("ext", "s", |_, a| Ok(path::extension(a[0].text()).into())),
    function("osExt", "s", |_, a| Ok(path::extension(a[0].text()).into())),
    function("isAbs", "s", |_, a| Ok(a[0].text().starts_with(b"/").into())),
    function("osIsAbs", "s", |_, a| Ok(a[0].text().starts_with(b"/").into())),
];

/// A part of a string, which is shared if it is all of it.
fn part(whole: &Value, part: &[u8]) -> Value {
    if part.len() == whole.text().len() { whole.clone() } else { part.into() }
}

fn base(_: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    Ok(path::base(a[0].text()).into())
}

fn trim_all(_: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    let cut: foldhash::HashSet<char> = a[0].text().chars().collect();
    Ok(part(&a[1], a[1].text().trim_with(|c| cut.contains(&c))))
}

/// A count of things that take `bytes` each.
pub(super) fn times(count: &Value, bytes: usize) -> Result<usize> {
    let count = usize::try_from(count.integer()).map_err(|_| Error::new("the count is negative"))?;
    limits::fits(count.saturating_mul(bytes)).map(|()| count)
}

fn replace(whole: &Value, old: &[u8], new: &[u8]) -> Result<Value> {
    let text = whole.text();
    if !text.contains_str(old) {
        return Ok(whole.clone());
    }
    let mut out = Vec::with_capacity(text.len());
    let mut add = |piece: &[u8], replaced: bool| {
        out.extend_from_slice(piece);
        out.extend_from_slice(if replaced { new } else { b"" });
        limits::fits(out.len())
    };
    if old.is_empty() {
        add(b"", true)?;
        text.char_indices().try_for_each(|(start, end, _)| add(&text[start..end], true))?;
    } else {
        let end = text.find_iter(old).try_fold(0, |start, at| add(&text[start..at], true).map(|()| at + old.len()))?;
        add(&text[end..], false)?;
    }
    Ok(out.into())
}

fn indent(lead: &[u8], width: &Value, text: &[u8]) -> Result<Value> {
    let lines = memchr::memchr_iter(b'\n', text).count() + 1;
    let width = times(width, lines)?;
    let mut out = Vec::with_capacity(lead.len() + text.len() + lines * width);
    out.extend_from_slice(lead);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).map(|end| end + 1).chain([text.len()]) {
        out.resize(out.len() + width, b' ');
        out.extend_from_slice(&text[start..end]);
        start = end;
    }
    Ok(out.into())
}

/// What `write` makes of each value that is not nil, with spaces between.
fn words(machine: &mut Machine<'_>, values: &[Value], write: fn(&mut Vec<u8>, &Value)) -> Result<Value> {
    let mut out = Vec::with_capacity(64);
    for (index, value) in values.iter().filter(|value| !value.is_nil()).enumerate() {
        machine.budget.weigh(value)?;
        out.extend((index > 0).then_some(b' '));
        write(&mut out, value);
        limits::fits(out.len())?;
    }
    Ok(out.into())
}

/// The items of a list, or else the value itself, as strings and without nils.
fn texts(machine: &mut Machine<'_>, value: &Value) -> Result<Vec<Str>> {
    machine.budget.keep(value.clone())?;
    let items = items(value).unwrap_or(std::slice::from_ref(value).into());
    Ok(items.iter().filter(|item| !item.is_nil()).map(fmt::to_text).collect())
}

/// `strings.SplitN`
fn split<'a>(machine: &mut Machine<'_>, text: &'a [u8], separator: &'a [u8], most: i64) -> Result<Vec<&'a [u8]>> {
    let most = usize::try_from(most).unwrap_or(usize::MAX);
    let count = if separator.is_empty() { text.len() } else { text.find_iter(separator).count() };
    limits::fits(count.min(most) * ITEM_BYTES)?;
    machine.budget.spend(text.len())?;
    if !separator.is_empty() {
        return Ok(text.splitn_str(most, separator).collect());
    }
    let piece = |(index, (start, end, _))| &text[start..if index + 1 == most { text.len() } else { end }];
    Ok(text.char_indices().take(most).enumerate().map(piece).collect())
}

fn numbered(parts: Vec<&[u8]>) -> Value {
    let entries = parts.into_iter().enumerate().map(|(index, part)| (format!("_{index}").into(), part.into()));
    Map::new(entries.collect()).typed(&types::STRING_MAP).into()
}

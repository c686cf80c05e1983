//! Regular expressions.

use std::rc::Rc;

use super::lists::twins;
use crate::{
    Function, List, Machine, Result, Str, Value, function,
    go::regex::{Regex, invalid},
    limits, types,
};

pub(super) const TABLE: &[Function] = twins![
    ["regexMatch"] "ss" => |m, a| {
        let regex = m.patterns.get(a[0].text(), a[1].text(), &mut m.budget)?;
        Ok(regex.is_some_and(|regex| regex.is_match(&a[1].text().widened())).into())
    },
    ["mustRegexMatch"] "ss" => |m, a| Ok(compile(m, a)?.is_match(&a[1].text().widened()).into()),
    ["regexFind", "mustRegexFind"] "ss" => |m, a| Ok(find(m, a, 1)?.pop().unwrap_or_else(|| "".into())),
    ["regexFindAll", "mustRegexFindAll"] "ssi" => |m, a| find(m, a, a[2].integer()).map(strings),
    ["regexReplaceAll", "mustRegexReplaceAll"] "sss" => |m, a| replace(m, a, &a[2].text().widened()),
    ["regexReplaceAllLiteral", "mustRegexReplaceAllLiteral"] "sss" => |m, a| {
        replace(m, a, &a[2].text().widened().replace('$', "$$"))
    },
    ["regexSplit", "mustRegexSplit"] "ssi" => split,
    ["regexQuoteMeta"] "s" => |_, a| {
        let escaped = |byte: &u8| br"\.+*?()|[]{}^$".contains(byte).then_some(b'\\').into_iter().chain([*byte]);
        Ok(a[0].text().iter().flat_map(escaped).collect::<Vec<_>>().into())
    },
];

fn compile(machine: &mut Machine<'_>, a: &[Value]) -> Result<Rc<Regex>> {
    machine.patterns.get(a[0].text(), a[1].text(), &mut machine.budget)?.ok_or_else(|| invalid(a[0].text()))
}

fn strings(items: Vec<Value>) -> Value {
    Value::List(List::new(if items.is_empty() { &types::NIL_STRINGS } else { &types::STRINGS }, items))
}

/// How many to take, with one more than can be kept for "all".
fn most(count: i64) -> usize {
    (count as usize).min(limits::TEXT_BYTES / limits::ITEM_BYTES + 1)
}

fn find(machine: &mut Machine<'_>, a: &[Value], count: i64) -> Result<Vec<Value>> {
    let (regex, text) = (compile(machine, a)?, a[1].text().widened());
    Ok(regex
        .matches(&text)
        .take(most(count))
        .filter_map(|groups| Some(Str::restored(&text[groups[0].clone()?]).into()))
        .collect())
}

fn replace(machine: &mut Machine<'_>, a: &[Value], replacement: &str) -> Result<Value> {
    let (regex, text) = (compile(machine, a)?, a[1].text().widened());
    let (mut out, mut start) = (String::with_capacity(text.len()), 0);
    for groups in regex.matches(&text) {
        let found = groups[0].clone().unwrap_or_default();
        out.push_str(&text[start..found.start]);
        regex.expand(&mut out, replacement, &text, &groups)?;
        start = found.end;
    }
    Ok(Str::restored(&(out + &text[start..])).into())
}

fn split(machine: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    let (regex, text, most) = (compile(machine, a)?, a[1].text().widened(), most(a[2].integer()));
    if most == 0 {
        return Ok(strings(Vec::new()));
    }
    let (mut parts, mut start, mut last) = (Vec::new(), 0, 0);
    for found in regex.matches(&text).take(most).filter_map(|groups| groups[0].clone()) {
        if parts.len() == most - 1 {
            break;
        }
        parts.extend((found.end > 0).then(|| &text[start..found.start]));
        (start, last) = (found.end, found.start);
    }
    parts.extend((last < text.len() || (text.is_empty() && !a[0].text().is_empty())).then(|| &text[start..]));
    Ok(Value::strings(parts.into_iter().map(Str::restored)))
}

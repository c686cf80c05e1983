//! Defaults, types, and whole values.

use crate::{Error, Function, Machine, Result, Value, function};

pub(super) const TABLE: &[Function] = &[
    function("default", "aa*", |_, a| Ok(a.get(1).filter(|given| given.is_true()).unwrap_or(&a[0]).clone())),
    function("empty", "a", |_, a| Ok((!a[0].is_true()).into())),
    function("coalesce", "a*", |_, a| Ok(a.iter().find(|value| value.is_true()).cloned().unwrap_or_default())),
    function("all", "a*", |_, a| Ok(a.iter().all(Value::is_true).into())),
    function("any", "a*", |_, a| Ok(a.iter().any(Value::is_true).into())),
    function("ternary", "aab", |_, a| Ok(a[usize::from(!a[2].is_true())].clone())),
    function("fail", "s", |_, a| Err(Error::with_text("", a[0].text().lossy()))),
    function("typeOf", "a", |_, a| Ok(a[0].type_name().into())),
    function("typeIs", "sa", |_, a| Ok(is(&a[0], a[1].type_name()).into())),
    function("typeIsLike", "sa", |_, a| {
        let name = a[1].type_name();
        Ok((is(&a[0], name) || is(&a[0], name.trim_start_matches('*'))).into())
    }),
    function("kindOf", "a", |_, a| Ok(a[0].kind().into())),
    function("kindIs", "sa", |_, a| Ok(is(&a[0], a[1].kind()).into())),
    function("deepEqual", "aa", |m, a| m.budget.weigh(&a[0]).map(|_| a[0].deep_equal(&a[1]).into())),
    function("deepCopy", "a", deep_copy),
    function("mustDeepCopy", "a", deep_copy),
    // A template reaches no name server.
    function("getHostByName", "s", |_, _| Ok("".into())),
    function("hello", "", |_, _| Ok("Hello!".into())),
];

fn is(given: &Value, name: &str) -> bool {
    **given.text() == *name.as_bytes()
}

fn deep_copy(machine: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    if a[0].is_nil() {
        return Err(Error::new("nil cannot be copied"));
    }
    machine.budget.keep(a[0].clone()).map(|value| value.deep_copy())
}

use Health::{Current, Failed, InProgress};
use capstan_api::apply::v1::HealthCheck;
use serde_json::json;

use super::samples::object;
use crate::health::*;

#[test]
fn a_custom_check_tries_its_expressions_in_order() {
    let check = HealthCheck {
        api_version: "example.com/v2".into(),
        kind: "Widget".into(),
        in_progress: "status.size + 1 < spec.size".into(),
        failed: "status.conditions.exists(c, c.type == 'Broken')".into(),
        current: "status.size == spec.size".into(),
    };
    let checks = Checks::compile(std::slice::from_ref(&check)).unwrap();
    let broken = |size| json!({"size": size, "conditions": [{"type": "Broken"}]});
    for (status, expected) in [
        (json!({}), InProgress),
        (broken(1), InProgress),
        (broken(3), Failed),
        (json!({"size": 3}), InProgress),
        (json!({"size": 3, "conditions": []}), Current),
    ] {
        let widget = object("example.com/v1", "Widget", json!({"size": 3}), status);
        assert_eq!(judge(&widget, &Facts::default(), &checks).health, expected, "{widget}");
    }
    let deep = format!("{}spec{} != []", "[1].map(x, ".repeat(25), ")".repeat(25));
    let checks = Checks::compile(&[HealthCheck {
        current: deep,
        in_progress: String::new(),
        failed: String::new(),
        ..check.clone()
    }])
    .unwrap();
    assert_eq!(
        judge(&object("example.com/v1", "Widget", json!({}), json!({})), &Facts::default(), &checks).health,
        Current
    );
    for bad in ["(", "[", "1+", "a.", "a[", "f(", "a?b:"].map(|piece| piece.repeat(2000) + "1") {
        let error = Checks::compile(&[HealthCheck { current: bad, ..check.clone() }]).err().unwrap();
        assert!(error.to_string().contains("current is not valid CEL"), "{error}");
    }
    let pasted = Checks::compile(&[HealthCheck { current: "1\u{a0}== 1".into(), ..check }]).err().unwrap();
    assert!(pasted.to_string().contains("no-break space"), "{pasted}");
}

fn check(kind: &str, failed: &str, current: &str) -> HealthCheck {
    let (api_version, kind) = ("example.com/v1".into(), kind.into());
    HealthCheck { api_version, kind, failed: failed.into(), current: current.into(), ..HealthCheck::default() }
}

fn verdict(checks: &[HealthCheck], kind: &str) -> Verdict {
    let status = json!({"phase": "Up", "at": "2026-03-01T12:00:00Z", "zones": ["a", "b"]});
    judge(&object("example.com/v1", kind, json!({}), status), &Facts::default(), &Checks::compile(checks).unwrap())
}

#[test]
fn the_functions_of_flux_work() {
    for current in [
        "status.phase.lowerAscii() == 'up' && status.phase.upperAscii().trim().split('').size() == 2",
        "status.zones.join('-').replace('a', 'c').substring(0, 1).indexOf('c') == 0 && '%s'.format(['a']) == 'a'",
        "timestamp(status.at) + duration('1h') > timestamp('2026-03-01T12:30:00Z')",
        "timestamp(status.at).getHours('Europe/Berlin') == 13",
        "sets.contains(status.zones, ['a']) && sets.intersects(status.zones, ['b']) && strings.quote('a') != 'a'",
        "string(base64.decode(base64.encode(bytes(status.phase)))) == 'Up'",
        "status.?error.orValue('') == '' && status.?phase.hasValue()",
        "optional.none().or(optional.of(1)).value() == 1",
        "status.?phase.optMap(p, p + '!').value() == 'Up!' && status.zones[?5].orValue('z') == 'z'",
        "!has(status.error) && 'a' in status.zones && status.zones.all(z, z.matches('^[ab]$')) && type(dyn(1)) == int",
        "status.zones.filter(z, z.startsWith('a')).map(z, size(z)).exists_one(n, double(n) == 1.0 ? -n < 0 : false)",
    ] {
        assert_eq!(verdict(&[check("Widget", "", current)], "Widget"), Verdict::new(Current, ""), "{current}");
    }
}

#[test]
fn what_cannot_be_evaluated_is_never_healthy() {
    for failed in ["status.error != ''", "status.phase + 1 > 2", "timestamp(status.phase) > timestamp(status.at)"] {
        assert_eq!(verdict(&[check("Widget", failed, "true")], "Widget").health, InProgress, "{failed}");
    }
    let error = Checks::compile(&[check("Widget", "[1].all(x, x.shout())", "true")]).err().unwrap();
    assert!(error.to_string().contains("failed calls shout(), and there is no such function"), "{error}");
}

#[test]
fn a_check_without_a_kind_holds_for_the_rest_of_its_group() {
    let checks = [check("", "true", "true"), check("Widget", "", "true")];
    assert_eq!(["Widget", "Gadget"].map(|kind| verdict(&checks, kind).health), [Current, Failed]);
    let idle = Checks::compile(&checks).unwrap().unmatched([("example.com", "Gadget")].into_iter());
    assert_eq!(idle, ["the health check for \"Widget\" in the group \"example.com\" matches no object"]);
}

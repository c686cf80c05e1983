//! Faults, written for a terminal.

use std::{collections::HashMap, fmt};

use capstan_api::Fault;

use super::terminal::{BOLD, CYAN, DIM, RED, plain, styled};

/// How many of the other objects that have a fault are named.
const NAMED: usize = 3;

/// Each fault with its object, place, excerpt, chain and hint. One cause of many is one error, with its count.
pub fn render(faults: &[Fault]) -> String {
    let (mut causes, mut groups) = (HashMap::new(), Vec::<(&Fault, Vec<&Fault>)>::new());
    for fault in faults {
        let cause = fault.object.is_some().then_some((&fault.message, &fault.field, &fault.hint));
        match cause.map(|cause| *causes.entry(cause).or_insert(groups.len())).and_then(|place| groups.get_mut(place)) {
            Some((_, others)) => others.push(fault),
            None => groups.push((fault, Vec::new())),
        }
    }
    let report = fmt::from_fn(|f| {
        groups.iter().try_for_each(|(fault, others)| write(f, fault, others))?;
        match groups.len() {
            0 | 1 => Ok(()),
            count => writeln!(f, "{}", styled(RED.bold(), format_args!("{count} errors"))),
        }
    });
    report.to_string()
}

fn write(f: &mut fmt::Formatter<'_>, fault: &Fault, others: &[&Fault]) -> fmt::Result {
    write!(f, "{} ", styled(RED.bold(), "error:"))?;
    if let Some(object) = &fault.object {
        write!(f, "{}: ", styled(BOLD, object))?;
    }
    if !fault.field.is_empty() {
        write!(f, "{}: ", plain(&fault.field))?;
    }
    let mut lines = fault.message.lines();
    writeln!(f, "{}", plain(lines.next().unwrap_or_default()))?;
    lines.try_for_each(|line| writeln!(f, "       {}", plain(line)))?;

    if let Some(location) = &fault.location {
        writeln!(f, "{:>6} {}", styled(CYAN, "at"), plain(location))?;
        if !fault.excerpt.is_empty() {
            writeln!(f, "{:>6} {}", styled(CYAN, format_args!("{} |", location.line)), plain(&fault.excerpt))?;
        }
    }
    for link in fault.chain.iter().rev() {
        writeln!(f, "{:>6} {}", styled(DIM, "from"), plain(link))?;
    }
    for other in others.iter().filter(|_| others.len() <= NAMED) {
        let place = other.location.as_ref().map(|location| format!(" at {location}")).unwrap_or_default();
        writeln!(
            f,
            "{:>6} {}{}",
            styled(CYAN, "and"),
            styled(BOLD, other.object.clone().unwrap_or_default()),
            plain(place)
        )?;
    }
    match others.len() {
        0 => {}
        count @ ..=NAMED => writeln!(f, "{:>6} {} in all", "", count + 1)?,
        count => writeln!(f, "{:>6} {count} more objects, {} in all", styled(CYAN, "and"), count + 1)?,
    }
    if !fault.hint.is_empty() {
        writeln!(f, "{:>6} {}", styled(CYAN, "hint:"), plain(&fault.hint))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use anstream::adapter::strip_str;
    use capstan_api::{Location, ObjectRef, Reason};

    use super::*;

    #[test]
    fn a_fault_says_what_and_where() {
        let at = |file: &str, line| Location { file: file.into(), line };
        let object = ObjectRef { kind: "Service".into(), name: "web\x1b[2J".into(), ..Default::default() };
        let fault = Fault::new(Reason::InvalidObject, "must be a number").about(object).in_field("spec.port");
        let fault = Fault {
            excerpt: "port: http".into(),
            chain: vec![at("prod/kustomization.yaml", 2), at("base/kustomization.yaml", 3)],
            ..fault.at(at("base/web.yaml", 12)).with_hint("write 80")
        };
        let expected = [
            "error: Service web\\u{1b}[2J: spec.port: must be a number",
            "    at base/web.yaml:12",
            "  12 | port: http",
            "  from base/kustomization.yaml:3",
            "  from prod/kustomization.yaml:2",
            " hint: write 80",
        ];
        assert_eq!(strip_str(&render(&[fault])).to_string().lines().collect::<Vec<_>>(), expected);
    }
}

//! Decides what each call is to give: what its gaps hold in the cluster, or else what the set remembers of them.

use std::collections::BTreeMap;

use capstan_yaml::Node;

use super::{
    draws::{Answer, Call, Proof},
    gaps::Gap,
    locate,
    memory::{Record, Stored},
};

/// A gap with what is known of its past.
pub(super) struct Known<'a> {
    pub gap: &'a Gap,
    pub record: Option<&'a Record>,
    /// The object in the cluster.
    pub live: Option<&'a Node>,
    /// What fills the gap there.
    pub text: Option<String>,
    pub is_regenerated: bool,
}

/// What a call is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Its value stays.
    Lasting,
    /// It is renewed with the revision.
    Volatile,
    /// It repeats this lasting call, as when a template is included once more for its checksum.
    Echo(usize),
    Unused,
}

/// The record of each gap, or else a gap whose field has changed too much to tell which record is whose.
pub(super) fn recall<'a>(
    gaps: &[Gap],
    records: &'a [Record],
    is_excused: impl Fn(&Gap) -> bool,
) -> Result<Vec<Option<&'a Record>>, usize> {
    let mut fields = BTreeMap::<_, (Vec<usize>, Vec<&Record>)>::new();
    gaps.iter()
        .enumerate()
        .for_each(|(index, gap)| fields.entry((&gap.name.object, &gap.name.field)).or_default().0.push(index));
    for record in records {
        fields.entry((&record.name.object, &record.name.field)).and_modify(|(_, old)| old.push(record));
    }
    let mut found = vec![None; gaps.len()];
    for (new, old) in fields.into_values() {
        let mut unclaimed = old.clone();
        for &index in &new {
            let name = &gaps[index].name;
            let near: Vec<_> = old.iter().filter(|record| record.name.near == name.near).collect();
            let is_alone =
                near.len() == 1 && new.iter().filter(|other| gaps[**other].name.near == name.near).count() == 1;
            let only = old.first().filter(|_| old.len() == 1 && new.len() == 1);
            found[index] = near.into_iter().find(|record| is_alone || record.name.wide == name.wide).or(only).copied();
            unclaimed.retain(|record| found[index].is_none_or(|own| !std::ptr::eq(own, *record)));
        }
        let doubtful = new.iter().find(|index| found[**index].is_none() && !is_excused(&gaps[**index]));
        if let Some(index) = doubtful.filter(|_| !unclaimed.is_empty()) {
            return Err(*index);
        }
    }
    Ok(found)
}

pub(super) fn roles(calls: &[Call], gaps: &[Gap]) -> Vec<Role> {
    let mut roles = vec![Role::Unused; calls.len()];
    for gap in gaps {
        // What refers to a Job's name varies with it.
        let names_job =
            gaps.iter().any(|other| other.is_volatile && other.is_in_name() && other.stand_in() == gap.stand_in());
        let role = if gap.is_volatile || names_job { Role::Volatile } else { Role::Lasting };
        gap.calls
            .iter()
            .for_each(|call| roles[*call] = if roles[*call] == Role::Lasting { Role::Lasting } else { role });
    }
    let mut sites = BTreeMap::<_, Vec<usize>>::new();
    calls
        .iter()
        .enumerate()
        .for_each(|(index, call)| sites.entry((call.id.release, call.id.site)).or_default().push(index));
    for site in sites.into_values() {
        let [lasting, volatile] = [Role::Lasting, Role::Volatile]
            .map(|role| site.iter().copied().filter(|call| roles[*call] == role).collect::<Vec<_>>());
        // Only a digest can be of a repetition: a value that is written out must not give a password away.
        let is_hidden = |call: usize| gaps.iter().filter(|gap| gap.calls.contains(&call)).all(Gap::is_digest);
        for (echo, original) in volatile.into_iter().filter(|call| is_hidden(*call)).zip(lasting.into_iter().cycle()) {
            roles[echo] = Role::Echo(original);
        }
    }
    roles
}

/// The answer for each call, and whether a call had a value that is lost.
pub(super) fn answers(calls: &[Call], roles: &[Role], known: &[Known<'_>]) -> (Vec<Answer>, Vec<bool>) {
    let own: Vec<Vec<&Known<'_>>> = (0..calls.len()).map(|call| home(call, roles[call], known)).collect();
    let is_regenerated = |call: usize| {
        known.iter().any(|each| each.is_regenerated && each.gap.calls.contains(&call) && is_home(&own[call], each))
    };
    let values: Vec<_> = (0..calls.len())
        .map(|call| old_value(call, &calls[call], &own[call]).filter(|_| !is_regenerated(call)))
        .collect();
    let is_lost = |call: usize| {
        let is_renewed = own[call].iter().any(|each| stored(call, &calls[call], each).is_some());
        let was_live =
            own[call].iter().any(|each| each.text.is_some() && each.gap.literal.is_none_or(|(shown, _)| shown != call));
        values[call].is_none() && was_live && !is_renewed && !is_regenerated(call)
    };
    let answer = |call: usize| {
        let mut inputs = own[call].iter().flat_map(|each| &each.gap.calls).filter(|other| **other < call);
        match (roles[call], values[call].clone()) {
            (Role::Unused, _) => Answer::Unused,
            (Role::Echo(original), _) => Answer::Same(calls[original].id),
            (_, Some((value, Some(digest)))) => Answer::Old(value.into(), Proof::Inputs(digest)),
            (_, Some(_)) if inputs.clone().any(|other| is_regenerated(*other)) => Answer::New,
            (_, Some((value, None))) => Answer::Old(
                value.into(),
                if inputs.any(|other| is_lost(*other)) { Proof::Waived } else { Proof::Trial },
            ),
            (_, None) => Answer::New,
        }
    };
    let lost = roles
        .iter()
        .enumerate()
        .map(|(call, role)| is_lost(if let Role::Echo(original) = role { *original } else { call }));
    ((0..calls.len()).map(answer).collect(), lost.collect())
}

fn is_home(home: &[&Known<'_>], known: &Known<'_>) -> bool {
    home.iter().any(|each| std::ptr::eq(each.gap, known.gap))
}

/// The gaps that keep a call's value: those that show it as it is, or else those that are computed from it. A
/// checksum over many values knows them only by their order, so it keeps none that another gap does.
pub(super) fn home<'a, 'b>(call: usize, role: Role, known: &'a [Known<'b>]) -> Vec<&'a Known<'b>> {
    let is_kept = matches!(role, Role::Lasting | Role::Volatile);
    let mut all: Vec<_> = known.iter().filter(|each| is_kept && each.gap.calls.contains(&call)).collect();
    let rank = |each: &Known<'_>| (each.gap.literal.is_none_or(|(shown, _)| shown != call), each.gap.is_volatile);
    let best = all.iter().map(|each| rank(each)).min();
    all.retain(|each| Some(rank(each)) == best);
    all.sort_by_key(|each| !each.gap.name.object.starts_with("Secret "));
    all
}

fn stored<'a>(index: usize, call: &Call, known: &Known<'a>) -> Option<&'a Stored> {
    let (values, calls) = (&known.record?.values, &known.gap.calls);
    let place = calls.iter().position(|each| *each == index).filter(|_| values.len() == calls.len())?;
    values[place].as_ref().filter(|stored| stored.kind == call.kind)
}

/// The value that a call has had, and the digest of the inputs that it was made of if that is known.
fn old_value(index: usize, call: &Call, home: &[&Known<'_>]) -> Option<(String, Option<String>)> {
    let stored = home.iter().find_map(|each| stored(index, call, each));
    if stored.is_some_and(|stored| stored.revision.is_some_and(|revision| revision != call.revision)) {
        return None;
    }
    let live = home.iter().filter(|each| each.record.is_none_or(|record| record.pinned.is_none())).find_map(|each| {
        let (_, form) = each.gap.literal.filter(|(shown, _)| *shown == index)?;
        // A text that has changed may be misread, but not if the remembered value is still in it.
        let is_there = |stored: &&Stored| {
            each.live.and_then(|live| locate::field(each.gap, live)).is_some_and(|all| all.contains(&stored.value))
        };
        let is_part = each.gap.span.as_ref().is_some_and(|(pattern, _)| pattern.skeleton() != "*");
        let is_usable = |value: &String| call.kind != "integer" || value.parse::<i64>().is_ok();
        stored
            .filter(|stored| is_part && is_there(stored))
            .map(|stored| stored.value.clone())
            .or_else(|| form.read(each.text.as_ref()?).filter(is_usable))
    });
    live.or_else(|| Some(stored?.value.clone())).map(|value| (value, stored.and_then(|stored| stored.inputs.clone())))
}

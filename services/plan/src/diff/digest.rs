//! From pairs of states to the whole reply, with what matters most first.

use std::{collections::HashMap, num::NonZero, thread};

use capstan_api::{
    Fault, ObjectRef, Reason,
    diff::v1::{DiffResponse, Difference, Highlight, Remark, Summary, Unrendered},
    plan::{
        self,
        v1::{Action, Change},
    },
};
use capstan_object::compare::Detail;
use itertools::Itertools;
use prost::Message;

use super::{
    fate::Fate,
    owners::{BASE, HEAD, Owner, Owners, id_of},
    pair::Pair,
    revisions::Holders,
};

/// Fewer pairs than this are compared sooner than a thread starts.
const PAIRS_A_THREAD: usize = 100;
/// A shorter name is in a value by chance.
const TELLING_NAME: usize = 4;
const NAMED: usize = 5;
const MOST_FAULTS: usize = 1000;

/// The reply for `owners`, whose base is the cluster if `is_live`. Its faults are those that end the call.
#[tracing::instrument(name = "compare", skip_all)]
pub fn digest(owners: &Owners, is_live: bool) -> DiffResponse {
    let holders = Holders::of(owners);
    let (fate, pairs) = (holders.fate(), holders.pairs());
    let described = side_by_side(&pairs, |pair| pair.describe(&fate, Detail::Brief));
    let (pairs, mut differences): (Vec<_>, Vec<_>) =
        pairs.iter().zip(described).filter_map(|(pair, it)| Some((*pair, it?))).unzip();
    let firsts = group(&mut differences);
    // The cluster has what the repository lacks, so what is only there is not shown.
    let shown: Vec<_> = firsts.into_iter().filter(|&place| !is_live || pairs[place].after.is_some()).collect();
    for (&place, diff) in shown.iter().zip(side_by_side(&shown, |&place| unified(&pairs[place], &fate, is_live))) {
        differences[place].change.get_or_insert_default().diff = diff;
    }

    let unrendered: Vec<_> = owners.latest().filter_map(|owner| unrendered(&holders, &fate, owner, is_live)).collect();
    let unknown: Vec<_> = unrendered.iter().filter(|it| it.touched).collect();
    let mut totals = totals(&differences);
    if totals.delete > 0 && !unknown.is_empty() {
        totals.notes.push("An object that is shown as deleted may have moved into what is not rendered.".into());
    }
    if is_live {
        let desired =
            owners.all.iter().filter(|owner| owner.side() == HEAD).map(|owner| owner.manifests.len()).sum::<usize>();
        let changed = pairs.iter().filter(|pair| pair.after.is_some()).count();
        totals.unchanged = desired.saturating_sub(changed) as u32;
    }
    let [base, head] = owners.commits.clone();
    let moved = differences.iter().filter(|it| it.moved_from.is_some()).count() as u32;
    let summary =
        Summary { base, head, totals: Some(totals), moved, owners: owners.count, unknown: unknown.len() as u32 };
    DiffResponse {
        highlights: highlights(&differences),
        remarks: owners.latest().flat_map(|owner| remarks(owners, owner, is_live)).collect(),
        faults: unknown.iter().take(MOST_FAULTS).map(|it| failure(it)).collect(),
        summary: Some(summary),
        differences,
        unrendered,
        markdown: String::new(),
    }
}

fn side_by_side<I: Sync, O: Send>(items: &[I], task: impl Fn(&I) -> O + Sync) -> Vec<O> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let (mut shares, task) = (items.chunks(items.len().div_ceil(cores).max(PAIRS_A_THREAD)), &task);
    thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> =
            shares.map(|share| scope.spawn(move || share.iter().map(task).collect::<Vec<_>>())).collect();
        let others =
            others.into_iter().flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        own.iter().map(task).chain(others).collect()
    })
}

fn unified(pair: &Pair<'_>, fate: &Fate<'_>, is_live: bool) -> String {
    let diff = pair.describe(fate, Detail::Diffs).and_then(|it| it.change).unwrap_or_default().diff;
    if is_live { diff } else { diff.replacen("--- live\n+++ planned\n", "--- base\n+++ head\n", 1) }
}

/// Numbers the groups, and gives the place of the first of each.
fn group(differences: &mut [Difference]) -> Vec<usize> {
    let (mut known, mut firsts) = (HashMap::new(), Vec::new());
    for (place, difference) in differences.iter_mut().enumerate() {
        let Some(change) = &difference.change else { continue };
        let is_whole = change.fields.is_empty() && difference.version_labels == 0;
        // What changes only in its version is one change, whatever its kind.
        let kind = change.object.iter().filter(|_| !change.fields.is_empty()).map(|it| it.kind.clone()).collect();
        let mut alike =
            Change { object: Some(ObjectRef { kind, ..ObjectRef::default() }), origin: None, ..change.clone() };
        // A chart writes the name of its release into many fields.
        let owner = difference.owner.as_ref().and_then(|owner| owner.object.as_ref());
        if let Some(ObjectRef { name, .. }) = owner.filter(|owner| owner.name.len() >= TELLING_NAME) {
            let texts =
                alike.fields.iter_mut().flat_map(|it| it.before.iter_mut().chain(&mut it.after).chain([&mut it.path]));
            texts.filter(|text| text.contains(name)).for_each(|text| *text = text.replace(name, "\0"));
        }
        let moves = difference.moved_from.iter().chain(&difference.owner).take(2 * difference.moved_from.iter().len());
        let signature = (alike.encode_to_vec(), moves.map(Message::encode_to_vec).concat(), is_whole.then_some(place));
        difference.group = *known.entry(signature).or_insert_with(|| {
            firsts.push(place);
            firsts.len() as u32
        });
    }
    firsts
}

fn totals(differences: &[Difference]) -> plan::v1::Summary {
    let counts = differences.iter().filter_map(|it| Some(it.change.as_ref()?.action())).counts();
    let count = |action| counts.get(&action).map_or(0, |count| *count as u32);
    plan::v1::Summary {
        create: count(Action::Create),
        update: count(Action::Update),
        recreate: count(Action::Recreate),
        delete: count(Action::Delete),
        keep: count(Action::Keep),
        hold: count(Action::Hold),
        has_changes: !differences.is_empty(),
        ..plan::v1::Summary::default()
    }
}

fn highlights(differences: &[Difference]) -> Vec<Highlight> {
    type Details = fn(&Difference, &Change) -> Vec<String>;
    fn only_if(holds: bool, detail: &str) -> Vec<String> {
        holds.then(|| detail.into()).into_iter().collect()
    }
    const TOPICS: [(&str, Details); 5] = [
        ("loses data", |it, _| only_if(!it.data_loss.is_empty(), &it.data_loss)),
        ("deletes", |_, change| only_if(matches!(change.action(), Action::Delete | Action::Recreate), "")),
        ("immutable", |it, _| only_if(!it.immutable_fields.is_empty(), &it.immutable_fields.join(", "))),
        ("restarts", |_, change| only_if(change.restarts_pods, "")),
        ("image", |it, _| {
            let images = it.images.iter().map(|image| format!("{} → {}", image.before, image.after));
            images.map(|text| text.trim_start_matches(" → ").into()).unique().collect()
        }),
    ];
    let mut all = Vec::<Highlight>::new();
    for (topic, details) in TOPICS {
        let mut places = HashMap::new();
        for (difference, change) in differences.iter().filter_map(|it| Some((it, it.change.as_ref()?))) {
            for detail in details(difference, change) {
                let place = *places.entry(detail.clone()).or_insert_with(|| {
                    all.push(Highlight { topic: topic.into(), detail, ..Highlight::default() });
                    all.len() - 1
                });
                let Highlight { objects, count, .. } = &mut all[place];
                objects.extend(change.object.iter().take(NAMED - objects.len()).cloned());
                *count += 1;
            }
        }
    }
    all
}

fn remarks(owners: &Owners, owner: &Owner, is_live: bool) -> Vec<Remark> {
    if owner.side() == BASE || !(owner.about.touched || is_live) {
        return Vec::new();
    }
    let (mut texts, before) = (Vec::new(), owners.twin(owner));
    for (name, new) in owner.about.charts.iter().sorted() {
        let old = before.and_then(|before| before.about.charts.get(name)).filter(|old| *old != new);
        texts.extend(old.map(|old| format!("the chart {name} goes from {old} to {new}")));
    }
    if before.is_some_and(|before| !before.policy.suspended.is_empty()) && owner.policy.suspended.is_empty() {
        texts.push("it is resumed, so what has changed while it was suspended is applied too".into());
    }
    if !owner.policy.manual.is_empty() && !owner.manifests.is_empty() {
        texts.push(format!("its changes wait for a person ({})", owner.policy.manual));
    }
    let texts = texts.into_iter().chain(owner.about.notes.iter().cloned());
    texts.map(|text| Remark { owner: Some(owners.name(owner)), text }).collect()
}

fn unrendered<'a>(holders: &Holders<'a>, fate: &Fate<'a>, owner: &'a Owner, is_live: bool) -> Option<Unrendered> {
    let (about, twin) = (&owner.about, fate.owners.twin(owner).map(|twin| &twin.about));
    let mut causes = about.faults.clone();
    let in_base = |fault: &Fault| Fault { message: format!("in the base: {}", fault.message), ..fault.clone() };
    if causes.is_empty() {
        causes.extend(twin.iter().flat_map(|twin| &twin.faults).map(in_base));
    }
    if !is_live && twin.is_some_and(|twin| twin.sealed_values != about.sealed_values) {
        causes.push(
            Fault::new(Reason::Unsupported, "values change that are encrypted as a whole").at(about.origin.clone()),
        );
    }
    let named = [&owner.object].into_iter().chain(&about.inputs).chain(twin.iter().flat_map(|twin| &twin.inputs));
    let declaration = named.unique_by(|it| id_of(it)).filter_map(|object| {
        let [before, after] = holders.beside(owner, id_of(object))?;
        let pair = Pair { before, after, predecessor: None };
        Some(Change { diff: unified(&pair, fate, is_live), ..pair.describe(fate, Detail::Brief)?.change? })
    });
    let owner = Some(fate.owners.name(owner));
    (!causes.is_empty()).then(|| Unrendered {
        owner,
        touched: about.touched,
        declaration: declaration.collect(),
        causes,
    })
}

fn failure(unrendered: &Unrendered) -> Fault {
    let reason = unrendered.causes.first().map_or(Reason::Internal, Fault::reason);
    let object = unrendered.owner.as_ref().and_then(|owner| owner.object.clone());
    Fault { object, ..Fault::new(reason, "is not rendered, and the change may touch it") }
}

//! Renders a source so that its generated values stay.

use std::collections::{BTreeMap, BTreeSet};

use capstan_template::{Str, expiry};
use capstan_yaml::Node;
use jiff::{SignedDuration, Timestamp};
use ring::digest::{SHA256, digest};

use super::{
    choose::{self, Known, Role},
    draws::{Answer, Call, CallId, Draws, Mode, Proof},
    gaps::{self, Gap, Probe, text_at},
    locate,
    memory::{Memory, Record, Stored},
    spans::difference,
};
use crate::Error;

/// Each costs one more render.
const MOST_CALLS: usize = 1000;
/// A stand-in may break a template, or be the same as another, by chance.
const ATTEMPTS: u32 = 8;
const NEAR_ITS_END: SignedDuration = SignedDuration::from_hours(30 * 24);

/// The objects and the notes of a source.
type Render = (Vec<Node>, String);

/// A source and its cluster.
pub trait World {
    /// Why either has failed.
    type Error;

    /// Renders the source anew, and gives its objects and its notes.
    fn render(&mut self) -> Result<(Vec<Node>, String), Self::Error>;

    /// What the set remembers and what the user asks for, unless no chart has been rendered.
    fn past(&mut self) -> Result<Option<(Memory, Wishes)>, Self::Error>;

    /// What the cluster has under the names of `objects`.
    fn live(&mut self, objects: &[&Node]) -> Result<Vec<Option<Node>>, Self::Error>;

    /// Says why the rule cannot be kept, maybe for one object, which regenerating would then resolve.
    fn refusal(&self, error: Error, object: Option<&Node>) -> Self::Error;
}

/// What the user asks for.
#[derive(Default)]
pub struct Wishes {
    /// The namespace of objects that name none.
    pub namespace: String,
    /// The kind and the name of each object whose values are to be made anew.
    pub regenerate: Vec<(String, String)>,
    /// The [`GeneratedValues::bound`] of an approved plan.
    pub bound: BTreeMap<String, String>,
    /// Whether the objects are taken over from Helm, so that none may change.
    pub is_adoption: bool,
}

/// Keeps the generated values of one set, whose source may have several parts.
#[derive(Default)]
pub struct GeneratedValues {
    /// Whether an object whose name is generated has been regenerated.
    pub has_renamed: bool,
    /// The new values that are no secret: names and times. A saved plan has them, for the apply to use.
    pub bound: BTreeMap<String, String>,
    /// Every other value.
    pub secrets: Vec<String>,
    /// Remarks for the plan.
    pub warnings: Vec<String>,
    draws: Draws,
    memory: Memory,
    records: Vec<Record>,
    objects: BTreeSet<String>,
}

/// The last render of one part.
#[derive(Default)]
pub struct Kept {
    /// Its objects.
    pub objects: Vec<Node>,
    /// Its notes, without generated values.
    pub notes: String,
    /// The index of an object and a pointer with `*` for items, for each field that holds a generated value.
    pub sensitive: Vec<(usize, String)>,
    /// Likewise, with indexes, for each field whose value is new, and would be another in the next render.
    pub fresh: Vec<(usize, String)>,
    /// For each object that has such a field, a digest of it with stand-ins, which is the same in the next render.
    pub drafts: BTreeMap<usize, String>,
}

/// A render with stand-ins, and where they have landed.
struct Survey {
    objects: Vec<Node>,
    notes: String,
    calls: Vec<Call>,
    gaps: Vec<Gap>,
    /// The fields that generated values have filled before.
    sensitive: Vec<(usize, String)>,
}

impl Wishes {
    /// Whether the user has asked to regenerate this object. A `*` in `name` stands for a generated part.
    pub fn regenerates(&self, kind: &str, name: &str) -> bool {
        let is_named =
            |wanted: &str| name.split_once('*').map_or(wanted == name, |(start, _)| wanted.starts_with(start));
        self.regenerate.iter().any(|(wanted_kind, wanted)| wanted_kind.eq_ignore_ascii_case(kind) && is_named(wanted))
    }

    fn covers(&self, gap: &Gap) -> bool {
        let (kind, rest) = gap.name.object.split_once(' ').unwrap_or_default();
        self.regenerates(kind, rest.split_once('/').unwrap_or_default().1)
    }
}

impl GeneratedValues {
    /// `draws` is what the charts ask for their values.
    pub fn new(draws: Draws) -> Self {
        Self { draws, ..Self::default() }
    }

    /// What the set is to remember of the gaps. A field that a `lookup` now fills keeps its record, while its object lasts.
    pub fn remembered(&self) -> Memory {
        let fields: BTreeSet<_> = self.records.iter().map(|record| (&record.name.object, &record.name.field)).collect();
        let stays = |old: &&Record| {
            self.objects.contains(&old.name.object) && !fields.contains(&(&old.name.object, &old.name.field))
        };
        let mut memory = self.memory.clone();
        memory.gaps = self.memory.gaps.iter().filter(stays).chain(&self.records).cloned().collect();
        memory.gaps.sort_by(|a, b| a.name.cmp(&b.name));
        memory
    }

    fn pass<W: World>(&self, world: &mut W, mode: Mode) -> (Result<Render, W::Error>, Vec<Call>) {
        self.draws.begin(mode);
        (world.render(), self.draws.end())
    }

    /// Renders one part. The first render is the last too if it calls for no generated value.
    pub fn settle<W: World>(&mut self, world: &mut W) -> Result<Kept, W::Error> {
        let mut attempt = 0;
        let ((objects, notes), calls) = loop {
            match self.pass(world, Mode::Sketch { attempt, varied: None }) {
                (Err(_), calls) if !calls.is_empty() && attempt < 2 => attempt += 1,
                (rendered, calls) => break (rendered?, calls),
            }
        };
        let Some((memory, wishes)) = world.past()? else { return Ok(Kept { objects, ..Kept::default() }) };
        self.memory = memory;
        let mut sensitive = Vec::new();
        for (index, object) in objects.iter().enumerate() {
            let [own, name] = ["namespace", "name"].map(|key| text_at(object, &["metadata", key]));
            let name = format!(
                "{} {}/{name}",
                text_at(object, &["kind"]),
                if own.is_empty() { &wishes.namespace } else { own }
            );
            let records =
                self.memory.gaps.iter().filter(|record| record.name.object == name && !record.pointer.is_empty());
            sensitive.extend(records.map(|record| (index, record.pointer.clone())));
            self.objects.insert(name);
        }
        if calls.is_empty() {
            return Ok(Kept { objects, notes, sensitive, ..Kept::default() });
        } else if calls.len() > MOST_CALLS {
            return Err(world
                .refusal(Error::limit(format!("the charts ask for more than {MOST_CALLS} generated values")), None));
        }
        let probes =
            calls.iter().map(|call| self.probe(world, &objects, call, attempt)).collect::<Result<Vec<_>, _>>()?;
        let gaps = gaps::find(&objects, &calls, &probes, &wishes.namespace);
        self.fill(world, &Survey { objects, notes, calls, gaps, sensitive }, &wishes)
    }

    fn probe<W: World>(&self, world: &mut W, objects: &[Node], call: &Call, attempt: u32) -> Result<Probe, W::Error> {
        let mut variant = 0;
        loop {
            let (rendered, calls) = self.pass(world, Mode::Sketch { attempt, varied: Some((call.id, variant)) });
            let value =
                calls.into_iter().find(|other| other.id == call.id).map(|other| other.value).unwrap_or_default();
            variant += 1;
            if variant == ATTEMPTS || (rendered.is_ok() && value != call.value) {
                let (others, _) = rendered?;
                let places = gaps::pair(objects, &others).ok_or_else(|| world.refusal(unsteady(), None))?;
                // Only what differs is needed, and an object that is the same need not be held twice.
                let lean = |(own, place): (&Node, usize)| {
                    if gaps::same(own, &others[place]) { own.clone() } else { others[place].clone() }
                };
                return Ok(Probe {
                    objects: objects.iter().zip(places).map(lean).collect(),
                    value: value.lossy().into(),
                });
            }
        }
    }

    fn fill<W: World>(&mut self, world: &mut W, survey: &Survey, wishes: &Wishes) -> Result<Kept, W::Error> {
        let Survey { objects, calls, gaps, .. } = survey;
        let refuse = |world: &W, gap: &Gap, why: &str| {
            world.refusal(
                Error::new(format!("the generated value in {} cannot be kept: {why}", gap.name.field)),
                Some(&objects[gap.object]),
            )
        };
        let old = self.memory.gaps.clone();
        let records = choose::recall(gaps, &old, |gap| gap.is_volatile || wishes.covers(gap)).map_err(|index| {
            refuse(world, &gaps[index], "the text around several has changed, so it is not clear which is which")
        })?;
        let holders: BTreeSet<usize> =
            gaps.iter().filter(|gap| !gap.name.object.contains('*')).map(|gap| gap.object).collect();
        let live = world.live(&holders.iter().map(|index| &objects[*index]).collect::<Vec<_>>())?;
        let live: BTreeMap<usize, Node> =
            holders.into_iter().zip(live).filter_map(|(index, live)| Some((index, live?))).collect();
        let known = gaps.iter().zip(records).map(|(gap, record)| {
            let live = live.get(&gap.object);
            Known {
                gap,
                record,
                live,
                text: live.and_then(|live| locate::read(gap, live)),
                is_regenerated: wishes.covers(gap),
            }
        });
        let known: Vec<_> = known.collect();
        if let Some(unread) = known.iter().find(|each| self.memory.releases.is_empty() && is_unreadable(each, &known)) {
            return Err(refuse(world, unread.gap, "the field exists, and the value cannot be found in it"));
        }

        self.has_renamed |= known.iter().any(|each| each.is_regenerated && each.gap.is_in_name());
        let roles = choose::roles(calls, gaps);
        let (mut answers, lost) = choose::answers(calls, &roles, &known);
        let public: Vec<_> = (0..calls.len()).map(|call| public_name(call, &calls[call], gaps)).collect();
        for (answer, name) in answers.iter_mut().zip(&public) {
            if let (Answer::New, Some(value)) = (&answer, name.as_ref().and_then(|name| wishes.bound.get(name))) {
                *answer = Answer::Old(value.as_str().into(), Proof::Waived);
            }
        }
        let chosen = calls.iter().map(|call| call.id).zip(answers).collect();
        let (rendered, made) = self
            .pass(world, Mode::Chosen { answers: chosen, seed: self.memory.seed.clone(), copies: Default::default() });
        let (rendered, notes) = rendered?;
        let made: BTreeMap<CallId, Call> = made.into_iter().map(|call| (call.id, call)).collect();
        let made = calls.iter().map(|call| made.get(&call.id)).collect::<Option<Vec<_>>>();
        let (made, places) = made.zip(gaps::pair(objects, &rendered)).ok_or_else(|| world.refusal(unsteady(), None))?;

        let mut kept = Kept { notes: without_values(&notes, &survey.notes), objects: rendered, ..Kept::default() };
        kept.sensitive.extend(survey.sensitive.iter().map(|(object, pointer)| (places[*object], pointer.clone())));
        let texts: Vec<_> = gaps.iter().map(|gap| locate::read(gap, &kept.objects[places[gap.object]])).collect();
        let pin = |(each, text): (&Known<'_>, &Option<String>)| {
            pin(each, text.as_deref(), &made, &lost, wishes).map_err(|why| refuse(world, each.gap, why))
        };
        let pins = known.iter().zip(&texts).map(pin).collect::<Result<Vec<_>, _>>()?;
        for (index, Known { gap, text: live, .. }) in known.iter().enumerate() {
            let place = places[gap.object];
            // A new field gets what the cluster has where the same value is already.
            let twin =
                || (0..known.len()).find(|other| pins[*other] && texts[*other] == texts[index] && live.is_none());
            let held = if pins[index] { Some(index) } else { twin() }.and_then(|index| known[index].text.as_ref());
            if let Some((old, new)) = texts[index].as_ref().zip(held) {
                locate::rewrite(&mut kept.objects[place], &gap.steps, old, new)
                    .ok_or_else(|| refuse(world, gap, "it cannot be put back"))?;
                self.secrets.push(new.clone());
            }
            if !gap.is_in_name() {
                kept.sensitive.push((place, gap.pointer(false)));
                let is_fresh =
                    held.is_none() && gap.calls.iter().any(|call| made[*call].is_new && public[*call].is_none());
                if is_fresh {
                    kept.fresh.push((place, gap.pointer(true)));
                    kept.drafts.entry(place).or_insert_with(|| fingerprint(&objects[gap.object].to_json()));
                }
            }
            let stored = |call: &usize| {
                let Call { kind, value, inputs, revision, .. } = made[*call].clone();
                let is_home = choose::home(*call, roles[*call], &known).iter().any(|each| std::ptr::eq(each.gap, *gap));
                let revision = Some(revision).filter(|_| roles[*call] == Role::Volatile);
                is_home.then(|| Stored { kind: kind.into(), value: value.lossy().into(), inputs, revision })
            };
            let pinned = held.and(texts[index].as_deref()).map(fingerprint);
            self.records.push(Record {
                name: gap.name.clone(),
                values: gap.calls.iter().map(stored).collect(),
                pinned,
                pointer: if gap.is_in_name() { String::new() } else { gap.pointer(false) },
            });
            self.warnings.extend(gap.literal.and_then(|(call, _)| ending(gap, made[call])));
        }
        for (call, name) in made.iter().zip(public) {
            match name {
                Some(name) if call.is_new => drop(self.bound.insert(name, call.value.lossy().into())),
                None if call.kind != "integer" => self.secrets.push(call.value.lossy().into()),
                _ => {}
            }
        }
        Ok(kept)
    }
}

fn unsteady() -> Error {
    Error::new("a random value decides which objects there are, so it cannot be kept")
}

fn fingerprint(text: &str) -> String {
    hex::encode(digest(&SHA256, text.as_bytes()))
}

/// Whether a field in the cluster must hold an earlier value, of which none can be read.
fn is_unreadable(known: &Known<'_>, all: &[Known<'_>]) -> bool {
    let Known { gap, live, is_regenerated, .. } = known;
    let in_field = |other: &&Known<'_>| other.gap.object == gap.object && other.gap.name.field == gap.name.field;
    let shows_elsewhere = |call: &usize| {
        all.iter().any(|other| other.text.is_some() && other.gap.literal.is_some_and(|(shown, _)| shown == *call))
    };
    !(gap.is_volatile || *is_regenerated || gap.calls.iter().all(shows_elsewhere))
        && all.iter().filter(in_field).all(|other| other.text.is_none())
        && live.is_some_and(|live| locate::field(gap, live).is_some())
}

/// Whether the text in the cluster stays, though the chosen values give `text`.
fn pin(
    known: &Known<'_>,
    text: Option<&str>,
    made: &[&Call],
    lost: &[bool],
    wishes: &Wishes,
) -> Result<bool, &'static str> {
    let Known { gap, record, text: Some(live), is_regenerated: false, .. } = known else { return Ok(false) };
    let has_lost = gap.calls.iter().any(|call| lost[*call]);
    let is_renewed = gap.calls.iter().any(|call| made[*call].is_new && !lost[*call]);
    match (record.map(|record| record.pinned.as_deref()), text) {
        (_, Some(text)) if text == live => Ok(false),
        (Some(Some(pinned)), Some(text)) if pinned == fingerprint(text) => Ok(true),
        (None, Some(_)) => Ok(wishes.is_adoption || (!is_renewed && (has_lost || gap.literal.is_some()))),
        _ if gap.is_volatile => Ok(false),
        (Some(Some(_)), _) if !is_renewed => {
            Err("it is computed from one that Capstan did not make, and now from something else too")
        }
        _ if has_lost => Err("it is now computed in another way"),
        _ => Ok(false),
    }
}

/// The name under which a saved plan may hold a call's value: it is the time, or shows in an object's name anyway.
fn public_name(index: usize, call: &Call, gaps: &[Gap]) -> Option<String> {
    let own: Vec<_> = gaps.iter().filter(|gap| gap.calls.contains(&index)).collect();
    let named = own.iter().find(|gap| {
        call.kind == "time" || (gap.is_in_name() && own.iter().all(|other| other.stand_in() == gap.stand_in()))
    })?;
    let place = named.calls.iter().position(|each| *each == index)?;
    Some(format!(
        "{} {} {}",
        named.name.object,
        named.name.field,
        &fingerprint(&format!("{:?}{place}", named.name))[..8]
    ))
}

fn ending(gap: &Gap, call: &Call) -> Option<String> {
    let end = expiry(&call.value as &Str)
        .filter(|end| !call.is_new && Timestamp::now().duration_until(*end) < NEAR_ITS_END)?;
    let (object, field) = (&gap.name.object, &gap.name.field);
    Some(format!(
        "{object}: the generated certificate in {field} ends on {}; renew it with --regenerate",
        end.strftime("%F")
    ))
}

/// `notes` without the words that differ from those with stand-ins.
fn without_values(notes: &str, sketched: &str) -> String {
    const MASK: &str = "***";
    let by_line = notes.matches('\n').count() == sketched.matches('\n').count();
    let is_break = |c| by_line && c == '\n';
    let masked = notes.split(is_break).zip(sketched.split(is_break)).map(|(line, other)| {
        let range = difference(line, other, true);
        if line == other { line.into() } else { [&line[..range.start], MASK, &line[range.end..]].concat() }
    });
    masked.collect::<Vec<String>>().join("\n")
}

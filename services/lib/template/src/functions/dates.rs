//! Dates and durations. The local zone is UTC, so that a chart renders the same everywhere.

use capstan_go::duration::{self, SECOND};
use jiff::{SignedDuration, Span, Timestamp, Zoned, civil, tz::TimeZone};

use super::{lists::twins, math::atoi};
use crate::{Error, Function, Integer, Machine, Object, Recipe, Result, Value, function, go::time};

pub(super) const TABLE: &[Function] = twins![
    ["now"] "" => |m, _| now(m).map(Value::from),
    ["date"] "sa" => |m, a| format(m, &a[0], &a[1], &Value::Nil),
    ["dateInZone", "date_in_zone"] "sas" => |m, a| format(m, &a[0], &a[1], &a[2]),
    ["htmlDate"] "a" => |m, a| format(m, &"2006-01-02".into(), &a[0], &Value::Nil),
    ["htmlDateInZone"] "as" => |m, a| format(m, &"2006-01-02".into(), &a[0], &a[1]),
    ["unixEpoch"] "t" => |_, a| Ok(of(&a[0]).timestamp().as_second().to_string().into()),
    ["toDate"] "ss" => |_, a| Ok(parse(a).unwrap_or_else(|_| zero().into())),
    ["mustToDate"] "ss" => |_, a| parse(a),
    ["dateModify", "date_modify"] "st" => |_, a| Ok(modify(a).unwrap_or_else(|_| a[1].clone())),
    ["mustDateModify", "must_date_modify"] "st" => |_, a| modify(a),
    ["ago"] "a" => |m, a| {
        let since = moment(m, &a[0])?.duration_until(&now(m)?);
        Ok(duration::format(since.as_secs_f64().round() as i64).into())
    },
    ["duration"] "a" => |_, a| {
        let seconds = if let Value::Int(seconds, Integer::Int64) = a[0] { seconds } else { atoi(&a[0].text().lossy()) };
        Ok(duration::format(seconds).into())
    },
    ["durationRound"] "a" => round,
];

struct Time(Zoned);

const METHODS: &[Function] = &[
    function("Format", "s", |_, a| Ok(time::format(&of(&a[0]), &a[1].text().lossy()).into())),
    function("String", "", |_, a| Ok(crate::go::fmt::to_text(&a[0]).into())),
    function("Unix", "", |_, a| Ok(Value::int64(of(&a[0]).timestamp().as_second()))),
    function("UnixMilli", "", |_, a| Ok(Value::int64(of(&a[0]).timestamp().as_millisecond()))),
    function("UnixMicro", "", |_, a| Ok(Value::int64(of(&a[0]).timestamp().as_microsecond()))),
    function("UnixNano", "", |_, a| Ok(Value::int64(of(&a[0]).timestamp().as_nanosecond() as i64))),
    function("UTC", "", |_, a| Ok(of(&a[0]).with_time_zone(TimeZone::UTC).into())),
    function("Local", "", |_, a| Ok(of(&a[0]).with_time_zone(TimeZone::UTC).into())),
    function("Year", "", |_, a| Ok(Value::int(of(&a[0]).year().into()))),
    function("YearDay", "", |_, a| Ok(Value::int(of(&a[0]).day_of_year().into()))),
    function("Month", "", |_, a| Ok(time::format(&of(&a[0]), "January").into())),
    function("Weekday", "", |_, a| Ok(time::format(&of(&a[0]), "Monday").into())),
    function("Day", "", |_, a| Ok(Value::int(of(&a[0]).day().into()))),
    function("Hour", "", |_, a| Ok(Value::int(of(&a[0]).hour().into()))),
    function("Minute", "", |_, a| Ok(Value::int(of(&a[0]).minute().into()))),
    function("Second", "", |_, a| Ok(Value::int(of(&a[0]).second().into()))),
    function("Nanosecond", "", |_, a| Ok(Value::int(of(&a[0]).subsec_nanosecond().into()))),
    function("IsZero", "", |_, a| Ok((of(&a[0]) == zero()).into())),
    function("Before", "t", |_, a| Ok((of(&a[0]) < of(&a[1])).into())),
    function("After", "t", |_, a| Ok((of(&a[0]) > of(&a[1])).into())),
    function("Equal", "t", |_, a| Ok((of(&a[0]) == of(&a[1])).into())),
    function("Add", "i", |_, a| Ok(of(&a[0]).saturating_add(SignedDuration::from_nanos(a[1].integer())).into())),
    function("AddDate", "iii", |_, a| add_date(&of(&a[0]), a).map(Value::from).map_err(|_| out_of_range())),
];

impl Object for Time {
    fn type_name(&self) -> &'static str {
        "time.Time"
    }

    fn methods(&self) -> &'static [Function] {
        METHODS
    }

    fn text(&self) -> Option<String> {
        Some(time::format(&self.0, "2006-01-02 15:04:05.999999999 -0700 MST"))
    }

    fn json_text(&self) -> Option<String> {
        Some(time::format(&self.0, "2006-01-02T15:04:05.999999999Z07:00"))
    }
}

impl From<Zoned> for Value {
    fn from(time: Zoned) -> Self {
        Self::object(Time(time))
    }
}

fn out_of_range() -> Error {
    Error::new("the time is out of range")
}

fn zero() -> Zoned {
    civil::date(1, 1, 1).to_zoned(TimeZone::UTC).unwrap_or_default()
}

fn of(value: &Value) -> Zoned {
    value.as_object::<Time>().map_or_else(zero, |time| time.0.clone())
}

fn now(machine: &mut Machine<'_>) -> Result<Zoned> {
    let now: Timestamp = machine.generate(&Recipe::Now)?.lossy().parse().map_err(|_| out_of_range())?;
    Ok(now.to_zoned(TimeZone::UTC))
}

/// A time, or seconds since 1970. Anything else means now.
fn moment(machine: &mut Machine<'_>, value: &Value) -> Result<Zoned> {
    match value {
        Value::Int(seconds, Integer::Int | Integer::Int64) => {
            Ok(Timestamp::from_second(*seconds).map_err(|_| out_of_range())?.to_zoned(TimeZone::UTC))
        }
        _ if value.as_object::<Time>().is_some() => Ok(of(value)),
        _ => now(machine),
    }
}

fn format(machine: &mut Machine<'_>, layout: &Value, time: &Value, zone: &Value) -> Result<Value> {
    let zone = match &*zone.text().lossy() {
        "" | "UTC" | "Local" => TimeZone::UTC,
        name => TimeZone::get(name).unwrap_or(TimeZone::UTC),
    };
    machine.budget.step(layout.text().len())?;
    Ok(time::format(&moment(machine, time)?.with_time_zone(zone), &layout.text().lossy()).into())
}

fn parse(a: &[Value]) -> Result<Value> {
    let (layout, text) = (a[0].text().lossy(), a[1].text().lossy());
    let unfit = || Error::with_text("the date does not fit the layout", format!("{text:?} as {layout:?}"));
    time::parse(&layout, &text, TimeZone::UTC).map(Value::from).ok_or_else(unfit)
}

fn modify(a: &[Value]) -> Result<Value> {
    let text = a[0].text().lossy();
    let change = duration::parse(&text).ok_or_else(|| Error::with_text("this is not a duration", &text))?;
    Ok(of(&a[1]).saturating_add(SignedDuration::from_nanos(change)).into())
}

/// A day that the month lacks runs over into the next, as in Go.
fn add_date(time: &Zoned, a: &[Value]) -> Result<Zoned, jiff::Error> {
    let months = Span::new().try_months(a[1].integer().saturating_mul(12).saturating_add(a[2].integer()))?;
    let days = Span::new().try_days(a[3].integer().saturating_add(i64::from(time.day()) - 1))?;
    time.first_of_month()?.checked_add(months)?.checked_add(days)
}

fn round(machine: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    const UNITS: [(&str, u128); 6] =
        [("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("m", 60), ("s", 1)];
    let nanoseconds = match &a[0] {
        Value::Int(nanoseconds, Integer::Int64) => (*nanoseconds).into(),
        time if time.as_object::<Time>().is_some() => of(time).duration_until(&now(machine)?).as_nanos(),
        text => duration::parse(&text.text().lossy()).unwrap_or(0).into(),
    };
    let size = i128::unsigned_abs(nanoseconds);
    let unit = UNITS.iter().map(|(name, seconds)| (name, seconds * SECOND as u128)).find(|(_, unit)| size > *unit);
    Ok(unit.map_or("0s".into(), |(name, unit)| format!("{}{name}", size / unit).into()))
}

//! What the `cel` crate uses of `chrono-tz`, on the system's time zones.
//!
//! The real crate compiles all zones in, as a megabyte of pointers. The loader writes to each of those pages at every
//! start of a position-independent binary, which takes an eighth of a small build's time.

use std::str::FromStr;

use chrono::{FixedOffset, MappedLocalTime, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeZone};
use jiff::{Timestamp, tz};

/// A time zone.
#[derive(Clone, Debug)]
pub struct Tz(tz::TimeZone);

/// Coordinated Universal Time.
pub const UTC: Tz = Tz(tz::TimeZone::UTC);

/// A zone's offset at one time.
#[derive(Clone, Debug)]
pub struct TzOffset(Tz, FixedOffset);

impl FromStr for Tz {
    type Err = jiff::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        tz::TimeZone::get(name).map(Self)
    }
}

impl Offset for TzOffset {
    fn fix(&self) -> FixedOffset {
        self.1
    }
}

impl TimeZone for Tz {
    type Offset = TzOffset;

    fn from_offset(offset: &TzOffset) -> Self {
        offset.0.clone()
    }

    fn offset_from_utc_datetime(&self, utc: &NaiveDateTime) -> TzOffset {
        let time = Timestamp::from_second(utc.and_utc().timestamp()).unwrap_or(Timestamp::MAX);
        let offset = FixedOffset::east_opt(self.0.to_offset(time).seconds());
        TzOffset(self.clone(), offset.expect("no zone is a day away from UTC"))
    }

    fn offset_from_utc_date(&self, utc: &NaiveDate) -> TzOffset {
        self.offset_from_utc_datetime(&utc.and_time(NaiveTime::MIN))
    }

    // CEL only ever converts from UTC.
    fn offset_from_local_datetime(&self, _: &NaiveDateTime) -> MappedLocalTime<TzOffset> {
        MappedLocalTime::None
    }

    fn offset_from_local_date(&self, _: &NaiveDate) -> MappedLocalTime<TzOffset> {
        MappedLocalTime::None
    }
}

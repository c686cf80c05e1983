//! Lengths of time, as people read them.

use capstan_api::Timestamp;

/// The seconds that have passed since `time`. They are negative if it lies ahead.
pub fn seconds_since(time: Timestamp) -> i64 {
    jiff::Timestamp::now().as_second().saturating_sub(time.seconds)
}

/// A length of time in the largest unit that it fills twice, such as `90s` or `3d`.
pub fn rough(seconds: i64) -> String {
    let units = [(86_400, 'd'), (3_600, 'h'), (60, 'm')];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, 's'));
    format!("{}{unit}", seconds.max(0) / length)
}

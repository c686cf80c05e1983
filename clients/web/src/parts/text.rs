//! Times, counts and long texts, as people read them.

use std::borrow::Cow;

use capstan_api::Timestamp;
use maud::{Markup, html};

/// The length of a commit's id that is shown.
const SHORT_ID: usize = 8;

/// The start of `text`, of at most `bytes`.
pub fn cut(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]).into() }
}

/// As in `1,200`.
pub fn number(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", number(count / 1000), count % 1000) }
}

/// As in `1 set` and `1,200 sets`.
pub fn count(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// The seconds that have passed since `time`. They are negative if it lies ahead.
pub fn seconds_since(time: Timestamp) -> i64 {
    jiff::Timestamp::now().as_second().saturating_sub(time.seconds)
}

/// As in `3 h ago` and `in 20 d`, with the exact time at hand.
pub fn when(time: Option<Timestamp>) -> Markup {
    let Some((time, exact)) = time.and_then(|time| Some((time, jiff::Timestamp::from_second(time.seconds).ok()?)))
    else {
        return html! {};
    };
    let seconds = seconds_since(time);
    let units = [(2 * 86_400, 86_400, "d"), (2 * 3600, 3600, "h"), (60, 60, "min")];
    let words = match units.into_iter().find(|(least, ..)| seconds.abs() >= *least) {
        None => "just now".into(),
        Some((_, length, unit)) if seconds > 0 => format!("{} {unit} ago", seconds / length),
        Some((_, length, unit)) => format!("in {} {unit}", -seconds / length),
    };
    html! { time datetime=(exact) title=(exact) { (words) } }
}

/// A source's revision, with a digest at its end cut short.
pub fn revision(text: &str) -> Markup {
    let digits = text.bytes().rev().take_while(u8::is_ascii_hexdigit).count();
    let short = if digits >= 32 { &text[..text.len() - digits + SHORT_ID] } else { text };
    html! { @if !text.is_empty() { code title=(cut(text, 200)) { (cut(&short.replace("@sha1:", "@"), 48)) } } }
}

/// Whether each word of `search` is in one of `texts`, in any letter case.
pub fn matches(search: &str, texts: &[&str]) -> bool {
    search.split_whitespace().all(|word| {
        let word = word.to_lowercase();
        texts.iter().any(|text| text.to_lowercase().contains(&word))
    })
}

/// A list of named values. Those that are empty are left out.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! {
        dl class="facts" {
            @for (name, value) in facts.into_iter().filter(|(_, value)| !value.0.is_empty()) { div { dt { (name) } dd { (value) } } }
        }
    }
}

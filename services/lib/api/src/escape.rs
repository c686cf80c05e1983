//! Makes other people's text safe to show.

use std::borrow::Cow;

/// `text` on one line, with every character that a terminal would obey written as an escape.
pub fn escaped(text: &str) -> Cow<'_, str> {
    if !text.contains(is_command) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if is_command(character) { escaped.extend(character.escape_default()) } else { escaped.push(character) }
    }
    escaped.into()
}

/// Control characters but the tab, and those that change the direction of the text after them.
fn is_command(character: char) -> bool {
    character.is_control() && character != '\t'
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

//! Styles, and other people's text made safe to show.

use std::fmt::{self, Display};

use anstyle::{AnsiColor, Style};

/// What failed, or goes.
pub const RED: Style = AnsiColor::Red.on_default();
/// What is well, or new.
pub const GREEN: Style = AnsiColor::Green.on_default();
/// What changes, or needs attention.
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
/// Places and advice.
pub const CYAN: Style = AnsiColor::Cyan.on_default();
/// Headings.
pub const BOLD: Style = Style::new().bold();
/// Detail.
pub const DIM: Style = Style::new().dimmed();

/// Shows `text` on one line, with every character that a terminal would obey written as an escape.
///
/// All text from a manifest, a cluster or a server goes through this or [`styled`].
pub fn plain(text: impl Display) -> impl Display {
    fmt::from_fn(move |f| f.pad(&capstan_api::escaped(&text.to_string())))
}

/// Shows `text` as [`plain`] does, in `style`. A width, as in `{:20}`, counts the text alone.
pub fn styled(style: Style, text: impl Display) -> impl Display {
    let text = plain(text);
    fmt::from_fn(move |f| {
        write!(f, "{style}")?;
        text.fmt(f)?;
        write!(f, "{style:#}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_command_the_terminal() {
        assert_eq!(plain("a\x1b[2J\r\n\u{9b}\u{202e}\té").to_string(), "a\\u{1b}[2J\\r\\n\\u{9b}\\u{202e}\té");
    }

    #[test]
    fn a_width_ignores_the_style() {
        assert_eq!(format!("{:4}|", styled(BOLD, "ab")), "\x1b[1mab  \x1b[0m|");
    }
}

//! Text in aligned columns.

use std::fmt::{Display, Write};

use anstyle::Style;

use super::terminal::{BOLD, plain, styled};

/// The text of one cell, with its style.
pub type Cell = (Style, String);

/// A cell without a style.
pub fn cell(text: impl Display) -> Cell {
    (Style::new(), text.to_string())
}

/// The rows under a header, with each column as wide as its widest cell. Columns that are empty are left out.
pub fn table<const N: usize>(header: [&str; N], rows: &[[Cell; N]]) -> String {
    let header = header.map(|title| (BOLD, title.to_owned()));
    let width = |(_, text): &Cell| plain(text).to_string().chars().count();
    let columns: Vec<_> = (0..N)
        .filter_map(|column| {
            let widest = rows.iter().map(|row| width(&row[column])).max().filter(|&widest| widest > 0)?;
            Some((column, widest.max(width(&header[column]))))
        })
        .collect();
    let mut text = String::new();
    for row in [&header].into_iter().chain(rows) {
        let mut gap = 0;
        for &(column, widest) in &columns {
            let (style, content) = &row[column];
            if !content.is_empty() {
                write!(text, "{}{}", " ".repeat(gap), styled(*style, content)).ok();
                gap = 0;
            }
            gap += widest - width(&row[column]) + 2;
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_align_and_lines_end_without_spaces() {
        let text = table(["A", "B", "C"], &[["é-1", "", "x"].map(cell), ["y", "", ""].map(cell)]);
        assert_eq!(anstream::adapter::strip_str(&text).to_string(), "A    C\né-1  x\ny\n");
    }
}

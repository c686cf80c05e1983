//! Which entry each comment belongs to, as go-yaml decides it.

use std::collections::VecDeque;

use crate::{Node, parse::Comment};

/// Comment lines that stay together.
#[derive(Clone)]
pub(super) struct Remark {
    pub lines: Vec<String>,
    /// The line of its first comment.
    pub line: u32,
    pub place: Place,
    pub blank_before: bool,
    pub blank_after: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// After a value, on its line.
    Trailing,
    /// Above what follows it.
    Head,
    /// Below the node on line `after`, as part of the innermost entry around that which starts at `column` or before.
    Foot { after: u32, column: usize },
}

/// The column of the first key on a line.
pub(super) fn key_column(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '-']).len()
}

pub(super) fn remarks(text: &str, root: &Node, comments: &[Comment]) -> VecDeque<Remark> {
    let lines: Vec<&str> = text.split('\n').collect();
    let source = |line: u32| lines.get((line as usize).wrapping_sub(1)).copied().unwrap_or_default();
    let mut starts = Vec::new();
    root.clone().rewrite(|node| {
        starts.push(node.line);
        None
    });
    starts.sort_unstable();
    let trails = |&(line, column): &Comment| source(line).get(..column).is_none_or(|lead| !lead.trim().is_empty());
    let remark = |group: &[Comment]| {
        let ((line, column), last) = (group[0], group[group.len() - 1].0);
        let (blank_before, blank_after) = (source(line - 1).trim().is_empty(), source(last + 1).trim().is_empty());
        let next = (last + 1..=lines.len() as u32).map(source).find(|line| !line.trim().is_empty());
        let closes = next.map_or(0, |next| next.len() - next.trim_start().len()) < column;
        let follows_value = !blank_before && !source(line - 1).trim_end().ends_with(':');
        let place = match starts[..starts.partition_point(|&start| start < line)].last() {
            _ if trails(&group[0]) => Place::Trailing,
            Some(&after) if last as usize == lines.len() && !blank_before => Place::Foot { after, column: usize::MAX },
            Some(&after) if closes || (follows_value && blank_after) => Place::Foot { after, column },
            _ => Place::Head,
        };
        let text =
            |&(line, column): &Comment| source(line).get(column..).unwrap_or_default().trim_end_matches('\r').into();
        Remark { lines: group.iter().map(text).collect(), line, place, blank_before, blank_after }
    };
    comments.chunk_by(|a, b| !trails(a) && !trails(b) && (a.0 + 1, a.1) == *b).map(remark).collect()
}

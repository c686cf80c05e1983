//! Prints a tree as it was written: keys in their order, with styles and comments, indented by two.
//!
//! kustomize does this with YAML that it finds inside a string.

use std::collections::VecDeque;

use super::{
    comments::{Place, Remark, key_column, remarks},
    string::{Line, block, pad, safe_style},
};
use crate::{
    Content, Dialect, Entry, Error, Limits, Node, Style, Tag, classify,
    parse::{First, first},
    scalar::fits_block,
};

/// A tree and the comments around it.
#[derive(Clone)]
pub struct Document {
    /// The tree, in [`Dialect::Kustomize`].
    pub root: Node,
    remarks: VecDeque<Remark>,
    /// The column of the first key on each line of the text.
    columns: Vec<usize>,
}

impl From<Node> for Document {
    fn from(root: Node) -> Self {
        Self { root, remarks: VecDeque::new(), columns: Vec::new() }
    }
}

impl Document {
    /// Parses the first document of `text`.
    pub fn parse(text: &str, limits: &Limits) -> Result<Self, Error> {
        let First { node: root, comments, .. } = first(text, Dialect::Kustomize, limits, Some(Vec::new()))?;
        Ok(Self { remarks: remarks(text, &root, &comments), columns: text.lines().map(key_column).collect(), root })
    }

    /// The document as YAML, ending in a line break.
    pub fn to_yaml(&self) -> String {
        let (remarks, columns) = (self.remarks.clone(), &self.columns);
        let mut printer = Printer { out: String::new(), remarks, columns, reached: 0, foot_indent: None };
        printer.heads(self.root.line, 0);
        printer.node(&self.root, if is_block(&self.root) { 0 } else { 2 });
        if printer.remarks.front().is_some_and(|remark| remark.blank_before) {
            printer.out.push('\n');
        }
        printer.heads(u32::MAX, 0);
        printer.out
    }
}

fn is_block(node: &Node) -> bool {
    let filled =
        node.as_seq().is_some_and(|items| !items.is_empty()) || node.as_map().is_some_and(|map| !map.is_empty());
    filled && node.style != Style::Flow
}

struct Printer<'a> {
    out: String,
    remarks: VecDeque<Remark>,
    columns: &'a [usize],
    /// The last line of the text that has been printed from.
    reached: u32,
    /// The indentation of the comment just printed below an entry. A blank line parts it from a sibling.
    foot_indent: Option<usize>,
}

impl Printer<'_> {
    fn print(&mut self, remark: &Remark, indent: usize) {
        for line in &remark.lines {
            pad(&mut self.out, indent);
            self.out.push_str(line);
            self.out.push('\n');
        }
    }

    fn heads(&mut self, line: u32, indent: usize) {
        while let Some(remark) = self.remarks.pop_front_if(|remark| remark.line < line) {
            self.print(&remark, indent);
            self.out.push_str(if remark.blank_after { "\n" } else { "" });
        }
    }

    /// Prints the comments below the entry that starts on `line`.
    fn feet(&mut self, line: u32, indent: usize) {
        let (Some(&start), reached) = (self.columns.get((line as usize).wrapping_sub(1)), self.reached) else { return };
        let due = |remark: &mut Remark| matches!(remark.place, Place::Foot { after, column } if after <= reached && column >= start);
        while let Some(remark) = self.remarks.pop_front_if(due) {
            self.print(&remark, indent);
            self.foot_indent = Some(indent);
        }
    }

    /// The comment at the end of `line`, with a space before it.
    fn remark(&mut self, line: u32) -> String {
        self.reached = self.reached.max(line);
        let remark = self.remarks.pop_front_if(|remark| remark.place == Place::Trailing && remark.line == line);
        remark.map_or_else(String::new, |remark| format!(" {}", remark.lines.concat()))
    }

    /// Starts the line of a child, unless it goes on the current one.
    fn begin(&mut self, line: u32, indent: usize) {
        if self.out.is_empty() || self.out.ends_with('\n') {
            self.out.push_str(if self.foot_indent.take() == Some(indent) { "\n" } else { "" });
            self.heads(line, indent);
            pad(&mut self.out, indent);
        }
    }

    fn node(&mut self, node: &Node, indent: usize) {
        match &node.content {
            Content::Seq(items) if is_block(node) => {
                for item in items.iter() {
                    self.begin(item.line, indent);
                    self.out.push_str("- ");
                    self.node(item, indent + 2);
                }
            }
            Content::Map(entries) if is_block(node) => entries.iter().for_each(|entry| self.entry(entry, indent)),
            _ => self.leaf(node, indent),
        }
    }

    fn entry(&mut self, entry: &Entry, indent: usize) {
        self.begin(entry.line, indent);
        self.scalar(&entry.key, entry.tag, entry.style, false);
        if is_block(&entry.value) {
            let remark = self.remark(entry.line);
            self.out.push_str(&format!(":{remark}\n"));
            self.node(&entry.value, if entry.value.as_seq().is_some() { indent } else { indent + 2 });
        } else {
            self.out.push_str(": ");
            self.leaf(&entry.value, indent + 2);
        }
        self.feet(entry.line, indent);
    }

    fn leaf(&mut self, node: &Node, indent: usize) {
        let remark = self.remark(node.line);
        let below = |text: &&str| match node.style {
            Style::Literal | Style::Folded => fits_block(text),
            style => style == Style::Plain && text.contains('\n') && fits_block(text),
        };
        match node.as_text().filter(below) {
            Some(text) if node.style == Style::Folded => {
                let unindented = |line: &str| !line.starts_with([' ', '\t', '\n']);
                let spread = |line: &str| if unindented(line) { line.replace('\n', "\n\n") } else { line.into() };
                let header = self.out.len();
                block(&mut self.out, &text.split_inclusive('\n').map(spread).collect::<String>(), indent, ">", &remark);
                if !text.ends_with("\n\n") && self.out[header..].starts_with(">+") {
                    self.out.remove(header + 1);
                }
            }
            Some(text) => block(&mut self.out, text, indent, "|", &remark),
            None => {
                self.inline(node, false);
                self.out.truncate(self.out.trim_end_matches(' ').len());
                self.out.push_str(&remark);
                self.out.push('\n');
            }
        }
    }

    fn inline(&mut self, node: &Node, in_flow: bool) {
        match &node.content {
            Content::Scalar(text) => self.scalar(text, node.tag, node.style, in_flow),
            Content::Seq(items) => {
                self.out.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.out.push_str(if index == 0 { "" } else { ", " });
                    self.inline(item, true);
                }
                self.out.push(']');
            }
            Content::Map(entries) => {
                self.out.push('{');
                for (index, entry) in entries.iter().enumerate() {
                    self.out.push_str(if index == 0 { "" } else { ", " });
                    self.scalar(&entry.key, entry.tag, entry.style, true);
                    self.out.push_str(": ");
                    self.inline(&entry.value, true);
                }
                self.out.push('}');
            }
        }
    }

    fn scalar(&mut self, text: &str, tag: Tag, style: Style, in_flow: bool) {
        let bare = classify(text, Dialect::Kustomize);
        self.out.push_str(match tag {
            _ if tag == bare && style != Style::Tagged => "",
            Tag::Str | Tag::Unset => "",
            Tag::Int => "!!int ",
            Tag::Float => "!!float ",
            Tag::Bool => "!!bool ",
            Tag::Null => "!!null ",
            Tag::Timestamp => "!!timestamp ",
            Tag::Binary => "!!binary ",
        });
        let clashes = in_flow && (text.is_empty() || text.contains([',', '?', '[', ']', '{', '}', ':']));
        let safe = if text.is_empty() { Style::Plain } else { safe_style(text) };
        match (if style == Style::Tagged { Style::Plain } else { style }, safe) {
            (Style::Plain, _) if tag == Tag::Str && bare != Tag::Str => {
                Line::new(&mut self.out, None).double_quoted(text)
            }
            (Style::Plain, Style::Plain) if !clashes => self.out.push_str(text),
            (Style::Plain | Style::Single, Style::Plain | Style::Single) => {
                Line::new(&mut self.out, None).single_quoted(text)
            }
            _ => Line::new(&mut self.out, None).double_quoted(text),
        }
    }
}

//! Objects as a tree, whose branches fold.

use maud::{Markup, html};

use super::{Address, assets::fingerprint, mark::Mark, text::cut};

const MESSAGE_BYTES: usize = 240;

/// One line of a tree.
pub struct Twig<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    /// Shown before the name, unless it is empty.
    pub namespace: &'a str,
    pub address: Option<Address>,
    pub mark: Mark,
    /// Short facts, such as a version.
    pub facts: Markup,
    pub message: &'a str,
}

impl Twig<'_> {
    /// With what is `below` it, which is shown at first if `is_open`.
    pub fn over(&self, below: &[Markup], is_open: bool) -> Markup {
        let name = html! { @if !self.namespace.is_empty() { span class="dim" { (self.namespace) "/" } } (self.name) };
        html! {
            li id={ "n" (format!("{:x}", fingerprint(&(self.kind, self.namespace, self.name)))) } {
                div class="twig" {
                    span class="what" {
                        span class="kind" { (self.kind) } " "
                        @if let Some(address) = &self.address { a href=(address) { (name) } } @else { (name) }
                    }
                    span class="brief" { (self.facts) }
                    (self.mark)
                    @if !self.message.is_empty() { span class="said" { (cut(self.message, MESSAGE_BYTES)) } }
                }
                @if !below.is_empty() {
                    details open[is_open] {
                        summary { span class="unseen" { "What is below " (self.name) } }
                        ul { @for branch in below { (branch) } }
                    }
                }
            }
        }
    }
}

/// Stands for the branches that are left out.
pub fn more(words: &str, address: &Address) -> Markup {
    html! { li { div class="twig" { a href=(address) { (words) } } } }
}

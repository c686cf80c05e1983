//! Long lists, a page at a time, so that no page grows with the cluster.

use maud::{Markup, html};

use super::{Address, text::number};

/// The items of the page that `here` names, and the links to the others.
pub fn page<'a, T>(items: &'a [T], size: usize, here: &Address) -> (&'a [T], Markup) {
    let last = items.len().div_ceil(size).max(1);
    let present = here.number::<usize>("page").clamp(1, last);
    let (start, end) = ((present - 1) * size, items.len().min(present * size));
    let to = |page: usize| here.with("page", if page == 1 { String::new() } else { page.to_string() });
    let links = html! {
        @if last > 1 {
            nav class="pages" aria-label="Pages" {
                span { (number(start + 1)) "–" (number(end)) " of " (number(items.len())) }
                @if present > 1 { a id="previous" class="button" rel="prev" href=(to(present - 1)) { "Previous" } }
                @if present < last { a id="next" class="button" rel="next" href=(to(present + 1)) { "Next" } }
            }
        }
    };
    (&items[start..end], links)
}

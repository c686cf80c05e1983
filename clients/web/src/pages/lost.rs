//! An address that names no page.

use axum::{http::StatusCode, response::Response};
use maud::html;

use crate::{
    parts::frame::{Page, Section},
    visit::Visit,
};

pub async fn show(visit: Visit) -> Response {
    let body = html! {
        section class="card gate" {
            h1 { "There is no such page" }
            p { "Check the address, or start from " a href="/" { "the sets" } "." }
        }
    };
    visit.show(Page { status: StatusCode::NOT_FOUND, ..Page::new(Section::None, "No such page", body) })
}

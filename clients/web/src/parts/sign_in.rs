//! What is shown to someone who is not signed in.

use axum::http::StatusCode;
use capstan_api::Error;
use maud::html;

use super::{
    Gap,
    frame::{Page, Section},
    mark::Tone,
    notice::notice,
};

/// `is_refused` says that the request has brought a token, which the API server does not take.
pub fn page(by_link: bool, is_refused: bool) -> Page {
    let body = html! {
        section id="sign-in" class="card gate" {
            h1 { "Sign in" }
            @if by_link {
                p { "Open the link that " code { "capstan ui" } " printed last in its terminal." }
                p class="dim" { "A link works once, and only while that command runs. Using one prints the next." }
            } @else {
                @if is_refused {
                    (notice(Tone::Bad, "The cluster does not take that token", html! { p { "It may have expired. Enter a new one, or reload to sign in through your proxy again." } }))
                }
                form data-token method="post" {
                    label for="token" { "Your Kubernetes bearer token" }
                    input id="token" type="password" autocomplete="off" required pattern=r"\s*[!-~]+\s*";
                    button class="primary" { "Sign in" }
                }
                p class="dim" {
                    "You see and do what the token may, and nothing else. It is kept until you close the last tab. "
                    "For a ServiceAccount, " code { "kubectl create token NAME" } " makes one."
                }
            }
        }
    };
    Page { status: StatusCode::UNAUTHORIZED, ..Page::new(Section::None, "Sign in", body) }
}

/// For when the API server cannot say who the person is.
pub fn no_cluster(error: Error) -> Page {
    let body = html! {
        section class="card gate" {
            h1 { "The cluster does not answer" }
            (Gap::Failed(error))
        }
    };
    Page { status: StatusCode::SERVICE_UNAVAILABLE, ..Page::new(Section::None, "No cluster", body) }
}

//! Who gets in. There is no cookie: a browser sends those to every port of a host, and along with other sites' forms.
//!
//! - `guard` checks where a request comes from, and sets the policies of every response.
//! - `keeper` finds a request's `credential`, and `link` gives one to the browser on a laptop.

mod credential;
mod guard;
mod keeper;
mod link;

pub use self::{
    credential::Credential,
    guard::{is_loopback, pass},
    keeper::Keeper,
    link::Link,
};

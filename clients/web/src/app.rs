//! What all requests share.

use crate::{door::Keeper, session::Sessions};

pub struct App {
    pub keeper: Keeper,
    /// The names that it may be reached by, besides those of loopback.
    pub hosts: Vec<String>,
    pub sessions: Sessions,
}

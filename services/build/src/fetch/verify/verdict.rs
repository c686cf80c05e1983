//! What comes of checking a signature.

use capstan_api::Result;

/// The signer, or why there is none. Unlike a failure to find out, a refusal replaces what was known.
pub(super) type Verdict = Result<String>;

//! The flags that ask for a source's signature.

use std::path::PathBuf;

use capstan_api::{
    Result,
    build::v1::{SecretRef, Verification},
};

use crate::files;

const SIGNATURES: &str = "Signatures";

/// Who must have signed a source.
#[derive(clap::Args, Default)]
#[command(about = None, long_about = None)]
pub struct VerificationArgs {
    /// Take an OCI artifact or chart only if this cosign public key has signed it; of several, any one
    #[arg(long, value_name = "FILE", help_heading = SIGNATURES)]
    cosign_key: Vec<PathBuf>,
    /// Take a git commit only if an SSH key in this file has signed it: git's allowed signers, or public keys
    #[arg(long, value_name = "FILE", help_heading = SIGNATURES)]
    allowed_signers: Vec<PathBuf>,
    /// Take either kind of key from this Secret
    #[arg(long, value_name = "[NAMESPACE/]NAME[:KEY]", help_heading = SIGNATURES)]
    signers_secret: Vec<String>,
}

impl VerificationArgs {
    /// `None` if no flag was given. An empty file still asks for a signature, which then nobody can have made.
    pub fn verification(&self, secret: impl Fn(&str) -> SecretRef) -> Result<Option<Verification>> {
        if self.cosign_key.is_empty() && self.allowed_signers.is_empty() && self.signers_secret.is_empty() {
            return Ok(None);
        }
        let read =
            |what, paths: &[PathBuf]| paths.iter().map(|path| files::text(what, path)).collect::<Result<Vec<_>>>();
        Ok(Some(Verification {
            cosign_keys: read("the cosign key", &self.cosign_key)?,
            allowed_signers: read("the allowed signers", &self.allowed_signers)?.join("\n"),
            secrets: self.signers_secret.iter().map(|text| secret(text)).collect(),
        }))
    }
}

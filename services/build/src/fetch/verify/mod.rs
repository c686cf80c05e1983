//! Signatures: of git commits by SSH keys, and of OCI artifacts by cosign's keys.
//!
//! A tree in the cache says nothing about who signed it. Each build gets a verdict for its own keys.

mod commit;
mod cosign;
mod key;
mod verdict;

use capstan_api::{Error, Reason, Result, build::v1::Verification};

use self::{key::PublicKey, verdict::Verdict};
use super::{git::Commit, oci::Artifact};
use crate::{
    faults::hinted,
    session::{Session, answers::Question},
};

/// The keys of which one must have signed a source.
pub(super) struct Signers<'a> {
    session: &'a Session,
    cosign: Vec<PublicKey>,
    /// The lines of an allowed signers file.
    ssh: Vec<String>,
}

impl<'a> Signers<'a> {
    pub fn of(session: &'a Session, verification: &Verification) -> Result<Self> {
        let (mut pems, mut lists) = (verification.cosign_keys.clone(), vec![verification.allowed_signers.clone()]);
        for reference in &verification.secrets {
            let is_meant = |key: &str| !reference.key.is_empty() || key == "allowed_signers" || key.ends_with(".pub");
            for (_, text) in session.rights.secret(reference)?.into_iter().filter(|(key, _)| is_meant(key)) {
                if text.contains("-----BEGIN ") { &mut pems } else { &mut lists }.push(text);
            }
        }
        let cosign = pems.iter().map(|text| PublicKey::parse_all(text)).collect::<Result<Vec<_>>>()?.concat();
        let ssh = lists.iter().map(|text| commit::allowed_signers(text)).collect::<Result<Vec<_>>>()?.concat();
        Ok(Self { session, cosign, ssh })
    }

    /// Who has signed `commit`.
    #[tracing::instrument(name = "verify", skip_all)]
    pub fn of_commit(&self, commit: &Commit) -> Verdict {
        if self.ssh.is_empty() {
            let hint = "give SSH keys with --allowed-signers, or in a Secret's key allowed_signers or NAME.pub";
            return Err(hinted(Reason::Unverified, "a signature is asked for, and no key suits a git commit", hint));
        }
        let question = Question::new(("commit's signer", commit.id(), &self.ssh));
        self.judge(question, true, || commit::verify(self.session, commit, &self.ssh.join("\n")))
    }

    /// Who has signed `artifact`. A signature can be withdrawn, so only for a pinned one will an old verdict do.
    #[tracing::instrument(name = "verify", skip_all)]
    pub fn of_artifact(&self, artifact: &mut Artifact<'_>, is_pinned: bool) -> Verdict {
        if self.cosign.is_empty() {
            let hint = "give a public key with --cosign-key, or in a Secret's key NAME.pub";
            return Err(hinted(Reason::Unverified, "a signature is asked for, and no key suits an OCI artifact", hint));
        }
        let keys: Vec<_> = self.cosign.iter().map(|key| &key.fingerprint).collect();
        let question = Question::new(("artifact's signer", &artifact.registry.scope, &artifact.digest, keys));
        self.judge(question, is_pinned, || cosign::verify(artifact, &self.cosign))
    }

    /// The verdict that `ask` gives. If it `lasts`, a signer that was found at any time will do, but no old refusal.
    fn judge(&self, question: Question, lasts: bool, ask: impl FnOnce() -> Result<Verdict>) -> Verdict {
        match self.session.settings.answers.peek::<Verdict>(question) {
            Some(Ok(signer)) if lasts => Ok(signer),
            _ => self.session.share(question, ask)?,
        }
    }
}

/// The error for a signature that is asked of any other kind of source.
pub(crate) fn unsignable() -> Error {
    let message = "a signature is asked for, and this source cannot have one";
    hinted(Reason::Unverified, message, "only a git repository or an oci:// artifact or chart is verified, by its URL")
}

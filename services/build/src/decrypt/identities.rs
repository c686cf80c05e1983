//! Reading age identities, and opening a file's key with them.

use std::io::Read;

use age::{Decryptor, Identity, IdentityFile, armor::ArmoredReader, ssh};

#[derive(Default)]
pub(super) struct Identities(Vec<Box<dyn Identity + Send + Sync>>);

impl Identities {
    /// Adds those in `text`: age keys with any space between them, or one SSH key. The error says what is wrong with
    /// it, and quotes nothing.
    pub fn add(&mut self, text: &str) -> Result<(), &'static str> {
        let lines: Vec<_> = text.lines().map(|line| line.trim_matches([' ', '\t', '\u{feff}'])).collect();
        if lines.iter().any(|line| line.starts_with("age-encryption.org/") || line.contains("BEGIN AGE ENCRYPTED FILE"))
        {
            return Err("is locked with a passphrase");
        }
        if let Some(start) = lines.iter().position(|line| line.starts_with("-----BEGIN ")) {
            let pem = lines[start..].join("\n") + "\n";
            return match ssh::Identity::from_buffer(pem.as_bytes(), None) {
                Ok(identity @ ssh::Identity::Unencrypted(_)) => {
                    self.0.push(Box::new(identity));
                    Ok(())
                }
                Ok(ssh::Identity::Encrypted(_)) => Err("is locked with a passphrase"),
                _ => Err("is not an Ed25519 or RSA key of OpenSSH's"),
            };
        }
        let keys: Vec<_> =
            lines.iter().filter(|line| !line.starts_with('#')).flat_map(|line| line.split_whitespace()).collect();
        if keys.iter().any(|key| key.starts_with("AGE-PLUGIN-")) {
            return Err("needs an age plugin, and none is run");
        }
        let parsed =
            IdentityFile::from_buffer(keys.join("\n").as_bytes()).ok().and_then(|file| file.into_identities().ok());
        self.0.extend(parsed.ok_or("is not of the form AGE-SECRET-KEY-1...")?);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What is in an armored age file, if that is for one of these.
    pub fn open(&self, armored: &str) -> Option<Vec<u8>> {
        let decryptor = Decryptor::new_buffered(ArmoredReader::new(armored.as_bytes())).ok()?;
        let mut key = Vec::new();
        decryptor.decrypt(self.0.iter().map(|identity| identity.as_ref() as _)).ok()?.read_to_end(&mut key).ok()?;
        Some(key)
    }
}

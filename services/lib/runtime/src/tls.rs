//! Certificates. Their files are read for each new connection, so renewing one needs no restart.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use capstan_api::{Impersonation, Result};
use capstan_wire::tls::{HTTP2, chain, private_key, provider, roots, unusable, versions};
use parking_lot::Mutex;
use rustls::{ServerConfig, pki_types::CertificateDer, server::WebPkiClientVerifier};
use tokio_rustls::TlsAcceptor;
use x509_cert::{
    Certificate,
    der::{Decode, oid::db::rfc4519},
    ext::pkix::name::DirectoryString,
};

/// The TLS settings of a server.
pub(crate) struct Serving {
    cert: PathBuf,
    key: PathBuf,
    client_ca: Option<PathBuf>,
    protocols: &'static [&'static [u8]],
    last_good: Mutex<Arc<ServerConfig>>,
}

impl Serving {
    pub fn new(cert: &Path, key: &Path, client_ca: Option<&Path>) -> Result<Self> {
        Self::speaking(&[HTTP2], cert, key, client_ca)
    }

    pub fn for_browsers(cert: &Path, key: &Path) -> Result<Self> {
        Self::speaking(&[HTTP2, b"http/1.1"], cert, key, None)
    }

    fn speaking(
        protocols: &'static [&'static [u8]],
        cert: &Path,
        key: &Path,
        client_ca: Option<&Path>,
    ) -> Result<Self> {
        let last_good = Mutex::new(server_config(protocols, cert, key, client_ca)?);
        Ok(Self { cert: cert.into(), key: key.into(), client_ca: client_ca.map(Into::into), protocols, last_good })
    }

    /// Accepts with what the files hold now. While they are half replaced, the last good ones serve.
    pub fn acceptor(&self) -> TlsAcceptor {
        let current = server_config(self.protocols, &self.cert, &self.key, self.client_ca.as_deref());
        let mut last_good = self.last_good.lock();
        match current {
            Ok(config) => *last_good = config,
            Err(error) => tracing::warn!(%error, "keeping the previous certificate"),
        }
        last_good.clone().into()
    }
}

fn server_config(protocols: &[&[u8]], cert: &Path, key: &Path, client_ca: Option<&Path>) -> Result<Arc<ServerConfig>> {
    let verifier = match client_ca {
        // A caller with no certificate may still bring a token, or ask for health.
        Some(ca) => WebPkiClientVerifier::builder_with_provider(roots(Some(ca))?.into(), provider().into())
            .allow_unauthenticated()
            .build()
            .map_err(|error| unusable(ca, error))?,
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let config = versions(ServerConfig::builder_with_provider(provider().into()))?.with_client_cert_verifier(verifier);
    let mut config = config.with_single_cert(chain(cert)?, private_key(key)?).map_err(|error| unusable(cert, error))?;
    config.alpn_protocols = protocols.iter().map(|name| name.to_vec()).collect();
    Ok(config.into())
}

/// The user that a client certificate names, read as Kubernetes reads it: CN is the user, and each O a group.
pub(crate) fn subject(certificate: &CertificateDer) -> Option<Impersonation> {
    let certificate = Certificate::from_der(certificate).ok()?;
    let values = |oid| {
        let attributes = certificate.tbs_certificate().subject().iter().filter(move |attribute| attribute.oid == oid);
        attributes.filter_map(|attribute| Some(DirectoryString::try_from(&attribute.value).ok()?.value().into_owned()))
    };
    let user = values(rfc4519::CN).last().filter(|user| !user.is_empty())?;
    Some(Impersonation { user, groups: values(rfc4519::O).collect(), uid: None })
}

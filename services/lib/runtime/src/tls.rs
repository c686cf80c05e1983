//! Certificates. Their files are read for each new connection, so renewing one needs no restart.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use capstan_api::{Impersonation, Result};
use rustls::{
    ClientConfig, ConfigBuilder, ConfigSide, RootCertStore, ServerConfig, WantsVerifier, WantsVersions,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use x509_cert::{
    Certificate,
    der::{Decode, oid::db::rfc4519},
    ext::pkix::name::DirectoryString,
};

use crate::misconfigured;

const HTTP2: &[u8] = b"h2";

/// The TLS settings of a server.
pub(crate) struct Serving {
    cert: PathBuf,
    key: PathBuf,
    client_ca: Option<PathBuf>,
    last_good: Mutex<Arc<ServerConfig>>,
}

impl Serving {
    pub fn new(cert: &Path, key: &Path, client_ca: Option<&Path>) -> Result<Self> {
        let last_good = Mutex::new(server_config(cert, key, client_ca)?);
        Ok(Self { cert: cert.into(), key: key.into(), client_ca: client_ca.map(Into::into), last_good })
    }

    /// Accepts with what the files hold now. While they are half replaced, the last good ones serve.
    pub fn acceptor(&self) -> TlsAcceptor {
        let current = server_config(&self.cert, &self.key, self.client_ca.as_deref());
        let mut last_good = self.last_good.lock().unwrap_or_else(PoisonError::into_inner);
        match current {
            Ok(config) => *last_good = config,
            Err(error) => tracing::warn!(%error, "keeping the previous certificate"),
        }
        last_good.clone().into()
    }
}

fn server_config(cert: &Path, key: &Path, client_ca: Option<&Path>) -> Result<Arc<ServerConfig>> {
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
    config.alpn_protocols = vec![HTTP2.into()];
    Ok(config.into())
}

/// A client that trusts `ca`, or else the system's CAs, and perhaps shows a certificate.
pub(crate) fn connector(ca: Option<&Path>, pair: Option<&(PathBuf, PathBuf)>) -> Result<TlsConnector> {
    let config = versions(ClientConfig::builder_with_provider(provider().into()))?.with_root_certificates(roots(ca)?);
    let mut config = match pair {
        Some((cert, key)) => {
            config.with_client_auth_cert(chain(cert)?, private_key(key)?).map_err(|error| unusable(cert, error))?
        }
        None => config.with_no_client_auth(),
    };
    config.alpn_protocols = vec![HTTP2.into()];
    Ok(Arc::new(config).into())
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

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
pub(crate) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn versions<S: ConfigSide>(builder: ConfigBuilder<S, WantsVersions>) -> Result<ConfigBuilder<S, WantsVerifier>> {
    builder.with_safe_default_protocol_versions().map_err(|error| misconfigured(format!("cannot set up TLS: {error}")))
}

fn roots(ca: Option<&Path>) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(ca.map_or_else(|| Ok(rustls_native_certs::load_native_certs().certs), chain)?);
    Ok(roots)
}

fn chain(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem(path)?).collect();
    chain.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| unusable(path, "it holds no PEM certificate"))
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    // The parser's own error can quote a line of the key.
    PrivateKeyDer::from_pem_slice(&pem(path)?).map_err(|_| unusable(path, "it holds no unencrypted PEM private key"))
}

fn pem(path: &Path) -> Result<Vec<u8>> {
    read_text(path).map(String::into_bytes)
}

/// The text of a certificate, key or token file.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| unusable(path, error))?;
    Ok(capstan_yaml::decode(&bytes).map_err(|error| unusable(path, error))?.into_owned())
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> capstan_api::Error {
    misconfigured(format!("cannot use {}: {why}", path.display()))
}

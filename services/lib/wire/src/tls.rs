//! Certificates, keys and tokens, from their files.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use capstan_api::Result;
use rustls::{
    ClientConfig, ConfigBuilder, ConfigSide, RootCertStore, WantsVerifier, WantsVersions,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsConnector;

use crate::misconfigured;

/// The name of HTTP/2 in ALPN.
pub const HTTP2: &[u8] = b"h2";

/// A client that trusts `ca`, or else the system's CAs, and perhaps shows a certificate.
pub fn client(ca: Option<&Path>, pair: Option<&(PathBuf, PathBuf)>) -> Result<ClientConfig> {
    let config = versions(ClientConfig::builder_with_provider(provider().into()))?.with_root_certificates(roots(ca)?);
    let Some((cert, key)) = pair else { return Ok(config.with_no_client_auth()) };
    config.with_client_auth_cert(chain(cert)?, private_key(key)?).map_err(|error| unusable(cert, error))
}

/// Such a client, for gRPC.
pub fn connector(ca: Option<&Path>, pair: Option<&(PathBuf, PathBuf)>) -> Result<TlsConnector> {
    let mut config = client(ca, pair)?;
    config.alpn_protocols = vec![HTTP2.into()];
    Ok(Arc::new(config).into())
}

/// The one crypto provider.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Allows TLS 1.2 and 1.3.
pub fn versions<S: ConfigSide>(builder: ConfigBuilder<S, WantsVersions>) -> Result<ConfigBuilder<S, WantsVerifier>> {
    builder.with_safe_default_protocol_versions().map_err(|error| misconfigured(format!("cannot set up TLS: {error}")))
}

/// The CAs in the file `ca`, or else the system's.
pub fn roots(ca: Option<&Path>) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(ca.map_or_else(|| Ok(rustls_native_certs::load_native_certs().certs), chain)?);
    Ok(roots)
}

/// The certificates in a PEM file.
pub fn chain(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem(path)?).collect();
    chain.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| unusable(path, "it holds no PEM certificate"))
}

/// The key in a PEM file.
pub fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    // The parser's own error can quote a line of the key.
    PrivateKeyDer::from_pem_slice(&pem(path)?).map_err(|_| unusable(path, "it holds no unencrypted PEM private key"))
}

fn pem(path: &Path) -> Result<Vec<u8>> {
    read_text(path).map(String::into_bytes)
}

/// The text of a certificate, key or token file.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| unusable(path, error))?;
    Ok(capstan_yaml::decode(&bytes).map_err(|error| unusable(path, error))?.into_owned())
}

/// The error for a file that cannot be used.
pub fn unusable(path: &Path, why: impl std::fmt::Display) -> capstan_api::Error {
    misconfigured(format!("cannot use {}: {why}", path.display()))
}

//! TLS settings from a kubeconfig: kube's, and two kinds of certificate that kubectl takes and rustls by itself does not.

use std::{fmt::Display, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use kube::{Config, client::ConfigExt, config::AuthInfo};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, InconsistentKeys, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};
use secrecy::ExposeSecret;

use crate::{ApiError, error::NoAnswer};

/// Settings that verify the server and present the user's certificate.
pub(crate) fn as_user(config: &Config) -> Result<ClientConfig, ApiError> {
    let mut tls = anonymous(config)?;
    if let Some(identity) = identity(&config.auth_info, tls.crypto_provider())? {
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
    }
    Ok(tls)
}

/// Settings that only verify the server.
pub(crate) fn anonymous(config: &Config) -> Result<ClientConfig, ApiError> {
    let mut config = config.clone();
    // kube would run the exec plugin.
    config.auth_info = AuthInfo::default();
    if config.accept_invalid_certs {
        // Spares loading the system's roots, which a small image may not have.
        config.root_cert = Some(Vec::new());
    }
    let mut tls = config.rustls_client_config().map_err(unusable)?;
    let fixed_roots = config.root_cert.filter(|_| !config.accept_invalid_certs && config.root_cert_file.is_none());
    if let Some(roots) = fixed_roots {
        let roots: Vec<_> = roots.into_iter().map(CertificateDer::from).collect();
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.clone());
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), tls.crypto_provider().clone()).build();
        let chains = chains.map_err(|_| unusable("the certificate authority holds no PEM certificate"))?;
        tls.dangerous().set_certificate_verifier(Arc::new(Verifier { chains, roots }));
    }
    Ok(tls)
}

/// A connector needs TLS settings even where it will not use them.
pub(crate) fn unused() -> Result<ClientConfig, ApiError> {
    let mut config = Config::new(http::Uri::default());
    config.root_cert = Some(Vec::new());
    config.rustls_client_config().map_err(unusable)
}

/// Leaves the certificate for the server to judge, since rustls refuses those of version 1, which OpenSSL long made.
fn identity(user: &AuthInfo, provider: &CryptoProvider) -> Result<Option<CertifiedKey>, ApiError> {
    let load = |what: &str, data: Option<&str>, file: &Option<String>| match (data, file) {
        (Some(data), _) => STANDARD.decode(data).map(Some).map_err(|_| unusable(format!("{what}-data is not base64"))),
        (None, Some(file)) => std::fs::read(file).map(Some).map_err(|error| unusable(format!("{file}: {error}"))),
        (None, None) => Ok(None),
    };
    let chain = load("client-certificate", user.client_certificate_data.as_deref(), &user.client_certificate)?;
    let key = load("client-key", user.client_key_data.as_ref().map(ExposeSecret::expose_secret), &user.client_key)?;
    let Some(chain) = chain else { return Ok(None) };

    let chain = CertificateDer::pem_slice_iter(&chain).collect::<Result<Vec<_>, _>>().ok().filter(|it| !it.is_empty());
    let chain = chain.ok_or_else(|| unusable("the client certificate is not PEM"))?;
    let key =
        key.and_then(|key| provider.key_provider.load_private_key(PrivateKeyDer::from_pem_slice(&key).ok()?).ok());
    let key = key.ok_or_else(|| unusable("the client key is missing, or is no plain PEM key of a supported kind"))?;
    let identity = CertifiedKey::new(chain, key);
    match identity.keys_match() {
        Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
            Err(unusable("the client key is not the certificate's"))
        }
        _ => Ok(Some(identity)),
    }
}

fn unusable(problem: impl Display) -> ApiError {
    NoAnswer::Untrusted.because(format!("the kubeconfig's certificates cannot be used: {problem}"))
}

/// Also takes a server whose certificate is the very authority that the kubeconfig names.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    roots: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // webpki has checked the dates by the time it says this.
            Err(Error::InvalidCertificate(CertificateError::Other(error)))
                if error.to_string() == "CaUsedAsEndEntity" && self.roots.contains(leaf) =>
            {
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

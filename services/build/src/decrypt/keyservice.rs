//! A client of `sops keyservice`, which opens a file's key with a cloud's key service, with Vault or with PGP.

use std::{collections::HashMap, sync::OnceLock, time::Duration};

use capstan_api::{Error, Reason, Result};
use tonic::{
    Code, Request,
    client::Grpc,
    codegen::http::uri::PathAndQuery,
    transport::{Channel, Endpoint},
};
use tonic_prost::ProstCodec;
use url::Url;

use super::wrapped::Wrapped;
use crate::{
    faults::{hinted, invalid},
    session::{Session, settings::KeyServiceAddress},
};

const METHOD: &str = "/KeyService/Decrypt";
/// A hardware key may wait for its user.
const TIMEOUT: Duration = Duration::from_secs(60);
const MESSAGE_BYTES: usize = 400;

type Fields = &'static [(u32, &'static str)];

/// Each list of a `sops` section, the number of its case in the service's `Key`, and its fields by their numbers there.
const KINDS: [(&str, u32, Fields); 7] = [
    ("kms", 1, &[(1, "arn"), (2, "role"), (4, "aws_profile")]),
    ("pgp", 2, &[(1, "fp")]),
    ("gcp_kms", 3, &[(1, "resource_id")]),
    ("azure_kv", 4, &[(1, "vault_url"), (2, "name"), (3, "version")]),
    ("hc_vault", 5, &[(1, "vault_address"), (2, "engine_path"), (3, "key_name")]),
    ("age", 6, &[(1, "recipient")]),
    ("hckms", 7, &[(1, "key_id")]),
];
/// The number of the encryption context in a key of AWS.
const CONTEXT: u32 = 3;

#[derive(prost::Message)]
#[prost(skip_debug)]
struct DecryptRequest {
    /// A `Key`, encoded.
    #[prost(bytes, tag = "1")]
    key: Vec<u8>,
    #[prost(string, tag = "2")]
    ciphertext: String,
}

#[derive(prost::Message)]
#[prost(skip_debug)]
struct DecryptResponse {
    #[prost(bytes, tag = "1")]
    plaintext: Vec<u8>,
}

pub(super) struct KeyService {
    address: KeyServiceAddress,
    channel: OnceLock<Result<Channel>>,
}

impl KeyService {
    pub fn new(address: KeyServiceAddress) -> Self {
        Self { address, channel: OnceLock::new() }
    }

    /// What `copy` holds.
    #[tracing::instrument(name = "key service", skip_all, fields(kind = copy.kind))]
    pub fn open(&self, session: &Session, copy: &Wrapped) -> Result<Vec<u8>> {
        permit_vault(session, copy)?;
        let key =
            encode_key(copy).ok_or_else(|| invalid(format!("{:?} is no kind of key that is known", copy.kind)))?;
        let request = Request::new(DecryptRequest { key, ciphertext: copy.field("enc").into() });
        let channel = self.channel.get_or_init(|| session.wait(self.connect()));
        let mut client = Grpc::new(channel.clone()?);
        session.wait(async {
            client.ready().await.map_err(|_| self.unreachable())?;
            let reply = client.unary(request, PathAndQuery::from_static(METHOD), ProstCodec::default()).await;
            reply.map(|reply: tonic::Response<DecryptResponse>| reply.into_inner().plaintext).map_err(|status| {
                // What the transport has failed at has a cause here, and what the service has said has none.
                if status.code() == Code::Unavailable || std::error::Error::source(&status).is_some() {
                    return self.unreachable();
                }
                let said = status.message().split_whitespace().collect::<Vec<_>>().join(" ");
                let said = &said[..said.floor_char_boundary(MESSAGE_BYTES)];
                invalid(format!("the key service cannot use the {} key: {said}", copy.kind))
            })
        })
    }

    async fn connect(&self) -> Result<Channel> {
        let endpoint = Endpoint::from_shared(self.address.uri.clone()).map_err(|_| self.unreachable())?;
        endpoint.connect_timeout(TIMEOUT).timeout(TIMEOUT).connect().await.map_err(|_| self.unreachable())
    }

    fn unreachable(&self) -> Error {
        let message = format!("the key service at {} does not answer", self.address.text);
        hinted(Reason::Unavailable, message, "start it with `sops keyservice`")
    }
}

/// The key service shows its Vault token to whatever address a file names, so that needs the operator's leave.
fn permit_vault(session: &Session, copy: &Wrapped) -> Result<()> {
    if copy.kind != "hc_vault" {
        return Ok(());
    }
    // Parsers differ about users, backslashes and the like, so only what all read alike is taken.
    let address = copy.field("vault_address");
    let is_plain = address.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:/[]".contains(&byte));
    let url = Url::parse(address).ok().filter(|url| is_plain && matches!(url.scheme(), "http" | "https"));
    match url.as_ref().and_then(|url| url.host_str().zip(url.port_or_known_default())) {
        Some((host, port)) => session.settings.hosts.check(host, port),
        None => Err(invalid("the file's vault_address is not https://HOST:PORT")),
    }
}

fn encode_key(copy: &Wrapped) -> Option<Vec<u8>> {
    use prost::encoding::{bytes, hash_map, string};

    let (_, case, fields) = KINDS.iter().find(|(kind, ..)| *kind == copy.kind)?;
    let (mut inner, mut key) = (Vec::new(), Vec::new());
    fields.iter().for_each(|(number, name)| string::encode(*number, &copy.field(name).into(), &mut inner));
    let context: HashMap<_, _> = copy.entries("context").filter(|_| copy.kind == "kms").collect();
    hash_map::encode(
        string::encode,
        string::encoded_len,
        string::encode,
        string::encoded_len,
        CONTEXT,
        &context,
        &mut inner,
    );
    bytes::encode(*case, &inner, &mut key);
    Some(key)
}

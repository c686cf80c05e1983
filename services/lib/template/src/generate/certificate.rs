//! X.509 certificates with the fields that Sprig gives them.

use std::net::IpAddr;

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};
use ring::digest::{SHA256, digest};

use super::{
    Source,
    der::{self, BITS, BOOLEAN_TRUE, OCTETS, OID, SEQUENCE},
    key::Key,
};
use crate::{Error, Result, Str};

const COMMON_NAME: &[u8] = b"\x55\x04\x03";
const SERVER_AND_CLIENT: [&[u8]; 2] = [b"\x2b\x06\x01\x05\x05\x07\x03\x01", b"\x2b\x06\x01\x05\x05\x07\x03\x02"];
const UTC_TIME: u8 = 23;
const GENERALIZED_TIME: u8 = 24;

/// The last number of each extension's identifier.
const KEY_ID: u8 = 14;
const KEY_USAGE: u8 = 15;
const OTHER_NAMES: u8 = 17;
const CONSTRAINTS: u8 = 19;
const ISSUER_KEY_ID: u8 = 35;
const EXTENDED_USAGE: u8 = 37;

/// What a certificate is to say.
#[derive(Clone, Default)]
pub struct Certificate {
    pub(crate) name: Str,
    pub(crate) addresses: Vec<IpAddr>,
    pub(crate) hosts: Vec<String>,
    pub(crate) days: i64,
    pub(crate) is_authority: bool,
    pub(crate) key: Str,
    /// The certificate and the key that sign it, unless it signs itself.
    pub(crate) issuer: Option<(Str, Str)>,
}

/// What is needed of a certificate that exists.
struct Issued {
    subject: Vec<u8>,
    public_info: Vec<u8>,
    end: Timestamp,
    extensions: Vec<(u8, Vec<u8>)>,
}

/// When a certificate in PEM ends.
pub fn expiry(certificate: &[u8]) -> Option<Timestamp> {
    Issued::parse(certificate).ok().map(|issued| issued.end)
}

/// Fails unless both can be read.
pub(crate) fn check_pair(certificate: &[u8], key: &[u8]) -> Result<()> {
    Issued::parse(certificate).and(Key::parse(key)).map(drop)
}

impl Issued {
    fn parse(text: &[u8]) -> Result<Self> {
        pem::parse(text)
            .ok()
            .and_then(|block| Self::read(block.contents()))
            .ok_or_else(|| Error::new("expected a certificate in PEM"))
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let mut fields = der::elements(der::members(bytes)?.first()?.1)?;
        fields.retain(|(tag, _)| *tag != 0xa0);
        let [_, _, _, (SEQUENCE, validity), (SEQUENCE, subject), (SEQUENCE, key), ref rest @ ..] = fields[..] else {
            return None;
        };
        let (form, end) = der::elements(validity)?.pop()?;
        let century = if form != UTC_TIME {
            ""
        } else if end < &b"50"[..] {
            "20"
        } else {
            "19"
        };
        let end = DateTime::strptime("%Y%m%d%H%M%SZ", [century.as_bytes(), end].concat()).ok()?;
        let extension = |(_, content): der::Element<'_>| match der::elements(content)?[..] {
            [(OID, [0x55, 0x1d, id]), .., (OCTETS, value)] => Some((*id, value.to_vec())),
            _ => None,
        };
        let extensions = rest.iter().find(|(tag, _)| *tag == 0xa3).and_then(|(_, list)| der::members(list));
        Some(Self {
            subject: der::sequence(&[subject]),
            public_info: der::sequence(&[key]),
            end: Offset::UTC.to_timestamp(end).unwrap_or(Timestamp::MAX),
            extensions: extensions.into_iter().flatten().filter_map(extension).collect(),
        })
    }

    fn extension(&self, wanted: u8) -> Option<&[u8]> {
        self.extensions.iter().find(|(id, _)| *id == wanted).map(|(_, value)| value.as_slice())
    }

    /// The value of [`ISSUER_KEY_ID`] in the certificates that this one signs.
    fn as_issuer(&self) -> Option<Vec<u8>> {
        Some(der::sequence(&[&der::element(0x80, &[der::elements(self.extension(KEY_ID)?)?.first()?.1])]))
    }
}

impl Certificate {
    /// A digest of all but its length of life, which does not make an earlier certificate wrong.
    pub(super) fn digest(&self) -> [u8; 32] {
        let issuer = self.issuer.as_ref().map_or(&[][..], |(certificate, _)| certificate);
        super::digest(&[&self.name, &self.other_names().unwrap_or_default(), &self.key, issuer])
    }

    /// Whether `text` is a certificate for these names. Its key and its issuer are not looked at.
    pub(super) fn admits(&self, text: &[u8]) -> bool {
        Issued::parse(text).is_ok_and(|issued| {
            issued.subject == self.subject() && issued.extension(OTHER_NAMES) == self.other_names().as_deref()
        })
    }

    fn subject(&self) -> Vec<u8> {
        let printable = self.name.iter().all(|byte| byte.is_ascii_alphanumeric() || b" '()+,-./:=?".contains(byte));
        let name =
            der::sequence(&[&der::oid(COMMON_NAME), &der::element(if printable { 19 } else { 12 }, &[&self.name])]);
        if self.name.is_empty() { der::sequence(&[]) } else { der::sequence(&[&der::element(0x31, &[&name])]) }
    }

    fn other_names(&self) -> Option<Vec<u8>> {
        let hosts = self.hosts.iter().map(|host| der::element(0x82, &[host.as_bytes()]));
        let addresses = self.addresses.iter().map(|address| match address.to_canonical() {
            IpAddr::V4(address) => der::element(0x87, &[&address.octets()]),
            IpAddr::V6(address) => der::element(0x87, &[&address.octets()]),
        });
        let names: Vec<u8> = hosts.chain(addresses).flatten().collect();
        (!names.is_empty()).then(|| der::sequence(&[&names]))
    }

    fn extensions(&self, key: &Key, issuer: Option<&Issued>) -> Vec<u8> {
        let usage = if self.is_authority { [2, 0xa4] } else { [5, 0xa0] };
        let key_id = der::element(OCTETS, &[&digest(&SHA256, key.public()).as_ref()[..20]]);
        let all = [
            (KEY_USAGE, true, Some(der::element(BITS, &[&usage]))),
            (EXTENDED_USAGE, false, Some(der::sequence(&[&SERVER_AND_CLIENT.map(der::oid).concat()]))),
            (CONSTRAINTS, true, Some(der::sequence(self.is_authority.then_some(BOOLEAN_TRUE).as_slice()))),
            (KEY_ID, false, self.is_authority.then_some(key_id)),
            (
                ISSUER_KEY_ID,
                false,
                issuer.filter(|issuer| issuer.subject != self.subject()).and_then(Issued::as_issuer),
            ),
            (OTHER_NAMES, self.name.is_empty(), self.other_names()),
        ];
        let encode = |(id, critical, value): (u8, bool, Option<Vec<u8>>)| {
            let critical = if critical { BOOLEAN_TRUE } else { &[] };
            Some(der::sequence(&[&der::oid(&[0x55, 0x1d, id]), critical, &der::element(OCTETS, &[&value?])]))
        };
        der::element(0xa3, &[&der::sequence(&[&all.into_iter().filter_map(encode).flatten().collect::<Vec<_>>()])])
    }

    pub(super) fn issue(&self, source: &mut Source, now: Timestamp) -> Result<Str> {
        if !self.hosts.iter().all(|host| host.is_ascii()) {
            return Err(Error::new("a host's name must be ASCII"));
        }
        let key = Key::parse(&self.key)?;
        let issuer = self.issuer.as_ref().map(|(certificate, _)| Issued::parse(certificate)).transpose()?;
        let signer = Key::parse(self.issuer.as_ref().map_or(&self.key, |(_, key)| key))?;
        if !source.is_sketch() && issuer.as_ref().is_some_and(|issuer| issuer.public_info != signer.public_info()) {
            return Err(Error::new("the authority's key is not that of its certificate"));
        }
        let end = now.checked_add(SignedDuration::from_secs(self.days.saturating_mul(86_400)));
        let signed = der::sequence(&[
            &der::element(0xa0, &[&der::integer(&[2])]),
            &der::integer(&source.bytes(16)?),
            &signer.signature_algorithm(),
            &issuer.as_ref().map_or_else(|| self.subject(), |issuer| issuer.subject.clone()),
            &der::sequence(&[&time(now), &time(end.map_err(|_| Error::new("the number of days is out of range"))?)]),
            &self.subject(),
            &key.public_info(),
            &self.extensions(&key, issuer.as_ref()),
        ]);
        let signature = if source.is_sketch() { Some(source.bytes(64)?) } else { signer.sign(&signed) };
        let signature =
            signature.ok_or_else(|| Error::new("this key cannot sign: one for RSA must have 2048 to 4096 bits"))?;
        Ok(der::to_pem("CERTIFICATE", der::sequence(&[&signed, &signer.signature_algorithm(), &der::bits(&signature)])))
    }
}

fn time(time: Timestamp) -> Vec<u8> {
    let text = time.strftime("%Y%m%d%H%M%SZ").to_string();
    let (tag, text) =
        if ("1950".."2050").contains(&text.as_str()) { (UTC_TIME, &text[2..]) } else { (GENERALIZED_TIME, &*text) };
    der::element(tag, &[text.as_bytes()])
}

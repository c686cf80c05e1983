//! Digests, base 64 and 32, JSON and URLs.

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::PAD},
    prelude::BASE64_STANDARD,
};
use ring::digest::{Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512, digest};

use super::lists::twins;
use crate::{
    Error, Function, Machine, Map, Result, Value, function,
    go::{
        json::{self, Layout},
        url::{Url, normal_user},
    },
};

pub(super) const TABLE: &[Function] = twins![
    ["sha1sum"] "s" => |_, a| Ok(sum(&SHA1_FOR_LEGACY_USE_ONLY, &a[0])),
    ["sha256sum"] "s" => |_, a| Ok(sum(&SHA256, &a[0])),
    ["sha512sum"] "s" => |_, a| Ok(sum(&SHA512, &a[0])),
    ["adler32sum"] "s" => |_, a| Ok(adler2::adler32_slice(a[0].text()).to_string().into()),
    ["b64enc"] "s" => |_, a| Ok(BASE64_STANDARD.encode(a[0].text()).into()),
    ["b64dec"] "s" => |_, a| Ok(from_base64(a[0].text()).map_or_else(|offset| illegal(64, offset), Value::from)),
    ["b32enc"] "s" => |_, a| Ok(data_encoding::BASE32.encode(a[0].text()).into()),
    ["b32dec"] "s" => |_, a| Ok(from_base32(a[0].text())),
    ["toJson"] "a" => |m, a| to_json(m, &a[0], Layout::Compact, true),
    ["toPrettyJson"] "a" => |m, a| to_json(m, &a[0], Layout::Indented, true),
    ["mustToJson"] "a" => |m, a| to_json(m, &a[0], Layout::Compact, false),
    ["mustToPrettyJson"] "a" => |m, a| to_json(m, &a[0], Layout::Indented, false),
    ["toRawJson", "mustToRawJson"] "a" => |m, a| to_json(m, &a[0], Layout::Raw, false),
    ["fromJson"] "s" => |m, a| m.budget.keep(json::read(a[0].text()).unwrap_or_default()),
    ["mustFromJson"] "s" => |m, a| m.budget.keep(json::read(a[0].text()).map_err(|why| Error::with_text("this is not JSON", why))?),
    ["urlParse"] "s" => |_, a| parse_url(&a[0].text().lossy()),
    ["urlJoin"] "m" => |_, a| join_url(&a[0].as_map().cloned().unwrap_or_default()),
];

const LAX_BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

fn sum(algorithm: &'static Algorithm, text: &Value) -> Value {
    hex::encode(digest(algorithm, text.text())).into()
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// Sprig gives the error as if it were the result.
fn illegal(base: u8, offset: usize) -> Value {
    format!("illegal base{base} data at input byte {offset}").into()
}

/// The bytes, or the offset at which Go gives up. Line breaks are skipped.
pub(super) fn from_base64(text: &[u8]) -> Result<Vec<u8>, usize> {
    let (offsets, digits): (Vec<_>, Vec<_>) = text.iter().enumerate().filter(|(_, byte)| !is_line_break(byte)).unzip();
    LAX_BASE64.decode(&digits).map_err(|_| {
        let valid = digits.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count();
        let offset = |index: usize| offsets.get(index).copied().unwrap_or(text.len());
        match (&digits[valid..], valid % 4) {
            ([], count) => text.len() - count,
            ([b'=', b'=', ..], 2) => offset(valid + 2),
            ([b'='], 2) => text.len(),
            ([b'=', ..], 2) => offset(valid + 1) - 1,
            ([b'=', ..], 3) => offset(valid + 1),
            _ => offset(valid),
        }
    })
}

fn from_base32(text: &[u8]) -> Value {
    let digits: Vec<u8> = text.iter().copied().filter(|byte| !is_line_break(byte)).collect();
    data_encoding::BASE32.decode(&digits).map(Value::from).unwrap_or_else(|error| {
        illegal(
            32,
            digits.iter().position(|byte| !matches!(byte, b'A'..=b'Z' | b'2'..=b'7' | b'=')).unwrap_or(error.position),
        )
    })
}

fn to_json(machine: &mut Machine<'_>, value: &Value, layout: Layout, lenient: bool) -> Result<Value> {
    machine.budget.weigh(value)?;
    json::write(value, layout).or_else(|error| if lenient { Ok(Vec::new()) } else { Err(error) }).map(Value::from)
}

fn parse_url(text: &str) -> Result<Value> {
    let url = Url::parse(text).ok_or_else(|| Error::new("this is not a URL"))?;
    let parts = [
        ("hostname", url.hostname().into()),
        ("scheme", url.scheme.into()),
        ("host", url.host.into()),
        ("path", url.path.into()),
        ("query", url.query.into()),
        ("opaque", url.opaque.into()),
        ("fragment", url.fragment.into()),
        ("userinfo", url.user.into()),
    ];
    Ok(Map::of(parts).into())
}

fn join_url(parts: &Map) -> Result<Value> {
    let part = |key: &str| match parts.get(key) {
        None => Ok(String::new()),
        Some(Value::String(text)) => Ok(text.lossy().into_owned()),
        Some(_) => Err(Error::new(format!("{key} must be a string"))),
    };
    let url = Url {
        scheme: part("scheme")?,
        opaque: part("opaque")?,
        user: normal_user(&part("userinfo")?).ok_or_else(|| Error::new("userinfo is not valid in a URL"))?,
        host: part("host")?,
        path: part("path")?,
        query: part("query")?,
        fragment: part("fragment")?,
    };
    Ok(url.join().into())
}

//! Passwords, keys and certificates. Whatever is random comes from the host.

use super::{encoding::from_base64, lists::items, strings::times};
use crate::{
    Certificate, Error, Function, KeyKind, Machine, Object, Recipe, Result, Str, Value, function,
    generate::{self, cipher},
};

pub(super) const TABLE: &[Function] = &[
    function("randAlphaNum", "i", |m, a| text(m, &["09", "AZ", "az"], &a[0])),
    function("randAlpha", "i", |m, a| text(m, &["AZ", "az"], &a[0])),
    function("randNumeric", "i", |m, a| text(m, &["09"], &a[0])),
    function("randAscii", "i", |m, a| text(m, &[" ~"], &a[0])),
    function("randBytes", "i", |m, a| m.generate(&Recipe::Base64(times(&a[0], 2)?)).map(Value::from)),
    function("randInt", "ii", |m, a| match a[0].integer()..a[1].integer() {
        range if range.is_empty() => Err(Error::new("the range is empty")),
        range => Ok(Value::int(m.generate(&Recipe::Integer(range))?.lossy().parse().unwrap_or(a[0].integer()))),
    }),
    function("uuidv4", "", |m, _| m.generate(&Recipe::Uuid).map(Value::from)),
    function("shuffle", "s", |m, a| m.generate(&Recipe::Shuffle(a[0].text().clone())).map(Value::from)),
    function("bcrypt", "s", |m, a| bcrypt(m, a[0].text()).map(Value::from)),
    function("htpasswd", "ss", |m, a| match a[0].text() {
        user if user.contains(&b':') => Ok([b"invalid username: ", &**user].concat().into()),
        user => Ok([user, &b":"[..], &bcrypt(m, a[1].text())?].concat().into()),
    }),
    function("encryptAES", "ss", |m, a| match a[1].text() {
        text if text.is_empty() => Ok("".into()),
        text => m.generate(&Recipe::Encrypted { password: a[0].text().clone(), text: text.clone() }).map(Value::from),
    }),
    function("decryptAES", "ss", |_, a| {
        let plain = from_base64(a[1].text()).ok().and_then(|sealed| cipher::decrypt(a[0].text(), &sealed));
        plain.map(Value::from).ok_or_else(|| Error::new("the text cannot be decrypted"))
    }),
    function("derivePassword", "ussss", |m, a| {
        m.budget.step(1_000_000)?;
        let [kind, password, user, site] = [1, 2, 3, 4].map(|index| &**a[index].text());
        Ok(cipher::derive_password(a[0].integer() as u32, kind, password, user, site).into())
    }),
    function("genPrivateKey", "s", |m, a| match &**a[0].text() {
        b"" | b"rsa" => key(m, KeyKind::Rsa(4096)).map(Value::from),
        b"ecdsa" => key(m, KeyKind::Ecdsa).map(Value::from),
        b"ed25519" => key(m, KeyKind::Ed25519).map(Value::from),
        b"dsa" => Err(Error::new("DSA keys are not supported: use rsa, ecdsa or ed25519")),
        other => Ok([b"Unknown type ", other].concat().into()),
    }),
    function("buildCustomCert", "ss", |_, a| {
        let decode =
            |value: &Value| from_base64(value.text()).map(Str::from).map_err(|_| Error::new("expected base 64"));
        let pair = Pair { certificate: decode(&a[0])?, key: decode(&a[1])? };
        generate::check_pair(&pair.certificate, &pair.key).map(|()| Value::object(pair))
    }),
    function("genCA", "si", authority),
    function("genCAWithKey", "sis", authority),
    function("genSelfSignedCert", "slli", |m, a| leaf(m, a, None, None)),
    function("genSelfSignedCertWithKey", "sllis", |m, a| leaf(m, a, None, a.last())),
    function("genSignedCert", "sllic", |m, a| leaf(m, a, a[4].as_object(), None)),
    function("genSignedCertWithKey", "sllics", |m, a| leaf(m, a, a[4].as_object(), a.last())),
];

/// A certificate and its key, in PEM.
struct Pair {
    certificate: Str,
    key: Str,
}

impl Object for Pair {
    fn type_name(&self) -> &'static str {
        "sprig.certificate"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![("Cert", self.certificate.clone().into()), ("Key", self.key.clone().into())]
    }
}

fn text(machine: &mut Machine<'_>, ranges: &'static [&'static str], length: &Value) -> Result<Value> {
    if length.integer() <= 0 {
        return Ok("".into());
    }
    machine.generate(&Recipe::Text { ranges, length: times(length, 1)? }).map(Value::from)
}

fn bcrypt(machine: &mut Machine<'_>, password: &Str) -> Result<Str> {
    if password.len() > 72 {
        return Ok("failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".into());
    }
    machine.generate(&Recipe::Bcrypt(password.clone()))
}

fn key(machine: &mut Machine<'_>, kind: KeyKind) -> Result<Str> {
    machine.generate(&Recipe::Key(kind))
}

fn authority(machine: &mut Machine<'_>, a: &[Value]) -> Result<Value> {
    let wanted =
        Certificate { name: a[0].text().clone(), days: a[1].integer(), is_authority: true, ..Certificate::default() };
    issue(machine, wanted, a.get(2))
}

fn leaf(machine: &mut Machine<'_>, a: &[Value], issuer: Option<&Pair>, key: Option<&Value>) -> Result<Value> {
    let texts = |list: &Value| {
        let text = |item: &Value| matches!(item, Value::String(_)).then(|| item.text().lossy().into_owned());
        items(list)?
            .iter()
            .map(text)
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| Error::new("each name must be a string"))
    };
    let address = |text: &String| text.parse().map_err(|_| Error::with_text("this is not an IP address", text));
    let wanted = Certificate {
        name: a[0].text().clone(),
        addresses: texts(&a[1])?.iter().map(address).collect::<Result<_>>()?,
        hosts: texts(&a[2])?,
        days: a[3].integer(),
        issuer: issuer.map(|pair| (pair.certificate.clone(), pair.key.clone())),
        ..Certificate::default()
    };
    issue(machine, wanted, key)
}

fn issue(machine: &mut Machine<'_>, wanted: Certificate, given: Option<&Value>) -> Result<Value> {
    let key = match given {
        Some(given) => generate::normal_key(given.text())?,
        None => key(machine, KeyKind::Rsa(2048))?,
    };
    let certificate = machine.generate(&Recipe::Certificate(Box::new(Certificate { key: key.clone(), ..wanted })))?;
    Ok(Value::object(Pair { certificate, key }))
}

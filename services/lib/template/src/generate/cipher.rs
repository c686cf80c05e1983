//! Sprig's encryption, and the passwords that it derives by the Master Password algorithm.

use aes::{
    Aes256,
    cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit},
};
use ring::hmac;

const BLOCK: usize = 16;
const SCOPE: &[u8] = b"com.lyndir.masterpassword";

/// The shapes of each kind of password. A letter names a class of characters.
const SHAPES: [(&str, &str); 6] = [
    ("maximum", "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno"),
    (
        "long",
        "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv \
         CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv \
         CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno",
    ),
    ("medium", "CvcnoCvc CvcCvcno"),
    ("short", "Cvcn"),
    ("basic", "aaanaaan aannaaan aaannaaa"),
    ("pin", "nnnn"),
];

fn class(letter: u8) -> &'static [u8] {
    match letter {
        b'C' => b"BCDFGHJKLMNPQRSTVWXYZ",
        b'v' => b"aeiou",
        b'c' => b"bcdfghjklmnpqrstvwxyz",
        b'a' => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
        b'n' => b"0123456789",
        b'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
    }
}

pub(crate) fn derive_password(counter: u32, kind: &[u8], password: &[u8], user: &[u8], site: &[u8]) -> Vec<u8> {
    let Some((_, shapes)) = SHAPES.iter().find(|(name, _)| name.as_bytes() == kind) else {
        return [b"cannot find password template ", kind].concat();
    };
    let scoped = |name: &[u8]| [SCOPE, &(name.len() as u32).to_be_bytes(), name].concat();
    let mut key = [0; 64];
    let cost = scrypt::Params::new(15, 8, 2).expect("these parameters are in range");
    scrypt::scrypt(password, &scoped(user), &cost, &mut key).expect("the key's length is in range");
    let seed =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &[&scoped(site)[..], &counter.to_be_bytes()].concat());
    let (shapes, seed): (Vec<_>, _) = (shapes.split(' ').collect(), seed.as_ref());
    let pick = |(letter, byte): (u8, &u8)| class(letter)[usize::from(*byte) % class(letter).len()];
    shapes[usize::from(seed[0]) % shapes.len()].bytes().zip(&seed[1..]).map(pick).collect()
}

/// The key is the password, cut or padded with zeros.
fn cipher(password: &[u8]) -> Aes256 {
    Aes256::new(&std::array::from_fn::<u8, 32, _>(|index| password.get(index).copied().unwrap_or(0)).into())
}

fn mixed(a: &[u8], b: &[u8]) -> [u8; BLOCK] {
    std::array::from_fn(|index| a[index] ^ b[index])
}

/// `start`, and then the padded text in chained blocks.
pub(super) fn encrypt(password: &[u8], start: [u8; BLOCK], text: &[u8]) -> Vec<u8> {
    let (cipher, padding, mut sealed) = (cipher(password), BLOCK - text.len() % BLOCK, start.to_vec());
    for plain in [text, &vec![padding as u8; padding]].concat().chunks(BLOCK) {
        let mut block = mixed(plain, &sealed[sealed.len() - BLOCK..]).into();
        cipher.encrypt_block(&mut block);
        sealed.extend_from_slice(&block);
    }
    sealed
}

pub(crate) fn decrypt(password: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
    let (cipher, mut text) = (cipher(password), Vec::new());
    let (blocks, []) = sealed.as_chunks::<BLOCK>() else { return None };
    for pair in blocks.windows(2) {
        let mut block = pair[1].into();
        cipher.decrypt_block(&mut block);
        text.extend(mixed(&block, &pair[0]));
    }
    let padding = if sealed.is_empty() { 0 } else { *text.last()? };
    text.truncate(text.len().checked_sub(padding.into())?);
    Some(text)
}

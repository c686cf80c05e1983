//! New RSA keys, which ring does not make. The search for the two primes is nearly all the work, so each has a thread.

use std::num::NonZeroU32;

use crypto_bigint::{BoxedUint, ConcatenatingMul, Limb, NonZero, Odd, Resize, U1024, U2048, Uint};
use crypto_primes::{Flavor, hazmat::SmallFactorsSieve, is_prime};

use super::{Source, der};
use crate::{Error, Result};

const EXPONENT: u32 = 65537;

/// A private key of 2048 or 4096 bits, in PKCS #1.
pub(super) fn generate(bits: u32) -> Result<Vec<u8>> {
    let prime = if bits == 2048 { prime::<{ U1024::LIMBS }> } else { prime::<{ U2048::LIMBS }> };
    let other = std::thread::Builder::new().spawn(prime);
    let p = prime()?;
    let q = other.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(prime)?;
    assemble(p.clone().max(q.clone()), p.min(q)).ok_or_else(|| Error::new("the primes make no key"))
}

/// A prime whose two highest bits are set, so that a product of two has twice as many.
fn prime<const LIMBS: usize>() -> Result<BoxedUint> {
    let bits = NonZeroU32::new(Uint::<LIMBS>::BITS).unwrap_or(NonZeroU32::MIN);
    let exponent = NonZero::<Limb>::new_unwrap(Limb::from_u32(EXPONENT));
    loop {
        let mut start = Source::System.bytes(Uint::<LIMBS>::BYTES)?;
        start[0] |= 0xc0;
        let mut candidates =
            SmallFactorsSieve::new(Uint::<LIMBS>::from_be_slice(&start), bits, false).into_iter().flatten();
        if let Some(prime) =
            candidates.find(|number| number.rem_limb(exponent) != Limb::ONE && is_prime(Flavor::Any, number))
        {
            return Ok(prime.into());
        }
    }
}

fn assemble(p: BoxedUint, q: BoxedUint) -> Option<Vec<u8>> {
    let inverse = |modulus: BoxedUint| {
        let exponent = BoxedUint::from(EXPONENT).resize(modulus.bits_precision());
        exponent.invert_mod(&NonZero::new(modulus).into_option()?).into_option()
    };
    let (below_p, below_q) = (&p - BoxedUint::one(), &q - BoxedUint::one());
    let private = inverse(below_p.concatenating_mul(&below_q))?;
    let coefficient = q.invert_odd_mod(&Odd::new(p.clone()).into_option()?).into_option()?;
    let (version, modulus) = (BoxedUint::zero(), p.concatenating_mul(&q));
    let numbers = [version, modulus, EXPONENT.into(), private, p, q, inverse(below_p)?, inverse(below_q)?, coefficient];
    Some(der::sequence(&[&numbers.map(|number| der::integer(&number.to_be_bytes())).concat()]))
}

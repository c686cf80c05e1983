//! New RSA keys, which ring does not make. The search for the two primes is nearly all the work, so threads share it.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    sync::OnceLock,
    thread,
};

use crypto_bigint::{BoxedUint, ConcatenatingMul, Limb, NonZero, Odd, Resize, U1024, U2048, Uint};
use crypto_primes::{Flavor, hazmat::SmallFactorsSieve, is_prime};

use super::{Source, der};
use crate::{Error, Result};

const EXPONENT: u32 = 65537;
const MOST_THREADS: usize = 8;

type Primes = [OnceLock<BoxedUint>; 2];

/// A private key of 2048 or 4096 bits, in PKCS #1.
pub(super) fn generate(bits: u32) -> Result<Vec<u8>> {
    let search = if bits == 2048 { search::<{ U1024::LIMBS }> } else { search::<{ U2048::LIMBS }> };
    let found = Primes::default();
    let searchers = thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MOST_THREADS);
    thread::scope(|scope| {
        (1..searchers).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, || search(&found))));
        search(&found)
    })?;
    let key = found[0].get().zip(found[1].get()).and_then(|(p, q)| assemble(p.max(q).clone(), p.min(q).clone()));
    key.ok_or_else(|| Error::new("the primes make no key"))
}

/// Looks until both primes are found. Their two highest bits are set, so that the product has twice as many.
fn search<const LIMBS: usize>(found: &Primes) -> Result<()> {
    let bits = NonZeroU32::new(Uint::<LIMBS>::BITS).unwrap_or(NonZeroU32::MIN);
    let exponent = NonZero::<Limb>::new_unwrap(Limb::from_u32(EXPONENT));
    let is_lacking = || found[1].get().is_none();
    while is_lacking() {
        // Each prime has a start of its own: two that are close give the key away.
        let mut start = Source::System.bytes(Uint::<LIMBS>::BYTES)?;
        start[0] |= 0xc0;
        let candidates =
            SmallFactorsSieve::new(Uint::<LIMBS>::from_be_slice(&start), bits, false).into_iter().flatten();
        let is_fit = |number: &Uint<LIMBS>| number.rem_limb(exponent) != Limb::ONE && is_prime(Flavor::Any, number);
        if let Some(prime) = candidates.take_while(|_| is_lacking()).find(is_fit) {
            found[0].set(prime.into()).or_else(|prime| found[1].set(prime)).ok();
        }
    }
    Ok(())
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

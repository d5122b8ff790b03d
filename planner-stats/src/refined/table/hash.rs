//! The hashes by which sampled rows are matched and counted.

use std::hash::BuildHasher;

use planner_core::Value;
use rustc_hash::FxBuildHasher;

/// The hash of NULL, which matches nothing.
pub(crate) const NULL_HASH: u64 = 0;

/// Equal numbers have equal hashes whatever their types.
#[inline]
pub(crate) fn hash(value: &Value) -> u64 {
    match value {
        Value::Null => NULL_HASH,
        Value::Integer(number) => mix(*number as u64),
        Value::Text(text) => mix(FxBuildHasher.hash_one(text)),
        other => other
            .as_f64()
            .map_or(NULL_HASH, |x| mix(if x.fract() == 0.0 { x as i64 as u64 } else { x.to_bits() })),
    }
}

/// The hash of two values together; NULL's if either is NULL.
pub(crate) fn combined_hash(first: u64, second: u64) -> u64 {
    if first.min(second) == NULL_HASH { NULL_HASH } else { first.rotate_left(23) ^ second }
}

/// A step of SplitMix64, whose every output bit depends on every input bit.
#[inline]
pub(crate) fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

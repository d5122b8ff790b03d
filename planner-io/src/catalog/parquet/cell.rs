//! Values of every type in two shapes, numbers and bytes, which order and hash as the values do.

use std::ops::RangeInclusive;

use planner_core::{DataType, Value};
use twox_hash::XxHash64;

/// The longest string that is copied into a catalog.
const LONGEST_VALUE: usize = 256;
/// The number that stands for every NaN. No other value reaches it.
pub(super) const NOT_A_NUMBER: i128 = i128::MAX;
/// The years 1 to 9999.
const DAYS: RangeInclusive<i128> = -719_162..=2_932_896;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;

/// A value. Decimals are their units, dates days, timestamps nanoseconds, and floats their ordered bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cell<B> {
    Null,
    Number(i128),
    Bytes(B),
}

/// A value that outlives its page. A long string is cut just past [`LONGEST_VALUE`].
pub(super) type Kept = Cell<Box<[u8]>>;

impl Cell<&[u8]> {
    pub(super) fn float(x: f64) -> Self {
        // Adding zero turns -0 into 0.
        Self::Number(if x.is_nan() { NOT_A_NUMBER } else { flip_negative((x + 0.0).to_bits() as i64).into() })
    }

    #[inline(always)]
    pub(super) fn hash(self) -> u64 {
        match self {
            Self::Null => 0,
            Self::Number(n) => mix(n as u64 ^ ((n >> 64) as u64).wrapping_mul(GOLDEN_RATIO)),
            Self::Bytes(bytes) => hash_bytes(bytes),
        }
    }

    pub(super) fn keep(self) -> Kept {
        match self {
            Self::Null => Cell::Null,
            Self::Number(n) => Cell::Number(n),
            Self::Bytes(bytes) => Cell::Bytes(bytes.get(..=LONGEST_VALUE).unwrap_or(bytes).into()),
        }
    }
}

impl<'a> From<&'a Value> for Cell<&'a [u8]> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Boolean(b) => Self::Number((*b).into()),
            Value::Integer(n) => Self::Number((*n).into()),
            Value::Decimal { units, .. } => Self::Number(*units),
            Value::Float(x) => Self::float(*x),
            Value::Text(text) => Self::Bytes(text.as_bytes()),
            Value::Date(days) => Self::Number((*days).into()),
            Value::Timestamp(micros) => Self::Number(i128::from(*micros) * 1000),
            _ => Self::Null,
        }
    }
}

impl Kept {
    #[inline]
    pub(super) fn view(&self) -> Cell<&[u8]> {
        match self {
            Self::Null => Cell::Null,
            Self::Number(n) => Cell::Number(*n),
            Self::Bytes(bytes) => Cell::Bytes(bytes),
        }
    }

    /// The SQL value; `None` if a catalog cannot hold it: too long, not text, NaN, or outside its type.
    pub(super) fn value(&self, data_type: DataType) -> Option<Value> {
        let n = match self {
            Self::Null => return Some(Value::Null),
            Self::Bytes(bytes) if bytes.len() > LONGEST_VALUE => return None,
            Self::Bytes(bytes) => return str::from_utf8(bytes).ok().map(Value::from),
            Self::Number(n) => *n,
        };
        let float = || Some(f64::from_bits(flip_negative(n.try_into().ok()?) as u64));
        match data_type {
            DataType::Boolean => Some(Value::Boolean(n != 0)),
            DataType::Decimal { scale, .. } => Value::Decimal { units: n, scale }.cast(data_type),
            // By way of its digits, so that 0.1 does not become 0.10000000149.
            DataType::Float => (float()? as f32).to_string().parse().ok().map(Value::Float),
            DataType::Double => float().map(Value::Float),
            DataType::Date => DAYS.contains(&n).then_some(Value::Date(n as i32)),
            DataType::Timestamp => DAYS
                .contains(&n.div_euclid(NANOS_PER_DAY))
                .then_some(Value::Timestamp(n.div_euclid(1000) as i64)),
            _ => Value::Integer(n.try_into().ok()?).cast(data_type),
        }
    }
}

/// Out of line, so that the loops over numbers stay small.
#[inline(never)]
fn hash_bytes(bytes: &[u8]) -> u64 {
    XxHash64::oneshot(0, bytes)
}

/// Maps the bits of floats to integers of the same order, and back.
fn flip_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

pub(super) const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// A step of SplitMix64: a bijection whose every output bit depends on every input bit.
#[inline]
pub(super) fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(GOLDEN_RATIO);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

//! Weighted samples of a table's rows, which can be joined to those of other tables.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::types::DataType;
use crate::value::Value;

/// A two-stage sample of a table: first of a key's values, then of each such value's rows.
///
/// Its rows are in [`TableColumn::packed`](crate::TableColumn::packed), group after group. A group has the rows
/// of one value of the key; a sample without a key is one group. If 3 rows are sampled of the 12 that user 7 has,
/// and user 7 had a chance of 1 in 5, then each stands for 12 / 3 × 5 rows of the table.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RowSample {
    /// The table's rows when the sample was drawn.
    pub rows: u64,
    /// How the groups were chosen.
    pub key: Option<SampleKey>,
    /// For each group, its rows in the sample.
    pub sizes: Packed,
    /// For each group, its rows in the table.
    pub frequencies: Packed,
    /// For each group, 100 ÷ the probability that it had of being chosen.
    pub weights: Packed,
}

/// The column by which a [`RowSample`] was drawn.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SampleKey {
    /// Its position in the table.
    pub column: usize,
    /// Names the columns that share its values. Their samples are coordinated: each has all the values of one
    /// with a lower `rate`, as far as its table has them.
    pub domain: String,
    /// Orders the samples of a domain, from the one with the fewest values.
    pub rate: f32,
}

/// A list of values as text, which is small and need not be decoded until a query reads it.
///
/// The text is a list of numbers in base 32, least significant digit first: `0` to `O` are a number's last digit,
/// and `]` to `|` the others. The first number is a step. Each later one is a value's distance in steps from the
/// value before, with the sign in its lowest bit; `.` is NULL. Strings and floats are positions in a dictionary,
/// which follows after a space, each entry led by its length in bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Packed(pub Arc<str>);

const LAST_DIGIT: u8 = b'0';
const OTHER_DIGIT: u8 = b']';
const NULL: u8 = b'.';

impl Packed {
    /// Packs values of one type.
    pub fn new<'a>(values: impl Iterator<Item = &'a Value> + Clone) -> Self {
        let needs_dictionary = values.clone().any(|value| !value.is_null() && number(value).is_none());
        let (mut positions, mut dictionary) = (FxHashMap::default(), String::new());
        let mut position = |value: &'a Value| {
            let next = positions.len() as i64;
            *positions.entry(value).or_insert_with(|| {
                let entry = value.to_string();
                push_number(&mut dictionary, entry.len() as u64);
                dictionary += &entry;
                next
            })
        };
        let numbers: Vec<Option<i64>> = match needs_dictionary {
            true => values.map(|value| (!value.is_null()).then(|| position(value))).collect(),
            false => values.map(number).collect(),
        };
        let step = numbers.iter().flatten().fold(0, |step, number| gcd(number.unsigned_abs(), step));
        let step = i64::try_from(step).unwrap_or(1).max(1);
        let (mut text, mut last) = (String::new(), 0);
        push_number(&mut text, step as u64);
        for number in numbers {
            match number.map(|number| number / step) {
                Some(steps) => {
                    let distance = steps.wrapping_sub(std::mem::replace(&mut last, steps));
                    push_number(&mut text, ((distance << 1) ^ (distance >> 63)) as u64);
                }
                None => text.push(NULL.into()),
            }
        }
        Self(if needs_dictionary { format!("{text} {dictionary}") } else { text }.into())
    }

    /// The values, as that type; `None` if the text is no list of such values.
    pub fn values(&self, data_type: DataType) -> Option<Vec<Value>> {
        let Some((numbers, mut rest)) = self.0.split_once(' ') else {
            return match data_type {
                DataType::Boolean => unpack(&self.0, |n| Some(Value::Boolean(n != 0))),
                DataType::Decimal { scale, .. } => {
                    unpack(&self.0, |n| Some(Value::Decimal { units: n.into(), scale }))
                }
                DataType::Date => unpack(&self.0, |n| n.try_into().ok().map(Value::Date)),
                DataType::Timestamp => unpack(&self.0, |n| Some(Value::Timestamp(n))),
                _ => unpack(&self.0, |n| data_type.is_integer().then_some(Value::Integer(n))),
            };
        };
        let mut dictionary = Vec::new();
        while !rest.is_empty() {
            let mut bytes = rest.as_bytes();
            let length = take_number(&mut bytes)?.try_into().ok()?;
            let entry;
            (entry, rest) = rest.get(rest.len() - bytes.len()..)?.split_at_checked(length)?;
            dictionary.push(if data_type.is_text() {
                entry.into()
            } else {
                Value::from(entry).cast(data_type)?
            });
        }
        unpack(numbers, |position| dictionary.get(usize::try_from(position).ok()?).cloned())
    }
}

fn number(value: &Value) -> Option<i64> {
    match *value {
        Value::Boolean(truth) => Some(truth.into()),
        Value::Integer(number) | Value::Timestamp(number) => Some(number),
        Value::Decimal { units, .. } => units.try_into().ok(),
        Value::Date(days) => Some(days.into()),
        _ => None,
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn push_number(text: &mut String, mut number: u64) {
    while number >= 32 {
        text.push((OTHER_DIGIT + (number % 32) as u8).into());
        number /= 32;
    }
    text.push((LAST_DIGIT + number as u8).into());
}

#[inline]
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        let is_last = byte < OTHER_DIGIT;
        let digit = byte.wrapping_sub(if is_last { LAST_DIGIT } else { OTHER_DIGIT });
        number |= (digit < 32).then_some(u64::from(digit))?.checked_shl(shift)?;
        if is_last {
            return Some(number);
        }
        shift += 5;
    }
}

fn unpack(text: &str, value: impl Fn(i64) -> Option<Value>) -> Option<Vec<Value>> {
    let mut bytes = text.as_bytes();
    let (step, mut steps) = (take_number(&mut bytes)? as i64, 0i64);
    let mut values = Vec::with_capacity(bytes.iter().filter(|&&byte| byte < OTHER_DIGIT).count());
    while let [first, rest @ ..] = bytes {
        values.push(if *first == NULL {
            bytes = rest;
            Value::Null
        } else {
            let distance = take_number(&mut bytes)?;
            steps = steps.wrapping_add((distance >> 1) as i64 ^ -((distance & 1) as i64));
            value(steps.wrapping_mul(step))?
        });
    }
    Some(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_is_as_documented() {
        // A step of 10; then +1, NULL, +20 (40 is 8 + 1 × 32) and -1.
        let values = [10.into(), Value::Null, 210.into(), 200.into()];
        assert_eq!(&*Packed::new(values.iter()).0, ":2.e11");
        assert_eq!(&*Packed::new(["a b".into(), "é".into(), "a b".into()].iter()).0, "1021 3a b2é");
    }

    #[test]
    fn values_come_back_as_they_were_packed() {
        let wide = |units| Value::Decimal { units, scale: 2 };
        let cases = [
            (DataType::BigInt, vec![i64::MIN.into(), i64::MAX.into(), Value::Null, 0.into()]),
            (DataType::BigInt, vec![i64::MIN.into()]),
            (DataType::Decimal { precision: 38, scale: 2 }, vec![wide(-5), wide(10i128.pow(37))]),
            (DataType::Double, vec![Value::Float(0.1), Value::Float(-1e300)]),
            (DataType::String, vec!["".into(), Value::Null, " . ".into()]),
            (DataType::String, vec![Value::Null]),
            (DataType::Timestamp, vec![Value::Timestamp(-1_000_000), Value::Timestamp(86_400_000_000)]),
        ];
        for (data_type, values) in cases {
            assert_eq!(Packed::new(values.iter()).values(data_type), Some(values));
        }
    }

    #[test]
    fn damaged_text_has_no_values() {
        for text in ["", "1]", "1~", "1||||||||||||||||0", "12 1a", "10 9a", "10 1é"] {
            assert_eq!(Packed(text.into()).values(DataType::String), None, "{text}");
        }
    }
}

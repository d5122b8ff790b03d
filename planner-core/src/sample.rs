//! Weighted samples of a table's rows, which can be joined to those of other tables.

use std::sync::Arc;

use crate::coded::Coded;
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
        let coded = Coded::new(values);
        let numbers = coded.codes().iter().map(|&code| (code != Coded::NULL).then_some(code));
        let step = numbers.clone().flatten().fold(0, |step, number| gcd(number.unsigned_abs(), step)).max(1);
        let (mut text, mut last) = (String::new(), 0);
        push_number(&mut text, step);
        for number in numbers {
            match number.map(|number| number / step as i64) {
                Some(steps) => {
                    let distance = steps.wrapping_sub(std::mem::replace(&mut last, steps));
                    push_number(&mut text, ((distance << 1) ^ (distance >> 63)) as u64);
                }
                None => text.push(NULL.into()),
            }
        }
        if let Some(dictionary) = coded.dictionary() {
            text.push(' ');
            for entry in dictionary.iter().map(Value::to_string) {
                push_number(&mut text, entry.len() as u64);
                text += &entry;
            }
        }
        Self(text.into())
    }

    /// The values, as that type; `None` if the text is no list of such values.
    pub fn values(&self, data_type: DataType) -> Option<Vec<Value>> {
        let coded = self.coded(data_type)?;
        Some(coded.codes().iter().map(|&code| coded.decode(code)).collect())
    }

    /// The same as codes.
    #[doc(hidden)]
    pub fn coded(&self, data_type: DataType) -> Option<Coded> {
        let Some((numbers, mut rest)) = self.0.split_once(' ') else {
            return Coded::of_numbers(unpack(&self.0)?, data_type);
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
        Coded::of_positions(unpack(numbers)?, dictionary)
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

fn unpack(text: &str) -> Option<Vec<i64>> {
    let mut bytes = text.as_bytes();
    let (step, mut steps) = (take_number(&mut bytes)? as i64, 0i64);
    let mut numbers = Vec::with_capacity(bytes.iter().filter(|&&byte| byte < OTHER_DIGIT).count());
    while let [first, rest @ ..] = bytes {
        numbers.push(if *first == NULL {
            bytes = rest;
            Coded::NULL
        } else {
            let distance = take_number(&mut bytes)?;
            steps = steps.wrapping_add((distance >> 1) as i64 ^ -((distance & 1) as i64));
            steps.wrapping_mul(step)
        });
    }
    Some(numbers)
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

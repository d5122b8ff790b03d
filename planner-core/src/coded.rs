//! A list of values as integers, which take a quarter of the memory and are quick to test.

use rustc_hash::FxHashMap;

use crate::types::DataType;
use crate::value::Value;

/// Values by their codes. Integers, decimals, dates and timestamps are their own codes, in their own order; any
/// other value's is its position in a dictionary.
#[derive(Clone, Debug)]
pub struct Coded {
    codes: Vec<i64>,
    meaning: Meaning,
}

#[derive(Clone, Debug)]
enum Meaning {
    Number(DataType),
    Dictionary(Vec<Value>),
}

impl Coded {
    /// The code of NULL, which is below all others.
    pub const NULL: i64 = i64::MIN;

    /// Codes any values.
    pub fn new<'a>(values: impl Iterator<Item = &'a Value> + Clone) -> Self {
        let data_type = match values.clone().find(|value| !value.is_null()).map(Value::data_type) {
            Some(data_type) if !data_type.is_integer() => data_type,
            _ => DataType::BigInt,
        };
        let mut codes = Vec::with_capacity(values.size_hint().0);
        if values.clone().all(|value| number(value, data_type).map(|code| codes.push(code)).is_some()) {
            return Self { codes, meaning: Meaning::Number(data_type) };
        }
        let (mut positions, mut dictionary) = (FxHashMap::default(), Vec::new());
        let mut position = |value: &'a Value| {
            *positions.entry(value).or_insert_with(|| {
                dictionary.push(value.clone());
                dictionary.len() as i64 - 1
            })
        };
        let codes = values.map(|value| if value.is_null() { Self::NULL } else { position(value) }).collect();
        Self { codes, meaning: Meaning::Dictionary(dictionary) }
    }

    /// `None` if the numbers are no values of that type.
    pub(crate) fn of_numbers(codes: Vec<i64>, data_type: DataType) -> Option<Self> {
        let coded = Self { codes, meaning: Meaning::Number(data_type) };
        let first = coded.codes.iter().find(|&&code| code != Self::NULL);
        first.is_none_or(|&code| !coded.decode(code).is_null()).then_some(coded)
    }

    /// `None` if a position is outside the dictionary.
    pub(crate) fn of_positions(codes: Vec<i64>, dictionary: Vec<Value>) -> Option<Self> {
        let are_inside = codes.iter().all(|&code| code == Self::NULL || (code as usize) < dictionary.len());
        are_inside.then_some(Self { codes, meaning: Meaning::Dictionary(dictionary) })
    }

    /// The code of each value.
    pub fn codes(&self) -> &[i64] {
        &self.codes
    }

    /// The values that the codes are positions of, unless they are numbers.
    pub fn dictionary(&self) -> Option<&[Value]> {
        if let Meaning::Dictionary(values) = &self.meaning { Some(values) } else { None }
    }

    /// The value of a code.
    #[inline]
    pub fn decode(&self, code: i64) -> Value {
        match &self.meaning {
            _ if code == Self::NULL => Value::Null,
            Meaning::Dictionary(values) => values.get(code as usize).cloned().unwrap_or(Value::Null),
            Meaning::Number(DataType::Boolean) => Value::Boolean(code > 0),
            &Meaning::Number(DataType::Decimal { scale, .. }) => Value::Decimal { units: code.into(), scale },
            Meaning::Number(DataType::Date) => {
                Value::Date(code.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
            }
            Meaning::Number(DataType::Timestamp) => Value::Timestamp(code),
            Meaning::Number(data_type) if data_type.is_integer() => Value::Integer(code),
            Meaning::Number(_) => Value::Null,
        }
    }

    /// The least and the greatest value at these positions, on a number line; `None` if one of them has no place there.
    pub fn extent(&self, positions: impl Iterator<Item = usize>) -> Option<(f64, f64)> {
        let mut codes = positions.map(|position| self.codes.get(position).copied().unwrap_or(Self::NULL));
        let (first, number) = (codes.next()?, |code| self.decode(code).as_f64());
        if self.dictionary().is_some() {
            let widened = |(low, high): (f64, f64), code| number(code).map(|x| (low.min(x), high.max(x)));
            return codes.try_fold((number(first)?, number(first)?), widened);
        }
        let (low, high) = codes.fold((first, first), |(low, high), code| (low.min(code), high.max(code)));
        number(low).zip(number(high))
    }

    /// The value at a position.
    #[inline]
    pub fn value(&self, position: usize) -> Value {
        self.codes.get(position).map_or(Value::Null, |&code| self.decode(code))
    }
}

#[inline]
fn number(value: &Value, data_type: DataType) -> Option<i64> {
    let number = match (value, data_type) {
        (Value::Null, _) => return Some(Coded::NULL),
        (&Value::Boolean(truth), DataType::Boolean) => truth.into(),
        (&Value::Integer(number), DataType::BigInt) | (&Value::Timestamp(number), DataType::Timestamp) => {
            number
        }
        (&Value::Decimal { units, scale }, DataType::Decimal { scale: own, .. }) if scale == own => {
            units.try_into().ok()?
        }
        (&Value::Date(days), DataType::Date) => days.into(),
        _ => return None,
    };
    // The greatest is left free, so that a range of codes can end past them all.
    (number != Coded::NULL && number != i64::MAX).then_some(number)
}

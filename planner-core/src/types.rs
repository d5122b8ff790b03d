//! SQL types and the rules that combine them.

use std::fmt;
use std::str::FromStr;

use crate::error::QueryError;
use crate::suggest::nearest;

const MAX_PRECISION: u8 = 38;
const NAMES: &str =
    "BOOLEAN TINYINT SMALLINT INT BIGINT FLOAT DOUBLE DECIMAL CHAR VARCHAR STRING DATE TIMESTAMP";

/// The type of a column or an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DataType {
    /// The type of a bare `NULL`; it combines with any other.
    Null,
    /// The result of a function that the planner does not know; it combines with any other.
    Unknown,
    /// True or false.
    Boolean,
    /// An 8-bit integer.
    TinyInt,
    /// A 16-bit integer.
    SmallInt,
    /// A 32-bit integer.
    Int,
    /// A 64-bit integer.
    BigInt,
    /// An exact number.
    Decimal {
        /// Digits in all, at most 38.
        precision: u8,
        /// Digits after the point.
        scale: u8,
    },
    /// A 32-bit float.
    Float,
    /// A 64-bit float.
    Double,
    /// Text of a fixed length.
    Char(u16),
    /// Text of a bounded length.
    Varchar(u16),
    /// Text of any length.
    String,
    /// A calendar day.
    Date,
    /// A day and a time, without a zone.
    Timestamp,
    /// Any other type, such as an array, a map or a struct. Its values have a size and nothing else.
    Opaque,
}

impl DataType {
    /// Reads a type's name as [`FromStr`] does, and takes any other for [`Self::Opaque`].
    ///
    /// # Errors
    ///
    /// A slip in a known name or its sizes, such as `DUBLE` or `DECIMAL(2,5)`.
    pub fn from_any_name(text: &str) -> Result<Self, QueryError> {
        text.parse().or_else(|error| {
            let upper = text.trim().to_ascii_uppercase();
            let name = upper.split('(').next().unwrap_or_default().trim_end();
            // `UBIGINT`, `NVARCHAR` and `VARCHAR2` are other engines' types, and `DECIMAL(9,2)[]` is an array.
            let is_foreign = upper.starts_with(['U', 'N']) || name.contains(|c: char| c.is_ascii_digit());
            let is_near = |known| strsim::osa_distance(name, known) <= 1;
            let is_slip = !is_foreign && !upper.ends_with(']') && NAMES.split(' ').any(is_near);
            if is_slip || name.is_empty() { Err(error) } else { Ok(Self::Opaque) }
        })
    }

    /// Whether this is one of the four integer types.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    /// Whether this is `FLOAT` or `DOUBLE`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// Whether this is an integer, a decimal or a float.
    pub fn is_numeric(self) -> bool {
        self.is_integer() || self.is_float() || matches!(self, Self::Decimal { .. })
    }

    /// Whether this is `CHAR`, `VARCHAR` or `STRING`.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Char(_) | Self::Varchar(_) | Self::String)
    }

    /// Whether this is `DATE` or `TIMESTAMP`.
    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    /// Whether a value has bytes outside its slot.
    pub fn is_variable_length(self) -> bool {
        matches!(self, Self::Varchar(_) | Self::String | Self::Opaque)
    }

    /// Whether the planner cannot tell what a value of this type may be combined with.
    pub(crate) fn is_untyped(self) -> bool {
        matches!(self, Self::Null | Self::Unknown | Self::Opaque)
    }

    /// The bytes that a value takes in a tuple, without the characters of a variable-length string.
    pub fn slot_size(self) -> u32 {
        match self {
            Self::Null | Self::Boolean | Self::TinyInt => 1,
            Self::SmallInt => 2,
            Self::Int | Self::Float | Self::Date | Self::Decimal { precision: ..=9, .. } => 4,
            Self::BigInt | Self::Double | Self::Unknown | Self::Decimal { precision: ..=18, .. } => 8,
            Self::Timestamp | Self::Decimal { .. } => 16,
            Self::Char(length) => length.into(),
            Self::Varchar(_) | Self::String | Self::Opaque => 12,
        }
    }

    /// The type in which values of both types are compared, hashed or united; `None` if there is none.
    pub fn common(self, other: Self) -> Option<Self> {
        // The variants are declared from narrow to wide.
        let (narrow, wide) = (self.min(other), self.max(other));
        Some(match (narrow, wide) {
            _ if narrow == wide || narrow.is_untyped() || wide == Self::Opaque => wide,
            (Self::Boolean, _) if wide.is_integer() || wide.is_float() => wide,
            (Self::Int | Self::BigInt, Self::Float) => Self::Double,
            (_, Self::Decimal { .. }) if narrow.is_numeric() => {
                let ((p1, s1), (p2, s2)) = (narrow.as_decimal()?, wide.as_decimal()?);
                Self::decimal((p1 - s1).max(p2 - s2) + s1.max(s2), s1.max(s2))
            }
            (Self::Char(a), Self::Varchar(b)) => Self::Varchar(a.max(b)),
            _ if narrow.is_numeric() && wide.is_numeric() => wide,
            _ if narrow.is_text() || narrow.is_temporal() => wide,
            _ => return None,
        })
    }

    /// Precision and scale of a number that is read as a decimal.
    pub(crate) fn as_decimal(self) -> Option<(i32, i32)> {
        Some(match self {
            Self::TinyInt | Self::Null => (3, 0),
            Self::SmallInt => (5, 0),
            Self::Int => (10, 0),
            Self::BigInt => (19, 0),
            Self::Float => (38, 9),
            Self::Double => (38, 17),
            Self::Decimal { precision, scale } => (precision.into(), scale.into()),
            _ => return None,
        })
    }

    /// A decimal type. Past 38 digits it gives up digits after the point, down to six.
    pub(crate) fn decimal(precision: i32, scale: i32) -> Self {
        let excess = (precision - i32::from(MAX_PRECISION)).max(0);
        let scale = (scale - excess).max(scale.min(6));
        let digits = |n: i32| n.clamp(0, MAX_PRECISION.into()) as u8;
        Self::Decimal { precision: digits(precision.max(scale).max(1)), scale: digits(scale) }
    }
}

impl FromStr for DataType {
    type Err = QueryError;

    /// Reads Impala's type names and their standard synonyms, in any letter case.
    fn from_str(text: &str) -> Result<Self, QueryError> {
        let upper = text.trim().to_ascii_uppercase();
        let (name, sizes) = upper.split_once('(').map_or((&*upper, ""), |(name, rest)| (name.trim(), rest));
        let unknown = || QueryError::UnknownType {
            name: text.to_owned(),
            nearest: nearest(name, NAMES.split(' ')).filter(|near| *near != name).map(str::to_owned),
        };
        let sizes: Vec<u32> = match sizes {
            "" => Vec::new(),
            list => {
                let list = list.strip_suffix(')').ok_or_else(unknown)?;
                list.split(',')
                    .map(|size| size.trim().parse())
                    .collect::<Result<_, _>>()
                    .map_err(|_| unknown())?
            }
        };
        Ok(match (name, &sizes[..]) {
            ("BOOLEAN" | "BOOL", []) => Self::Boolean,
            ("TINYINT" | "BYTE", [] | [_]) => Self::TinyInt,
            ("SMALLINT" | "SHORT" | "INT2", [] | [_]) => Self::SmallInt,
            ("INT" | "INTEGER" | "INT4", [] | [_]) => Self::Int,
            ("BIGINT" | "LONG" | "INT8", [] | [_]) => Self::BigInt,
            ("FLOAT" | "FLOAT4", []) => Self::Float,
            ("DOUBLE" | "DOUBLE PRECISION" | "REAL" | "FLOAT8", []) => Self::Double,
            ("DECIMAL" | "NUMERIC" | "DEC", []) => Self::decimal(9, 0),
            ("DECIMAL" | "NUMERIC" | "DEC", &[p @ 1..=38]) => Self::decimal(p as i32, 0),
            ("DECIMAL" | "NUMERIC" | "DEC", &[p @ 1..=38, s]) if s <= p => Self::decimal(p as i32, s as i32),
            ("CHAR" | "CHARACTER", &[n @ 1..=255]) => Self::Char(n as u16),
            ("VARCHAR" | "CHARACTER VARYING", &[n @ 1..=65535]) => Self::Varchar(n as u16),
            ("STRING" | "TEXT" | "VARCHAR" | "CHARACTER VARYING" | "BINARY", []) => Self::String,
            ("DATE", []) => Self::Date,
            ("TIMESTAMP" | "TIMESTAMP_NTZ" | "TIMESTAMP_LTZ" | "TIMESTAMPTZ" | "DATETIME", [] | [_])
            | ("TIMESTAMP WITH TIME ZONE" | "TIMESTAMP WITHOUT TIME ZONE", []) => Self::Timestamp,
            _ => return Err(unknown()),
        })
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "NULL",
            Self::Unknown => "UNKNOWN",
            Self::Boolean => "BOOLEAN",
            Self::TinyInt => "TINYINT",
            Self::SmallInt => "SMALLINT",
            Self::Int => "INT",
            Self::BigInt => "BIGINT",
            Self::Float => "FLOAT",
            Self::Double => "DOUBLE",
            Self::String => "STRING",
            Self::Date => "DATE",
            Self::Timestamp => "TIMESTAMP",
            Self::Opaque => "OPAQUE",
            Self::Decimal { precision, scale } => return write!(f, "DECIMAL({precision},{scale})"),
            Self::Char(length) => return write!(f, "CHAR({length})"),
            Self::Varchar(length) => return write!(f, "VARCHAR({length})"),
        })
    }
}

//! The operators and functions that an expression can apply.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Effect, Expr};
use crate::types::DataType;

/// What a call does with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Function {
    /// `a AND b`.
    And,
    /// `a OR b`.
    Or,
    /// `NOT a`.
    Not,
    /// `a op b`.
    Compare(Comparison),
    /// `a op b`.
    Arithmetic(Arithmetic),
    /// `-a`.
    Negate,
    /// `a IS [NOT] NULL`.
    IsNull {
        /// Whether it has `NOT`.
        negated: bool,
    },
    /// `a [NOT] IN (b, c, …)`.
    In {
        /// Whether it has `NOT`.
        negated: bool,
    },
    /// `a LIKE b`, where a backslash escapes.
    Like,
    /// `a ILIKE b`.
    ILike,
    /// `CASE`. The arguments are the operand if there is one, each `WHEN` and its `THEN`, and the `ELSE` if there is one.
    Case {
        /// Whether it is `CASE x WHEN …`.
        has_operand: bool,
    },
    /// `CAST(a AS type)`.
    Cast(DataType),
    /// `a + INTERVAL b unit`.
    AddInterval(TimeUnit),
    /// `EXTRACT(unit FROM a)`.
    Extract(TimeUnit),
    /// Any other function, by its name in lower case. `a || b` is `concat`.
    Named(Arc<str>),
    /// Syntax that the planner does not understand, such as `a[b]`. Only the call's spelling says what it is.
    Opaque,
}

impl Function {
    /// A function by name, in any letter case.
    pub fn named(name: &str) -> Self {
        Self::Named(name.to_lowercase().into())
    }

    /// Whether it returns its first argument that is not NULL.
    #[doc(hidden)]
    pub fn is_coalesce(&self) -> bool {
        matches!(self, Self::Named(name) if matches!(&**name, "coalesce" | "ifnull" | "isnull" | "nvl"))
    }

    pub(super) fn effect(&self, args: &[Expr]) -> Effect {
        use Arithmetic::{Divide, IntegerDivide, Remainder};
        match (self, args) {
            (Self::Named(name), _) if matches!(&**name, "rand" | "random" | "uuid" | "sleep") => {
                Effect::Volatile
            }
            (Self::Arithmetic(Divide | IntegerDivide | Remainder), [_, divisor])
                if !divisor.is_constant() =>
            {
                Effect::MayFail
            }
            _ => Effect::None,
        }
    }

    /// Whether it can have so many arguments.
    pub(super) fn takes(&self, count: usize) -> bool {
        match self {
            Self::Named(_) | Self::Opaque => true,
            Self::Not | Self::Negate | Self::IsNull { .. } | Self::Cast(_) | Self::Extract(_) => count == 1,
            Self::In { .. } => count >= 2,
            &Self::Case { has_operand } => count >= 2 + usize::from(has_operand),
            _ => count == 2,
        }
    }
}

/// A comparison operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// `=`
    Eq,
    /// `!=`
    NotEq,
    /// `<`
    Lt,
    /// `<=`
    LtEq,
    /// `>`
    Gt,
    /// `>=`
    GtEq,
    /// `IS NOT DISTINCT FROM`, or `<=>`: equal, or both NULL.
    NotDistinct,
    /// `IS DISTINCT FROM`
    Distinct,
}

impl Comparison {
    /// The operator that gives the same result with the operands swapped.
    #[must_use]
    pub fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::LtEq => Self::GtEq,
            Self::Gt => Self::Lt,
            Self::GtEq => Self::LtEq,
            symmetric => symmetric,
        }
    }

    /// The operator that gives the opposite result.
    #[must_use]
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::NotEq,
            Self::NotEq => Self::Eq,
            Self::Lt => Self::GtEq,
            Self::LtEq => Self::Gt,
            Self::Gt => Self::LtEq,
            Self::GtEq => Self::Lt,
            Self::NotDistinct => Self::Distinct,
            Self::Distinct => Self::NotDistinct,
        }
    }

    /// Whether it holds for two values that are ordered so.
    #[doc(hidden)]
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Eq | Self::NotDistinct => ordering.is_eq(),
            Self::NotEq | Self::Distinct => ordering.is_ne(),
            Self::Lt => ordering.is_lt(),
            Self::LtEq => ordering.is_le(),
            Self::Gt => ordering.is_gt(),
            Self::GtEq => ordering.is_ge(),
        }
    }

    /// Whether NULL is compared like any other value.
    pub fn is_null_safe(self) -> bool {
        matches!(self, Self::NotDistinct | Self::Distinct)
    }

    /// The operator in SQL.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Eq => "=",
            Self::NotEq => "!=",
            Self::Lt => "<",
            Self::LtEq => "<=",
            Self::Gt => ">",
            Self::GtEq => ">=",
            Self::NotDistinct => "IS NOT DISTINCT FROM",
            Self::Distinct => "IS DISTINCT FROM",
        }
    }
}

/// An arithmetic operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arithmetic {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`, which never truncates.
    Divide,
    /// `DIV`, which truncates.
    IntegerDivide,
    /// `%`
    Remainder,
}

impl Arithmetic {
    /// The operator in Impala's SQL.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::IntegerDivide => "DIV",
            Self::Remainder => "%",
        }
    }
}

/// A unit of an interval, or a field of a date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TimeUnit {
    /// Years.
    Year,
    /// Quarters of a year.
    Quarter,
    /// Months.
    Month,
    /// Weeks.
    Week,
    /// Days.
    Day,
    /// Hours.
    Hour,
    /// Minutes.
    Minute,
    /// Seconds.
    Second,
}

impl TimeUnit {
    /// Reads a unit, singular or plural, in any letter case.
    #[doc(hidden)]
    pub fn from_name(name: &str) -> Option<Self> {
        use TimeUnit::*;
        let singular = name.strip_suffix(['s', 'S']).unwrap_or(name);
        [Year, Quarter, Month, Week, Day, Hour, Minute, Second]
            .into_iter()
            .find(|unit| unit.name().eq_ignore_ascii_case(singular))
    }

    /// The unit in SQL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Year => "YEAR",
            Self::Quarter => "QUARTER",
            Self::Month => "MONTH",
            Self::Week => "WEEK",
            Self::Day => "DAY",
            Self::Hour => "HOUR",
            Self::Minute => "MINUTE",
            Self::Second => "SECOND",
        }
    }
}

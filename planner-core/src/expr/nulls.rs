//! What an expression gives when some of its columns are NULL, which decides what may cross an outer join.

use recursive::recursive;

use super::{Expr, Function};
use crate::columns::Column;
use crate::value::Value;

impl Function {
    /// Whether a NULL in any argument makes the result NULL.
    pub(crate) fn is_strict(&self) -> bool {
        match self {
            Self::And | Self::Or | Self::IsNull { .. } | Self::In { .. } | Self::Case { .. } => false,
            Self::Opaque => false,
            Self::Compare(op) => !op.is_null_safe(),
            Self::Named(name) => matches!(
                &**name,
                "abs"
                    | "add_months"
                    | "ceil"
                    | "concat"
                    | "date_add"
                    | "date_sub"
                    | "datediff"
                    | "day"
                    | "days_add"
                    | "floor"
                    | "length"
                    | "lower"
                    | "ltrim"
                    | "month"
                    | "quarter"
                    | "regexp_like"
                    | "round"
                    | "rtrim"
                    | "sqrt"
                    | "substr"
                    | "substring"
                    | "to_date"
                    | "trim"
                    | "upper"
                    | "year"
            ),
            _ => true,
        }
    }
}

impl Expr {
    /// Whether this is certainly NULL when the chosen columns are.
    #[recursive]
    #[doc(hidden)]
    pub fn is_null_when(&self, is_null: &dyn Fn(Column) -> bool) -> bool {
        match self.as_call() {
            None => {
                self.as_column().is_some_and(is_null) || self.as_exact_value().is_some_and(Value::is_null)
            }
            Some((Function::And | Function::Or, args)) => args.iter().all(|arg| arg.is_null_when(is_null)),
            Some((Function::In { .. }, [needle, ..])) => needle.is_null_when(is_null),
            Some((function, args)) => {
                function.is_strict() && args.iter().any(|arg| arg.is_null_when(is_null))
            }
        }
    }

    /// Whether this condition is certainly not true when the chosen columns are NULL.
    #[recursive]
    #[doc(hidden)]
    pub fn rejects_nulls(&self, is_null: &dyn Fn(Column) -> bool) -> bool {
        match self.as_call() {
            Some((Function::And, args)) => args.iter().any(|arg| arg.rejects_nulls(is_null)),
            Some((Function::Or, args)) => args.iter().all(|arg| arg.rejects_nulls(is_null)),
            Some((Function::IsNull { negated: true }, [arg])) => arg.is_null_when(is_null),
            _ => {
                self.is_null_when(is_null)
                    || self
                        .evaluate_exactly(&|column| is_null(column).then_some(Value::Null))
                        .is_some_and(|v| v != true.into())
            }
        }
    }
}

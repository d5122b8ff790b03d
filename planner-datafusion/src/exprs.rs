//! What DataFusion's expressions read, and whether they may be evaluated elsewhere.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::{
    BinaryExpr, CaseExpr, CastExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, LambdaExpr, LikeExpr,
    Literal, NegativeExpr, NotExpr, TryCastExpr,
};

pub(crate) fn column(name: &str, index: usize) -> PhysicalExprRef {
    Arc::new(Column::new(name, index))
}

pub(crate) fn as_column(expr: &PhysicalExprRef) -> Option<usize> {
    expr.downcast_ref::<Column>().map(Column::index)
}

/// The position of each mention of a column, left to right.
pub(crate) fn reads(expr: &PhysicalExprRef) -> Vec<usize> {
    let mut positions = Vec::new();
    let _never_fails = expr.apply(|part| {
        positions.extend(as_column(part));
        Ok(TreeNodeRecursion::Continue)
    });
    positions
}

/// Replaces each column, by its position.
pub(crate) fn substitute(
    expr: &PhysicalExprRef,
    replacement: impl Fn(usize) -> Option<PhysicalExprRef>,
) -> Result<PhysicalExprRef> {
    let replace = |part: PhysicalExprRef| match as_column(&part).map(&replacement) {
        Some(new) => {
            new.map(Transformed::yes).ok_or_else(|| internal_datafusion_err!("{part} is not at hand"))
        }
        None => Ok(Transformed::no(part)),
    };
    expr.clone().transform_up(replace).data()
}

fn has_part(expr: &PhysicalExprRef, test: impl Fn(&PhysicalExprRef) -> bool) -> bool {
    expr.exists(|part| Ok(test(part))).unwrap_or(true)
}

/// Whether it means the same over other rows. `random() < 0.5` does not, and a lambda numbers its variables by the
/// width of its input.
pub(crate) fn can_move(expr: &PhysicalExprRef) -> bool {
    !has_part(expr, |part| part.is_volatile_node() || part.is::<LambdaExpr>())
}

/// Whether some value could make it fail, other than by an overflow: a division, a cast from text, any function.
pub(crate) fn can_fail(expr: &PhysicalExprRef, schema: &Schema) -> bool {
    has_part(expr, |part| {
        if let Some(binary) = part.downcast_ref::<BinaryExpr>() {
            use Operator::*;
            let op = binary.op();
            let is_test =
                matches!(op, Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom);
            !is_test && !matches!(op, And | Or | Plus | Minus | Multiply | StringConcat)
        } else if let Some(cast) = part.downcast_ref::<CastExpr>() {
            !cast.expr().data_type(schema).is_ok_and(|from| widens(&from, cast.cast_type()))
        } else {
            let is_test = part.is::<InListExpr>()
                || part.is::<LikeExpr>()
                || part.is::<IsNullExpr>()
                || part.is::<IsNotNullExpr>()
                || part.is::<NotExpr>();
            let is_value = part.is::<Column>()
                || part.is::<Literal>()
                || part.is::<CaseExpr>()
                || part.is::<NegativeExpr>()
                || part.is::<TryCastExpr>();
            !is_test && !is_value
        }
    })
}

/// Whether a cast has a result for every value.
fn widens(from: &DataType, to: &DataType) -> bool {
    let whole_digits = |data_type: &DataType| match *data_type {
        DataType::Decimal128(precision, scale) => Some(i16::from(precision) - i16::from(scale)),
        DataType::Int64 => Some(19),
        DataType::UInt64 => Some(20),
        _ => data_type.is_integer().then_some(10),
    };
    CastExpr::check_bigger_cast(to, from)
        || from.is_numeric() && to.is_floating()
        || (from.is_string() || from.is_numeric()) && to.is_string()
        || matches!(to, DataType::Decimal128(..))
            && whole_digits(from).zip(whole_digits(to)).is_some_and(|(from, to)| from <= to)
}

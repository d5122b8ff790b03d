//! The share of rows that predicates keep.

use planner_core::Value;
use planner_core::expr::{Annotation, Comparison, Expr, Function, Predicate};
use recursive::recursive;

use super::{ColumnStats, round};

/// Stands in for all of a node's predicates that have no estimate, together.
pub(super) const DEFAULT_SELECTIVITY: f64 = 0.1;

impl ColumnStats<'_> {
    /// A predicate that lost its estimate on its way into a view or to another column keeps the old one.
    pub(super) fn predicate_selectivity(&self, predicate: &Predicate) -> Option<f64> {
        self.selectivity(&predicate.expr).or_else(|| self.selectivity(predicate.as_written.as_ref()?))
    }

    #[recursive]
    pub(super) fn selectivity(&self, expr: &Expr) -> Option<f64> {
        if let Some(value) = expr.as_value() {
            return Some(if *value == Value::Boolean(true) { 1.0 } else { 0.0 });
        }
        if let Some(&Annotation::Selectivity(hinted)) =
            expr.annotation().filter(|_| self.rules.takes_estimate_hints)
        {
            return Some(hinted);
        }
        // The two comparisons of a BETWEEN have an estimate only together.
        if let (Some(share), None) = (self.between_selectivity(expr), expr.as_comparison()) {
            return Some(share);
        }
        let ndv = |operand: &Expr| self.ndv(&operand.as_cast_column()?.into()).filter(|&ndv| ndv > 0.0);
        let share = match expr.as_call()? {
            (Function::And, [a, b]) => self.selectivity(a)? * self.selectivity(b)?,
            (Function::Or, [a, b]) => {
                let (a, b) = (self.selectivity(a)?, self.selectivity(b)?);
                a + b - a * b
            }
            (Function::Not, [a]) => 1.0 - self.selectivity(a)?,
            (&Function::Compare(op), [a, b]) if a.is_constant() != b.is_constant() => {
                let (operand, constant) = if b.is_constant() { (a, b) } else { (b, a) };
                match op {
                    _ if self.rules.discounts_nulls => self.share_without_nulls(operand, op, constant)?,
                    Comparison::Eq | Comparison::NotDistinct => 1.0 / ndv(operand)?,
                    _ => return None,
                }
            }
            (&Function::In { negated }, [needle, list @ ..]) if list.iter().all(Expr::is_constant) => {
                let listed = list.len() as f64 / ndv(needle)?;
                if negated { 1.0 - listed } else { listed }
            }
            (&Function::IsNull { negated }, [operand]) => {
                let (rows, nulls) = self.rows_and_nulls(operand.as_cast_column()?)?;
                if negated { (rows - nulls) / rows } else { nulls / rows }
            }
            _ => return None,
        };
        Some(share.clamp(0.0, 1.0))
    }

    /// `x = 5` on a column of 10 values that is half NULLs keeps 5% of the rows, and `x != 5` keeps 45%.
    fn share_without_nulls(&self, operand: &Expr, op: Comparison, constant: &Expr) -> Option<f64> {
        use Comparison::{Distinct, Eq, NotDistinct, NotEq};
        let column = operand.as_cast_column()?;
        let ndv = self.ndv(&column.into())?;
        let not_null = self.rows_and_nulls(column).map(|(rows, nulls)| (rows - nulls) / rows);
        let (valued, only_nulls) = (not_null.unwrap_or(1.0), not_null == Some(0.0));
        let unequal = if ndv == 1.0 { 0.5 } else { 1.0 - 1.0 / ndv };
        Some(match (op, constant.is_null_when(&|_| false)) {
            (Eq | NotEq, is_null) if is_null || ndv == 0.0 => 0.0,
            (Distinct, false) | (NotDistinct, true) if only_nulls => 1.0,
            (Distinct, true) => valued,
            (NotDistinct, true) if not_null.is_some() => 0.0,
            _ if ndv == 0.0 => return None,
            (Eq | NotDistinct, _) => 1.0 / ndv * valued,
            (NotEq | Distinct, _) => unequal * valued,
            _ => return None,
        })
    }
}

/// The rows that pass. Each further predicate counts less, since predicates tend to be correlated.
pub(super) fn apply(rows: f64, selectivities: &[Option<f64>]) -> f64 {
    let mut shares: Vec<f64> = selectivities.iter().flatten().copied().collect();
    shares.extend(selectivities.contains(&None).then_some(DEFAULT_SELECTIVITY));
    shares.sort_by(f64::total_cmp);
    let combined: f64 =
        (1..).zip(shares).map(|(position, share)| share.powf(1.0 / f64::from(position))).product();
    if rows > 0.0 { round(rows * combined).max(1.0) } else { 0.0 }
}

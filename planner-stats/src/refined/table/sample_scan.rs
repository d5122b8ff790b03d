//! Evaluates a scan's predicates and expressions on a sample of its table.

use std::borrow::Cow;

use planner_core::expr::Expr;
use planner_core::internal::Coded;
use planner_core::{Column, Table, Value};
use recursive::recursive;

use super::rows_in::rows_in;
use super::weighted::WeightedSample;
use crate::refined::predicate::formula::{Formula, Variables};

#[derive(Clone, Copy)]
pub(crate) struct SampleScan<'a> {
    pub table: &'a Table,
    /// The index of the scan's first column.
    pub first: usize,
    pub sample: &'a WeightedSample,
}

impl<'a> SampleScan<'a> {
    pub fn column(self, column: Column) -> Option<&'a Coded> {
        self.sample.column(self.table, column.index().checked_sub(self.first)?)
    }

    pub fn evaluate(self, expr: &Expr, row: usize) -> Option<Value> {
        expr.evaluate(&|column| Some(self.column(column)?.value(row)))
    }

    /// The rows that earlier predicates have kept, or else all.
    pub fn rows(self, kept: Option<&[usize]>) -> Vec<usize> {
        kept.map_or_else(|| (0..self.sample.len).collect(), <[usize]>::to_vec)
    }

    /// Those of these ascending rows that make a formula true; `None` if it cannot be evaluated.
    #[recursive]
    pub fn passing(self, formula: &Formula, variables: &Variables, rows: &[usize]) -> Option<Vec<usize>> {
        match formula {
            Formula::Test(variable, set) => {
                let expr = &variables.exprs[*variable];
                if let Some(column) = expr.as_column() {
                    return Some(rows_in(set, self.column(column)?, rows));
                }
                let values: Vec<Value> =
                    rows.iter().map(|&row| self.evaluate(expr, row)).collect::<Option<_>>()?;
                let passed = rows.iter().zip(values).filter(|(_, value)| set.contains_value(value));
                Some(passed.map(|(&row, _)| row).collect())
            }
            Formula::And(terms) => {
                let meets =
                    |rows: Cow<'_, [usize]>, term| self.passing(term, variables, &rows).map(Cow::from);
                terms.iter().rev().try_fold(rows.into(), meets).map(Cow::into_owned)
            }
            Formula::Or(terms) => {
                let fails =
                    |rows: Vec<usize>, term| Some(without(&rows, &self.passing(term, variables, &rows)?));
                Some(without(rows, &terms.iter().rev().try_fold(rows.to_vec(), fails)?))
            }
        }
    }
}

/// `others` are some of the ascending `rows`.
fn without(rows: &[usize], others: &[usize]) -> Vec<usize> {
    let mut others = others.iter().peekable();
    rows.iter().copied().filter(|row| others.next_if_eq(&row).is_none()).collect()
}

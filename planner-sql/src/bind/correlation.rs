//! Frees a subquery from the query around it, by lifting the correlated terms out of its `WHERE`.
//!
//! ```sql
//! SELECT avg(price) FROM item i WHERE i.category = o.category
//! -- becomes this view, joined on v.category = o.category:
//! SELECT avg(price), category FROM item i GROUP BY category
//! ```
//!
//! That is right only for equalities: under `i.size < o.size` one outer row would need the average of
//! many groups. And an outer row that matches no group must still see `count(*)` as 0.

use planner_core::expr::{AggregateCall, Comparison, Expr, Function};
use planner_core::internal::factor_common_conjuncts;
use planner_core::query::QueryBuilder;
use planner_core::{Column, Named, Value};
use rustc_hash::FxHashMap;

use super::context::{Context, reads};
use super::definitions::Definitions;
use super::ordering::Tail;
use super::query::Role;
use super::select::Clauses;
use super::spelled::{Form, standard, template};
use crate::error::{At, Result, SqlError};

/// How a subquery depends on the query around it.
pub(super) struct Correlation {
    /// The terms taken out of its `WHERE`, over outer columns and those of its block's relation.
    pub(super) terms: Vec<Expr>,
    /// The columns with a lower index are the outer ones.
    pub(super) first_inner: usize,
    /// What an aggregate without `GROUP BY` selects for an outer row that matches nothing.
    pub(super) row_of_nothing: Option<Vec<Expr>>,
}

impl Context<'_, '_> {
    /// Removes the terms of `WHERE` that name outer columns.
    pub(super) fn take_correlation(&self, filter: &mut Vec<Expr>) -> Option<Correlation> {
        self.found.outer_mention.as_ref()?;
        let factored = filter.drain(..).flat_map(|term| match self.is_correlated(&term) {
            true => factor_common_conjuncts(&term).conjuncts(),
            false => vec![term],
        });
        let (terms, local): (Vec<_>, _) = factored.partition(|term| self.is_correlated(term));
        *filter = local;
        (!terms.is_empty()).then_some(Correlation {
            terms,
            first_inner: self.inputs.start,
            row_of_nothing: None,
        })
    }
}

impl Correlation {
    pub(super) fn is_inner(&self, column: Column) -> bool {
        column.index() >= self.first_inner
    }

    pub(super) fn reads_inner_columns(&self) -> bool {
        self.terms.iter().any(|term| reads(term, |column| self.is_inner(column)))
    }

    /// Makes a key of the inner side of each equality, and returns the keys' columns.
    /// `None` if a term on inner columns is anything but `inner = outer`.
    pub(super) fn group(
        &mut self,
        keys: &mut Definitions<Expr>,
        builder: &mut QueryBuilder,
    ) -> Option<Vec<Column>> {
        let (mut terms, mut columns) = (Vec::new(), Vec::new());
        for term in &self.terms {
            let has_inner = |expr: &Expr| reads(expr, |column| self.is_inner(column));
            let has_outer = |expr: &Expr| reads(expr, |column| !self.is_inner(column));
            if !has_inner(term) {
                terms.push(term.clone());
                continue;
            }
            let inner = match term.as_comparison()? {
                (a, Comparison::Eq, b) if !has_outer(a) && !has_inner(b) => a,
                (a, Comparison::Eq, b) if !has_inner(a) && !has_outer(b) => b,
                _ => return None,
            };
            let key = keys.column(inner.clone(), |value| builder.define_key("", value));
            terms.push(term.replace(&mut |part| (part == inner).then(|| key.into())));
            columns.push(key);
        }
        self.terms = terms;
        Some(columns)
    }
}

impl Clauses {
    fn refusal(&self, what: &str) -> SqlError {
        let place = self.found.outer_mention.clone().unwrap_or_default();
        SqlError::unsupported(&format!("a correlated subquery {what}"), &place)
    }

    /// Fails on what cannot be done once for all outer rows.
    pub(super) fn check_correlation(&self) -> Result<()> {
        let has_windows = !self.found.windows.list.is_empty() || !self.qualify.is_empty();
        if self.correlation.is_some() && (has_windows || self.found.grouping.sets.len() > 1) {
            let error = self.refusal("with a window function or grouping sets");
            return Err(
                error.help("compute them in a view, partitioned or grouped by the correlated columns")
            );
        }
        Ok(())
    }

    /// Whether the sort and the limit stay. A correlated block would have to apply them for each outer row, so
    /// it loses them where that changes nothing, and fails otherwise.
    pub(super) fn keeps_tail(&self, tail: &Tail, role: Role) -> Result<bool> {
        if self.correlation.is_none() || tail.limit == Some(0) {
            return Ok(true);
        }
        let is_one_row = self.found.aggregates_rows() && self.found.grouping.keys.list.is_empty();
        if !tail.cuts_rows() || tail.offset == 0 && (role == Role::Exists || is_one_row) {
            return Ok(false);
        }
        Err(self.refusal("with LIMIT or OFFSET").help("join to a view that ranks the rows with row_number()"))
    }

    /// Adds the correlated columns to the keys of an aggregation.
    pub(super) fn group_by_correlation(&mut self, builder: &mut QueryBuilder) -> Result<()> {
        let Some(mut correlation) = self.correlation.take() else { return Ok(()) };
        if self.found.grouping.keys.list.is_empty() {
            correlation.row_of_nothing = self.row_of_nothing()?;
        }
        let grouping = &mut self.found.grouping;
        if correlation.group(&mut grouping.keys, builder).is_none() {
            let error = self.refusal("that aggregates, with a condition other than `inner = outer`,");
            return Err(error.help("write it as a join with GROUP BY"));
        }
        grouping.sets.clear();
        self.correlation = Some(correlation);
        Ok(())
    }

    /// The select list when no row is aggregated; `None` if `HAVING` then rejects the result.
    fn row_of_nothing(&self) -> Result<Option<Vec<Expr>>> {
        let place = &self.found.outer_mention.clone().unwrap_or_default();
        let (mut results, mut constants) = (FxHashMap::default(), FxHashMap::default());
        for Named { column, value: call } in &self.found.aggregates.list {
            let counts = matches!(&*call.name, "count" | "ndv" | "approx_count_distinct");
            if counts || AggregateCall::is_aggregate(&call.name) {
                let value = if counts { Value::Integer(0) } else { Value::Null };
                let typed =
                    Expr::call(Function::Cast(column.data_type()), vec![Expr::literal(value.clone())])
                        .at(place)?;
                // Our type for a sum may not be the engine's, and a bare NULL takes the type of the real one.
                let typed = if counts {
                    typed.folded().unwrap_or(typed)
                } else {
                    typed.spelled(standard(template("#1")))
                };
                results.insert(*column, value);
                constants.insert(*column, typed);
                continue;
            }
            // Only the engine knows what `count_if` or `collect_list` makes of no rows.
            let args = call
                .args
                .iter()
                .map(|arg| if arg.is_constant() { arg.clone() } else { Expr::literal(Value::Null) });
            let plain = Form::new(&format!("{}(", call.name)).list(args.clone()).text(")").spelling;
            let mut form = Form::new("(SELECT ");
            form.spelling.pieces.extend(call.spelling.as_deref().unwrap_or(&plain).pieces.iter().cloned());
            form.args = args.collect();
            constants.insert(*column, form.text(" WHERE FALSE)").opaque(column.data_type()).at(place)?);
        }
        let is_rejected = |term: &Expr| {
            term.evaluate_exactly(&|column| results.get(&column).cloned())
                .is_some_and(|value| value != true.into())
        };
        if self.having.iter().any(is_rejected) {
            return Ok(None);
        }
        if !self.having.is_empty() || !self.found.late_joins.is_empty() {
            let error = self.refusal(
                "with a subquery above its aggregate, or a HAVING that may hold when no row matches,",
            );
            return Err(error.help("select the aggregate alone, and test it in the outer query"));
        }
        let row = self
            .items
            .iter()
            .map(|item| item.value.replace_columns(|column| constants.get(&column).cloned()));
        Ok(Some(row.collect()))
    }
}

//! Keeps a select list whole where one of its functions may be an aggregate, a generator or volatile.
//!
//! ```sql
//! SELECT count(*) FROM (SELECT mystery(v) AS p FROM a) t
//! ```
//!
//! Nothing reads `p`, but without it `t` may have 300 rows in place of one, or of a thousand. So the call goes into an
//! opaque clause, which is never dropped, copied or merged with another `SELECT`.

use std::ops::Range;
use std::sync::Arc;

use planner_core::expr::{Effect, Expr, SortKey};
use planner_core::query::{ClauseKind, OpaqueClause};

use super::Binder;
use super::block::{Block, Duplicates, Rows};
use super::lateral::growth;
use crate::error::{Result, SqlError};

impl Binder<'_> {
    /// `tuples` are the runs of items that one call gives. The only `SELECT` of a statement has nothing to be kept
    /// apart from.
    pub(super) fn seal(
        &mut self,
        mut block: Block,
        tuples: &[Range<usize>],
        order_by: &mut [SortKey],
        is_whole_statement: bool,
    ) -> Result<Block> {
        let is_modelled = self.rules().is_modelled;
        let effect = block.items.iter().map(|item| item.value.effect()).max().unwrap_or(Effect::None);
        let is_sorted_by_it = order_by.iter().any(|key| key.expr.effect() >= Effect::Unknown);
        let is_needed = match effect {
            Effect::None | Effect::MayFail => false,
            _ if is_sorted_by_it => true,
            Effect::Unknown => !is_whole_statement,
            // Impala moves conditions past `rand()` itself.
            Effect::Volatile => {
                !is_modelled
                    || !is_whole_statement
                        && block.items.iter().any(|it| it.value.effect() == Effect::Unknown)
            }
            _ => true,
        };
        if !is_needed && tuples.is_empty() {
            return Ok(block);
        }
        if block.correlation.is_some() {
            self.approximate("an unknown or volatile function in a correlated subquery's select list");
        }
        let (mut items, mut sealed, mut position) = (Vec::new(), Vec::new(), 0);
        while let Some(item) = block.items.get(position) {
            let run =
                tuples.iter().find(|run| run.start == position).cloned().unwrap_or(position..position + 1);
            position = run.end;
            if item.value.effect() >= Effect::Unknown || run.len() > 1 {
                items.push((item.value.clone(), run.len()));
                sealed.extend(run);
            }
        }
        if sealed.last().is_some_and(|&last| last >= block.items.len()) {
            return Err(SqlError::unsupported("this generator in a correlated subquery", &(0..0)));
        }
        let mut clause = OpaqueClause::new(ClauseKind::Select, items);
        clause.growth = clause.items.iter().map(|(item, _)| growth(item)).fold(1.0, f64::max);
        clause.passes_filters =
            is_modelled || clause.items.iter().all(|(item, _)| item.effect() == Effect::Generates);
        let adds: Vec<_> =
            sealed.iter().map(|&at| (&*block.items[at].name, block.items[at].value.data_type())).collect();
        let first = self.builder.columns().len();
        let relation = self.builder.custom(block.relation, Arc::new(clause), &adds);
        for (&at, column) in sealed.iter().zip(self.builder.columns().iter().skip(first)) {
            let call = std::mem::replace(&mut block.items[at].value, column.into());
            for key in order_by.iter_mut() {
                key.expr = key.expr.replace(&mut |part| (*part == call).then(|| Expr::from(column)));
            }
        }
        let keeps_rows = effect == Effect::Volatile || block.correlation.is_some();
        let rows = if keeps_rows || block.rows == Rows::None { block.rows } else { Rows::Any };
        Ok(Block { relation, rows, duplicates: Duplicates::Possible, ..block })
    }
}

//! Ties the blocks of a text to a bound query, and says which orders of their tables mean the same.

use std::ops::Range;

use itertools::Itertools;
use planner_core::expr::{Comparison, Expr, Function};
use planner_core::plan::JoinMode;
use planner_core::{Column, Columns};

use super::from::Operator;
use super::{Block, FromItem, Obstacle, Outline};
use crate::Statement;
use crate::bind::BoundSelect;

/// Some items of a `FROM` clause, each as the bit of its written position.
pub type TableSet = u64;

/// One use of a block in a query. A view that is read twice has two.
///
/// Columns are numbered as they are bound, so a range of numbers tells which scans of a plan belong to an item.
#[derive(Clone, Debug)]
pub struct Binding {
    /// The position in [`Outline::blocks`].
    pub block: usize,
    /// The indexes of the columns of its tables, subqueries and expressions.
    pub columns: Range<usize>,
    /// The same for each item of its `FROM` clause.
    pub item_columns: Vec<Range<usize>>,
    /// The items that each written condition over several reads, and whether it is an equality.
    pub conditions: Vec<(TableSet, bool)>,
    /// Why it may not be edited at all.
    pub frozen: Option<Obstacle>,
    /// Why its items may not be reordered.
    pub fixed_order: Option<Obstacle>,
    /// Each `ON` clause as bound. No edit changes which ones there are.
    pub on_clauses: Vec<String>,
    items: Vec<FromItem>,
    /// For each item with an `ON`, itself and the items which that reads.
    on_reads: Vec<Option<TableSet>>,
}

impl Outline<'_> {
    /// The uses of this text's blocks in one of its statements, each after those inside it.
    pub fn bindings(&self, statement: &Statement) -> Vec<Binding> {
        let selects =
            statement.selects.iter().filter_map(|select| Some((self.block_at(select.keyword)?, select)));
        let selects = selects.collect_vec();
        let having = |test: fn(&Block) -> bool| {
            selects.iter().filter(|(block, _)| test(&self.blocks()[*block])).collect_vec()
        };
        let (observers, hinted) = (having(|it| it.sees_row_order.is_some()), having(|it| it.passes_hint_up));
        let contains = |outer: &BoundSelect, inner: &BoundSelect| {
            outer.columns.start <= inner.columns.start && inner.columns.end <= outer.columns.end
        };
        let bind = |&(block, select): &(usize, &BoundSelect)| {
            let mut binding = Binding::new(block, &self.blocks()[block], select, statement.query.columns());
            let observer = observers.iter().find(|(_, outer)| contains(outer, select));
            let function = observer.and_then(|(observer, _)| self.blocks()[*observer].sees_row_order.clone());
            let has_hinted_view =
                hinted.iter().any(|(other, inner)| *other != block && contains(select, inner));
            binding.frozen = (binding.frozen.take())
                .or(function.map(Obstacle::RowOrder))
                .or(has_hinted_view.then_some(Obstacle::HintInView));
            binding
        };
        selects.iter().map(bind).collect()
    }
}

impl Binding {
    fn new(position: usize, block: &Block, select: &BoundSelect, columns: &Columns) -> Self {
        let lines_up = block.items.len() == select.tables.len()
            && block.items.len() <= TableSet::BITS as usize
            && block.items.iter().zip(&select.tables).all(|(item, bound)| item.table.contains(&bound.place));
        let mut binding = Self {
            block: position,
            columns: select.columns.clone(),
            item_columns: select.tables.iter().map(|table| table.columns.clone()).collect(),
            conditions: Vec::new(),
            frozen: block.frozen.clone().or((!lines_up).then_some(Obstacle::Form)),
            fixed_order: block.fixed_order.clone(),
            on_clauses: Vec::new(),
            items: block.items.clone(),
            on_reads: Vec::new(),
        };
        if lines_up {
            binding.read_conditions(select, columns);
        }
        binding
    }

    fn read_conditions(&mut self, select: &BoundSelect, columns: &Columns) {
        let item_of =
            |column: Column| select.tables.iter().position(|it| it.columns.contains(&column.index()));
        let reads =
            |expr: &Expr| expr.columns().into_iter().filter_map(item_of).fold(0, |set, item| set | 1 << item);
        let is_local = |expr: &Expr| expr.columns().into_iter().all(|column| item_of(column).is_some());
        for (position, (item, table)) in self.items.iter().zip(&select.tables).enumerate() {
            let on = table.on.iter().fold(1 << position, |set, term| set | reads(term));
            self.on_reads.push((!item.constraint.is_empty()).then_some(on));
            let side = item.name.as_deref().filter(|_| item.join == Operator::Left).unwrap_or_default();
            self.on_clauses
                .extend(table.on.iter().map(|term| format!("{side}: {}", columns.show_qualified(term))));
            // A table that moves ahead of this `ON` could capture the name of the outer column.
            if !table.on.iter().all(is_local) {
                self.fixed_order.get_or_insert(Obstacle::Join("an ON that reads another query"));
            }
        }
        let written = select.tables.iter().flat_map(|table| &table.on).chain(&select.filter);
        let joined_late = (0..self.items.len()).filter(|&item| self.items[item].join == Operator::Left);
        let joined_late: TableSet = joined_late.fold(0, |set, item| set | 1 << item);
        for term in written.flat_map(Expr::conjuncts) {
            let items: TableSet = reads(&term);
            // A condition on one inner table runs at its scan, whatever the order.
            let runs_at_scan = items.count_ones() <= 1 && items & joined_late == 0 && term.is_deterministic();
            if !runs_at_scan && !is_total(&term) {
                self.fixed_order.get_or_insert_with(|| Obstacle::Guarded(columns.show(&term).to_string()));
            }
            if items.count_ones() > 1 && is_local(&term) {
                let is_equality = term
                    .as_comparison()
                    .is_some_and(|(_, op, _)| matches!(op, Comparison::Eq | Comparison::NotDistinct));
                self.conditions.push((items, is_equality));
            }
        }
    }

    /// The mode that the text asks for an item's join.
    pub fn hint(&self, item: usize) -> Option<JoinMode> {
        self.items.get(item)?.hint
    }

    /// Whether `item` may stand right after the items `before`. It always may where it is written.
    ///
    /// Inner and left joins commute as long as each `ON` follows the tables that it reads. An `ON` moves whole, so a
    /// step must not complete two: `a JOIN b ON ab JOIN c ON bc` may become `b JOIN c ON bc JOIN a ON ab`, but
    /// `b` cannot come last.
    pub fn may_follow(&self, before: TableSet, item: usize) -> bool {
        let position = before.count_ones() as usize;
        if item == position && before == (1 << position) - 1 {
            return true;
        }
        let (Some(moved), Some(place)) = (self.items.get(item), self.items.get(position)) else {
            return false;
        };
        let completed = self.completed(before, item).collect_vec();
        let has_one_operator = match moved.join {
            Operator::Left => before != 0 && completed == [item],
            _ => completed.len() <= usize::from(before != 0) && !completed.iter().any(|&on| self.is_left(on)),
        };
        self.frozen.is_none() && self.fixed_order.is_none() && moved.fits(place) && has_one_operator
    }

    fn is_left(&self, item: usize) -> bool {
        self.items[item].join == Operator::Left
    }

    /// The items whose `ON` has all its tables once `item` follows `before`, and not earlier.
    fn completed(&self, before: TableSet, item: usize) -> impl Iterator<Item = usize> {
        let is_completed = move |reads: TableSet| reads & !before == 1 << item;
        self.on_reads.iter().positions(move |reads| reads.is_some_and(is_completed))
    }

    /// For each place in an order, the item whose operator and `ON` go there; `None` if the order is not allowed.
    pub(super) fn operators(&self, order: &[usize]) -> Option<Vec<usize>> {
        let mut bare = self.on_reads.iter().positions(Option::is_none);
        let mut before: TableSet = 0;
        let operators = order.iter().map(|&item| {
            let is_allowed =
                item < self.on_reads.len() && before & 1 << item == 0 && self.may_follow(before, item);
            let operator =
                is_allowed.then(|| self.completed(before, item).next().or_else(|| bare.next()))??;
            before |= 1 << item;
            Some(operator)
        });
        operators.collect::<Option<Vec<_>>>().filter(|operators| operators.len() == self.items.len())
    }
}

/// Whether a condition gives the same value whenever it is evaluated, and fails on no row.
#[recursive::recursive]
fn is_total(expr: &Expr) -> bool {
    const TOTAL: &[&str] = &[
        "concat",
        "lower",
        "upper",
        "trim",
        "ltrim",
        "rtrim",
        "substr",
        "substring",
        "left",
        "right",
        "length",
    ];
    let Some((function, args)) = expr.as_call().filter(|_| !expr.is_constant()) else { return true };
    // Comparing a string with another type casts the string.
    let is_text = |arg: &Expr| arg.data_type().is_text();
    let casts_nothing =
        || args.iter().all(is_text) || args.iter().all(|arg| arg.is_constant() || !is_text(arg));
    let is_safe = match function {
        Function::And | Function::Or | Function::Not | Function::IsNull { .. } | Function::Like => true,
        Function::Compare(_) | Function::In { .. } => casts_nothing(),
        Function::Named(name) => TOTAL.contains(&&**name) || function.is_coalesce() && casts_nothing(),
        // Dates reach far past any that is stored, or become NULL there.
        Function::AddInterval(_) => args.last().is_some_and(Expr::is_constant),
        _ => false,
    };
    is_safe && args.iter().all(is_total)
}

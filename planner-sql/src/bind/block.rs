//! A query that is bound but for its projection, what is known about its rows, and the ways to close it.

use itertools::Itertools;
use planner_core::expr::{Expr, SortKey};
use planner_core::query::{Output, QueryBuilder, Relation};
use planner_core::{Column, Origin, Value};
use sqlparser::ast::Ident;

use super::Binder;
use super::correlation::Correlation;
use super::definitions::Definitions;
use super::grouping::over_keys;
use super::names::shown;
use crate::dialect::Rules;
use crate::error::{Result, SqlError};

/// A bound query whose select list is not projected yet, so that its consumer can add to it.
pub(super) struct Block {
    pub(super) relation: Relation,
    pub(super) items: Vec<Item>,
    pub(super) rows: Rows,
    pub(super) duplicates: Duplicates,
    pub(super) correlation: Option<Correlation>,
}

impl Block {
    /// A select list over rows that nothing has grouped or cut.
    pub(super) fn plain(relation: Relation, rows: Rows, items: Vec<Item>) -> Self {
        Self { relation, items, rows, duplicates: Duplicates::Removable, correlation: None }
    }

    /// Applies the column list of `view (a, b)`.
    pub(super) fn renamed<'a>(
        mut self,
        names: impl ExactSizeIterator<Item = &'a Ident>,
        view: &Ident,
        rules: &Rules,
    ) -> Result<Self> {
        let (named, selected) = (names.len(), self.items.len());
        if named > selected {
            return Err(SqlError::new(
                format!("`{}` names {named} columns but has {selected}", view.value),
                view,
            ));
        }
        self.items
            .iter_mut()
            .zip(names)
            .for_each(|(item, name)| *item = Item::called(name, item.value.clone(), rules));
        Ok(self)
    }

    /// The select list for an outer row that matches nothing, if the block still returns a row then.
    pub(super) fn row_of_nothing(&self) -> Option<&[Expr]> {
        self.correlation.as_ref()?.row_of_nothing.as_deref().filter(|_| self.rows != Rows::None)
    }
}

/// An entry of a select list.
#[derive(Clone)]
pub(super) struct Item {
    /// Empty if it has none.
    pub(super) name: String,
    /// The name in the letter case that the engine gives it.
    pub(super) typed: String,
    pub(super) value: Expr,
}

impl Item {
    pub(super) fn unnamed(value: impl Into<Expr>) -> Self {
        Self { name: String::new(), typed: String::new(), value: value.into() }
    }

    pub(super) fn called(name: &Ident, value: Expr, rules: &Rules) -> Self {
        let typed = if rules.folds_names { shown(name, rules) } else { name.value.clone() };
        Self { name: shown(name, rules), typed, value }
    }
}

/// Makes each item read one of these columns, and keeps its name.
pub(super) fn point_at(items: &mut [Item], columns: Vec<Column>) {
    items.iter_mut().zip(columns).for_each(|(item, column)| item.value = column.into());
}

/// Projects a select list that a user will see, with its names and types as they are.
pub(super) fn project_output(
    builder: &mut QueryBuilder,
    input: Relation,
    items: Vec<Item>,
) -> (Relation, Vec<Output>) {
    let define = |Item { name, value, .. }| {
        let defined = builder.define(&name, value);
        (Output { name, column: defined.column }, defined)
    };
    let (output, defined): (Vec<_>, Vec<_>) = items.into_iter().map(define).unzip();
    (builder.project(input, defined), output)
}

/// How many rows a query is known to return; if it is correlated, for each outer row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rows {
    None,
    One,
    AtMostOne,
    Any,
}

impl Rows {
    /// What is still known after a condition.
    pub(super) fn filtered(self) -> Self {
        if self == Self::One { Self::AtMostOne } else { self }
    }
}

/// Whether a query can return a row twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Duplicates {
    /// It can, and adding DISTINCT to it would remove them.
    Removable,
    /// It can, but it aggregates, has a limit or is a union.
    Possible,
    /// It is a `SELECT DISTINCT`.
    Removed,
    /// It selects all its grouping keys.
    Impossible,
}

impl Binder<'_> {
    /// A select item with the name of a column.
    pub(super) fn item_named_after(&self, column: Column, value: Expr) -> Item {
        let name = self.builder.columns().name(column).to_owned();
        Item { typed: self.progress.typed_names.get(&column).unwrap_or(&name).clone(), name, value }
    }

    /// Groups a block by its select list, and by the columns that correlate it.
    pub(super) fn distinct(&mut self, mut block: Block, order_by: &mut [SortKey]) -> Block {
        let mut keys = Definitions::default();
        let first_inner = block.correlation.as_ref().map_or(0, |correlation| correlation.first_inner);
        let mut key = |value: Expr| keys.column(value, |value| self.builder.define_key("", value)).into();
        block.items.iter_mut().for_each(|item| item.value = key(item.value.clone()));
        for term in block.correlation.iter_mut().flat_map(|correlation| &mut correlation.terms) {
            *term =
                term.replace_columns(|column| (column.index() >= first_inner).then(|| key(column.into())));
        }
        order_by.iter_mut().for_each(|key| key.expr = over_keys(&key.expr, &keys));
        let relation = self.builder.aggregate(block.relation, keys.list, Vec::new());
        Block { relation, duplicates: Duplicates::Removed, ..block }
    }

    /// Ends an inline view with its select list.
    pub(super) fn project(&mut self, relation: Relation, items: &[Item]) -> (Relation, Vec<Column>) {
        let define = |(position, Item { name, typed, value }): (usize, &Item)| {
            // Impala reads a view's literals anew, which forgets a folded cast.
            let value = match value.as_value() {
                Some(&Value::Integer(number)) if value.as_written() != value => Expr::literal(number)
                    .folded_from(value.as_written().clone(), value.as_exact_value().is_some()),
                _ => value.clone(),
            };
            let defined = match name.as_str() {
                "" => self.builder.define(&format!("_c{position}"), value),
                name => self.builder.define(name, value),
            };
            if typed != name {
                self.progress.typed_names.insert(defined.column, typed.clone());
            }
            defined
        };
        let items = items.iter().enumerate().map(define).collect_vec();
        let columns = items.iter().map(|item| item.column).collect();
        (self.builder.project(relation, items), columns)
    }

    /// `SELECT * FROM (block)`, unless the block's items are the columns of a union already.
    pub(super) fn enclose(&mut self, mut block: Block) -> Block {
        let columns = self.builder.columns();
        let is_union = |item: &Item| {
            item.value.as_column().is_some_and(|c| matches!(columns.origin(c), Origin::Union(_)))
        };
        if block.items.iter().all(is_union) {
            return block;
        }
        let (relation, columns) = self.project(block.relation, &block.items);
        point_at(&mut block.items, columns);
        Block { relation, ..block }
    }
}

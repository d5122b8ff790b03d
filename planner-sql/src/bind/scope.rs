//! The columns that an expression can name.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::internal::{nearest, same_name};
use planner_core::plan::JoinKind;
use planner_core::{Column, Columns};
use sqlparser::ast::Ident;

use super::names::NameIndex;
use crate::error::{Result, SqlError};

/// The columns of some tables, and the names that qualify them.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    fields: Vec<Field>,
    field_names: NameIndex,
    tables: Vec<Table>,
    table_names: NameIndex,
}

#[derive(Clone, Debug)]
struct Field {
    column: Column,
    /// What its name means without a qualifier; `None` if `USING` merged it into another column.
    unqualified: Option<Expr>,
    /// Whether a semi or anti join has dropped it.
    is_dropped: bool,
    /// How far `USING` has moved it towards the front of `*`.
    lead: usize,
}

/// A qualifier, and the fields that it covers. In a query graph several may cover one field.
#[derive(Clone, Debug)]
struct Table {
    database: Option<String>,
    name: String,
    fields: Range<usize>,
}

impl Scope {
    /// The columns of one table.
    pub fn new(name: &str, of_table: &[Column], columns: &Columns) -> Self {
        let mut scope = Self::default();
        scope.add(None, name, of_table, columns);
        scope
    }

    pub(super) fn add(&mut self, database: Option<&str>, name: &str, of_table: &[Column], columns: &Columns) {
        let start = self.fields.len();
        self.fields.reserve(of_table.len());
        self.field_names.reserve(of_table.len());
        for &column in of_table {
            self.push_field(
                Field { column, unqualified: Some(column.into()), is_dropped: false, lead: 0 },
                columns,
            );
        }
        let database = database.map(str::to_owned);
        self.push_table(Table { database, name: name.to_owned(), fields: start..self.fields.len() });
    }

    fn push_field(&mut self, field: Field, columns: &Columns) {
        self.field_names.push(columns.name(field.column));
        self.fields.push(field);
    }

    fn push_table(&mut self, table: Table) {
        self.table_names.push(&table.name);
        self.tables.push(table);
    }

    /// Adds the columns of another scope after this one's.
    pub fn append(&mut self, other: Self, columns: &Columns) {
        let offset = self.fields.len();
        // The order within a join in parentheses is kept only behind the columns before it.
        let lead = other.fields.iter().map(|field| field.lead).max().unwrap_or(0);
        self.fields.iter_mut().filter(|_| lead > 0).for_each(|field| field.lead += lead);
        other.fields.into_iter().for_each(|field| self.push_field(field, columns));
        for table in other.tables {
            self.push_table(Table {
                fields: table.fields.start + offset..table.fields.end + offset,
                ..table
            });
        }
    }

    /// Lets one more name qualify all columns.
    pub fn also_call(&mut self, name: &str) {
        self.push_table(Table { database: None, name: name.to_owned(), fields: 0..self.fields.len() });
    }

    /// Lets the qualifiers that each `(old, new)` pair's old column has in `source` qualify the new one.
    pub(super) fn inherit(&mut self, source: &Self, pairs: &[(Column, Column)], columns: &Columns) {
        for &(old, new) in pairs {
            let (Some(old), Some(new)) = (source.position(old, columns), self.position(new, columns)) else {
                continue;
            };
            for table in source.tables.iter().filter(|table| table.fields.contains(&old)) {
                self.push_table(Table { fields: new..new + 1, ..table.clone() });
            }
        }
    }

    fn position(&self, column: Column, columns: &Columns) -> Option<usize> {
        self.field_names.candidates(columns.name(column)).find(|&at| self.fields[at].column == column)
    }

    /// The number of columns, dropped ones included.
    pub fn width(&self) -> usize {
        self.fields.len()
    }

    pub(super) fn table_count(&self) -> usize {
        self.tables.len()
    }

    /// Drops the columns that a join does not return. Its left input has the first `left_width`.
    pub fn keep_output_of(&mut self, kind: JoinKind, left_width: usize) {
        let (left, right) = self.fields.split_at_mut(left_width);
        for (side, is_kept) in [(left, kind.outputs_left()), (right, kind.outputs_right())] {
            if !is_kept {
                side.iter_mut().for_each(|field| field.is_dropped = true);
            }
        }
    }

    /// The columns in order.
    pub fn columns(&self) -> impl Iterator<Item = Column> {
        self.fields.iter().filter(|field| !field.is_dropped).map(|field| field.column)
    }

    /// The columns in order with their values, those of a `USING` once.
    pub(super) fn merged_columns(&self) -> impl Iterator<Item = (Column, &Expr)> {
        let kept =
            self.fields.iter().filter(|field| !field.is_dropped).sorted_by_key(|field| Reverse(field.lead));
        kept.filter_map(|field| Some((field.column, field.unqualified.as_ref()?)))
    }

    /// Whether the name of one of these columns, unqualified, means something else after a `USING`.
    pub(super) fn is_any_merged(&self, columns: &[Column]) -> bool {
        let is_merged = |field: &&Field| field.unqualified != Some(field.column.into());
        self.fields.iter().filter(is_merged).any(|field| columns.contains(&field.column))
    }

    /// Whether several of the first `width` columns have this name.
    pub(super) fn has_several(&self, name: &str, width: usize, columns: &Columns) -> bool {
        let is_named = |&at: &usize| !self.fields[at].is_dropped && self.fields[at].unqualified.is_some();
        self.fields_called(name, columns).filter(|&at| at < width).filter(is_named).count() > 1
    }

    pub(super) fn has_merged_columns(&self) -> bool {
        self.fields.iter().any(|field| field.unqualified.is_none())
    }

    /// Puts these fields first under `*`, in this order.
    pub(super) fn lead_with(&mut self, positions: &[usize]) {
        let lead = self.fields.iter().map(|field| field.lead).max().unwrap_or(0);
        positions
            .iter()
            .rev()
            .zip(lead + 1..)
            .for_each(|(&position, lead)| self.fields[position].lead = lead);
    }

    /// The names that both sides of a join have, where the right table starts at `left_width`.
    pub(super) fn shared_names<'a>(&self, left_width: usize, columns: &'a Columns) -> Vec<&'a str> {
        let is_named = |field: &Field| !field.is_dropped && field.unqualified.is_some();
        let is_right = |name: &&str| {
            self.fields_called(name, columns).any(|at| at >= left_width && is_named(&self.fields[at]))
        };
        let left = self.fields[..left_width]
            .iter()
            .filter(|field| is_named(field))
            .sorted_by_key(|field| Reverse(field.lead));
        left.map(|field| columns.name(field.column)).filter(is_right).collect()
    }

    /// The columns of `table.*`.
    pub(super) fn columns_of(&self, qualifier: &[Ident]) -> Result<Vec<Column>> {
        let tables = self.tables_called(qualifier).collect_vec();
        let fields = tables.iter().rev().flat_map(|table| &self.fields[table.fields.clone()]);
        let fields = fields.sorted_by_key(|field| Reverse(field.lead));
        let found = fields.filter(|field| !field.is_dropped).map(|field| field.column).collect_vec();
        match (tables.is_empty(), found.is_empty()) {
            (true, _) => Err(self.unknown_table(qualifier)),
            (_, true) => Err(dropped(qualifier)),
            _ => Ok(found),
        }
    }

    /// Whether a table of this name is here already.
    pub(super) fn has_table(&self, database: Option<&str>, name: &str) -> bool {
        let mut tables = self.table_names.candidates(name).map(|position| &self.tables[position]);
        tables.any(|table| table.is_called(database, name))
    }

    fn tables_called(&self, qualifier: &[Ident]) -> impl Iterator<Item = &Table> {
        let mut parts = qualifier.iter().rev().map(|part| &*part.value);
        let (name, database) = (parts.next().unwrap_or(""), parts.next());
        let tables = self.table_names.candidates(name).map(|position| &self.tables[position]);
        tables.filter(move |table| table.is_called(database, name))
    }

    fn fields_called(&self, name: &str, columns: &Columns) -> impl Iterator<Item = usize> {
        let candidates = self.field_names.candidates(name);
        candidates.filter(move |&position| same_name(columns.name(self.fields[position].column), name))
    }

    /// The value of a column, if there is one of this name.
    pub(super) fn find(&self, path: &[Ident], columns: &Columns) -> Result<Option<Expr>> {
        self.find_among(path, columns, |_| true)
    }

    /// The same among the columns whose names pass a test.
    pub(super) fn find_among(
        &self,
        path: &[Ident],
        columns: &Columns,
        is_eligible: impl Fn(&str) -> bool,
    ) -> Result<Option<Expr>> {
        let Some((name, qualifier)) = path.split_last() else { return Ok(None) };
        let tables = if qualifier.is_empty() { Vec::new() } else { self.tables_called(qualifier).collect() };
        let mut matches = self.field_names.candidates(&name.value).filter_map(|position| {
            let is_in_reach = qualifier.is_empty() || tables.iter().any(|it| it.fields.contains(&position));
            let field = is_in_reach.then(|| &self.fields[position])?;
            let value = if qualifier.is_empty() { field.unqualified.clone()? } else { field.column.into() };
            let own = columns.name(field.column);
            (!field.is_dropped && same_name(own, &name.value) && is_eligible(own))
                .then_some((position, value))
        });
        match (matches.next(), matches.next()) {
            (Some((second, _)), Some((first, _))) => Err(self.ambiguous(path, [first, second])),
            (found, _) => Ok(found.map(|(_, value)| value)),
        }
    }

    /// The two sides of `USING (name)`, by position and value, where the right table starts at `left_width`.
    pub(super) fn pair(
        &self,
        name: &Ident,
        left_width: usize,
        columns: &Columns,
    ) -> Result<[(usize, Expr); 2]> {
        let side = |range: Range<usize>, side: &str| {
            let positions =
                self.fields_called(&name.value, columns).filter(|position| range.contains(position));
            let kept = positions.filter(|&position| !self.fields[position].is_dropped);
            // Of several on the left, Impala takes that of the table just before.
            let found = kept.filter_map(|at| Some((at, self.fields[at].unqualified.clone()?))).next();
            found.ok_or_else(|| {
                let names = self.fields[range].iter().map(|field| columns.name(field.column));
                SqlError::new(format!("the {side} side of the join has no column `{}`", name.value), name)
                    .suggest(nearest(&name.value, names))
            })
        };
        Ok([side(0..left_width, "left")?, side(left_width..self.fields.len(), "right")?])
    }

    /// Makes the unqualified name of two columns mean one value.
    pub(super) fn merge(&mut self, kept: usize, merged: usize, value: Expr) {
        self.fields[kept].unqualified = Some(value);
        self.fields[merged].unqualified = None;
    }

    /// Why [`Self::find`] found nothing.
    pub(super) fn not_found(&self, path: &[Ident], columns: &Columns) -> SqlError {
        let Some((name, qualifier)) = path.split_last() else {
            return SqlError::new("expected a name", &path);
        };
        let tables = self.tables_called(qualifier).collect_vec();
        if !qualifier.is_empty() && tables.is_empty() {
            return self.unknown_table(qualifier);
        }
        let is_meant =
            |at: &usize| qualifier.is_empty() || tables.iter().any(|table| table.fields.contains(at));
        if self.fields_called(&name.value, columns).any(|position| is_meant(&position)) {
            return dropped(path);
        }
        let error = SqlError::new(format!("unknown column `{}`", dotted(path)), &path);
        let owner = self.fields_called(&name.value, columns).find_map(|position| self.owner(position));
        if let Some(owner) = owner {
            return error.suggest(Some(&format!("{owner}.{}", name.value)));
        }
        let names = (0..self.fields.len()).filter(is_meant).map(|at| columns.name(self.fields[at].column));
        error.suggest(nearest(&name.value, names))
    }

    fn owner(&self, position: usize) -> Option<&str> {
        let named = self.tables.iter().filter(|table| !table.name.is_empty());
        named.filter(|table| table.fields.contains(&position)).map(|table| &*table.name).next()
    }

    fn unknown_table(&self, qualifier: &[Ident]) -> SqlError {
        const MAX_LISTED: usize = 8;
        let names = || self.tables.iter().map(|table| &*table.name).filter(|name| !name.is_empty()).unique();
        let mut error = SqlError::new(format!("unknown table or alias `{}`", dotted(qualifier)), &qualifier);
        if (1..=MAX_LISTED).contains(&names().count()) {
            error = error.help(format!("the names known here are `{}`", names().join("`, `")));
        }
        error.suggest(
            qualifier.last().and_then(|name| nearest(&name.value, names()).filter(|near| near.len() > 2)),
        )
    }

    fn ambiguous(&self, path: &[Ident], positions: [usize; 2]) -> SqlError {
        let error = SqlError::new(format!("column `{}` is ambiguous", dotted(path)), &path);
        let name = path.last().map_or("", |name| &name.value);
        let only_of = |mine: usize, other: usize| {
            let namesakes =
                |table: &Table| self.table_names.candidates(&table.name).map(|at| &self.tables[at]);
            let mut tables = self.tables.iter().filter(|table| table.fields.contains(&mine));
            tables
                .find(|table| !table.name.is_empty() && namesakes(table).all(|t| !t.fields.contains(&other)))
        };
        match (only_of(positions[0], positions[1]), only_of(positions[1], positions[0])) {
            (Some(a), Some(b)) => error.help(format!("write `{}.{name}` or `{}.{name}`", a.name, b.name)),
            _ => error.help("give the columns different names with AS"),
        }
    }
}

impl Table {
    fn is_called(&self, database: Option<&str>, name: &str) -> bool {
        let same_database = self.database.as_deref().zip(database).is_none_or(|(a, b)| same_name(a, b));
        !name.is_empty() && same_name(&self.name, name) && same_database
    }
}

fn dropped(path: &[Ident]) -> SqlError {
    SqlError::new(
        format!("`{}` is on the side that a semi or anti join does not return", dotted(path)),
        &path,
    )
    .help("use it in that join's own condition only, or make the join an inner or outer one")
}

pub(super) fn dotted(path: &[Ident]) -> String {
    path.iter().map(|part| &part.value).join(".")
}

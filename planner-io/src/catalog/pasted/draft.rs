//! What is known of one table, from several sources, and how they are put together.

use itertools::Itertools;
use planner_core::plan::{Warning, WarningCode};
use planner_core::{Partition, Table, TableColumn};
use rustc_hash::FxHashMap;

use super::listing::{Kind, UNTITLED};
use super::statistics::Sizes;
use crate::ReadError;
use crate::catalog::check::{corrupt, ignored};
use crate::catalog::literal::{parse_partition_value, partition_type};

#[derive(Debug, Default)]
pub(super) struct Draft {
    pub name: String,
    definition: Option<Table>,
    columns: Option<Vec<TableColumn>>,
    sizes: Option<Sizes>,
    /// From Spark's `DESCRIBE`.
    description: Option<Table>,
    described_columns: Vec<TableColumn>,
}

impl Draft {
    pub(super) fn define(&mut self, table: Table, warnings: &mut Vec<Warning>) {
        warnings.extend(replace(&mut self.definition, table, "CREATE TABLE", &self.name));
    }

    pub(super) fn describe(&mut self, table: Table, warnings: &mut Vec<Warning>) {
        // A plain `DESCRIBE` says less than the extended one.
        if table.bytes.is_some() || self.description.as_ref().is_none_or(|known| known.bytes.is_none()) {
            self.description.take_if(|known| known.bytes.is_none());
            warnings.extend(replace(&mut self.description, table, "DESCRIBE EXTENDED", &self.name));
        }
    }

    pub(super) fn describe_column(&mut self, column: TableColumn) {
        self.described_columns.push(column);
    }

    pub(super) fn set_columns(&mut self, columns: Vec<TableColumn>, warnings: &mut Vec<Warning>) {
        warnings.extend(replace(&mut self.columns, columns, Kind::Columns.command(), &self.name));
    }

    pub(super) fn set_sizes(&mut self, sizes: Sizes, warnings: &mut Vec<Warning>) {
        warnings.extend(replace(&mut self.sizes, sizes, Kind::Table.command(), &self.name));
    }

    pub(super) fn finish(self, warnings: &mut Vec<Warning>) -> Table {
        let name = &self.name;
        let output_of = |kind: Kind| format!("add the output of `{} {name}`", kind.command());
        let mut missing = |what: &str, remedy: String| {
            let message = format!("the {what} of `{name}` are unknown; {remedy}");
            warnings.push(Warning::new(WarningCode::MissingStats, message));
        };
        let is_from_spark = self.description.is_some() || !self.described_columns.is_empty();
        match (&self.definition, &self.columns, &self.sizes) {
            (_, _, None) if is_from_spark && self.description.as_ref().is_none_or(|it| it.rows.is_none()) => {
                let remedy = format!(
                    "`DESCRIBE EXTENDED {name}` has them after `ANALYZE TABLE {name} COMPUTE STATISTICS`"
                );
                missing("rows", remedy);
            }
            _ if is_from_spark => {}
            (None, None, _) => missing("columns", output_of(Kind::Columns)),
            (_, Some(_), None) => missing("rows", output_of(Kind::Table)),
            _ => {}
        }
        let mut table = match (self.definition, self.description) {
            (Some(mut defined), Some(described)) => {
                (defined.rows, defined.bytes) = (described.rows, described.bytes);
                defined
            }
            (defined, described) => defined.or(described).unwrap_or_default(),
        };
        table.name = self.name;
        let mut positions: FxHashMap<String, usize> =
            table.columns.iter().enumerate().map(|(i, column)| (column.name.to_lowercase(), i)).collect();
        for column in self.described_columns.into_iter().chain(self.columns.unwrap_or_default()) {
            let position = *positions.entry(column.name.to_lowercase()).or_insert(table.columns.len());
            match table.columns.get_mut(position) {
                Some(declared) => *declared = column,
                None => table.columns.push(column),
            }
        }
        if let Some(sizes) = self.sizes {
            (table.rows, table.files, table.bytes) = (sizes.total.rows, sizes.total.files, sizes.total.bytes);
            table.format = sizes.format.unwrap_or(table.format);
            if let Err(fault) = add_partitions(&mut table, &sizes) {
                warnings.push(corrupt(&table.name, "", &format!("{fault}, so the partitions are left out")));
            }
        }
        table
    }
}

fn replace<T: PartialEq>(slot: &mut Option<T>, new: T, command: &str, table: &str) -> Option<Warning> {
    let old = slot.replace(new)?;
    let message = format!("`{command} {table}` appears twice, and the two differ; the later one is used");
    (Some(old) != *slot).then(|| ignored(message))
}

fn add_partitions(table: &mut Table, sizes: &Sizes) -> Result<(), String> {
    if sizes.partition_columns.is_empty() {
        return Ok(());
    }
    find_partition_columns(table, sizes)?;
    let mut partitions = Vec::new();
    for (texts, size) in &sizes.partitions {
        let values = texts.iter().zip(&table.partition_columns).map(|(text, &i)| {
            let TableColumn { name, data_type, .. } = &table.columns[i];
            parse_partition_value(text, *data_type)
                .ok_or_else(|| format!("`{name}={text}` is not of type {data_type}"))
        });
        let mut partition = Partition::new(values.try_collect()?);
        (partition.rows, partition.files, partition.bytes) = (size.rows, size.files, size.bytes);
        partitions.push(partition);
    }
    if !partitions.iter().map(|partition| &partition.values).all_unique() {
        return Err("a partition is listed twice".to_owned());
    }
    table.partitions = partitions;
    Ok(())
}

/// Takes them from the titles of the listing, and adds any that the table lacks.
fn find_partition_columns(table: &mut Table, sizes: &Sizes) -> Result<(), String> {
    let names = &sizes.partition_columns;
    if names.iter().all(|name| name == UNTITLED) {
        if table.partition_columns.len() != names.len() {
            return Err("neither a row of titles nor a CREATE TABLE names the partition columns".to_owned());
        }
    } else if names.iter().map(|name| name.to_lowercase()).all_unique() {
        table.partition_columns.clear();
        for (level, name) in names.iter().enumerate() {
            let position = table.column_position(name).unwrap_or_else(|_| {
                let texts = sizes.partitions.iter().map(|(values, _)| &*values[level]);
                table.columns.push(TableColumn::new(name, partition_type(texts)));
                table.columns.len() - 1
            });
            table.partition_columns.push(position);
        }
    } else {
        return Err("a partition column is listed twice".to_owned());
    }
    Ok(())
}

/// A column of the type that is `written`, whose collation says nothing to the planner.
pub(super) fn typed_column(name: &str, written: &str) -> Result<TableColumn, ReadError> {
    if name.trim().is_empty() {
        return Err(ReadError::new("a column needs a name"));
    }
    let without_collation = written.strip_prefix("string collate ").map_or(written, |_| "string");
    Ok(TableColumn::of_type(name, without_collation)?)
}

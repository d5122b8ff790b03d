//! Overrides one statistic of a catalog, as `--set orders.rows=1e9` does.

use super::SettingError;
use super::values::{Parsed, bad_value, bytes, count, length, unquoted};
use crate::catalog::{Catalog, Table};
use crate::limits::Limit;
use crate::suggest::nearest;

const OF_TABLES: &[&str] = &["rows", "bytes", "files", "block_size", "hosts"];
const OF_COLUMNS: &[&str] = &["ndv", "nulls", "avg_size", "max_size"];

impl Catalog {
    /// Sets a statistic from text: `orders.rows` or `orders.o_custkey.ndv`. -1 makes it unknown.
    pub fn set_statistic(&mut self, path: &str, value: &str) -> Result<(), SettingError> {
        let (owner, statistic) = path.trim().rsplit_once('.').unwrap_or(("", path));
        let (statistic, new) = (statistic.to_lowercase(), NewValue { path, text: unquoted(value) });
        let table = match owner.rsplit_once('.') {
            _ if OF_TABLES.contains(&&*statistic) => {
                with_table_statistic(self.table(owner)?, &statistic, &new)?
            }
            Some((table, column)) if OF_COLUMNS.contains(&&*statistic) => {
                with_column_statistic(self.table(table)?, column, &statistic, &new)?
            }
            _ => {
                let spelled = |near| {
                    if near == statistic {
                        format!("{owner}.COLUMN.{near}")
                    } else {
                        format!("{owner}.{near}")
                    }
                };
                let nearest = nearest(&statistic, OF_TABLES.iter().chain(OF_COLUMNS).copied()).map(spelled);
                return Err(SettingError::Unknown { name: path.to_owned(), nearest });
            }
        };
        self.insert(table);
        Ok(())
    }
}

struct NewValue<'a> {
    path: &'a str,
    text: &'a str,
}

impl NewValue<'_> {
    fn read<T>(&self, parse: fn(&str) -> Parsed<T>) -> Result<Option<T>, SettingError> {
        let is_known = self.text != "-1" && !self.text.eq_ignore_ascii_case("null");
        is_known.then(|| parse(self.text).map_err(bad_value(self.path, self.text))).transpose()
    }
}

fn with_table_statistic(table: &Table, statistic: &str, new: &NewValue<'_>) -> Result<Table, SettingError> {
    let mut table = table.clone();
    match statistic {
        "rows" => table.resize(new.read(count)?),
        "bytes" => {
            table.bytes = new.read(bytes)?;
            table.partitions.iter_mut().for_each(|partition| partition.bytes = None);
        }
        "files" => {
            table.files = new.read(count)?;
            table.partitions.iter_mut().for_each(|partition| partition.files = None);
        }
        "block_size" => table.block_size = new.read(bytes)?.filter(|&size| size > 0),
        _ => table.hosts = new.read(count)?.map(|hosts| hosts.clamp(1, Limit::HOSTS.most as u64) as u32),
    }
    Ok(table)
}

fn with_column_statistic(
    table: &Table,
    column: &str,
    statistic: &str,
    new: &NewValue<'_>,
) -> Result<Table, SettingError> {
    let (position, mut table) = (table.column_position(column)?, table.clone());
    let column = &mut table.columns[position];
    match statistic {
        // Its sampled values would overrule the new count.
        "ndv" => (column.ndv, column.packed) = (new.read(count)?, Vec::new()),
        "nulls" => (column.nulls, column.packed) = (new.read(count)?, Vec::new()),
        "max_size" => column.max_size = new.read(count)?,
        _ => column.avg_size = new.read(length)?,
    }
    Ok(table)
}

impl Table {
    /// Sets the row count, and scales the partitions' rows and the columns' NULLs with it.
    fn resize(&mut self, rows: Option<u64>) {
        let listed = self.partitions.iter().try_fold(0u64, |sum, partition| sum.checked_add(partition.rows?));
        let (mut before, mut after) = (0u128, 0u128);
        for partition in &mut self.partitions {
            // Rounding the running sum keeps the total exact.
            partition.rows = listed.filter(|&total| total > 0).zip(rows).map(|(total, rows)| {
                before += u128::from(partition.rows.unwrap_or(0));
                let end = before * u128::from(rows) / u128::from(total);
                (end - std::mem::replace(&mut after, end)) as u64
            });
        }
        if let (Some(old @ 1..), Some(new)) = (self.rows, rows) {
            for nulls in self.columns.iter_mut().filter_map(|column| column.nulls.as_mut()) {
                *nulls = (*nulls as f64 * (new as f64 / old as f64)).round() as u64;
            }
        }
        self.rows = rows;
    }
}

//! Writes a catalog file.

use std::io::{self, Write};

use planner_core::{Catalog, FileFormat, Packed, Partition, RowSample, Table, TableColumn, Value};
use serde::Serialize;
use serde_json::ser::Formatter;

use super::file::{
    BucketingEntry, CatalogFile, ColumnEntry, FORMATS, PartitionEntry, RowSampleEntry, SampleKeyEntry,
    TableEntry,
};
use super::literal::Literal;
use crate::json::{Real, Size, Whole};

/// The catalog as JSON that [`read_catalog`](crate::read_catalog) reads back, with a line for each column.
pub fn write_catalog(catalog: &Catalog) -> String {
    let tables = catalog.tables().iter().map(|table| table_entry(table)).collect();
    let file = CatalogFile { schema: None, version: Some(Whole(1)), tables };
    let mut bytes = Vec::new();
    // Writing these structs to a `Vec` cannot fail.
    let _ = file.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, Layout::default()));
    String::from_utf8_lossy(&bytes).into_owned() + "\n"
}

fn table_entry(table: &Table) -> TableEntry<'static> {
    let names = |positions: &[usize]| -> Vec<String> {
        positions.iter().filter_map(|&i| table.columns.get(i)).map(|column| column.name.clone()).collect()
    };
    let format =
        FORMATS.iter().find(|&&(_, format)| format == table.format && format != FileFormat::default());
    TableEntry {
        name: table.name.clone(),
        rows: table.rows.map(whole),
        bytes: table.bytes.map(size),
        files: table.files.map(whole),
        block_size: table.block_size.map(size),
        hosts: table.hosts.map(|hosts| Whole(hosts.into())),
        format: format.map(|&(name, _)| name.to_owned()),
        keys: list(&table.keys, |key| names(key)),
        bucketing: table.bucketing.as_ref().map(|bucketing| BucketingEntry {
            columns: names(&bucketing.columns),
            buckets: Whole(bucketing.buckets.into()),
            scheme: bucketing.scheme.clone(),
        }),
        columns: table.columns.iter().map(column_entry).collect(),
        partition_columns: Some(names(&table.partition_columns)).filter(|names| !names.is_empty()),
        partitions: list(&table.partitions, partition_entry),
        row_samples: list(&table.row_samples, |sample| row_sample_entry(sample, table)),
    }
}

fn row_sample_entry(sample: &RowSample, table: &Table) -> RowSampleEntry {
    let key = sample.key.as_ref().map(|key| SampleKeyEntry {
        column: table.columns.get(key.column).map(|column| column.name.clone()).unwrap_or_default(),
        domain: key.domain.clone(),
        rate: key.rate,
    });
    let groups = [&sample.sizes, &sample.frequencies, &sample.weights].map(text).into();
    RowSampleEntry { rows: sample.rows, key, groups }
}

fn text(packed: &Packed) -> String {
    String::from(&*packed.0)
}

fn column_entry(column: &TableColumn) -> ColumnEntry<'static> {
    ColumnEntry {
        name: column.name.clone(),
        data_type: column.type_name.clone().unwrap_or_else(|| column.data_type.to_string()),
        ndv: column.ndv.map(whole),
        nulls: column.nulls.map(whole),
        avg_size: column.avg_size.map(Real),
        max_size: column.max_size.map(whole),
        min: column.min.as_ref().map(Literal::new),
        max: column.max.as_ref().map(Literal::new),
        histogram: list(&column.histogram, Literal::new),
        most_common: list(&column.most_common, |(value, rows): &(Value, u64)| {
            (Literal::new(value), whole(*rows))
        }),
        sample: list(&column.sample, Literal::new),
        hot_rows: list(&column.hot_rows, Literal::new),
        packed: list(&column.packed, text),
    }
}

fn partition_entry(partition: &Partition) -> PartitionEntry<'static> {
    PartitionEntry {
        values: partition.values.iter().map(Literal::new).collect(),
        rows: partition.rows.map(whole),
        bytes: partition.bytes.map(size),
        files: partition.files.map(whole),
    }
}

fn list<T, U>(items: &[T], entry: impl Fn(&T) -> U) -> Option<Vec<U>> {
    (!items.is_empty()).then(|| items.iter().map(entry).collect())
}

fn whole(count: u64) -> Whole {
    Whole(count.try_into().unwrap_or(i64::MAX))
}

fn size(bytes: u64) -> Size {
    Size(whole(bytes).0)
}

/// Gives a line to each table, each of its fields, and each column, key and partition.
#[derive(Default)]
struct Layout {
    depth: usize,
}

impl Layout {
    /// The file, its list of tables, a table, and its lists.
    const LEVELS_WITH_LINES: usize = 4;

    fn open<W: ?Sized + Write>(&mut self, out: &mut W, bracket: &str) -> io::Result<()> {
        self.depth += 1;
        write!(out, "{bracket}")
    }

    fn item<W: ?Sized + Write>(&self, out: &mut W, first: bool) -> io::Result<()> {
        match (self.depth <= Self::LEVELS_WITH_LINES, first) {
            (true, _) => write!(out, "{}\n{}", if first { "" } else { "," }, "  ".repeat(self.depth)),
            (false, true) => Ok(()),
            (false, false) => out.write_all(b", "),
        }
    }

    fn close<W: ?Sized + Write>(&mut self, out: &mut W, bracket: &str) -> io::Result<()> {
        self.depth -= 1;
        if self.depth < Self::LEVELS_WITH_LINES {
            self.item(out, true)?;
        }
        write!(out, "{bracket}")
    }
}

impl Formatter for Layout {
    fn begin_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, "[")
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.item(out, first)
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, "]")
    }

    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, "{")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.item(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, "}")
    }
}

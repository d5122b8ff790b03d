//! Reads a catalog file.

use std::borrow::Cow;
use std::collections::HashSet;

use itertools::Itertools;
use planner_core::internal::nearest;
use planner_core::plan::Warning;
use planner_core::{
    Bucketing, Catalog, DataType, FileFormat, Packed, Partition, RowSample, SampleKey, Table, TableColumn,
    Value,
};

use super::check::{check_table, corrupt, forget_unknown_bounds};
use super::file::{
    CatalogFile, ColumnEntry, FORMATS, PartitionEntry, RowSampleEntry, TableEntry, file_format,
};
use super::literal::Literal;
use crate::ReadError;
use crate::json::{self, Document, Real, Size, Whole};

pub(super) const MAX_CATALOG_BYTES: usize = 1 << 30;

/// Reads and checks all of a catalog's text at once.
pub(super) fn read_whole(text: &str) -> Result<(Catalog, Vec<Warning>), ReadError> {
    // A catalog may be large and seldom has comments, so they are looked for only if it is no plain JSON.
    read_plain(text).or_else(|error| match json::without_comments(text) {
        Cow::Owned(plain) => read_plain(&plain),
        Cow::Borrowed(_) => Err(error),
    })
}

pub(super) fn read_plain(text: &str) -> Result<(Catalog, Vec<Warning>), ReadError> {
    let document = Document::new(text, MAX_CATALOG_BYTES)?;
    let file: CatalogFile = document.read()?;
    json::check_version(text, file.version)?;
    let (mut catalog, mut warnings) = (Catalog::default(), Vec::new());
    for (position, mut entry) in file.tables.into_iter().enumerate() {
        let columns = std::mem::take(&mut entry.columns);
        let mut reader = TableReader { text, position, entry: &entry, warnings: &mut warnings };
        let mut table = reader.table(columns)?;
        check_table(&mut table, reader.warnings);
        if catalog.insert(table).is_some() {
            let error = ReadError::new(format!("duplicate table `{}`", entry.name));
            let help = "remove one of the two, or put its database before each name".to_owned();
            return Err(reader.place(error.with_help(help), "name"));
        }
    }
    Ok((catalog, warnings))
}

fn packed(text: impl AsRef<str>) -> Packed {
    Packed(text.as_ref().into())
}

struct TableReader<'a> {
    text: &'a str,
    position: usize,
    entry: &'a TableEntry<'a>,
    warnings: &'a mut Vec<Warning>,
}

impl TableReader<'_> {
    fn table(&mut self, columns: Vec<ColumnEntry>) -> Result<Table, ReadError> {
        let entry = self.entry;
        if entry.name.trim().is_empty() {
            return Err(self.place(ReadError::new("a table needs a name"), "name"));
        }
        let mut table = Table::new(entry.name.trim(), self.columns(columns)?);
        table.rows = self.count(entry.rows, "", "rows");
        table.bytes = self.size(entry.bytes, "", "bytes");
        table.files = self.count(entry.files, "", "files");
        table.block_size = self.size(entry.block_size, "", "block_size");
        table.hosts = self.count(entry.hosts, "", "hosts").map(|hosts| hosts.try_into().unwrap_or(u32::MAX));
        table.format = self.format()?;
        for (i, key) in entry.keys.iter().flatten().enumerate() {
            if key.is_empty() {
                return Err(self.place(ReadError::new("a key needs a column"), &format!("keys/{i}")));
            }
            table.keys.push(self.positions(&table, key, &format!("keys/{i}"))?);
        }
        table.bucketing = self.bucketing(&table)?;
        let names = entry.partition_columns.as_deref().unwrap_or_default();
        table.partition_columns = self.positions(&table, names, "partition_columns")?;
        table.partitions = self.partitions(&table)?;
        table.row_samples = self.row_samples(&table);
        Ok(table)
    }

    /// A sample whose key has been renamed or removed is left empty, so that the others keep their positions.
    fn row_samples(&self, table: &Table) -> Vec<RowSample> {
        let sample = |entry: &RowSampleEntry| {
            let mut sample = RowSample::default();
            sample.rows = entry.rows;
            [sample.sizes, sample.frequencies, sample.weights] =
                entry.groups.iter().map(packed).collect_array()?;
            if let Some(entry) = &entry.key {
                let key = sample.key.insert(SampleKey::default());
                key.column = table.column_position(&entry.column).ok()?;
                (key.domain, key.rate) = (entry.domain.clone(), entry.rate);
            }
            Some(sample)
        };
        self.entry.row_samples.iter().flatten().map(|entry| sample(entry).unwrap_or_default()).collect()
    }

    fn bucketing(&self, table: &Table) -> Result<Option<Bucketing>, ReadError> {
        let Some(entry) = &self.entry.bucketing else { return Ok(None) };
        let fail = |message, field| Err(self.place(ReadError::new(message), field));
        let Ok(buckets @ 1..) = u32::try_from(entry.buckets.0) else {
            return fail("the number of buckets must be between 1 and 4294967295", "bucketing/buckets");
        };
        if entry.columns.is_empty() {
            return fail("bucketing needs a column", "bucketing/columns");
        }
        if entry.scheme.trim().is_empty() {
            return fail("bucketing needs a scheme, such as spark, hive or iceberg", "bucketing/scheme");
        }
        let columns = self.positions(table, &entry.columns, "bucketing/columns")?;
        Ok(Some(Bucketing::new(columns, buckets, entry.scheme.trim())))
    }

    fn format(&self) -> Result<FileFormat, ReadError> {
        let Some(name) = &self.entry.format else { return Ok(FileFormat::default()) };
        file_format(name).ok_or_else(|| {
            let help = match nearest(name, FORMATS.map(|(known, _)| known)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "write text, compressed, parquet or orc".to_owned(),
            };
            self.place(ReadError::new(format!("unknown file format `{name}`")).with_help(help), "format")
        })
    }

    fn columns(&mut self, entries: Vec<ColumnEntry>) -> Result<Vec<TableColumn>, ReadError> {
        let table = self.entry;
        let mut names = HashSet::with_capacity(entries.len());
        let mut columns = Vec::with_capacity(entries.len());
        for (i, entry) in entries.into_iter().enumerate() {
            let fault = match entry.name.to_lowercase() {
                name if name.trim().is_empty() => Some("a column needs a name".to_owned()),
                name => (!names.insert(name))
                    .then(|| format!("duplicate column `{}` in table `{}`", entry.name, table.name)),
            };
            if let Some(fault) = fault {
                return Err(self.place(ReadError::new(fault), &format!("columns/{i}/name")));
            }
            columns.push(self.column(i, entry)?);
        }
        Ok(columns)
    }

    fn column(&mut self, position: usize, entry: ColumnEntry) -> Result<TableColumn, ReadError> {
        let name = &*entry.name;
        let column = TableColumn::of_type(name, &entry.data_type);
        let mut column = column.map_err(|error| self.place(error, &format!("columns/{position}/type")))?;
        let data_type = column.data_type;
        column.ndv = self.count(entry.ndv, name, "ndv");
        column.nulls = self.count(entry.nulls, name, "nulls");
        column.max_size = self.count(entry.max_size, name, "max_size");
        column.avg_size = entry.avg_size.and_then(|Real(size)| self.known(size, name, "avg_size"));

        let bound = |literal: &Option<Literal>, field: &str| match literal {
            Some(literal) if data_type.is_numeric() || literal.written() != "-1" => {
                self.value(literal, data_type, || format!("columns/{position}/{field}")).map(Some)
            }
            _ => Ok(None),
        };
        (column.min, column.max) = (bound(&entry.min, "min")?, bound(&entry.max, "max")?);
        forget_unknown_bounds(&mut column);

        let list = |written: Option<Vec<Literal>>, field: &str| {
            let value =
                |(i, literal)| self.value(literal, data_type, || format!("columns/{position}/{field}/{i}"));
            written.iter().flatten().enumerate().map(value).collect::<Result<_, _>>()
        };
        column.histogram = list(entry.histogram, "histogram")?;
        column.sample = list(entry.sample, "sample")?;
        column.hot_rows = list(entry.hot_rows, "hot_rows")?;
        column.packed = entry.packed.iter().flatten().map(packed).collect();
        for (i, (literal, rows)) in entry.most_common.iter().flatten().enumerate() {
            let value = self.value(literal, data_type, || format!("columns/{position}/most_common/{i}/0"))?;
            column.most_common.extend(self.count(Some(*rows), name, "most_common").map(|rows| (value, rows)));
        }
        column.most_common.sort_by_key(|&(_, rows)| std::cmp::Reverse(rows));
        Ok(column)
    }

    fn positions(&self, table: &Table, names: &[String], field: &str) -> Result<Vec<usize>, ReadError> {
        let mut positions = Vec::new();
        for (i, name) in names.iter().enumerate() {
            let place = |error: ReadError| self.place(error, &format!("{field}/{i}"));
            let position = table.column_position(name).map_err(|error| {
                let help =
                    error.help().unwrap_or_else(|| "list it in `columns` too, with its type".to_owned());
                place(ReadError::from(error).with_help(help))
            })?;
            if positions.contains(&position) {
                return Err(place(ReadError::new(format!("column `{name}` is listed twice"))));
            }
            positions.push(position);
        }
        Ok(positions)
    }

    fn partitions(&mut self, table: &Table) -> Result<Vec<Partition>, ReadError> {
        let types: Vec<_> = table.partition_columns.iter().map(|&i| table.columns[i].data_type).collect();
        let entries = self.entry.partitions.iter().flatten().enumerate();
        let partitions: Vec<_> =
            entries.map(|(i, entry)| self.partition(i, entry, &types)).collect::<Result<_, _>>()?;
        let mut seen = HashSet::with_capacity(partitions.len());
        match partitions.iter().position(|partition| !seen.insert(&partition.values)) {
            Some(i) => {
                let error = ReadError::new(format!("duplicate partition in table `{}`", table.name));
                Err(self.place(error, &format!("partitions/{i}/values")))
            }
            None => Ok(partitions),
        }
    }

    fn partition(
        &mut self,
        position: usize,
        entry: &PartitionEntry,
        types: &[DataType],
    ) -> Result<Partition, ReadError> {
        if entry.values.len() != types.len() {
            let (values, columns) = (entry.values.len(), types.len());
            let message = format!("the partition has {values} value(s) for {columns} partition column(s)");
            let help = "give one value for each name in `partition_columns`".to_owned();
            let error = ReadError::new(message).with_help(help);
            return Err(self.place(error, &format!("partitions/{position}/values")));
        }
        let values = entry.values.iter().zip(types).enumerate().map(|(i, (literal, &data_type))| {
            self.value(literal, data_type, || format!("partitions/{position}/values/{i}"))
        });
        let mut partition = Partition::new(values.collect::<Result<_, _>>()?);
        partition.rows = self.count(entry.rows, "", "a partition's rows");
        partition.bytes = self.size(entry.bytes, "", "a partition's bytes");
        partition.files = self.count(entry.files, "", "a partition's files");
        Ok(partition)
    }

    fn value(
        &self,
        literal: &Literal,
        data_type: DataType,
        field: impl FnOnce() -> String,
    ) -> Result<Value, ReadError> {
        literal.value(data_type).ok_or_else(|| {
            let help =
                data_type.is_temporal().then(|| r#"write "1995-03-15" or "1995-03-15 14:30:00""#.into());
            let error =
                ReadError::new(format!("{:.60} is not a value of type {data_type}", literal.written()));
            self.place(error.with_help(help), &field())
        })
    }

    fn count(&mut self, count: Option<Whole>, column: &str, field: &str) -> Option<u64> {
        let Whole(count) = count?;
        self.known(count as f64, column, field).and(count.try_into().ok())
    }

    fn size(&mut self, size: Option<Size>, column: &str, field: &str) -> Option<u64> {
        self.count(size.map(|Size(bytes)| Whole(bytes)), column, field)
    }

    /// The statistic unless it is negative, which only -1 may be.
    fn known(&mut self, statistic: f64, column: &str, field: &str) -> Option<f64> {
        if statistic < 0.0 && statistic != -1.0 {
            let fault = format!("{field} is negative ({statistic}), so it is treated as unknown");
            self.warnings.push(corrupt(&self.entry.name, column, &fault));
        }
        (statistic >= 0.0).then_some(statistic)
    }

    fn place(&self, error: impl Into<ReadError>, field: &str) -> ReadError {
        error.into().at(json::span(self.text, &format!("/tables/{}/{field}", self.position)))
    }
}

//! Random tables. Their rows are few and their statistics are large and unrelated: statistics may decide which
//! plan is made, but never whether it is right.

use fastrand::Rng;
use itertools::Itertools;
use planner_core::{Bucketing, Catalog, DataType, FileFormat, Partition, Table, TableColumn, Value};

use super::Choose;
use crate::rows::Data;

const DECIMAL: DataType = DataType::Decimal { precision: 9, scale: 2 };

/// Three tables of three numeric columns, some of them partitioned, without statistics.
pub fn tables(rng: &mut Rng) -> Catalog {
    use DataType::{BigInt, Double, Int, TinyInt};
    let table = |name| {
        let types = [Int, Int, Int, Int, BigInt, BigInt, TinyInt, DECIMAL, Double];
        let mut table =
            Table::new(name, ["k", "x", "y"].map(|name| TableColumn::new(name, rng.pick(&types))));
        if rng.percent(25) {
            table.partition_columns = rng.pick(&[vec![0], vec![2], vec![1, 2]]);
            let listed = if rng.percent(85) { 6 } else { 0 };
            let mut values =
                || table.partition_columns.iter().map(|&i| value(rng, &table.columns[i])).collect_vec();
            table.partitions = (0..listed).map(|_| values()).unique().map(Partition::new).collect();
        }
        table
    };
    ["a", "b", "c"].map(table).into_iter().collect()
}

/// The same tables with random statistics, some of them missing.
pub fn statistics(rng: &mut Rng, catalog: &Catalog) -> Catalog {
    let with_statistics = |table: &std::sync::Arc<Table>| {
        let mut table = Table::clone(table);
        let rows = magnitude(rng, 10);
        table.rows = rng.percent(92).then_some(rows);
        if rng.percent(35) {
            (table.files, table.bytes) = (Some(magnitude(rng, 2)), Some(rows * rng.u64(1..200)));
        }
        table.hosts = rng.percent(8).then(|| rng.u32(1..4));
        table.format = rng.pick(&[FileFormat::Text, FileFormat::Parquet]);
        table.bucketing = rng.percent(40).then(|| {
            let columns = rng.pick(&[vec![0], vec![0], vec![1], vec![0, 1]]);
            Bucketing::new(columns, rng.pick(&[8, 8, 16]), rng.pick(&["spark", "spark", "iceberg", "hive"]))
        });
        let partitions = table.partitions.len() as u64;
        for partition in &mut table.partitions {
            partition.rows = rng.percent(90).then_some(rows / partitions);
        }
        for column in &mut table.columns {
            column.ndv = rng.percent(90).then(|| magnitude(rng, 10).min(rows));
            column.nulls = rng.percent(60).then(|| rng.pick(&[0, rows / 20, rows / 2]));
            if rng.percent(30) {
                (column.min, column.max) =
                    (Some(Value::Integer(rng.i64(0..3))), Some(Value::Integer(rng.i64(2..99))));
            }
        }
        table
    };
    catalog.tables().iter().map(with_statistics).collect()
}

fn magnitude(rng: &mut Rng, digits: u32) -> u64 {
    10f64.powf(rng.f64() * f64::from(digits)) as u64
}

/// Up to eight rows for each table, with many NULLs and duplicates. Each row is of one of the listed partitions.
pub fn data(rng: &mut Rng, catalog: &Catalog) -> Data {
    let rows_of = |table: &std::sync::Arc<Table>| {
        let count = if rng.percent(4) { 0 } else { rng.usize(2..=8) };
        let row = |_| {
            let mut row = table.columns.iter().map(|column| value(rng, column)).collect_vec();
            if let Some(partition) = rng.choice(&table.partitions) {
                table
                    .partition_columns
                    .iter()
                    .zip(&partition.values)
                    .for_each(|(&i, value)| row[i] = value.clone());
            }
            row
        };
        (table.name.clone(), (0..count).map(row).collect())
    };
    catalog.tables().iter().map(rows_of).collect()
}

fn value(rng: &mut Rng, column: &TableColumn) -> Value {
    let value = match rng.u32(..100) {
        0..20 => Value::Null,
        20..28 if !column.data_type.is_integer() => Value::Float(1.5),
        _ => Value::Integer(rng.pick(&[0, 1, 1, 2, 2, 3])),
    };
    value.cast(column.data_type).expect("a small number fits every type of the tests")
}

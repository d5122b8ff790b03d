//! The rows and ranges that a scan reads.

use planner_core::plan::{Basis, Scan};
use planner_core::{FileFormat, Partition, QueryOptions, Table};

use super::columns::average_size;
use super::{Rows, round};

const DEFAULT_BLOCK_SIZE: u64 = 128 << 20;

/// What a recorded row count is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowCount {
    /// It can be used.
    Good(u64),
    /// There is none.
    Missing,
    /// It is 0, although there is data.
    Corrupt,
}

impl RowCount {
    fn new(rows: Option<u64>, bytes: Option<u64>) -> Self {
        match (rows, bytes) {
            (None, _) => Self::Missing,
            (Some(0), Some(1..)) => Self::Corrupt,
            (Some(rows), _) => Self::Good(rows),
        }
    }

    pub(crate) fn of_table(table: &Table) -> Self {
        Self::new(table.rows, table.bytes)
    }

    /// The count of what a scan reads: the partitions' if they all have one, else the whole table's.
    pub fn of_scan(scan: &Scan) -> Self {
        let table = &scan.source.table;
        if scan.extent.bytes == Some(0) || scan.extent.files == Some(0) {
            return Self::Good(0);
        }
        let mut sum = (!table.partitions.is_empty()).then_some(0u64);
        for partition in selected(scan) {
            match Self::new(partition.rows, partition.bytes) {
                Self::Good(rows) => sum = sum.map(|sum| sum.saturating_add(rows)),
                Self::Missing => sum = None,
                Self::Corrupt => return Self::Corrupt,
            }
        }
        sum.map_or_else(
            || Self::of_table(table),
            |sum| Self::new(Some(sum), scan.extent.bytes.filter(|_| scan.extent.partitions.is_none())),
        )
    }
}

fn selected(scan: &Scan) -> impl Iterator<Item = &Partition> {
    let all = &scan.source.table.partitions[..];
    let kept =
        scan.extent.partitions.iter().flat_map(|kept| kept.iter().filter_map(|&position| all.get(position)));
    kept.chain(if scan.extent.partitions.is_none() { all } else { &[] })
}

/// The rows that a scan reads, after partition pruning and before its other predicates.
pub(crate) fn input_rows(scan: &Scan, options: &QueryOptions) -> Rows {
    let table = &scan.source.table;
    if let (true, Some(rows @ 1..), Some(total @ 1..), Some(bytes @ 1..)) =
        (options.enable_stats_extrapolation, table.rows, table.bytes, scan.extent.bytes)
    {
        return Rows::by(
            "extrapolated from the bytes read",
            Some(round(bytes as f64 * (rows as f64 / total as f64)).max(1.0)),
        );
    }
    match RowCount::of_scan(scan) {
        RowCount::Good(rows) => {
            Rows::by("the recorded row count", Some(rows as f64)).with_basis(Basis::Catalog)
        }
        _ if scan.row_count_hint.is_some() => {
            Rows::by("its TABLE_NUM_ROWS hint", scan.row_count_hint.map(|rows| rows as f64))
                .with_basis(Basis::Observed)
        }
        _ if options.disable_hdfs_num_rows_estimate => {
            Rows::by("no usable row count", table.rows.map(|rows| rows as f64)).with_basis(Basis::Guess)
        }
        _ => match rows_from_bytes(scan) {
            None => Rows::by("no row count and no file size", None),
            rows => Rows::by("guessed from the size of its files", rows).with_basis(Basis::Guess),
        },
    }
}

fn rows_from_bytes(scan: &Scan) -> Option<f64> {
    let table = &scan.source.table;
    let expansion = match table.format {
        FileFormat::Compressed => 3.58,
        FileFormat::Parquet | FileFormat::Orc => 4.97,
        _ => 1.0,
    };
    let equal_share = scan.extent.bytes.map(|bytes| bytes as f64 / selected(scan).count().max(1) as f64);
    let (mut counted, mut bytes) =
        (0.0, if table.partitions.is_empty() { round(equal_share? * expansion) } else { 0.0 });
    for partition in selected(scan) {
        match partition.rows {
            Some(rows @ 1..) => counted += rows as f64,
            _ => bytes += round(partition.bytes.map(|bytes| bytes as f64).or(equal_share)? * expansion),
        }
    }
    let width: f32 =
        table.columns.iter().map(|c| average_size(c.data_type, c.avg_size.map(|size| size as f32))).sum();
    Some(counted + round(bytes / f64::from(width.max(1.0))))
}

/// The pieces of work in a scan, taking its files to be of equal size; `None` if nothing is known of them.
pub fn scan_ranges(scan: &Scan, options: &QueryOptions) -> Option<u64> {
    let block = scan.source.table.block_size.unwrap_or(DEFAULT_BLOCK_SIZE).max(1);
    let longest = Some(options.max_scan_range_length).filter(|&length| length > 0).unwrap_or(block);
    let ranges_in = |bytes: u64| bytes / block * block.div_ceil(longest) + (bytes % block).div_ceil(longest);
    Some(match (scan.extent.files, scan.extent.bytes) {
        (None, None) => return None,
        (Some(0), _) => 0,
        (Some(files), None) => files,
        (Some(files), _) if scan.reads_footers => files,
        (None, Some(bytes)) => ranges_in(bytes),
        (Some(files), Some(bytes)) => files.saturating_mul(ranges_in(bytes.div_ceil(files))),
    })
}

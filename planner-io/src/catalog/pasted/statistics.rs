//! Reads the figures in a listing.

use planner_core::internal::parse_bytes;
use planner_core::plan::{Warning, WarningCode};
use planner_core::{FileFormat, TableColumn};

use super::draft::typed_column;
use super::listing::{HBASE_ROWS, Listing, Row};
use crate::ReadError;
use crate::catalog::check::{corrupt, forget_unknown_bounds};
use crate::catalog::file::file_format;
use crate::catalog::literal::parse_value;

/// What `SHOW TABLE STATS` says.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Sizes {
    pub total: Size,
    pub format: Option<FileFormat>,
    pub partition_columns: Vec<String>,
    /// Empty unless all are listed.
    pub partitions: Vec<(Vec<String>, Size)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Size {
    pub rows: Option<u64>,
    pub files: Option<u64>,
    pub bytes: Option<u64>,
}

pub(super) fn sizes(listing: &Listing, table: &str, warnings: &mut Vec<Warning>) -> Result<Sizes, ReadError> {
    let mut reader = Reader { listing, table, warnings };
    if listing.position(HBASE_ROWS).is_some() {
        return reader.hbase_sizes();
    }
    let before_rows = 0..listing.position("#Rows").unwrap_or(0);
    // A grid's row numbers have no title.
    let keys: Vec<usize> = before_rows.filter(|&i| !listing.titles[i].is_empty()).collect();
    let mut sizes = Sizes::default();
    let mut entries: Vec<(Vec<String>, Size)> = Vec::new();
    for row in listing.rows.iter().take_while(|row| is_whole(listing, row, "Size")) {
        let values = keys.iter().map(|&i| row.cells.get(i).copied().unwrap_or("").to_owned()).collect();
        let (rows, files) = (reader.count(row, "#Rows")?, reader.count(row, "#Files")?);
        entries.push((values, Size { rows, files, bytes: reader.bytes(row)? }));
        sizes.format = sizes.format.or_else(|| file_format(reader.cell(row, "Format")?));
    }
    sizes.partition_columns = keys.iter().map(|&i| listing.titles[i].to_owned()).collect();

    let is_total = |(values, _): &mut (Vec<String>, Size)| {
        values.first().is_none_or(|key| key.eq_ignore_ascii_case("total"))
    };
    let Some((_, total)) = entries.pop_if(is_total) else {
        let extent = format!("is cut off after {} rows, before the table's total", entries.len());
        reader.cut_off(&format!("{extent}, so the table's rows, size and partitions are unknown"));
        return Ok(sizes);
    };
    sizes.total = total;
    let listed_files = entries.iter().try_fold(0u64, |sum, (_, size)| sum.checked_add(size.files?));
    if !keys.is_empty()
        && listed_files.zip(total.files).map_or(listing.is_cut_off, |(listed, all)| listed != all)
    {
        reader.cut_off(
            "is cut off in the middle: its partitions do not add up to its total, which alone is used",
        );
    } else if !keys.is_empty() {
        sizes.partitions = entries;
    }
    Ok(sizes)
}

pub(super) fn columns(
    listing: &Listing,
    table: &str,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<TableColumn>, ReadError> {
    let mut reader = Reader { listing, table, warnings };
    let (mut columns, mut is_cut_off) = (Vec::new(), listing.is_cut_off || listing.rows.is_empty());
    for row in &listing.rows {
        if is_whole(listing, row, "Avg Size") {
            columns.extend(reader.column(row)?);
        } else {
            is_cut_off = true;
        }
    }
    if is_cut_off {
        reader.cut_off(&format!("is cut off after {} columns, so others may be missing", columns.len()));
    }
    Ok(columns)
}

/// Whether the row reaches as far as the last title that is needed.
fn is_whole(listing: &Listing, row: &Row, last_needed: &str) -> bool {
    let last = listing.position(last_needed).unwrap_or(listing.titles.len() - 1);
    row.cells.len() >= listing.titles.len().min(last + 2)
}

struct Reader<'a> {
    listing: &'a Listing<'a>,
    table: &'a str,
    warnings: &'a mut Vec<Warning>,
}

impl<'a> Reader<'a> {
    /// Regions are no partitions, so only their total counts. A single region has none below it.
    fn hbase_sizes(&mut self) -> Result<Sizes, ReadError> {
        let listing = self.listing;
        let is_total = |row: &&Row| {
            row.cells.first() == Some(&"Total") || listing.rows.len() == 1 && !listing.is_cut_off
        };
        let Some(row) = listing.rows.last().filter(is_total).filter(|row| is_whole(listing, row, "Size"))
        else {
            self.cut_off("is cut off before the table's total, so the table's rows and size are unknown");
            return Ok(Sizes::default());
        };
        let total = Size { rows: self.count(row, HBASE_ROWS)?, files: None, bytes: self.bytes(row)? };
        Ok(Sizes { total, ..Sizes::default() })
    }

    fn column(&mut self, row: &Row<'a>) -> Result<Option<TableColumn>, ReadError> {
        // The type of a nested column runs over several rows.
        let Some(name) = self.cell(row, "Column") else { return Ok(None) };
        let column = typed_column(name, self.cell(row, "Type").unwrap_or(""));
        let mut column = column.map_err(|error| error.at(row.span.clone()))?;
        column.ndv = self.count(row, "#Distinct Values")?;
        column.nulls = self.count(row, "#Nulls")?;
        if column.data_type.is_text() {
            column.max_size = self.count(row, "Max Size")?;
            column.avg_size = self.number(row, "Avg Size", |_| true)?;
        } else {
            let bound = |title| parse_value(self.cell(row, title)?, column.data_type);
            (column.min, column.max) = (bound("Min"), bound("Max"));
            forget_unknown_bounds(&mut column);
        }
        Ok(Some(column))
    }

    fn cell(&self, row: &Row<'a>, title: &str) -> Option<&'a str> {
        row.cells
            .get(self.listing.position(title)?)
            .copied()
            .filter(|cell| !cell.is_empty() && *cell != "NULL")
    }

    fn count(&mut self, row: &Row<'a>, title: &str) -> Result<Option<u64>, ReadError> {
        Ok(self.number(row, title, |number| number.fract() == 0.0)?.map(|count| count as u64))
    }

    fn number(
        &mut self,
        row: &Row<'a>,
        title: &str,
        is_valid: fn(f64) -> bool,
    ) -> Result<Option<f64>, ReadError> {
        let Some(cell) = self.cell(row, title) else { return Ok(None) };
        let number =
            cell.parse().ok().filter(|&number: &f64| number.abs() < i64::MAX as f64 && is_valid(number));
        let number = number.ok_or_else(|| unreadable(row, title, cell, "a plain number, such as 1500000"))?;
        if number < 0.0 && number != -1.0 {
            let fault = format!("{title} is negative ({cell}), so it is treated as unknown");
            self.warnings.push(corrupt(self.table, self.cell(row, "Column").unwrap_or(""), &fault));
        }
        Ok((number >= 0.0).then_some(number))
    }

    fn bytes(&self, row: &Row<'a>) -> Result<Option<u64>, ReadError> {
        let Some(cell) = self.cell(row, "Size").filter(|cell| !cell.starts_with("-1")) else {
            return Ok(None);
        };
        // Impala always prints the unit, so a size without one has lost it.
        let bytes = parse_bytes(cell).filter(|_| cell.ends_with(['B', 'b']));
        bytes.map(Some).ok_or_else(|| unreadable(row, "Size", cell, "a size with its unit, such as 162.56MB"))
    }

    fn cut_off(&mut self, fault: &str) {
        let message = format!("`{} {}` {fault}; paste all of it", self.listing.kind.command(), self.table);
        self.warnings.push(Warning::new(WarningCode::MissingStats, message));
    }
}

fn unreadable(row: &Row, title: &str, cell: &str, expected: &str) -> ReadError {
    ReadError::new(format!("cannot read `{cell:.60}` under `{title}`"))
        .at(row.span.clone())
        .with_help(format!("expected {expected}"))
}

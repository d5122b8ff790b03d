//! Finds the tables of a large catalog file without parsing them, so that a query pays only for those that it names.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use memchr::{memchr_iter, memchr2, memchr3};
use planner_core::plan::Warning;
use planner_core::{Catalog, Table, TableColumn, Value};

use super::check::check_lists;
use super::literal::parse_list;
use super::read::{read_plain, read_whole};
use crate::ReadError;
use crate::json::string_end;

/// A smaller file is quick to read, and may have been typed, so all of it is checked.
const MIN_INDEXED_BYTES: usize = 256 << 10;
/// The lists that only the refined estimator reads. They are most of a large file.
const SAMPLES: [(&str, Option<Field>); 5] = [
    ("sample", Some(|column| &mut column.sample)),
    ("hot_rows", Some(|column| &mut column.hot_rows)),
    ("histogram", Some(|column| &mut column.histogram)),
    ("packed", None),
    ("groups", None),
];

/// Where a column keeps a list of its values.
type Field = fn(&mut TableColumn) -> &mut Vec<Value>;

/// Where a catalog's text has one of its tables.
#[derive(Clone, Debug, Default)]
pub struct TableSpan {
    name: String,
    span: Range<usize>,
    samples: Vec<ListSpan>,
}

/// Where it has the items of a list in [`SAMPLES`].
#[derive(Clone, Debug)]
struct ListSpan {
    items: Range<usize>,
    /// The position of its column, and its place there, if it lists values.
    values: Option<(usize, Field)>,
}

impl TableSpan {
    /// The table's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Reads the table from the text that was indexed, with or without its samples and histograms.
    pub fn read(&self, text: &str, with_samples: bool) -> Result<(Table, Vec<Warning>), ReadError> {
        if let Some(read) = self.read_plain(text, with_samples) {
            return Ok(read);
        }
        // Only the whole text gives an error its right place.
        let alone = as_catalog(text.get(self.span.clone()));
        self.pick(read_whole(&alone).or_else(|_| read_whole(text))?)
    }

    /// Lists of values are parsed apart from the rest, once their type is known. `None` if the table has a fault, or
    /// a comment, which may hide a list or a column.
    fn read_plain(&self, text: &str, with_samples: bool) -> Option<(Table, Vec<Warning>)> {
        let skipped = self.samples.iter().filter(|list| !with_samples || list.values.is_some());
        let skipped = skipped.flat_map(|list| [list.items.start, list.items.end]);
        let ends = [self.span.start].into_iter().chain(skipped).chain([self.span.end]);
        let alone = as_catalog(ends.tuples().filter_map(|(start, end)| text.get(start..end)));
        let (mut table, mut warnings) = self.pick(read_plain(&alone).ok()?).ok()?;
        if with_samples {
            for (items, (position, field)) in
                self.samples.iter().filter_map(|it| Some((&it.items, it.values?)))
            {
                let column = table.columns.get_mut(position)?;
                *field(column) = parse_list(text.get(items.clone())?, column.data_type)?;
            }
            check_lists(&mut table, &mut warnings);
        }
        Some((table, warnings))
    }

    fn pick(&self, (catalog, warnings): (Catalog, Vec<Warning>)) -> Result<(Table, Vec<Warning>), ReadError> {
        let table = catalog.table(&self.name)?.clone();
        drop(catalog);
        Ok((Arc::unwrap_or_clone(table), warnings))
    }
}

/// A catalog of the one table that has these pieces.
fn as_catalog<'a>(pieces: impl IntoIterator<Item = &'a str>) -> String {
    [r#"{"tables": ["#].into_iter().chain(pieces).chain(["]}"]).collect_vec().concat()
}

/// The tables of a catalog's text; `None` if it is small or malformed, and so best left to [`read_catalog`].
pub fn index_catalog(text: &str) -> Option<Vec<TableSpan>> {
    let mut tables = (text.len() > MIN_INDEXED_BYTES).then(|| table_spans(text))??;
    // With the tables cut down to their names, the rest of the file is checked as usual.
    let (mut outline, mut copied) = (String::new(), 0);
    for TableSpan { name, span, .. } in &tables {
        outline.extend([&text[copied..span.start], r#"{"columns": [], "name": "#, name, "}"]);
        copied = span.end;
    }
    let (names, _) = read_whole(&(outline + &text[copied..])).ok()?;
    tables.iter_mut().zip(names.names()).for_each(|(table, name)| table.name = name.to_owned());
    (names.names().count() == tables.len()).then_some(tables)
}

/// Reads a catalog from JSON. Each impossible statistic is named in a warning.
///
/// ```
/// let text = r#"{"tables": [{"name": "t", "rows": 1e6, "columns": [{"name": "k", "type": "INT"}]}]}"#;
/// let (catalog, warnings) = planner_io::read_catalog(text)?;
/// assert_eq!(catalog.table("T")?.rows, Some(1_000_000));
/// assert!(warnings.is_empty());
/// # Ok::<(), planner_io::ReadError>(())
/// ```
pub fn read_catalog(text: &str) -> Result<(Catalog, Vec<Warning>), ReadError> {
    read_tables(text, true)
}

/// As [`read_catalog`], but it may leave out samples, hot rows and histograms.
pub fn skim_catalog(text: &str) -> Result<(Catalog, Vec<Warning>), ReadError> {
    read_tables(text, false)
}

fn read_tables(text: &str, with_samples: bool) -> Result<(Catalog, Vec<Warning>), ReadError> {
    let read = |index: Vec<TableSpan>| index.iter().map(|it| it.read_plain(text, with_samples)).collect();
    let tables: Option<(Vec<_>, Vec<_>)> = index_catalog(text).and_then(read);
    tables.map_or_else(
        || read_whole(text),
        |(tables, warnings)| Ok((tables.into_iter().collect(), warnings.concat())),
    )
}

/// The objects inside the outermost one. Their names are still JSON strings.
fn table_spans(text: &str) -> Option<Vec<TableSpan>> {
    const TABLE_DEPTH: usize = 2;
    let (bytes, mut tables, mut at, mut depth) = (text.as_bytes(), Vec::<TableSpan>::new(), 0, 0usize);
    // The columns that have begun, while they are being listed.
    let mut columns = None::<usize>;
    while let Some(start) = memchr3(b'"', b'{', b'}', &bytes[at..]).map(|skipped| at + skipped) {
        at = start + 1;
        match bytes[start] {
            b'{' => {
                depth += 1;
                columns = columns.map(|count| count + usize::from(depth == TABLE_DEPTH + 1));
                tables
                    .extend((depth == TABLE_DEPTH).then(|| TableSpan { span: start..at, ..<_>::default() }));
            }
            b'}' => {
                if depth == TABLE_DEPTH {
                    tables.last_mut()?.span.end = at;
                }
                depth = depth.checked_sub(1)?;
            }
            _ => {
                at = string_end(bytes, start);
                let Some(value) = text[at..].trim_start().strip_prefix(':').map(str::trim_start) else {
                    continue;
                };
                let (field, value_start) = (&text[start + 1..at - 1], text.len() - value.len());
                if depth == TABLE_DEPTH {
                    columns = field.eq_ignore_ascii_case("columns").then_some(0);
                }
                if depth == TABLE_DEPTH && field.eq_ignore_ascii_case("name") {
                    // A second name is in a comment, or else an error.
                    let table = tables.last_mut().filter(|table| table.name.is_empty())?;
                    table.name = text.get(value_start..string_end(bytes, value_start))?.to_owned();
                } else if depth > TABLE_DEPTH
                    && value.starts_with('[')
                    && let Some(&(_, place)) = SAMPLES.iter().find(|it| it.0 == field)
                {
                    at = closing_bracket(bytes, value_start + 1)?;
                    let values =
                        if let Some(place) = place { Some((columns?.checked_sub(1)?, place)) } else { None };
                    tables.last_mut()?.samples.push(ListSpan { items: value_start + 1..at, values });
                }
            }
        }
    }
    (depth == 0).then_some(tables)
}

/// The end of a list of numbers and strings. A bracket after an odd number of quotes is in a string.
fn closing_bracket(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        let found = at + memchr2(b']', b'\\', &bytes[at..])?;
        if memchr_iter(b'"', &bytes[at..found]).count().is_multiple_of(2) {
            return Some(found);
        }
        at = string_end(bytes, found - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A catalog of `a` and of this table, with enough blanks to be indexed.
    fn large(table: &str) -> String {
        let column = r#"{"name": "s", "type": "STRING", "sample": ["]", "\"]", "\\", "}"], "ndv": 4}"#;
        let blanks = " ".repeat(MIN_INDEXED_BYTES);
        format!(r#"{{"tables": [{{"columns": [{column}], "Name" : "\u0061"}},{blanks}{table}]}}"#)
    }

    #[test]
    fn each_table_reads_as_it_does_in_the_whole_file() {
        let text = large(
            r#"{"name": "name", /* a remark */ "keys": [["name"]], "columns": [{"name": "name", "type": "INT"}]}"#,
        );
        let index = index_catalog(&text).unwrap();
        let tables: Catalog = index.iter().map(|table| table.read(&text, true).unwrap().0).collect();
        assert_eq!(tables, read_whole(&text).unwrap().0);
        let skimmed = &index[0].read(&text, false).unwrap().0.columns[0];
        assert_eq!((skimmed.sample.len(), skimmed.ndv), (0, Some(4)));
    }

    #[test]
    fn a_list_goes_to_its_own_column_and_not_from_a_comment() {
        let [x, y] = ["x", "y"].map(|name| format!(r#"{{"name": "{name}", "type": "INT""#));
        for columns in [
            format!(r#"{x}}}, {y}, "sample": [2], "histogram": [3, 1]}}"#),
            format!(r#"/* {x}}}, */ {y}, "sample": [2]}}, {x}}}"#),
            format!(r#"{x} /* , "sample": [1] */}}"#),
            format!(r#"{x}, "sample": [1]}}, {y}, "sample": [2, 3]}}"#),
            format!(r#"{x}, "sample": [1 /* , 2 */]}}"#),
        ] {
            let text = large(&format!(r#"{{"name": "b", "columns": [{columns}]}}"#));
            let (catalog, warnings) = read_whole(&text).unwrap();
            let indexed = index_catalog(&text).unwrap()[1].read(&text, true).unwrap();
            assert_eq!(indexed, (Table::clone(catalog.table("b").unwrap()), warnings), "{columns}");
        }
    }

    #[test]
    fn an_error_is_its_own_tables_alone_and_keeps_its_place() {
        let text = large(r#"{"name": "b", "rows": 1.5, "columns": []}"#);
        let index = index_catalog(&text).unwrap();
        assert!(index[0].read(&text, true).is_ok());
        assert_eq!(index[1].read(&text, true).unwrap_err().span, read_whole(&text).unwrap_err().span);
    }

    #[test]
    fn a_file_whose_tables_are_in_doubt_is_not_indexed() {
        for table in [
            r#"{"name": "A", "columns": []}"#,
            r#"{/* "name": "old", */ "name": "b", "columns": []}"#,
            r#"/* {"name": "old", "columns": []}, */ {"name": "b", "columns": []}"#,
            r#"{"name": "b", "columns": [] /* a " */}"#,
            r#"{"columns": []}"#,
            r#"{"name": "b", "columns": []"#,
        ] {
            assert!(index_catalog(&large(table)).is_none(), "{table}");
        }
    }
}

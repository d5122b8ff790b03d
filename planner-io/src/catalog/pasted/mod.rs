//! Makes a catalog from text: Impala's `SHOW TABLE STATS` and `SHOW COLUMN STATS`, Spark's `DESCRIBE`, and
//! `CREATE TABLE`.
//!
//! [`listing`] cuts the text into rows and cells, which [`statistics`] reads; [`definition`] reads the
//! statements, and [`describe`] Spark's output. What they say of each table is gathered in a [`draft`].

mod definition;
mod describe;
mod draft;
mod line;
mod listing;
mod statistics;
mod storage;
mod tokens;

use itertools::Itertools;
use planner_core::Catalog;
use planner_core::internal::same_name;
use planner_core::plan::Warning;
use rustc_hash::FxHashMap;

use self::describe::Description;
use self::draft::Draft;
use self::listing::{Kind, Listing};
use super::check::{check_table, ignored};
use super::read::MAX_CATALOG_BYTES;
use crate::ReadError;

/// Gathers what one or more pasted texts say about tables: `SHOW TABLE STATS`, `SHOW PARTITIONS` and
/// `SHOW COLUMN STATS` as Impala's shell prints them, Spark's `DESCRIBE EXTENDED` of tables and columns, and
/// `CREATE TABLE` statements.
///
/// ```
/// let mut pasted = planner_io::PastedTables::default();
/// pasted.add("CREATE TABLE orders (id BIGINT, note STRING)", None)?;
/// pasted.add("show table stats orders;\n#Rows\t#Files\tSize\n1500000\t2\t162.56MB", None)?;
/// let (catalog, _warnings) = pasted.finish();
/// assert_eq!(catalog.table("orders")?.rows, Some(1_500_000));
/// # Ok::<(), planner_io::ReadError>(())
/// ```
#[derive(Debug, Default)]
pub struct PastedTables {
    drafts: Vec<Draft>,
    /// Positions in `drafts`, by the name without its database, in lower case.
    namesakes: FxHashMap<String, Vec<usize>>,
    warnings: Vec<Warning>,
}

impl PastedTables {
    /// Whether `text` has Spark's JSON about a table, which is for [`Self::add`] and is no catalog file.
    pub fn has_json(text: &str) -> bool {
        describe::is_json_description(text)
    }

    /// Reads one text. If it has listings but no commands that name their table, that table is `fallback_name`.
    pub fn add(&mut self, text: &str, fallback_name: Option<&str>) -> Result<(), ReadError> {
        if text.len() > MAX_CATALOG_BYTES {
            return Err(ReadError::new(format!("the file is past the limit of {MAX_CATALOG_BYTES} bytes")));
        }
        let definitions = definition::read_all(text, &mut self.warnings)?;
        let listings = listing::find_all(text, &mut self.warnings)?;
        let only_defined = if let [only] = &definitions[..] { Some(only.name.clone()) } else { None };
        let fallback_name = only_defined.as_deref().or(fallback_name);
        let descriptions = describe::read_all(text, fallback_name, &mut self.warnings)?;
        if definitions.is_empty() && listings.is_empty() && descriptions.is_empty() {
            let help = "paste the output of DESCRIBE EXTENDED, SHOW TABLE STATS or SHOW COLUMN STATS, or a \
                        CREATE TABLE statement; data files must be Parquet";
            return Err(
                ReadError::new("found no statistics and no table definitions").with_help(help.to_owned())
            );
        }
        // Two listings of one kind are of two tables.
        let is_one_unnamed_table = listings.iter().all(|listing| listing.table.is_none())
            && listings.iter().map(|listing| listing.kind).all_unique();
        let fallback_name = fallback_name.filter(|_| is_one_unnamed_table);

        for table in definitions {
            let position = self.position(&table.name);
            self.drafts[position].define(table, &mut self.warnings);
        }
        for description in descriptions {
            match description {
                Description::Table(table) => {
                    let position = self.position(&table.name);
                    self.drafts[position].describe(table, &mut self.warnings);
                }
                Description::Column(table, column) => {
                    let position = self.position(&table);
                    self.drafts[position].describe_column(column);
                }
            }
        }
        for listing in &listings {
            self.add_listing(listing, fallback_name)?;
        }
        Ok(())
    }

    /// The tables, with a warning for each thing that was cut off, passed over or impossible.
    pub fn finish(mut self) -> (Catalog, Vec<Warning>) {
        let mut catalog = Catalog::default();
        for draft in self.drafts {
            let mut table = draft.finish(&mut self.warnings);
            check_table(&mut table, &mut self.warnings);
            catalog.insert(table);
        }
        // The shell echoes each statement, so one fault can be met twice.
        self.warnings.dedup();
        (catalog, self.warnings)
    }

    fn add_listing(&mut self, listing: &Listing, fallback_name: Option<&str>) -> Result<(), ReadError> {
        let name = listing.table.as_deref().or(fallback_name).ok_or_else(|| {
            ReadError::new("nothing says which table this listing describes")
                .at(listing.span.clone())
                .with_help(format!("put the line `{} NAME;` above it", listing.kind.command()))
        })?;
        if listing.table.is_none() {
            let command = listing.kind.command();
            self.warnings
                .push(ignored(format!("a listing has no `{command}` above it; it is taken for `{name}`")));
        }
        let position = self.position(name);
        let (draft, warnings) = (&mut self.drafts[position], &mut self.warnings);
        match listing.kind {
            Kind::Table => draft.set_sizes(statistics::sizes(listing, name, warnings)?, warnings),
            Kind::Columns => draft.set_columns(statistics::columns(listing, name, warnings)?, warnings),
        }
        Ok(())
    }

    /// The draft of the table, which is made if there is none. `orders` and `db.orders` are one table.
    fn position(&mut self, name: &str) -> usize {
        // Spark's own name for its only catalog, which queries leave out.
        let name = name.strip_prefix("spark_catalog.").unwrap_or(name);
        let short_name = name.rsplit('.').next().unwrap_or(name);
        let namesakes = self.namesakes.entry(short_name.to_lowercase()).or_default();
        let is_same = |other: &str| other.rsplit('.').zip(name.rsplit('.')).all(|(a, b)| same_name(a, b));
        let position =
            namesakes.iter().rev().copied().find(|&i| is_same(&self.drafts[i].name)).unwrap_or_else(|| {
                namesakes.push(self.drafts.len());
                self.drafts.push(Draft::default());
                self.drafts.len() - 1
            });
        let known = &mut self.drafts[position].name;
        if known.len() < name.len() {
            name.clone_into(known);
        }
        position
    }
}

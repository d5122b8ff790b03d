//! Finds the columns that can be joined: a key, and the foreign keys that refer to it.
//!
//! Parquet records no foreign keys, so the values tell, and names break ties. A wrong guess costs precision but
//! adds no bias, since it only decides which rows are more likely to be sampled.

use std::collections::BTreeMap;

use itertools::Itertools;
use planner_core::{DataType, Table, TableColumn, Value};

use super::distinct::MinHash;
use super::summary::ALL_VALUES;

/// A foreign key has at least this fraction of its values in the key that it refers to.
const MIN_CONTAINMENT: f64 = 0.8;
/// A column is compared with so many keys, those that fit it most tightly, so that time stays linear.
const MAX_KEYS_TRIED: usize = 64;
/// Columns that refer to no key need so many values to be taken for identifiers.
const MIN_IDENTIFIERS: u64 = 2_000;
const ID_SUFFIXES: [&str; 7] = ["id", "key", "sk", "no", "num", "number", "code"];

/// The position of a table, and that of one of its columns.
pub(super) type ColumnId = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Integer,
    Date,
    Text,
}

struct Candidate<'a> {
    id: ColumnId,
    table: &'a Table,
    column: &'a TableColumn,
    hashes: &'a MinHash,
    kind: Kind,
    /// A key's greatest value, or the 90th percentile of another column's distinct ones; for text, their number.
    extent: f64,
}

/// Whether a column's type and statistics let it be a join key that is worth sampling by.
pub(super) fn is_candidate(column: &TableColumn) -> bool {
    kind(column).is_some() && column.ndv > Some(ALL_VALUES) && !column.sample.is_empty()
}

fn kind(column: &TableColumn) -> Option<Kind> {
    match column.data_type {
        DataType::Date => Some(Kind::Date),
        other if other.is_integer() => Some(Kind::Integer),
        other => other.is_text().then_some(Kind::Text),
    }
}

pub(super) fn is_key(table: &Table, position: usize) -> bool {
    table.keys.iter().any(|key| key[..] == [position])
}

/// The domains with several columns, each led by the column that holds the others' values.
pub(super) fn find(tables: &[Table], hashes: &BTreeMap<ColumnId, MinHash>) -> Vec<Vec<ColumnId>> {
    let candidates = hashes.iter().filter_map(|(&id, hashes)| Candidate::new(id, &tables[id.0], hashes));
    let (mut keys, others): (Vec<_>, Vec<_>) = candidates.partition(|it| is_key(it.table, it.id.1));
    // Where names mark the identifiers, as in `user_id` and `playerID`, the other numbers are amounts.
    let is_marked =
        |column: &TableColumn| ID_SUFFIXES.iter().any(|suffix| stem(&column.name).ends_with(suffix));
    let marks_ids = tables.iter().map(|table| table.columns.iter().any(is_marked)).collect_vec();
    let is_amount = |it: &Candidate| it.kind == Kind::Integer && marks_ids[it.id.0] && !is_marked(it.column);
    keys.sort_by(|a, b| a.kind.cmp(&b.kind).then(a.extent.total_cmp(&b.extent)));
    let (mut domains, mut namesakes) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for column in &others {
        match column.referred_key(&keys).filter(|key| !is_amount(column) || column.is_named_after(key)) {
            Some(key) => domains.entry(key.id).or_default().push(column.id),
            None if column.column.ndv >= Some(MIN_IDENTIFIERS) && !is_amount(column) => {
                namesakes.entry((column.kind, stem(&column.column.name))).or_default().push(column);
            }
            None => {}
        }
    }
    // Sales and returns share their ticket numbers, though no table has one row for each.
    for columns in namesakes.values() {
        let Some(widest) = columns.iter().max_by_key(|it| it.column.ndv) else { continue };
        let inside = columns.iter().filter(|it| it.id != widest.id && it.containment(widest).is_some());
        inside.for_each(|it| domains.entry(widest.id).or_default().push(it.id));
    }
    domains.into_iter().map(|(first, others)| [vec![first], others].concat()).collect()
}

impl<'a> Candidate<'a> {
    fn new(id: ColumnId, table: &'a Table, hashes: &'a MinHash) -> Option<Self> {
        let column = table.columns.get(id.1).filter(|column| is_candidate(column))?;
        let kind = kind(column)?;
        let extent = match kind {
            Kind::Text => column.ndv? as f64 * if is_key(table, id.1) { 1.0 } else { MIN_CONTAINMENT },
            _ if is_key(table, id.1) => column.max.as_ref()?.as_f64()?,
            _ => {
                let values = column.sample.iter().filter_map(Value::as_f64).sorted_by(f64::total_cmp);
                let values = values.dedup().collect_vec();
                *values.get(values.len() * 9 / 10)?
            }
        };
        Some(Self { id, table, column, hashes, kind, extent })
    }

    /// Of the keys that hold its values: one that it is named after, else one that holds all, else the tightest.
    fn referred_key<'k>(&self, keys: &'k [Self]) -> Option<&'k Self> {
        let first = keys.partition_point(|key| (key.kind, key.extent) < (self.kind, self.extent));
        let tried = keys[first..].iter().take_while(|key| key.kind == self.kind).take(MAX_KEYS_TRIED);
        let ranked = tried.filter_map(|key| {
            let is_named = self.is_named_after(key);
            let containment = (is_named || self.reaches_into(key)).then(|| self.containment(key))??;
            Some(((!is_named, containment < 1.0), key))
        });
        ranked.min_by_key(|&(rank, _)| rank).map(|(_, key)| key)
    }

    fn containment(&self, other: &Self) -> Option<f64> {
        // A far wider key may leave no hashes to compare. Numbers then have only their range to go by.
        let by_range =
            || (self.kind != Kind::Text && self.least() >= other.least()).then_some(MIN_CONTAINMENT);
        self.hashes.containment(other.hashes).or_else(by_range).filter(|&found| found >= MIN_CONTAINMENT)
    }

    /// Counts and codes lie within the range of most keys too, but crowd at its start.
    fn reaches_into(&self, key: &Self) -> bool {
        key.least().is_none_or(|least| self.extent - least >= (key.extent - least) / 4.0)
    }

    fn least(&self) -> Option<f64> {
        self.column.min.as_ref()?.as_f64()
    }

    /// `OwnerUserId` is named after `users.Id`, and `l_orderkey` after `o_orderkey`.
    fn is_named_after(&self, key: &Self) -> bool {
        let (name, key_name) = (stem(&self.column.name), stem(&key.column.name));
        let table = key.table.short_name().to_lowercase();
        name == table.trim_end_matches('s')
            || key_name != "id" && name.ends_with(&key_name)
            || name.ends_with(&format!("{}{key_name}", table.trim_end_matches('s').replace('_', "")))
    }
}

/// A name in lower case, without underscores and without a short prefix such as `ss_`.
fn stem(name: &str) -> String {
    let rest = name.split_once('_').filter(|(prefix, rest)| prefix.len() <= 3 && rest.len() > 2);
    rest.map_or(name, |(_, rest)| rest).replace('_', "").to_lowercase()
}

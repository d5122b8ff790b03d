//! The estimated size of a node's rows.

/// How many rows a node returns, and how large they are.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The rows of all instances together.
    pub rows: Option<f64>,
    /// Where the true rows plausibly lie. Only the refined estimator gives a range.
    pub range: Option<RowRange>,
    /// The average bytes of a row, without the 4 for each tuple that an exchange adds.
    pub row_size: f64,
    /// The tuples in a row; 0 for an engine that carries only live columns.
    pub tuples: u32,
    /// How far `rows` can be trusted.
    pub basis: Basis,
    /// The rule that gave the rows before the node's filter, for a person.
    pub rule: &'static str,
    /// The rows before the node's filter and limit.
    pub unfiltered_rows: Option<f64>,
    /// The selectivity of each predicate of the node's filter; `None` where the default stands in.
    pub selectivities: Vec<Option<f64>>,
}

impl Estimate {
    /// The bytes that an exchange adds to each tuple.
    pub const TUPLE_OVERHEAD: f64 = 4.0;

    /// The bytes of all rows as an exchange sends them.
    pub fn bytes(&self) -> Option<f64> {
        let sent_size = self.row_size + Self::TUPLE_OVERHEAD * f64::from(self.tuples);
        Some((self.rows? * sent_size + 0.5).floor().min(i64::MAX as f64))
    }
}

/// The fewest and the most rows that are plausible. It is wide where an estimate rests on a guess, or on
/// statistics that may be stale, and it is no guarantee.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RowRange {
    /// The fewest rows.
    pub low: f64,
    /// The most rows.
    pub high: f64,
}

/// Where an estimate comes from, from the most trustworthy to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Basis {
    /// A user's estimator gave it.
    Observed,
    /// It is a count from the catalog.
    Catalog,
    /// A formula gave it from statistics.
    #[default]
    Formula,
    /// A default stands in for a figure that is not known, here or below.
    Guess,
}

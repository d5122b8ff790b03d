//! One of Spark's physical operators as it is printed, and what its name and arguments say.
//!
//! Photon, Gluten, Comet and RAPIDS put their own words around Spark's names, as in `GpuBroadcastHashJoin` and
//! `BroadcastHashJoinExecTransformer`, so a name is matched by its parts.

use planner_core::plan::{JoinKind, JoinMode};

use crate::model::{JoinAlgorithm, Measured, Routing};
use crate::paste::{bracketed, items};

/// An operator in a list in which each stands before its children.
#[derive(Clone, Debug, Default)]
pub(super) struct Operator {
    /// Such as `BroadcastHashJoin`.
    pub name: String,
    /// The rest of its line, then any labelled lines, such as those of its block in `EXPLAIN FORMATTED`.
    pub text: String,
    /// The number that `EXPLAIN FORMATTED` gives it.
    pub number: Option<usize>,
    /// Equal in two printings of one operator. A `ReusedExchange` without a child has its source's.
    pub identity: Option<u64>,
    /// Its inputs, and the subqueries and cached plans that it reads.
    pub children: Vec<usize>,
    pub estimate: Statistics,
    pub actual: Measured,
    /// The columns of its output, if a projection above it tells.
    pub columns: Option<u32>,
    /// For a scan, the bytes of its files.
    pub file_bytes: Option<f64>,
    /// The stages whose tasks ran it.
    pub stages: Vec<u64>,
    /// For a shuffle, the stages that read it.
    pub reading_stages: Vec<u64>,
}

/// The figures of a `Statistics(…)`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Statistics {
    pub rows: Option<f64>,
    pub bytes: Option<f64>,
}

/// What an operator is to a review.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// It only passes its child's rows on, or some of their columns.
    Wrapper,
    /// The head of a subquery or of a cached plan, which is no input of its parent.
    Subplan,
    /// It stands for an exchange or a subquery that is computed elsewhere.
    Reuse,
    Scan,
    Join(JoinAlgorithm, JoinMode),
    Shuffle,
    Broadcast,
    Aggregate,
    TopN,
    Sort,
    Window,
    Union,
    Filter,
    Limit,
    Other,
}

/// The first entry with a part of an operator's name gives its role.
const ROLES: &[(&[&str], Role)] = {
    use JoinAlgorithm::{Hash, Merge, NestedLoop};
    use JoinMode::{Broadcast, Partitioned};
    &[
        (&["Reused"], Role::Reuse),
        (&["Subquery", "InMemoryRelation"], Role::Subplan),
        (&["WholeStage", "AdaptiveSparkPlan", "QueryStage", "MapStage", "ResultStage"], Role::Wrapper),
        (&["ShuffleRead", "ExchangeSource", "Adapter", "InputIterator", "Wrapper", "Bridge"], Role::Wrapper),
        (
            &["ToRow", "ToColumnar", "ToVelox", "Batches", "ShuffleCoalesce", "PlaceHolder", "Project"],
            Role::Wrapper,
        ),
        (&["BroadcastHashJoin"], Role::Join(Hash, Broadcast)),
        (&["HashJoin"], Role::Join(Hash, Partitioned)),
        (&["SortMergeJoin"], Role::Join(Merge, Partitioned)),
        (&["NestedLoopJoin"], Role::Join(NestedLoop, Broadcast)),
        (&["CartesianProduct"], Role::Join(NestedLoop, Partitioned)),
        (&["BroadcastExchange"], Role::Broadcast),
        (&["Exchange"], Role::Shuffle),
        (&["Scan", "Range", "Relation"], Role::Scan),
        (&["Agg"], Role::Aggregate),
        (&["Window"], Role::Window),
        (&["Sort"], Role::Sort),
        (&["Union"], Role::Union),
        (&["Filter"], Role::Filter),
        (&["Limit"], Role::Limit),
    ]
};

const KINDS: [(&str, JoinKind); 7] = [
    ("Inner", JoinKind::Inner),
    ("Cross", JoinKind::Cross),
    ("LeftOuter", JoinKind::LeftOuter),
    ("RightOuter", JoinKind::RightOuter),
    ("FullOuter", JoinKind::FullOuter),
    ("LeftSemi", JoinKind::LeftSemi),
    ("LeftAnti", JoinKind::LeftAnti),
];

impl Operator {
    /// The operator of a line such as `*(2) Filter isnotnull(k#1)`; `None` if no name opens it.
    pub fn parse(line: &str) -> Option<Self> {
        // Marks of code generation, of an accelerator, and of a missing input.
        let line = line.trim_start_matches(|c: char| "*^!() ".contains(c) || c.is_ascii_digit());
        let end = line.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(line.len());
        let (name, text) = line.split_at(end);
        name.starts_with(char::is_uppercase).then(|| Self {
            name: name.to_owned(),
            text: text.trim().to_owned(),
            ..Self::default()
        })
    }

    pub fn role(&self) -> Role {
        if self.name.contains("TakeOrdered") || self.name.contains("Top") {
            return Role::TopN;
        }
        let role = ROLES.iter().find(|(parts, _)| parts.iter().any(|part| self.name.contains(part)));
        role.map_or(Role::Other, |&(_, role)| role)
    }

    /// What follows its name on its line.
    pub fn first_line(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    /// Its arguments, wherever this form of plan prints them.
    pub fn arguments(&self) -> &str {
        self.labelled("Arguments").or_else(|| self.labelled("Condition")).unwrap_or(self.first_line())
    }

    /// The value of a line such as `Left keys [1]: [k#1]`.
    pub fn labelled(&self, label: &str) -> Option<&str> {
        let line = self.text.lines().skip(1).find_map(|line| line.strip_prefix(label))?;
        Some(line.split_once(':')?.1.trim())
    }

    /// The words of a join's line, among which are its type and its build side.
    fn words(&self) -> impl Iterator<Item = &str> {
        let lines = [Some(self.first_line()), self.labelled("Join type"), self.labelled("Arguments")];
        lines.into_iter().flatten().flat_map(|line| line.split([' ', ',']))
    }

    /// A join's kind, with its left input as the probe side; `None` for a kind that the planner lacks.
    pub fn join_kind(&self) -> Option<JoinKind> {
        let kind = self.words().find_map(|word| KINDS.iter().find(|(name, _)| *name == word));
        let is_product = self.name.contains("CartesianProduct");
        kind.map(|&(_, kind)| kind).or(is_product.then_some(JoinKind::Inner))
    }

    pub fn builds_left(&self) -> bool {
        self.words().any(|word| word.ends_with("BuildLeft"))
    }

    /// A join's left and right keys.
    pub fn join_keys(&self) -> [Vec<&str>; 2] {
        let mut lists = items(self.arguments().trim_start_matches("(skew=true)")).into_iter();
        ["Left keys", "Right keys"].map(|label| {
            let list = self.labelled(label).or(lists.next()).filter(|list| list.starts_with('['));
            list.and_then(bracketed).map(items).unwrap_or_default()
        })
    }

    /// An aggregate's grouping keys.
    pub fn grouping_keys(&self) -> Vec<&str> {
        let in_line = || Some(self.arguments().split_once("key")?.1);
        self.labelled("Keys").or_else(in_line).and_then(bracketed).map(items).unwrap_or_default()
    }

    /// The columns that a scan or a projection returns.
    pub fn output(&self) -> Option<Vec<&str>> {
        let line = self.labelled("Output").unwrap_or(self.first_line());
        // Other brackets can come first, as in `Scan JDBCRelation(t) [numPartitions=1] [k#1]`.
        let mut lists = line.match_indices('[').take(3).filter_map(|(at, _)| bracketed(&line[at..]));
        lists.find(|list| list.is_empty() || list.contains('#')).map(items)
    }

    /// How a shuffle sends its rows, and to how many partitions.
    pub fn routing(&self) -> (Option<Routing>, Option<u32>) {
        let scheme = items(self.arguments()).first().copied().unwrap_or_default();
        let (name, arguments) = scheme.split_once('(').unwrap_or((scheme, ""));
        let mut keys = items(arguments.strip_suffix(')').unwrap_or(arguments));
        let partitions = keys.pop().and_then(|count| count.parse().ok());
        let routing = match name.to_lowercase() {
            name if name.contains("hashpartitioning") => {
                Some(Routing::Hash(keys.into_iter().map(without_ids).collect()))
            }
            name if name.contains("singlepartition") => Some(Routing::Gather),
            name => name.contains("partitioning").then_some(Routing::Random),
        };
        (routing, partitions)
    }

    /// Whether it has a condition besides the `isnotnull` that a join adds to its keys.
    pub fn has_predicates(&self) -> bool {
        let condition = match self.role() {
            Role::Filter => Some(self.arguments()),
            _ => self.text.split_once("DataFilters:").and_then(|(_, rest)| bracketed(rest)),
        };
        condition.is_some_and(|text| text.matches('#').count() > text.matches("isnotnull(").count())
    }

    /// The table that a scan reads. Files that are no table go by the last part of their path.
    pub fn table(&self) -> Option<String> {
        let line = self.first_line();
        // Comet names its reader in brackets.
        let after_reader =
            line.split_once("] ").filter(|(reader, _)| reader.starts_with('[') && !reader.contains('#'));
        let head = after_reader.map_or(line, |(_, rest)| rest).split('[').next()?;
        let words = Vec::from_iter(head.split_whitespace());
        let in_metastore = || {
            let (_, rest) = self.text.split_once("Relation ")?;
            let parts = rest.trim_start_matches('[').split(", ");
            // Spark 2.1 prints the database and the table apart.
            let count = if self.text.contains("MetastoreRelation") { 2 } else { 1 };
            Some(Vec::from_iter(parts.take(count)).join(".").replace('`', ""))
        };
        let name = match words[..] {
            // The word before the name is the format, which a catalog's `BatchScan` leaves out.
            [_, .., name] => Some(name),
            [name] if self.name.contains("BatchScan") => Some(name),
            _ => None,
        };
        match name.filter(|_| !self.name.contains("Range") && !head.contains('(')) {
            Some(path) if path.contains('/') => last_part(path),
            Some(name) => Some(name.replace('`', "")),
            None => self.location().and_then(last_part).or_else(in_metastore),
        }
    }

    fn location(&self) -> Option<&str> {
        let (_, rest) = self.text.rsplit_once("Location: ")?;
        bracketed(rest)?.split(", ").next().filter(|path| !path.ends_with("..."))
    }
}

/// `orders`, of `s3://bucket/orders.parquet/day=1`.
fn last_part(path: &str) -> Option<String> {
    let part = path.rsplit('/').find(|part| !part.contains(['=', '*']) && !part.is_empty())?;
    part.split('.').next().filter(|stem| !stem.is_empty()).map(str::to_owned)
}

/// The ids of the columns in an expression: 12, of `k#12L`.
pub(super) fn column_ids(text: &str) -> impl Iterator<Item = u64> {
    text.split('#').skip(1).filter_map(leading_number)
}

pub(super) fn leading_number(text: &str) -> Option<u64> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// An expression as the query would write it: `k`, of `k#12L`.
pub(super) fn without_ids(text: &str) -> String {
    let mut parts = text.split('#');
    let first = parts.next();
    first.into_iter().chain(parts.map(|part| part.trim_start_matches(char::is_alphanumeric))).collect()
}

/// The figures of the `Statistics(…)` in a text, and whether they are marked as measured.
pub(super) fn statistics(text: &str) -> Option<(Statistics, bool)> {
    let (_, figures) = text.rsplit_once("Statistics(")?;
    // A figure that the text ends in may have lost digits.
    let value = |name: &str| Some(figures.split_once(name)?.1.split_once([',', ')'])?.0);
    let number = |text: &str| text.parse::<f64>().ok().filter(|number| (0.0..1e19).contains(number));
    let bytes = value("sizeInBytes=").and_then(|size| {
        let (count, unit) = size.split_once(' ')?;
        // Spark says 8.0 EiB where it has no size, and multiplies on from there.
        let power = "BKMGTP".find(unit.chars().next()?)?;
        Some((number(count)? * 1024f64.powi(power as i32)).round()).filter(|&bytes| bytes < 1e18)
    });
    Some((
        Statistics { rows: value("rowCount=").and_then(number), bytes },
        figures.contains("isRuntime=true"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_goes_by_its_table_or_its_path() {
        let scans = [
            ("FileScan parquet main.shop.t[k#1] Batched: true", Some("main.shop.t")),
            ("FileScan orc [k#1] Location: InMemoryFileIndex(1 paths)[s3://b/t.orc/day=1], x", Some("t")),
            ("FileScan orc [k#1] Location: InMemoryFileIndex(1 paths)[s3://b/a/long/pa..., x: []", None),
            ("BatchScan lake.shop.t[k#1] lake.shop.t (branch=null)", Some("lake.shop.t")),
            ("BatchScan parquet file:/data/t[k#1] ParquetScan", Some("t")),
            ("CometScan [native_comet] parquet shop.t[k#1]", Some("shop.t")),
            ("Scan hive shop.t [k#1], HiveTableRelation [`shop`.`t`, Serde]", Some("shop.t")),
            ("HiveTableScan [k#1], HiveTableRelation `shop`.`t`, Serde, [k#1]", Some("shop.t")),
            ("HiveTableScan [k#1], MetastoreRelation shop, t, [isnotnull(day#0)]", Some("shop.t")),
            ("Scan In-memory table t [k#1]", Some("t")),
            ("InMemoryTableScan [k#1, v#2], [isnotnull(k#1)]", None),
            ("Range (0, 10, step=1, splits=2)", None),
        ];
        for (line, table) in scans {
            assert_eq!(Operator::parse(line).unwrap().table().as_deref(), table, "{line}");
        }
    }

    #[test]
    fn sizes_have_either_kind_of_unit() {
        let bytes = |size: &str| statistics(&format!("Statistics(sizeInBytes={size}")).unwrap().0.bytes;
        assert_eq!([bytes("1.5 MiB)"), bytes("1.5 MB, x")], [Some(1_572_864.0); 2]);
        assert_eq!([bytes("8.0 EiB)"), bytes("2.90E+24 B)"), bytes("1.5 M")], [None; 3]);
    }
}

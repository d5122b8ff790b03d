//! The engines that come with the planner. Each lists how it differs from Impala 4.0, which is the default.

use super::{
    Abilities, CostWeights, Dialect, Engine, Hinting, Language, Limits, PlannerRules, RowFormat, RowLayout,
    RuntimeFilterRules, Scheduling,
};
use crate::plan::JoinKind;

impl Engine {
    /// The names that [`named`](Self::named) takes.
    pub const NAMES: &[&str] = &["impala", "impala-4.0", "impala-4.5", "spark", "duckdb", "datafusion"];

    /// A built-in engine, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Some(match &*name.to_lowercase() {
            "impala" | "impala-4.0" => Self::impala(),
            "impala-4.5" => Self::impala_4_5(),
            "spark" => Self::spark(),
            "duckdb" => Self::duckdb(),
            "datafusion" => Self::datafusion(),
            _ => return None,
        })
    }

    /// Apache Impala 4.0.
    pub fn impala() -> Self {
        Self {
            name: "impala-4.0".to_owned(),
            abilities: Abilities::default(),
            limits: Limits::default(),
            rows: RowFormat::default(),
            parallelism: Scheduling::ScanRanges,
            costs: CostWeights::default(),
            language: Language::default(),
            runtime_filters: RuntimeFilterRules::default(),
            rules: PlannerRules::default(),
            hinting: Hinting::default(),
        }
    }

    /// Apache Impala 4.5. It orders and distributes joins as 4.0 does, from other estimates.
    pub fn impala_4_5() -> Self {
        Self {
            name: "impala-4.5".to_owned(),
            runtime_filters: RuntimeFilterRules::impala_4_5(),
            rules: PlannerRules::impala_4_5(),
            ..Self::impala()
        }
    }

    /// Apache Spark 3.5 to 4.x.
    pub fn spark() -> Self {
        let mut spark = Self::columnar("spark", Dialect::Spark);
        spark.abilities.joins.retain(|kind| kind.outputs_left());
        spark.abilities.joins_on_partial_keys = true;
        spark.abilities.hints_fix_sides = true;
        spark.abilities.reads_buckets = vec!["spark".to_owned(), "iceberg".to_owned()];
        spark.abilities.sends_to_buckets = vec!["spark".to_owned()];
        spark.abilities.reuses_exchanges = true;
        spark.abilities.reduces_by_semi_joins = true;
        spark.runtime_filters = RuntimeFilterRules::spark();
        // In nanoseconds, from `harness/run --link 500mbit calibrate spark`. A broadcast passes through the driver.
        // Its fixed prices are left out, since a real query's exchanges overlap. Real keys are often clustered, so a
        // join's cache misses count only with those of an aggregate above it, where they decide for a merge join.
        spark.costs = CostWeights {
            shuffled_byte: 11.0,
            shuffled_row: 310.0,
            broadcast_byte: 59.0,
            build_byte: 0.0,
            build_row: 200.0,
            probe_row: 32.0,
            marking_row: 62.0,
            group_miss: 160.0 + 130.0,
            output_row: 14.0,
            nested_loop_pair: 3.8,
            sort_row: Some(250.0),
            spilled_byte: 6.3,
            ..CostWeights::default()
        };
        spark.limits = Limits {
            broadcast_bytes: Some(8 << 30),
            broadcast_rows: Some(512_000_000),
            broadcast_rows_with_wide_keys: Some(357_913_941),
            // Its hash tables cannot spill. By default it has 200 partitions, and means each to hold 64 MB.
            partitioned_bytes: Some(200 * (64 << 20)),
            // A row's null bits and length, its link to the next row, and its slot.
            hash_entry_bytes: 32,
        };
        spark.language.gather_statistics =
            Some("ANALYZE TABLE {table} COMPUTE STATISTICS FOR ALL COLUMNS".to_owned());
        spark.language.partitioned_join = Some("a SHUFFLE_HASH or MERGE hint".to_owned());
        spark.hinting = Hinting::spark();
        spark
    }

    /// DuckDB.
    pub fn duckdb() -> Self {
        let mut duckdb = Self::columnar("duckdb", Dialect::DuckDb);
        duckdb.language.gather_statistics = Some("ANALYZE {table}".to_owned());
        duckdb
    }

    /// Apache DataFusion, and the distributed engines that are built on it.
    pub fn datafusion() -> Self {
        let mut datafusion = Self::columnar("datafusion", Dialect::DataFusion);
        // In nanoseconds, from `harness/run calibrate datafusion`.
        let costs = &mut datafusion.costs;
        (costs.shuffled_byte, costs.broadcast_byte, costs.build_byte) = (17.0, 16.0, 0.2);
        (costs.build_row, costs.probe_row, costs.output_row, costs.nested_loop_pair) =
            (190.0, 17.0, 80.0, 5.0);
        datafusion
    }

    /// What the engines after Impala have in common.
    fn columnar(name: &str, dialect: Dialect) -> Self {
        Self {
            name: name.to_owned(),
            abilities: Abilities {
                groups_on_partial_keys: true,
                keeps_partitioning_through_sorts: true,
                simplifies_outer_joins: true,
                broadcasts_unknown_sizes: false,
                gathers_joins_without_keys: true,
                ..Abilities::default()
            },
            rows: RowFormat { layout: RowLayout::LiveColumns },
            parallelism: Scheduling::WholeCluster,
            language: Language {
                dialect,
                gather_statistics: None,
                partitioned_join: None,
                keep_join_order: None,
            },
            runtime_filters: RuntimeFilterRules::none(),
            rules: PlannerRules { repeats_predicates_near_outer_joins: false, ..PlannerRules::default() },
            ..Self::impala()
        }
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self::impala()
    }
}

impl Default for Abilities {
    fn default() -> Self {
        Self {
            joins: JoinKind::ALL.to_vec(),
            joins_on_partial_keys: false,
            groups_on_partial_keys: false,
            keeps_partitioning_through_sorts: false,
            simplifies_outer_joins: false,
            hints_fix_sides: false,
            broadcasts_unknown_sizes: true,
            gathers_joins_without_keys: false,
            reads_buckets: Vec::new(),
            sends_to_buckets: Vec::new(),
            reuses_exchanges: false,
            reduces_by_semi_joins: false,
        }
    }
}

/// Impala's limits are query options, which a hint overrides.
impl Default for Limits {
    fn default() -> Self {
        Self {
            broadcast_bytes: None,
            broadcast_rows: None,
            broadcast_rows_with_wide_keys: None,
            partitioned_bytes: None,
            hash_entry_bytes: 16,
        }
    }
}

impl Default for RowFormat {
    fn default() -> Self {
        Self { layout: RowLayout::WholeTuples }
    }
}

impl Default for Language {
    fn default() -> Self {
        Self {
            dialect: Dialect::Impala,
            gather_statistics: Some("COMPUTE STATS {table}".to_owned()),
            partitioned_join: Some("JOIN /* +SHUFFLE */".to_owned()),
            keep_join_order: Some("STRAIGHT_JOIN".to_owned()),
        }
    }
}

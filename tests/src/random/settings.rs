//! Random clusters, strategies and query options.

use fastrand::Rng;
use planner_core::{Engine, EstimatorKind, Search, Settings, Target};

use super::Choose;

/// Options that change plans, each with how often in a hundred it is set and the values that it then takes.
const OPTIONS: &[(&str, u32, &[&str])] = &[
    ("mt_dop", 30, &["1", "2", "4"]),
    ("default_join_distribution_mode", 30, &["shuffle"]),
    ("broadcast_bytes_limit", 25, &["1", "1mb"]),
    ("mem_limit", 10, &["1mb", "2gb"]),
    ("num_nodes", 3, &["1"]),
    ("exec_single_node_rows_threshold", 70, &["0"]),
    ("straight_join", 10, &["true"]),
    ("shuffle_distinct_exprs", 30, &["false"]),
    ("topn_bytes_limit", 10, &["1"]),
    ("analytic_rank_pushdown_threshold", 10, &["0"]),
    ("disable_hdfs_num_rows_estimate", 20, &["true"]),
    ("enable_expr_rewrites", 10, &["false"]),
    ("enable_cnf_rewrites", 15, &["false"]),
    ("enable_outer_join_to_inner_transformation", 40, &["true"]),
    ("enable_distinct_semi_join_optimization", 15, &["false"]),
    ("runtime_filter_mode", 15, &["off", "local"]),
    ("max_num_runtime_filters", 50, &["1", "100", "100"]),
    ("minmax_filter_threshold", 50, &["0.5"]),
];

/// One to seven hosts, and any search, estimator and target.
pub fn settings(rng: &mut Rng) -> Settings {
    let mut settings = Settings::with_hosts(rng.u32(1..=7));
    settings.search = rng.pick(&[Search::Greedy, Search::Global]);
    settings.estimator = Some(rng.pick(&[EstimatorKind::Impala, EstimatorKind::Refined]));
    settings.target = rng.pick(&[Target::Impala, Target::Impala, Target::Spark]);
    if settings.target == Target::Impala && rng.bool() {
        settings = settings.with_engine(Engine::impala_4_5());
    }
    for &(name, chance, values) in OPTIONS {
        if rng.percent(chance) {
            settings.options.set(name, rng.pick(values)).expect("a valid option");
        }
    }
    settings
}

//! The rules in which the releases of Impala's planner differ.

use serde::{Deserialize, Serialize};

use super::description;

description! {
    /// The rules of Impala's planner that apply. Those on estimates steer the `impala` estimator only.
    pub struct PlannerRules {
        /// `x = 5` keeps no NULLs, and `x != 5` has an estimate.
        pub discounts_nulls: bool,
        /// A narrow `BETWEEN` on a nearly unique column keeps one row for each value.
        pub estimates_between: bool,
        /// A table's column adds its distinct values to a union's once, however many operands read it.
        pub counts_union_sources_once: bool,
        /// A join on a union's column or an aggregate's result has an estimate.
        pub estimates_derived_join_keys: bool,
        /// A semi join on expressions has an estimate, as one on columns does.
        pub estimates_semi_joins_on_expressions: bool,
        /// The grouping keys of one scan or union form no more groups than it has rows.
        pub caps_groups_by_source: bool,
        /// Each node of a split aggregate is estimated afresh, and counts no more rows than the first one read.
        pub estimates_each_phase: bool,
        /// A pre-aggregation returns a group once for each instance that has it.
        pub counts_groups_on_each_instance: bool,
        /// The pre-aggregation of a `SELECT DISTINCT` stops at its limit.
        pub limits_pre_aggregations: bool,
        /// A bare `count(*)` reads one row for each Parquet or ORC file.
        pub counts_rows_by_file: bool,
        /// `SELECTIVITY` and `TABLE_NUM_ROWS` hints apply.
        pub takes_estimate_hints: bool,
        /// Only a condition that is cheap to evaluate is turned into conjunctive normal form.
        pub normalizes_only_cheap_conditions: bool,
        /// A cast to its operand's own type is removed.
        pub removes_identity_casts: bool,
        /// A condition that may be true on NULLs is not copied near an outer join, and an implied equality stays above a
        /// window.
        pub moves_predicates_cautiously: bool,
        /// A condition that can reach the padded side of an outer join stays at an aggregate or a window, although a
        /// scan below applies it too.
        pub repeats_predicates_near_outer_joins: bool,
        /// The bytes of a hash table's bucket.
        pub hash_bucket_bytes: u32,
        /// The bytes that a hash table takes for each further row with the same key.
        pub hash_duplicate_bytes: u32,
    }
}

impl PlannerRules {
    pub(super) fn impala_4_5() -> Self {
        Self {
            discounts_nulls: true,
            estimates_between: true,
            counts_union_sources_once: true,
            estimates_derived_join_keys: true,
            estimates_semi_joins_on_expressions: true,
            caps_groups_by_source: true,
            estimates_each_phase: true,
            counts_groups_on_each_instance: true,
            limits_pre_aggregations: true,
            counts_rows_by_file: true,
            takes_estimate_hints: true,
            normalizes_only_cheap_conditions: true,
            removes_identity_casts: true,
            moves_predicates_cautiously: true,
            hash_bucket_bytes: 12,
            hash_duplicate_bytes: 16,
            ..Self::default()
        }
    }
}

impl Default for PlannerRules {
    fn default() -> Self {
        Self {
            discounts_nulls: false,
            estimates_between: false,
            counts_union_sources_once: false,
            estimates_derived_join_keys: false,
            estimates_semi_joins_on_expressions: false,
            caps_groups_by_source: false,
            estimates_each_phase: false,
            counts_groups_on_each_instance: false,
            limits_pre_aggregations: false,
            counts_rows_by_file: false,
            takes_estimate_hints: false,
            normalizes_only_cheap_conditions: false,
            removes_identity_casts: false,
            moves_predicates_cautiously: false,
            repeats_predicates_near_outer_joins: true,
            hash_bucket_bytes: 16,
            hash_duplicate_bytes: 24,
        }
    }
}

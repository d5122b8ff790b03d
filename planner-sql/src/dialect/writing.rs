//! What differs between the dialects in the text that is written.
//!
//! In a template `$1` is the first argument, `#1` the same as an operand, `@1` the same as a date or a time, and `$*`
//! all arguments.

/// The words and the abilities of one engine's SQL.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Writing {
    pub string_type: &'static str,
    /// Templates for a literal of the type.
    pub timestamp: &'static str,
    /// `None` if a number with an exponent is one.
    pub double: Option<&'static str>,
    pub integer_division: &'static str,
    /// Whether a text is read as a date where one is needed.
    pub coerces_text_to_time: bool,
    /// Whether `INTERVAL n DAY` takes any expression.
    pub has_interval_expressions: bool,
    /// Whether `IGNORE NULLS` stands after the parenthesis of a call.
    pub ignores_nulls_outside: bool,
    /// Whether `grouping_id` takes any of the keys in any order, and whether it can do without any.
    pub has_grouping_id: (bool, bool),
    pub max_limit: u64,
    pub offset_needs_order: bool,
    /// Whether `x AS k` clashes with `t.k` in a select list, and `CAST(t.k AS …)` with `t.k` among the keys of a grouping.
    pub needs_distinct_names: bool,

    /// What comes before `SEMI JOIN` and `ANTI JOIN`.
    pub left: &'static str,
    pub has_right_semi_joins: bool,
    pub not_in: NotInStyle,
    pub has_lateral_views: bool,
    /// A condition that fails if `$1` is more than 1. Without it, a scalar subquery does that.
    pub check_single_row: Option<&'static str>,
    /// The settings that keep semi joins where they are, let a join use a partitioning by some of its keys, keep
    /// the two uses of a subplan alike, and keep `${…}` as text.
    pub keep_semi_joins: Option<&'static str>,
    pub join_on_some_keys: Option<&'static str>,
    pub keep_reuse: Option<&'static str>,
    pub keep_text: Option<&'static str>,

    /// Impala's functions that the engine lacks for so many arguments, with templates. The first match holds.
    pub translations: &'static [&'static [Translation]],
}

/// Names with a space between them, a number of arguments or any, and a template.
pub(crate) type Translation = (&'static str, Option<usize>, &'static str);

/// How a null-aware anti join is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NotInStyle {
    Subquery,
    /// `LEFT ANTI JOIN … ON a = b OR (a = b) IS NULL`, which Spark hashes too, and leaves where it is written.
    AntiJoin,
}

pub(super) const IMPALA: Writing = Writing {
    string_type: "STRING",
    timestamp: "CAST($1 AS TIMESTAMP)",
    // Impala reads a number with an exponent as a decimal if it fits one.
    double: Some("CAST($1 AS DOUBLE)"),
    integer_division: "DIV",
    coerces_text_to_time: true,
    has_interval_expressions: true,
    ignores_nulls_outside: false,
    has_grouping_id: (true, true),
    max_limit: i64::MAX as u64,
    offset_needs_order: true,
    needs_distinct_names: false,
    left: "LEFT ",
    has_right_semi_joins: true,
    not_in: NotInStyle::Subquery,
    has_lateral_views: false,
    check_single_row: None,
    keep_semi_joins: None,
    join_on_some_keys: None,
    keep_reuse: None,
    keep_text: None,
    translations: &[&[("approx_count_distinct", None, "ndv($*)"), ("string_agg", None, "group_concat($*)")]],
};

pub(super) const SPARK: Writing = Writing {
    timestamp: "TIMESTAMP $1",
    double: None,
    has_interval_expressions: false,
    ignores_nulls_outside: true,
    has_grouping_id: (false, false),
    max_limit: i32::MAX as u64,
    offset_needs_order: false,
    has_right_semi_joins: false,
    not_in: NotInStyle::AntiJoin,
    has_lateral_views: true,
    check_single_row: Some(
        "CASE WHEN $1 > 1 THEN raise_error('a scalar subquery returned several rows') ELSE TRUE END",
    ),
    // These rules move semi and anti joins down the tree, whatever the hints say.
    keep_semi_joins: Some(
        "SET spark.sql.optimizer.excludedRules=\
         org.apache.spark.sql.catalyst.optimizer.PushLeftSemiLeftAntiThroughJoin,\
         org.apache.spark.sql.catalyst.optimizer.PushDownLeftSemiAntiJoin",
    ),
    join_on_some_keys: Some("SET spark.sql.requireAllClusterKeysForCoPartition=false"),
    keep_reuse: Some("SET spark.sql.constraintPropagation.enabled=false"),
    keep_text: Some("SET spark.sql.variable.substitute=false"),
    translations: &[
        &[
            // This form is what `IREGEXP` is bound to, and Spark takes no flags as an argument.
            ("iregexp", Some(2), "regexp_like($1, concat('(?i)', $2))"),
            ("appx_median", Some(1), "percentile_approx($*, 0.5)"),
            ("group_concat", Some(1), "string_agg($*, ', ')"),
            ("group_concat", None, "string_agg($*)"),
        ],
        STANDARD,
    ],
    ..IMPALA
};

pub(super) const DUCKDB: Writing = Writing {
    string_type: "VARCHAR",
    integer_division: "//",
    coerces_text_to_time: false,
    ignores_nulls_outside: false,
    has_grouping_id: (true, false),
    max_limit: i64::MAX as u64,
    left: "",
    not_in: NotInStyle::Subquery,
    has_lateral_views: false,
    check_single_row: Some(
        "CASE WHEN $1 > 1 THEN error('a scalar subquery returned several rows') ELSE TRUE END",
    ),
    keep_semi_joins: None,
    join_on_some_keys: None,
    keep_reuse: None,
    keep_text: None,
    translations: &[
        &[
            ("bitxor", Some(2), "xor($1, $2)"),
            ("nvl2", Some(3), "if(#1 IS NOT NULL, $2, $3)"),
            ("btrim", None, "trim($*)"),
            ("regexp_like", None, "regexp_matches($*)"),
            ("datediff", Some(2), "date_diff('day', @2, @1)"),
            ("to_date", Some(1), "strftime(@1, '%Y-%m-%d')"),
            ("year", Some(1), "year(@1)"),
            ("quarter", Some(1), "quarter(@1)"),
            ("month", Some(1), "month(@1)"),
            ("day dayofmonth", Some(1), "day(@1)"),
            ("appx_median", Some(1), "approx_quantile($*, 0.5)"),
        ],
        POSTGRES_LIKE,
        STANDARD,
    ],
    ..SPARK
};

pub(super) const DATAFUSION: Writing = Writing {
    integer_division: "/",
    ignores_nulls_outside: true,
    has_grouping_id: (false, false),
    needs_distinct_names: true,
    left: "LEFT ",
    check_single_row: Some("1 / CASE WHEN $1 > 1 THEN 0 ELSE 1 END = 1"),
    translations: &[
        &[
            ("if", Some(3), "CASE WHEN $1 THEN $2 ELSE $3 END"),
            ("year", Some(1), "date_part('year', @1)"),
            ("quarter", Some(1), "date_part('quarter', @1)"),
            ("month", Some(1), "date_part('month', @1)"),
            ("day dayofmonth", Some(1), "date_part('day', @1)"),
            ("ndv distinctpc distinctpcsa approx_count_distinct", Some(1), "approx_distinct($*)"),
            ("appx_median", Some(1), "approx_median($*)"),
            ("group_concat", Some(1), "string_agg($*, ', ')"),
            ("group_concat", None, "string_agg($*)"),
        ],
        POSTGRES_LIKE,
        STANDARD,
    ],
    ..DUCKDB
};

const POSTGRES_LIKE: &[Translation] = &[
    ("shiftleft", Some(2), "(#1 << #2)"),
    ("shiftright", Some(2), "(#1 >> #2)"),
    ("rand", Some(0), "random()"),
    ("locate", Some(2), "instr($2, $1)"),
    ("truncate", None, "trunc($*)"),
    ("current_timestamp", Some(0), "now()"),
    ("date_add", Some(2), "(@1 + #2 * INTERVAL 1 DAY)"),
    ("date_sub", Some(2), "(@1 - #2 * INTERVAL 1 DAY)"),
    ("add_months", Some(2), "(@1 + #2 * INTERVAL 1 MONTH)"),
];

const STANDARD: &[Translation] = &[
    ("zeroifnull", Some(1), "coalesce($1, 0)"),
    ("nullifzero", Some(1), "nullif($1, 0)"),
    ("isnull nvl", Some(2), "coalesce($1, $2)"),
    ("nullvalue", Some(1), "(#1 IS NULL)"),
    ("nonnullvalue", Some(1), "(#1 IS NOT NULL)"),
    ("istrue", Some(1), "(#1 IS TRUE)"),
    ("isfalse", Some(1), "(#1 IS FALSE)"),
    ("isnottrue", Some(1), "(#1 IS NOT TRUE)"),
    ("isnotfalse", Some(1), "(#1 IS NOT FALSE)"),
    ("strleft", Some(2), "left($1, $2)"),
    ("strright", Some(2), "right($1, $2)"),
    ("dround", None, "round($*)"),
    ("is_nan", Some(1), "isnan($1)"),
    ("bitand", Some(2), "(#1 & #2)"),
    ("bitor", Some(2), "(#1 | #2)"),
    ("bitxor", Some(2), "(#1 ^ #2)"),
    ("bitnot", Some(1), "(~ #1)"),
    ("adddate", Some(2), "(@1 + #2 * INTERVAL 1 DAY)"),
    ("subdate", Some(2), "(@1 - #2 * INTERVAL 1 DAY)"),
    ("ndv distinctpc distinctpcsa", Some(1), "approx_count_distinct($*)"),
    ("variance_samp", None, "var_samp($*)"),
    ("variance_pop", None, "var_pop($*)"),
];

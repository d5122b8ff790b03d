//! What differs between the dialects, as data. No other code asks which dialect it reads.

mod functions;
mod writing;

use planner_core::Dialect;

pub(crate) use functions::FunctionKind;
pub(crate) use writing::{NotInStyle, Writing};

/// The rules of one engine's SQL.
#[derive(Debug)]
pub(crate) struct Rules {
    pub dialect: Dialect,
    pub name: &'static str,

    /// Whether `"x"` is a name rather than a string.
    pub double_quotes_are_names: bool,
    /// Whether a name without quotes stands for its lower case, and letter case counts in one with quotes.
    pub folds_names: bool,
    /// Whether `'a\nb'` has three characters.
    pub backslash_escapes: bool,
    /// Whether `'a\_' LIKE` needs no `ESCAPE`.
    pub like_escapes: bool,
    /// Whether `/* /* */ */` is one comment.
    pub nested_comments: bool,
    /// Whether `10L` and `1.5D` are numbers.
    pub number_suffixes: bool,
    /// Whether `j -> 'a'` reads JSON. If not, `->` always makes a lambda.
    pub json_arrows: bool,
    pub hints: HintStyle,
    /// How tightly operators bind, where that is not sqlparser's default: `*` has 40, `+` 30 and `=` 20. `~x` is the
    /// prefix operator.
    pub precedences: &'static [(&'static str, u8)],
    /// Operators that are words, each with the standard's.
    pub synonyms: &'static [(&'static str, &'static str)],
    /// Whether `$$it's$$` is a string.
    pub dollar_quotes: bool,
    /// Whether `SELECT x: v` is `SELECT v AS x`.
    pub prefix_aliases: bool,
    /// Whether `VALUES ((1), (2))` is two rows.
    pub wraps_values: bool,
    /// Whether a select list may end in a comma.
    pub trailing_commas: bool,
    /// Whether `x IN xs`, without parentheses, looks into a list or a string.
    pub in_searches_values: bool,
    /// Whether `a IS DISTINCT FROM b AND c` compares `a` with `b AND c`.
    pub distinct_from_takes_all: bool,

    /// Whether `a UNION b INTERSECT c` is `a UNION (b INTERSECT c)`.
    pub intersect_binds_first: bool,
    /// Whether `a, b RIGHT JOIN c` is `a, (b RIGHT JOIN c)`.
    pub join_binds_first: bool,
    pub using_columns: UsingColumns,
    /// Whether `GROUP BY x` means the select item `x` rather than the column `x`.
    pub groups_by_alias_first: bool,
    /// Whether `ORDER BY -x` means the select item `x` rather than the column `x`.
    pub orders_by_alias_first: bool,
    /// Whether a select item can name an earlier one.
    pub lateral_aliases: bool,
    /// Whether `SELECT k IN (SELECT …)` is always NULL where the standard says so.
    pub in_subquery_gives_null: bool,
    /// Whether `NOT IN (SELECT …)` heeds NULLs also where it is correlated, or part of an expression.
    pub not_in_always_heeds_nulls: bool,
    /// Whether `SELECT ID` names its result `ID` although the table says `id`.
    pub names_as_typed: bool,
    /// The name of the first column of `VALUES`, in two parts; the others count on.
    pub values_columns: Option<(&'static str, usize)>,
    /// The name of the column of `range(…)`.
    pub range_column: &'static str,

    /// Whether the planner's types and functions are this engine's. If so, a query that does not fit them is an
    /// error. If not, they are only estimates: any query may be valid, and every expression is written as it was.
    pub is_modelled: bool,
    /// Whether `concat('a', NULL)` is `'a'`.
    pub concat_skips_nulls: bool,
    pub writing: Writing,
    /// The engine's functions, under their kinds.
    functions: &'static functions::List,
}

/// Where hints stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HintStyle {
    /// `JOIN /* +BROADCAST */ t`, with `SELECT STRAIGHT_JOIN`.
    AfterJoin,
    /// `SELECT /*+ BROADCAST(t) */`.
    AfterSelect,
    None,
}

/// What `*` selects of the two columns of `USING (k)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UsingColumns {
    Both,
    /// One, before all others.
    First,
    /// One, in the place of the left.
    InPlace,
}

static IMPALA: Rules = Rules {
    dialect: Dialect::Impala,
    name: "Impala",
    double_quotes_are_names: false,
    folds_names: false,
    backslash_escapes: true,
    like_escapes: true,
    nested_comments: false,
    number_suffixes: false,
    json_arrows: true,
    hints: HintStyle::AfterJoin,
    precedences: &[("||", 25), ("//", 40), (":", 60)],
    synonyms: &[],
    dollar_quotes: false,
    prefix_aliases: false,
    wraps_values: true,
    trailing_commas: false,
    in_searches_values: false,
    distinct_from_takes_all: false,
    intersect_binds_first: false,
    join_binds_first: false,
    using_columns: UsingColumns::Both,
    groups_by_alias_first: true,
    orders_by_alias_first: false,
    lateral_aliases: false,
    in_subquery_gives_null: true,
    not_in_always_heeds_nulls: true,
    names_as_typed: true,
    values_columns: None,
    range_column: "id",
    is_modelled: true,
    concat_skips_nulls: false,
    writing: writing::IMPALA,
    functions: &functions::IMPALA,
};

static SPARK: Rules = Rules {
    dialect: Dialect::Spark,
    name: "Spark",
    nested_comments: true,
    number_suffixes: true,
    json_arrows: false,
    hints: HintStyle::AfterSelect,
    precedences: &[("||", 30), ("~x", 45), (":", 60)],
    wraps_values: false,
    intersect_binds_first: true,
    using_columns: UsingColumns::First,
    groups_by_alias_first: false,
    orders_by_alias_first: true,
    lateral_aliases: true,
    in_subquery_gives_null: false,
    values_columns: Some(("col", 1)),
    is_modelled: false,
    writing: writing::SPARK,
    functions: &functions::SPARK,
    ..IMPALA
};

static DUCKDB: Rules = Rules {
    dialect: Dialect::DuckDb,
    name: "DuckDB",
    double_quotes_are_names: true,
    backslash_escapes: false,
    like_escapes: false,
    number_suffixes: false,
    json_arrows: true,
    hints: HintStyle::None,
    precedences: &[
        ("^", 42),
        ("**", 42),
        ("//", 40),
        ("||", 25),
        ("&", 25),
        ("|", 25),
        ("~", 25),
        ("~x", 25),
        ("LIKE", 21),
        ("IN", 21),
        (":", 0),
    ],
    synonyms: &[("ISNULL", "IS NULL"), ("NOTNULL", "IS NOT NULL")],
    dollar_quotes: true,
    prefix_aliases: true,
    trailing_commas: true,
    in_searches_values: true,
    join_binds_first: true,
    using_columns: UsingColumns::InPlace,
    orders_by_alias_first: false,
    in_subquery_gives_null: true,
    names_as_typed: false,
    values_columns: Some(("col", 0)),
    range_column: "range",
    concat_skips_nulls: true,
    writing: writing::DUCKDB,
    functions: &functions::DUCKDB,
    ..SPARK
};

static DATAFUSION: Rules = Rules {
    dialect: Dialect::DataFusion,
    name: "DataFusion",
    folds_names: true,
    like_escapes: true,
    precedences: &[("<<", 22), (">>", 22), ("->", 21), ("->>", 21), ("@>", 21), ("<@", 21), (":", 0)],
    prefix_aliases: false,
    distinct_from_takes_all: true,
    not_in_always_heeds_nulls: false,
    lateral_aliases: false,
    orders_by_alias_first: true,
    values_columns: Some(("column", 1)),
    range_column: "value",
    writing: writing::DATAFUSION,
    functions: &functions::DATAFUSION,
    ..DUCKDB
};

impl Rules {
    pub(crate) const ALL: [&'static Self; 4] = [&IMPALA, &SPARK, &DUCKDB, &DATAFUSION];

    /// Where no engine is named, SQL is read as Impala's.
    pub(crate) fn of(dialect: impl Into<Option<Dialect>>) -> &'static Self {
        let dialect = dialect.into();
        Self::ALL.into_iter().find(|rules| Some(rules.dialect) == dialect).unwrap_or(&IMPALA)
    }

    pub(crate) fn precedence(&self, operator: &str) -> Option<u8> {
        self.precedences.iter().find(|(known, _)| *known == operator).map(|&(_, precedence)| precedence)
    }
}

//! Subqueries and set operations become the operators that Impala makes of them.

use itertools::Itertools;
use planner_core::DataType;
use planner_core::internal::logical::{Logical, QueryTree, RelId};

use crate::{assert_same_query, query};

/// The operators as nested calls, without the views.
fn shape(query: &QueryTree, id: RelId) -> String {
    let inputs = query[id].inputs.iter().map(|&input| shape(query, input)).join(", ");
    let name = match &query[id].op {
        Logical::Scan { source, .. } => return source.table.name.clone(),
        Logical::Project(_) => return inputs,
        Logical::InnerJoin(run) if run.links.iter().any(|link| link.cross) => "cross",
        Logical::InnerJoin(_) => "inner",
        Logical::Join(join) => join.kind.name(),
        Logical::Filter(_) => "filter",
        Logical::Aggregate(aggregation) => &format!("group{}", aggregation.keys.len()),
        Logical::Limit { limit, .. } => &format!("limit{}", limit.iter().join("")),
        Logical::CardinalityCheck => "check",
        Logical::Union { distinct: true, .. } => "union",
        Logical::Union { .. } => "union_all",
        Logical::Sort(_) => "sort",
        _ => "other",
    };
    format!("{name}({inputs})")
}

#[track_caller]
fn check(sql: &str, expected: &str) {
    let query = query(sql);
    let tree = QueryTree::of(&query);
    assert_eq!(shape(tree, tree.root), expected, "{sql}");
}

#[test]
fn subqueries_in_where() {
    for (condition, expected) in [
        ("k IN (SELECT k FROM b)", "left_semi(a, b)"),
        ("k NOT IN (SELECT k FROM b)", "null_aware_left_anti(a, b)"),
        ("NOT k IN (SELECT k FROM b)", "null_aware_left_anti(a, b)"),
        ("1 NOT IN (SELECT k FROM b)", "left_anti(a, limit1(filter(b)))"),
        ("NOT EXISTS (SELECT * FROM b WHERE b.k = a.k LIMIT 5)", "left_anti(a, b)"),
        ("EXISTS (SELECT * FROM b)", "left_semi(a, limit1(b))"),
        ("EXISTS (SELECT max(v) FROM b)", "a"),
        ("v = (SELECT max(v) FROM b)", "left_semi(a, group0(b))"),
        ("v = (SELECT v FROM b LIMIT 1)", "left_semi(a, limit1(b))"),
        ("v = (SELECT DISTINCT v FROM b)", "left_semi(a, check(limit2(group1(b))))"),
        ("v > 1.2 * (SELECT avg(v) FROM b WHERE b.k = a.k)", "left_semi(a, group1(b))"),
        ("v > (SELECT m FROM (SELECT max(v) m FROM b) t)", "filter(cross(a, group0(b)))"),
        ("(SELECT max(v) FROM b) = 5", "filter(cross(a, group0(b)))"),
        (
            "v BETWEEN (SELECT v FROM b) AND (SELECT max(v) FROM c)",
            "filter(cross(a, check(limit2(b)), group0(c)))",
        ),
        ("(SELECT count(*) FROM b WHERE b.k = a.k) > 0", "filter(left_outer(a, group1(b)))"),
        ("v = 1 OR k IN (SELECT k FROM b)", "filter(left_outer(a, group1(b)))"),
        ("v = 1 OR k = (SELECT max(k) FROM b)", "filter(left_outer(a, group0(b)))"),
        (
            "k IN (SELECT k FROM c) AND v > 0 AND k IN (SELECT k FROM b)",
            "filter(left_semi(left_semi(a, c), b))",
        ),
    ] {
        check(&format!("SELECT id FROM a WHERE {condition}"), expected);
    }
}

#[test]
fn subqueries_in_the_select_list_and_in_having() {
    check("SELECT (SELECT max(v) FROM b), (SELECT max(v) FROM b) FROM a", "cross(a, group0(b), group0(b))");
    check("SELECT (SELECT v FROM b) FROM a", "left_outer(a, check(limit2(b)))");
    check("SELECT k, (SELECT max(v) FROM b) FROM a GROUP BY k", "group1(cross(a, group0(b)))");
    check(
        "SELECT k FROM a GROUP BY k HAVING sum(v) > (SELECT avg(v) FROM b) ORDER BY k LIMIT 5",
        "limit5(sort(filter(cross(group1(a), group0(b)))))",
    );
}

#[test]
fn set_operations() {
    for (sql, expected) in [
        ("A UNION ALL B UNION C", "union(a, b, c)"),
        ("A UNION B UNION ALL C", "union_all(c, union(a, b))"),
        ("A UNION ALL (B UNION ALL C)", "union_all(a, b, c)"),
        ("A UNION (B UNION ALL C)", "union(a, b, c)"),
        ("A UNION ALL (B UNION C)", "union_all(a, union(b, c))"),
        ("A UNION ALL (B UNION ALL C LIMIT 3)", "union_all(a, limit3(union_all(b, c)))"),
        ("A INTERSECT B EXCEPT C", "left_anti(left_semi(group1(a), b), c)"),
        ("A INTERSECT SELECT DISTINCT k FROM b", "inner(group1(a), group1(b))"),
        ("A GROUP BY k INTERSECT SELECT DISTINCT k FROM b", "left_semi(group1(a), group1(b))"),
        ("A UNION ALL B INTERSECT C", "group1(left_semi(union_all(a, b), c))"),
    ] {
        let words = sql.replace('(', "( ").replace(')', " )");
        let operand = |word: &str| match word {
            "A" | "B" | "C" => format!("SELECT k FROM {word}"),
            other => other.to_owned(),
        };
        check(&words.split(' ').map(operand).join(" "), expected);
    }
}

#[test]
fn each_use_of_a_view_is_bound_afresh() {
    check("WITH t AS (SELECT k FROM a), unused AS (SELECT k FROM b) SELECT 1 FROM t, t u", "inner(a, a)");
    check("WITH a AS (SELECT k FROM a WHERE v > 0) SELECT k FROM a", "filter(a)");
}

#[test]
fn not_is_pushed_down_only_in_a_statement_with_a_subquery() {
    let with_subquery = |condition| format!("SELECT (SELECT 1) FROM a WHERE {condition}");
    assert_same_query(&with_subquery("NOT (k = 1 AND v IS NULL)"), &with_subquery("k != 1 OR v IS NOT NULL"));
    assert!(planner_tests::outline::of_query(&query("SELECT id FROM a WHERE NOT k = 1")).contains("NOT"));
}

#[test]
fn a_folded_integer_cast_keeps_its_type_only_in_the_result() {
    let type_of = |sql| query(sql).output()[0].column.data_type();
    assert_eq!(type_of("SELECT cast(0 AS bigint)"), DataType::BigInt);
    assert_eq!(type_of("SELECT n FROM (SELECT cast(0 AS bigint) n) t"), DataType::TinyInt);
    let decimal = DataType::Decimal { precision: 7, scale: 2 };
    assert_eq!(type_of("SELECT n FROM (SELECT cast(0 AS decimal(7, 2)) n) t"), decimal);
}

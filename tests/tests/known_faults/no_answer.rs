//! Inputs on which planners ran out of time, memory or stack. How fast they plan is for the benchmarks to say.

use itertools::Itertools;
use planner_core::plan::WarningCode;
use planner_core::{Catalog, Search};
use planner_tests::fixtures::table;
use planner_tests::outline;

use crate::plans;

/// CockroachDB 173723.
fn assert_plans_well(edges_of: fn(usize) -> Vec<(usize, usize)>, is_too_hard: fn(usize) -> bool) {
    for count in [18, 65, 100] {
        let columns = (0..count).map(|n| format!("c{n} INT/{}", 1000 + 37 * n)).join(", ");
        let catalog: Catalog =
            (0..count).map(|n| table(&format!("t{n}"), 1e4 * (1 + n * 7 % 31) as f64, &columns)).collect();
        let on = edges_of(count).iter().map(|(a, b)| format!("t{a}.c{b} = t{b}.c{a}")).join(" AND ");
        let names = (0..count).map(|n| format!("t{n}")).collect_vec();
        let sql = format!("SELECT count(*) FROM {} WHERE {on}", names.join(", "));
        for (plan, again) in plans(&sql, &catalog, &[]).iter().zip(&plans(&sql, &catalog, &[])) {
            assert_eq!(plan.0.plan.aliases(plan.0.plan.root), names.iter().sorted().collect_vec());
            assert!(
                plan.joins().iter().all(|(_, join)| !join.keys.is_empty()),
                "a cross join among {count} tables"
            );
            assert_eq!(outline::of_plan(&plan.0.plan), outline::of_plan(&again.0.plan));
            if plan.0.settings.search == Search::Global && is_too_hard(count) {
                plan.assert_warns(WarningCode::SearchCutShort, &[]);
            }
        }
    }
}

#[test]
fn long_chains_of_joins_are_planned() {
    assert_plans_well(|count| (0..count).tuple_windows().collect(), |_| false);
}

#[test]
fn large_stars_of_joins_are_planned() {
    assert_plans_well(|count| (1..count).map(|n| (0, n)).collect(), |count| count > 18);
}

#[test]
fn large_cliques_of_joins_are_planned() {
    assert_plans_well(|count| (0..count).tuple_combinations().collect(), |_| true);
}

/// DataFusion 22936, Trino PR 30853.
fn on_a_small_stack(test: impl FnOnce(&Catalog) + Send + 'static) {
    let catalog: Catalog = [table("t", 1e6, "k INT/1e6, x INT/1e3")].into_iter().collect();
    std::thread::Builder::new().stack_size(2 << 20).spawn(move || test(&catalog)).unwrap().join().unwrap();
}

/// Plans, clones, prints and drops.
fn assert_plans(sql: String, scans: usize) {
    on_a_small_stack(move |catalog| {
        for plan in plans(&sql, catalog, &[]) {
            let copy = plan.0.clone();
            assert_eq!(copy.plan.aliases(copy.plan.root).len(), scans);
            assert!(format!("{copy:?}").len() > sql.len());
            assert!(
                serde_json::to_string(&planner_io::PlanDocument::from(&copy)).unwrap().len() > sql.len() / 2
            );
        }
    });
}

#[test]
fn thousands_of_ored_equalities_are_planned() {
    let terms = (0..25_000).map(|n| format!("{} = {n}", ["k", "x"][n % 2])).join(" OR ");
    assert_plans(format!("SELECT k FROM t WHERE {terms}"), 1);
}

#[test]
fn a_huge_in_list_is_planned() {
    assert_plans(
        format!("SELECT t.k FROM t JOIN t u ON t.k = u.k WHERE t.k IN ({})", (0..100_000).join(", ")),
        2,
    );
}

#[test]
fn a_union_of_thousands_of_branches_is_planned() {
    assert_plans((0..5000).map(|n| format!("SELECT k FROM t WHERE x = {n}")).join(" UNION ALL "), 5000);
}

#[test]
fn a_chain_of_a_thousand_outer_joins_is_planned() {
    let joins =
        (1..1000).map(|n| format!("LEFT JOIN /* +SHUFFLE */ t t{n} ON t{}.k = t{n}.k", n - 1)).join(" ");
    assert_plans(format!("SELECT count(*) FROM t t0 {joins}"), 1000);
}

#[test]
fn deep_nesting_and_doubling_views_get_an_error_that_names_the_limit() {
    on_a_small_stack(|catalog| {
        let parentheses = format!("SELECT {}k{} FROM t", "(".repeat(10_000), ")".repeat(10_000));
        let views =
            (1..=40).map(|n| format!(", v{n} AS (SELECT a.k FROM v{0} a JOIN v{0} b ON a.k = b.k)", n - 1));
        let views = format!("WITH v0 AS (SELECT k FROM t){} SELECT k FROM v40", views.collect::<String>());
        for (sql, limit) in [(parentheses, "nesting"), (views, "after views are expanded")] {
            let error = planner_sql::parse(&sql, catalog).unwrap_err().to_string();
            assert!(error.contains("limit") && error.contains(limit), "{error}");
        }
        let json = format!(r#"{{"nodes": {}{}}}"#, "[".repeat(10_000), "]".repeat(10_000));
        let error = planner_io::QueryGraph::parse(&json).unwrap_err().to_string();
        assert!(error.contains("limit") && error.contains("nesting"), "{error}");
    });
}

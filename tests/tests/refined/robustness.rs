//! Statistics that are missing, overruled or absurd.

use std::sync::Arc;

use fastrand::Rng;
use planner_core::{Catalog, Search, Table, Value};
use planner_dist::Planner;
use planner_stats::{Estimator, Question};
use planner_tests::fixtures::{bind, table};

use crate::{assert_rows, estimate, plan, settings};

#[test]
fn unknown_rows_stay_unknown_until_something_bounds_them() {
    let tables = [table("known", 1e6, "k INT/1e6"), table("unknown", None, "k INT, kind INT/7")];
    for sql in [
        "* FROM known JOIN unknown USING (k)",
        "DISTINCT k FROM unknown",
        "k FROM known UNION ALL SELECT k FROM unknown",
    ] {
        assert_eq!(estimate(&tables, &format!("SELECT {sql}")).rows, None, "{sql}");
    }
    assert_rows(&tables, "SELECT count(*) FROM unknown", 1.0);
    assert_rows(&tables, "SELECT * FROM unknown LIMIT 5", 5.0);
    assert_rows(&tables, "SELECT DISTINCT kind FROM unknown", 7.0);
    assert_rows(&tables, "SELECT * FROM known WHERE k IN (SELECT k FROM unknown)", 1e6);
}

#[test]
fn a_users_count_carries_through_the_joins_above() {
    struct FewItems;
    impl Estimator for FewItems {
        fn rows(&self, question: &Question<'_>) -> Option<f64> {
            (question.aliases() == ["items"]).then_some(10.0)
        }
    }
    let catalog: Catalog =
        [table("sales", 1e6, "item INT/1e3"), table("items", 1e3, "id INT/1e3")].into_iter().collect();
    let query = bind("SELECT * FROM sales, items WHERE item = id", &catalog);
    let planned = Planner::new(settings(Search::Global)).with_estimator(FewItems).plan(&query).unwrap();
    assert_eq!(planned.facts[planned.plan.root].estimate.rows, Some(1e4));
}

/// Statistics that contradict each other and reach the ends of their types.
fn absurd(name: &str, random: &mut Rng) -> Table {
    let count = |random: &mut Rng| {
        random.choice([None, Some(0), Some(1), Some(3), Some(1000), Some(1 << 62)]).flatten()
    };
    let mut table = table(name, None, "k BIGINT, x BIGINT, d DOUBLE, s STRING");
    table.rows = count(random);
    table.keys =
        (0..random.usize(..3)).map(|_| (0..random.usize(..3)).map(|_| random.usize(..5)).collect()).collect();
    let lengths = [0, 0, 1, 3, 40].map(|length| length * random.usize(..2));
    let (sampled, hot) = (lengths[random.usize(..5)], lengths[random.usize(..5)]);
    for column in &mut table.columns {
        let data_type = column.data_type;
        let value = |random: &mut Rng| match random.u8(..8) {
            0 => Value::Null,
            _ if data_type.is_text() => {
                random.choice(["", "a", "é", "2024-01-01", "2024-13-45", "9999-12-31"]).unwrap().into()
            }
            _ if data_type.is_float() => {
                Value::Float(random.choice([0.0, -1e308, 1e308, 1e-300, f64::NAN, f64::INFINITY]).unwrap())
            }
            1 => random.choice([i64::MIN, i64::MAX]).unwrap().into(),
            _ => random.i64(-2..50).into(),
        };
        let values = |random: &mut Rng, length: usize| {
            let mut values: Vec<Value> = (0..length).map(|_| value(random)).collect();
            if random.bool() {
                values.sort_by(|a, b| a.as_f64().unwrap_or(0.0).total_cmp(&b.as_f64().unwrap_or(0.0)));
            }
            values
        };
        (column.ndv, column.nulls) = (count(random), count(random));
        (column.min, column.max) = (Some(value(random)), Some(value(random)));
        (column.sample, column.hot_rows) = (values(random, sampled), values(random, hot));
        let (bounds, listed) = (random.usize(..6), random.usize(..4));
        column.histogram = values(random, bounds);
        column.most_common = (0..listed).map(|_| (value(random), count(random).unwrap_or(5))).collect();
    }
    table
}

#[test]
fn absurd_statistics_still_give_whole_finite_counts() {
    let queries = [
        "SELECT * FROM a, b, c WHERE a.k = b.k AND a.x = b.x AND b.k = c.k AND a.d < c.d * 2 AND b.x > 3 AND c.s LIKE 'a%'",
        "SELECT a.s, sum(b.d) FROM a FULL JOIN b ON a.s = b.s WHERE b.x IS NULL OR a.x IN (1, 2) GROUP BY a.s HAVING sum(b.d) > count(*)",
        "SELECT * FROM a WHERE x < 20 AND k NOT IN (SELECT k FROM b WHERE d <> 0) AND EXISTS (SELECT 1 FROM c WHERE c.k = a.x AND c.s < a.s)",
        "SELECT k, count(DISTINCT d) FROM (SELECT k, d FROM a UNION ALL SELECT x + 1, d FROM b WHERE s > '2024-01-01') u GROUP BY k",
        "SELECT * FROM (SELECT k, x, avg(d) OVER (PARTITION BY x) m FROM a WHERE x BETWEEN 1 AND 9) w JOIN b ON w.k = b.k AND m > b.d",
        "SELECT DISTINCT a.x, a.s, year(b.s) FROM a, b, c WHERE a.k = b.k AND a.x = c.x AND a.d = 0 AND c.k <> 3",
    ];
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let tables = ["a", "b", "c"].map(|name| absurd(name, &mut random));
        for sql in queries {
            for (_, facts) in &plan(&tables, sql, Search::Global).facts {
                let estimate = &facts.estimate;
                let is_count = |rows: f64| rows >= 0.0 && rows.is_finite() && rows.fract() == 0.0;
                assert!(estimate.rows.is_none_or(is_count), "seed {seed}: {estimate:?} in {sql}");
                let are_shares =
                    estimate.selectivities.iter().flatten().all(|share| (0.0..=1.0).contains(share));
                assert!(are_shares, "seed {seed}: {estimate:?} in {sql}");
            }
        }
    }
}

#[test]
fn a_planner_that_is_kept_gives_the_same_estimates_and_lets_old_tables_go() {
    let planner = Planner::new(settings(Search::Global));
    let mut first_table = None;
    for values in 1..50 {
        let catalog: Catalog = [table("t", 1e6, &format!("k INT/{values}"))].into_iter().collect();
        first_table.get_or_insert_with(|| Arc::downgrade(&catalog.tables()[0]));
        for _ in 0..2 {
            let planned = planner.plan(&bind("SELECT DISTINCT k FROM t", &catalog)).unwrap();
            assert_eq!(planned.facts[planned.plan.root].estimate.rows, Some(f64::from(values)));
        }
    }
    assert_eq!(first_table.unwrap().strong_count(), 0);
}

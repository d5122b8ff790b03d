//! Joins of every kind.

use itertools::Itertools;
use planner_core::plan::WarningCode;
use planner_core::{Search, Table, Value};
use planner_tests::fixtures::table;

use crate::{Statistics, assert_rows, assert_within, estimate, plan};

/// A tenth of the sales have no customer, and only 6,000 of the 10,000 customers have bought.
fn shop() -> [Table; 3] {
    [
        table("sales", 1e6, "customer INT/6000, item INT/1000, price INT/100").nulls("customer", 100_000),
        table("customers", 1e4, "id INT/1e4, kind INT/10"),
        table("items", 1e3, "id INT/1e3, kind INT/5"),
    ]
}

#[test]
fn a_foreign_key_keeps_the_rows_that_refer_to_a_kept_row() {
    assert_rows(&shop(), "SELECT * FROM sales, items i WHERE item = i.id", 1e6);
    assert_rows(&shop(), "SELECT * FROM sales, items i WHERE item = i.id AND kind = 1", 1e6 / 5.0);
    assert_rows(&shop(), "SELECT * FROM sales, customers c WHERE customer = c.id AND kind = 1", 9e5 / 10.0);
}

#[test]
fn a_class_of_equal_columns_counts_once() {
    let tables = [table("a", 1e3, "k INT/100"), table("b", 2e3, "k INT/200"), table("c", 4e3, "k INT/400")];
    // Each key has ten rows on average, and nothing shows how evenly: 0.9 is the square of their variation.
    let skew = (1.0 + 0.9) * (1.0 + 2.0 * 0.9);
    for on in ["a.k = b.k AND b.k = c.k", "a.k = b.k AND b.k = c.k AND c.k = a.k"] {
        assert_rows(
            &tables,
            &format!("SELECT * FROM a, b, c WHERE {on}"),
            skew * 1e3 * 2e3 * 4e3 / 200.0 / 400.0,
        );
    }
}

#[test]
fn keys_are_taken_to_be_even_only_where_a_statistic_shows_it() {
    let (a, b) = (table("a", 1e3, "k INT/100"), table("b", 400.0, "k INT/100"));
    let sql = "SELECT * FROM a, b WHERE a.k = b.k";
    assert_rows(&[a.clone(), b.clone()], sql, 4e3 * (1.0 + (0.9f64 * 0.75).sqrt()));
    assert_rows(&[a.histogram("k", &[1, 50, 100]), b], sql, 4e3);
}

#[test]
fn a_set_has_one_figure_in_every_order() {
    let [sales, customers, items] = shop();
    let sales = sales.common("item", &[(1, 300_000), (2, 100_000)]).range("item", 1, 1000);
    let returns = table("returns", 5e4, "customer INT/4000, item INT/800").common("item", &[(2, 9000)]);
    let tables = [sales, customers, items.range("id", 1, 1000), returns];
    let conditions = "s.item = i.id AND s.customer = c.id AND r.item = s.item AND r.customer = s.customer \
        AND c.kind < i.kind AND (s.price = 1 OR c.kind = 2) AND (s.price = 1 OR i.kind = 3)";
    let sql = |order: &[&str], hint| format!("SELECT {hint} * FROM {} WHERE {conditions}", order.join(", "));
    let from = ["sales s", "customers c", "items i", "returns r"];
    let searched = estimate(&tables, &sql(&from, "")).rows.unwrap();
    assert!(searched > 1000.0);
    for order in from.into_iter().permutations(4) {
        assert_rows(&tables, &sql(&order, "STRAIGHT_JOIN"), searched);
    }
}

#[test]
fn a_composite_key_matches_once() {
    let tables = [
        table("lines", 6e6, "part INT/2e5, supplier INT/1e4, bill INT/1.5e6, line INT/7"),
        table("offers", 8e5, "part INT/2e5, supplier INT/1e4"),
        table("returns", 6e5, "bill INT/5e5, line INT/7"),
    ];
    assert_rows(&tables, "SELECT * FROM lines JOIN offers USING (part, supplier)", 6e6);
    assert_rows(&tables, "SELECT * FROM lines JOIN returns USING (bill, line)", 6e5);
    assert_rows(
        &tables,
        "SELECT * FROM lines JOIN returns USING (bill, line) JOIN offers USING (part, supplier)",
        6e5,
    );
}

#[test]
fn columns_that_cannot_be_a_key_match_independently() {
    let facts = |name| table(name, 1e6, "customer INT/1e5, item INT/1e4").nulls("customer", 500_000);
    let sql = "SELECT * FROM a JOIN b USING (customer, item)";
    assert_rows(&[facts("a"), facts("b")], sql, 5e5 * 5e5 / 1e5 / 1e4);
}

#[test]
fn key_ranges_match_only_where_they_overlap() {
    let tables = [
        table("a", 1e3, "k INT/1e3").range("k", 1, 1000),
        table("b", 1e4, "k INT/1e3").range("k", 751, 1750),
    ];
    assert_rows(&tables, "SELECT * FROM a JOIN b USING (k)", 250.0 * 10.0);
}

#[test]
fn a_filter_on_a_wide_calendar_picks_days_that_have_sales() {
    let tables =
        [table("sales", 1e6, "day INT/2000"), table("days", 8e4, "day INT/8e4, year INT/200, month INT/12")];
    assert_rows(&tables, "SELECT * FROM sales JOIN days USING (day) WHERE year = 2000", 1e6 * 400.0 / 2000.0);
    // A month of every year does not fit into the days with sales.
    assert_rows(&tables, "SELECT * FROM sales JOIN days USING (day) WHERE month = 5", 1e6 / 12.0);
}

#[test]
fn values_that_are_common_on_both_sides_multiply() {
    let skewed = |name| table(name, 2e3, "k INT/1001").common("k", &[(1, 1000)]);
    let tables = [skewed("a"), skewed("b"), skewed("c")];
    assert_rows(&tables, "SELECT * FROM a JOIN b USING (k)", 1e6 + 1e3);
    assert_rows(&tables, "SELECT * FROM a JOIN b USING (k) JOIN c USING (k)", 1e9 + 1e3);
}

#[test]
fn a_condition_across_tables_counts_once_with_its_copies_on_the_scans() {
    let sql = "SELECT * FROM sales, items i WHERE item = i.id AND (kind = 1 AND price = 1 OR kind = 2 AND price = 2)";
    assert_rows(&shop(), sql, 1e6 * 2.0 / 5.0 / 100.0);
}

#[test]
fn semi_and_anti_joins_split_a_side_by_the_others_keys() {
    let exists = "EXISTS (SELECT 1 FROM sales WHERE customer = c.id)";
    assert_rows(&shop(), &format!("SELECT * FROM customers c WHERE {exists}"), 6000.0);
    assert_rows(&shop(), &format!("SELECT * FROM customers c WHERE NOT {exists}"), 4000.0);
    // Each buyer has 150 sales, each with one chance in 100.
    let sql = "SELECT * FROM customers WHERE id IN (SELECT customer FROM sales WHERE price = 1)";
    assert_rows(&shop(), sql, 6000.0 * (1.0 - 0.99f64.powi(150)));
    // A NULL is neither in the list nor outside it.
    let sql = "SELECT * FROM sales WHERE customer NOT IN (SELECT id FROM customers WHERE kind = 1)";
    assert_rows(&shop(), sql, 9e5 * 0.9);
}

#[test]
fn outer_joins_add_the_rows_without_a_match() {
    assert_rows(&shop(), "SELECT * FROM sales LEFT JOIN customers ON customer = id", 1e6);
    assert_rows(&shop(), "SELECT * FROM sales RIGHT JOIN customers ON customer = id", 9e5 + 4000.0);
    assert_rows(&shop(), "SELECT * FROM sales FULL JOIN customers ON customer = id", 1e6 + 4000.0);
    assert_rows(
        &shop(),
        "SELECT * FROM customers LEFT JOIN sales ON customer = id WHERE item IS NULL",
        4000.0,
    );
}

#[test]
fn without_distinct_values_the_smaller_table_holds_the_key() {
    let tables = [table("facts", 1e6, "k INT"), table("small", 1e3, "k INT, x INT")];
    assert_rows(&tables, "SELECT * FROM facts JOIN small USING (k) WHERE x = 1", 1e5);
}

#[test]
fn a_long_chain_neither_overflows_nor_drifts() {
    let tables = (0..80).map(|i| table(&format!("t{i}"), 1e9, "k INT/1e9, next INT/1e9")).collect_vec();
    let joins = (1..80).map(|i| format!("JOIN t{i} ON t{}.next = t{i}.k", i - 1)).join(" ");
    assert_within(1.01, &tables, &format!("SELECT t0.k FROM t0 {joins}"), 1e9);
}

#[test]
fn weekly_snapshots_cover_every_week_of_a_filtered_year() {
    let days = table("days", 7e4, "day INT/7e4, year INT/200").range("day", 1, 70_000);
    let tables = [table("stock", 1e6, "day INT/250").range("day", 35_001, 36_750), days];
    assert_within(1.01, &tables, "SELECT * FROM stock JOIN days USING (day) WHERE year = 2000", 1e6 / 5.0);
}

#[test]
fn in_a_join_with_itself_each_row_finds_at_least_itself() {
    let tables = [table("t", 1e4, "a INT/1e3, b INT/1e3").nulls("a", 1000).nulls("b", 1000)];
    assert_rows(&tables, "SELECT * FROM t x JOIN t y USING (a, b)", 1e4 * 0.9f64.powi(4));
}

#[test]
fn past_its_budget_the_search_joins_the_few_rows_first() {
    // Ten sales are left, and each of their 12 dimensions refers to one more table.
    let keys = (0..12).map(|i| format!("k{i} INT/1e5")).join(", ");
    let mut tables = vec![table("sales", 1e8, &format!("receipt INT/1e7, {keys}"))];
    let mut sql = "SELECT count(*) FROM sales".to_owned();
    for i in 0..12 {
        tables.push(table(&format!("near{i}"), 1e5, "id INT/1e5, far INT/1e5"));
        tables.push(table(&format!("far{i}"), 1e6, "id INT/1e6"));
        sql += &format!(" JOIN near{i} ON k{i} = near{i}.id JOIN far{i} ON near{i}.far = far{i}.id");
    }
    let planned = plan(&tables, &format!("{sql} WHERE receipt = 1"), Search::Global);
    assert!(planned.warnings.iter().any(|warning| warning.code == WarningCode::SearchCutShort));
    let joins = planned.nodes().filter(|(_, node, _)| node.op.as_join().is_some());
    assert_eq!(joins.map(|(.., facts)| facts.estimate.rows).collect_vec(), [Some(10.0); 24]);
}

#[test]
fn the_latest_row_of_each_key_is_one_row_for_each() {
    let tables = [table("events", 1e6, "account INT/1e4, moment INT/1e6")];
    let latest = "(SELECT account, max(moment) AS moment FROM events GROUP BY account) latest";
    assert_rows(&tables, &format!("SELECT * FROM events JOIN {latest} USING (account, moment)"), 1e4);
    let windowed = "SELECT moment, max(moment) OVER (PARTITION BY account) AS latest FROM events";
    assert_rows(&tables, &format!("SELECT * FROM ({windowed}) e WHERE moment = latest"), 1e4);
}

#[test]
fn a_timestamp_meets_the_calendar_on_its_day() {
    let noon = |day: i64| Value::Timestamp((day * 24 + 12) * 3_600_000_000);
    let events = table("events", 1e6, "moment TIMESTAMP/1e6").range("moment", noon(19_730), noon(19_829));
    let days = table("days", 1e4, "day DATE/1e4").range("day", Value::Date(15_000), Value::Date(24_999));
    let tables = [events, days];
    let sql = "SELECT * FROM events JOIN days ON CAST(moment AS DATE) = day WHERE day >= '2024-02-27'";
    assert_within(1.03, &tables, sql, 1e6 / 2.0);
    // From 8 January to 16 April.
    assert_rows(&tables, "SELECT DISTINCT CAST(moment AS DATE) FROM events", 100.0);
    assert_rows(&tables, "SELECT DISTINCT date_trunc('month', moment) FROM events", 4.0);
}

#[test]
fn a_constant_of_a_view_matches_one_key() {
    assert_rows(&shop(), "SELECT * FROM (SELECT 1 AS one FROM sales) v JOIN items ON one = id", 1e6);
}

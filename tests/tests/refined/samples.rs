//! What samples and hot rows add. The tables are defined by formulas, so the true counts are known.

use planner_core::Table;
use planner_tests::fixtures::table;

use crate::{Statistics, assert_rows, assert_within};

/// 100,000 rows by `id`. `copy` equals `a`, `b` is independent of it, and `young` is 1 in the last tenth.
fn users() -> Table {
    let ids = || (0..1000).map(|i| i * 100 + i % 97);
    let users =
        table("users", 1e5, "id INT/1e5, a INT/10, copy INT/10, b INT/7, young INT/2").range("id", 0, 99_999);
    let users = users.sample("id", ids()).common("young", &[(0, 90_000), (1, 10_000)]);
    let users = users.sample("young", ids().map(|id| i64::from(id >= 90_000)));
    users
        .sample("a", (0..1000).map(|i| i % 10))
        .sample("copy", (0..1000).map(|i| i % 10))
        .sample("b", (0..1000).map(|i| i % 7))
}

/// 36,000 days, in years of 360 and weeks of 6; the sales are of five years.
fn calendar() -> [Table; 2] {
    let ids = || (0..1000).map(|i| i * 36 + i % 31);
    let days = table("days", 36e3, "id INT/36e3, year INT/100, week INT/6000, month INT/12");
    let days = days.range("id", 0, 35_999).range("year", 0, 99).range("week", 0, 5999).range("month", 0, 11);
    let days = days.sample("id", ids()).sample("year", ids().map(|id| id / 360));
    let days = days.sample("week", ids().map(|id| id / 6)).sample("month", ids().map(|id| id / 30 % 12));
    [days, table("sales", 18e5, "day INT/1800").range("day", 18_000, 19_799)]
}

#[test]
fn a_sample_overrules_independence_only_where_it_disagrees() {
    assert_rows(&[users()], "SELECT * FROM users WHERE a = 3 AND copy = 3", 1e4);
    assert_rows(&[users()], "SELECT * FROM users WHERE a = 3 AND b = 3", 1e5 / 70.0);
    // No sampled row passes: half a row of the thousand.
    assert_rows(&[users()], "SELECT * FROM users WHERE a = 3 AND copy = 4", 50.0);
}

#[test]
fn expressions_are_tried_on_the_sample() {
    assert_rows(&[users()], "SELECT * FROM users WHERE a * copy >= 49", 3e4);
    assert_rows(&[users()], "SELECT DISTINCT b % 3 FROM users", 3.0);
}

#[test]
fn keys_that_agree_in_the_sample_make_few_groups() {
    assert_rows(&[users()], "SELECT DISTINCT a, copy FROM users", 10.0);
    assert_rows(&[users()], "SELECT DISTINCT a, b FROM users", 70.0);
}

#[test]
fn a_filter_that_favours_some_keys_meets_their_share_of_the_other_side() {
    // The old users have nearly all the visits: the last tenth has 1%, where independence would give it 10%.
    let bounds: Vec<i64> = (0..100).map(|i| i * 90_000 / 99).chain([99_999]).collect();
    let tables = [users(), table("visits", 1e7, "visitor INT/1e5").histogram("visitor", &bounds)];
    assert_within(3.5, &tables, "SELECT * FROM visits, users WHERE visitor = id AND young = 1", 1e5);
}

/// The calendar as older catalogs have it, with the days of the sales as hot rows.
fn hot_calendar() -> [Table; 2] {
    let ([days, sales], ids) = (calendar(), || 18_000..19_800);
    let days = days.hot_rows("id", ids()).hot_rows("year", ids().map(|id| id / 360));
    [days.hot_rows("week", ids().map(|id| id / 6)), sales]
}

#[test]
fn a_range_of_one_column_is_a_range_of_those_that_ascend_with_it() {
    let join = |condition| format!("SELECT * FROM sales, days WHERE day = id AND {condition}");
    assert_within(1.01, &hot_calendar(), &join("year = 52"), 360.0 * 1000.0);
    assert_within(1.01, &hot_calendar(), &join("week = 3100"), 6.0 * 1000.0);
    assert_within(1.05, &hot_calendar(), &join("year >= 53"), 720.0 * 1000.0);
    assert_rows(&hot_calendar(), &join("year = 10"), 1.0);
    assert_within(1.01, &hot_calendar(), "SELECT DISTINCT week FROM sales, days WHERE day = id", 300.0);
    // The uniform sample alone has ten days of the year, 36 apart.
    assert_within(1.15, &calendar(), &join("year = 52"), 360.0 * 1000.0);
}

#[test]
fn two_joins_on_one_calendar_keep_the_same_days() {
    let [days, sales] = hot_calendar();
    let tables = [days, sales.sample("day", (0..1000).map(|i| 18_000 + i * 9 / 5))];
    let sql = "SELECT * FROM sales, days a, days b WHERE day = a.id AND a.week = b.week AND b.year = 52";
    assert_within(1.05, &tables, sql, 360.0 * 1000.0 * 6.0);
}

#[test]
fn hot_rows_tell_which_days_of_a_busy_season_pass() {
    let [days, sales] = calendar();
    let days = days.hot_rows("id", 18_000..19_800).hot_rows("month", (18_000..19_800).map(|id| id / 30 % 12));
    // Half of all sales are in the very last month; the other half spreads over 1,770 days.
    let tables = [days, sales.histogram("day", &[18_000, 19_769, 19_799])];
    assert_within(
        1.01,
        &tables,
        "SELECT * FROM sales, days WHERE day = id AND month = 11",
        9e5 + 9e5 * 120.0 / 1770.0,
    );
}

#[test]
fn hot_rows_tell_whether_a_best_seller_passes() {
    let visits = table("visits", 1e6, "visitor INT/1e5")
        .range("visitor", 0, 99_999)
        .common("visitor", &[(500, 400_000)]);
    let tables = [users().hot_rows("id", 500..501).hot_rows("a", 3..4), visits];
    assert_rows(&tables, "SELECT * FROM visits, users WHERE visitor = id AND a = 3", 4e5 + 6e4);
    assert_rows(&tables, "SELECT * FROM visits, users WHERE visitor = id AND a = 4", 6e4);
}

#[test]
fn a_table_that_is_listed_whole_is_exact() {
    let shops = table("shops", 4.0, "id INT/4, size INT/2")
        .sample("id", 1..5)
        .sample("size", [1, 2, 2, 1].into_iter());
    let sales = table("sales", 1111.0, "shop INT/4").common("shop", &[(1, 1000), (2, 100), (3, 10), (4, 1)]);
    assert_rows(&[shops, sales], "SELECT * FROM sales, shops WHERE shop = id AND size = 2", 110.0);
}

#[test]
fn rows_that_come_in_clusters_make_one_group_for_each() {
    // Each receipt has ten lines and one customer; the sample has two lines of five receipts.
    let receipts = || (0..1000).map(|i| i % 995 * 100);
    let lines = table("lines", 1e6, "receipt INT/1e5, customer INT/1e4").sample("receipt", receipts());
    let tables = [
        lines.sample("customer", receipts().map(|r| r % 9973)),
        table("customers", 1e4, "id INT/1e4, city INT/50"),
    ];
    let sql = "SELECT DISTINCT receipt, city FROM lines, customers WHERE customer = id AND city IN (1, 2)";
    assert_rows(&tables, sql, 1e5 * 2.0 / 50.0);
}

#[test]
fn there_are_no_more_customers_than_receipts() {
    // Five receipts show twice in the sample, and so do five customers on different days. So there are about
    // twice as many receipts as customers, though no column counts them.
    let customers = (0..1000).map(|i| i % 990 * 10);
    let days = (0..1000).map(|i| if i < 995 { i % 990 } else { i });
    let lines = table("lines", 1e7, "customer INT/5e4, day INT/1000").sample("customer", customers);
    let tables = [lines.sample("day", days), table("days", 1e3, "id INT/1e3, week INT/100")];
    let sql = "SELECT DISTINCT customer FROM lines, days WHERE day = id AND week = 1";
    assert_within(1.1, &tables, sql, 1e5 / 100.0);
}

#[test]
fn a_fluke_of_the_sample_does_not_overrule_the_range_of_one_column() {
    let ids = (0..1000).map(|i| if i < 5 { 50_000 + i } else { i * 100 + 70 });
    let tables = [table("t", 1e5, "id INT/1e5").range("id", 0, 99_999).sample("id", ids)];
    assert_rows(&tables, "SELECT * FROM t WHERE id BETWEEN 50000 AND 50059", 60.0);
}

#[test]
fn a_common_combination_of_keys_meets_itself_often() {
    // A tenth of the people were born in one place, and each of the others in a place of their own.
    let places = || (0..1000).map(|i| if i % 10 == 0 { 0 } else { i });
    let people = table("people", 1e5, "town INT/9e4, county INT/900").sample("town", places());
    let people = people.common("town", &[(0, 10_000)]).common("county", &[(0, 10_000)]);
    let tables = [people.sample("county", places())];
    assert_within(1.02, &tables, "SELECT * FROM people a JOIN people b USING (town, county)", 1e8 + 9e4);
}

#[test]
fn values_that_are_alike_within_a_group_spread_its_totals() {
    // Each of 10,000 players has ten seasons. One player in 20 scores 20 in each, and the others 1.
    let players = || (0..1000).map(|i| i % 500);
    let seasons = table("seasons", 1e5, "player INT/1e4, score INT/2").sample("player", players());
    let seasons = seasons.common("score", &[(1, 95_000), (20, 5000)]);
    let tables = [seasons.sample("score", players().map(|player| if player % 20 == 0 { 20 } else { 1 }))];
    assert_within(2.0, &tables, "SELECT player FROM seasons GROUP BY player HAVING sum(score) > 100", 500.0);
}

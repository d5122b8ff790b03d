//! Aggregates, windows and unions.

use planner_core::plan::{Operator, Part};
use planner_core::{Search, Table};
use planner_tests::fixtures::table;

use crate::{Statistics, assert_rows, assert_within, plan};

fn tables() -> [Table; 3] {
    let sales =
        table("sales", 1e6, "customer INT/1e5, shop INT/20, day INT/50, quantity INT/9, coupon INT/4");
    [
        sales.range("day", 1, 50).range("quantity", 1, 9).nulls("coupon", 500_000),
        table("customers", 1e5, "id INT/1e5, name INT/5e4, city INT/1e3"),
        table("cities", 1e3, "id INT/1e3, name INT/900, country INT/10"),
    ]
}

#[test]
fn independent_keys_multiply_and_null_is_a_group() {
    assert_rows(&tables(), "SELECT DISTINCT shop, day FROM sales", 20.0 * 50.0);
    assert_rows(&tables(), "SELECT DISTINCT coupon FROM sales", 5.0);
    // A million draws from two million combinations.
    assert_rows(&tables(), "SELECT DISTINCT customer, shop FROM sales", 2e6 * (1.0 - (-0.5f64).exp()));
}

#[test]
fn a_remainder_has_as_many_values_as_its_divisor_allows() {
    let tables = [table("t", 9e8, "id BIGINT/9e8, signed INT/1e6").range("signed", -1_000_000, 1_000_000)];
    assert_rows(&tables, "SELECT count(*) FROM t GROUP BY mod(id, 10)", 10.0);
    assert_rows(&tables, "SELECT count(*) FROM t GROUP BY signed % 10", 19.0);
    assert_rows(&tables, "SELECT count(*) FROM t GROUP BY pmod(signed, 10)", 10.0);
}

#[test]
fn filters_shrink_the_distinct_values() {
    assert_rows(&tables(), "SELECT DISTINCT day FROM sales WHERE day <= 10", 10.0);
    // Each customer has ten sales, each with one chance in 20.
    assert_rows(
        &tables(),
        "SELECT DISTINCT customer FROM sales WHERE shop = 1",
        1e5 * (1.0 - 0.95f64.powi(10)),
    );
}

#[test]
fn a_join_leaves_only_the_keys_that_both_sides_have() {
    assert_rows(
        &tables(),
        "SELECT DISTINCT customer FROM sales, customers WHERE customer = id AND city = 1",
        100.0,
    );
}

#[test]
fn keys_that_follow_from_another_add_no_groups() {
    let from = "FROM sales, customers c, cities t WHERE customer = c.id AND city = t.id";
    assert_rows(&tables(), &format!("SELECT DISTINCT customer, c.name, t.name, country {from}"), 1e5);
    assert_rows(&tables(), &format!("SELECT DISTINCT city, t.name, country, shop {from}"), 1e3 * 20.0);
}

#[test]
fn grouping_sets_add_up() {
    assert_rows(
        &tables(),
        "SELECT shop, day, count(*) FROM sales GROUP BY ROLLUP (shop, day)",
        1000.0 + 20.0 + 1.0,
    );
}

#[test]
fn each_instance_sends_the_groups_that_it_sees() {
    let sent = |key| {
        let planned = plan(&tables(), &format!("SELECT count(*) FROM sales GROUP BY {key}"), Search::Greedy);
        let is_partial =
            |id| matches!(&planned.plan[id].op, Operator::Aggregate(a) if a.part == Part::Partial);
        planned.facts.iter().find(|&(id, _)| is_partial(id)).unwrap().1.estimate.rows.unwrap()
    };
    assert_eq!(sent("shop"), 10.0 * 20.0);
    assert_eq!(sent("customer"), (10.0 * 1e5 * (1.0 - 0.9f64.powi(10))).round());
}

#[test]
fn having_compares_with_the_groups_totals() {
    // Ten sales of 5 on average make 50, with a deviation of about 17. Nothing rules out skew, so one
    // customer in 100 is taken to have far more sales.
    let having = |condition| format!("SELECT customer FROM sales GROUP BY customer HAVING {condition}");
    assert_within(1.05, &tables(), &having("sum(quantity) > 50"), 1e5 * 0.5);
    assert_within(1.3, &tables(), &having("sum(quantity) > 84"), 1e5 * (0.023 + 0.01));
}

#[test]
fn a_total_of_an_expression_follows_from_its_operands() {
    // Quantities are 5 on average, so ten sales make 100, 250 and 50 of these.
    for total in [
        "sum(quantity + quantity) > 100",
        "sum(quantity * quantity) > 250",
        "sum((quantity + quantity) / 2) > 50",
    ] {
        assert_within(
            1.05,
            &tables(),
            &format!("SELECT customer FROM sales GROUP BY customer HAVING {total}"),
            1e5 * 0.5,
        );
    }
}

#[test]
fn a_common_key_makes_a_large_group() {
    let tables = [table("t", 1e6, "k INT/100003").common("k", &[(1, 200_000), (2, 100_000), (3, 100_000)])];
    assert_rows(&tables, "SELECT k FROM t GROUP BY k HAVING count(*) > 10000", 3.0);
}

#[test]
fn a_rank_keeps_so_many_rows_of_each_partition() {
    let ranked = "SELECT row_number() OVER (PARTITION BY shop ORDER BY day) AS place FROM sales";
    assert_rows(&tables(), &format!("SELECT * FROM ({ranked}) r WHERE place <= 3"), 20.0 * 3.0);
}

#[test]
fn a_union_has_the_values_of_all_operands() {
    let sql = "SELECT day FROM sales WHERE day <= 20 UNION SELECT day FROM sales WHERE day BETWEEN 11 AND 30";
    assert_rows(&tables(), sql, 30.0);
}

#[test]
fn a_filter_on_one_dimension_reaches_the_others_once() {
    let [sales, customers, _] = tables();
    let tables = [sales, customers, table("days", 50.0, "id INT/50, holiday INT/50")];
    let sql = "SELECT DISTINCT name FROM sales, customers c, days d WHERE customer = c.id AND day = d.id AND holiday = 1";
    // A customer has ten sales and a name two customers; each sale has one chance in 50.
    assert_within(1.01, &tables, sql, 5e4 * (1.0 - 0.98f64.powi(20)));
}

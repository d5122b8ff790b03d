//! Every byte outside the joins stays.

use super::*;

#[test]
fn a_job_keeps_its_statements_variables_and_line_ends() {
    let job = "\u{feff}-- Daily spend; größe\n\
        ADD JAR /libs/*.jar;\n\
        SET customer=7;\n\
        SELEKT oops;\n\
        INSERT OVERWRITE TABLE ${mart}.spend PARTITION (day = '${day}')\n\
        Select\t'select * from a join b', SUM( amount )  /* select */\n\
        From sales AS `S 1` inner join orders\n   \
           on `S 1`.order_id=orders.order_id where orders.customer_id = ${customer} group by 1 ;;\n\n";
    for line_end in ["\n", "\r\n", "\r"] {
        let job = job.replace('\n', line_end);
        let hinted = hint(&spark(), &job);
        assert_eq!(
            hinted.text,
            job.replace("Select", "Select /*+ BROADCAST(orders) */"),
            "{}",
            notes(&hinted)
        );
        assert_eq!(
            hinted.notes.iter().map(|note| (note.line, note.saving.is_some())).collect_vec(),
            [(4, false), (6, true)]
        );
    }
}

#[test]
fn a_table_moves_with_its_condition_and_its_comments() {
    let returns =
        "  -- what came back\n  left join returns r\n    on r.order_id = s.order_id   -- often none\n";
    let customers = "  JOIN customers c ON c.customer_id = s.customer_id /* one */\n";
    let query = |hints, joins: [&str; 2]| {
        format!(
            "SELECT{hints} sum(refund)\nFROM sales s -- the facts\n{}WHERE c.name = 'Ada'",
            joins.concat()
        )
    };
    assert_becomes(
        &spark(),
        &query("", [returns, customers]),
        &query(" /*+ BROADCAST(c) */", [customers, returns]),
    );
}

#[test]
fn commas_stay_where_they_are() {
    let query = |hints, [second, third]: [&str; 2]| {
        format!(
            "SELECT{hints} sum(refund)\nFROM sales s\n   , {second}\n   , {third}\n\
            WHERE r.order_id = s.order_id AND c.customer_id = s.customer_id AND c.name = 'Ada'"
        )
    };
    let [returns, customers] = ["returns r -- late", "customers c"];
    assert_becomes(
        &spark(),
        &query("", [returns, customers]),
        &query(" /*+ BROADCAST(c) */", [customers, returns]),
    );
}

#[test]
fn a_subquery_that_moves_takes_its_own_edits_along() {
    let ada = "SELECT o.order_id FROM orders o JOIN customers c ON c.customer_id = o.customer_id WHERE c.name = 'Ada'";
    let returns = "JOIN returns r ON r.order_id = s.order_id";
    let picked = |subquery: &str| format!("JOIN ({subquery}) p ON p.order_id = s.order_id");
    assert_becomes(
        &spark(),
        &format!("SELECT sum(refund) FROM sales s {returns} {}", picked(ada)),
        &format!(
            "SELECT /*+ BROADCAST(p) */ sum(refund) FROM sales s {} {returns}",
            picked(&with_hint(ada, "BROADCAST(c)"))
        ),
    );
}

#[test]
fn a_query_is_found_wherever_it_stands() {
    let rows = FEW_ORDERS.replace("sum(amount)", "s.order_id, amount");
    for statement in [
        "WITH w AS (QUERY) SELECT max(amount) FROM w",
        "CREATE TABLE spend USING parquet AS QUERY",
        "CACHE TABLE spend AS QUERY",
        "SELECT 1, 2 UNION ALL QUERY",
        "MERGE INTO returns t USING (QUERY) u ON t.order_id = u.order_id WHEN MATCHED THEN DELETE",
        "{{ config(materialized='table') }}\nQUERY",
    ] {
        let expected = statement.replace("QUERY", &with_hint(&rows, "BROADCAST(o)"));
        assert_becomes(&spark(), &statement.replace("QUERY", &rows), &expected);
    }
    let exploded = FEW_ORDERS.replace("WHERE", "LATERAL VIEW explode(split(channel, ' ')) e AS word WHERE");
    assert_becomes(&spark(), &exploded, &with_hint(&exploded, "BROADCAST(o)"));
}

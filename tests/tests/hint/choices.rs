//! Which edits are made.

use planner::planner_core::plan::Operator;
use planner::{Catalog, Engine, ErrorKind, Estimator, Question, Script};
use planner_core::{Partition, Value};
use planner_tests::fixtures::table;

use super::*;

#[test]
fn an_input_that_its_filter_makes_small_is_broadcast() {
    let hinted = hint(&spark(), FEW_ORDERS);
    assert_eq!(hinted.text, with_hint(FEW_ORDERS, "BROADCAST(o)"));
    // Without it each sale is shuffled, with 8 bytes for its key and 4 for its amount.
    let [before, after] = hinted.notes[0].saving.unwrap().network_bytes;
    assert!((before / (2e9 * 12.0) - 1.0).abs() < 0.01 && after < 1e5, "{before} {after}");
    assert!(notes(&hinted).starts_with("job.sql:1: broadcast o: expected to move "), "{}", notes(&hinted));
}

#[test]
fn a_selective_join_moves_ahead_of_a_shuffle() {
    let expected = "SELECT /*+ BROADCAST(c) */ sum(refund) FROM sales s JOIN customers c ON c.customer_id = s.customer_id \
        JOIN returns r ON r.order_id = s.order_id WHERE c.name = 'Ada'";
    assert_becomes(&spark(), LATE_FILTER, expected);
}

#[test]
fn a_subquery_takes_its_hint_inside() {
    let outer = "SELECT sum(amount) FROM sales s WHERE";
    for (test, subquery) in [
        ("order_id IN", "SELECT order_id FROM orders WHERE customer_id = 7"),
        ("NOT EXISTS", "SELECT 1 FROM orders WHERE customer_id = 7 AND orders.order_id = s.order_id"),
    ] {
        let expected = format!("{outer} {test} ({})", with_hint(subquery, "BROADCAST(orders)"));
        assert_becomes(&spark(), &format!("{outer} {test} ({subquery})"), &expected);
    }
}

#[test]
fn a_hint_that_would_fail_is_corrected_and_other_hints_stay() {
    let wrong = with_hint(FEW_ORDERS, "REPARTITION(4, amount), MAPJOIN(s)");
    assert_becomes(&spark(), &wrong, &with_hint(FEW_ORDERS, "REPARTITION(4, amount), BROADCAST(o)"));

    let both_large = "SELECT sum(amount) FROM sales s JOIN orders o ON s.order_id = o.order_id";
    let hinted = hint(&spark(), &with_hint(both_large, "BROADCAST(s)"));
    assert_eq!(hinted.text, both_large);
    assert!(hinted.notes[0].saving.unwrap().averts_failure);
}

#[test]
fn what_the_engine_does_well_by_itself_gets_no_hint() {
    let star = "SELECT region, sum(amount) FROM sales s JOIN stores t ON s.store_id = t.store_id GROUP BY 1";
    let both_large = "SELECT sum(amount) FROM sales s JOIN orders o ON s.order_id = o.order_id";
    for (session, sql) in [spark(), impala()].iter().cartesian_product([star, both_large]) {
        assert_left_alone(session, sql, "no edit clearly beats");
    }
    assert_left_alone(&impala(), FEW_ORDERS, "no edit clearly beats");
    let tiny = spark().with_setting("sales.rows", 1000).with_setting("orders.rows", 1000);
    assert_left_alone(&tiny, &with_hint(FEW_ORDERS, "MERGE(o)"), "no edit clearly beats");

    // The script may take that choice from it.
    let setting = "SET spark.sql.autoBroadcastJoinThreshold = -1;\n";
    assert_becomes(
        &spark(),
        &format!("{setting}{star}"),
        &format!("{setting}{}", with_hint(star, "BROADCAST(t)")),
    );
    assert_left_alone(&spark(), &format!("{setting}RESET;\n{star}"), "no edit clearly beats");
}

#[test]
fn a_subquery_under_or_makes_its_table_look_large_to_spark() {
    // Of two small files Spark broadcasts the smaller, but it multiplies the sizes of a table and its subquery.
    let session = spark().with_setting("customers.bytes", 5e6);
    let sql = "SELECT count(*) FROM stores t JOIN customers c ON c.customer_id = t.store_id WHERE t.region = 'north'";
    assert_left_alone(&session, sql, "no edit clearly beats");
    let sql = format!("{sql} OR EXISTS (SELECT 1 FROM sales s WHERE s.store_id = t.store_id)");
    assert_becomes(&session, &sql, &with_hint(&sql, "BROADCAST(t)"));
}

#[test]
fn a_broadcast_that_several_joins_share_is_paid_once() {
    let session = spark().with_setting("customers.bytes", 5e6).with_setting("sales.rows", 2e8);
    let sql = "SELECT max(name) FROM sales s JOIN customers c ON c.customer_id = s.customer_id";
    assert_becomes(&session, sql, &with_hint(sql, "MERGE(c)"));
    assert_left_alone(&session, &[sql; 4].join(" UNION ALL "), "no edit clearly beats");
}

#[test]
fn impala_is_told_the_order_and_each_mode() {
    let sql = "select sum(amount) from sales s join [shuffle] stores t on s.store_id = t.store_id";
    let expected = "select straight_join sum(amount) from sales s join /* +BROADCAST */ stores t on s.store_id = t.store_id";
    assert_becomes(&impala(), sql, expected);

    let sql = "SELECT STRAIGHT_JOIN sum(amount) FROM stores t, sales s WHERE s.store_id = t.store_id";
    let expected = "SELECT STRAIGHT_JOIN sum(amount) FROM sales s JOIN /* +BROADCAST */ stores t WHERE s.store_id = t.store_id";
    assert_becomes(&impala(), sql, expected);
}

#[test]
fn a_guess_that_could_be_ruinous_is_not_acted_on() {
    // A tenth of the orders would be a fair broadcast here, and all of them would not.
    let session = spark().with_setting("orders.rows", 5e7).with_setting("orders.order_id.ndv", 5e7);
    let guessed = FEW_ORDERS.replace("o.customer_id = 7", "is_special(o.channel)");
    assert_left_alone(&session, &guessed, "may be far too low");
    assert!(hint(&session, FEW_ORDERS).is_changed());

    // Nor is it when the guess has become the size of a table.
    let join = "SELECT sum(amount) FROM sales s JOIN picked p ON s.order_id = p.order_id";
    let script = |filter| {
        format!("CREATE TABLE picked AS SELECT order_id, channel FROM orders WHERE {filter};\n{join}")
    };
    assert!(!hint(&session, &script("is_special(channel)")).is_changed());
    assert!(
        hint(&session, &script("day_id < 100 AND channel = 'web' AND day_id IN (1, 2, 3, 4, 5)")).notes.len()
            == 2
    );

    let uncounted = Catalog::from_iter([
        table("sales", 2e9, "order_id BIGINT"),
        table("orders", None, "order_id BIGINT"),
    ]);
    let sql = "SELECT count(*) FROM sales JOIN orders USING (order_id)";
    assert_left_alone(&spark().with_catalog(uncounted), sql, "run `ANALYZE TABLE orders COMPUTE STATISTICS");
}

/// Events in 1,000 daily partitions, or in none.
fn events(is_partitioned: bool) -> Catalog {
    let mut events = table("events", 2e7, "user_id BIGINT/1e6, day INT/1000");
    if is_partitioned {
        events.partition_columns = vec![1];
        events.partitions = (0..1000).map(|day| Partition::new(vec![Value::Integer(day)])).collect();
    }
    let users = table("users", 2e6, "user_id BIGINT/2e6, name STRING/2e6");
    Catalog::from_iter([events, users, table("days", 1000.0, "day INT/1000, week INT/143")])
}

#[test]
fn no_edit_switches_off_dynamic_partition_pruning() {
    // Broadcasting the one user's events is the cheapest way, but then `days` cannot prune them.
    let sql = "SELECT /*+ BROADCAST(d) */ count(*) FROM (SELECT * FROM events WHERE user_id = 7) e \
        JOIN days d ON d.day = e.day WHERE d.week = 3";
    let many_days =
        |is_partitioned| spark().with_catalog(events(is_partitioned)).with_setting("days.rows", 5e8);
    assert_becomes(&many_days(false), sql, &sql.replace("BROADCAST(d)", "BROADCAST(e)"));
    assert_left_alone(&many_days(true), sql, "would switch off dynamic partition pruning");
}

#[test]
fn rows_that_a_runtime_filter_drops_are_no_saving() {
    // Spark filters a scan of 10 GB by the one store's key, so few sales reach the shuffle.
    let sql = "SELECT * FROM sales s JOIN customers c ON c.customer_id = s.customer_id \
        JOIN stores t ON t.store_id = s.store_id WHERE t.store_id % 800 = 1 AND t.region = 'north' AND c.segment = 'trade'";
    let selective =
        || spark().with_setting("stores.region.ndv", 800).with_setting("customers.segment.ndv", 20);
    let with_files = |bytes: f64| selective().with_setting("sales.bytes", bytes);
    assert_becomes(&with_files(9e9), sql, &with_hint(sql, "BROADCAST(c)"));
    assert_left_alone(&with_files(11e9), sql, "no edit clearly beats");
}

#[test]
fn a_view_is_judged_by_all_its_uses() {
    let view = "CREATE TEMP VIEW v AS SELECT o.customer_id, amount FROM sales s JOIN orders o ON s.order_id = o.order_id;";
    let few = format!("{view}\nSELECT sum(amount) FROM v WHERE customer_id = 7;");
    assert_becomes(&spark(), &few, &with_hint(&few, "BROADCAST(o)"));
    assert_left_alone(&spark(), &format!("{few}\nSELECT sum(amount) FROM v"), "left alone");
    assert_left_alone(&spark(), &format!("{few}\nSELECT nothing FROM v"), "may use this view");
    assert_left_alone(&spark(), &few.replace("TEMP ", ""), "other queries may read this view");
}

#[test]
fn the_sessions_estimator_is_asked() {
    struct ManyOrders;
    impl Estimator for ManyOrders {
        fn rows(&self, question: &Question) -> Option<f64> {
            matches!(&question.node.op, Operator::Scan(scan) if scan.source.table.name == "orders")
                .then_some(4e8)
        }
    }
    assert_left_alone(&spark().with_estimator(ManyOrders), FEW_ORDERS, "no edit clearly beats");
}

#[test]
fn it_needs_a_catalog_and_an_engine_with_hints() {
    let failure = |session: Session| session.hint(&Script::new("job.sql", FEW_ORDERS)).unwrap_err().kind();
    assert_eq!(failure(retail(Engine::duckdb())), ErrorKind::Setting);
    assert_eq!(failure(Session::new()), ErrorKind::Catalog);
}

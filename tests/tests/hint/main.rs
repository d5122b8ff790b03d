//! `planner hint` on ten hosts, with the tables of `examples/retail.json`: 2 billion sales, 500 million orders,
//! 150 million returns and 20 million customers.

mod choices;
mod random;
mod refusals;
mod text;

use itertools::Itertools;
use planner::{Engine, HintedScript, Script, Session};

/// One customer's few orders are worth a broadcast, but Spark sees only the size of their table.
const FEW_ORDERS: &str =
    "SELECT sum(amount) FROM sales s JOIN orders o ON s.order_id = o.order_id WHERE o.customer_id = 7";
/// Joined first, the one customer would spare the sales their shuffle.
const LATE_FILTER: &str = "SELECT sum(refund) FROM sales s JOIN returns r ON r.order_id = s.order_id \
    JOIN customers c ON c.customer_id = s.customer_id WHERE c.name = 'Ada'";

fn retail(engine: Engine) -> Session {
    Session::new().with_catalog_file("../examples/retail.json").with_engine(engine).with_hosts(10)
}

fn spark() -> Session {
    retail(Engine::spark())
}

fn impala() -> Session {
    retail(Engine::impala())
}

/// A query with a hint comment after its first `SELECT`.
fn with_hint(sql: &str, hints: &str) -> String {
    sql.replacen("SELECT", &format!("SELECT /*+ {hints} */"), 1)
}

/// Also checks that a second run changes nothing.
#[track_caller]
fn hint(session: &Session, sql: &str) -> HintedScript {
    let hinted = session.hint(&Script::new("job.sql", sql)).unwrap();
    assert_eq!(
        session.hint(&Script::new("job.sql", &hinted.text)).unwrap().text,
        hinted.text,
        "a second run"
    );
    hinted
}

fn notes(hinted: &HintedScript) -> String {
    hinted.notes.iter().join("\n")
}

#[track_caller]
fn assert_becomes(session: &Session, sql: &str, expected: &str) {
    let hinted = hint(session, sql);
    assert_eq!(hinted.text, expected, "{}", notes(&hinted));
}

#[track_caller]
fn assert_left_alone(session: &Session, sql: &str, reason: &str) {
    let hinted = hint(session, sql);
    assert_eq!(hinted.text, sql);
    assert!(notes(&hinted).contains(reason), "`{reason}` is not in: {}\nfor {sql}", notes(&hinted));
}

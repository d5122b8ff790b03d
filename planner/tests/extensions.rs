//! A user's estimator and cost model are in force in every workflow.

#![allow(clippy::unwrap_used)]

use planner::planner_core::plan::{JoinMode, JoinSize};
use planner::planner_core::{DataType, Table, TableColumn};
use planner::{Catalog, CostModel, ErrorKind, Estimator, Question, Search, Session, Source, Variation};

/// Gives the scans of one table so many rows.
struct Rows(&'static str, f64);

impl Estimator for Rows {
    fn rows(&self, question: &Question<'_>) -> Option<f64> {
        question.node.op.as_scan()?.source.table.name.ends_with(self.0).then_some(self.1)
    }
}

struct Always(JoinMode);

impl CostModel for Always {
    fn choose(&self, _: &JoinSize) -> Option<JoinMode> {
        Some(self.0)
    }
}

/// Both tables have rows of one size, so a broadcast is cheaper while `big / small > 2 × hosts − 2`.
fn session() -> Session {
    let table = |name, rows| {
        Table::new(name, [TableColumn::new("k", DataType::BigInt).with_ndv(rows)]).with_rows(rows)
    };
    Session::new().with_catalog(Catalog::from_iter([table("big", 9_000_000), table("small", 1_000_000)]))
}

fn join() -> Source {
    Source::new("join.sql", "SELECT count(*) FROM big JOIN small ON big.k = small.k")
}

#[test]
fn in_a_what_if() {
    let flips = |session: Session| {
        let answers = session.what_if(&join(), &Variation::new("hosts", 1, 100).unwrap()).unwrap();
        Vec::from_iter(answers[0].sweep.flips.iter().map(|flip| flip.at))
    };
    assert_eq!(flips(session()), [6.0]);
    assert_eq!(flips(session().with_estimator(Rows("small", 200_000.0))), [24.0]);
    assert_eq!(flips(session().with_cost_model(Always(JoinMode::Partitioned))), [0.0; 0]);
}

#[test]
fn in_both_plans_that_why_compares() {
    let why = |session: Session| {
        session.with_hosts(20).with_search(Search::Global).plan(&join()).unwrap()[0].why().unwrap()
    };
    // Without them the greedy search partitions, and its plan would differ from this one.
    for why in [
        why(session().with_estimator(Rows("small", 10.0))),
        why(session().with_cost_model(Always(JoinMode::Broadcast))),
    ] {
        assert!(why.contains("broadcast") && why.contains("has the same joins"), "{why}");
    }
}

#[test]
fn in_the_better_plan_of_a_review() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");
    let better = |session: Session| {
        let session = session.with_catalog_file(format!("{examples}/retail.json"));
        let mut reviews = session.review_file(format!("{examples}/failed-profile.txt")).unwrap();
        reviews.remove(0).review.better_plan.map(|plan| plan.sql).unwrap_or_default()
    };
    assert!(better(Session::new()).contains("SHUFFLE"));
    assert!(!better(Session::new().with_estimator(Rows("orders", 10.0))).contains("SHUFFLE"));
    assert!(!better(Session::new().with_cost_model(Always(JoinMode::Broadcast))).contains("SHUFFLE"));
}

#[test]
fn errors_have_kinds_and_places() {
    let kind = |session: Session, sql| session.plan(&Source::new("q", sql)).unwrap_err().kind();
    assert_eq!(kind(session(), "SELECT * FROM none"), ErrorKind::Query);
    assert_eq!(kind(session(), "SELECT * FROM big a FULL JOIN small b ON a.k < b.k"), ErrorKind::Plan);
    assert_eq!(kind(session().with_setting("mt_dop", 99), "SELECT 1"), ErrorKind::Setting);
    assert_eq!(kind(session().with_catalog_file("none.json"), "SELECT 1"), ErrorKind::Read);
    assert_eq!(session().review(&join()).unwrap_err().kind(), ErrorKind::RecordedPlan);
    let error = session().plan(&Source::new("q", "SELECT j FROM big")).unwrap_err();
    assert_eq!(error.diagnostic().span, Some(7..8));
}

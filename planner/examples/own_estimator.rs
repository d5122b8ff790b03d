//! Plans, explains, varies and writes a query, with an estimator of its own in force throughout.

use planner::{Engine, Estimator, Question, Search, Session, Source, Variation};

/// Knows that the filter on `customer` keeps few rows, and leaves every other node to the built-in estimator.
struct Observed;

impl Estimator for Observed {
    fn rows(&self, question: &Question<'_>) -> Option<f64> {
        (question.node.op.as_scan()?.source.table.name.ends_with("customer")).then_some(900.0)
    }
}

fn main() -> planner::Result<()> {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");
    let session = Session::new()
        .with_catalog_file(format!("{examples}/tpch-sf1.json"))
        .with_engine(Engine::spark())
        .with_hosts(20)
        .with_search(Search::Global)
        .with_estimator(Observed);

    for query in session.bind(&Source::read(format!("{examples}/tpch-q03.sql"))?)? {
        let planned = query.plan()?;
        println!("{planned}{}", planned.why()?);
        println!("{}", query.what_if(&Variation::new("hosts", 1, 100)?)?);
        println!("{}", planned.sql()?);
    }
    Ok(())
}

//! Plans a query again with a row count that was observed at run time.

mod shop;

use std::error::Error;

use planner_core::Settings;
use planner_core::query::QueryBuilder;
use planner_dist::{Estimator, Planner, Question};

/// Knows what one scan returned, and leaves every other node to the built-in estimator.
struct Observed {
    alias: &'static str,
    rows: f64,
}

impl Estimator for Observed {
    fn rows(&self, question: &Question<'_>) -> Option<f64> {
        let scan = question.node.op.as_scan()?;
        (&*scan.source.alias == self.alias).then_some(self.rows)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut query = QueryBuilder::new();
    let root = shop::orders_of_good_customers(&mut query)?;
    let query = query.finish(root)?;

    let guessing = Planner::new(Settings::with_hosts(10));
    let informed = guessing.clone().with_estimator(Observed { alias: "customers", rows: 80e6 });

    for (name, planner) in [("guessed", guessing), ("observed", informed)] {
        for decision in planner.plan(&query)?.decisions() {
            let megabytes = decision.size.build.bytes.unwrap_or(f64::NAN) / 1e6;
            println!("{name}: the build side has {megabytes} MB, so the join is {}", decision.mode.name());
        }
    }
    Ok(())
}

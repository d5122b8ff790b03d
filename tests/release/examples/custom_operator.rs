//! Adds an operator that the planner does not know, with its row estimate and the distribution that it needs.

mod shop;

use std::error::Error;
use std::sync::Arc;

use planner_core::query::{CustomOperator, Need, QueryBuilder};
use planner_core::{Column, DataType, Settings};
use planner_dist::Planner;

/// Keeps the first order of each of a customer's visits, and numbers the visits.
#[derive(Debug)]
struct Visits {
    customer: Column,
}

impl CustomOperator for Visits {
    fn name(&self) -> &str {
        "visits"
    }

    fn rows(&self, input_rows: Option<f64>) -> Option<f64> {
        Some(input_rows? / 4.0)
    }

    fn needs(&self) -> Need {
        Need::GroupedBy(vec![self.customer])
    }

    fn keeps_partitioning(&self) -> bool {
        true
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut query = QueryBuilder::new();
    let orders = shop::orders_of_good_customers(&mut query)?;
    let customer = query.column(&orders, "customer_id")?.as_column().ok_or("not a column")?;
    let visits = query.custom(orders, Arc::new(Visits { customer }), &[("visit", DataType::BigInt)]);
    let query = query.finish(visits)?;

    // On 100 hosts the join partitions by customer, so the operator needs no exchange of its own.
    for hosts in [3, 100] {
        let planned = Planner::new(Settings::with_hosts(hosts)).plan(&query)?;
        let steps: Vec<&str> = planned.nodes().map(|(_, node, _)| node.op.name()).collect();
        println!("{hosts} hosts: {}", steps.join(", "));
    }
    Ok(())
}

//! Builds a query of three tables in Rust, plans it, and reads its fragments.

use std::error::Error;
use std::sync::Arc;

use planner_core::DataType::BigInt;
use planner_core::expr::AggregateCall;
use planner_core::plan::JoinKind;
use planner_core::query::{JoinSpec, QueryBuilder};
use planner_core::{Settings, Table, TableColumn};
use planner_dist::Planner;

fn main() -> Result<(), Box<dyn Error>> {
    let key = |name, distinct| TableColumn::new(name, BigInt).with_ndv(distinct);
    let sales =
        Table::new("sales", [key("order_id", 400_000_000), key("store_id", 500)]).with_rows(2_000_000_000);
    let orders = Table::new("orders", [key("id", 400_000_000)]).with_rows(400_000_000);
    let stores = Table::new("stores", [key("id", 500), key("region", 12)]).with_rows(500);

    // SELECT region, count(*) FROM sales JOIN orders ON … JOIN stores ON … GROUP BY region
    let mut query = QueryBuilder::new();
    let sales = query.scan(&Arc::new(sales), "sales");
    let orders = query.scan(&Arc::new(orders), "orders");
    let stores = query.scan(&Arc::new(stores), "stores");
    let same_order = query.column(&sales, "order_id")?.equals(query.column(&orders, "id")?)?;
    let same_store = query.column(&sales, "store_id")?.equals(query.column(&stores, "id")?)?;
    let region = query.define_key("region", query.column(&stores, "region")?);
    let count = query.define_aggregate("sales", AggregateCall::new("count", Vec::new())?);
    let joined = query.join(sales, orders, JoinSpec::new(JoinKind::Inner).on(same_order))?;
    let joined = query.join(joined, stores, JoinSpec::new(JoinKind::Inner).on(same_store))?;
    let counted = query.aggregate(joined, vec![region], vec![count]);
    let query = query.finish(counted)?;

    let planned = Planner::new(Settings::with_hosts(10)).plan(&query)?;

    for (number, fragment) in planned.fragments.iter().enumerate() {
        println!("fragment {number} runs {} instances", fragment.parallelism.instances);
        for (_, node, facts) in planned.nodes().filter(|(.., facts)| facts.fragment == number) {
            let mode = facts.decision.map_or("", |decision| decision.mode.name());
            println!(
                "  {:<10} {mode:<12} {:>12} rows",
                node.op.name(),
                facts.estimate.rows.unwrap_or(f64::NAN)
            );
        }
    }
    Ok(())
}

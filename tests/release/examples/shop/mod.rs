//! The query that several examples plan.

use std::sync::Arc;

use planner_core::expr::{Comparison, Expr};
use planner_core::plan::JoinKind;
use planner_core::query::{JoinSpec, QueryBuilder, Relation};
use planner_core::{DataType, QueryError, Table, TableColumn};

/// `orders JOIN customers ON customer_id = id WHERE score > 90`
pub fn orders_of_good_customers(query: &mut QueryBuilder) -> Result<Relation, QueryError> {
    let column = |name, distinct| TableColumn::new(name, DataType::BigInt).with_ndv(distinct);
    let orders = Table::new("orders", [column("customer_id", 100_000_000)]).with_rows(1_000_000_000);
    let customers =
        Table::new("customers", [column("id", 100_000_000), column("score", 100)]).with_rows(100_000_000);

    let orders = query.scan(&Arc::new(orders), "orders");
    let customers = query.scan(&Arc::new(customers), "customers");
    let is_theirs = query.column(&orders, "customer_id")?.equals(query.column(&customers, "id")?)?;
    let is_good = query.column(&customers, "score")?.compare(Comparison::Gt, Expr::literal(90))?;
    query.join(orders, customers, JoinSpec::new(JoinKind::Inner).on(is_theirs).on(is_good))
}

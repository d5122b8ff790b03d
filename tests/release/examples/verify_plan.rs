//! Runs the verifier on a plan that another engine made: `orders JOIN customer ON o_custkey = c_custkey`,
//! where one key is an `INT` and the other a `BIGINT`.

use std::sync::Arc;

use planner_core::plan::{Exchange, HashKey, Join, JoinKey, JoinKind, Node, Operator, Plan};
use planner_core::{DataType, Rule, Table, TableColumn, verify};

/// The engine's plan, in which it hashes the key of `orders` as this type.
fn plan_hashing_as(data_type: DataType) -> Plan {
    let orders = Arc::new(Table::new("orders", [TableColumn::new("o_custkey", DataType::Int)]));
    let customer = Arc::new(Table::new("customer", [TableColumn::new("c_custkey", DataType::BigInt)]));

    let mut plan = Plan::new();
    let (orders, o) = plan.add_scan(&orders, "o");
    let (customer, c) = plan.add_scan(&customer, "c");
    let hash = |key| Operator::Exchange(Exchange::Hash(vec![key]));
    let probe = plan.add(Node::new(hash(HashKey::new(o[0]).hashed_as(data_type)), [orders]));
    let build = plan.add(Node::new(hash(HashKey::new(c[0])), [customer]));
    let join = Join::new(JoinKind::Inner, vec![JoinKey::new(o[0], c[0])]);
    let join = plan.add(Node::new(Operator::Join(join), [probe, build]));
    plan.add(Node::new(Operator::Exchange(Exchange::Gather(Vec::new())), [join]));
    plan
}

fn main() {
    // An INT and a BIGINT that are equal hash differently, so this plan would lose rows.
    let violations = verify(&plan_hashing_as(DataType::Int)).err().unwrap_or_default();
    for violation in &violations {
        println!("{:?}: {violation}", violation.rule);
    }
    assert!(matches!(&violations[..], [only] if only.rule == Rule::Colocation));

    assert_eq!(verify(&plan_hashing_as(DataType::BigInt)), Ok(()));
    println!("With a cast to BIGINT, the plan is correct.");
}

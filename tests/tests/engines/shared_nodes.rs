//! A node with several readers, in the fragments and in every format.

use std::sync::Arc;

use planner_core::Settings;
use planner_core::plan::{DistributedPlan, Exchange, Node, Operator, Plan, Union};
use planner_dist::Planner;
use planner_io::PlanDocument;
use planner_tests::fixtures::table;

/// A scan of 1,000 rows, and unions that each read the node below them through two exchanges.
fn diamonds(count: usize) -> DistributedPlan {
    let mut plan = Plan::new();
    let (mut top, _) = plan.add_scan(&Arc::new(table("t", 1e3, "k INT")), "t");
    for _ in 0..count {
        let sent = [top; 2].map(|input| plan.add(Node::new(Operator::Exchange(Exchange::Random), [input])));
        top = plan.add(Node::new(Operator::Union(Union::new(Vec::new(), vec![Vec::new(); 2])), sent));
    }
    plan.add(Node::new(Operator::Exchange(Exchange::Gather(Vec::new())), [top]));
    Planner::new(Settings::with_hosts(3)).complete(plan).unwrap()
}

#[test]
fn it_runs_once_and_each_reader_gets_all_its_rows() {
    let planned = diamonds(2);
    assert_eq!(planned.fragments.len(), 4);
    assert_eq!(planned.facts[planned.plan.root].estimate.rows, Some(4e3));
}

#[test]
fn it_is_stored_and_drawn_once() {
    let document = PlanDocument::from(&diamonds(40));
    let written = |write: &dyn Fn(&mut Vec<u8>) -> std::io::Result<()>| {
        let mut out = Vec::new();
        write(&mut out).unwrap();
        String::from_utf8(out).unwrap()
    };
    assert_eq!(PlanDocument::parse(&written(&|out| document.write_json(out))).unwrap(), document);
    let text = written(&|out| document.write_text(out));
    assert_eq!((text.matches("SCAN HDFS").count(), text.matches(" again)").count()), (1, 40));
    assert_eq!(written(&|out| document.write_dot(out)).matches("SCAN HDFS").count(), 1);
}

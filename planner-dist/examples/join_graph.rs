//! Orders an engine's own joins, with no catalog and no query, and again when a size has been observed:
//! `sales JOIN customers USING (customer) JOIN stores USING (store) LEFT JOIN returns USING (sale)`.

use planner_core::plan::JoinKind;
use planner_core::{Engine, Settings};
use planner_dist::search::{
    DependentJoin, JoinGraph, JoinTree, Leaf, LeafColumn, NodeKind, Predicate, SearchError, plan_joins,
};

const TABLES: [&str; 4] = ["sales", "customers", "stores", "returns"];

fn show(tree: &JoinTree, node: usize) -> String {
    match &tree.nodes[node].kind {
        NodeKind::Leaf(leaf) => TABLES[*leaf].to_owned(),
        NodeKind::Join(join) => {
            let [probe, build] = join.inputs.map(|input| show(tree, input));
            format!("({probe} {} {} {build})", join.mode.name(), join.kind)
        }
    }
}

fn main() -> Result<(), SearchError> {
    let key = |id, distinct| LeafColumn::new(id, 8.0).with_distinct(distinct);
    let mut graph = JoinGraph::default();
    graph.leaves = vec![
        Leaf::new(0, Some(1e9), [key(0, 1e9), key(1, 1e8), key(2, 500.0)]),
        Leaf::new(1, Some(1e8), [key(10, 1e8), LeafColumn::new(11, 40.0)]),
        Leaf::new(2, Some(5.0), [key(20, 500.0)]), // a filter keeps 5 of the 500 stores
        Leaf::new(3, Some(5e7), [key(30, 5e7), LeafColumn::new(31, 8.0)]),
    ];
    graph.predicates = vec![Predicate::equality(0, 1, 10), Predicate::equality(1, 2, 20)];
    graph.leaves[3].join = Some(DependentJoin::new(JoinKind::LeftOuter, vec![Predicate::equality(2, 0, 30)]));
    graph.output = vec![11, 31];

    let settings = Settings::with_hosts(20).with_engine(Engine::datafusion());
    let tree = plan_joins(&graph, &settings)?;
    println!("planned:   {}", show(&tree, tree.nodes.len() - 1));

    // The first stage has run, and those stores had next to no sales.
    graph.observed.push((vec![0, 2], 1e4));
    let tree = plan_joins(&graph, &settings)?;
    println!("replanned: {}", show(&tree, tree.nodes.len() - 1));
    Ok(())
}

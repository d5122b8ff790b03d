//! The search as an engine's adapter calls it: a join graph in, a join tree out.

use planner_core::distribution::Distribution;
use planner_core::plan::{JoinKind, JoinMode, Reason};
use planner_core::{Engine, Settings};
use planner_dist::search::{
    DependentJoin, Grouping, JoinGraph, JoinTree, Leaf, LeafColumn, NodeKind, Predicate, PredicateKind,
    SearchError, TreeJoin, plan_joins,
};

/// Leaf `n` has these rows, a key `10n` with these distinct values, and a column `10n + 1`.
fn graph(leaves: &[(f64, f64)]) -> JoinGraph {
    let mut graph = JoinGraph::default();
    for (id, &(rows, distinct)) in leaves.iter().enumerate() {
        let columns = [0, 1].map(|n| LeafColumn::new(10 * id + n, 8.0).with_distinct(distinct));
        graph.leaves.push(Leaf::new(id, Some(rows), columns));
    }
    graph
}

fn dependent(kind: JoinKind, a: usize, b: usize) -> Option<DependentJoin> {
    Some(DependentJoin::new(kind, vec![Predicate::equality(90, a, b)]))
}

fn try_plan(graph: &JoinGraph) -> Result<JoinTree, SearchError> {
    plan_joins(graph, &Settings::with_hosts(10).with_engine(Engine::datafusion()))
}

fn plan(graph: &JoinGraph) -> JoinTree {
    try_plan(graph).unwrap()
}

fn leaves(tree: &JoinTree, node: usize) -> Vec<usize> {
    let mut all = match &tree.nodes[node].kind {
        NodeKind::Leaf(leaf) => vec![*leaf],
        NodeKind::Join(join) => join.inputs.iter().flat_map(|&input| leaves(tree, input)).collect(),
    };
    all.sort_unstable();
    all
}

/// The position of the join of just these leaves, and that join.
fn join_of<'a>(tree: &'a JoinTree, wanted: &[usize]) -> (usize, &'a TreeJoin) {
    let node = (0..tree.nodes.len()).find(|&node| leaves(tree, node) == wanted);
    match node.map(|node| (node, &tree.nodes[node].kind)) {
        Some((node, NodeKind::Join(join))) => (node, join),
        _ => panic!("no join of {wanted:?} in {tree:#?}"),
    }
}

#[test]
fn the_smaller_side_builds_whatever_the_kind() {
    use JoinKind::*;
    for (written, swapped) in [(LeftOuter, RightOuter), (LeftSemi, RightSemi), (LeftAnti, RightAnti)] {
        let mut graph = graph(&[(1e9, 1e3), (1e3, 1e3)]);
        graph.leaves[1].join = dependent(written, 0, 10);
        let tree = plan(&graph);
        let (_, join) = join_of(&tree, &[0, 1]);
        assert_eq!((join.kind, join.mode, join.dependent), (written, JoinMode::Broadcast, Some(1)));

        let mut graph = self::graph(&[(1e3, 1e3), (1e9, 1e9)]);
        graph.leaves[1].join = dependent(written, 0, 10);
        let tree = plan(&graph);
        let (_, join) = join_of(&tree, &[0, 1]);
        assert_eq!((join.kind, join.mode, join.reason), (swapped, JoinMode::Partitioned, Reason::JoinKind));
        assert_eq!((join.keys[0].columns, join.broadcast_cost), ([10, 0], None));

        graph.shares_memory = true;
        let tree = plan(&graph);
        let (_, join) = join_of(&tree, &[0, 1]);
        assert_eq!((join.kind, join.mode), (swapped, JoinMode::Broadcast));
    }
}

#[test]
fn a_semi_join_that_drops_rows_goes_first_and_an_outer_join_that_adds_rows_goes_last() {
    let mut graph = graph(&[(1e8, 1e6), (1e6, 1e6), (10.0, 10.0), (1e7, 1e6)]);
    graph.predicates.push(Predicate::equality(0, 0, 10));
    graph.leaves[2].join = dependent(JoinKind::LeftSemi, 1, 20);
    graph.leaves[3].join = dependent(JoinKind::LeftOuter, 0, 30);
    let tree = plan(&graph);
    assert_eq!(tree.nodes[join_of(&tree, &[0, 2]).0].rows.map(f64::round), Some(1e3));
    assert_eq!(join_of(&tree, &[0, 1, 2, 3]).1.dependent, Some(3));
}

#[test]
fn a_predicate_on_padded_rows_or_a_mark_filters_the_result() {
    let mut graph = graph(&[(1e6, 1e6), (1e3, 1e3)]);
    graph.leaves[1].join = dependent(JoinKind::LeftOuter, 0, 10);
    let on = &mut graph.leaves[1].join.as_mut().unwrap().on;
    on.push(Predicate::new(7, vec![1, 11], PredicateKind::Opaque(0.5)));
    graph.predicates.push(Predicate::new(8, vec![11], PredicateKind::Opaque(0.5)));
    let tree = plan(&graph);
    let (_, join) = join_of(&tree, &[0, 1]);
    assert_eq!((&join.residual[..], &join.filter[..]), (&[7][..], &[8][..]));

    let join = graph.leaves[1].join.as_mut().unwrap();
    (join.kind, join.mark) = (JoinKind::LeftSemi, Some(99));
    graph.predicates[0].columns = vec![99];
    graph.output = vec![1, 99];
    let tree = plan(&graph);
    let (node, join) = join_of(&tree, &[0, 1]);
    assert_eq!((&join.filter[..], tree.nodes[node].rows.map(f64::round)), (&[8][..], Some(5e5)));
    assert_eq!(tree.live_columns(node), [1, 99]);
}

#[test]
fn an_opaque_predicate_is_tested_at_the_lowest_join_that_may() {
    let mut graph = graph(&[(1e8, 1e6), (1e6, 1e6), (10.0, 10.0)]);
    graph.predicates = vec![
        Predicate::equality(0, 0, 10),
        Predicate::equality(1, 1, 20),
        Predicate::new(2, vec![1, 21], PredicateKind::Opaque(0.1)),
    ];
    let tree = plan(&graph);
    let (node, join) = join_of(&tree, &[0, 2]);
    assert_eq!((&join.residual[..], tree.nodes[node].rows.map(f64::round)), (&[2][..], Some(100.0)));
    assert_eq!(tree.live_columns(node), [0]);

    graph.predicates[2].after = vec![1];
    let tree = plan(&graph);
    assert_eq!(join_of(&tree, &[0, 1, 2]).1.residual, [2]);
    assert_eq!(tree.live_columns(join_of(&tree, &[0, 2]).0), [0, 1, 21]);
}

#[test]
fn a_partitioning_that_is_given_or_wanted_is_used() {
    let mut graph = graph(&[(1e8, 1e6), (1e6, 1e6)]);
    graph.predicates.push(Predicate::equality(0, 0, 10));
    graph.output = vec![0, 1];
    assert_eq!(join_of(&plan(&graph), &[0, 1]).1.mode, JoinMode::Broadcast);

    let mut given = graph.clone();
    given.leaves[0].distribution = Distribution::hashed([0]);
    let tree = plan(&given);
    assert_eq!(join_of(&tree, &[0, 1]).1.repartitioning.as_ref().map(|how| how.stays), Some([true, false]));

    graph.grouping = Some(Grouping::new(vec![0]));
    let tree = plan(&graph);
    let (_, join) = join_of(&tree, &[0, 1]);
    assert_eq!((join.mode, join.reason), (JoinMode::Partitioned, Reason::Search));
}

#[test]
fn an_observed_size_changes_the_order() {
    let mut graph = graph(&[(1e8, 1e3), (10.0, 10.0), (100.0, 100.0)]);
    graph.predicates = vec![Predicate::equality(0, 0, 10), Predicate::equality(1, 1, 20)];
    join_of(&plan(&graph), &[0, 1]);

    graph.observed.push((vec![0, 2], 5e3));
    let tree = plan(&graph);
    assert_eq!(tree.nodes[join_of(&tree, &[0, 2]).0].rows, Some(5e3));
    assert_eq!(tree.nodes[4].rows.map(f64::round), Some(50.0));
}

#[test]
fn a_malformed_graph_is_an_error() {
    let error = |change: fn(&mut JoinGraph)| {
        let mut graph = graph(&[(10.0, 10.0), (10.0, 10.0), (10.0, 10.0)]);
        change(&mut graph);
        try_plan(&graph).unwrap_err()
    };
    assert_eq!(error(|graph| graph.leaves.truncate(1)), SearchError::TooFewLeaves);
    assert_eq!(error(|graph| graph.leaves[1].id = 0), SearchError::DuplicateLeaf(0));
    assert_eq!(error(|graph| graph.leaves[1].columns[0].id = 1), SearchError::DuplicateColumn(1));
    assert_eq!(error(|graph| graph.output.push(5)), SearchError::UnknownColumn(5));
    assert_eq!(
        error(|graph| graph.predicates.push(Predicate::equality(0, 0, 5))),
        SearchError::UnknownColumn(5)
    );
    assert_eq!(error(|graph| graph.observed.push((vec![0, 7], 1.0))), SearchError::UnknownLeaf(7));
    assert_eq!(
        error(|graph| graph.leaves[1].join = dependent(JoinKind::FullOuter, 0, 10)),
        SearchError::BadJoin(1)
    );
    let wait_for_each_other = |graph: &mut JoinGraph| {
        graph.leaves[1].join = dependent(JoinKind::LeftOuter, 20, 10);
        graph.leaves[2].join = dependent(JoinKind::LeftOuter, 10, 20);
    };
    assert_eq!(error(wait_for_each_other), SearchError::NoPlan);
}

//! Checks the search against brute force, which tries every tree, side and mode and prunes nothing.

use fastrand::Rng;
use planner_core::plan::{JoinKind, JoinMode};
use planner_core::{Settings, Target};

use super::cost::{Cost, joined_distribution};
use super::memo::Memo;
use super::problem::{Placement, Problem};
use super::solve::{BUDGET, solve};
use super::{DependentJoin, Grouping, JoinGraph, Leaf, LeafColumn, NodeKind, Predicate, memo, plan_joins};

/// A connected graph in which some edges share a key. Leaf `n` has the columns `3n` to `3n + 2`.
fn random_graph(dice: &mut Rng, leaves: usize) -> JoinGraph {
    let mut graph = JoinGraph::default();
    for id in 0..leaves {
        let rows = 10f64.powi(dice.i32(2..8)) * f64::from(dice.u8(1..10));
        let mut column =
            |n| LeafColumn::new(3 * id + n, 8.0).with_distinct(10f64.powi(dice.i32(0..7)).min(rows));
        let mut leaf = Leaf::new(id, Some(rows), [column(0), column(1), column(2)]);
        leaf.hosts = Some([1, 3, 10][dice.usize(..3)]);
        leaf.hint = [JoinMode::Broadcast, JoinMode::Partitioned].get(dice.usize(..20)).copied();
        let equalities = (0..id.min(dice.usize(1..3)))
            .map(|n| Predicate::equality(2 * id + n, dice.usize(..3 * id), 3 * id + n));
        let equalities = Vec::from_iter(equalities);
        if id + 1 == leaves && dice.bool() {
            let kind = [JoinKind::LeftOuter, JoinKind::LeftSemi, JoinKind::LeftAnti][dice.usize(..3)];
            leaf.join = Some(DependentJoin::new(kind, equalities));
        } else {
            graph.predicates.extend(equalities);
            graph.output.push(3 * id + 2);
        }
        graph.leaves.push(leaf);
    }
    graph.grouping = Some(Grouping::new(vec![dice.usize(..3)]));
    graph
}

/// Every plan for the inputs in `bits`, and the memo's set for them.
fn all_plans(memo: &mut Memo<'_>, bits: usize) -> Option<(usize, Vec<(Cost, Placement)>)> {
    if bits.is_power_of_two() {
        let input = bits.trailing_zeros() as usize;
        return Some((input, vec![(Cost::default(), memo.problem.inputs[input].placement.clone())]));
    }
    let (mut set, mut plans) = (None, Vec::new());
    for left in (1..bits).filter(|left| left & !bits == 0) {
        let right = bits ^ left;
        let crosses = |&(a, b): &(usize, usize)| (left >> a & right >> b | left >> b & right >> a) & 1 == 1;
        if !memo.problem.edges.iter().any(crosses) {
            continue;
        }
        let Some((a, b)) =
            all_plans(memo, left).zip(all_plans(memo, right)).filter(|(a, b)| memo.may_join(a.0, b.0))
        else {
            continue;
        };
        let whole = *set.get_or_insert_with(|| memo.unite(a.0, b.0));
        let Some(join) = memo.pairing(a.0, b.0, memo.sets[whole].size) else { continue };
        let costing = &memo.costing;
        for (probe, build) in itertools::iproduct!(&a.1, &b.1) {
            let inputs = [&costing.delivered(&join, 0, &probe.1), &costing.delivered(&join, 1, &build.1)];
            if costing.allows(&join, JoinMode::Broadcast, inputs) {
                plans.push((probe.0 + build.0 + costing.broadcast(&join, &probe.1), probe.1.clone()));
            }
            if costing.allows(&join, JoinMode::Partitioned, inputs) {
                let (cost, repartitioning, hosts) = costing.partitioned(&join, inputs);
                let distribution = joined_distribution(&join, &repartitioning, [&probe.1, &build.1]);
                plans.push((probe.0 + build.0 + cost, Placement { distribution, hosts }));
            }
        }
    }
    Some((set?, plans))
}

#[test]
fn the_search_finds_what_brute_force_finds() {
    let mut dice = Rng::with_seed(1);
    for case in 0..200 {
        let graph = random_graph(&mut dice, 2 + case % 4);
        let mut settings = Settings::with_hosts(10);
        settings.target = [Target::Impala, Target::Spark][dice.usize(..2)];
        settings.options.mem_limit = [0, 64 << 20][dice.usize(..2)];
        let problem = Problem::new(&graph, &settings).unwrap();
        let mut memo = memo(&problem, &settings, None, None).unwrap();
        let solution = solve(&mut memo, BUDGET).unwrap();
        let found = memo.winner(solution.set).unwrap().1;

        let (set, plans) = all_plans(&mut memo, (1 << problem.inputs.len()) - 1).unwrap();
        let totals = plans
            .iter()
            .map(|(cost, placement)| *cost + memo.costing.consuming(memo.sets[set].size, placement));
        let best = totals.reduce(|a, b| if b < a { b } else { a }).unwrap();
        assert_eq!((solution.greedy_joins, Cost { work: best.work, ..found }), (0, best), "case {case}");
        assert!((found.work / best.work - 1.0).abs() < 1e-9, "case {case}: found {found:?}, best {best:?}");
    }
}

#[test]
fn past_the_budget_it_joins_every_leaf_whatever_their_order() {
    let mut dice = Rng::with_seed(2);
    for leaves in [30, 70] {
        let mut graph = random_graph(&mut dice, leaves);
        let plan = |graph: &JoinGraph| {
            let tree = plan_joins(graph, &Settings::with_hosts(10)).unwrap();
            assert!(tree.greedy_joins > 0);
            let shape = tree.nodes.iter().map(|node| match &node.kind {
                NodeKind::Leaf(id) => Ok(*id),
                NodeKind::Join(join) => Err(join.mode),
            });
            Vec::from_iter(shape)
        };
        let first = plan(&graph);
        assert_eq!(first.len(), 2 * leaves - 1);
        dice.shuffle(&mut graph.leaves);
        assert_eq!(plan(&graph), first);
    }
}

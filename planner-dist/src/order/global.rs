//! Orders a region by the global search, and adds the joins of the tree that comes back.

use itertools::Itertools;
use planner_core::distribution::Alignment;
use planner_core::expr::Expr;
use planner_core::internal::logical::RelId;
use planner_core::plan::{Join, JoinKey, JoinKind, JoinMode, Node, NodeId, Operator, Warning, WarningCode};
use planner_core::{Column, EstimatorKind};

use super::join_graph::{GraphWriter, Source, WrittenGraph};
use super::{Lowering, add_join};
use crate::regions::{Dependent, Region};
use crate::search::{
    BUDGET, Cardinality, JoinTree, LeafId, NodeKind, SearchError, TreeJoin, plan_joins_with,
};

impl Lowering<'_, '_> {
    /// `nodes` are the region's inputs.
    pub(super) fn search_globally(&mut self, top: RelId, region: &Region, mut nodes: Vec<NodeId>) -> NodeId {
        let mut dependents = Vec::new();
        for dependent in &region.dependents {
            let (mut join, input) = (dependent.join.clone(), dependent.input);
            if !dependent.is_written_left {
                nodes[input] = self.deduplicate(&mut join, region.inputs[input], nodes[input]);
            }
            dependents.push((dependent, self.growth(dependent, &join, region, &nodes), join));
        }
        nodes.iter().for_each(|&node| self.placements.predict(self.sized, node));

        let mut writer = GraphWriter::new(self.sized, &self.regions.layout, region, &nodes);
        dependents
            .iter()
            .for_each(|(dependent, growth, join)| writer.add_dependent(dependent, join, *growth));
        if let Some((mut grouping, keys)) = self.grouping_above(top) {
            grouping.keys = writer.columns(keys);
            writer.written.graph.grouping = Some(grouping);
        }
        for leaf in 0..nodes.len() {
            writer.set_distribution(
                leaf,
                &self.placements[writer.written.nodes[leaf]],
                self.placements.equalities(),
            );
        }
        writer.written.graph.output = writer.columns(self.columns_read_above(top));
        let written = writer.written;

        if let Ok(tree) = self.search(&written, region) {
            return self.add_tree(&tree, &written);
        }
        // Only a join that is searched by itself can have no plan. It runs on one host, or placing its exchanges says why not.
        let mut join = dependents.pop().map_or(Join::new(JoinKind::Cross, Vec::new()), |(.., join)| join);
        if region.dependents.iter().any(|dependent| dependent.is_written_left) {
            join.swap_sides();
        }
        let mut node = Node::new(Operator::Join(join), nodes);
        node.filter = region.dependents.iter().flat_map(|dependent| dependent.filter.clone()).collect();
        self.sized.add(node)
    }

    /// Searches with a user's row counts first, then the refined estimator's. Impala's formulas have no one figure for
    /// a set of inputs, so under them the search works from the leaves' rows and distinct values.
    fn search(
        &self,
        WrittenGraph { graph, nodes, .. }: &WrittenGraph,
        region: &Region,
    ) -> Result<JoinTree, SearchError> {
        let (estimates, settings) = (&self.sized.estimates, self.sized.settings);
        let refined = (settings.estimator_kind() == EstimatorKind::Refined).then(|| {
            let columns = |class: &Vec<(usize, Column)>| class.iter().map(|member| member.1).collect();
            let others = region
                .conditions
                .iter()
                .filter(|own| own.equality.as_ref().is_none_or(|equality| equality.class.is_none()));
            let others = others.map(|condition| condition.expr.clone()).collect_vec();
            estimates.joins(nodes, &region.classes.iter().map(columns).collect_vec(), &others)
        });
        let observed = |set: &[LeafId]| {
            let inputs = estimates.has_custom().then(|| set.iter().map(|&leaf| nodes[leaf]).collect_vec())?;
            estimates.observed(
                &self.sized.plan,
                &Node::new(Operator::Join(Join::new(JoinKind::Inner, Vec::new())), inputs),
            )
        };
        let estimator = |set: &[LeafId]| {
            observed(set).map(Cardinality::new).or_else(|| {
                let refined =
                    refined.as_ref().filter(|_| set.iter().all(|&leaf| graph.leaves[leaf].join.is_none()))?;
                let rows = refined.rows(set)?;
                Some(Cardinality::new(rows).up_to(refined.range(set, rows).high))
            })
        };
        plan_joins_with(graph, settings, Some(&estimator), self.cost_model)
    }

    /// The rows that a dependent join returns for each row of its other side. It is estimated against the one input
    /// that most of its keys read, on what can be tested there.
    fn growth(
        &mut self,
        dependent: &Dependent,
        join: &Join,
        region: &Region,
        nodes: &[NodeId],
    ) -> Option<f64> {
        let input_of = |column| {
            self.regions.layout.input_of(&region.inputs, column).filter(|&input| input != dependent.input)
        };
        let reads_only =
            |expr: &Expr, other| expr.columns().into_iter().filter_map(input_of).all(|input| input == other);
        let keys_on = |&other: &usize| join.keys.iter().filter(|key| reads_only(&key.probe, other)).count();
        let other = dependent.requires.iter().copied().max_by_key(keys_on)?;
        let mut join = join.clone();
        join.keys.retain(|key| reads_only(&key.probe, other));
        join.residual.retain(|condition| reads_only(condition, other));
        let mut trial = Node::new(Operator::Join(join), [nodes[other], nodes[dependent.input]]);
        trial.filter =
            dependent.filter.iter().filter(|predicate| reads_only(&predicate.expr, other)).cloned().collect();
        let rows = self.sized.estimates.candidate(&self.sized.plan, &trial).rows?;
        Some(rows.max(1.0) / self.sized.estimates[nodes[other]].rows?.max(1.0))
    }

    fn add_tree(&mut self, tree: &JoinTree, written: &WrittenGraph) -> NodeId {
        let (leaves, mut nodes) = (&written.graph.leaves, Vec::<NodeId>::new());
        for node in &tree.nodes {
            nodes.push(match &node.kind {
                NodeKind::Leaf(leaf) => written.nodes[*leaf],
                NodeKind::Join(join) => {
                    let hint_of = |input: usize| match tree.nodes[input].kind {
                        NodeKind::Leaf(leaf) => leaves[leaf].hint,
                        NodeKind::Join(_) => None,
                    };
                    let inputs = join.inputs.map(|input| nodes[input]);
                    let hint = match join.dependent {
                        Some(leaf) => leaves[leaf].hint,
                        None => self.followed_hint(join.inputs.map(hint_of), inputs[0]),
                    };
                    self.add_chosen_join(join, inputs, hint, written)
                }
            });
        }
        let root = self.sized.plan.root;
        if tree.greedy_joins > 0 {
            let message = format!(
                "{} tables have more than {BUDGET} pairs of sets to try, so {} of their joins were chosen greedily and the rest exactly",
                leaves.len(),
                tree.greedy_joins,
            );
            self.sized.warnings.push(Warning::new(WarningCode::SearchCutShort, message).at(root));
        }
        root
    }

    fn add_chosen_join(
        &mut self,
        chosen: &TreeJoin,
        [probe, build]: [NodeId; 2],
        hint: Option<JoinMode>,
        written: &WrittenGraph,
    ) -> NodeId {
        let keys = chosen.keys.iter().map(|own| {
            let [probe, build] = own.columns.map(|column| written.exprs[column].clone());
            let mut key = JoinKey::new(probe, build);
            key.null_safe = own.null_safe;
            key
        });
        let keys = keys.collect_vec();
        let (mut join, mut filter) = (Join::new(chosen.kind, keys.clone()), Vec::new());
        (join.mode, join.hint, join.straight) = (Some(chosen.mode), hint, written.graph.keeps_order);
        for id in chosen.residual.iter().chain(&chosen.filter) {
            match &written.sources[*id] {
                Source::Condition(condition) if chosen.filter.contains(id) => {
                    filter.push(condition.clone().into())
                }
                Source::Condition(condition) => join.residual.push(condition.clone()),
                Source::Filter(predicate) => filter.push(predicate.clone()),
                Source::Implied => {}
            }
        }
        let id = add_join(self.sized, join, probe, build);
        if !filter.is_empty() {
            self.sized.plan[id].filter = filter;
            self.sized.refresh(id);
        }
        // Adding the join sorted its keys.
        if let (Some(repartitioning), Some(join)) = (&chosen.repartitioning, self.sized.plan[id].op.as_join())
        {
            let alignment = &repartitioning.alignment;
            let positions =
                alignment.keys().iter().filter_map(|&old| join.keys.iter().position(|key| *key == keys[old]));
            self.sized.alignments.insert(id, Alignment::new(alignment.scheme().clone(), positions));
        }
        id
    }

    /// The hint that an inner join follows. A table that probes cannot be broadcast, and the build side's hint wins.
    fn followed_hint(
        &mut self,
        [on_probe, on_build]: [Option<JoinMode>; 2],
        probe: NodeId,
    ) -> Option<JoinMode> {
        let hint = on_build.or(on_probe.filter(|&hint| hint == JoinMode::Partitioned));
        if on_probe.is_some_and(|own| own == JoinMode::Broadcast || Some(own) != hint) {
            let tables = self.sized.plan.aliases(probe).join(", ");
            let message = format!(
                "the hint on {tables} is lost, because it conflicts with another or with a limit of the engine"
            );
            self.sized.warnings.push(Warning::new(WarningCode::UnusedHint, message).at(probe));
        }
        hint
    }
}

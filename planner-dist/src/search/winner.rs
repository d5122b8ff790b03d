//! Builds the tree of the plan that won, and gives each predicate its place in it.

use itertools::Itertools;
use planner_core::plan::{JoinKind, JoinMode, Reason};
use recursive::recursive;
use rustc_hash::FxHashMap;

use super::columns::Value;
use super::cost::Cost;
use super::graph::{ColumnId, Predicate, PredicateKind};
use super::memo::{Memo, SetId};
use super::problem::Key;
use super::tree::{JoinTree, NodeKind, TreeJoin, TreeKey, TreeNode};

pub(super) fn tree(memo: &Memo<'_>, set: SetId, greedy_joins: usize) -> Option<JoinTree> {
    let (plan, cost) = memo.winner(set)?;
    let problem = memo.problem;
    let equalities =
        problem.graph.predicates.iter().filter(|predicate| predicate.kind == PredicateKind::Equality);
    let by_class = equalities.filter_map(|predicate| {
        let [a, b] = predicate.operands()?.map(|operand| problem.columns[operand].value);
        (a == b).then_some((a, predicate))
    });
    let mut builder = Builder {
        memo,
        nodes: Vec::new(),
        written: FxHashMap::default(),
        made: FxHashMap::default(),
        last_read: FxHashMap::default(),
    };
    by_class.for_each(|(class, predicate)| builder.written.entry(class).or_default().push(predicate));
    builder.add((set, plan))?;
    builder.read(&problem.graph.output);
    let lifetimes = builder
        .last_read
        .iter()
        .filter_map(|(&column, &read)| Some((column, *builder.made.get(&column)?, read)));
    Some(JoinTree {
        lifetimes: lifetimes.sorted_unstable().collect(),
        nodes: builder.nodes,
        cost: cost.work,
        greedy_joins,
    })
}

struct Builder<'a> {
    memo: &'a Memo<'a>,
    nodes: Vec<TreeNode>,
    /// The equalities that spell each equivalence class.
    written: FxHashMap<Value, Vec<&'a Predicate>>,
    made: FxHashMap<ColumnId, usize>,
    last_read: FxHashMap<ColumnId, usize>,
}

impl Builder<'_> {
    #[recursive]
    fn add(&mut self, (set, plan): (SetId, usize)) -> Option<usize> {
        let own = &self.memo.sets[set];
        let kind = match own.plans[plan].last_join {
            Some((sides, mode)) => NodeKind::Join(Box::new(self.join(set, sides, mode)?)),
            None => {
                let leaf = self.memo.problem.inputs[set].leaf;
                self.made.extend(leaf.columns.iter().map(|column| (column.id, self.nodes.len())));
                NodeKind::Leaf(leaf.id)
            }
        };
        self.nodes.push(TreeNode {
            kind,
            rows: own.size.is_known.then_some(own.size.rows),
            row_size: own.size.row_bytes,
        });
        Some(self.nodes.len() - 1)
    }

    /// Notes that the next node reads these columns.
    fn read(&mut self, ids: &[ColumnId]) {
        let columns = ids.iter().flat_map(|&id| &self.memo.problem.columns[id].reads);
        self.last_read.extend(columns.map(|&column| (column, self.nodes.len())));
    }

    fn join(&mut self, set: SetId, plans: [(SetId, usize); 2], mode: JoinMode) -> Option<TreeJoin> {
        let inputs = [self.add(plans[0])?, self.add(plans[1])?];
        let (memo, sides) = (self.memo, plans.map(|(set, _)| set));
        let pairing = memo.pairing(sides[0], sides[1], memo.sets[set].size)?;
        let dependent = sides.into_iter().find_map(|side| Some((side, memo.dependent(side)?.join)));

        let is_key = |position: usize| pairing.keys.iter().any(|key| key.condition == Some(position as u32));
        let due = self.due_conditions(set, sides);
        let condition = |position: usize| memo.problem.conditions[position].predicate;
        let (residual, filter): (Vec<&Predicate>, Vec<&Predicate>) = match dependent {
            Some((_, join)) => {
                let others = join.on.iter().enumerate().filter(|&(position, _)| !is_key(position));
                (others.map(|(_, predicate)| predicate).collect(), due.map(condition).collect())
            }
            None => (due.filter(|&position| !is_key(position)).map(condition).collect(), Vec::new()),
        };
        let source = |position: u32| {
            dependent.map_or_else(|| condition(position as usize), |(_, join)| &join.on[position as usize])
        };
        let keys = pairing
            .keys
            .iter()
            .map(|key| self.key(key, key.condition.map(source), sides))
            .collect::<Option<Vec<_>>>()?;
        keys.iter().for_each(|key| self.read(&key.columns));
        residual.iter().chain(&filter).for_each(|predicate| self.read(&predicate.columns));
        self.made.extend(dependent.and_then(|(_, join)| Some((join.mark?, self.nodes.len()))));

        let delivered = [0, 1].map(|side| {
            memo.costing.delivered(&pairing, side, &memo.sets[sides[side]].plans[plans[side].1].placement)
        });
        let (partitioned, repartitioning, _) = memo.costing.partitioned(&pairing, delivered.each_ref());
        let broadcast = memo.costing.broadcast(&pairing, delivered[0].placement);
        let if_legal =
            |mode, cost: Cost| memo.problem.is_legal(pairing.kind, mode, !keys.is_empty()).then_some(cost);
        let (broadcast, partitioned) =
            (if_legal(JoinMode::Broadcast, broadcast), if_legal(JoinMode::Partitioned, partitioned));
        let (chosen, other, other_mode) = match mode {
            JoinMode::Broadcast => (broadcast?, partitioned, JoinMode::Partitioned),
            _ => (partitioned?, broadcast, JoinMode::Broadcast),
        };
        let reason = match other {
            None => Reason::JoinKind,
            Some(_) if !memo.costing.allows(&pairing, other_mode, delivered.each_ref()) => Reason::CostModel,
            Some(other) => reason(chosen, other, pairing.build.is_known),
        };
        let is_cross = dependent.is_none() && keys.is_empty() && residual.is_empty();
        Some(TreeJoin {
            inputs,
            kind: if is_cross { JoinKind::Cross } else { pairing.kind },
            dependent: dependent.map(|(side, _)| memo.problem.inputs[side].leaf.id),
            keys,
            residual: residual.iter().map(|predicate| predicate.id).collect(),
            filter: filter.iter().map(|predicate| predicate.id).collect(),
            mode,
            repartitioning: (mode == JoinMode::Partitioned).then_some(repartitioning),
            reason,
            broadcast_cost: broadcast.map(|cost| cost.work),
            partitioned_cost: partitioned.map(|cost| cost.work),
        })
    }

    /// The conditions for which this is the lowest join with all that they read.
    fn due_conditions(&self, set: SetId, sides: [SetId; 2]) -> impl Iterator<Item = usize> + use<'_> {
        let memo = self.memo;
        let is_join = move |set: SetId| set >= memo.problem.inputs.len();
        memo.problem.conditions.iter().positions(move |condition| {
            let covers =
                |set: SetId| condition.inputs.iter().all(|&input| memo.sets[set].members.contains(input));
            covers(set) && !sides.into_iter().any(|side| is_join(side) && covers(side))
        })
    }

    /// For an equivalence class, an equality that was written between the two sides is preferred to one that follows.
    fn key(&self, key: &Key, predicate: Option<&Predicate>, sides: [SetId; 2]) -> Option<TreeKey> {
        let columns = &self.memo.problem.columns;
        let is_in = |input: usize, side: usize| self.memo.sets[sides[side]].members.contains(input);
        let lies_in =
            |column: ColumnId, side: usize| columns[column].inputs.iter().all(|&input| is_in(input, side));
        let oriented = |predicate: &Predicate| {
            let [a, b] = predicate.operands()?;
            let columns = [[a, b], [b, a]]
                .into_iter()
                .find(|&[probe, build]| lies_in(probe, 0) && lies_in(build, 1))?;
            Some(TreeKey { columns, null_safe: key.null_safe, predicate: Some(predicate.id) })
        };
        if let Some(predicate) = predicate {
            return oriented(predicate);
        }
        self.written.get(&key.values[0])?.iter().find_map(|predicate| oriented(predicate)).or_else(|| {
            let members = &columns.classes[key.values[0] as usize];
            let on = |side: usize| Some(members.iter().find(|member| is_in(member.0, side))?.1);
            Some(TreeKey { columns: [on(0)?, on(1)?], null_safe: false, predicate: None })
        })
    }
}

fn reason(chosen: Cost, other: Cost, is_build_size_known: bool) -> Reason {
    match () {
        () if other.failures > chosen.failures => Reason::EngineLimit,
        () if other.lost_hints > chosen.lost_hints => Reason::Hint,
        () if other.risks > chosen.risks && !is_build_size_known => Reason::UnknownStats,
        () if other.risks > chosen.risks => Reason::MemLimit,
        () if other.work > chosen.work => Reason::Cheaper,
        () if other.work == chosen.work => Reason::Tie,
        () => Reason::Search,
    }
}

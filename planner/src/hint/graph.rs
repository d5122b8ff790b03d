//! The join graph of one use of a block: its inputs, their conditions, and what reads the result.

use itertools::Itertools;
use planner_core::distribution::{Distribution, Scheme};
use planner_core::expr::{Expr, Predicate};
use planner_core::plan::{Join, JoinKey, JoinKind, NodeId, Operator, Plan};
use planner_core::{Column, Columns, Origin};
use planner_sql::edit::TableSet;
use rustc_hash::FxHashMap;

use super::tree::{JoinTree, PlanIndex, defined_by};

/// The position of an equivalence class in [`JoinGraph::classes`].
pub(super) type ClassId = usize;

pub(super) struct JoinGraph {
    /// The items of `FROM` in written order, and then the subqueries. A [`TableSet`] has a bit for each.
    pub inputs: Vec<Input>,
    /// Expressions that the inner joins make equal, each with the inputs that it reads. Any other key is a class
    /// by itself.
    pub classes: Vec<Vec<(Expr, TableSet)>>,
    /// The other conditions of inner joins, and the filters on joins.
    pub conditions: Vec<(Expr, TableSet)>,
    /// The topmost join.
    pub top: NodeId,
    /// The aggregate or the window right above it, with the classes of its keys.
    pub consumer: Option<(NodeId, Vec<ClassId>)>,
}

pub(super) struct Input {
    pub node: NodeId,
    /// The join that adds it on the right, unless that is an inner join.
    pub own_join: Option<OwnJoin>,
    /// Its columns, each with the inputs that must be joined before it can go; `None` if it is read above.
    pub columns: Vec<(Column, Option<TableSet>)>,
    pub distribution: Distribution<ClassId>,
}

pub(super) struct OwnJoin {
    pub join: Join,
    /// The other inputs that its conditions read.
    pub requires: TableSet,
}

/// The positions in a set.
pub(super) fn members(set: TableSet) -> impl Iterator<Item = usize> + Clone {
    let rest = std::iter::successors(Some(set), |&rest| Some(rest & rest.wrapping_sub(1)));
    rest.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

pub(super) fn is_subset(part: TableSet, whole: TableSet) -> bool {
    part & !whole == 0
}

impl JoinGraph {
    /// `None` if the joins are no list of inputs that each join those before them.
    pub fn new(index: &PlanIndex, tree: &JoinTree) -> Option<Self> {
        let plan = index.plan();
        let defined = |input: NodeId| plan.post_order(input).into_iter().flat_map(|id| defined_by(&plan[id]));
        let owned =
            tree.inputs.iter().enumerate().flat_map(|(at, &input)| defined(input).map(move |it| (it, at)));
        let owners: FxHashMap<Column, usize> = owned.collect();
        let reads = |expr: &Expr| -> Option<TableSet> {
            expr.columns().iter().try_fold(0, |set, column| Some(set | 1 << owners.get(column)?))
        };
        let input =
            |&node| Input { node, own_join: None, columns: Vec::new(), distribution: Distribution::Random };
        let (inputs, top) = (tree.inputs.iter().map(input).collect(), *tree.joins.last()?);
        let mut graph = Self { inputs, classes: Vec::new(), conditions: Vec::new(), top, consumer: None };

        let mut sets: FxHashMap<NodeId, TableSet> =
            tree.inputs.iter().zip(0..).map(|(&id, at)| (id, 1 << at)).collect();
        let mut needed = FxHashMap::<Column, TableSet>::default();
        let mut needs = |expr: &Expr, until: TableSet| {
            expr.for_each_column(&mut |column| *needed.entry(column).or_default() |= until);
        };
        for &id in &tree.joins {
            let (probe, build) = index.inputs(id).map(|input| sets[&input]).collect_tuple()?;
            sets.insert(id, probe | build);
            let (mut join, later) = (plan[id].op.as_join()?.clone(), probe.max(build));
            let mut others = plan[id].filter.iter().map(|predicate| predicate.expr.clone()).collect_vec();
            if matches!(join.kind, JoinKind::Inner | JoinKind::Cross) {
                others.append(&mut join.residual);
                for JoinKey { probe, build, .. } in join.keys {
                    graph.equate([(reads(&probe)?, probe), (reads(&build)?, build)]);
                }
            } else {
                if later == probe {
                    join = mirrored(join)?;
                }
                let exprs =
                    || join.keys.iter().flat_map(|key| [&key.probe, &key.build]).chain(&join.residual);
                let read = exprs().filter_map(reads).fold(later, |a, b| a | b);
                exprs().for_each(|expr| needs(expr, read));
                for side in join.keys.iter().flat_map(|key| [&key.probe, &key.build]) {
                    graph.equate([(reads(side)?, side.clone())]);
                }
                let only = members(later).exactly_one().ok()?;
                graph.inputs[only].own_join = Some(OwnJoin { join, requires: read & !later });
            }
            graph
                .conditions
                .extend(others.into_iter().filter_map(|expr| reads(&expr).map(|set| (expr, set))));
        }

        for class in &graph.classes {
            let all = class.iter().fold(0, |set, member| set | member.1);
            class.iter().for_each(|(expr, _)| needs(expr, all));
        }
        graph.conditions.iter().for_each(|(expr, read)| needs(expr, *read));
        let computed = tree.joins.iter().flat_map(|&id| &plan[id].computed);
        let computed = computed.flat_map(|computed| computed.value.columns()).collect_vec();
        for (&column, &owner) in owners.iter().sorted() {
            if index.is_read_above(column, top) || computed.contains(&column) {
                graph.inputs[owner].columns.push((column, None));
            } else if let Some(&until) = needed.get(&column) {
                graph.inputs[owner].columns.push((column, Some(until)));
            }
        }
        for at in 0..graph.inputs.len() {
            let distribution = distribution(plan, graph.inputs[at].node);
            graph.inputs[at].distribution = distribution.rename(|&key| graph.class_of(&key.into()));
        }
        graph.consumer = index.upwards(top).skip(1).take(2).find_map(|id| {
            let keys = grouping_keys(&plan[id].op)?;
            let is_right_above =
                index.inputs(id).any(|input| input == top || matches!(plan[input].op, Operator::Sort(_)));
            is_right_above.then(|| (id, keys.into_iter().filter_map(|key| graph.class_of(key)).collect()))
        });
        Some(graph)
    }

    /// Puts expressions in one class, with all that they are equal to already.
    fn equate<const N: usize>(&mut self, exprs: [(TableSet, Expr); N]) {
        let overlaps =
            |class: &mut Vec<(Expr, _)>| class.iter().any(|it| exprs.iter().any(|new| new.1 == it.0));
        let earlier = self.classes.extract_if(.., overlaps).flatten().collect_vec();
        let class = earlier.into_iter().chain(exprs.map(|(set, expr)| (expr, set))).unique().collect();
        self.classes.push(class);
    }

    pub fn class_of(&self, expr: &Expr) -> Option<ClassId> {
        self.classes.iter().position(|class| class.iter().any(|member| member.0 == *expr))
    }

    /// The other inputs that a subquery's join reads.
    pub fn requires(&self, subquery: usize) -> TableSet {
        let own = 1 << subquery;
        let partners = self.classes.iter().filter(|class| class.iter().any(|member| member.1 == own));
        let partners = partners.filter_map(|class| class.iter().map(|member| member.1).min());
        let conditions = self.conditions.iter().map(|condition| condition.1).filter(|read| read & own != 0);
        let own_join = self.inputs[subquery].own_join.as_ref().map(|join| join.requires);
        partners.chain(conditions).chain(own_join).fold(0, |a, b| a | b) & (own - 1)
    }

    /// The join of two sets, and the filter on its rows. `None` if no such join is in the query.
    pub fn join(&self, probe: TableSet, build: TableSet) -> Option<(Join, Vec<Predicate>)> {
        let is_new = |read: TableSet| {
            is_subset(read, probe | build) && !is_subset(read, probe) && !is_subset(read, build)
        };
        let own = |set: TableSet| self.inputs[members(set).exactly_one().ok()?].own_join.as_ref();
        let conditions = |lone: TableSet| {
            // A filter on the padded columns of an outer join waits for that join.
            let applies = move |&&(_, read): &&(Expr, _)| is_new(read) || read == lone && lone != 0;
            self.conditions.iter().filter(applies).map(|(expr, _)| expr.clone())
        };
        if let Some(OwnJoin { join, .. }) = own(build) {
            return Some((join.clone(), conditions(build).map(Predicate::from).collect()));
        }
        if let Some(OwnJoin { join, .. }) = own(probe) {
            return Some((mirrored(join.clone())?, conditions(probe).map(Predicate::from).collect()));
        }
        let key = |class: &Vec<(Expr, TableSet)>| {
            let within =
                |set| class.iter().find(|member| is_subset(member.1, set)).map(|member| member.0.clone());
            Some(JoinKey::new(within(probe)?, within(build)?))
        };
        let mut join = Join::new(JoinKind::Inner, self.classes.iter().filter_map(key).collect());
        join.residual = conditions(0).collect();
        Some((join, Vec::new()))
    }
}

fn mirrored(mut join: Join) -> Option<Join> {
    join.kind = join.kind.inverted()?;
    join.keys.iter_mut().for_each(|key| std::mem::swap(&mut key.probe, &mut key.build));
    Some(join)
}

/// The keys by which an operator needs its rows together.
fn grouping_keys(op: &Operator) -> Option<Vec<&Expr>> {
    match op {
        Operator::Aggregate(aggregate) => {
            Some(aggregate.aggregation.keys.iter().map(|key| &key.value).collect())
        }
        Operator::Analytic(calls) => Some(calls.first()?.value.partition_by.iter().collect()),
        _ => None,
    }
}

/// How an input lies before any join: by its table's buckets, or by the keys that it was grouped by.
fn distribution(plan: &Plan, id: NodeId) -> Distribution<Column> {
    match &plan[id].op {
        Operator::Aggregate(aggregate) if aggregate.aggregation.grouping_sets.is_empty() => {
            Distribution::hashed(aggregate.aggregation.keys.iter().map(|key| key.column))
        }
        Operator::Scan(scan) if let Some(bucketing) = &scan.source.table.bucketing => {
            let stored = |&at: &usize| {
                scan.columns
                    .iter()
                    .copied()
                    .find(|&it| matches!(plan.columns.origin(it), Origin::Stored(_, p) if *p == at))
            };
            let scheme =
                Scheme::Buckets { function: bucketing.scheme.as_str().into(), count: bucketing.buckets };
            Distribution::hashed_by(
                scheme,
                bucketing.columns.iter().map(stored).collect::<Option<Vec<_>>>().unwrap_or_default(),
            )
        }
        _ => Distribution::Random,
    }
}

/// Whether a key comes from a partition column, so that the other side's keys can prune the partitions.
pub(super) fn reads_partition_column(key: &Expr, columns: &Columns) -> bool {
    let (mut pending, mut seen) = (key.columns(), rustc_hash::FxHashSet::default());
    while let Some(column) = pending.pop() {
        match columns.origin(column) {
            _ if !seen.insert(column) => {}
            Origin::Stored(source, position) if source.table.partition_columns.contains(position) => {
                return true;
            }
            Origin::View(expr) | Origin::Key(expr) | Origin::SharedKey(expr) => {
                pending.extend(expr.columns())
            }
            Origin::Union(sources) => pending.extend(sources.iter()),
            _ => {}
        }
    }
    false
}

//! The estimate of one node, from the statistics of its inputs.

use std::rc::Rc;

use itertools::Itertools;
use planner_core::QueryOptions;
use planner_core::expr::Expr;
use planner_core::plan::{
    Aggregate, Basis, Estimate, Join, JoinKey, JoinKind, Operator, Part, RowRange, Scan, Sort, Stage, Union,
};

use super::group::grouping::Groupings;
use super::group::groups::groups;
use super::join::multi_join::MultiJoin;
use super::join::outer;
use super::node_stats::{Derivation, NodeStats};
use super::predicate::conjuncts::Conjuncts;
use super::predicate::filter::filtered;
use super::relation::Relation;
use super::relation::scope::Scope;
use super::relation::tuple::{Source, SourceKind};
use super::scan::scanned;
use super::uncertainty::Uncertainty;
use super::{Context, round_rows};
use crate::Question;
use crate::impala::{self, MAX_ROWS};

pub(super) struct NodeEstimator<'a> {
    pub context: Context<'a>,
    pub options: &'a QueryOptions,
    pub groupings: &'a Groupings,
    pub question: &'a Question<'a>,
    /// `None` where the rows are unknown.
    pub inputs: Vec<Option<NodeStats>>,
    /// Whether only the rows are wanted.
    pub is_candidate: bool,
}

/// What an operator returns, before its node's filter and limit.
struct Output {
    stats: Option<NodeStats>,
    rule: &'static str,
    basis: Basis,
    /// The uncertainty of partition pruning's selectivity.
    pruning: Uncertainty,
}

impl Output {
    fn new(rule: &'static str, stats: Option<NodeStats>) -> Self {
        Self { stats, rule, basis: Basis::Formula, pruning: Uncertainty::default() }
    }

    fn of(rule: &'static str, relation: Relation) -> Self {
        Self::new(rule, Some(stats(relation)))
    }

    fn guessed_if(self, is_guess: bool) -> Self {
        Self { basis: if is_guess { Basis::Guess } else { self.basis }, ..self }
    }
}

fn stats(mut relation: Relation) -> NodeStats {
    relation.rows = round_rows(relation.rows);
    NodeStats { rows: relation.rows, derivation: Derivation::Relation(Rc::new(relation)) }
}

impl NodeEstimator<'_> {
    pub fn run(&self) -> (Estimate, Option<NodeStats>) {
        let node = self.question.node;
        let filter = node.filter.iter().map(|predicate| predicate.expr.clone()).collect_vec();
        let mut estimate = Estimate::default();
        let mut output = match &node.op {
            Operator::Join(join) if matches!(join.kind, JoinKind::Inner | JoinKind::Cross) => {
                self.inner_join(join, &filter, &mut estimate)
            }
            op => self.with_filter(self.operator(op, &filter), &filter, &mut estimate),
        };
        if node.offset > 0 || node.limit.is_some() {
            let limit = node.limit.map_or(MAX_ROWS, |limit| (limit as f64).min(MAX_ROWS));
            output.stats = match output.stats {
                Some(all) if node.offset == 0 && all.rows <= limit => Some(all),
                Some(all) => Some(all.corrected(
                    self.context,
                    (all.rows - node.offset as f64).max(all.rows.min(1.0)).min(limit),
                )),
                None => node.limit.map(|_| NodeStats::opaque(limit)),
            };
        }
        let is_guess_below = (0..node.inputs.len())
            .any(|i| self.question.input(i).is_some_and(|input| input.basis == Basis::Guess));
        estimate.basis = match &estimate.selectivities[..] {
            selectivities
                if is_guess_below || selectivities.contains(&None) || estimate.unfiltered_rows.is_none() =>
            {
                Basis::Guess
            }
            [] => output.basis,
            _ => output.basis.max(Basis::Formula),
        };
        (estimate.rows, estimate.rule) = (output.stats.as_ref().map(|stats| stats.rows), output.rule);
        estimate.range = estimate.rows.map(|rows| {
            let range = estimate.range.unwrap_or_else(|| Uncertainty::GUESS.around(rows));
            let [low, high] = [range.low, range.high].map(|rows| (rows - node.offset as f64).max(0.0));
            let high = node.limit.map_or(high, |limit| high.min(limit as f64));
            RowRange { low: low.min(rows), high: high.max(rows) }
        });
        (estimate, output.stats)
    }

    /// The uncertainty of an operator's rows before the node's filter.
    fn uncertainty(&self, basis: Basis) -> Uncertainty {
        let node = self.question.node;
        let inputs = (0..node.inputs.len()).filter_map(|position| self.question.input(position));
        let inherited = || inputs.clone().map(Uncertainty::of).fold(Uncertainty::default(), Uncertainty::and);
        let formula = Uncertainty::of_formula(basis == Basis::Guess);
        match &node.op {
            Operator::Scan(_) if basis == Basis::Guess => formula,
            Operator::Scan(_) => Uncertainty::GROWTH,
            Operator::Aggregate(aggregate)
                if aggregate.is_last() && aggregate.aggregation.keys.is_empty() =>
            {
                Uncertainty::default()
            }
            Operator::Aggregate(aggregate) if !aggregate.is_first() => inherited(),
            Operator::Join(_) | Operator::Aggregate(_) | Operator::Custom(..) => inherited().and(formula),
            Operator::CardinalityCheck => Uncertainty::default(),
            Operator::Union(_) => {
                let sum = |rows: fn(&Estimate) -> Option<f64>| inputs.clone().filter_map(rows).sum();
                Uncertainty::between(
                    sum(|it| Some(it.range?.low)),
                    sum(|it| it.rows),
                    sum(|it| Some(it.range?.high)),
                )
            }
            _ => inherited(),
        }
    }

    fn with_filter(&self, mut output: Output, filter: &[Expr], estimate: &mut Estimate) -> Output {
        estimate.unfiltered_rows = output.stats.as_ref().map(|stats| stats.rows);
        estimate.selectivities = vec![None; filter.len()];
        let uncertainty = self.uncertainty(output.basis).and(output.pruning);
        let unfiltered = estimate.unfiltered_rows.map(|rows| uncertainty.around(rows));
        estimate.range = unfiltered;
        if let Some(all) = output.stats.as_ref().filter(|_| !filter.is_empty()) {
            let filtered = filtered(self.context, &all.relation(self.context), filter);
            estimate.selectivities = filtered.selectivities;
            let kept = stats(filtered.relation);
            let range = uncertainty.and(filtered.uncertainty).around(kept.rows);
            estimate.range = unfiltered.map(|all| RowRange { high: range.high.min(all.high), ..range });
            output.stats =
                Some(if kept.rows > all.rows { kept.corrected(self.context, all.rows) } else { kept });
        }
        output
    }

    fn input(&self, position: usize) -> Option<&NodeStats> {
        self.inputs.get(position)?.as_ref()
    }

    fn relation(&self, position: usize) -> Option<Rc<Relation>> {
        Some(self.input(position)?.relation(self.context))
    }

    fn operator(&self, op: &Operator, filter: &[Expr]) -> Output {
        let input = self.input(0);
        match op {
            Operator::Scan(scan) => self.scan(scan, filter),
            Operator::Join(join) => self.other_join(join, filter),
            Operator::Aggregate(aggregate) => self.aggregate(aggregate),
            Operator::Union(union) => self.union(union),
            Operator::Sort(Sort { keys, partition_keys, partition_limit: Some(limit), .. }) => {
                // The relation keeps all rows, since the rank's filter above will drop the same ones.
                let first_rows = input.map(|input| {
                    let count = partition_keys.filter(|_| limit.per_partition).unwrap_or(0);
                    let keys = keys.iter().take(count).map(|key| key.expr.clone()).collect_vec();
                    let partitions = groups(self.context, &input.relation(self.context), &keys);
                    NodeStats {
                        rows: round_rows(partitions * limit.rows as f64).min(input.rows),
                        ..input.clone()
                    }
                });
                Output::new("the first rows of each partition", first_rows)
            }
            Operator::Analytic(calls) => {
                let extended = input.map(|input| {
                    let relation = input.relation(self.context);
                    let rows = relation.rows;
                    let source = Source {
                        kind: SourceKind::Window(calls.clone()),
                        inputs: vec![relation.clone()],
                        keys: Vec::new(),
                        rows,
                    };
                    let both = Relation::concatenated(
                        [Relation::clone(&relation), Relation::of(source, rows)],
                        rows,
                    );
                    NodeStats { rows: input.rows, ..stats(both) }
                });
                Output::new("as many as its input", extended)
            }
            Operator::CardinalityCheck => Output::new(
                "one row",
                Some(input.map_or(NodeStats::opaque(1.0), |input| input.corrected(self.context, 1.0))),
            ),
            Operator::Empty(_) => Output::new("no row can meet the conditions", Some(NodeStats::opaque(0.0))),
            Operator::Custom(operator, _) => {
                let rows =
                    operator.rows(input.map(|input| input.rows)).filter(|rows| *rows >= 0.0).map(round_rows);
                let resized =
                    |rows| input.map_or(NodeStats::opaque(rows), |input| input.corrected(self.context, rows));
                Output::new("the operator's own", rows.map(resized))
            }
            _ => Output::new("as many as its input", input.cloned()),
        }
    }

    fn scan(&self, scan: &Scan, filter: &[Expr]) -> Output {
        let read = impala::scan_input_rows(scan, self.options);
        let partitions = &scan.source.table.partitions;
        let is_counted = !partitions.is_empty()
            && (read.basis != Basis::Catalog || partitions.iter().all(|partition| partition.rows.is_some()));
        let (relation, pruning) =
            read.count.map(|rows| scanned(self.context, scan, filter, rows, is_counted)).unzip();
        let ranges = impala::scan_ranges(scan, self.options).filter(|_| scan.reads_partition_keys);
        let stats = relation
            .map(stats)
            .map(|all| NodeStats { rows: ranges.map_or(all.rows, |n| all.rows.min(n as f64)), ..all });
        Output { stats, rule: read.rule, basis: read.basis, pruning: pruning.unwrap_or_default() }
    }

    /// The filter is one more predicate of the multi-join, so this applies it too.
    fn inner_join(&self, join: &Join, filter: &[Expr], estimate: &mut Estimate) -> Output {
        const RULE: &str = "the product of the joined inputs and the chances that their keys match";
        estimate.selectivities = vec![None; filter.len()];
        let Some(inputs) = self.inputs.iter().cloned().collect::<Option<Vec<NodeStats>>>() else {
            return Output::new("an input's rows are unknown", None);
        };
        let mut joins = MultiJoin::default();
        for (input, &id) in inputs.iter().zip(&self.question.node.inputs) {
            input.add_to(self.context, &self.question.estimates[id], &mut joins);
        }
        let conditions = join.keys.iter().map(JoinKey::condition).chain(join.residual.iter().cloned());
        conditions.for_each(|condition| joins.add_condition(condition));
        let is_explained = !filter.is_empty() && !self.is_candidate;
        let unfiltered = is_explained.then(|| joins.rows(self.context).0);
        if is_explained {
            let scope = Scope::new(self.context, joins.leaves.iter().map(Rc::as_ref));
            estimate.selectivities = Conjuncts::new(&scope, filter, []).each();
        }
        filter.iter().for_each(|condition| joins.add_condition(condition.clone()));
        let (rows, estimator) = joins.rows(self.context);
        estimate.unfiltered_rows = unfiltered.or(Some(rows));
        estimate.range =
            Some(joins.uncertainty.and(estimator.uncertainty(0..joins.leaves.len())).around(rows));
        Output::new(RULE, Some(NodeStats::of_joins(rows, joins, &inputs))).guessed_if(estimator.is_guess())
    }

    fn other_join(&self, join: &Join, filter: &[Expr]) -> Output {
        let is_outer = join.kind.outputs_left() && join.kind.outputs_right();
        let Some((left, right)) = self.relation(0).zip(self.relation(1)) else {
            let own = self.input(usize::from(join.kind.outputs_right())).filter(|_| !is_outer);
            return Output::new("an input's rows are unknown", own.cloned()).guessed_if(true);
        };
        let (relation, is_guess) = outer::joined(self.context, join, filter, [left, right]);
        let rule = match join.kind.needs_match() {
            _ if is_outer => "the pairs that match, and the kept rows that have no match",
            true => "the rows whose key is among the other side's",
            false => "the rows whose key is not among the other side's",
        };
        Output::of(rule, relation).guessed_if(is_guess)
    }

    fn aggregate(&self, aggregate: &Aggregate) -> Output {
        let grouping = match self.input(0).map(|input| &input.derivation) {
            Some(Derivation::Grouping(grouping)) if !aggregate.is_first() => grouping.clone(),
            _ => {
                let input = self
                    .relation(0)
                    .unwrap_or_else(|| Rc::new(Relation { rows: MAX_ROWS, ..Relation::default() }));
                self.groupings.get(self.context, &aggregate.aggregation, input)
            }
        };
        let read = self.input(0).map(|input| input.rows);
        // Of an unknown number of rows, only keys with known values bound the groups.
        let is_guess = grouping.is_guess;
        let is_bounded = aggregate.aggregation.keys.is_empty() && aggregate.stage != Stage::Deduplicate
            || aggregate.is_first() && !is_guess && aggregate.aggregation.distinct_args.is_empty();
        if read.is_none() && !is_bounded {
            return Output::new("an input's rows are unknown", None);
        }
        let rows = round_rows(grouping.rows(aggregate, read, self.question.instances));
        let output = match aggregate.part {
            _ if aggregate.is_last() => {
                Output::of("the combinations of the keys", Relation::clone(&grouping.result))
            }
            part => {
                let is_partial = part == Part::Partial;
                let rule = if is_partial {
                    "the groups that each instance sees"
                } else {
                    "the combinations of the keys"
                };
                Output::new(rule, Some(NodeStats { rows, derivation: Derivation::Grouping(grouping) }))
            }
        };
        output.guessed_if(is_guess)
    }

    fn union(&self, union: &Union) -> Output {
        let inputs: Option<Vec<_>> = (0..self.inputs.len()).map(|position| self.relation(position)).collect();
        let all = inputs.map(|inputs| {
            let rows = inputs.iter().map(|input| input.rows).sum::<f64>() + union.constants.len() as f64;
            stats(Relation::of(
                Source { kind: SourceKind::Union(union.clone()), inputs, keys: Vec::new(), rows },
                rows,
            ))
        });
        Output::new("the sum of its inputs", all)
    }
}

//! The rows of each node of an aggregation.

use planner_core::expr::Expr;
use planner_core::plan::{Aggregate, Class, Node, NodeId, Operator, Part, Plan, Stage};
use planner_core::{Column, Origin, QueryOptions};

use super::groups::{self, Key};
use super::{ColumnStats, Rows, least};
use crate::Question;

/// What a pre-aggregation's node does not show.
#[derive(Clone, Copy, Debug, Default)]
pub struct PreAggregation<'a> {
    /// Whether the aggregate had predicates, which have moved to its merge.
    pub had_predicates: bool,
    /// What its fragment is partitioned by, if anything.
    pub hashed_by: &'a [Expr],
}

pub(super) fn rows(
    aggregate: &Aggregate,
    question: &Question<'_>,
    stats: &ColumnStats<'_>,
    options: &QueryOptions,
) -> Rows {
    let step = Step { aggregate, question: *question, stats, options };
    let classes = aggregate.classes();
    if step.counts_each_instance() {
        let sent = classes.iter().map(|class| step.rows_sent(class, classes.len()));
        return Rows::by("its groups, once for each instance that has them", sent.sum());
    }
    let rule = match step.partial().unwrap_or(step).caps_by_source() {
        true => "the product of the keys' distinct values, up to their tables' rows and its input",
        false => "the product of the keys' distinct values, up to its input",
    };
    Rows::by(rule, classes.iter().map(|class| step.groups(class)).sum())
}

/// Whether a node is a pre-aggregation whose rows are those of all its instances together, so that its limit is no cap.
pub(super) fn counts_each_instance(node: &Node, stats: &ColumnStats<'_>, options: &QueryOptions) -> bool {
    let Operator::Aggregate(aggregate) = &node.op else { return false };
    // The second phase of `count(DISTINCT x)` reports one row, although each instance sends one.
    let is_counted = aggregate.is_first() || !aggregate.aggregation.keys.is_empty();
    stats.rules.counts_groups_on_each_instance
        && options.estimate_duplicate_in_preagg
        && aggregate.part == Part::Partial
        && is_counted
}

/// One node of an aggregation.
#[derive(Clone, Copy)]
struct Step<'a> {
    aggregate: &'a Aggregate,
    question: Question<'a>,
    stats: &'a ColumnStats<'a>,
    options: &'a QueryOptions,
}

impl Step<'_> {
    fn counts_each_instance(&self) -> bool {
        counts_each_instance(self.question.node, self.stats, self.options)
    }

    /// The nodes below this one, through each first input.
    fn below(&self) -> impl Iterator<Item = &Node> {
        let input = |node: &Node| self.question.plan.get(*node.inputs.first()?);
        std::iter::successors(input(self.question.node), move |node| input(node))
    }

    /// For a merge, its pre-aggregation.
    fn partial(&self) -> Option<Step<'_>> {
        let node = self.below().nth(1).filter(|_| self.aggregate.part == Part::Merge)?;
        let Operator::Aggregate(aggregate) = &node.op else { return None };
        let had_predicates = !self.question.node.filter.is_empty();
        let pre_aggregation = PreAggregation { had_predicates, hashed_by: &[] };
        Some(Step { aggregate, question: Question { node, pre_aggregation, ..self.question }, ..*self })
    }

    fn transposes_sets(&self) -> bool {
        self.aggregate.stage == Stage::Transpose && !self.aggregate.aggregation.grouping_sets.is_empty()
    }

    /// The rows that cap its groups. Since 4.3, no phase counts more than the first one read.
    fn input(&self) -> Option<f64> {
        let own = self.question.input_rows(0);
        if !self.stats.rules.estimates_each_phase || self.aggregate.is_first() || self.transposes_sets() {
            return own;
        }
        let first =
            self.below().find(|node| matches!(&node.op, Operator::Aggregate(step) if step.is_first()))?;
        Some(own?.min(self.question.estimates.get(*first.inputs.first()?)?.rows?))
    }

    /// An aggregate with predicates keeps the plain product. So does the trial of a distinct above such a one.
    fn caps_by_source(&self) -> bool {
        let Question { node, pre_aggregation, is_candidate, .. } = self.question;
        let judged = match self.below().next() {
            Some(input @ Node { op: Operator::Aggregate(_), .. }) if is_candidate => input,
            _ if is_candidate => return self.stats.rules.caps_groups_by_source,
            _ => node,
        };
        self.stats.rules.caps_groups_by_source
            && self.options.enable_tuple_analysis_in_aggregate
            && judged.filter.is_empty()
            && !pre_aggregation.had_predicates
            && self.aggregate.stage != Stage::Transpose
    }

    fn key(&self, column: Column) -> Key {
        let Step { aggregate, stats, .. } = *self;
        let mut definitions =
            aggregate.aggregation.all_keys().filter(|_| aggregate.stage != Stage::Transpose);
        let value =
            definitions.find(|key| key.column == column).map_or(column.into(), |key| key.value.clone());
        // Impala puts a view's definitions in place of its columns only after the aggregate's first estimate.
        let named = match stats.columns.origin(column) {
            Origin::Key(written) | Origin::SharedKey(written) if aggregate.part == Part::Whole => written,
            _ => &value,
        };
        let is_stored = named.as_column().is_some_and(|column| stats.columns.stored(column).is_some());
        Key { is_direct: is_stored && aggregate.is_first(), value }
    }

    fn groups(&self, class: &Class) -> Option<f64> {
        if class.keys.is_empty() && class.absent_keys.is_empty() && !self.transposes_sets() {
            return Some(1.0);
        }
        if let Some(partial) = self.partial() {
            let input = self.input().filter(|_| self.stats.rules.estimates_each_phase);
            return least(partial.groups(class), input);
        }
        let keys: Vec<Key> = class.keys.iter().map(|&column| self.key(column)).collect();
        if self.caps_by_source() {
            return groups::by_source(&keys, self.input(), &self.question, self.stats, self.options);
        }
        // Transposing grouping sets also groups by the set's id.
        let set_ids =
            if self.transposes_sets() { self.aggregate.aggregation.grouping_sets.len() + 1 } else { 1 };
        least(groups::by_product(&keys, None, self.stats).map(|ndv| ndv * set_ids as f64), self.input())
    }

    /// The rows that all instances of a pre-aggregation send for one of so many classes.
    ///
    /// An instance that draws `k` rows from `N` groups misses each group with a chance of `((N - 1) / N)^k`.
    fn rows_sent(&self, class: &Class, classes: usize) -> Option<f64> {
        let (groups, input, instances) =
            (self.groups(class)?, self.input(), f64::from(self.question.instances));
        let rows = match (self.question.node.limit, input) {
            _ if groups == 0.0 => 0.0,
            (Some(limit), _) if classes == 1 => groups.min(limit as f64) * instances,
            _ if self.has_each_group_on_one_instance(class) => return Some(groups),
            _ if class.keys.is_empty() && class.absent_keys.is_empty() => instances,
            (_, Some(input)) if instances > 1.0 && input > groups => {
                let missed = ((groups - 1.0) / groups).powf((input / instances).ceil());
                instances * ((1.0 - missed) * groups).ceil()
            }
            _ => groups,
        };
        least(Some(rows), input)
    }

    /// Whether the fragment is partitioned by the very slots that the class groups by, or by some of them.
    fn has_each_group_on_one_instance(&self, class: &Class) -> bool {
        let Question { plan, node, pre_aggregation: PreAggregation { hashed_by, .. }, .. } = self.question;
        let is_key = |hashed: &Expr| {
            class.keys.iter().any(|&key| match self.aggregate.is_first() {
                true => self.key(key).value == *hashed,
                false => hashed.as_column() == Some(key),
            })
        };
        !hashed_by.is_empty()
            && hashed_by.iter().all(|hashed| is_key(hashed) && !is_copied(plan, &node.inputs, hashed))
    }
}

/// Whether a node of the fragment copies a hashed column into another slot: a sort does, and so does a merge whose
/// functions have states of another type than their results, such as `avg`.
fn is_copied(plan: &Plan, inputs: &[NodeId], hashed: &Expr) -> bool {
    let mut pending = inputs.to_vec();
    while let Some(id) = pending.pop() {
        match &plan[id].op {
            Operator::Exchange(_) => continue,
            Operator::Sort(sort) if sort.slots.contains(hashed) => return true,
            Operator::Aggregate(merge) if merge.part == Part::Merge => {
                let aggregation = &merge.aggregation;
                let is_own_state =
                    |name: &str| matches!(name, "count" | "sum" | "min" | "max" | "group_concat");
                let has_states = aggregation.calls.iter().any(|call| !is_own_state(&call.value.name));
                let is_its_key = aggregation.keys.iter().any(|key| hashed.as_column() == Some(key.column));
                if is_its_key && (has_states || !merge.is_last()) {
                    return true;
                }
            }
            _ => {}
        }
        pending.extend(&plan[id].inputs);
    }
    false
}

//! Checks that an aggregation has all its steps, and that each sees whole groups.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::stream::Stream;
use super::values::ValueId;
use super::{Rule, Verifier};
use crate::columns::{Column, Named};
use crate::expr::Expr;
use crate::plan::{Aggregate, Part, Stage};
use crate::query::Aggregation;

impl<'a> Verifier<'a> {
    pub(super) fn aggregate(&mut self, step: &'a Aggregate, mut input: Stream<'a>) -> Stream<'a> {
        let aggregation = &*step.aggregation;
        if step.is_first() {
            self.needs_no_states(&input);
            input.columns = self.first_step(step, &mut input);
        } else if input.unfinished.is_some_and(|earlier| precedes(earlier, step)) {
            self.later_step(step, &mut input);
        } else {
            let needed = format!("the step before its {}", name(step));
            let delivered =
                input.unfinished.map_or("plain rows".to_owned(), |earlier| format!("a {}", name(earlier)));
            self.object(Rule::Aggregation, needed, delivered);
            self.add_columns(&mut input, aggregation.keys.iter().map(|key| key.column));
        }
        if step.stage != Stage::Deduplicate {
            for argument in aggregation.distinct_args.iter().flatten() {
                input.columns.remove(&argument.column);
            }
        }
        if step.is_last() {
            self.add_columns(&mut input, aggregation.calls.iter().map(|call| call.column));
        }
        Stream { order: &[], unfinished: (!step.is_last()).then_some(step), ..input }
    }

    /// Evaluates the keys and the DISTINCT arguments, and returns their columns.
    fn first_step(&mut self, step: &'a Aggregate, input: &mut Stream<'a>) -> FxHashMap<Column, ValueId> {
        let aggregation = &*step.aggregation;
        // The arguments of `grouping()` name keys; they are not evaluated.
        for call in aggregation.calls.iter().filter(|call| !call.value.is_grouping()) {
            call.value.args.iter().for_each(|argument| self.needs_columns(input, argument));
        }
        let (mut columns, mut common_keys) = (FxHashMap::default(), Vec::new());
        for (key, is_in_every_class) in carried(aggregation) {
            let mut value = self.define(input, &key.value);
            if is_in_every_class {
                common_keys.push((&key.value, value));
            } else {
                let padded = self.values.fresh();
                self.values.follow(padded, value);
                value = padded;
            }
            columns.insert(key.column, value);
        }
        if step.part == Part::Whole {
            self.needs_grouping(input, &common_keys);
        }
        columns
    }

    /// A column that a class lacks is NULL in all its rows, so hashing on it too splits no group.
    fn later_step(&mut self, step: &Aggregate, input: &mut Stream<'a>) {
        let aggregation = &*step.aggregation;
        let is_row_by_row = step.stage == Stage::Transpose && aggregation.distinct_args.is_empty();
        if step.part != Part::Partial && !is_row_by_row {
            let arguments =
                aggregation.distinct_args.iter().flatten().filter(|_| step.stage == Stage::Deduplicate);
            let keys =
                aggregation.keys.iter().chain(arguments).map(|key| Expr::from(key.column)).collect_vec();
            self.needs_groups_of(input, &keys);
        }
    }

    pub(super) fn needs_no_states(&mut self, input: &Stream<'a>) {
        if let Some(step) = input.unfinished {
            self.object(Rule::Aggregation, "finished rows", format!("the states of a {}", name(step)));
        }
    }
}

/// The keys and the DISTINCT arguments, each with whether all classes group by it.
fn carried(aggregation: &Aggregation) -> impl Iterator<Item = (&Named<Expr>, bool)> {
    let in_every_set = |position| aggregation.grouping_sets.iter().all(|set| set.contains(&position));
    let keys = aggregation.keys.iter().enumerate().map(move |(position, key)| (key, in_every_set(position)));
    let lists = &aggregation.distinct_args;
    keys.chain(lists.iter().flatten().map(|argument| (argument, lists.len() == 1)))
}

fn precedes(earlier: &Aggregate, step: &Aggregate) -> bool {
    let is_same =
        Arc::ptr_eq(&earlier.aggregation, &step.aggregation) || earlier.aggregation == step.aggregation;
    is_same
        && match (earlier.part, step.part) {
            (Part::Partial, Part::Merge) => earlier.stage == step.stage,
            (Part::Partial, _) | (_, Part::Merge) => false,
            _ => Aggregate::stages(&step.aggregation)
                .windows(2)
                .any(|pair| pair == [earlier.stage, step.stage]),
        }
}

fn name(step: &Aggregate) -> String {
    format!("{:?} {:?} step", step.part, step.stage).to_lowercase()
}

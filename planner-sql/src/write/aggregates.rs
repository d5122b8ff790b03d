//! Writes each chain of aggregate nodes as one `GROUP BY`.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Arithmetic, Expr, Function};
use planner_core::plan::{Aggregate, NodeId, Operator, Plan, Stage};
use planner_core::query::Aggregation;
use planner_core::{Column, DataType, Named, Origin};
use rustc_hash::FxHashMap;

use super::block::{Block, GroupBy, Meaning};
use super::error::{Result, invalid};
use super::writer::{Writer, call, null};

/// What is written for the topmost node of each chain. The nodes below it need no SQL.
pub(super) type Groupings = FxHashMap<NodeId, Arc<Aggregation>>;

pub(super) fn groupings(plan: &Plan, order: &[NodeId]) -> Groupings {
    let top = order.iter().rev().find(|&&id| !matches!(plan[id].op, Operator::Exchange(_)));
    let grouping = |id: &NodeId| match &plan[*id].op {
        Operator::Aggregate(aggregate) if aggregate.is_last() => Some((*id, aggregate.aggregation.clone())),
        Operator::Aggregate(aggregate) if Some(id) == top => Some((*id, unfinished(aggregate))),
        _ => None,
    };
    order.iter().filter_map(grouping).collect()
}

/// The groups of a node in the middle of a chain.
fn unfinished(aggregate: &Aggregate) -> Arc<Aggregation> {
    let whole = &aggregate.aggregation;
    let classes = aggregate.classes();
    if aggregate.stage != Stage::Deduplicate && (classes.len() == 1 || whole.distinct_args.is_empty()) {
        return whole.clone();
    }
    let mut groups = Aggregation::default();
    let keys = whole.all_keys();
    groups.keys =
        keys.filter(|key| classes.iter().any(|class| class.keys.contains(&key.column))).cloned().collect();
    if classes.len() > 1 {
        let positions =
            |keys: &[Column]| groups.keys.iter().positions(|key| keys.contains(&key.column)).collect();
        groups.grouping_sets = classes.iter().map(|class| positions(&class.keys)).collect();
    }
    Arc::new(groups)
}

impl Writer<'_> {
    pub(super) fn aggregate(
        &mut self,
        id: NodeId,
        aggregation: &Aggregation,
        mut block: Block,
    ) -> Result<Block> {
        let Aggregation { keys, calls, grouping_sets, .. } = aggregation;
        if !block.is_ungrouped() || self.meanings.reads_computed(aggregation.operands()) {
            block = self.wrap(block)?;
        }
        block = self.define_keys(aggregation, block)?;
        for Named { column, value } in calls {
            let meaning = match value.is_grouping() {
                true => self.grouping(value, aggregation)?,
                false => Meaning::Aggregate(value.clone()),
            };
            self.meanings.set(*column, meaning);
        }
        let keys: Vec<Column> = keys.iter().map(|key| key.column).collect();
        let is_grouped =
            |key: &usize| grouping_sets.is_empty() || grouping_sets.iter().flatten().contains(key);
        for (_, &key) in keys.iter().enumerate().filter(|(position, _)| !is_grouped(position)) {
            self.meanings.set(key, Meaning::Computed(null(key)?));
        }
        let is_needed = |column| self.liveness.is_needed(column, self.position);
        let has_keys = (0..keys.len()).any(|key| is_grouped(&key));
        let shows_no_aggregation = !has_keys && !calls.iter().any(|call| is_needed(call.column));
        let block = Block {
            label: self.label("aggregate", id),
            columns: aggregation.outputs().collect(),
            group_by: Some(GroupBy { keys, sets: grouping_sets.clone() }),
            order_by: Vec::new(),
            ..block
        };
        if !shows_no_aggregation {
            return Ok(block);
        }
        // Without keys, only a function in the select list makes one row of many.
        let count = self.columns.add("row_count", DataType::BigInt, Origin::Custom);
        self.meanings
            .set(count, Meaning::Aggregate(AggregateCall::new("count", Vec::new()).map_err(invalid)?));
        self.wrap_with(block, &[count])
    }

    /// Some keys must be columns of a view: a constant would be read as a position, `rand()` drawn twice,
    /// and two keys of the same text taken for one in grouping sets.
    fn define_keys(&mut self, aggregation: &Aggregation, block: Block) -> Result<Block> {
        let keys = &aggregation.keys;
        let text = |key: &Named<Expr>| key.value.replace_columns(|c| Some(self.meanings.original(c).into()));
        let only_column = |key| text(key).columns().into_iter().exactly_one().ok();
        let needs_view = keys.iter().any(|key| key.value.is_constant() || !key.value.is_deterministic())
            || self.rules.writing.needs_distinct_names && !keys.iter().filter_map(only_column).all_unique()
            || !(aggregation.grouping_sets.is_empty() || keys.iter().map(text).all_unique());
        for key in keys.iter().filter(|key| key.value.as_column() != Some(key.column)) {
            match needs_view {
                true => self.meanings.set(key.column, Meaning::Computed(key.value.clone())),
                false => self.meanings.define(key.column, &key.value),
            }
        }
        match needs_view {
            true => self.wrap_with(block, &keys.iter().map(|key| key.column).collect_vec()),
            false => Ok(block),
        }
    }

    /// `grouping()` and `grouping_id()`. Only the form with one key means the same on every engine.
    fn grouping(&mut self, function: &AggregateCall, aggregation: &Aggregation) -> Result<Meaning> {
        if aggregation.grouping_sets.is_empty() {
            return Ok(Meaning::Computed(Expr::literal(0)));
        }
        let (mut function, (takes_any_keys, takes_none)) =
            (function.clone(), self.rules.writing.has_grouping_id);
        if function.args.is_empty() && !takes_none {
            function.args = aggregation.keys.iter().map(|key| key.column.into()).collect();
        }
        if takes_any_keys || (function.args.len() == 1 && &*function.name == "grouping") {
            return Ok(Meaning::Aggregate(function));
        }
        let mut bits = Expr::literal(0);
        for key in function.args {
            let bit = self.columns.add("", DataType::BigInt, Origin::Custom);
            self.meanings
                .set(bit, Meaning::Aggregate(AggregateCall::new("grouping", vec![key]).map_err(invalid)?));
            let shifted = call(Function::Arithmetic(Arithmetic::Multiply), [bits, Expr::literal(2)])?;
            bits = call(Function::Arithmetic(Arithmetic::Add), [shifted, bit.into()])?;
        }
        Ok(Meaning::Computed(call(Function::Cast(DataType::BigInt), [bits])?))
    }
}

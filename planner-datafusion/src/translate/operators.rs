//! Joins, filters, aggregates and unions.

use std::sync::Arc;

use datafusion::arrow::datatypes::Field;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::{PhysicalExprRef, split_conjunction};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::filter::FilterExec;
use itertools::Itertools;
use planner_core::expr::{AggregateCall, Expr};
use planner_core::plan::{self, Aggregate, Exchange, Join, JoinKey, Node, Operator, Part, Union};
use planner_core::query::{Aggregation, Need};
use planner_core::{DataType, Named, Origin};

use super::exprs::expr;
use super::opaque::Opaque;
use super::{Stage, Translated, Translator};
use crate::join::{AnyJoin, project};

impl Translator<'_> {
    pub(super) fn join(&mut self, own: &mut Translated, join: &AnyJoin<'_>) {
        let (build, probe) = (&own.inputs[0], &own.inputs[1]);
        let key = |(a, b): &(PhysicalExprRef, PhysicalExprRef)| {
            let mut key = JoinKey::new(expr(b, &|at| probe.column(at)), expr(a, &|at| build.column(at)));
            key.null_safe = join.null_safe;
            key
        };
        let mut op = Join::new(join.kind, join.keys.iter().map(key).collect());
        let read = join.filter_input(&build.columns, &probe.columns);
        let conjuncts = join.filter.into_iter().flat_map(|filter| split_conjunction(filter.expression()));
        op.residual = conjuncts.map(|conjunct| expr(conjunct, &|at| Some((*read.get(at)?).into()))).collect();

        let mut inputs = [probe.node, build.node];
        // Threads that share one hash table and its matches return what one thread would.
        let is_shared = !join.is_partitioned && join.kind.keeps_right();
        if is_shared {
            inputs[0] = self.exchange(inputs[0], Exchange::Gather(Vec::new()));
        } else if !join.is_partitioned && self.stage == Stage::Finished {
            let collected = self.above(inputs[1], Opaque::new(own.exec.name()).needing(Need::Single).into());
            inputs[1] = self.exchange(collected, Exchange::Broadcast);
        }
        // A mark join has the rows of the side that it keeps, and needs its inputs to lie as a semi join's.
        own.node = match self.stage {
            Stage::Unfinished if join.has_mark => inputs[usize::from(join.kind.keeps_right())],
            _ => self.plan.add(Node::new(Operator::Join(op), inputs)),
        };
        if join.has_mark {
            let column = self.plan.columns.add("mark", DataType::Boolean, Origin::Custom);
            own.node = self.above(own.node, Opaque::new("mark").adding(vec![column]));
            own.mark = Some(column);
        }
        if is_shared && own.exec.output_partitioning().partition_count() > 1 {
            own.node = self.exchange(own.node, Exchange::Random);
        }
        own.columns = join.output(&build.columns, &probe.columns, own.mark);
    }

    pub(super) fn filter(&mut self, own: &mut Translated, filter: &FilterExec) {
        own.node = self.above(own.node, Operator::Filter);
        let conjuncts = split_conjunction(filter.predicate()).into_iter();
        self.plan[own.node].filter =
            conjuncts.map(|conjunct| expr(conjunct, &|at| own.column(at)).into()).collect();
        own.columns = project(std::mem::take(&mut own.columns), filter.projection().as_deref());
    }

    /// Grouping sets count as one grouping by all their keys and their number, which is how DataFusion partitions them.
    pub(super) fn aggregate(&mut self, own: &mut Translated, aggregate: &AggregateExec) {
        let (part, aggregation) = match (aggregate.mode(), own.unfinished.take()) {
            (AggregateMode::Partial, _) => (Part::Partial, self.aggregation(own, aggregate)),
            (AggregateMode::Single | AggregateMode::SinglePartitioned, _) => {
                (Part::Whole, self.aggregation(own, aggregate))
            }
            (AggregateMode::Final | AggregateMode::FinalPartitioned, Some(begun)) => (Part::Merge, begun),
            (AggregateMode::PartialReduce, Some(begun)) => return own.unfinished = Some(begun),
            (_, None) => return self.scan(own),
        };
        own.node = self.above(
            own.node,
            Operator::Aggregate(Aggregate::new(aggregation.clone(), plan::Stage::Group, part)),
        );
        let schema = own.exec.schema();
        own.columns = aggregation
            .outputs()
            .take(if part == Part::Partial { aggregation.keys.len() } else { usize::MAX })
            .collect();
        for state in schema.fields().iter().skip(own.columns.len()) {
            own.columns.push(self.add_column(state, Origin::Custom));
        }
        own.unfinished = (part == Part::Partial).then_some(aggregation);
    }

    fn aggregation(&mut self, own: &Translated, aggregate: &AggregateExec) -> Arc<Aggregation> {
        let (group_by, schema) = (aggregate.group_expr(), own.exec.schema());
        let translated = |operand: &PhysicalExprRef| expr(operand, &|position| own.column(position));
        let keys = group_by.expr().iter().map(|(key, _)| translated(key));
        let keys = keys.chain(group_by.has_grouping_set().then(|| Expr::literal(0_i64))).zip(schema.fields());
        let keys = keys.map(|(value, field)| Named {
            column: self.add_column(field, Origin::Key(value.clone())),
            value,
        });
        let keys = keys.collect_vec();
        let call = |call: &Arc<AggregateFunctionExpr>| {
            let args = call.expressions().iter().map(translated).collect_vec();
            let value = AggregateCall::new(call.fun().name(), args.clone())
                .or_else(|_| AggregateCall::new("opaque", args))
                .ok()?;
            let field: &Field = &call.field();
            Some(Named { column: self.add_column(field, Origin::Aggregate(Arc::new(value.clone()))), value })
        };
        Arc::new(Aggregation::new(keys, aggregate.aggr_expr().iter().filter_map(call).collect()))
    }

    pub(super) fn union(&mut self, own: &mut Translated) {
        let schema = own.exec.schema();
        let columns = schema.fields().iter().enumerate().map(|(position, field)| {
            let sources = own.inputs.iter().filter_map(|input| input.columns.get(position).copied());
            self.add_column(field, Origin::Union(sources.collect()))
        });
        own.columns = columns.collect();
        let operands =
            own.inputs.iter().map(|input| input.columns.iter().map(|&column| column.into()).collect());
        let union = Union::new(own.columns.clone(), operands.collect());
        let inputs = own.inputs.iter().map(|input| self.exchange(input.node, Exchange::Random)).collect_vec();
        own.node = self.plan.add(Node::new(Operator::Union(union), inputs));
        self.partition_as_declared(own);
    }
}

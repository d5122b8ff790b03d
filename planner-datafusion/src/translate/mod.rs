//! Restates one of DataFusion's plans as one of the planner's, to be estimated or verified. It is never run, so what has
//! no counterpart becomes an opaque function or operator, and a mistake here cannot change a result.

mod exprs;
mod opaque;
mod operators;
mod scans;
mod statistics;

use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::physical_expr::{Partitioning, PhysicalExprRef};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::scalar_subquery::ScalarSubqueryExec;
use datafusion::physical_plan::union::{InterleaveExec, UnionExec};
use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::plan::{Exchange, HashKey, Node, NodeId, Operator, Plan};
use planner_core::query::Aggregation;
use planner_core::{Catalog, Column, DataType, Named, Origin};
use recursive::recursive;

use self::exprs::data_type;
pub(crate) use self::exprs::expr;
use self::statistics::Statistics;
use crate::Exec;
use crate::join::AnyJoin;

/// Whether DataFusion has placed its exchanges yet.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    Unfinished,
    Finished,
}

pub(crate) struct Translation {
    pub(crate) plan: Plan,
    pub(crate) root: Translated,
    /// The inputs of unknown operators, which no node reads.
    pub(crate) detached: Vec<NodeId>,
}

/// One of DataFusion's nodes, and what stands for it.
pub(crate) struct Translated {
    pub(crate) exec: Exec,
    pub(crate) inputs: Vec<Translated>,
    pub(crate) node: NodeId,
    /// One for each field of its schema.
    pub(crate) columns: Vec<Column>,
    /// The mark, if it is a mark join.
    pub(crate) mark: Option<Column>,
    /// The aggregation whose states its rows are.
    unfinished: Option<Arc<Aggregation>>,
}

impl Translated {
    pub(crate) fn column(&self, position: usize) -> Option<Expr> {
        self.columns.get(position).map(|&column| column.into())
    }

    /// The names of the tables that it reads, for a person.
    pub(crate) fn tables(&self, plan: &Plan) -> String {
        plan.aliases(self.node).into_iter().dedup().join(", ")
    }
}

/// Without a catalog, the tables get no statistics at all.
pub(crate) fn translate(exec: &Exec, stage: Stage, catalog: Option<&Catalog>) -> Translation {
    let statistics = catalog.map(|catalog| Statistics::of(exec, catalog));
    let mut translator = Translator { plan: Plan::new(), detached: Vec::new(), stage, statistics };
    let root = translator.add(exec);
    Translation { plan: translator.plan, root, detached: translator.detached }
}

struct Translator<'a> {
    plan: Plan,
    detached: Vec<NodeId>,
    stage: Stage,
    statistics: Option<Statistics<'a>>,
}

impl Translator<'_> {
    /// A node starts as its first input, and each rule adds what its operator does to that.
    #[recursive]
    fn add(&mut self, exec: &Exec) -> Translated {
        let inputs = exec.children().into_iter().map(|input| self.add(input)).collect_vec();
        let (node, columns) =
            inputs.first().map(|input| (input.node, input.columns.clone())).unwrap_or_default();
        let unfinished = inputs.first().and_then(|input| input.unfinished.clone());
        let mut own = Translated { exec: exec.clone(), inputs, node, columns, mark: None, unfinished };

        let schema = exec.schema();
        let starts_with = |input: &Translated| {
            let fields = input.exec.schema().fields().clone();
            fields.len() <= schema.fields().len()
                && fields
                    .iter()
                    .zip(schema.fields())
                    .all(|(a, b)| a.name() == b.name() && a.data_type() == b.data_type())
        };
        if let Some(join) = AnyJoin::of(exec) {
            self.join(&mut own, &join);
        } else if let Some(filter) = exec.downcast_ref::<FilterExec>() {
            self.filter(&mut own, filter);
        } else if let Some(projection) = exec.downcast_ref::<ProjectionExec>() {
            let values =
                projection.expr().iter().map(|item| expr(&item.expr, &|at| own.column(at))).collect();
            self.project(&mut own, values);
        } else if let Some(aggregate) = exec.downcast_ref::<AggregateExec>() {
            self.aggregate(&mut own, aggregate);
        } else if exec.is::<UnionExec>()
            || exec.is::<InterleaveExec>()
            || exec.name() == "ChildrenIsolatorUnionExec"
        {
            self.union(&mut own);
        } else if (own.inputs.len() == 1 || exec.is::<ScalarSubqueryExec>()) && starts_with(&own.inputs[0]) {
            self.detached.extend(own.inputs[1..].iter().map(|input| input.node));
            self.pass_on(&mut own);
        } else {
            self.detached.extend(own.inputs.iter().map(|input| input.node));
            self.scan(&mut own);
        }
        self.limit(&mut own);
        own
    }

    /// Gives a node these values as its columns.
    fn project(&mut self, own: &mut Translated, values: Vec<Expr>) {
        let (schema, mut computed) = (own.exec.schema(), Vec::new());
        let columns = values.into_iter().zip(schema.fields()).map(|(value, field)| {
            value.as_column().unwrap_or_else(|| {
                let column = self.add_column(field, Origin::View(value.clone()));
                computed.push(Named { column, value });
                column
            })
        });
        own.columns = columns.collect();
        if !computed.is_empty() {
            own.node = self.above(own.node, Operator::Filter);
            self.plan[own.node].computed = computed;
        }
    }

    fn add_column(&mut self, field: &Field, origin: Origin) -> Column {
        self.plan.columns.add(field.name(), data_type(field.data_type()), origin)
    }

    fn above(&mut self, input: NodeId, op: Operator) -> NodeId {
        self.plan.add(Node::new(op, [input]))
    }

    fn exchange(&mut self, input: NodeId, exchange: Exchange) -> NodeId {
        if self.stage == Stage::Finished { self.above(input, Operator::Exchange(exchange)) } else { input }
    }

    /// Moves a node's rows to where DataFusion says that they are.
    fn partition_as_declared(&mut self, own: &mut Translated) {
        let exchange = match own.exec.output_partitioning() {
            any if any.partition_count() <= 1 => Exchange::Gather(Vec::new()),
            Partitioning::Hash(keys, _) if !keys.is_empty() => hash(keys.iter(), own),
            Partitioning::Range(range) => hash(range.ordering().iter().map(|key| &key.expr), own),
            _ => Exchange::Random,
        };
        own.node = self.exchange(own.node, exchange);
    }
}

fn hash<'k>(keys: impl Iterator<Item = &'k PhysicalExprRef>, own: &Translated) -> Exchange {
    let schema: &Schema = &own.exec.schema();
    let key = |key: &PhysicalExprRef| {
        let hashed_as = key.data_type(schema).map_or(DataType::Unknown, |arrow| data_type(&arrow));
        HashKey::new(expr(key, &|position| own.column(position))).hashed_as(hashed_as)
    };
    Exchange::Hash(keys.map(key).collect())
}

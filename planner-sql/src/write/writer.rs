//! Walks a plan, and turns each node into clauses of a block.

use planner_core::expr::{AggregateCall, Comparison, Expr, Function, SortKey, WindowCall};
use planner_core::plan::{DistributedPlan, NodeId, Operator, Scan, Warning};
use planner_core::query::Output;
use planner_core::{Column, Columns, DataType, Named, Origin, Value};

use super::aggregates::{Groupings, groupings};
use super::block::{Block, Meaning, Meanings};
use super::error::{Result, invalid};
use super::factor::factored;
use super::liveness::Liveness;
use super::select::{Item, select};
use super::steering::below_exchanges;
use super::views::Views;
use super::{Dialect, WriteError};

/// The state of the walk.
pub(super) struct Writer<'a> {
    pub plan: &'a DistributedPlan,
    pub dialect: Dialect,
    pub meanings: Meanings,
    pub warnings: Vec<Warning>,
    /// The plan's columns, and those that only the SQL has.
    pub columns: Columns,
    /// The position in `order` of the node that is being written.
    pub position: usize,
    pub liveness: Liveness,
    pub views: Views,
    /// The nodes to write, inputs first.
    order: Vec<NodeId>,
    output: Option<&'a [Output]>,
    groupings: Groupings,
}

impl<'a> Writer<'a> {
    pub fn new(
        plan: &'a DistributedPlan,
        dialect: Dialect,
        root: NodeId,
        output: Option<&'a [Output]>,
    ) -> Self {
        let order = plan.plan.post_order(root);
        let groupings = groupings(&plan.plan, &order);
        Self {
            plan,
            dialect,
            meanings: Meanings::default(),
            warnings: Vec::new(),
            columns: plan.plan.columns.clone(),
            position: 0,
            liveness: Liveness::new(&plan.plan, &order, &groupings, output),
            views: Views::new(&plan.plan, &order),
            order,
            output,
            groupings,
        }
    }

    pub fn write(mut self) -> Result<(String, Vec<Warning>)> {
        let readings: usize = self.order.iter().map(|&id| self.plan.plan[id].inputs.len()).sum();
        if readings >= self.order.len() {
            return Err(invalid("a node has several readers, and SQL cannot make an engine share it"));
        }
        let mut blocks = Vec::new();
        for (position, id) in self.order.clone().into_iter().enumerate() {
            self.position = position;
            let inputs = blocks.split_off(blocks.len().saturating_sub(self.plan.plan[id].inputs.len()));
            blocks.push(self.node(id, inputs)?);
        }
        self.position = usize::MAX;
        let block = blocks.pop().ok_or(WriteError::NoSuchNode)?;
        let items = match self.output {
            Some(output) => output.iter().map(|output| Item::new(output.column, &output.name)).collect(),
            None => self.exports(&self.needed(&block)),
        };
        let body = select(self.dialect, &self.meanings, &block, &items)?.join("\n");
        Ok((self.views.before(body), self.warnings))
    }

    fn node(&mut self, id: NodeId, mut inputs: Vec<Block>) -> Result<Block> {
        let node = &self.plan.plan[id];
        let mut input =
            || inputs.pop().ok_or_else(|| invalid(format!("a {} lacks an input", node.op.name())));
        let block = match &node.op {
            Operator::Scan(scan) => self.scan(id, scan),
            Operator::Join(join) => {
                let (build, probe) = (input()?, input()?);
                self.join(id, join, probe, build)?
            }
            Operator::Aggregate(_) => match self.groupings.remove(&id) {
                Some(grouping) => self.aggregate(id, &grouping, input()?)?,
                None => return input(),
            },
            Operator::Sort(sort) if sort.partition_keys.is_some() => input()?,
            Operator::Sort(sort) => self.sort(id, &sort.keys, input()?)?,
            Operator::Analytic(calls) => self.windows(id, calls, input()?)?,
            Operator::Union(union) => self.union(id, union, inputs)?,
            Operator::CardinalityCheck => self.check_single_row(id, input()?)?,
            Operator::Empty(columns) => self.empty(id, columns)?,
            Operator::Exchange(_) | Operator::Filter => input()?,
            other => return Err(WriteError::Operator(other.name().to_owned())),
        };
        self.finish(id, block)
    }

    /// Adds what any node may do after its operator.
    fn finish(&mut self, id: NodeId, mut block: Block) -> Result<Block> {
        let node = &self.plan.plan[id];
        for computed in &node.computed {
            if self.liveness.is_needed(computed.column, self.position) {
                block = self.compute(block, computed)?;
            }
        }
        block = self.filter(block, factored(node.filter.iter().map(|predicate| predicate.expr.clone())))?;
        // The engine sorts for a window function by itself, and that sort's limit only saves work.
        let sender = &below_exchanges(&self.plan.plan, id).op;
        if !matches!(sender, Operator::Sort(sort) if sort.partition_keys.is_some()) {
            block.cut(node.offset, node.limit);
        }
        Ok(block)
    }

    /// A view's name, which ends in the number that the node has in the printed plan.
    pub fn label(&self, what: &str, id: NodeId) -> String {
        format!("{what}_{}", self.plan.facts.get(id).map_or(self.position, |facts| facts.number))
    }

    fn scan(&mut self, id: NodeId, scan: &Scan) -> Block {
        let source = self.views.source(&scan.source.table.name, &scan.source.alias);
        for column in scan.partition_filter.iter().flat_map(Expr::columns).chain(scan.columns.iter().copied())
        {
            let stored = self.columns.stored(column).map_or(self.columns.name(column), |(_, c)| &c.name);
            self.meanings.set(column, Meaning::Field(source.id, stored.into()));
        }
        let block = Block::reading(source, self.label("scan", id), scan.columns.clone());
        Block { filter: scan.partition_filter.clone(), ..block }
    }

    pub fn empty(&mut self, id: NodeId, columns: &[Column]) -> Result<Block> {
        for &column in columns {
            self.meanings.define(column, &null(column)?);
        }
        Ok(Block {
            label: self.label("empty", id),
            columns: columns.to_vec(),
            limit: Some(0),
            ..Block::default()
        })
    }

    fn compute(&mut self, mut block: Block, computed: &Named<Expr>) -> Result<Block> {
        let Named { column, value } = computed;
        if value.as_column().is_none() && self.meanings.reads_computed([value]) {
            block = self.wrap_in_order(block)?;
        }
        self.meanings.define(*column, value);
        block.columns.push(*column);
        // Each mention of `rand()` would draw another number.
        if value.is_deterministic() { Ok(block) } else { self.wrap_in_order(block) }
    }

    fn filter(&mut self, mut block: Block, conditions: Vec<Expr>) -> Result<Block> {
        if conditions.is_empty() {
            return Ok(block);
        }
        // Engines disagree about what a name in `HAVING` means when there are grouping sets.
        let has_sets = block.group_by.as_ref().is_some_and(|group_by| !group_by.sets.is_empty());
        if !block.is_open() || block.has_windows || has_sets || self.meanings.reads_computed(&conditions) {
            block = self.wrap_in_order(block)?;
        }
        if block.group_by.is_some() { &mut block.having } else { &mut block.filter }.extend(conditions);
        Ok(block)
    }

    fn sort(&mut self, id: NodeId, keys: &[SortKey], mut block: Block) -> Result<Block> {
        // A constant orders nothing, and a whole number would be read as a position.
        let keys: Vec<SortKey> =
            keys.iter().filter(|key| !self.meanings.is_constant(&key.expr)).cloned().collect();
        let exprs = || keys.iter().map(|key| &key.expr);
        let formulas = exprs().filter(|expr| expr.as_column().is_none());
        if !block.is_open() || self.meanings.reads_computed(formulas) || self.meanings.reads_window(exprs()) {
            block = self.wrap(block)?;
        }
        Ok(Block { label: self.label("sort", id), order_by: keys, ..block })
    }

    fn windows(&mut self, id: NodeId, calls: &[Named<WindowCall>], mut block: Block) -> Result<Block> {
        let operands = || calls.iter().flat_map(|call| call.value.exprs());
        if !block.is_open()
            || self.meanings.reads_computed(operands())
            || self.meanings.reads_window(operands())
        {
            block = self.wrap(block)?;
        }
        for call in calls {
            self.meanings.set(call.column, Meaning::Window(call.value.clone()));
            block.columns.push(call.column);
        }
        Ok(Block { label: self.label("analytic", id), has_windows: true, order_by: Vec::new(), ..block })
    }

    /// Raises an error on a second row. Impala has no function for that; its joins use a scalar subquery.
    fn check_single_row(&mut self, id: NodeId, block: Block) -> Result<Block> {
        let raise = match self.dialect {
            Dialect::Impala => return Ok(block),
            Dialect::Spark => "raise_error",
            Dialect::DuckDb => "error",
        };
        let column = self.columns.add("rows_found", DataType::BigInt, Origin::Custom);
        let count =
            WindowCall::new(AggregateCall::new("count", Vec::new()).map_err(invalid)?, vec![], vec![]);
        let block = self.windows(id, &[Named { column, value: count }], block)?;
        let mut block = self.wrap_with(block, &[column])?;
        let too_many = call(Function::Compare(Comparison::Gt), [column.into(), Expr::literal(1)])?;
        let error = call(Function::named(raise), [Expr::literal("a scalar subquery returned several rows")])?;
        block
            .filter
            .push(call(Function::Case { has_operand: false }, [too_many, error, Expr::literal(true)])?);
        Ok(Block { label: self.label("single_row", id), ..self.wrap(block)? })
    }
}

pub(super) fn call<const N: usize>(function: Function, args: [Expr; N]) -> Result<Expr> {
    Expr::call(function, args.into()).map_err(invalid)
}

/// A NULL of a column's type.
pub(super) fn null(column: Column) -> Result<Expr> {
    call(Function::Cast(column.data_type()), [Expr::literal(Value::Null)])
}

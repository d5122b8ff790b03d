//! Walks a plan, and turns each node into clauses of a block.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Effect, Expr, Function, SortKey, WindowCall};
use planner_core::plan::{DistributedPlan, JoinKind, NodeId, Operator, Scan, Warning};
use planner_core::query::Output;
use planner_core::{Column, Columns, DataType, Named, Origin, TableRef, Value};

use super::WriteError;
use super::aggregates::{Groupings, groupings};
use super::block::{Block, Joined, Meaning, Meanings, Source};
use super::error::{Result, invalid};
use super::factor::factored;
use super::liveness::Liveness;
use super::named_views::NamedViews;
use super::select::{Item, select};
use super::steering::below_exchanges;
use super::views::Views;
use crate::bind::template;
use crate::dialect::Rules;

/// The state of the walk.
pub(super) struct Writer<'a> {
    pub plan: &'a DistributedPlan,
    pub rules: &'static Rules,
    pub meanings: Meanings,
    pub warnings: Vec<Warning>,
    /// The plan's columns, and those that only the SQL has.
    pub columns: Columns,
    /// The position in `order` of the node that is being written.
    pub position: usize,
    pub liveness: Liveness,
    pub views: Views,
    pub named_views: NamedViews,
    /// The nodes to write, inputs first.
    order: Vec<NodeId>,
    output: Option<&'a [Output]>,
    groupings: Groupings,
}

impl<'a> Writer<'a> {
    pub fn new(
        plan: &'a DistributedPlan,
        rules: &'static Rules,
        root: NodeId,
        output: Option<&'a [Output]>,
    ) -> Self {
        let order = plan.plan.post_order(root);
        let groupings = groupings(&plan.plan, &order);
        Self {
            plan,
            rules,
            meanings: Meanings::default(),
            warnings: Vec::new(),
            columns: plan.plan.columns.clone(),
            position: 0,
            liveness: Liveness::new(&plan.plan, &order, &groupings, output),
            views: Views::new(&plan.plan, &order, rules),
            named_views: output.map_or_else(NamedViews::default, |_| NamedViews::new(&plan.plan, &order)),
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
        let mut block =
            self.close_views(self.plan.plan.root, blocks.pop().ok_or(WriteError::NoSuchNode)?, None)?;
        let items = match self.output {
            Some(output) => output
                .iter()
                .enumerate()
                .map(|(at, output)| Item::new(output.column, self.output_name(at, output)))
                .collect(),
            None => self.exports(&self.needed(&block)),
        };
        block.hints.extend(self.output.iter().flat_map(|_| self.columns.provenance().hints.clone()));
        let body = select(&self, &block, &items)?.join("\n");
        Ok((self.views.before(body), self.warnings))
    }

    /// The name that the engine would give to a column of the original query's result.
    fn output_name<'n>(&'n self, position: usize, output: &'n Output) -> &'n str {
        let provenance = self.columns.provenance();
        let typed = provenance.output_names.get(position).unwrap_or(&output.name);
        match self.columns.stored(output.column) {
            Some((_, stored))
                if provenance.dialect.is_none()
                    && !self.rules.names_as_typed
                    && stored.name.eq_ignore_ascii_case(typed) =>
            {
                &stored.name
            }
            _ => typed,
        }
    }

    fn node(&mut self, id: NodeId, inputs: Vec<Block>) -> Result<Block> {
        let node = &self.plan.plan[id];
        // What a node makes tells whether it is still part of a view.
        let first_made = match &node.op {
            Operator::Join(_) | Operator::Union(_) => Some(None),
            Operator::Aggregate(_) => self.groupings.get(&id).map(|grouping| grouping.outputs().next()),
            Operator::Analytic(calls) => Some(calls.first().map(|call| call.column)),
            Operator::Custom(_, adds) => adds.first().map(|&first| Some(first)),
            Operator::Sort(_)
                if std::ptr::eq(node, below_exchanges(&self.plan.plan, self.plan.plan.root)) =>
            {
                Some(None)
            }
            _ => None,
        };
        let mut inputs: Vec<Block> = match first_made {
            Some(next) => {
                // An opaque clause's operands count as read by its input.
                self.position -= usize::from(matches!(node.op, Operator::Custom(..)));
                let closed = node
                    .inputs
                    .iter()
                    .zip(inputs)
                    .map(|(&input, block)| self.close_views(input, block, next))
                    .try_collect()?;
                self.position += usize::from(matches!(node.op, Operator::Custom(..)));
                closed
            }
            None => inputs,
        };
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
            Operator::Custom(operator, adds) if let Some(clause) = operator.as_clause() => {
                self.clause(id, clause, adds, input()?)?
            }
            other => return Err(WriteError::Operator(other.name().to_owned())),
        };
        self.finish(id, block)
    }

    /// Adds what any node may do after its operator.
    fn finish(&mut self, id: NodeId, mut block: Block) -> Result<Block> {
        let node = &self.plan.plan[id];
        // A condition may be there to guard what is computed, so it comes first if it can.
        let conditions = factored(node.filter.iter().map(|predicate| predicate.expr.clone()));
        let first_computed = node.computed.iter().map(|computed| computed.column).min();
        let is_computed = |column: &Column| {
            Some(*column) >= first_computed && node.computed.iter().any(|it| it.column == *column)
        };
        let (late, early) = conditions
            .into_iter()
            .partition(|it| first_computed.is_some() && it.columns().iter().any(is_computed));
        block = self.filter(block, early)?;
        for computed in &node.computed {
            if self.liveness.is_needed(computed.column, self.position) {
                block = self.close_views(id, block, Some(computed.column))?;
                block = self.compute(block, computed)?;
            }
        }
        block = self.filter(block, late)?;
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
        let source = self.table(&scan.source);
        for column in scan.partition_filter.iter().flat_map(Expr::columns).chain(scan.columns.iter().copied())
        {
            let stored = self.columns.stored(column).map_or(self.columns.name(column), |(_, c)| &c.name);
            self.meanings.set(column, Meaning::Field(source.id, stored.into()));
        }
        let block = Block::reading(source, self.label("scan", id), scan.columns.clone());
        Block { filter: scan.partition_filter.clone(), ..block }
    }

    /// A table under the name and the alias that the query gave it.
    fn table(&mut self, table: &TableRef) -> Source {
        let Some(written) = &table.written else {
            return self.views.source(self.rules.path(table.table.name.split('.')), &table.alias);
        };
        let is_same_dialect = self.columns.provenance().dialect == Some(self.rules.dialect);
        let name = match &written.parts[..] {
            parts if parts.is_empty() || is_same_dialect => written.text.clone(),
            // A name without quotes has no letter case in Impala.
            parts if self.rules.folds_names => self
                .rules
                .path(parts.iter().map(|it| it.to_lowercase()).collect_vec().iter().map(String::as_str)),
            parts => self.rules.path(parts.iter().map(String::as_str)),
        };
        let columns = written.columns.iter().map(|name| self.rules.identifier(name)).join(", ");
        Source {
            columns: if columns.is_empty() { columns } else { format!("({columns})") },
            ..self.views.source(name, &written.alias)
        }
    }

    /// No rows. A table's column is read from the table, which knows its type better than a catalog does.
    pub fn empty(&mut self, id: NodeId, columns: &[Column]) -> Result<Block> {
        let label = self.label("empty", id);
        let mut sources: Vec<(Arc<TableRef>, Source)> = Vec::new();
        for &column in columns {
            let Some((table, name)) =
                self.columns.stored(column).map(|(table, it)| (table.clone(), it.name.clone()))
            else {
                if self.columns.provenance().guesses_types {
                    return Err(WriteError::Approximation("a part without rows".to_owned()));
                }
                self.meanings.define(column, &null(column)?);
                continue;
            };
            if !sources.last().is_some_and(|(last, _)| Arc::ptr_eq(last, &table)) {
                sources.push((table.clone(), self.table(&table)));
            }
            self.meanings.set(column, Meaning::Field(sources[sources.len() - 1].1.id, name.into()));
        }
        let mut sources = sources.into_iter().map(|(_, source)| source);
        // Impala has no `LIMIT` without `FROM`.
        let first =
            sources.next().unwrap_or_else(|| self.views.add("one_row", &["SELECT 1 AS present".to_owned()]));
        let joins = sources
            .map(|source| Joined { kind: JoinKind::Cross, hint: None, source, on: Vec::new() })
            .collect();
        Ok(Block { joins, limit: Some(0), ..Block::reading(first, label, columns.to_vec()) })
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
        let Some(check) = self.rules.writing.check_single_row else { return Ok(block) };
        let column = self.columns.add("rows_found", DataType::BigInt, Origin::Custom);
        let count =
            WindowCall::new(AggregateCall::new("count", Vec::new()).map_err(invalid)?, vec![], vec![]);
        let block = self.windows(id, &[Named { column, value: count }], block)?;
        let mut block = self.wrap_with(block, &[column])?;
        let test =
            Expr::foreign_call(Function::Opaque, vec![column.into()], DataType::Boolean, Effect::MayFail);
        block.filter.push(test.map_err(invalid)?.spelled(template(check)));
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

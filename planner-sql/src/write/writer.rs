//! Turns each node of a plan into clauses of a block, and closes blocks as views.

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Comparison, Expr, Function, SortKey, WindowCall};
use planner_core::plan::{DistributedPlan, NodeId, Operator, Scan, Union, Warning};
use planner_core::query::Output;
use planner_core::{Column, Columns, DataType, Named, Origin, Value};
use rustc_hash::FxHashMap;

use super::aggregates::{Groupings, groupings};
use super::block::{Block, Meaning, Meanings, Source};
use super::factor::factored;
use super::liveness::Liveness;
use super::names::{Names, is_plain};
use super::select::{Item, select};
use super::steering::below_exchanges;
use super::{Dialect, WriteError};

pub(super) type Written<T> = Result<T, WriteError>;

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
    order: Vec<NodeId>,
    output: Option<&'a [Output]>,
    groupings: Groupings,
    views: Vec<String>,
    view_names: Names,
    sources: usize,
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
        // A view would hide a table of its name.
        let mut view_names = Names::default();
        let scans = order.iter().filter_map(|&id| plan.plan[id].op.as_scan());
        for table in scans.map(|scan| scan.source.table.short_name()).unique() {
            view_names.take(table);
        }
        Self {
            plan,
            dialect,
            meanings: Meanings::default(),
            warnings: Vec::new(),
            columns: plan.plan.columns.clone(),
            position: 0,
            liveness: Liveness::new(&plan.plan, &order, &groupings, output),
            order,
            output,
            groupings,
            views: Vec::new(),
            view_names,
            sources: 0,
        }
    }

    pub fn write(mut self) -> Written<(String, Vec<Warning>)> {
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
        let views = self.views.join(",\n");
        Ok((if views.is_empty() { body } else { format!("WITH {views}\n{body}") }, self.warnings))
    }

    fn node(&mut self, id: NodeId, mut inputs: Vec<Block>) -> Written<Block> {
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
    fn finish(&mut self, id: NodeId, mut block: Block) -> Written<Block> {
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

    fn source(&mut self, name: &str, alias: &str) -> Source {
        self.sources += 1;
        // An alias also stands in hints, where quotes would not protect it.
        let alias = if is_plain(alias) { alias } else { "t" };
        Source { id: self.sources, name: name.to_owned(), alias: alias.to_owned() }
    }

    fn scan(&mut self, id: NodeId, scan: &Scan) -> Block {
        let source = self.source(&scan.source.table.name, &scan.source.alias);
        for column in scan.partition_filter.iter().flat_map(Expr::columns).chain(scan.columns.iter().copied())
        {
            let stored = self.columns.stored(column).map_or(self.columns.name(column), |(_, c)| &c.name);
            self.meanings.set(column, Meaning::Field(source.id, stored.into()));
        }
        let block = Block::reading(source, self.label("scan", id), scan.columns.clone());
        Block { filter: scan.partition_filter.clone(), ..block }
    }

    fn empty(&mut self, id: NodeId, columns: &[Column]) -> Written<Block> {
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

    fn compute(&mut self, mut block: Block, computed: &Named<Expr>) -> Written<Block> {
        let Named { column, value } = computed;
        if value.as_column().is_none() && self.meanings.reads_computed([value]) {
            block = self.wrap_in_order(block)?;
        }
        self.meanings.define(*column, value);
        block.columns.push(*column);
        // Each mention of `rand()` would draw another number.
        if value.is_deterministic() { Ok(block) } else { self.wrap_in_order(block) }
    }

    fn filter(&mut self, mut block: Block, conditions: Vec<Expr>) -> Written<Block> {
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

    fn sort(&mut self, id: NodeId, keys: &[SortKey], mut block: Block) -> Written<Block> {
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

    fn windows(&mut self, id: NodeId, calls: &[Named<WindowCall>], mut block: Block) -> Written<Block> {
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
    fn check_single_row(&mut self, id: NodeId, block: Block) -> Written<Block> {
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

    fn union(&mut self, id: NodeId, union: &Union, inputs: Vec<Block>) -> Written<Block> {
        let mut names = Names::default();
        let needed =
            union.columns.iter().enumerate().filter(|(_, c)| self.liveness.is_needed(**c, self.position));
        let needed: Vec<_> =
            needed.map(|(at, &column)| (at, column, names.take(&self.name(column)))).collect();
        let constants = union.constants.iter().map(|row| (Block::default(), row));
        let mut lines = Vec::new();
        for (mut block, values) in inputs.into_iter().zip(&union.operands).chain(constants) {
            let formulas = values.iter().filter(|value| value.as_column().is_none());
            if block.is_limited() || self.meanings.reads_computed(formulas) {
                block = self.wrap(block)?;
            }
            block.order_by.clear();
            let item = |(at, _, name): &(usize, Column, String)| {
                let value = values.get(*at).ok_or_else(|| invalid("an operand of a union lacks a column"))?;
                Ok(Item::new(value.clone(), name))
            };
            let items: Vec<Item> = needed.iter().map(item).collect::<Written<_>>()?;
            lines.extend((!lines.is_empty()).then(|| "UNION ALL".to_owned()));
            lines.extend(select(self.dialect, &self.meanings, &block, &items)?);
        }
        if lines.is_empty() {
            return self.empty(id, &union.columns);
        }
        let label = self.label("union", id);
        let source = self.add_view(&label, &lines);
        for (_, column, name) in &needed {
            self.meanings.set(*column, Meaning::Field(source.id, name.as_str().into()));
        }
        Ok(Block::reading(source, label, needed.iter().map(|&(_, column, _)| column).collect()))
    }

    /// Closes a block as a view, and returns a block that reads it.
    pub fn wrap(&mut self, block: Block) -> Written<Block> {
        self.wrap_with(block, &[])
    }

    /// The same for a step that must not lose the order of the result.
    fn wrap_in_order(&mut self, block: Block) -> Written<Block> {
        let order_by = block.order_by.clone();
        let keys: Vec<Column> = order_by.iter().flat_map(|key| key.expr.columns()).collect();
        Ok(Block { order_by, ..self.wrap_with(block, &keys)? })
    }

    /// The same with `extra` columns, which the plan itself does not read any more.
    pub fn wrap_with(&mut self, mut block: Block, extra: &[Column]) -> Written<Block> {
        if !block.is_limited() {
            block.order_by.clear();
        }
        let columns: Vec<Column> =
            self.needed(&block).into_iter().chain(extra.iter().copied()).unique().collect();
        let items = self.exports(&columns);
        let lines = select(self.dialect, &self.meanings, &block, &items)?;
        let source = self.add_view(&block.label, &lines);
        let originals: Vec<Column> = columns.iter().map(|&column| self.meanings.original(column)).collect();
        let (mut names, mut exported) = (items.iter().map(|item| item.name.as_str()), FxHashMap::default());
        for (&column, original) in columns.iter().zip(originals) {
            let meaning = match *exported.entry(original).or_insert(column) {
                first if first == column => {
                    Meaning::Field(source.id, names.next().unwrap_or_default().into())
                }
                first => Meaning::Same(first),
            };
            self.meanings.set(column, meaning);
        }
        Ok(Block::reading(source, block.label, columns))
    }

    pub fn needed(&self, block: &Block) -> Vec<Column> {
        block
            .columns
            .iter()
            .copied()
            .filter(|&column| self.liveness.is_needed(column, self.position))
            .collect()
    }

    /// A select list with each value once, under names that differ.
    fn exports(&self, columns: &[Column]) -> Vec<Item> {
        let distinct = columns.iter().unique_by(|&&column| self.meanings.original(column));
        let named: Vec<(Column, String)> = distinct.map(|&column| (column, self.name(column))).collect();
        let namesakes = named.iter().counts_by(|(_, name)| name.as_str());
        let mut names = Names::default();
        let item = |(column, name): &(Column, String)| match self.columns.stored(*column) {
            Some((source, _)) if namesakes[name.as_str()] > 1 => {
                Item::new(*column, &names.take(&format!("{}_{name}", source.alias)))
            }
            _ => Item::new(*column, &names.take(name)),
        };
        named.iter().map(item).collect()
    }

    fn name(&self, column: Column) -> String {
        let given = [column, self.meanings.original(column)].map(|column| self.columns.name(column));
        match (given.into_iter().find(|name| !name.is_empty()), self.meanings.of(column)) {
            (Some(name), _) => name.to_owned(),
            (_, Some(Meaning::Field(_, name))) => name.to_string(),
            (_, Some(Meaning::Aggregate(call) | Meaning::Window(WindowCall { call, .. }))) => {
                let argument = call.args.first().and_then(Expr::as_column).map(|c| self.columns.name(c));
                format!("{}_{}", call.name, argument.filter(|name| !name.is_empty()).unwrap_or("value"))
            }
            _ => "expr".to_owned(),
        }
    }

    fn add_view(&mut self, label: &str, lines: &[String]) -> Source {
        let name = self.view_names.take(label);
        self.views.push(format!("{name} AS (\n  {}\n)", lines.join("\n  ")));
        self.source(&name, &name)
    }
}

pub(super) fn call<const N: usize>(function: Function, args: [Expr; N]) -> Written<Expr> {
    Expr::call(function, args.into()).map_err(invalid)
}

/// A NULL of a column's type.
pub(super) fn null(column: Column) -> Written<Expr> {
    call(Function::Cast(column.data_type()), [Expr::literal(Value::Null)])
}

pub(super) fn invalid(cause: impl ToString) -> WriteError {
    WriteError::InvalidPlan(cause.to_string())
}

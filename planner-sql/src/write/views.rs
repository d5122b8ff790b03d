//! Closes blocks as `WITH` views, and names the views and their columns.

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::{Expr, WindowCall};
use planner_core::plan::{NodeId, Plan};
use rustc_hash::FxHashMap;

use super::block::{Block, Meaning, Source};
use super::error::Result;
use super::names::Names;
use super::select::{Item, select};
use super::writer::Writer;
use crate::dialect::Rules;

/// The `WITH` clause so far. It also numbers the sources, whether tables or views.
pub(super) struct Views {
    rules: &'static Rules,
    definitions: Vec<String>,
    names: Names,
    sources: usize,
}

impl Views {
    /// A view would hide a table of its name, so the tables that these nodes scan take theirs first.
    pub fn new(plan: &Plan, nodes: &[NodeId], rules: &'static Rules) -> Self {
        let mut names = Names::default();
        let scans = nodes.iter().filter_map(|&id| plan[id].op.as_scan());
        let written = scans.clone().filter_map(|scan| scan.source.written.as_ref()?.parts.last());
        for table in
            scans.map(|scan| scan.source.table.short_name()).chain(written.map(String::as_str)).unique()
        {
            names.take(table);
        }
        Self { rules, definitions: Vec::new(), names, sources: 0 }
    }

    pub fn source(&mut self, name: String, alias: &str) -> Source {
        self.sources += 1;
        // An alias also stands in hints, where quotes would not protect these.
        let is_safe =
            !alias.is_empty() && !alias.contains(|c: char| "*/.,()$`".contains(c) || c.is_control());
        Source {
            id: self.sources,
            name,
            alias: if is_safe { alias } else { "t" }.to_owned(),
            columns: String::new(),
        }
    }

    /// Defines a view, under `label` if that name is free.
    pub fn add(&mut self, label: &str, lines: &[String]) -> Source {
        let name = self.names.take(label);
        let written = self.rules.identifier(&name);
        self.definitions.push(format!("{written} AS (\n  {}\n)", lines.join("\n  ")));
        self.source(written, &name)
    }

    /// A query with the views before it.
    pub fn before(&self, body: String) -> String {
        if self.definitions.is_empty() {
            body
        } else {
            format!("WITH {}\n{body}", self.definitions.join(",\n"))
        }
    }
}

impl Writer<'_> {
    /// Closes a block as a view, and returns a block that reads it.
    pub fn wrap(&mut self, block: Block) -> Result<Block> {
        self.wrap_with(block, &[])
    }

    /// The same for a step that must not lose the order of the result.
    pub fn wrap_in_order(&mut self, block: Block) -> Result<Block> {
        let order_by = block.order_by.clone();
        let keys: Vec<Column> = order_by.iter().flat_map(|key| key.expr.columns()).collect();
        Ok(Block { order_by, ..self.wrap_with(block, &keys)? })
    }

    /// The same with `extra` columns, which the plan itself does not read any more.
    pub fn wrap_with(&mut self, mut block: Block, extra: &[Column]) -> Result<Block> {
        if !block.is_limited() {
            block.order_by.clear();
        }
        // After `HAVING`, Spark can order only by an aggregate that is selected.
        let keys =
            block.order_by.iter().filter(|_| !block.having.is_empty()).flat_map(|key| key.expr.columns());
        let columns: Vec<Column> =
            self.needed(&block).into_iter().chain(extra.iter().copied()).chain(keys).unique().collect();
        let items = self.exports(&columns);
        let lines = select(self, &block, &items)?;
        let source = self.views.add(&block.label, &lines);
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

    /// The columns of a block that the current node, or one above it, reads.
    pub fn needed(&self, block: &Block) -> Vec<Column> {
        block
            .columns
            .iter()
            .copied()
            .filter(|&column| self.liveness.is_needed(column, self.position))
            .collect()
    }

    /// A select list with each value once, under names that differ.
    pub fn exports(&self, columns: &[Column]) -> Vec<Item> {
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

    /// What a column is best called in a view.
    pub fn name(&self, column: Column) -> String {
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
}

//! Writes a union as a view with one `SELECT` for each operand.

use planner_core::Column;
use planner_core::expr::Expr;
use planner_core::plan::{NodeId, Union};

use super::block::{Block, Meaning};
use super::error::{Result, invalid};
use super::names::Names;
use super::select::{Item, select};
use super::writer::Writer;

/// A column of a union that is read above it.
struct Export {
    position: usize,
    column: Column,
    name: String,
}

impl Writer<'_> {
    pub(super) fn union(&mut self, id: NodeId, union: &Union, inputs: Vec<Block>) -> Result<Block> {
        let mut names = Names::default();
        let columns = union.columns.iter().copied().enumerate();
        let exports: Vec<Export> = columns
            .filter(|&(_, column)| self.liveness.is_needed(column, self.position))
            .map(|(position, column)| Export { position, column, name: names.take(&self.name(column)) })
            .collect();
        let constants = union.constants.iter().map(|row| (Block::default(), row));
        let mut lines = Vec::new();
        for (block, values) in inputs.into_iter().zip(&union.operands).chain(constants) {
            lines.extend((!lines.is_empty()).then(|| "UNION ALL".to_owned()));
            lines.extend(self.operand(block, values, &exports)?);
        }
        if lines.is_empty() {
            return self.empty(id, &union.columns);
        }
        let label = self.label("union", id);
        let source = self.views.add(&label, &lines);
        for export in &exports {
            self.meanings.set(export.column, Meaning::Field(source.id, export.name.as_str().into()));
        }
        Ok(Block::reading(source, label, exports.iter().map(|export| export.column).collect()))
    }

    /// The lines of one operand, which gives `values` to the union's columns.
    fn operand(&mut self, mut block: Block, values: &[Expr], exports: &[Export]) -> Result<Vec<String>> {
        let formulas = values.iter().filter(|value| value.as_column().is_none());
        if block.is_limited() || self.meanings.reads_computed(formulas) {
            block = self.wrap(block)?;
        }
        block.order_by.clear();
        let item = |export: &Export| match values.get(export.position) {
            Some(value) => Ok(Item::new(value.clone(), &export.name)),
            None => Err(invalid("an operand of a union lacks a column")),
        };
        let items = exports.iter().map(item).collect::<Result<Vec<_>>>()?;
        select(self, &block, &items)
    }
}

//! Writes an opaque clause as a view of its own, so that nothing else gets into its `SELECT`.

use itertools::Itertools;
use planner_core::Column;
use planner_core::plan::NodeId;
use planner_core::query::{ClauseKind, CustomOperator, OpaqueClause};

use super::WriteError;
use super::block::{Block, Lateral, Meaning};
use super::error::Result;
use super::writer::Writer;

impl Writer<'_> {
    pub(super) fn clause(
        &mut self,
        id: NodeId,
        clause: &OpaqueClause,
        adds: &[Column],
        mut block: Block,
    ) -> Result<Block> {
        let reads = clause.reads();
        let is_computed = |&column: &Column| self.meanings.is_computed(column);
        if !block.is_ungrouped() || reads.iter().chain(&self.needed(&block)).any(is_computed) {
            block = self.wrap_with(block, &reads)?;
        }
        let mut exported = adds.to_vec();
        match (&clause.kind, &clause.items[..]) {
            (ClauseKind::Select, items) => {
                let mut rest = adds;
                for (call, width) in items {
                    let columns = rest.split_off(..*width).unwrap_or_default();
                    columns.iter().for_each(|&column| {
                        self.meanings.set(column, Meaning::Generated(call.clone(), columns[0]))
                    });
                }
            }
            (ClauseKind::Lateral { alias, is_outer, is_view }, [(call, _)])
                if !self.rules.is_modelled && (self.rules.writing.has_lateral_views || !is_view) =>
            {
                let mut source = self.views.source(String::new(), alias);
                let names = adds.iter().map(|&column| self.columns.name(column)).collect_vec();
                let list = names.iter().map(|name| self.rules.identifier(name)).join(", ");
                source.columns = if *is_view { format!(" AS {list}") } else { format!("({list})") };
                adds.iter().zip(names).for_each(|(&column, name)| {
                    self.meanings.set(column, Meaning::Field(source.id, name.into()))
                });
                let (before, after) = match (is_view, is_outer) {
                    (true, true) => ("LATERAL VIEW OUTER", ""),
                    (true, false) => ("LATERAL VIEW", ""),
                    (false, true) => ("LEFT JOIN LATERAL", " ON TRUE"),
                    (false, false) => ("CROSS JOIN LATERAL", ""),
                };
                block.lateral = Some(Lateral { before, call: call.clone(), source, after });
            }
            (ClauseKind::Layout, [(layout, _)]) => (block.layout, exported) = (Some(layout.clone()), reads),
            _ => return Err(WriteError::Operator(clause.name().to_owned())),
        }
        self.wrap_with(Block { label: self.label(clause.name(), id), ..block }, &exported)
    }
}

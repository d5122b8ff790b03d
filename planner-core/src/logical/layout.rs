//! Answers "which input does this column come from?" in constant time.

use slotmap::SecondaryMap;

use super::{QueryTree, RelId};
use crate::columns::Column;
use crate::expr::Expr;

/// The place of each operator and column in a query's tree.
#[derive(Debug)]
pub struct Layout {
    /// The first and last post-order positions of each subtree.
    spans: SecondaryMap<RelId, (u32, u32)>,
    parents: SecondaryMap<RelId, RelId>,
    owners: Vec<Option<(RelId, u32)>>,
}

impl Layout {
    /// Surveys a query.
    pub fn new(query: &QueryTree) -> Self {
        let mut spans = SecondaryMap::<RelId, (u32, u32)>::with_capacity(query.rels.len());
        let mut parents = SecondaryMap::with_capacity(query.rels.len());
        let mut owners = vec![None; query.columns.len()];
        for (position, id) in (0..).zip(query.post_order()) {
            let first = query[id].inputs.first().map_or(position, |&input| spans[input].0);
            spans.insert(id, (first, position));
            parents.extend(query[id].inputs.iter().map(|&input| (input, id)));
            for column in query[id].op.defines() {
                if let Some(owner) = owners.get_mut(column.index()) {
                    *owner = Some((id, position));
                }
            }
        }
        Self { spans, parents, owners }
    }

    /// The operator that reads this one.
    pub fn parent(&self, rel: RelId) -> Option<RelId> {
        self.parents.get(rel).copied()
    }

    /// Whether an operator is `top` or below it.
    pub fn is_within(&self, rel: RelId, top: RelId) -> bool {
        (self.spans[top].0..=self.spans[top].1).contains(&self.spans[rel].1)
    }

    /// The operator that creates a column.
    pub fn owner(&self, column: Column) -> Option<RelId> {
        Some((*self.owners.get(column.index())?)?.0)
    }

    /// The operator that creates all columns of an expression, if it has some and one operator does.
    pub(crate) fn sole_owner(&self, expr: &Expr) -> Option<RelId> {
        sole(expr, |column| self.owner(column))
    }

    /// Whether a column is created at or below an operator.
    pub fn contains(&self, rel: RelId, column: Column) -> bool {
        self.input_of(&[rel], column).is_some()
    }

    /// Which of an operator's inputs a column comes from.
    pub fn input_of(&self, inputs: &[RelId], column: Column) -> Option<usize> {
        let (_, position) = (*self.owners.get(column.index())?)?;
        let found = inputs.partition_point(|&input| self.spans[input].1 < position);
        (self.spans[*inputs.get(found)?].0 <= position).then_some(found)
    }

    /// The input that all columns of an expression come from, if it has some and there is one.
    pub fn sole_input(&self, inputs: &[RelId], expr: &Expr) -> Option<usize> {
        sole(expr, |column| self.input_of(inputs, column))
    }
}

fn sole<T: PartialEq + Copy>(expr: &Expr, source: impl Fn(Column) -> Option<T>) -> Option<T> {
    let mut found = None;
    expr.for_each_column(&mut |column| {
        let source = source(column);
        found = Some(if found.is_none_or(|earlier| earlier == source) { source } else { None });
    });
    found.flatten()
}

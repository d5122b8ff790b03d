//! The columns that operators read and make, and so the ones that a row must still carry.

use rustc_hash::FxHashSet;
use slotmap::SecondaryMap;

use super::{Exchange, NodeId, Operator, Plan};
use crate::columns::Column;
use crate::expr::Expr;

impl Operator {
    /// The expressions that it evaluates on its inputs' rows. An aggregation's are those of its lowest node.
    pub fn operands(&self) -> Vec<Expr> {
        match self {
            Self::Join(join) => join
                .keys
                .iter()
                .flat_map(|key| [&key.probe, &key.build])
                .chain(&join.residual)
                .cloned()
                .collect(),
            Self::Exchange(Exchange::Hash(keys)) => keys.iter().map(|key| key.expr.clone()).collect(),
            Self::Aggregate(aggregate) if aggregate.is_first() => {
                aggregate.aggregation.operands().cloned().collect()
            }
            Self::Sort(sort) => sort.keys.iter().map(|key| key.expr.clone()).collect(),
            Self::Analytic(calls) => calls.iter().flat_map(|call| call.value.exprs()).cloned().collect(),
            Self::Union(union) => union.operands.iter().flatten().cloned().collect(),
            Self::Custom(operator, _) => {
                crate::rewrite::columns_read_by(&**operator).into_iter().map(Expr::from).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The columns that it makes. An aggregation's are those of its topmost node.
    pub fn defines(&self) -> Vec<Column> {
        match self {
            Self::Scan(scan) => scan.columns.clone(),
            Self::Aggregate(aggregate) if aggregate.is_last() => aggregate.aggregation.outputs().collect(),
            Self::Analytic(calls) => calls.iter().map(|call| call.column).collect(),
            Self::Union(union) => union.columns.clone(),
            Self::Empty(columns) | Self::Custom(_, columns) => columns.clone(),
            _ => Vec::new(),
        }
    }
}

impl Plan {
    /// For each node, the total `width` of its live columns: those that it returns and that something above it reads.
    ///
    /// A node's total is its inputs', plus the live columns that it makes, less those that it is the last to read. So
    /// this takes one walk however wide the rows are. Above a node with several readers it may be too large.
    pub fn live_bytes(&self, width: impl Fn(Column) -> f64) -> SecondaryMap<NodeId, f64> {
        let order = self.post_order(self.root);
        let mut live: FxHashSet<Column> = self.output.iter().map(|output| output.column).collect();
        let mut bytes = SecondaryMap::with_capacity(order.len());
        for &id in order.iter().rev() {
            let (node, mut change) = (&self[id], 0.0);
            let mut step = |made: &[Column], read: &mut dyn Iterator<Item = &Expr>, is_needed: bool| {
                let made = Vec::from_iter(made.iter().filter(|column| live.remove(column)));
                change += made.iter().map(|&&column| width(column)).sum::<f64>();
                for expr in read.filter(|_| is_needed || !made.is_empty()) {
                    expr.for_each_column(&mut |column| {
                        change -= if live.insert(column) { width(column) } else { 0.0 }
                    });
                }
            };
            step(&[], &mut node.filter.iter().map(|predicate| &predicate.expr), true);
            node.computed
                .iter()
                .rev()
                .for_each(|own| step(&[own.column], &mut [&own.value].into_iter(), false));
            // Between the nodes of an aggregation, rows hold states and no columns.
            let is_between = matches!(node.op, Operator::Exchange(_)) && self.holds_states(node.inputs[0]);
            step(&node.op.defines(), &mut node.op.operands().iter().filter(|_| !is_between), true);
            bytes.insert(id, change);
        }
        for &id in &order {
            let inputs: f64 = self[id].inputs.iter().map(|&input| bytes[input]).sum();
            bytes[id] = (bytes[id] + inputs).max(0.0);
        }
        bytes
    }

    fn holds_states(&self, id: NodeId) -> bool {
        matches!(&self[id].op, Operator::Aggregate(aggregate) if !aggregate.is_last())
    }
}

//! Impala's rows: a list of tuples, each made by one operator and carried whole by those above it.

use super::{Aggregate, Class, Node, NodeId, Operator, Plan, Scan, Stage, Union, post_order};
use crate::columns::Column;
use crate::expr::Expr;
use crate::types::DataType;
use crate::value::Value;

/// The bytes that an exchange adds to each tuple.
pub const TUPLE_OVERHEAD: f64 = super::Estimate::TUPLE_OVERHEAD;

/// The slots that a tuple stores.
pub type Tuple = Vec<Expr>;

/// The tuples of a node's rows.
pub fn tuples_of(plan: &Plan, root: NodeId) -> Vec<Tuple> {
    let below = post_order(root, |id| inputs_in_row(&plan[id]));
    below.into_iter().flat_map(|id| made_by(&plan[id].op)).collect()
}

/// The inputs whose tuples are part of a node's rows.
pub fn inputs_in_row(node: &Node) -> &[NodeId] {
    match (&node.op, &node.inputs[..]) {
        (Operator::Union(_) | Operator::Sort(_) | Operator::Aggregate(_), _) => &[],
        (Operator::Join(join), [probe @ .., _]) if !join.kind.outputs_right() => probe,
        (Operator::Join(join), [_, build @ ..]) if !join.kind.outputs_left() => build,
        (_, inputs) => inputs,
    }
}

/// The tuples that an operator creates.
pub fn made_by(op: &Operator) -> Vec<Tuple> {
    let tuple = |columns: &[Column]| vec![columns.iter().map(|&column| column.into()).collect()];
    match op {
        Operator::Scan(Scan { columns, .. }) | Operator::Union(Union { columns, .. }) => tuple(columns),
        Operator::Custom(_, columns) if !columns.is_empty() => tuple(columns),
        Operator::Empty(_) => tuple(&[]),
        Operator::Sort(sort) => vec![sort.slots.clone()],
        Operator::Aggregate(aggregate) => {
            aggregate.classes().into_iter().map(|class| class_tuple(aggregate, class)).collect()
        }
        Operator::Analytic(calls) => vec![calls.iter().map(|call| call.column.into()).collect()],
        _ => Vec::new(),
    }
}

fn class_tuple(Aggregate { aggregation, stage, .. }: &Aggregate, class: Class) -> Tuple {
    let null = |data_type| Expr::typed_literal(Value::Null, data_type);
    let is_transposed = *stage == Stage::Transpose;
    // Until it is transposed, a key that several classes share is as large as its definition.
    let is_shared = !is_transposed && Aggregate::stages(aggregation).contains(&Stage::Transpose);
    let keys = class.keys.into_iter().map(|column| {
        let definition = aggregation.keys.iter().find(|key| is_shared && key.column == column);
        definition.map_or(column.into(), |key| key.value.clone())
    });
    let absent = class.absent_keys.iter().map(|key| null(key.data_type()));
    let set_id = (is_transposed && !aggregation.grouping_sets.is_empty()).then(|| null(DataType::Int));
    keys.chain(absent).chain(set_id).chain(class.calls.into_iter().map(Expr::from)).collect()
}

//! Evaluates a query as it was written, on one node, with no rewrite. This is what every plan must agree with.

use itertools::{Itertools, izip};
use planner_core::expr::{Expr, SortKey};
use planner_core::internal::logical::{Logical, QueryTree, RelId};
use planner_core::plan::JoinKind;
use planner_core::query::{Aggregation, Query};
use planner_core::{Column, Value};

use super::{Answer, Data, Outcome, Row, group, local};

/// The rows of a query.
pub fn evaluate(query: &Query, data: &Data) -> Outcome<Answer> {
    let tree = QueryTree::of(query);
    Ok(Answer::new(&rows_of(tree, tree.root, data)?, query.output()))
}

fn rows_of(query: &QueryTree, id: RelId, data: &Data) -> Outcome<Vec<Row>> {
    let rel = &query[id];
    let mut inputs: Vec<_> = rel.inputs.iter().map(|&input| rows_of(query, input, data)).try_collect()?;
    let mut input = || inputs.remove(0);
    match &rel.op {
        Logical::Scan { source, columns } => {
            data[&source.table.name].iter().map(|row| Row::cast(columns, row.clone())).collect()
        }
        Logical::SingleRow => Ok(vec![Row::default()]),
        Logical::Empty(_) => Ok(Vec::new()),
        Logical::Filter(predicates) => {
            local::filter(input(), predicates.iter().map(|predicate| &predicate.expr))
        }
        Logical::Project(items) => {
            let columns = items.iter().map(|item| item.column).collect_vec();
            input()
                .iter()
                .map(|row| Row::cast(&columns, row.values(items.iter().map(|item| &item.value))?))
                .collect()
        }
        Logical::InnerJoin(run) => {
            // Each condition is applied as soon as its columns are there, only to keep the product small.
            let mut waiting = run.on.iter().flat_map(Expr::conjuncts).collect_vec();
            let (mut rows, mut columns) = (vec![Row::default()], Vec::new());
            for (&id, input) in izip!(&rel.inputs, inputs) {
                columns.extend(query.columns_of(id));
                let is_ready = |condition: &mut Expr| condition.columns().iter().all(|c| columns.contains(c));
                rows = local::join(
                    JoinKind::Inner,
                    &waiting.extract_if(.., is_ready).collect_vec(),
                    &rows,
                    &input,
                )?;
            }
            Ok(rows)
        }
        Logical::Join(join) => local::join(join.kind, &join.on, &input(), &input()),
        Logical::Aggregate(aggregation) => aggregate(aggregation, &input()),
        Logical::Window(calls) => calls.iter().try_fold(input(), |rows, call| {
            let partition = call.value.partition_by.iter().cloned().map(SortKey::ascending);
            let mut rows = local::sort(rows, &partition.chain(call.value.order_by.clone()).collect_vec())?;
            local::window(&mut rows, call).map(|()| rows)
        }),
        Logical::Sort(keys) => local::sort(input(), keys),
        &Logical::Limit { limit, offset } => Ok(local::limit(input(), limit, offset)),
        Logical::Union { columns, operands, distinct } => {
            let all = izip!(inputs, operands).flat_map(|(rows, operand)| {
                rows.into_iter().map(|row| Row::cast(columns, values_at(&row, operand)))
            });
            let all: Vec<Row> = all.try_collect()?;
            Ok(if *distinct { all.into_iter().unique_by(|row| row.values.clone()).collect() } else { all })
        }
        Logical::Exchange(_) => Ok(input()),
        Logical::CardinalityCheck => local::at_most_one(input()),
        Logical::Custom(operator, adds) => Ok(local::group_size(input(), &**operator, adds)),
    }
}

fn values_at(row: &Row, columns: &[Column]) -> Vec<Value> {
    columns.iter().map(|&column| row.get(column)).collect()
}

fn aggregate(aggregation: &Aggregation, input: &[Row]) -> Outcome<Vec<Row>> {
    let all_keys = [(0..aggregation.keys.len()).collect()];
    let sets = if aggregation.grouping_sets.is_empty() { &all_keys[..] } else { &aggregation.grouping_sets };
    let mut rows = Vec::new();
    for set in sets {
        let keys = set.iter().map(|&position| &aggregation.keys[position]).collect_vec();
        let keyed = input.iter().map(|row| Ok((row.values(keys.iter().map(|key| &key.value))?, row)));
        let mut groups = group(keyed.collect::<Outcome<Vec<_>>>()?);
        if keys.is_empty() && groups.is_empty() {
            groups.push(Default::default());
        }
        for (values, members) in groups {
            let mut row = Row::new(keys.iter().map(|key| key.column).zip(values));
            for call in &aggregation.calls {
                let mut lists: Vec<_> =
                    members.iter().map(|row| row.values(&call.value.args)).try_collect()?;
                if call.value.distinct {
                    lists = group(lists.into_iter().map(|list| (list, ())))
                        .into_iter()
                        .map(|group| group.0)
                        .collect();
                }
                let arguments = lists.iter().map(|list| local::argument(list)).collect_vec();
                row.values.push((call.column, local::fold(&call.value, &arguments)?));
            }
            rows.push(row);
        }
    }
    Ok(rows)
}

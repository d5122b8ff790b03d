//! Finds the plans in which DataFusion could push a filter onto the wrong column.
//!
//! DataFusion 55 moves a filter down by the names of its columns. In `SELECT a.id, b.id … ORDER BY a.id LIMIT 5`, the
//! sort's bound on `a.id` may reach the scan of `b`. Whether it does depends on the shape of the plan, so such a plan
//! keeps the shape that DataFusion gave it. Within a region, the planner gives each column a name of its own.

use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use itertools::Itertools;

use crate::Exec;
use crate::exprs::reads;

/// A name that a filter may be pushed down on, and that two columns on its way have.
pub(crate) fn ambiguous_name(plan: &Exec) -> Option<String> {
    let mut pending = vec![(plan, Vec::<String>::new())];
    while let Some((exec, mut names)) = pending.pop() {
        let schema = exec.schema();
        let uses = |name: &String| schema.fields().iter().filter(|field| field.name() == name).count();
        names.retain(|name| uses(name) > 0);
        if let Some(name) = names.iter().find(|name| uses(name) > 1) {
            return Some(name.clone());
        }
        for (position, input) in exec.children().into_iter().enumerate() {
            let schema = input.schema();
            let read = filtered_by(exec, position, &names).into_iter().flat_map(|expr| reads(&expr));
            let own = read.filter_map(|column| Some(schema.fields().get(column)?.name().clone()));
            let inherited = if exec.is::<ProjectionExec>() { &[][..] } else { &names };
            pending.push((input, own.chain(inherited.iter().cloned()).unique().collect()));
        }
    }
    None
}

/// The expressions by which a node may filter one of its inputs, when these of its own columns may be filtered.
fn filtered_by(exec: &Exec, input: usize, names: &[String]) -> Vec<PhysicalExprRef> {
    if let Some(projection) = exec.downcast_ref::<ProjectionExec>() {
        projection
            .expr()
            .iter()
            .filter(|item| names.contains(&item.alias))
            .map(|item| item.expr.clone())
            .collect()
    } else if let Some(filter) = exec.downcast_ref::<FilterExec>() {
        vec![filter.predicate().clone()]
    } else if let Some(join) = exec.downcast_ref::<HashJoinExec>().filter(|_| input == 1) {
        join.on().iter().map(|(_, probe)| probe.clone()).collect()
    } else if let Some(top_n) = exec.downcast_ref::<SortExec>().filter(|sort| sort.fetch().is_some()) {
        top_n.expr().iter().map(|key| key.expr.clone()).collect()
    } else if let Some(total) = exec.downcast_ref::<AggregateExec>().filter(|it| it.group_expr().is_empty()) {
        let bounds = total.aggr_expr().iter().filter(|call| matches!(call.fun().name(), "min" | "max"));
        bounds.flat_map(|call| call.expressions()).collect()
    } else {
        Vec::new()
    }
}

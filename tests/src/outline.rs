//! Queries and plans as indented text with everything that decides their rows, for a failing test to show.

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Expr, SortKey, WindowCall};
use planner_core::internal::logical::{Logical, QueryTree, RelId};
use planner_core::plan::{Exchange, JoinKey, NodeId, Operator, Plan};
use planner_core::query::{Aggregation, Query};
use planner_core::{Column, Columns, Named};

/// The operators of a query, from the root down.
pub fn of_query(query: &Query) -> String {
    fn lines(query: &QueryTree, id: RelId, depth: usize) -> String {
        let line = format!("{}{}\n", "  ".repeat(depth), Names(&query.columns).logical(&query[id].op));
        line + &query[id].inputs.iter().map(|&input| lines(query, input, depth + 1)).join("")
    }
    let output = Names(query.columns()).columns(query.output().iter().map(|output| &output.column));
    let tree = QueryTree::of(query);
    format!("select {output}\n{}", lines(tree, tree.root, 1))
}

/// The nodes of a plan, from the root down.
pub fn of_plan(plan: &Plan) -> String {
    fn lines(plan: &Plan, id: NodeId, depth: usize) -> String {
        let (names, node) = (Names(&plan.columns), &plan[id]);
        let parts = [
            ("", names.operator(&node.op)),
            ("computing ", names.definitions(&node.computed)),
            ("where ", names.exprs(node.filter.iter().map(|predicate| &predicate.expr))),
            ("offset ", Some(node.offset).filter(|&offset| offset > 0).iter().join("")),
            ("limit ", node.limit.iter().join("")),
        ];
        let mut parts =
            parts.iter().filter(|part| !part.1.is_empty()).map(|(label, text)| format!("{label}{text}"));
        let line = format!("{}{}\n", "  ".repeat(depth), parts.join(" | "));
        line + &node.inputs.iter().map(|&input| lines(plan, input, depth + 1)).join("")
    }
    lines(plan, plan.root, 1)
}

struct Names<'a>(&'a Columns);

impl Names<'_> {
    fn logical(&self, op: &Logical) -> String {
        match op {
            Logical::Scan { source, columns } => {
                let types = columns.iter().map(|column| column.data_type()).join(", ");
                format!("scan {} ({types}) partitioned by {:?}", source.alias, source.table.partition_columns)
            }
            Logical::Filter(predicates) => {
                format!("filter {}", self.exprs(predicates.iter().map(|p| &p.expr)))
            }
            Logical::Project(items) => format!("view {}", self.definitions(items)),
            Logical::InnerJoin(run) => format!("INNER JOIN on {}", self.exprs(&run.on)),
            Logical::Join(join) => format!("{} on {}", join.kind, self.exprs(&join.on)),
            Logical::Aggregate(aggregation) => format!("aggregate {}", self.aggregation(aggregation)),
            Logical::Window(calls) => format!("window {}", self.windows(calls)),
            Logical::Sort(keys) => format!("sort {}", self.order(keys)),
            Logical::Union { operands, distinct, .. } => {
                let operands = operands.iter().map(|operand| self.columns(operand)).join("; ");
                format!("union {} {operands}", if *distinct { "distinct" } else { "all" })
            }
            Logical::Exchange(keys) => format!("exchange {}", self.exprs(keys)),
            Logical::Custom(operator, _) => {
                format!("{} {}", operator.name(), self.columns(&operator.reads()))
            }
            other => format!("{other:?}"),
        }
    }

    fn operator(&self, op: &Operator) -> String {
        let details = match op {
            Operator::Scan(scan) => {
                format!("{} pruned by [{}]", self.columns(&scan.columns), self.exprs(&scan.partition_filter))
            }
            Operator::Join(join) => {
                let keys = self.exprs(&join.keys.iter().map(JoinKey::condition).collect_vec());
                format!("{} on {keys} and [{}]", join.kind, self.exprs(&join.residual))
            }
            Operator::Exchange(Exchange::Hash(keys)) => {
                keys.iter().map(|key| format!("{} as {}", self.exprs([&key.expr]), key.data_type)).join(", ")
            }
            Operator::Exchange(Exchange::Gather(keys)) => format!("Gather {}", self.order(keys)),
            Operator::Exchange(other) => format!("{other:?}"),
            Operator::Aggregate(step) => {
                format!("{:?} {:?} {}", step.part, step.stage, self.aggregation(&step.aggregation))
            }
            Operator::Sort(sort) => format!("{} {:?}", self.order(&sort.keys), sort.partition_limit),
            Operator::Analytic(calls) => self.windows(calls),
            Operator::Union(union) => {
                union.operands.iter().chain(&union.constants).map(|row| self.exprs(row)).join("; ")
            }
            _ => String::new(),
        };
        format!("{} {details}", op.name())
    }

    fn aggregation(&self, aggregation: &Aggregation) -> String {
        let calls = aggregation.calls.iter().map(|call| self.call(call.column, &call.value)).join(", ");
        format!("{calls} by {} {:?}", self.definitions(&aggregation.keys), aggregation.grouping_sets)
    }

    fn windows(&self, calls: &[Named<WindowCall>]) -> String {
        let window = |Named { column, value }: &Named<WindowCall>| {
            let (partition, order) = (self.exprs(&value.partition_by), self.order(&value.order_by));
            let frame = value.frame.iter().map(|frame| self.0.show_frame(frame)).join("");
            format!("{} over ({partition}; {order}; {frame})", self.call(*column, &value.call))
        };
        calls.iter().map(window).join(", ")
    }

    fn call(&self, column: Column, call: &AggregateCall) -> String {
        format!("{} := {}", self.0.name(column), self.0.show_call(call))
    }

    fn definitions(&self, items: &[Named<Expr>]) -> String {
        items
            .iter()
            .map(|item| format!("{} := {}", self.0.name(item.column), self.exprs([&item.value])))
            .join(", ")
    }

    fn order(&self, keys: &[SortKey]) -> String {
        keys.iter().map(|key| self.0.show_key(key)).join(", ")
    }

    fn columns<'c>(&self, columns: impl IntoIterator<Item = &'c Column>) -> String {
        self.exprs(&columns.into_iter().map(|&column| column.into()).collect_vec())
    }

    fn exprs<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        exprs.into_iter().map(|expr| self.0.show_qualified(expr)).join(", ")
    }
}

//! The words that Impala's EXPLAIN has for each operator.

use std::fmt::{self, Display, Write};

use itertools::Itertools;
use planner_core::distribution::Scheme;
use planner_core::expr::{Expr, SortKey, WindowCall};
use planner_core::internal::{format_bytes, same_name};
use planner_core::plan::{Aggregate, Exchange, HashKey, Node, Operator, Part, Scan, Sort};
use planner_core::{Column, Columns, Named, Origin, QueryOptions};

/// As `to_string`, with room for a usual line from the start.
pub(super) fn line(text: impl Display) -> String {
    let mut line = String::with_capacity(128);
    _ = write!(line, "{text}");
    line
}

/// A node's first line, without its id.
pub(super) fn title(node: &Node, columns: &Columns, options: &QueryOptions) -> String {
    match &node.op {
        Operator::Scan(Scan { source, .. }) if same_name(&source.alias, source.table.short_name()) => {
            format!("SCAN HDFS [{}]", source.table.name)
        }
        Operator::Scan(Scan { source, .. }) => format!("SCAN HDFS [{} {}]", source.table.name, source.alias),
        Operator::Join(join) => {
            let algorithm = match (join.keys.is_empty(), join.merges) {
                (true, _) => "NESTED LOOP",
                (_, true) => "SORT MERGE",
                _ => "HASH",
            };
            match join.mode {
                Some(mode) => format!("{algorithm} JOIN [{}, {}]", join.kind, mode.name().to_uppercase()),
                None => format!("{algorithm} JOIN [{}]", join.kind),
            }
        }
        Operator::Exchange(Exchange::Broadcast) => "EXCHANGE [BROADCAST]".to_owned(),
        Operator::Exchange(Exchange::Hash(keys)) => line(format_args!(
            "EXCHANGE [HASH({})]",
            keys.iter().map(|key| columns.show(&key.expr)).format(",")
        )),
        Operator::Exchange(Exchange::Gather(order)) => {
            format!("{}EXCHANGE [UNPARTITIONED]", if order.is_empty() { "" } else { "MERGING-" })
        }
        Operator::Exchange(_) => "EXCHANGE [RANDOM]".to_owned(),
        Operator::Aggregate(aggregate) => format!("AGGREGATE{}", aggregate_tag(aggregate, options)),
        Operator::Sort(sort) => {
            let name = if sort.is_top_n { "TOP-N" } else { "SORT" };
            let for_all = sort.partition_limit.filter(|limit| !limit.per_partition && !limit.with_ties);
            match (node.limit.or(for_all.map(|limit| limit.rows)), node.offset) {
                (None, _) => name.to_owned(),
                (Some(limit), 0) => format!("{name} [LIMIT={limit}]"),
                (Some(limit), offset) => format!("{name} [LIMIT={limit} OFFSET={offset}]"),
            }
        }
        Operator::Filter => "SELECT".to_owned(),
        Operator::Empty(_) => "EMPTYSET".to_owned(),
        other => other.name().replace('_', " ").to_uppercase(),
    }
}

fn aggregate_tag(aggregate: &Aggregate, options: &QueryOptions) -> &'static str {
    let groups = || aggregate.classes().iter().any(|class| !class.keys.is_empty());
    match aggregate.part {
        Part::Partial if !options.disable_streaming_preaggregations && groups() => " [STREAMING]",
        Part::Partial => "",
        _ if aggregate.stage == planner_core::plan::Stage::Deduplicate => "",
        _ => " [FINALIZE]",
    }
}

/// The lines below a node's title, other than its predicates, limit and figures.
pub(super) fn details(node: &Node, columns: &Columns) -> Vec<String> {
    let mut lines = Lines { columns, lines: Vec::new() };
    match &node.op {
        Operator::Scan(scan) => lines.scan(scan),
        Operator::Join(join) => {
            let keys: Vec<Expr> = join.keys.iter().map(|key| key.condition()).collect();
            lines.exprs("hash predicates", &keys);
            lines.exprs(
                if keys.is_empty() { "join predicates" } else { "other join predicates" },
                &join.residual,
            );
        }
        Operator::Exchange(Exchange::Gather(order)) => lines.order(order),
        Operator::Exchange(Exchange::Hash(keys)) => lines.buckets(keys),
        Operator::Aggregate(aggregate) => lines.aggregate(aggregate),
        Operator::Sort(sort) => lines.sort(sort),
        Operator::Analytic(calls) => lines.analytic(calls),
        Operator::Union(union) if !union.constants.is_empty() => {
            lines.lines.push(format!("constant-operands={}", union.constants.len()));
        }
        _ => {}
    }
    let title_has_offset = matches!(node.op, Operator::Sort(_)) && node.limit.is_some();
    if node.offset > 0 && !title_has_offset {
        lines.list("offset", [node.offset]);
    }
    lines.lines
}

struct Lines<'a> {
    columns: &'a Columns,
    lines: Vec<String>,
}

impl Lines<'_> {
    /// Adds `label: a, b`, unless there are no items.
    fn list(&mut self, label: &str, items: impl IntoIterator<Item = impl Display>) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.lines.push(line(format_args!("{label}: {}", items.format(", "))));
        }
    }

    fn exprs<'e>(&mut self, label: &str, exprs: impl IntoIterator<Item = &'e Expr>) {
        let columns = self.columns;
        self.list(label, exprs.into_iter().map(|expr| columns.show(expr)));
    }

    fn order(&mut self, keys: &[SortKey]) {
        let columns = self.columns;
        self.list("order by", keys.iter().map(|key| columns.show_key(key)));
    }

    fn buckets(&mut self, keys: &[HashKey]) {
        if let Some(Scheme::Buckets { function, count }) = keys.first().map(|key| &key.scheme) {
            self.exprs(&format!("{count} {function} buckets"), keys.iter().map(|key| &key.expr));
        }
    }

    fn scan(&mut self, scan: &Scan) {
        self.buckets(&scan.buckets);
        self.exprs("partition predicates", &scan.partition_filter);
        let all = scan.source.table.partitions.len().max(1);
        let kept = scan.extent.partitions.as_ref().map_or(all, |kept| kept.len());
        let files = scan.extent.files.map(|files| format!(" files={files}"));
        let size = scan.extent.bytes.map(|bytes| format!(" size={}", format_bytes(Some(bytes as f64))));
        if all > 1 || files.is_some() || size.is_some() {
            let (files, size) = (files.unwrap_or_default(), size.unwrap_or_default());
            self.lines.push(format!("HDFS partitions={kept}/{all}{files}{size}"));
        }
    }

    fn aggregate(&mut self, aggregate: &Aggregate) {
        let (columns, classes) = (self.columns, aggregate.classes());
        let [output, group_by] =
            if classes.len() > 1 { ["  output", "  group by"] } else { ["output", "group by"] };
        let merges = aggregate.part == Part::Merge;
        for (number, class) in classes.iter().enumerate() {
            if classes.len() > 1 {
                self.lines.push(format!("Class {number}"));
            }
            let calls = class.calls.iter().map(|&column| definition(columns, column, merges));
            self.list(output, calls);
            let keys = class.keys.iter().map(|&column| definition(columns, column, merges));
            self.list(group_by, keys);
        }
    }

    fn sort(&mut self, sort: &Sort) {
        match sort.partition_limit {
            Some(limit) if limit.per_partition => {
                let partition_keys = sort.partition_keys.unwrap_or(0).min(sort.keys.len());
                let (partition, order) = sort.keys.split_at(partition_keys);
                self.exprs("partition by", partition.iter().map(|key| &key.expr));
                self.order(order);
                let ties = if limit.with_ties { " (include ties)" } else { "" };
                self.lines.push(format!("partition limit: {}{ties}", limit.rows));
            }
            limit => {
                self.order(&sort.keys);
                self.list("limit with ties", limit.filter(|limit| limit.with_ties).map(|limit| limit.rows));
            }
        }
    }

    fn analytic(&mut self, calls: &[Named<WindowCall>]) {
        let columns = self.columns;
        self.list("functions", calls.iter().map(|call| columns.show_call(&call.value.call)));
        if let Some(Named { value: window, .. }) = calls.first() {
            self.exprs("partition by", &window.partition_by);
            self.order(&window.order_by);
            self.list("window", window.frame.iter().map(|frame| columns.show_frame(frame)));
        }
    }
}

/// What computes a column of an aggregate. Impala marks the merge of partial results as `sum:merge(x)`.
fn definition(columns: &Columns, column: Column, merges: bool) -> impl Display {
    fmt::from_fn(move |f| match columns.origin(column) {
        Origin::Aggregate(call) if merges => {
            f.write_str(&columns.show_call(call).to_string().replacen('(', ":merge(", 1))
        }
        Origin::Aggregate(call) => columns.show_call(call).fmt(f),
        Origin::Key(expr) | Origin::SharedKey(expr) => columns.show(expr).fmt(f),
        _ => columns.show(&column.into()).fmt(f),
    })
}

//! Scans: the partitions that they skip, and the aggregates that spare them reading rows.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::{AggregateCall, Predicate};
use planner_core::internal::logical::{Logical, RelId};
use planner_core::internal::{is_partition_predicate, prune_partitions};
use planner_core::plan::{HashKey, Node, NodeId, Operator, Scan};
use planner_core::{Column, FileFormat, Origin, Table, TableRef};

use super::Lowering;

impl Lowering<'_, '_> {
    pub(super) fn scan(
        &mut self,
        id: RelId,
        source: &Arc<TableRef>,
        columns: &[Column],
        predicates: &[Predicate],
    ) -> NodeId {
        let (table, all_columns) = (&source.table, &self.query.columns);
        let (on_partitions, mut filter): (Vec<_>, Vec<_>) = predicates
            .iter()
            .cloned()
            .partition(|predicate| is_partition_predicate(table, all_columns, &predicate.expr));
        self.sized.estimates.stats().order_by_cost(&mut filter, |predicate| predicate.expr.clone());
        let mut scan = Scan::new(source.clone(), columns.to_vec());
        scan.partition_filter = on_partitions.into_iter().map(|predicate| predicate.expr).collect();
        scan.extent = prune_partitions(table, all_columns, &scan.partition_filter);
        scan.buckets = self.buckets(table, columns).unwrap_or_default();
        self.skip_rows(id, &mut scan, &filter);
        let mut node = Node::new(Operator::Scan(scan), []);
        node.filter = filter;
        self.sized.add(node)
    }

    /// How a table is bucketed, if the engine can tell and the query reads all the columns of it.
    fn buckets(&self, table: &Table, columns: &[Column]) -> Option<Vec<HashKey>> {
        let known = &self.sized.engine().abilities.reads_buckets;
        let bucketing =
            table.bucketing.as_ref().filter(|own| own.buckets > 0 && known.contains(&own.scheme))?;
        let key = |wanted: &usize| {
            let is_it = |&&column: &&Column| matches!(self.query.columns.origin(column), Origin::Stored(_, position) if position == wanted);
            Some(HashKey::new(*columns.iter().find(is_it)?).hashed_by(bucketing.into()))
        };
        bucketing.columns.iter().map(key).collect()
    }

    /// Some aggregates need no stored row: only each partition's values, or the counts in files' footers.
    fn skip_rows(&self, id: RelId, scan: &mut Scan, filter: &[Predicate]) {
        let table = &scan.source.table;
        let is_partition_key = |&column: &Column| match self.query.columns.origin(column) {
            Origin::Stored(_, position) => table.partition_columns.contains(position),
            _ => false,
        };
        let is_from_clause =
            |op: &Logical| matches!(op, Logical::Filter(_) | Logical::InnerJoin(_) | Logical::Join(_));
        if scan.columns.iter().all(is_partition_key)
            && let Some(block) =
                self.regions.ancestors(id).map(|id| &self.query[id]).find(|rel| !is_from_clause(&rel.op))
            && let Logical::Aggregate(aggregation) = &block.op
        {
            let calls = || aggregation.calls.iter().map(|call| &call.value);
            let is_count = |call: &AggregateCall| &*call.name == "count" && call.args.is_empty();
            scan.reads_partition_keys =
                calls().all(|call| call.distinct || matches!(&*call.name, "min" | "max" | "ndv"));
            let counts_by_file = self.sized.engine().rules.counts_rows_by_file;
            scan.reads_row_counts = (table.format == FileFormat::Parquet
                || counts_by_file && table.format == FileFormat::Orc)
                && block.inputs == [id]
                && filter.is_empty()
                && calls().exactly_one().is_ok_and(is_count);
            scan.reads_footers = scan.reads_row_counts && counts_by_file;
        }
    }
}

//! Scans, with the statistics of a catalog's table or else DataFusion's.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use itertools::Itertools;
use planner_core::expr::Expr;
use planner_core::{Catalog, Table, TableColumn};

use super::exprs::{data_type, expr};
use super::opaque::Opaque;
use super::{Translated, Translator};
use crate::Exec;

impl Translator<'_> {
    /// Any operator of which only the result is known counts as a scan.
    pub(super) fn scan(&mut self, own: &mut Translated) {
        let exec = &original(&own.exec).clone();
        let files = exec
            .downcast_ref::<DataSourceExec>()
            .and_then(|it| it.data_source().downcast_ref::<FileScanConfig>());
        let stored = files
            .map_or_else(|| exec.schema(), |files| files.file_source.table_schema().table_schema().clone());
        let names = files.map(path_names).unwrap_or_default();

        let statistics = self.statistics.as_ref();
        let catalog = statistics.map(|statistics| statistics.catalog).filter(|_| own.inputs.is_empty());
        if let Some((table, positions)) = catalog.and_then(|catalog| find(catalog, &names, &stored)) {
            let counted = statistics.and_then(|statistics| statistics.rows(exec));
            let (scan, columns) = self.plan.add_scan(table, &table.name);
            own.node = scan;
            // DataFusion has counted today's files, and only those of the partitions that it reads.
            if let Some(rows) = counted.filter(|&rows| Some(rows) != table.rows) {
                own.node = self.above(scan, Opaque::new("scan").returning(rows as f64, rows as f64).into());
            }
            let column = |position: usize| Some(Expr::from(columns[*positions.get(position)?]));
            let values = match files.and_then(|files| files.file_source.projection()) {
                Some(projection) => projection.iter().map(|item| expr(&item.expr, &column)).collect(),
                None => (0..positions.len()).filter_map(column).collect(),
            };
            self.project(own, values);
        } else {
            let is_split = files
                .is_some_and(|files| files.file_groups.iter().map(|group| group.len()).sum::<usize>() > 1);
            let name = names.get(usize::from(is_split)).copied().unwrap_or(exec.name());
            let schema = exec.schema();
            let columns = schema
                .fields()
                .iter()
                .map(|field| TableColumn::new(field.name(), data_type(field.data_type())));
            let mut table = Table::new(name, columns);
            statistics.iter().for_each(|statistics| statistics.describe(exec, &mut table));
            (own.node, own.columns) = self.plan.add_scan(&Arc::new(table), name);
        }
        own.unfinished = None;
        self.partition_as_declared(own);
    }
}

fn original(exec: &Exec) -> &Exec {
    #[cfg(feature = "distributed")]
    if let Some(leaf) = exec.downcast_ref::<datafusion_distributed::DistributedLeafExec>() {
        return leaf.original();
    }
    exec
}

/// The name of a scan's first file, and those of the folders above it, but for partitions.
fn path_names(files: &FileScanConfig) -> Vec<&str> {
    let first = files.file_groups.iter().flat_map(|group| group.files()).next();
    let parts = first.into_iter().flat_map(|file| file.object_meta.location.as_ref().rsplit('/'));
    parts.filter(|part| !part.contains('=')).filter_map(|part| part.split('.').next()).collect()
}

/// The catalog's table for a scan, and the position in it of each of the scan's columns.
fn find<'c>(catalog: &'c Catalog, names: &[&str], schema: &Schema) -> Option<(&'c Arc<Table>, Vec<usize>)> {
    let with_positions = |table: &'c Arc<Table>| {
        let position =
            |name: &str| table.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name));
        Some((table, schema.fields().iter().map(|field| position(field.name())).collect::<Option<_>>()?))
    };
    if names.is_empty() {
        return catalog.tables().iter().filter_map(with_positions).exactly_one().ok();
    }
    names.iter().find_map(|name| {
        let is_named = |table: &&Arc<Table>| {
            table.name.rsplit('.').next().is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        catalog.tables().iter().filter(is_named).find_map(with_positions)
    })
}

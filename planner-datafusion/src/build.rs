//! Turns the tree that the search returns into DataFusion's joins.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::common::{JoinSide, JoinType, NullEquality, Result};
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::BinaryExpr;
use datafusion::physical_expr::{PhysicalExprRef, conjunction_opt};
use datafusion::physical_plan::filter::FilterExecBuilder;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter};
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExecBuilder, NestedLoopJoinExec, PartitionMode,
};
use datafusion::physical_plan::projection::ProjectionExec;
use itertools::Itertools;
use planner_core::plan::JoinMode;
use planner_dist::search::{ColumnId, JoinTree, NodeKind, PredicateId, TreeJoin, TreeKey};

use crate::Exec;
use crate::exprs::{column, reads, substitute};
use crate::join::{join_type, joined, project};
use crate::region::Region;
use crate::rule::LeftAlone;

/// A plan for a region, over new plans for its leaves, with exactly this schema.
pub(crate) fn build(
    region: &Region<'_>,
    tree: &JoinTree,
    leaves: &[Exec],
    schema: &Schema,
    can_partition: bool,
) -> Result<Exec, LeftAlone> {
    let builder = Builder { region, can_partition };
    let mut built = Vec::<Rows>::new();
    for (position, node) in tree.nodes.iter().enumerate() {
        built.push(match &node.kind {
            NodeKind::Leaf(leaf) => {
                let ids = region.graph.leaves[*leaf].columns.iter().map(|column| column.id).collect();
                builder.renamed(Rows { exec: leaves[*leaf].clone(), ids })?
            }
            NodeKind::Join(join) => {
                builder.join(join, join.inputs.map(|input| &built[input]), &tree.live_columns(position))?
            }
        });
    }
    let root = built.pop().ok_or(LeftAlone::Schema)?;
    let items = region.output.iter().zip(schema.fields());
    let items: Vec<_> =
        items.map(|(expr, field)| Ok((root.bind(expr)?, field.name().clone()))).collect::<Result<_>>()?;
    let top: Exec = Arc::new(ProjectionExec::try_new_with_schema_metadata(items, root.exec, schema)?);
    if *top.schema() == *schema { Ok(top) } else { Err(LeftAlone::Schema) }
}

/// A plan, and the id of each of its columns.
struct Rows {
    exec: Exec,
    ids: Vec<ColumnId>,
}

impl Rows {
    fn bind(&self, expr: &PhysicalExprRef) -> Result<PhysicalExprRef> {
        bind(expr, &self.ids, &self.exec.schema())
    }
}

/// One of the region's expressions, over rows that have these columns.
fn bind(expr: &PhysicalExprRef, ids: &[ColumnId], schema: &Schema) -> Result<PhysicalExprRef> {
    substitute(expr, |id| {
        let position = ids.iter().position(|&own| own == id)?;
        Some(column(schema.field(position).name(), position))
    })
}

struct Builder<'a> {
    region: &'a Region<'a>,
    can_partition: bool,
}

impl Builder<'_> {
    fn join(&self, join: &TreeJoin, [probe, build]: [&Rows; 2], live: &[ColumnId]) -> Result<Rows> {
        let slot = |id: ColumnId| self.region.slots[id].expr.clone();
        // In one of DataFusion's joins, either all keys match NULL with NULL or none does.
        let null_safe = join.keys.iter().all(|key| key.null_safe);
        let (keys, others): (Vec<&TreeKey>, Vec<_>) =
            join.keys.iter().partition(|key| key.null_safe == null_safe);
        let others = others.into_iter().map(|key| -> PhysicalExprRef {
            Arc::new(BinaryExpr::new(slot(key.columns[0]), Operator::IsNotDistinctFrom, slot(key.columns[1])))
        });
        let mut tests = self.in_stages(others.collect(), &join.residual).into_iter();
        let residual = tests.next().map(|expr| join_filter(&expr, build, probe)).transpose()?;
        let filters = tests.chain(self.in_stages(Vec::new(), &join.filter)).collect_vec();

        let mark = join.dependent.and_then(|leaf| self.region.graph.leaves[leaf].join.as_ref()?.mark);
        let (join_type, all) =
            (join_type(join.kind, mark.is_some()), joined(join.kind, &build.ids, &probe.ids, mark));
        let (left, right) = (build.exec.clone(), probe.exec.clone());
        let projection = self.projection(&all, live, &filters);
        let ids = project(all, Some(&projection));
        let exec: Exec = if !keys.is_empty() {
            let operands =
                |key: &&TreeKey| Ok((build.bind(&slot(key.columns[1]))?, probe.bind(&slot(key.columns[0]))?));
            let is_partitioned = join.mode == JoinMode::Partitioned && self.can_partition;
            HashJoinExecBuilder::new(
                left,
                right,
                keys.iter().map(operands).collect::<Result<_>>()?,
                join_type,
            )
            .with_partition_mode(if is_partitioned {
                PartitionMode::Partitioned
            } else {
                PartitionMode::CollectLeft
            })
            .with_null_equality(if null_safe {
                NullEquality::NullEqualsNull
            } else {
                NullEquality::NullEqualsNothing
            })
            .with_filter(residual)
            .with_projection(Some(projection))
            .build_exec()?
        } else {
            // DataFusion 55 shifts the projection inside a nested-loop right semi join wrongly, so it goes above.
            let all: Exec = match (residual, join_type) {
                (None, JoinType::Inner) => Arc::new(CrossJoinExec::new(left, right)),
                (residual, _) => {
                    Arc::new(NestedLoopJoinExec::try_new(left, right, residual, &join_type, None)?)
                }
            };
            self.select(all, projection.into_iter().zip(&ids))?
        };

        let mut rows = self.renamed(Rows { exec, ids })?;
        for (stage, filter) in filters.iter().enumerate() {
            let projection = self.projection(&rows.ids, live, &filters[stage + 1..]);
            let filter = FilterExecBuilder::new(rows.bind(filter)?, rows.exec);
            let ids = project(rows.ids, Some(&projection));
            rows = Rows { exec: Arc::new(filter.apply_projection(Some(projection))?.build()?), ids };
        }
        Ok(rows)
    }

    /// The tests to apply in turn: all that cannot fail as one, then each that can, as they were written.
    fn in_stages(&self, mut safe: Vec<PhysicalExprRef>, predicates: &[PredicateId]) -> Vec<PhysicalExprRef> {
        let mut unsafe_ones = Vec::new();
        for condition in predicates.iter().sorted().map(|&id| &self.region.conditions[id]) {
            if condition.can_fail { &mut unsafe_ones } else { &mut safe }.push(condition.expr.clone());
        }
        conjunction_opt(safe).into_iter().chain(unsafe_ones).collect()
    }

    /// The positions of the columns that are still needed. If none is, the narrowest stays to carry the row count.
    fn projection(&self, ids: &[ColumnId], live: &[ColumnId], filters: &[PhysicalExprRef]) -> Vec<usize> {
        let filtered = filters.iter().flat_map(reads).collect_vec();
        let needed = ids.iter().positions(|id| live.contains(id) || filtered.contains(id)).collect_vec();
        let width = |id: &&ColumnId| self.region.slots[**id].width;
        let narrowest = || ids.iter().position_min_by(|a, b| width(a).total_cmp(&width(b)));
        if needed.is_empty() { narrowest().into_iter().collect() } else { needed }
    }

    /// The same rows, with the region's name for each column.
    fn renamed(&self, Rows { mut exec, ids }: Rows) -> Result<Rows> {
        let schema = exec.schema();
        if schema.fields().iter().zip(&ids).any(|(field, &id)| *field.name() != self.region.slots[id].name) {
            exec = self.select(exec, ids.iter().enumerate())?;
        }
        Ok(Rows { exec, ids })
    }

    /// The columns at these positions, which have these ids.
    fn select<'i>(&self, input: Exec, columns: impl Iterator<Item = (usize, &'i ColumnId)>) -> Result<Exec> {
        let schema = input.schema();
        let item = |(position, &id): (usize, &ColumnId)| {
            (column(schema.field(position).name(), position), self.region.slots[id].name.clone())
        };
        Ok(Arc::new(ProjectionExec::try_new(columns.map(item), input)?))
    }
}

/// DataFusion evaluates a join's filter on a batch of just the columns that it reads, the build side's first.
fn join_filter(expr: &PhysicalExprRef, build: &Rows, probe: &Rows) -> Result<JoinFilter> {
    let (read, mut ids, mut fields, mut sources) = (reads(expr), Vec::new(), Vec::new(), Vec::new());
    for (rows, side) in [(build, JoinSide::Left), (probe, JoinSide::Right)] {
        for index in rows.ids.iter().positions(|id| read.contains(id)) {
            ids.push(rows.ids[index]);
            fields.push(rows.exec.schema().field(index).clone());
            sources.push(ColumnIndex { index, side });
        }
    }
    let schema = Schema::new(fields);
    Ok(JoinFilter::new(bind(expr, &ids, &schema)?, sources, Arc::new(schema)))
}

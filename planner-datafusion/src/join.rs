//! One view of DataFusion's hash, nested-loop and cross joins.

use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode};
use planner_core::plan::JoinKind;

use crate::Exec;

/// Each of DataFusion's types with the planner's kind, and whether it adds a mark.
const KINDS: [(JoinType, JoinKind, bool); 10] = [
    (JoinType::Inner, JoinKind::Inner, false),
    (JoinType::Full, JoinKind::FullOuter, false),
    (JoinType::Left, JoinKind::RightOuter, false),
    (JoinType::Right, JoinKind::LeftOuter, false),
    (JoinType::LeftSemi, JoinKind::RightSemi, false),
    (JoinType::RightSemi, JoinKind::LeftSemi, false),
    (JoinType::LeftAnti, JoinKind::RightAnti, false),
    (JoinType::RightAnti, JoinKind::LeftAnti, false),
    (JoinType::LeftMark, JoinKind::RightSemi, true),
    (JoinType::RightMark, JoinKind::LeftSemi, true),
];

pub(crate) fn join_type(kind: JoinKind, has_mark: bool) -> JoinType {
    KINDS.iter().find(|row| (row.1, row.2) == (kind, has_mark)).map_or(JoinType::Inner, |row| row.0)
}

/// The columns of a join before its projection.
pub(crate) fn joined<T: Clone>(kind: JoinKind, build: &[T], probe: &[T], mark: Option<T>) -> Vec<T> {
    let build = if kind.outputs_right() { build } else { &[] };
    let probe = if kind.outputs_left() { probe } else { &[] };
    build.iter().chain(probe).cloned().chain(mark).collect()
}

pub(crate) struct AnyJoin<'a> {
    /// With the probe input as left.
    pub(crate) kind: JoinKind,
    pub(crate) has_mark: bool,
    /// The build input's operand of each key, and the probe input's.
    pub(crate) keys: &'a [(PhysicalExprRef, PhysicalExprRef)],
    pub(crate) null_safe: bool,
    /// Whether it is a `NOT IN`.
    pub(crate) null_aware: bool,
    pub(crate) is_partitioned: bool,
    pub(crate) filter: Option<&'a JoinFilter>,
    projection: Option<&'a [usize]>,
}

impl<'a> AnyJoin<'a> {
    pub(crate) fn of(exec: &'a Exec) -> Option<Self> {
        if let Some(join) = exec.downcast_ref::<HashJoinExec>() {
            Some(Self {
                keys: join.on(),
                null_safe: join.null_equality() == NullEquality::NullEqualsNull,
                null_aware: join.null_aware,
                is_partitioned: join.mode == PartitionMode::Partitioned,
                ..Self::without_keys(join.join_type, join.filter(), join.projection.as_deref())?
            })
        } else if let Some(join) = exec.downcast_ref::<NestedLoopJoinExec>() {
            Self::without_keys(*join.join_type(), join.filter(), join.projection().as_deref())
        } else {
            exec.downcast_ref::<CrossJoinExec>().and_then(|_| Self::without_keys(JoinType::Inner, None, None))
        }
    }

    fn without_keys(
        join_type: JoinType,
        filter: Option<&'a JoinFilter>,
        projection: Option<&'a [usize]>,
    ) -> Option<Self> {
        let &(_, kind, has_mark) = KINDS.iter().find(|row| row.0 == join_type)?;
        let (null_safe, null_aware, is_partitioned) = (false, false, false);
        Some(Self { kind, has_mark, keys: &[], null_safe, null_aware, is_partitioned, filter, projection })
    }

    /// What stands for each column of its result, given what stands for those of its inputs.
    pub(crate) fn output<T: Clone>(&self, build: &[T], probe: &[T], mark: Option<T>) -> Vec<T> {
        project(joined(self.kind, build, probe, mark), self.projection)
    }

    /// The same for the columns that its filter reads.
    pub(crate) fn filter_input<T: Clone>(&self, build: &[T], probe: &[T]) -> Vec<T> {
        let columns = self.filter.into_iter().flat_map(JoinFilter::column_indices);
        columns
            .map(|at| if at.side == JoinSide::Left { &build[at.index] } else { &probe[at.index] })
            .cloned()
            .collect()
    }
}

pub(crate) fn project<T: Clone>(all: Vec<T>, projection: Option<&[usize]>) -> Vec<T> {
    match projection {
        Some(positions) => positions.iter().map(|&position| all[position].clone()).collect(),
        None => all,
    }
}

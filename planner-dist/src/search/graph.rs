//! The joins that one search orders together, with what lies around them.

use planner_core::expr::{Expr, Predicate};
use planner_core::plan::Join;

use crate::lower::Region;

pub(crate) struct JoinGraph {
    /// All inputs, already distributed, and the inner joins between them.
    pub(crate) region: Region,
    /// For each input, its outer, semi or anti join, if it is the far side of one.
    pub(crate) far_sides: Vec<Option<FarSide>>,
    /// For an engine that drops unused columns: each input's columns.
    pub(crate) columns: Option<Vec<Vec<CarriedColumn>>>,
    pub(crate) grouping: Option<Grouping>,
}

impl JoinGraph {
    pub(super) fn is_inner(&self, input: usize) -> bool {
        self.far_sides[input].is_none()
    }
}

/// The side of an outer, semi or anti join whose unmatched rows are dropped.
pub(crate) struct FarSide {
    /// The join, with this side building.
    pub(crate) join: Join,
    pub(crate) is_written_left: bool,
    /// The predicates that wait for this join.
    pub(crate) filter: Vec<Predicate>,
    /// The inputs that must be joined before it.
    pub(crate) requires: Vec<usize>,
    /// The rows that it returns for each row of the other side.
    pub(crate) growth: Option<f64>,
}

pub(crate) struct CarriedColumn {
    pub(crate) bytes: f64,
    /// The inputs after whose joins nothing reads it; `None` if something above the joins does.
    pub(crate) needed_until: Option<Vec<usize>>,
}

/// The keys of the aggregate or window that reads the joined rows.
pub(crate) struct Grouping {
    pub(crate) keys: Vec<Expr>,
    /// The size of a group; `None` for a window, which sends whole rows.
    pub(crate) row_bytes: Option<f64>,
}

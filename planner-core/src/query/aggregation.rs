//! The keys and functions of a `GROUP BY`, which a query and its plan share.

use crate::columns::{Column, Named};
use crate::expr::{AggregateCall, Expr};

/// What an aggregation computes.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Aggregation {
    /// The grouping keys.
    pub keys: Vec<Named<Expr>>,
    /// The aggregate functions. The arguments of `grouping` and `grouping_id` are the columns of `keys`.
    pub calls: Vec<Named<AggregateCall>>,
    /// For `ROLLUP`, `CUBE` and `GROUPING SETS`, the positions in `keys` of each set; otherwise empty.
    pub grouping_sets: Vec<Vec<usize>>,
    /// Each argument list of the DISTINCT functions once, with the columns that carry it between phases.
    pub distinct_args: Vec<Vec<Named<Expr>>>,
}

impl Aggregation {
    /// A plain `GROUP BY`: no grouping sets and no DISTINCT functions.
    pub fn new(keys: Vec<Named<Expr>>, calls: Vec<Named<AggregateCall>>) -> Self {
        Self { keys, calls, ..Self::default() }
    }

    /// The keys, then the functions' results.
    pub fn outputs(&self) -> impl Iterator<Item = Column> + '_ {
        self.keys.iter().map(|key| key.column).chain(self.calls.iter().map(|call| call.column))
    }

    /// The keys, then the arguments of the DISTINCT functions: all that its lowest node may group by.
    #[doc(hidden)]
    pub fn all_keys(&self) -> impl Iterator<Item = &Named<Expr>> + Clone {
        self.keys.iter().chain(self.distinct_args.iter().flatten())
    }

    /// The keys and the functions' arguments, which it evaluates on an input row.
    #[doc(hidden)]
    pub fn operands(&self) -> impl Iterator<Item = &Expr> + Clone {
        let calls = self.calls.iter().filter(|call| !call.value.is_grouping());
        self.keys.iter().map(|key| &key.value).chain(calls.flat_map(|call| &call.value.args))
    }

    /// The same and their copies in `distinct_args`, to be changed.
    #[doc(hidden)]
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys =
            self.keys.iter_mut().chain(self.distinct_args.iter_mut().flatten()).map(|key| &mut key.value);
        let calls = self.calls.iter_mut().filter(|call| !call.value.is_grouping());
        keys.chain(calls.flat_map(|call| &mut call.value.args))
    }
}

//! A set of joins as the search sees it: inputs by position, and keys as bits.

use planner_core::plan::{JoinKind, JoinMode};

/// A set of values that rows can be partitioned by, one bit each. 0 is a set that matches nothing.
pub(super) type Keys = u64;

pub(super) fn key_bit(value: usize) -> Keys {
    if value < Keys::BITS as usize { 1 << value } else { 0 }
}

/// The set of these values; 0 if one of them has no bit.
pub(super) fn key_set(values: impl IntoIterator<Item = usize>) -> Keys {
    values
        .into_iter()
        .try_fold(0, |keys, value| Some(key_bit(value)).filter(|&bit| bit != 0).map(|bit| keys | bit))
        .unwrap_or(0)
}

#[derive(Default)]
pub(super) struct Problem {
    pub(super) inputs: Vec<Input>,
    /// The pairs of inputs that may be joined first.
    pub(super) edges: Vec<(usize, usize)>,
    /// The classes of equal columns are the values from 0 up to this.
    pub(super) classes: usize,
    /// The equalities that form no class, such as those of expressions.
    pub(super) equalities: Vec<[Operand; 2]>,
    /// The distinct values of each value that has a bit.
    pub(super) distinct: Vec<f64>,
    pub(super) consumer: Option<Consumer>,
    /// Whether the written order and sides are final.
    pub(super) straight: bool,
}

#[derive(Clone, Default)]
pub(super) struct Input {
    pub(super) site: Site,
    /// The classes that it has a column of.
    pub(super) classes: Vec<usize>,
    /// The values that a join with it could reuse a partitioning on.
    pub(super) wants: Keys,
    /// The mode that the query asks of the join that adds it.
    pub(super) hint: Option<JoinMode>,
    pub(super) attachment: Option<Attachment>,
}

pub(super) struct Operand {
    pub(super) inputs: Vec<usize>,
    pub(super) value: usize,
}

/// How the far side of an outer, semi or anti join is joined: by itself, to any set that has the inputs that
/// its conditions read.
#[derive(Clone)]
pub(super) struct Attachment {
    /// The kind when it builds; `None` if it may not.
    pub(super) as_build: Option<JoinKind>,
    /// The kind when it probes; `None` if it may not.
    pub(super) as_probe: Option<JoinKind>,
    pub(super) requires: Vec<usize>,
    /// The other side's keys and its own; `None` for a nested loop.
    pub(super) keys: Option<[Keys; 2]>,
}

/// Where the rows of a plan lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Site {
    pub(super) hashed: Keys,
    /// The hosts of its node, which a repartitioning spreads it over.
    pub(super) hosts: u32,
    pub(super) is_single: bool,
}

impl Default for Site {
    fn default() -> Self {
        Self { hashed: 0, hosts: 1, is_single: false }
    }
}

impl Site {
    pub(super) fn busy_hosts(self) -> f64 {
        if self.is_single { 1.0 } else { self.hosts.into() }
    }
}

/// The aggregate or window above the joins, which skips its exchange if it finds its rows partitioned.
#[derive(Clone, Copy)]
pub(super) struct Consumer {
    pub(super) keys: Keys,
    /// Whether `keys` are all of its keys.
    pub(super) is_complete: bool,
    /// The most rows that one host would send.
    pub(super) groups: f64,
    /// Their size; `None` if they are the joined rows themselves.
    pub(super) row_bytes: Option<f64>,
}

/// How large the join of a set of inputs is, whatever their order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub(super) rows: f64,
    pub(super) row_bytes: f64,
    /// If not, `rows` only stands in, and it must not be broadcast.
    pub(super) is_known: bool,
}

impl Size {
    pub(super) fn bytes(self) -> f64 {
        self.rows * self.row_bytes
    }
}

/// Gives the size of a set of inputs, by ascending position.
pub(super) type Sizer<'a> = &'a dyn Fn(&[usize]) -> Size;

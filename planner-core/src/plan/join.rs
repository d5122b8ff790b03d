//! Joins: their kinds, keys and modes.

use std::fmt;

use crate::expr::{Comparison, Expr, Function};

/// Which rows a join returns. In a plan, left is the probe input and right is the build input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JoinKind {
    /// The pairs that match.
    Inner,
    /// All pairs.
    Cross,
    /// The pairs that match, and the other left rows padded with NULLs.
    LeftOuter,
    /// The pairs that match, and the other right rows padded with NULLs.
    RightOuter,
    /// The pairs that match, and the other rows of both sides padded with NULLs.
    FullOuter,
    /// The left rows that have a match.
    LeftSemi,
    /// The right rows that have a match.
    RightSemi,
    /// The left rows that have no match.
    LeftAnti,
    /// The right rows that have no match.
    RightAnti,
    /// `NOT IN`: a left anti join in which a NULL on either side of the first key counts as a match.
    NullAwareLeftAnti,
}

impl JoinKind {
    /// The ten kinds that Impala has.
    pub const ALL: [Self; 10] = {
        use JoinKind::*;
        [
            Inner,
            Cross,
            LeftOuter,
            RightOuter,
            FullOuter,
            LeftSemi,
            RightSemi,
            LeftAnti,
            RightAnti,
            NullAwareLeftAnti,
        ]
    };

    /// The name in JSON files, such as `left_outer`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Inner => "inner",
            Self::Cross => "cross",
            Self::LeftOuter => "left_outer",
            Self::RightOuter => "right_outer",
            Self::FullOuter => "full_outer",
            Self::LeftSemi => "left_semi",
            Self::RightSemi => "right_semi",
            Self::LeftAnti => "left_anti",
            Self::RightAnti => "right_anti",
            Self::NullAwareLeftAnti => "null_aware_left_anti",
        }
    }

    /// The kind that returns the same rows with the inputs swapped; a null-aware anti join has none.
    pub fn inverted(self) -> Option<Self> {
        Some(match self {
            Self::LeftOuter => Self::RightOuter,
            Self::RightOuter => Self::LeftOuter,
            Self::LeftSemi => Self::RightSemi,
            Self::RightSemi => Self::LeftSemi,
            Self::LeftAnti => Self::RightAnti,
            Self::RightAnti => Self::LeftAnti,
            Self::NullAwareLeftAnti => return None,
            Self::Inner | Self::Cross | Self::FullOuter => self,
        })
    }

    /// Whether the result has the left input's columns.
    pub fn outputs_left(self) -> bool {
        !matches!(self, Self::RightSemi | Self::RightAnti)
    }

    /// Whether the result has the right input's columns.
    pub fn outputs_right(self) -> bool {
        !matches!(self, Self::LeftSemi | Self::LeftAnti | Self::NullAwareLeftAnti)
    }

    /// Whether the left columns may be padded with NULLs.
    pub fn pads_left(self) -> bool {
        matches!(self, Self::RightOuter | Self::FullOuter)
    }

    /// Whether the right columns may be padded with NULLs.
    pub fn pads_right(self) -> bool {
        matches!(self, Self::LeftOuter | Self::FullOuter)
    }

    /// Whether a right row's fate depends on all left rows, so that the right input cannot be broadcast.
    pub fn keeps_right(self) -> bool {
        self.pads_left() || !self.outputs_left()
    }

    /// Whether every result row comes from a pair that meets the condition.
    pub fn needs_match(self) -> bool {
        matches!(self, Self::Inner | Self::Cross | Self::LeftSemi | Self::RightSemi)
    }
}

/// As in Impala's EXPLAIN, such as `LEFT OUTER JOIN`.
impl fmt::Display for JoinKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} JOIN", self.name().replace('_', " ").to_uppercase())
    }
}

/// How the rows of a join's two inputs meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JoinMode {
    /// Every host gets the whole build input.
    Broadcast,
    /// Both inputs are partitioned by the keys.
    Partitioned,
}

impl JoinMode {
    /// The name in JSON files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Broadcast => "broadcast",
            Self::Partitioned => "partitioned",
        }
    }
}

/// An equality that a hash join looks up.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct JoinKey {
    /// The probe input's side.
    pub probe: Expr,
    /// The build input's side.
    pub build: Expr,
    /// Whether NULL matches NULL.
    pub null_safe: bool,
}

impl JoinKey {
    /// `probe = build`.
    pub fn new(probe: impl Into<Expr>, build: impl Into<Expr>) -> Self {
        Self { probe: probe.into(), build: build.into(), null_safe: false }
    }

    /// The key as a condition.
    pub fn condition(&self) -> Expr {
        let op = if self.null_safe { Comparison::NotDistinct } else { Comparison::Eq };
        Expr::condition(Function::Compare(op), vec![self.probe.clone(), self.build.clone()])
    }
}

/// A hash join, or a nested-loop join if it has no keys.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Join {
    /// Which rows it returns.
    pub kind: JoinKind,
    /// The equalities that it hashes.
    pub keys: Vec<JoinKey>,
    /// The other conditions that a pair must meet to match.
    pub residual: Vec<Expr>,
    /// How its inputs meet; `None` in a single-node plan.
    pub mode: Option<JoinMode>,
    /// The mode that the query asked for.
    pub hint: Option<JoinMode>,
    /// Whether the query fixed which input builds.
    pub straight: bool,
    /// Whether its inputs were swapped after it was estimated.
    pub swapped: bool,
    /// Whether it sorts both inputs by the keys and merges them, in place of a hash table.
    pub merges: bool,
}

impl Join {
    /// A join on these keys and nothing else.
    pub fn new(kind: JoinKind, keys: Vec<JoinKey>) -> Self {
        Self {
            kind,
            keys,
            residual: Vec::new(),
            mode: None,
            hint: None,
            straight: false,
            swapped: false,
            merges: false,
        }
    }

    /// Makes it the join that returns the same rows from swapped inputs, if its kind has one.
    pub fn swap_sides(&mut self) {
        if let Some(inverted) = self.kind.inverted() {
            self.kind = inverted;
            self.keys.iter_mut().for_each(|key| std::mem::swap(&mut key.probe, &mut key.build));
        }
    }
}

//! Things that a user should know about a plan.

use super::NodeId;

/// Something dangerous or surprising in a plan that is correct all the same.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Warning {
    /// The kind of danger.
    pub code: WarningCode,
    /// The node that it concerns, if one does.
    pub node: Option<NodeId>,
    /// What is wrong and what to do, for a person.
    pub message: String,
}

impl Warning {
    /// A warning about a query as a whole.
    pub fn new(code: WarningCode, message: impl Into<String>) -> Self {
        Self { code, node: None, message: message.into() }
    }

    /// The same warning about one node.
    #[must_use]
    pub fn at(self, node: NodeId) -> Self {
        Self { node: Some(node), ..self }
    }
}

/// The kinds of [`Warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningCode {
    /// A table or a column lacks statistics that the plan depends on.
    MissingStats,
    /// Statistics contradict each other.
    CorruptStats,
    /// A build side does not fit a limit.
    OverLimit,
    /// One instance gets far more rows than the others.
    Skew,
    /// A hint has no effect, or not the one that was meant.
    UnusedHint,
    /// A function is treated as opaque.
    UnknownFunction,
    /// The search did not try every plan.
    SearchCutShort,
    /// A statement, an option or a part of a file was passed over, or was read in a way that may surprise.
    Ignored,
    /// The engine cannot be told to follow a part of the plan.
    NotExpressible,
}

impl WarningCode {
    /// Every code.
    pub const ALL: &[Self] = &[
        Self::MissingStats,
        Self::CorruptStats,
        Self::OverLimit,
        Self::Skew,
        Self::UnusedHint,
        Self::UnknownFunction,
        Self::SearchCutShort,
        Self::Ignored,
        Self::NotExpressible,
    ];

    /// The name in JSON files, such as `missing_stats`.
    pub fn name(self) -> &'static str {
        match self {
            Self::MissingStats => "missing_stats",
            Self::CorruptStats => "corrupt_stats",
            Self::OverLimit => "over_limit",
            Self::Skew => "skew",
            Self::UnusedHint => "unused_hint",
            Self::UnknownFunction => "unknown_function",
            Self::SearchCutShort => "search_cut_short",
            Self::Ignored => "ignored",
            Self::NotExpressible => "not_expressible",
        }
    }
}

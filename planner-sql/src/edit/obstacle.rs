//! Why the joins of a block may not be edited, or not be reordered.

/// What stands in the way of an edit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// The text of the `FROM` clause does not line up with the tables that were bound.
    #[error("its FROM clause has a form that is not edited, such as joins in parentheses")]
    Form,
    /// A hint whose effect is not modelled.
    #[error("the effect of the hint `{0}` is not known")]
    UnknownHint(String),
    /// A hint in a view that applies to a join outside it.
    #[error("a hint inside one of its views steers its joins")]
    HintInView,
    /// It defines a view that outlives the script.
    #[error("other queries may read this view, with other filters")]
    StoredView,
    /// A function above the joins, such as `first`, that sees the order of their rows.
    #[error("the result of `{0}` depends on the order of the rows, which another join would change")]
    RowOrder(String),
    /// A `*` lists the tables' columns in their order.
    #[error("`*` lists the columns in the order of the tables")]
    Star,
    /// Joins that do not commute, or whose precedence depends on the engine's settings.
    #[error("it has {0}")]
    Join(&'static str),
    /// A condition that the joins before it may guard.
    #[error("`{0}` might fail on rows that an earlier join drops")]
    Guarded(String),
}

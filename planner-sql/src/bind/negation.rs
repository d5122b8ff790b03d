//! Impala pushes `NOT` down in every `WHERE` of a statement that has a subquery anywhere, and in no other.
//!
//! It shows in the estimates: `NOT (x = 1)` has a selectivity, and `x != 1` has none. Whether there is a subquery
//! is known only at the end, so a statement with both is bound a second time.

use planner_core::expr::{Effect, Expr, Function};
use planner_core::{DataType, QueryError};
use recursive::recursive;

use super::clause::Clause;
use super::context::Context;

/// Whether one binding of a statement pushes `NOT` down, and what it has met that calls for that.
#[derive(Debug, Default)]
pub(super) struct NotPushdown {
    is_on: bool,
    has_not: bool,
    pub(super) has_subquery: bool,
}

impl NotPushdown {
    pub(super) fn on() -> Self {
        Self { is_on: true, ..Self::default() }
    }

    pub(super) fn is_called_for(&self) -> bool {
        self.has_subquery && self.has_not
    }
}

impl Context<'_, '_> {
    /// Notes that there is a `NOT` to push down, and says whether to do it.
    pub(super) fn may_push_not(&mut self) -> bool {
        let (pushdown, in_where) = (&mut self.binder.progress.not_pushdown, self.clause == Clause::Where);
        pushdown.has_not |= in_where && self.binder.session.rules.is_modelled;
        pushdown.is_on && in_where
    }
}

/// A condition, negated if asked, with each NOT moved as far in as it goes. `None` if that changes nothing.
#[recursive]
pub(super) fn pushed_down(condition: &Expr, negate: bool) -> Result<Option<Expr>, QueryError> {
    let Some((function, args)) = condition.as_call() else { return Ok(None) };
    let or_as_it_is = |pushed: Option<Expr>, arg: &Expr, negate: bool| match pushed {
        Some(pushed) => Ok(pushed),
        None if negate => Expr::call(Function::Not, vec![arg.clone()]),
        None => Ok(arg.clone()),
    };
    let opposite = match (function, args) {
        (Function::Not, [arg]) if negate => {
            return or_as_it_is(pushed_down(arg, false)?, arg, false).map(Some);
        }
        (Function::Not, [arg]) => return pushed_down(arg, true),
        (Function::And | Function::Or, [a, b]) => {
            let (pushed_a, pushed_b) = (pushed_down(a, negate)?, pushed_down(b, negate)?);
            if !negate && pushed_a.is_none() && pushed_b.is_none() {
                return Ok(None);
            }
            let args = [or_as_it_is(pushed_a, a, negate)?, or_as_it_is(pushed_b, b, negate)?];
            return Ok(Some(if (*function == Function::And) != negate {
                Expr::all(args)
            } else {
                Expr::any(args)
            }));
        }
        (Function::Compare(op), _) if negate => Function::Compare(op.negated()),
        (Function::In { negated }, _) if negate => Function::In { negated: !negated },
        (Function::IsNull { negated }, _) if negate => Function::IsNull { negated: !negated },
        _ => return Ok(None),
    };
    Ok(Some(
        Expr::foreign_call(opposite, args.to_vec(), DataType::Boolean, Effect::None)?
            .at_position(condition.position()),
    ))
}

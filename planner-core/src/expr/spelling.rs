//! How a call was written, where its function alone does not say.
//!
//! The planner reads `d + 1` as a day added to `d`, and knows nothing of `tags[1]`. Both must go back to an engine as
//! they came, so each call keeps its text, with slots for its arguments.

use std::sync::Arc;

use super::{Expr, Literal};
use crate::engine::Dialect;

/// The text of a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Spelling {
    /// Its parts, left to right.
    pub pieces: Vec<Piece>,
    /// Whether it needs parentheses beside another operator.
    pub is_operator: bool,
    /// A dialect that lacks it, and needs the function's usual text.
    pub except: Option<Dialect>,
}

/// A part of a [`Spelling`]. A number is the position of an argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    /// SQL.
    Text(String),
    /// An argument between commas or brackets.
    Argument(usize),
    /// An argument that must bind as tightly as a name.
    Operand(usize),
    /// An operand whose columns need their tables' names: a lambda's body, or the struct of `s.field`.
    Qualified(usize),
}

impl Spelling {
    /// Whether a dialect has it.
    pub fn holds_in(&self, dialect: Dialect) -> bool {
        self.except != Some(dialect)
    }
}

/// What evaluating an expression may do besides give a value, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Effect {
    /// Nothing.
    None,
    /// Raise an error, as `k / v` does where `v` is 0. It must not see rows that a condition before it drops.
    MayFail,
    /// Anything: it calls a function that the planner does not know. It is never copied.
    Unknown,
    /// Give another value each time.
    Volatile,
    /// Give any number of rows, as `explode` does.
    Generates,
}

impl Expr {
    /// The same call, or the call that this literal was folded from, with its own text.
    #[must_use]
    pub fn spelled(self, spelling: Spelling) -> Self {
        match self {
            Self::Call(mut call) => {
                Arc::make_mut(&mut call).spelling = Some(Arc::new(spelling));
                Self::Call(call)
            }
            Self::Literal(ref literal) if let Some(written) = &literal.written => {
                self.folded_from(written.clone().spelled(spelling), literal.is_exact)
            }
            other => other,
        }
    }

    /// The text of a call, if its function does not say.
    pub fn spelling(&self) -> Option<&Spelling> {
        if let Self::Call(call) = self { call.spelling.as_deref() } else { None }
    }

    /// This literal as the value of `written`, which is what an engine is given. Unless every engine would find
    /// exactly this value, it serves the estimates only.
    #[must_use]
    pub fn folded_from(&self, written: Expr, is_exact: bool) -> Self {
        let Self::Literal(literal) = self else { return written };
        let (value, data_type) = (literal.value.clone(), literal.data_type);
        Self::Literal(Arc::new(Literal { value, data_type, written: Some(written), is_exact }))
    }

    /// What a literal was folded from; any other expression itself.
    pub fn as_written(&self) -> &Self {
        match self {
            Self::Literal(literal) if let Some(written) = &literal.written => written.as_written(),
            _ => self,
        }
    }

    /// The value, if this is a literal and no guess.
    pub fn as_exact_value(&self) -> Option<&crate::Value> {
        self.as_value().filter(|_| matches!(self, Self::Literal(literal) if literal.is_exact))
    }

    /// The greatest effect of any of its parts.
    pub fn effect(&self) -> Effect {
        if let Self::Call(call) = self { call.effect } else { Effect::None }
    }

    /// The same with a position in the order of evaluation. Equality ignores it.
    #[must_use]
    pub fn at_position(mut self, position: u32) -> Self {
        if let Self::Call(call) = &mut self {
            Arc::make_mut(call).position = Position(position);
        }
        self
    }

    /// The last position of any of its parts. Of two conditions, the one with the lower may guard the other.
    pub fn position(&self) -> u32 {
        if let Self::Call(call) = self { call.position.0 } else { 0 }
    }
}

/// Two calls that differ only in this are the same call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Position(pub(super) u32);

impl PartialEq for Position {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Position {}

impl std::hash::Hash for Position {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

//! Builds the text that a call is written with.

use planner_core::expr::{Effect, Expr, Function, Piece, Spelling};
use planner_core::{DataType, Dialect};

use super::operators::Built;

/// A call's text and its arguments, as they are put together from left to right.
#[derive(Default)]
pub(super) struct Form {
    pub(super) spelling: Spelling,
    pub(super) args: Vec<Expr>,
}

impl Form {
    pub(super) fn new(text: &str) -> Self {
        Self::default().text(text)
    }

    /// `a operator b`.
    pub(super) fn infix(a: Expr, operator: &str, b: Expr) -> Self {
        Self::default().operand(a).text(&format!(" {operator} ")).operand(b).loose()
    }

    pub(super) fn text(mut self, text: &str) -> Self {
        match self.spelling.pieces.last_mut() {
            Some(Piece::Text(before)) => before.push_str(text),
            _ => self.spelling.pieces.push(Piece::Text(text.to_owned())),
        }
        self
    }

    pub(super) fn slot(mut self, piece: fn(usize) -> Piece, arg: Expr) -> Self {
        self.spelling.pieces.push(piece(self.args.len()));
        self.args.push(arg);
        self
    }

    pub(super) fn argument(self, arg: Expr) -> Self {
        self.slot(Piece::Argument, arg)
    }

    pub(super) fn operand(self, arg: Expr) -> Self {
        self.slot(Piece::Operand, arg)
    }

    /// Arguments with commas between them.
    pub(super) fn list(self, args: impl IntoIterator<Item = Expr>) -> Self {
        args.into_iter().enumerate().fold(self, |form, (at, arg)| form.comma(at).argument(arg))
    }

    /// What stands before the item at this position of a list.
    pub(super) fn comma(self, position: usize) -> Self {
        if position == 0 { self } else { self.text(", ") }
    }

    pub(super) fn ends_with(&self, text: &str) -> bool {
        matches!(self.spelling.pieces.last(), Some(Piece::Text(last)) if last.ends_with(text))
    }

    /// Marks it as needing parentheses beside another operator.
    pub(super) fn loose(mut self) -> Self {
        self.spelling.is_operator = true;
        self
    }

    /// An expression of which the planner knows nothing but this text.
    pub(super) fn opaque(self, data_type: DataType) -> Built {
        let effect = if self.args.is_empty() { Effect::None } else { Effect::MayFail };
        self.call(Function::Opaque, data_type, effect)
    }

    pub(super) fn call(self, function: Function, data_type: DataType, effect: Effect) -> Built {
        Ok(Expr::foreign_call(function, self.args, data_type, effect)?.spelled(self.spelling))
    }
}

/// A spelling from a template of ours, in which `$1` is the first argument and `#1` the same as an operand.
pub(crate) fn template(text: &str) -> Spelling {
    let (mut form, mut rest) = (Form::default(), text);
    while let Some(at) = rest.find(['$', '#']) {
        let position = rest[at + 1..at + 2].parse().unwrap_or(1) - 1;
        form = form.text(&rest[..at]);
        form.spelling.pieces.push(if rest[at..].starts_with('$') {
            Piece::Argument(position)
        } else {
            Piece::Operand(position)
        });
        rest = &rest[at + 2..];
    }
    form.spelling.is_operator = text.starts_with('#') && text.len() > 2;
    form.text(rest).spelling
}

/// A form that other engines have, and that Impala needs translated.
pub(super) fn standard(mut spelling: Spelling) -> Spelling {
    spelling.except = Some(Dialect::Impala);
    spelling
}

/// A value under another type, without a word about it in the text: the engine coerces it by its own rules.
pub(super) fn coerced(value: Expr, target: DataType) -> Built {
    if let Some(cast) =
        value.as_value().and_then(|it| it.cast(target)).filter(|_| target != DataType::Unknown)
    {
        return Ok(Expr::literal(cast).folded_from(value, false));
    }
    let function = if target == DataType::Unknown { Function::Opaque } else { Function::Cast(target) };
    Form::default().operand(value).call(function, target, Effect::MayFail)
}

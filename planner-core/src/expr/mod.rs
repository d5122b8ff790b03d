//! Typed scalar expressions. They are immutable and cheap to clone; implicit casts are not spelled out.

mod aggregate;
mod annotation;
mod display;
mod eval;
mod exact;
mod functions;
mod nulls;
mod spelling;
mod typing;

use std::sync::Arc;

use recursive::recursive;

pub use aggregate::{AggregateCall, Frame, FrameBound, FrameUnits, SortKey, WindowCall};
pub use annotation::Annotation;
pub use functions::{Arithmetic, Comparison, Function, TimeUnit};
pub use spelling::{Effect, Piece, Spelling};

use self::annotation::MaybeAnnotation;
use self::spelling::Position;
use crate::columns::Column;
use crate::error::QueryError;
use crate::limits::Limit;
use crate::types::DataType;
use crate::value::Value;

/// A scalar expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// A column of the input.
    Column(Column),
    /// A constant.
    Literal(Arc<Literal>),
    /// An operator or a function, with its arguments.
    Call(Arc<Call>),
}

/// A constant and its type.
#[derive(Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Literal {
    /// The value.
    pub value: Value,
    /// Its type, which a cast may have made wider than the value needs.
    pub data_type: DataType,
    /// The expression that it was folded from.
    written: Option<Expr>,
    /// Whether every engine would find this value. If not, it serves the estimates and decides nothing.
    is_exact: bool,
}

/// An operator or a function, with its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    size: u32,
    depth: u32,
    is_constant: bool,
    /// The effect of the function alone, and with those of the arguments.
    own_effect: Effect,
    effect: Effect,
    position: Position,
    data_type: DataType,
    function: Function,
    args: Vec<Expr>,
    annotation: MaybeAnnotation,
    spelling: Option<Arc<Spelling>>,
}

impl Expr {
    /// A constant of the smallest type that holds it.
    pub fn literal(value: impl Into<Value>) -> Self {
        let value = value.into();
        let data_type = value.data_type();
        Self::typed_literal(value, data_type)
    }

    pub(crate) fn typed_literal(value: Value, data_type: DataType) -> Self {
        Self::Literal(Arc::new(Literal { value, data_type, written: None, is_exact: true }))
    }

    /// Applies a function, checking the number and the types of its arguments.
    pub fn call(function: Function, args: Vec<Expr>) -> Result<Self, QueryError> {
        let data_type = typing::result_type(&function, &args)?;
        Self::assemble(function, args, data_type).within_limits()
    }

    /// Applies a function whose rules the planner lacks, so nothing is checked but the limits.
    pub fn foreign_call(
        function: Function,
        args: Vec<Expr>,
        data_type: DataType,
        effect: Effect,
    ) -> Result<Self, QueryError> {
        if !function.takes(args.len()) {
            return Self::call(function, args);
        }
        Self::Call(Arc::new(Call::new(function, args, data_type, effect))).within_limits()
    }

    /// `self op other`.
    pub fn compare(self, op: Comparison, other: impl Into<Expr>) -> Result<Self, QueryError> {
        Self::call(Function::Compare(op), vec![self, other.into()])
    }

    /// `self = other`.
    pub fn equals(self, other: impl Into<Expr>) -> Result<Self, QueryError> {
        self.compare(Comparison::Eq, other)
    }

    /// The `AND` of conditions; `TRUE` if there are none.
    pub fn all(terms: impl IntoIterator<Item = Expr>) -> Self {
        Self::chain(&Function::And, terms.into_iter().collect()).unwrap_or_else(|| Self::literal(true))
    }

    /// The `OR` of conditions; `FALSE` if there are none.
    pub fn any(terms: impl IntoIterator<Item = Expr>) -> Self {
        Self::chain(&Function::Or, terms.into_iter().collect()).unwrap_or_else(|| Self::literal(false))
    }

    /// Leans left as a parser would, but halves a long chain so that it stays shallow.
    fn chain(function: &Function, mut terms: Vec<Expr>) -> Option<Self> {
        const LONGEST_RUN: usize = 64;
        if terms.len() > LONGEST_RUN {
            let second_half = terms.split_off(terms.len() / 2);
            terms = vec![Self::chain(function, terms)?, Self::chain(function, second_half)?];
        }
        terms.into_iter().reduce(|a, b| Self::condition(function.clone(), vec![a, b]))
    }

    /// A boolean call whose arguments are known to fit.
    pub(crate) fn condition(function: Function, args: Vec<Expr>) -> Self {
        Self::assemble(function, args, DataType::Boolean)
    }

    fn assemble(function: Function, args: Vec<Expr>, data_type: DataType) -> Self {
        Self::Call(Arc::new(Call::new(function, args, data_type, Effect::None)))
    }

    /// Fails past the limits on depth and size, which [`Self::all`] and [`Self::any`] do not check.
    #[doc(hidden)]
    pub fn within_limits(self) -> Result<Self, QueryError> {
        Limit::EXPRESSION_DEPTH.check(self.depth() as usize)?;
        Limit::EXPRESSION_SIZE.check(self.size() as usize)?;
        Ok(self)
    }

    pub(crate) fn size(&self) -> u32 {
        // Views that double a long text must not get past the limits for having few terms.
        const BYTES_PER_TERM: usize = 256;
        match self.as_written() {
            Self::Call(call) => call.size,
            leaf if let Some(Value::Text(text)) = leaf.as_value() => 1 + (text.len() / BYTES_PER_TERM) as u32,
            _ => 1,
        }
    }

    fn depth(&self) -> u32 {
        if let Self::Call(call) = self.as_written() { call.depth } else { 0 }
    }

    /// The type of the result.
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Column(column) => column.data_type(),
            Self::Literal(literal) => literal.data_type,
            Self::Call(call) => call.data_type,
        }
    }

    /// Whether it has the same value on every row.
    pub fn is_constant(&self) -> bool {
        match self {
            Self::Column(_) => false,
            Self::Literal(_) => true,
            Self::Call(call) => call.is_constant,
        }
    }

    /// Whether evaluating it twice on one row gives the same value.
    pub fn is_deterministic(&self) -> bool {
        self.effect() < Effect::Volatile
    }

    /// The column, if this is nothing else.
    pub fn as_column(&self) -> Option<Column> {
        if let Self::Column(column) = self { Some(*column) } else { None }
    }

    /// The column, if this is one, bare or under a cast.
    #[doc(hidden)]
    pub fn as_cast_column(&self) -> Option<Column> {
        match self.as_call() {
            Some((Function::Cast(_), [arg])) => arg.as_column(),
            _ => self.as_column(),
        }
    }

    /// The value, if this is a literal.
    pub fn as_value(&self) -> Option<&Value> {
        if let Self::Literal(literal) = self { Some(&literal.value) } else { None }
    }

    /// The function and its arguments, if this is a call.
    pub fn as_call(&self) -> Option<(&Function, &[Expr])> {
        if let Self::Call(call) = self { Some((&call.function, &call.args)) } else { None }
    }

    /// The operands and the operator, if this is a comparison.
    pub fn as_comparison(&self) -> Option<(&Expr, Comparison, &Expr)> {
        match self.as_call()? {
            (Function::Compare(op), [left, right]) => Some((left, *op, right)),
            _ => None,
        }
    }

    /// The two columns of `a = b`.
    #[doc(hidden)]
    pub fn as_column_equality(&self) -> Option<(Column, Column)> {
        match self.as_comparison()? {
            (Self::Column(a), Comparison::Eq, Self::Column(b)) if a != b => Some((*a, *b)),
            _ => None,
        }
    }

    /// The arguments of a call; none for a column or a literal.
    pub fn args(&self) -> &[Expr] {
        self.as_call().map_or(&[], |(_, args)| args)
    }

    /// The top-level `AND` terms, left to right.
    pub fn conjuncts(&self) -> Vec<Expr> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(expr) = pending.pop() {
            match expr.as_call() {
                Some((Function::And, args)) => pending.extend(args.iter().rev()),
                _ => found.push(expr.clone()),
            }
        }
        found
    }

    /// Calls `visit` on each mention of a column, left to right.
    #[doc(hidden)]
    pub fn for_each_column(&self, visit: &mut impl FnMut(Column)) {
        match self {
            Self::Column(column) => visit(*column),
            Self::Call(call) if !call.is_constant => {
                call.args.iter().for_each(|arg| arg.for_each_column(visit))
            }
            _ => {}
        }
    }

    /// The columns that it reads, each once, in ascending order.
    pub fn columns(&self) -> Vec<Column> {
        let mut columns = Vec::new();
        self.for_each_column(&mut |column| columns.push(column));
        columns.sort_unstable();
        columns.dedup();
        columns
    }

    /// Replaces the outermost parts for which `replacement` returns something. Types are kept as they are.
    #[must_use]
    #[doc(hidden)]
    pub fn replace(&self, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) -> Self {
        self.replaced(replacement).unwrap_or_else(|| self.clone())
    }

    /// Replaces the columns for which `replacement` returns something.
    #[must_use]
    #[doc(hidden)]
    pub fn replace_columns(&self, mut replacement: impl FnMut(Column) -> Option<Expr>) -> Self {
        self.replace(&mut |expr| replacement(expr.as_column()?))
    }

    #[recursive]
    fn replaced(&self, replacement: &mut dyn FnMut(&Expr) -> Option<Expr>) -> Option<Self> {
        replacement(self).or_else(|| self.map_args(|arg| arg.replaced(replacement)))
    }

    /// This call with the arguments that `change` returns; `None` if it returns none.
    pub(crate) fn map_args(&self, mut change: impl FnMut(&Expr) -> Option<Expr>) -> Option<Self> {
        let Self::Call(old) = self else { return None };
        let args = &old.args;
        let mut changed: Option<Vec<Expr>> = None;
        for (position, arg) in args.iter().enumerate() {
            if let Some(new) = change(arg) {
                changed.get_or_insert_with(|| args.to_vec())[position] = new;
            }
        }
        let new = Call::new(old.function.clone(), changed?, old.data_type, old.own_effect);
        let position = Position(new.position.0.max(old.position.0));
        let (annotation, spelling) = (old.annotation.clone(), old.spelling.clone());
        Some(Self::Call(Arc::new(Call { position, annotation, spelling, ..new })))
    }
}

impl Call {
    fn new(function: Function, args: Vec<Expr>, data_type: DataType, effect: Effect) -> Self {
        let own_effect = function.effect(&args).max(effect);
        let effect = args.iter().map(Expr::effect).fold(own_effect, Effect::max);
        Self {
            size: args.iter().fold(1, |size: u32, arg| size.saturating_add(arg.size())),
            depth: 1 + args.iter().map(Expr::depth).max().unwrap_or(0),
            is_constant: effect < Effect::Unknown && args.iter().all(Expr::is_constant),
            own_effect,
            effect,
            position: Position(args.iter().map(Expr::position).max().unwrap_or(0)),
            data_type,
            function,
            args,
            annotation: MaybeAnnotation::default(),
            spelling: None,
        }
    }
}

impl From<Column> for Expr {
    fn from(column: Column) -> Self {
        Self::Column(column)
    }
}

/// One `AND` term of a filter.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Predicate {
    /// The condition.
    pub expr: Expr,
    /// Its form before it moved into a view or was copied to other columns. Only estimates use it.
    #[doc(hidden)]
    pub as_written: Option<Expr>,
}

impl From<Expr> for Predicate {
    fn from(expr: Expr) -> Self {
        Self { expr, as_written: None }
    }
}

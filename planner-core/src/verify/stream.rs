//! The rows that a node delivers: where they lie, and what they hold.

use rustc_hash::FxHashMap;

use super::values::{ValueId, Values};
use crate::columns::Column;
use crate::expr::{Expr, Function, SortKey};
use crate::plan::{Aggregate, HashKey};

/// How rows lie across the instances of their fragment.
#[derive(Default)]
pub(super) enum Placement<'a> {
    /// The fragment has one instance.
    #[default]
    Single,
    /// Each row is on any one instance.
    Scattered,
    /// Each row is on every instance.
    Replicated,
    /// Each row is on the instance that its `hashed` values give, in this order and as the types of `keys`.
    Hashed { keys: &'a [HashKey], hashed: Vec<ValueId> },
}

#[derive(Default)]
pub(super) struct Stream<'a> {
    pub placement: Placement<'a>,
    /// The order of the rows on each instance.
    pub order: &'a [SortKey],
    /// The step of an aggregation whose states the rows hold, if they are not results yet.
    pub unfinished: Option<&'a Aggregate>,
    pub columns: FxHashMap<Column, ValueId>,
    /// The expressions that were evaluated below and would still give the same value, by their shape.
    pub terms: FxHashMap<Vec<Token>, Vec<Term>>,
}

/// A part of an expression's shape, which is the expression in prefix order with blanks for its columns.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Token {
    Blank,
    Literal(Expr),
    Call(Function, usize),
}

pub(super) struct Term {
    /// What fills the blanks.
    arguments: Vec<ValueId>,
    value: ValueId,
    /// Whether it is NULL on a row that is all NULL.
    survives_padding: bool,
}

impl<'a> Stream<'a> {
    pub fn new(placement: Placement<'a>) -> Self {
        Self { placement, ..Self::default() }
    }

    /// The same rows for another reader. What one reader learns of them, such as `a = b` from its filter, does not
    /// hold for the others, so each gets values of its own.
    pub fn copy(&self, values: &mut Values) -> Self {
        let mut copies = FxHashMap::default();
        let mut copy = |value: &ValueId| values.copy(*value, &mut copies);
        let placement = match &self.placement {
            Placement::Single => Placement::Single,
            Placement::Scattered => Placement::Scattered,
            Placement::Replicated => Placement::Replicated,
            Placement::Hashed { keys, hashed } => {
                Placement::Hashed { keys, hashed: hashed.iter().map(&mut copy).collect() }
            }
        };
        let columns = self.columns.iter().map(|(&column, value)| (column, copy(value))).collect();
        let mut term = |term: &Term| Term {
            arguments: term.arguments.iter().map(&mut copy).collect(),
            value: copy(&term.value),
            ..*term
        };
        let terms = self
            .terms
            .iter()
            .map(|(shape, terms)| (shape.clone(), terms.iter().map(&mut term).collect()))
            .collect();
        Self { placement, columns, terms, ..*self }
    }

    pub fn is_single(&self) -> bool {
        matches!(self.placement, Placement::Single)
    }

    /// A column that an expression reads and the rows do not have.
    pub fn lacks(&self, expr: &Expr) -> Option<Column> {
        let mut lacking = None;
        expr.for_each_column(&mut |column| {
            lacking = lacking.or((!self.columns.contains_key(&column)).then_some(column));
        });
        lacking
    }

    /// The value of an expression, related to those of the same shape: if `a = b`, then `a + 1` is `b + 1`.
    pub fn value_of(&mut self, expr: &Expr, values: &mut Values) -> ValueId {
        let mut lookup = |column| self.columns.get(&column).copied().unwrap_or_else(|| values.fresh());
        if let Some(column) = expr.as_column() {
            return lookup(column);
        }
        let mut arguments = Vec::new();
        expr.for_each_column(&mut |column| arguments.push(lookup(column)));
        let value = values.fresh();
        let is_strict = || expr.columns().iter().all(|&null| expr.is_null_when(&|column| column == null));
        let terms = self.terms.entry(shape(expr)).or_default();
        let mut is_new = true;
        for term in terms.iter() {
            let mut pairs = arguments.iter().zip(&term.arguments);
            if !pairs.clone().all(|(&ours, &theirs)| values.follows(ours, theirs)) {
                continue;
            }
            if pairs.all(|(&ours, &theirs)| values.follows(theirs, ours)) {
                values.unite(term.value, value);
                is_new = false;
            } else if is_strict() {
                values.follow(value, term.value);
            }
        }
        if is_new {
            terms.push(Term { arguments, value, survives_padding: expr.is_null_when(&|_| true) });
        }
        value
    }

    /// Forgets what no longer holds once rows may be all NULL: `coalesce(k, 0)` is then not what it was below.
    pub fn pad(&mut self) {
        self.terms.retain(|_, terms| {
            terms.retain(|term| term.survives_padding);
            !terms.is_empty()
        });
    }

    /// Takes the columns of a join's other input, and returns one that both have. Moving the smaller table into
    /// the larger keeps a deep plan linear.
    pub fn absorb(&mut self, mut other: Self) -> Option<Column> {
        if self.columns.len() < other.columns.len() {
            std::mem::swap(&mut self.columns, &mut other.columns);
            std::mem::swap(&mut self.terms, &mut other.terms);
        }
        for (shape, terms) in other.terms {
            self.terms.entry(shape).or_default().extend(terms);
        }
        let in_both =
            other.columns.into_iter().filter(|&(column, value)| self.columns.insert(column, value).is_some());
        in_both.map(|(column, _)| column).min()
    }
}

fn shape(expr: &Expr) -> Vec<Token> {
    let (mut tokens, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        tokens.push(match expr.as_call() {
            Some((function, args)) => Token::Call(function.clone(), args.len()),
            None if expr.as_column().is_some() => Token::Blank,
            None => Token::Literal(expr.clone()),
        });
        pending.extend(expr.args().iter().rev());
    }
    tokens
}

//! Predicates in negation normal form: `AND`s and `OR`s of tests, each of which asks whether one expression lies in a
//! set of values. `NOT (x <= 5 OR x > 10) AND x <> 7` is the one test `x ∈ (5, 7) ∪ (7, 10]`.

use itertools::Itertools;
use planner_core::expr::{Comparison, Expr, Function};
use planner_core::{DataType, Value};
use recursive::recursive;
use rustc_hash::FxHashMap;

use crate::refined::histogram::point::Point;
use crate::refined::histogram::set::ValueSet;

/// True exactly where its predicate is. It has no `NOT`, so NULL needs no third truth value.
#[derive(Clone, Debug)]
pub(crate) enum Formula {
    /// A position in [`Variables`], and the values that pass.
    Test(usize, ValueSet),
    And(Vec<Formula>),
    Or(Vec<Formula>),
}

impl Formula {
    /// The `AND` of the terms, with the tests of each variable made one.
    pub fn all(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::connect(terms, true)
    }

    fn connect(terms: impl IntoIterator<Item = Self>, is_all: bool) -> Self {
        let flat = terms.into_iter().flat_map(|term| match term {
            Self::And(inner) if is_all => inner,
            Self::Or(inner) if !is_all => inner,
            other => vec![other],
        });
        let (mut tests, mut terms) = (Vec::new(), Vec::new());
        for term in flat {
            match term {
                Self::Test(variable, set) => tests.push((variable, set)),
                other => terms.push(other),
            }
        }
        tests.sort_by_key(|&(variable, _)| variable);
        for (variable, tests) in &tests.into_iter().chunk_by(|&(variable, _)| variable) {
            let sets = tests.map(|(_, set)| set);
            let set = sets.tree_reduce(|a, b| if is_all { a.intersection(&b) } else { a.union(&b) });
            terms.extend(set.map(|set| Self::Test(variable, set)));
        }
        match terms.len() {
            1 => terms.swap_remove(0),
            _ if is_all => Self::And(terms),
            _ => Self::Or(terms),
        }
    }

    fn constant(is_true: bool) -> Self {
        if is_true { Self::And(Vec::new()) } else { Self::Or(Vec::new()) }
    }

    /// Its tests, left to right.
    pub fn tests(&self) -> Vec<(usize, &ValueSet)> {
        let (mut tests, mut pending) = (Vec::new(), vec![self]);
        while let Some(formula) = pending.pop() {
            match formula {
                Self::Test(variable, set) => tests.push((*variable, set)),
                Self::And(terms) | Self::Or(terms) => pending.extend(terms.iter().rev()),
            }
        }
        tests
    }

    /// Its variables, ascending.
    pub fn variables(&self) -> Vec<usize> {
        self.tests().into_iter().map(|(variable, _)| variable).sorted_unstable().dedup().collect()
    }

    /// The values that a variable can have where the formula is true; `None` if that is any.
    #[recursive]
    pub fn allows(&self, variable: usize) -> Option<ValueSet> {
        match self {
            Self::Test(own, set) => (*own == variable).then(|| set.clone()),
            Self::And(terms) => {
                terms.iter().filter_map(|t| t.allows(variable)).tree_reduce(|a, b| a.intersection(&b))
            }
            Self::Or(terms) => {
                let sets: Vec<ValueSet> =
                    terms.iter().map(|term| term.allows(variable)).collect::<Option<_>>()?;
                sets.into_iter().tree_reduce(|a, b| a.union(&b))
            }
        }
    }
}

/// The expressions that formulas test: mostly columns, but also any predicate that cannot be taken apart.
#[derive(Debug, Default)]
pub(crate) struct Variables {
    pub exprs: Vec<Expr>,
    positions: FxHashMap<Expr, usize>,
}

impl Variables {
    /// The formula that is true where the predicate is.
    pub fn formula(&mut self, condition: &Expr) -> Formula {
        self.with_truth_value(condition, true)
    }

    #[recursive]
    fn with_truth_value(&mut self, condition: &Expr, wanted: bool) -> Formula {
        if let Some(value) = constant(condition) {
            return Formula::constant(value == wanted.into());
        }
        let test = match condition.as_call() {
            Some((function @ (Function::And | Function::Or), args)) => {
                let terms: Vec<Formula> = args.iter().map(|arg| self.with_truth_value(arg, wanted)).collect();
                return Formula::connect(terms, (*function == Function::And) == wanted);
            }
            Some((Function::Not, [arg])) => return self.with_truth_value(arg, !wanted),
            Some((Function::IsNull { negated }, [arg])) => {
                let null = ValueSet::only_null();
                Some((arg, if *negated == wanted { null.others() } else { null }))
            }
            Some((Function::Compare(op), [a, b])) => {
                let op = if wanted { *op } else { op.negated() };
                compared(a, op, b).or_else(|| compared(b, op.mirrored(), a))
            }
            Some((Function::In { negated }, [needle, list @ ..])) => listed(needle, list, *negated != wanted),
            Some((Function::Like, [text, pattern])) => {
                like(pattern).map(|set| (text, if wanted { set } else { set.others() }))
            }
            _ => None,
        };
        let (expr, set) = test
            .unwrap_or_else(|| (condition, ValueSet::of([if wanted { Point::TRUE } else { Point::FALSE }])));
        let position = *self.positions.entry(expr.clone()).or_insert(self.exprs.len());
        if position == self.exprs.len() {
            self.exprs.push(expr.clone());
        }
        Formula::Test(position, set)
    }
}

pub(crate) fn constant(expr: &Expr) -> Option<Value> {
    expr.as_value().cloned().or_else(|| expr.is_constant().then(|| expr.evaluate(&|_| None))?)
}

/// The operand of a cast that keeps values in order and apart, or else the expression itself.
pub(crate) fn uncast(mut expr: &Expr) -> &Expr {
    while let Some((Function::Cast(target), [operand])) = expr.as_call() {
        let source = operand.data_type();
        let is_same_line =
            source.is_numeric() && target.is_numeric() && (source.is_integer() || !target.is_integer())
                || source.is_text() && (*target == DataType::String || target.is_temporal())
                || source.is_temporal() && (*target == DataType::Timestamp || *target == source);
        if !is_same_line {
            break;
        }
        expr = operand;
    }
    expr
}

fn compared<'a>(expr: &'a Expr, op: Comparison, other: &Expr) -> Option<(&'a Expr, ValueSet)> {
    let (expr, value) = (uncast(expr), constant(other)?);
    let set = match op {
        Comparison::NotDistinct if value.is_null() => ValueSet::only_null(),
        Comparison::Distinct if value.is_null() => ValueSet::only_null().others(),
        _ if value.is_null() => ValueSet::default(),
        _ => ValueSet::compared(op, Point::among(&value, expr.data_type())?),
    };
    Some((expr, set))
}

fn listed<'a>(needle: &'a Expr, list: &[Expr], is_in: bool) -> Option<(&'a Expr, ValueSet)> {
    let (needle, values) = (uncast(needle), list.iter().map(constant).collect::<Option<Vec<Value>>>()?);
    let set = ValueSet::of(values.iter().filter_map(|value| Point::among(value, needle.data_type())));
    let others = || if values.iter().any(Value::is_null) { ValueSet::default() } else { set.others() };
    Some((needle, if is_in { set.clone() } else { others() }))
}

/// The strings that match a pattern with no wildcard, or with `%` at its end only.
fn like(pattern: &Expr) -> Option<ValueSet> {
    let Value::Text(pattern) = constant(pattern)? else { return None };
    let prefix = Some(pattern.trim_end_matches('%')).filter(|prefix| !prefix.contains(['%', '_', '\\']))?;
    let last =
        if prefix.len() < pattern.len() { format!("{prefix}{}", char::MAX) } else { prefix.to_owned() };
    Some(ValueSet::range(Point::Text(prefix.into()).before(), Point::Text(last.into()).after()))
}

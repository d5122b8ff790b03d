//! Random values and conditions, rich in those that are not NULL, or are true, when their columns are NULL.

use fastrand::Rng;
use planner_core::expr::{Arithmetic, Comparison, Expr, Function, SortKey};
use planner_core::{Column, DataType, Value};

use super::Choose;

/// The columns that an expression may read.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub columns: Vec<Column>,
    /// Those that were keys below. Choosing them again makes partitionings reusable and equalities chain.
    pub keys: Vec<Column>,
}

impl Scope {
    pub fn with(&self, other: &Self) -> Self {
        Self {
            columns: [&self.columns[..], &other.columns].concat(),
            keys: [&self.keys[..], &other.keys].concat(),
        }
    }

    pub fn column(&self, rng: &mut Rng) -> Column {
        let from_keys = !self.keys.is_empty() && rng.percent(70);
        rng.pick(if from_keys { &self.keys } else { &self.columns })
    }

    /// Mostly a plain column, and never a constant.
    pub fn key(&self, rng: &mut Rng) -> Expr {
        if rng.percent(85) { self.column(rng).into() } else { self.computed(rng) }
    }

    pub fn value(&self, rng: &mut Rng) -> Expr {
        match rng.u32(..100) {
            0..60 => self.column(rng).into(),
            60..72 => constant(rng),
            _ => self.computed(rng),
        }
    }

    fn computed(&self, rng: &mut Rng) -> Expr {
        let (column, other) = (Expr::from(self.column(rng)), Expr::from(self.column(rng)));
        let one = Expr::literal(1);
        match rng.u32(..10) {
            0..3 => call(Function::named("coalesce"), [column, one]),
            3 => call(Function::named("coalesce"), [column, other]),
            4..6 => call(Function::Arithmetic(Arithmetic::Add), [column, one]),
            6 => call(Function::Arithmetic(Arithmetic::Subtract), [column, other]),
            7 => call(Function::Cast(DataType::BigInt), [column]),
            8 => call(Function::named("nullif"), [column, one]),
            _ => call(Function::Case { has_operand: false }, [is_null(column, false), number(rng), other]),
        }
    }

    pub fn condition(&self, rng: &mut Rng) -> Expr {
        match rng.u32(..100) {
            0..22 => compare(self.key(rng), comparison(rng), number(rng)),
            22..34 => compare(self.key(rng), Comparison::Eq, number(rng)),
            34..46 => compare(self.column(rng).into(), Comparison::Eq, self.column(rng).into()),
            46..54 => compare(self.value(rng), comparison(rng), self.value(rng)),
            54..68 => is_null(self.key(rng), rng.bool()),
            68..75 => {
                call(Function::In { negated: rng.percent(30) }, [self.key(rng), number(rng), constant(rng)])
            }
            75..87 => Expr::any([self.condition(rng), self.condition(rng)]),
            87..90 => {
                let shared = self.condition(rng);
                Expr::any([(); 2].map(|()| Expr::all([shared.clone(), self.condition(rng)])))
            }
            90..94 => Expr::all([self.condition(rng), self.condition(rng)]),
            94..99 => call(Function::Not, [self.condition(rng)]),
            _ => compare(constant(rng), Comparison::Eq, number(rng)),
        }
    }

    /// An order in which only rows that are alike in all columns tie, so that it leaves nothing to chance.
    pub fn total_order(&self, rng: &mut Rng, mut keys: Vec<SortKey>) -> Vec<SortKey> {
        let mut rest = self.columns.clone();
        rest.retain(|&column| keys.iter().all(|key| key.expr != column.into()));
        rng.shuffle(&mut rest);
        keys.extend(rest.into_iter().map(|column| sort_key(rng, column.into())));
        keys
    }
}

pub(super) fn sort_key(rng: &mut Rng, expr: Expr) -> SortKey {
    let mut key = if rng.percent(70) { SortKey::ascending(expr) } else { SortKey::descending(expr) };
    key.nulls_first = rng.percent(20).then(|| rng.bool());
    key
}

pub(super) fn number(rng: &mut Rng) -> Expr {
    Expr::literal(rng.pick(&[0, 1, 1, 2, 2, 3]))
}

pub(super) fn constant(rng: &mut Rng) -> Expr {
    if rng.percent(12) {
        call(Function::Cast(DataType::Int), [Expr::literal(Value::Null)])
    } else {
        number(rng)
    }
}

pub(super) fn comparison(rng: &mut Rng) -> Comparison {
    use Comparison::{Distinct, Gt, GtEq, Lt, LtEq, NotDistinct, NotEq};
    rng.pick(&[NotEq, Lt, LtEq, Gt, GtEq, NotDistinct, Distinct])
}

pub(super) fn compare(a: Expr, op: Comparison, b: Expr) -> Expr {
    call(Function::Compare(op), [a, b])
}

fn is_null(expr: Expr, negated: bool) -> Expr {
    call(Function::IsNull { negated }, [expr])
}

fn call(function: Function, args: impl Into<Vec<Expr>>) -> Expr {
    Expr::call(function, args.into()).expect("all columns are numbers")
}

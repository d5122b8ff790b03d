//! What is certain about the types that the engine gives to columns.
//!
//! Our types follow Impala's rules. Under another engine they are guesses: `a / b` may be an integer there. But two
//! columns that are computed in the same way from columns of the same types have one type, whatever it is.

use std::hash::{BuildHasher, Hash};

use itertools::Itertools;
use recursive::recursive;
use rustc_hash::FxBuildHasher;

use super::transfer::same_values;
use crate::columns::{Column, Columns, Origin};
use crate::expr::Expr;
use crate::types::DataType;

/// For each column, a hash of how it gets its type; nothing if our own types are the engine's.
pub(super) struct EngineTypes(Option<Vec<u64>>);

impl EngineTypes {
    pub(super) fn new(columns: &Columns) -> Self {
        Self(columns.provenance().guesses_types.then(|| {
            let mut known = Vec::with_capacity(columns.len());
            for column in columns.iter() {
                known.push(of_column(column, columns, &known));
            }
            known
        }))
    }

    pub(super) fn are_guessed(&self) -> bool {
        self.0.is_some()
    }

    /// Whether equal values of two columns are the same to every function.
    pub(super) fn are_same(&self, a: Column, b: Column) -> bool {
        let Some(known) = &self.0 else { return same_values(a.data_type(), b.data_type()) };
        let is_integer = |column: Column| {
            column.data_type().is_integer() && known[column.index()] == hash(column.data_type())
        };
        known[a.index()] == known[b.index()] || is_integer(a) && is_integer(b)
    }

    /// Whether a column certainly has the type that we give it.
    pub(super) fn is_certain(&self, column: Column) -> bool {
        self.0.as_ref().is_none_or(|known| known[column.index()] == hash(column.data_type()))
    }

    /// Whether a union of `wide` has the same types with `narrow` as without.
    pub(super) fn are_within(&self, narrow: &[Column], wide: &[Column]) -> bool {
        narrow.iter().zip(wide).all(|(&a, &b)| match &self.0 {
            None => {
                a.data_type().common(b.data_type()) == Some(b.data_type())
                    || a.data_type().is_text() && b.data_type().is_text()
            }
            Some(known) => known[a.index()] == known[b.index()],
        })
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

fn of_column(column: Column, columns: &Columns, known: &[u64]) -> u64 {
    let all = |args: &[Expr]| args.iter().map(|arg| of_expr(arg, known)).collect_vec();
    match columns.origin(column) {
        Origin::Stored(..) if !column.data_type().is_untyped() => hash(column.data_type()),
        Origin::View(value) | Origin::Key(value) | Origin::SharedKey(value) => match value.as_written() {
            text @ Expr::Literal(_) if text.data_type().is_text() => hash(DataType::String),
            other => of_expr(other, known),
        },
        Origin::Aggregate(call) => match (&*call.name, &call.args[..]) {
            ("count", _) => hash(DataType::BigInt),
            ("min" | "max", [arg]) => of_expr(arg, known),
            _ => hash((&call.name, all(&call.args))),
        },
        Origin::Union(sources) => {
            let types = sources.iter().map(|source| known.get(source.index()).copied()).dedup().collect_vec();
            if let [Some(only)] = types[..] { only } else { hash(types) }
        }
        _ => hash(column),
    }
}

/// A literal counts with its value, which decides the type of `round(x, 2)`.
#[recursive]
fn of_expr(expr: &Expr, known: &[u64]) -> u64 {
    match expr.as_written() {
        Expr::Column(column) => known.get(column.index()).copied().unwrap_or_else(|| hash(column)),
        call if let Some((function, args)) = call.as_call() => {
            hash((function, call.spelling(), args.iter().map(|arg| of_expr(arg, known)).collect_vec()))
        }
        literal => hash(literal),
    }
}

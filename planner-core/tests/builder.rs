//! A builder that is used wrongly gives an error, never a panic or a broken query.

#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use planner_core::expr::Expr;
use planner_core::plan::{JoinKind, JoinMode};
use planner_core::query::{JoinSpec, QueryBuilder, Relation};
use planner_core::{DataType, Table, TableColumn};

fn scan(builder: &mut QueryBuilder) -> Relation {
    builder.scan(&Arc::new(Table::new("t", [TableColumn::new("key", DataType::Int)])), "t")
}

#[test]
fn a_relation_of_another_builder_is_refused() {
    let (mut ours, mut theirs) = (QueryBuilder::new(), QueryBuilder::new());
    let (left, right) = (scan(&mut ours), scan(&mut theirs));
    let joined = ours.join(left, right, JoinSpec::new(JoinKind::Inner)).unwrap();
    assert_eq!(ours.finish(joined).unwrap_err().to_string(), "a relation is from another builder");
}

#[test]
fn a_column_of_another_relation_is_refused() {
    let mut builder = QueryBuilder::new();
    let (first, second) = (scan(&mut builder), scan(&mut builder));
    let condition = builder.column(&second, "key").unwrap().equals(Expr::literal(1)).unwrap();
    let filtered = builder.filter(first, condition);
    assert!(builder.finish(filtered).unwrap_err().to_string().contains("`key` is used by an operator"));
}

#[test]
fn a_misspelt_column_gets_the_nearest_name() {
    let mut builder = QueryBuilder::new();
    let table = scan(&mut builder);
    assert_eq!(builder.column(&table, "kye").unwrap_err().help().unwrap(), "did you mean `key`?");
}

#[test]
fn a_side_whose_rows_are_kept_takes_no_broadcast_hint() {
    for kind in JoinKind::ALL {
        let mut builder = QueryBuilder::new();
        let (left, right) = (scan(&mut builder), scan(&mut builder));
        let on =
            builder.column(&left, "key").unwrap().equals(builder.column(&right, "key").unwrap()).unwrap();
        let refused =
            builder.join(left, right, JoinSpec::new(kind).on(on).hint(JoinMode::Broadcast)).is_err();
        assert_eq!(refused, kind.name().starts_with("right") || kind == JoinKind::FullOuter, "{kind}");
    }
}

//! Builds the query of a graph. A node that several others read is built once for each, like a `WITH` view.

use itertools::Itertools;
use planner_core::expr::{Comparison, Expr};
use planner_core::internal::factor_common_conjuncts;
use planner_core::plan::JoinKind;
use planner_core::query::{JoinSpec, Query, Relation};
use planner_core::{Catalog, Column, Limit};
use planner_sql::{Scope, SqlBuilder, TextError};
use recursive::recursive;

use super::QueryGraph;
use super::fault::Fault;
use super::file::texts;
use super::shape::{Node, Op};
use crate::ReadError;

pub(super) fn bind(graph: &QueryGraph, catalog: &Catalog) -> Result<Query, Fault> {
    let mut binder = Binder { graph, catalog, sql: SqlBuilder::default() };
    graph.catalog_warnings.iter().for_each(|warning| binder.sql.builder.warn(warning.clone()));
    let root = binder.node(graph.shape.root)?;
    let all = ["*".to_owned()];
    let select = Some(texts(&graph.select)).filter(|select| !select.is_empty()).unwrap_or(&all);
    let (relation, output) =
        binder.sql.project(root.relation, select, &root.scope).map_err(in_sql("select"))?;
    binder.sql.builder.finish_with(relation, output).map_err(|error| Fault::in_field("nodes", error))
}

struct Binder<'a> {
    graph: &'a QueryGraph,
    catalog: &'a Catalog,
    sql: SqlBuilder,
}

/// The rows of a node, and the names of their columns.
struct Bound {
    relation: Relation,
    scope: Scope,
    /// How many tables and views the scope holds.
    tables: usize,
}

fn in_sql(field: &'static str) -> impl Fn(TextError) -> Fault {
    move |error| Fault::in_sql(field, error)
}

impl Binder<'_> {
    #[recursive]
    fn node(&mut self, position: usize) -> Result<Bound, Fault> {
        let node = &self.graph.shape.nodes[position];
        let inputs = node.inputs.iter().map(|&input| self.node(input)).try_collect()?;
        let bound = self.operator(node, inputs).and_then(|bound| {
            self.sql.builder.check_size().map_err(|error| Fault::in_field("id", error)).map(|()| bound)
        });
        bound.map_err(|fault| fault.of_node(position))
    }

    fn operator(&mut self, node: &Node, mut inputs: Vec<Bound>) -> Result<Bound, Fault> {
        let (entry, id) = (&node.entry, &node.entry.id.0);
        let mut input = match node.op {
            Op::Scan => return self.scan(node),
            Op::Join | Op::HashJoin => return self.join(node, inputs),
            Op::Union => return self.union(id, inputs),
            _ => inputs.swap_remove(0),
        };
        let (sql, scope) = (&mut self.sql, &input.scope);
        input.relation = match node.op {
            Op::Project => {
                let view = sql.project(input.relation, texts(&entry.columns), scope);
                return Ok(self.table(id, view.map_err(in_sql("columns"))?.0));
            }
            Op::Aggregate => {
                let (keys, calls) = (texts(&entry.group_by), texts(&entry.aggregates));
                let (relation, scope) =
                    sql.aggregate(id, input.relation, [keys, calls], scope).map_err(|error| {
                        match error.position.checked_sub(keys.len()) {
                            Some(position) => Fault::in_sql("aggregates", TextError { position, ..error }),
                            None => Fault::in_sql("group_by", error),
                        }
                    })?;
                return Ok(Bound { relation, scope, tables: 1 });
            }
            Op::Exchange => {
                let keys = sql.values(texts(&entry.keys), scope).map_err(in_sql("keys"))?;
                sql.builder.exchange(input.relation, keys).map_err(|error| Fault::in_field("keys", error))?
            }
            Op::Sort => {
                let keys = sql.sort_keys(texts(&entry.order_by), scope).map_err(in_sql("order_by"))?;
                let sorted = sql.builder.sort(input.relation, keys);
                sql.builder.limit(sorted, entry.limit.map(|limit| limit.0.unsigned_abs()), 0)
            }
            _ => self.filter(node, input.relation, scope)?,
        };
        input.scope.also_call(id);
        Ok(input)
    }

    /// Rows whose columns only `id` qualifies.
    fn table(&self, id: &str, relation: Relation) -> Bound {
        let builder = &self.sql.builder;
        Bound {
            scope: Scope::new(id, &builder.columns_of(&relation), builder.columns()),
            relation,
            tables: 1,
        }
    }

    fn scan(&mut self, node: &Node) -> Result<Bound, Fault> {
        let (id, name) = (&node.entry.id.0, node.entry.table.as_deref().unwrap_or_default());
        let table = self.catalog.table(name.trim()).map_err(|error| Fault::in_field("table", error))?;
        let relation = self.sql.builder.scan(table, id);
        let bound = self.table(id, relation);
        Ok(Bound { relation: self.filter(node, bound.relation, &bound.scope)?, ..bound })
    }

    fn filter(&mut self, node: &Node, input: Relation, scope: &Scope) -> Result<Relation, Fault> {
        let terms = self.sql.conditions(texts(&node.entry.filter), scope).map_err(in_sql("filter"))?;
        Ok(if terms.is_empty() { input } else { self.sql.builder.filter(input, Expr::all(terms)) })
    }

    fn union(&mut self, id: &str, inputs: Vec<Bound>) -> Result<Bound, Fault> {
        let operands =
            inputs.into_iter().map(|input| (input.relation, input.scope.columns().collect())).collect();
        let union =
            self.sql.builder.union(operands, false).map_err(|error| Fault::in_field("inputs", error))?;
        Ok(self.table(id, union))
    }

    fn join(&mut self, node: &Node, mut inputs: Vec<Bound>) -> Result<Bound, Fault> {
        let tables = inputs.iter().map(|input| input.tables).sum();
        Limit::JOINED_TABLES.check(tables).map_err(|error| Fault::in_field("id", error))?;
        let Bound { mut relation, mut scope, .. } = inputs.remove(0);
        let left_width = scope.width();
        let first_right = inputs.iter().flat_map(|input| input.scope.columns()).min();
        let mut others = Vec::new();
        for input in inputs {
            scope.append(input.scope, self.sql.builder.columns());
            others.push(input.relation);
        }
        let mut on = self.sql.conditions(texts(&node.entry.on), &scope).map_err(in_sql("on"))?;
        if node.op == Op::HashJoin && node.kind != JoinKind::Cross && !has_key(&on, first_right) {
            let error = ReadError::new("a hash join needs an equality between its two sides");
            let help = "add one, or make the node a `join`, which can be a nested loop".to_owned();
            return Err(Fault::in_field("on", error.with_help(help)));
        }
        while !others.is_empty() {
            let mut spec = JoinSpec::new(node.kind).hint(node.hint).straight(node.op == Op::HashJoin);
            if others.len() == 1 {
                spec = on.drain(..).fold(spec, JoinSpec::on);
            }
            let joined = self.sql.builder.join(relation, others.remove(0), spec);
            relation = joined
                .map_err(|error| Fault::in_field(if node.hint.is_some() { "hint" } else { "on" }, error))?;
        }
        scope.keep_output_of(node.kind, left_width);
        scope.also_call(&node.entry.id.0);
        Ok(Bound { relation, scope, tables })
    }
}

/// Whether a condition equates the two sides of a join. The right side's columns were made last.
fn has_key(on: &[Expr], first_right: Option<Column>) -> bool {
    let side =
        |expr: &Expr| expr.columns().into_iter().map(|c| Some(c) >= first_right).all_equal_value().ok();
    on.iter().flat_map(|condition| factor_common_conjuncts(condition).conjuncts()).any(|term| {
        let Some((a, Comparison::Eq | Comparison::NotDistinct, b)) = term.as_comparison() else {
            return false;
        };
        side(a).zip(side(b)).is_some_and(|(a, b)| a != b)
    })
}

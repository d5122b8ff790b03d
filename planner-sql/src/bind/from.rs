//! The `FROM` clause: tables and views, joined from left to right.

use std::ops::Range;

use planner_core::expr::{Expr, Function};
use planner_core::plan::JoinKind;
use planner_core::query::{JoinSpec, Relation};
use planner_core::{Column, Limit};
use recursive::recursive;
use sqlparser::ast::{self, Ident, JoinConstraint, JoinOperator, TableFactor};

use super::Binder;
use super::block::{Block, Rows};
use super::clause::Clause;
use super::context::Context;
use super::query::{Env, Role};
use super::scope::Scope;
use crate::error::{At, Result, SqlError, refuse};

/// What a `FROM` clause yields.
pub(super) struct Source {
    pub(super) relation: Relation,
    pub(super) rows: Rows,
}

/// A `FROM` clause, as far as it is bound.
pub(super) struct FromClause<'a> {
    pub(super) scope: Scope,
    env: Env<'a>,
    /// Whether the block has `STRAIGHT_JOIN`.
    straight: bool,
    /// The index of its first column.
    pub(super) first_input: usize,
    /// The terms of inner joins' conditions that name an outer query. They count as part of `WHERE`.
    pub(super) correlated: Vec<Expr>,
    pub(super) outer_mention: Option<Range<usize>>,
}

impl<'a> FromClause<'a> {
    pub(super) fn new(env: Env<'a>, straight: bool, first_input: usize) -> Self {
        Self {
            scope: Scope::default(),
            env,
            straight,
            first_input,
            correlated: Vec::new(),
            outer_mention: None,
        }
    }
}

impl Binder<'_> {
    /// As in Impala, a comma binds as tightly as `JOIN`, so an `ON` can name every table before it.
    pub(super) fn from(&mut self, items: &[ast::TableWithJoins], from: &mut FromClause) -> Result<Source> {
        let mut joined: Option<Source> = None;
        for item in items {
            let mut left = match joined {
                None => self.table(&item.relation, from)?,
                Some(left) => {
                    self.join(left, &item.relation, JoinKind::Inner, &JoinConstraint::None, from)?
                }
            };
            for join in &item.joins {
                let (kind, constraint) = kind_of(join)?;
                left = self.join(left, &join.relation, kind, constraint, from)?;
            }
            joined = Some(left);
        }
        Ok(joined.unwrap_or_else(|| Source { relation: self.builder.single_row(), rows: Rows::One }))
    }

    fn join(
        &mut self,
        left: Source,
        table: &TableFactor,
        kind: JoinKind,
        constraint: &JoinConstraint,
        from: &mut FromClause,
    ) -> Result<Source> {
        if let Some(place) = from.outer_mention.as_ref().filter(|_| kind.keeps_right()) {
            return Err(SqlError::unsupported(&format!("a correlated condition below a {kind}"), place));
        }
        let left_width = from.scope.width();
        let right = self.table(table, from)?;
        Limit::JOINED_TABLES.check(from.scope.table_count()).at(table)?;
        let mut spec = JoinSpec::new(kind).hint(self.session.hints.of(table)).straight(from.straight);
        match constraint {
            JoinConstraint::None if matches!(kind, JoinKind::Inner | JoinKind::Cross) => {}
            JoinConstraint::None => {
                return Err(
                    SqlError::new(format!("this {kind} has no condition"), table).help("add ON or USING")
                );
            }
            JoinConstraint::On(condition) => {
                spec = self.on(condition, kind, from)?.into_iter().fold(spec, JoinSpec::on)
            }
            JoinConstraint::Using(names) => {
                for name in names.iter().flat_map(|name| name.0.last()?.as_ident()) {
                    spec = spec.on(self.using(name, kind, &mut from.scope, left_width)?);
                }
            }
            JoinConstraint::Natural | JoinConstraint::UsingAlias(..) => {
                let error = SqlError::unsupported("a NATURAL JOIN, or a USING with an alias,", table);
                return Err(error.help("write `JOIN … USING (columns)`"));
            }
        }
        from.scope.keep_output_of(kind, left_width);
        Ok(Source {
            relation: self.builder.join(left.relation, right.relation, spec).at(table)?,
            rows: Rows::Any,
        })
    }

    fn on(&mut self, condition: &ast::Expr, kind: JoinKind, from: &mut FromClause) -> Result<Vec<Expr>> {
        let mut context = Context::new(self, &from.scope, from.env, from.first_input);
        let clause = if kind == JoinKind::Inner { Clause::InnerOn } else { Clause::Other("ON") };
        let mut terms = vec![context.within(clause, |context| context.boolean(condition))?];
        from.correlated.extend(context.take_correlation(&mut terms).into_iter().flat_map(|it| it.terms));
        from.outer_mention = from.outer_mention.take().or(context.found.outer_mention);
        Ok(terms)
    }

    fn using(&mut self, name: &Ident, kind: JoinKind, scope: &mut Scope, left_width: usize) -> Result<Expr> {
        let [(left_at, left), (right_at, right)] = scope.pair(name, left_width, self.builder.columns())?;
        match kind {
            JoinKind::FullOuter => {
                let either = Expr::call(Function::named("coalesce"), vec![left.clone(), right.clone()]);
                scope.merge(left_at, right_at, either.at(name)?);
            }
            _ if kind.keeps_right() => scope.merge(right_at, left_at, right.clone()),
            _ => scope.merge(left_at, right_at, left.clone()),
        }
        left.equals(right).at(name)
    }

    /// Binds one item of `FROM` and adds its columns to the scope.
    #[recursive]
    fn table(&mut self, table: &TableFactor, from: &mut FromClause) -> Result<Source> {
        let (scope, env) = (&mut from.scope, Env { role: Role::View, ..from.env });
        match table {
            TableFactor::Table {
                name, alias, args, with_hints, version, with_ordinality, sample, ..
            } => {
                let unsupported = [
                    (args.is_some() || *with_ordinality, "a table function"),
                    (!with_hints.is_empty(), "a table hint in WITH (…)"),
                    (version.is_some(), "time travel"),
                    (sample.is_some(), "TABLESAMPLE"),
                ];
                refuse(&unsupported, name)?;
                self.named_table(name, alias.as_ref(), scope, env)
            }
            TableFactor::Derived { lateral, subquery, alias, sample } => {
                refuse(&[(*lateral, "LATERAL"), (sample.is_some(), "TABLESAMPLE")], table)?;
                let block = self.query(subquery, env)?;
                self.add_view(block, None, alias.as_ref(), scope)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let mut inner = FromClause::new(env, from.straight, from.first_input);
                let source = self.from(std::slice::from_ref(table_with_joins), &mut inner)?;
                let inner = inner.scope;
                if alias.is_none() {
                    scope.append(inner, self.builder.columns());
                    return Ok(source);
                }
                let items = inner
                    .merged_columns()
                    .map(|(column, value)| self.item_named_after(column, value.clone()));
                self.add_view(
                    Block::plain(source.relation, source.rows, items.collect()),
                    None,
                    alias.as_ref(),
                    scope,
                )
            }
            _ => {
                Err(SqlError::unsupported("this kind of table", table)
                    .help("name a table, or write a subquery"))
            }
        }
    }

    pub(super) fn add_view(
        &mut self,
        mut block: Block,
        name: Option<&Ident>,
        alias: Option<&ast::TableAlias>,
        scope: &mut Scope,
    ) -> Result<Source> {
        if let Some(alias) = alias {
            block = block.renamed(alias.columns.iter().map(|column| &column.name), &alias.name)?;
        }
        let (relation, columns) = self.project(block.relation, &block.items);
        self.add_columns(None, alias.map(|alias| &alias.name).or(name), &columns, scope)?;
        Ok(Source { relation, rows: block.rows })
    }

    pub(super) fn add_columns(
        &mut self,
        database: Option<&str>,
        name: Option<&Ident>,
        columns: &[Column],
        scope: &mut Scope,
    ) -> Result<()> {
        if let Some(name) = name.filter(|name| scope.has_table(database, &name.value)) {
            let error =
                SqlError::new(format!("this FROM clause has two tables called `{}`", name.value), name);
            return Err(error.help("give each an alias of its own"));
        }
        scope.add(database, name.map_or("", |name| &name.value), columns, self.builder.columns());
        Ok(())
    }
}

fn kind_of(join: &ast::Join) -> Result<(JoinKind, &JoinConstraint)> {
    use JoinOperator::*;
    Ok(match &join.join_operator {
        Join(on) | Inner(on) => (JoinKind::Inner, on),
        CrossJoin(on) => (JoinKind::Cross, on),
        Left(on) | LeftOuter(on) => (JoinKind::LeftOuter, on),
        Right(on) | RightOuter(on) => (JoinKind::RightOuter, on),
        FullOuter(on) => (JoinKind::FullOuter, on),
        Semi(on) | LeftSemi(on) => (JoinKind::LeftSemi, on),
        RightSemi(on) => (JoinKind::RightSemi, on),
        Anti(on) | LeftAnti(on) => (JoinKind::LeftAnti, on),
        RightAnti(on) => (JoinKind::RightAnti, on),
        StraightJoin(_) => {
            let error = SqlError::unsupported("STRAIGHT_JOIN between two tables", &join.relation);
            return Err(error.help("write `SELECT STRAIGHT_JOIN … FROM a JOIN b`"));
        }
        _ => return Err(SqlError::unsupported("this kind of join", &join.relation)),
    })
}

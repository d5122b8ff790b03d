//! The `FROM` clause: tables and views, joined from left to right.

use std::ops::Range;

use planner_core::expr::{Comparison, Expr, Function};
use planner_core::internal::same_name;
use planner_core::plan::{JoinKind, JoinMode};
use planner_core::query::{JoinSpec, Relation};
use planner_core::{Column, Limit};
use recursive::recursive;
use sqlparser::ast::{self, Ident, JoinConstraint, JoinOperator, TableFactor};

use super::block::{Block, Rows};
use super::clause::Clause;
use super::context::Context;
use super::lateral::TableCall;
use super::query::{Env, Outer, Role};
use super::scope::Scope;
use super::{Binder, BoundTable};
use crate::dialect::UsingColumns;
use crate::error::{At, Result, SqlError, refuse};
use crate::parse::{Locate, Mark, no_effect};

/// What a `FROM` clause yields.
pub(super) struct Source {
    pub(super) relation: Relation,
    pub(super) rows: Rows,
}

/// A `FROM` clause, as far as it is bound.
pub(super) struct FromClause<'a> {
    pub(super) scope: Scope,
    pub(super) env: Env<'a>,
    /// Whether the block has `STRAIGHT_JOIN`.
    straight: bool,
    /// The index of its first column.
    pub(super) first_input: usize,
    /// The terms of inner joins' conditions that name an outer query. They count as part of `WHERE`.
    pub(super) correlated: Vec<Expr>,
    pub(super) outer_mention: Option<Range<usize>>,
    pub(super) tables: Vec<BoundTable>,
    /// The hints after its `SELECT`, and the names in those that a join has taken.
    pub(super) hints: &'a [Mark],
    hinted: Vec<&'a str>,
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
            tables: Vec::new(),
            hints: &[],
            hinted: Vec::new(),
        }
    }

    /// The mode that a hint after `SELECT` gives to a table, if a join can have it.
    fn hint_for(&mut self, table: &TableFactor, is_allowed: impl Fn(JoinMode) -> bool) -> Option<JoinMode> {
        let called = match table {
            TableFactor::Table { alias: Some(alias), .. }
            | TableFactor::Derived { alias: Some(alias), .. } => &alias.name,
            TableFactor::Table { name, .. } => name.0.last()?.as_ident()?,
            _ => return None,
        };
        let hints = self.hints.iter().filter_map(|mark| match mark {
            Mark::Named(mode, name) if same_name(name, &called.value) && is_allowed(*mode) => {
                Some((*mode, name))
            }
            _ => None,
        });
        // As in Spark, a broadcast wins.
        let (mode, name) = hints.min_by_key(|(mode, _)| *mode != JoinMode::Broadcast)?;
        self.hinted.push(name);
        Some(mode)
    }
}

impl Binder<'_> {
    /// In Impala and Spark a comma binds as tightly as `JOIN`, so an `ON` can name every table before it.
    pub(super) fn from(&mut self, items: &[ast::TableWithJoins], from: &mut FromClause) -> Result<Source> {
        let mut joined: Option<Source> = None;
        for item in items {
            let (left, mut joins) = (joined.take(), &item.joins[..]);
            let tells_apart = |join| {
                kind_of(join).is_ok_and(|(kind, on)| {
                    kind.keeps_right() || !matches!(on, JoinConstraint::On(_) | JoinConstraint::None)
                })
            };
            let mut first = &item.relation;
            let nested;
            if left.is_some() && item.joins.iter().any(tells_apart) {
                self.differs("a comma before a RIGHT or FULL JOIN, or a USING", |rules| {
                    rules.join_binds_first
                });
                if self.rules().join_binds_first {
                    nested =
                        TableFactor::NestedJoin { table_with_joins: Box::new(item.clone()), alias: None };
                    (first, joins) = (&nested, &[]);
                }
            }
            let mut left = match left {
                None => self.table(first, from)?,
                Some(left) => self.join(
                    left,
                    first,
                    (JoinKind::Inner, &JoinConstraint::None),
                    &items[0].relation,
                    from,
                )?,
            };
            for join in joins {
                left = self.join(left, &join.relation, kind_of(join)?, &items[0].relation, from)?;
            }
            joined = Some(left);
        }
        Ok(joined.unwrap_or_else(|| Source { relation: self.builder.single_row(), rows: Rows::One }))
    }

    /// Accounts for the hints after a `SELECT` that no join has taken.
    pub(super) fn note_hints(&mut self, from: &FromClause, role: Role) {
        for mark in from.hints {
            match mark {
                Mark::Named(_, name) if !from.hinted.contains(&&**name) => {
                    self.builder.warn(no_effect(
                        name,
                        "no join of its SELECT can build a table of that name in that mode",
                    ));
                }
                Mark::Layout(hint) if role == Role::Result => {
                    self.builder.provenance().hints.push(hint.clone())
                }
                Mark::Layout(hint) => {
                    self.builder.warn(no_effect(hint, "the planner follows only hints on joins"))
                }
                _ => {}
            }
        }
    }

    /// Joins `table` to `left`, whose first table is `first`.
    fn join(
        &mut self,
        left: Source,
        table: &TableFactor,
        (kind, constraint): (JoinKind, &JoinConstraint),
        first: &TableFactor,
        from: &mut FromClause,
    ) -> Result<Source> {
        if let Some(place) = from.outer_mention.as_ref().filter(|_| kind.keeps_right()) {
            return Err(SqlError::unsupported(&format!("a correlated condition below a {kind}"), place));
        }
        let left_width = from.scope.width();
        if let Some(call) = TableCall::of(table)
            && let Some(bound) = self.lateral_call(call, from)?
        {
            let source = self.lateral(left, call, bound, kind, from)?;
            let on = self.condition(table, (JoinKind::Cross, constraint), left_width, from)?;
            let on = Expr::all(on.into_iter().filter(|term| *term != Expr::literal(true)));
            if on == Expr::literal(true)
                && matches!(kind, JoinKind::Inner | JoinKind::Cross | JoinKind::LeftOuter)
            {
                return Ok(source);
            } else if kind != JoinKind::Inner {
                self.approximate("this join with a table function");
            }
            return Ok(Source { relation: self.builder.filter(source.relation, on), ..source });
        }
        let (right, correlation) = match table {
            TableFactor::Derived { lateral: true, subquery, alias, .. } => {
                self.lateral_query(subquery, alias.as_ref(), from)?
            }
            _ => (self.table(table, from)?, Vec::new()),
        };
        Limit::JOINED_TABLES.check(from.scope.table_count()).at(table)?;
        let marks = self.session.marks.of(table);
        let is_allowed =
            |mode| if mode == JoinMode::Broadcast { !kind.keeps_right() } else { kind != JoinKind::Cross };
        let hint = marks.iter().find_map(|mark| if let Mark::Join(mode) = mark { Some(*mode) } else { None });
        let mut spec = JoinSpec::new(kind)
            .hint(hint.or_else(|| from.hint_for(table, is_allowed)))
            .straight(from.straight);
        if from.tables.len() == 2 && matches!(kind, JoinKind::Inner | JoinKind::Cross) {
            spec = spec.left_hint(from.hint_for(first, is_allowed));
        }
        let on = self.condition(table, (kind, constraint), left_width, from)?;
        spec = on.into_iter().chain(correlation).fold(spec, JoinSpec::on);
        from.scope.keep_output_of(kind, left_width);
        Ok(Source {
            relation: self.builder.join(left.relation, right.relation, spec).at(table)?,
            rows: Rows::Any,
        })
    }

    /// The terms of a join's `ON`, `USING` or `NATURAL`, where the right table starts at `left_width`.
    fn condition(
        &mut self,
        table: &TableFactor,
        (kind, constraint): (JoinKind, &JoinConstraint),
        left_width: usize,
        from: &mut FromClause,
    ) -> Result<Vec<Expr>> {
        let names: Vec<Ident> = match constraint {
            JoinConstraint::None
                if matches!(kind, JoinKind::Inner | JoinKind::Cross) || !self.rules().is_modelled =>
            {
                Vec::new()
            }
            JoinConstraint::None => {
                return Err(
                    SqlError::new(format!("this {kind} has no condition"), table).help("add ON or USING")
                );
            }
            JoinConstraint::On(condition) => return self.on(condition, kind, from),
            JoinConstraint::Using(names) => {
                names.iter().flat_map(|name| name.0.last()?.as_ident().cloned()).collect()
            }
            JoinConstraint::Natural => from
                .scope
                .shared_names(left_width, self.builder.columns())
                .into_iter()
                .map(Ident::new)
                .collect(),
            JoinConstraint::UsingAlias(..) => {
                return Err(SqlError::unsupported("a USING with an alias", table));
            }
        };
        let (mut terms, mut merged) = (Vec::new(), Vec::new());
        for name in &names {
            if from.scope.has_several(&name.value, left_width, self.builder.columns()) {
                let construct = "a USING whose column the left side has twice";
                self.differs(construct, |rules| rules.is_modelled);
                if !self.rules().is_modelled {
                    self.approximate(construct);
                }
            }
            let [(left_at, left), (right_at, right)] =
                from.scope.pair(name, left_width, self.builder.columns())?;
            let context = Context::new(self, &from.scope, from.env, from.first_input);
            terms.push(context.compare(left.clone(), Comparison::Eq, right.clone()).at(name)?);
            let value = match kind {
                JoinKind::FullOuter => {
                    context.apply(Function::named("coalesce"), vec![left, right]).at(name)?
                }
                _ if kind.keeps_right() => right,
                _ => left,
            };
            let stays_right = !kind.outputs_left()
                || kind == JoinKind::RightOuter && self.rules().using_columns != UsingColumns::InPlace;
            let (kept, gone) =
                if stays_right && kind.keeps_right() { (right_at, left_at) } else { (left_at, right_at) };
            from.scope.merge(kept, gone, value);
            merged.push(kept);
        }
        if self.rules().using_columns == UsingColumns::First {
            from.scope.lead_with(&merged);
        }
        from.tables.last_mut().into_iter().for_each(|table| table.on.extend(terms.iter().cloned()));
        Ok(terms)
    }

    fn on(&mut self, condition: &ast::Expr, kind: JoinKind, from: &mut FromClause) -> Result<Vec<Expr>> {
        let mut context = Context::new(self, &from.scope, from.env, from.first_input);
        let clause = if kind == JoinKind::Inner { Clause::InnerOn } else { Clause::Other("ON") };
        let mut terms = vec![context.within(clause, |context| context.boolean(condition))?];
        from.tables.last_mut().into_iter().for_each(|table| table.on.extend(terms.iter().cloned()));
        from.correlated.extend(context.take_correlation(&mut terms).into_iter().flat_map(|it| it.terms));
        from.outer_mention = from.outer_mention.take().or(context.found.outer_mention);
        Ok(terms)
    }

    /// `LATERAL (query)`, as a view and the conditions on which it is joined.
    fn lateral_query(
        &mut self,
        query: &ast::Query,
        alias: Option<&ast::TableAlias>,
        from: &mut FromClause,
    ) -> Result<(Source, Vec<Expr>)> {
        self.approximate("a LATERAL subquery");
        let (start, outer) =
            (self.builder.columns().len(), Outer { scope: &from.scope, outer: from.env.outer });
        let mut block = self.query(query, Env { outer: Some(&outer), role: Role::Lateral, ..from.env })?;
        if let Some(alias) = alias {
            block =
                block.renamed(alias.columns.iter().map(|column| &column.name), &alias.name, self.rules())?;
        }
        let (join, columns) = self.subquery_view(block, JoinKind::Inner, query);
        self.add_columns(None, alias.map(|alias| &alias.name), &columns, &mut from.scope)?;
        from.tables.push(BoundTable {
            place: query.locate().start,
            columns: start..self.builder.columns().len(),
            on: Vec::new(),
        });
        Ok((Source { relation: join.view, rows: Rows::Any }, join.on))
    }

    /// Binds one item of `FROM` and adds its columns to the scope.
    #[recursive]
    fn table(&mut self, table: &TableFactor, from: &mut FromClause) -> Result<Source> {
        let (start, env) = (self.builder.columns().len(), Env { role: Role::View, ..from.env });
        let mut inner = FromClause::new(env, from.straight, from.first_input);
        let source = match table {
            _ if let Some(call) = TableCall::of(table) => self.table_function(call, from)?,
            TableFactor::Table { name, alias, with_hints, .. } => {
                refuse(&[(!with_hints.is_empty(), "a table hint in WITH (…)")], name)?;
                self.named_table(name, alias.as_ref(), &mut from.scope, env)?
            }
            TableFactor::Derived { subquery, alias, .. } => {
                let block = self.query(subquery, env)?;
                self.add_view(block, None, alias.as_ref(), &mut from.scope)?
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                inner.hints = from.hints;
                let source = self.from(std::slice::from_ref(table_with_joins), &mut inner)?;
                from.scope.append(inner.scope, self.builder.columns());
                from.hinted.append(&mut inner.hinted);
                source
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let source = self.from(std::slice::from_ref(table_with_joins), &mut inner)?;
                let items = inner
                    .scope
                    .merged_columns()
                    .map(|(column, value)| self.item_named_after(column, value.clone()));
                let block = Block::plain(source.relation, source.rows, items.collect());
                self.add_view(block, None, alias.as_ref(), &mut from.scope)?
            }
            TableFactor::Pivot { table, aggregate_functions, value_column, value_source, alias, .. } => {
                let input = (self.table(table, &mut inner)?, inner);
                let block = self.pivot(input, aggregate_functions, value_column, value_source)?;
                self.add_view(block, None, alias.as_ref(), &mut from.scope)?
            }
            TableFactor::Unpivot { table, value, name, columns, alias, .. } => {
                let input = (self.table(table, &mut inner)?, inner);
                let block = self.unpivot(input, value, name, columns)?;
                self.add_view(block, None, alias.as_ref(), &mut from.scope)?
            }
            _ => {
                return Err(SqlError::unsupported("this kind of table", table)
                    .help("name a table, or write a subquery"));
            }
        };
        from.tables.push(BoundTable {
            place: table.locate().start,
            columns: start..self.builder.columns().len(),
            on: Vec::new(),
        });
        Ok(source)
    }

    pub(super) fn add_view(
        &mut self,
        mut block: Block,
        name: Option<&Ident>,
        alias: Option<&ast::TableAlias>,
        scope: &mut Scope,
    ) -> Result<Source> {
        if let Some(alias) = alias {
            block =
                block.renamed(alias.columns.iter().map(|column| &column.name), &alias.name, self.rules())?;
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
        // Spark takes two tables of one name, as long as no column is ambiguous.
        if let Some(name) =
            name.filter(|name| self.rules().is_modelled && scope.has_table(database, &name.value))
        {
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

//! From syntax trees to a [`Query`]: resolves names, checks types, and turns subqueries into joins.
//!
//! [`Binder`] walks queries and `FROM` clauses. For each `SELECT` a [`context::Context`] binds the
//! expressions and collects what they call for (aggregates, windows, subquery joins), and [`select`]
//! then stacks the operators in SQL's order of evaluation.
//!
//! What the planner does not understand it carries along: [`foreign`] expressions with their text, and
//! [`barriers`] and [`lateral`] functions as opaque clauses. Where it has only a likeness of a construct, it says so
//! in the query's provenance.
//!
//! Columns are numbered in the order in which they are made. So one index tells a block's own columns from
//! those of the queries around it.

mod barriers;
mod block;
mod builder;
mod calls;
mod clause;
mod conditions;
mod context;
mod correlation;
mod definitions;
mod expr;
mod foreign;
mod from;
mod grouping;
mod lateral;
mod literals;
mod membership;
mod names;
mod negation;
mod operators;
mod ordering;
mod pivot;
mod query;
mod scope;
mod select;
mod select_list;
mod set_operations;
mod spelled;
mod stored;
mod subquery;
mod tables;
mod views;
mod windows;

use std::ops::Range;

use planner_core::expr::Expr;
use planner_core::plan::{Warning, WarningCode};
use planner_core::query::{Query, QueryBuilder};
use planner_core::{Catalog, Column, Dialect, Limit};
use rustc_hash::{FxHashMap, FxHashSet};

pub use builder::{SqlBuilder, TextError};
pub use scope::Scope;
pub(crate) use spelled::template;
use stored::Stored;

use crate::dialect::Rules;
use crate::error::{At, Result, SqlError, SqlErrorKind};
use crate::parse::{Locate, Marks, QueryText};
use block::project_output;
use negation::NotPushdown;
use query::{Env, Role};

/// A text, and what the statements before a query have set up.
pub(crate) struct Session<'a> {
    pub(crate) text: &'a str,
    pub(crate) marks: &'a Marks,
    /// The dialect, if the user named one.
    pub(crate) dialect: Option<Dialect>,
    pub(crate) rules: &'static Rules,
    pub(crate) catalog: &'a Catalog,
    pub(crate) database: Option<&'a str>,
    stored: Stored<'a>,
    /// The variables of `DECLARE`.
    pub(crate) declared: Vec<&'a str>,
    /// The byte at which the latest `SET` starts.
    pub(crate) last_assignment: usize,
}

/// What one binding of a `SELECT` made. A view that is used twice is bound twice.
#[derive(Clone, Debug)]
pub(crate) struct BoundSelect {
    /// The byte at which the word `SELECT` starts.
    pub keyword: usize,
    /// The indexes of its columns, and of its subqueries'.
    pub columns: Range<usize>,
    pub tables: Vec<BoundTable>,
    /// The terms of its `WHERE`.
    pub filter: Vec<Expr>,
}

/// An item of a `FROM` clause.
#[derive(Clone, Debug)]
pub(crate) struct BoundTable {
    /// The byte at which its first name or keyword starts.
    pub place: usize,
    pub columns: Range<usize>,
    /// Its `ON` or `USING`.
    pub on: Vec<Expr>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        text: &'a str,
        marks: &'a Marks,
        dialect: Option<Dialect>,
        catalog: &'a Catalog,
    ) -> Self {
        let (rules, stored) = (Rules::of(dialect), Stored::default());
        Self {
            text,
            marks,
            dialect,
            rules,
            catalog,
            database: None,
            stored,
            declared: Vec::new(),
            last_assignment: 0,
        }
    }

    pub(crate) fn bind(&self, text: &QueryText, warnings: &[Warning]) -> Result<(Query, Vec<BoundSelect>)> {
        let mut bound = self.bind_once(text, warnings, NotPushdown::default())?;
        if bound.1.not_pushdown.is_called_for() {
            bound = self.bind_once(text, warnings, NotPushdown::on())?;
        }
        Ok((bound.0, bound.1.selects))
    }

    fn bind_once(
        &self,
        text: &QueryText,
        warnings: &[Warning],
        not_pushdown: NotPushdown,
    ) -> Result<(Query, Progress)> {
        let mut progress = Progress { not_pushdown, texts: text.parts.clone(), ..Progress::default() };
        let mut builder = QueryBuilder::new();
        warnings.iter().for_each(|warning| builder.warn(warning.clone()));
        let mut binder = Binder { session: self, builder: &mut builder, progress: &mut progress };
        text.stands_for.into_iter().for_each(|statement| binder.approximate(statement));
        let block = binder.query(&text.query, Env { database: self.database, ..Env::new(Role::Result) })?;
        binder.check_texts();
        let provenance = builder.provenance();
        (provenance.dialect, provenance.guesses_types) = (self.dialect, !self.rules.is_modelled);
        provenance.output_names = block.items.iter().map(|item| item.typed.clone()).collect();
        let (root, output) = project_output(&mut builder, block.relation, block.items);
        Ok((builder.finish_with(root, output).at(&*text.query)?, progress))
    }
}

/// Binds one statement.
struct Binder<'a> {
    session: &'a Session<'a>,
    builder: &'a mut QueryBuilder,
    progress: &'a mut Progress,
}

/// What binding has met so far.
#[derive(Debug, Default)]
struct Progress {
    /// Terms and columns bound. A view counts each time that it is used.
    work: usize,
    nesting: usize,
    expression_depth: usize,
    not_pushdown: NotPushdown,
    selects: Vec<BoundSelect>,
    /// The bytes of the query, and of the stored views that it uses.
    texts: Vec<Range<usize>>,
    /// The first bytes of the variables that the query will be written with.
    kept_variables: FxHashSet<usize>,
    /// The names of views' columns in the user's letter case, where plans show another.
    typed_names: FxHashMap<Column, String>,
    /// The calls so far that may give another value each time.
    volatile_calls: usize,
}

impl<'a> Binder<'a> {
    fn rules(&self) -> &'static Rules {
        self.session.rules
    }

    fn warn(&mut self, code: WarningCode, message: impl Into<String>) {
        self.builder.warn(Warning::new(code, message));
    }

    /// Counts terms towards their limit.
    fn spend(&mut self, terms: usize, place: &impl Locate) -> Result<()> {
        self.progress.work += terms;
        Limit::TERMS.check(self.progress.work).at(place)
    }

    /// Notes that the query now has only a likeness of a construct. It can be planned, but not written.
    fn approximate(&mut self, what: &str) {
        self.builder.provenance().approximation.get_or_insert_with(|| what.to_owned());
    }

    /// Refuses what a modelled engine refuses. Any other may accept it, so it is approximated.
    fn tolerate(&mut self, refusal: SqlError, what: &str) -> Result<()> {
        if self.rules().is_modelled || refusal.kind != SqlErrorKind::Unsupported {
            return Err(refusal);
        }
        self.approximate(what);
        Ok(())
    }

    /// Notes a construct for the dialects whose `rule` is not ours, unless the user said which one is meant.
    fn differs<T: PartialEq>(&mut self, construct: &str, rule: impl Fn(&Rules) -> T) {
        let ours = rule(self.rules());
        for other in
            Rules::ALL.into_iter().filter(|other| self.session.dialect.is_none() && rule(other) != ours)
        {
            let differences = &mut self.builder.provenance().differences;
            if !differences.iter().any(|(dialect, known)| *dialect == other.dialect && known == construct) {
                differences.push((other.dialect, construct.to_owned()));
            }
        }
    }

    /// The user's own text of something, which will be written as it is, variables and all.
    fn source(&mut self, place: &impl Locate) -> &'a str {
        let bytes = place.locate();
        self.progress
            .kept_variables
            .extend(self.session.marks.mentions(&bytes).iter().map(|it| it.span.start));
        self.session.text.get(bytes).unwrap_or_default()
    }

    fn has_variables(&self, place: &impl Locate) -> bool {
        !self.session.marks.mentions(&place.locate()).is_empty()
    }

    /// Accounts for what was taken out of the tokens, and for every variable.
    fn check_texts(&mut self) {
        let Session { marks, text, .. } = self.session;
        for bytes in std::mem::take(&mut self.progress.texts) {
            marks.approximation(&bytes).into_iter().for_each(|what| self.approximate(what));
            for mention in marks.mentions(&bytes) {
                self.builder.provenance().has_variables = true;
                if !self.progress.kept_variables.contains(&mention.span.start) {
                    self.approximate(&format!("`{:.60}` in this place", &text[mention.span.clone()]));
                }
                if let Some(name) = &mention.unset {
                    let message = format!(
                        "the variable `{name:.60}` has no value, so estimates guess; give one with -d NAME=VALUE"
                    );
                    self.warn(WarningCode::Ignored, message);
                }
            }
        }
    }
}

//! The expressions that the planner does not understand. Each keeps its text, around operands that are bound as usual.

use planner_core::DataType;
use planner_core::expr::{Effect, Expr, Function, Piece};
use planner_core::plan::WarningCode;
use sqlparser::ast::{self, AccessExpr, Ident, Subscript};

use super::context::Context;
use super::spelled::Form;
use crate::error::{At, Result, SqlError};
use crate::parse::around_variables;

impl Context<'_, '_> {
    pub(super) fn foreign(&mut self, whole: &ast::Expr) -> Result<Expr> {
        use ast::Expr as E;
        let not = |negated: &bool| if *negated { "NOT " } else { "" };
        let is_modelled = self.binder.rules().is_modelled;
        let (form, data_type) = match whole {
            E::Interval(interval) => return self.interval(interval),
            E::Lambda(lambda) => {
                return self
                    .lambda(lambda)
                    .and_then(|form| form.call(Function::Opaque, DataType::Unknown, Effect::None).at(whole));
            }
            E::CompoundFieldAccess { root, access_chain } => return self.access(whole, root, access_chain),
            E::JsonAccess { value, path } => (
                Form::default().slot(Piece::Qualified, self.expr(value)?).text(&path.to_string()),
                DataType::String,
            ),
            E::Tuple(members) if !is_modelled => {
                (Form::new("(").list(self.exprs(members)?).text(")"), DataType::Opaque)
            }
            E::Tuple(_) => return Err(SqlError::new("expected one value, but this is a list", whole)),
            E::Array(ast::Array { elem, named }) => (
                Form::new(if *named { "ARRAY[" } else { "[" }).list(self.exprs(elem)?).text("]"),
                DataType::Opaque,
            ),
            E::Dictionary(fields) => {
                let mut form = Form::new("{");
                for (at, field) in fields.iter().enumerate() {
                    form = form
                        .comma(at)
                        .text(self.binder.source(&field.key))
                        .text(": ")
                        .argument(self.expr(&field.value)?);
                }
                (form.text("}"), DataType::Opaque)
            }
            E::Map(map) => {
                let mut form = Form::new("MAP {");
                for (at, entry) in map.entries.iter().enumerate() {
                    form = form
                        .comma(at)
                        .operand(self.expr(&entry.key)?)
                        .text(": ")
                        .argument(self.expr(&entry.value)?);
                }
                (form.text("}"), DataType::Opaque)
            }
            E::Named { expr, name } => (
                Form::default().argument(self.expr(expr)?).text(" AS ").text(self.binder.source(name)),
                DataType::Unknown,
            ),
            E::SimilarTo { .. } if is_modelled => {
                return Err(SqlError::unsupported("SIMILAR TO", whole).help("use REGEXP"));
            }
            E::SimilarTo { negated, expr, pattern, escape_char: None } => (
                Form::infix(self.expr(expr)?, &format!("{}SIMILAR TO", not(negated)), self.expr(pattern)?),
                DataType::Boolean,
            ),
            E::AtTimeZone { timestamp, time_zone } => (
                Form::infix(self.expr(timestamp)?, "AT TIME ZONE", self.expr(time_zone)?),
                DataType::Timestamp,
            ),
            E::Collate { expr, collation } => {
                // It changes how every operator above compares, which no copy or key may lose.
                self.binder.approximate("COLLATE");
                (
                    Form::default().operand(self.expr(expr)?).text(&format!(" COLLATE {collation}")).loose(),
                    DataType::String,
                )
            }
            E::AnyOp { left, compare_op, right, .. } | E::AllOp { left, compare_op, right } => {
                let quantifier = if matches!(whole, E::AnyOp { .. }) { "ANY" } else { "ALL" };
                let form =
                    Form::default().operand(self.expr(left)?).text(&format!(" {compare_op} {quantifier} ("));
                (form.argument(self.expr(right)?).text(")").loose(), DataType::Boolean)
            }
            E::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                let form = Form::new("OVERLAY(")
                    .argument(self.expr(expr)?)
                    .text(" PLACING ")
                    .argument(self.expr(overlay_what)?);
                let mut form = form.text(" FROM ").argument(self.expr(overlay_from)?);
                if let Some(length) = overlay_for {
                    form = form.text(" FOR ").argument(self.expr(length)?);
                }
                (form.text(")"), DataType::String)
            }
            _ => return Err(SqlError::unsupported("this kind of expression", whole)),
        };
        form.opaque(data_type).at(whole)
    }

    fn lambda(&mut self, lambda: &ast::LambdaFunction) -> Result<Form> {
        let names: Vec<&str> =
            lambda.params.iter().map(|parameter| self.binder.source(&parameter.name)).collect();
        let head = match (&lambda.syntax, names.join(", ")) {
            (ast::LambdaSyntax::Arrow, list) if names.len() == 1 => format!("{list} -> "),
            (ast::LambdaSyntax::Arrow, list) => format!("({list}) -> "),
            (_, list) => format!("lambda {list}: "),
        };
        let before = self.parameters.len();
        self.parameters.extend(lambda.params.iter().map(|parameter| parameter.name.value.clone()));
        let body = self.expr(&lambda.body);
        self.parameters.truncate(before);
        Ok(Form::new(&head).slot(Piece::Qualified, body?))
    }

    /// `t.items[1].price`, whose first names are those of a column.
    fn access(&mut self, whole: &ast::Expr, root: &ast::Expr, mut chain: &[AccessExpr]) -> Result<Expr> {
        let mut value = match root {
            ast::Expr::Identifier(first) => {
                let mut path = vec![first.clone()];
                while let [AccessExpr::Dot(ast::Expr::Identifier(name)), rest @ ..] = chain {
                    path.push(name.clone());
                    chain = rest;
                }
                // `db.udf(x)`.
                if let [AccessExpr::Dot(ast::Expr::Function(function)), rest @ ..] = chain
                    && !self.is_column(&path)
                {
                    path.extend(function.name.0.iter().filter_map(|part| part.as_ident().cloned()));
                    chain = rest;
                    self.function(&ast::Function { name: path.into(), ..function.clone() })?
                } else {
                    self.column(&path)?
                }
            }
            _ => self.expr(root)?,
        };
        for step in chain {
            let form = Form::default().slot(Piece::Qualified, value);
            let form = match step {
                AccessExpr::Dot(ast::Expr::Identifier(field)) => {
                    form.text(".").text(self.binder.source(field))
                }
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    form.text("[").argument(self.expr(index)?).text("]")
                }
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride }) => {
                    let bounds =
                        [lower_bound, upper_bound].into_iter().chain(Some(stride).filter(|it| it.is_some()));
                    let mut form = form;
                    for (at, bound) in bounds.enumerate() {
                        form = self
                            .exprs(bound)?
                            .into_iter()
                            .fold(form.text(if at == 0 { "[" } else { ":" }), Form::operand);
                    }
                    form.text("]")
                }
                AccessExpr::Dot(_) => {
                    return Err(SqlError::unsupported("a call in the form `value.function()`", whole));
                }
            };
            value = form.opaque(DataType::Unknown).at(whole)?;
        }
        Ok(value)
    }

    /// `value.a.b`.
    pub(super) fn fields(&mut self, value: Expr, fields: &[Ident]) -> Result<Expr> {
        fields.iter().try_fold(value, |value, field| {
            let form =
                Form::default().slot(Piece::Qualified, value).text(".").text(self.binder.source(field));
            form.call(Function::Opaque, DataType::Unknown, Effect::None).at(field)
        })
    }

    /// A name that is no column: a variable, a lambda's parameter, or a function that needs no parentheses.
    pub(super) fn bare_name(&mut self, name: &Ident) -> Result<Expr> {
        let mut form = Form::new(self.binder.source(name));
        form.spelling.is_operator = around_variables(&name.value).is_some();
        form.opaque(DataType::Unknown).at(name)
    }

    pub(super) fn is_bare_name(&self, name: &Ident) -> bool {
        const NAMES: [&str; 9] = [
            "current_catalog",
            "current_role",
            "current_schema",
            "current_user",
            "default",
            "session_user",
            "user",
            "input__file__name",
            "sysdate",
        ];
        let is_meant = |known: &&str| known.eq_ignore_ascii_case(&name.value);
        let session = self.binder.session;
        self.binder.has_variables(name) && around_variables(&name.value).is_some()
            || session.declared.iter().any(is_meant)
            || !session.rules.is_modelled && name.quote_style.is_none() && NAMES.iter().any(is_meant)
    }

    /// A variable that is a whole condition or select item may stand for any text, such as `a OR b`.
    pub(super) fn note_fragment(&mut self, expr: &ast::Expr) {
        if matches!(expr, ast::Expr::Identifier(name) if self.binder.has_variables(name)) {
            self.binder.approximate("a variable that is a whole condition or select item");
        }
    }

    /// What the planner does not support, such as a subquery that cannot be made a join, is left out of the plan, where
    /// the engine may run it all the same.
    pub(super) fn or_unplanned(
        &mut self,
        place: &ast::Expr,
        bind: impl FnOnce(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let (nesting, joins) =
            (self.binder.progress.nesting, (self.found.early_joins.len(), self.found.late_joins.len()));
        let refusal = match bind(self) {
            Err(refusal) => refusal,
            bound => return bound,
        };
        let message = format!("the plan leaves out an expression: {refusal}");
        self.binder.tolerate(refusal, "an expression that the plan leaves out")?;
        self.binder.warn(WarningCode::Ignored, message);
        self.binder.progress.nesting = nesting;
        self.found.early_joins.truncate(joins.0);
        self.found.late_joins.truncate(joins.1);
        Form::new("(…)").opaque(DataType::Unknown).at(place)
    }
}

//! Calls of scalar and aggregate functions.

use planner_core::expr::{AggregateCall, Effect, Expr, Function, TimeUnit};
use planner_core::plan::WarningCode;
use planner_core::{DataType, Value};
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments};

use super::clause::Clause;
use super::context::Context;
use super::grouping::over_keys;
use super::operators::{self, call, case, named};
use super::select_list::own_name;
use super::spelled::{Form, coerced, standard, template};
use crate::dialect::{FunctionKind, Rules};
use crate::error::{At, Result, SqlError};
use crate::parse::{Locate, is_unit};

/// A call, with the parts of it that decide how it is bound.
pub(super) struct Call<'a> {
    pub(super) name: String,
    list: &'a [FunctionArg],
    clauses: &'a [FunctionArgumentClause],
    is_distinct: bool,
    pub(super) ignores_nulls: bool,
    pub(super) written: &'a ast::Function,
}

impl<'a> Call<'a> {
    fn of(written: &'a ast::Function) -> Result<Self> {
        let parts = written.name.0.iter().filter_map(|part| part.as_ident());
        let name = itertools::join(parts.map(|part| &part.value), ".").to_lowercase();
        let (list, clauses, is_distinct) = match &written.args {
            FunctionArguments::None => (&[][..], &[][..], false),
            FunctionArguments::Subquery(query) => {
                return Err(SqlError::unsupported("an array of a subquery", &**query));
            }
            FunctionArguments::List(list) => (
                &list.args[..],
                &list.clauses[..],
                list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct),
            ),
        };
        let ignore = ast::NullTreatment::IgnoreNulls;
        let ignores_nulls = written.null_treatment == Some(ignore)
            || clauses.contains(&FunctionArgumentClause::IgnoreOrRespectNulls(ignore));
        Ok(Self { name, list, clauses, is_distinct, ignores_nulls, written })
    }

    /// Whether it has nothing but a name and expressions, or is `count(*)`.
    fn is_plain(&self) -> bool {
        let is_plain = |arg: &FunctionArg| match arg {
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => {
                self.name == "count" && self.list.len() == 1 && !self.is_distinct
            }
            other => expr_of(other).is_some(),
        };
        let has_order =
            self.clauses.iter().any(|it| !matches!(it, FunctionArgumentClause::IgnoreOrRespectNulls(_)));
        self.list.iter().all(is_plain)
            && !has_order
            && self.written.within_group.is_empty()
            && (self.written.over.is_some() || !self.ignores_nulls)
    }

    fn args(&self) -> impl Iterator<Item = &'a ast::Expr> + use<'a> {
        self.list.iter().filter_map(expr_of)
    }
}

pub(super) fn expr_of(arg: &FunctionArg) -> Option<&ast::Expr> {
    if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = arg { Some(expr) } else { None }
}

impl Context<'_, '_> {
    /// Where no engine is named, the text may be meant for any of them.
    pub(super) fn kind_of(&self, name: &str) -> Option<FunctionKind> {
        let rules = self.binder.rules();
        let foreign =
            || Rules::ALL.into_iter().filter(|_| rules.is_modelled).find_map(|other| other.function(name));
        rules.function(name).or_else(foreign)
    }

    pub(super) fn function(&mut self, written: &ast::Function) -> Result<Expr> {
        let (call, place) = (Call::of(written)?, &written.name);
        if let Some(window) = &written.over {
            return self.window_function(&call, window);
        }
        let is_modelled = self.binder.rules().is_modelled;
        let aggregates = call.is_distinct || written.filter.is_some() || !written.within_group.is_empty();
        if aggregates
            || AggregateCall::is_aggregate(&call.name)
            || !is_modelled && self.kind_of(&call.name) == Some(FunctionKind::Aggregate)
        {
            return self.aggregate_function(&call);
        }
        match (&*call.name, &call.args().collect::<Vec<_>>()[..]) {
            ("extract", [moment, field]) => match self.expr(field)?.as_value() {
                Some(Value::Text(field)) => extract(field, self.expr(moment)?).at(place),
                _ => Err(SqlError::new("expected a unit, such as 'year'", field)),
            },
            ("date_add" | "adddate" | "date_sub" | "subdate", [moment, ast::Expr::Interval(interval)])
                if is_modelled =>
            {
                self.add_interval(moment, interval, call.name.contains("sub"))
            }
            ("isnull", [operand]) => operators::is_null(self.expr(operand)?).at(place),
            (
                "rank" | "dense_rank" | "row_number" | "percent_rank" | "cume_dist" | "ntile" | "lag"
                | "lead" | "first_value" | "last_value" | "nth_value",
                _,
            ) => {
                Err(SqlError::new(format!("{} needs a window", call.name), place)
                    .help("add OVER (ORDER BY …)"))
            }
            ("rollup" | "cube", _) => {
                Err(SqlError::unsupported("ROLLUP or CUBE anywhere but directly in GROUP BY", place)
                    .help("list the sets in GROUPING SETS"))
            }
            ("columns", _) => Err(SqlError::unsupported("COLUMNS(…)", place).help("list the columns")),
            _ => self.plain_function(&call),
        }
    }

    /// A scalar function. An unknown one is an aggregate if its name or its arguments say so.
    fn plain_function(&mut self, call: &Call) -> Result<Expr> {
        let (place, rules) = (&call.written.name, self.binder.rules());
        let dropped_before = self.found.dropped_columns_named;
        let mut form = self.form(call)?;
        let is_cut = matches!(&*call.name, "substr" | "substring" | "left" | "concat");
        if let Some(text) = form
            .args
            .first_mut()
            .filter(|it| is_cut && !it.data_type().is_text() && self.has_guessed_type(it))
        {
            *text = coerced(text.clone(), DataType::String).at(place)?;
        }
        let typed = named(&call.name, form.args.clone());
        let is_typed = typed.as_ref().is_ok_and(|it| it.data_type() != DataType::Unknown)
            || !is_unknown(&call.name, form.args.len());
        let is_usual = call.is_plain()
            && call.written.args != FunctionArguments::None
            && !self.binder.has_variables(place);
        if call.name == "concat" {
            self.binder.differs("`concat` of a NULL", |rules| rules.concat_skips_nulls);
        }
        if rules.is_modelled && is_typed {
            self.binder.progress.volatile_calls +=
                usize::from(typed.as_ref().is_ok_and(|it| !it.is_deterministic()));
            return typed
                .map(|value| if is_usual { value } else { value.spelled(standard(form.spelling)) })
                .at(place);
        }
        let kind = self.kind_of(&call.name);
        if rules.is_modelled || kind.is_none() {
            self.warn_of_unknown(&call.name);
        }
        let guess = typed.as_ref().map_or(DataType::Unknown, Expr::data_type);
        let (data_type, effect) = match kind {
            Some(FunctionKind::Scalar(_)) if rules.is_modelled => (guess, Effect::None),
            Some(FunctionKind::Scalar(listed)) if is_total(&call.name) => {
                (if is_typed { guess } else { listed }, Effect::None)
            }
            Some(FunctionKind::Scalar(DataType::Unknown)) => (guess, Effect::MayFail),
            Some(FunctionKind::Scalar(listed)) => (listed, Effect::MayFail),
            Some(FunctionKind::Volatile) => (guess, Effect::Volatile),
            Some(FunctionKind::Generator) => (DataType::Unknown, Effect::Generates),
            Some(FunctionKind::Aggregate) | None => (guess, Effect::Unknown),
        };
        self.binder.progress.volatile_calls += usize::from(effect >= Effect::Unknown);
        let means_other = call.name == "concat" && rules.concat_skips_nulls || !call.is_plain();
        let function = if means_other { Function::Opaque } else { Function::named(&call.name) };
        // The name of an unknown function may count in its letter case.
        let value = match is_usual && !means_other && kind.is_some() {
            true => Expr::foreign_call(function, form.args, data_type, effect),
            false => form.call(function, data_type, effect),
        };
        let value = value.at(place)?;
        let is_aggregate = kind == Some(FunctionKind::Aggregate)
            || effect == Effect::Unknown
                && (self.found.dropped_columns_named > dropped_before || self.is_ungrouped(&value));
        if is_aggregate && self.clause.follows_aggregation() {
            return self.aggregate_function(call);
        }
        Ok(value.folded().unwrap_or(value))
    }

    /// A call's text and its operands, without `OVER`.
    fn form(&mut self, call: &Call) -> Result<Form> {
        let (written, place) = (call.written, &call.written.name);
        let name = if self.kind_of(&call.name).is_some() { &call.name } else { self.binder.source(place) };
        if written.args == FunctionArguments::None {
            return Ok(Form::new(name));
        }
        let mut form = Form::new(name).text(if call.is_distinct { "(DISTINCT " } else { "(" });
        for (at, arg) in call.list.iter().enumerate() {
            form = form.comma(at);
            let value = match arg {
                FunctionArg::Unnamed(value) => value,
                FunctionArg::Named { name, arg, operator } => {
                    form = form.text(self.binder.source(name)).text(&format!(" {operator} "));
                    arg
                }
                FunctionArg::ExprNamed { .. } => {
                    return Err(SqlError::unsupported("this kind of argument", place));
                }
            };
            form = match value {
                FunctionArgExpr::Expr(ast::Expr::Identifier(unit))
                    if at == 0 && self.is_unit_of(call, unit) =>
                {
                    form.argument(self.bare_name(unit)?)
                }
                FunctionArgExpr::Expr(expr) => self.argument(form, &call.name, expr)?,
                FunctionArgExpr::Wildcard if call.name == "count" && !call.is_distinct => form.text("*"),
                star => self.star_argument(form, &call.name, star, place)?,
            };
        }
        for clause in call.clauses {
            form = match clause {
                FunctionArgumentClause::IgnoreOrRespectNulls(_) if written.over.is_some() => form,
                FunctionArgumentClause::IgnoreOrRespectNulls(nulls) => form.text(&format!(" {nulls}")),
                FunctionArgumentClause::OrderBy(keys) => self.order(form.text(" "), keys)?,
                _ => {
                    return Err(SqlError::unsupported(
                        "this clause among the arguments of a function",
                        place,
                    ));
                }
            };
        }
        form = form.text(")");
        if !written.within_group.is_empty() {
            form = self.order(form.text(" WITHIN GROUP ("), &written.within_group)?.text(")");
        }
        if let Some(filter) = &written.filter {
            form = form.text(" FILTER (WHERE ").argument(self.boolean(filter)?).text(")");
        }
        Ok(written
            .null_treatment
            .iter()
            .filter(|_| written.over.is_none())
            .fold(form, |form, it| form.text(&format!(" {it}"))))
    }

    /// Whether a first argument is the `day` of `datediff(day, a, b)`.
    fn is_unit_of(&self, call: &Call, word: &ast::Ident) -> bool {
        let is_about_time = call.name.starts_with("date") || call.name.starts_with("time");
        let is_column = call.list.len() != 3 && self.is_column(std::slice::from_ref(word));
        is_about_time && word.quote_style.is_none() && is_unit(&word.value) && !is_column
    }

    /// A function that makes a struct names its fields after the columns, which may have other names when written.
    fn argument(&mut self, form: Form, function: &str, expr: &ast::Expr) -> Result<Form> {
        let value = self.expr(expr)?;
        let Some(name) = own_name(expr) else { return Ok(form.argument(value)) };
        Ok(self.field(form, function, self.binder.session.text.get(name.locate()).unwrap_or_default(), value))
    }

    fn field(&mut self, form: Form, function: &str, name: &str, value: Expr) -> Form {
        match function {
            "struct" => form.argument(value).text(" AS ").text(name),
            "struct_pack" if !form.ends_with(":= ") => form.text(name).text(" := ").argument(value),
            "arrays_zip" | "struct_insert" => {
                self.binder.approximate("a function that names fields after columns");
                form.argument(value)
            }
            _ => form.argument(value),
        }
    }

    /// `hash(*)` or `struct(t.*)`, as the list of the columns.
    fn star_argument(
        &mut self,
        mut form: Form,
        function: &str,
        star: &FunctionArgExpr,
        place: &ast::ObjectName,
    ) -> Result<Form> {
        let table = match star {
            FunctionArgExpr::Wildcard if !self.binder.rules().is_modelled => None,
            FunctionArgExpr::QualifiedWildcard(table) if !self.binder.rules().is_modelled => Some(table),
            _ => return Err(SqlError::new(format!("{function} cannot take `*`"), place)),
        };
        for (at, item) in self.star(table)?.into_iter().enumerate() {
            form = self.field(
                form.comma(at),
                function,
                &format!("`{}`", item.typed.replace('`', "``")),
                item.value,
            );
        }
        Ok(form)
    }

    /// Adds `ORDER BY` and its keys.
    fn order(&mut self, form: Form, keys: &[ast::OrderByExpr]) -> Result<Form> {
        keys.iter().enumerate().try_fold(form.text("ORDER BY "), |form, (at, key)| {
            Ok(form.comma(at).argument(self.expr(&key.expr)?).text(&key.options.to_string()))
        })
    }

    /// Whether a call of an unknown function is valid in this block only as an aggregate.
    fn is_ungrouped(&self, value: &Expr) -> bool {
        let keys = &self.found.grouping.keys;
        let is_in =
            |key: &Expr| key.replace(&mut |part| (part == value).then(|| Expr::literal(true))) != *key;
        (!keys.list.is_empty() || self.found.is_aggregation)
            && self.first_input(&over_keys(value, keys)).is_some()
            && !keys.list.iter().any(|key| is_in(&key.value))
    }

    fn warn_of_unknown(&mut self, name: &str) {
        let message =
            format!("unknown function `{name}`: its result type and its effect on rows are guesses");
        self.binder.warn(WarningCode::UnknownFunction, message);
    }

    fn aggregate_function(&mut self, call: &Call) -> Result<Expr> {
        let place = &call.written.name;
        if !self.clause.follows_aggregation() {
            let error = self.clause.forbids("an aggregate function", place);
            return Err(if self.clause == Clause::Where {
                error.help("move the condition to HAVING")
            } else {
                error
            });
        }
        let mut bound = self.within(Clause::AggregateArgument, |context| context.aggregate_call(call))?;
        // The planner's model has no steps for DISTINCT in grouping sets. The rows are the same without it.
        if bound.distinct && self.found.grouping.sets.len() > 1 {
            let form = Form::new(&format!("{}(DISTINCT ", bound.name)).list(bound.args.clone()).text(")");
            (bound.distinct, bound.spelling) = (false, bound.spelling.or(Some(form.spelling.into())));
        }
        self.grouping_or_aggregate(bound, place)
    }

    pub(super) fn grouping_or_aggregate(
        &mut self,
        bound: AggregateCall,
        place: &impl Locate,
    ) -> Result<Expr> {
        if bound.is_grouping() {
            let grouping = &self.found.grouping;
            if grouping.sets.is_empty() || bound.args.iter().any(|arg| grouping.keys.get(arg).is_none()) {
                return Err(SqlError::new(format!("{} takes only keys of GROUP BY", bound.name), place));
            }
            if self.binder.rules().is_modelled
                && matches!(&grouping.sets[..], [only] if only.len() == grouping.keys.list.len())
            {
                return call(Function::Cast(bound.data_type), vec![Expr::literal(0)]).at(place);
            }
        }
        Ok(self.define_aggregate(bound))
    }

    pub(super) fn define_aggregate(&mut self, call: AggregateCall) -> Expr {
        self.found.aggregates.column(call, |call| self.binder.builder.define_aggregate("", call)).into()
    }

    /// The function and its arguments. For Impala, `FILTER` becomes a `CASE` that hides the other rows.
    pub(super) fn aggregate_call(&mut self, call: &Call) -> Result<AggregateCall> {
        let (place, is_modelled) = (&call.written.name, self.binder.rules().is_modelled);
        let Form { spelling, mut args } = self.form(call)?;
        let hides_rows = is_modelled && call.is_plain() && AggregateCall::is_aggregate(&call.name);
        if let Some(filter) = args.pop_if(|_| hides_rows && call.written.filter.is_some()) {
            let first = if args.is_empty() { Expr::literal(1) } else { args.remove(0) };
            args.insert(0, case(vec![filter, first]).at(place)?);
        }
        for arg in args.iter_mut().filter(|arg| !arg.is_constant()) {
            *arg = self.regroup(arg, place);
        }
        let is_usual = hides_rows
            || call.is_plain() && call.written.filter.is_none() && self.kind_of(&call.name).is_some();
        let own = if is_usual { &args[..] } else { &args[..call.args().count().min(args.len())] };
        let new = if call.is_distinct { AggregateCall::new_distinct } else { AggregateCall::new };
        let mut bound = match new(&call.name, own.to_vec()) {
            Ok(bound) if is_usual => bound,
            Err(error) if is_modelled && is_usual => return Err(SqlError::of(&error, place)),
            typed => {
                let mut bound = typed.or_else(|_| new("", args.clone())).at(place)?;
                (bound.name, bound.args) = (call.name.as_str().into(), args);
                bound.spelling = (!is_usual).then(|| spelling.into());
                bound
            }
        };
        let knows_arguments =
            bound.args.iter().all(|arg| !matches!(arg.data_type(), DataType::Unknown | DataType::Opaque));
        if bound.data_type == DataType::Unknown
            && knows_arguments
            && (is_modelled || self.kind_of(&call.name).is_none())
        {
            self.warn_of_unknown(&call.name);
        }
        // A list is wider than a number.
        if !is_modelled && matches!(&*call.name, "collect_list" | "collect_set" | "array_agg" | "list") {
            bound.data_type = DataType::Opaque;
        }
        Ok(bound)
    }

    /// The functions that the standard writes with keywords, such as `EXTRACT(year FROM day)`.
    pub(super) fn function_with_keywords(&mut self, whole: &ast::Expr) -> Result<Expr> {
        use ast::Expr as E;
        let (name, args, text) = match whole {
            E::Extract { field, expr, .. } => {
                let (field, moment) = (field.to_string(), self.expr(expr)?);
                let form = Form::new(&format!("EXTRACT({field} FROM ")).argument(moment.clone()).text(")");
                return match extract(&field, moment) {
                    Ok(value) if self.binder.rules().is_modelled || TimeUnit::from_name(&field).is_some() => {
                        Ok(value)
                    }
                    Err(error) if self.binder.rules().is_modelled => Err(SqlError::of(&error, whole)),
                    _ => form.opaque(DataType::BigInt).at(whole),
                };
            }
            E::Substring { expr, substring_from, substring_for, shorthand, .. } => {
                let start = substring_from.as_ref().map_or(Ok(Expr::literal(1)), |start| self.expr(start))?;
                let mut text = self.expr(expr)?;
                if !text.data_type().is_text() && self.has_guessed_type(&text) {
                    text = coerced(text, DataType::String).at(whole)?;
                }
                let args = [vec![text, start], self.exprs(substring_for.as_deref())?].concat();
                (if *shorthand { "substr" } else { "substring" }, args, None)
            }
            E::Trim { expr, trim_characters: Some(characters), .. } => {
                let args = self.exprs(std::iter::once(&**expr).chain(characters))?;
                return Form::new("trim(").list(args).text(")").opaque(DataType::String).at(whole);
            }
            E::Trim { trim_where, trim_what, expr, .. } => {
                let (name, text) = match trim_where {
                    Some(ast::TrimWhereField::Leading) => ("ltrim", "TRIM(LEADING $2 FROM $1)"),
                    Some(ast::TrimWhereField::Trailing) => ("rtrim", "TRIM(TRAILING $2 FROM $1)"),
                    _ if trim_what.is_some() => ("btrim", "TRIM(BOTH $2 FROM $1)"),
                    _ => ("trim", ""),
                };
                (
                    name,
                    self.exprs(std::iter::once(&**expr).chain(trim_what.as_deref()))?,
                    trim_what.as_ref().map(|_| text),
                )
            }
            E::Position { expr, r#in } => ("instr", self.exprs([&**r#in, expr])?, Some("POSITION(#2 IN #1)")),
            E::Ceil { expr, field } | E::Floor { expr, field } => {
                let mut args = vec![self.expr(expr)?];
                match field {
                    ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime) => {}
                    ast::CeilFloorKind::Scale(digits) => args.push(self.literal(digits, "")?),
                    _ => {
                        return Err(
                            SqlError::unsupported("rounding to a unit of time", whole).help("use date_trunc")
                        );
                    }
                }
                (if matches!(whole, E::Ceil { .. }) { "ceil" } else { "floor" }, args, None)
            }
            _ => return self.foreign(whole),
        };
        let value = named(name, args).at(whole)?;
        Ok(text.into_iter().fold(value, |value, text| value.spelled(standard(template(text)))))
    }
}

fn extract(field: &str, moment: Expr) -> operators::Built {
    match TimeUnit::from_name(field) {
        Some(unit) => call(Function::Extract(unit), vec![moment]),
        None => named("date_part", vec![Expr::literal(&*field.to_lowercase()), moment]),
    }
}

/// Whether a function has a value for all arguments, in every engine.
fn is_total(name: &str) -> bool {
    let names = "coalesce nvl ifnull nullif if lower upper trim ltrim rtrim length concat concat_ws substr substring year \
        month day greatest least current_date current_timestamp now";
    names.split(' ').any(|total| total == name) || name.starts_with("try_")
}

/// Whether the planner has no rule for the type of a function of so many arguments.
fn is_unknown(name: &str, arguments: usize) -> bool {
    let on_nulls = Expr::call(Function::named(name), vec![Expr::literal(Value::Null); arguments]);
    on_nulls.is_ok_and(|call| call.data_type() == DataType::Unknown)
}

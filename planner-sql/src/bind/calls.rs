//! Calls of scalar and aggregate functions.

use planner_core::expr::{AggregateCall, Expr, Function, TimeUnit};
use planner_core::plan::WarningCode;
use planner_core::{DataType, Value};
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments};

use super::clause::Clause;
use super::context::Context;
use super::grouping::over_keys;
use super::literals;
use super::operators::{self, Built, call, case, named};
use crate::error::{At, Result, SqlError, refuse};

/// Aggregate functions of Spark and DuckDB. The planner knows no more of them than that they aggregate.
const FOREIGN_AGGREGATES: &str = "approx_percentile approx_quantile arg_max arg_min array_agg bit_and bit_or bit_xor \
    collect_list collect_set count_if first kurtosis last listagg max_by min_by mode percentile percentile_approx \
    quantile_cont quantile_disc skewness";

/// A call with its syntax checked. `count(*)` has no arguments.
pub(super) struct Call<'a> {
    pub(super) name: String,
    args: Vec<&'a ast::Expr>,
    is_distinct: bool,
    pub(super) ignores_nulls: bool,
    pub(super) written: &'a ast::Function,
}

impl<'a> Call<'a> {
    fn of(written: &'a ast::Function) -> Result<Self> {
        let place = &written.name;
        let parts = place.0.iter().filter_map(|part| part.as_ident());
        let name = itertools::join(parts.map(|part| &part.value), ".").to_lowercase();
        let (mut args, mut is_distinct, mut nulls) = (Vec::new(), false, written.null_treatment);
        refuse(&[(!written.within_group.is_empty(), "WITHIN GROUP")], place)?;
        refuse(&[(matches!(written.args, FunctionArguments::Subquery(_)), "an array")], place)?;
        if let FunctionArguments::List(list) = &written.args {
            is_distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
            for arg in &list.args {
                match arg {
                    FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => args.push(expr),
                    FunctionArg::Unnamed(FunctionArgExpr::Wildcard)
                        if name == "count" && list.args.len() == 1 && !is_distinct => {}
                    _ => {
                        return Err(SqlError::new(
                            format!("{name} cannot take `*` or a named argument"),
                            place,
                        ));
                    }
                }
            }
            for clause in &list.clauses {
                let FunctionArgumentClause::IgnoreOrRespectNulls(treatment) = clause else {
                    return Err(SqlError::unsupported(
                        "ORDER BY or another clause among the arguments of a function",
                        place,
                    ));
                };
                nulls = Some(*treatment);
            }
        }
        Ok(Self {
            name,
            args,
            is_distinct,
            ignores_nulls: nulls == Some(ast::NullTreatment::IgnoreNulls),
            written,
        })
    }
}

impl Context<'_, '_> {
    pub(super) fn function(&mut self, written: &ast::Function) -> Result<Expr> {
        let (call, place) = (Call::of(written)?, &written.name);
        if let Some(window) = &written.over {
            return self.window_function(&call, window);
        }
        refuse(&[(call.ignores_nulls, "IGNORE NULLS without OVER")], place)?;
        if AggregateCall::is_aggregate(&call.name) || call.is_distinct || written.filter.is_some() {
            return self.aggregate_function(&call);
        }
        match (&*call.name, &call.args[..]) {
            ("extract", [moment, field]) => match self.expr(field)?.as_value() {
                Some(Value::Text(field)) => extract(field, self.expr(moment)?).at(place),
                _ => Err(SqlError::new("expected a unit, such as 'year'", field)),
            },
            ("date_add" | "adddate" | "date_sub" | "subdate", [moment, ast::Expr::Interval(interval)]) => {
                self.add_interval(moment, interval, call.name.contains("sub"))
            }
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
            _ => self.plain_function(&call),
        }
    }

    /// A scalar function. An unknown one is an aggregate if its name or its arguments say so.
    fn plain_function(&mut self, call: &Call) -> Result<Expr> {
        let dropped_before = self.found.dropped_columns_named;
        let args = self.exprs(call.args.iter().copied())?;
        let value = named(&call.name, args).at(&call.written.name)?;
        if !is_unknown(&call.name, &value) {
            return Ok(value);
        }
        self.warn_of_unknown(&call.name);
        let is_aggregate = self.found.dropped_columns_named > dropped_before
            || FOREIGN_AGGREGATES.split(' ').any(|name| name == call.name)
            || self.is_ungrouped(&value);
        if is_aggregate && self.clause.follows_aggregation() {
            self.aggregate_function(call)
        } else {
            Ok(value)
        }
    }

    /// Whether a call of an unknown function is valid under `GROUP BY` only as an aggregate.
    fn is_ungrouped(&self, value: &Expr) -> bool {
        let keys = &self.found.grouping.keys;
        let is_in =
            |key: &Expr| key.replace(&mut |part| (part == value).then(|| Expr::literal(true))) != *key;
        !keys.list.is_empty()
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
        let bound = self.within(Clause::AggregateArgument, |context| context.aggregate_call(call))?;
        if bound.is_grouping() {
            let grouping = &self.found.grouping;
            if grouping.sets.is_empty() || bound.args.iter().any(|arg| grouping.keys.get(arg).is_none()) {
                return Err(SqlError::new(format!("{} takes only keys of GROUP BY", call.name), place));
            }
            if matches!(&grouping.sets[..], [only] if only.len() == grouping.keys.list.len()) {
                return operators::call(Function::Cast(bound.data_type), vec![Expr::literal(0)]).at(place);
            }
        }
        Ok(self.define_aggregate(bound))
    }

    pub(super) fn define_aggregate(&mut self, call: AggregateCall) -> Expr {
        self.found.aggregates.column(call, |call| self.binder.builder.define_aggregate("", call)).into()
    }

    /// The function and its arguments. `FILTER` becomes a `CASE` that hides the other rows.
    pub(super) fn aggregate_call(&mut self, call: &Call) -> Result<AggregateCall> {
        let place = &call.written.name;
        let mut args = self.exprs(call.args.iter().copied())?;
        if let Some(filter) = &call.written.filter {
            refuse(&[(!AggregateCall::is_aggregate(&call.name), "FILTER on this function")], place)?;
            let first = if args.is_empty() { Expr::literal(1) } else { args.remove(0) };
            args.insert(0, case(vec![self.boolean(filter)?, first]).at(place)?);
        }
        for arg in args.iter_mut().filter(|arg| !arg.is_constant()) {
            *arg = self.regroup(arg, place);
        }
        let knows_arguments = args.iter().all(|arg| arg.data_type() != DataType::Unknown);
        let new = if call.is_distinct { AggregateCall::new_distinct } else { AggregateCall::new };
        let bound = new(&call.name, args).at(place)?;
        if bound.data_type == DataType::Unknown && knows_arguments {
            self.warn_of_unknown(&call.name);
        }
        Ok(bound)
    }

    /// The functions that the standard writes with keywords, such as `EXTRACT(year FROM day)`.
    pub(super) fn function_with_keywords(&mut self, whole: &ast::Expr) -> Result<Expr> {
        use ast::Expr as E;
        let built = match whole {
            E::Extract { field, expr, .. } => extract(&field.to_string(), self.expr(expr)?),
            E::Substring { expr, substring_from, substring_for, shorthand, .. } => {
                let start = substring_from.as_ref().map_or(Ok(Expr::literal(1)), |start| self.expr(start))?;
                let mut args = vec![self.expr(expr)?, start];
                args.extend(self.exprs(substring_for.as_deref())?);
                named(if *shorthand { "substr" } else { "substring" }, args)
            }
            E::Trim { trim_where, trim_what, expr, trim_characters: None } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    _ if trim_what.is_some() => "btrim",
                    _ => "trim",
                };
                named(name, self.exprs(std::iter::once(&**expr).chain(trim_what.as_deref()))?)
            }
            E::Position { expr, r#in } => named("instr", self.exprs([&**r#in, expr])?),
            E::Ceil { expr, field } | E::Floor { expr, field } => {
                let mut args = vec![self.expr(expr)?];
                match field {
                    ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime) => {}
                    ast::CeilFloorKind::Scale(digits) => args.push(literals::plain(digits, "")?),
                    _ => {
                        return Err(
                            SqlError::unsupported("rounding to a unit of time", whole).help("use date_trunc")
                        );
                    }
                }
                named(if matches!(whole, E::Ceil { .. }) { "ceil" } else { "floor" }, args)
            }
            _ => return Err(refusal(whole)),
        };
        built.at(whole)
    }
}

/// Why an expression has no binding.
fn refusal(expr: &ast::Expr) -> SqlError {
    use ast::Expr as E;
    match expr {
        E::Interval(_) => SqlError::new("an interval can only be added to or taken from a date", expr),
        E::Cast { .. } => SqlError::unsupported("CAST with FORMAT", expr).help("use to_timestamp"),
        E::SimilarTo { .. } => SqlError::unsupported("SIMILAR TO", expr).help("use REGEXP"),
        E::Like { .. } | E::ILike { .. } => {
            SqlError::unsupported("LIKE ANY", expr).help("join the tests with OR")
        }
        E::AtTimeZone { .. } => SqlError::unsupported("AT TIME ZONE", expr).help("use from_utc_timestamp"),
        E::Tuple(_) => SqlError::new("expected one value, but this is a list", expr),
        E::CompoundFieldAccess { .. } | E::Array(_) | E::JsonAccess { .. } => {
            SqlError::unsupported("an array, a map or a struct", expr)
        }
        _ => SqlError::unsupported("this kind of expression", expr),
    }
}

fn extract(field: &str, moment: Expr) -> Built {
    match TimeUnit::from_name(field) {
        Some(unit) => call(Function::Extract(unit), vec![moment]),
        None => named("date_part", vec![Expr::literal(&*field.to_lowercase()), moment]),
    }
}

/// Whether a call has no type because its function is unknown, rather than one in its arguments.
fn is_unknown(name: &str, value: &Expr) -> bool {
    let on_nulls = || Expr::call(Function::named(name), vec![Expr::literal(Value::Null); value.args().len()]);
    value.data_type() == DataType::Unknown
        && on_nulls().is_ok_and(|call| call.data_type() == DataType::Unknown)
}

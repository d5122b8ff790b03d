//! SQL's operators over bound operands, in terms of the planner's functions. Constants are folded.

use planner_core::expr::{Annotation, Arithmetic, Comparison, Effect, Expr, Function, TimeUnit};
use planner_core::{DataType, Origin, QueryError};

use super::context::Context;
use super::spelled::{Form, coerced, standard, template};

/// An expression, or an error that has no place in the text yet.
pub(super) type Built = Result<Expr, QueryError>;

/// A call, or its value if its arguments are literals.
pub(super) fn call(function: Function, args: Vec<Expr>) -> Built {
    Expr::call(function, args).map(|call| call.folded().unwrap_or(call))
}

pub(super) fn named(name: &str, args: Vec<Expr>) -> Built {
    call(Function::named(name), args)
}

pub(super) fn case(args: Vec<Expr>) -> Built {
    call(Function::Case { has_operand: false }, args)
}

pub(super) fn is_null(value: Expr) -> Built {
    call(Function::IsNull { negated: false }, vec![value])
}

pub(super) fn is_not_null(value: Expr) -> Built {
    call(Function::IsNull { negated: true }, vec![value])
}

pub(super) fn not(condition: Expr) -> Built {
    call(Function::Not, vec![condition])
}

pub(super) fn not_if(negated: bool, condition: Expr) -> Built {
    if negated { not(condition) } else { Ok(condition) }
}

/// A condition with `value` in place of NULL. `IS [NOT] TRUE` and `FALSE` are made of it, as every engine has it.
pub(super) fn null_as(value: bool, condition: Expr) -> Built {
    let spelling = standard(template(if value { "#1 IS NOT FALSE" } else { "#1 IS TRUE" }));
    Ok(named("coalesce", vec![condition, Expr::literal(value)])?.spelled(spelling))
}

/// `moment + days` or `moment - days`.
pub(super) fn add_days(moment: Expr, op: Arithmetic, mut days: Expr) -> Built {
    // The other engines have no such sum for a time, and would make a time of a day with an interval.
    let stays = moment.data_type() != DataType::Timestamp;
    let as_written = |call: Expr, text| if stays { call.spelled(standard(template(text))) } else { call };
    if op == Arithmetic::Subtract {
        days = as_written(call(Function::Negate, vec![days])?, "#1");
    }
    let sum = call(Function::AddInterval(TimeUnit::Day), vec![moment, days])?;
    Ok(as_written(sum, if op == Arithmetic::Subtract { "#1 - #2" } else { "#1 + #2" }))
}

impl Context<'_, '_> {
    /// A call of an operator. Where the planner's types do not fit, the engine's may.
    pub(super) fn apply(&self, function: Function, args: Vec<Expr>) -> Built {
        let typed = call(function.clone(), args.clone());
        let is_coerced =
            !self.binder.rules().is_modelled || args.iter().any(|arg| self.has_guessed_type(arg));
        if !is_coerced || !matches!(typed, Err(QueryError::TypeMismatch(..) | QueryError::Invalid { .. })) {
            return typed;
        }
        let (target, result) = match function {
            Function::Like | Function::ILike => (DataType::String, DataType::Boolean),
            // A text is read as whatever it is compared with.
            Function::Compare(_) | Function::In { .. } => {
                let mut types =
                    args.iter().map(Expr::data_type).filter(|it| !it.is_text() && *it != DataType::Null);
                let target = types.next().map(|it| if it.is_integer() { DataType::BigInt } else { it });
                (target.unwrap_or(DataType::Unknown), DataType::Boolean)
            }
            _ => return Expr::foreign_call(function, args, DataType::Unknown, Effect::MayFail),
        };
        let fits = |arg: &Expr| {
            arg.data_type().is_text() == target.is_text() && arg.data_type().common(target).is_some()
        };
        let args = args.into_iter().map(|arg| if fits(&arg) { Ok(arg) } else { coerced(arg, target) });
        Expr::foreign_call(function, args.collect::<Result<_, _>>()?, result, Effect::MayFail)
    }

    /// Whether this is a partition column, whose type a catalog may have guessed from the names of folders.
    pub(super) fn has_guessed_type(&self, value: &Expr) -> bool {
        let columns = self.binder.builder.columns();
        let mut origins =
            std::iter::successors(value.as_column().map(|it| columns.origin(it)), |origin| match origin {
                Origin::View(Expr::Column(source)) | Origin::Key(Expr::Column(source)) => {
                    Some(columns.origin(*source))
                }
                _ => None,
            });
        origins
            .any(|it| matches!(it, Origin::Stored(source, at) if source.table.partition_columns.contains(at)))
    }

    pub(super) fn compare(&self, a: Expr, op: Comparison, b: Expr) -> Built {
        self.apply(Function::Compare(op), vec![a, b])
    }

    pub(super) fn between(&self, value: Expr, low: Expr, high: Expr, negated: bool) -> Built {
        // It must be evaluated once.
        if value.effect() >= Effect::Unknown {
            let form = Form::infix(value, if negated { "NOT BETWEEN" } else { "BETWEEN" }, low);
            return form.text(" AND ").operand(high).opaque(DataType::Boolean);
        }
        if negated {
            let outside = Expr::any([
                self.compare(value.clone(), Comparison::Lt, low)?,
                self.compare(value, Comparison::Gt, high)?,
            ]);
            return Ok(outside.clone().annotated(Annotation::Between(outside)));
        }
        let bounds = [
            self.compare(value.clone(), Comparison::GtEq, low)?,
            self.compare(value, Comparison::LtEq, high)?,
        ];
        let whole = Annotation::Between(Expr::all(bounds.clone()));
        let position = self.binder.progress.work as u32;
        Ok(Expr::all(bounds.map(|bound| bound.annotated(whole.clone()).at_position(position)))
            .annotated(whole))
    }

    /// Also the standard's arithmetic on days. A string column may hold dates, as in Impala's benchmark schemas.
    pub(super) fn arithmetic(&self, a: Expr, op: Arithmetic, b: Expr) -> Built {
        let is_modelled = self.binder.rules().is_modelled;
        let is_day = |value: &Expr| match value.data_type() {
            found if found.is_text() => is_modelled && !value.is_constant(),
            found => found == DataType::Date || found == DataType::Timestamp && is_modelled,
        };
        match (op, a.data_type(), b.data_type()) {
            (Arithmetic::Add | Arithmetic::Subtract, _, days) if is_day(&a) && days.is_integer() => {
                add_days(a, op, b)
            }
            (Arithmetic::Add, days, _) if is_day(&b) && days.is_integer() && is_modelled => {
                add_days(b, op, a)
            }
            (Arithmetic::Subtract, DataType::Date, DataType::Date) => {
                Ok(named("datediff", vec![a, b])?.spelled(standard(template("#1 - #2"))))
            }
            // Engines differ in whether `/` truncates, and in how they write the division that does.
            (Arithmetic::IntegerDivide, ..) if !is_modelled => {
                Ok(self.apply(Function::Arithmetic(op), vec![a, b])?.spelled(template("#1 DIV #2")))
            }
            _ => self.apply(Function::Arithmetic(op), vec![a, b]),
        }
    }

    /// `a || b`, which in Impala is `OR` between conditions.
    pub(super) fn concatenation(&mut self, a: Expr, b: Expr) -> Built {
        let has_condition = a.data_type() == DataType::Boolean || b.data_type() == DataType::Boolean;
        let is_opaque = |it: &Expr| it.data_type() == DataType::Opaque;
        if is_opaque(&a) || is_opaque(&b) {
            return Form::infix(a, "||", b).opaque(DataType::Opaque);
        } else if !self.binder.rules().is_modelled {
            return Ok(named("concat", vec![a, b])?.spelled(template("#1 || #2")));
        } else if has_condition {
            self.binder.differs("`||` between conditions", |rules| rules.is_modelled);
            return call(Function::Or, vec![a, b]);
        }
        let text = |value: Expr| match value.data_type() {
            found if found.is_numeric() || found.is_temporal() => {
                call(Function::Cast(DataType::String), vec![value])
            }
            _ => Ok(value),
        };
        named("concat", vec![text(a)?, text(b)?])
    }
}

//! The result types of operators and functions, by Impala's rules.

use super::{Arithmetic, Expr, Function, TimeUnit};
use crate::error::QueryError;
use crate::types::DataType::{self, *};
use crate::value::Value;

pub(super) fn result_type(function: &Function, args: &[Expr]) -> Result<DataType, QueryError> {
    let expect = |fits: fn(DataType) -> bool, wanted: DataType, args: &[Expr]| {
        let misfit = args.iter().map(Expr::data_type).find(|&found| !fits(found) && !found.is_untyped());
        misfit.map_or(Ok(wanted), |found| {
            Err(QueryError::invalid(
                format!("expected {wanted} but found {found}"),
                format!("cast it to {wanted}"),
            ))
        })
    };
    let is_moment = |found: DataType| found.is_temporal() || found.is_text();
    match (function, args) {
        (Function::And | Function::Or, [_, _]) | (Function::Not, [_]) => {
            expect(|t| t == Boolean, Boolean, args)
        }
        (Function::Compare(_), [_, _]) | (Function::In { .. }, [_, _, ..]) => common(args).map(|_| Boolean),
        (Function::Arithmetic(op), [a, b]) => {
            expect(|t| t.is_numeric() || t == Boolean, Double, args)?;
            Ok(arithmetic(*op, a, b))
        }
        (Function::Negate, [a]) => expect(DataType::is_numeric, Double, args).map(|_| a.data_type()),
        (Function::IsNull { .. }, [_]) => Ok(Boolean),
        (Function::Like | Function::ILike, [_, _]) => {
            expect(DataType::is_text, String, args).map(|_| Boolean)
        }
        (&Function::Case { has_operand }, _) if args.len() >= 2 + usize::from(has_operand) => {
            let (operand, branches) = args.split_at(has_operand.into());
            let tests = branches.chunks_exact(2).map(|pair| &pair[0]);
            match operand {
                [] => tests
                    .cloned()
                    .try_for_each(|test| expect(|t| t == Boolean, Boolean, &[test]).map(drop))?,
                _ => common(operand.iter().chain(tests)).map(drop)?,
            }
            common(branches.chunks(2).filter_map(<[Expr]>::last))
        }
        (Function::Cast(target), [_]) => Ok(*target),
        (Function::AddInterval(unit), [moment, _]) => {
            expect(is_moment, Timestamp, &args[..1])?;
            expect(DataType::is_integer, BigInt, &args[1..])?;
            let keeps_date = !matches!(unit, TimeUnit::Hour | TimeUnit::Minute | TimeUnit::Second);
            Ok(if moment.data_type() == Date && keeps_date { Date } else { Timestamp })
        }
        (Function::Extract(_), [_]) => expect(is_moment, Timestamp, args).map(|_| BigInt),
        (Function::Named(name), _) => scalar_type(name, args),
        (Function::Opaque, _) => Ok(Unknown),
        _ => Err(wrong_count("this operator", args)),
    }
}

fn wrong_count(name: &str, args: &[Expr]) -> QueryError {
    QueryError::invalid(format!("{name} cannot take {} arguments", args.len()), "check the call")
}

fn common<'a>(args: impl IntoIterator<Item = &'a Expr>) -> Result<DataType, QueryError> {
    args.into_iter()
        .map(Expr::data_type)
        .try_fold(Null, |a, b| a.common(b).ok_or(QueryError::TypeMismatch(a, b)))
}

fn arithmetic(op: Arithmetic, left: &Expr, right: &Expr) -> DataType {
    let (a, b) = (left.data_type(), right.data_type());
    let is_decimal = |t| matches!(t, Decimal { .. });
    if [a, b].iter().any(|it| matches!(it, Unknown | Opaque)) {
        return Unknown;
    }
    if op == Arithmetic::IntegerDivide {
        return if a.is_integer() && b.is_integer() { a.max(b) } else { BigInt };
    }
    let multiplies_float = op == Arithmetic::Multiply && (a.is_float() || b.is_float());
    if let (true, Some((p1, s1)), Some((p2, s2))) =
        ((is_decimal(a) || is_decimal(b)) && !multiplies_float, a.as_decimal(), b.as_decimal())
    {
        let scale = match op {
            Arithmetic::Multiply => s1 + s2,
            Arithmetic::Divide => 6.max(s1 + p2 + 1),
            _ => s1.max(s2),
        };
        let precision = match op {
            Arithmetic::Multiply => p1 + p2 + 1,
            Arithmetic::Divide => p1 - s1 + s2 + scale,
            Arithmetic::Remainder => (p1 - s1).min(p2 - s2) + scale,
            _ => (p1 - s1).max(p2 - s2) + scale + 1,
        };
        return DataType::decimal(precision, scale);
    }
    match (op, a.max(b)) {
        (Arithmetic::Divide, _) => Double,
        (Arithmetic::Remainder, wider) => wider,
        (_, Null | Boolean | TinyInt) => SmallInt,
        (_, SmallInt) => Int,
        (_, Int | BigInt) => BigInt,
        _ => Double,
    }
}

/// The built-in scalar functions whose result type does not depend on their arguments.
fn fixed_type(name: &str) -> Option<DataType> {
    Some(match name {
        "concat" | "concat_ws" | "substr" | "substring" | "lower" | "lcase" | "upper" | "ucase" | "trim"
        | "ltrim" | "rtrim" | "btrim" | "lpad" | "rpad" | "left" | "right" | "strleft" | "strright"
        | "replace" | "repeat" | "reverse" | "initcap" | "space" | "translate" | "split_part"
        | "regexp_extract" | "regexp_replace" | "regexp_escape" | "parse_url" | "chr" | "hex" | "unhex"
        | "bin" | "conv" | "base64encode" | "base64decode" | "to_date" | "from_unixtime"
        | "from_timestamp" | "dayname" | "monthname" | "uuid" | "typeof" | "user" | "current_user"
        | "current_database" | "version" | "get_json_object" | "md5" | "sha1" | "sha2" => String,
        "length" | "char_length" | "character_length" | "ascii" | "instr" | "locate" | "find_in_set"
        | "levenshtein" | "year" | "quarter" | "month" | "week" | "weekofyear" | "day" | "dayofmonth"
        | "dayofweek" | "dayofyear" | "hour" | "minute" | "second" | "millisecond" | "datediff"
        | "int_months_between" | "timestamp_cmp" | "date_cmp" | "countset" | "precision" | "scale" => Int,
        "unix_timestamp" | "date_part" | "fnv_hash" | "murmur_hash" | "factorial" | "quotient"
        | "width_bucket" => BigInt,
        "sqrt" | "exp" | "ln" | "log" | "log2" | "log10" | "pow" | "power" | "sin" | "cos" | "tan"
        | "cot" | "asin" | "acos" | "atan" | "atan2" | "sinh" | "cosh" | "tanh" | "degrees" | "radians"
        | "pi" | "e" | "rand" | "random" | "months_between" | "fmod" | "sign" => Double,
        "now" | "current_timestamp" | "utc_timestamp" | "to_timestamp" | "from_utc_timestamp"
        | "to_utc_timestamp" => Timestamp,
        "current_date" => Date,
        "regexp_like" | "is_nan" | "is_inf" | "istrue" | "isfalse" | "isnottrue" | "isnotfalse"
        | "nullvalue" | "nonnullvalue" | "sleep" => Boolean,
        _ => return None,
    })
}

fn scalar_type(name: &str, args: &[Expr]) -> Result<DataType, QueryError> {
    let moment = |arg: &Expr| if arg.data_type() == Date { Date } else { Timestamp };
    let shifts_a_date = |name: &str| {
        let unit = name.strip_suffix("_add").or_else(|| name.strip_suffix("_sub"));
        unit.is_some_and(|unit| unit == "date" || TimeUnit::from_name(unit).is_some())
    };
    Ok(match (name, args) {
        ("coalesce" | "greatest" | "least", [_, ..])
        | ("ifnull" | "isnull" | "nvl" | "nullif" | "mod" | "pmod" | "bitand" | "bitor" | "bitxor", [_, _]) => {
            common(args)?
        }
        ("if" | "nvl2", [_, rest @ ..]) if rest.len() == 2 => common(rest)?,
        ("decode", [_, branches @ ..]) if branches.len() >= 2 => {
            common(branches.chunks(2).filter_map(<[Expr]>::last))?
        }
        ("abs", [a]) if a.data_type().is_integer() => arithmetic(Arithmetic::Add, a, a),
        ("abs" | "positive" | "negative" | "zeroifnull" | "nullifzero" | "bitnot", [a])
        | ("shiftleft" | "shiftright", [a, _]) => a.data_type(),
        ("round" | "dround" | "truncate" | "trunc" | "ceil" | "ceiling" | "floor", [a, digits @ ..])
            if digits.len() <= 1 && (name != "trunc" || a.data_type().is_numeric()) =>
        {
            rounded(a.data_type(), digits.first(), !name.starts_with("trunc"))
        }
        ("date_trunc", [_, a])
        | ("last_day", [a])
        | ("trunc" | "next_day" | "add_months" | "adddate" | "subdate", [a, _]) => moment(a),
        (_, [a, _]) if shifts_a_date(name) => moment(a),
        (
            "coalesce" | "greatest" | "least" | "ifnull" | "isnull" | "nvl" | "nullif" | "if" | "nvl2"
            | "abs" | "round" | "ceil" | "floor" | "zeroifnull" | "mod",
            _,
        ) => return Err(wrong_count(name, args)),
        _ => fixed_type(name).unwrap_or(Unknown),
    })
}

fn rounded(input: DataType, digits: Option<&Expr>, may_carry: bool) -> DataType {
    let Decimal { precision, scale } = input else { return if input == Float { Double } else { input } };
    let (precision, scale) = (i32::from(precision), i32::from(scale));
    let kept = match digits.map(Expr::as_value) {
        None => 0,
        Some(Some(&Value::Integer(digits))) => digits.clamp(0, scale.into()) as i32,
        Some(_) => scale,
    };
    DataType::decimal((precision - scale + kept + i32::from(may_carry && kept < scale)).min(38), kept)
}

pub(super) fn is_aggregate(name: &str) -> bool {
    matches!(
        name,
        "count"
            | "sum"
            | "avg"
            | "min"
            | "max"
            | "ndv"
            | "approx_count_distinct"
            | "appx_median"
            | "median"
            | "any_value"
            | "group_concat"
            | "string_agg"
            | "stddev"
            | "stddev_samp"
            | "stddev_pop"
            | "variance"
            | "variance_samp"
            | "variance_pop"
            | "var_samp"
            | "var_pop"
            | "corr"
            | "covar_samp"
            | "covar_pop"
            | "distinctpc"
            | "distinctpcsa"
            | "grouping"
            | "grouping_id"
            | "bool_and"
            | "bool_or"
    )
}

/// The type of an aggregate or window function.
pub(super) fn aggregate_type(name: &str, args: &[Expr]) -> Result<DataType, QueryError> {
    let types: Vec<DataType> = args.iter().map(Expr::data_type).collect();
    Ok(match (name, &types[..]) {
        ("count" | "grouping_id", _)
        | ("ndv" | "approx_count_distinct" | "distinctpc" | "distinctpcsa" | "ntile", [_, ..])
        | ("rank" | "dense_rank" | "row_number", []) => BigInt,
        ("grouping", [_]) => TinyInt,
        ("grouping", [_, ..]) => BigInt,
        ("sum" | "avg", [Unknown | Opaque]) => Unknown,
        ("sum", &[Decimal { scale, .. }]) => Decimal { precision: 38, scale },
        ("sum", [Float | Double]) => Double,
        ("sum", [Null | Boolean | TinyInt | SmallInt | Int | BigInt]) => BigInt,
        ("avg", &[Decimal { precision, scale }]) => {
            let kept = i32::from(scale.max(6));
            DataType::decimal(i32::from(precision) - i32::from(scale) + kept, kept)
        }
        ("avg", [Timestamp]) => Timestamp,
        ("avg", [input]) if input.is_numeric() || *input == Null => Double,
        ("sum" | "avg", [input]) => {
            return Err(QueryError::invalid(
                format!("{name} needs a number, not {input}"),
                "cast its argument",
            ));
        }
        ("min" | "max", [input]) if input.is_text() => String,
        ("min" | "max" | "appx_median" | "median" | "any_value" | "first_value" | "last_value", [input])
        | ("lag" | "lead" | "nth_value", [input, ..]) => *input,
        ("group_concat" | "string_agg", [_] | [_, _]) => String,
        ("bool_and" | "bool_or", [_]) => Boolean,
        ("percent_rank" | "cume_dist", []) | ("corr" | "covar_samp" | "covar_pop", [_, _]) => Double,
        (_, [_]) if is_aggregate(name) && (name.starts_with("stddev") || name.starts_with("var")) => Double,
        _ if is_aggregate(name) => return Err(wrong_count(name, args)),
        _ => Unknown,
    })
}

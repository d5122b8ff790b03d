//! Impala's functions on the other engines.
//!
//! A call is translated where the engine has no function of that name for those arguments. Any other call
//! is written as it was, and so means what it would in the original query.

use itertools::Itertools;
use planner_core::DataType;
use planner_core::expr::{AggregateCall, Expr, TimeUnit};

use super::Dialect;
use super::error::Result;
use super::expr::{COMPARED, LOOSEST, Printer, TIGHTEST};

pub(super) fn scalar(printer: &Printer, name: &str, args: &[Expr]) -> Result<String> {
    let dialect = printer.dialect;
    // DuckDB's `concat` skips NULLs. Impala's and `||`, which is bound to the same function, do not.
    if dialect == Dialect::DuckDb && name == "concat" && !args.is_empty() {
        let parts: Vec<String> = args.iter().map(|arg| printer.expr(arg, TIGHTEST)).try_collect()?;
        return Ok(format!("({})", parts.join(" || ")));
    }
    if let (Some((sign, unit)), [moment, count]) = (date_shift(dialect, name), args) {
        let (moment, count) =
            (printer.moment(moment, DataType::Timestamp, COMPARED)?, printer.expr(count, TIGHTEST)?);
        return Ok(format!("({moment} {sign} {count} * INTERVAL 1 {})", unit.name()));
    }
    // Spark takes no flags as an argument. This form is what `IREGEXP` is bound to.
    if let (Dialect::Spark, "regexp_like", [_, _, flags]) = (dialect, name, args)
        && *flags == Expr::literal("i")
    {
        return fill(printer, "regexp_like($1, concat('(?i)', $2))", args);
    }
    match template(dialect, name, args.len()) {
        Some(template) => fill(printer, template, args),
        None => Ok(format!("{}({})", dialect.function_name(name), printer.list(args)?)),
    }
}

/// The sign and the unit of a function like `days_add`.
fn date_shift(dialect: Dialect, name: &str) -> Option<(char, TimeUnit)> {
    match (dialect, name) {
        (Dialect::Impala, _) => None,
        (_, "adddate") | (Dialect::DuckDb, "date_add") => Some(('+', TimeUnit::Day)),
        (_, "subdate") | (Dialect::DuckDb, "date_sub") => Some(('-', TimeUnit::Day)),
        (Dialect::DuckDb, "add_months") => Some(('+', TimeUnit::Month)),
        _ => match name.rsplit_once('_')? {
            (unit, "add") => Some(('+', TimeUnit::from_name(unit)?)),
            (unit, "sub") => Some(('-', TimeUnit::from_name(unit)?)),
            _ => None,
        },
    }
}

/// `$1` is the first argument, `#1` the same as an operand, and `@1` the same as a date or a time.
fn template(dialect: Dialect, name: &str, arguments: usize) -> Option<&'static str> {
    use Dialect::{DuckDb, Impala};
    Some(match (dialect, name, arguments) {
        (Impala, ..) => return None,
        (_, "zeroifnull", 1) => "coalesce($1, 0)",
        (_, "nullifzero", 1) => "nullif($1, 0)",
        (_, "isnull" | "nvl", 2) => "coalesce($1, $2)",
        (_, "nullvalue", 1) => "(#1 IS NULL)",
        (_, "nonnullvalue", 1) => "(#1 IS NOT NULL)",
        (_, "istrue", 1) => "(#1 IS TRUE)",
        (_, "isfalse", 1) => "(#1 IS FALSE)",
        (_, "isnottrue", 1) => "(#1 IS NOT TRUE)",
        (_, "isnotfalse", 1) => "(#1 IS NOT FALSE)",
        (_, "strleft", 2) => "left($1, $2)",
        (_, "strright", 2) => "right($1, $2)",
        (_, "dround", 1) => "round($1)",
        (_, "dround", 2) => "round($1, $2)",
        (_, "is_nan", 1) => "isnan($1)",
        (_, "bitand", 2) => "(#1 & #2)",
        (_, "bitor", 2) => "(#1 | #2)",
        (_, "bitnot", 1) => "(~ #1)",
        (DuckDb, "bitxor", 2) => "xor($1, $2)",
        (_, "bitxor", 2) => "(#1 ^ #2)",
        (DuckDb, "shiftleft", 2) => "(#1 << #2)",
        (DuckDb, "shiftright", 2) => "(#1 >> #2)",
        (DuckDb, "nvl2", 3) => "if(#1 IS NOT NULL, $2, $3)",
        (DuckDb, "rand", 0) => "random()",
        (DuckDb, "btrim", 1) => "trim($1)",
        (DuckDb, "btrim", 2) => "trim($1, $2)",
        (DuckDb, "locate", 2) => "instr($2, $1)",
        (DuckDb, "truncate", 1) => "trunc($1)",
        (DuckDb, "truncate", 2) => "trunc($1, $2)",
        (DuckDb, "regexp_like", 2) => "regexp_matches($1, $2)",
        (DuckDb, "regexp_like", 3) => "regexp_matches($1, $2, $3)",
        (DuckDb, "datediff", 2) => "date_diff('day', @2, @1)",
        (DuckDb, "to_date", 1) => "strftime(@1, '%Y-%m-%d')",
        (DuckDb, "year", 1) => "year(@1)",
        (DuckDb, "quarter", 1) => "quarter(@1)",
        (DuckDb, "month", 1) => "month(@1)",
        (DuckDb, "day" | "dayofmonth", 1) => "day(@1)",
        (DuckDb, "current_timestamp", 0) => "now()",
        _ => return None,
    })
}

fn fill(printer: &Printer, template: &str, args: &[Expr]) -> Result<String> {
    let (mut text, mut characters) = (String::new(), template.chars());
    while let Some(character) = characters.next() {
        let position = "$#@".contains(character).then(|| characters.next()?.to_digit(10)).flatten();
        match (character, position.and_then(|position| args.get(position as usize - 1))) {
            ('$', Some(arg)) => text += &printer.expr(arg, LOOSEST)?,
            ('#', Some(arg)) => text += &printer.expr(arg, TIGHTEST)?,
            (_, Some(arg)) => text += &printer.moment(arg, DataType::Timestamp, LOOSEST)?,
            (_, None) => text.push(character),
        }
    }
    Ok(text)
}

/// The name and the arguments of an aggregate or window function.
pub(super) fn aggregate(printer: &Printer, call: &AggregateCall) -> Result<(String, String)> {
    use Dialect::{DuckDb, Impala, Spark};
    let args = printer.list(&call.args)?;
    let (name, args) = match (printer.dialect, &*call.name, call.args.len()) {
        (_, "count", 0) => ("count", "*".to_owned()),
        (Impala, "approx_count_distinct", _) => ("ndv", args),
        (Impala, "string_agg", _) => ("group_concat", args),
        (Impala, name, _) => (name, args),
        (DuckDb, "count", 2..) => {
            let tests = call.args.iter().map(|arg| Ok(printer.expr(arg, COMPARED)? + " IS NOT NULL"));
            (
                "count",
                format!("CASE WHEN {} THEN ({args}) END", tests.collect::<Result<Vec<_>>>()?.join(" AND ")),
            )
        }
        (_, "ndv" | "distinctpc" | "distinctpcsa", 1) => ("approx_count_distinct", args),
        (DuckDb, "appx_median", _) => ("approx_quantile", args + ", 0.5"),
        (Spark, "appx_median", _) => ("percentile_approx", args + ", 0.5"),
        (Spark, "group_concat", 1) => ("string_agg", args + ", ', '"),
        (Spark, "group_concat", _) => ("string_agg", args),
        (_, "variance_samp", _) => ("var_samp", args),
        (_, "variance_pop", _) => ("var_pop", args),
        (_, name, _) => (name, args),
    };
    Ok((printer.dialect.function_name(name), args))
}

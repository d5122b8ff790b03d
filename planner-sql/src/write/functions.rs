//! Impala's functions on the other engines.
//!
//! A call that was read as Impala's is translated where the engine has no function of that name for those arguments.
//! Any other call is written as it was, and so means what it would in the original query.

use itertools::Itertools;
use planner_core::DataType;
use planner_core::expr::{AggregateCall, Expr, TimeUnit};

use super::error::Result;
use super::expr::{COMPARED, LOOSEST, Printer, TIGHTEST};

impl Printer<'_> {
    pub(super) fn scalar(&self, name: &str, args: &[Expr]) -> Result<String> {
        let shift = name.rsplit_once('_').and_then(|(unit, verb)| Some((TimeUnit::from_name(unit)?, verb)));
        match (name, args, shift) {
            _ if !self.translates() => {}
            // Impala's `concat`, and `||`, which is bound to it, give NULL for a NULL.
            ("concat", [_, ..], _) if self.rules.concat_skips_nulls => {
                let parts: Vec<String> = args.iter().map(|arg| self.expr(arg, TIGHTEST)).try_collect()?;
                return Ok(format!("({})", parts.join(" || ")));
            }
            // `days_add` and its like.
            (_, [_, _], Some((unit, verb @ ("add" | "sub")))) if !self.rules.is_modelled => {
                let sign = if verb == "add" { '+' } else { '-' };
                return self.fill(&format!("(@1 {sign} #2 * INTERVAL 1 {})", unit.name()), args, "");
            }
            ("regexp_like", [text, pattern, flags], _) if *flags == Expr::literal("i") => {
                if let Some(template) = self.translation("iregexp", 2) {
                    return self.fill(template, &[text.clone(), pattern.clone()], "");
                }
            }
            _ => {}
        }
        self.translated(name, args, "")
    }

    /// An aggregate or window function.
    pub(super) fn aggregate(&self, call: &AggregateCall) -> Result<String> {
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        match (&call.spelling, &*call.name, call.args.len()) {
            (Some(spelling), ..) => self.spelled(spelling, &call.args),
            (_, "count", 0) => Ok("count(*)".to_owned()),
            // Impala and Spark count the rows in which no argument is NULL.
            (_, "count", 2..) if self.translates() && self.rules.double_quotes_are_names => {
                let tests = call.args.iter().map(|arg| Ok(self.expr(arg, COMPARED)? + " IS NOT NULL"));
                let tests = tests.collect::<Result<Vec<_>>>()?.join(" AND ");
                Ok(format!("count({distinct}CASE WHEN {tests} THEN ({}) END)", self.list(&call.args)?))
            }
            (_, name, _) => self.translated(name, &call.args, distinct),
        }
    }

    fn translated(&self, name: &str, args: &[Expr], distinct: &str) -> Result<String> {
        match self.translation(name, args.len()) {
            Some(template) => self.fill(template, args, distinct),
            None => Ok(format!("{}({distinct}{})", self.rules.function_name(name), self.list(args)?)),
        }
    }

    fn translation(&self, name: &str, arguments: usize) -> Option<&'static str> {
        let mut all = self.rules.writing.translations.iter().filter(|_| self.translates()).copied().flatten();
        let found = all.find(|(names, count, _)| {
            count.is_none_or(|it| it == arguments) && names.split(' ').contains(&name)
        });
        found.map(|&(.., template)| template)
    }

    /// A template of the dialects' table. `distinct` goes before the list of all arguments.
    fn fill(&self, template: &str, args: &[Expr], distinct: &str) -> Result<String> {
        let (mut text, mut characters) = (String::new(), template.chars());
        while let Some(character) = characters.next() {
            let Some(which) = "$#@".contains(character).then(|| characters.next()).flatten() else {
                text.push(character);
                continue;
            };
            text +=
                &match (character, which.to_digit(10).and_then(|position| args.get(position as usize - 1))) {
                    (_, None) => format!("{distinct}{}", self.list(args)?),
                    ('$', Some(arg)) => self.expr(arg, LOOSEST)?,
                    ('#', Some(arg)) => self.expr(arg, TIGHTEST)?,
                    (_, Some(arg)) => self.moment(arg, DataType::Timestamp, COMPARED)?,
                };
        }
        Ok(text)
    }
}

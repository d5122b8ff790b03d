//! Writes the expressions of one block in a dialect.

use std::cell::Cell;

use itertools::Itertools;
use planner_core::expr::{
    Arithmetic, Expr, FrameBound, Function, Literal, Piece, SortKey, Spelling, TimeUnit, WindowCall,
};
use planner_core::query::Provenance;
use planner_core::{Column, DataType, Value};
use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};

use super::block::{Block, Meaning, Meanings, Source, SourceId};
use super::error::{Result, invalid};
use super::names::Names;
use super::select::Item;
use crate::dialect::Rules;

/// The precedence of a place that needs no parentheses, on the scale of [`Function::precedence`].
pub(super) const LOOSEST: u8 = 0;
/// How tightly an operand of a comparison must bind.
pub(super) const COMPARED: u8 = 5;
/// Binds as tightly as a function call.
pub(super) const TIGHTEST: u8 = 8;

/// Writes expressions as one block must spell them.
pub(super) struct Printer<'a> {
    pub rules: &'static Rules,
    pub provenance: &'a Provenance,
    pub meanings: &'a Meanings,
    /// Each source of the block, and its alias as written.
    sources: FxHashMap<SourceId, (&'a Source, String)>,
    /// Names that the select list gives to something else, so that a column of that name needs its table.
    hidden: FxHashSet<String>,
    /// Whether every column needs its table here.
    qualifies: Cell<bool>,
}

impl<'a> Printer<'a> {
    pub fn new(
        rules: &'static Rules,
        provenance: &'a Provenance,
        meanings: &'a Meanings,
        block: &'a Block,
        items: &[Item],
    ) -> Self {
        let mut aliases = Names::default();
        let mut alias = |source: &Source| rules.identifier(&aliases.take(&source.alias));
        let sources = block.sources().map(|source| (source.id, (source, alias(source)))).collect();
        let renamed = items.iter().filter(|item| !item.is_field(meanings));
        let hidden = renamed.map(|item| item.name.to_lowercase()).collect();
        Self { rules, provenance, meanings, sources, hidden, qualifies: false.into() }
    }

    /// Whether the expressions mean what they do in Impala, and must be made to mean that here.
    pub fn translates(&self) -> bool {
        !self.provenance.guesses_types
    }

    pub fn alias(&self, source: SourceId) -> &str {
        self.sources.get(&source).map_or("", |(_, alias)| alias)
    }

    /// A source as it stands in a `FROM` clause.
    pub fn table(&self, source: SourceId) -> String {
        let Some((source, alias)) = self.sources.get(&source) else { return String::new() };
        let Source { name, columns, .. } = source;
        if name == alias && columns.is_empty() { name.clone() } else { format!("{name} AS {alias}{columns}") }
    }

    /// The text of an expression, in parentheses if it binds less tightly than `context`.
    #[recursive]
    pub fn expr(&self, expr: &Expr, context: u8) -> Result<String> {
        let expr = expr.as_written();
        let (function, args) = match expr {
            Expr::Column(column) => return self.column(*column, context),
            Expr::Literal(literal) => return Ok(self.literal(literal, context)),
            Expr::Call(_) => expr.as_call().ok_or_else(|| invalid("a call has no function"))?,
        };
        let (text, is_loose) = match expr.spelling().filter(|it| it.holds_in(self.rules.dialect)) {
            // A coercion, which the engine makes by itself.
            Some(Spelling { pieces, .. }) if let ([Piece::Operand(_)], [arg]) = (&pieces[..], args) => {
                return self.expr(arg, context);
            }
            Some(spelling) => {
                (self.spelled(spelling, args)?, spelling.is_operator && context > Function::Not.precedence())
            }
            None => (self.call(function, args)?, function.precedence() < context),
        };
        let takes_all = self.rules.distinct_from_takes_all
            && matches!(function, Function::Compare(op) if op.is_null_safe());
        Ok(if is_loose || takes_all { format!("({text})") } else { text })
    }

    pub fn spelled(&self, spelling: &Spelling, args: &[Expr]) -> Result<String> {
        let arg = |at: usize, context| {
            self.expr(args.get(at).ok_or_else(|| invalid("a call lacks an argument"))?, context)
        };
        let piece = |piece: &Piece| match *piece {
            Piece::Text(ref text) => Ok(text.clone()),
            Piece::Argument(at) => arg(at, LOOSEST),
            Piece::Operand(at) => arg(at, TIGHTEST),
            Piece::Qualified(at) => {
                let before = self.qualifies.replace(true);
                let text = arg(at, TIGHTEST);
                self.qualifies.set(before);
                text
            }
        };
        spelling.pieces.iter().map(piece).collect()
    }

    fn column(&self, column: Column, context: u8) -> Result<String> {
        match self.meanings.of(column) {
            Some(Meaning::Field(source, name)) if self.sources.contains_key(source) => {
                let field = self.rules.identifier(name);
                let is_clear = self.sources.len() == 1
                    && !self.qualifies.get()
                    && !self.hidden.contains(&name.to_lowercase());
                Ok(if is_clear { field } else { format!("{}.{field}", self.alias(*source)) })
            }
            Some(Meaning::Scalar(source, name)) => {
                Ok(format!("(SELECT {} FROM {})", self.rules.identifier(name), self.table(*source)))
            }
            Some(Meaning::Computed(value) | Meaning::Generated(value, _)) => self.expr(value, context),
            Some(Meaning::Aggregate(call)) => self.aggregate(call),
            Some(Meaning::Window(window)) => self.window(window),
            _ => Err(invalid(format!("column {} is read where no input returns it", column.index()))),
        }
    }

    /// A constant keeps a type that is wider than its digits say. [`Self::compared`] needs none.
    fn literal(&self, literal: &Literal, context: u8) -> String {
        let text = self.rules.literal(&literal.value);
        let has_own_type = match (&literal.value, literal.data_type) {
            (_, DataType::Null | DataType::Unknown | DataType::Opaque) => true,
            (Value::Null, _) | (Value::Decimal { scale: 0, .. }, _) => false,
            (value, DataType::BigInt | DataType::Float | DataType::Decimal { .. }) => {
                value.data_type() == literal.data_type
            }
            _ => true,
        };
        match has_own_type {
            false => format!("CAST({text} AS {})", self.rules.data_type(literal.data_type)),
            true if text.starts_with('-') && context == TIGHTEST => format!("({text})"),
            true => text,
        }
    }

    /// An operand that is compared with `others`.
    fn compared(&self, operand: &Expr, others: &[Expr], context: u8) -> Result<String> {
        let moment = others.iter().map(Expr::data_type).find(|other| other.is_temporal());
        match (operand.as_written().as_value(), moment) {
            (Some(value), _) => Ok(self.rules.literal(value)),
            (None, Some(moment)) => self.moment(operand, moment, context),
            (None, None) => self.expr(operand, context),
        }
    }

    /// A date or a time. Not every engine reads text as one by itself.
    pub fn moment(&self, operand: &Expr, data_type: DataType, context: u8) -> Result<String> {
        if self.translates()
            && !self.rules.writing.coerces_text_to_time
            && operand.as_written().data_type().is_text()
        {
            Ok(format!("CAST({} AS {data_type})", self.expr(operand, LOOSEST)?))
        } else {
            self.expr(operand, context)
        }
    }

    pub fn list(&self, exprs: &[Expr]) -> Result<String> {
        exprs.iter().map(|expr| self.expr(expr, LOOSEST)).process_results(|mut texts| texts.join(", "))
    }

    fn call(&self, function: &Function, args: &[Expr]) -> Result<String> {
        let own = function.precedence();
        let not = |negated: &bool| if *negated { "NOT " } else { "" };
        let infix = |a, symbol: &str, b, left: u8, right: u8| {
            Ok(format!("{} {symbol} {}", self.expr(a, left)?, self.expr(b, right)?))
        };
        Ok(match (function, args) {
            (Function::And, [a, b]) => infix(a, "AND", b, own, own)?,
            (Function::Or, [a, b]) => format!("{} OR {}", self.disjunct(a)?, self.disjunct(b)?),
            (Function::Not, [a]) => format!("NOT {}", self.expr(a, COMPARED)?),
            (Function::Compare(op), [a, b]) => {
                format!(
                    "{} {} {}",
                    self.compared(a, args, COMPARED)?,
                    op.symbol(),
                    self.compared(b, args, COMPARED)?
                )
            }
            (Function::Arithmetic(Arithmetic::IntegerDivide), [a, b]) => {
                infix(a, self.rules.writing.integer_division, b, own, own + 1)?
            }
            (Function::Arithmetic(op), [a, b]) => infix(a, op.symbol(), b, own, own + 1)?,
            (Function::Negate, [a]) => format!("-{}", self.expr(a, TIGHTEST)?),
            (Function::IsNull { negated }, [a]) => {
                format!("{} IS {}NULL", self.expr(a, COMPARED)?, not(negated))
            }
            (Function::In { negated }, [needle, list @ ..]) => {
                let items = list.iter().map(|item| self.compared(item, &args[..1], LOOSEST));
                let items = items.process_results(|mut texts| texts.join(", "))?;
                format!("{} {}IN ({items})", self.compared(needle, list, COMPARED)?, not(negated))
            }
            (Function::Like, [a, b]) => infix(a, "LIKE", b, COMPARED, COMPARED)? + self.escape_clause(b),
            (Function::ILike, [a, b]) => infix(a, "ILIKE", b, COMPARED, COMPARED)? + self.escape_clause(b),
            (&Function::Case { has_operand }, [_, ..]) => self.case(has_operand, args)?,
            (Function::Cast(DataType::Null | DataType::Unknown | DataType::Opaque), [a]) => {
                self.expr(a, TIGHTEST)?
            }
            (Function::Cast(target), [a]) => {
                format!("CAST({} AS {})", self.expr(a, LOOSEST)?, self.rules.data_type(*target))
            }
            (Function::AddInterval(unit), [moment, count]) => self.add_interval(moment, count, *unit)?,
            (Function::Extract(unit), [a]) => {
                format!("EXTRACT({} FROM {})", unit.name(), self.moment(a, DataType::Timestamp, LOOSEST)?)
            }
            (Function::Named(name), _) => self.scalar(name, args)?,
            _ => return Err(invalid(format!("{function:?} cannot take {} arguments", args.len()))),
        })
    }

    /// An `AND` inside an `OR` gets parentheses for the reader's sake.
    fn disjunct(&self, operand: &Expr) -> Result<String> {
        let is_or = matches!(operand.as_call(), Some((Function::Or, _)));
        self.expr(operand, if is_or { LOOSEST } else { Function::Not.precedence() })
    }

    /// In DuckDB a backslash escapes nothing unless the query says so.
    fn escape_clause(&self, pattern: &Expr) -> &'static str {
        let has_no_backslash = matches!(pattern.as_value(), Some(Value::Text(text)) if !text.contains('\\'));
        if self.translates() && !self.rules.like_escapes && !has_no_backslash { " ESCAPE '\\'" } else { "" }
    }

    fn case(&self, has_operand: bool, args: &[Expr]) -> Result<String> {
        let (operand, branches) = args.split_at(has_operand.into());
        let mut text = String::from("CASE");
        for operand in operand {
            text += &format!(" {}", self.expr(operand, LOOSEST)?);
        }
        for branch in branches.chunks(2) {
            text += &match branch {
                [test, outcome] => {
                    format!(" WHEN {} THEN {}", self.expr(test, LOOSEST)?, self.expr(outcome, LOOSEST)?)
                }
                otherwise => format!(" ELSE {}", self.list(otherwise)?),
            };
        }
        Ok(text + " END")
    }

    fn add_interval(&self, moment: &Expr, count: &Expr, unit: TimeUnit) -> Result<String> {
        let moment = self.moment(moment, DataType::Timestamp, COMPARED)?;
        // Only DuckDB has intervals of quarters.
        let (unit, factor) = if unit == TimeUnit::Quarter { ("MONTH", 3) } else { (unit.name(), 1) };
        if let Some(&Value::Integer(count)) = count.as_exact_value() {
            let sign = if count < 0 { '-' } else { '+' };
            return Ok(format!("{moment} {sign} INTERVAL {} {unit}", i128::from(count).abs() * factor));
        }
        let count = self.expr(count, TIGHTEST)?;
        Ok(match self.rules.writing.has_interval_expressions {
            true if factor == 1 => format!("{moment} + INTERVAL {count} {unit}"),
            true => format!("{moment} + INTERVAL ({count} * {factor}) {unit}"),
            false => format!("{moment} + {count} * INTERVAL {factor} {unit}"),
        })
    }

    fn window(&self, window: &WindowCall) -> Result<String> {
        let mut call = self.aggregate(&window.call)?;
        if window.ignore_nulls {
            call.insert_str(
                call.len() - usize::from(!self.rules.writing.ignores_nulls_outside),
                " IGNORE NULLS",
            );
        }
        let mut clauses = Vec::new();
        if !window.partition_by.is_empty() {
            clauses.push(format!("PARTITION BY {}", self.list(&window.partition_by)?));
        }
        if !window.order_by.is_empty() {
            let keys = window.order_by.iter().map(|key| Ok(self.expr(&key.expr, LOOSEST)? + &direction(key)));
            clauses.push(format!("ORDER BY {}", keys.collect::<Result<Vec<_>>>()?.join(", ")));
        }
        if let Some(frame) = &window.frame {
            let units = frame.units.name();
            clauses.push(format!(
                "{units} BETWEEN {} AND {}",
                self.bound(&frame.start)?,
                self.bound(&frame.end)?
            ));
        }
        Ok(format!("{call} OVER ({})", clauses.join(" ")))
    }

    fn bound(&self, bound: &FrameBound) -> Result<String> {
        let (distance, side) = match bound {
            FrameBound::CurrentRow => return Ok("CURRENT ROW".to_owned()),
            FrameBound::Preceding(distance) => (distance, "PRECEDING"),
            FrameBound::Following(distance) => (distance, "FOLLOWING"),
        };
        match distance {
            Some(distance) => Ok(format!("{} {side}", self.compared(distance, &[], COMPARED)?)),
            None => Ok(format!("UNBOUNDED {side}")),
        }
    }
}

/// Where the query does not place NULLs, the engine's own rule holds, as it would for the original.
pub(crate) fn direction(key: &SortKey) -> String {
    let nulls = key.nulls_first.map_or("", |first| if first { " NULLS FIRST" } else { " NULLS LAST" });
    format!("{}{nulls}", if key.descending { " DESC" } else { "" })
}

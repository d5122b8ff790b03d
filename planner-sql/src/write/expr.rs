//! Writes the expressions of one block in a dialect.

use itertools::Itertools;
use planner_core::expr::{
    AggregateCall, Arithmetic, Expr, FrameBound, Function, Literal, SortKey, TimeUnit, WindowCall,
};
use planner_core::{Column, DataType, Value};
use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};

use super::block::{Block, Meaning, Meanings, Source, SourceId};
use super::error::{Result, invalid};
use super::names::Names;
use super::select::Item;
use super::{Dialect, functions};

/// The precedence of a place that needs no parentheses, on the scale of [`Function::precedence`].
pub(super) const LOOSEST: u8 = 0;
/// How tightly an operand of a comparison must bind.
pub(super) const COMPARED: u8 = 5;
/// Binds as tightly as a function call.
pub(super) const TIGHTEST: u8 = 8;

/// Writes expressions as one block must spell them.
pub(super) struct Printer<'a> {
    pub dialect: Dialect,
    pub meanings: &'a Meanings,
    /// Each source of the block, and its alias as written.
    sources: FxHashMap<SourceId, (&'a Source, String)>,
    /// Names that the select list gives to something else, so that a column of that name needs its table.
    hidden: FxHashSet<String>,
}

impl<'a> Printer<'a> {
    pub fn new(dialect: Dialect, meanings: &'a Meanings, block: &'a Block, items: &[Item]) -> Self {
        let mut aliases = Names::default();
        let mut alias = |source: &Source| dialect.identifier(&aliases.take(&source.alias));
        let sources = block.sources().map(|source| (source.id, (source, alias(source)))).collect();
        let renamed = items.iter().filter(|item| !item.is_field(meanings));
        Self { dialect, meanings, sources, hidden: renamed.map(|item| item.name.to_lowercase()).collect() }
    }

    pub fn alias(&self, source: SourceId) -> &str {
        self.sources.get(&source).map_or("", |(_, alias)| alias)
    }

    /// A source as it stands in a `FROM` clause.
    pub fn table(&self, source: SourceId) -> String {
        let Some((source, alias)) = self.sources.get(&source) else { return String::new() };
        let name = self.dialect.path(&source.name);
        if name == *alias { name } else { format!("{name} AS {alias}") }
    }

    /// The text of an expression, in parentheses if it binds less tightly than `context`.
    #[recursive]
    pub fn expr(&self, expr: &Expr, context: u8) -> Result<String> {
        let (function, args) = match expr {
            Expr::Column(column) => return self.column(*column, context),
            Expr::Literal(literal) => return Ok(self.literal(literal, context)),
            Expr::Call(_) => expr.as_call().ok_or_else(|| invalid("a call has no function"))?,
        };
        let text = self.call(function, args)?;
        Ok(if function.precedence() < context { format!("({text})") } else { text })
    }

    fn column(&self, column: Column, context: u8) -> Result<String> {
        match self.meanings.of(column) {
            Some(Meaning::Field(source, name)) if self.sources.contains_key(source) => {
                let field = self.dialect.identifier(name);
                let is_clear = self.sources.len() == 1 && !self.hidden.contains(&name.to_lowercase());
                Ok(if is_clear { field } else { format!("{}.{field}", self.alias(*source)) })
            }
            Some(Meaning::Scalar(source, name)) => {
                Ok(format!("(SELECT {} FROM {})", self.dialect.identifier(name), self.table(*source)))
            }
            Some(Meaning::Computed(value)) => self.expr(value, context),
            Some(Meaning::Aggregate(call)) => self.aggregate(call, ""),
            Some(Meaning::Window(window)) => self.window(window),
            _ => Err(invalid(format!("column {} is read where no input returns it", column.index()))),
        }
    }

    /// A folded constant keeps a type that is wider than its digits say. [`Self::compared`] needs none.
    fn literal(&self, literal: &Literal, context: u8) -> String {
        let text = self.dialect.literal(&literal.value);
        let has_own_type = match (&literal.value, literal.data_type) {
            (_, DataType::Null | DataType::Unknown) => true,
            (Value::Null, _) | (Value::Decimal { scale: 0, .. }, _) => false,
            (value, DataType::BigInt | DataType::Float | DataType::Decimal { .. }) => {
                value.data_type() == literal.data_type
            }
            _ => true,
        };
        match has_own_type {
            false => format!("CAST({text} AS {})", self.dialect.data_type(literal.data_type)),
            true if text.starts_with('-') && context == TIGHTEST => format!("({text})"),
            true => text,
        }
    }

    /// An operand that is compared with `others`.
    fn compared(&self, operand: &Expr, others: &[Expr], context: u8) -> Result<String> {
        let moment = others.iter().map(Expr::data_type).find(|other| other.is_temporal());
        match (operand.as_value(), moment) {
            (Some(value), _) => Ok(self.dialect.literal(value)),
            (None, Some(moment)) => self.moment(operand, moment, context),
            (None, None) => self.expr(operand, context),
        }
    }

    /// A date or a time. Only DuckDB does not read text as one by itself.
    pub fn moment(&self, operand: &Expr, data_type: DataType, context: u8) -> Result<String> {
        if self.dialect == Dialect::DuckDb && operand.data_type().is_text() {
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
            (Function::Arithmetic(Arithmetic::IntegerDivide), [a, b]) if self.dialect == Dialect::DuckDb => {
                infix(a, "//", b, own, own + 1)?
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
            (Function::Cast(DataType::Null | DataType::Unknown), [a]) => self.expr(a, TIGHTEST)?,
            (Function::Cast(target), [a]) => {
                format!("CAST({} AS {})", self.expr(a, LOOSEST)?, self.dialect.data_type(*target))
            }
            (Function::AddInterval(unit), [moment, count]) => self.add_interval(moment, count, *unit)?,
            (Function::Extract(unit), [a]) => {
                format!("EXTRACT({} FROM {})", unit.name(), self.moment(a, DataType::Timestamp, LOOSEST)?)
            }
            (Function::Named(name), _) => functions::scalar(self, name, args)?,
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
        if self.dialect == Dialect::DuckDb && !has_no_backslash { " ESCAPE '\\'" } else { "" }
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
        if let Some(&Value::Integer(count)) = count.as_value() {
            let sign = if count < 0 { '-' } else { '+' };
            return Ok(format!("{moment} {sign} INTERVAL {} {unit}", i128::from(count).abs() * factor));
        }
        let count = self.expr(count, TIGHTEST)?;
        Ok(match self.dialect {
            Dialect::Impala if factor == 1 => format!("{moment} + INTERVAL {count} {unit}"),
            Dialect::Impala => format!("{moment} + INTERVAL ({count} * {factor}) {unit}"),
            Dialect::Spark | Dialect::DuckDb => format!("{moment} + {count} * INTERVAL {factor} {unit}"),
        })
    }

    /// A call with `modifier` before its closing parenthesis.
    fn aggregate(&self, call: &AggregateCall, modifier: &str) -> Result<String> {
        let (name, args) = functions::aggregate(self, call)?;
        Ok(format!("{name}({}{args}{modifier})", if call.distinct { "DISTINCT " } else { "" }))
    }

    fn window(&self, window: &WindowCall) -> Result<String> {
        let ignore_nulls = if window.ignore_nulls { " IGNORE NULLS" } else { "" };
        let call = match self.dialect {
            Dialect::Spark => self.aggregate(&window.call, "")? + ignore_nulls,
            Dialect::Impala | Dialect::DuckDb => self.aggregate(&window.call, ignore_nulls)?,
        };
        let mut clauses = Vec::new();
        if !window.partition_by.is_empty() {
            clauses.push(format!("PARTITION BY {}", self.list(&window.partition_by)?));
        }
        if !window.order_by.is_empty() {
            let keys =
                window.order_by.iter().map(|key| Ok(self.expr(&key.expr, LOOSEST)? + &Self::direction(key)));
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

    /// Where the query does not place NULLs, the engine's own rule holds, as it would for the original.
    pub fn direction(key: &SortKey) -> String {
        let nulls = key.nulls_first.map_or("", |first| if first { " NULLS FIRST" } else { " NULLS LAST" });
        format!("{}{nulls}", if key.descending { " DESC" } else { "" })
    }
}

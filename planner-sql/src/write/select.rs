//! Lays out the clauses of a block as lines of text.

use std::iter::{once, repeat};

use itertools::Itertools;
use planner_core::expr::{Expr, Function, SortKey};
use planner_core::plan::{JoinKind, JoinMode};

use super::Dialect;
use super::block::{Block, GroupBy, Joined, Meaning, Meanings, NotIn};
use super::error::Result;
use super::expr::{COMPARED, LOOSEST, Printer};
use super::factor::operands;

/// A clause that is longer than this is broken into lines.
const WIDTH: usize = 100;
/// Conditions that nest deeper than this stay on one line.
const DEEPEST: usize = 10;

/// An item of a select list.
pub(super) struct Item {
    pub value: Expr,
    /// Empty if the query gives it none.
    pub name: String,
}

impl Item {
    pub fn new(value: impl Into<Expr>, name: &str) -> Self {
        Self { value: value.into(), name: name.to_owned() }
    }

    /// Whether it is a column of a source under its own name.
    pub fn is_field(&self, meanings: &Meanings) -> bool {
        let meaning = self.value.as_column().and_then(|column| meanings.of(column));
        matches!(meaning, Some(Meaning::Field(_, name)) if **name == self.name)
    }
}

/// The lines of a `SELECT`. A literal may hold a line break, so they are indented one by one.
pub(super) fn select(
    dialect: Dialect,
    meanings: &Meanings,
    block: &Block,
    items: &[Item],
) -> Result<Vec<String>> {
    let mut layout = Layout { printer: Printer::new(dialect, meanings, block, items), lines: Vec::new() };
    layout.select_list(block, items)?;
    if let Some(from) = &block.from {
        layout.lines.push(format!("FROM {}", layout.printer.table(from.id)));
    }
    block.joins.iter().try_for_each(|joined| layout.join(joined))?;
    let not_in = block.not_in.iter().map(|not_in| layout.not_in(not_in)).collect::<Result<Vec<_>>>()?;
    layout.conditions("WHERE", &block.filter)?;
    for (position, text) in (block.filter.len()..).zip(not_in) {
        layout.lines.push(format!("{} {text}", if position == 0 { "WHERE" } else { "  AND" }));
    }
    block.group_by.iter().try_for_each(|group_by| layout.group_by(group_by))?;
    layout.conditions("HAVING", &block.having)?;
    let order = block.order_by.iter().map(|key| layout.sort_key(key, items)).collect::<Result<_>>()?;
    layout.list("ORDER BY", order);
    // Spark's limit is a 32-bit number, and no engine's is unsigned.
    let most = if dialect == Dialect::Spark { i32::MAX as u64 } else { i64::MAX as u64 };
    layout.lines.extend(block.limit.filter(|&limit| limit <= most).map(|limit| format!("LIMIT {limit}")));
    layout.lines.extend((block.offset > 0).then(|| format!("OFFSET {}", block.offset)));
    Ok(layout.lines)
}

struct Layout<'a> {
    printer: Printer<'a>,
    lines: Vec<String>,
}

impl Layout<'_> {
    fn select_list(&mut self, block: &Block, items: &[Item]) -> Result<()> {
        let printer = &self.printer;
        let hint = |joined: &Joined| {
            let method = if joined.hint? == JoinMode::Broadcast { "BROADCAST" } else { "SHUFFLE_HASH" };
            Some(format!("{method}({})", printer.alias(joined.source.id)))
        };
        let head = match printer.dialect {
            Dialect::Impala if block.sources().count() > 1 => "SELECT STRAIGHT_JOIN".to_owned(),
            Dialect::Spark if block.joins.iter().any(|joined| joined.hint.is_some()) => {
                format!("SELECT /*+ {} */", block.joins.iter().filter_map(hint).join(", "))
            }
            _ => "SELECT".to_owned(),
        };
        let text = |item: &Item| {
            let value = printer.expr(&item.value, LOOSEST)?;
            let needs_no_alias = item.name.is_empty() || item.is_field(printer.meanings);
            Ok(if needs_no_alias {
                value
            } else {
                format!("{value} AS {}", printer.dialect.identifier(&item.name))
            })
        };
        let texts = match items {
            [] => vec!["1 AS present".to_owned()],
            _ => items.iter().map(text).collect::<Result<_>>()?,
        };
        self.list(&head, texts);
        Ok(())
    }

    fn join(&mut self, joined: &Joined) -> Result<()> {
        let dialect = self.printer.dialect;
        let words = match (joined.kind, dialect) {
            (JoinKind::Inner, _) => "JOIN".to_owned(),
            (JoinKind::LeftSemi, Dialect::DuckDb) => "SEMI JOIN".to_owned(),
            (JoinKind::LeftAnti, Dialect::DuckDb) => "ANTI JOIN".to_owned(),
            (kind, _) => kind.to_string(),
        };
        let hint = match (joined.hint, dialect) {
            (Some(JoinMode::Broadcast), Dialect::Impala) => " /* +BROADCAST */",
            (Some(_), Dialect::Impala) => " /* +SHUFFLE */",
            _ => "",
        };
        let head = format!("{words}{hint} {}", self.printer.table(joined.source.id));
        match (joined.kind, &joined.on[..]) {
            (JoinKind::Cross, _) => self.lines.push(head),
            (_, []) => self.lines.push(format!("{head} ON TRUE")),
            (_, on) => self.conditions(&format!("{head} ON"), on)?,
        }
        Ok(())
    }

    fn not_in(&self, not_in: &NotIn) -> Result<String> {
        let printer = &self.printer;
        let (needle, value) =
            (printer.expr(&not_in.needle, COMPARED)?, printer.expr(&not_in.value, LOOSEST)?);
        let filter = match &not_in.correlation[..] {
            [] => String::new(),
            terms => format!(" WHERE {}", printer.expr(&Expr::all(terms.to_vec()), LOOSEST)?),
        };
        Ok(format!("{needle} NOT IN (SELECT {value} FROM {}{filter})", printer.table(not_in.source)))
    }

    fn group_by(&mut self, group_by: &GroupBy) -> Result<()> {
        let keys: Vec<String> =
            group_by.keys.iter().map(|&key| self.printer.expr(&key.into(), LOOSEST)).try_collect()?;
        let prefixes = (0..=keys.len()).rev().map(|length| (0..length).collect_vec());
        if group_by.sets.is_empty() {
            self.list("GROUP BY", keys.into_iter().unique().collect());
        } else if !keys.is_empty() && prefixes.eq(group_by.sets.iter().cloned()) {
            self.parenthesized("GROUP BY ROLLUP", keys);
        } else {
            let set =
                |set: &Vec<usize>| format!("({})", set.iter().filter_map(|&key| keys.get(key)).join(", "));
            self.parenthesized("GROUP BY GROUPING SETS", group_by.sets.iter().map(set).collect());
        }
        Ok(())
    }

    /// A key that the select list has goes by its name there.
    fn sort_key(&self, key: &SortKey, items: &[Item]) -> Result<String> {
        let original = |expr: &Expr| expr.as_column().map(|column| self.printer.meanings.original(column));
        let is_key =
            |item: &&Item| original(&item.value).is_some_and(|column| Some(column) == original(&key.expr));
        let namesakes = |name: &str| items.iter().filter(|item| item.name.eq_ignore_ascii_case(name)).count();
        let text = match items
            .iter()
            .filter(is_key)
            .find(|item| !item.name.is_empty() && namesakes(&item.name) == 1)
        {
            Some(item) => self.printer.dialect.identifier(&item.name),
            None => self.printer.expr(&key.expr, LOOSEST)?,
        };
        Ok(text + &Printer::direction(key))
    }

    fn conditions(&mut self, head: &str, conditions: &[Expr]) -> Result<()> {
        if conditions.is_empty() {
            return Ok(());
        }
        self.condition(format!("{head} "), &Expr::all(conditions.iter().unique().cloned()), 1)
    }

    /// A condition after `head`. If it is too long, each operand of its `AND` or `OR` starts a line.
    fn condition(&mut self, head: String, condition: &Expr, depth: usize) -> Result<()> {
        let is_bare = depth == 1 && !matches!(condition.as_call(), Some((Function::Or, _)));
        let context = if is_bare { LOOSEST } else { Function::Not.precedence() };
        let line = format!("{head}{}", self.printer.expr(condition, context)?);
        let (operator, word) = match condition.as_call() {
            Some((and @ Function::And, _)) if line.len() > WIDTH && depth < DEEPEST => (and, "AND"),
            Some((or @ Function::Or, _)) if line.len() > WIDTH && depth < DEEPEST => (or, "OR"),
            _ => {
                self.lines.push(line);
                return Ok(());
            }
        };
        let (open, close) = if is_bare { ("", "") } else { ("(", ")") };
        let heads = once(head + open).chain(repeat(format!("{}{word} ", "  ".repeat(depth))));
        for (head, operand) in heads.zip(operands(condition, operator)) {
            self.condition(head, operand, depth + 1)?;
        }
        self.lines.last_mut().into_iter().for_each(|line| line.push_str(close));
        Ok(())
    }

    fn list(&mut self, head: &str, items: Vec<String>) {
        let line = format!("{head} {}", items.join(", "));
        if line.len() <= WIDTH {
            self.lines.extend((!items.is_empty()).then_some(line));
        } else {
            self.one_a_line(head, &items);
        }
    }

    fn parenthesized(&mut self, head: &str, items: Vec<String>) {
        let line = format!("{head} ({})", items.join(", "));
        if line.len() <= WIDTH {
            self.lines.push(line);
        } else {
            self.one_a_line(&format!("{head} ("), &items);
            self.lines.push(")".to_owned());
        }
    }

    fn one_a_line(&mut self, head: &str, items: &[String]) {
        self.lines.push(head.to_owned());
        let comma = |position: usize| if position + 1 < items.len() { "," } else { "" };
        self.lines
            .extend(items.iter().enumerate().map(|(position, item)| format!("  {item}{}", comma(position))));
    }
}

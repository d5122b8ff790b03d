//! Lays out the clauses of a block as lines of text.

use std::iter::{once, repeat};

use itertools::Itertools;
use planner_core::expr::{Comparison, Effect, Expr, Function, SortKey};
use planner_core::plan::JoinKind;

use super::block::{Block, GroupBy, Hint, Joined, Lateral, Meaning, Meanings, NotIn};
use super::error::{Result, WriteError};
use super::expr::{COMPARED, LOOSEST, Printer, direction};
use super::factor::operands;
use super::writer::Writer;
use crate::dialect::HintStyle;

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
pub(super) fn select(writer: &Writer, block: &Block, items: &[Item]) -> Result<Vec<String>> {
    if let Some(name) =
        writer.rules.writing.needs_distinct_names.then(|| clash(&writer.meanings, block, items)).flatten()
    {
        return Err(WriteError::Approximation(format!("a SELECT with two columns named `{name}`")));
    }
    let printer = Printer::new(writer.rules, writer.columns.provenance(), &writer.meanings, block, items);
    let (mut layout, writing) = (Layout { printer, lines: Vec::new() }, &writer.rules.writing);
    layout.select_list(block, items)?;
    if let Some(from) = &block.from {
        layout.lines.push(format!("FROM {}", layout.printer.table(from.id)));
    }
    block.joins.iter().try_for_each(|joined| layout.join(joined))?;
    if let Some(Lateral { before, call, source, after }) = &block.lateral {
        let (call, alias) = (layout.printer.expr(call, LOOSEST)?, layout.printer.alias(source.id));
        layout.lines.push(format!("{before} {call} {alias}{}{after}", source.columns));
    }
    let not_in = block.not_in.iter().map(|not_in| layout.not_in(not_in)).collect::<Result<Vec<_>>>()?;
    layout.conditions("WHERE", &block.filter)?;
    for (position, text) in (block.filter.len()..).zip(not_in) {
        layout.lines.push(format!("{} {text}", if position == 0 { "WHERE" } else { "  AND" }));
    }
    block.group_by.iter().try_for_each(|group_by| layout.group_by(group_by))?;
    layout.conditions("HAVING", &block.having)?;
    layout.lines.extend(
        block.layout.iter().map(|clause| layout.printer.expr(clause, LOOSEST)).collect::<Result<Vec<_>>>()?,
    );
    let mut order: Vec<String> =
        block.order_by.iter().map(|key| layout.sort_key(key, items)).try_collect()?;
    // The keys were constants, so any order will do.
    order
        .extend((order.is_empty() && block.offset > 0 && writing.offset_needs_order).then(|| "1".to_owned()));
    layout.list("ORDER BY", order);
    layout.lines.extend(
        block.limit.filter(|&limit| limit <= writing.max_limit).map(|limit| format!("LIMIT {limit}")),
    );
    layout.lines.extend((block.offset > 0).then(|| format!("OFFSET {}", block.offset)));
    Ok(layout.lines)
}

/// An alias that another item has too, or a column by which the rows are sorted.
fn clash<'a>(meanings: &Meanings, block: &Block, items: &'a [Item]) -> Option<&'a str> {
    let sorted_by = block.order_by.iter().flat_map(|key| key.expr.columns());
    let fields = sorted_by.filter_map(|column| match meanings.of(column)? {
        Meaning::Field(_, name) => Some(&**name),
        _ => None,
    });
    let counts = items.iter().map(|item| &*item.name).chain(fields).counts();
    let aliases = items.iter().filter(|item| !item.name.is_empty() && !item.is_field(meanings));
    aliases.map(|item| &*item.name).find(|alias| counts[alias] > 1)
}

struct Layout<'a> {
    printer: Printer<'a>,
    lines: Vec<String>,
}

impl Layout<'_> {
    fn select_list(&mut self, block: &Block, items: &[Item]) -> Result<()> {
        let printer = &self.printer;
        let hint = |joined: &Joined| {
            let method = match joined.hint? {
                Hint::Broadcast => "BROADCAST",
                Hint::ShuffleHash => "SHUFFLE_HASH",
                Hint::Merge => "MERGE",
            };
            Some(format!("{method}({})", printer.alias(joined.source.id)))
        };
        let hints = block.joins.iter().filter_map(hint).chain(block.hints.iter().cloned()).join(", ");
        let head = match printer.rules.hints {
            HintStyle::AfterJoin if block.sources().count() > 1 => "SELECT STRAIGHT_JOIN".to_owned(),
            HintStyle::AfterSelect if !hints.is_empty() => format!("SELECT /*+ {hints} */"),
            _ => "SELECT".to_owned(),
        };
        let generator = |item: &Item| match printer.meanings.of(item.value.as_column()?)? {
            Meaning::Generated(_, first) => Some(*first),
            _ => None,
        };
        let text = |run: &[Item]| {
            let value = printer.expr(&run[0].value, LOOSEST)?;
            let names = run.iter().map(|item| printer.rules.identifier(&item.name)).join(", ");
            Ok(match run {
                [item] if item.name.is_empty() || item.is_field(printer.meanings) => value,
                [_] => format!("{value} AS {names}"),
                _ => format!("{value} AS ({names})"),
            })
        };
        let texts = match items {
            [] => vec!["1 AS present".to_owned()],
            _ => items
                .chunk_by(|a, b| generator(a).is_some() && generator(a) == generator(b))
                .map(text)
                .collect::<Result<_>>()?,
        };
        self.list(&head, texts);
        Ok(())
    }

    fn join(&mut self, joined: &Joined) -> Result<()> {
        let rules = self.printer.rules;
        let words = match joined.kind {
            JoinKind::Inner => "JOIN".to_owned(),
            JoinKind::LeftSemi => format!("{}SEMI JOIN", rules.writing.left),
            JoinKind::LeftAnti => format!("{}ANTI JOIN", rules.writing.left),
            kind => kind.to_string(),
        };
        let hint = match (joined.hint, rules.hints) {
            (Some(Hint::Broadcast), HintStyle::AfterJoin) => " /* +BROADCAST */",
            (Some(_), HintStyle::AfterJoin) => " /* +SHUFFLE */",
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
            terms => format!(" WHERE {}", printer.expr(&guarded(terms), LOOSEST)?),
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
            Some(item) => self.printer.rules.identifier(&item.name),
            None => self.printer.expr(&key.expr, LOOSEST)?,
        };
        Ok(text + &direction(key))
    }

    fn conditions(&mut self, head: &str, conditions: &[Expr]) -> Result<()> {
        if conditions.is_empty() {
            return Ok(());
        }
        self.condition(format!("{head} "), &guarded(conditions), 1)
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

/// The `AND` of conditions: join keys, then filters in the user's order, since Spark tests them as they are written. One
/// may be there to guard another, as in `v <> 0 AND k / v = 2`, so those that compute anything come last.
fn guarded(conditions: &[Expr]) -> Expr {
    let rank = |condition: &Expr| {
        let is_safe = condition.effect() == Effect::None;
        let is_plain = condition.args().iter().all(|arg| arg.as_call().is_none() || arg.is_constant());
        match condition.as_comparison() {
            Some((a, Comparison::Eq, b)) if is_safe && !a.is_constant() && !b.is_constant() => (false, 0),
            _ => (!(is_safe && is_plain), condition.position()),
        }
    };
    let (mut seen, is_volatile) =
        (rustc_hash::FxHashSet::default(), |it: &Expr| it.effect() >= Effect::Unknown);
    let once = conditions.iter().filter(|&it| is_volatile(it) || seen.insert(it));
    Expr::all(once.sorted_by_key(|it| rank(it)).cloned())
}

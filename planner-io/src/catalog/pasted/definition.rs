//! Reads names, types, partition columns, the primary key, buckets and the file format from `CREATE TABLE`.
//!
//! Engines add clauses of their own (`SORT BY`, `ENCODING`, `SERDEPROPERTIES`), which no one SQL grammar
//! covers and which say nothing to the planner, so all other words are passed over.

use std::iter::Peekable;

use itertools::Itertools;
use planner_core::plan::Warning;
use planner_core::{DataType, Table};
use rustc_hash::FxHashSet;

use super::draft::typed_column;
use super::storage::{bucketing, format};
use super::tokens::{Token, after, qualified_name, tokens};
use crate::ReadError;
use crate::catalog::check::ignored;

const NESTED_TYPES: [&str; 5] = ["array", "map", "struct", "row", "uniontype"];
const MODIFIERS: [&str; 9] =
    ["or", "replace", "external", "temporary", "temp", "global", "transactional", "managed", "unlogged"];

pub(super) fn read_all(text: &str, warnings: &mut Vec<Warning>) -> Result<Vec<Table>, ReadError> {
    let mut tokens = tokens(text).peekable();
    let (mut tables, mut previous) = (Vec::new(), None::<Token>);
    while let Some(token) = tokens.next() {
        if token.is("create") && !previous.is_some_and(|word| word.is("show")) {
            while tokens.next_if(|word| MODIFIERS.iter().any(|modifier| word.is(modifier))).is_some() {}
            if let Some(keyword) = tokens.next_if(|word| word.is("table")) {
                tables.extend(definition(&keyword, &rest_of_statement(&mut tokens), warnings)?);
            }
        }
        previous = Some(token);
    }
    Ok(tables)
}

/// A statement that lacks its `;` ends with its box, or at the next statement.
fn rest_of_statement<'a>(tokens: &mut Peekable<impl Iterator<Item = Token<'a>>>) -> Vec<Token<'a>> {
    let starts_another = |token: &Token| ["create", "show", "+"].iter().any(|word| token.is(word));
    let (mut statement, mut depth) = (Vec::new(), 0i64);
    while let Some(token) = tokens.next_if(|token| !token.is(";") && (depth != 0 || !starts_another(token))) {
        depth += i64::from(token.is("(")) - i64::from(token.is(")"));
        statement.push(token);
    }
    statement
}

fn definition(
    keyword: &Token,
    statement: &[Token],
    warnings: &mut Vec<Warning>,
) -> Result<Option<Table>, ReadError> {
    let statement = after(statement, &["if", "not", "exists"]).unwrap_or(statement);
    let Some((name, rest)) = qualified_name(statement) else { return Ok(None) };
    if !rest.first().is_some_and(|token| token.is("(")) {
        warnings.push(ignored(format!("`CREATE TABLE {name}` is skipped: it does not list its columns")));
        return Ok(None);
    }
    let mut reader = Reader { table: Table::new(name, []), names: FxHashSet::default() };
    let cut_off =
        || ReadError::new("this statement is cut off: a `(` is never closed").at(keyword.span.clone());
    let (items, clauses) = list(rest).ok_or_else(cut_off)?;
    let (constraints, columns): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| is_constraint(item));
    for item in columns {
        if let Some(position) = reader.column(item)?.filter(|_| primary_key(item).is_some()) {
            reader.table.keys.push(vec![position]);
        }
    }
    for (columns, _) in constraints.iter().filter_map(|item| list(primary_key(item)?)) {
        reader.table.keys.extend(positions(&columns, &reader.table));
    }
    if let Some(rest) = find(clauses, &["partitioned", "by"]).filter(|rest| after(rest, &["("]).is_some()) {
        for item in list(rest).ok_or_else(cut_off)?.0 {
            reader.partition_column(item)?;
        }
    }
    reader.table.format = format(clauses).unwrap_or_default();
    reader.table.bucketing = bucketing(clauses, &reader.table);
    Ok(Some(reader.table))
}

/// The positions of the columns that `items` name, if they are known and differ.
pub(super) fn positions(items: &[&[Token]], table: &Table) -> Option<Vec<usize>> {
    let positions: Option<Vec<_>> = items.iter().map(|item| position(item, table)).collect();
    positions.filter(|positions| !positions.is_empty() && positions.iter().all_unique())
}

fn position(item: &[Token], table: &Table) -> Option<usize> {
    table.column_position(item.first()?.name()?).ok()
}

/// What follows `PRIMARY KEY` in `item`. Kudu's `NON UNIQUE PRIMARY KEY` only orders the rows.
fn primary_key<'a>(item: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    find(item, &["primary", "key"]).filter(|_| find(item, &["non", "unique"]).is_none())
}

struct Reader {
    table: Table,
    /// In lower case.
    names: FxHashSet<String>,
}

impl Reader {
    /// Adds the column that `item` defines, and returns its position unless `item` is empty.
    fn column(&mut self, item: &[Token]) -> Result<Option<usize>, ReadError> {
        let Some((first, rest)) = item.split_first() else { return Ok(None) };
        let fail = |message: String| ReadError::new(message).at(first.span.clone());
        let name = first.name().ok_or_else(|| fail("expected the name of a column".to_owned()))?;
        let type_name = rest.first().ok_or_else(|| fail(format!("column `{name}` has no type")))?;
        if !self.names.insert(name.to_lowercase()) {
            return Err(fail(format!("duplicate column `{name}` in table `{}`", self.table.name)));
        }
        let (written, options) = written_type(rest);
        if let [next, its_type, ..] = options
            && next.name().is_some()
            && its_type.text.parse::<DataType>().is_ok()
            && !["default", "references", "constraint", "as", "collate"].iter().any(|word| next.is(word))
        {
            return Err(
                ReadError::new(format!("a comma is missing before `{}`", next.text)).at(next.span.clone())
            );
        }
        let column = typed_column(name, &written).map_err(|error| error.at(type_name.span.clone()))?;
        self.table.columns.push(column);
        Ok(Some(self.table.columns.len() - 1))
    }

    /// Hive defines the column here; Spark names one from above, or a function of one, which prunes nothing.
    fn partition_column(&mut self, item: &[Token]) -> Result<(), ReadError> {
        let position = match item {
            [_] => position(item, &self.table),
            [_, open, ..] if open.is("(") => None,
            _ => self.column(item)?,
        };
        let position = position.filter(|position| !self.table.partition_columns.contains(position));
        self.table.partition_columns.extend(position);
        Ok(())
    }
}

/// The type at the start of `tokens`, as `DECIMAL(12,2)`, and the tokens after it.
fn written_type<'a>(tokens: &'a [Token<'a>]) -> (String, &'a [Token<'a>]) {
    let words =
        if tokens.get(1).is_some_and(|word| word.is("precision") || word.is("varying")) { 2 } else { 1 };
    let rest = &tokens[words.min(tokens.len())..];
    let options = list(rest).map(|(_, after)| after).or_else(|| after_members(rest)).unwrap_or(rest);
    let options = after(options, &["[", "]"]).unwrap_or(options);
    let (mut written, mut parts) = (String::new(), tokens[..tokens.len() - options.len()].iter());
    while let Some(part) = parts.next() {
        if part.is("collate") {
            parts.next();
            continue;
        }
        let needs_space = part.name().is_some() && written.ends_with(char::is_alphanumeric);
        written.extend([if needs_space { " " } else { "" }, part.text]);
    }
    (written, options)
}

/// The tokens after the `<…>` that they start with.
fn after_members<'a>(tokens: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    let (members, mut depth) = (after(tokens, &["<"])?, 1);
    let end = members.iter().position(|token| {
        depth += i64::from(token.is("<")) - i64::from(token.is(">"));
        depth == 0
    })?;
    Some(&members[end + 1..])
}

fn is_constraint(item: &[Token]) -> bool {
    let starts: [&[&str]; 7] = [
        &["primary", "key"],
        &["foreign", "key"],
        &["non", "unique"],
        &["unique", "("],
        &["unique", "key"],
        &["check", "("],
        &["constraint"],
    ];
    starts.iter().any(|start| after(item, start).is_some()) || is_index(item)
}

/// MySQL's `KEY name (column)`, as opposed to a column `key VARCHAR(10)`.
fn is_index(item: &[Token]) -> bool {
    let [word, _name, open, first, ..] = item else { return false };
    (word.is("key") || word.is("index")) && open.is("(") && first.text.parse::<u32>().is_err()
}

/// The items of the list in parentheses at the start of `tokens`, and the tokens after it.
pub(super) fn list<'a>(tokens: &'a [Token<'a>]) -> Option<(Vec<&'a [Token<'a>]>, &'a [Token<'a>])> {
    let tokens = after(tokens, &["("])?;
    let (mut items, mut start, mut parentheses, mut angles) = (Vec::new(), 0, 0usize, 0usize);
    for (at, token) in tokens.iter().enumerate() {
        match (token.text, parentheses) {
            ("(", _) => parentheses += 1,
            (")", 0) => {
                items.push(&tokens[start..at]);
                return Some((items, &tokens[at + 1..]));
            }
            (")", _) => parentheses -= 1,
            // Only after the name of a nested type is it a bracket; elsewhere it compares.
            ("<", 0)
                if tokens[..at].last().is_some_and(|name| NESTED_TYPES.iter().any(|word| name.is(word))) =>
            {
                angles += 1;
            }
            (">", 0) => angles = angles.saturating_sub(1),
            (",", 0) if angles == 0 => items.push(&tokens[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
    }
    None
}

/// The tokens after the first `words` among them.
pub(super) fn find<'a>(tokens: &'a [Token<'a>], words: &[&str]) -> Option<&'a [Token<'a>]> {
    (0..tokens.len()).find_map(|at| after(&tokens[at..], words))
}

//! Reads names, types, partition columns, the primary key and the file format from `CREATE TABLE`.
//!
//! Engines add clauses of their own (`SORT BY`, `ENCODING`, `SERDEPROPERTIES`), which no one SQL grammar
//! covers and which say nothing to the planner, so all other words are passed over.

use std::iter::Peekable;

use itertools::Itertools;
use planner_core::plan::Warning;
use planner_core::{DataType, FileFormat, Table};
use rustc_hash::FxHashSet;

use super::draft::{NESTED_TYPES, typed_column};
use super::tokens::{Token, tokens};
use crate::ReadError;
use crate::catalog::check::ignored;
use crate::catalog::file::file_format;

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
    let mut reader = Reader { table: Table::new(name, []), names: FxHashSet::default(), warnings };
    let cut_off =
        || ReadError::new("this statement is cut off: a `(` is never closed").at(keyword.span.clone());
    let (items, clauses) = list(rest).ok_or_else(cut_off)?;
    let (constraints, columns): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| is_constraint(item));
    for item in columns {
        if let Some(position) = reader.column(item)?.filter(|_| find(item, &["primary", "key"]).is_some()) {
            reader.table.keys.push(vec![position]);
        }
    }
    for key in constraints.iter().filter_map(|item| list(find(item, &["primary", "key"])?)) {
        let positions = key.0.iter().map(|item| reader.position(item)).collect::<Option<Vec<_>>>();
        reader.table.keys.extend(positions.filter(|key| !key.is_empty() && key.iter().all_unique()));
    }
    if let Some(rest) = find(clauses, &["partitioned", "by"]).filter(|rest| after(rest, &["("]).is_some()) {
        for item in list(rest).ok_or_else(cut_off)?.0 {
            reader.partition_column(item)?;
        }
    }
    reader.table.format = format(clauses).unwrap_or_default();
    Ok(Some(reader.table))
}

fn format(clauses: &[Token]) -> Option<FileFormat> {
    let stored = find(clauses, &["stored", "as"]).or_else(|| find(clauses, &["using"]))?;
    // Hive's `SHOW CREATE TABLE` names the class that reads the files, such as `….orc.OrcInputFormat`.
    match after(stored, &["inputformat"]) {
        Some([class, ..]) => {
            let class = class.text.trim_matches('\'').rsplit('.').next()?.strip_suffix("InputFormat")?;
            file_format(class.trim_start_matches("Mapred").trim_end_matches("Container"))
        }
        _ => file_format(stored.first()?.text),
    }
}

struct Reader<'a> {
    table: Table,
    /// In lower case.
    names: FxHashSet<String>,
    warnings: &'a mut Vec<Warning>,
}

impl Reader<'_> {
    /// Adds the column that `item` defines, and returns its position unless it is skipped.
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
        let column = typed_column(&self.table.name, name, &written, self.warnings);
        Ok(column.map_err(|error| error.at(type_name.span.clone()))?.map(|column| {
            self.table.columns.push(column);
            self.table.columns.len() - 1
        }))
    }

    /// Hive defines the column here; Spark names one from above, or a function of one, which prunes nothing.
    fn partition_column(&mut self, item: &[Token]) -> Result<(), ReadError> {
        let position = match item {
            [_] => self.position(item),
            [_, open, ..] if open.is("(") => None,
            _ => self.column(item)?,
        };
        let position = position.filter(|position| !self.table.partition_columns.contains(position));
        self.table.partition_columns.extend(position);
        Ok(())
    }

    fn position(&self, item: &[Token]) -> Option<usize> {
        self.table.column_position(item.first()?.name()?).ok()
    }
}

/// The type at the start of `tokens`, as `DECIMAL(12,2)`, and the tokens after it.
fn written_type<'a>(tokens: &'a [Token<'a>]) -> (String, &'a [Token<'a>]) {
    let words =
        if tokens.get(1).is_some_and(|word| word.is("precision") || word.is("varying")) { 2 } else { 1 };
    let (name, rest) = tokens.split_at(words.min(tokens.len()));
    let rest_after_sizes = list(rest).map_or(rest, |(_, after)| after);
    let rest_after_sizes = after(rest_after_sizes, &["[", "]"]).unwrap_or(rest_after_sizes);
    let sizes = rest[..rest.len() - rest_after_sizes.len()].iter().map(|token| token.text);
    let name = name.iter().map(|token| token.text).collect::<Vec<_>>().join(" ");
    (name + &sizes.collect::<String>(), rest_after_sizes)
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

fn qualified_name<'a>(tokens: &'a [Token<'a>]) -> Option<(String, &'a [Token<'a>])> {
    let (first, mut rest) = tokens.split_first()?;
    let mut name = first.name()?.to_owned();
    while let Some([part, tail @ ..]) = after(rest, &["."]) {
        name.extend([".", part.name()?]);
        rest = tail;
    }
    Some((name, rest))
}

/// The items of the list in parentheses at the start of `tokens`, and the tokens after it.
fn list<'a>(tokens: &'a [Token<'a>]) -> Option<(Vec<&'a [Token<'a>]>, &'a [Token<'a>])> {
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

/// The tokens after `words`, if they start with them.
fn after<'a>(tokens: &'a [Token<'a>], words: &[&str]) -> Option<&'a [Token<'a>]> {
    let (start, rest) = tokens.split_at_checked(words.len())?;
    start.iter().zip(words).all(|(token, word)| token.is(word)).then_some(rest)
}

/// The tokens after the first `words` among them.
fn find<'a>(tokens: &'a [Token<'a>], words: &[&str]) -> Option<&'a [Token<'a>]> {
    (0..tokens.len()).find_map(|at| after(&tokens[at..], words))
}

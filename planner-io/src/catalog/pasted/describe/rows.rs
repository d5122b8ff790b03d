//! Finds the commands and the rows of `DESCRIBE` in a paste: boxed, with tabs or commas, or as JSON.

use std::ops::Range;

use itertools::Itertools;

use super::json;
use crate::ReadError;
use crate::catalog::pasted::line::{BARS, Line, lines};
use crate::catalog::pasted::tokens::{Token, qualified_name, tokens};

pub(super) const SHOW_ALL: &str = "`.show(10000, truncate=False)`";
pub(super) const TITLES: [[&str; 2]; 2] = [["col_name", "data_type"], ["info_name", "info_value"]];

pub(super) enum Event {
    Command(Vec<Command>),
    Titles {
        has_box: bool,
    },
    Row(Row),
    /// The border that closes a box.
    Rule,
    /// Spark's "only showing top 20 rows", or `...` for rows that someone left out.
    Omission,
    /// Anything else that no output goes on after.
    End,
}

#[derive(Default)]
pub(super) struct Command {
    pub table: String,
    /// In lower case.
    pub column: Option<String>,
}

pub(super) struct Row {
    pub span: Range<usize>,
    pub key: String,
    pub value: String,
    pub is_boxed: bool,
    /// Whether it has two cells, as the rows about a column have. Those about a table have a comment too.
    pub is_pair: bool,
}

impl Row {
    /// `cell`, which is this row's key or value, unless `show()` has cut it to 20 characters.
    pub(super) fn whole<'a>(&self, cell: &'a str) -> Result<&'a str, ReadError> {
        if !(self.is_boxed && cell.ends_with("...")) {
            return Ok(cell);
        }
        let error = ReadError::new(format!("`{cell}` is cut short")).at(self.span.clone());
        Err(error.with_help(format!("print it with {SHOW_ALL}")))
    }
}

pub(super) fn events(text: &str) -> Result<Vec<Event>, ReadError> {
    let (mut events, mut lines) = (Vec::new(), lines(text).peekable());
    let (has_json, mut is_csv) = (json::is_json_description(text), false);
    while let Some(line) = lines.next() {
        if has_json && let Some(end) = json::read(text, &line, &mut events)? {
            while lines.next_if(|line| line.span.start < end).is_some() {}
            continue;
        }
        let is_boxed = line.text.starts_with(BARS);
        let csv = comma_separated(line.text);
        let is_titles = |cells: &[&str]| TITLES.iter().any(|titles| cells.starts_with(titles));
        let mut cells = line.cells();
        if cells.is_empty() && (is_csv || is_titles(&csv)) {
            (cells, is_csv) = (csv, true);
        }
        let row = |key: &str, value: &str| {
            let (span, is_pair) = (line.span.clone(), cells.len() == 2);
            // A web page keeps its alignment with spaces that do not break.
            let [key, value] = [key, value].map(|cell| cell.replace('\u{a0}', " "));
            Event::Row(Row { span, key, value, is_boxed, is_pair })
        };
        events.push(match cells[..] {
            _ if line.is_border() => Event::Rule,
            _ if line.is_ellipsis() || line.text.starts_with("only showing top") => Event::Omission,
            _ if is_titles(&cells) => {
                // A Markdown table has a rule of bars under its titles, and none at its end.
                let rule = lines.next_if(Line::is_border);
                Event::Titles { has_box: is_boxed && rule.is_some_and(|rule| !rule.text.starts_with('|')) }
            }
            [key, value, ..] => row(key, value),
            _ => match commands(line.text) {
                commands if !commands.is_empty() => Event::Command(commands),
                _ if line.text.trim_end().ends_with(';') || line.text.starts_with("Time taken") => Event::End,
                // An editor may have removed the tabs at the end of a heading.
                _ if line.text.starts_with("# ") => row(line.text.trim_end(), ""),
                // A log's line, or the rest of a comment.
                _ => continue,
            },
        });
    }
    events.push(Event::End);
    Ok(events)
}

/// As a notebook downloads a result. Commas also stand within a type, which is then quoted.
fn comma_separated(line: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let cells = line.split(|c| {
        is_quoted ^= c == '"';
        c == ',' && !is_quoted
    });
    cells.map(|cell| cell.trim().trim_matches('"')).collect()
}

/// Each `DESCRIBE [TABLE] [EXTENDED] table [column]` of the line, after a prompt or in a Python string.
fn commands(line: &str) -> Vec<Command> {
    let command = |statement: &str| {
        let is_keyword = |token: &Token| ["table", "extended", "formatted"].iter().any(|word| token.is(word));
        let mut words = tokens(statement).skip_while(|token| !token.is("describe") && !token.is("desc"));
        words.next()?;
        let words = words.skip_while(is_keyword).collect_vec();
        match qualified_name(&words)? {
            (table, []) => Some(Command { table, column: None }),
            (table, [column]) => Some(Command { table, column: Some(column.name()?.to_lowercase()) }),
            _ => None,
        }
    };
    line.split([';', '"', '\'']).filter_map(command).collect()
}

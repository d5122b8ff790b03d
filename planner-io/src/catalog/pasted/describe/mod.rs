//! Reads Spark's `DESCRIBE [EXTENDED]` of tables and columns.
//!
//! [`rows`] brings every form of the output to pairs of a key and a value, [`find_all`] tells where one output
//! ends and the next starts, and [`table`] and [`column`] read them.

mod column;
mod json;
mod rows;
mod table;

use planner_core::plan::{Warning, WarningCode};
use planner_core::{DataType, Table, TableColumn};

pub(super) use self::json::is_json_description;
use self::rows::{Command, Event, Row};
use crate::ReadError;

pub(super) enum Description {
    Table(Table),
    /// With the name of its table.
    Column(String, TableColumn),
}

/// The rows that one command printed.
#[derive(Default)]
struct Output {
    rows: Vec<Row>,
    is_of_column: bool,
    /// Whether titles or a heading show that it is a description.
    is_certain: bool,
    has_details: bool,
    is_cut_off: bool,
    /// The commands that were typed before it and not yet answered.
    commands: Vec<Command>,
}

/// A table that nothing names is `fallback_name`. A column that nothing places is of the table before it.
pub(super) fn read_all(
    text: &str,
    fallback_name: Option<&str>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Description>, ReadError> {
    let (mut descriptions, mut commands) = (Vec::new(), Vec::new());
    let (mut last_table, mut unused_name) = (None::<String>, fallback_name);
    for mut output in find_all(rows::events(text)?) {
        if !output.commands.is_empty() {
            commands = std::mem::take(&mut output.commands);
        }
        let Some(first) = output.rows.first() else { continue };
        let column = output.is_of_column.then(|| first.value.to_lowercase());
        let asked = commands.iter().position(|command| command.column == column);
        let asked = asked.map(|position| commands.drain(..=position).next_back().unwrap_or_default().table);
        let unnamed = || {
            let help = "put its command, such as `DESCRIBE EXTENDED sales.orders;`, above it".to_owned();
            ReadError::new("nothing says which table this describes").at(first.span.clone()).with_help(help)
        };
        let name = if output.is_of_column {
            let name =
                asked.or(last_table.clone()).or(fallback_name.map(str::to_owned)).ok_or_else(unnamed)?;
            descriptions.push(Description::Column(name.clone(), column::read(&mut output)?));
            name
        } else if output.is_certain || asked.is_some() {
            let Some(mut table) = table::read(&output.rows)? else { continue };
            if table.name.is_empty() {
                table.name = asked.or_else(|| unused_name.take().map(str::to_owned)).ok_or_else(unnamed)?;
            }
            let name = last_table.insert(table.name.clone()).clone();
            descriptions.push(Description::Table(table));
            name
        } else {
            continue;
        };
        if output.is_cut_off {
            let subject = column.map_or(name.clone(), |column| format!("{name} {column}"));
            let message = format!("`DESCRIBE {subject}` is cut off; print all of it with {}", rows::SHOW_ALL);
            warnings.push(Warning::new(WarningCode::MissingStats, message));
        }
    }
    Ok(descriptions)
}

/// `spark-sql` prints no titles and nothing between two outputs, so the rows themselves must tell.
fn find_all(events: Vec<Event>) -> Vec<Output> {
    let (mut outputs, mut output, mut is_boxed) = (Vec::new(), Output::default(), false);
    let mut events = events.into_iter().peekable();
    while let Some(event) = events.next() {
        let starts_column = matches!((&event, events.peek()), (Event::Row(row), Some(Event::Row(next)))
            if row.is_pair && row.key == "col_name" && next.key == "data_type");
        let is_next = match &event {
            Event::Row(_) if starts_column => true,
            Event::Row(row) if output.is_of_column => !column::has_key(row),
            Event::Row(row) => output.has_details && !table::is_detail(&row.key) && is_type(&row.value),
            _ => true,
        };
        if is_next && !output.rows.is_empty() {
            output.is_cut_off = is_boxed && !matches!(event, Event::Rule) || matches!(event, Event::Omission);
            outputs.push(std::mem::take(&mut output));
            is_boxed = false;
        }
        match event {
            Event::Command(commands) => output.commands = commands,
            Event::Titles { has_box } => (output.is_certain, is_boxed) = (true, has_box),
            Event::Omission => {
                outputs.last_mut().into_iter().for_each(|last: &mut Output| last.is_cut_off = true)
            }
            Event::Rule | Event::End => {}
            Event::Row(row) => {
                let starts_table = !row.is_boxed && is_type(&row.value);
                if starts_column || starts_table || output.is_certain || !output.rows.is_empty() {
                    output.is_of_column |= starts_column;
                    output.has_details |= row.key.starts_with("# Detailed");
                    output.is_certain |= output.has_details;
                    output.rows.push(row);
                }
            }
        }
    }
    outputs
}

fn is_type(text: &str) -> bool {
    text.parse::<DataType>().is_ok()
        || ["array<", "map<", "struct<", "variant", "interval ", "string collate"]
            .iter()
            .any(|start| text.starts_with(start))
}

//! Runs through the statements of a text, keeping the database, the options and the views in force.

use std::ops::Range;

use planner_core::plan::{Warning, WarningCode};
use planner_core::query::Query;
use planner_core::{Catalog, QueryOptions, SettingError};

use crate::bind::{Session, StoredViews};
use crate::error::SqlError;
use crate::parse::{Command, Script, widened, with_script};

/// One query of a SQL text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    /// The query, with every name resolved.
    pub query: Query,
    /// The `SET` statements in force, as names and values that [`QueryOptions::set`] accepts.
    pub options: Vec<(String, String)>,
    /// The bytes of the text that it came from.
    pub span: Range<usize>,
}

/// Reads the queries of a text in Impala's SQL, in order. There is at least one.
///
/// `USE`, `SET` and `CREATE VIEW` apply to what follows them. Of an `EXPLAIN`, an `INSERT` or a
/// `CREATE TABLE … AS`, the query is taken.
///
/// # Errors
///
/// The first thing in the text that cannot be read or planned, with its place. Syntax errors come before others.
pub fn parse(sql: &str, catalog: &Catalog) -> Result<Vec<Statement>, SqlError> {
    with_script(sql, |script| statements(sql, script, catalog))
}

fn statements(sql: &str, script: &Script, catalog: &Catalog) -> Result<Vec<Statement>, SqlError> {
    let mut session =
        Session { catalog, hints: &script.hints, database: None, views: StoredViews::default() };
    let (mut statements, mut options) = (Vec::new(), Vec::new());
    let last_query = script.commands.iter().rposition(|(command, _)| matches!(command, Command::Plan(_)));
    let mut warnings = Vec::new();
    for (position, (command, place)) in script.commands.iter().enumerate() {
        match command {
            Command::Plan(query) => {
                // A warning goes to the next query, or to the last one if none follows.
                if Some(position) == last_query {
                    warnings.extend(
                        script.commands[position..].iter().filter_map(|(later, _)| later.warning()).cloned(),
                    );
                }
                let bound = session.bind(query, &std::mem::take(&mut warnings));
                let query = bound.map_err(|error| placed(error, sql, place))?;
                statements.push(Statement { query, options: options.clone(), span: place.clone() });
            }
            Command::CreateView(view) => session.views.create(view, session.database)?,
            Command::DropView(name) => session.views.remove(name, session.database)?,
            Command::Use(name) => session.database = Some(name),
            Command::Set { name, value } => warnings.extend(set(&mut options, name, value, place)?),
            Command::UnsetAll => options.clear(),
            Command::Warn(warning) => warnings.push(warning.clone()),
        }
    }
    if statements.is_empty() {
        let place = script.commands.last().map_or(0..0, |(_, place)| place.clone());
        return Err(SqlError::new("there is no query to plan", &place).help("add a SELECT statement"));
    }
    Ok(statements)
}

/// An error with its whole construct as its place, or else its whole statement.
fn placed(error: SqlError, sql: &str, statement: &Range<usize>) -> SqlError {
    if error.span.is_empty() { SqlError { span: statement.clone(), ..error } } else { widened(sql, error) }
}

/// Records an option. Impala has many that change no plan, so only a near miss of a name is an error.
fn set(
    options: &mut Vec<(String, String)>,
    name: &str,
    value: &str,
    place: &Range<usize>,
) -> Result<Option<Warning>, SqlError> {
    let is_slip = |meant: &String| meant.len().abs_diff(name.len()) <= 2;
    match QueryOptions::default().set(name, value) {
        Ok(()) => {
            options.retain(|(earlier, _)| earlier != name);
            options.push((name.to_owned(), value.to_owned()));
            Ok(None)
        }
        Err(SettingError::Unknown { nearest, .. }) if !nearest.as_ref().is_some_and(is_slip) => {
            let message = format!("the planner does not model the option `{name}`, and passed over its SET");
            Ok(Some(Warning::new(WarningCode::Ignored, message)))
        }
        Err(error) => Err(SqlError { help: error.help(), ..SqlError::new(error.to_string(), place) }),
    }
}

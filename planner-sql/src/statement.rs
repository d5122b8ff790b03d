//! Runs through the statements of a text, keeping the database, the options, the views and the tables in force.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use planner_core::plan::{DistributedPlan, Warning, WarningCode};
use planner_core::query::Query;
use planner_core::{Catalog, Dialect, QueryOptions, SettingError};

use crate::bind::{BoundSelect, Session};
use crate::dialect::Rules;
use crate::error::{SqlError, SqlErrorKind};
use crate::parse::{Command, QueryText, Script, Variables, widened, with_script};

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
    pub(crate) around: Surroundings,
    pub(crate) selects: Vec<BoundSelect>,
}

/// The text around a query. Those of all queries of a script, with the queries, make up the script.
#[derive(Clone, Debug, Default)]
pub(crate) struct Surroundings {
    /// The script since the query before, and after this one if it is the last.
    pub lead: String,
    pub trail: String,
    /// The whole statement; empty if an earlier query has it.
    pub statement: String,
    /// The statement before its query, such as `INSERT INTO t`, and after it.
    pub before: String,
    pub after: String,
    /// The first words of the statements in `lead` and `trail`.
    pub others: Vec<String>,
    pub is_last: bool,
}

/// Reads the queries of a text in Impala's SQL, in order. There is at least one. [`Reader`] has more options.
///
/// # Errors
///
/// The first thing in the text that cannot be read or planned, with its place. Syntax errors come before others.
pub fn parse(sql: &str, catalog: &Catalog) -> Result<Vec<Statement>, SqlError> {
    let (statements, errors): (Vec<_>, Vec<_>) =
        Reader::new(catalog).read(sql).into_iter().partition_result();
    errors.into_iter().min_by_key(|error| error.kind != SqlErrorKind::Syntax).map_or(Ok(statements), Err)
}

/// Plans a query, so that the table which it fills has a size.
type Sizer<'a> = &'a dyn Fn(&Query) -> Option<DistributedPlan>;

/// Reads scripts against a catalog.
///
/// ```
/// use planner_core::{Catalog, DataType, Dialect, Table, TableColumn};
///
/// let catalog = Catalog::from_iter([Table::new("orders", [TableColumn::new("day", DataType::Date)])]);
/// let reader = planner_sql::Reader::new(&catalog).dialect(Dialect::Spark).variables([("day", "2026-01-01")]);
/// let results = reader.read("ADD JAR udfs.jar; SELECT nothing; SELECT * FROM orders WHERE day = '${day}'");
/// assert!(results[0].is_err());
/// assert_eq!(results[1].as_ref().map(|statement| statement.query.output().len()), Ok(1));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Reader<'a> {
    catalog: &'a Catalog,
    dialect: Option<Dialect>,
    variables: Variables,
    planner: Option<Sizer<'a>>,
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("dialect", &self.dialect).finish_non_exhaustive()
    }
}

impl<'a> Reader<'a> {
    /// A reader of Impala's SQL.
    pub fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, dialect: None, variables: Variables::default(), planner: None }
    }

    /// The engine whose SQL it is. With `None` it is read as Impala's, but may be meant for any.
    pub fn dialect(self, dialect: impl Into<Option<Dialect>>) -> Self {
        Self { dialect: dialect.into(), ..self }
    }

    /// Values for `${name}` and `${var:name}`, to plan with. The script's own `SET` wins over them.
    pub fn variables(mut self, values: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        values.into_iter().for_each(|(name, value)| self.variables.set(name.as_ref(), value.as_ref()));
        self
    }

    /// Lets a table that the script creates have the estimated size of its query. Without this it has none.
    pub fn planner(self, plan: &'a dyn Fn(&Query) -> Option<DistributedPlan>) -> Self {
        Self { planner: Some(plan), ..self }
    }

    /// One result for each query and for each statement that fails, in order. There is at least one.
    ///
    /// `USE`, `SET`, `CREATE` and `DROP` apply to what follows them. Of an `EXPLAIN`, an `INSERT` or a
    /// `CREATE TABLE … AS` the query is taken, and of a `MERGE`, an `UPDATE` or a `DELETE` the joins.
    pub fn read(&self, sql: &str) -> Vec<Result<Statement, SqlError>> {
        let _span = tracing::debug_span!("bind_sql", bytes = sql.len()).entered();
        let read = |script: &Script| self.statements(script);
        with_script(sql, Rules::of(self.dialect), self.variables.clone(), read)
            .unwrap_or_else(|error| vec![Err(error)])
    }

    fn statements(&self, script: &Script) -> Vec<Result<Statement, SqlError>> {
        let mut session = Session::new(script.text, &script.marks, self.dialect, self.catalog);
        let (mut results, mut options, mut warnings) =
            (Vec::<Result<Statement, _>>::new(), Vec::new(), Vec::new());
        // A script of nothing but views is there for their queries.
        let plans_views =
            !script.commands.iter().any(|(command, ..)| matches!(command, Ok(Command::Plan(_))));
        let query_of = |command| query_of(command, plans_views);
        let last_query = script.commands.iter().rposition(|(command, ..)| query_of(command).is_some());
        for (index, (command, place)) in script.commands.iter().enumerate() {
            if let Some(text) = query_of(command) {
                // A warning goes to the next query, or to the last one if none follows.
                let later = script.commands[index..].iter().take_while(|_| Some(index) == last_query);
                warnings.extend(later.filter_map(|(it, ..)| {
                    if let Ok(Command::Warn(it)) = it { Some(it.clone()) } else { None }
                }));
                let bound = session.bind(text, &std::mem::take(&mut warnings));
                results.push(bound.map_err(|error| placed(error, script, place)).map(|(query, selects)| {
                    let source = |bytes| script.source(bytes);
                    let before = text.before.iter().map(source).filter(|it| !it.is_empty()).join(" ");
                    let around =
                        Surroundings { before, after: source(&text.after), ..Surroundings::default() };
                    Statement { query, options: options.clone(), span: place.clone(), around, selects }
                }));
            }
            let outcome = match command {
                Err(error) => Err(with_unset_variable(error.clone(), script, place)),
                Ok(Command::CreateView(view)) => session.create_view(view),
                Ok(Command::CreateTable(table)) => session.create_table(table),
                Ok(Command::Fill(name)) => match results.last() {
                    Some(Ok(Statement { query, .. })) => session.fill(name, query, || self.planner?(query)),
                    _ => Ok(()),
                },
                Ok(Command::Drop(name)) => session.drop(name),
                Ok(Command::Rename(old, new)) => session.rename(old, new),
                Ok(Command::Alter(name, added)) => session.alter(name, added),
                Ok(Command::Set { name, value }) => {
                    session.last_assignment = place.start;
                    set(&mut options, name, value, script, place).map(|it| warnings.extend(it))
                }
                Ok(other) => {
                    match other {
                        Command::Use(name) => session.database = Some(name),
                        Command::Declare(name) => session.declared.push(name),
                        Command::UnsetAll => options.clear(),
                        Command::Warn(warning) => warnings.push(warning.clone()),
                        _ => {}
                    }
                    Ok(())
                }
            };
            results.extend(outcome.err().map(Err));
        }
        if results.is_empty() {
            let place = script.commands.last().map_or(0..0, |(.., place)| place.clone());
            let error = SqlError::new("there is no query to plan", &place).help("add a SELECT statement");
            results.push(Err(SqlError { kind: SqlErrorKind::NoQuery, ..error }));
        }
        share_out(script, results.iter_mut().flatten().collect());
        results
    }
}

fn query_of(command: &Result<Command, SqlError>, plans_views: bool) -> Option<&QueryText> {
    match command {
        Ok(Command::Plan(text)) => Some(text),
        Ok(Command::CreateView(view)) if plans_views => Some(&view.text),
        _ => None,
    }
}

/// Gives each query the script since the one before it, and the last one the rest.
fn share_out(script: &Script, statements: Vec<&mut Statement>) {
    let mut others = script.commands.iter().map(|(.., place)| place).dedup().peekable();
    let first_words = |place: &Range<usize>| script.text[place.clone()].split_whitespace().take(3).join(" ");
    // The semicolon of a query is written with it.
    let between = |bytes: Range<usize>| {
        let text = script.source(&bytes);
        text.strip_prefix(';').filter(|_| bytes.start > 0).unwrap_or(&text).trim().to_owned()
    };
    let (mut end, count) = (0, statements.len());
    for (at, Statement { span, around, .. }) in statements.into_iter().enumerate() {
        if span.start >= end {
            (around.lead, around.statement) = (between(end..span.start), script.source(span));
        }
        end = span.end;
        let is_last = at + 1 == count;
        around.is_last = is_last;
        let passed = others.peeking_take_while(|place| is_last || place.start < end);
        around.others = passed.filter(|place| *place != span).map(first_words).collect();
        around.trail = if is_last { between(end..script.text.len()) } else { String::new() };
    }
}

/// An error with its whole construct as its place, or else its whole statement.
fn placed(error: SqlError, script: &Script, statement: &Range<usize>) -> SqlError {
    if error.span.is_empty() {
        return SqlError { span: statement.clone(), ..error };
    }
    // It may lie in a view that an earlier statement created.
    let holder = script.commands.partition_point(|(.., place)| place.end < error.span.end);
    let within = script.commands.get(holder).map_or(statement, |(.., place)| place);
    with_unset_variable(widened(script.text, within.clone(), script.rules, error), script, &(0..0))
}

/// Blames a variable without a value that is at the error's place, or else in `statement`.
fn with_unset_variable(error: SqlError, script: &Script, statement: &Range<usize>) -> SqlError {
    let mentions = script.marks.mentions(&error.span).iter().chain(script.marks.mentions(statement));
    match mentions.filter_map(|mention| mention.unset.as_ref()).next() {
        Some(name) => error.help(format!("give the variable a value, with -d {name:.60}=VALUE")),
        None => error,
    }
}

/// Records an option. Impala has many that change no plan, so only a near miss of a name is an error.
fn set(
    options: &mut Vec<(String, String)>,
    name: &str,
    value: &str,
    script: &Script,
    place: &Range<usize>,
) -> Result<Option<Warning>, SqlError> {
    let is_slip = |meant: &String| meant.len().abs_diff(name.len()) <= 2;
    let is_checked = script.rules.is_modelled && script.marks.mentions(place).is_empty();
    match QueryOptions::default().set(name, value) {
        Ok(()) => {
            options.retain(|(earlier, _)| earlier != name);
            options.push((name.to_owned(), value.to_owned()));
            Ok(None)
        }
        // It sets a variable.
        Err(_) if name.contains(':') || name.starts_with("var ") || name.starts_with("variable ") => Ok(None),
        Err(error)
            if !is_checked
                || matches!(&error, SettingError::Unknown { nearest, .. } if !nearest.as_ref().is_some_and(is_slip)) =>
        {
            let message = format!("the planner does not model the option `{name}`, and passed over its SET");
            Ok(Some(Warning::new(WarningCode::Ignored, message)))
        }
        Err(error) => Err(SqlError { help: error.help(), ..SqlError::new(error.to_string(), place) }),
    }
}

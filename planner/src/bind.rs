//! Turns SQL and query graphs into queries with their settings.

use std::ops::Deref;
use std::sync::Arc;

use planner_core::query::Query;
use planner_core::{Catalog, Dialect, Settings};
use planner_dist::Planner;
use planner_io::{GraphCatalog, QueryGraph, is_json};
use planner_sql::{Reader, SqlError, SqlErrorKind, Statement};

use crate::{Error, ErrorKind, Result, Session, Source, mistaken};

/// One query with its names resolved, and all that decides its plan. A clone is cheap.
#[derive(Clone, Debug)]
pub struct BoundQuery {
    pub(crate) source: Source,
    /// Its position among the queries of its source, from 1.
    pub(crate) statement: usize,
    is_alone: bool,
    pub(crate) query: Arc<Input>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) settings: Settings,
    /// The dialect to write.
    pub(crate) dialect: Dialect,
    planner: Planner,
}

/// A query, with the text around it if it came from SQL.
#[derive(Debug)]
pub(crate) enum Input {
    Bare(Box<Query>),
    Sql(Box<Statement>),
}

impl Deref for Input {
    type Target = Query;

    fn deref(&self) -> &Query {
        match self {
            Self::Bare(query) => query,
            Self::Sql(statement) => &statement.query,
        }
    }
}

impl BoundQuery {
    /// Its file, and its position if the file holds several.
    pub fn name(&self) -> String {
        let file = self.source.name();
        if self.is_alone { file.to_owned() } else { format!("{file}, query {}", self.statement) }
    }

    /// The relational operators, as they were written.
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// The session's planner, with the user's estimators and cost model, under other settings.
    pub(crate) fn planner(&self, settings: Settings) -> Planner {
        self.planner.clone().with_settings(settings)
    }
}

impl Session {
    /// The queries of a SQL text, or the one of a JSON query graph. There is at least one.
    pub fn bind(&self, source: &Source) -> Result<Vec<BoundQuery>> {
        self.bind_each(source).into_iter().collect()
    }

    /// As [`bind`](Self::bind), but a statement that fails does not keep the others from their results.
    pub fn bind_each(&self, source: &Source) -> Vec<Result<BoundQuery>> {
        let _span = tracing::debug_span!("bind", file = source.name()).entered();
        let queries = if is_json(source.text()) {
            vec![self.bind_graph(source)]
        } else {
            self.bind_sql(source).unwrap_or_else(|error| vec![Err(error)])
        };
        // A file of another kind is one mistake, however many statements it seems to have.
        match &queries[..] {
            [Err(first), ..] if queries.iter().all(Result::is_err) => match mistaken::for_query(source) {
                None => queries,
                help => vec![Err(first.clone().with_help(help))],
            },
            _ => queries,
        }
    }

    fn bind_graph(&self, source: &Source) -> Result<BoundQuery> {
        let graph =
            QueryGraph::parse(source.text()).map_err(|error| source.error(ErrorKind::Query, error))?;
        let mut settings = graph.hosts().map_or_else(Settings::default, Settings::with_hosts);
        set_options(&mut settings, graph.options(), source)?;
        let settings = self.apply(settings)?;
        let catalog = match (self.own_catalog(&settings)?, graph.catalog()) {
            (Some(catalog), _) => catalog,
            (None, Some(GraphCatalog::Path(file))) => self.catalog_file(&source.sibling(file), &settings)?,
            (None, Some(GraphCatalog::Inline(catalog))) => self.with_statistics(catalog.clone())?,
            (None, _) => {
                let help = "give one with --catalog FILE, or in the graph's `catalog` field";
                let error = Error::new(ErrorKind::Catalog, "the query graph has no catalog");
                return Err(error.at(source, None).with_help(Some(help)));
            }
        };
        let query = graph.bind(&catalog).map_err(|error| source.error(ErrorKind::Query, error))?;
        Ok(self.bound(source, Input::Bare(query.into()), catalog, settings))
    }

    fn bind_sql(&self, source: &Source) -> Result<Vec<Result<BoundQuery>>> {
        let settings = self.apply(Settings::default())?;
        let catalog = self.own_catalog(&settings)?.unwrap_or_default();
        let statements = self.read_sql(source.text(), &catalog, &settings);
        let is_alone = statements.len() == 1;
        let queries = (1..).zip(statements).map(|(position, statement)| {
            let statement = statement.map_err(|error| self.sql_error(source, error))?;
            let mut settings = settings.clone();
            set_options(&mut settings, &statement.options, source)?;
            let query = self.bound(source, Input::Sql(statement.into()), catalog.clone(), settings);
            Ok(BoundQuery { statement: position, is_alone, ..query })
        });
        Ok(queries.collect())
    }

    /// Reads a script in the engine's dialect. A table that it creates is sized by a plan under `settings`.
    pub(crate) fn read_sql(
        &self,
        text: &str,
        catalog: &Catalog,
        settings: &Settings,
    ) -> Vec<Result<Statement, SqlError>> {
        let plan = |query: &Query| self.planner.clone().with_settings(settings.clone()).plan(query).ok();
        let reader = Reader::new(catalog).dialect(self.engine.as_ref().map(|engine| engine.language.dialect));
        reader.variables(self.variables.iter().cloned()).planner(&plan).read(text)
    }

    fn bound(&self, source: &Source, query: Input, catalog: Arc<Catalog>, settings: Settings) -> BoundQuery {
        let (source, query, planner) = (source.clone(), Arc::new(query), self.planner.clone());
        let dialect = self.dialect.unwrap_or(settings.engine().language.dialect);
        BoundQuery { source, statement: 1, is_alone: true, query, catalog, settings, dialect, planner }
    }

    fn sql_error(&self, source: &Source, error: SqlError) -> Error {
        let lacks_catalog = self.catalog.is_none() && error.kind == SqlErrorKind::UnknownTable;
        let help =
            lacks_catalog.then_some("give the tables with --catalog FILE; `planner catalog` writes one");
        let placed = Error::new(ErrorKind::Query, error.message).at(source, Some(error.span));
        placed.with_help(error.help).with_help(help)
    }
}

fn set_options(settings: &mut Settings, options: &[(String, String)], source: &Source) -> Result<()> {
    options.iter().try_for_each(|(name, value)| {
        let outcome = settings.options.set(name, value);
        outcome
            .map_err(|error| Error::new(ErrorKind::Setting, &error).at(source, None).with_help(error.help()))
    })
}

//! Turns query files into queries with their settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use planner_core::plan::DistributedPlan;
use planner_core::query::Query;
use planner_core::{Catalog, Settings};
use planner_dist::{PlanError, Planner};
use planner_io::internal::{is_json, skim_catalog};
use planner_io::{GraphCatalog, QueryGraph, read_catalog};

use crate::failure::Problem;
use crate::mistaken;
use crate::planning::Planning;
use crate::source::Source;

/// One query, ready to be planned.
pub struct Job {
    /// Its file, and its position if the file holds several.
    pub name: String,
    pub query: Query,
    pub settings: Settings,
    /// The catalog that it was bound to, with the statistics from `--set`.
    pub catalog: Rc<Catalog>,
    planner: Planner,
}

impl Job {
    /// Plans it, and prints the plan's warnings.
    pub fn plan(&self) -> Result<DistributedPlan, Problem> {
        let planner = self.planner.clone().with_settings(self.settings.clone());
        let planned = planner.plan(&self.query).map_err(|error| self.blame(&error))?;
        for warning in &planned.warnings {
            Problem::about(&self.name, &warning.message).warn();
        }
        Ok(planned)
    }

    pub fn blame(&self, error: &PlanError) -> Problem {
        Problem::about(&self.name, error).maybe_help(error.help())
    }
}

/// Reads queries, and each catalog once.
pub struct Loader<'a> {
    flags: &'a Planning,
    catalogs: BTreeMap<PathBuf, Rc<Catalog>>,
    /// One for all queries, since it keeps what it learns of their tables.
    planner: Planner,
}

impl<'a> Loader<'a> {
    pub fn new(flags: &'a Planning) -> Self {
        Self { flags, catalogs: BTreeMap::new(), planner: Planner::default() }
    }

    /// The queries of a file, or of standard input for `-`.
    pub fn load(&mut self, path: &Path) -> Result<Vec<Job>, Problem> {
        self.jobs(&Source::read(path)?, path)
    }

    /// The queries in `source`. A graph's catalog is looked for beside `path`.
    pub fn jobs(&mut self, source: &Source, path: &Path) -> Result<Vec<Job>, Problem> {
        let jobs = if is_json(&source.text) {
            self.graph(source, path).map(|job| vec![job])
        } else {
            self.statements(source)
        };
        jobs.map_err(|problem| problem.maybe_help(mistaken::for_query(source)))
    }

    fn graph(&mut self, source: &Source, path: &Path) -> Result<Job, Problem> {
        let graph = QueryGraph::parse(&source.text).map_err(|error| source.blame(error))?;
        let catalog = match (&self.flags.catalog, graph.catalog()) {
            (Some(file), _) => self.catalog(file)?,
            (None, Some(GraphCatalog::Path(file))) => self.catalog(&path.with_file_name(file))?,
            (None, Some(GraphCatalog::Inline(catalog))) => self.adjusted(catalog.clone())?,
            (None, _) => {
                let help = "give one with --catalog FILE, or in the graph's `catalog` field";
                return Err(Problem::new("the query graph has no catalog").at(source, None).help(help));
            }
        };
        let query = graph.bind(&catalog).map_err(|error| source.blame(error))?;
        let mut settings = graph.hosts().map_or_else(Settings::default, Settings::with_hosts);
        set_options(&mut settings, graph.options(), source)?;
        self.flags.apply(&mut settings)?;
        Ok(Job { name: source.name.to_string(), query, settings, catalog, planner: self.planner.clone() })
    }

    fn statements(&mut self, source: &Source) -> Result<Vec<Job>, Problem> {
        let mut flagged = Settings::default();
        self.flags.apply(&mut flagged)?;
        let catalog = match &self.flags.catalog {
            Some(file) => self.catalog(file)?,
            None => Rc::default(),
        };
        let statements = planner_sql::parse(&source.text, &catalog).map_err(|error| {
            let lacks_catalog = self.flags.catalog.is_none() && error.message.starts_with("unknown table");
            let help = "give the tables with --catalog FILE; `planner catalog` writes one".to_owned();
            let help = if lacks_catalog { Some(help) } else { error.help };
            Problem::new(error.message).at(source, Some(error.span)).maybe_help(help)
        })?;
        if statements.is_empty() {
            let help = "give a SELECT statement or a JSON query graph";
            return Err(Problem::new("there is no query to plan").at(source, None).help(help));
        }
        let is_alone = statements.len() == 1;
        let jobs = (1..).zip(statements).map(|(position, statement)| {
            let mut settings = flagged.clone();
            set_options(&mut settings, &statement.options, source)?;
            let name =
                if is_alone { source.name.to_string() } else { format!("{}, query {position}", source.name) };
            Ok(Job {
                name,
                query: statement.query,
                settings,
                catalog: catalog.clone(),
                planner: self.planner.clone(),
            })
        });
        jobs.collect()
    }

    /// The catalog in a file, with the statistics from `--set`.
    pub fn catalog(&mut self, path: &Path) -> Result<Rc<Catalog>, Problem> {
        if let Some(catalog) = self.catalogs.get(path) {
            return Ok(catalog.clone());
        }
        let source = Source::read(path).map_err(|problem| {
            problem.maybe_help(path.is_dir().then(|| mistaken::make_catalog(&path.to_string_lossy())))
        })?;
        let read = if self.flags.uses_samples() { read_catalog } else { skim_catalog };
        let (catalog, warnings) = read(&source.text)
            .map_err(|error| source.blame(error).maybe_help(mistaken::for_catalog(&source)))?;
        for warning in warnings {
            Problem::about(&source.name, warning.message).warn();
        }
        let catalog = self.adjusted(catalog)?;
        self.catalogs.insert(path.to_owned(), catalog.clone());
        Ok(catalog)
    }

    fn adjusted(&self, mut catalog: Catalog) -> Result<Rc<Catalog>, Problem> {
        self.flags.set_statistics(&mut catalog)?;
        Ok(Rc::new(catalog))
    }
}

fn set_options(
    settings: &mut Settings,
    options: &[(String, String)],
    source: &Source,
) -> Result<(), Problem> {
    options.iter().try_for_each(|(name, value)| {
        let outcome = settings.options.set(name, value);
        outcome.map_err(|error| Problem::new(&error).at(source, None).maybe_help(error.help()))
    })
}

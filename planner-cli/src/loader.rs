//! Turns query files into queries with their settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use planner_core::plan::DistributedPlan;
use planner_core::query::Query;
use planner_core::{Catalog, Settings};
use planner_dist::{PlanError, Planner};
use planner_io::internal::{is_json, read_recorded_plans, skim_catalog};
use planner_io::{GraphCatalog, QueryGraph, read_catalog};

use crate::failure::{Failure, Problem};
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
}

impl Job {
    /// Plans it, and prints the plan's warnings.
    pub fn plan(&self) -> Result<DistributedPlan, Failure> {
        let planned =
            Planner::new(self.settings.clone()).plan(&self.query).map_err(|error| self.blame(&error))?;
        for warning in &planned.warnings {
            Problem::new(format!("{}: {}", self.name, warning.message)).warn();
        }
        Ok(planned)
    }

    pub fn blame(&self, error: &PlanError) -> Failure {
        Problem::new(format!("{}: {error}", self.name)).help(error.help()).into()
    }
}

/// Reads queries, and each catalog once.
pub struct Loader<'a> {
    flags: &'a Planning,
    catalogs: BTreeMap<PathBuf, Rc<Catalog>>,
}

impl<'a> Loader<'a> {
    pub fn new(flags: &'a Planning) -> Self {
        Self { flags, catalogs: BTreeMap::new() }
    }

    /// The queries of a file, or of standard input for `-`.
    pub fn load(&mut self, path: &Path) -> Result<Vec<Job>, Failure> {
        let source = Source::read(path)?;
        self.jobs(&source, path).map_err(|failure| match failure {
            Failure::Input(problem) if read_recorded_plans(&source.text).is_ok() => problem
                .help("this looks like a plan, not a query: give it to `planner review`".to_owned())
                .into(),
            Failure::Input(problem) if read_catalog(&source.text).is_ok() => {
                problem.help("this is a catalog, not a query: give it with --catalog".to_owned()).into()
            }
            other => other,
        })
    }

    /// The queries in `source`. A graph's catalog is looked for beside `path`.
    pub fn jobs(&mut self, source: &Source, path: &Path) -> Result<Vec<Job>, Failure> {
        if is_json(&source.text) { Ok(vec![self.graph(source, path)?]) } else { self.statements(source) }
    }

    fn graph(&mut self, source: &Source, path: &Path) -> Result<Job, Failure> {
        let graph = QueryGraph::parse(&source.text).map_err(|error| source.blame(error))?;
        let catalog = match (&self.flags.catalog, graph.catalog()) {
            (Some(file), _) => self.catalog(file)?,
            (None, Some(GraphCatalog::Path(file))) => self.catalog(&path.with_file_name(file))?,
            (None, Some(GraphCatalog::Inline(catalog))) => self.adjusted(catalog.clone())?,
            (None, _) => {
                let help = "give one with --catalog FILE, or in the graph's `catalog` field".to_owned();
                return Err(Problem::new("the query graph has no catalog")
                    .at(source, None)
                    .help(help)
                    .into());
            }
        };
        let query = graph.bind(&catalog).map_err(|error| source.blame(error))?;
        let mut settings = graph.hosts().map_or_else(Settings::default, Settings::with_hosts);
        set_options(&mut settings, graph.options(), source)?;
        self.flags.apply(&mut settings)?;
        Ok(Job { name: source.name.to_string(), query, settings, catalog })
    }

    fn statements(&mut self, source: &Source) -> Result<Vec<Job>, Failure> {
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
            Problem::new(error.message).at(source, Some(error.span)).help(help)
        })?;
        if statements.is_empty() {
            let help = "give a SELECT statement or a JSON query graph".to_owned();
            return Err(Problem::new("there is no query to plan").at(source, None).help(help).into());
        }
        let is_alone = statements.len() == 1;
        let jobs = (1..).zip(statements).map(|(position, statement)| {
            let mut settings = flagged.clone();
            set_options(&mut settings, &statement.options, source)?;
            let name =
                if is_alone { source.name.to_string() } else { format!("{}, query {position}", source.name) };
            Ok(Job { name, query: statement.query, settings, catalog: catalog.clone() })
        });
        jobs.collect()
    }

    /// The catalog in a file, with the statistics from `--set`.
    pub fn catalog(&mut self, path: &Path) -> Result<Rc<Catalog>, Failure> {
        if let Some(catalog) = self.catalogs.get(path) {
            return Ok(catalog.clone());
        }
        let source = Source::read(path)?;
        let read = if self.flags.uses_samples() { read_catalog } else { skim_catalog };
        let (catalog, warnings) = read(&source.text).map_err(|error| source.blame(error))?;
        for warning in warnings {
            Problem::new(format!("{}: {}", source.name, warning.message)).warn();
        }
        let catalog = self.adjusted(catalog)?;
        self.catalogs.insert(path.to_owned(), catalog.clone());
        Ok(catalog)
    }

    fn adjusted(&self, mut catalog: Catalog) -> Result<Rc<Catalog>, Failure> {
        self.flags.set_statistics(&mut catalog)?;
        Ok(Rc::new(catalog))
    }
}

fn set_options(
    settings: &mut Settings,
    options: &[(String, String)],
    source: &Source,
) -> Result<(), Failure> {
    options.iter().try_for_each(|(name, value)| {
        let outcome = settings.options.set(name, value);
        outcome.map_err(|error| Problem::new(&error).at(source, None).help(error.help()).into())
    })
}

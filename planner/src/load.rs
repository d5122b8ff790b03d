//! Reads each catalog once, and puts the session's statistics into it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use planner_core::{Catalog, EstimatorKind, QueryError, Search, Settings};
use planner_io::{ReadError, check_statistic, index_catalog};

use crate::session::locked;
use crate::{Diagnostic, ErrorKind, Result, Session, Source, mistaken};

#[derive(Debug)]
pub(crate) enum CatalogSource {
    File(PathBuf),
    Value(Catalog),
}

/// By file, if it has one, and by whether it was read with its samples.
pub(crate) type CatalogCache = Mutex<BTreeMap<(Option<PathBuf>, bool), Result<Arc<Catalog>>>>;

/// Reads a catalog's JSON, with the warnings about its statistics.
pub fn read_catalog(source: &Source) -> Result<(Catalog, Vec<Diagnostic>)> {
    let (catalog, warnings) = planner_io::read_catalog(source.text())
        .map_err(|error| source.error(ErrorKind::Catalog, error).with_help(mistaken::for_catalog(source)))?;
    Ok((catalog, warnings.iter().map(|warning| Diagnostic::about(source.name(), warning)).collect()))
}

/// A fault of the catalog, which is reported where a query names the table.
fn unreadable_table(source: &Source, error: ReadError) -> QueryError {
    let before = error.span.and_then(|span| source.text().get(..span.start)).unwrap_or_default();
    let (line, column) = before.split('\n').zip(1..).last().map_or((1, 0), |(it, n)| (n, it.chars().count()));
    let place = format!("{}:{line}:{}", source.name(), column + 1);
    QueryError::Invalid {
        problem: format!("the catalog has a fault at {place}: {}", error.message),
        fix: error.help,
    }
}

impl Session {
    /// The session's own catalog, with all that planning under `settings` reads.
    pub(crate) fn own_catalog(&self, settings: &Settings) -> Result<Option<Arc<Catalog>>> {
        let catalog = self.catalog.as_ref().map(|source| match source {
            CatalogSource::File(path) => self.catalog_file(path, settings),
            CatalogSource::Value(catalog) => self.once((None, true), || Ok(catalog.clone())),
        });
        catalog.transpose()
    }

    pub(crate) fn catalog_file(&self, path: &Path, settings: &Settings) -> Result<Arc<Catalog>> {
        // Samples are most of a large file, and Impala's estimator does not read them.
        let with_samples = self.reads_samples.load(Relaxed)
            || settings.search == Search::Global
            || settings.estimator_kind() != EstimatorKind::Impala;
        self.once((Some(path.to_owned()), with_samples), || {
            let source = Source::read(path).map_err(|error| {
                error.with_help(path.is_dir().then(|| mistaken::make_catalog(&path.to_string_lossy())))
            })?;
            self.open(&source, with_samples)
        })
    }

    /// A large file's tables are read, and warned of, as queries name them.
    fn open(&self, source: &Source, with_samples: bool) -> Result<Catalog> {
        let Some(tables) = index_catalog(source.text()) else {
            let (catalog, warnings) = read_catalog(source)?;
            self.warn(warnings);
            return Ok(catalog);
        };
        let mut catalog = Catalog::default();
        for span in tables {
            let (source, all_warnings) = (source.clone(), self.warnings.clone());
            let name = span.name().to_owned();
            catalog.insert_with(&name, move || {
                let (table, warnings) = span
                    .read(source.text(), with_samples)
                    .map_err(|error| unreadable_table(&source, error))?;
                let warnings = warnings.iter().map(|warning| Diagnostic::about(source.name(), warning));
                locked(&all_warnings).extend(warnings);
                Ok(table)
            });
        }
        Ok(catalog)
    }

    fn once(
        &self,
        key: (Option<PathBuf>, bool),
        load: impl FnOnce() -> Result<Catalog>,
    ) -> Result<Arc<Catalog>> {
        locked(&self.catalogs).entry(key).or_insert_with(|| self.with_statistics(load()?)).clone()
    }

    pub(crate) fn with_statistics(&self, mut catalog: Catalog) -> Result<Arc<Catalog>> {
        let mut statistics = Vec::from_iter(self.statistics());
        // New rows scale a table's NULL counts, which must not befall one that the session gives.
        statistics.sort_by_key(|set| !set.name.to_lowercase().ends_with(".rows"));
        for set in &statistics {
            catalog.set_statistic(&set.name, &set.value).map_err(|error| set.error(&error))?;
        }
        for set in statistics {
            let warnings = check_statistic(&mut catalog, &set.name);
            self.warn(warnings.iter().map(|warning| Diagnostic::about(set, warning)));
        }
        Ok(Arc::new(catalog))
    }
}

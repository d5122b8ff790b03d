//! The flags of every command that plans.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner_core::{Catalog, EstimatorKind, Limit, Search, SettingError, Settings, Target};
use planner_io::internal::check_statistic;

use crate::failure::{Failure, Problem};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Planning")]
pub struct Planning {
    /// Tables and statistics; wins over a query graph's own
    #[arg(long, value_name = "FILE")]
    pub catalog: Option<PathBuf>,
    /// Executor hosts; wins over a query graph's own [default: 3]
    #[arg(long, value_name = "N", value_parser = hosts)]
    pub hosts: Option<u32>,
    /// A query option (mt_dop=12) or a statistic (orders.rows=1e9, orders.o_custkey.ndv=500); repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// How rows are estimated [default: impala, or refined under --search global]
    #[arg(long, ignore_case = true)]
    estimator: Option<EstimatorName>,
    /// How join orders and modes are chosen [default: greedy]
    #[arg(long, ignore_case = true)]
    search: Option<SearchName>,
    /// The engine whose abilities and costs the plan must respect [default: impala]
    #[arg(long, ignore_case = true)]
    pub target: Option<TargetName>,
}

#[derive(Clone, Copy, ValueEnum)]
enum EstimatorName {
    Impala,
    Refined,
}

#[derive(Clone, Copy, ValueEnum)]
enum SearchName {
    Greedy,
    Global,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TargetName {
    Impala,
    Spark,
}

impl Planning {
    /// The flags of a command that always searches globally.
    pub fn searching_globally() -> Self {
        Self { search: Some(SearchName::Global), ..Self::default() }
    }

    /// Whether the refined estimator may run, which alone reads a catalog's samples.
    pub fn uses_samples(&self) -> bool {
        matches!(
            (self.estimator, self.search),
            (Some(EstimatorName::Refined), _) | (_, Some(SearchName::Global))
        )
    }

    /// Puts the flags over `settings`.
    pub fn apply(&self, settings: &mut Settings) -> Result<(), Failure> {
        for (name, value) in self.set.iter().filter(|(name, _)| !is_statistic(name)) {
            if name.eq_ignore_ascii_case("hosts") {
                settings.hosts =
                    hosts(value).map_err(|cause| Problem::new(format!("--set hosts: {cause}")))?;
            } else {
                settings.options.set(name, value).map_err(|error| refused(name, value, &error))?;
            }
        }
        settings.hosts = self.hosts.unwrap_or(settings.hosts);
        settings.estimator = match self.estimator {
            Some(EstimatorName::Impala) => Some(EstimatorKind::Impala),
            Some(EstimatorName::Refined) => Some(EstimatorKind::Refined),
            None => settings.estimator,
        };
        settings.search = match self.search {
            Some(SearchName::Greedy) => Search::Greedy,
            Some(SearchName::Global) => Search::Global,
            None => settings.search,
        };
        settings.target = match self.target {
            Some(TargetName::Impala) => Target::Impala,
            Some(TargetName::Spark) => Target::Spark,
            None => settings.target,
        };
        Ok(())
    }

    /// The hosts, if a flag gives them.
    pub fn given_hosts(&self) -> Option<u32> {
        let set = self.set.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("hosts"));
        self.hosts.or_else(|| hosts(&set?.1).ok())
    }

    /// Puts the statistics that `--set` gives into `catalog`.
    pub fn set_statistics(&self, catalog: &mut Catalog) -> Result<(), Failure> {
        let mut statistics = Vec::from_iter(self.set.iter().filter(|(name, _)| is_statistic(name)));
        // New rows scale a table's NULL counts, which must not befall one that a flag gives.
        statistics.sort_by_key(|(name, _)| !name.to_lowercase().ends_with(".rows"));
        for (name, value) in &statistics {
            catalog.set_statistic(name, value).map_err(|error| refused(name, value, &error))?;
        }
        for (name, value) in statistics {
            for warning in check_statistic(catalog, name) {
                Problem::new(format!("--set {name}={value}: {}", warning.message)).warn();
            }
        }
        Ok(())
    }
}

fn is_statistic(name: &str) -> bool {
    name.contains('.')
}

fn refused(name: &str, value: &str, error: &SettingError) -> Failure {
    let forms =
        "--set takes the options that decide a plan, and statistics such as TABLE.rows or TABLE.COLUMN.ndv";
    let forms = matches!(error, SettingError::Unknown { .. }).then(|| forms.to_owned());
    Problem::new(format!("--set {name}={value}: {error}")).help(error.help().or(forms)).into()
}

pub fn hosts(text: &str) -> Result<u32, String> {
    let hosts = text.trim().parse().ok().filter(|&hosts| hosts > 0 && hosts as usize <= Limit::HOSTS.most);
    hosts.ok_or_else(|| format!("it takes a whole number from 1 to {}", Limit::HOSTS.most))
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE, such as mt_dop=12")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

//! The flags of every command that plans.

use std::fmt::{self, Display};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use planner_core::{Catalog, EstimatorKind, Limit, Search, SettingError, Settings, Target};
use planner_io::internal::check_statistic;

use crate::failure::Problem;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Planning")]
pub struct Planning {
    /// Tables and statistics; wins over a query graph's own
    #[arg(long, value_name = "FILE")]
    pub catalog: Option<PathBuf>,
    /// Executor hosts; wins over a query graph's own [default: 3]
    #[arg(long, value_name = "N", value_parser = hosts)]
    hosts: Option<u32>,
    /// A query option (mt_dop=12) or a statistic (orders.rows=1e9, orders.o_custkey.ndv=500); repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<Assignment>,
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

/// One `--set`.
#[derive(Clone)]
pub struct Assignment {
    name: String,
    value: String,
}

impl Assignment {
    fn is_statistic(&self) -> bool {
        self.name.contains('.')
    }

    fn is_hosts(&self) -> bool {
        self.name.eq_ignore_ascii_case("hosts")
    }

    fn refused(&self, error: &SettingError) -> Problem {
        let forms = "--set takes the options that decide a plan, and statistics such as TABLE.rows or TABLE.COLUMN.ndv";
        let forms = matches!(error, SettingError::Unknown { .. }).then(|| forms.to_owned());
        Problem::about(self, error).maybe_help(error.help().or(forms))
    }
}

impl Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--set {}={}", self.name, self.value)
    }
}

impl Planning {
    /// The flags of a command that always searches globally.
    pub fn searching_globally(hosts: Option<u32>, set: Vec<Assignment>) -> Self {
        Self { hosts, set, search: Some(SearchName::Global), ..Self::default() }
    }

    /// Whether the refined estimator may run, which alone reads a catalog's samples.
    pub fn uses_samples(&self) -> bool {
        matches!(
            (self.estimator, self.search),
            (Some(EstimatorName::Refined), _) | (_, Some(SearchName::Global))
        )
    }

    /// Puts the flags over `settings`.
    pub fn apply(&self, settings: &mut Settings) -> Result<(), Problem> {
        for set in self.set.iter().filter(|set| !set.is_statistic()) {
            if set.is_hosts() {
                settings.hosts = hosts(&set.value).map_err(|cause| Problem::about(set, cause))?;
            } else {
                settings.options.set(&set.name, &set.value).map_err(|error| set.refused(&error))?;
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
        self.hosts.or_else(|| hosts(&self.set.iter().rfind(|set| set.is_hosts())?.value).ok())
    }

    /// The statistics that `--set` gives.
    pub fn statistics(&self) -> impl Iterator<Item = &Assignment> {
        self.set.iter().filter(|set| set.is_statistic())
    }

    /// Puts those statistics into `catalog`.
    pub fn set_statistics(&self, catalog: &mut Catalog) -> Result<(), Problem> {
        let mut statistics = Vec::from_iter(self.statistics());
        // New rows scale a table's NULL counts, which must not befall one that a flag gives.
        statistics.sort_by_key(|set| !set.name.to_lowercase().ends_with(".rows"));
        for set in &statistics {
            catalog.set_statistic(&set.name, &set.value).map_err(|error| set.refused(&error))?;
        }
        for set in statistics {
            for warning in check_statistic(catalog, &set.name) {
                Problem::about(set, warning.message).warn();
            }
        }
        Ok(())
    }

    /// The flags that were given and that only the planning of a query reads.
    pub fn needing_a_query(&self) -> impl Iterator<Item = String> {
        let flags = [
            self.catalog.as_ref().map(|_| "--catalog"),
            self.estimator.map(|_| "--estimator"),
            self.search.map(|_| "--search"),
            self.target.map(|_| "--target"),
        ];
        flags.into_iter().flatten().map(str::to_owned).chain(self.statistics().map(Assignment::to_string))
    }
}

pub fn hosts(text: &str) -> Result<u32, String> {
    let hosts = text.trim().parse().ok().filter(|&hosts| hosts > 0 && hosts as usize <= Limit::HOSTS.most);
    hosts.ok_or_else(|| format!("it takes a whole number from 1 to {}", Limit::HOSTS.most))
}

pub fn assignment(text: &str) -> Result<Assignment, &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE, such as mt_dop=12")?;
    Ok(Assignment { name: name.trim().to_owned(), value: value.trim().to_owned() })
}

//! Compares the planner with the plans that Impala recorded in its planner tests.
//!
//! Each query is planned on 3 hosts, with `mt_dop=0` for its `DISTRIBUTEDPLAN` section and `mt_dop=2` for
//! `PARALLELPLANS`. The recorded plans are also reviewed, and each hash join's mode must follow. Each of our
//! plans is also written as SQL for Impala and planned again, which must give the same joins.

mod cases;
mod filters;
mod grade;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use itertools::Itertools;
use planner_core::plan::DistributedPlan;
use planner_core::{Catalog, Engine, FileFormat, Settings, Table};
use planner_dist::Planner;
use planner_review::RecordedPlan;
use planner_sql::{Dialect, write_sql};
use planner_tests::join_tree::join_tree;

use filters::Filters;

const USAGE: &str = "usage: conformance CATALOGS PLANS... [--engine ENGINE] [--only PREFIX]

CATALOGS  a folder with tpch-sf1.json and tpcds-sf1.json; a tpcds-sf1-ENGINE.json takes precedence
PLANS     Impala's .test files, or folders of them
ENGINE    the release that recorded them: impala-4.0, the default, or impala-4.5
PREFIX    picks queries by name, such as tpch or tpcds-q05";

const HOSTS: u32 = 3;
const SECTIONS: [(&str, u32); 2] = [("DISTRIBUTEDPLAN", 0), ("PARALLELPLANS", 2)];
/// The options with which Impala's tests plan TPC-DS.
const TPCDS_OPTIONS: [(&str, &str); 3] = [
    ("minmax_filter_threshold", "0.5"),
    ("minmax_filter_sorted_columns", "false"),
    ("minmax_filter_partition_columns", "false"),
];

type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Tally {
    plans: usize,
    same_shape: usize,
    exact: usize,
    joins: usize,
    agreeing_joins: usize,
    round_trips: usize,
    filters: usize,
    same_filters: usize,
    same_numbers: usize,
    extra_filters: usize,
}

fn main() -> ExitCode {
    let mut arguments = Vec::from_iter(std::env::args().skip(1));
    let mut flag = |name: &str| {
        let at = arguments.iter().position(|argument| argument == name)?;
        arguments.drain(at..arguments.len().min(at + 2)).nth(1)
    };
    let prefix = flag("--only").unwrap_or_default();
    let Some(engine) = flag("--engine").map_or(Some(Engine::impala()), |name| Engine::named(&name)) else {
        return fail(USAGE);
    };
    let [catalogs, plans @ ..] = &arguments[..] else { return fail(USAGE) };
    match run(Path::new(catalogs), plans, &prefix, &Settings::with_hosts(HOSTS).with_engine(engine)) {
        Err(error) => fail(&format!("error: {error}")),
        Ok(Tally { plans: 0, .. }) => fail(&format!("error: found no recorded plans\n\n{USAGE}")),
        Ok(tally) if tally.report() => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
    }
}

fn fail(message: &str) -> ExitCode {
    eprintln!("{message}");
    ExitCode::from(2)
}

fn run(catalog_folder: &Path, paths: &[String], prefix: &str, settings: &Settings) -> Outcome<Tally> {
    let (mut tally, mut catalogs) = (Tally::default(), BTreeMap::new());
    for case in cases::read(paths)?.iter().filter(|case| case.name.starts_with(prefix)) {
        let benchmark = case.name.split('-').next().unwrap_or_default();
        if !catalogs.contains_key(benchmark) {
            catalogs
                .insert(benchmark.to_owned(), read_catalog(catalog_folder, benchmark, settings.engine())?);
        }
        for (section, mt_dop) in SECTIONS {
            let Some(text) = case.sections.get(section) else { continue };
            let label = format!("{} mt_dop={mt_dop}", case.name);
            let recorded =
                recorded_plan(text).ok_or(format!("{label}: the section is not one whole plan"))?;
            let mut settings = settings.clone();
            settings.options.mt_dop = mt_dop;
            for (name, value) in TPCDS_OPTIONS.iter().filter(|_| benchmark == "tpcds") {
                settings.options.set(name, value)?;
            }
            tally.compare(
                &label,
                &case.sql,
                &catalogs[benchmark],
                (&recorded, &filters::recorded(text)),
                settings.clone(),
            );
            tally.review(&label, recorded, settings);
        }
    }
    Ok(tally)
}

/// Impala's tests keep TPC-DS in Parquet, and TPC-H in text.
fn read_catalog(folder: &Path, benchmark: &str, engine: &Engine) -> Outcome<Catalog> {
    let own = folder.join(format!("{benchmark}-sf1-{}.json", engine.name));
    let path = if own.exists() { own } else { folder.join(format!("{benchmark}-sf1.json")) };
    let (catalog, _) = planner_io::read_catalog(&cases::read_text(&path)?)?;
    let mut tables = catalog.tables().iter().map(|table| Table::clone(table)).collect_vec();
    if benchmark == "tpcds" {
        tables.iter_mut().for_each(|table| table.format = FileFormat::Parquet);
    }
    Ok(tables.into_iter().collect())
}

fn recorded_plan(section: &str) -> Option<RecordedPlan> {
    let plans = planner_review::read_plans(section).ok()?;
    plans.into_iter().exactly_one().ok().filter(|plan| !plan.is_cut_off)
}

fn plan(sql: &str, catalog: &Catalog, settings: Settings) -> Outcome<DistributedPlan> {
    let statements = planner_sql::parse(sql, catalog).map_err(|error| error.message)?;
    Ok(Planner::new(settings).plan(&statements.first().ok_or("there is no query")?.query)?)
}

fn round_trip(planned: &DistributedPlan, catalog: &Catalog) -> Outcome<()> {
    let written = write_sql(planned, Dialect::Impala, None)?;
    if let Some(warning) = written.warnings.first() {
        return Err(warning.message.clone().into());
    }
    let again = plan(&written.query, catalog, planned.settings.clone())?;
    let (first, second) = (join_tree(&planned.plan), join_tree(&again.plan));
    if first == second { Ok(()) } else { Err(format!("{first} became {second}").into()) }
}

impl Tally {
    /// Prints the figures, and says whether nothing differed. A filter's number may.
    fn report(&self) -> bool {
        let &Self { plans, same_shape, exact, joins, agreeing_joins, round_trips, .. } = self;
        let &Self { filters, same_filters, same_numbers, extra_filters, .. } = self;
        println!("{exact}/{plans} exact, {same_shape}/{plans} same shape");
        println!(
            "{same_filters}/{filters} runtime filters have the same source and targets, and {same_numbers} the same \
             number; we make {extra_filters} others"
        );
        println!("{agreeing_joins}/{joins} recorded hash joins agree when reviewed");
        println!("{round_trips}/{plans} have the same joins when their SQL is planned again");
        [exact, round_trips, agreeing_joins, same_filters, extra_filters] == [plans, plans, joins, filters, 0]
    }

    fn compare(
        &mut self,
        label: &str,
        sql: &str,
        catalog: &Catalog,
        (recorded, filters): (&RecordedPlan, &Filters),
        settings: Settings,
    ) {
        self.plans += 1;
        self.filters += filters.len();
        let planned = match plan(sql, catalog, settings) {
            Ok(planned) => planned,
            Err(error) => return println!("{label} differs: {error}"),
        };
        match round_trip(&planned, catalog) {
            Ok(()) => self.round_trips += 1,
            Err(error) => println!("{label} round trip: {error}"),
        }
        let pairs = match grade::pair_up(recorded, &planned) {
            Ok(pairs) => pairs,
            Err(why) => return println!("{label} differs: {why}"),
        };
        self.same_shape += 1;
        match grade::lowest_difference(&pairs, &planned) {
            None => self.exact += 1,
            Some(why) => println!("{label} shape: {why}"),
        }
        self.compare_filters(label, filters, filters::planned(&pairs, &planned));
    }

    fn compare_filters(&mut self, label: &str, recorded: &Filters, mut ours: Filters) {
        for (id, filter) in recorded {
            let same_number = Some(*id).filter(|id| ours.get(id).is_some_and(|ours| ours.is_same(filter)));
            match same_number
                .or_else(|| ours.iter().find(|(_, ours)| ours.is_same(filter)).map(|(id, _)| *id))
            {
                Some(found) => {
                    ours.remove(&found);
                    self.same_filters += 1;
                    self.same_numbers += usize::from(same_number.is_some());
                }
                None => println!("{label} filters: we lack RF{id:03} {filter:?}"),
            }
        }
        self.extra_filters += ours.len();
        ours.iter()
            .for_each(|(id, filter)| println!("{label} filters: Impala lacks our RF{id:03} {filter:?}"));
    }

    fn review(&mut self, label: &str, recorded: RecordedPlan, settings: Settings) {
        let review = planner_review::review(recorded, Some(settings.hosts), settings.options);
        for (node, derived) in review.plan.nodes.iter().zip(&review.nodes) {
            if node.as_join().is_some_and(|join| join.has_keys()) {
                self.joins += 1;
                match derived.replay.and_then(|replay| replay.agrees) {
                    Some(true) => self.agreeing_joins += 1,
                    _ => {
                        println!("{label} review: the mode of {:02}:{} does not follow", node.id, node.title)
                    }
                }
            }
        }
    }
}

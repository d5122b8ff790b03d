//! Compares the planner with the plans that Impala recorded in its planner tests.
//!
//! Each query is planned on 3 hosts, with `mt_dop=0` for its `DISTRIBUTEDPLAN` section and `mt_dop=2` for
//! `PARALLELPLANS`. The recorded plans are also reviewed, and each hash join's mode must follow. Each of our
//! plans is also written as SQL for Impala and planned again, which must give the same joins.

mod cases;
mod grade;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use itertools::Itertools;
use planner_core::plan::DistributedPlan;
use planner_core::{Catalog, Settings};
use planner_dist::Planner;
use planner_review::RecordedPlan;
use planner_sql::{Dialect, write_sql};
use planner_tests::join_tree::join_tree;

use grade::Grade;

const USAGE: &str = "usage: conformance CATALOGS PLANS... [--only PREFIX]

CATALOGS  a folder with tpch-sf1.json and tpcds-sf1.json
PLANS     Impala's .test files, or folders of them
PREFIX    picks queries by name, such as tpch or tpcds-q05";

const HOSTS: u32 = 3;
const SECTIONS: [(&str, u32); 2] = [("DISTRIBUTEDPLAN", 0), ("PARALLELPLANS", 2)];

type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Tally {
    plans: usize,
    same_shape: usize,
    exact: usize,
    joins: usize,
    agreeing_joins: usize,
    round_trips: usize,
}

fn main() -> ExitCode {
    let mut arguments = Vec::from_iter(std::env::args().skip(1));
    let only = arguments.iter().position(|argument| argument == "--only");
    let prefix = only.and_then(|at| arguments.split_off(at).into_iter().nth(1)).unwrap_or_default();
    let [catalogs, plans @ ..] = &arguments[..] else { return fail(USAGE) };
    match run(Path::new(catalogs), plans, &prefix) {
        Err(error) => fail(&format!("error: {error}")),
        Ok(Tally { plans: 0, .. }) => fail(&format!("error: found no recorded plans\n\n{USAGE}")),
        Ok(Tally { plans, same_shape, exact, joins, agreeing_joins, round_trips }) => {
            println!("{exact}/{plans} exact, {same_shape}/{plans} same shape");
            println!("{agreeing_joins}/{joins} recorded hash joins agree when reviewed");
            println!("{round_trips}/{plans} have the same joins when their SQL is planned again");
            if exact == plans && agreeing_joins == joins && round_trips == plans {
                ExitCode::SUCCESS
            } else {
                ExitCode::FAILURE
            }
        }
    }
}

fn fail(message: &str) -> ExitCode {
    eprintln!("{message}");
    ExitCode::from(2)
}

fn run(catalog_folder: &Path, paths: &[String], prefix: &str) -> Outcome<Tally> {
    let (mut tally, mut catalogs) = (Tally::default(), BTreeMap::new());
    for case in cases::read(paths)?.iter().filter(|case| case.name.starts_with(prefix)) {
        let benchmark = case.name.split('-').next().unwrap_or_default();
        if !catalogs.contains_key(benchmark) {
            let text = cases::read_text(&catalog_folder.join(format!("{benchmark}-sf1.json")))?;
            catalogs.insert(benchmark.to_owned(), planner_io::read_catalog(&text)?.0);
        }
        for (section, mt_dop) in SECTIONS {
            let Some(text) = case.sections.get(section) else { continue };
            let label = format!("{} mt_dop={mt_dop}", case.name);
            let recorded =
                recorded_plan(text).ok_or(format!("{label}: the section is not one whole plan"))?;
            let mut settings = Settings::with_hosts(HOSTS);
            settings.options.mt_dop = mt_dop;
            tally.compare(&label, &case.sql, &catalogs[benchmark], &recorded, settings.clone());
            tally.review(&label, recorded, settings);
        }
    }
    Ok(tally)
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
    fn compare(
        &mut self,
        label: &str,
        sql: &str,
        catalog: &Catalog,
        recorded: &RecordedPlan,
        settings: Settings,
    ) {
        let grade = match plan(sql, catalog, settings) {
            Ok(planned) => {
                match round_trip(&planned, catalog) {
                    Ok(()) => self.round_trips += 1,
                    Err(error) => println!("{label} round trip: {error}"),
                }
                grade::grade(recorded, &planned)
            }
            Err(error) => Grade::Differs(error.to_string()),
        };
        self.plans += 1;
        self.same_shape += usize::from(!matches!(grade, Grade::Differs(_)));
        match grade {
            Grade::Exact => self.exact += 1,
            Grade::SameShape(why) => println!("{label} shape: {why}"),
            Grade::Differs(why) => println!("{label} differs: {why}"),
        }
    }

    fn review(&mut self, label: &str, recorded: RecordedPlan, settings: Settings) {
        let review = planner_review::review(recorded, Some(settings.hosts), settings.options);
        for (node, derived) in review.plan.nodes.iter().zip(&review.nodes) {
            if node.as_join().is_some_and(|join| join.is_hash) {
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

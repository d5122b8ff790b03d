//! Prints random queries as SQL, one JSON line each, with their tables and the rows that they must return.
//! `harness/run random-sql` runs them on a real engine.

use std::process::ExitCode;

use fastrand::Rng;
use itertools::Itertools;
use planner_core::plan::{Operator, Plan};
use planner_core::{Table, Target};
use planner_dist::Planner;
use planner_io::PlanDocument;
use planner_sql::{Dialect, write_sql};
use planner_tests::random;
use planner_tests::rows::{Data, evaluate};
use serde_json::{Value, json};

fn main() -> ExitCode {
    let args = std::env::args().skip(1).collect_vec();
    let (dialect, count) = match args.iter().map(|arg| (&**arg, arg.parse::<u64>())).collect_vec()[..] {
        [("duckdb", _), (_, Ok(count))] => (Dialect::DuckDb, count),
        [("spark", _), (_, Ok(count))] => (Dialect::Spark, count),
        _ => {
            eprintln!("usage: random-sql duckdb|spark COUNT");
            return ExitCode::from(2);
        }
    };
    (0..count).filter_map(|seed| case(seed, dialect)).for_each(|case| println!("{case}"));
    ExitCode::SUCCESS
}

/// `None` for a query that has no plan, no SQL or no result.
fn case(seed: u64, dialect: Dialect) -> Option<Value> {
    let rng = &mut Rng::with_seed(seed);
    let tables = random::tables(rng);
    let catalog = random::statistics(rng, &tables);
    let (query, data) = (random::query(rng, &catalog), random::data(rng, &catalog));
    let mut settings = random::settings(rng);
    if dialect == Dialect::Spark {
        settings.target = Target::Spark;
    }
    let mut planned = Planner::new(settings).plan(&query).ok()?;
    place_nulls(&mut planned.plan);
    let sql = write_sql(&planned, dialect, None).ok()?;
    Some(json!({
        "seed": seed,
        "tables": catalog.tables().iter().map(|table| view(table, &data)).collect_vec(),
        "settings": sql.settings,
        "query": sql.query,
        "warnings": sql.warnings.iter().map(|warning| &warning.message).collect_vec(),
        "plan": PlanDocument::from(&planned),
        "rows": evaluate(&query, &data).ok()?.0,
    }))
}

/// The expected rows follow Impala's order of NULLs, which the other engines do not share.
fn place_nulls(plan: &mut Plan) {
    for id in plan.post_order(plan.root) {
        let keys = match &mut plan[id].op {
            Operator::Sort(sort) => sort.keys.iter_mut().collect_vec(),
            Operator::Analytic(calls) => calls.iter_mut().flat_map(|call| &mut call.value.order_by).collect(),
            _ => continue,
        };
        keys.into_iter().for_each(|key| key.nulls_first = Some(key.puts_nulls_first()));
    }
}

fn view(table: &Table, data: &Data) -> String {
    let select = |value_at: &dyn Fn(usize) -> String| {
        let columns = table.columns.iter().enumerate();
        let mut items =
            columns.map(|(i, c)| format!("CAST({} AS {}) AS {}", value_at(i), c.data_type, c.name));
        format!("SELECT {}", items.join(", "))
    };
    let rows = data[&table.name].iter().map(|row| format!(" UNION ALL {}", select(&|i| row[i].to_string())));
    let no_rows = select(&|_| "NULL".to_owned());
    format!("CREATE OR REPLACE TEMPORARY VIEW {} AS ({no_rows} LIMIT 0){}", table.name, rows.format(""))
}

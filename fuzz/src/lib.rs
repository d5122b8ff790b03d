//! What the fuzz targets do with whatever a reader accepts. Any panic here or below is a finding.

use std::io::sink;
use std::ops::Range;
use std::sync::LazyLock;

use planner_core::query::Query;
use planner_core::{Catalog, Search, Settings, Table, Target};
use planner_dist::{PlanError, Planner};
use planner_io::{PlanDocument, ReadError, read_catalog, write_catalog};
use planner_sql::{Dialect, WriteError, write_sql};

/// The tables that the seeds name.
pub static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let texts = [
        include_str!("../seeds/catalog/short-names.json"),
        include_str!("../../examples/retail.json"),
        include_str!("../../examples/tpch-sf1.json"),
    ];
    let catalogs = texts.map(|text| read_catalog(text).expect("a valid catalog").0);
    catalogs.iter().flat_map(Catalog::tables).map(|table| Table::clone(table)).collect()
});

/// An error is drawn under its place, so the place must be a part of the text.
pub fn check_span(text: &str, span: Option<Range<usize>>) {
    assert!(span.clone().is_none_or(|span| text.get(span).is_some()), "{span:?} is no part of the text");
}

/// What a reader made of `text`, if it accepted it.
pub fn accepted<T>(text: &str, result: Result<T, ReadError>) -> Option<T> {
    result.map_err(|error| check_span(text, error.span)).ok()
}

/// Reviews recorded plans, and prints the reviews in every format.
pub fn review(plans: Vec<planner_review::RecordedPlan>) {
    for plan in plans {
        let options = planner_review::recorded_options(&plan);
        let review = planner_review::review(plan, None, options);
        planner_io::write_review_text(&review, &mut sink()).expect("a sink takes everything");
        planner_io::write_ranking(&[&review, &review], &mut sink()).expect("a sink takes everything");
        print(&PlanDocument::from(&review));
    }
}

/// Plans a query under both searches, and writes the plans in every format and dialect.
pub fn plan(query: &Query, hosts: u32, options: &[(String, String)]) {
    let mut settings = Settings::with_hosts(hosts);
    for (name, value) in options {
        settings.options.set(name, value).expect("the reader has checked the option");
    }
    for (search, target, dialect) in [
        (Search::Greedy, Target::Impala, Dialect::Impala),
        (Search::Global, Target::Impala, Dialect::DuckDb),
        (Search::Global, Target::Spark, Dialect::Spark),
    ] {
        (settings.search, settings.target) = (search, target);
        match Planner::new(settings.clone()).plan(query) {
            Ok(plan) => {
                let mut figures =
                    plan.facts.values().flat_map(|facts| [facts.estimate.rows, facts.estimate.bytes()]);
                assert!(
                    figures.all(|figure| figure.is_none_or(|figure| figure.is_finite() && figure >= 0.0))
                );
                print(&PlanDocument::from(&plan));
                if let Err(error @ WriteError::InvalidPlan(_)) = write_sql(&plan, dialect, None) {
                    panic!("{error}");
                }
            }
            Err(error @ PlanError::Unsound(_)) => panic!("{error}"),
            Err(_) => {}
        }
    }
}

/// Writes a plan in every format.
pub fn print(document: &PlanDocument) {
    let out = &mut sink();
    let html = planner_io::write_html(&[(String::new(), document.clone())], out);
    for written in [
        html,
        document.write_json(out),
        document.write_text(out),
        document.write_why(out),
        document.write_dot(out),
    ] {
        written.expect("a sink takes everything");
    }
}

/// Writes a catalog and reads it again, and plans a query that consults the statistics of its first columns.
pub fn use_catalog(catalog: &Catalog) {
    let written = write_catalog(catalog);
    if let Err(error) = read_catalog(&written) {
        assert!(catalog.tables().is_empty(), "{error}, in {written}");
    }
    for table in catalog.tables().iter().take(2) {
        let ends = table.columns.first().into_iter().chain(table.columns.last());
        for (name, column) in ends.map(|column| (&table.name, &column.name)) {
            let sql = format!(
                "SELECT a.`{column}`, count(*) FROM `{name}` a JOIN `{name}` b USING (`{column}`) \
                 WHERE a.`{column}` > 1 OR b.`{column}` IS NULL GROUP BY 1; \
                 SELECT * FROM `{name}` a FULL JOIN `{name}` b ON a.`{column}` = b.`{column}`"
            );
            for statement in
                sql.split_inclusive("; ").flat_map(|sql| planner_sql::parse(sql, catalog)).flatten()
            {
                plan(&statement.query, 10, &[]);
            }
        }
    }
}

//! Scripts in each dialect, with variables and templates, through planning and back to text.
#![no_main]

use planner_dist::Planner;
use planner_fuzz::{CATALOG, check_span, plan};
use planner_sql::{Dialect, Reader, WriteError};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = planner_io::decode(bytes) else { return };
    let dialects = [Dialect::Impala, Dialect::Spark, Dialect::DuckDb, Dialect::DataFusion];
    let (dialect, planner) = (dialects[bytes.len() % dialects.len()], Planner::default());
    let size = |query: &_| planner.plan(query).ok();
    for result in Reader::new(&CATALOG).dialect(dialect).variables([("v", "1")]).planner(&size).read(&text) {
        match result {
            Ok(statement) => {
                plan(&statement.query, 10, &statement.options);
                let written = size(&statement.query).map(|plan| statement.write(&plan, dialect));
                assert!(!matches!(written, Some(Err(WriteError::InvalidPlan(_)))), "{written:?}");
            }
            Err(error) => check_span(&text, Some(error.span)),
        }
    }
});

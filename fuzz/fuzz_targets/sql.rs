//! SQL with hints and `SET`s, through planning.
#![no_main]

use planner_fuzz::{CATALOG, check_span, plan};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = planner_io::decode(bytes) else { return };
    match planner_sql::parse(&text, &CATALOG) {
        Ok(statements) => {
            statements.iter().for_each(|statement| plan(&statement.query, 10, &statement.options))
        }
        Err(error) => check_span(&text, Some(error.span)),
    }
});

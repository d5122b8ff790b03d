//! Pasted statistics, descriptions and `CREATE TABLE` statements.
#![no_main]

use planner_fuzz::{accepted, use_catalog};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = planner_io::decode(bytes) else { return };
    let mut pasted = planner_io::PastedTables::default();
    if accepted(&text, pasted.add(&text, Some("t"))).is_some() {
        use_catalog(&pasted.finish().0);
    }
});

//! Impala's EXPLAIN and profile text, and Spark's EXPLAIN, through the review.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = planner_io::decode(bytes) else { return };
    planner_fuzz::review(planner_review::read_plans(&text).unwrap_or_default());
});

//! Spark's event log, plain or compressed, through the review.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    planner_fuzz::review(planner_review::EventLog::read_stream(bytes, "log").unwrap_or_default());
});

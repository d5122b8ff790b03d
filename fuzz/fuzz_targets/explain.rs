//! Impala's EXPLAIN and profile text, through the review.
#![no_main]

use planner_review::{read_plans, recorded_options, review};
use planner_fuzz::{accepted, print};
use planner_io::{PlanDocument, write_review_text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = planner_io::decode(bytes) else { return };
    for plan in accepted(&text, read_plans(&text).map_err(planner_io::ReadError::from)).unwrap_or_default() {
        let options = recorded_options(&plan);
        let review = review(plan, None, options);
        write_review_text(&review, &mut std::io::sink()).expect("a sink takes everything");
        print(&PlanDocument::from(&review));
    }
});

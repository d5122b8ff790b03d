//! JSON catalogs.
#![no_main]

use planner_fuzz::{accepted, use_catalog};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = planner_io::decode(bytes) else { return };
    if let Some((catalog, _)) = accepted(&text, planner_io::read_catalog(&text)) {
        use_catalog(&catalog);
    }
});

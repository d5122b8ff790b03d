//! Any text through `planner hint`, which may not fail, edit without a note, or edit its own output.
#![no_main]

use std::sync::LazyLock;

use planner::{Engine, Script, Session};
use planner_fuzz::CATALOG;

static SESSIONS: LazyLock<[Session; 2]> = LazyLock::new(|| {
    let session = |engine| Session::new().with_catalog(CATALOG.clone()).with_engine(engine).with_hosts(10);
    [Engine::spark(), Engine::impala()].map(session)
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    for session in &*SESSIONS {
        let hint = |text| session.hint(&Script::new("fuzz.sql", text)).expect("any text comes back");
        let hinted = hint(text);
        assert_eq!(hinted.is_changed(), hinted.notes.iter().any(|note| note.saving.is_some()));
        if hinted.is_changed() {
            assert_eq!(hint(&hinted.text).text, hinted.text);
            assert!(!hinted.diff().is_empty());
        }
    }
});

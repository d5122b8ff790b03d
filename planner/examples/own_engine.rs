//! Describes an engine of one's own, and shows one field changing a plan.

use planner::{Engine, Search, Session, Source};

fn main() -> planner::Result<()> {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");
    let query = Source::read(format!("{examples}/tpch-q03.sql"))?;
    for limit in [1 << 30, 64 << 10] {
        let mut engine = Engine::spark();
        engine.name = "ours".to_owned();
        engine.limits.broadcast_bytes = Some(limit);
        let session =
            Session::new().with_catalog_file(format!("{examples}/tpch-sf1.json")).with_engine(engine);
        for planned in session.with_hosts(3).with_search(Search::Global).plan(&query)? {
            let modes = Vec::from_iter(planned.plan.decisions().map(|decision| decision.mode.name()));
            println!("with broadcasts of up to {limit} bytes, the joins are {}", modes.join(" and "));
        }
    }
    Ok(())
}

//! Seeded property tests. `SEEDS=0..100000` picks other seeds, and `--nocapture` prints what the cases held.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use itertools::Itertools;
use planner_core::engine::FilterKind;
use planner_core::plan::{
    DistributedPlan, Exchange, FilterTarget, JoinKind, JoinMode, Node, Operator, RuntimeFilter,
};
use planner_core::verify;
use planner_dist::PlanError;
use planner_sql::{Dialect, WriteError, write_sql};
use planner_tests::fixtures::bind;
use planner_tests::outline;
use planner_tests::random::Damage;
use planner_tests::rows::{Answer, evaluate};
use planner_tests::trial::{Trial, Verdict};

const USUAL_CASES: u64 = 2000;

fn seeds() -> Range<u64> {
    planner_tests::random::seeds(USUAL_CASES)
}

/// The plan of a trial; `None` for a join that no engine can distribute, and a report for any other failure.
fn plan(trial: &Trial) -> Result<Option<DistributedPlan>, String> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| trial.plan())) {
        Ok(Ok(planned)) => Ok(Some(planned)),
        Ok(Err(PlanError::NoJoinKey { .. })) => Ok(None),
        Ok(Err(error)) => Err(format!("{trial}{error}")),
        Err(_) => Err(format!("{trial}the planner panicked")),
    }
}

/// Fails with the shortest reports, which are the nearest thing to shrunk cases.
fn assert_none(mut reports: Vec<String>) {
    reports.sort_by_key(String::len);
    assert!(
        reports.is_empty(),
        "{} cases failed. The smallest:\n\n{}",
        reports.len(),
        reports.iter().take(6).join("\n\n")
    );
}

#[test]
fn every_plan_returns_the_rows_of_its_query() {
    let (mut reports, mut tally) = (Vec::new(), BTreeMap::<String, u64>::new());
    let mut count = |what: &str| *tally.entry(what.to_owned()).or_default() += 1;
    for trial in seeds().map(Trial::random) {
        match plan(&trial).map(|planned| planned.map(|planned| (trial.judge(&planned), planned))) {
            Ok(Some((Verdict::Right(rows), planned))) => {
                count(if rows == 0 { "cases right, without rows" } else { "cases right, with rows" });
                features(&planned).iter().unique().for_each(|feature| count(feature));
            }
            Ok(Some((Verdict::Undecided, _))) => count("cases undecided"),
            Ok(None) => count("cases refused"),
            Ok(Some((Verdict::Wrong(report), _))) | Err(report) => reports.push(report),
        }
    }
    tally.iter().for_each(|(what, cases)| println!("{cases:>7} {what}"));
    assert_none(reports);

    // A generator that drifts into trivial cases would pass in silence.
    let cases = seeds().count() as u64;
    if cases >= USUAL_CASES {
        assert!(tally["cases right, with rows"] > cases / 2);
        let joins = JoinKind::ALL.iter().map(|kind| kind.to_string());
        let others =
            ["0 exchanges", "1 exchanges", "2 exchanges"].map(|n| format!("partitioned join with {n}"));
        for feature in joins.chain(others).chain(
            ["partition limit", "Random", "Whole Group", "bloom filter", "min_max filter"].map(String::from),
        ) {
            assert!(tally.contains_key(&feature), "no plan had: {feature}");
        }
    }
}

fn features(planned: &DistributedPlan) -> Vec<String> {
    let (plan, settings) = (&planned.plan, &planned.settings);
    let mut features =
        vec![format!("{:?}, {:?}, for {:?}", settings.search, settings.estimator_kind(), settings.target)];
    for node in plan.post_order(plan.root).into_iter().map(|id| &plan[id]) {
        features.push(node.op.name().to_owned());
        match &node.op {
            Operator::Join(join) => {
                features.push(join.kind.to_string());
                if join.mode == Some(JoinMode::Partitioned) {
                    let exchanges =
                        node.inputs.iter().filter(|&&input| matches!(plan[input].op, Operator::Exchange(_)));
                    features.push(format!("partitioned join with {} exchanges", exchanges.count()));
                }
            }
            Operator::Aggregate(step) => features.push(format!("{:?} {:?}", step.part, step.stage)),
            Operator::Sort(sort) if sort.partition_limit.is_some() => {
                features.push("partition limit".to_owned())
            }
            Operator::Exchange(Exchange::Random) => features.push("Random".to_owned()),
            _ => {}
        }
    }
    features.extend(planned.runtime_filters.iter().map(|filter| format!("{} filter", filter.kind.name())));
    features
}

/// Shows that the executor applies runtime filters, and would notice one that went where it must not.
#[test]
fn a_runtime_filter_on_the_preserved_side_of_an_outer_join_loses_rows() {
    let loses_rows = |trial: Trial| {
        let mut planned = plan(&trial).ok()??;
        let (join, key) = planned.nodes().find_map(|(id, node, _)| {
            Some((
                id,
                node.op.as_join().filter(|join| join.kind == JoinKind::LeftOuter)?.keys.first()?.clone(),
            ))
        })?;
        let reads_key = |node: &Node| {
            node.op.as_scan().is_some_and(|scan| scan.columns.iter().any(|&it| key.probe == it.into()))
        };
        let (scan, ..) = planned.nodes().find(|(_, node, _)| reads_key(node))?;
        let mut filter = RuntimeFilter::new(u32::MAX, FilterKind::Bloom, join, key.build);
        filter.targets.push(FilterTarget::new(scan, key.probe));
        planned.runtime_filters.push(filter);
        matches!(trial.judge(&planned), Verdict::Wrong(_)).then_some(())
    };
    assert!((0..USUAL_CASES).map(Trial::random).find_map(loses_rows).is_some());
}

/// Shows that the executor can see wrong rows, and that the verifier objects whenever it does.
#[test]
fn the_verifier_objects_to_every_broken_plan_that_returns_wrong_rows() {
    #[derive(Debug, Default)]
    struct Tally {
        broken: u64,
        objected: u64,
        wrong_rows: u64,
    }
    let (mut reports, mut tallies) = (Vec::new(), BTreeMap::<Damage, Tally>::new());
    for trial in seeds().map(Trial::random) {
        let Ok(Some(planned)) = plan(&trial) else { continue };
        let rng = &mut Rng::with_seed(trial.seed);
        for damage in rng.choose_multiple(Damage::ALL, 3) {
            let mut broken = planned.clone();
            let Some(()) = damage.apply(rng, &mut broken.plan) else { continue };
            let (tally, objected) = (tallies.entry(damage).or_default(), verify(&broken.plan).is_err());
            tally.broken += 1;
            tally.objected += u64::from(objected);
            if let Verdict::Wrong(report) = trial.judge(&broken) {
                tally.wrong_rows += 1;
                let before = || outline::of_plan(&planned.plan);
                reports.extend((!objected).then(|| format!("{report}\nbefore {damage:?}:\n{}", before())));
            }
        }
    }
    tallies.iter().for_each(|(damage, tally)| println!("{damage:?}: {tally:?}"));
    assert_none(reports);
    for damage in Damage::ALL.iter().filter(|_| seeds().count() as u64 >= USUAL_CASES) {
        assert!(tallies[damage].wrong_rows > 0, "the executor never noticed {damage:?}");
    }
}

/// Checks the SQL writer and the SQL reader against each other.
#[test]
fn a_plan_that_is_written_as_sql_and_read_again_has_the_same_rows() {
    let (mut reports, mut compared) = (Vec::new(), 0);
    for trial in seeds().step_by(5).map(Trial::random) {
        let Ok(Some(planned)) = plan(&trial) else { continue };
        let sql = match write_sql(&planned, Dialect::Impala, None) {
            Err(WriteError::Operator(_)) => continue,
            written => written.unwrap_or_else(|error| panic!("{trial}{error}")).query,
        };
        let rows = |query| evaluate(query, &trial.data[0]).map(Answer::sorted);
        let read_again = bind(&sql, &trial.catalog);
        if let (Ok(expected), Ok(got)) = (rows(&trial.query), rows(&read_again)) {
            compared += 1;
            reports.extend(
                (expected != got).then(|| format!("{trial}{sql}\nexpected {expected:?}\nbut got {got:?}")),
            );
        }
    }
    println!("{compared} queries compared");
    assert_none(reports);
    assert!(compared >= seeds().count() / 10);
}

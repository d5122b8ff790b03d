//! Real pastes, which are not ours to publish. Run with `--ignored` where `../shared` is there.

use itertools::Itertools;
use planner_review::{EventLog, Review, read_plans, recorded_options, review};

use crate::{findings::codes, position};

fn reviews(name: &str) -> Vec<Review> {
    let path = format!("{}/../../shared/corpus/profiles/{name}", env!("CARGO_MANIFEST_DIR"));
    let plans = read_plans(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert!(plans.iter().all(|plan| !plan.is_cut_off && plan.caveats.is_empty()));
    plans.into_iter().map(|plan| review(plan.clone(), None, recorded_options(&plan))).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn each_sample_gets_its_findings() {
    let expected: [(&str, &[&[&str]]); 7] = [
        ("boxed-no-stats.txt", &[&["(missing_stats 0)", "(missing_stats 1)"]]),
        ("boxed-two-plans.txt", &[&["wrong_side 2", "wrong_mode 2"], &[]]),
        ("retyped.txt", &[&["(missing_stats 1)"]]),
        ("impala2-shell-log.txt", &[&["(misestimate 16)", "(misestimate 3)", "(misestimate 11)"]]),
        ("compute-stats.txt", &[&[], &[]]),
        ("tpcds-q01-mt0.json", &[&[]]),
        ("tpcds-q01-mt12.json", &[&[]]),
    ];
    for (name, findings) in expected {
        assert_eq!(reviews(name).iter().map(codes).collect_vec(), findings, "{name}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_profiles_joins_agree_and_have_exact_rows() {
    let profiles = [
        ("tpcds-q01-mt0.json", 5, 13, 18_976.0),
        ("tpcds-q01-mt12.json", 5, 13, 18_976.0),
        ("impala2-shell-log.txt", 7, 9, 73_049.0),
    ];
    for (name, joins, id, rows) in profiles {
        let review = &reviews(name)[0];
        let answers = review.nodes.iter().filter_map(|node| Some(node.replay?.agrees)).collect_vec();
        assert_eq!(answers, vec![Some(true); joins], "{name}");
        assert_eq!(review.plan.nodes[position(&review.plan, id)].actual.rows, Some(rows), "{name}");
    }
}

/// The joins on keys and the nested loops of each plan, and the codes of all problems.
fn of_spark(path: &str) -> (Vec<(usize, usize)>, Vec<String>) {
    let path = format!("{}/../../shared/corpus/spark/{path}", env!("CARGO_MANIFEST_DIR"));
    let plans = match EventLog::at(path.as_ref()) {
        Some(log) => log.read(&|_| ()),
        None => read_plans(&std::fs::read_to_string(path).unwrap()),
    };
    let reviews = plans
        .unwrap()
        .into_iter()
        .map(|plan| review(plan.clone(), None, recorded_options(&plan)))
        .collect_vec();
    let counts = reviews.iter().map(|review| {
        let count = |has_keys| {
            review
                .plan
                .nodes
                .iter()
                .filter(|it| it.as_join().is_some_and(|it| it.has_keys() == has_keys))
                .count()
        };
        (count(true), count(false))
    });
    let problems = reviews.iter().filter_map(|review| Some(review.worst_problem()?.code.name().to_owned()));
    (counts.collect(), problems.collect())
}

#[test]
#[ignore = "needs ../shared"]
fn sparks_samples_have_the_joins_that_were_counted_in_them() {
    let samples = [
        ("logs/databricks-13.3-photon-q88.zstd", vec![(24, 7)], ""),
        ("logs/databricks-9.1-rolled", vec![(1, 0); 13], ""),
        ("logs/emr-3.3-broadcast.zstd", vec![(2, 0)], ""),
        ("logs/eventlog_v2_local-1623876083964", vec![(1, 0)], ""),
        ("logs/spark-2.2-broadcast.zstd", vec![(1, 0); 2], ""),
        ("logs/spark-3.1-spill.zstd", vec![(1, 0)], "spill"),
        ("logs/spark-3.1-truncated", vec![(1, 0)], ""),
        ("logs/spark-4.1-failed-job.zstd", vec![(1, 0); 2], ""),
        ("plans/tpcds-q32-spark.txt", vec![(4, 0)], ""),
        ("plans/tpcds-q23a-comet.txt", vec![(11, 0)], ""),
        ("plans/tpcds-q61-hyperspace.txt", vec![(11, 1)], ""),
        ("plans/tpch-q11-gluten.txt", vec![(4, 0)], ""),
        ("plans/photon-cost-csv.txt", vec![(1, 0)], ""),
        ("plans/photon-file-pruning.txt", vec![(1, 0)], ""),
        ("plans/cost-lost-indentation.txt", vec![(1, 0)], "exploding_join"),
        ("plans/final-plan-statistics.txt", vec![(1, 0)], ""),
        ("plans/skew-fragment.txt", vec![(1, 0)], ""),
        ("plans/hive-cached-shell.txt", vec![(1, 0)], ""),
    ];
    for (path, joins, problem) in samples {
        let (counts, problems) = of_spark(path);
        assert_eq!((counts, &*problems.concat()), (joins, problem), "{path}");
    }
}

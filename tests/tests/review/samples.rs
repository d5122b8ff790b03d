//! Real pastes, which are not ours to publish. Run with `--ignored` where `../shared` is there.

use itertools::Itertools;
use planner_review::{Review, read_plans, recorded_options, review};

use crate::{findings::codes, position};

fn reviews(name: &str) -> Vec<Review> {
    let path = format!("{}/../../shared/corpus/profiles/{name}", env!("CARGO_MANIFEST_DIR"));
    let plans = read_plans(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert!(plans.iter().all(|plan| !plan.is_cut_off && !plan.lacks_counters));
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

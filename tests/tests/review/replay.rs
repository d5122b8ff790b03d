//! Whether a recorded mode follows. With neither input compatible, a broadcast is cheaper if L/R > 2N − 2.

use planner::{Session, Source, Variation};
use planner_review::{Replay, Review};

use crate::{TwoTables, position, review, review_on};

fn replay(review: &Review) -> Replay {
    review.nodes[position(&review.plan, 2)].replay.unwrap()
}

fn agrees(text: &str) -> Option<bool> {
    replay(&review(text)).agrees
}

#[test]
fn costs_follow_the_formulas() {
    let costs = replay(&review(&TwoTables::broadcast(3, ["900", "100", "900"]).explain())).decision.costs;
    assert_eq!(
        (costs.broadcast, costs.partitioned),
        (Some(2.0 * 3.0 * 2000.0), Some(18_000.0 + 2.0 * 2000.0))
    );
}

#[test]
fn only_the_cheaper_mode_follows() {
    for (rows, is_broadcast_cheaper) in [(["5.00M", "1.00M", "1"], true), (["3.00M", "1.00M", "1"], false)] {
        assert_eq!(agrees(&TwoTables::broadcast(3, rows).explain()), Some(is_broadcast_cheaper));
        assert_eq!(agrees(&TwoTables::partitioned(3, rows).explain()), Some(!is_broadcast_cheaper));
    }
}

#[test]
fn either_mode_follows_within_the_rounding() {
    let rows = ["3.95M", "1.00M", "1"];
    assert_eq!(agrees(&TwoTables::broadcast(3, rows).explain()), Some(true));
    assert_eq!(agrees(&TwoTables::partitioned(3, rows).explain()), Some(true));
}

#[test]
fn an_unknown_size_gives_the_default_mode() {
    let rows = ["5.00M", "unavailable", "unavailable"];
    assert_eq!(agrees(&TwoTables::broadcast(3, rows).explain()), Some(true));
    let partitioned = TwoTables::partitioned(3, rows).explain();
    assert_eq!(agrees(&partitioned), Some(false));
    assert_eq!(agrees(&format!("SET default_join_distribution_mode=shuffle;\n{partitioned}")), Some(true));
}

fn without(text: &str, marker: &str) -> String {
    text.lines().filter(|line| !line.contains(marker)).flat_map(|line| [line, "\n"]).collect()
}

#[test]
fn a_missing_figure_leaves_it_open() {
    let text = TwoTables::broadcast(3, ["5.00M", "1.00M", "1"]).explain();
    assert_eq!(agrees(&without(&text, "cardinality")), None);
    let without_hosts = without(&text, "PLAN FRAGMENT");
    let on = |hosts| replay(&review_on(&without_hosts, hosts)).agrees;
    assert_eq!([on(None), on(Some(3)), on(Some(4))], [None, Some(true), Some(false)]);
}

#[test]
fn a_single_small_file_means_a_single_host() {
    let text = without(&TwoTables::broadcast(3, ["1.00K", "1.00M", "1"]).explain(), "PLAN FRAGMENT");
    assert_eq!(agrees(&text.replace("files=500 size=90.00GB", "files=1 size=9.00KB")), Some(true));
}

#[test]
fn instances_make_a_broadcast_dearer() {
    // k = 3 at 9 instances a host, so the broadcast needs L/R > 10.
    let text = TwoTables::partitioned(3, ["9.00M", "1.00M", "1"]).explain();
    let parallel = text.replace("instances=3", "instances=27").replace("|--03", "|--JOIN BUILD\n|  03");
    assert_eq!([agrees(&text), agrees(&parallel)], [Some(false), Some(true)]);
}

#[test]
fn an_input_that_stays_in_place_is_compatible() {
    let grouped = |text: String, key: &str| {
        let aggregate = format!(
            "07:AGGREGATE [FINALIZE]\n|  tuple-ids=2 row-size=16B cardinality=90.00M\n06:EXCHANGE [HASH({key})]\n00:SCAN"
        );
        text.replace("05:EXCHANGE [HASH(f.k)]\n", "").replace("00:SCAN", &aggregate)
    };
    let rows = ["90.00M", "1.00K", "1"];
    let partitioned = replay(&review(&grouped(TwoTables::partitioned(3, rows).explain(), "f.k")));
    assert_eq!(
        (partitioned.agrees, partitioned.decision.costs.partitioned),
        (Some(true), Some(2.0 * 20_000.0))
    );
    // Only names tell whether a broadcast's probe input was compatible.
    let broadcast = |key| agrees(&grouped(TwoTables::broadcast(3, rows).explain(), key));
    assert_eq!(["k", "g.k", "f.k,f.x"].map(broadcast), [Some(false), Some(true), Some(true)]);
}

#[test]
fn a_join_under_a_union_has_its_own_operands_hosts() {
    let text = TwoTables::broadcast(9, ["1.00K", "1.00K", "1"])
        .explain()
        .replace("files=500 size=90.00GB", "files=1 size=9.00KB");
    let under_union = text.replace("02:HASH", "08:UNION\n|--09:SCAN HDFS [shop.wide]\n02:HASH");
    assert_eq!([agrees(&text), agrees(&under_union)], [Some(false), Some(true)]);
}

#[test]
fn joins_can_be_replayed_on_another_cluster() {
    let explain = Source::new("explain", &TwoTables::broadcast(3, ["9.00M", "1.00M", "1"]).explain());
    let flips = |name| {
        let sweep =
            &Session::new().what_if(&explain, &Variation::new(name, 1, 15).unwrap()).unwrap()[0].sweep;
        Vec::from_iter(sweep.flips.iter().map(|flip| flip.at))
    };
    assert_eq!([flips("hosts"), flips("mt_dop")], [[6.0], [9.0]]);
}

#[test]
fn a_plan_is_priced_as_its_version_did() {
    // L/R = 3.5 on 3 hosts. Before 2.8, 3 R < L + R; since then, 6 R > L + 2 R.
    let on = |version: &str, text: &str| {
        agrees(&format!("Server version: impalad version {version}-RELEASE\n{text}"))
    };
    let text = TwoTables::broadcast(3, ["3.50M", "1.00M", "1"]).explain();
    assert_eq!(
        ["2.7.0", "2.8.0", "4.5.0"].map(|version| on(version, &text)),
        [Some(true), Some(false), Some(false)]
    );
    assert_eq!(on("5.0.0", &format!("SET broadcast_cost_scale_factor=0.5;\n{text}")), Some(true));
    // L/R = 20 at 9 instances a host. In 3.4 each has its own copy, 54 R; in 4.0 they share, 12 R.
    let text =
        TwoTables::partitioned(3, ["20.00M", "1.00M", "1"]).explain().replace("instances=3", "instances=27");
    let text = format!("SET mt_dop=9;\n{text}");
    assert_eq!(["3.4.0", "4.0.0"].map(|version| on(version, &text)), [Some(true), Some(false)]);
    let engine = |text: &str| review(text).engine.name.clone();
    assert_eq!(engine(&text.replace("cardinality=1\n", "cardinality=1(filtered from 9)\n")), "impala-4.5");
    assert_eq!(engine(&text), "impala-4.0");
}

#[test]
fn instances_that_processing_cost_set_are_no_mt_dop() {
    let text =
        TwoTables::broadcast(3, ["9.00M", "1.00M", "1"]).explain().replace("|--03", "|--JOIN BUILD\n|  03");
    let parallel = text.replace("instances=3", "instances=27");
    assert_eq!(agrees(&parallel), Some(false));
    assert_eq!(agrees(&format!("SET compute_processing_cost=true;\n{parallel}")), Some(true));
    assert_eq!(agrees(&text.replace("instances=3", "instances=27 (adjusted from 3)")), Some(true));
}

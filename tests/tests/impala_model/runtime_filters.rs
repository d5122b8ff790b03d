//! Where runtime filters go, how large they are, and the rows that they leave.

use itertools::Itertools;
use planner_core::Engine;
use planner_core::engine::Crossing;
use planner_core::plan::DistributedPlan;
use planner_io::PlanDocument;
use planner_tests::fixtures::assert_right_rows;

use super::plan_for;

/// The scans that the first filter of the topmost join reaches, by alias.
fn targets_for(engine: Engine, changes: &[&str], sql: &str) -> String {
    let planned = plan_for(engine, &[&["straight_join=true"], changes].concat(), sql);
    let top = planned.nodes().filter(|(_, node, _)| node.op.as_join().is_some()).last().unwrap().0;
    let targets =
        planned.runtime_filters.iter().filter(|filter| filter.join == top).take(1).flat_map(|it| &it.targets);
    targets.flat_map(|target| planned.plan.aliases(target.scan)).sorted().join(" ")
}

/// Each filter's number and kind.
fn listed(engine: Engine, changes: &[&str], sql: &str) -> String {
    let filters = plan_for(engine, changes, sql).runtime_filters;
    filters.iter().map(|filter| format!("{}:{}", filter.id, filter.kind.name())).join(" ")
}

#[test]
fn a_filter_reaches_the_scans_that_cannot_change_the_result() {
    for (from, expected) in [
        ("a JOIN b ON a.k = b.k JOIN c ON a.k = c.k", "a b"),
        ("a LEFT JOIN b ON a.k = b.k JOIN c ON a.k = c.k", "a b"),
        ("a LEFT JOIN b ON a.k = b.k JOIN c ON b.k = c.k", "b"),
        ("a FULL JOIN b ON a.k = b.k JOIN c ON a.k = c.k", "a"),
        ("a LEFT ANTI JOIN b ON a.k = b.k JOIN c ON a.k = c.k", "a b"),
        ("(SELECT k FROM a WHERE k NOT IN (SELECT k FROM b)) v JOIN c ON v.k = c.k", "a"),
        ("a LEFT JOIN b ON a.k = b.k JOIN c ON coalesce(b.k, 0) = c.k", ""),
        ("a LEFT JOIN b ON a.k = b.k JOIN c ON b.k IS NOT DISTINCT FROM c.k", ""),
        ("a JOIN b ON a.k = b.k JOIN c ON coalesce(b.k, 0) IS NOT DISTINCT FROM c.k", "a b"),
        ("a JOIN b ON a.k = b.k JOIN c ON a.x + b.k = c.k", "a"),
        ("a LEFT JOIN c ON a.k = c.k", ""),
        ("a RIGHT JOIN c ON a.k = c.k", "a"),
        ("a LEFT JOIN c ON a.k = c.k WHERE a.x = c.k + 1", "a"),
        ("a LEFT JOIN c ON a.k = c.k WHERE a.x = coalesce(c.k, 1)", ""),
        ("(SELECT k + 1 k FROM a) v JOIN c ON v.k = c.k", "a"),
        ("(SELECT k, max(x) m FROM a GROUP BY k) v JOIN c ON v.k = c.k", "a"),
        ("(SELECT k, max(x) m FROM a GROUP BY k) v JOIN c ON v.m = c.k", ""),
        ("(SELECT k FROM a GROUP BY ROLLUP(k)) v JOIN c ON v.k = c.k", ""),
        (
            "(SELECT k FROM a UNION ALL SELECT k FROM b UNION ALL SELECT -k FROM b b2) v JOIN c ON v.k = c.k",
            "a b",
        ),
        ("(SELECT k FROM a ORDER BY x, k LIMIT 3) v JOIN b ON v.k = b.k JOIN c ON v.k = c.k", "b"),
        ("(SELECT k, count(*) OVER () n FROM a) v JOIN c ON v.k = c.k AND n > c.k", ""),
        ("(SELECT k, count(*) OVER (PARTITION BY k) n FROM a) v JOIN c ON v.k = c.k AND n > c.k", ""),
        (
            "b JOIN (SELECT k, count(*) OVER (PARTITION BY k) n FROM a) v ON b.k = v.k JOIN c ON b.k = c.k AND n > c.k",
            "a b",
        ),
        (
            "b JOIN (SELECT k, count(*) OVER (PARTITION BY x) n FROM a) v ON b.k = v.k JOIN c ON b.k = c.k AND n > c.k",
            "b",
        ),
    ] {
        let sql = format!("SELECT c.k FROM {from}");
        assert_eq!(targets_for(Engine::impala(), &[], &sql), expected, "{from}");
        assert_right_rows(&sql);
    }
}

#[test]
fn only_the_column_that_a_join_names_crosses_a_limit() {
    let targets = |key| {
        let sql =
            format!("SELECT 1 FROM (SELECT k FROM a LIMIT 999) v JOIN b ON v.k = b.k JOIN c ON {key} = c.k");
        targets_for(Engine::impala(), &[], &sql)
    };
    assert_eq!([targets("v.k"), targets("b.k")], ["a b", "b"]);
}

#[test]
fn an_engines_description_and_the_options_say_where_filters_reach() {
    let sql = "SELECT 1 FROM (SELECT DISTINCT k FROM a) v JOIN b ON v.k = b.k JOIN c ON v.k = c.k";
    let without = |crossing: Crossing| {
        let mut engine = Engine::impala();
        engine.runtime_filters.crosses.retain(|&other| other != crossing);
        targets_for(engine, &[], sql)
    };
    assert_eq!(
        [Crossing::Union, Crossing::Aggregate, Crossing::Equality, Crossing::Exchange].map(without),
        ["a b", "b", "a", ""]
    );
    assert_eq!(targets_for(Engine::spark(), &[], sql), "");
    let star = "SELECT 1 FROM sales JOIN b ON sales.d = b.k JOIN c ON sales.d = c.k";
    for (change, expected) in [
        ("runtime_filter_mode=local", "sales"),
        ("disable_row_runtime_filtering=true", "sales"),
        ("runtime_filter_mode=off", ""),
        ("exec_single_node_rows_threshold=1e12", ""),
        ("num_nodes=1", "b sales"),
    ] {
        assert_eq!(targets_for(Engine::impala(), &[change], star), expected, "{change}");
    }
}

#[test]
fn the_kinds_of_filter_depend_on_the_release_and_the_files() {
    let star = "SELECT STRAIGHT_JOIN 1 FROM sales JOIN c ON sales.k = c.k JOIN days ON sales.d = days.d";
    let both =
        |changes, sql| [Engine::impala(), Engine::impala_4_5()].map(|engine| listed(engine, changes, sql));
    assert_eq!(both(&[], star), ["0:bloom 2:bloom", "0:bloom 1:min_max 2:bloom"]);
    assert_eq!(both(&["minmax_filter_threshold=0.5"], star)[0], "0:bloom 2:bloom 3:min_max");
    assert_eq!(both(&["enabled_runtime_filter_types=bloom"], star), ["0:bloom 2:bloom", "0:bloom 1:bloom"]);
    assert_eq!(both(&["enabled_runtime_filter_types=min_max"], star), ["0:bloom 2:bloom", "0:min_max"]);
    assert_eq!(both(&["runtime_filter_ids_to_skip=0,1"], star)[1], "2:bloom");
    let orc = |mode: &str| {
        let sql = format!("SELECT STRAIGHT_JOIN 1 FROM orc JOIN /* +{mode} */ c ON orc.k = c.k");
        listed(Engine::impala_4_5(), &["enabled_runtime_filter_types=all"], &sql)
    };
    assert_eq!([orc("BROADCAST"), orc("SHUFFLE")], ["0:bloom 2:in_list", "0:bloom"]);
    assert_eq!(both(&[], "SELECT 1 FROM sales WHERE d > (SELECT max(k) FROM c)"), ["", "0:min_max"]);
}

#[test]
fn the_most_selective_joins_keep_their_bloom_filters() {
    let sql = "SELECT STRAIGHT_JOIN 1 FROM a JOIN c ON a.k = c.k JOIN days ON a.x = days.d WHERE ";
    let kept = |condition: &str| {
        listed(Engine::impala(), &["max_num_runtime_filters=1"], &format!("{sql}{condition}"))
    };
    assert_eq!([kept("c.k + 1 = 7"), kept("days.date = '2024-01-01'")], ["2:bloom", "0:bloom"]);
}

#[test]
fn a_bloom_filter_doubles_where_its_false_positives_pass_the_limit() {
    let megabytes = |engine, keys: u64| {
        let sql = "SELECT STRAIGHT_JOIN 1 FROM a JOIN huge ON a.k = huge.k";
        plan_for(engine, &[&format!("huge.rows={keys}")], sql)
            .runtime_filters
            .first()
            .map(|filter| filter.bytes >> 20)
    };
    assert_eq!(
        [3_505_669, 3_505_670, 900_000_000].map(|keys| megabytes(Engine::impala(), keys)),
        [1, 2, 16].map(Some)
    );
    assert_eq!(
        [1_400_777, 1_400_778, 72_639_809].map(|keys| megabytes(Engine::impala_4_5(), keys)),
        [1, 2, 16].map(Some)
    );
    assert_eq!(
        megabytes(Engine::impala_4_5(), 72_639_810),
        None,
        "all primary keys, in a filter that is 90% full"
    );
}

fn filtered(planned: &DistributedPlan) -> Vec<(&str, f64)> {
    planned.nodes().filter_map(|(_, node, facts)| Some((node.op.name(), facts.filtered?.rows))).collect()
}

const ONE_YEAR: &str =
    "SELECT STRAIGHT_JOIN 1 FROM sales JOIN c ON sales.k = c.k JOIN days ON sales.d = days.d WHERE year = 1";

#[test]
fn filters_lower_the_estimates_of_a_scan_and_of_the_joins_below_their_own() {
    // 8M × (250 / 1,000 days) × (1,000 / 500 distinct days)
    let planned = plan_for(Engine::impala_4_5(), &[], ONE_YEAR);
    assert_eq!(filtered(&planned), [("scan", 4e6), ("hash_join", 4e6)]);
    let halved =
        plan_for(Engine::impala_4_5(), &["runtime_filter_cardinality_reduction_scale=0.5"], ONE_YEAR);
    assert_eq!(filtered(&halved)[0], ("scan", 6e6));
    assert_eq!(filtered(&plan_for(Engine::impala(), &[], ONE_YEAR)), []);
    let on_text = "SELECT 1 FROM a JOIN days ON a.k = days.d WHERE year = 1";
    assert_eq!(filtered(&plan_for(Engine::impala_4_5(), &[], on_text)), []);
}

#[test]
fn every_format_shows_the_filters() {
    let document = PlanDocument::from(&plan_for(Engine::impala_4_5(), &[], ONE_YEAR));
    let written = |write: fn(&PlanDocument, &mut Vec<u8>) -> std::io::Result<()>| {
        let mut out = Vec::new();
        write(&document, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    };
    let json = written(PlanDocument::write_json);
    assert_eq!(PlanDocument::parse(&json).unwrap(), document);
    for (text, expected) in [
        (written(PlanDocument::write_text), "runtime filters: RF000[bloom] <- d, RF001[min_max] <- d\n"),
        (
            written(PlanDocument::write_text),
            "runtime filters: RF001[min_max] -> d, RF000[bloom] -> d, RF002[bloom] -> k\n",
        ),
        (written(PlanDocument::write_text), "est-scan-range=20(filtered from 40)"),
        (written(PlanDocument::write_text), "cardinality=4.00M(filtered from 8.00M)"),
        (
            written(PlanDocument::write_why),
            "RF000[bloom] of 1.00MB on d goes to 00 scan sales (d, skipping partitions)",
        ),
        (written(PlanDocument::write_dot), "n4 -> n0 [xlabel=\"RF001[min_max] RF000[bloom]\""),
        (
            written(|document, out| planner_io::write_html(&[("q".to_owned(), document.clone())], out)),
            "→RF0,1,2",
        ),
        (json.replace(char::is_whitespace, ""), "\"filtered_rows\":4000000"),
    ] {
        assert!(text.contains(expected), "no `{expected}` in:\n{text}");
    }
}

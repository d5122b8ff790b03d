//! What a review blames, and what it leaves alone.

use planner_review::{Finding, Review};

use crate::{TwoTables, printed, review};

/// Each finding as `code id`, worst first; a note is in parentheses.
pub fn codes(review: &Review) -> Vec<String> {
    let show = |finding: &Finding| {
        let text = format!("{} {}", finding.code.name(), review.plan.nodes[finding.node.unwrap()].id);
        if finding.severity.name() == "note" { format!("({text})") } else { text }
    };
    review.findings.iter().map(show).collect()
}

fn found(text: &str) -> Vec<String> {
    codes(&review(text))
}

#[track_caller]
fn assert_opens_with(text: &str, parts: &[&str]) {
    let output = printed(&review(text));
    let opening = Vec::from_iter(output.lines().take(10)).join("\n");
    for part in parts {
        assert!(opening.contains(part), "`{part}` is not in the first ten lines of:\n{output}");
    }
}

const NOTHING: [&str; 0] = [];
const HEALTHY: TwoTables =
    TwoTables { hosts: 10, is_broadcast: true, rows: ["500.00M", "10.00K", "500.00M"] };

#[test]
fn a_healthy_plan_needs_no_change() {
    for text in [HEALTHY.explain(), HEALTHY.profile(["450.00M", "30.00K", "400.00M"])] {
        assert_eq!(found(&text), NOTHING);
        assert_opens_with(&text, &["nothing to change"]);
    }
}

#[test]
fn a_few_megabytes_raise_no_alarm() {
    assert_eq!(found(&TwoTables::broadcast(3, ["1.00K", "200.00K", "1.00K"]).explain()), NOTHING);
}

#[test]
fn an_underestimated_broadcast_gets_its_cause_and_cure() {
    let text = HEALTHY.profile(["500.00M", "200.00M", "500.00M"]);
    assert_eq!(found(&text), ["wrong_mode 2", "misestimate 1"]);
    // 200M rows of 20 bytes.
    assert_opens_with(
        &text,
        &["join 02", "3.73GB per host", "scan 01", "COMPUTE STATS shop.dim;", "/* +SHUFFLE */ shop.dim d"],
    );
}

#[test]
fn an_overestimated_build_side_should_be_broadcast() {
    let text =
        TwoTables::partitioned(10, ["500.00M", "200.00M", "500.00M"]).profile(["500.00M", "1.00K", "2.50K"]);
    assert_eq!(found(&text), ["wrong_mode 2", "misestimate 1"]);
    assert_opens_with(&text, &["/* +BROADCAST */"]);
}

#[test]
fn a_mode_that_does_not_follow_is_laid_to_a_hint() {
    let text = TwoTables::broadcast(10, ["500.00M", "200.00M", "500.00M"]).explain();
    assert_eq!(found(&text), ["wrong_mode 2"]);
    assert_opens_with(&text, &["a hint or an option"]);
}

#[test]
fn the_larger_input_should_not_build() {
    let text = TwoTables::partitioned(10, ["1.00M", "200.00M", "1.00M"]).explain();
    assert_eq!(found(&text), ["wrong_side 2"]);
    assert_opens_with(&text, &["FROM shop.dim d JOIN /* +BROADCAST */ shop.fact f"]);
    assert_opens_with(
        &text.replace("INNER", "LEFT OUTER"),
        &["FROM shop.dim d RIGHT OUTER JOIN /* +SHUFFLE */ shop.fact f"],
    );
    let not_in = TwoTables::broadcast(10, ["1.00M", "200.00M", "1.00M"])
        .explain()
        .replace("INNER", "NULL AWARE LEFT ANTI");
    assert_opens_with(&not_in, &["NOT EXISTS"]);
}

#[test]
fn an_error_is_named_only_where_it_starts() {
    let small = TwoTables::broadcast(10, ["1.00K", "10", "1.00K"]);
    assert_eq!(found(&small.profile(["100.00K", "10", "100.00K"])), ["(misestimate 0)"]);
    assert_eq!(found(&small.profile(["1.00K", "10", "100.00K"])), ["(misestimate 2)"]);
    // Few rows matter once a join multiplies them.
    assert_eq!(found(&small.profile(["1.00K", "900", "1.00K"])), NOTHING);
    assert_eq!(found(&small.profile(["1.00K", "900", "90.00K"])), ["(misestimate 1)"]);
}

#[test]
fn rows_that_a_filter_or_a_limit_spared_are_no_misestimate() {
    let few = HEALTHY.profile(["1.00M", "10.00K", "1.00M"]);
    assert_eq!(found(&few), ["(misestimate 0)"]);
    assert_eq!(
        found(&few.replace("04:EXCHANGE [UNPARTITIONED]\n", "04:EXCHANGE [UNPARTITIONED]\n|  limit: 5\n")),
        NOTHING
    );
    assert_eq!(found(&few.replace("Status: OK", "Status: Cancelled")), NOTHING);
    // The filter only drops rows that the join would drop, so the join's estimate is still wrong.
    let filtered = few.replace("size=90.00GB", "size=90.00GB\n   runtime filters: RF000[bloom] -> f.k");
    assert_eq!(
        found(&filtered.replace("f.k = d.k\n|", "f.k = d.k\n|  runtime filters: RF000[bloom] <- d.k\n|")),
        ["(misestimate 2)"]
    );
}

#[test]
fn half_a_summary_blames_no_join() {
    let profile =
        TwoTables::partitioned(10, ["500.00M", "200.00M", "500.00M"]).profile(["1.00K", "1.00K", "1.00K"]);
    let cut = &profile[..profile.rfind("05:EXCHANGE").unwrap()];
    assert!(found(cut).iter().all(|finding| finding.starts_with("(misestimate")));
    assert_opens_with(cut, &["cut off"]);
}

#[test]
fn a_failed_query_is_never_called_healthy() {
    let failed = |actual| HEALTHY.profile(actual).replace("Status: OK", "Status: Memory limit exceeded");
    // The probe input has not started, which does not make it small.
    assert_eq!(found(&failed(["0", "90.00M", "0"])), ["wrong_mode 2", "misestimate 1"]);
    assert_opens_with(&failed(["0", "90.00M", "0"]), &["Memory limit exceeded", "at least 1.68GB per host"]);
    assert_opens_with(&failed(["0", "10.00K", "0"]), &["no join is at fault", "Memory limit exceeded"]);
}

#[test]
fn file_sizes_stand_in_for_missing_statistics() {
    let text = TwoTables::broadcast(10, ["unavailable"; 3]).explain();
    assert_eq!(found(&text), ["wrong_mode 2", "missing_stats 0", "missing_stats 1"]);
    assert_opens_with(&text, &["9.00GB per host (guessed from file sizes)", "COMPUTE STATS shop.dim;"]);
    let small = text.replace("90.00GB", "160.00KB").replace("9.00GB", "14.00KB");
    assert_eq!(found(&small), ["(missing_stats 0)", "(missing_stats 1)"]);
    assert_opens_with(&small, &["nothing to change"]);
}

#[test]
fn no_rows_in_gigabytes_of_files_are_corrupt_statistics() {
    let text = TwoTables::broadcast(10, ["500.00M", "0", "0"]).explain();
    assert_eq!(found(&text), ["wrong_mode 2", "missing_stats 1"]);
}

#[test]
fn the_header_names_tables_whose_scans_are_cut_off() {
    let header =
        "WARNING: The following tables are missing relevant table and/or column statistics.\nshop.dim\n";
    let text = header.to_owned() + HEALTHY.explain().split("|--").next().unwrap();
    assert_opens_with(&text, &["cut off", "COMPUTE STATS shop.dim;"]);
}

#[test]
fn a_table_can_outgrow_its_statistics() {
    let with_stats = |size: &str| {
        HEALTHY
            .explain()
            .replace("size=9.00GB", &format!("size=9.00GB\n|     table: rows=10.00K size={size}"))
    };
    assert_eq!(found(&with_stats("8.00GB")), NOTHING);
    assert_eq!(found(&with_stats("1.00MB")), ["missing_stats 1"]);
}

#[test]
fn a_join_explodes_by_its_actual_rows_if_there_are_any() {
    let plan = TwoTables::broadcast(10, ["1.00M", "10.00K", "900.00M"]);
    assert_eq!(found(&plan.explain()), ["exploding_join 2"]);
    assert_eq!(found(&plan.profile(["1.00M", "10.00K", "800.00M"])), ["exploding_join 2"]);
    assert_eq!(found(&plan.profile(["1.00M", "10.00K", "1.00M"])), ["(misestimate 2)"]);
}

#[test]
fn skew_shows_in_rows_or_else_in_time() {
    let profile = TwoTables::partitioned(10, ["500.00M", "100.00M", "500.00M"])
        .profile(["500.00M", "100.00M", "500.00M"]);
    let with_busiest = |rows: u64| {
        format!(
            "{profile}Fragment F03 [10 instances]:\nEXCHANGE_NODE (id=5) [10 instances]:\n- RowsReturned: mean=50000000 max={rows}\n"
        )
    };
    assert_eq!(found(&with_busiest(60_000_000)), NOTHING);
    assert_eq!(found(&with_busiest(410_000_000)), ["skew 2"]);
    assert_opens_with(
        &with_busiest(410_000_000),
        &["received 410.00M rows, and the others 10.00M each", "GROUP BY f.k"],
    );
    assert_eq!(found(&profile.replace("1.000ms  2.000ms", "1m  9m")), ["skew 2"]);
}

#[test]
fn a_plan_without_sizes_is_not_called_healthy() {
    let text = Vec::from_iter(HEALTHY.explain().lines().filter(|line| !line.contains("size="))).join("\n");
    assert_opens_with(&text, &["cannot tell", "EXPLAIN_LEVEL=2"]);
}

#[test]
fn icebergs_deletes_get_no_advice() {
    let text = TwoTables::broadcast(10, ["90.00M", "80.00M", "90.00M"])
        .explain()
        .replace("HASH JOIN [INNER", "DELETE EVENTS HASH JOIN [LEFT ANTI")
        .replace("shop.dim d", "shop.fact-EQUALITY-DELETE-01 d")
        .replace("size=9.00GB", "size=9.00GB\n|     columns missing stats: k");
    let output = printed(&review(&text));
    assert!(!output.contains("COMPUTE STATS") && !output.contains("SHUFFLE"), "{output}");
}

#[test]
fn a_plan_that_deletes_is_whole() {
    let text = HEALTHY.explain().replace("04:EXCHANGE [UNPARTITIONED]", "04:EXCHANGE [HASH(f.k)]");
    let below = text.split_once("PLAN-ROOT SINK").unwrap().1;
    assert!(review(below).plan.is_cut_off);
    assert!(
        !review(&format!("BUFFERED DELETE FROM ICEBERG [shop.fact-POSITION-DELETE]{below}")).plan.is_cut_off
    );
}

//! Where the time of an Impala query went, and the runtime filters that cost some.

use crate::findings::codes;
use crate::{TwoTables, printed, review};

const JOIN: &str = "02:HASH JOIN";
const SCAN: &str = "00:SCAN HDFS";

/// A profile of a run of 25.6 s, in which these operators' instances had this mean and longest time.
fn timed(plan: TwoTables, actual: [&str; 3], times: &[(&str, &str)]) -> String {
    let profile = plan.profile(actual).replace("    Query State", "    Duration: 25s600ms\n    Query State");
    let lines =
        profile.lines().map(|line| match times.iter().find(|(operator, _)| line.starts_with(operator)) {
            Some((_, time)) => line.replace("1.000ms  2.000ms", time) + "\n",
            None => format!("{line}\n"),
        });
    lines.collect()
}

fn misplanned(times: &[(&str, &str)]) -> String {
    timed(
        TwoTables::broadcast(10, ["500.00M", "10.00K", "500.00M"]),
        ["500.00M", "200.00M", "500.00M"],
        times,
    )
}

#[test]
fn the_verdict_opens_with_where_the_time_went() {
    let review = review(&misplanned(&[(SCAN, "20s 20s300ms"), (JOIN, "400ms 478ms")]));
    assert_eq!(
        review.verdict,
        "most of the time went to scan 00 (shop.fact): 20.3 s of the run's 25.6 s (79%). Join 02 has the wrong mode. \
         But that accounts for only 0.48 s of the run's 25.6 s (2%)."
    );
    assert!(printed(&review).contains("Time: 0.48 s, 2% of the run."));
}

#[test]
fn a_join_that_took_the_time_leads() {
    let verdict = review(&misplanned(&[(JOIN, "20s 21s"), ("|--03", "2s 3s")])).verdict;
    assert_eq!(verdict, "join 02 has the wrong mode. That accounts for 24.0 s of the run's 25.6 s (94%).");
}

#[test]
fn time_can_go_to_no_operator() {
    let queued = misplanned(&[])
        + "    Query Timeline: 25s600ms\n - Submit for admission: 1s (1s)\n - Completed admission: 24s (23s)\n";
    assert!(review(&queued).verdict.starts_with("most of the time went to the admission queue: 23.0 s"));
}

#[test]
fn the_shell_prints_none_for_a_long_time() {
    let plan = TwoTables::broadcast(10, ["500.00M", "10.00K", "500.00M"]);
    let summary = plan.summary(["500.00M", "200.00M", "500.00M"]).replacen(
        "1.000ms  2.000ms  500.00M  500.00M  1.00 MB  2.00 MB  INNER",
        "900.00s  None  500.00M  500.00M  1.00 MB  2.00 MB  INNER",
        1,
    );
    let review = review(&summary);
    assert_eq!((&*codes(&review)[0], review.findings[0].seconds), ("wrong_mode 2", Some(1000.002)));
}

#[test]
fn one_busy_instance_of_a_broadcast_join_has_an_uneven_input() {
    let rows = ["500.00M", "10.00K", "500.00M"];
    let review = review(&timed(TwoTables::broadcast(10, rows), rows, &[(JOIN, "2s500ms 24s")]));
    assert_eq!(codes(&review), ["skew 2"]);
    let text = printed(&review);
    assert!(text.contains("its input is uneven") && !text.contains("filter"), "{text}");
}

/// A profile in which the join makes a filter for the scan, which took 20 s and has these lines.
fn filtered(joined: &'static str, lines: &str) -> String {
    let rows = ["500.00M", "10.00K", joined];
    let profile = timed(TwoTables::broadcast(10, rows), rows, &[(SCAN, "19s 20s")])
        .replace("size=90.00GB", "size=90.00GB\n   runtime filters: RF000[bloom] -> f.k")
        .replace("f.k = d.k\n|", "f.k = d.k\n|  runtime filters: RF000[bloom] <- d.k\n|");
    format!(
        "{profile}Fragment F00:\nInstance 1:2 (host=h):\nFilter 0 arrival: 8s\nHDFS_SCAN_NODE (id=0):\n{lines}\n"
    )
}

#[test]
fn a_late_filter_matters_if_it_would_have_dropped_rows() {
    for late in [
        "Runtime filters: Not all filters arrived (arrived: [], missing [0]), waited for 1s000ms. Arrival delay: 1s000ms.",
        "Runtime filters: Only following filters arrived: , waited 1s000ms",
    ] {
        let missed = review(&filtered("1.00M", late));
        assert_eq!(codes(&missed), ["late_filter 0"]);
        assert_eq!(missed.findings[0].paste, ["SET RUNTIME_FILTER_WAIT_TIME_MS=12000;"]);
        assert!(review(&filtered("500.00M", late)).findings.is_empty());
    }
}

#[test]
fn a_filter_that_drops_nothing_matters_if_it_was_waited_for() {
    let waited = |wait: &str, rejected: u32| {
        let lines = format!(
            "Runtime filters: All filters arrived. Waited {wait}. Maximum arrival delay: 8s.\nFilter 0 (1.00 MB):\n\
             - Rows processed: 65.54K (65536)\n- Rows rejected: {rejected} ({rejected})"
        );
        codes(&review(&filtered("500.00M", &lines)))
    };
    assert_eq!(waited("8s", 0), ["useless_filter 0"]);
    assert!(waited("80ms", 0).is_empty() && waited("8s", 30_000).is_empty());
}

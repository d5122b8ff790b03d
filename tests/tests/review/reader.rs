//! The tree and the figures that a text gives, whatever its level, version or wrapping.

use itertools::Itertools;
use planner_core::plan::{JoinKind, JoinMode};
use planner_io::PlanDocument;
use planner_review::{Outcome, RecordedPlan, read_plans};
use serde_json::json;

use crate::{TwoTables, position, printed, read};

/// The ids as nested lists, such as `2(0 3(1))`.
fn tree(plan: &RecordedPlan) -> String {
    let mut drawn: Vec<String> = Vec::new();
    for node in &plan.nodes {
        let inputs = node.inputs().map(|input| &drawn[input]).join(" ");
        drawn.push(if inputs.is_empty() { node.id.to_string() } else { format!("{}({inputs})", node.id) });
    }
    drawn.pop().unwrap()
}

const STANDARD: &str = "\
Per-Host Resource Estimates: Memory=175MB
WARNING: The following tables are missing relevant table and/or column statistics.
shop.b, shop.c

PLAN-ROOT SINK
|
07:EXCHANGE [UNPARTITIONED]
|
05:HASH JOIN [LEFT OUTER JOIN, BROADCAST]
|  hash predicates: concat(a.x, ', = ') = u.x, a.y IS NOT DISTINCT FROM u.y
|  row-size=34B cardinality=150.00K
|
|--06:EXCHANGE [BROADCAST]
|  |
|  01:UNION
|  |  row-size=2B cardinality=25
|  |
|  |--04:SCAN KUDU [shop.d]
|  |     row-size=2B cardinality=5
|  |
|  |--03:SCAN S3 [shop.c]
|  |     row-size=2B cardinality=unavailable
|  |
|  02:SCAN HDFS [shop.b]
|     row-size=2B cardinality=10
|
00:SCAN HDFS [shop.a a]
   HDFS partitions=2/9 files=3 size=1.00MB
   S3 partitions=1/9 files=4 size=2.00MB
   row-size=32B cardinality=150.00K
";
const STANDARD_TREE: &str = "7(5(0 6(1(2 3 4))))";

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(change).join("\n")
}

fn boxed(text: &str) -> String {
    let rule = format!("+{}+", "-".repeat(92));
    let rows = each_line(text, |line| format!("| {line:90} |"));
    format!(
        "[host:21000] shop> explain select 1;\n{rule}\n| Explain String |\n{rule}\n{rows}\n{rule}\nFetched 30 row(s)\n"
    )
}

#[test]
fn reads_the_standard_level() {
    let plan = read(STANDARD);
    assert_eq!((&*tree(&plan), plan.is_cut_off), (STANDARD_TREE, false));
    assert_eq!(plan.tables_without_stats, ["shop.b", "shop.c"]);
    let join = plan.nodes[position(&plan, 5)].as_join().unwrap();
    assert_eq!((join.kind, join.mode), (Some(JoinKind::LeftOuter), Some(JoinMode::Broadcast)));
    assert_eq!(join.keys, [["concat(a.x, ', = ')", "u.x"], ["a.y", "u.y"]]);
    let scan = plan.nodes[position(&plan, 0)].as_scan().unwrap();
    assert_eq!((scan.files, scan.bytes), (Some(7), Some(3.0 * 1024.0 * 1024.0)));
    assert!(plan.nodes[position(&plan, 3)].rows_unavailable);
}

#[test]
fn wrapping_changes_nothing() {
    let forms = [
        boxed(STANDARD),
        STANDARD.replace('\n', "\r\n"),
        STANDARD.replace('\n', "\r"),
        STANDARD.replace('\n', "\n\n"),
        STANDARD.replace(' ', "\u{a0}"),
        format!("Why is this slow?\n1: see below\n```\n{STANDARD}```\nThanks!"),
        each_line(STANDARD, |line| format!("> {line}")),
        each_line(STANDARD, |line| format!("\t{line}  ")),
        each_line(STANDARD, |line| format!("\u{1b}[0m{line}")),
        each_line(STANDARD, |line| format!("\"{line}\"")),
        each_line(STANDARD, |line| format!("17\t{line}")),
        each_line(STANDARD, |line| line.split_whitespace().join(" ")),
        each_line(&boxed(STANDARD), |line| line.split_whitespace().join(" ")),
    ];
    let essence = |text: &str| {
        let mut plan = read(text);
        plan.nodes.iter_mut().for_each(|node| node.details.clear());
        RecordedPlan { line: None, ..plan }
    };
    for form in forms {
        assert_eq!(essence(&form), essence(STANDARD), "{form}");
    }
}

#[test]
fn reads_the_minimal_level() {
    let is_heading =
        |line: &&str| line.contains("SINK") || line.trim_start_matches(['|', ' ', '-']).starts_with('0');
    let plan = read(&STANDARD.lines().filter(is_heading).join("\n"));
    assert_eq!((&*tree(&plan), plan.is_cut_off), (STANDARD_TREE, false));
}

#[test]
fn reads_retyped_headings_and_unknown_operators() {
    let plan = read(
        "PLAIN-ROOT SINK
4: Exchange [UNPARTITIONED]
|
9: TUPLE CACHE
2 : hash join [left semi join  broadcast]
|-- 3: EXCHANGE [BROADCAST]
| 1: SCAN ICEBERG METADATA [shop.b.snapshots]
0: SCAN HDFS [shop.a]",
    );
    assert_eq!((&*tree(&plan), plan.is_cut_off), ("4(9(2(0 3(1))))", false));
    let join = plan.nodes[position(&plan, 2)].as_join().unwrap();
    assert_eq!((join.kind, join.mode), (Some(JoinKind::LeftSemi), Some(JoinMode::Broadcast)));
}

#[test]
fn joins_are_planned_with_the_rows_before_runtime_filters() {
    for figure in [
        "1.00K(filtered from 2.00M)",
        "1.00K(filtered from 2.00M from HBO) cost=7",
        "2.00M (from HBO)",
        "2000000",
    ] {
        let plan = read(&format!("00:SCAN HDFS [t]\n   tuple-ids=0 row-size=8B cardinality={figure}"));
        assert_eq!(plan.nodes[0].rows.unwrap().value, 2e6, "{figure}");
    }
}

/// Level 3 with `mt_dop`: each join build stands inside its join, flush left, and again as a block.
#[test]
fn links_the_blocks_of_the_verbose_level() {
    let inner =
        "F05:PLAN FRAGMENT [RANDOM] hosts=3 instances=3\n  JOIN BUILD\n  |\n  06:EXCHANGE [BROADCAST]\n";
    let outer = format!(
        "F04:PLAN FRAGMENT [RANDOM] hosts=3 instances=6\n  JOIN BUILD\n  |\n  03:HASH JOIN [INNER JOIN, BROADCAST]\n  |\n\
         {inner}  |\n  01:SCAN HDFS [b]\n"
    );
    let plan = read(&format!(
        "F03:PLAN FRAGMENT [UNPARTITIONED] hosts=1 instances=1
  PLAN-ROOT SINK
  |
  07:EXCHANGE [UNPARTITIONED]

F00:PLAN FRAGMENT [RANDOM] hosts=3 instances=6
Per-Instance Resources: mem-estimate=1.00MB
  DATASTREAM SINK [FRAGMENT=F03, EXCHANGE=07, UNPARTITIONED]
  04:HASH JOIN [INNER JOIN, PARTITIONED]
  |
{outer}  |
  00:SCAN HDFS [a]

{outer}
{inner}
F02:PLAN FRAGMENT [RANDOM] hosts=1 instances=1
  DATASTREAM SINK [FRAGMENT=F05, EXCHANGE=06, BROADCAST]
  02:SCAN HDFS [c]
"
    ));
    assert_eq!((&*tree(&plan), plan.is_cut_off), ("7(4(0 3(1 6(2))))", false));
    assert_eq!(plan.nodes[position(&plan, 4)].fragment.unwrap().instances, Some(6));
}

#[test]
fn reads_a_join_build_in_the_tree() {
    let text = TwoTables::broadcast(3, ["9", "9", "9"]).explain();
    let plan =
        read(&text.replace(
            "|--03",
            "|--F09:PLAN FRAGMENT [RANDOM] hosts=3 instances=3\n|  JOIN BUILD\n|  |\n|  03",
        ));
    assert_eq!((&*tree(&plan), plan.option("mt_dop").is_some()), ("4(2(0 3(1)))", true));
}

#[test]
fn reads_impala_2() {
    let plan = read(
        "Estimated Per-Host Requirements: Memory=88.57MB VCores=3

03:AGGREGATE [MERGE FINALIZE]
|
02:EXCHANGE [PARTITION=UNPARTITIONED]
|
00:SCAN HDFS [shop.a, PARTITION=RANDOM]
   partitions=1/1 size=2.41MB
   table stats: unavailable
   hosts=4 per-host-mem=32.00MB
   tuple-ids=0 row-size=8B cardinality=6001215",
    );
    assert_eq!((&*tree(&plan), plan.is_cut_off), ("3(2(0))", false));
    assert_eq!((plan.nodes[0].hosts, plan.nodes[0].as_scan().unwrap().lacks_stats), (Some(4), true));
}

#[test]
fn tells_plans_apart_and_keeps_the_options_set_before_each() {
    let bare = STANDARD.split_once("SINK\n|\n").unwrap().1;
    let log = format!(
        "{}[host:21000] > set MT_DOP = 4;\n{STANDARD}{bare}[host:21000] > unset mt_dop;\n{bare}",
        boxed(STANDARD)
    );
    let plans = read_plans(&log).unwrap();
    assert_eq!(plans.iter().map(tree).collect_vec(), [STANDARD_TREE; 4]);
    let mt_dop = |plan| planner_review::recorded_options(plan).mt_dop;
    assert_eq!(plans.iter().map(mt_dop).collect_vec(), [0, 4, 4, 0]);
}

const RUN: TwoTables = TwoTables { hosts: 2, is_broadcast: true, rows: ["1.00M", "10", "1.00M"] };
const ACTUAL: [&str; 3] = ["2.00M", "12", "1.50B"];

fn actual_rows(plan: &RecordedPlan) -> [Option<f64>; 3] {
    [0, 1, 2].map(|id| plan.nodes[position(plan, id)].actual.rows)
}

#[test]
fn a_summary_joins_its_plan_or_stands_alone() {
    let (summary, profile) = (RUN.summary(ACTUAL), RUN.profile(ACTUAL));
    let in_box =
        each_line(&summary, |line| format!("| {} |", line.replace("   ", " | ").replace("| |", "|")));
    let wrapped = summary.replace("MB  shop.dim d", "MB  shop.d\nim d");
    for text in [
        &profile,
        &summary,
        &in_box,
        &wrapped,
        &format!("{}{summary}", RUN.explain()),
        &format!("{summary}{profile}"),
    ] {
        let plan = read(text);
        assert_eq!(
            (&*tree(&plan), actual_rows(&plan)),
            ("4(2(0 3(1)))", [Some(2e6), Some(12.0), Some(1.5e9)]),
            "{text}"
        );
    }
    let plan = read(&profile);
    assert_eq!(plan.sql.as_deref(), Some("select *\nfrom fact f join dim d on f.k = d.k"));
    assert_eq!((plan.outcome, plan.caveats[0].contains("counters")), (Some(Outcome::Finished), true));
}

#[test]
fn counters_are_summed_over_instances_but_not_their_averages() {
    let instance = |rows: &str| {
        format!(
            "      Instance 1:2 (host=h:1):\n        KrpcDataStreamSender (dst_id=3):\n           - UncompressedRowBatchSize: 1.00 KB (1024)\n\
             HDFS_SCAN_NODE (id=0):(Total: 1ms)\n           - RowsReturned: {rows}\n          Reader:\n             - RowsReturned: 5 (5)\n"
        )
    };
    let separate = format!(
        "    Averaged Fragment F00:\n{}    Fragment F00:\n{}{}",
        instance("1.00M (1000001)"),
        instance("1.50M (1500002)"),
        instance("500.00K (500000)")
    );
    let aggregated = "    Fragment F00 [2 instances]:
      KrpcDataStreamSender (dst_id=3) [2 instances]:
         - UncompressedRowBatchSize: mean=1.00 KB (1024) min=1.00 KB (1024) max=1.00 KB (1024)
      HDFS_SCAN_NODE (id=0) [2 instances]:
         - RowsReturned: mean=1.00M (1000001) min=500.00K (500000) max=1.50M (1500002)";
    for counters in [&separate, aggregated] {
        let plan = read(&(RUN.profile(ACTUAL) + counters));
        let scan = plan.nodes[position(&plan, 0)].actual;
        assert_eq!((scan.rows, scan.busiest_rows), (Some(2_000_002.0), Some(1_500_002.0)));
        assert_eq!(plan.nodes[position(&plan, 3)].actual.sent_bytes, Some(2048.0));
    }
}

fn json_profile() -> String {
    let instance = |rows: u32| {
        let counters = [json!({"counter_name": "RowsReturned", "value": rows, "unit": "UNIT"})];
        json!({"profile_name": "Instance 1:2", "child_profiles": [{"profile_name": "HDFS_SCAN_NODE (id=0)", "counters": counters}]})
    };
    let strings = [
        json!({"key": "Plan", "value": format!("\n----------------\n{}----------------", RUN.explain())}),
        json!({"key": "ExecSummary", "value": format!("\n{}", RUN.summary(ACTUAL))}),
    ];
    let sections = [
        json!({"profile_name": "Summary", "info_strings": strings}),
        json!({"profile_name": "Fragment F00", "child_profiles": [instance(1_000_000), instance(1_000_003)]}),
    ];
    format!("{:#}", json!({"contents": {"profile_name": "Query (id=1:2)", "child_profiles": sections}}))
}

#[test]
fn reads_a_json_profile_even_if_it_is_cut_off() {
    let text = json_profile();
    assert_eq!(actual_rows(&read(&text)), [Some(2_000_003.0), Some(12.0), Some(1.5e9)]);
    assert!(read(&text[..text.find("01:SCAN").unwrap()]).is_cut_off);
}

#[test]
fn a_plan_that_lacks_either_end_is_cut_off() {
    let at = |marker: &str| STANDARD.find(marker).unwrap();
    for text in [
        &STANDARD[..at("00:SCAN")],
        &STANDARD[..at("|  02:SCAN")],
        &STANDARD[..at("   S3 part")],
        &STANDARD[at("|  01:UNION")..],
    ] {
        assert!(read(text).is_cut_off, "{text}");
        assert!(crate::review(text).verdict.contains("cut off"));
    }
}

#[test]
fn any_part_of_a_paste_is_reviewed_or_refused() {
    for text in [boxed(STANDARD), RUN.profile(ACTUAL), json_profile()] {
        for part in (0..text.len()).step_by(11).flat_map(|at| [&text[..at], &text[at..]]) {
            match read_plans(part) {
                Err(error) => assert!(error.help().unwrap().contains("PROFILE")),
                Ok(plans) => {
                    for plan in plans {
                        let review = planner_review::review(plan, None, Default::default());
                        assert!(printed(&review).starts_with("Verdict: "));
                        let mut json = Vec::new();
                        PlanDocument::from(&review).write_json(&mut json).unwrap();
                        planner_io::PlanDocument::parse(std::str::from_utf8(&json).unwrap()).expect(part);
                    }
                }
            }
        }
    }
}

#[test]
fn a_deep_plan_needs_no_deep_stack() {
    let joins = (0..3000).map(|n| {
        format!("{}:HASH JOIN [INNER JOIN, BROADCAST]\n|--{}:SCAN HDFS [t]\n", 2 * n + 1, 2 * n + 2)
    });
    let review = crate::review(&(joins.collect::<String>() + "0:SCAN HDFS [t]"));
    assert_eq!((review.nodes.len(), review.plan.is_cut_off), (6001, false));
}

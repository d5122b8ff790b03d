//! Reviews of Spark's EXPLAIN, in its forms and as people paste it.

use planner_core::plan::{JoinKind, JoinMode};
use planner_review::{JoinAlgorithm, ReadError, RecordedPlan, read_plans};

use crate::findings::codes;
use crate::{printed, read, review};

/// Each tree as its operators' names, with the inputs in brackets.
fn trees(plan: &RecordedPlan) -> String {
    let mut texts: Vec<Option<String>> = Vec::new();
    for node in &plan.nodes {
        let inputs = Vec::from_iter(node.inputs().map(|input| texts[input].take().unwrap()));
        let name = node.as_scan().map_or(node.name(), |scan| scan.name());
        texts.push(Some(if inputs.is_empty() {
            name.to_owned()
        } else {
            format!("{name}({})", inputs.join(" "))
        }));
    }
    Vec::from_iter(texts.into_iter().flatten()).join("; ")
}

/// It has run, and its subquery is an adaptive plan too, in which Spark restarts the drawing.
const SIMPLE: &str = "== Physical Plan ==
AdaptiveSparkPlan isFinalPlan=true
+- == Final Plan ==
   *(3) SortMergeJoin [k#1L], [k#3L], LeftOuter
   :- *(1) Sort [k#1L ASC NULLS FIRST], false, 0
   :  +- AQEShuffleRead coalesced
   :     +- ShuffleQueryStage 0
   :        +- Exchange hashpartitioning(k#1L, 200), ENSURE_REQUIREMENTS, [plan_id=40]
   :           +- *(1) Filter (v#2 > Subquery subquery#9, [id=#30])
   :              :  +- Subquery subquery#9, [id=#30]
   :              :     +- AdaptiveSparkPlan isFinalPlan=true
                        +- == Final Plan ==
                           *(2) BroadcastHashJoin [k#5L], [k#6L], Inner, BuildLeft, false
                           :- BroadcastQueryStage 0
                           :  +- BroadcastExchange HashedRelationBroadcastMode(List(input[0]),false), [plan_id=31]
                           :     +- FileScan parquet shop.c[k#5L] Batched: true
                           +- FileScan parquet shop.d[k#6L] Batched: true
                        +- == Initial Plan ==
                           SortMergeJoin [k#5L], [k#6L], Inner
                           :- FileScan parquet shop.c[k#5L] Batched: true
                           +- FileScan parquet shop.d[k#6L] Batched: true
   :              +- FileScan parquet shop.a[k#1L,v#2] Batched: true
   +- *(2) Sort [k#3L ASC NULLS FIRST], false, 0
      +- ShuffleQueryStage 1
         +- ReusedExchange [k#3L], Exchange hashpartitioning(k#1L, 200), ENSURE_REQUIREMENTS, [plan_id=40]
+- == Initial Plan ==
   SortMergeJoin [k#1L], [k#3L], LeftOuter
   :- FileScan parquet shop.a[k#1L,v#2] Batched: true
   +- FileScan parquet shop.a[k#3L] Batched: true
";

const FORMATTED: &str = "== Physical Plan ==
* SortMergeJoin Inner (9)
:- * Sort (4)
:  +- ShuffleQueryStage (3), Statistics(sizeInBytes=2.0 MiB, rowCount=1.00E+4)
:     +- Exchange (2)
:        +- Scan parquet  (1)
+- * Sort (8)
   +- ShuffleQueryStage (7), Statistics(sizeInBytes=40.0 GiB, rowCount=1.00E+9)
      +- Exchange (6)
         +- Scan parquet shop.sales (5)


(1) Scan parquet
Output [1]: [id#1]
Location: InMemoryFileIndex [s3://lake/items.parquet]

(9) SortMergeJoin [codegen id : 3]
Left keys [1]: [id#1]
Right keys [1]: [item#2]
Join condition: None
";

const COST: &str = "== Optimized Logical Plan ==
Join Inner, (item#2 = id#1), rightHint=(strategy=broadcast), Statistics(sizeInBytes=90.0 GiB, rowCount=2.00E+9)
:- Relation shop.sales[item#2] parquet, Statistics(sizeInBytes=80.0 GiB, rowCount=2.00E+9)
+- Relation shop.items[id#1] parquet, Statistics(sizeInBytes=9.0 GiB, rowCount=1.00E+8)

== Physical Plan ==
*(2) BroadcastHashJoin [item#2], [id#1], Inner, BuildRight, false
:- *(2) FileScan parquet shop.sales[item#2] Batched: true
+- BroadcastExchange HashedRelationBroadcastMode(List(input[0]),false), [plan_id=7]
   +- *(1) FileScan parquet shop.items[id#1] Batched: true
";

#[test]
fn a_paste_in_any_state_gives_the_plan_that_ran() {
    let each_line =
        |change: &dyn Fn(&str) -> String| SIMPLE.lines().map(|line| change(line) + "\n").collect::<String>();
    let pastes = [
        SIMPLE.to_owned(),
        each_line(&|line| line.trim_start().to_owned()),
        each_line(&|line| Vec::from_iter(line.split_whitespace()).join(" ")),
        each_line(&|line| format!("    {line}\r\n")),
        each_line(&|line| line.replace(' ', "\u{a0}")),
        each_line(&|line| format!("| {line:150} |")),
        format!("plan\n\"{SIMPLE}\""),
        format!("|{}|", SIMPLE.replace('\n', "\\n")),
        format!(">>> df.explain()\n{}>>> ", SIMPLE.replace("== Physical Plan ==\n", "")),
        format!(
            "== Parsed Logical Plan ==\n'Join Inner\n:- 'UnresolvedRelation [a]\n+- 'UnresolvedRelation [b]\n\n{SIMPLE}"
        ),
    ];
    for paste in pastes {
        let plan = read(&paste);
        let expected =
            "BroadcastHashJoin(d BroadcastExchange(c)); SortMergeJoin(Exchange(Filter(a)) ReusedExchange)";
        assert_eq!((&*trees(&plan), plan.is_cut_off), (expected, false), "{paste}");
    }
}

#[test]
fn a_plan_without_sizes_says_what_to_paste() {
    let text = printed(&review(SIMPLE));
    assert!(text.starts_with("Verdict: cannot tell") && text.contains("event log"), "{text}");
    let logical = COST.split("== Physical").next().unwrap();
    assert!(matches!(read_plans(logical), Err(ReadError::NoPhysicalPlan)));
}

#[test]
fn finished_stages_give_measured_sizes() {
    let review = review(FORMATTED);
    assert_eq!(codes(&review), ["wrong_mode 9"]);
    assert_eq!(review.findings[0].paste[0], "SELECT /*+ BROADCAST(items) */ ...");
    assert!(review.findings[0].message.contains("2.00MB in all (measured)"));
    assert_eq!(review.plan.nodes[4].as_join().unwrap().keys, [["item", "id"]]);
}

#[test]
fn estimates_come_from_the_logical_plan() {
    let review = review(COST);
    assert_eq!(codes(&review), ["wrong_mode 4"]);
    assert!(review.findings[0].message.contains("over Spark's limit: 9.00GB of 8.00GB"));
    // Without row counts, the size of a join is the product of its inputs'.
    let blind = read(&COST.replace(", rowCount=2.00E+9", ""));
    assert_eq!([blind.nodes[0].bytes, blind.nodes[3].bytes], [Some(80.0 * 1024.0 * 1024.0 * 1024.0), None]);
}

#[test]
fn accelerators_keep_sparks_meaning() {
    let joins = [
        (
            "PhotonShuffledHashJoin [a#1], [b#2], LeftOuter, BuildLeft",
            JoinAlgorithm::Hash,
            JoinKind::RightOuter,
            JoinMode::Partitioned,
        ),
        (
            "^(1) BroadcastHashJoinExecTransformer [a#1], [b#2], LeftSemi, BuildRight",
            JoinAlgorithm::Hash,
            JoinKind::LeftSemi,
            JoinMode::Broadcast,
        ),
        (
            "CometSortMergeJoin [a#1], [b#2], FullOuter",
            JoinAlgorithm::Merge,
            JoinKind::FullOuter,
            JoinMode::Partitioned,
        ),
        (
            "GpuBroadcastNestedLoopJoin GpuBuildLeft, RightOuter",
            JoinAlgorithm::NestedLoop,
            JoinKind::LeftOuter,
            JoinMode::Broadcast,
        ),
    ];
    for (line, algorithm, kind, mode) in joins {
        let plan =
            read(&format!("{line}\n:- GpuFileGpuScan parquet x.a[a#1]\n+- PhotonScan parquet x.b[b#2]"));
        let join = plan.nodes[2].as_join().unwrap();
        assert_eq!((join.algorithm, join.kind, join.mode), (algorithm, Some(kind), Some(mode)), "{line}");
        assert_eq!(plan.scans(0).next().unwrap().name(), if line.contains("BuildLeft") { "b" } else { "a" });
    }
}

#[test]
fn a_nested_loop_is_a_problem_unless_a_side_is_one_row() {
    let looped = |above_b: &str| {
        codes(&review(&format!(
            "BroadcastNestedLoopJoin BuildRight, Inner, (a#1 < b#2)
:- FileScan parquet x.a[a#1]
+- BroadcastExchange IdentityBroadcastMode
   +- {above_b}
      +- FileScan parquet x.b[b#2]"
        )))
    };
    assert_eq!(looped("HashAggregate(keys=[b#2], functions=[])"), ["nested_loop 5"]);
    assert!(looped("HashAggregate(keys=[], functions=[max(b#2)])").is_empty());
}

#[test]
fn an_error_beside_the_plan_is_laid_to_its_broadcast() {
    let physical = COST.split_once("\n\n").unwrap().1;
    let review = review(&format!("SparkException: Could not execute broadcast in 300 secs.\n{physical}"));
    assert_eq!(codes(&review), ["wrong_mode 4"]);
}

#[test]
fn any_part_of_a_plan_is_reviewed_or_refused() {
    for text in [SIMPLE, FORMATTED, COST] {
        for part in (0..text.len()).step_by(7).flat_map(|at| [&text[..at], &text[at..]]) {
            for plan in read_plans(part).unwrap_or_default() {
                let mut json = Vec::new();
                planner_io::PlanDocument::from(&planner_review::review(plan, None, Default::default()))
                    .write_json(&mut json)
                    .unwrap();
                planner_io::PlanDocument::parse(std::str::from_utf8(&json).unwrap()).expect(part);
            }
        }
    }
    assert!(read(&COST[..COST.find("+- Broadcast").unwrap()]).is_cut_off);
}

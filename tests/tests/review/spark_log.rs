//! Reviews of small event logs, written here in the form that Spark writes them.

use planner_review::{Outcome, ReadError, Review, read_plans, recorded_options};
use serde_json::{Value, json};

use crate::findings::codes;
use crate::printed;

/// Metric `m` of operator `n` has the accumulator `10 n + m`.
const METRICS: [&str; 8] = [
    "number of output rows",
    "shuffle records written",
    "records read",
    "data size",
    "shuffle bytes written",
    "spill size",
    "time to broadcast",
    "time to collect",
];
const ROWS: u64 = 0;
const WRITTEN: u64 = 1;
const READ: u64 = 2;
const SIZE: u64 = 3;
const COMPRESSED: u64 = 4;
const SPILL: u64 = 5;
const BROADCAST: u64 = 6;
const COLLECT: u64 = 7;
const MILLION: u64 = 1_000_000;
const NOTHING: [&str; 0] = [];

/// An operator, a metric and a value.
type Update = (u64, u64, u64);

fn op(number: u64, line: &str, children: impl IntoIterator<Item = Value>) -> Value {
    let metrics = (0..).zip(METRICS).map(|(m, name)| json!({"name": name, "accumulatorId": 10 * number + m}));
    json!({
        "nodeName": line.split(' ').next(),
        "simpleString": line,
        "children": Vec::from_iter(children),
        "metrics": Vec::from_iter(metrics),
    })
}

fn wrapper(line: &str, child: Value) -> Value {
    json!({"nodeName": line, "simpleString": line, "children": [child], "metrics": []})
}

fn sales() -> Value {
    op(1, "FileScan parquet shop.sales[item#1L,store#2L] Batched: true", [])
}

fn items() -> Value {
    op(3, "FileScan parquet shop.items[id#3L,name#4] Batched: true", [])
}

fn shuffle(number: u64, key: &str, child: Value) -> Value {
    let line = format!("Exchange hashpartitioning({key}, 4), ENSURE_REQUIREMENTS");
    wrapper("AQEShuffleRead coalesced", wrapper("ShuffleQueryStage 0", op(number, &line, [child])))
}

/// Operator 5, which is node 05, of shuffles 2 and 4.
fn merge_join(kind: &str) -> Value {
    let sides = [
        op(6, "Sort [item#1L]", [shuffle(2, "item#1L", sales())]),
        op(7, "Sort [id#3L]", [shuffle(4, "id#3L", items())]),
    ];
    op(5, &format!("SortMergeJoin [item#1L], [id#3L], {kind}"), sides)
}

/// Operator 5, which is node 04, of broadcast 4.
fn broadcast_join() -> Value {
    let build = op(4, "BroadcastExchange HashedRelationBroadcastMode(List(input[0]),false)", [items()]);
    op(5, "BroadcastHashJoin [item#1L], [id#3L], Inner, BuildRight, false", [sales(), build])
}

/// A log of four executors.
struct Log {
    events: Vec<Value>,
    now: u64,
    execution: u64,
    stage: u64,
}

impl Log {
    fn new() -> Self {
        let start = json!({"Event": "SparkListenerLogStart", "Spark Version": "3.5.1"});
        let executors =
            (0..4).map(|id| json!({"Event": "SparkListenerExecutorAdded", "Executor ID": id.to_string()}));
        Self { events: [start].into_iter().chain(executors).collect(), now: 1000, execution: 0, stage: 0 }
    }

    fn sql(mut self, name: &str, mut fields: Value) -> Self {
        fields["Event"] = format!("org.apache.spark.sql.execution.ui.SparkListener{name}").into();
        (fields["executionId"], fields["time"]) = (self.execution.into(), self.now.into());
        self.events.push(fields);
        self
    }

    fn start(mut self, description: &str, plan: Value) -> Self {
        self.execution += 1;
        self.sql("SQLExecutionStart", json!({"description": description, "sparkPlanInfo": plan}))
    }

    fn end(self, error: &str) -> Self {
        self.sql("SQLExecutionEnd", json!({"errorMessage": error}))
    }

    fn driver(self, updates: &[Update]) -> Self {
        let updates = Vec::from_iter(updates.iter().map(|(n, m, value)| [10 * n + m, *value]));
        self.sql("DriverAccumUpdates", json!({"accumUpdates": updates}))
    }

    /// A stage whose tasks all start at once. Each has its seconds and its updates.
    fn stage(mut self, tasks: &[(u64, Vec<Update>)]) -> Self {
        self.stage += 1;
        let info = json!({"Stage ID": self.stage, "Number of Tasks": tasks.len()});
        let properties = json!({"spark.sql.execution.id": self.execution.to_string()});
        self.events.push(json!({"Event": "SparkListenerJobStart", "Job ID": self.stage, "Stage Infos": [info], "Properties": properties}));
        for (index, (seconds, updates)) in tasks.iter().enumerate() {
            let updates = updates.iter().map(|&(n, m, value)| {
                json!({"ID": 10 * n + m, "Name": METRICS[m as usize], "Update": value.to_string(), "Value": "999"})
            });
            let info = json!({"Index": index, "Launch Time": self.now, "Finish Time": self.now + 1000 * seconds, "Accumulables": Vec::from_iter(updates)});
            let reason = json!({"Reason": "Success"});
            self.events.push(json!({"Event": "SparkListenerTaskEnd", "Stage ID": self.stage, "Task End Reason": reason, "Task Info": info}));
        }
        self.now += 1000 * tasks.iter().map(|task| task.0).max().unwrap();
        self.events.push(json!({"Event": "SparkListenerStageCompleted", "Stage Info": info}));
        self
    }

    /// Four even tasks, among which the updates are divided.
    fn even(self, seconds: u64, updates: &[Update]) -> Self {
        self.stage(&vec![
            (seconds, Vec::from_iter(updates.iter().map(|&(n, m, value)| (n, m, value / 4))));
            4
        ])
    }

    /// A stage in which an operator feeds a shuffle with rows of 24 bytes, which compress to 8.
    fn shuffled(self, seconds: u64, source: u64, shuffle: u64, rows: u64) -> Self {
        self.even(
            seconds,
            &[
                (source, ROWS, rows),
                (shuffle, WRITTEN, rows),
                (shuffle, SIZE, 24 * rows),
                (shuffle, COMPRESSED, 8 * rows),
            ],
        )
    }

    /// The 10 s, 1 s and 9 s of a sort-merge join of 100M sales.
    fn merged(self, items: u64) -> Self {
        let log = self.shuffled(10, 1, 2, 100 * MILLION).shuffled(1, 3, 4, items);
        log.even(9, &[(2, READ, 100 * MILLION), (4, READ, items), (5, ROWS, 100 * MILLION)])
    }

    fn text(&self) -> String {
        self.events.iter().map(|event| format!("{event}\n")).collect()
    }

    #[track_caller]
    fn review(&self) -> Review {
        crate::review(&self.text())
    }
}

fn needless_shuffle() -> Log {
    Log::new().start("load", merge_join("Inner")).merged(1000).end("")
}

#[track_caller]
fn assert_says(review: &Review, parts: &[&str]) {
    let text = printed(review);
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}

#[test]
fn two_large_sides_are_rightly_shuffled() {
    let review = Log::new().start("load", merge_join("Inner")).merged(50 * MILLION).end("").review();
    assert_eq!(codes(&review), NOTHING);
    assert_says(
        &review,
        &["Verdict: nothing to change", "stage 1 (the scan of shop.sales): 10.0 s of the run's 20.0 s (50%)"],
    );
}

#[test]
fn a_small_side_should_be_broadcast() {
    let review = needless_shuffle().review();
    assert_eq!(codes(&review), ["wrong_mode 5"]);
    let parts = [
        "join 05 (sales with items)",
        "execution 1 (load)",
        "/*+ BROADCAST(items) */",
        "items.hint(\"broadcast\")",
    ];
    assert_says(&review, &parts);
    assert_says(&review, &["ANALYZE TABLE shop.items", "2.24GB"]);
    assert!((review.findings[0].share.unwrap() - 1.0).abs() < 1e-6);
}

#[test]
fn only_a_side_that_the_kind_allows_is_broadcast() {
    let small_left = |kind| {
        let log =
            Log::new().start("", merge_join(kind)).shuffled(1, 1, 2, 1000).shuffled(10, 3, 4, 100 * MILLION);
        log.even(9, &[(5, ROWS, 1000)]).end("").review()
    };
    ["Inner", "RightOuter"]
        .into_iter()
        .for_each(|kind| assert_says(&small_left(kind), &["BROADCAST(sales)"]));
    for kind in ["LeftOuter", "FullOuter", "LeftSemi", "LeftAnti"] {
        assert_eq!(codes(&small_left(kind)), NOTHING, "{kind}");
    }
}

#[test]
fn a_hint_names_the_alias_where_the_log_has_the_sql() {
    let sql = "SELECT * FROM sales JOIN shop.items AS i ON item = i.id";
    assert_says(&Log::new().start(sql, merge_join("Inner")).merged(1000).end("").review(), &["BROADCAST(i)"]);
}

#[test]
fn a_fault_that_took_no_time_is_a_note() {
    let review = Log::new().start("", merge_join("Inner")).merged(1000).even(980, &[]).end("").review();
    assert_eq!(codes(&review), ["(wrong_mode 5)"]);
    assert_says(&review, &["Verdict: nothing to change", "stage 4", "(98%)", "2% of the run"]);
}

#[test]
fn a_broadcast_after_the_shuffle_comes_too_late() {
    let build = op(6, "BroadcastExchange HashedRelationBroadcastMode", [shuffle(4, "id#3L", items())]);
    let last = op(
        5,
        "BroadcastHashJoin [item#1L], [id#3L], Inner, BuildRight",
        [shuffle(2, "item#1L", sales()), build],
    );
    let log = Log::new().start("", merge_join("Inner")).merged(1000);
    let review = log.sql("SQLAdaptiveExecutionUpdate", json!({"sparkPlanInfo": last})).end("").review();
    assert_eq!(codes(&review), ["wrong_mode 6"]);
    assert_says(&review, &["only after it has shuffled shop.sales", "BROADCAST(items)"]);
}

#[test]
fn a_broadcast_can_fail_or_be_near_a_limit() {
    let started = || Log::new().start("", broadcast_join()).even(5, &[(3, ROWS, 80 * MILLION)]);
    for error in [
        "Cannot broadcast the table that is larger than 8GB: 9 GB",
        "Could not execute broadcast in 300 secs.",
    ] {
        let review = started().end(error).review();
        assert_eq!(codes(&review), ["wrong_mode 4"]);
        assert_says(&review, &[error, "/*+ MERGE(items) */"]);
    }
    assert_eq!(codes(&started().end("Division by zero").review()), NOTHING);
    let sent = |bytes, millis| {
        let log = started().driver(&[
            (4, ROWS, 80 * MILLION),
            (4, SIZE, bytes),
            (4, BROADCAST, 1),
            (4, COLLECT, millis),
        ]);
        log.even(9000, &[(1, ROWS, 8000 * MILLION), (5, ROWS, 8000 * MILLION)]).end("").review()
    };
    assert_eq!(codes(&sent(2 << 30, 5000)), NOTHING);
    assert_says(&sent(5 << 30, 5000), &["Problem (wrong_mode)", "near Spark's limit: 5.00GB of 8.00GB"]);
    assert_says(&sent(2 << 30, 200_000), &["near Spark's limit: 200.0 s of 300.0 s"]);
}

fn broadcast_run(probe: u64, build: u64, joined: u64) -> Review {
    // A small hash table still takes a page of 64 MB.
    let sent = [(4, ROWS, build), (4, SIZE, (40 * build).max(64 << 20)), (4, BROADCAST, 100)];
    let log = Log::new().start("", broadcast_join()).even(2, &[(3, ROWS, build)]).driver(&sent);
    log.even(5, &[(1, ROWS, probe), (5, ROWS, joined)]).end("").review()
}

#[test]
fn the_larger_side_should_not_be_broadcast() {
    assert_eq!(codes(&broadcast_run(100, 1000, 100)), NOTHING);
    let review = broadcast_run(100, 10 * MILLION, 100);
    assert_eq!(codes(&review)[0], "wrong_side 4");
    assert_says(&review, &["/*+ BROADCAST(sales) */"]);
}

#[test]
fn a_join_can_explode() {
    assert_eq!(codes(&broadcast_run(MILLION, 1000, 100 * MILLION)), ["exploding_join 4"]);
}

#[test]
fn skew_and_spills_show_in_the_tasks() {
    let read = |rows: [u64; 4], spilled: u64| {
        let log = Log::new().start("", merge_join("Inner")).shuffled(10, 1, 2, 100 * MILLION).shuffled(
            5,
            3,
            4,
            50 * MILLION,
        );
        let task = |rows: u64| {
            (rows, vec![(2, READ, rows * MILLION), (5, ROWS, rows * MILLION), (6, SPILL, spilled)])
        };
        log.stage(&rows.map(task)).end("").review()
    };
    assert_eq!(codes(&read([30, 20, 25, 25], 0)), NOTHING);
    let skewed = read([94, 2, 2, 2], 1 << 30);
    assert_eq!(codes(&skewed), ["skew 5"]);
    // An eighth of 94M rows of 8 bytes is over the cap of 64 MB.
    assert_says(
        &skewed,
        &["received 94.00M rows, and the others 2.00M each", "skewedPartitionThresholdInBytes=64m;"],
    );
    let spilled = read([25; 4], 1 << 30);
    assert_eq!(codes(&spilled), ["spill 5"]);
    assert_says(&spilled, &["spilled 4.00GB", "SET spark.sql.shuffle.partitions=16;"]);
}

#[test]
fn a_selective_join_should_go_first_if_it_can() {
    let then_stores = |key: &str, kind: &str, kept: u64| {
        let stores = op(9, "BroadcastExchange Mode", [op(8, "FileScan parquet shop.stores[s#9L]", [])]);
        let plan = op(
            10,
            &format!("BroadcastHashJoin [{key}], [s#9L], Inner, BuildRight"),
            [merge_join(kind), stores],
        );
        let log = Log::new().start("", plan).even(1, &[(8, ROWS, 40)]).merged(50 * MILLION);
        log.even(1, &[(10, ROWS, kept)]).end("").review()
    };
    let review = then_stores("store#2L", "Inner", MILLION);
    assert_eq!(codes(&review), ["join_order 5"]);
    assert_says(&review, &["FROM shop.sales JOIN shop.stores ON store = s JOIN ..."]);
    assert_eq!(codes(&then_stores("store#2L", "Inner", 50 * MILLION)), NOTHING);
    // It needs both inputs; or one that the first join pads.
    assert_eq!(codes(&then_stores("(store#2L + id#3L)", "Inner", MILLION)), NOTHING);
    assert_eq!(codes(&then_stores("id#3L", "LeftOuter", MILLION)), NOTHING);
}

#[test]
fn retried_and_speculative_tasks_count_once() {
    let mut log = needless_shuffle();
    let first = log.events.iter().position(|event| event["Event"] == "SparkListenerTaskEnd").unwrap();
    let mut copies = [0; 3].map(|_| log.events[first].clone());
    copies[0]["Task End Reason"]["Reason"] = "ExceptionFailure".into();
    copies[2]["Stage Attempt ID"] = 1.into();
    let [failed, speculative, of_retried_stage] = copies;
    log.events.splice(first + 4..first + 4, [speculative, of_retried_stage]);
    log.events.insert(first, failed);
    let shuffle = log.review().plan.nodes[1].actual;
    assert_eq!((shuffle.rows, shuffle.bytes, shuffle.compressed_bytes), (Some(1e8), Some(24e8), Some(8e8)));
}

#[test]
fn subqueries_count_and_a_reused_subplan_counts_once() {
    let shared = || shuffle(20, "item#1L", broadcast_join());
    let subquery = op(
        22,
        "Subquery subquery#9",
        [op(23, "CartesianProduct", [op(24, "Range (0, 9)", []), op(25, "Range (0, 9)", [])])],
    );
    let union = op(21, "Union", [shared(), wrapper("ReusedExchange [item#1L]", shared())]);
    let plan = op(26, "Filter (x#1 > 0)", [union, subquery.clone(), wrapper("ReusedSubquery", subquery)]);
    let review = Log::new().start("", plan).end("").review();
    let joins = review.plan.nodes.iter().filter(|node| node.as_join().is_some());
    assert_eq!(Vec::from_iter(joins.map(|join| join.name())), ["CartesianProduct", "BroadcastHashJoin"]);
}

#[test]
fn a_plan_of_any_depth_is_read() {
    let (open, close) = (r#"{"nodeName":"Project","children":["#.repeat(20_000), "]}".repeat(20_000));
    let text = Log::new().start("", "PLAN".into()).end("").text();
    let review = crate::review(&text.replace("\"PLAN\"", &format!("{open}{}{close}", broadcast_join())));
    assert_eq!(review.plan.nodes.len(), 4);
}

#[test]
fn queries_rank_by_failure_then_problem_then_time() {
    let healthy = |log: Log, seconds| log.start("", broadcast_join()).even(seconds, &[]);
    let log = healthy(Log::new(), 5).end("").start("", sales()).end("");
    let log =
        healthy(healthy(log, 50).end("").start("", merge_join("Inner")).merged(1000).end(""), 5).end("Boom");
    let plans = read_plans(&log.text()).unwrap().into_iter();
    let mut reviews =
        Vec::from_iter(plans.map(|plan| planner_review::review(plan.clone(), None, recorded_options(&plan))));
    reviews.sort_by(planner_review::rank);
    let ranked =
        reviews.iter().map(|it| (it.plan.execution.as_ref().unwrap().id, it.plan.share_of_log().unwrap()));
    assert_eq!(
        Vec::from_iter(ranked),
        [(5, 5.0 / 80.0), (4, 20.0 / 80.0), (3, 50.0 / 80.0), (1, 5.0 / 80.0)]
    );
}

#[test]
fn a_side_that_is_still_being_read_is_not_small() {
    let mut log =
        Log::new().start("", merge_join("Inner")).shuffled(10, 1, 2, 100 * MILLION).shuffled(1, 3, 4, 1000);
    assert_eq!(codes(&log.review()), ["wrong_mode 5"]);
    log.events.truncate(log.events.len() - 2);
    let review = log.review();
    assert_eq!((codes(&review), &review.plan.outcome), (Vec::new(), &Some(Outcome::Unfinished)));
    assert_says(&review, &["as far as the log goes"]);
}

#[test]
fn damage_is_named_and_what_is_left_is_reviewed() {
    let text = needless_shuffle().text();
    assert_says(&crate::review(&text[..text.len() - 9]), &["line 25 ends in the middle of an event"]);
    assert!(matches!(read_plans(&text[..400]), Err(ReadError::DamagedLog { .. })));
    for end in (0..text.len()).step_by(97) {
        for plan in read_plans(&text[..end]).unwrap_or_default() {
            assert!(
                printed(&planner_review::review(plan, None, Default::default())).starts_with("Verdict: ")
            );
        }
    }
}

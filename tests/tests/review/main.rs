//! Reviews of small plans, written here in the forms that Impala prints.

mod findings;
mod reader;
mod replay;
mod samples;
mod spark_explain;
mod spark_log;
mod time;

use planner_io::write_review_text;
use planner_review::{RecordedPlan, Review, read_plans, recorded_options};

#[track_caller]
fn read(text: &str) -> RecordedPlan {
    let [plan] = read_plans(text).unwrap().try_into().unwrap();
    plan
}

#[track_caller]
fn review_on(text: &str, hosts: Option<u32>) -> Review {
    let plan = read(text);
    let options = recorded_options(&plan);
    planner_review::review(plan, hosts, options)
}

#[track_caller]
fn review(text: &str) -> Review {
    review_on(text, None)
}

fn position(plan: &RecordedPlan, id: usize) -> usize {
    plan.nodes.iter().position(|node| node.id == id).unwrap()
}

fn printed(review: &Review) -> String {
    let mut out = Vec::new();
    write_review_text(review, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// A level-2 plan in which scan 00 probes and scan 01 builds join 02. An exchange sends a row in 16 + 4 bytes.
#[derive(Clone, Copy)]
struct TwoTables {
    hosts: u32,
    is_broadcast: bool,
    /// The printed rows of the probe input, the build input and the join.
    rows: [&'static str; 3],
}

impl TwoTables {
    fn broadcast(hosts: u32, rows: [&'static str; 3]) -> Self {
        Self { hosts, is_broadcast: true, rows }
    }

    fn partitioned(hosts: u32, rows: [&'static str; 3]) -> Self {
        Self { hosts, is_broadcast: false, rows }
    }

    fn explain(self) -> String {
        let Self { hosts, rows: [probe, build, joined], .. } = self;
        let fragment = |id: u32, partition: &str| {
            format!("F{id:02}:PLAN FRAGMENT [{partition}] hosts={hosts} instances={hosts}")
        };
        let (top, mode, sent, probe_exchange) = match self.is_broadcast {
            true => (fragment(0, "RANDOM"), "BROADCAST", "BROADCAST", String::new()),
            false => {
                let exchange = format!("05:EXCHANGE [HASH(f.k)]\n|\n{}\n", fragment(0, "RANDOM"));
                (fragment(3, "HASH(f.k)"), "PARTITIONED", "HASH(d.k)", exchange)
            }
        };
        format!(
            "F02:PLAN FRAGMENT [UNPARTITIONED] hosts=1 instances=1
PLAN-ROOT SINK
|
04:EXCHANGE [UNPARTITIONED]
|
{top}
02:HASH JOIN [INNER JOIN, {mode}]
|  hash predicates: f.k = d.k
|  tuple-ids=0,1 row-size=32B cardinality={joined}
|
|--03:EXCHANGE [{sent}]
|  |
|  {}
|  01:SCAN HDFS [shop.dim d, RANDOM]
|     HDFS partitions=1/1 files=500 size=9.00GB
|     tuple-ids=1 row-size=16B cardinality={build}
|
{probe_exchange}00:SCAN HDFS [shop.fact f, RANDOM]
   HDFS partitions=1/1 files=500 size=90.00GB
   tuple-ids=0 row-size=16B cardinality={probe}
",
            fragment(1, "RANDOM"),
        )
    }

    /// A summary of a run in which the probe input, the build input and the join returned these rows.
    fn summary(self, [probe, build, joined]: [&str; 3]) -> String {
        let hosts = self.hosts;
        let row = |operator: &str, rows: &str, estimate: &str, detail: &str| {
            format!(
                "{operator:20} {hosts:6} {hosts:5}  1.000ms  2.000ms {rows:>8} {estimate:>8}  1.00 MB  2.00 MB  {detail}\n"
            )
        };
        let mode = if self.is_broadcast { "INNER JOIN, BROADCAST" } else { "INNER JOIN, PARTITIONED" };
        [
            "Operator  #Hosts  #Inst  Avg Time  Max Time  #Rows  Est. #Rows  Peak Mem  Est. Peak Mem  Detail\n------\n".to_owned(),
            row("04:EXCHANGE", joined, self.rows[2], "UNPARTITIONED"),
            row("02:HASH JOIN", joined, self.rows[2], mode),
            row("|--03:EXCHANGE", build, self.rows[1], if self.is_broadcast { "BROADCAST" } else { "HASH(d.k)" }),
            row("|  01:SCAN HDFS", build, self.rows[1], "shop.dim d"),
            if self.is_broadcast { String::new() } else { row("05:EXCHANGE", probe, self.rows[0], "HASH(f.k)") },
            row("00:SCAN HDFS", probe, self.rows[0], "shop.fact f"),
        ]
        .concat()
    }

    fn profile(self, actual: [&str; 3]) -> String {
        format!(
            "Query (id=1:2):
  Summary:
    Query State: FINISHED
    Query Status: OK
    Sql Statement: select *
from fact f join dim d on f.k = d.k
    Coordinator: host1:27000
    Plan:
----------------
{}----------------
    ExecSummary:
{}",
            self.explain(),
            self.summary(actual),
        )
    }
}

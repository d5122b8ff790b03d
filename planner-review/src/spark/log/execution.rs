//! One SQL execution of a log: its last plan, with what was measured.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::events::{self, PlanInfo, Time};
use super::metrics::{Metric, Metrics};
use crate::model::{Measured, Outcome, RecordedOp, RecordedPlan, Routing, Timing};
use crate::spark::convert::convert;
use crate::spark::failure::record_failure;
use crate::spark::operator::{Operator, Role};

/// An execution that has started.
#[derive(Default)]
pub(super) struct Running {
    pub description: String,
    pub start: Time,
    /// Its latest plan, as JSON. Only the last is ever parsed.
    pub plan: String,
    pub metrics: Metrics,
    pub options: BTreeMap<String, String>,
    /// The most executors that there were while it ran.
    pub executors: usize,
    /// The error of its first job that failed.
    pub job_error: Option<String>,
}

/// How an execution ended.
#[derive(Clone, Copy)]
pub(super) enum Ending<'a> {
    Finished,
    Failed(&'a str),
    /// The log ends first.
    Unknown,
}

impl Running {
    /// `None` if its plan has no join.
    pub fn plan(&self, start: Time, end: Time, ending: Ending) -> serde_json::Result<Option<RecordedPlan>> {
        if !self.plan.contains("Join") && !self.plan.contains("CartesianProduct") {
            return Ok(None);
        }
        let operators = self.operators(events::plan(&self.plan)?, matches!(ending, Ending::Finished));
        let roots = Vec::from_iter((0..operators.len()).take(1));
        let (mut plan, stages) = convert(operators, &roots);
        plan.hosts = u32::try_from(self.executors).ok().filter(|&executors| executors > 0);
        for node in &mut plan.nodes {
            let is_copied = node.op == RecordedOp::Exchange(Some(Routing::Broadcast));
            let copies = if is_copied { plan.hosts } else { node.is_exchange().then_some(1) };
            node.actual.sent_bytes =
                node.actual.bytes.zip(copies).map(|(bytes, copies)| bytes * f64::from(copies));
        }
        plan.seconds = Some((end - start) as f64 / 1e3);
        plan.timings = self.timings(&plan, &stages, end);
        plan.options = self.options.clone().into_iter().collect();
        self.read_statement(&mut plan);
        match ending {
            Ending::Finished => plan.outcome = Some(Outcome::Finished),
            Ending::Failed(message) => record_failure(&mut plan, message),
            Ending::Unknown => plan.outcome = Some(Outcome::Unfinished),
        }
        plan.nodes.shrink_to_fit();
        Ok(Some(plan).filter(|plan| plan.nodes.iter().any(|node| node.as_join().is_some())))
    }

    fn operators(&self, infos: Vec<PlanInfo>, is_finished: bool) -> Vec<Operator> {
        let mut operators = vec![Operator::default(); infos.len()];
        let mut has_run = vec![false; infos.len()];
        for (at, info) in infos.into_iter().enumerate().rev() {
            let mut operator =
                Operator::parse(&info.line).or_else(|| Operator::parse(&info.name)).unwrap_or_default();
            operator.text.extend(info.location.iter().flat_map(|location| ["\nLocation: ", location]));
            // Every printing of an operator has the same accumulators, and no other operator has them.
            operator.identity = info.metrics.iter().map(|metric| metric.accumulator_id).min();
            let metrics =
                info.metrics.iter().filter_map(|it| Some((Metric::named(&it.name)?, it.accumulator_id)));
            let metrics = Vec::from_iter(metrics);
            self.measure(&mut operator, &metrics);
            // A task leaves out a count that stayed at zero.
            let inputs_ran =
                info.children.iter().any(|&child| has_run[child]) && operator.role() != Role::Scan;
            if is_finished
                && inputs_ran
                && metrics.iter().any(|(metric, _)| *metric == Metric::Rows)
                && operator.role() != Role::Wrapper
            {
                operator.actual.rows.get_or_insert(0.0);
            }
            has_run[at] = inputs_ran || operator.actual.rows.is_some();
            operators[at] = Operator { children: info.children, ..operator };
        }
        operators
    }

    fn measure(&self, operator: &mut Operator, metrics: &[(Metric, u64)]) {
        let ids =
            |wanted: Metric| metrics.iter().filter(move |(metric, _)| *metric == wanted).map(|&(_, id)| id);
        let sum = |wanted| ids(wanted).filter_map(|id| self.metrics.total(id)).reduce(|a, b| a + b);
        let first = |wanted| ids(wanted).find_map(|id| self.metrics.total(id));
        let tallies = |wanted| ids(wanted).flat_map(|id| self.metrics.by_stage(id));
        // A shuffle belongs to the stage that writes it, but its skew shows in the stage that reads it.
        let own = metrics.iter().filter(|(metric, _)| *metric != Metric::RowsRead);
        operator.stages =
            own.flat_map(|&(_, id)| self.metrics.by_stage(id)).map(|(stage, _)| stage).unique().collect();
        operator.reading_stages = tallies(Metric::RowsRead).map(|(stage, _)| stage).collect();
        let stages = || operator.stages.iter().filter_map(|stage| self.metrics.stages.get(stage));
        let is_exchange = matches!(operator.role(), Role::Shuffle | Role::Broadcast);
        let mut actual = Measured {
            rows: first(Metric::RowsWritten).or_else(|| first(Metric::Rows)),
            bytes: first(Metric::Bytes).filter(|_| is_exchange),
            compressed_bytes: first(Metric::CompressedBytes).filter(|_| is_exchange),
            spilled_bytes: sum(Metric::SpilledBytes).filter(|&bytes| bytes > 0.0),
            peak_bytes: tallies(Metric::PeakBytes).map(|(_, tally)| tally.most).reduce(f64::max),
            collect_seconds: first(Metric::CollectMillis).map(|millis| millis / 1e3),
            build_seconds: sum(Metric::BuildMillis).map(|millis| millis / 1e3),
            is_complete: stages().next().is_some() && stages().all(|stage| stage.succeeded == Some(true)),
            ..Measured::default()
        };
        // Under a limit, a stage can succeed without reading all of its input. One that writes a shuffle cannot.
        actual.is_complete = is_exchange && (actual.is_complete || actual.build_seconds.is_some());
        let counted = tallies(if is_exchange { Metric::RowsRead } else { Metric::Rows });
        if let Some((stage, rows)) = counted.max_by(|(_, a), (_, b)| a.sum.total_cmp(&b.sum))
            && let Some(stage) = self.metrics.stages.get(&stage)
        {
            let tasks = stage.done.len().max(1) as f64;
            (actual.busiest_rows, actual.mean_rows) = (Some(rows.most), Some(rows.sum / tasks));
            (actual.instances, actual.seconds) =
                (Some(tasks as u32), Some((stage.seconds.sum / tasks, stage.seconds.most)));
        }
        (operator.actual, operator.file_bytes) = (actual, first(Metric::FileBytes));
    }

    /// `stages` has those of each node.
    fn timings(&self, plan: &RecordedPlan, stages: &[Vec<u64>], end: Time) -> Vec<Timing> {
        let mut nodes = stages
            .iter()
            .enumerate()
            .flat_map(|(at, stages)| stages.iter().map(move |&stage| (stage, at)))
            .into_group_map();
        let of_stages = self.metrics.elapsed(end).into_iter().map(|(stage, seconds)| Timing {
            name: Some(match self.metrics.stages.get(&stage).and_then(|stage| stage.tasks) {
                Some(1) => format!("the single task of stage {stage}"),
                _ => format!("stage {stage}"),
            }),
            nodes: nodes.remove(&stage).unwrap_or_default(),
            seconds,
        });
        let of_broadcasts = plan.nodes.iter().enumerate().filter_map(|(at, node)| {
            let name = Some("the driver's work on a broadcast".to_owned());
            Some(Timing { name, nodes: vec![at], seconds: node.actual.build_seconds? })
        });
        let mut timings = Vec::from_iter(of_stages.chain(of_broadcasts));
        let rest = plan.seconds.unwrap_or(0.0) - timings.iter().map(|timing| timing.seconds).sum::<f64>();
        timings.push(Timing::of_phase(
            "work outside any finished task, such as planning or listing files",
            rest.max(0.0),
        ));
        timings
    }

    /// The Thrift server and `spark-sql` describe an execution by its SQL, which has the aliases that a hint must name.
    fn read_statement(&self, plan: &mut RecordedPlan) {
        const CLAUSES: &str = "on using where join inner left right full cross semi anti natural lateral group order \
            sort cluster distribute having window limit union intersect except minus select tablesample version timestamp";
        let words = self.description.split_inclusive([' ', '\n', '\t', ',', '(', ')', ';']);
        let words = Vec::from_iter(
            words.map(str::trim).filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case("as")),
        );
        let is = |word: &str, keyword: &str| word.eq_ignore_ascii_case(keyword);
        if !words.iter().any(|word| is(word, "select")) || !words.iter().any(|word| is(word, "from")) {
            return;
        }
        plan.sql = Some(self.description.clone());
        for node in &mut plan.nodes {
            let RecordedOp::Scan(scan) = &mut node.op else { continue };
            let uses = words.iter().tuple_windows().filter(|&(before, table, _)| {
                let name = table.rsplit('.').next().unwrap_or_default().trim_matches('`');
                is(name, scan.name()) && (is(before, "from") || is(before, "join") || before.ends_with(','))
            });
            let alias = uses.exactly_one().ok().map(|(_, _, alias)| alias.trim_end_matches([',', ')', ';']));
            let is_name = |word: &&str| {
                word.starts_with(char::is_alphabetic) && !CLAUSES.split(' ').any(|it| is(word, it))
            };
            scan.alias = alias.filter(is_name).map(str::to_owned);
        }
    }
}

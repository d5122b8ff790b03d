//! Looks for a plan of the same query that sends and builds fewer bytes than the recorded one.

use std::collections::BTreeSet;

use planner_core::internal::logical::without_hints;
use planner_core::internal::recorded::{Evidence, RecordedScan, Review, Severity};
use planner_core::plan::{DistributedPlan, JoinMode, Plan};
use planner_core::query::Query;
use planner_core::{Search, Settings};

use super::findings::phrases;
use super::hindsight::{Hindsight, Size};
use super::structure::sides;
use crate::{PlanError, Planner};

/// A plan is better if it saves this share of the bytes, and more than a few megabytes.
const LEAST_SHARE: f64 = 0.2;
const LEAST_BYTES: f64 = (8 << 20) as f64;

/// A plan that beats the recorded one.
pub struct Candidate {
    /// The plan.
    pub plan: DistributedPlan,
    /// How the two compare, in a sentence.
    pub comparison: String,
}

/// Plans the reviewed query by the global search, on the recorded cluster or else on `hosts`.
pub fn better_plan(
    review: &Review,
    query: &Query,
    hosts: Option<u32>,
) -> Result<Option<Candidate>, PlanError> {
    let recorded_hosts = review
        .plan
        .nodes
        .iter()
        .zip(&review.nodes)
        .filter_map(|(node, derived)| node.actual.hosts.or(derived.hosts));
    let mut settings = recorded_hosts.chain(hosts).max().map_or_else(Settings::default, Settings::with_hosts);
    (settings.search, settings.options) = (Search::Global, review.options.clone());
    // The query's own hints may be what is wrong with it.
    let plan = Planner::new(settings).plan(&without_hints(query))?;
    let Some(ours) = plan.totals.network_bytes.zip(plan.totals.build_bytes).map(|(sent, built)| sent + built)
    else {
        return Ok(None);
    };
    let ours_phrase = format!("sends and builds {} (derived from the catalog)", phrases::bytes(ours));
    let comparison = match recorded_bytes(review) {
        _ if joins_of(&plan.plan) == recorded_joins(review) => None,
        Some(Size { bytes, evidence }) => (bytes - ours >= LEAST_BYTES.max(LEAST_SHARE * bytes)).then(|| {
            format!(
                "It {ours_phrase}, against {} ({}).",
                phrases::bytes(bytes),
                if evidence.is_guess() { "guessed" } else { "derived from the recorded plan" }
            )
        }),
        None => (review.findings.iter().any(|finding| finding.severity == Severity::Problem))
            .then(|| format!("It {ours_phrase}; the recorded plan's bytes are not known.")),
    };
    Ok(comparison.map(|comparison| Candidate { plan, comparison }))
}

/// What the recorded plan's exchanges and hash tables hold, in hindsight.
fn recorded_bytes(review: &Review) -> Option<Size> {
    let hindsight = Hindsight::new(review);
    let mut total = Size { bytes: 0.0, evidence: Evidence::ActualRows };
    let mut add = |at: usize, copies: u32| {
        let size = hindsight[at].size?;
        total = Size {
            bytes: total.bytes + size.bytes * f64::from(copies),
            evidence: total.evidence.max(size.evidence),
        };
        Some(())
    };
    for (at, node) in review.plan.nodes.iter().enumerate() {
        if node.is_exchange() {
            add(node.first_input?, 1)?;
        } else if let Some(join) = node.as_join() {
            let is_copied = join.mode == Some(JoinMode::Broadcast);
            let hosts =
                review.nodes[at].replay.filter(|_| is_copied).map_or(1, |replay| replay.hindsight.size.hosts);
            // A hash table on each host, and a copy to each but the one that its exchange counts.
            add(sides(&review.plan, at)[1]?, 2 * hosts - 1)?;
        }
    }
    Some(total).filter(|_| !review.plan.is_cut_off)
}

/// Each join as the tables of its probe and build inputs, and its mode.
type Joins = BTreeSet<(Vec<Vec<String>>, Option<&'static str>)>;

fn sorted<'a>(tables: impl Iterator<Item = &'a str>) -> Vec<String> {
    itertools::sorted(tables.map(|table| table.rsplit('.').next().unwrap_or(table).to_lowercase())).collect()
}

fn joins_of(plan: &Plan) -> Joins {
    let tables = |root| {
        sorted(
            plan.post_order(root)
                .into_iter()
                .filter_map(|id| Some(&*plan[id].op.as_scan()?.source.table.name)),
        )
    };
    let joins = plan
        .post_order(plan.root)
        .into_iter()
        .filter_map(|id| Some((&plan[id].inputs, plan[id].op.as_join()?)));
    joins
        .map(|(inputs, join)| (inputs.iter().copied().map(tables).collect(), join.mode.map(JoinMode::name)))
        .collect()
}

fn recorded_joins(review: &Review) -> Joins {
    let tables = |root| sorted(review.plan.scans(root).map(|RecordedScan { table, .. }| &**table));
    let joins = review.plan.nodes.iter().filter_map(|node| Some((node, node.as_join()?)));
    joins.map(|(node, join)| (node.inputs().map(tables).collect(), join.mode.map(JoinMode::name))).collect()
}

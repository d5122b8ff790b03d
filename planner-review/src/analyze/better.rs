//! Looks for a plan of the same query that sends and builds fewer bytes than the recorded one.

use std::collections::BTreeSet;

use planner_core::internal::logical::without_hints;
use planner_core::plan::{DistributedPlan, JoinMode, Plan};
use planner_core::query::Query;
use planner_core::{Search, Settings};
use planner_dist::{PlanError, Planner};

use super::hindsight::{Hindsight, Size};
use super::phrases;
use super::structure::sides;
use crate::model::{Evidence, Review, Severity};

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

/// Plans the reviewed query by the global search, on the recorded cluster or else on `hosts`. Of
/// `planner` it takes the estimators and the cost model.
pub fn better_plan(
    review: &Review,
    query: &Query,
    hosts: Option<u32>,
    planner: &Planner,
) -> Result<Option<Candidate>, PlanError> {
    let nodes = review.plan.nodes.iter().zip(&review.nodes);
    let recorded_hosts = nodes.filter_map(|(node, derived)| node.actual.hosts.or(derived.hosts));
    let mut settings = recorded_hosts.chain(hosts).max().map_or_else(Settings::default, Settings::with_hosts);
    settings.engine = Some(review.engine.clone());
    (settings.search, settings.options) = (Search::Global, review.options.clone());
    // The query's own hints may be what is wrong with it.
    let plan = planner.clone().with_settings(settings).plan(&without_hints(query))?;
    Ok(comparison(review, &plan).map(|comparison| Candidate { plan, comparison }))
}

/// How a plan compares with the recorded one; `None` unless it is clearly better.
fn comparison(review: &Review, planned: &DistributedPlan) -> Option<String> {
    let ours = planned.totals.network_bytes? + planned.totals.build_bytes?;
    if planned_joins(&planned.plan) == recorded_joins(review) {
        return None;
    }
    let claim = format!("It sends and builds {} (derived from the catalog)", phrases::bytes(ours));
    let Some(Size { bytes, evidence }) = recorded_bytes(review) else {
        let has_problem = review.findings.iter().any(|finding| finding.severity == Severity::Problem);
        return has_problem.then(|| format!("{claim}; the recorded plan's bytes are not known."));
    };
    let mark = if evidence.is_guess() { "guessed" } else { "derived from the recorded plan" };
    let is_better = bytes - ours >= LEAST_BYTES.max(LEAST_SHARE * bytes);
    is_better.then(|| format!("{claim}, against {} ({mark}).", phrases::bytes(bytes)))
}

/// What the recorded plan's exchanges and hash tables hold, in hindsight.
fn recorded_bytes(review: &Review) -> Option<Size> {
    let hindsight = Hindsight::new(review);
    let mut total = Size { bytes: 0.0, evidence: Evidence::ActualRows };
    let mut add = |at: usize, copies: f64| {
        let size = hindsight[at].size?;
        total =
            Size { bytes: total.bytes + size.bytes * copies, evidence: total.evidence.max(size.evidence) };
        Some(())
    };
    for (at, node) in review.plan.nodes.iter().enumerate() {
        if node.is_exchange() {
            add(node.first_input?, 1.0)?;
        } else if let Some(join) = node.as_join() {
            let is_copied = join.mode == Some(JoinMode::Broadcast);
            let hosts =
                review.nodes[at].replay.filter(|_| is_copied).map_or(1, |replay| replay.hindsight.size.hosts);
            // A hash table on each host, and a copy to each but the one that its exchange counts.
            add(sides(&review.plan, at)[1]?, 2.0 * f64::from(hosts) - 1.0)?;
        }
    }
    Some(total).filter(|_| !review.plan.is_cut_off)
}

/// Each join as the tables of its probe and build inputs, and its mode.
type Joins = BTreeSet<(Vec<Vec<String>>, Option<&'static str>)>;

fn short_names<'a>(tables: impl Iterator<Item = &'a str>) -> Vec<String> {
    itertools::sorted(tables.map(|table| table.rsplit('.').next().unwrap_or(table).to_lowercase())).collect()
}

fn planned_joins(plan: &Plan) -> Joins {
    let tables = |root| {
        short_names(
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
    let tables = |root| short_names(review.plan.scans(root).map(|scan| &*scan.table));
    let joins = review.plan.nodes.iter().filter_map(|node| Some((node, node.as_join()?)));
    joins.map(|(node, join)| (node.inputs().map(tables).collect(), join.mode.map(JoinMode::name))).collect()
}

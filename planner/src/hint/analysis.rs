//! Reads a script, and finds for each block what the engine would do with it and what would be better.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use planner_core::internal::parse_bytes;
use planner_core::plan::JoinMode;
use planner_core::{Catalog, Engine, EstimatorKind, Search, Settings};
use planner_dist::Planner;
use planner_sql::Statement;
use planner_sql::edit::{Binding, Edits, Outline};

use super::choose::{Costs, choose};
use super::cost::{Pricer, Scenario};
use super::follow::Arrangement;
use super::graph::JoinGraph;
use super::note::{Reason, describe};
use super::search::takes_hint;
use super::sizes::Sizer;
use super::tree::PlanIndex;
use crate::Session;

/// What is known of one version of a script. Blocks go by the first byte of their `SELECT`.
pub(super) struct Analysis {
    pub queries: Vec<Query>,
    /// The blocks that have joins.
    pub blocks: BTreeMap<usize, Verdict>,
}

/// A statement that holds a query.
pub(super) struct Query {
    pub span: Range<usize>,
    /// What no edit may change: the result's columns and the `ON` clauses, as they are bound.
    pub meaning: Result<Vec<String>, Reason>,
    /// The blocks that it runs, those of views included.
    pub blocks: Vec<usize>,
}

pub(super) struct Verdict {
    /// The costs of the engine's own plan, if they are known.
    pub costs: Option<Costs>,
    pub proposal: Result<Proposal, Reason>,
}

pub(super) struct Proposal {
    binding: Binding,
    order: Vec<usize>,
    hints: Vec<(HintSite, Option<JoinMode>)>,
    /// What changes, in words.
    pub summary: String,
}

/// A block, and an item of its `FROM` clause.
pub(super) type HintSite = (usize, usize);

impl Proposal {
    pub fn add_to(&self, edits: &mut Edits) {
        edits.reorder(&self.binding, &self.order);
        self.hints.iter().for_each(|&((block, item), mode)| edits.hint(block, item, mode));
    }
}

/// What all versions of a script are analysed with.
pub(super) struct Analyst<'a> {
    pub session: &'a Session,
    pub catalog: &'a Catalog,
    /// With the refined estimator.
    pub settings: &'a Settings,
}

/// A query with the plan in which its blocks are looked for.
struct Planned {
    start: usize,
    /// With what the script has set.
    settings: Settings,
    /// The session's, under those settings.
    planner: Planner,
    index: PlanIndex,
    bindings: Vec<Binding>,
}

impl Analyst<'_> {
    pub fn analyse(&self, outline: &Outline, text: &str) -> Analysis {
        let (mut queries, mut planned) = (Vec::new(), Vec::new());
        for statement in self.session.read_sql(text, self.catalog, self.settings) {
            let statement = match statement {
                Ok(statement) => statement,
                Err(error) => {
                    queries.push(Query {
                        span: error.span.clone(),
                        meaning: Err(Reason::Unread(error)),
                        blocks: Vec::new(),
                    });
                    continue;
                }
            };
            let bindings = outline.bindings(&statement);
            let output =
                statement.query.output().iter().map(|it| format!("{} {}", it.name, it.column.data_type()));
            let meaning =
                output.chain(bindings.iter().flat_map(|it| it.on_clauses.clone()).sorted()).collect();
            let blocks = bindings.iter().map(|it| outline.blocks()[it.block].keyword.start).collect();
            let meaning =
                self.plan(outline, &statement, bindings).map(|plan| planned.push(plan)).map(|()| meaning);
            queries.push(Query { span: statement.span, meaning, blocks });
        }

        let sizers = (planned.iter())
            .map(|query| RefCell::new(Sizer::new(query.index.plan(), &query.planner)))
            .collect_vec();
        let mut uses = BTreeMap::<usize, Vec<_>>::new();
        for (query, sizer) in planned.iter().zip(&sizers) {
            // The rewrites drop a branch whose conditions contradict each other, as the engine does.
            for binding in query.bindings.iter().filter(|binding| query.index.scans_any(&binding.columns)) {
                uses.entry(binding.block).or_default().push((query, binding, sizer));
            }
        }
        let last_unread = queries.iter().rfind(|query| query.meaning.is_err()).map(|query| query.span.start);
        let verdicts = uses.into_iter().filter_map(|(position, uses)| {
            let block = &outline.blocks()[position];
            let has_joins = |&(query, binding, _): &(&Planned, &Binding, _)| {
                binding.item_columns.len() > 1 || query.index.join_tree(binding).is_some()
            };
            uses.iter().any(has_joins).then_some(())?;
            let is_view = uses.iter().any(|(query, ..)| !block.statement.contains(&query.start));
            let verdict = if is_view && last_unread > Some(block.statement.end) {
                Err(Reason::UnreadUse)
            } else {
                verdict(outline, &uses)
            };
            Some((
                block.keyword.start,
                verdict.unwrap_or_else(|why| Verdict { costs: None, proposal: Err(why) }),
            ))
        });
        Analysis { blocks: verdicts.collect(), queries }
    }

    /// For an engine that plans as the greedy search does, its own plan. For one that goes by rules, a plan that
    /// only serves to place the conditions: it runs on one host, and adds no step of its own.
    fn plan(
        &self,
        outline: &Outline,
        statement: &Statement,
        bindings: Vec<Binding>,
    ) -> Result<Planned, Reason> {
        let mut settings = self.settings.clone();
        for (name, value) in &statement.options {
            settings.options.set(name, value).map_err(|error| Reason::Unplanned(error.to_string()))?;
        }
        if let Some(threshold) = threshold_set(settings.engine(), outline, statement.span.start) {
            let mut engine = settings.engine().clone();
            engine.hinting.broadcast_threshold = threshold;
            settings = settings.with_engine(engine);
        }
        let mut own = settings.clone();
        (own.search, own.estimator) = (Search::Greedy, Some(EstimatorKind::Impala));
        if settings.engine().hinting.rules.is_some() {
            own = own.with_engine(Engine::impala());
            own.options.num_nodes = 1;
            own.options.enable_distinct_semi_join_optimization = false;
            own.options.enable_outer_join_to_inner_transformation =
                settings.engine().abilities.simplifies_outer_joins;
        }
        let plan =
            Planner::new(own).plan(&statement.query).map_err(|error| Reason::Unplanned(error.to_string()))?;
        let planner = self.session.planner.clone().with_settings(settings.clone());
        Ok(Planned { start: statement.span.start, settings, planner, index: PlanIndex::new(plan), bindings })
    }
}

fn verdict<'s>(
    outline: &Outline,
    uses: &[(&Planned, &Binding, &RefCell<Sizer<'s>>)],
) -> Result<Verdict, Reason> {
    let priced = uses.iter().map(|&(query, binding, sizer)| price_use(outline, query, binding, sizer));
    let (pricers, sites): (Vec<_>, Vec<_>) = priced.collect::<Result<Vec<_>, _>>()?.into_iter().unzip();
    let sites = sites.into_iter().all_equal_value().map_err(|_| Reason::Simplified)?;
    let (binding, written) = (uses[0].1, written(outline, uses[0].1, &sites));
    let costs = Costs::of(&pricers, None).ok_or(Reason::Simplified)?;

    let is_hintable = sites.iter().map(Option::is_some).collect_vec();
    let proposal = choose(&pricers, &written, &is_hintable, &costs).map(|arrangement| Proposal {
        summary: describe(outline, binding.block, &sites, &written, &arrangement),
        binding: binding.clone(),
        order: arrangement.order,
        hints: sites
            .iter()
            .zip(arrangement.hints)
            .filter_map(|(site, hint)| Some(((*site)?, hint)))
            .collect(),
    });
    let fixed_order = binding.fixed_order.clone().filter(|_| binding.item_columns.len() > 1);
    Ok(Verdict {
        costs: Some(costs),
        proposal: proposal.map_err(|refusal| Reason::Refused(refusal, fixed_order)),
    })
}

/// A pricer for one use of a block, and where the hint for each of its inputs would go.
fn price_use<'a, 's>(
    outline: &Outline,
    query: &'a Planned,
    binding: &'a Binding,
    sizer: &'a RefCell<Sizer<'s>>,
) -> Result<(Pricer<'a, 's>, Vec<Option<HintSite>>), Reason> {
    let Planned { index, settings, .. } = query;
    binding.frozen.clone().map_or(Ok(()), |obstacle| Err(Reason::Obstacle(obstacle)))?;
    let tree = index.join_tree(binding).ok_or(Reason::Simplified)?;
    let graph = JoinGraph::new(index, &tree).ok_or(Reason::Simplified)?;
    if index.feeds_unordered_limit(graph.top) {
        return Err(Reason::LimitWithoutOrder);
    }
    if let Some(table) = sizer.borrow().table_without_rows(graph.top) {
        let command = settings.engine().language.gather_statistics.as_ref();
        let command = command.map(|command| command.replace("{table}", &table.name));
        return Err(Reason::NoStatistics { table: table.name.clone(), command });
    }

    let rules = settings.engine().hinting.rules.as_ref();
    let has_name = |&(block, item): &HintSite| outline.blocks()[block].items[item].name.is_some();
    let site = |(at, input): (usize, &super::graph::Input)| {
        if at < binding.item_columns.len() {
            return Some((binding.block, at)).filter(|site| rules.is_none() || has_name(site));
        }
        // A hint on the only table of a subquery steers the subquery's join.
        let is_inside = |it: &&Binding| {
            it.columns.start >= binding.columns.start && it.columns.end <= binding.columns.end
        };
        let nested = query.bindings.iter().filter(is_inside).filter(|it| it.block != binding.block);
        let subquery =
            nested.filter(|it| index.lies_in(input.node, &it.columns)).max_by_key(|it| it.columns.len())?;
        let block = &outline.blocks()[subquery.block];
        let is_steered = rules.is_some() && takes_hint(input.own_join.as_ref()?.join.kind);
        (is_steered && block.is_membership_test && block.items.len() == 1)
            .then_some((subquery.block, 0))
            .filter(has_name)
    };
    let sites = graph.inputs.iter().enumerate().map(site).collect_vec();

    let pricer = Pricer::new(graph, binding, index, settings, sizer);
    let own_steps = match pricer.rules {
        Some(_) => {
            pricer.follow(&written(outline, binding, &sites), Scenario::Expected).map(|plan| plan.steps)
        }
        None => pricer.planned_steps(&tree),
    };
    Ok((pricer.with_own_steps(own_steps.ok_or(Reason::Simplified)?), sites))
}

fn written(outline: &Outline, binding: &Binding, sites: &[Option<HintSite>]) -> Arrangement {
    let hint =
        |site: &Option<HintSite>| site.and_then(|(block, item)| outline.blocks()[block].items[item].hint);
    Arrangement { order: (0..binding.item_columns.len()).collect(), hints: sites.iter().map(hint).collect() }
}

/// The broadcast threshold that the script has set before a statement.
fn threshold_set(engine: &Engine, outline: &Outline, statement: usize) -> Option<u64> {
    let option = engine.hinting.rules.as_ref()?.threshold_option.as_ref()?;
    let value = outline.setting(option, statement)?.trim_matches(['\'', '"', '`']);
    if value.starts_with('-') { Some(0) } else { parse_bytes(value) }
}

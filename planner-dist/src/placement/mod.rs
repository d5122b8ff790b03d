//! What each operator needs of its inputs' distribution, and how its own rows then lie.
//!
//! These rules change no plan. The pass that adds exchanges carries them out, and the global search asks them how its
//! inputs will lie.

mod aggregate;
mod equalities;
mod join;
mod sort;

use planner_core::distribution::Distribution;
use planner_core::expr::Expr;
use planner_core::plan::{Exchange, HashKey, Node, NodeId, Operator, Plan};
use planner_core::query::Need;
use recursive::recursive;
use slotmap::SecondaryMap;

use self::equalities::Equalities;
use crate::sized::SizedPlan;

/// How a node comes by rows that lie as it needs.
pub(crate) enum Route {
    /// Each input passes through its exchange first, if it has one.
    Inputs(Vec<Option<Exchange>>),
    /// An aggregate runs on each instance's own rows, and merges its groups after the exchange.
    TwoPhase(Exchange),
    /// A top-n cuts each instance's own rows, and cuts them again after the exchange.
    CutTwice(Exchange),
    /// A sort runs on each instance's own rows, and the exchange merges them.
    Merge(Exchange),
}

/// A route, and how the rows lie at its end.
type Routed = (Route, Distribution<Expr>);

/// The distribution of each node that was placed so far, and the equalities that those nodes enforce.
pub(crate) struct Placements {
    distributions: SecondaryMap<NodeId, Distribution<Expr>>,
    equalities: Equalities,
}

impl std::ops::Index<NodeId> for Placements {
    type Output = Distribution<Expr>;

    /// No node of a plan for one instance is ever placed.
    fn index(&self, id: NodeId) -> &Distribution<Expr> {
        self.distributions.get(id).unwrap_or(&Distribution::Single)
    }
}

impl Placements {
    pub(crate) fn new(columns: usize) -> Self {
        Self { distributions: SecondaryMap::new(), equalities: Equalities::new(columns) }
    }

    pub(crate) fn equalities(&self) -> &Equalities {
        &self.equalities
    }

    /// Records how a node's rows lie, and the equalities that hold from it up.
    pub(crate) fn record(&mut self, plan: &Plan, id: NodeId, distribution: Distribution<Expr>) {
        self.distributions.insert(id, distribution);
        self.equalities.learn(plan, id);
    }

    /// Records how the nodes at and below `id` will lie once they have their exchanges. Their joins have modes already.
    #[recursive]
    pub(crate) fn predict(&mut self, sized: &SizedPlan<'_>, id: NodeId) {
        if !self.distributions.contains_key(id) {
            let node = &sized.plan[id];
            node.inputs.iter().for_each(|&input| self.predict(sized, input));
            let distribution = if is_limited(node) { Distribution::Single } else { self.route(sized, id).1 };
            self.record(&sized.plan, id, distribution);
        }
    }

    /// The route of a node whose inputs are placed.
    pub(crate) fn route(&self, sized: &SizedPlan<'_>, id: NodeId) -> Routed {
        let node = &sized.plan[id];
        let unmoved = |distribution| (Route::Inputs(Vec::new()), distribution);
        match &node.op {
            Operator::Scan(scan) => unmoved(hashed(&scan.buckets)),
            Operator::Empty(_) => unmoved(Distribution::Single),
            Operator::Exchange(exchange) => unmoved(after(exchange)),
            Operator::Join(join) => self.route_join(sized, id, join),
            Operator::Aggregate(aggregate) => self.route_aggregate(sized, id, aggregate),
            Operator::Sort(sort) => self.route_sort(sized, id, sort),
            Operator::Union(_) => self.route_union(node),
            Operator::Analytic(calls)
                if calls.iter().all(|call| call.value.partition_by.iter().all(Expr::is_constant)) =>
            {
                self.supply(node, &Need::Single)
            }
            Operator::CardinalityCheck => self.supply(node, &Need::Single),
            Operator::Custom(operator, _) => {
                let (route, distribution) = self.supply(node, &operator.needs());
                let is_kept = operator.keeps_partitioning() || distribution.is_single();
                (route, if is_kept { distribution } else { Distribution::Random })
            }
            _ => self.stay(node),
        }
    }

    /// Leaves a node in its first input's fragment.
    fn stay(&self, node: &Node) -> Routed {
        (Route::Inputs(Vec::new()), self[node.inputs[0]].clone())
    }

    fn supply(&self, node: &Node, need: &Need) -> Routed {
        let input = &self[node.inputs[0]];
        match need {
            _ if input.is_single() => self.stay(node),
            Need::Any => self.stay(node),
            Need::GroupedBy(columns) if !columns.is_empty() => {
                let keys = Vec::from_iter(columns.iter().map(|&column| Expr::from(column)));
                if input.groups(&keys, &self.equalities, true) {
                    self.stay(node)
                } else {
                    through(hash(keys))
                }
            }
            _ => through(gather()),
        }
    }

    /// A union runs where its operands do. One that has a single instance must spread its rows first.
    fn route_union(&self, node: &Node) -> Routed {
        if node.inputs.iter().all(|&input| self[input].is_single()) {
            return (Route::Inputs(Vec::new()), Distribution::Single);
        }
        let exchanges = node.inputs.iter().map(|&input| self[input].is_single().then_some(Exchange::Random));
        (Route::Inputs(exchanges.collect()), Distribution::Random)
    }
}

/// Each instance can only apply a limit to its own rows, so one instance must apply it again to all of them.
pub(crate) fn is_limited(node: &Node) -> bool {
    node.limit.is_some() || node.offset > 0
}

/// How rows lie after an exchange.
pub(crate) fn after(exchange: &Exchange) -> Distribution<Expr> {
    match exchange {
        Exchange::Hash(keys) => hashed(keys),
        Exchange::Gather(_) => Distribution::Single,
        _ => Distribution::Random,
    }
}

fn hashed(keys: &[HashKey]) -> Distribution<Expr> {
    let scheme = keys.first().map(|key| key.scheme.clone()).unwrap_or_default();
    Distribution::hashed_by(scheme, keys.iter().map(|key| key.expr.clone()))
}

pub(crate) fn gather() -> Exchange {
    Exchange::Gather(Vec::new())
}

fn hash(keys: impl IntoIterator<Item = Expr>) -> Exchange {
    Exchange::Hash(keys.into_iter().map(HashKey::new).collect())
}

/// A node's only input passes through an exchange.
fn through(exchange: Exchange) -> Routed {
    around(exchange, |exchange| Route::Inputs(vec![Some(exchange)]))
}

fn around(exchange: Exchange, route: fn(Exchange) -> Route) -> Routed {
    let distribution = after(&exchange);
    (route(exchange), distribution)
}

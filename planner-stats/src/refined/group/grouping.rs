//! The rows of each node of an aggregation.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use planner_core::Named;
use planner_core::expr::Expr;
use planner_core::plan::{Aggregate, Part, Stage};
use planner_core::query::Aggregation;
use rustc_hash::FxHashMap;

use super::groups::groups;
use crate::refined::Context;
use crate::refined::math::{ratio, survival_probability};
use crate::refined::relation::Relation;
use crate::refined::relation::scope::Scope;
use crate::refined::relation::tuple::{Source, SourceKind};

/// Remembers each aggregation, which is estimated again when it is split around an exchange.
#[derive(Debug, Default)]
pub(crate) struct Groupings(RefCell<FxHashMap<*const Aggregation, Rc<Grouping>>>);

impl Groupings {
    pub fn get(
        &self,
        context: Context<'_>,
        aggregation: &Arc<Aggregation>,
        input: Rc<Relation>,
    ) -> Rc<Grouping> {
        let mut all = self.0.borrow_mut();
        let known =
            all.get(&Arc::as_ptr(aggregation)).filter(|known| Rc::ptr_eq(&known.input, &input)).cloned();
        let grouping = known.unwrap_or_else(|| Rc::new(Grouping::new(context, aggregation, input)));
        all.insert(Arc::as_ptr(aggregation), grouping.clone());
        grouping
    }
}

/// The groups of a whole aggregation, worked out at its first node.
#[derive(Debug)]
pub(crate) struct Grouping {
    input: Rc<Relation>,
    /// Whether the values of a key are unknown.
    pub is_guess: bool,
    /// The groups of each class of the two stages.
    deduplicated: Vec<f64>,
    grouped: Vec<f64>,
    pub result: Rc<Relation>,
}

impl Grouping {
    fn new(context: Context<'_>, aggregation: &Arc<Aggregation>, input: Rc<Relation>) -> Self {
        let count = |keys: &mut dyn Iterator<Item = &Named<Expr>>| {
            let keys: Vec<Expr> = keys.map(|key| key.value.clone()).collect();
            if keys.is_empty() { 1.0 } else { groups(context, &input, &keys).min(input.rows) }
        };
        let Aggregation { keys, grouping_sets, distinct_args, .. } = &**aggregation;
        let deduplicated = distinct_args.iter().map(|args| count(&mut keys.iter().chain(args))).collect();
        let (grouped, unique) = if grouping_sets.is_empty() {
            (vec![count(&mut keys.iter())], vec![keys.iter().map(|key| key.column.index()).collect()])
        } else {
            (
                grouping_sets
                    .iter()
                    .map(|set| count(&mut set.iter().filter_map(|&key| keys.get(key))))
                    .collect(),
                Vec::new(),
            )
        };
        let scope = Scope::new(context, [&*input]);
        let is_guess = keys.iter().any(|key| scope.values(&key.value).histogram.is_ndv_guess);
        let rows = grouped.iter().sum();
        let source = Source {
            kind: SourceKind::Aggregate(aggregation.clone(), OnceCell::new()),
            inputs: vec![input.clone()],
            keys: unique,
            rows,
        };
        Self { input, is_guess, deduplicated, grouped, result: Rc::new(Relation::of(source, rows)) }
    }

    /// What a node returns on all its instances together, if it reads so many rows.
    pub fn rows(&self, aggregate: &Aggregate, read: Option<f64>, instances: u32) -> f64 {
        let lists = aggregate.aggregation.distinct_args.len();
        let classes = if lists > 1 { aggregate.classes().len() } else { 1 };
        let read = if aggregate.is_first() {
            self.input.rows
        } else {
            read.unwrap_or(self.input.rows) / classes as f64
        };
        let sent = |&groups: &f64| match aggregate.part {
            Part::Partial if groups <= 1.0 => groups * f64::from(instances),
            // Every instance sends each group of which it has a row.
            Part::Partial => {
                let instances = f64::from(instances.max(1));
                groups * instances * survival_probability(ratio(read, groups).max(1.0), 1.0 / instances)
            }
            Part::Whole | Part::Merge => groups,
        };
        match aggregate.stage {
            Stage::Deduplicate => {
                self.deduplicated.iter().chain(self.grouped.iter().cycle()).take(classes).map(sent).sum()
            }
            Stage::Group => self.grouped.iter().map(sent).sum::<f64>() * classes as f64,
            _ => self.result.rows,
        }
    }
}

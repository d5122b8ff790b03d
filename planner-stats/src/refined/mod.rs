//! The refined estimator: distributions of values, carried through the plan.
//!
//! Each node gets a [`Relation`](rows::relation::Relation): its rows, the parts that they are made of, and on demand
//! the [`Values`](shares::values::Values) of any column. A run of inner joins is estimated as a whole, by a [`Region`].

mod condition;
mod connected;
mod group;
mod join;
mod memo;
mod profile;
mod rows;
mod scan;
mod shares;
mod step;
mod table;
mod uncertainty;

use planner_core::expr::Expr;
use planner_core::plan::{Estimate, NodeId};
use planner_core::{Column, Columns, QueryOptions};
use slotmap::SecondaryMap;

use self::group::aggregate::Groupings;
use self::join::inner::InnerJoins;
pub use self::join::region::Region;
use self::profile::Profile;
use self::step::Step;
pub use self::table::stored::TableCache;
use self::uncertainty::Uncertainty;
use crate::Question;
use crate::impala::MOST_ROWS;

/// What every rule may look up.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    columns: &'a Columns,
    tables: &'a TableCache,
}

/// The refined estimator's knowledge of one plan.
pub(crate) struct Refined<'a> {
    columns: &'a Columns,
    options: &'a QueryOptions,
    tables: &'a TableCache,
    groupings: Groupings,
    profiles: SecondaryMap<NodeId, Profile>,
}

impl<'a> Refined<'a> {
    pub(crate) fn new(columns: &'a Columns, options: &'a QueryOptions, tables: &'a TableCache) -> Self {
        Self { columns, options, tables, groupings: Groupings::default(), profiles: SecondaryMap::new() }
    }

    fn context(&self) -> Context<'_> {
        Context { columns: self.columns, tables: self.tables }
    }

    /// Everything of a node's estimate but the size of its rows. With an `id`, it is kept for the node's parent.
    pub(crate) fn estimate(&mut self, question: &Question<'_>, id: Option<NodeId>) -> Estimate {
        let inputs =
            question.node.inputs.iter().map(|&input| self.profile(question.estimates, input)).collect();
        let step = Step {
            context: self.context(),
            options: self.options,
            groupings: &self.groupings,
            question,
            inputs,
            is_candidate: id.is_none(),
        };
        let (estimate, profile) = step.run();
        match (id, profile) {
            (Some(id), Some(profile)) => drop(self.profiles.insert(id, profile)),
            (Some(id), None) => drop(self.profiles.remove(id)),
            (None, _) => {}
        }
        estimate
    }

    /// A node's profile, brought into line with its estimate if a user's estimator gave that.
    fn profile(&self, estimates: &SecondaryMap<NodeId, Estimate>, id: NodeId) -> Option<Profile> {
        let rows = estimates.get(id)?.rows?;
        Some(match self.profiles.get(id) {
            Some(profile) if profile.rows == rows => profile.clone(),
            Some(profile) => profile.corrected(self.context(), rows),
            None => Profile::opaque(rows),
        })
    }

    /// Prepares for questions about the sets of `inputs`, which are joined on classes of equal columns and on
    /// other `predicates`.
    pub(crate) fn region(
        &self,
        estimates: &SecondaryMap<NodeId, Estimate>,
        inputs: &[NodeId],
        classes: &[Vec<Column>],
        predicates: &[Expr],
    ) -> Region {
        let context = self.context();
        let mut joins = InnerJoins { classes: classes.to_vec(), ..InnerJoins::default() };
        predicates.iter().for_each(|predicate| joins.add_condition(predicate.clone()));
        let mut add = |&input: &NodeId| {
            let first = joins.leaves.len();
            self.profile(estimates, input)?.add_to(context, &mut joins);
            Some((first..joins.leaves.len(), Uncertainty::of(&estimates[input])))
        };
        let leaves = inputs.iter().map(&mut add).collect();
        let mut region = Region::new(context, &joins);
        region.inputs = leaves;
        region
    }
}

/// A count as it is reported: whole, finite, and 0 only if there can be no rows.
fn whole_rows(rows: f64) -> f64 {
    if rows > 1.0 { rows.round().min(MOST_ROWS) } else { f64::from(rows != 0.0) }
}

//! One query, planned and run: the unit of the property tests.

use std::fmt;

use fastrand::Rng;
use planner_core::internal::logical::{Logical, QueryTree};
use planner_core::plan::DistributedPlan;
use planner_core::query::Query;
use planner_core::{Catalog, Settings};
use planner_dist::{PlanError, Planner};

use crate::rows::{Answer, Data, Failure, evaluate, execute};
use crate::{outline, random};

/// A query with its settings and the rows of its tables.
pub struct Trial {
    /// What decided everything that is random in it.
    pub seed: u64,
    /// The tables and their statistics.
    pub catalog: Catalog,
    /// The query.
    pub query: Query,
    /// What it is planned with.
    pub settings: Settings,
    /// Several fillings of its tables, since one often gives no rows or hides a fault.
    pub data: [Data; 3],
}

/// How a plan's rows compare with its query's.
pub enum Verdict {
    /// They are the same, and there are at most so many.
    Right(usize),
    /// They differ, as this text shows.
    Wrong(String),
    /// The query has no answer to compare with, or too large a one.
    Undecided,
}

impl Trial {
    /// A random query over random tables.
    pub fn random(seed: u64) -> Self {
        let tables = random::tables(&mut Rng::with_seed(!seed));
        Self::over(&tables, seed, random::query)
    }

    /// A query over these tables, with random statistics, rows and settings.
    pub fn over(tables: &Catalog, seed: u64, query: impl Fn(&mut Rng, &Catalog) -> Query) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let catalog = random::statistics(rng, tables);
        let (query, settings) = (query(rng, &catalog), random::settings(rng));
        let data = std::array::from_fn(|_| random::data(rng, &catalog));
        Self { seed, catalog, query, settings, data }
    }

    /// Plans the query.
    pub fn plan(&self) -> Result<DistributedPlan, PlanError> {
        Planner::new(self.settings.clone()).plan(&self.query)
    }

    /// Runs a plan of the query, and compares its rows with those of the query as written.
    pub fn judge(&self, planned: &DistributedPlan) -> Verdict {
        let mut most_rows = None;
        for (seed, data) in (self.seed..).zip(&self.data) {
            let Ok(expected) = evaluate(&self.query, data).map(|rows| self.comparable(rows)) else {
                continue;
            };
            match execute(planned, data, seed).map(|rows| self.comparable(rows)) {
                Ok(rows) if rows == expected => most_rows = most_rows.max(Some(rows.0.len())),
                Err(Failure::TooManyRows) => {}
                got => {
                    let plan = outline::of_plan(&planned.plan);
                    return Verdict::Wrong(format!(
                        "{self}plan:\n{plan}expected {:?}\nbut got {got:?}",
                        expected.0
                    ));
                }
            }
        }
        most_rows.map_or(Verdict::Undecided, Verdict::Right)
    }

    /// The order of the rows counts if the query ends in a sort, which must then leave no ties.
    fn comparable(&self, rows: Answer) -> Answer {
        let tree = QueryTree::of(&self.query);
        let mut top = &tree[tree.root];
        while matches!(top.op, Logical::Project(_) | Logical::Limit { .. }) {
            top = &tree[top.inputs[0]];
        }
        if matches!(top.op, Logical::Sort(_)) { rows } else { rows.sorted() }
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { hosts, search, target, .. } = &self.settings;
        let estimator = self.settings.estimator_kind();
        writeln!(
            f,
            "seed {}: {hosts} hosts, {search:?} search, {estimator:?} estimator, for {target:?}",
            self.seed
        )?;
        write!(f, "query:\n{}", outline::of_query(&self.query))
    }
}

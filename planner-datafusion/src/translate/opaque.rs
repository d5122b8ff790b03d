//! The operators that pass their input's columns on: exchanges, sorts, limits, windows, and others of their shape.

use std::sync::Arc;

use datafusion::physical_expr::Distribution;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::repartition::RepartitionExec;
use itertools::Itertools;
use planner_core::plan::{Exchange, Operator};
use planner_core::query::{CustomOperator, Need};
use planner_core::{Column, Named, Origin};

use super::exprs::expr;
use super::{Stage, Translated, Translator};

/// An operator of which only its need and its rows are known.
#[derive(Debug)]
pub(super) struct Opaque {
    name: String,
    need: Need,
    /// The fewest and the most rows that it returns.
    bounds: Option<(f64, f64)>,
}

impl Opaque {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), need: Need::Any, bounds: None }
    }

    pub(super) fn needing(self, need: Need) -> Self {
        Self { need, ..self }
    }

    pub(super) fn returning(self, fewest: f64, most: f64) -> Self {
        Self { bounds: Some((fewest, most)), ..self }
    }

    pub(super) fn adding(self, columns: Vec<Column>) -> Operator {
        Operator::Custom(Arc::new(self), columns)
    }
}

impl From<Opaque> for Operator {
    fn from(opaque: Opaque) -> Self {
        opaque.adding(Vec::new())
    }
}

impl CustomOperator for Opaque {
    fn name(&self) -> &str {
        &self.name
    }

    fn rows(&self, input_rows: Option<f64>) -> Option<f64> {
        self.bounds.map_or(input_rows, |(fewest, most)| Some(input_rows.unwrap_or(most).clamp(fewest, most)))
    }

    fn needs(&self) -> Need {
        self.need.clone()
    }
}

impl Translator<'_> {
    pub(super) fn pass_on(&mut self, own: &mut Translated) {
        // Between the steps of an aggregation, the verifier allows only exchanges.
        let need = if self.stage == Stage::Finished && own.unfinished.is_none() {
            self.need(own)
        } else {
            Need::Any
        };
        let schema = own.exec.schema();
        let added = schema.fields()[own.columns.len()..].iter();
        let added = added.map(|field| self.add_column(field, Origin::Custom)).collect_vec();
        if need != Need::Any || !added.is_empty() {
            own.columns.extend(&added);
            own.node = self.above(own.node, Opaque::new(own.exec.name()).needing(need).adding(added));
        }
        let partitions =
            [&own.inputs[0].exec, &own.exec].map(|exec| exec.output_partitioning().partition_count());
        if own.exec.is::<RepartitionExec>() {
            self.partition_as_declared(own);
        } else if partitions[0] > 1 && partitions[1] == 1 {
            own.node = self.exchange(own.node, Exchange::Gather(Vec::new()));
        }
    }

    fn need(&mut self, own: &mut Translated) -> Need {
        match own.exec.input_distribution_requirements().child_distribution(0) {
            Some(Distribution::SinglePartition) => Need::Single,
            Some(Distribution::KeyPartitioned(keys)) => {
                let key = |key| {
                    let value = expr(key, &|position| own.column(position));
                    Named {
                        column: self.plan.columns.add("", value.data_type(), Origin::View(value.clone())),
                        value,
                    }
                };
                let keys = keys.iter().map(key).collect_vec();
                let columns = keys.iter().map(|key| key.column).collect();
                own.node = self.above(own.node, Operator::Filter);
                self.plan[own.node].computed = keys;
                Need::GroupedBy(columns)
            }
            _ => Need::Any,
        }
    }

    pub(super) fn limit(&mut self, own: &mut Translated) {
        if let Some(fetch) = own.exec.fetch().filter(|_| own.unfinished.is_none()) {
            own.node = self.above(own.node, Opaque::new("limit").returning(0.0, fetch as f64).into());
        }
    }
}

//! A plan, a review or a what-if, which is printed only in the forms that are asked for.

use std::sync::Arc;

use planner::{Diagnostic, PlannedQuery, ReviewedPlan, WhatIf};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::session::{DIALECTS, choose};
use crate::{Warning, job, warnings};

pub enum Value {
    Plan(Arc<PlannedQuery>),
    Review(Box<ReviewedPlan>),
    WhatIf(WhatIf),
}

#[pyclass(frozen)]
pub struct Outcome(pub Value);

#[pymethods]
impl Outcome {
    fn name(&self) -> String {
        match &self.0 {
            Value::Plan(plan) => plan.query.name(),
            Value::Review(review) => review.name.clone(),
            Value::WhatIf(what_if) => what_if.name.clone(),
        }
    }

    fn warnings(&self) -> Vec<Warning> {
        match &self.0 {
            Value::Plan(plan) => warnings(plan.warnings()),
            Value::Review(_) => Vec::new(),
            Value::WhatIf(what_if) => warnings(what_if.warnings.clone()),
        }
    }

    fn text(&self, py: Python<'_>) -> String {
        py.detach(|| match &self.0 {
            Value::Plan(plan) => plan.to_string(),
            Value::Review(review) => review.to_string(),
            Value::WhatIf(what_if) => what_if.to_string(),
        })
    }

    fn json(&self, py: Python<'_>) -> PyResult<String> {
        let json = py.detach(|| match &self.0 {
            Value::Plan(plan) => plan.json(),
            Value::Review(review) => Ok(review.json()),
            Value::WhatIf(what_if) => Ok(what_if.json()),
        });
        json.map_err(crate::raise)
    }

    fn html(&self, py: Python<'_>) -> String {
        py.detach(|| match &self.0 {
            Value::Plan(plan) => plan.html(),
            Value::Review(review) => review.html(),
            Value::WhatIf(what_if) => what_if.html(),
        })
    }

    fn dot(&self, py: Python<'_>) -> PyResult<String> {
        self.with_plan(py, |plan| Ok(plan.dot()))
    }

    fn why(&self, py: Python<'_>) -> PyResult<String> {
        self.with_plan(py, PlannedQuery::why)
    }

    fn sql(
        &self,
        py: Python<'_>,
        dialect: Option<String>,
        node: Option<usize>,
    ) -> PyResult<(String, Vec<Warning>)> {
        self.with_plan(py, move |plan| {
            let other =
                choose("dialect", dialect, DIALECTS)?.map(|dialect| plan.clone().with_dialect(dialect));
            let plan = other.as_ref().unwrap_or(plan);
            let sql = node.map_or_else(|| plan.sql(), |id| plan.sql_of_node(id))?;
            let unwritten = sql.warnings.iter().map(|warning| Diagnostic::about(plan.query.name(), warning));
            Ok((sql.to_string(), warnings(unwritten)))
        })
    }
}

impl Outcome {
    fn with_plan<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&PlannedQuery) -> planner::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let Value::Plan(plan) = &self.0 else { return Err(PyTypeError::new_err("this is no plan")) };
        let plan = plan.clone();
        job::run(py, move |_| work(&plan))
    }
}

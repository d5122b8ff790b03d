//! A plan as a file: what `--format json` prints, and what every other format is drawn from.

mod describe;
mod file;
mod from_plan;
mod from_review;
mod placement;
mod read;
mod runtime_filters;

use std::io::{self, Write};

use planner_core::plan::DistributedPlan;
use serde::Serialize;

pub use self::file::plan_schema;
pub(crate) use self::file::{Decision, Fragment, Hindsight, Join, Node, Op, PlanFile, VERSION, figure};
pub(crate) use self::runtime_filters::RuntimeFilter;
use crate::sweep::Change;
use crate::{ReadError, render};

/// A distributed plan with the figures behind it, ready to be stored or drawn.
///
/// It is made [from](From) a [`DistributedPlan`], or read from JSON by [`parse`](Self::parse). It serializes as
/// [`plan_schema`] describes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct PlanDocument(pub(crate) PlanFile);

impl From<&DistributedPlan> for PlanDocument {
    fn from(planned: &DistributedPlan) -> Self {
        Self(from_plan::file(planned))
    }
}

impl From<&planner_review::Review> for PlanDocument {
    fn from(review: &planner_review::Review) -> Self {
        from_review::review_document(review)
    }
}

impl PlanDocument {
    /// Says which query it is: its file, and its position among that file's queries, from 1.
    #[must_use]
    pub fn with_source(mut self, file: &str, statement: usize) -> Self {
        self.0.source = Some(file::Source { file: file.to_owned(), statement });
        self
    }

    /// Reads what [`write_json`](Self::write_json) wrote. Fields that a later release added are passed over.
    pub fn parse(text: &str) -> Result<Self, ReadError> {
        read::read(text).map(Self)
    }

    /// Writes it as one line of JSON.
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        serde_json::to_writer(&mut *out, self)?;
        out.write_all(b"\n")
    }

    /// Writes it as text in the form of Impala's EXPLAIN.
    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        render::text::write(&self.0, out)
    }

    /// Writes why each join has its mode and what would flip it, and where each row estimate comes from.
    pub fn write_why(&self, out: &mut impl Write) -> io::Result<()> {
        render::why::write(&self.0, out)
    }

    /// Writes its joins beside those of the greedy search's plan, the `changes` from that to this, and the saving.
    pub fn write_comparison(
        &self,
        greedy: &Self,
        changes: &[Change],
        out: &mut impl Write,
    ) -> io::Result<()> {
        render::Comparison { ours: self, impalas: greedy, changes }.write_text(out)
    }

    /// Writes it in Graphviz's DOT language.
    pub fn write_dot(&self, out: &mut impl Write) -> io::Result<()> {
        render::dot::write(&self.0, out)
    }

    /// Writes an HTML page that draws it under `title`. The page loads nothing from the network.
    pub fn write_html(&self, title: &str, out: &mut impl Write) -> io::Result<()> {
        render::html::write(title, &self.0, out)
    }
}

//! Writes a plan as SQL that makes an engine follow it.

use planner_core::plan::NodeId;
use planner_sql::{WrittenSql, write_sql};

use crate::bind::Input;
use crate::{Dialect, Error, ErrorKind, PlannedQuery, Result};

impl PlannedQuery {
    /// The query with the plan's joins, in the session's dialect. With an engine, the texts of all queries of a
    /// script make up that script: its other statements, and the `INSERT` or `CREATE` around a query, stay.
    pub fn sql(&self) -> Result<WrittenSql> {
        self.write(None)
    }

    /// The same plan, to be written in another dialect.
    #[must_use]
    pub fn with_dialect(mut self, dialect: Dialect) -> Self {
        self.query.dialect = dialect;
        self
    }

    /// A query that returns the rows of one node, by its id in the printed plan.
    pub fn sql_of_node(&self, id: usize) -> Result<WrittenSql> {
        self.write(Some(self.node(id)?))
    }

    fn write(&self, node: Option<NodeId>) -> Result<WrittenSql> {
        let _span = tracing::debug_span!("print").entered();
        let written = match (&*self.query.query, node) {
            (Input::Sql(statement), None) => statement.write(&self.plan, self.query.dialect),
            _ => write_sql(&self.plan, self.query.dialect, node),
        };
        written.map_err(|error| Error::about(ErrorKind::Write, self.query.name(), error))
    }

    fn node(&self, number: usize) -> Result<NodeId> {
        let found = self.plan.nodes().find(|(.., facts)| facts.number == number);
        found.map(|(id, ..)| id).ok_or_else(|| {
            Error::about(ErrorKind::Write, self.query.name(), format!("the plan has no node {number}"))
                .with_help(Some("`planner plan` with the same flags shows the ids"))
        })
    }
}

//! A query as it was written, with no algorithm or distribution chosen, and the builder that makes one.

mod aggregation;
mod builder;
mod custom;
mod join_spec;
mod opaque;
mod provenance;

use std::sync::Arc;

pub use aggregation::Aggregation;
pub use builder::{QueryBuilder, Relation};
pub use custom::{CustomOperator, Need};
pub use join_spec::JoinSpec;
pub use opaque::{ClauseKind, OpaqueClause};
pub use provenance::{Provenance, WrittenTable};

use crate::catalog::Catalog;
use crate::columns::{Column, Columns, Origin, TableRef};
use crate::logical::{Logical, QueryTree};
use crate::plan::Warning;

/// A query with every name resolved. It holds its tables, so it needs no catalog to be planned.
#[derive(Clone, Debug)]
pub struct Query(pub(crate) QueryTree);

/// A column of a query's result.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Its name; empty if the query gives none.
    pub name: String,
    /// Its values.
    pub column: Column,
}

impl Query {
    /// The names and origins of all columns.
    pub fn columns(&self) -> &Columns {
        &self.0.columns
    }

    /// The columns of the result, in order.
    pub fn output(&self) -> &[Output] {
        &self.0.output
    }

    /// What was noticed while the query was read.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }

    /// The same query over other statistics. A table is replaced if `catalog` has it with the same columns.
    #[must_use]
    pub fn with_statistics(&self, catalog: &Catalog) -> Self {
        let mut query = self.0.clone();
        for rel in query.rels.values_mut() {
            let Logical::Scan { source, columns } = &mut rel.op else { continue };
            let Ok(table) = catalog.table(&source.table.name) else { continue };
            if table.columns.iter().map(|c| c.data_type).eq(columns.iter().map(|c| c.data_type())) {
                *source = Arc::new(TableRef { table: table.clone(), ..TableRef::clone(source) });
                for (position, &column) in columns.iter().enumerate() {
                    query.columns.set_origin(column, Origin::Stored(source.clone(), position));
                }
            }
        }
        Self(query)
    }
}

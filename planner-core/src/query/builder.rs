//! Builds a [`Query`] operator by operator. Query graphs and SQL both go through it.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Aggregation, CustomOperator, JoinSpec, Output, Provenance, Query, WrittenTable};
use crate::catalog::{Table, same_name};
use crate::columns::{Column, Columns, Named, Origin, TableRef};
use crate::error::QueryError;
use crate::expr::{AggregateCall, Comparison, Expr, SortKey, WindowCall};
use crate::limits::Limit;
use crate::logical::{InnerJoin, Join, Layout, Link, Logical, QueryTree, Rel, RelId};
use crate::plan::{JoinKind, Warning};
use crate::suggest::nearest;
use crate::types::DataType;

/// The rows of an operator under construction. It is consumed by the operator that reads it.
#[derive(Debug)]
#[must_use]
pub struct Relation {
    id: RelId,
    /// The `identity` of the builder that made it.
    maker: Arc<()>,
}

/// Builds a [`Query`] without SQL or JSON.
#[derive(Debug, Default)]
pub struct QueryBuilder {
    query: QueryTree,
    identity: Arc<()>,
    /// Whether it was handed another builder's relation.
    is_misused: bool,
    warned: FxHashSet<String>,
}

impl QueryBuilder {
    /// An empty builder.
    pub fn new() -> Self {
        Self::default()
    }

    fn add(&mut self, op: Logical, inputs: impl IntoIterator<Item = Relation>) -> Relation {
        let inputs = inputs.into_iter().map(|input| self.take(input)).collect();
        Relation { id: self.query.rels.insert(Rel { op, inputs }), maker: self.identity.clone() }
    }

    fn own(&self, relation: &Relation) -> Option<RelId> {
        Arc::ptr_eq(&relation.maker, &self.identity).then_some(relation.id)
    }

    /// An empty relation stands in for another builder's, until `finish` reports it.
    fn take(&mut self, relation: Relation) -> RelId {
        self.own(&relation).unwrap_or_else(|| {
            self.is_misused = true;
            self.add(Logical::Empty(Vec::new()), []).id
        })
    }

    /// The names and origins of the columns so far.
    pub fn columns(&self) -> &Columns {
        &self.query.columns
    }

    /// The columns of a relation, in the order in which they were created.
    pub fn columns_of(&self, relation: &Relation) -> Vec<Column> {
        self.own(relation).map(|id| self.query.columns_of(id)).unwrap_or_default()
    }

    /// The first column of a relation with this name, in any letter case.
    pub fn column(&self, relation: &Relation, name: &str) -> Result<Expr, QueryError> {
        let columns = self.columns_of(relation);
        let name_of = |&column: &Column| self.query.columns.name(column);
        columns
            .iter()
            .find(|column| same_name(name_of(column), name))
            .map(|&column| column.into())
            .ok_or_else(|| {
                let nearest = nearest(name, columns.iter().map(name_of)).map(str::to_owned);
                QueryError::UnknownColumn { name: name.to_owned(), nearest }
            })
    }

    /// Gives a column another name.
    #[doc(hidden)]
    pub fn rename(&mut self, column: Column, name: &str) {
        self.query.columns.rename(column, name);
    }

    /// Fails if the query has grown past the limits on operators or columns.
    #[doc(hidden)]
    pub fn check_size(&self) -> Result<(), QueryError> {
        Limit::NODES.check(self.query.rels.len())?;
        Limit::COLUMNS.check(self.query.columns.len())
    }

    /// Attaches a warning to the query, once.
    #[doc(hidden)]
    pub fn warn(&mut self, warning: Warning) {
        if self.warned.insert(warning.message.clone()) {
            self.query.warnings.push(warning);
        }
    }

    /// The rows of a table.
    pub fn scan(&mut self, table: &Arc<Table>, alias: &str) -> Relation {
        let (source, columns) = self.query.columns.add_table(table, alias);
        self.add(Logical::Scan { source, columns }, [])
    }

    /// The rows of a table that a SQL text names.
    pub fn scan_as_written(
        &mut self,
        table: &Arc<Table>,
        alias: &str,
        mut written: WrittenTable,
    ) -> Relation {
        written.first_column = self.query.columns.len();
        let source = TableRef { table: table.clone(), alias: alias.into(), written: Some(written) };
        let (source, columns) = self.query.columns.add_source(source);
        self.add(Logical::Scan { source, columns }, [])
    }

    /// What is known of the query's text, to be added to.
    pub fn provenance(&mut self) -> &mut Provenance {
        Arc::make_mut(&mut self.query.columns.provenance)
    }

    /// One row without columns.
    pub fn single_row(&mut self) -> Relation {
        self.add(Logical::SingleRow, [])
    }

    /// The rows for which a condition is true.
    pub fn filter(&mut self, input: Relation, condition: Expr) -> Relation {
        self.add(Logical::Filter(vec![condition.into()]), [input])
    }

    /// Joins two relations. Inner joins on the left form one run, which the planner orders as a whole.
    pub fn join(&mut self, left: Relation, right: Relation, spec: JoinSpec) -> Result<Relation, QueryError> {
        spec.check_hint()?;
        let JoinSpec { kind, mut on, hint, left_hint, straight } = spec;
        if kind == JoinKind::NullAwareLeftAnti {
            on = self.not_in_first(&on, &right)?;
        }
        if !matches!(kind, JoinKind::Inner | JoinKind::Cross) {
            return Ok(self.add(Logical::Join(Join { kind, on, hint, straight }), [left, right]));
        }
        let link = Link { cross: kind == JoinKind::Cross, hint };
        let both_own = self.own(&right).and(self.own(&left));
        match both_own.and_then(|left| self.query.rels.get_mut(left)) {
            Some(Rel { op: Logical::InnerJoin(run), inputs }) if run.straight == straight => {
                run.links.push(link);
                run.on.append(&mut on);
                inputs.push(right.id);
                Limit::JOINED_TABLES.check(inputs.len())?;
                Ok(left)
            }
            _ => {
                let links = vec![Link { hint: left_hint, ..Link::default() }, link];
                let run = InnerJoin { links, on, classes: Vec::new(), straight };
                Ok(self.add(Logical::InnerJoin(run), [left, right]))
            }
        }
    }

    /// Moves the first equality between the two sides to the front.
    fn not_in_first(&self, on: &[Expr], right: &Relation) -> Result<Vec<Expr>, QueryError> {
        let right = self.columns_of(right);
        let side = |expr: &Expr| {
            expr.columns().iter().map(|c| right.binary_search(c).is_ok()).all_equal_value().ok()
        };
        let mut on: Vec<Expr> = on.iter().flat_map(Expr::conjuncts).collect();
        let spans_both = |conjunct: &Expr| match conjunct.as_comparison() {
            Some((a, Comparison::Eq, b)) => matches!((side(a), side(b)), (Some(a), Some(b)) if a != b),
            _ => false,
        };
        let position = on.iter().position(spans_both).ok_or_else(|| {
            let problem = "a null-aware anti join needs an equality between its two sides";
            QueryError::invalid(problem, "write the comparison of the NOT IN as `left = right`")
        })?;
        on[..=position].rotate_right(1);
        Ok(on)
    }

    /// A column for [`Self::project`].
    pub fn define(&mut self, name: &str, value: Expr) -> Named<Expr> {
        Named { column: self.query.columns.add(name, value.data_type(), Origin::View(value.clone())), value }
    }

    /// An inline view: these columns and no others.
    pub fn project(&mut self, input: Relation, items: Vec<Named<Expr>>) -> Relation {
        self.add(Logical::Project(items), [input])
    }

    /// A grouping key for [`Self::aggregate`]. With an empty name, a column keeps its own.
    pub fn define_key(&mut self, name: &str, value: Expr) -> Named<Expr> {
        Named { column: self.query.columns.add(name, value.data_type(), Origin::Key(value.clone())), value }
    }

    /// A function for [`Self::aggregate`].
    pub fn define_aggregate(&mut self, name: &str, value: AggregateCall) -> Named<AggregateCall> {
        let origin = Origin::Aggregate(Arc::new(value.clone()));
        Named { column: self.query.columns.add(name, value.data_type, origin), value }
    }

    /// One row for each value of the keys.
    pub fn aggregate(
        &mut self,
        input: Relation,
        keys: Vec<Named<Expr>>,
        calls: Vec<Named<AggregateCall>>,
    ) -> Relation {
        let lists = calls.iter().filter(|call| call.value.distinct).map(|call| &call.value.args).unique();
        let distinct_args: Vec<Vec<_>> =
            lists.map(|args| args.iter().map(|arg| self.define_key("", arg.clone())).collect()).collect();
        if distinct_args.len() > 1 {
            self.share(&keys);
        }
        self.add(
            Logical::Aggregate(Aggregation { keys, calls, grouping_sets: Vec::new(), distinct_args }),
            [input],
        )
    }

    /// One row for each value of each set of keys, given by position; the other keys are NULL in it.
    pub fn aggregate_sets(
        &mut self,
        input: Relation,
        keys: Vec<Named<Expr>>,
        mut calls: Vec<Named<AggregateCall>>,
        grouping_sets: Vec<Vec<usize>>,
    ) -> Result<Relation, QueryError> {
        Limit::GROUPING_SETS.check(grouping_sets.len())?;
        if calls.iter().any(|call| call.value.distinct) {
            let problem = "DISTINCT aggregates cannot be combined with ROLLUP, CUBE or GROUPING SETS";
            return Err(QueryError::invalid(problem, "write a UNION ALL with a GROUP BY for each set"));
        }
        if grouping_sets.iter().flatten().any(|&position| position >= keys.len()) {
            return Err(QueryError::invalid(
                "a grouping set names a key that is not there",
                "count keys from 0",
            ));
        }
        // Two keys may turn out to have one value, but `grouping` must still tell them apart.
        for arg in
            calls.iter_mut().filter(|call| call.value.is_grouping()).flat_map(|call| &mut call.value.args)
        {
            let key = keys.iter().find(|key| key.value == *arg || Some(key.column) == arg.as_column());
            let no_key = || QueryError::invalid("`grouping` takes only keys", "group by its argument");
            *arg = key.ok_or_else(no_key)?.column.into();
        }
        self.share(&keys);
        Ok(self.add(
            Logical::Aggregate(Aggregation { keys, calls, grouping_sets, distinct_args: Vec::new() }),
            [input],
        ))
    }

    fn share(&mut self, keys: &[Named<Expr>]) {
        for key in keys {
            self.query.columns.set_origin(key.column, Origin::SharedKey(key.value.clone()));
        }
    }

    /// A function for [`Self::window`].
    pub fn define_window(&mut self, name: &str, value: WindowCall) -> Named<WindowCall> {
        let origin = Origin::Window(Arc::new(value.clone()));
        Named { column: self.query.columns.add(name, value.call.data_type, origin), value }
    }

    /// Adds a column for each window function.
    pub fn window(&mut self, input: Relation, calls: Vec<Named<WindowCall>>) -> Relation {
        self.add(Logical::Window(calls), [input])
    }

    /// Orders the rows. The order counts only under a limit, or in the result of the whole query.
    pub fn sort(&mut self, input: Relation, keys: Vec<SortKey>) -> Relation {
        if keys.is_empty() { input } else { self.add(Logical::Sort(keys), [input]) }
    }

    /// Skips `offset` rows and keeps at most `limit`.
    pub fn limit(&mut self, input: Relation, limit: Option<u64>, offset: u64) -> Relation {
        if limit.is_none() && offset == 0 {
            input
        } else {
            self.add(Logical::Limit { limit, offset }, [input])
        }
    }

    /// The rows of all operands, each with the columns that it contributes. Names come from the first.
    pub fn union(
        &mut self,
        operands: Vec<(Relation, Vec<Column>)>,
        distinct: bool,
    ) -> Result<Relation, QueryError> {
        let (inputs, operands): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
        let width = operands.first().map_or(0, Vec::len);
        if let Some(other) = operands.iter().find(|operand| operand.len() != width) {
            let problem =
                format!("one operand of the union has {width} columns and another has {}", other.len());
            return Err(QueryError::invalid(problem, "select the same number of columns in each"));
        }
        let mut columns = Vec::with_capacity(width);
        for position in 0..width {
            let sources: Arc<[Column]> = operands.iter().map(|operand| operand[position]).collect();
            let data_type = sources.iter().try_fold(DataType::Null, |so_far, source| {
                so_far.common(source.data_type()).ok_or(QueryError::TypeMismatch(so_far, source.data_type()))
            })?;
            let name = self.query.columns.name(sources[0]).to_owned();
            columns.push(self.query.columns.add(&name, data_type, Origin::Union(sources)));
        }
        Ok(self.add(Logical::Union { columns, operands, distinct }, inputs))
    }

    /// Repartitions the rows by hash here, whatever the planner would do.
    pub fn exchange(&mut self, input: Relation, keys: Vec<Expr>) -> Result<Relation, QueryError> {
        if keys.is_empty() {
            return Err(QueryError::invalid("an exchange has no keys", "name the columns to partition by"));
        }
        Ok(self.add(Logical::Exchange(keys), [input]))
    }

    /// The input's only row, if any; more than one is an error at run time.
    pub fn at_most_one_row(&mut self, input: Relation) -> Relation {
        let input = self.limit(input, Some(2), 0);
        self.add(Logical::CardinalityCheck, [input])
    }

    /// Applies an operator of one's own, which adds columns of these names and types.
    pub fn custom(
        &mut self,
        input: Relation,
        operator: Arc<dyn CustomOperator>,
        adds: &[(&str, DataType)],
    ) -> Relation {
        let adds =
            adds.iter().map(|&(name, data_type)| self.query.columns.add(name, data_type, Origin::Custom));
        let adds = adds.collect();
        self.add(Logical::Custom(operator, adds), [input])
    }

    /// Finishes the query, which returns all columns of `root`.
    pub fn finish(self, root: Relation) -> Result<Query, QueryError> {
        let name_of = |column| self.query.columns.name(column).to_owned();
        let output = self
            .columns_of(&root)
            .into_iter()
            .map(|column| Output { name: name_of(column), column })
            .collect();
        self.finish_with(root, output)
    }

    /// Finishes the query, which returns these columns of `root`.
    pub fn finish_with(mut self, root: Relation, output: Vec<Output>) -> Result<Query, QueryError> {
        self.check_size()?;
        let mut query = QueryTree { root: self.take(root), output, ..self.query };
        if self.is_misused {
            return Err(QueryError::invalid(
                "a relation is from another builder",
                "build a query with one builder",
            ));
        }
        match stray_column(&mut query) {
            None => Ok(Query(query)),
            Some(column) => Err(QueryError::invalid(
                format!(
                    "column `{}` is used by an operator that does not read it",
                    query.columns.name(column)
                ),
                "use the columns of the operator's own inputs",
            )),
        }
    }
}

/// A column that is used outside the operators above its creation, or is of another query.
fn stray_column(query: &mut QueryTree) -> Option<Column> {
    let layout = Layout::new(query);
    let mut stray =
        query.output.iter().map(|output| output.column).find(|&c| !layout.contains(query.root, c));
    for id in query.post_order() {
        let Rel { op, inputs } = &mut query.rels[id];
        stray = stray.or_else(|| op.defines().into_iter().find(|&column| layout.owner(column) != Some(id)));
        for expr in op.exprs_mut() {
            expr.for_each_column(&mut |column| {
                stray = stray.or(layout.input_of(inputs, column).is_none().then_some(column));
            });
        }
    }
    stray
}

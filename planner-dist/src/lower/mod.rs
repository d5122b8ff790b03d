//! Turns a rewritten query into a plan for one node: joins get their order, and views dissolve.

mod analytic;
mod greedy;
mod join;
mod join_graph;
mod rank_limit;
mod region;
mod scan;
mod surroundings;
mod union;

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::{Expr, Predicate, SortKey};
use planner_core::internal::logical::{Layout, Logical, QueryTree, RelId};
use planner_core::internal::{Rewritten, columns_read_by};
use planner_core::plan::{Aggregate, Exchange, HashKey, Node, NodeId, Operator, Part, Sort};
use planner_core::query::{Aggregation, CustomOperator, Output};
use planner_core::{Column, Named, Search};
use recursive::recursive;

use crate::draft::Draft;
pub(crate) use join::add_join;
pub(crate) use region::Region;
pub(crate) use union::put_pass_through_first;

pub(crate) fn lower<'a>(rewritten: &'a Rewritten, draft: Draft<'a>, search: Search) -> Draft<'a> {
    let query = &rewritten.query;
    let aliases = vec![None; query.columns.len()];
    let mut lowering = Lowering { rewritten, query, layout: Layout::new(query), draft, aliases, search };
    let root = lowering.lower(query.root);
    let output = query
        .output
        .iter()
        .map(|o| Output { name: o.name.clone(), column: lowering.column(o.column) })
        .collect();
    let mut draft = lowering.draft;
    (draft.plan.root, draft.plan.output) = (root, output);
    draft
}

struct Lowering<'a> {
    rewritten: &'a Rewritten,
    query: &'a QueryTree,
    layout: Layout,
    draft: Draft<'a>,
    /// For a view's column that is another name for a column, that column.
    aliases: Vec<Option<Column>>,
    search: Search,
}

impl<'a> Lowering<'a> {
    #[recursive]
    fn lower(&mut self, id: RelId) -> NodeId {
        let rel = &self.query[id];
        let input = rel.inputs.first().copied().unwrap_or(id);
        let is_join = |id: RelId| matches!(self.query[id].op, Logical::InnerJoin(_) | Logical::Join(_));
        let filters_join = matches!((&rel.op, &self.query[input].op), (Logical::Filter(_), Logical::Join(_)));
        match &rel.op {
            _ if self.search == Search::Global && (is_join(id) || filters_join) => self.search_joins(id),
            Logical::Scan { source, columns } => self.scan(id, source, columns, &[]),
            Logical::Filter(predicates) => match &self.query[input].op {
                Logical::Scan { source, columns } => self.scan(id, source, columns, predicates),
                _ => self.filter(input, predicates),
            },
            Logical::Project(items) if matches!(self.query[input].op, Logical::SingleRow) => {
                self.constant_row(items)
            }
            Logical::SingleRow => self.constant_row(&[]),
            Logical::Project(items) => self.project(input, items),
            Logical::InnerJoin(run) => self.inner_join(run, &rel.inputs),
            Logical::Join(join) => self.join(join, &rel.inputs),
            Logical::Aggregate(aggregation) => {
                let input = self.lower(input);
                self.aggregate(input, aggregation.clone())
            }
            Logical::Window(calls) => self.window(input, calls),
            Logical::Sort(keys) => self.sort(id, keys),
            &Logical::Limit { limit, offset } if limit != Some(0) => self.limit(input, limit, offset),
            Logical::Union { columns, operands, distinct } => {
                self.union(&rel.inputs, columns, operands, *distinct)
            }
            Logical::Exchange(_) if self.draft.options().num_nodes == 1 => self.lower(input),
            Logical::Exchange(keys) => self.above(input, |this| {
                Operator::Exchange(Exchange::Hash(
                    keys.iter().map(|key| HashKey::new(this.expr(key))).collect(),
                ))
            }),
            Logical::CardinalityCheck => self.above(input, |_| Operator::CardinalityCheck),
            Logical::Custom(operator, adds) => self.custom(input, operator, adds),
            Logical::Empty(_) | Logical::Limit { .. } => {
                self.draft.add(Node::new(Operator::Empty(self.query.columns_of(id)), []))
            }
        }
    }

    /// The operators above `id`, nearest first.
    fn ancestors(&self, id: RelId) -> impl Iterator<Item = RelId> {
        std::iter::successors(self.layout.parent(id), |&id| self.layout.parent(id))
    }

    /// `op` runs after the input is lowered, since that settles which columns are aliases.
    fn above(&mut self, input: RelId, op: impl FnOnce(&Self) -> Operator) -> NodeId {
        let input = self.lower(input);
        self.draft.add(Node::new(op(self), [input]))
    }

    fn column(&self, column: Column) -> Column {
        self.aliases.get(column.index()).copied().flatten().unwrap_or(column)
    }

    fn expr(&self, expr: &Expr) -> Expr {
        expr.replace_columns(|column| Some((*self.aliases.get(column.index())?)?.into()))
    }

    fn sort_key(&self, key: &SortKey) -> SortKey {
        let mut resolved = key.clone();
        resolved.expr = self.expr(&key.expr);
        resolved
    }

    fn predicates(&self, predicates: &[Predicate]) -> Vec<Predicate> {
        let mut resolved = predicates.to_vec();
        resolved.iter_mut().for_each(|predicate| predicate.expr = self.expr(&predicate.expr));
        resolved
    }

    /// Joins and aggregates evaluate predicates themselves; any other node gets a filter above it.
    fn filter(&mut self, input: RelId, predicates: &[Predicate]) -> NodeId {
        let mut id = self.lower(input);
        let mut filter = self.predicates(predicates);
        self.cut_at_rank(id, &filter);
        let top = &self.draft.plan[id];
        let takes_predicates =
            matches!(top.op, Operator::Join(_) | Operator::Aggregate(_) | Operator::Filter);
        if !takes_predicates || top.limit.is_some() || top.offset > 0 {
            id = self.draft.plan.add(Node::new(Operator::Filter, [id]));
        }
        let own = &mut self.draft.plan[id].filter;
        own.append(&mut filter);
        self.draft.estimates.stats().order_by_cost(own, |predicate| predicate.expr.clone());
        self.draft.refresh(id);
        id
    }

    /// A view is no node: its columns are aliases, or are computed by its topmost node.
    fn project(&mut self, input: RelId, items: &[Named<Expr>]) -> NodeId {
        let id = self.lower(input);
        for item in items {
            match self.expr(&item.value) {
                Expr::Column(source) => self.aliases[item.column.index()] = Some(source),
                value => self.draft.plan[id].computed.push(Named { column: item.column, value }),
            }
        }
        id
    }

    /// A user's operator knows its columns by the names that it was given, so aliases become real for it.
    fn custom(&mut self, input: RelId, operator: &Arc<dyn CustomOperator>, adds: &[Column]) -> NodeId {
        let input = self.lower(input);
        for column in columns_read_by(&**operator) {
            if let Some(source) = self.aliases.get(column.index()).copied().flatten() {
                self.draft.plan[input].computed.push(Named { column, value: source.into() });
            }
        }
        self.draft.add(Node::new(Operator::Custom(operator.clone(), adds.to_vec()), [input]))
    }

    fn aggregate(&mut self, input: NodeId, mut aggregation: Aggregation) -> NodeId {
        aggregation.exprs_mut().for_each(|expr| *expr = self.expr(expr));
        let aggregation = Arc::new(aggregation);
        Aggregate::stages(&aggregation).iter().fold(input, |input, &stage| {
            self.draft.add(Node::new(
                Operator::Aggregate(Aggregate::new(aggregation.clone(), stage, Part::Whole)),
                [input],
            ))
        })
    }

    fn sort(&mut self, id: RelId, keys: &[SortKey]) -> NodeId {
        self.above(self.query[id].inputs[0], |this| {
            let exprs = || keys.iter().map(|key| &key.expr);
            let stored: Vec<&Expr> =
                exprs().filter(|key| this.draft.estimates.stats().is_stored_key(key)).unique().collect();
            let mut columns = Vec::new();
            for expr in this.rewritten.sort_outputs.get(id).into_iter().flatten().chain(exprs()) {
                let rest = expr.replace(&mut |part| stored.contains(&part).then(|| Expr::literal(true)));
                rest.for_each_column(&mut |column| columns.push(column));
            }
            let mut sort = Sort::new(keys.iter().map(|key| this.sort_key(key)).collect());
            // Two columns of a view take two slots, even if they are one column underneath.
            let columns = columns.into_iter().unique().map(|column| this.column(column).into());
            sort.slots = stored.iter().map(|key| this.expr(key)).chain(columns).collect();
            Operator::Sort(sort)
        })
    }

    /// A limit is no node either, unless it has to follow another one.
    fn limit(&mut self, input: RelId, limit: Option<u64>, offset: u64) -> NodeId {
        let mut id = self.lower(input);
        if offset > 0 && (self.draft.plan[id].limit.is_some() || self.draft.plan[id].offset > 0) {
            id = self.draft.add(Node::new(Operator::Filter, [id]));
        }
        let node = &mut self.draft.plan[id];
        node.limit = node.limit.into_iter().chain(limit).min();
        node.offset += offset;
        if let (Some(limit), 0) = (node.limit, node.offset) {
            self.cut_at_limit(id, limit);
        }
        self.draft.refresh(id);
        let (estimate, most_bytes) = (&self.draft.estimates[id], self.draft.options().topn_bytes_limit);
        let node = &mut self.draft.plan[id];
        if let (Operator::Sort(sort), Some(_), Some(rows)) = (&mut node.op, node.limit, estimate.rows) {
            sort.is_top_n = most_bytes == 0
                || (estimate.row_size * (rows + node.offset as f64)).ceil() < most_bytes as f64;
        }
        id
    }
}

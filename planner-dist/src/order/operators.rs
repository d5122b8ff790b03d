//! The node for each operator of a query.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::{Expr, Predicate, SortKey};
use planner_core::internal::columns_read_by;
use planner_core::internal::logical::{Logical, RelId};
use planner_core::plan::{Aggregate, Exchange, HashKey, Node, NodeId, Operator, Part, Sort};
use planner_core::query::{Aggregation, CustomOperator};
use planner_core::{Column, Named, Search};
use recursive::recursive;

use super::{Lowering, add_join, greedy};

impl Lowering<'_, '_> {
    #[recursive]
    pub(super) fn lower(&mut self, id: RelId) -> NodeId {
        let rel = &self.query[id];
        let input = rel.inputs.first().copied().unwrap_or(id);
        if let Some(region) = self.regions.at(id) {
            let nodes = region.inputs.iter().map(|&input| self.lower(input)).collect();
            return match self.regions.search {
                Search::Greedy => greedy::order(self.sized, region, nodes),
                _ => self.search_globally(id, region, nodes),
            };
        }
        match &rel.op {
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
            Logical::Join(written) => {
                let (probe, build) = (self.lower(input), self.lower(rel.inputs[1]));
                let mut join = self.regions.fixed_join(written, &rel.inputs);
                let build = self.deduplicate(&mut join, rel.inputs[1], build);
                add_join(self.sized, join, probe, build)
            }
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
            Logical::Exchange(_) if self.sized.options().num_nodes == 1 => self.lower(input),
            Logical::Exchange(keys) => self.above(input, |this| {
                Operator::Exchange(Exchange::Hash(
                    keys.iter().map(|key| HashKey::new(this.regions.expr(key))).collect(),
                ))
            }),
            Logical::CardinalityCheck => self.above(input, |_| Operator::CardinalityCheck),
            Logical::Custom(operator, adds) => self.custom(input, operator, adds),
            // A run of inner joins is always a region, so it never gets here.
            Logical::Empty(_) | Logical::Limit { .. } | Logical::InnerJoin(_) => {
                self.sized.add(Node::new(Operator::Empty(self.query.columns_of(id)), []))
            }
        }
    }

    fn above(&mut self, input: RelId, op: impl FnOnce(&Self) -> Operator) -> NodeId {
        let input = self.lower(input);
        self.sized.add(Node::new(op(self), [input]))
    }

    fn sort_key(&self, key: &SortKey) -> SortKey {
        let mut resolved = key.clone();
        resolved.expr = self.regions.expr(&key.expr);
        resolved
    }

    /// Joins and aggregates evaluate predicates themselves; any other node gets a filter above it.
    fn filter(&mut self, input: RelId, predicates: &[Predicate]) -> NodeId {
        let mut id = self.lower(input);
        let mut filter = self.regions.predicates(predicates);
        self.cut_at_rank(id, &filter);
        let top = &self.sized.plan[id];
        let takes_predicates =
            matches!(top.op, Operator::Join(_) | Operator::Aggregate(_) | Operator::Filter);
        if !takes_predicates || top.limit.is_some() || top.offset > 0 {
            id = self.sized.plan.add(Node::new(Operator::Filter, [id]));
        }
        let own = &mut self.sized.plan[id].filter;
        own.append(&mut filter);
        self.sized.estimates.stats().order_by_cost(own, |predicate| predicate.expr.clone());
        self.sized.refresh(id);
        id
    }

    /// A view is no node: its columns are aliases, or are computed by its topmost node.
    fn project(&mut self, input: RelId, items: &[Named<Expr>]) -> NodeId {
        let id = self.lower(input);
        for item in items {
            if item.value.as_column().is_none() {
                self.sized.plan[id]
                    .computed
                    .push(Named { column: item.column, value: self.regions.expr(&item.value) });
            }
        }
        id
    }

    /// A user's operator knows its columns by the names that it was given, so aliases become real for it.
    fn custom(&mut self, input: RelId, operator: &Arc<dyn CustomOperator>, adds: &[Column]) -> NodeId {
        let input = self.lower(input);
        for column in columns_read_by(&**operator) {
            let source = self.regions.column(column);
            if source != column {
                self.sized.plan[input].computed.push(Named { column, value: source.into() });
            }
        }
        self.sized.add(Node::new(Operator::Custom(operator.clone(), adds.to_vec()), [input]))
    }

    pub(super) fn aggregate(&mut self, input: NodeId, mut aggregation: Aggregation) -> NodeId {
        aggregation.exprs_mut().for_each(|expr| *expr = self.regions.expr(expr));
        let aggregation = Arc::new(aggregation);
        Aggregate::stages(&aggregation).iter().fold(input, |input, &stage| {
            self.sized.add(Node::new(
                Operator::Aggregate(Aggregate::new(aggregation.clone(), stage, Part::Whole)),
                [input],
            ))
        })
    }

    fn sort(&mut self, id: RelId, keys: &[SortKey]) -> NodeId {
        self.above(self.query[id].inputs[0], |this| {
            let exprs = || keys.iter().map(|key| &key.expr);
            let stored: Vec<&Expr> =
                exprs().filter(|key| this.sized.estimates.stats().is_stored_key(key)).unique().collect();
            let mut columns = Vec::new();
            for expr in this.regions.rewritten.sort_outputs.get(id).into_iter().flatten().chain(exprs()) {
                let rest = expr.replace(&mut |part| stored.contains(&part).then(|| Expr::literal(true)));
                rest.for_each_column(&mut |column| columns.push(column));
            }
            let mut sort = Sort::new(keys.iter().map(|key| this.sort_key(key)).collect());
            // Two columns of a view take two slots, even if they are one column underneath.
            let columns = columns.into_iter().unique().map(|column| this.regions.column(column).into());
            sort.slots = stored.iter().map(|key| this.regions.expr(key)).chain(columns).collect();
            Operator::Sort(sort)
        })
    }

    /// A limit is no node either, unless it has to follow another one.
    fn limit(&mut self, input: RelId, limit: Option<u64>, offset: u64) -> NodeId {
        let mut id = self.lower(input);
        if offset > 0 && (self.sized.plan[id].limit.is_some() || self.sized.plan[id].offset > 0) {
            id = self.sized.add(Node::new(Operator::Filter, [id]));
        }
        let node = &mut self.sized.plan[id];
        node.limit = node.limit.into_iter().chain(limit).min();
        node.offset += offset;
        if let (Some(limit), 0) = (node.limit, node.offset) {
            self.cut_at_limit(id, limit);
        }
        self.sized.refresh(id);
        let (estimate, most_bytes) = (&self.sized.estimates[id], self.sized.options().topn_bytes_limit);
        let node = &mut self.sized.plan[id];
        if let (Operator::Sort(sort), Some(_), Some(rows)) = (&mut node.op, node.limit, estimate.rows) {
            sort.is_top_n = most_bytes == 0
                || (estimate.row_size * (rows + node.offset as f64)).ceil() < most_bytes as f64;
        }
        id
    }
}

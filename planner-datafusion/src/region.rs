//! Lifts the joins that may be reordered together, with the filters and projections between them, into a join graph.
//!
//! Inner joins commute with each other, and with an outer, semi, anti or mark join on the side that it keeps. So a
//! region runs down both inputs of an inner join and down the kept input of the others, whose other input is a leaf.
//! A full join is a region by itself.

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::Result;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::BinaryExpr;
use datafusion::physical_expr::{PhysicalExprRef, split_conjunction};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use itertools::Itertools;
use planner_core::distribution::Distribution;
use planner_core::expr::Expr;
use planner_core::plan::JoinKind;

use planner_dist::search::{
    ColumnId, ComputedKey, DependentJoin, Grouping, JoinGraph, Leaf, LeafColumn, Predicate, PredicateKind,
};
use recursive::recursive;

use crate::Exec;
use crate::estimates::PlanEstimates;
use crate::exprs::{self, as_column, can_fail, can_move, reads, substitute};
use crate::join::{AnyJoin, project};
use crate::rule::LeftAlone;
use crate::translate::{self, Translated};

/// The share of pairs that a join's filter is taken to keep, where the estimator is not asked.
const RESIDUAL_SELECTIVITY: f64 = 1.0 / 3.0;

/// Its expressions number their columns by the graph's ids.
#[derive(Default)]
pub(crate) struct Region<'a> {
    pub(crate) graph: JoinGraph,
    /// By leaf id.
    pub(crate) leaves: Vec<&'a Translated>,
    /// By column id.
    pub(crate) slots: Vec<Slot>,
    /// By predicate id, each after those that were written below it.
    pub(crate) conditions: Vec<Condition>,
    /// The columns of the result.
    pub(crate) output: Vec<PhysicalExprRef>,
}

/// A leaf's column, a mark or a computed key.
pub(crate) struct Slot {
    /// No other slot has this name.
    pub(crate) name: String,
    /// The column itself, or what computes the key.
    pub(crate) expr: PhysicalExprRef,
    pub(crate) width: f64,
    estimated: Expr,
    distinct: Option<f64>,
}

pub(crate) struct Condition {
    pub(crate) expr: PhysicalExprRef,
    /// If so, it must see no row that it would not have seen where it was written.
    pub(crate) can_fail: bool,
    estimated: Expr,
}

/// Why a join is part of no region.
pub(crate) fn obstacle(exec: &Exec) -> Option<LeftAlone> {
    let join = AnyJoin::of(exec)?;
    let keys = join.keys.iter().flat_map(|(build, probe)| [build, probe]);
    if join.null_aware {
        Some(LeftAlone::NullAware)
    } else if exec.fetch().is_some() {
        Some(LeftAlone::Limit)
    } else {
        let mut exprs = keys.chain(join.filter.map(|filter| filter.expression()));
        (!exprs.all(can_move)).then_some(LeftAlone::Immovable)
    }
}

/// The kind of the join that a node is, or that lies below it past filters and projections that can move.
fn join_below(mut node: &Translated) -> Option<JoinKind> {
    loop {
        if let Some(join) = AnyJoin::of(&node.exec) {
            return obstacle(&node.exec).is_none().then_some(join.kind);
        }
        let [input] = &node.inputs[..] else { return None };
        // With one mention of one column, an expression neither spans leaves nor multiplies when it is inlined.
        let is_inlined = |expr: &PhysicalExprRef| {
            as_column(expr).is_some()
                || reads(expr).len() == 1 && can_move(expr) && !can_fail(expr, &input.exec.schema())
        };
        let is_transparent = match node.exec.downcast_ref::<FilterExec>() {
            Some(filter) => node.exec.fetch().is_none() && can_move(filter.predicate()),
            None => {
                node.exec.downcast_ref::<ProjectionExec>()?.expr().iter().all(|item| is_inlined(&item.expr))
            }
        };
        node = is_transparent.then_some(input)?;
    }
}

impl<'a> Region<'a> {
    /// The region whose top a node is, if any. A projection at the top stays there, so it may compute anything.
    pub(crate) fn at(
        top: &'a Translated,
        parent: Option<&Translated>,
        estimates: &mut PlanEstimates<'_>,
    ) -> Result<Option<Self>> {
        let projection = top.exec.downcast_ref::<ProjectionExec>();
        let stays =
            projection.is_some_and(|projection| projection.expr().iter().all(|item| can_move(&item.expr)));
        if join_below(if stays { &top.inputs[0] } else { top }).is_none() {
            return Ok(None);
        }
        let mut lifter = Lifter { region: Self::default(), fields: Vec::new(), estimates };
        let output = lifter.expand(top)?;
        let mut region = Self { output, ..lifter.region };
        region.graph.output = region.output.iter().flat_map(reads).unique().collect();
        region.graph.grouping = parent.and_then(|parent| region.grouping(&parent.exec));
        Ok(Some(region))
    }

    /// The conditions that the estimator applies to a set of inner-joined leaves.
    pub(crate) fn inner_conditions(&self) -> Vec<Expr> {
        let predicates = self.graph.predicates.iter().filter(|predicate| predicate.after.is_empty());
        predicates.map(|predicate| self.conditions[predicate.id].estimated.clone()).collect()
    }

    fn grouping(&self, parent: &Exec) -> Option<Grouping> {
        let group_by = parent.downcast_ref::<AggregateExec>()?.group_expr();
        let keys = group_by.expr().iter().filter_map(|(key, _)| as_column(&self.output[as_column(key)?]));
        let mut grouping = Grouping::new(keys.collect());
        grouping.has_other_keys = grouping.keys.len() < group_by.expr().len();
        let groups: Option<f64> = grouping.keys.iter().map(|&key| self.slots[key].distinct).product();
        grouping.groups = groups.filter(|_| !grouping.has_other_keys);
        (!grouping.keys.is_empty() && !group_by.has_grouping_set()).then_some(grouping)
    }
}

struct Lifter<'a, 'e, 'p> {
    region: Region<'a>,
    /// By column id.
    fields: Vec<FieldRef>,
    estimates: &'e mut PlanEstimates<'p>,
}

impl<'a> Lifter<'a, '_, '_> {
    /// Adds a node and what lies below it, and returns its columns.
    fn add(&mut self, node: &'a Translated) -> Result<Vec<PhysicalExprRef>> {
        match join_below(node) {
            None | Some(JoinKind::FullOuter) => Ok(self.add_leaf(node)),
            Some(_) => self.expand(node),
        }
    }

    #[recursive]
    fn expand(&mut self, node: &'a Translated) -> Result<Vec<PhysicalExprRef>> {
        if let Some(join) = AnyJoin::of(&node.exec) {
            return if join.kind == JoinKind::Inner {
                self.add_inner(node, &join)
            } else {
                self.add_dependent(node, &join)
            };
        }
        let (input, first_leaf) = (&node.inputs[0], self.region.leaves.len());
        let columns = self.expand(input)?;
        if let Some(filter) = node.exec.downcast_ref::<FilterExec>() {
            for conjunct in split_conjunction(filter.predicate()) {
                let estimated = translate::expr(conjunct, &|position| input.column(position));
                let selectivity = self.estimates.selectivity(input.node, estimated).unwrap_or(1.0);
                let predicate = self.opaque(over(conjunct, &columns)?, selectivity, first_leaf);
                self.region.graph.predicates.push(predicate);
            }
            return Ok(project(columns, filter.projection().as_deref()));
        }
        let items = node.exec.downcast_ref::<ProjectionExec>().into_iter().flat_map(ProjectionExec::expr);
        items.map(|item| over(&item.expr, &columns)).collect()
    }

    fn add_inner(&mut self, node: &'a Translated, join: &AnyJoin<'_>) -> Result<Vec<PhysicalExprRef>> {
        let first_leaf = self.region.leaves.len();
        let (build, probe) = (self.add(&node.inputs[0])?, self.add(&node.inputs[1])?);
        let mut predicates = self.equalities(join, &build, &probe)?;
        let columns = join.filter_input(&build, &probe);
        for conjunct in join.filter.into_iter().flat_map(|filter| split_conjunction(filter.expression())) {
            predicates.push(self.opaque(over(conjunct, &columns)?, RESIDUAL_SELECTIVITY, first_leaf));
        }
        self.region.graph.predicates.extend(predicates);
        Ok(join.output(&build, &probe, None))
    }

    fn add_dependent(&mut self, node: &'a Translated, join: &AnyJoin<'_>) -> Result<Vec<PhysicalExprRef>> {
        let (first_leaf, keeps_build) = (self.region.leaves.len(), join.kind.keeps_right());
        let (kept, other) = (&node.inputs[usize::from(!keeps_build)], &node.inputs[usize::from(keeps_build)]);
        let kept_columns =
            if join.kind == JoinKind::FullOuter { self.add_leaf(kept) } else { self.add(kept)? };
        let other_columns = self.add_leaf(other);
        let (build, probe) =
            if keeps_build { (kept_columns, other_columns) } else { (other_columns, kept_columns) };

        let mut on = self.equalities(join, &build, &probe)?;
        if let Some(filter) = join.filter {
            let residual = over(filter.expression(), &join.filter_input(&build, &probe))?;
            on.push(self.opaque(residual, RESIDUAL_SELECTIVITY, first_leaf));
        }
        let kind = join.kind.inverted().filter(|_| keeps_build).unwrap_or(join.kind);
        let mut dependent = DependentJoin::new(kind, on);
        dependent.mark = node.mark.map(|mark| {
            // DataFusion names every mark alike.
            let field = Field::new(format!("mark_{}", self.fields.len()), DataType::Boolean, false);
            self.add_slot(field.into(), None, mark.into()).id
        });
        let rows = self.estimates.rows(node.node).zip(self.estimates.rows(kept.node));
        dependent.growth = rows.map(|(after, before)| after.rows.max(1.0) / before.rows.max(1.0));
        let mark = dependent.mark.map(|id| self.region.slots[id].expr.clone());
        self.region.graph.leaves[self.region.leaves.len() - 1].join = Some(dependent);
        Ok(join.output(&build, &probe, mark))
    }

    fn add_leaf(&mut self, node: &'a Translated) -> Vec<PhysicalExprRef> {
        let (schema, first) = (node.exec.schema(), self.fields.len());
        let columns = schema.fields().iter().zip(&node.columns);
        let columns =
            columns.map(|(field, &column)| self.add_slot(field.clone(), None, column.into())).collect_vec();
        let mut leaf = Leaf::new(self.region.leaves.len(), None, columns);
        leaf.rows = self.estimates.rows(node.node);
        leaf.distribution = Distribution::hashed(hashed_by(node))
            .rename(|key| Some(first + node.columns.iter().position(|column| column == key)?));
        self.region.graph.leaves.push(leaf);
        self.region.leaves.push(node);
        self.region.slots[first..].iter().map(|slot| slot.expr.clone()).collect()
    }

    fn add_slot(
        &mut self,
        field: FieldRef,
        computed: Option<PhysicalExprRef>,
        estimated: Expr,
    ) -> LeafColumn {
        let (id, mut name) = (self.fields.len(), field.name().clone());
        while self.region.slots.iter().any(|slot| slot.name == name) {
            name = format!("{name}_{id}");
        }
        let column = self.estimates.column(id, &estimated, field.data_type());
        let expr = computed.unwrap_or_else(|| exprs::column(&name, id));
        self.region.slots.push(Slot {
            name,
            expr,
            width: column.width,
            estimated,
            distinct: column.distinct,
        });
        self.fields.push(field);
        column
    }

    fn equalities(
        &mut self,
        join: &AnyJoin<'_>,
        build: &[PhysicalExprRef],
        probe: &[PhysicalExprRef],
    ) -> Result<Vec<Predicate>> {
        let (kind, op) = match join.null_safe {
            true => (PredicateKind::NullSafeEquality, Operator::IsNotDistinctFrom),
            false => (PredicateKind::Equality, Operator::Eq),
        };
        let equality = |(a, b): &(PhysicalExprRef, PhysicalExprRef)| {
            let (a, b) = (over(a, build)?, over(b, probe)?);
            let columns = vec![self.key(&a)?, self.key(&b)?];
            let id = self.add_condition(std::sync::Arc::new(BinaryExpr::new(a, op, b)), false);
            Ok(Predicate::new(id, columns, kind))
        };
        join.keys.iter().map(equality).collect()
    }

    /// The id of a key's operand. An expression gets one when it is first named.
    fn key(&mut self, expr: &PhysicalExprRef) -> Result<ColumnId> {
        let known = as_column(expr).or_else(|| self.region.slots.iter().position(|slot| slot.expr.eq(expr)));
        if let Some(id) = known {
            return Ok(id);
        }
        let field = Field::new(expr.to_string(), expr.data_type(&self.schema())?, true);
        let column = self.add_slot(field.into(), Some(expr.clone()), self.estimated(expr));
        self.region.graph.computed_keys.push(ComputedKey::new(column, reads(expr)));
        Ok(column.id)
    }

    /// A predicate that was written above the leaves from `first_leaf` on.
    fn opaque(&mut self, expr: PhysicalExprRef, selectivity: f64, first_leaf: usize) -> Predicate {
        let (columns, can_fail) =
            (reads(&expr).into_iter().unique().collect(), can_fail(&expr, &self.schema()));
        let mut predicate =
            Predicate::new(self.add_condition(expr, can_fail), columns, PredicateKind::Opaque(selectivity));
        if can_fail {
            predicate.after = (first_leaf..self.region.leaves.len()).collect();
        }
        predicate
    }

    fn add_condition(&mut self, expr: PhysicalExprRef, can_fail: bool) -> usize {
        self.region.conditions.push(Condition { estimated: self.estimated(&expr), expr, can_fail });
        self.region.conditions.len() - 1
    }

    fn estimated(&self, expr: &PhysicalExprRef) -> Expr {
        translate::expr(expr, &|id| Some(self.region.slots.get(id)?.estimated.clone()))
    }

    fn schema(&self) -> Schema {
        Schema::new(self.fields.clone())
    }
}

/// An expression of one of DataFusion's nodes, over the region's columns.
fn over(expr: &PhysicalExprRef, columns: &[PhysicalExprRef]) -> Result<PhysicalExprRef> {
    substitute(expr, |position| columns.get(position).cloned())
}

/// The columns that a leaf will be partitioned by, because it ends in an aggregate.
fn hashed_by(mut node: &Translated) -> Vec<planner_core::Column> {
    while node.exec.is::<ProjectionExec>() || node.exec.is::<FilterExec>() {
        node = &node.inputs[0];
    }
    let aggregate = node.exec.downcast_ref::<AggregateExec>();
    let partitioned = aggregate.filter(|aggregate| *aggregate.mode() == AggregateMode::FinalPartitioned);
    node.columns[..partitioned.map_or(0, |aggregate| aggregate.group_expr().expr().len())].to_vec()
}

//! `UNION`, `INTERSECT`, `EXCEPT` and `VALUES`.

use itertools::Itertools;
use planner_core::expr::{Comparison, Expr};
use planner_core::plan::JoinKind;
use planner_core::query::JoinSpec;
use planner_core::{Column, QueryError};
use recursive::recursive;
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::Binder;
use super::block::{Block, Duplicates, Item, Rows, point_at};
use super::query::Env;
use crate::error::{At, Result, SqlError};
use crate::parse::Locate;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    UnionAll,
    Union,
    Intersect,
    Except,
}

/// An operand with the operator before it. The first has `UNION ALL`.
#[derive(Clone, Copy)]
struct Step<'a> {
    operator: Operator,
    operand: &'a SetExpr,
}

/// The operands of a union: those up to the last `UNION DISTINCT`, and the rest.
#[derive(Default)]
struct Union {
    distinct: Vec<Block>,
    all: Vec<Block>,
}

impl Binder<'_> {
    /// As in Impala, the three operators have equal precedence and associate to the left.
    pub(super) fn set_operation(&mut self, body: &SetExpr, env: Env) -> Result<Block> {
        let steps = steps(body)?;
        let mut runs = steps.chunk_by(|a, b| a.operator.is_union() == b.operator.is_union());
        let first = self.union_operands(Union::default(), runs.next().unwrap_or_default(), env)?;
        runs.try_fold(self.union(first, body)?, |left, run| {
            if !run[0].operator.is_union() {
                return self.intersect_or_except(left, run, env);
            }
            let operands = self.union_operands(Union { distinct: Vec::new(), all: vec![left] }, run, env)?;
            self.union(operands, body)
        })
    }

    /// Adds a run of operands. A union in parentheses is taken apart where that keeps the meaning.
    #[recursive]
    fn union_operands(&mut self, mut union: Union, run: &[Step], env: Env) -> Result<Union> {
        let distinct_count =
            run.iter().rposition(|step| step.operator == Operator::Union).map_or(0, |last| last + 1);
        for (position, &Step { operand, .. }) in run.iter().enumerate() {
            let mut nested = match nested_union(operand)?.filter(|_| run.len() > 1) {
                Some(steps) => self.union_operands(Union::default(), &steps, env)?,
                None => Union { distinct: Vec::new(), all: vec![self.body(operand, env)?] },
            };
            if let Some((first, added)) = union.first().zip(nested.first()) {
                check_widths(first, added, operand)?;
            }
            if position < distinct_count {
                union.distinct.extend(union.all.drain(..).chain(nested.distinct).chain(nested.all));
                continue;
            }
            if !nested.distinct.is_empty() {
                union.all.push(self.unite(nested.distinct, Operator::Union, operand)?);
            }
            union.all.append(&mut nested.all);
        }
        Ok(union)
    }

    /// The `DISTINCT` operands become the last input of the others' union, but still name the columns.
    fn union(&mut self, Union { distinct, mut all }: Union, place: &SetExpr) -> Result<Block> {
        let names = distinct.first().map(|first| first.items.clone());
        if !distinct.is_empty() {
            all.push(self.unite(distinct, Operator::Union, place)?);
        }
        let mut block = match all.into_iter().exactly_one() {
            Ok(only) => only,
            Err(all) => self.unite(all.collect(), Operator::UnionAll, place)?,
        };
        block
            .items
            .iter_mut()
            .zip(names.into_iter().flatten())
            .for_each(|(item, first)| item.name = first.name);
        Ok(block)
    }

    fn unite(&mut self, operands: Vec<Block>, operator: Operator, place: &SetExpr) -> Result<Block> {
        let mut items = operands.first().map_or_else(Vec::new, |first| first.items.clone());
        let operands = operands.into_iter().map(|block| self.project(block.relation, &block.items)).collect();
        let relation = self.builder.union(operands, operator == Operator::Union).at(place)?;
        point_at(&mut items, self.builder.columns_of(&relation));
        Ok(Block { relation, items, rows: Rows::Any, duplicates: Duplicates::Possible, correlation: None })
    }

    /// Joins each operand to the first, on all columns. As in Impala, two `SELECT DISTINCT`s in a row make an
    /// `INTERSECT` an inner join.
    fn intersect_or_except(&mut self, mut first: Block, run: &[Step], env: Env) -> Result<Block> {
        if first.duplicates == Duplicates::Removable {
            first = self.distinct(first, &mut []);
        }
        let operands: Vec<Block> = run.iter().map(|step| self.body(step.operand, env)).try_collect()?;
        operands.iter().zip(run).try_for_each(|(block, step)| check_widths(&first, block, step.operand))?;
        let (mut relation, columns) = self.project(first.relation, &first.items);
        let mut previous = first.duplicates;
        for (block, &Step { operator, operand: place }) in operands.into_iter().zip(run) {
            let kind = match (operator, previous, block.duplicates) {
                (Operator::Except, ..) => JoinKind::LeftAnti,
                (_, Duplicates::Removed, Duplicates::Removed) => JoinKind::Inner,
                _ => JoinKind::LeftSemi,
            };
            previous = block.duplicates;
            let (right, right_columns) = self.project(block.relation, &block.items);
            let spec = on_all_columns(kind, &columns, &right_columns).at(place)?;
            relation = self.builder.join(relation, right, spec).at(place)?;
        }
        point_at(&mut first.items, columns);
        let block = Block { relation, rows: Rows::Any, duplicates: Duplicates::Impossible, ..first };
        Ok(if first.duplicates == Duplicates::Possible { self.distinct(block, &mut []) } else { block })
    }

    pub(super) fn values(&mut self, values: &ast::Values, place: &SetExpr) -> Result<Block> {
        let mut union = Union::default();
        for row in &values.rows {
            let item = |value| self.constant(value, "VALUES").map(Item::unnamed);
            let items = row.iter().map(item).collect::<Result<_>>()?;
            let block = Block::plain(self.builder.single_row(), Rows::One, items);
            union.first().map_or(Ok(()), |first| check_widths(first, &block, &&row[..]))?;
            union.all.push(block);
        }
        self.union(union, place)
    }
}

impl Operator {
    fn is_union(self) -> bool {
        matches!(self, Self::UnionAll | Self::Union)
    }
}

impl Union {
    fn first(&self) -> Option<&Block> {
        self.distinct.first().or(self.all.first())
    }
}

fn on_all_columns(
    kind: JoinKind,
    left: &[Column],
    right: &[Column],
) -> std::result::Result<JoinSpec, QueryError> {
    left.iter().zip(right).try_fold(JoinSpec::new(kind), |spec, (&left, &right)| {
        Ok(spec.on(Expr::from(left).compare(Comparison::NotDistinct, right)?))
    })
}

fn check_widths(first: &Block, other: &Block, place: &impl Locate) -> Result<()> {
    let (wanted, found) = (first.items.len(), other.items.len());
    if wanted == found {
        return Ok(());
    }
    let error = SqlError::new(format!("this operand has {found} columns, but the first has {wanted}"), place);
    Err(error.help("select the same number of columns in each"))
}

/// The operands in written order, whatever precedence sqlparser gave their operators.
fn steps(body: &SetExpr) -> Result<Vec<Step<'_>>> {
    let (mut steps, mut pending) = (Vec::new(), vec![(Operator::UnionAll, body)]);
    while let Some((before, body)) = pending.pop() {
        let SetExpr::SetOperation { left, op, set_quantifier, right } = body else {
            steps.push(Step { operator: before, operand: body });
            continue;
        };
        let operator = match (op, set_quantifier) {
            (SetOperator::Union, SetQuantifier::All) => Operator::UnionAll,
            (SetOperator::Union, SetQuantifier::None | SetQuantifier::Distinct) => Operator::Union,
            (SetOperator::Intersect, SetQuantifier::None | SetQuantifier::Distinct) => Operator::Intersect,
            (_, SetQuantifier::None | SetQuantifier::Distinct) => Operator::Except,
            _ => return Err(SqlError::unsupported(&format!("{op} {set_quantifier}"), &&**right)),
        };
        pending.extend([(operator, &**right), (before, &**left)]);
    }
    Ok(steps)
}

/// The operands of `(a UNION b)`, if the parentheses hold nothing but unions.
fn nested_union(mut operand: &SetExpr) -> Result<Option<Vec<Step<'_>>>> {
    while let SetExpr::Query(query) = operand
        && let ast::Query { with: None, order_by: None, limit_clause: None, fetch: None, body, .. } = &**query
    {
        operand = body;
    }
    let steps = steps(operand)?;
    Ok((steps.len() > 1 && steps.iter().all(|step| step.operator.is_union())).then_some(steps))
}

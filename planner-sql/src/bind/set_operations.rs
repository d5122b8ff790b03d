//! `UNION`, `INTERSECT`, `EXCEPT` and `VALUES`.

use itertools::Itertools;
use planner_core::expr::{Comparison, Expr};
use planner_core::internal::same_name;
use planner_core::plan::JoinKind;
use planner_core::query::JoinSpec;
use planner_core::{Columns, DataType, Origin, Value};
use recursive::recursive;
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::Binder;
use super::block::{Block, Duplicates, Item, Rows, point_at};
use super::context::Context;
use super::query::Env;
use super::scope::Scope;
use super::spelled::coerced;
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
    /// Whether its columns are matched by name.
    by_name: bool,
}

/// The operands of a union: those up to the last `UNION DISTINCT`, and the rest.
#[derive(Default)]
struct Union {
    distinct: Vec<Block>,
    all: Vec<Block>,
}

impl Binder<'_> {
    pub(super) fn set_operation(&mut self, body: &SetExpr, env: Env) -> Result<Block> {
        let steps = self.steps(body)?;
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
        for (position, &Step { operand, by_name, .. }) in run.iter().enumerate() {
            let mut nested = match self.nested_union(operand)?.filter(|_| run.len() > 1) {
                Some(steps) => self.union_operands(Union::default(), &steps, env)?,
                None => Union { distinct: Vec::new(), all: vec![self.body(operand, env)?] },
            };
            if by_name {
                align_by_name(&mut union, &mut nested);
            }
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
            .for_each(|(item, first)| (item.name, item.typed) = (first.name, first.typed));
        Ok(block)
    }

    fn unite(&mut self, mut operands: Vec<Block>, operator: Operator, place: &SetExpr) -> Result<Block> {
        for position in 0..operands.first().map_or(0, |first| first.items.len()) {
            let mut types = operands
                .iter()
                .filter_map(|block| block.items.get(position))
                .map(|item| item.value.data_type());
            if !self.rules().is_modelled && types.try_fold(DataType::Null, DataType::common).is_none() {
                for item in operands.iter_mut().filter_map(|block| block.items.get_mut(position)) {
                    item.value = coerced(item.value.clone(), DataType::Unknown).at(place)?;
                }
            }
        }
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
        // The result has the common type of the operands, where a join's has that of the first. Our types of what an
        // engine computes are guesses, but for text.
        let has_type_of = |(a, b): (&Item, &Item)| {
            let is_certain = |it: &Expr| it.data_type().is_text() || is_stored(it, self.builder.columns());
            a.value.data_type().common(b.value.data_type()) == Some(a.value.data_type())
                && is_certain(&a.value)
                && is_certain(&b.value)
        };
        if !self.rules().is_modelled
            && !operands.iter().all(|block| first.items.iter().zip(&block.items).all(has_type_of))
        {
            self.approximate("an INTERSECT or EXCEPT of different types");
        }
        let (mut relation, columns) = self.project(first.relation, &first.items);
        let mut previous = first.duplicates;
        for (block, &Step { operator, operand: place, .. }) in operands.into_iter().zip(run) {
            let kind = match (operator, previous, block.duplicates) {
                (Operator::Except, ..) => JoinKind::LeftAnti,
                (_, Duplicates::Removed, Duplicates::Removed) => JoinKind::Inner,
                _ => JoinKind::LeftSemi,
            };
            previous = block.duplicates;
            let (right, right_columns) = self.project(block.relation, &block.items);
            let (scope, mut spec) = (Scope::default(), JoinSpec::new(kind));
            let context = Context::new(self, &scope, env, 0);
            for (&left, right) in columns.iter().zip(right_columns) {
                spec =
                    spec.on(context.compare(left.into(), Comparison::NotDistinct, right.into()).at(place)?);
            }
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
            let mut items: Vec<Item> = row.iter().map(item).collect::<Result<_>>()?;
            if let Some((stem, first)) = self.rules().values_columns {
                for (number, item) in (first..).zip(&mut items) {
                    (item.name, item.typed) = (format!("{stem}{number}"), format!("{stem}{number}"));
                }
            }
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

/// Gives all operands the columns of any, in the order of their first mention. A missing one is NULL.
fn align_by_name(union: &mut Union, added: &mut Union) {
    let mut all = union.first().map_or_else(Vec::new, |first| first.items.clone());
    let known = all.len();
    for item in added.first().into_iter().flat_map(|first| &first.items) {
        if !all.iter().any(|it| same_name(&it.name, &item.name)) {
            all.push(item.clone());
        }
    }
    let names = added
        .first()
        .map_or_else(Vec::new, |first| first.items.iter().map(|item| item.name.clone()).collect());
    let null = |item: &Item| Item { value: Expr::literal(Value::Null), ..item.clone() };
    for block in union.distinct.iter_mut().chain(&mut union.all) {
        block.items.extend(all[known..].iter().map(null));
    }
    for block in added.distinct.iter_mut().chain(&mut added.all) {
        let own = |item: &Item| {
            block.items.get(names.iter().position(|name| same_name(name, &item.name))?).cloned()
        };
        block.items = all.iter().map(|item| own(item).unwrap_or_else(|| null(item))).collect();
    }
}

/// Whether a value is a table's column, under whatever names.
fn is_stored<'a>(mut value: &'a Expr, columns: &'a Columns) -> bool {
    loop {
        match value.as_column().map(|column| columns.origin(column)) {
            Some(Origin::View(source) | Origin::Key(source)) => value = source,
            origin => return matches!(origin, Some(Origin::Stored(..))),
        }
    }
}

fn check_widths(first: &Block, other: &Block, place: &impl Locate) -> Result<()> {
    let (wanted, found) = (first.items.len(), other.items.len());
    if wanted == found {
        return Ok(());
    }
    let error = SqlError::new(format!("this operand has {found} columns, but the first has {wanted}"), place);
    Err(error.help("select the same number of columns in each"))
}

impl Binder<'_> {
    /// The operands in written order. In Impala the three operators have equal precedence, whatever sqlparser gave them.
    fn steps<'q>(&mut self, body: &'q SetExpr) -> Result<Vec<Step<'q>>> {
        let (mut steps, mut pending) =
            (Vec::new(), vec![Step { operator: Operator::UnionAll, operand: body, by_name: false }]);
        while let Some(step) = pending.pop() {
            let SetExpr::SetOperation { left, op, set_quantifier, right } = step.operand else {
                steps.push(step);
                continue;
            };
            if !steps.is_empty() {
                self.differs("`a UNION b INTERSECT c`", |rules| rules.intersect_binds_first);
                if self.rules().intersect_binds_first {
                    steps.push(step);
                    continue;
                }
            }
            use SetQuantifier::{All, AllByName, ByName, DistinctByName};
            let operator = match (op, set_quantifier) {
                (SetOperator::Union, All | AllByName) => Operator::UnionAll,
                (SetOperator::Union, _) => Operator::Union,
                (SetOperator::Intersect, _) => Operator::Intersect,
                _ => Operator::Except,
            };
            if !operator.is_union()
                && !matches!(set_quantifier, SetQuantifier::None | SetQuantifier::Distinct)
            {
                let what = format!("{op} {set_quantifier}");
                self.tolerate(SqlError::unsupported(&what, &&**right), &what)?;
            }
            let by_name = matches!(set_quantifier, AllByName | ByName | DistinctByName);
            pending.extend([Step { operator, operand: right, by_name }, Step { operand: left, ..step }]);
        }
        Ok(steps)
    }

    /// The operands of `(a UNION b)`, if the parentheses hold nothing but unions.
    fn nested_union<'q>(&mut self, mut operand: &'q SetExpr) -> Result<Option<Vec<Step<'q>>>> {
        while let SetExpr::Query(query) = operand
            && let ast::Query { with: None, order_by: None, limit_clause: None, fetch: None, body, .. } =
                &**query
        {
            operand = body;
        }
        let steps = self.steps(operand)?;
        Ok((steps.len() > 1 && steps.iter().all(|step| step.operator.is_union())).then_some(steps))
    }
}

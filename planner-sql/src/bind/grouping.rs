//! `GROUP BY`, with `ROLLUP`, `CUBE` and `GROUPING SETS`, and the expressions that stand above it.

use std::ops::Range;

use itertools::Itertools;
use planner_core::expr::{Effect, Expr};
use planner_core::internal::same_name;
use planner_core::plan::WarningCode;
use planner_core::query::{QueryBuilder, Relation};
use planner_core::{Column, Limit, Named};
use sqlparser::ast::{self, GroupByExpr, GroupByWithModifier};

use super::clause::Clause;
use super::context::{Context, Found, first_column, reads};
use super::definitions::Definitions;
use super::names::NameIndex;
use super::select_list::{Reference, UnboundItem};
use crate::error::{At, Result, SqlError};
use crate::parse::Locate;

/// Sets of keys, by position.
type Sets = Vec<Vec<usize>>;

/// A bound `GROUP BY`.
#[derive(Default)]
pub(super) struct Grouping {
    pub(super) keys: Definitions<Expr>,
    /// Empty without `GROUP BY`; one set for a plain one.
    pub(super) sets: Sets,
    /// The first column used outside both the keys and the aggregates: an error if the block aggregates.
    pub(super) stray: Option<(Column, Range<usize>)>,
}

/// The select list, as `GROUP BY` can refer to it.
struct Items<'a> {
    list: &'a [UnboundItem<'a>],
    names: NameIndex,
}

impl Context<'_, '_> {
    pub(super) fn group_by(&mut self, select: &ast::Select, list: &[UnboundItem]) -> Result<()> {
        let GroupByExpr::Expressions(elements, modifiers) = &select.group_by else {
            return self.group_by_all(list);
        };
        if elements.is_empty() {
            return Ok(());
        }
        let items = &Items { list, names: list.iter().map(|it| &*it.item.name).collect() };
        let place = &&elements[..];
        let mut sets = vec![Vec::new()];
        for element in elements {
            let factor = self.sets_of(element, items)?;
            Limit::GROUPING_SETS.check(sets.len() * factor.len()).at(element)?;
            match &factor[..] {
                [only] => sets.iter_mut().for_each(|set| set.extend(only)),
                _ => {
                    sets = sets.iter().cartesian_product(&factor).map(|(a, b)| [&a[..], b].concat()).collect()
                }
            }
        }
        let each_key = || sets.iter().flatten().map(|&key| vec![key]).collect_vec();
        let sets = match &modifiers[..] {
            [] => sets,
            [GroupByWithModifier::Rollup] if sets.len() == 1 => rollup(&each_key(), place)?,
            [GroupByWithModifier::Cube] if sets.len() == 1 => cube(&each_key(), place)?,
            [GroupByWithModifier::GroupingSets(listed)] => self.sets_of(listed, items)?,
            _ => return Err(SqlError::unsupported("this modifier of GROUP BY", place)),
        };
        self.found.grouping.sets =
            sets.into_iter().map(|set| set.into_iter().sorted().dedup().collect()).collect();
        Ok(())
    }

    /// The keys are the items that can be keys.
    fn group_by_all(&mut self, list: &[UnboundItem]) -> Result<()> {
        for item in list {
            let value = self.within(Clause::Other("GROUP BY"), |context| context.ungrouped_value(item));
            let Some(value) = value.ok().filter(|value| !value.is_constant()) else { continue };
            if value.effect() == Effect::Unknown {
                self.binder.approximate("an unknown function under GROUP BY ALL");
            }
            self.found.grouping.keys.position(value, |value| self.binder.builder.define_key("", value));
        }
        let count = self.found.grouping.keys.list.len();
        self.found.grouping.sets.extend((count > 0).then(|| (0..count).collect()));
        Ok(())
    }

    fn sets_of(&mut self, element: &ast::Expr, items: &Items) -> Result<Sets> {
        let mut keys =
            |list: &[ast::Expr]| list.iter().map(|key| self.key(key, items)).collect::<Result<Vec<_>>>();
        let mut groups =
            |lists: &[Vec<ast::Expr>]| lists.iter().map(|list| keys(list)).collect::<Result<Sets>>();
        match element {
            ast::Expr::Rollup(lists) => rollup(&groups(lists)?, element),
            ast::Expr::Cube(lists) => cube(&groups(lists)?, element),
            ast::Expr::GroupingSets(lists) => groups(lists),
            ast::Expr::Tuple(list) => Ok(vec![keys(list)?]),
            key => Ok(vec![keys(std::slice::from_ref(key))?]),
        }
    }

    /// Defines a key and returns its position.
    fn key(&mut self, key: &ast::Expr, items: &Items) -> Result<usize> {
        let value = self.within(Clause::Other("GROUP BY"), |context| context.key_value(key, items))?;
        Ok(self.found.grouping.keys.position(value, |value| self.binder.builder.define_key("", value)))
    }

    /// In Impala an alias wins over a column of the same name, and elsewhere the column does.
    fn key_value(&mut self, key: &ast::Expr, items: &Items) -> Result<Expr> {
        let name = match Reference::of(key, items.list.len(), self.binder.rules())? {
            Some(Reference::Position(position)) => return self.ungrouped_value(&items.list[position]),
            Some(Reference::Name(name)) => name,
            None => return self.expr(key),
        };
        let path = std::slice::from_ref(&name);
        let candidates = items.names.candidates(&name.value).map(|position| &items.list[position]);
        let is_column = !self.binder.rules().groups_by_alias_first
            && matches!(self.scope.find(path, self.binder.builder.columns()), Ok(Some(_)));
        let Ok(item) =
            candidates.filter(|it| !is_column && same_name(&it.item.name, &name.value)).exactly_one()
        else {
            return self.column(path);
        };
        let value = match self.ungrouped_value(item) {
            Ok(value) => value,
            Err(error) => return self.column(path).map_err(|_| error),
        };
        if matches!(self.scope.find(path, self.binder.builder.columns()), Ok(Some(column)) if column != value)
        {
            let name = &name.value;
            let message = format!(
                "`GROUP BY {name}` is read as the select item, as in Impala; \
                 for the column, put its table's name before it"
            );
            self.binder.warn(WarningCode::Ignored, message);
            self.binder.differs(&format!("`GROUP BY {name}`"), |rules| rules.groups_by_alias_first);
        }
        Ok(value)
    }

    /// Binds an expression that is evaluated after the aggregation, if there is one.
    pub(super) fn grouped(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let value = self.expr(expr)?;
        Ok(self.regroup(&value, expr))
    }

    /// Puts the keys' columns in place of their expressions, in a clause that follows the aggregation.
    pub(super) fn regroup(&mut self, value: &Expr, place: &impl Locate) -> Expr {
        if !self.clause.follows_aggregation() {
            return value.clone();
        }
        let value = over_keys(value, &self.found.grouping.keys);
        if self.found.grouping.stray.is_none() {
            self.found.grouping.stray = self.first_input(&value).map(|column| (column, place.locate()));
        }
        value
    }

    /// Whether the current clause stands above an aggregation, none of whose keys reads this value of `FROM`.
    pub(super) fn is_aggregated_away(&self, value: &Expr) -> bool {
        let is_read_by = |key: &Named<Expr>| reads(value, |ours| reads(&key.value, |theirs| theirs == ours));
        self.clause.follows_aggregation()
            && !self.items.is_empty()
            && self.found.aggregates_rows()
            && self.found.grouping.keys.get(value).is_none()
            && !self.found.grouping.keys.list.iter().any(is_read_by)
    }

    /// The first column of `FROM` that an expression reads.
    pub(super) fn first_input(&self, value: &Expr) -> Option<Column> {
        first_column(value, |column| self.inputs.contains(&column.index()))
    }
}

/// An expression over the columns of these keys. A constant key stands only for a whole expression.
pub(super) fn over_keys(value: &Expr, keys: &Definitions<Expr>) -> Expr {
    if keys.list.is_empty() {
        return value.clone();
    }
    let key_of = |part: &Expr| keys.get(part).map(Expr::from);
    key_of(value)
        .unwrap_or_else(|| value.replace(&mut |part| if part.is_constant() { None } else { key_of(part) }))
}

impl Found {
    pub(super) fn aggregates_rows(&self) -> bool {
        !self.grouping.sets.is_empty() || !self.aggregates.list.is_empty()
    }

    pub(super) fn check_grouped(&self, builder: &QueryBuilder) -> Result<()> {
        let Some((column, place)) = &self.grouping.stray else { return Ok(()) };
        let name = builder.columns().name(*column);
        let error = SqlError::new(format!("column `{name}` is neither grouped nor aggregated"), place);
        Err(error.help("group by it, or put it in an aggregate function such as max()"))
    }

    /// Adds the aggregation.
    pub(super) fn aggregate(
        &mut self,
        builder: &mut QueryBuilder,
        input: Relation,
        place: &impl Locate,
    ) -> Result<Relation> {
        self.check_grouped(builder)?;
        let Grouping { keys, sets, .. } = std::mem::take(&mut self.grouping);
        let calls = std::mem::take(&mut self.aggregates).list;
        match &sets[..] {
            [] => Ok(builder.aggregate(input, keys.list, calls)),
            [only] if only.len() == keys.list.len() && !calls.iter().any(|call| call.value.is_grouping()) => {
                Ok(builder.aggregate(input, keys.list, calls))
            }
            _ => builder.aggregate_sets(input, keys.list, calls, sets).at(place),
        }
    }
}

fn rollup(groups: &[Vec<usize>], place: &impl Locate) -> Result<Sets> {
    Limit::GROUPING_SETS.check(groups.len() + 1).at(place)?;
    Ok((0..=groups.len()).rev().map(|length| groups[..length].concat()).collect())
}

fn cube(groups: &[Vec<usize>], place: &impl Locate) -> Result<Sets> {
    let count = 2usize.saturating_pow(groups.len().try_into().unwrap_or(u32::MAX));
    Limit::GROUPING_SETS.check(count).at(place)?;
    let set = |mask: usize| {
        let chosen = groups.iter().enumerate().filter(move |(bit, _)| mask >> bit & 1 == 1);
        chosen.flat_map(|(_, group)| group.iter().copied()).collect()
    };
    Ok((0..count).rev().map(set).collect())
}

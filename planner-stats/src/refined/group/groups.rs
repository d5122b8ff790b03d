//! How many different combinations some expressions have in a relation.

use std::rc::Rc;

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::Expr;
use recursive::recursive;
use rustc_hash::FxHashMap;

use crate::refined::Context;
use crate::refined::rows::part::{Maker, Part};
use crate::refined::rows::relation::Relation;
use crate::refined::rows::scope::Scope;
use crate::refined::shares::chance::{chance_to_stay, occupied};

/// The groups of a union are bounded by those of its operands, if it has at most so many.
const MOST_OPERANDS: usize = 16;

/// Some of the keys: the columns that they read, and their combinations.
struct Factor {
    columns: Vec<Column>,
    groups: f64,
}

/// The product of the keys' distinct values, except that keys which one row of a part fixes, such as a
/// customer's name and the city of that customer's address, have at most one combination for each such row.
#[recursive]
pub(crate) fn groups(context: Context<'_>, relation: &Relation, keys: &[Expr]) -> f64 {
    let scope = Scope::new(context, [relation]);
    let class_of: FxHashMap<usize, &[Column]> = relation
        .equal
        .iter()
        .flat_map(|class| class.iter().map(|column| (column.index(), &**class)))
        .collect();
    let representative = |key: &&Expr| match key.as_column().and_then(|column| class_of.get(&column.index()))
    {
        Some(class) => class[0].into(),
        None => Expr::clone(key),
    };
    let keys = keys.iter().filter(|key| !key.is_constant()).unique_by(representative);
    let keys =
        keys.map(|key| (key, Factor { columns: scope.underlying(key), groups: scope.values(key).groups() }));
    let only_part =
        |factor: &Factor| factor.columns.iter().map(|&c| relation.part_of(c)).dedup().exactly_one().ok()?;

    let mut factors = Vec::new();
    for (part, keys) in
        &keys.sorted_by_key(|(_, factor)| only_part(factor)).chunk_by(|(_, factor)| only_part(factor))
    {
        match part {
            Some(part) => factors.push(within_part(context, &relation.parts[part], keys.collect())),
            None => factors.extend(keys.map(|(_, factor)| factor)),
        }
    }
    if !factors.is_empty() {
        let parts_with = |index: usize| {
            let class = class_of.get(&index).copied().unwrap_or_default();
            class.iter().filter_map(|&column| relation.part_of(column)).collect_vec()
        };
        let fixes = references(relation, parts_with);
        let by_size = (0..relation.parts.len())
            .sorted_by(|&a, &b| relation.parts[a].alive.total_cmp(&relation.parts[b].alive));
        for part in by_size {
            let fixed = reachable(&fixes, part);
            let is_fixed = |&column: &Column| {
                relation.part_of(column).into_iter().chain(parts_with(column.index())).any(|p| fixed[p])
            };
            let inside = factors.extract_if(.., |factor| factor.columns.iter().all(is_fixed)).collect_vec();
            let part = &relation.parts[part];
            let rows = clusters(part, &inside).unwrap_or(part.alive) + part.padded.ceil();
            factors.extend((!inside.is_empty()).then(|| combined(inside, rows)));
        }
    }
    combined(factors, relation.rows).groups.max(relation.rows.min(1.0))
}

/// The clusters that are left of a table, if the keys cannot tell a cluster's rows apart.
///
/// The lines of one receipt have the same day, shop and customer, so conditions on those keep or drop whole
/// receipts. The sign is that sampled rows which agree on the widest key agree on all else that is used.
fn clusters(part: &Part, keys: &[Factor]) -> Option<f64> {
    const BY_CHANCE: f64 = 1e-4;
    let (stored, span) = part.source.table().filter(|_| part.selection.picked.is_none())?;
    let own = keys.iter().flat_map(|key| &key.columns).copied().filter(|&column| part.source.has(column));
    let distinct = |position: usize| stored.table.columns[position].ndv.unwrap_or(0);
    let widest =
        own.clone().map(|column| column.index() - span.start).max_by_key(|&position| distinct(position))?;
    let used = own.chain(part.narrowed_columns()).map(|column| column.index() - span.start);
    let used = used.filter(|&position| position != widest).sorted_unstable().dedup().collect_vec();
    let sample =
        stored.sample.as_ref().filter(|sample| !used.is_empty() && distinct(widest) > sample.len as u64)?;
    let pairs = sample.pairs(widest)?;
    let mut by_chance = 1.0;
    for position in used {
        let values = sample.column(position)?;
        for (a, b) in
            pairs.iter().map(|&(a, b)| (&values[a], &values[b])).filter(|(a, b)| !a.is_null() && !b.is_null())
        {
            by_chance *= (a == b).then(|| stored.distribution(position).concentration())?;
        }
    }
    (by_chance < BY_CHANCE).then(|| (distinct(widest) as f64 * part.alive / part.source.rows).min(part.alive))
}

/// Independent factors in so many rows.
fn combined(factors: Vec<Factor>, rows: f64) -> Factor {
    let product = factors.iter().map(|factor| factor.groups).product::<f64>().min(f64::MAX);
    let largest = factors.iter().map(|factor| factor.groups).fold(1.0, f64::max);
    let groups = occupied(product, rows).max(largest).min(rows.max(1.0));
    Factor { columns: factors.into_iter().flat_map(|factor| factor.columns).collect(), groups }
}

fn within_part(context: Context<'_>, part: &Part, keys: Vec<(&Expr, Factor)>) -> Factor {
    let columns: Vec<Column> = keys.iter().filter_map(|(key, _)| key.as_column()).collect();
    let are_all_columns = columns.len() == keys.len();
    let largest = keys.iter().map(|(_, factor)| factor.groups).fold(1.0, f64::max);
    let mut all =
        combined(keys.into_iter().map(|(_, factor)| factor).collect(), part.alive + part.padded.ceil());
    let is_grouped_by = |&index: &usize| columns.iter().any(|column| column.index() == index);
    if columns.len() > 1 && part.source.keys.iter().any(|key| key.iter().all(is_grouped_by)) {
        all.groups = all.groups.max(part.alive);
    } else if are_all_columns && all.groups > largest * 1.1 {
        let known = match (&part.source.maker, &part.source.inputs[..]) {
            (Maker::Table(stored, span), _) => {
                stored.combinations(&columns.iter().map(|column| column.index() - span.start).collect_vec())
            }
            (Maker::Groups(aggregation), [input]) => {
                let value = |&column: &Column| {
                    Some(aggregation.keys.iter().find(|key| key.column == column)?.value.clone())
                };
                columns
                    .iter()
                    .map(value)
                    .collect::<Option<Vec<Expr>>>()
                    .map(|keys| groups(context, input, &keys))
            }
            (Maker::Union(union), inputs) if inputs.len() <= MOST_OPERANDS => {
                let positions = columns
                    .iter()
                    .filter_map(|column| union.columns.iter().position(|own| own == column))
                    .collect_vec();
                let in_operand = |(input, exprs): (&Rc<Relation>, &Vec<Expr>)| {
                    groups(
                        context,
                        input,
                        &positions.iter().filter_map(|&position| exprs.get(position).cloned()).collect_vec(),
                    )
                };
                Some(
                    inputs.iter().zip(&union.operands).map(in_operand).sum::<f64>()
                        + union.constants.len() as f64,
                )
            }
            _ => None,
        };
        let left =
            |known: f64| known * chance_to_stay(part.source.rows / known, part.alive / part.source.rows);
        all.groups = known.map_or(all.groups, |known| left(known).max(largest).min(all.groups));
    }
    all
}

/// For each part, the parts whose key it holds, so that a row of it goes with one row of theirs.
fn references(relation: &Relation, parts_with: impl Fn(usize) -> Vec<usize>) -> Vec<Vec<usize>> {
    let mut fixes = vec![Vec::new(); relation.parts.len()];
    for (target, part) in relation.parts.iter().enumerate() {
        for key in &part.source.keys {
            let holders = key.iter().map(|&index| parts_with(index)).reduce(|mut holders, others| {
                holders.retain(|holder| others.contains(holder));
                holders
            });
            holders.into_iter().flatten().for_each(|holder| fixes[holder].push(target));
        }
    }
    fixes
}

fn reachable(edges: &[Vec<usize>], start: usize) -> Vec<bool> {
    let (mut seen, mut pending) = (vec![false; edges.len()], vec![start]);
    while let Some(next) = pending.pop() {
        if !std::mem::replace(&mut seen[next], true) {
            pending.extend(&edges[next]);
        }
    }
    seen
}

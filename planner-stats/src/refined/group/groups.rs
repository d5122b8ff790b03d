//! The number of groups: the distinct combinations that some expressions have in a relation.

use std::rc::Rc;

use itertools::Itertools;
use planner_core::Column;
use planner_core::expr::Expr;
use recursive::recursive;
use rustc_hash::FxHashMap;

use crate::refined::Context;
use crate::refined::math::{expected_distinct, survival_probability};
use crate::refined::relation::Relation;
use crate::refined::relation::scope::Scope;
use crate::refined::relation::tuple::{SourceKind, Tuple};

/// The groups of a union are bounded by those of its operands, if it has at most so many.
const MAX_OPERANDS: usize = 16;

/// Some of the keys: the columns that they read, and their combinations.
struct Factor {
    columns: Vec<Column>,
    groups: f64,
}

/// The product of the keys' NDVs, capped by functional dependencies.
///
/// In `GROUP BY c_name, ca_city` over customers joined to their addresses, a customer determines both keys. So there
/// are at most as many groups as surviving customers.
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
    let only_tuple =
        |factor: &Factor| factor.columns.iter().map(|&c| relation.tuple_of(c)).dedup().exactly_one().ok()?;

    let mut factors = Vec::new();
    for (tuple, keys) in
        &keys.sorted_by_key(|(_, factor)| only_tuple(factor)).chunk_by(|(_, factor)| only_tuple(factor))
    {
        match tuple {
            Some(tuple) => factors.push(within_tuple(context, &relation.tuples[tuple], keys.collect())),
            None => factors.extend(keys.map(|(_, factor)| factor)),
        }
    }
    if !factors.is_empty() {
        let tuples_with = |index: usize| {
            let class = class_of.get(&index).copied().unwrap_or_default();
            class.iter().filter_map(|&column| relation.tuple_of(column)).collect_vec()
        };
        let determines = functional_dependencies(relation, tuples_with);
        let by_size = (0..relation.tuples.len())
            .sorted_by(|&a, &b| relation.tuples[a].surviving.total_cmp(&relation.tuples[b].surviving));
        for tuple in by_size {
            let determined = reachable(&determines, tuple);
            let is_determined = |&column: &Column| {
                relation
                    .tuple_of(column)
                    .into_iter()
                    .chain(tuples_with(column.index()))
                    .any(|p| determined[p])
            };
            let inside =
                factors.extract_if(.., |factor| factor.columns.iter().all(is_determined)).collect_vec();
            let tuple = &relation.tuples[tuple];
            let rows = clusters(tuple, &inside).unwrap_or(tuple.surviving) + tuple.null_extended.ceil();
            factors.extend((!inside.is_empty()).then(|| combined(inside, rows)));
        }
    }
    combined(factors, relation.rows).groups.max(relation.rows.min(1.0))
}

/// The clusters that are left of a table: its rows that agree in all columns that keys and joins read.
///
/// The lines of one receipt have the same day and customer. So a join with some days keeps or drops whole receipts,
/// and there are no more customers than receipts.
fn clusters(tuple: &Tuple, keys: &[Factor]) -> Option<f64> {
    let (stats, span) = tuple.source.table().filter(|_| tuple.selection.uniform_rows.is_none())?;
    let own = keys.iter().flat_map(|key| &key.columns).copied().filter(|&column| tuple.source.has(column));
    let used = own.chain(tuple.restricted_columns()).map(|column| column.index() - span.start);
    let used = Some(used.sorted_unstable().dedup().collect_vec()).filter(|used| used.len() > 1)?;
    Some(stats.combinations(&used)? * tuple.surviving / tuple.source.rows)
}

/// Independent factors in so many rows.
fn combined(factors: Vec<Factor>, rows: f64) -> Factor {
    let product = factors.iter().map(|factor| factor.groups).product::<f64>().min(f64::MAX);
    let largest = factors.iter().map(|factor| factor.groups).fold(1.0, f64::max);
    let groups = expected_distinct(product, rows).max(largest).min(rows.max(1.0));
    Factor { columns: factors.into_iter().flat_map(|factor| factor.columns).collect(), groups }
}

fn within_tuple(context: Context<'_>, tuple: &Tuple, keys: Vec<(&Expr, Factor)>) -> Factor {
    let columns: Vec<Column> = keys.iter().filter_map(|(key, _)| key.as_column()).collect();
    let are_all_columns = columns.len() == keys.len();
    let largest = keys.iter().map(|(_, factor)| factor.groups).fold(1.0, f64::max);
    let mut all = combined(
        keys.into_iter().map(|(_, factor)| factor).collect(),
        tuple.surviving + tuple.null_extended.ceil(),
    );
    let is_grouped_by = |&index: &usize| columns.iter().any(|column| column.index() == index);
    if columns.len() > 1 && tuple.source.keys.iter().any(|key| key.iter().all(is_grouped_by)) {
        all.groups = all.groups.max(tuple.surviving);
    } else if are_all_columns && all.groups > largest * 1.1 {
        let known = match (&tuple.source.kind, &tuple.source.inputs[..]) {
            (SourceKind::Table(stats, span), _) => {
                stats.combinations(&columns.iter().map(|column| column.index() - span.start).collect_vec())
            }
            (SourceKind::Aggregate(aggregation, _), [input]) => {
                let value = |&column: &Column| {
                    Some(aggregation.keys.iter().find(|key| key.column == column)?.value.clone())
                };
                columns
                    .iter()
                    .map(value)
                    .collect::<Option<Vec<Expr>>>()
                    .map(|keys| groups(context, input, &keys))
            }
            (SourceKind::Union(union), inputs) if inputs.len() <= MAX_OPERANDS => {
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
        let left = |known: f64| {
            known * survival_probability(tuple.source.rows / known, tuple.surviving / tuple.source.rows)
        };
        all.groups = known.map_or(all.groups, |known| left(known).max(largest).min(all.groups));
    }
    all
}

/// For each tuple, the tuples that it determines, because it is equal to them on one of their unique keys.
fn functional_dependencies(
    relation: &Relation,
    tuples_with: impl Fn(usize) -> Vec<usize>,
) -> Vec<Vec<usize>> {
    let mut determines = vec![Vec::new(); relation.tuples.len()];
    for (target, tuple) in relation.tuples.iter().enumerate() {
        for key in &tuple.source.keys {
            let holders = key.iter().map(|&index| tuples_with(index)).reduce(|mut holders, others| {
                holders.retain(|holder| others.contains(holder));
                holders
            });
            holders.into_iter().flatten().for_each(|holder| determines[holder].push(target));
        }
    }
    determines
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

//! Semi, anti and outer joins, which all turn on the share of one side's rows that finds a match.

use std::rc::Rc;

use itertools::Itertools;
use planner_core::expr::{Expr, Function};
use planner_core::plan::{Join, JoinKind};

use super::composite::redundancy;
use super::inner::{InnerJoins, restrict};
use crate::refined::Context;
use crate::refined::condition::conditions::Conditions;
use crate::refined::group::groups::groups;
use crate::refined::rows::relation::Relation;
use crate::refined::rows::scope::Scope;
use crate::refined::shares::chance::{chance_to_stay, ratio};
use crate::refined::shares::overlap::chance_to_match;
use crate::refined::shares::values::Values;

/// Statistics cannot show that every row has a match, and nobody asks for the others unless there are some.
const LEAST_UNMATCHED: f64 = 0.05;

/// How the rows of one side fare against the other's.
struct Matching<'a> {
    share: f64,
    /// Each key of this side, with its values and the other side's distinct ones.
    keys: Vec<(&'a Expr, Values, Values)>,
    is_guess: bool,
}

fn matching<'a>(context: Context<'_>, join: &'a Join, sides: [&Relation; 2], own: usize) -> Matching<'a> {
    let scope = Scope::new(context, sides);
    let other = sides[1 - own];
    let pairs = join
        .keys
        .iter()
        .map(|key| if own == 0 { (&key.probe, &key.build) } else { (&key.build, &key.probe) });
    let keys = pairs
        .clone()
        .map(|(own, other)| (own, scope.values(own), scope.values(other).deduplicated()))
        .collect_vec();
    let chances = keys.iter().zip(&join.keys).map(|((_, own, other), key)| {
        let (own, other) = (&own.distribution, &other.distribution);
        let both_null = if key.null_safe { own.nulls * other.nulls } else { 0.0 };
        chance_to_match(own, other) * (1.0 - own.nulls) * (1.0 - other.nulls) + both_null
    });
    let chances = chances.collect_vec();
    let combinations = groups(context, other, &pairs.clone().map(|(_, other)| other.clone()).collect_vec());
    let columns = pairs
        .zip(&chances)
        .filter_map(|((own, other), &chance)| Some((own.as_column()?, other.as_column()?, chance)));
    let columns = columns.collect_vec();
    let redundancy = if columns.len() > 1 { redundancy(context, &columns) } else { 1.0 };
    let by_all_keys = chances.iter().product::<f64>() * redundancy * combinations;
    let by_each_key = keys.iter().zip(&chances).zip(&join.keys).map(|(((_, own, other), chance), key)| {
        (chance * other.rows).min(if key.null_safe { 1.0 } else { 1.0 - own.distribution.nulls })
    });
    let mut share = by_each_key.fold(by_all_keys.min(1.0), f64::min);

    let mut is_guess =
        keys.iter().any(|(_, own, other)| own.distribution.guessed || other.distribution.guessed);
    if !join.residual.is_empty() {
        let residual =
            Conditions::new(&scope, &join.residual, sides.iter().flat_map(|side| &side.conditions));
        share *=
            chance_to_stay(ratio(other.rows, combinations), residual.selectivity(0..join.residual.len()));
        is_guess |= (0..join.residual.len()).any(|position| residual.is_guess(position));
    }
    Matching { share, keys, is_guess }
}

/// The result of a join that is neither inner nor cross, and whether a default went into it.
pub(crate) fn joined(
    context: Context<'_>,
    join: &Join,
    filter: &[Expr],
    sides: [Rc<Relation>; 2],
) -> (Relation, bool) {
    let both = [&*sides[0], &*sides[1]];
    if join.kind.outputs_left() && join.kind.outputs_right() {
        return outer(context, join, filter, &sides);
    }
    let own = usize::from(join.kind.outputs_right());
    let Matching { share, keys, is_guess } = matching(context, join, both, own);
    let mut relation = both[own].clone();
    if !join.kind.needs_match() {
        let nulls = keys
            .first()
            .filter(|_| join.kind == JoinKind::NullAwareLeftAnti)
            .map(|key| key.1.distribution.nulls);
        let unmatched = 1.0 - share - nulls.unwrap_or(0.0);
        relation.keep(unmatched.max(LEAST_UNMATCHED), |_| 1.0);
        return (relation, is_guess || unmatched < LEAST_UNMATCHED);
    }
    let parts =
        keys.iter().map(|(key, ..)| relation.part_of(key.as_column()?)).dedup().exactly_one().ok().flatten();
    let share = share.max(ratio(both[1 - own].rows.min(1.0), relation.rows));
    relation.keep(share, |part| if parts == Some(part) { share } else { 1.0 });
    for ((key, own, other), _) in keys.iter().zip(&join.keys).filter(|(_, key)| !key.null_safe) {
        restrict(
            &mut relation,
            key.as_column().into_iter(),
            [own, other].into_iter(),
            own.distinct().min(other.rows),
        );
    }
    (relation, is_guess)
}

fn outer(context: Context<'_>, join: &Join, filter: &[Expr], sides: &[Rc<Relation>; 2]) -> (Relation, bool) {
    let mut inner = InnerJoins { leaves: sides.to_vec(), ..InnerJoins::default() };
    join.keys
        .iter()
        .map(|key| key.condition())
        .chain(join.residual.iter().cloned())
        .for_each(|c| inner.add_condition(c));
    let pairs = inner.relation(context);
    let asks_for_unmatched =
        filter.iter().any(|f| matches!(f.as_call(), Some((Function::IsNull { negated: false }, _))));
    let (is_kept, mut is_guess) = ([join.kind.pads_right(), join.kind.pads_left()], false);
    let unmatched = [0, 1].map(|own| {
        if !is_kept[own] {
            return 0.0;
        }
        let matching = matching(context, join, [&sides[0], &sides[1]], own);
        is_guess |= matching.is_guess;
        let unmatched = sides[own].rows - (sides[own].rows * matching.share).min(pairs.rows);
        unmatched.max(if asks_for_unmatched { sides[own].rows * LEAST_UNMATCHED } else { 0.0 })
    });
    let rows = pairs.rows + unmatched[0] + unmatched[1];
    let result = [0, 1].map(|own| {
        let mut side = Relation::clone(&sides[own]);
        if !is_kept[own] {
            side.parts = pairs
                .parts
                .iter()
                .filter(|part| side.parts.iter().any(|own| Rc::ptr_eq(&own.source, &part.source)))
                .cloned()
                .collect();
        }
        if is_kept[1 - own] {
            let padded = ratio(unmatched[1 - own], rows);
            side.parts.iter_mut().for_each(|part| part.padded += (1.0 - part.padded) * padded);
            side.conditions.clear();
        }
        side
    });
    (Relation::side_by_side(result, rows), is_guess)
}

//! Semi, anti and outer joins, which all turn on the fraction of one side's rows that finds a match.

use std::rc::Rc;

use itertools::Itertools;
use planner_core::expr::{Expr, Function};
use planner_core::plan::{Join, JoinKind};

use super::composite::correlation_factor;
use super::multi_join::{MultiJoin, restrict};
use crate::refined::Context;
use crate::refined::group::groups::groups;
use crate::refined::histogram::overlap::join_selectivity;
use crate::refined::histogram::values::ColumnValues;
use crate::refined::math::{ratio, survival_probability};
use crate::refined::predicate::conjuncts::Conjuncts;
use crate::refined::predicate::filter::filtered;
use crate::refined::relation::Relation;
use crate::refined::relation::scope::Scope;

/// The least selectivity of an anti join. Statistics cannot show that every row has a match, and nobody asks for the
/// others unless there are some.
const MIN_UNMATCHED: f64 = 0.05;

/// The most rows of a semi join's other side that are taken as a list of values.
const MAX_IN_LIST: f64 = 10_000.0;

/// How the rows of one side fare against the other's.
struct Matching<'a> {
    fraction: f64,
    /// Each key of this side, with its values and the other side's distinct ones.
    keys: Vec<(&'a Expr, ColumnValues, ColumnValues)>,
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
    let selectivities = keys.iter().zip(&join.keys).map(|((_, own, other), key)| {
        let (own, other) = (&own.histogram, &other.histogram);
        let both_null = if key.null_safe { own.nulls * other.nulls } else { 0.0 };
        join_selectivity(own, other) * (1.0 - own.nulls) * (1.0 - other.nulls) + both_null
    });
    let selectivities = selectivities.collect_vec();
    let combinations = groups(context, other, &pairs.clone().map(|(_, other)| other.clone()).collect_vec());
    let columns = pairs
        .zip(&selectivities)
        .filter_map(|((own, other), &selectivity)| Some((own.as_column()?, other.as_column()?, selectivity)));
    let columns = columns.collect_vec();
    let correlation_factor = if columns.len() > 1 { correlation_factor(context, &columns) } else { 1.0 };
    let by_all_keys = selectivities.iter().product::<f64>() * correlation_factor * combinations;
    let by_each_key =
        keys.iter().zip(&selectivities).zip(&join.keys).map(|(((_, own, other), selectivity), key)| {
            (selectivity * other.rows).min(if key.null_safe { 1.0 } else { 1.0 - own.histogram.nulls })
        });
    let mut fraction = by_each_key.fold(by_all_keys.min(1.0), f64::min);

    let mut is_guess =
        keys.iter().any(|(_, own, other)| own.histogram.is_ndv_guess || other.histogram.is_ndv_guess);
    if !join.residual.is_empty() {
        let residual = Conjuncts::new(&scope, &join.residual, sides.iter().flat_map(|side| &side.conditions));
        fraction *= survival_probability(
            ratio(other.rows, combinations),
            residual.selectivity(0..join.residual.len()),
        );
        is_guess |= (0..join.residual.len()).any(|position| residual.is_guess(position));
    }
    Matching { fraction, keys, is_guess }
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
    if let Some(relation) = as_in_list(context, join, both, own) {
        return (relation, false);
    }
    let Matching { fraction, keys, is_guess } = matching(context, join, both, own);
    let mut relation = both[own].clone();
    if !join.kind.needs_match() {
        let nulls = keys
            .first()
            .filter(|_| join.kind == JoinKind::NullAwareLeftAnti)
            .map(|key| key.1.histogram.nulls);
        let unmatched = 1.0 - fraction - nulls.unwrap_or(0.0);
        relation.keep(unmatched.max(MIN_UNMATCHED), |_| 1.0);
        return (relation, is_guess || unmatched < MIN_UNMATCHED);
    }
    let tuples =
        keys.iter().map(|(key, ..)| relation.tuple_of(key.as_column()?)).dedup().exactly_one().ok().flatten();
    let fraction = fraction.max(ratio(both[1 - own].rows.min(1.0), relation.rows));
    relation.keep(fraction, |tuple| if tuples == Some(tuple) { fraction } else { 1.0 });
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

/// If the catalog has all rows of the other side, a semi join is the filter `key IN (…)`. A sample can evaluate
/// that, and so shows what else is true of the rows that pass.
fn as_in_list(context: Context<'_>, join: &Join, sides: [&Relation; 2], own: usize) -> Option<Relation> {
    let is_plain = join.residual.is_empty() && join.kind != JoinKind::NullAwareLeftAnti;
    let key = join.keys.iter().exactly_one().ok().filter(|key| is_plain && !key.null_safe)?;
    let [column, other] = [own, 1 - own].map(|side| [&key.probe, &key.build][side].as_column());
    let (column, tuple) =
        (column?, sides[1 - own].only_sampled_tuple().filter(|_| sides[1 - own].rows <= MAX_IN_LIST)?);
    sides[own]
        .tuples
        .iter()
        .exactly_one()
        .ok()?
        .source
        .sample_scan(|stats| stats.weighted().first())?
        .column(column)?;
    let sample_scan =
        tuple.source.sample_scan(|stats| stats.weighted().first().filter(|it| it.is_complete()))?;
    let (values, rows) = (
        sample_scan.column(other?)?,
        sample_scan.rows(tuple.selection.weighted.as_ref().map(|it| &*it.sampled)),
    );
    let list = rows.into_iter().map(|row| values.value(row)).filter(|value| !value.is_null()).unique();
    let args = [column.into()].into_iter().chain(list.map(Expr::literal)).collect_vec();
    let is_anti = !join.kind.needs_match();
    let mut test = (args.len() > 1).then(|| Expr::call(Function::In { negated: is_anti }, args).ok())??;
    if is_anti {
        test = Expr::any([test, Expr::call(Function::IsNull { negated: false }, vec![column.into()]).ok()?]);
    }
    let kept = filtered(context, sides[own], &[test]).relation;
    (!is_anti || kept.rows >= sides[own].rows * MIN_UNMATCHED).then_some(kept)
}

fn outer(context: Context<'_>, join: &Join, filter: &[Expr], sides: &[Rc<Relation>; 2]) -> (Relation, bool) {
    let mut inner = MultiJoin { leaves: sides.to_vec(), ..MultiJoin::default() };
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
        let unmatched = sides[own].rows - (sides[own].rows * matching.fraction).min(pairs.rows);
        unmatched.max(if asks_for_unmatched { sides[own].rows * MIN_UNMATCHED } else { 0.0 })
    });
    let rows = pairs.rows + unmatched[0] + unmatched[1];
    let result = [0, 1].map(|own| {
        let mut side = Relation::clone(&sides[own]);
        if !is_kept[own] {
            side.tuples = pairs
                .tuples
                .iter()
                .filter(|tuple| side.tuples.iter().any(|own| Rc::ptr_eq(&own.source, &tuple.source)))
                .cloned()
                .collect();
        }
        if is_kept[1 - own] {
            let null_extended = ratio(unmatched[1 - own], rows);
            side.tuples
                .iter_mut()
                .for_each(|tuple| tuple.null_extended += (1.0 - tuple.null_extended) * null_extended);
            side.conditions.clear();
        }
        side
    });
    (Relation::concatenated(result, rows), is_guess)
}

//! The rows of a relation that meet some predicates.

use std::rc::Rc;

use itertools::Itertools;
use planner_core::expr::Expr;

use super::conjuncts::Conjuncts;
use super::formula::Formula;
use super::on_sample::SampleOutcome;
use super::stale::new_rows;
use crate::refined::Context;
use crate::refined::histogram::set::ValueSet;
use crate::refined::math::ratio;
use crate::refined::relation::Relation;
use crate::refined::relation::scope::Scope;
use crate::refined::relation::tuple::{SourceKind, Tuple};
use crate::refined::table::selection::{FilteredSample, Selection};
use crate::refined::table::stats::TableStats;
use crate::refined::uncertainty::Uncertainty;

/// What a `HAVING` keeps at most if nothing is known of its totals. It usually asks for the exceptional groups.
const DEFAULT_HAVING_SELECTIVITY: f64 = 0.1;

pub(crate) struct Filtered {
    pub relation: Relation,
    /// For each predicate by itself; `None` where a default stands in.
    pub selectivities: Vec<Option<f64>>,
    /// The uncertainty of their combined selectivity.
    pub uncertainty: Uncertainty,
}

pub(crate) fn filtered(context: Context<'_>, input: &Relation, exprs: &[Expr]) -> Filtered {
    let scope = Scope::new(context, [input]);
    let conditions = Conjuncts::new(&scope, exprs, &input.conditions);
    let mut selectivities = conditions.each();
    let mut relation = input.clone();

    let outcome = match &mut relation.tuples[..] {
        [tuple] if tuple.null_extended == 0.0 => evaluate_on_samples(tuple, exprs, &conditions),
        _ => None,
    };
    let mut unevaluated = (0..exprs.len()).collect_vec();
    let (mut fraction, mut uncertainty) = (1.0, Uncertainty::default());
    if let Some((outcome, selectivity)) = &outcome {
        for &(position, fraction) in &outcome.evaluated {
            selectivities[position] = selectivities[position].or(Some(fraction));
        }
        unevaluated.retain(|position| !outcome.positions().contains(position));
        (fraction, uncertainty) = (*selectivity, Uncertainty::of_sample(outcome.measured, *selectivity));
    }
    let assumed =
        unevaluated.iter().map(|&position| Uncertainty::of_formula(selectivities[position].is_none()));
    let uncertainty = assumed.fold(uncertainty, Uncertainty::and);
    let new = new_rows(input, &conditions);
    let lacks_sample = |tuple: &Tuple| tuple.source.table().is_some_and(|(stats, _)| stats.sample.is_none());
    fraction *= match &input.tuples[..] {
        [tuple] if outcome.is_none() && lacks_sample(tuple) => conditions.damped_selectivity(),
        [tuple]
            if matches!(tuple.source.kind, SourceKind::Aggregate(..)) && selectivities.contains(&None) =>
        {
            conditions.selectivity(unevaluated).min(DEFAULT_HAVING_SELECTIVITY)
        }
        _ => conditions.selectivity(unevaluated),
    };
    let fraction = fraction.max(new.expected).max(ratio(1.0, input.rows)).min(1.0);
    let uncertainty = uncertainty.with_new_rows(fraction, new);

    let is_exact = relation.tuples.first().is_some_and(|tuple| {
        let is_listed =
            tuple.source.table().and_then(|(stats, _)| stats.uniform()).is_some_and(|it| it.is_complete());
        is_listed && outcome.is_some_and(|(outcome, _)| !outcome.passed.is_empty())
    });
    let mut own = if is_exact { vec![fraction] } else { restrict_values(&mut relation, &scope, &conditions) };
    let tuples_read =
        exprs.iter().flat_map(|expr| scope.underlying(expr)).map(|column| input.tuple_of(column));
    if let Ok(Some(only)) = tuples_read.dedup().exactly_one()
        && input.tuples[only].null_extended == 0.0
    {
        own[only] = fraction;
    }
    relation.keep(fraction, |tuple| own[tuple]);

    for (expr, formula) in exprs.iter().zip(&conditions.new) {
        if let Some((a, b)) = expr.as_column_equality() {
            relation.equate([vec![a, b]]);
        }
        if !matches!(formula, Formula::Test(..)) || !conditions.tests_only_columns(formula) {
            relation.conditions.extend(expr.is_deterministic().then(|| expr.clone()));
        }
    }
    Filtered { relation, selectivities, uncertainty }
}

/// Records in a table's selection what its samples make of the predicates. Returns the outcome on the best sample,
/// with its selectivity: that is the weighted one, unless it lacks a column that the uniform one has.
fn evaluate_on_samples(
    tuple: &mut Tuple,
    exprs: &[Expr],
    conditions: &Conjuncts,
) -> Option<(SampleOutcome, f64)> {
    let is_stored = tuple.source.table().is_some();
    let run = |sample_scan: Option<_>, kept| {
        let outcome = SampleOutcome::run(sample_scan?, kept, conditions)?;
        let selectivity = outcome.selectivity(conditions, is_stored);
        Some((outcome, selectivity))
    };
    let (source, before) = (tuple.source.clone(), tuple.selection.clone());
    let mut selection = before.clone();
    let uniform = run(source.sample_scan(TableStats::uniform), before.uniform_rows.as_deref());
    let earlier = before.weighted.as_deref();
    let weighted = run(source.sample_scan(|stats| stats.weighted().first()), earlier.map(|it| &*it.sampled));
    if let Some((outcome, _)) = &uniform {
        selection.uniform_rows = Some(outcome.passed[..].into());
    }
    if let Some((outcome, selectivity)) = &weighted {
        let mut passed = earlier
            .cloned()
            .unwrap_or_else(|| FilteredSample { rows: source.rows, ..FilteredSample::default() });
        passed.predicates.extend(outcome.positions().map(|position| exprs[position].clone()));
        (passed.sampled, passed.rows) = (outcome.passed[..].into(), (passed.rows * selectivity).max(1.0));
        selection.weighted = Some(Rc::new(passed));
    }
    let best = uniform.into_iter().chain(weighted).max_by_key(|(outcome, _)| outcome.evaluated.len())?;
    tuple.select(selection);
    Some(best)
}

/// Restricts each column to the values that the predicates allow; returns the fraction that this keeps of each tuple.
fn restrict_values(relation: &mut Relation, scope: &Scope<'_>, conditions: &Conjuncts) -> Vec<f64> {
    let all = Formula::all(conditions.new.iter().cloned());
    let mut own = vec![1.0; relation.tuples.len()];
    for variable in all.variables() {
        let expr = &conditions.variables.exprs[variable];
        let Some((column, set)) = expr.as_column().zip(all.allows(variable)) else { continue };
        let Some(position) = relation.tuple_of(column) else { continue };
        let tuple = &mut relation.tuples[position];
        if tuple.null_extended > 0.0 && set.null {
            tuple.null_extended = if set == ValueSet::only_null() { 1.0 } else { tuple.null_extended };
        } else if let Some((values, fraction)) = scope.values(expr).within(&set) {
            let fraction = ratio(fraction, 1.0 - tuple.null_extended).min(1.0);
            own[position] *= fraction;
            if tuple.source.table().is_some_and(|(stats, _)| stats.sample.is_none()) {
                let filter_selectivity = Some(
                    tuple
                        .selection
                        .filter_selectivity
                        .map_or(fraction, |filter_selectivity| filter_selectivity.min(fraction)),
                );
                tuple.select(Selection { filter_selectivity, ..tuple.selection.clone() });
            }
            tuple.restrict_values(column, values, tuple.surviving * fraction);
        }
    }
    own
}

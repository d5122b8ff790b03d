//! The rows of a relation that meet some conditions.

use std::rc::Rc;

use itertools::Itertools;
use planner_core::expr::Expr;

use super::conditions::Conditions;
use super::formula::Formula;
use super::trial::Trial;
use crate::refined::Context;
use crate::refined::rows::relation::Relation;
use crate::refined::rows::scope::Scope;
use crate::refined::shares::chance::ratio;
use crate::refined::shares::set::ValueSet;
use crate::refined::table::selection::Selection;

pub(crate) struct Filtered {
    pub relation: Relation,
    /// For each condition by itself; `None` where a default stands in.
    pub selectivities: Vec<Option<f64>>,
}

pub(crate) fn filtered(context: Context<'_>, input: &Relation, exprs: &[Expr]) -> Filtered {
    let scope = Scope::new(context, [input]);
    let conditions = Conditions::new(&scope, exprs, &input.conditions);
    let mut selectivities = conditions.each();
    let mut relation = input.clone();

    let trial = input.parts.iter().exactly_one().ok().and_then(|part| Trial::run(part, &conditions));
    let share = match &trial {
        Some(trial) => {
            for &(position, share) in &trial.shares {
                selectivities[position] = selectivities[position].or(Some(share));
            }
            let untried =
                (0..exprs.len()).filter(|&position| trial.shares.iter().all(|(tried, _)| *tried != position));
            trial.share(&conditions) * conditions.selectivity(untried)
        }
        None => conditions.selectivity(0..exprs.len()),
    };
    let seen = trial.as_ref().and_then(|trial| trial.hot.as_ref()).map_or(1, |hot| hot.len().max(1));
    let share = share
        .max(ratio(seen as f64, input.parts.first().map_or(0.0, |part| part.source.rows).max(input.rows)))
        .max(ratio(1.0, input.rows))
        .min(1.0);

    let is_exact = trial.as_ref().is_some_and(|trial| trial.is_complete && !trial.passed.is_empty());
    if let Some((trial, part)) = trial.zip(relation.parts.first_mut()) {
        let (picked, hot) = (Some(trial.passed.into()), trial.hot.map(Rc::from));
        part.select(Selection { rows: part.alive * share, picked, hot, ..part.selection.clone() });
    }
    let mut own = if is_exact { vec![share] } else { narrow(&mut relation, &scope, &conditions) };
    let parts_read = exprs.iter().flat_map(|expr| scope.underlying(expr)).map(|column| input.part_of(column));
    if let Ok(Some(only)) = parts_read.dedup().exactly_one()
        && input.parts[only].padded == 0.0
    {
        own[only] = share;
    }
    relation.keep(share, |part| own[part]);

    for (expr, formula) in exprs.iter().zip(&conditions.new) {
        if let Some((a, b)) = expr.as_column_equality() {
            relation.equate([vec![a, b]]);
        }
        if !matches!(formula, Formula::Test(..)) || !conditions.tests_only_columns(formula) {
            relation.conditions.extend(expr.is_deterministic().then(|| expr.clone()));
        }
    }
    Filtered { relation, selectivities }
}

/// Restricts each column to the values that the conditions allow; returns the share that this keeps of each part.
fn narrow(relation: &mut Relation, scope: &Scope<'_>, conditions: &Conditions) -> Vec<f64> {
    let all = Formula::all(conditions.new.iter().cloned());
    let mut own = vec![1.0; relation.parts.len()];
    for variable in all.variables() {
        let expr = &conditions.variables.exprs[variable];
        let Some((column, set)) = expr.as_column().zip(all.allows(variable)) else { continue };
        let Some(position) = relation.part_of(column) else { continue };
        let part = &mut relation.parts[position];
        if part.padded > 0.0 && set.null {
            part.padded = if set == ValueSet::only_null() { 1.0 } else { part.padded };
        } else if let Some((values, share)) = scope.values(expr).within(&set) {
            let share = ratio(share, 1.0 - part.padded).min(1.0);
            own[position] *= share;
            if part.source.table().is_some_and(|(stored, _)| stored.sample.is_none()) {
                let focus = Some(part.selection.focus.map_or(share, |focus| focus.min(share)));
                part.select(Selection { focus, ..part.selection.clone() });
            }
            part.narrow(column, values, part.alive * share);
        }
    }
    own
}

//! Makes conditions short again after the planner has multiplied them out.
//!
//! To push parts of an `OR` down to the scans, the planner turns it into as many as 200 clauses, which nobody
//! could read. `(a OR c) AND (b OR c)` is `(a AND b) OR c`, with NULLs too.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use planner_core::expr::{Effect, Expr, Function};

/// Bounds on the work. Conditions beyond them were written that way, and stay as they are.
const MAX_TERMS_IN_A_CLAUSE: usize = 12;
const MAX_CLAUSES: usize = 1000;

/// The terms of an `OR`, as positions in the list of all terms.
type Clause = BTreeSet<usize>;

/// Conditions that hold together for the same rows, with the terms that several `OR`s share written once.
pub(super) fn factored(conditions: impl IntoIterator<Item = Expr>) -> Vec<Expr> {
    let is_clause = |condition: &Expr| {
        condition.effect() == Effect::None
            && (2..=MAX_TERMS_IN_A_CLAUSE).contains(&operands(condition, &Function::Or).len())
    };
    let conditions: Vec<Expr> = conditions.into_iter().collect();
    let (ors, mut others): (Vec<Expr>, Vec<Expr>) = conditions.iter().cloned().partition(is_clause);
    // The planner stops when its budget is spent, and only whole products factor well.
    let product = |or| operands(or, &Function::Or).into_iter().map(Expr::conjuncts).multi_cartesian_product();
    let clauses: Vec<Vec<Expr>> = ors.iter().flat_map(product).take(MAX_CLAUSES + 1).collect();
    if ors.len() < 2 || clauses.len() > MAX_CLAUSES {
        return conditions;
    }
    let terms: Vec<&Expr> = clauses.iter().flatten().unique().collect();
    let positions = |clause: &Vec<Expr>| terms.iter().positions(|term| clause.contains(term)).collect();
    let shorter = factor(clauses.iter().map(positions).collect(), &terms);
    let mentions = |exprs: &[Expr]| exprs.iter().map(column_mentions).sum::<usize>();
    if mentions(&shorter) >= mentions(&ors) {
        return conditions;
    }
    others.extend(shorter);
    others
}

/// Takes out the most common term, together with all that stand beside the same remainders, and so on.
fn factor(mut clauses: BTreeSet<Clause>, terms: &[&Expr]) -> Vec<Expr> {
    let mut conjuncts = Vec::new();
    while !clauses.is_empty() {
        let mut remainders = BTreeMap::<usize, BTreeSet<Clause>>::new();
        for clause in &clauses {
            for &term in clause {
                remainders.entry(term).or_default().insert(clause - &Clause::from([term]));
            }
        }
        let Some(rest) = remainders.values().rev().max_by_key(|rest| rest.len()) else { break };
        let group: Clause =
            remainders.iter().filter(|(_, other)| *other == rest).map(|(&term, _)| term).collect();
        clauses.retain(|clause| clause.is_disjoint(&group));
        let shared = group.iter().map(|&term| terms[term].clone());
        if rest.contains(&Clause::new()) {
            conjuncts.extend(shared);
        } else {
            conjuncts.push(Expr::any([Expr::all(shared), Expr::all(factor(rest.clone(), terms))]));
        }
    }
    conjuncts
}

/// The operands of a chain of `AND`s or of `OR`s, left to right.
pub(super) fn operands<'a>(expr: &'a Expr, operator: &Function) -> Vec<&'a Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        match expr.as_call() {
            Some((function, args)) if function == operator => pending.extend(args.iter().rev()),
            _ => found.push(expr),
        }
    }
    found
}

fn column_mentions(expr: &Expr) -> usize {
    let mut count = 0;
    expr.for_each_column(&mut |_| count += 1);
    count
}

//! Impala's expression rewrites. Their order and their output's shape decide which predicates reach a scan.

use itertools::Itertools;
use recursive::recursive;

use crate::columns::{Column, Columns, Origin};
use crate::engine::PlannerRules;
use crate::expr::{Comparison, Effect, Expr, Function};
use crate::logical::{Layout, Logical, QueryTree, RelId};
use crate::plan::JoinKind;
use crate::settings::QueryOptions;
use crate::types::DataType;
use crate::value::Value;

type Rule<'a> = &'a mut dyn FnMut(&Expr) -> Option<Expr>;

pub(super) fn simplify_query(
    query: &mut QueryTree,
    layout: &Layout,
    options: &QueryOptions,
    rules: &PlannerRules,
) {
    let budget = if options.max_cnf_exprs > 0 { options.max_cnf_exprs } else { NormalForm::UNLIMITED_STEPS };
    let order = query.post_order();
    let steps_left = if options.enable_cnf_rewrites { budget.min(NormalForm::UNLIMITED_STEPS) } else { 0 };
    if rules.removes_identity_casts && !query.columns.provenance().guesses_types {
        let uncast =
            |expr: &mut Expr| *expr = exhaust(expr, &mut drop_identity_cast).unwrap_or_else(|| expr.clone());
        query.columns.change_definitions(uncast);
        order.iter().for_each(|&id| query.rels[id].op.exprs_mut().into_iter().for_each(uncast));
    }
    let guesses_types = query.columns.provenance().guesses_types;
    let only_cheap = rules.normalizes_only_cheap_conditions;
    let mut normal_form = NormalForm { columns: &query.columns, layout, steps_left, only_cheap };
    for id in order {
        let op = &mut query.rels[id].op;
        let is_condition = matches!(op, Logical::Filter(_) | Logical::InnerJoin(_) | Logical::Join(_));
        // The equality of a NOT IN must keep its form.
        let fixed = matches!(op, Logical::Join(join) if join.kind == JoinKind::NullAwareLeftAnti);
        for expr in op.exprs_mut().into_iter().skip(fixed.into()).filter(|expr| expr.as_call().is_some()) {
            if is_condition {
                *expr = run(expr, &mut |e| normal_form.step(e));
            } else if !guesses_types {
                *expr = simplify(expr);
            }
        }
    }
}

/// Every rewrite but the conversion to conjunctive normal form.
pub(super) fn simplify(expr: &Expr) -> Expr {
    run(expr, &mut |_| None)
}

/// Turns `(c AND a) OR (c AND b)` into `c AND (a OR b)`, everywhere in an expression.
pub fn factor_common_conjuncts(expr: &Expr) -> Expr {
    exhaust(expr, &mut factor).unwrap_or_else(|| expr.clone())
}

/// Whether a constant condition holds, if that can be told now.
pub(super) fn constant_truth(expr: &Expr) -> Option<bool> {
    expr.is_constant()
        .then(|| expr.evaluate_exactly(&|_| None))
        .flatten()
        .map(|value| value == Value::Boolean(true))
}

fn run(expr: &Expr, normal_form: Rule<'_>) -> Expr {
    let rules: [Rule<'_>; 8] = [
        &mut column_first,
        &mut Expr::folded,
        &mut literal_first,
        &mut factor,
        normal_form,
        &mut decide_condition,
        &mut merge_into_list,
        &mut compare_with_itself,
    ];
    let (mut expr, mut idle) = (expr.clone(), 0);
    for turn in (0..rules.len()).cycle() {
        match exhaust(&expr, rules[turn]) {
            Some(changed) => (expr, idle) = (changed, 1),
            None => idle += 1,
        }
        if idle == rules.len() {
            break;
        }
    }
    expr
}

/// Applies a rule bottom-up until it changes nothing; `None` if it never did.
fn exhaust(expr: &Expr, rule: Rule<'_>) -> Option<Expr> {
    std::iter::successors(bottom_up(expr, rule), |expr| bottom_up(expr, rule)).last()
}

fn bottom_up(expr: &Expr, rule: Rule<'_>) -> Option<Expr> {
    let has_calls = expr.as_call()?.1.iter().any(|arg| matches!(arg, Expr::Call(_)));
    let changed = if has_calls { in_arguments(expr, rule) } else { None };
    rule(changed.as_ref().unwrap_or(expr)).or(changed)
}

#[recursive]
fn in_arguments(expr: &Expr, rule: Rule<'_>) -> Option<Expr> {
    expr.map_args(|arg| bottom_up(arg, rule))
}

fn and(a: &Expr, b: &Expr) -> Expr {
    Expr::condition(Function::And, vec![a.clone(), b.clone()])
}

fn or(a: &Expr, b: &Expr) -> Expr {
    Expr::condition(Function::Or, vec![a.clone(), b.clone()])
}

/// `5 < x` becomes `x > 5`.
fn column_first(expr: &Expr) -> Option<Expr> {
    let (left, op, right) = expr.as_comparison()?;
    let only_right_is_column = left.as_cast_column().is_none() && right.as_cast_column().is_some();
    (expr.spelling().is_none() && (only_right_is_column || left.is_constant() && !right.is_constant())).then(
        || {
            Expr::condition(Function::Compare(op.mirrored()), vec![right.clone(), left.clone()])
                .at_position(expr.position())
        },
    )
}

/// `x AND TRUE` becomes `TRUE AND x`.
fn literal_first(expr: &Expr) -> Option<Expr> {
    let is_truth = |expr: &Expr| matches!(expr.as_exact_value(), Some(Value::Boolean(_)));
    match expr.as_call()? {
        (function @ (Function::And | Function::Or), [a, b]) if is_truth(b) && !is_truth(a) => {
            Some(Expr::condition(function.clone(), vec![b.clone(), a.clone()]))
        }
        _ => None,
    }
}

fn factor(expr: &Expr) -> Option<Expr> {
    const MOST_COMPARISONS: usize = 900;
    let (Function::Or, [left, right]) = expr.as_call()? else { return None };
    let (mut left, mut right) = (left.conjuncts(), right.conjuncts());
    if left.len() * right.len() > MOST_COMPARISONS {
        return None;
    }
    // A key is evaluated for every row anyway.
    let is_key = |term: &Expr| matches!(term.as_comparison(), Some((a, Comparison::Eq, b)) if !a.is_constant() && !b.is_constant());
    let may_lead = |term: &Expr| term.effect() == Effect::None || term.is_deterministic() && is_key(term);
    let common: Vec<Expr> = left.extract_if(.., |term| may_lead(term) && right.contains(term)).collect();
    if common.is_empty() {
        return None;
    }
    right.retain(|term| !common.contains(term));
    let common = Expr::all(common);
    Some(if left.is_empty() || right.is_empty() {
        common
    } else {
        and(&common, &or(&Expr::all(left), &Expr::all(right)))
    })
}

/// Distributes `OR` over `AND` in conditions on several tables, so that parts of them reach the scans.
struct NormalForm<'a> {
    columns: &'a Columns,
    layout: &'a Layout,
    steps_left: i64,
    only_cheap: bool,
}

impl NormalForm<'_> {
    const UNLIMITED_STEPS: i64 = 10_000;
    /// Each step may double a condition.
    const LARGEST_CONDITION: u32 = 5_000;

    fn step(&mut self, expr: &Expr) -> Option<Expr> {
        if self.steps_left == 0 || expr.size() > Self::LARGEST_CONDITION || expr.effect() > Effect::None {
            return None;
        }
        let not = |expr: &Expr| Expr::condition(Function::Not, vec![expr.clone()]);
        let converted = match expr.as_call()? {
            (Function::Or, [left, right]) => match (left.as_call(), right.as_call()) {
                (Some((Function::And, [a, b])), _) => and(&or(b, right), &or(a, right)),
                (_, Some((Function::And, [b, c]))) => and(&or(left, c), &or(left, b)),
                _ => return None,
            },
            (Function::Not, [operand]) => match operand.as_call()? {
                (Function::Or, [a, b]) => and(&not(b), &not(a)),
                _ => return None,
            },
            _ => return None,
        };
        (self.spans_tables(expr) && (!self.only_cheap || self.is_cheap(expr))).then(|| {
            self.steps_left -= 1;
            converted
        })
    }

    /// Whether evaluating an expression several times costs little: it only compares and calculates with numbers.
    #[recursive]
    fn is_cheap(&self, expr: &Expr) -> bool {
        const MATHEMATICAL: &[&str] = &[
            "abs", "acos", "asin", "atan", "atan2", "ceil", "ceiling", "cos", "cosh", "cot", "dceil",
            "degrees", "dexp", "dfloor", "dlog1", "dlog10", "dpow", "dround", "dsqrt", "dtrunc", "e", "exp",
            "floor", "fmod", "fpow", "ln", "log", "log10", "log2", "mod", "negative", "pi", "pmod",
            "positive", "pow", "power", "quotient", "radians", "round", "sign", "sin", "sinh", "sqrt", "tan",
            "tanh", "truncate",
        ];
        let is_cheap = match expr.as_call() {
            _ if expr.is_constant() => return true,
            // Impala still sees the function where HAVING names one.
            None => !expr
                .as_column()
                .is_some_and(|column| matches!(self.columns.origin(column), Origin::Aggregate(_))),
            Some((Function::Named(name), _)) => MATHEMATICAL.contains(&&**name),
            Some((function, _)) => matches!(
                function,
                Function::And
                    | Function::Or
                    | Function::Not
                    | Function::Compare(_)
                    | Function::Arithmetic(_)
                    | Function::Negate
                    | Function::IsNull { .. }
                    | Function::In { .. }
                    | Function::Cast(_)
            ),
        };
        is_cheap && expr.args().iter().all(|arg| self.is_cheap(arg))
    }

    /// A condition on one inline view is judged by the tables behind the view.
    fn spans_tables(&self, expr: &Expr) -> bool {
        let mut columns = expr.columns();
        while !columns.is_empty() {
            let owner = |&column: &Column| -> Option<RelId> { self.layout.owner(column) };
            if !columns.iter().map(owner).all_equal() {
                return true;
            }
            let behind = columns.iter().filter_map(|&column| match self.columns.origin(column) {
                Origin::View(definition) => Some(definition.columns()),
                _ => None,
            });
            columns = behind.flatten().unique().collect();
        }
        false
    }
}

/// Picks the branch of an `AND`, `OR`, `if`, `coalesce` or `CASE` that a literal decides.
fn decide_condition(expr: &Expr) -> Option<Expr> {
    let (function, args) = expr.as_call()?;
    let is_true = |value: &Value| *value == Value::Boolean(true);
    let outcome = match (function, args) {
        (Function::And | Function::Or, [first, rest]) => match first.as_exact_value()? {
            Value::Boolean(truth) if *truth == (*function == Function::Or) => first.clone(),
            Value::Boolean(_) => rest.clone(),
            _ => return None,
        },
        _ if !has_one_type(expr) => return None,
        (Function::Named(name), [test, a, b]) if &**name == "if" => {
            if is_true(test.as_exact_value()?) { a } else { b }.clone()
        }
        (_, [first, rest @ ..]) if function.is_coalesce() => match rest {
            [] => first.clone(),
            _ if !first.as_exact_value()?.is_null() => first.clone(),
            _ => Expr::call(Function::named("coalesce"), rest.to_vec()).ok()?,
        },
        (&Function::Case { has_operand }, _) => decide_case(expr, has_operand)?,
        _ => return None,
    };
    if outcome.data_type() == expr.data_type() {
        return Some(outcome);
    }
    Expr::call(Function::Cast(expr.data_type()), vec![outcome]).ok()
}

/// Whether a choice has the same type with fewer branches, whichever engine's rules give it one.
fn has_one_type(choice: &Expr) -> bool {
    let Some((function, args)) = choice.as_call() else { return false };
    let branches: Vec<&Expr> = match function {
        &Function::Case { has_operand } => {
            args[has_operand.into()..].chunks(2).filter_map(<[_]>::last).collect()
        }
        _ => args.iter().skip((!function.is_coalesce()).into()).collect(),
    };
    // Engines differ in the width of an integer, which changes no value.
    let type_of = |branch: &Expr| match branch.as_written() {
        any if any.data_type().is_integer() => Some(DataType::BigInt),
        Expr::Call(_) => Some(branch.data_type()).filter(|it| it.is_text() || *it == DataType::Boolean),
        leaf => Some(leaf.data_type()),
    };
    let types = branches.into_iter().map(type_of).filter(|found| *found != Some(DataType::Null));
    choice.spelling().is_none() && matches!({ types }.all_equal_value(), Ok(Some(_)))
}

/// Settles the first `WHEN` that literals decide: a false one goes, and a true one becomes the `ELSE`.
fn decide_case(case: &Expr, has_operand: bool) -> Option<Expr> {
    let (operand, branches) = case.args().split_at(has_operand.into());
    let holds = |test: &Expr| match operand {
        [operand] if operand.as_value().and(test.as_value()).is_some() => {
            constant_truth(&operand.clone().equals(test.clone()).ok()?)
        }
        [] => Some(*test.as_exact_value()? == Value::Boolean(true)),
        _ => None,
    };
    let (position, holds) = branches
        .chunks_exact(2)
        .enumerate()
        .find_map(|(position, when)| Some((position, holds(&when[0])?)))?;
    let (before, rest) = branches.split_at(2 * position);
    match (before, if holds { &rest[1..2] } else { &rest[2..] }) {
        ([], []) => Some(Expr::typed_literal(Value::Null, case.data_type())),
        ([], [only]) => Some(only.clone()),
        (_, after) => Expr::call(Function::Case { has_operand }, [operand, before, after].concat()).ok(),
    }
}

/// `e = 1 OR e = 2` becomes `e IN (1, 2)`.
fn merge_into_list(expr: &Expr) -> Option<Expr> {
    fn as_list(expr: &Expr) -> Option<(&Expr, &[Expr])> {
        match expr.as_call()? {
            (Function::Compare(Comparison::Eq), args @ [_, Expr::Literal(_)])
            | (Function::In { negated: false }, args) => args.split_first(),
            _ => None,
        }
    }
    let (Function::Or, [left, right]) = expr.as_call()? else { return None };
    let ((needle, first), (other, second)) = (as_list(left)?, as_list(right)?);
    // Engines give a whole list one type, but compare `s = 1 OR s = 'a'` in two.
    let kind = |items: &[Expr]| items[0].as_written().data_type().is_text();
    if needle != other || needle.effect() >= Effect::Unknown || kind(first) != kind(second) {
        return None;
    }
    let args = std::iter::once(needle).chain(first).chain(second).cloned().collect();
    Expr::call(Function::In { negated: false }, args).ok()
}

/// `CAST(x AS INT)` becomes `x` if that is an INT.
fn drop_identity_cast(expr: &Expr) -> Option<Expr> {
    let (&Function::Cast(target), [operand @ Expr::Column(_)]) = expr.as_call()? else { return None };
    (operand.data_type() == target && !target.is_untyped() && expr.spelling().is_none())
        .then(|| operand.clone())
}

/// `x IS NOT DISTINCT FROM x` becomes `TRUE`.
fn compare_with_itself(expr: &Expr) -> Option<Expr> {
    let (left, op, right) = expr.as_comparison()?;
    (op.is_null_safe() && left == right && left.effect() < Effect::Unknown)
        .then(|| Expr::literal(op == Comparison::NotDistinct))
}

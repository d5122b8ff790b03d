//! What Impala thinks an expression costs to evaluate. That orders predicates and picks the keys that a sort stores.

use std::cell::OnceCell;

use planner_core::expr::{Expr, Function};
use planner_core::{DataType, Value};
use recursive::recursive;

use super::ColumnStats;
use super::selectivity::DEFAULT_SELECTIVITY;

const FUNCTION_CALL: f32 = 10.0;

impl ColumnStats<'_> {
    /// Whether a sort stores the value of this key, rather than computing it for each comparison.
    pub fn is_stored_key(&self, key: &Expr) -> bool {
        self.cost(key) > FUNCTION_CALL || !key.is_deterministic()
    }

    #[recursive]
    fn cost(&self, expr: &Expr) -> f32 {
        let Some((function, args)) = expr.as_call() else { return 1.0 };
        let length = |arg: &Expr| match arg.as_value() {
            Some(Value::Text(text)) => text.len() as f32,
            _ => self.length(arg).filter(|_| arg.as_column().is_some()).unwrap_or(5.0),
        };
        let own = match (function, args) {
            (&Function::Case { has_operand }, _) => return self.case_cost(args.split_at(has_operand.into())),
            (Function::Compare(_), [a, b]) if a.data_type().is_text() && b.data_type().is_text() => {
                length(a) + length(b)
            }
            (Function::Compare(_), [a, b]) => {
                let common = a.data_type().common(b.data_type()).unwrap_or(a.data_type());
                1.0 + implicit_cast(a, common) + implicit_cast(b, common)
            }
            (Function::Arithmetic(_), _) => {
                1.0 + args.iter().map(|arg| implicit_cast(arg, expr.data_type())).sum::<f32>()
            }
            (Function::In { .. }, _) => (args.len() - 1) as f32,
            (Function::Like | Function::ILike, [text, pattern]) => {
                let is_plain = matches!(pattern.as_value(), Some(Value::Text(p)) if !p.trim_matches('%').contains(['%', '_']));
                FUNCTION_CALL
                    + if is_plain { length(text) + length(pattern) } else { length(text) * length(pattern) }
            }
            (Function::Cast(target), [operand]) => cast(operand.data_type(), *target),
            (Function::AddInterval(_), [moment, _]) => 5.0 + implicit_cast(moment, expr.data_type()),
            (Function::Named(_) | Function::Extract(_), _) => FUNCTION_CALL,
            _ => 1.0,
        };
        own + args.iter().map(|arg| self.cost(arg)).sum::<f32>()
    }

    fn case_cost(&self, (operand, branches): (&[Expr], &[Expr])) -> f32 {
        let per_test = operand.first().map_or(0.0, |operand| self.cost(operand) + 1.0);
        let tests: f32 = branches.chunks(2).map(|branch| self.cost(&branch[0]) + per_test).sum();
        tests + branches.chunks_exact(2).map(|branch| self.cost(&branch[1])).fold(0.0, f32::max)
    }

    /// Puts conditions in the order in which Impala evaluates them: cheap and selective ones first.
    pub fn order_by_cost<T>(&self, items: &mut Vec<T>, condition: impl Fn(&T) -> Expr) {
        // The order changes no estimate, and finding it takes quadratic time.
        const LONGEST_ORDERED: usize = 32;
        if !(2..=LONGEST_ORDERED).contains(&items.len()) {
            return;
        }
        let weigh = |item: T| {
            let expr = condition(&item);
            let (cost, selectivity) = (self.cost(&expr).into(), self.selectivity(&expr));
            Weighed { item, expr, cost, selectivity, text: OnceCell::new() }
        };
        let mut left: Vec<_> = items.drain(..).map(weigh).collect();
        let unknown = left.iter().filter(|entry| entry.selectivity.is_none()).count().max(1);
        let default = DEFAULT_SELECTIVITY.powf(1.0 / unknown as f64);
        while !left.is_empty() {
            let total: f64 = left.iter().map(|entry| entry.cost).sum();
            let back_off = 1.0 / (items.len() + 1) as f64;
            let cost_if_next = |entry: &Weighed<T>| {
                entry.cost + (total - entry.cost) * entry.selectivity.unwrap_or(default).powf(back_off)
            };
            let text = |i: usize| left[i].text.get_or_init(|| self.columns.show(&left[i].expr).to_string());
            let costs = left.iter().map(cost_if_next).enumerate();
            let best = costs.min_by(|(i, a), (j, b)| a.total_cmp(b).then_with(|| text(*i).cmp(text(*j))));
            items.push(left.remove(best.map_or(0, |(i, _)| i)).item);
        }
    }
}

/// A condition that waits for its place in the order.
struct Weighed<T> {
    item: T,
    expr: Expr,
    cost: f64,
    selectivity: Option<f64>,
    /// Its SQL, which only a tie needs.
    text: OnceCell<String>,
}

fn cast(from: DataType, to: DataType) -> f32 {
    let is_machine_number = |t: DataType| t == DataType::Boolean || t.is_integer() || t.is_float();
    let is_cheap = is_machine_number(from) && is_machine_number(to)
        || from.is_variable_length() && to.is_variable_length();
    if is_cheap { 1.0 } else { FUNCTION_CALL }
}

/// A literal is converted once, and decimals of any size work together as they are.
fn implicit_cast(operand: &Expr, to: DataType) -> f32 {
    match (operand.data_type(), to) {
        (DataType::Decimal { .. }, DataType::Decimal { .. }) => 0.0,
        (from, _) if from == to || operand.as_value().is_some() => 0.0,
        (from, _) => cast(from, to),
    }
}

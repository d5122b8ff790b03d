//! Finds the sampled rows whose value is in a set. The set is turned into codes once, so a row costs one comparison.

use planner_core::internal::Coded;

use crate::refined::histogram::point::Bound;
use crate::refined::histogram::set::ValueSet;

/// Of these rows, those whose value is in the set.
pub(crate) fn rows_in(set: &ValueSet, column: &Coded, rows: &[usize]) -> Vec<usize> {
    let codes = column.codes();
    if let Some(dictionary) = column.dictionary() {
        if dictionary.len() > rows.len() {
            return select(codes, rows, |code| {
                dictionary.get(code as usize).map_or(set.null, |it| set.contains_value(it))
            });
        }
        let passes = Vec::from_iter(dictionary.iter().map(|value| set.contains_value(value)));
        return select(codes, rows, |code| *passes.get(code as usize).unwrap_or(&set.null));
    }
    let starts = Vec::from_iter(set.bounds().iter().map(|bound| first_code_past(bound, column)));
    match starts[..] {
        [low, high] if !set.null => {
            select(codes, rows, |code| (code.wrapping_sub(low) as u64) < high.wrapping_sub(low) as u64)
        }
        _ => select(codes, rows, |code| match code {
            Coded::NULL => set.null,
            _ => starts.partition_point(|&start| start <= code) % 2 == 1,
        }),
    }
}

/// The least code whose value lies past a bound, by bisection.
fn first_code_past(bound: &Bound, column: &Coded) -> i64 {
    let (mut before, mut past) = (Coded::NULL, i64::MAX);
    // An integer or a day is its own code, so two tests usually do.
    let near = bound.coordinate().map(|x| x as i64);
    let mut guesses = near.into_iter().flat_map(|x| [x, x.saturating_add(1), x.saturating_sub(1)]);
    while before + 1 < past {
        let code = guesses.find(|&code| before < code && code < past).unwrap_or(before.midpoint(past));
        *(if bound.precedes_value(&column.decode(code)) { &mut past } else { &mut before }) = code;
    }
    past
}

/// Each row is written whether or not it passes, so that there is no branch to mispredict.
fn select(codes: &[i64], rows: &[usize], passes: impl Fn(i64) -> bool) -> Vec<usize> {
    let (mut selected, mut count) = (rows.to_vec(), 0);
    for &row in rows {
        selected[count] = row;
        count += usize::from(passes(codes[row]));
    }
    selected.truncate(count);
    selected
}

#[cfg(test)]
mod tests {
    use planner_core::Value;
    use planner_core::expr::Comparison;

    use super::*;
    use crate::refined::histogram::point::Point;

    #[test]
    fn codes_pass_as_their_values_do() {
        let numbers = [-250, -1, 0, 1, 99, 100, 101, 1 << 40];
        let kinds: [fn(i64) -> Value; 8] = [
            |n| Value::Integer(n.saturating_mul(1 << 40)),
            Value::Integer,
            Value::Timestamp,
            |n| Value::Boolean(n > 0),
            |n| Value::Date(n as i32),
            |n| Value::Decimal { units: n.into(), scale: 2 },
            |n| Value::Float(n as f64 / 2.0),
            |n| Value::Text(n.to_string().into()),
        ];
        for kind in kinds {
            let values = Vec::from_iter(numbers.map(kind).into_iter().chain([Value::Null]));
            let column = Coded::new(values.iter());
            let points = values.iter().filter_map(Point::of).chain([Point::Number(0.5), Point::Number(1e30)]);
            let ops =
                [Comparison::Eq, Comparison::Distinct, Comparison::Lt, Comparison::LtEq, Comparison::Gt];
            for set in points.flat_map(|point| ops.map(|op| ValueSet::compared(op, point.clone()))) {
                for rows in [Vec::from_iter(0..values.len()), vec![3, 8]] {
                    let expected = rows.iter().copied().filter(|&row| set.contains_value(&values[row]));
                    assert_eq!(rows_in(&set, &column, &rows), Vec::from_iter(expected), "{set:?} {values:?}");
                }
            }
        }
    }
}

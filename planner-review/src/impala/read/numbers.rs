//! Impala's printed numbers, each with the range that its rounding allows.

use crate::model::Figure;

/// Splits `1.50M` or `1.19 MB` into the number, half a step of its last digit, and the unit.
fn parts(text: &str) -> Option<(f64, f64, String)> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text[digits.len()..].to_ascii_uppercase();
    let digits = digits.trim().replace(',', "");
    // Impala's counts are 64-bit; the bound keeps every product of two figures finite.
    let number = digits.parse().ok().filter(|number| (0.0..1e19).contains(number))?;
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len().min(9));
    Some((number, 0.5 / 10f64.powi(decimals as i32), unit))
}

fn scaled(number: f64, slack: f64, unit: f64) -> Figure {
    Figure::exact((number * unit).round()).widened(if unit > 1.0 { slack * unit } else { 0.0 })
}

/// A row count. 10⁹ is `G` in a plan and `B` in a summary. `None` for `unavailable` and `-1`.
pub(super) fn rows(text: &str) -> Option<Figure> {
    let (number, slack, unit) = parts(text)?;
    let unit = match &*unit {
        // With decimals, the text was cut off before its unit.
        "" if !text.contains('.') => 1.0,
        "K" => 1e3,
        "M" => 1e6,
        "G" | "B" => 1e9,
        "T" => 1e12,
        _ => return None,
    };
    Some(scaled(number, slack, unit))
}

/// A size with its unit.
pub(super) fn bytes(text: &str) -> Option<Figure> {
    let (number, slack, unit) = parts(text)?;
    let power = ["B", "KB", "MB", "GB", "TB", "PB"].iter().position(|&known| known == unit)?;
    Some(scaled(number, slack, 1024f64.powi(power as i32)))
}

/// A duration such as `1s901ms` or `129.661us`, in seconds.
pub(super) fn seconds(text: &str) -> Option<f64> {
    let (mut rest, mut total) = (text, 0.0);
    loop {
        let (number, tail) = rest.split_at(rest.find(char::is_alphabetic)?);
        let (unit, tail) = tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
        let units = [("h", 3600.0), ("m", 60.0), ("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)];
        total += number.parse::<f64>().ok().filter(|number| (0.0..1e19).contains(number))?
            * units.iter().find(|(name, _)| *name == unit)?.1;
        if tail.is_empty() {
            return Some(total);
        }
        rest = tail;
    }
}

/// A count of hosts or instances.
pub(super) fn positive(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&count| count > 0)
}

/// A counter's value: the exact one in parentheses if it is given, as in `1.80 KB (1843)`.
pub(super) fn counter(text: &str) -> Option<f64> {
    let exact = match text.split_once('(') {
        Some((_, rest)) => rest.split_once(')')?.0,
        None => text.trim(),
    };
    exact.parse::<u64>().ok().map(|count| count as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rounded_figure_is_a_range() {
        assert_eq!(rows("3.04K"), Some(Figure { value: 3040.0, low: 3035.0, high: 3045.0 }));
        assert_eq!(rows("6001215"), Some(Figure::exact(6_001_215.0)));
        assert_eq!(rows("8.80B"), rows("8.80G"));
        assert_eq!(bytes("2.00 MB").map(|size| size.value), Some(2_097_152.0));
    }

    #[test]
    fn unknown_and_cut_off_figures_are_none() {
        for text in ["unavailable", "-1", "2.8", "", "inf", "NaN", "1e400"] {
            assert_eq!(rows(text), None, "{text}");
        }
        assert_eq!(bytes("3.09"), None);
        assert_eq!(counter("45.61K (456"), None);
    }

    #[test]
    fn durations_add_their_parts() {
        assert_eq!(seconds("1h2m"), Some(3720.0));
        assert_eq!(seconds("1s500ms"), Some(1.5));
        assert_eq!(seconds("12"), None);
    }
}

//! Small probability formulas that stay finite.

/// `part / whole`, or 0 if there is no whole.
pub(crate) fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).min(f64::MAX) } else { 0.0 }
}

/// The probability that a value keeps any of its rows if each survives independently: 1 − (1 − survival)^rows.
pub(crate) fn survival_probability(rows: f64, survival: f64) -> f64 {
    let survival = survival.clamp(0.0, 1.0);
    match rows * survival {
        expected if rows <= 1.0 => expected,
        expected if expected > 40.0 || survival == 1.0 => 1.0,
        _ => -(rows * (-survival).ln_1p()).exp_m1(),
    }
}

/// Cardenas' formula: the distinct values among so many draws from equally likely ones. 100 draws from 100 show 63.
pub(crate) fn expected_distinct(values: f64, draws: f64) -> f64 {
    if values <= 1.0 { values.min(draws) } else { values * survival_probability(draws, 1.0 / values) }
}

//! Prints row counts and sizes as Impala's EXPLAIN does.

/// A row count such as `57.58K`; `unavailable` if it is unknown.
pub fn format_rows(rows: Option<f64>) -> String {
    scaled(rows, 1000.0, "", &["K", "M", "G", "T"])
}

/// A size such as `88B` or `1.94MB`; `unavailable` if it is unknown.
pub fn format_bytes(bytes: Option<f64>) -> String {
    scaled(bytes, 1024.0, "B", &["KB", "MB", "GB", "TB", "PB"])
}

fn scaled(value: Option<f64>, step: f64, plain: &str, units: &[&str]) -> String {
    let Some(value) = value.map(|value| (value + 0.5).floor()) else { return "unavailable".to_owned() };
    let sizes = std::iter::successors(Some(step), |size| Some(size * step));
    match units.iter().zip(sizes).take_while(|&(_, size)| size <= value).last() {
        Some((unit, size)) => format!("{:.2}{unit}", value / size),
        None => format!("{value}{plain}"),
    }
}

//! Reads the values of options and statistics as people type them, and writes options back.

use itertools::Itertools;

use super::{RuntimeFilterMode, SettingError};
use crate::engine::FilterKind;
use crate::plan::JoinMode;

/// A value, or what it should have been.
pub(super) type Parsed<T> = Result<T, &'static str>;

/// The value of an option.
pub(super) trait OptionValue {
    /// A text that reads back as this value.
    fn text(&self) -> String;
}

macro_rules! written_as_displayed {
    ($($type:ty),*) => {$(
        impl OptionValue for $type {
            fn text(&self) -> String {
                self.to_string()
            }
        }
    )*};
}
written_as_displayed!(bool, u32, u64, i64);

impl OptionValue for f64 {
    fn text(&self) -> String {
        if self.fract() == 0.0 { format!("{self:.1}") } else { self.to_string() }
    }
}

impl OptionValue for JoinMode {
    fn text(&self) -> String {
        if *self == Self::Broadcast { "broadcast" } else { "shuffle" }.to_owned()
    }
}

impl OptionValue for RuntimeFilterMode {
    fn text(&self) -> String {
        let name = match self {
            Self::Off => "off",
            Self::Local => "local",
            Self::Global => "global",
        };
        name.to_owned()
    }
}

impl OptionValue for FilterKind {
    fn text(&self) -> String {
        self.name().to_owned()
    }
}

impl<T: OptionValue> OptionValue for Vec<T> {
    fn text(&self) -> String {
        self.iter().map(T::text).join(",")
    }
}

pub(super) fn bad_value(name: &str, value: &str) -> impl FnOnce(&'static str) -> SettingError {
    move |expected| SettingError::BadValue { name: name.to_owned(), value: value.to_owned(), expected }
}

pub(super) fn unquoted(value: &str) -> &str {
    value.trim().trim_matches(['"', '\'']).trim()
}

fn number(text: &str) -> Option<f64> {
    text.replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
}

pub(super) fn integer(text: &str) -> Parsed<i64> {
    let from_float =
        || number(text).filter(|n| n.fract() == 0.0 && n.abs() <= i64::MAX as f64).map(|n| n as i64);
    text.parse().ok().or_else(from_float).ok_or("a whole number")
}

pub(super) fn whole(text: &str, least: u32, most: u32, expected: &'static str) -> Parsed<u32> {
    integer(text)
        .ok()
        .and_then(|n| u32::try_from(n).ok())
        .filter(|n| (least..=most).contains(n))
        .ok_or(expected)
}

pub(super) fn count(text: &str) -> Parsed<u64> {
    integer(text).ok().and_then(|n| n.try_into().ok()).ok_or("a whole number from 0 up, or -1 for unknown")
}

pub(super) fn length(text: &str) -> Parsed<f64> {
    number(text).filter(|&n| n >= 0.0).ok_or("a length")
}

pub(super) fn factor(text: &str) -> Parsed<f64> {
    number(text).filter(|n| (0.0..=1000.0).contains(n)).ok_or("a number from 0 to 1000")
}

pub(super) fn fraction(text: &str) -> Parsed<f64> {
    number(text).filter(|n| (0.0..=1.0).contains(n)).ok_or("a number from 0 to 1")
}

pub(super) fn boolean(text: &str) -> Parsed<bool> {
    match &*text.to_lowercase() {
        "true" | "1" | "on" => Ok(true),
        "false" | "0" | "off" => Ok(false),
        _ => Err("true or false"),
    }
}

pub(super) fn only_false(text: &str) -> Parsed<bool> {
    boolean(text).ok().filter(|on| !on).ok_or("only false")
}

pub(super) fn join_mode(text: &str) -> Parsed<JoinMode> {
    match &*text.to_lowercase() {
        "broadcast" | "0" => Ok(JoinMode::Broadcast),
        "shuffle" | "1" => Ok(JoinMode::Partitioned),
        _ => Err("BROADCAST or SHUFFLE"),
    }
}

pub(super) fn filter_mode(text: &str) -> Parsed<RuntimeFilterMode> {
    match &*text.to_lowercase() {
        "off" | "0" => Ok(RuntimeFilterMode::Off),
        "local" | "1" => Ok(RuntimeFilterMode::Local),
        "global" | "2" => Ok(RuntimeFilterMode::Global),
        _ => Err("OFF, LOCAL or GLOBAL"),
    }
}

pub(super) fn filter_kinds(text: &str) -> Parsed<Vec<FilterKind>> {
    let lower = text.to_lowercase();
    let names = || lower.split(',').map(str::trim);
    let means = |name: &str, kind: FilterKind| name == "all" || name == kind.name();
    if !names().all(|name| FilterKind::ALL.into_iter().any(|kind| means(name, kind))) {
        return Err("ALL, or a list of BLOOM, MIN_MAX and IN_LIST");
    }
    Ok(FilterKind::ALL.into_iter().filter(|&kind| names().any(|name| means(name, kind))).collect())
}

pub(super) fn filter_ids(text: &str) -> Parsed<Vec<u32>> {
    text.split(',').map(|id| whole(id.trim(), 0, u32::MAX, "a list of numbers, such as 0,2")).collect()
}

pub(super) fn filter_size(text: &str) -> Parsed<u64> {
    parse_bytes(text).filter(|size| (4 << 10..=512 << 20).contains(size)).ok_or("a size from 4kb to 512mb")
}

pub(super) fn bytes(text: &str) -> Parsed<u64> {
    // Impala reads -1 as "no limit".
    if text == "-1" { Ok(0) } else { parse_bytes(text).ok_or("a size such as 1048576, 512mb or 32gb") }
}

/// Reads a size such as `1000`, `1e9`, `512m` or `1.5GB`. The units are powers of 1024.
pub fn parse_bytes(text: &str) -> Option<u64> {
    let lower = text.trim().to_lowercase();
    let digits = lower.trim_end_matches(char::is_alphabetic);
    let unit = lower[digits.len()..].trim_end_matches("ib").trim_end_matches('b');
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|&known| known == unit)?;
    if let (Ok(exact), 0) = (digits.trim().parse::<i64>(), power) {
        return exact.try_into().ok();
    }
    let size = number(digits.trim())? * 1024f64.powi(power as i32);
    (0.0..=i64::MAX as f64).contains(&size).then_some(size as u64)
}

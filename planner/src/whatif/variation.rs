//! What a what-if varies, and over which range.

use std::fmt::Display;
use std::ops::RangeInclusive;

use planner_core::internal::{nearest, parse_bytes};
use planner_core::{Catalog, Limit, QueryOptions, SettingError, Settings};

use crate::{Error, ErrorKind, Result};

/// The quantities that are not whole numbers. They vary in millionths.
const FRACTIONAL: &[&str] = &["broadcast_to_partition_factor", "avg_size"];
const STEPS_IN_ONE: f64 = 1e6;
/// Beyond this, neither a double nor a reader of JSON tells neighbouring whole numbers apart.
const MAX_STEPS: f64 = (1u64 << 53) as f64;

/// A quantity and its range.
#[derive(Clone, Debug, PartialEq)]
pub struct Variation {
    pub(super) name: String,
    /// The range, counted in the smallest steps that the quantity takes.
    pub(super) steps: RangeInclusive<u64>,
    steps_in_one: f64,
    pub(super) is_in_bytes: bool,
}

impl Variation {
    /// `name` is `hosts`, a query option or a statistic. The ends are numbers such as `1e9`, or sizes such as `2gb`.
    pub fn new(name: &str, from: impl Display, to: impl Display) -> Result<Self> {
        let (name, from, to) = (name.trim(), from.to_string(), to.to_string());
        let name = if name.contains('.') { name.to_owned() } else { name.to_lowercase() };
        let quantity = name.rsplit('.').next().unwrap_or_default().to_lowercase();
        let steps_in_one = if FRACTIONAL.contains(&&*quantity) { STEPS_IN_ONE } else { 1.0 };
        let is_size =
            ["bytes", "size", "length", "mem_limit", "threshold"].iter().any(|word| quantity.contains(word));
        let step = |text: &str| {
            let size = || parse_bytes(text).filter(|_| is_size).map(|bytes| bytes as f64);
            let number = parse_number(text).or_else(size);
            let number = number.filter(|number: &f64| steps_in_one > 1.0 || number.fract() == 0.0);
            let step = number.map(|number| (number * steps_in_one).round());
            let step = step.filter(|step| (0.0..=MAX_STEPS).contains(step));
            step.map(|step| step as u64).ok_or_else(|| {
                let help = "write a whole number from 0 to 9e15, such as 500 or 1e9; bytes also take 2gb, and \
                            fractions 0.5";
                refused(&name, format!("`{text}` cannot be an end of the range")).with_help(Some(help))
            })
        };
        let steps = step(&from)?..=step(&to)?;
        if steps.is_empty() {
            let error = refused(&name, format!("the range {from}..{to} is empty"));
            return Err(error.with_help(Some(format!("write {to}..{from}"))));
        }
        let is_in_bytes = is_size && !["rows", "rank", "batch"].iter().any(|word| quantity.contains(word));
        Ok(Self { name, steps, steps_in_one, is_in_bytes })
    }

    pub(super) fn value(&self, step: u64) -> f64 {
        step as f64 / self.steps_in_one
    }

    pub(super) fn is_statistic(&self) -> bool {
        self.name.contains('.')
    }

    pub(super) fn is_hosts(&self) -> bool {
        self.name == "hosts"
    }

    /// The value of the hosts or the query option when nothing is varied.
    pub(super) fn setting(&self, hosts: Option<u32>, options: &QueryOptions) -> Option<f64> {
        if self.is_hosts() { hosts.map(f64::from) } else { options.get(&self.name)?.parse().ok() }
    }

    /// The value of the statistic in `catalog`.
    pub(super) fn statistic(&self, catalog: &Catalog) -> Option<f64> {
        let (owner, statistic) = self.name.rsplit_once('.')?;
        let table = || catalog.table(owner).ok();
        let column = || {
            let (table, column) = owner.rsplit_once('.')?;
            let table = catalog.table(table).ok()?;
            table.columns.get(table.column_position(column).ok()?)
        };
        let count = match &*statistic.to_lowercase() {
            "rows" => table()?.rows,
            "bytes" => table()?.bytes,
            "files" => table()?.files,
            "block_size" => table()?.block_size,
            "hosts" => table()?.hosts.map(u64::from),
            "ndv" => column()?.ndv,
            "nulls" => column()?.nulls,
            "max_size" => column()?.max_size,
            _ => return column()?.avg_size,
        };
        count.map(|count| count as f64)
    }

    /// The catalog with the statistic at this step.
    pub(super) fn applied_to(&self, catalog: &Catalog, step: u64) -> Result<Catalog> {
        let mut catalog = catalog.clone();
        catalog
            .set_statistic(&self.name, &self.value(step).to_string())
            .map_err(|error| self.error(&error))?;
        Ok(catalog)
    }

    /// Sets the hosts or a query option.
    pub(super) fn set(&self, settings: &mut Settings, step: u64) -> Result<()> {
        self.try_set(settings, step).map_err(|error| self.error(&error))
    }

    fn error(&self, error: &SettingError) -> Error {
        refused(&self.name, error).with_help(error.help())
    }

    fn try_set(&self, settings: &mut Settings, step: u64) -> Result<(), SettingError> {
        let (name, value) = (self.name.clone(), self.value(step).to_string());
        if self.is_hosts() {
            if step == 0 || Limit::HOSTS.check(step as usize).is_err() {
                return Err(SettingError::BadValue {
                    name,
                    value,
                    expected: "a whole number from 1 to 100000",
                });
            }
            settings.hosts = step as u32;
        } else if QueryOptions::NAMES.contains(&&*name) {
            settings.options.set(&name, &value)?;
        } else {
            let nearest =
                nearest(&name, QueryOptions::NAMES.iter().copied().chain(["hosts"])).map(str::to_owned);
            return Err(SettingError::Unknown { name, nearest });
        }
        Ok(())
    }
}

pub(super) fn refused(name: &str, cause: impl Display) -> Error {
    Error::about(ErrorKind::Setting, format_args!("--vary {name}"), cause)
}

/// A number such as `1e9`, `1_000` or `1,000`. Any other comma may be a decimal one, and is refused.
fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let separates_thousands = whole.split(',').skip(1).all(|group| group.len() == 3)
        && !whole.starts_with("0,")
        && !fraction.contains(',');
    text.replace(['_', ','], "").parse().ok().filter(|_| separates_thousands)
}

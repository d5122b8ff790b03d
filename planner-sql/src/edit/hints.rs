//! How each dialect spells its join hints: finds those that a block has, and writes others.

use std::ops::Range;

use itertools::Itertools;
use planner_core::Dialect;
use planner_core::plan::JoinMode;

use super::from::{FromItem, Operator};
use super::splice::Splices;
use super::{Block, Obstacle};

/// A dialect's hints.
#[derive(Debug)]
pub(super) struct Syntax {
    /// Whether a hint stands after `SELECT` and names its table. If not, it stands after `JOIN`.
    pub names_tables: bool,
    /// The first name for a mode is the one that is written.
    modes: &'static [(&'static str, JoinMode)],
    /// Hints that steer no join.
    unrelated: &'static [&'static str],
    /// The word after `SELECT` without which the engine would order the joins again.
    pub keep_order: Option<&'static str>,
}

impl Syntax {
    pub const NONE: Self = Self { names_tables: false, modes: &[], unrelated: &[], keep_order: None };

    pub fn of(dialect: Dialect) -> Option<&'static Self> {
        use JoinMode::{Broadcast, Partitioned};
        match dialect {
            Dialect::Impala => Some(&Self {
                modes: &[("BROADCAST", Broadcast), ("SHUFFLE", Partitioned)],
                keep_order: Some("STRAIGHT_JOIN"),
                ..Self::NONE
            }),
            Dialect::Spark => Some(&Self {
                names_tables: true,
                modes: &[
                    ("BROADCAST", Broadcast),
                    ("BROADCASTJOIN", Broadcast),
                    ("MAPJOIN", Broadcast),
                    ("MERGE", Partitioned),
                    ("MERGEJOIN", Partitioned),
                    ("SHUFFLE_MERGE", Partitioned),
                    ("SHUFFLE_HASH", Partitioned),
                ],
                unrelated: &["COALESCE", "REPARTITION", "REPARTITION_BY_RANGE", "REBALANCE", "STREAMTABLE"],
                keep_order: None,
            }),
            _ => None,
        }
    }

    fn mode(&self, name: &str) -> Option<JoinMode> {
        self.modes.iter().find_map(|&(known, mode)| known.eq_ignore_ascii_case(name).then_some(mode))
    }

    fn name(&self, mode: JoinMode) -> &'static str {
        self.modes.iter().find(|known| known.1 == mode).map_or("", |known| known.0)
    }

    /// Gives each item the mode that a hint asks for it.
    pub fn read(
        &self,
        text: &str,
        comments: &[Range<usize>],
        items: &mut [FromItem],
    ) -> Result<(), Obstacle> {
        if !self.names_tables {
            for item in items.iter_mut().filter(|item| item.join != Operator::From) {
                for hint in &item.inline_hints {
                    let name = text[hint.clone()].trim_matches(|c: char| !c.is_alphanumeric());
                    item.hint = Some(self.mode(name).ok_or_else(|| Obstacle::UnknownHint(name.to_owned()))?);
                }
            }
            return Ok(());
        }
        for call in comments.iter().flat_map(|comment| calls(&text[comment.clone()])) {
            match self.mode(call.name) {
                Some(mode) if call.arguments().next().is_some() => {
                    for item in items.iter_mut().filter(|item| call.arguments().any(|name| names(name, item)))
                    {
                        // Of two hints on one table, the broadcast wins.
                        item.hint = item.hint.filter(|&hint| hint == JoinMode::Broadcast).or(Some(mode));
                    }
                }
                _ if self.unrelated.iter().any(|name| name.eq_ignore_ascii_case(call.name)) => {}
                _ => return Err(Obstacle::UnknownHint(call.text.to_owned())),
            }
        }
        Ok(())
    }

    /// Changes the hints after `SELECT` to `wanted`, which has a mode for each item. Other hints stay.
    pub fn write_named(&self, block: &Block, wanted: &[Option<JoinMode>], splices: &mut Splices) {
        let changed =
            block.items.iter().zip(wanted).filter(|(item, wanted)| item.hint != **wanted).collect_vec();
        let mut added = (changed.iter())
            .filter_map(|(item, mode)| Some(format!("{}({})", self.name((**mode)?), item.name.as_ref()?)))
            .collect_vec();
        for comment in block.hint_comments.iter().rev() {
            let before = calls(&splices.text[comment.clone()]).collect_vec();
            let keep = |call: &Call| {
                let is_stale = |name: &&str| changed.iter().any(|(item, _)| names(name, item));
                if self.mode(call.name).is_none() || !call.arguments().any(|name| is_stale(&name)) {
                    return Some(call.text.to_owned());
                }
                let rest = call.arguments().filter(|name| !is_stale(name)).join(", ");
                (!rest.is_empty()).then(|| format!("{}({rest})", call.name))
            };
            let after = before.iter().filter_map(keep).chain(added.drain(..)).collect_vec();
            if after.is_empty() {
                splices.remove(comment.clone());
            } else if !after.iter().eq(before.iter().map(|call| call.text)) {
                splices.replace(comment.clone(), format!("/*+ {} */", after.join(", ")));
            }
        }
        if !added.is_empty() {
            splices.insert(block.keyword.end, format!(" /*+ {} */", added.join(", ")));
        }
    }

    /// The hint that stands between `JOIN` and a table.
    pub fn inline(&self, mode: JoinMode) -> String {
        format!("/* +{} */", self.name(mode))
    }
}

/// Whether a dialect has join hints.
pub fn has_hints(dialect: Dialect) -> bool {
    Syntax::of(dialect).is_some()
}

/// One hint of a comment, such as `BROADCAST(a, b)`.
struct Call<'a> {
    text: &'a str,
    name: &'a str,
}

impl<'a> Call<'a> {
    fn arguments(&self) -> impl Iterator<Item = &'a str> {
        let inside = self.text[self.name.len()..].trim().trim_start_matches('(').trim_end_matches(')');
        inside.split(',').map(str::trim).filter(|argument| !argument.is_empty())
    }
}

/// The hints of `/*+ … */`, which commas or blanks part.
fn calls(comment: &str) -> impl Iterator<Item = Call<'_>> {
    let mut rest = comment.trim_start_matches("/*+").trim_end_matches("*/");
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        let name = rest.split(|c: char| c == '(' || c == ',' || c.is_whitespace()).next()?;
        let mut depth = 0;
        let closes = |c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ')' && depth == 0
        };
        let has_arguments = rest[name.len()..].trim_start().starts_with('(');
        let length =
            if has_arguments { rest.find(closes).map_or(rest.len(), |at| at + 1) } else { name.len() };
        let text;
        (text, rest) = rest.split_at(length);
        (!text.is_empty()).then_some(Call { text, name })
    })
}

/// Whether a hint's argument, which may have a database, names an item.
fn names(argument: &str, item: &FromItem) -> bool {
    let bare =
        |name: &str| name.rsplit('.').next().unwrap_or(name).trim_matches(['`', '\'', '"']).to_lowercase();
    item.name.as_ref().is_some_and(|name| bare(name) == bare(argument))
}

//! Turns new orders and hints into changes of the text.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use planner_core::plan::JoinMode;

use super::from::Operator;
use super::splice::Splices;
use super::{Binding, Block, Outline};

/// What is to change in a script.
#[derive(Clone, Debug, Default)]
pub struct Edits(BTreeMap<usize, BlockEdit>);

#[derive(Clone, Debug, Default)]
struct BlockEdit {
    /// For each place, the item whose table goes there, and the item whose operator and `ON` do.
    order: Option<Vec<(usize, usize)>>,
    hints: BTreeMap<usize, Option<JoinMode>>,
}

impl Edits {
    /// Has the engine join a block's items in this order. One that [`Binding::may_follow`] refuses is passed over.
    pub fn reorder(&mut self, binding: &Binding, order: &[usize]) {
        if let Some(operators) = binding.operators(order) {
            self.0.entry(binding.block).or_default().order =
                Some(order.iter().copied().zip(operators).collect());
        }
    }

    /// Sets or removes the hint on an item of a block, both by their written positions.
    pub fn hint(&mut self, block: usize, item: usize, mode: Option<JoinMode>) {
        self.0.entry(block).or_default().hints.insert(item, mode);
    }
}

/// A script after its edits.
#[derive(Clone, Debug)]
pub struct Edited {
    /// The text.
    pub text: String,
    copied: Vec<(Range<usize>, usize)>,
}

impl Edited {
    /// Where a byte of the original is now, unless it was replaced.
    pub fn place_of(&self, byte: usize) -> Option<usize> {
        let (range, start) = self.copied.get(self.copied.partition_point(|(range, _)| range.end <= byte))?;
        Some(start + byte.checked_sub(range.start)?)
    }
}

impl Outline<'_> {
    /// The script with these edits.
    pub fn apply(&self, edits: &Edits) -> Edited {
        let mut splices = Splices::new(self.text);
        for (&block, edit) in &edits.0 {
            if let Some(block) = self.blocks().get(block) {
                self.edit(block, edit, &mut splices);
            }
        }
        let mut spliced = splices.finish();
        spliced.copied.sort_by_key(|(range, _)| range.start);
        Edited { text: spliced.text, copied: spliced.copied }
    }

    fn edit(&self, block: &Block, edit: &BlockEdit, splices: &mut Splices) {
        let items = &block.items;
        let hints = (0..items.len())
            .map(|item| edit.hints.get(&item).copied().unwrap_or(items[item].hint))
            .collect_vec();
        let is_lower_case = self.text[block.keyword.clone()].starts_with('s');
        let cased = |words: &str| if is_lower_case { words.to_lowercase() } else { words.to_owned() };
        if self.syntax.names_tables {
            self.syntax.write_named(block, &hints, splices);
        }
        if let (Some(keyword), Some(at)) = (self.syntax.keep_order, block.keep_order_at) {
            splices.insert(at, format!(" {}", cased(keyword)));
        }

        let order = edit.order.clone().unwrap_or_else(|| (0..items.len()).map(|item| (item, item)).collect());
        for (place, (item, joined_as)) in items.iter().zip(order) {
            let (moved, joined_as) = (&items[item], &items[joined_as]);
            let hint = hints[item].filter(|_| place.join != Operator::From);
            let rewrites_hint = !self.syntax.names_tables && hint != place.hint;
            let new_hint = hint.filter(|_| rewrites_hint);
            let mut prefix = new_hint.map_or_else(String::new, |mode| self.syntax.inline(mode) + " ");
            if let Some(room) = &place.above {
                splices.fill(room.clone(), String::new(), moved.above.clone().unwrap_or_default());
            }
            // Only a plain `JOIN` takes either hint.
            let is_hinted = !self.syntax.names_tables && hint.is_some();
            match joined_as.join {
                Operator::Comma if is_hinted => {
                    splices.remove(place.operator.clone());
                    prefix = cased("JOIN ") + &prefix;
                }
                Operator::Cross if is_hinted => splices.replace(place.operator.clone(), cased("JOIN")),
                _ => splices.fill(place.operator.clone(), String::new(), joined_as.operator.clone()),
            }
            for hint in place.inline_hints.iter().filter(|_| rewrites_hint) {
                splices.remove(hint.clone());
            }
            splices.fill(place.table.clone(), prefix, moved.table.clone());
            splices.fill(place.constraint.clone(), String::new(), joined_as.constraint.clone());
            if let Some(room) = &place.after {
                splices.fill(room.clone(), String::new(), moved.after.clone().unwrap_or_default());
            }
        }
    }
}

//! One line of a paste, freed from what shells, terminals and chat tools put around it.

pub(super) use crate::paste::{after, clean, items, split_outside};

/// A line, split into the tree's drawing and the text after it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    /// The bars before the text. A box's border and any indentation shift all lines of a plan alike, so
    /// counting bars finds the depth even where spaces were lost.
    pub depth: usize,
    /// Whether the drawing ends in `|--`.
    pub is_branch: bool,
    /// Whether anything stands before the text.
    pub has_margin: bool,
    pub text: &'a str,
}

impl<'a> Line<'a> {
    pub fn new(line: &'a str) -> Self {
        let body = line.trim_start_matches(['|', ' ', '-', '>']);
        let margin = &line[..line.len() - body.len()];
        let depth = margin.matches('|').count();
        let body = body.trim_end();
        Self {
            depth,
            is_branch: depth > 0 && margin.trim_end().ends_with('-'),
            has_margin: !margin.is_empty(),
            text: body.strip_suffix('|').unwrap_or(body).trim_end(),
        }
    }

    /// Whether it is empty, a spacer or a rule.
    pub fn is_blank(&self) -> bool {
        self.text.chars().all(|c| matches!(c, '+' | '-'))
    }
}

/// The value of `name=value` in a line of such pairs.
pub(super) fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let is_separator = |c: char| matches!(c, ' ' | '(' | ')' | '[' | ']');
    let value = text.split(is_separator).find_map(|word| after(word, name)?.strip_prefix('='))?;
    Some(value.trim_end_matches(','))
}

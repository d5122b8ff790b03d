//! The lines of a paste, and their cells.

use std::ops::Range;

pub(super) const BARS: [char; 4] = ['|', '│', '┃', '｜'];

/// A line without the indentation or the `>` of a quotation.
pub(super) struct Line<'a> {
    pub span: Range<usize>,
    pub text: &'a str,
}

impl<'a> Line<'a> {
    pub(super) fn is_border(&self) -> bool {
        let is_drawing = |c| "+-=|: ".contains(c) || ('─'..='╿').contains(&c);
        self.text.contains(['-', '─', '━']) && self.text.trim().chars().all(is_drawing)
    }

    pub(super) fn is_ellipsis(&self) -> bool {
        self.text.contains(['.', '…']) && self.text.chars().all(|c| ".…|".contains(c) || c.is_whitespace())
    }

    /// The cells; none if the line has no separator. In a box, a cell without its closing bar is cut off.
    pub(super) fn cells(&self) -> Vec<&'a str> {
        let mut cells: Vec<&str> = match self.text.trim_start().strip_prefix(BARS) {
            Some(boxed) => boxed.rsplit_once(BARS).iter().flat_map(|(whole, _)| whole.split(BARS)).collect(),
            None if self.text.contains('\t') => self.text.split('\t').collect(),
            None if self.text.contains(BARS) => self.text.split(BARS).collect(),
            None => Vec::new(),
        };
        cells.iter_mut().for_each(|cell| *cell = cell.trim().trim_matches('"'));
        cells
    }
}

pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let lines = text.split_inclusive('\n').scan(0, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        let text = line.trim_start_matches([' ', '>', '\u{a0}', '\u{feff}']).trim_end_matches(['\r', '\n']);
        Some(Line { span: start..start + line.trim_end().len(), text })
    });
    lines.filter(|line| !line.text.trim().is_empty())
}

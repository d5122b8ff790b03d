//! Replaces and moves ranges of a text. A range that moves takes the changes inside it along.

use std::ops::Range;

use recursive::recursive;

/// Changes to a text, whose ranges nest or lie apart.
pub(super) struct Splices<'a> {
    pub text: &'a str,
    list: Vec<Splice>,
}

struct Splice {
    range: Range<usize>,
    /// New text, and then a range of the old.
    with: (String, Range<usize>),
}

/// A changed text.
#[derive(Default)]
pub(super) struct Spliced {
    pub text: String,
    /// Each range that was copied unchanged, with its new start.
    pub copied: Vec<(Range<usize>, usize)>,
}

impl<'a> Splices<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, list: Vec::new() }
    }

    /// Puts `prefix` and the text of `source` in the place of `range`.
    pub fn fill(&mut self, range: Range<usize>, prefix: String, source: Range<usize>) {
        self.list.push(Splice { range, with: (prefix, source) });
    }

    pub fn replace(&mut self, range: Range<usize>, with: String) {
        self.fill(range, with, 0..0);
    }

    pub fn insert(&mut self, at: usize, text: String) {
        self.replace(at..at, text);
    }

    /// Removes a word or a comment, with one of the blanks around it.
    pub fn remove(&mut self, range: Range<usize>) {
        let (before, after) = (&self.text[..range.start], &self.text[range.end..]);
        let has_spare_blank = before.ends_with(' ') && after.starts_with(char::is_whitespace);
        self.replace(range.start - usize::from(has_spare_blank)..range.end, String::new());
    }

    pub fn finish(mut self) -> Spliced {
        // Stable, so that insertions at one place keep their order.
        self.list.sort_by_key(|splice| (splice.range.start, !splice.range.is_empty()));
        let mut out = Spliced::default();
        self.copy(0..self.text.len(), &self.list, &mut out);
        out
    }

    /// Copies a range with `splices`, which lie in it.
    #[recursive]
    fn copy(&self, range: Range<usize>, splices: &[Splice], out: &mut Spliced) {
        let mut done = range.start;
        for Splice { range: replaced, with: (prefix, source) } in splices {
            // It lies in a range that was replaced, and goes wherever that goes.
            if replaced.start < done {
                continue;
            }
            out.push_old(self.text, done..replaced.start);
            out.push(prefix);
            self.copy(source.clone(), self.strictly_inside(source), out);
            done = replaced.end;
        }
        out.push_old(self.text, done..range.end);
    }

    fn strictly_inside(&self, range: &Range<usize>) -> &[Splice] {
        let rest = &self.list[self.list.partition_point(|splice| splice.range.start <= range.start)..];
        &rest[..rest.partition_point(|splice| splice.range.start < range.end)]
    }
}

impl Spliced {
    /// Keeps apart two words that were not neighbours, as in `FROM(SELECT …) a` when `b` comes first.
    fn push(&mut self, piece: &str) {
        let is_word_part = |c: char| c.is_alphanumeric() || "_`${}'\"".contains(c);
        if self.text.ends_with(is_word_part) && piece.starts_with(is_word_part) {
            self.text.push(' ');
        }
        self.text.push_str(piece);
    }

    fn push_old(&mut self, text: &str, range: Range<usize>) {
        let piece = text.get(range.clone()).unwrap_or_default();
        let continues = self
            .copied
            .last()
            .is_some_and(|(last, start)| last.end == range.start && start + last.len() == self.text.len());
        if continues {
            self.text.push_str(piece)
        } else {
            self.push(piece)
        }
        if !piece.is_empty() {
            self.copied.push((range, self.text.len() - piece.len()));
        }
    }
}

//! Finds the listings in a paste, boxed or tab-separated, and the commands that name their tables.

use std::collections::VecDeque;
use std::iter::Peekable;
use std::ops::Range;

use planner_core::plan::Warning;

use super::line::{BARS, Line, lines};
use crate::ReadError;
use crate::catalog::check::ignored;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Table,
    Columns,
}

impl Kind {
    pub(super) fn command(self) -> &'static str {
        match self {
            Self::Table => "SHOW TABLE STATS",
            Self::Columns => "SHOW COLUMN STATS",
        }
    }
}

pub(super) struct Listing<'a> {
    pub kind: Kind,
    pub table: Option<String>,
    /// Its first line.
    pub span: Range<usize>,
    /// As printed. A partition column whose name was not printed has [`UNTITLED`].
    pub titles: Vec<&'a str>,
    pub rows: Vec<Row<'a>>,
    /// Whether its box is never closed, or `...` stands for rows.
    pub is_cut_off: bool,
}

pub(super) const UNTITLED: &str = "?";
/// An HBase table is listed by region, with this title for `#Rows`.
pub(super) const HBASE_ROWS: &str = "Est. #Rows";

pub(super) struct Row<'a> {
    pub span: Range<usize>,
    pub cells: Vec<&'a str>,
}

impl<'a> Listing<'a> {
    /// Takes the lines that belong to it, after its `first`.
    fn read_rows(&mut self, first: &str, lines: &mut Peekable<impl Iterator<Item = Line<'a>>>) {
        // A Markdown table has a rule of bars under its titles, and none at its end.
        let is_boxed = lines.next_if(Line::is_border).is_some_and(|rule| !rule.text.starts_with('|'))
            && first.trim_start().starts_with(BARS);
        while let Some(line) = lines.next_if(|line| line.is_border() || line.is_ellipsis() || line.is_row()) {
            if line.is_border() {
                return;
            } else if line.is_ellipsis() {
                self.is_cut_off = true;
            } else {
                self.rows.push(Row { cells: line.cells(), span: line.span });
            }
        }
        self.is_cut_off |= is_boxed;
    }

    /// The position of the cells under `title`.
    pub(super) fn position(&self, title: &str) -> Option<usize> {
        self.titles.iter().rposition(|printed| is_title(printed, title))
    }
}

/// Compares titles without their letter case and spaces.
fn is_title(printed: &str, title: &str) -> bool {
    let letters = |text| str::chars(text).filter(|c| !c.is_whitespace()).map(|c| c.to_ascii_lowercase());
    letters(printed).eq(letters(title))
}

impl Line<'_> {
    fn is_row(&self) -> bool {
        let has_cells = self.text.contains('\t') || self.text.contains(BARS);
        has_cells && self.commands().is_empty() && titled_kind(&self.cells()).is_none()
    }

    /// Each `SHOW … STATS name` of the line, with or without a prompt before it.
    fn commands(&self) -> VecDeque<(Kind, String)> {
        let words = self
            .text
            .split(|c: char| c.is_whitespace() || ";>'\"".contains(c))
            .filter(|word| !word.is_empty());
        let words: Vec<&str> = words.collect();
        let forms: [(&[&str], Kind); 3] = [
            (&["show", "table", "stats"], Kind::Table),
            (&["show", "partitions"], Kind::Table),
            (&["show", "column", "stats"], Kind::Columns),
        ];
        let command_at = |start: usize| {
            forms.iter().find_map(|&(form, kind)| {
                let name = words.get(start + form.len())?.replace('`', "");
                let matches = form.iter().zip(&words[start..]).all(|(a, b)| a.eq_ignore_ascii_case(b));
                (matches && !name.is_empty()).then_some((kind, name))
            })
        };
        (0..words.len()).filter(|&i| words[i].eq_ignore_ascii_case("show")).filter_map(command_at).collect()
    }
}

pub(super) fn find_all<'a>(
    text: &'a str,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Listing<'a>>, ReadError> {
    let mut lines = lines(text).peekable();
    let (mut listings, mut commands, mut unread) = (Vec::new(), VecDeque::new(), Vec::new());
    let mut unanswered = |commands: VecDeque<(Kind, String)>| {
        let message =
            |(kind, name): (Kind, String)| format!("no listing follows `{} {name}`", kind.command());
        warnings.extend(commands.into_iter().map(message).map(ignored));
    };
    while let Some(line) = lines.next() {
        let (typed, cells) = (line.commands(), line.cells());
        if !typed.is_empty() {
            // The shell echoes each command, and that is no new one.
            if !typed.iter().all(|command| commands.front() == Some(command)) {
                unanswered(std::mem::replace(&mut commands, typed));
            }
            continue;
        }
        let (kind, titles, rows) = match (titled_kind(&cells), commands.front()) {
            (Some(kind), _) => (kind, cells, Vec::new()),
            (None, Some(&(kind, _)))
                if line.text.contains('\t')
                    && let Some(titles) = usual_titles(kind, &cells) =>
            {
                (kind, titles, vec![Row { span: line.span.clone(), cells }])
            }
            (None, _) => {
                reject_stray(&line, &cells)?;
                let is_titles = !cells.is_empty() && lines.peek().is_some_and(Line::is_border);
                if let Some((kind, name)) = commands.pop_front_if(|_| is_titles) {
                    let (command, titles) = (kind.command(), cells.join(", "));
                    unread.push(format!(
                        "`{command} {name}` is skipped: a listing of {titles:.80} is not read"
                    ));
                }
                continue;
            }
        };
        let table = commands.pop_front_if(|(asked, _)| *asked == kind).map(|(_, name)| name);
        let mut listing = Listing { kind, table, span: line.span, titles, rows, is_cut_off: false };
        listing.read_rows(line.text, &mut lines);
        listings.push(listing);
    }
    unanswered(commands);
    warnings.extend(unread.into_iter().map(ignored));
    Ok(listings)
}

/// The kind of listing whose titles these are. The summary of a query has `#Rows` too, but no `#Files`.
fn titled_kind(cells: &[&str]) -> Option<Kind> {
    let has = |title| cells.iter().any(|cell| is_title(cell, title));
    if has("Column") && has("Type") && has("#Distinct Values") {
        Some(Kind::Columns)
    } else {
        (has("#Rows") && (has("#Files") || has("#Partitions")) || has(HBASE_ROWS)).then_some(Kind::Table)
    }
}

/// The titles for a first row that has none above it, as `impala-shell -B` prints it.
fn usual_titles(kind: Kind, cells: &[&str]) -> Option<Vec<&'static str>> {
    let is_count = |position: usize| cells.get(position).is_some_and(|cell| cell.parse::<i64>().is_ok());
    let titles = match kind {
        Kind::Columns if is_count(2) => {
            vec!["Column", "Type", "#Distinct Values", "#Nulls", "Max Size", "Avg Size"]
        }
        Kind::Columns => return None,
        Kind::Table => {
            let is_size = |i: usize| is_count(i - 2) && is_count(i - 1) && cells[i].ends_with('B');
            let keys = (2..cells.len()).find(|&i| is_size(i))? - 2;
            let rest = ["#Rows", "#Files", "Size", "Bytes Cached", "Cache Replication", "Format"];
            std::iter::repeat_n(UNTITLED, keys).chain(rest).collect()
        }
    };
    Some(titles)
}

/// Fails on a part of a listing that cannot be read, which would otherwise be passed over in silence.
fn reject_stray(line: &Line, cells: &[&str]) -> Result<(), ReadError> {
    let (message, help) = if line.text.contains("#Distinct Values") || line.text.contains("#Files") {
        (
            "cannot tell the cells of this listing apart",
            "paste it whole, with the `|` or the tabs between its cells",
        )
    } else if cells.contains(&"NOT CACHED") {
        ("this listing is cut off: its row of titles is missing", "paste it again from its command on")
    } else {
        return Ok(());
    };
    Err(ReadError::new(message).at(line.span.clone()).with_help(help.to_owned()))
}

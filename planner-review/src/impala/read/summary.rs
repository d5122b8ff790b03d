//! The ExecSummary table of a profile, which is also what the shell's `summary` prints.

use std::collections::BTreeMap;

use super::heading::{self, Heading, numbered};
use super::line::{Line, after};
use super::numbers;
use super::tree::Tree;
use crate::model::{Figure, Measured, RecordedNode, Timing};

/// The shell prints `None` for this many seconds or more.
const UNPRINTED_SECONDS: f64 = 1000.0;

/// One row. Cells are told apart by their form, since a paste may have lost the columns' positions.
pub(super) struct Row {
    /// The node as far as the row shows it; `None` for a sink.
    node: Option<RecordedNode>,
    is_join_build: bool,
    /// Whether it is the sink that writes a table.
    is_writer: bool,
    has_unprinted_time: bool,
    rows: Option<Figure>,
    actual: Measured,
    depth: usize,
    is_branch: bool,
}

impl Row {
    pub fn read(line: Line) -> Option<Self> {
        let sink = after(line.text, "F").and_then(numbered);
        let (id, rest) = sink.or_else(|| numbered(line.text))?;
        let mut cells = rest.split([' ', '|']).filter(|cell| !cell.is_empty()).peekable();
        let name = Vec::from_iter(std::iter::from_fn(|| {
            cells.next_if(|cell| cell.starts_with(char::is_alphabetic))
        }));
        let hosts = numbers::positive(cells.next()?);
        let instances = cells.next_if(|cell| cell.parse::<u32>().is_ok()).map_or(hosts, numbers::positive);
        let times = [cells.next()?, cells.next()?];
        let [mean, longest] =
            times.map(|time| if time == "None" { Some(UNPRINTED_SECONDS) } else { numbers::seconds(time) });
        let seconds = Some((mean?, longest?));
        let counts = if sink.is_some() { None } else { Some((cells.next()?, cells.next()?)) };
        let mut size = || {
            let number = cells.next()?;
            let unit = cells.next_if(|unit| ["B", "KB", "MB", "GB", "TB"].contains(unit)).unwrap_or("B");
            numbers::bytes(&format!("{number}{unit}")).map(|size| size.value)
        };
        let (peak_bytes, _estimated_peak) = (size(), size());
        let detail = Vec::from_iter(cells).join(" ").replace(" ...", "…").replace("...", "…");
        let node = match counts {
            Some((_, estimate)) => Some(RecordedNode {
                rows: numbers::rows(estimate),
                rows_unavailable: estimate == "-1",
                ..heading::node(id, &name.join(" "), &detail)?
            }),
            None => None,
        };
        let rows = counts.and_then(|(rows, _)| numbers::rows(rows));
        let actual = Measured {
            rows: rows.map(|rows| rows.value),
            hosts,
            instances,
            seconds,
            peak_bytes,
            ..Measured::default()
        };
        let is_join_build = name == ["JOIN", "BUILD"];
        let (is_writer, has_unprinted_time) =
            (sink.is_some() && name.contains(&"WRITER"), times.contains(&"None"));
        Some(Self {
            node,
            is_join_build,
            is_writer,
            has_unprinted_time,
            rows,
            actual,
            depth: line.depth,
            is_branch: line.is_branch,
        })
    }
}

/// The rows of one table.
#[derive(Default)]
pub(super) struct Summary {
    pub rows: Vec<Row>,
}

impl Summary {
    /// Whether a row is of the same node as its first, and so opens another table.
    pub fn starts_with(&self, row: &Row) -> bool {
        let first = self.rows.iter().find_map(|row| row.node.as_ref());
        first.zip(row.node.as_ref()).is_some_and(|(first, node)| first.id == node.id)
    }

    /// Whether it tells of a run of this plan.
    pub fn describes(&self, tree: &Tree) -> bool {
        let mode = |node: &RecordedNode| node.as_join().and_then(|join| join.mode);
        self.rows.iter().filter_map(|row| row.node.as_ref()).all(|shown| {
            tree.node(shown.id).is_some_and(|node| {
                node.name() == shown.name() && mode(shown).is_none_or(|it| mode(node) == Some(it))
            })
        })
    }

    /// The tree that it draws, for a paste without the plan itself.
    pub fn tree(&self) -> Tree {
        let mut tree = Tree::default();
        for row in &self.rows {
            let line = Line { depth: row.depth, is_branch: row.is_branch, has_margin: true, text: "" };
            match &row.node {
                Some(node) if tree.node(node.id).is_none() => {
                    tree.add(Heading::Node(Box::new(node.clone())), line)
                }
                None if row.is_join_build => tree.add(Heading::JoinBuild, line),
                _ => {}
            }
        }
        tree.end_details();
        tree
    }

    /// The time of each node's slowest instance, with that of the sink that feeds it.
    pub fn timings(&self, nodes: &[RecordedNode]) -> Vec<Timing> {
        let positions = BTreeMap::from_iter(nodes.iter().enumerate().map(|(at, node)| (node.id, at)));
        let longest = |row: &Row| row.actual.seconds.map_or(0.0, |(_, longest)| longest);
        let timings = self.rows.iter().enumerate().filter_map(|(at, row)| {
            let Some(node) = &row.node else {
                return row.is_writer.then(|| Timing::of_phase("writing the table", longest(row)));
            };
            let sink = self.rows.get(at + 1).filter(|next| next.node.is_none());
            Some(Timing {
                name: None,
                nodes: vec![*positions.get(&node.id)?],
                seconds: longest(row) + sink.map_or(0.0, longest),
            })
        });
        timings.collect()
    }

    pub fn caveat(&self) -> Option<String> {
        let caveat = "The shell prints `None` for 1,000 s or more, which counts as 1,000 s here. A profile has the time.";
        self.rows.iter().any(|row| row.has_unprinted_time).then(|| caveat.to_owned())
    }

    /// For each node's id, what was measured, and the range of its rounded row count.
    pub fn measurements(&self) -> impl Iterator<Item = (usize, (Measured, Option<Figure>))> {
        self.rows.iter().enumerate().filter_map(|(at, row)| {
            // With `mt_dop`, the row after a join's is its build, which holds the hash table.
            let build = self.rows.get(at + 1).filter(|next| next.is_join_build);
            let build_bytes = build.and_then(|build| build.actual.peak_bytes).unwrap_or(0.0);
            let peak_bytes = row.actual.peak_bytes.map(|own| own + build_bytes);
            Some((row.node.as_ref()?.id, (Measured { peak_bytes, ..row.actual }, row.rows)))
        })
    }
}

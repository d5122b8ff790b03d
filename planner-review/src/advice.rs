//! What a review knows of an engine besides its [`Engine`]: its words, its remedies, and how sure a finding must be.

use planner_core::Engine;

use crate::model::{RecordedPlan, Recorder, Severity};

/// One engine's part in a review. Texts are templates, in which `{name}` stands for a value.
pub(crate) struct Advice {
    pub name: &'static str,
    /// Its word for a machine.
    pub host: &'static str,
    /// Its word for one running copy of a fragment.
    pub instance: &'static str,
    /// The description of the version that printed a plan, and how that priced a join.
    pub release: fn(&RecordedPlan) -> (Engine, Pricing),
    /// `None` if it chooses a join's mode by cost, which a review can then replay.
    pub threshold: Option<Threshold>,
    /// Whether its tools show the numbers of nodes, so that a number is enough to find one.
    pub shows_numbers: bool,
    /// The cluster that is assumed when nothing tells its size.
    pub assumed_hosts: u32,
    /// A mode is wrong if it costs this many times the other.
    pub wrong_mode_factor: f64,
    /// The busiest instance is skewed if it has this many times the mean of the others.
    pub skew_factor: f64,
    /// What a skewed scan is. Where a scheduler hands out many small tasks, it is no matter for a join.
    pub scan_skew: Severity,
    /// A fault with a smaller share of the run is only a note. It is 0 where all fragments run at once, and so a
    /// join's cost can hide in the waits of other nodes.
    pub min_share: f64,
    /// With `{probe}`, `{join}`, `{build}` and `{on}` for the parts of a `FROM`, and `{name}` for the build side.
    pub broadcast: Remedy,
    pub partition: Remedy,
    /// For a build side that is too large, where the join is to stay partitioned.
    pub swap: Remedy,
    /// With `{first}`, `{selective}` and `{on}`.
    pub reorder: Remedy,
    /// For a join with a few frequent keys, with `{bytes}` for the size of a part of the busiest instance's input,
    /// and `{senders}` if too few instances sent that for it to be split.
    pub split_skew: Option<Remedy>,
    /// With `{partitions}` and `{bytes}` for the new number and size of the partitions.
    pub spill: Remedy,
    /// With `{millis}`.
    pub filter_wait: Option<&'static str>,
    pub filter_size: Option<&'static str>,
    /// What to give for a review with sizes.
    pub where_sizes_are: &'static str,
    pub where_hosts_are: &'static str,
    /// What stands in for a row size that the engine does not tell.
    pub assumed_row_sizes: &'static str,
}

/// What to do, in a sentence, and the lines to paste.
#[derive(Clone, Copy)]
pub(crate) struct Remedy {
    pub advice: &'static str,
    pub paste: &'static [&'static str],
}

/// An engine that broadcasts whatever is under a size, and the causes of the wrong choices that follow.
pub(crate) struct Threshold {
    /// The option that holds the size, and its default.
    pub option: (&'static str, &'static str),
    /// The option that holds the seconds after which a broadcast fails, and its default.
    pub timeout: (&'static str, f64),
    /// The statement without which statistics on columns go unused.
    pub use_statistics: &'static str,
    pub switched_off: &'static str,
    pub overestimated: &'static str,
    pub switched_late: &'static str,
    pub underestimated: &'static str,
    pub wrong_side: &'static str,
}

/// How a version's costs differ from those of Impala 4.0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pricing {
    pub counts_hash_tables: bool,
    /// Whether the instances on a host share a broadcast's hash table, and so raise its cost by less.
    pub shares_builds: bool,
    pub broadcast_scale: f64,
}

impl Pricing {
    pub const USUAL: Self = Self { counts_hash_tables: true, shares_builds: true, broadcast_scale: 1.0 };
}

impl Default for Pricing {
    fn default() -> Self {
        Self::USUAL
    }
}

impl RecordedPlan {
    pub(crate) fn advice(&self) -> &'static Advice {
        match self.recorder {
            Recorder::Impala => &crate::impala::advice::ADVICE,
            Recorder::Spark => &crate::spark::advice::ADVICE,
        }
    }
}

/// A template with its values put in. A brace in a value stays as it is.
pub(crate) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').unwrap_or(("", piece));
        text.extend(values.iter().find(|(known, _)| *known == name).map(|(_, value)| *value));
        text.push_str(rest);
    }
    text
}

impl Remedy {
    /// Its lines, but for those that need a value which is not given.
    pub fn lines(&self, values: &[(&str, &str)]) -> Vec<String> {
        let is_given = |piece: &str| values.iter().any(|(name, _)| piece.split('}').next() == Some(name));
        let complete = self.paste.iter().filter(|line| line.split('{').skip(1).all(is_given));
        complete.map(|line| fill(line, values)).collect()
    }
}

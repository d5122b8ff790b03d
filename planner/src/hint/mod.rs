//! `planner hint`: a user's own script, with only its joins changed.
//!
//! | Step | Where |
//! |---|---|
//! | Cut each `SELECT` into the pieces that may change | [`planner_sql::edit`] |
//! | Find its joins in a plan of the statement, and lift them into a graph | [`tree`], [`graph`] |
//! | Work out what the engine makes of an order and its hints, and price that | [`follow`], [`cost`], [`filters`] |
//! | Search the orders and hints that the text allows | [`search`] |
//! | Keep an edit only if it clearly pays and risks nothing | [`choose`] |
//! | Read the edited text again, and take back each edit that does not hold up | here |

mod analysis;
mod choose;
mod cost;
mod filters;
mod follow;
mod graph;
mod note;
mod script;
mod search;
mod sizes;
mod tree;

use std::collections::BTreeSet;

use planner_core::{Dialect, EstimatorKind, Settings};
use planner_sql::edit::{Edited, Edits, Outline, has_hints};

use self::analysis::{Analysis, Analyst};
use self::note::Reason;
pub use self::note::{HintNote, Saving};
pub use self::script::Script;
use crate::{Error, ErrorKind, Result, Session};

/// One edit can make another worth while. A script that has not settled after so many rounds is left alone.
const MAX_ROUNDS: usize = 5;

/// A script with its joins tuned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HintedScript {
    /// The script as it was.
    pub script: Script,
    /// The text with its edits.
    pub text: String,
    /// A note for each edit, and for each query that has none, by line.
    pub notes: Vec<HintNote>,
}

impl HintedScript {
    /// Whether there is any edit.
    pub fn is_changed(&self) -> bool {
        self.text != self.script.text
    }

    /// The text in the script's own encoding.
    pub fn bytes(&self) -> Vec<u8> {
        self.script.encoding.write(&self.text)
    }

    /// The edits as a unified diff, which is empty if there are none.
    pub fn diff(&self) -> String {
        let (old, name) = (&self.script.text, self.script.name());
        similar::TextDiff::from_lines(old, &self.text).unified_diff().header(name, name).to_string()
    }

    /// Replaces the script's file atomically, if there is any edit.
    pub fn write(&self) -> Result<()> {
        if self.is_changed() { self.script.replace(&self.text) } else { Ok(()) }
    }
}

impl Session {
    /// Adds or corrects a script's join hints, and reorders a `FROM` clause where that clearly pays.
    ///
    /// A statement that cannot be read or improved is no error: it stays as it is, and a note says why.
    ///
    /// ```
    /// use planner::{Engine, Script, Session};
    ///
    /// let session = Session::new().with_catalog_file("../examples/tpch-sf1.json").with_engine(Engine::spark());
    /// let sql = "SELECT max(l_tax) FROM lineitem JOIN orders ON l_orderkey = o_orderkey WHERE o_custkey = 7";
    /// let hinted = session.with_setting("orders.bytes", 1e9).hint(&Script::new("q.sql", sql))?;
    /// assert_eq!(hinted.text, sql.replace("SELECT", "SELECT /*+ BROADCAST(orders) */"));
    /// # Ok::<(), planner::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the engine has no hints, or the catalog or a setting is bad.
    pub fn hint(&self, script: &Script) -> Result<HintedScript> {
        let mut settings = self.apply(Settings::default())?;
        settings.estimator = Some(EstimatorKind::Refined);
        let (engine, dialect) = (&settings.engine().name, settings.engine().language.dialect);
        if !has_hints(dialect) {
            let help =
                "hints are for --engine spark and impala; `planner sql` writes a join order for any engine";
            return Err(
                Error::new(ErrorKind::Setting, format!("{engine} has no join hints")).with_help(Some(help))
            );
        }
        let catalog = self.own_catalog(&settings)?.ok_or_else(|| {
            Error::new(ErrorKind::Catalog, "there is no catalog to take the tables' sizes from")
                .with_help(Some("give one with --catalog FILE; `planner catalog` writes it"))
        })?;
        let analyst = Analyst { session: self, catalog: &catalog, settings: &settings };
        let tuner = Tuner { analyst, dialect, file: &script.name };
        let (text, mut notes) = tuner.tune(&script.text);
        notes.sort_by_key(|note| note.line);
        Ok(HintedScript { script: script.clone(), text, notes })
    }
}

struct Tuner<'a> {
    analyst: Analyst<'a>,
    dialect: Dialect,
    file: &'a str,
}

/// A script after one round of edits.
struct Round {
    edited: Edited,
    analysis: Analysis,
    /// The blocks that were edited, by their places before, each with what that saves.
    savings: Vec<(usize, Saving)>,
}

impl Tuner<'_> {
    /// Edits until a round changes nothing, so that the result is one that this would leave alone.
    fn tune(&self, original: &str) -> (String, Vec<HintNote>) {
        let first = self.analyse(original);
        let line_end = if original.contains('\n') { '\n' } else { '\r' };
        let lines = Vec::from_iter(original.match_indices(line_end).map(|(at, _)| at));
        let note = |place: usize, message, saving, code| {
            let line = lines.partition_point(|&end| end < place) + 1;
            HintNote { file: self.file.to_owned(), line, message, saving, code }
        };
        // Each block's place in the original, and now.
        let mut places = Vec::from_iter(first.blocks.keys().map(|&block| (block, block)));
        let (mut last, mut edits) = (None::<Round>, Vec::new());
        for rounds in 1.. {
            let (text, analysis) =
                last.as_ref().map_or((original, &first), |it| (&it.edited.text, &it.analysis));
            let Some(round) = self.round(text, analysis) else { break };
            if rounds > MAX_ROUNDS {
                (last, edits) = (None, Vec::new());
                break;
            }
            for &(block, saving) in &round.savings {
                let summary = analysis.blocks[&block].proposal.as_ref().map(|it| it.summary.clone());
                let original = places.iter().find(|place| place.1 == block).map_or(block, |place| place.0);
                edits.push((original, summary.unwrap_or_default(), saving));
            }
            places.iter_mut().for_each(|place| place.1 = round.edited.place_of(place.1).unwrap_or(place.1));
            last = Some(round);
        }

        let edited = BTreeSet::from_iter(edits.iter().map(|edit| edit.0));
        let edits =
            edits.into_iter().map(|(block, summary, saving)| note(block, summary, Some(saving), None));
        let others = reasons(&first, &edited)
            .into_iter()
            .map(|(place, why)| note(place, format!("left alone: {why}"), None, why.code()));
        (last.map_or_else(|| original.to_owned(), |round| round.edited.text), edits.chain(others).collect())
    }

    fn analyse(&self, text: &str) -> Analysis {
        self.analyst.analyse(&Outline::new(text, self.dialect), text)
    }

    /// Makes the proposed edits, less those that the edited text does not bear out. `None` if none is left.
    fn round(&self, text: &str, before: &Analysis) -> Option<Round> {
        let proposals = before
            .blocks
            .iter()
            .filter_map(|(&block, it)| Some((block, it.costs?, it.proposal.as_ref().ok()?)));
        let (mut proposals, outline) = (Vec::from_iter(proposals), Outline::new(text, self.dialect));
        while !proposals.is_empty() {
            let mut edits = Edits::default();
            proposals.iter().for_each(|(.., proposal)| proposal.add_to(&mut edits));
            let edited = outline.apply(&edits);
            let after = self.analyse(&edited.text);
            if after.queries.len() != before.queries.len() {
                return None;
            }
            let changed = before
                .queries
                .iter()
                .zip(&after.queries)
                .filter(|(a, b)| a.meaning.as_ref().ok() != b.meaning.as_ref().ok());
            let changed = BTreeSet::from_iter(changed.flat_map(|(query, _)| &query.blocks));
            let (proposed, mut savings) = (proposals.len(), Vec::new());
            proposals.retain(|(block, own, _)| {
                let costs = edited.place_of(*block).and_then(|place| after.blocks.get(&place)?.costs);
                let confirmed = costs.filter(|costs| costs.beat(own).is_ok() && !changed.contains(block));
                savings.extend(confirmed.map(|costs| (*block, Saving::new(own, &costs))));
                confirmed.is_some()
            });
            if proposals.len() == proposed {
                return Some(Round { edited, analysis: after, savings });
            }
        }
        None
    }
}

/// For each query without an edit, why: its own fault, or each distinct reason of its blocks.
fn reasons(analysis: &Analysis, edited: &BTreeSet<usize>) -> Vec<(usize, Reason)> {
    let (mut reasons, mut told) = (Vec::new(), BTreeSet::new());
    for query in
        analysis.queries.iter().filter(|query| !query.blocks.iter().any(|block| edited.contains(block)))
    {
        let blocks =
            BTreeSet::from_iter(query.blocks.iter().filter(|block| analysis.blocks.contains_key(block)));
        let own = query.meaning.clone().err().or(blocks.is_empty().then_some(Reason::NoJoin));
        if let Some(reason) = own {
            reasons.push((query.span.start, reason));
            continue;
        }
        let first = reasons.len();
        for &block in blocks.into_iter().filter(|&block| told.insert(block)) {
            let reason =
                analysis.blocks[&block].proposal.as_ref().err().cloned().unwrap_or(Reason::Unconfirmed);
            if reasons[first..].iter().all(|(_, earlier)| *earlier != reason) {
                reasons.push((block, reason));
            }
        }
    }
    reasons
}

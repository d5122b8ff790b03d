//! Puts the lines of Spark's drawing together into trees.
//!
//! Indentation is a poor guide: pastes lose it, and Spark restarts it inside a nested adaptive plan. The marks are
//! enough, as `:-` promises a later sibling, and an operator's name tells whether it has inputs:
//!
//! ```text
//! SortMergeJoin
//! :- Sort          the join now waits for another child
//! +- Scan a        a sort needs an input, so this is the sort's
//! +- Scan b        a scan needs none, so this goes to the join that waits
//! ```

use crate::spark::operator::{Operator, Role};

/// A line, split into its drawing and its text.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub mark: Option<Mark>,
    /// Where the text starts.
    pub column: usize,
    pub text: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    /// `:-`
    BeforeSibling,
    /// `+-`
    Last,
}

impl<'a> Line<'a> {
    pub fn new(line: &'a str) -> Self {
        // A box's border, a quoted mail, or the quotes of a CSV cell.
        let line = line.trim_start_matches(['|', '>', '"']).trim_end_matches(['|', '"', ' ']);
        let body = line.trim_start_matches([' ', ':']);
        let (mark, text) = match (body.strip_prefix("+- "), body.strip_prefix("- ")) {
            (Some(text), _) => (Some(Mark::Last), text),
            (_, Some(text)) if line[..line.len() - body.len()].ends_with(':') => {
                (Some(Mark::BeforeSibling), text)
            }
            _ => (None, body),
        };
        Self { mark, column: line.len() - text.len(), text: text.trim_start() }
    }
}

/// The operators read so far, each before its children.
#[derive(Default)]
pub(super) struct Drawing {
    pub operators: Vec<Operator>,
    pub roots: Vec<usize>,
    /// Whether a line had no place, or an operator still waited for a child when its tree ended.
    pub is_cut_off: bool,
    /// The latest operator of the open tree, with the mark and the column of its line.
    previous: Option<(usize, Option<Mark>, usize)>,
    /// The operators that wait for another child.
    waiting: Vec<usize>,
    /// The adaptive plans whose final plan has begun, and whose initial plan is still to come.
    adaptive: Vec<usize>,
    /// Whether the latest line was the heading of a final or an initial plan.
    is_below_heading: bool,
}

impl Drawing {
    pub fn is_open(&self) -> bool {
        self.previous.is_some()
    }

    /// Whether the next line is an operator even though it has no mark.
    pub fn awaits_top(&self) -> bool {
        self.is_below_heading
    }

    /// Whether the open tree could end here.
    pub fn is_whole(&self) -> bool {
        self.waiting.is_empty() && self.previous.is_none_or(|(at, ..)| is_leaf(&self.operators[at]))
    }

    pub fn end_tree(&mut self) {
        self.is_cut_off |= !self.waiting.is_empty();
        self.waiting.clear();
        self.adaptive.clear();
        (self.previous, self.is_below_heading) = (None, false);
    }

    /// Adds the rest of a line that a terminal or an editor wrapped.
    pub fn continue_line(&mut self, text: &str) {
        if let Some((at, ..)) = self.previous {
            self.operators[at].text.push_str(text);
        }
    }

    /// Adds the heading of the plan that ran, or of the one that adaptive execution started from.
    pub fn add_heading(&mut self, is_initial: bool) {
        let at = self.operators.len();
        self.operators.push(Operator { name: "AdaptiveSparkPlan".to_owned(), ..Operator::default() });
        // An initial plan that has been replaced is read, but belongs to no tree.
        let is_replaced = is_initial && !self.follows_adaptive_plan() && self.adaptive.pop().is_some();
        if !is_replaced {
            self.attach(at, self.previous.map(|(parent, ..)| parent));
        }
        self.adaptive.extend((!is_initial).then_some(at));
        (self.previous, self.is_below_heading) = (Some((at, None, 0)), true);
    }

    fn follows_adaptive_plan(&self) -> bool {
        self.previous.is_some_and(|(at, ..)| self.operators[at].name == "AdaptiveSparkPlan")
    }

    pub fn add(&mut self, operator: Operator, line: Line) {
        let (at, is_subplan) = (self.operators.len(), is_subplan(&operator));
        self.operators.push(operator);
        let parent = self.previous.and_then(|(previous, mark, column)| {
            let is_deeper =
                line.column > column || (line.column == column && mark != Some(Mark::BeforeSibling));
            let previous_op = &self.operators[previous];
            let takes_it = !is_leaf(previous_op) || (is_subplan && previous_op.role() == Role::Scan);
            if takes_it && (is_deeper || self.waiting.is_empty()) {
                Some(previous)
            } else {
                self.waiting.pop()
            }
        });
        self.is_cut_off |= parent.is_none() && line.mark.is_some();
        self.attach(at, parent);
        // Subqueries are drawn before the inputs, and the last of them is marked as if no input followed.
        let waits = |&parent: &usize| {
            line.mark == Some(Mark::BeforeSibling) || (is_subplan && !is_leaf(&self.operators[parent]))
        };
        self.waiting.extend(parent.filter(waits));
        (self.previous, self.is_below_heading) = (Some((at, line.mark, line.column)), false);
    }

    fn attach(&mut self, at: usize, parent: Option<usize>) {
        match parent {
            Some(parent) => self.operators[parent].children.push(at),
            None => self.roots.push(at),
        }
    }
}

fn is_leaf(operator: &Operator) -> bool {
    matches!(operator.role(), Role::Scan | Role::Reuse)
}

fn is_subplan(operator: &Operator) -> bool {
    operator.name.contains("Subquery") && operator.name != "SubqueryAlias"
        || operator.name == "InMemoryRelation"
}

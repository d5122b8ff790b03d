//! The rows and the row size of each set of inputs.

use fixedbitset::FixedBitSet;
use planner_core::Engine;
use planner_core::engine::RowLayout;
use planner_core::plan::Estimate;
use rustc_hash::FxHashMap;

use super::cardinality::Cardinalities;
use super::filters::Filters;
use super::graph::{Cardinality, ColumnId};
use super::problem::Problem;

/// How large the join of a set of inputs is, whatever their order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub(super) rows: f64,
    /// The top of the plausible range of `rows`, which counts on no runtime filter.
    pub(super) max_rows: f64,
    pub(super) row_bytes: f64,
    /// If not, `rows` only stands in.
    pub(super) is_known: bool,
}

impl Size {
    pub(super) fn bytes(self) -> f64 {
        self.rows * self.row_bytes
    }
}

pub(super) struct Sizes<'a> {
    problem: &'a Problem<'a>,
    cardinalities: Cardinalities<'a>,
    pub(super) filters: Filters,
    /// Stands in for an unknown count: more than any input has.
    assumed_rows: f64,
    widths: Vec<Width>,
    /// For an engine that drops columns: for each equivalence class, its width and the inputs whose column in it is output.
    classes: Vec<(f64, Vec<usize>)>,
}

/// The bytes that one input adds to a joined row.
#[derive(Clone, Default)]
struct Width {
    /// Those that stay to the top.
    lasting: f64,
    /// Those that conditions read, each with the inputs after whose joins none does.
    transient: Vec<(f64, Vec<usize>)>,
}

impl<'a> Sizes<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, cardinalities: Cardinalities<'a>, engine: &Engine) -> Self {
        let largest = problem
            .inputs
            .iter()
            .filter_map(|input| input.leaf.rows)
            .fold(1e6, |most, own| own.rows.max(most));
        let mut sizes = Self {
            problem,
            filters: Filters::new(problem, &cardinalities),
            cardinalities,
            assumed_rows: 10.0 * largest,
            widths: Vec::new(),
            classes: Vec::new(),
        };
        if engine.rows.layout == RowLayout::WholeTuples {
            sizes.weigh_tuples();
        } else {
            sizes.weigh_live_columns();
        }
        sizes
    }

    fn weigh_tuples(&mut self) {
        for input in &self.problem.inputs {
            let of_columns = || {
                input.leaf.columns.iter().map(|column| column.width).sum::<f64>() + Estimate::TUPLE_OVERHEAD
            };
            let bytes = input.leaf.row_size.unwrap_or_else(of_columns);
            self.widths.push(match &input.dependent {
                Some(dependent) if !dependent.join.kind.outputs_right() => {
                    let others = (0..self.problem.inputs.len()).filter(|&other| self.problem.is_inner(other));
                    let until =
                        dependent.requires.first().copied().into_iter().chain(others).take(1).collect();
                    Width { lasting: 0.0, transient: vec![(bytes, until)] }
                }
                _ => Width { lasting: bytes, transient: Vec::new() },
            });
        }
    }

    fn weigh_live_columns(&mut self) {
        let Problem { columns, inputs, conditions, .. } = self.problem;
        let mut readers = FxHashMap::<ColumnId, Vec<usize>>::default();
        let mut read_until = |ids: &[ColumnId], until: &[usize]| {
            for &column in ids.iter().flat_map(|&id| &columns[id].reads) {
                readers.entry(column).or_default().extend(until);
            }
        };
        conditions.iter().for_each(|condition| read_until(&condition.predicate.columns, &condition.inputs));
        for (position, input) in inputs.iter().enumerate() {
            let Some(dependent) = &input.dependent else { continue };
            let until = [&dependent.requires[..], &[position]].concat();
            dependent.join.on.iter().for_each(|predicate| read_until(&predicate.columns, &until));
        }
        self.widths = vec![Width::default(); inputs.len()];
        for column in columns.iter().filter(|column| column.reads[..] == [column.given.id]) {
            let width = &mut self.widths[column.inputs[0]];
            if column.is_output {
                width.lasting += column.given.width;
            } else if let Some(until) = readers.remove(&column.given.id) {
                width.transient.push((column.given.width, until));
            }
        }
        let class = |members: &Vec<(usize, ColumnId)>| {
            let output = members.iter().filter(|member| columns[member.1].is_output).map(|member| member.0);
            (columns[members[0].1].given.width, output.collect())
        };
        self.classes = columns.classes.iter().map(class).collect();
    }

    /// `classes` are the equivalence classes that the members have a column of.
    pub(super) fn of(&self, members: &FixedBitSet, classes: &FixedBitSet) -> Size {
        let (count, is_known) =
            self.cardinalities.of(members).unwrap_or((Cardinality::new(self.assumed_rows), false));
        // `max` first, since it also replaces a NaN.
        let whole = |rows: f64| f64::min(rows.max(1.0), i64::MAX as f64);
        Size {
            rows: whole(count.rows * self.filters.kept(members)),
            max_rows: whole(count.at_most),
            row_bytes: self.row_bytes(members, classes),
            is_known,
        }
    }

    fn row_bytes(&self, members: &FixedBitSet, classes: &FixedBitSet) -> f64 {
        let is_outside = |input: usize| !members.contains(input);
        let of_input = |input: usize| {
            let Width { lasting, transient } = &self.widths[input];
            let pending = transient.iter().filter(|(_, until)| until.iter().copied().any(is_outside));
            lasting + pending.map(|(bytes, _)| bytes).sum::<f64>()
        };
        // One column carries a class to its remaining members.
        let of_class = |class: usize| {
            let (bytes, output) = &self.classes[class];
            let is_open = self.problem.columns.classes[class].iter().any(|member| is_outside(member.0));
            if is_open && output.iter().copied().all(is_outside) { *bytes } else { 0.0 }
        };
        let keys: f64 = if self.classes.is_empty() { 0.0 } else { classes.ones().map(of_class).sum() };
        (members.ones().map(of_input).sum::<f64>() + keys).max(0.0)
    }
}

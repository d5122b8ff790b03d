//! Lifts a graph of joins into the bits and numbers that the search works on.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use planner_core::expr::Expr;
use planner_core::plan::{Join, JoinKind, NodeId};
use rustc_hash::FxHashMap;

use super::graph::{FarSide, JoinGraph};
use super::problem::{Attachment, Consumer, Input, Keys, Operand, Problem, Site, key_bit, key_set};
use crate::distribute::{Spread, Use};
use crate::draft::Draft;
use crate::invert::can_run;

/// Past this many inputs in one class, only neighbours in it get an edge.
const LARGEST_CLIQUE: usize = 64;

pub(super) fn lift(draft: &Draft<'_>, graph: &JoinGraph) -> Problem {
    let region = &graph.region;
    let mut values = Values::new(draft, graph);
    let mut problem =
        Problem { classes: region.classes.len(), straight: region.straight, ..Problem::default() };
    problem.inputs = region.links.iter().map(|link| Input { hint: link.hint, ..Input::default() }).collect();
    for (class, members) in region.classes.iter().enumerate() {
        let inputs: Vec<usize> = members.iter().map(|&(input, _)| input).unique().collect();
        for &input in &inputs {
            problem.inputs[input].classes.push(class);
            problem.inputs[input].wants |= key_bit(class);
        }
        if inputs.len() <= LARGEST_CLIQUE {
            problem.edges.extend(inputs.into_iter().tuple_combinations::<(_, _)>());
        } else {
            problem.edges.extend(inputs.into_iter().tuple_windows::<(_, _)>());
        }
    }
    for condition in &region.conditions {
        problem.edges.extend(
            condition
                .inputs
                .iter()
                .copied()
                .collect_tuple::<(_, _)>()
                .filter(|&(a, b)| graph.is_inner(a) && graph.is_inner(b)),
        );
        if let Some(equality) = condition.equality.as_ref().filter(|equality| equality.class.is_none()) {
            let operands =
                equality.sides.clone().map(|(expr, inputs)| Operand { inputs, value: values.of(&expr) });
            let both = key_set(operands.iter().map(|operand| operand.value));
            condition.inputs.iter().for_each(|&input| problem.inputs[input].wants |= both);
            problem.equalities.push(operands);
        }
    }
    connect_the_rest(draft, graph, &mut problem.edges);
    for (position, far) in
        graph.far_sides.iter().enumerate().filter_map(|(position, far)| Some((position, far.as_ref()?)))
    {
        let attachment = attachment(draft, far, &mut values);
        problem.edges.extend(far.requires.iter().map(|&required| (required, position)));
        let input = &mut problem.inputs[position];
        (input.wants, input.hint) = (attachment.keys.map_or(0, |keys| keys[0]), far.join.hint);
        input.attachment = Some(attachment);
    }
    problem.edges = problem.edges.iter().map(|&(a, b)| (a.min(b), a.max(b))).sorted().dedup().collect();
    problem.consumer = graph.grouping.as_ref().map(|grouping| Consumer {
        keys: grouping.keys.iter().fold(0, |keys, key| keys | key_bit(values.of(key))),
        is_complete: grouping
            .keys
            .iter()
            .all(|key| key.as_column().is_some() && key_bit(values.of(key)) != 0),
        groups: grouping
            .row_bytes
            .and(draft.estimates.stats().combined_ndv(&grouping.keys))
            .unwrap_or(f64::INFINITY),
        row_bytes: grouping.row_bytes,
    });
    for (input, &node) in problem.inputs.iter_mut().zip(&region.inputs) {
        input.site = site(draft, node, &mut values);
    }
    problem.distinct = values.distinct;
    problem
}

/// Inputs that no condition connects meet in a cross join, through the smallest input of each part.
fn connect_the_rest(draft: &Draft<'_>, graph: &JoinGraph, edges: &mut Vec<(usize, usize)>) {
    let mut parts = UnionFind::new(graph.region.inputs.len());
    edges.iter().for_each(|&(a, b)| _ = parts.union(a, b));
    let rows = |input: usize| draft.estimates[graph.region.inputs[input]].rows.unwrap_or(f64::INFINITY);
    let by_size = (0..graph.region.inputs.len())
        .filter(|&input| graph.is_inner(input))
        .sorted_by(|&a, &b| rows(a).total_cmp(&rows(b)));
    edges.extend(by_size.unique_by(|&input| parts.find(input)).tuple_windows::<(_, _)>());
}

fn attachment(draft: &Draft<'_>, far: &FarSide, values: &mut Values<'_>) -> Attachment {
    let Join { kind, keys, straight, .. } = &far.join;
    let has_keys = !keys.is_empty();
    let allowed = |kind: Option<JoinKind>, is_as_written: bool| {
        kind.filter(|&kind| if *straight { is_as_written } else { can_run(kind, has_keys, draft) })
    };
    let own = key_set(keys.iter().map(|key| values.of(&key.build)));
    Attachment {
        as_build: allowed(Some(*kind), !far.is_written_left),
        as_probe: allowed(kind.inverted(), far.is_written_left),
        requires: far.requires.clone(),
        keys: has_keys.then(|| [key_set(keys.iter().map(|key| values.of(&key.probe))), own]),
    }
}

fn site(draft: &Draft<'_>, node: NodeId, values: &mut Values<'_>) -> Site {
    let hashed = match &draft.placements[node] {
        Spread::Hash(keys, Use::Any) => key_set(keys.iter().map(|key| values.of(key))),
        _ => 0,
    };
    Site { hashed, hosts: draft.parallelism[node].hosts, is_single: draft.placements[node] == Spread::Single }
}

/// Numbers the values that rows could be partitioned by; equal columns share a number.
struct Values<'a> {
    draft: &'a Draft<'a>,
    numbers: FxHashMap<Expr, usize>,
    /// The expressions of the values that have a bit.
    first_values: Vec<(Expr, usize)>,
    distinct: Vec<f64>,
}

impl<'a> Values<'a> {
    fn new(draft: &'a Draft<'a>, graph: &JoinGraph) -> Self {
        let mut values =
            Self { draft, numbers: FxHashMap::default(), first_values: Vec::new(), distinct: Vec::new() };
        for members in &graph.region.classes {
            values.add(members.iter().map(|&(_, column)| column.into()));
        }
        values
    }

    fn add(&mut self, exprs: impl Iterator<Item = Expr>) -> usize {
        let number = self.distinct.len();
        let mut distinct = None;
        for expr in exprs {
            if number < Keys::BITS as usize {
                distinct =
                    distinct.into_iter().chain(self.draft.estimates.stats().ndv(&expr)).reduce(f64::max);
                self.first_values.push((expr.clone(), number));
            }
            self.numbers.insert(expr, number);
        }
        self.distinct.push(distinct.unwrap_or(f64::INFINITY));
        number
    }

    fn of(&mut self, expr: &Expr) -> usize {
        let equal = || {
            self.first_values
                .iter()
                .find(|(known, _)| self.draft.placements.are_equal(known, expr))
                .map(|known| known.1)
        };
        self.numbers.get(expr).copied().or_else(equal).unwrap_or_else(|| self.add([expr.clone()].into_iter()))
    }
}

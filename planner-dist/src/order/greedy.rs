//! Impala's join order: start from the largest input, and keep adding the one that gives the fewest rows.

use planner_core::Column;
use planner_core::plan::{Join, JoinKey, JoinKind, JoinMode, Node, NodeId, Operator, Warning, WarningCode};

use super::add_join;
use crate::regions::{Equality, Region};
use crate::sized::SizedPlan;

/// `nodes` are the region's inputs.
pub(super) fn order(sized: &mut SizedPlan<'_>, region: &Region, nodes: Vec<NodeId>) -> NodeId {
    let first = leftmost(sized, region, &nodes);
    if region.links[first].hint.is_some() {
        let table = sized.plan.aliases(nodes[first]).join(", ");
        let remedy = sized.engine().language.to_keep_order("the written order");
        let message = format!(
            "the hint on {table} is lost, because it is the largest input and the join order starts from it{remedy}"
        );
        sized.warnings.push(Warning::new(WarningCode::UnusedHint, message).at(nodes[first]));
    }
    let mut tree = Tree::new(region, !sized.engine().abilities.hints_fix_sides);
    tree.include(first);
    let mut root = nodes[first];
    let mut remaining: Vec<usize> = (0..region.inputs.len()).filter(|&input| input != first).collect();
    while !remaining.is_empty() {
        let position = if region.straight || remaining.len() == 1 {
            0
        } else {
            tree.best_next(sized, &nodes, root, &remaining)
        };
        let next = remaining.remove(position);
        root = add_join(sized, tree.join_with(next), root, nodes[next]);
        tree.include(next);
    }
    root
}

fn leftmost(sized: &SizedPlan<'_>, region: &Region, nodes: &[NodeId]) -> usize {
    if region.straight || region.starts_with_fixed_join {
        return 0;
    }
    let bytes = |input: usize| {
        let estimate = &sized.estimates[nodes[input]];
        (estimate.rows.unwrap_or(0.0) * estimate.row_size).ceil()
    };
    let must_build =
        |input: usize| sized.engine().abilities.hints_fix_sides && region.links[input].hint.is_some();
    let candidates = (0..region.inputs.len()).filter(|&input| !region.links[input].cross);
    candidates
        .min_by(|&a, &b| must_build(a).cmp(&must_build(b)).then(bytes(b).total_cmp(&bytes(a))))
        .unwrap_or(0)
}

/// The inputs that are joined so far.
struct Tree<'a> {
    region: &'a Region,
    /// Whether `CROSS JOIN` counts as a hint, as it does on Impala.
    broadcasts_cross_joins: bool,
    joined: Vec<bool>,
    /// For each input, the conditions that read it.
    conditions: Vec<Vec<usize>>,
    /// For each input, its first column in each class: the class, the place in it, and the column.
    members: Vec<Vec<(usize, usize, Column)>>,
    /// For each class, its joined column that it lists first, with the place.
    first_listed: Vec<Option<(usize, Column)>>,
    /// For each class, its column that was joined first.
    first_joined: Vec<Option<Column>>,
}

impl<'a> Tree<'a> {
    fn new(region: &'a Region, broadcasts_cross_joins: bool) -> Self {
        let (inputs, classes) = (region.inputs.len(), region.classes.len());
        let (mut conditions, mut members) = (vec![Vec::new(); inputs], vec![Vec::new(); inputs]);
        for (position, condition) in region.conditions.iter().enumerate() {
            condition.inputs.iter().for_each(|&input| conditions[input].push(position));
        }
        for (class, columns) in region.classes.iter().enumerate() {
            for (place, &(input, column)) in columns.iter().enumerate() {
                if members[input].last().is_none_or(|&(last, _, _)| last != class) {
                    members[input].push((class, place, column));
                }
            }
        }
        let (first_listed, first_joined) = (vec![None; classes], vec![None; classes]);
        Self {
            region,
            broadcasts_cross_joins,
            joined: vec![false; inputs],
            conditions,
            members,
            first_listed,
            first_joined,
        }
    }

    fn include(&mut self, input: usize) {
        self.joined[input] = true;
        for &(class, place, column) in &self.members[input] {
            self.first_joined[class].get_or_insert(column);
            self.first_listed[class] = self.first_listed[class].into_iter().chain([(place, column)]).min();
        }
    }

    /// A hash join beats a nested loop; then the fewest rows win, an unknown count being fewest; then the earliest.
    fn best_next(
        &self,
        sized: &mut SizedPlan<'_>,
        nodes: &[NodeId],
        root: NodeId,
        remaining: &[usize],
    ) -> usize {
        let mut best: Option<(usize, f64)> = None;
        for wants_keys in [true, false] {
            for (position, &input) in remaining.iter().enumerate() {
                let join = self.join_with(input);
                if join.keys.is_empty() != wants_keys {
                    let node = Node::new(Operator::Join(join), [root, nodes[input]]);
                    let rows = sized.estimates.candidate(&sized.plan, &node).rows.unwrap_or(-1.0);
                    best = best.filter(|&(_, fewest)| fewest <= rows).or(Some((position, rows)));
                }
            }
            if best.is_some() {
                break;
            }
        }
        best.map_or(0, |(position, _)| position)
    }

    /// The join that adds `input`. It has one equality for each class, and which columns that names decides the estimate.
    fn join_with(&self, input: usize) -> Join {
        let mut join = Join::new(JoinKind::Inner, Vec::new());
        let members = &self.members[input];
        let (mut connected, mut padded) = (Vec::new(), Vec::new());
        let conditions = self.conditions[input].iter().map(|&position| &self.region.conditions[position]);
        for condition in
            conditions.filter(|condition| condition.inputs.iter().all(|&i| i == input || self.joined[i]))
        {
            let keyed =
                |equality: &'a Equality| Some((equality.key(|i| self.joined[i], |i| i == input)?, equality));
            let Some((key, equality)) = condition.equality.as_ref().and_then(keyed) else {
                join.residual.push(condition.expr.clone());
                continue;
            };
            // Impala keeps the first equality on a padded column even if it is implied, to drop that column's NULLs.
            let newly_padded = equality.padded.filter(|column| !padded.contains(column));
            padded.extend(newly_padded);
            match equality.class.map(|class| (class, connected.binary_search(&class))) {
                Some((_, Ok(_))) if newly_padded.is_none() => continue,
                Some((class, Err(place))) => connected.insert(place, class),
                _ => {}
            }
            join.keys.push(key);
        }
        let has_written_key = !join.keys.is_empty();
        for &(class, _, column) in
            members.iter().filter(|(class, ..)| connected.binary_search(class).is_err())
        {
            let partner = if has_written_key {
                self.first_joined[class]
            } else {
                self.first_listed[class].map(|first| first.1)
            };
            join.keys.extend(partner.map(|partner| JoinKey::new(partner, column)));
        }
        let link = self.region.links[input];
        join.hint = link.hint.or((link.cross && self.broadcasts_cross_joins && !join.keys.is_empty())
            .then_some(JoinMode::Broadcast));
        join.straight = self.region.straight;
        if join.keys.is_empty() && join.residual.is_empty() {
            join.kind = JoinKind::Cross;
        }
        join
    }
}

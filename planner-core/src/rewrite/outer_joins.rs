//! Turns an outer join into an inner one when a condition above drops its NULL-padded rows anyway.

use recursive::recursive;

use crate::expr::Expr;
use crate::logical::{InnerJoin, Layout, Link, Logical, QueryTree, Rel, RelId};
use crate::plan::JoinKind;

pub(super) fn tighten(query: &mut QueryTree, layout: &Layout) {
    visit(query, layout, query.root, Vec::new());
}

/// `above` are conditions that a row of `id` must meet to count.
#[recursive]
fn visit(query: &mut QueryTree, layout: &Layout, id: RelId, mut above: Vec<Expr>) {
    let Rel { op, inputs } = &mut query.rels[id];
    let inputs = inputs.clone();
    let conjuncts = |on: &[Expr]| on.iter().flat_map(Expr::conjuncts).collect::<Vec<_>>();
    let mut on = Vec::new();
    // Whether the join's own conditions apply to each input.
    let mut filters = [true, true];
    match op {
        Logical::Filter(predicates) => {
            on.extend(predicates.iter().flat_map(|predicate| predicate.expr.conjuncts()))
        }
        Logical::InnerJoin(run) => on = conjuncts(&run.on),
        Logical::Join(join) => {
            let stays_padded = |side: RelId| {
                join.straight
                    || !above.iter().any(|e| e.rejects_nulls(&|column| layout.contains(side, column)))
            };
            let pads = (join.kind.pads_left(), join.kind.pads_right());
            join.kind = match (pads.0 && stays_padded(inputs[0]), pads.1 && stays_padded(inputs[1])) {
                still if still == pads => join.kind,
                (true, _) => JoinKind::RightOuter,
                (_, true) => JoinKind::LeftOuter,
                _ => JoinKind::Inner,
            };
            on = conjuncts(&join.on);
            let needs_match = join.kind.needs_match();
            filters = [
                needs_match || join.kind == JoinKind::RightOuter,
                needs_match || join.kind == JoinKind::LeftOuter,
            ];
            if join.kind == JoinKind::Inner {
                let links = vec![Link::default(), Link { cross: false, hint: join.hint }];
                *op = Logical::InnerJoin(InnerJoin {
                    links,
                    on: std::mem::take(&mut join.on),
                    ..InnerJoin::default()
                });
            }
        }
        _ => above.clear(),
    }
    for (position, &input) in inputs.iter().enumerate() {
        let has_joins =
            matches!(query[input].op, Logical::Join(_) | Logical::InnerJoin(_) | Logical::Filter(_));
        let own = on.iter().filter(|_| filters[position.min(1)]);
        let reads_input = |expr: &&Expr| expr.columns().iter().any(|&column| layout.contains(input, column));
        let conditions = if has_joins {
            above.iter().chain(own).filter(reads_input).cloned().collect()
        } else {
            Vec::new()
        };
        visit(query, layout, input, conditions);
    }
    absorb_first_input(query, id);
}

/// Makes one run of inner joins out of two that now touch.
fn absorb_first_input(query: &mut QueryTree, id: RelId) {
    let Some(&first) = query[id].inputs.first() else { return };
    let Some([upper, lower]) = query.rels.get_disjoint_mut([id, first]) else { return };
    if let (Logical::InnerJoin(run), Logical::InnerJoin(earlier)) = (&mut upper.op, &mut lower.op)
        && run.straight == earlier.straight
    {
        run.links.splice(..1, earlier.links.drain(..));
        run.on.splice(..0, earlier.on.drain(..));
        upper.inputs.splice(..1, lower.inputs.drain(..));
    }
}

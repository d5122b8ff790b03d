//! A join moves no input that is already where it needs it.

use planner_core::DataType;
use planner_core::distribution::{Alignment, Distribution, Guarantee, Repartitioning, Scheme};
use planner_core::expr::Expr;
use planner_core::plan::{Exchange, HashKey, Join, JoinKey, JoinMode, NodeId};

use super::{Placements, Route, Routed, gather};
use crate::sized::SizedPlan;

fn operand(key: &JoinKey, side: usize) -> &Expr {
    [&key.probe, &key.build][side]
}

fn compared_as(key: &JoinKey) -> Option<DataType> {
    key.probe.data_type().common(key.build.data_type())
}

impl Placements {
    pub(super) fn route_join(&self, sized: &SizedPlan<'_>, id: NodeId, join: &Join) -> Routed {
        let inputs = [0, 1].map(|side| &self[sized.plan[id].inputs[side]]);
        if join.keys.is_empty() && !join.kind.allows(JoinMode::Broadcast, false) {
            let exchanges = vec![(!inputs[0].is_single()).then(gather), Some(gather())];
            return (Route::Inputs(exchanges), Distribution::Single);
        }
        if join.mode != Some(JoinMode::Partitioned) {
            let exchange = if inputs[0].is_single() { gather() } else { Exchange::Broadcast };
            return (Route::Inputs(vec![None, Some(exchange)]), inputs[0].clone());
        }
        let mut repartitioning = Repartitioning::new(self.reusable(sized, id, join), join.keys.len());
        let is_shuffled = *repartitioning.alignment.scheme() == Scheme::Shuffle;
        match sized.alignments.get(id) {
            Some(priced) if is_shuffled => {
                repartitioning.alignment = Alignment::new(Scheme::Shuffle, priced.keys().iter().copied())
            }
            None if is_shuffled && repartitioning.stays[0] => {
                repartitioning.stays[1] &= are_matched(join, inputs, &repartitioning.alignment)
            }
            _ => {}
        }
        let key = |side: usize, position: usize| operand(&join.keys[position], side).clone();
        let hash_key = |side: usize, position: usize| {
            let own = HashKey::new(key(side, position));
            let in_buckets =
                compared_as(&join.keys[position]).filter(|_| !is_shuffled).unwrap_or(own.data_type);
            own.hashed_as(in_buckets).hashed_by(repartitioning.alignment.scheme().clone())
        };
        let exchange = |side: usize| {
            Exchange::Hash(
                repartitioning.alignment.keys().iter().map(|&position| hash_key(side, position)).collect(),
            )
        };
        let exchanges = (0..2).map(|side| (!repartitioning.stays[side]).then(|| exchange(side))).collect();
        let output = repartitioning.output(join.kind, inputs, key);
        // Only a column is sure to turn NULL with its row; `coalesce(x, 0)` turns into a value that lies elsewhere.
        let is_lost = output.as_hash().is_some_and(|hashing| {
            hashing.guarantee() == Guarantee::NonNullKeys
                && hashing.keys().iter().any(|key| key.as_column().is_none())
        });
        (Route::Inputs(exchanges), if is_lost { output.with_guarantee(Guarantee::Lost) } else { output })
    }

    /// For each input of a join that could stay where it is, how the other must be hashed.
    pub(crate) fn reusable(&self, sized: &SizedPlan<'_>, id: NodeId, join: &Join) -> [Option<Alignment>; 2] {
        let inputs = &sized.plan[id].inputs;
        let alignment = |side: usize, positions: &[usize]| {
            let keys = positions
                .iter()
                .map(|&position| (operand(&join.keys[position], side), join.keys[position].null_safe));
            let own = self[inputs[side]].alignment(keys, &self.equalities, false)?;
            // An exchange can hash its keys as any type, but buckets were hashed as the stored one.
            let compared = own.keys().iter().map(|&position| compared_as(&join.keys[positions[position]]));
            let stored = self[inputs[side]].as_hash()?.keys().iter().map(|key| Some(key.data_type()));
            (*own.scheme() == Scheme::Shuffle || compared.eq(stored)).then_some(own)
        };
        sized.engine().can_stay(match sized.alignments.get(id) {
            Some(priced) => [0, 1].map(|side| {
                let own = alignment(side, priced.keys())?;
                let is_as_priced =
                    own.keys().iter().map(|&position| &priced.keys()[position]).eq(priced.keys());
                (is_as_priced && own.scheme() == priced.scheme()).then(|| priced.clone())
            }),
            // Without both sizes Impala never looks at how the inputs are partitioned.
            None if inputs.iter().any(|&input| sized.estimates[input].rows.is_none()) => [None, None],
            None => [0, 1].map(|side| alignment(side, &Vec::from_iter(0..join.keys.len()))),
        })
    }
}

/// Impala can match two hashings only through equalities that work both ways, or if they are the keys as listed.
fn are_matched(join: &Join, inputs: [&Distribution<Expr>; 2], alignment: &Alignment) -> bool {
    let is_mutual = |&position: &usize| {
        let key = &join.keys[position];
        join.kind.needs_match()
            && !key.null_safe
            && key.probe.as_column().and(key.build.as_column()).is_some()
    };
    let is_as_listed = |side: usize| {
        inputs[side]
            .as_hash()
            .is_some_and(|hashing| hashing.keys().iter().eq(join.keys.iter().map(|key| operand(key, side))))
    };
    alignment.keys().iter().all(is_mutual) || is_as_listed(0) && is_as_listed(1)
}

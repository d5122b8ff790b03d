//! Equal values of different types hash differently, so all exchanges that meet at a fragment's joins take common types.

use planner_core::DataType;
use planner_core::distribution::Scheme;
use planner_core::plan::{Exchange, JoinMode, Operator, Plan};

pub(super) fn hash_alike(plan: &mut Plan) {
    let mut done = slotmap::SecondaryMap::new();
    for top in plan.post_order(plan.root).into_iter().rev() {
        if done.contains_key(top)
            || plan[top].op.as_join().is_none_or(|join| join.mode != Some(JoinMode::Partitioned))
        {
            continue;
        }
        let (mut exchanges, mut types, mut pending) = (Vec::new(), Vec::<DataType>::new(), vec![top]);
        while let Some(id) = pending.pop() {
            done.insert(id, ());
            match &plan[id].op {
                Operator::Exchange(Exchange::Hash(keys))
                    if keys.iter().all(|key| key.scheme == Scheme::Shuffle) =>
                {
                    types.resize(types.len().max(keys.len()), DataType::Null);
                    types
                        .iter_mut()
                        .zip(keys)
                        .for_each(|(common, key)| *common = hashed_type(*common, key.data_type));
                    exchanges.push(id);
                }
                Operator::Exchange(_) => {}
                _ => pending.extend(&plan[id].inputs),
            }
        }
        for id in exchanges {
            if let Operator::Exchange(Exchange::Hash(keys)) = &mut plan[id].op {
                keys.iter_mut().zip(&types).for_each(|(key, common)| key.data_type = *common);
            }
        }
    }
}

/// A chain of joins can link two types that no one comparison could.
fn hashed_type(a: DataType, b: DataType) -> DataType {
    a.common(b).unwrap_or(DataType::Double)
}

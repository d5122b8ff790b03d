//! Breaks a plan's distribution on purpose, in the ways that planners have broken it by mistake.

use fastrand::Rng;
use planner_core::DataType;
use planner_core::internal::tuples::tuples_of;
use planner_core::plan::{Exchange, HashKey, JoinMode, NodeId, Operator, Part, Plan};

use super::Choose;

/// One way to break a plan. Some broken plans still happen to be right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Damage {
    /// An exchange is gone.
    ExchangeRemoved,
    /// A hash exchange has its keys in another order.
    KeysSwapped,
    /// A hash exchange has one key less.
    KeyDropped,
    /// A hash exchange hashes another column.
    KeyReplaced,
    /// A hash exchange hashes a key as another type.
    TypeChanged,
    /// A partitioned join broadcasts, or a broadcast join hashes its build side alone.
    ModeFlipped,
    /// An aggregate is finished where its rows are, without its exchange.
    MergeSkipped,
    /// A gather does not merge, or a sort below an analytic is gone.
    OrderLost,
    /// A gather does not repeat its input's limit.
    LimitNotRepeated,
}

impl Damage {
    /// All kinds.
    pub const ALL: [Self; 9] = [
        Self::ExchangeRemoved,
        Self::KeysSwapped,
        Self::KeyDropped,
        Self::KeyReplaced,
        Self::TypeChanged,
        Self::ModeFlipped,
        Self::MergeSkipped,
        Self::OrderLost,
        Self::LimitNotRepeated,
    ];

    /// Does this to a random node; `None` if it fits none.
    pub fn apply(self, rng: &mut Rng, plan: &mut Plan) -> Option<()> {
        let mut nodes = plan.post_order(plan.root);
        rng.shuffle(&mut nodes);
        nodes.into_iter().find_map(|id| self.apply_at(rng, plan, id))
    }

    fn apply_at(self, rng: &mut Rng, plan: &mut Plan, id: NodeId) -> Option<()> {
        let inputs = plan[id].inputs.clone();
        let columns_below = |plan: &Plan| tuples_of(plan, id).concat();
        match (self, plan[id].op.clone()) {
            (Self::ExchangeRemoved, Operator::Exchange(_)) => plan[id].op = Operator::Filter,
            (Self::ModeFlipped, Operator::Join(mut join)) => {
                let Operator::Exchange(build) = &mut plan[inputs[1]].op else { return None };
                (*build, join.mode) = match build {
                    Exchange::Hash(_) => (Exchange::Broadcast, Some(JoinMode::Broadcast)),
                    Exchange::Broadcast => {
                        let keys = join.keys.first().map(|key| vec![HashKey::new(key.build.clone())])?;
                        (Exchange::Hash(keys), Some(JoinMode::Partitioned))
                    }
                    _ => return None,
                };
                plan[id].op = Operator::Join(join);
            }
            (Self::MergeSkipped, Operator::Aggregate(mut merge)) if merge.part == Part::Merge => {
                let partial = *plan[inputs[0]].inputs.first()?;
                merge.part = Part::Whole;
                plan[id].op = Operator::Aggregate(merge);
                plan[inputs[0]].op = Operator::Filter;
                plan[partial].op = Operator::Filter;
            }
            (Self::OrderLost, Operator::Exchange(Exchange::Gather(keys))) if !keys.is_empty() => {
                plan[id].op = Operator::Exchange(Exchange::Gather(Vec::new()));
            }
            (Self::OrderLost, Operator::Sort(sort)) if sort.partition_keys.is_some() => {
                plan[id].op = Operator::Filter
            }
            (Self::LimitNotRepeated, Operator::Exchange(Exchange::Gather(_))) => {
                plan[inputs[0]].limit?;
                plan[id].limit.take()?;
            }
            (_, Operator::Exchange(Exchange::Hash(mut keys))) => {
                let position = rng.usize(..keys.len());
                match self {
                    Self::KeysSwapped if keys.len() > 1 => keys.rotate_left(1),
                    Self::KeyDropped if keys.len() > 1 => drop(keys.remove(position)),
                    Self::KeyReplaced => keys[position].expr = rng.choice(columns_below(plan))?,
                    Self::TypeChanged => {
                        keys[position].data_type = rng.pick(&[DataType::BigInt, DataType::Double])
                    }
                    _ => return None,
                }
                plan[id].op = Operator::Exchange(Exchange::Hash(keys));
            }
            _ => return None,
        }
        Some(())
    }
}

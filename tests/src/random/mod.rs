//! Random queries, tables and settings, each decided by a seed.

mod damage;
mod exprs;
mod queries;
mod settings;
mod tables;

pub use damage::Damage;
pub use queries::query;
pub use settings::settings;
pub use tables::{data, statistics, tables};

/// The seeds that `SEEDS=FIRST..END` names, or else so many.
pub fn seeds(usual_cases: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("SEEDS") else { return 0..usual_cases };
    let (first, end) = range.split_once("..").expect("SEEDS=FIRST..END");
    first.parse().expect("a number")..end.parse().expect("a number")
}

/// The choices that the generators make.
trait Choose {
    /// True so many times in a hundred.
    fn percent(&mut self, chance: u32) -> bool;
    fn pick<T: Clone>(&mut self, items: &[T]) -> T;
    /// An item, with the chance that its weight gives it.
    fn weighted<T: Copy>(&mut self, items: &[T], weights: &[u32]) -> T;
}

impl Choose for fastrand::Rng {
    fn percent(&mut self, chance: u32) -> bool {
        self.u32(..100) < chance
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.usize(..items.len())].clone()
    }

    fn weighted<T: Copy>(&mut self, items: &[T], weights: &[u32]) -> T {
        let lots =
            items.iter().zip(weights).flat_map(|(&item, &weight)| std::iter::repeat_n(item, weight as usize));
        let lots: Vec<T> = lots.collect();
        lots[self.u32(..lots.len() as u32) as usize]
    }
}

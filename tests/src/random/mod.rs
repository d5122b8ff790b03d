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

/// The choices that the generators make.
trait Choose {
    /// True so many times in a hundred.
    fn percent(&mut self, chance: u32) -> bool;
    fn pick<T: Clone>(&mut self, items: &[T]) -> T;
    /// A position, with the chance that its weight gives it.
    fn weighted(&mut self, weights: &[u32]) -> usize;
}

impl Choose for fastrand::Rng {
    fn percent(&mut self, chance: u32) -> bool {
        self.u32(..100) < chance
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.usize(..items.len())].clone()
    }

    fn weighted(&mut self, weights: &[u32]) -> usize {
        let (drawn, mut sum) = (self.u32(..weights.iter().sum::<u32>()), 0);
        weights
            .iter()
            .take_while(|&weight| {
                sum += weight;
                sum <= drawn
            })
            .count()
    }
}

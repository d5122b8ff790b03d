//! The bytes of a filter. A bloom filter takes the least power of two that keeps its false positives rare enough.

use planner_core::engine::FilterKind;
use planner_core::plan::RuntimeFilter;

use super::{Context, SizedFilter};

const MIN_BLOOM_BYTES: u64 = 8 << 10;
const TEXT_LIST_BYTES: u64 = 4 << 20;
/// Each key sets so many bits.
const HASHES: i32 = 8;

pub(super) fn sized(mut filter: RuntimeFilter, context: &Context<'_>) -> SizedFilter {
    let Context { rules, options, stats, .. } = context;
    let distinct = stats.ndv(&filter.source).filter(|_| rules.sized_by_blocks_of_distinct_keys);
    let keys = context.rows(context.build_of(filter.join)).into_iter().chain(distinct).reduce(f64::min);
    let rate = |keys: f64, bytes: u64| match rules.sized_by_blocks_of_distinct_keys {
        true => rate_in_blocks(keys / bytes as f64),
        false => (1.0 - (-keys / bytes as f64).exp()).powi(HASHES),
    };
    let data_type = filter.source.data_type();
    let mut false_positive_rate = 0.0;
    filter.bytes = match filter.kind {
        FilterKind::Bloom => {
            let rounded =
                |bytes: u64| bytes.max(MIN_BLOOM_BYTES).checked_next_power_of_two().unwrap_or(bytes);
            let max = rounded(options.runtime_filter_max_size);
            let mut bytes = rounded(options.runtime_filter_min_size).min(max);
            match keys {
                None => rounded(options.runtime_bloom_filter_size).clamp(bytes, max),
                Some(keys) => loop {
                    false_positive_rate = rate(keys, bytes);
                    if false_positive_rate <= context.error_rate() || bytes > max / 2 {
                        break bytes;
                    }
                    bytes *= 2;
                },
            }
        }
        FilterKind::InList if data_type.is_text() => TEXT_LIST_BYTES,
        FilterKind::InList => {
            u64::from(options.runtime_in_list_filter_entry_limit) * u64::from(data_type.slot_size())
        }
        _ => 0,
    };
    SizedFilter { filter, keys, false_positive_rate }
}

/// A key sets one bit in each of the eight words of one 32-byte block. The keys in a block follow a Poisson law.
fn rate_in_blocks(keys_per_byte: f64) -> f64 {
    const TERMS: u32 = 750;
    if keys_per_byte > 16.0 {
        return 1.0;
    }
    let mean = 32.0 * keys_per_byte;
    let (mut rate, mut chance, mut unset) = (0.0, (-mean).exp(), 1.0);
    for keys in (1..TERMS).map(f64::from) {
        (chance, unset) = (chance * mean / keys, unset * 31.0 / 32.0);
        rate += chance * f64::powi(1.0 - unset, HASHES);
        if keys > mean && chance < f64::EPSILON * rate {
            break;
        }
    }
    rate
}

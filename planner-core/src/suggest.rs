//! Finds the name that a user probably meant.

/// The candidate closest to `name`, in any letter case, if one is close enough to be a slip.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 256;
    if name.len() > LONGEST_NAME {
        return None;
    }
    let name = name.to_lowercase();
    let scored =
        candidates.into_iter().filter(|candidate| candidate.len() <= LONGEST_NAME).map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::osa_distance(&name, &lower);
            let is_part =
                name.len() >= 3 && lower.contains(&name) || lower.len() >= 3 && name.contains(&lower);
            (distance, is_part, candidate)
        });
    scored
        .filter(|&(distance, is_part, _)| is_part || distance <= (name.len() + 1).div_ceil(3))
        .min_by_key(|&(distance, ..)| distance)
        .map(|(.., candidate)| candidate)
}

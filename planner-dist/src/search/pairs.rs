//! Lists the pairs of connected sets that an exact search must try, each once.
//!
//! This is DPccp, from Moerkotte and Neumann, "Analysis of Two Existing and One New Dynamic Programming
//! Algorithm for the Generation of Optimal Bushy Join Trees without Cross Products" (VLDB 2006).

/// A set of at most 64 vertices.
pub(super) type Bits = u64;

/// The pairs for a graph given as each vertex's neighbours, smaller unions first; `None` if there are over `budget`.
pub(super) fn connected_pairs(neighbours: &[Bits], budget: usize) -> Option<Vec<(Bits, Bits)>> {
    let graph = Graph(neighbours);
    // A spanning tree has fewer pairs, and they can be counted, which settles most hopeless graphs at once.
    let hub = (0..neighbours.len()).max_by_key(|&vertex| neighbours[vertex].count_ones())?;
    if graph.spanning_tree(1 << hub, &mut (1 << hub)).all_pairs > budget as f64 {
        return None;
    }
    let mut pairs = Vec::new();
    for vertex in (0..neighbours.len()).rev() {
        let start = 1 << vertex;
        graph.grow(start, up_to(start), &mut |first| {
            let excluded = up_to(first & first.wrapping_neg()) | first;
            let frontier = graph.around(first) & !excluded;
            vertices(frontier).try_for_each(|start| {
                graph.grow(start, excluded | frontier & up_to(start), &mut |second| {
                    pairs.push((first, second));
                    (pairs.len() <= budget).then_some(())
                })
            })
        })?;
    }
    pairs.sort_by_key(|(first, second)| (first | second).count_ones());
    Some(pairs)
}

struct Graph<'a>(&'a [Bits]);

/// The connected sets of a tree. One of `n` vertices splits into a pair at each of its `n - 1` edges.
struct Subtrees {
    /// The sets that have the root, and their pairs.
    rooted: f64,
    rooted_pairs: f64,
    all_pairs: f64,
}

impl Graph<'_> {
    /// Counts a tree of the vertices that `root` reaches without those that are `taken`.
    fn spanning_tree(&self, root: Bits, taken: &mut Bits) -> Subtrees {
        let children = self.around(root) & !*taken;
        *taken |= children;
        let (mut rooted, mut rooted_pairs, mut lower_pairs) = (1.0, 0.0, 0.0);
        for child in vertices(children) {
            let child = self.spanning_tree(child, taken);
            rooted_pairs = rooted_pairs * (1.0 + child.rooted) + rooted * (child.rooted_pairs + child.rooted);
            rooted *= 1.0 + child.rooted;
            lower_pairs += child.all_pairs;
        }
        Subtrees { rooted, rooted_pairs, all_pairs: rooted_pairs + lower_pairs }
    }

    fn around(&self, set: Bits) -> Bits {
        vertices(set).fold(0, |around, vertex| around | self.0[vertex.trailing_zeros() as usize])
    }

    /// Visits `set` and every connected set that extends it without `excluded`, until `visit` gives up.
    fn grow(&self, set: Bits, excluded: Bits, visit: &mut dyn FnMut(Bits) -> Option<()>) -> Option<()> {
        visit(set)?;
        let frontier = self.around(set) & !excluded;
        let subsets =
            std::iter::successors(Some(0), |subset: &Bits| Some(subset.wrapping_sub(frontier) & frontier));
        subsets
            .skip(1)
            .take_while(|&subset| subset != 0)
            .try_for_each(|subset| self.grow(set | subset, excluded | frontier, visit))
    }
}

/// A vertex and all before it.
fn up_to(vertex: Bits) -> Bits {
    vertex | (vertex - 1)
}

fn vertices(set: Bits) -> impl Iterator<Item = Bits> {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest & rest.wrapping_neg())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(n: usize, connected: impl Fn(usize, usize) -> bool) -> Option<usize> {
        let neighbours = |a| (0..n).filter(|&b| a != b && connected(a, b)).fold(0, |bits, b| bits | 1 << b);
        connected_pairs(&(0..n).map(neighbours).collect::<Vec<_>>(), 100_000).map(|pairs| pairs.len())
    }

    #[test]
    fn pairs_are_as_many_as_the_closed_forms_say() {
        for n in 2..=10usize {
            assert_eq!(count(n, |a, b| a.abs_diff(b) == 1), Some((n.pow(3) - n) / 6), "chain of {n}");
            assert_eq!(count(n, |a, b| a == n / 2 || b == n / 2), Some((n - 1) << (n - 2)), "star of {n}");
            assert_eq!(
                count(n, |_, _| true),
                Some((3usize.pow(n as u32) + 1 - (2 << n)) / 2),
                "clique of {n}"
            );
        }
        assert_eq!(count(64, |a, b| a.abs_diff(b) == 1), Some((64usize.pow(3) - 64) / 6));
    }

    #[test]
    fn a_tree_is_counted_exactly() {
        let is_parent = |a: usize, b: usize| a.max(b) / 2 == a.min(b);
        let neighbours = |a| (0..12).filter(|&b| a != b && is_parent(a, b)).fold(0, |bits, b| bits | 1 << b);
        let counted = Graph(&(0..12).map(neighbours).collect::<Vec<_>>()).spanning_tree(1, &mut 1);
        assert_eq!(count(12, is_parent), Some(counted.all_pairs as usize));
    }

    #[test]
    fn a_graph_past_the_budget_is_refused() {
        assert_eq!(count(64, |_, _| true), None);
    }
}

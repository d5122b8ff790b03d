//! Checks that a join finds every match once, and works out where its rows lie.

use itertools::{Itertools, izip};

use super::stream::{Placement, Stream};
use super::values::ValueId;
use super::{Rule, Verifier};
use crate::plan::{Join, JoinKind, JoinMode};

/// The two sides of a join key.
struct Key {
    probe: ValueId,
    build: ValueId,
    null_safe: bool,
}

impl<'a> Verifier<'a> {
    pub(super) fn join(&mut self, join: &Join, mut probe: Stream<'a>, mut build: Stream<'a>) -> Stream<'a> {
        let kind = join.kind;
        let keys = join.keys.iter().map(|key| Key {
            probe: self.read(&mut probe, &key.probe),
            build: self.read(&mut build, &key.build),
            null_safe: key.null_safe,
        });
        let keys = keys.collect_vec();
        self.needs_matches_together(join, &keys, &probe, &build);
        for column in join.residual.iter().flat_map(|condition| condition.columns()) {
            if !build.columns.contains_key(&column) {
                self.needs_columns(&probe, &column.into());
            }
        }

        for key in &keys {
            self.relate(kind, key);
        }
        let placement = self.joined_placement(kind, std::mem::take(&mut probe.placement), &build.placement);
        if kind.pads_left() {
            probe.pad();
        }
        if kind.pads_right() {
            build.pad();
        }
        let mut stream = if !kind.outputs_left() {
            build
        } else {
            if let Some(column) = kind.outputs_right().then(|| probe.absorb(build)).flatten() {
                let delivered = format!("{} from both", self.show([&column.into()]));
                self.object(Rule::Columns, "each column from one input", delivered);
            }
            probe
        };
        if kind.needs_match() {
            for condition in &join.residual {
                if stream.lacks(condition).is_none() {
                    self.enforce(&mut stream, condition);
                }
            }
        }
        Stream { placement, order: &[], unfinished: None, ..stream }
    }

    fn needs_matches_together(&mut self, join: &Join, keys: &[Key], probe: &Stream<'a>, build: &Stream<'a>) {
        let allows = |mode| join.mode.is_none_or(|declared| declared == mode);
        let (rule, needed) = match (&probe.placement, &build.placement) {
            (Placement::Single, Placement::Single) => return,
            (Placement::Replicated, _) => (Rule::Broadcast, "each probe row on one instance only".to_owned()),
            (_, Placement::Replicated) if join.kind.keeps_right() && !probe.is_single() => {
                (Rule::Broadcast, format!("each build row on one instance only, as a {}", join.kind))
            }
            (_, Placement::Replicated) if allows(JoinMode::Broadcast) => return,
            _ if !allows(JoinMode::Partitioned) || keys.is_empty() => {
                (Rule::Colocation, "all build rows on every instance that probes".to_owned())
            }
            (probe, build) if self.are_colocated(join.kind, keys, probe, build) => return,
            _ if join.kind == JoinKind::NullAwareLeftAnti => {
                (Rule::Colocation, "a broadcast, since a NULL key matches on every instance".to_owned())
            }
            _ => {
                let keys = self.show(&join.keys.iter().map(|key| key.condition()).collect_vec());
                (
                    Rule::Colocation,
                    format!("both inputs hashed on ({keys}), in one order and as the same types"),
                )
            }
        };
        let delivered = format!("{} to probe and {} to build", self.describe(probe), self.describe(build));
        self.object(rule, needed, delivered);
    }

    /// Whether two rows that match have hashed the same values, position by position.
    fn are_colocated(&mut self, kind: JoinKind, keys: &[Key], probe: &Placement, build: &Placement) -> bool {
        let (
            Placement::Hashed { keys: probe_keys, hashed: probe },
            Placement::Hashed { keys: build_keys, hashed: build },
        ) = (probe, build)
        else {
            return false;
        };
        // The first key of a NOT IN also matches rows that differ in it.
        let keys = keys.iter().skip((kind == JoinKind::NullAwareLeftAnti).into());
        probe_keys.len() == build_keys.len()
            && izip!(*probe_keys, *build_keys)
                .all(|(a, b)| (a.data_type, &a.scheme) == (b.data_type, &b.scheme))
            && izip!(probe, build).all(|(&probe, &build)| {
                keys.clone().any(|key| {
                    if key.null_safe {
                        self.values.same(key.probe, probe) && self.values.same(key.build, build)
                    } else {
                        self.values.follows(key.probe, probe) && self.values.follows(key.build, build)
                    }
                })
            })
    }

    /// Records what becomes of two values that are equal in every match.
    fn relate(&mut self, kind: JoinKind, key: &Key) {
        match kind {
            JoinKind::LeftOuter => self.values.follow(key.build, key.probe),
            JoinKind::RightOuter => self.values.follow(key.probe, key.build),
            _ if kind.needs_match() => self.values.match_up(key.probe, key.build, key.null_safe),
            _ => {}
        }
    }

    /// A row stays where the side that it kept was hashed to.
    fn joined_placement(
        &mut self,
        kind: JoinKind,
        probe: Placement<'a>,
        build: &Placement<'a>,
    ) -> Placement<'a> {
        let (
            Placement::Hashed { keys: probe_keys, hashed: probe },
            Placement::Hashed { keys, hashed: build },
        ) = (&probe, build)
        else {
            return probe;
        };
        let hashed = izip!(probe, build).map(|(&probe, &build)| {
            self.relate(kind, &Key { probe, build, null_safe: true });
            match kind {
                JoinKind::FullOuter => {
                    let either = self.values.fresh();
                    self.values.follow(probe, either);
                    self.values.follow(build, either);
                    either
                }
                _ if kind.keeps_right() => build,
                _ => probe,
            }
        });
        Placement::Hashed {
            keys: if kind.keeps_right() { keys } else { probe_keys },
            hashed: hashed.collect(),
        }
    }
}

//! Writes a join: the probe input is what the `FROM` clause has so far, and the build input is added to it.

use planner_core::expr::{Comparison, Expr, Function};
use planner_core::plan::{Join, JoinKey, JoinKind, JoinMode, NodeId, Operator};

use super::block::{Block, Hint, Joined, Meaning, NotIn, Source};
use super::error::{Result, invalid};
use super::factor::factored;
use super::steering;
use super::writer::{Writer, call};
use crate::dialect::{HintStyle, NotInStyle};

impl Writer<'_> {
    pub(super) fn join(&mut self, id: NodeId, join: &Join, probe: Block, build: Block) -> Result<Block> {
        let keys = join.keys.iter().map(JoinKey::condition);
        let mut on: Vec<Expr> = keys.chain(factored(join.residual.clone())).collect();
        let hint = self.hint(join).filter(|_| self.plan.is_safe_to_force(id));
        let writing = &self.rules.writing;
        let block = match join.kind {
            _ if writing.check_single_row.is_none() && self.is_scalar_subquery(id, join, &build) => {
                self.scalar_subquery(probe, build, on)?
            }
            JoinKind::RightSemi if !writing.has_right_semi_joins => {
                self.append(build, JoinKind::LeftSemi, hint, probe, on)?
            }
            JoinKind::RightAnti if !writing.has_right_semi_joins => {
                self.append(build, JoinKind::LeftAnti, hint, probe, on)?
            }
            JoinKind::NullAwareLeftAnti => match join.keys.first() {
                Some(key)
                    if writing.not_in == NotInStyle::Subquery
                        && (self.rules.not_in_always_heeds_nulls || on.len() == 1) =>
                {
                    self.not_in(probe, build, key, on.split_off(1))?
                }
                _ => {
                    if let Some(equal) = on.first_mut() {
                        let unknown = call(Function::IsNull { negated: false }, [equal.clone()])?;
                        *equal = Expr::any([equal.clone(), unknown]);
                    }
                    self.append(probe, JoinKind::LeftAnti, hint, build, on)?
                }
            },
            kind => self.append(probe, kind, hint, build, on)?,
        };
        Ok(Block { label: self.label("join", id), order_by: Vec::new(), ..block })
    }

    fn hint(&self, join: &Join) -> Option<Hint> {
        let mode = match self.rules.hints {
            HintStyle::AfterJoin => join.mode.filter(|_| !join.keys.is_empty()),
            // Spark has no single-node plans, and only a hint fixes its build side.
            HintStyle::AfterSelect if join.kind.keeps_right() && !join.keys.is_empty() => {
                Some(JoinMode::Partitioned)
            }
            HintStyle::AfterSelect => join.mode.or(Some(JoinMode::Broadcast)),
            HintStyle::None => None,
        };
        Some(match mode? {
            JoinMode::Broadcast => Hint::Broadcast,
            _ if join.merges => Hint::Merge,
            _ => Hint::ShuffleHash,
        })
    }

    /// Adds `right` to the `FROM` clause of `left`. Either becomes a view first if it must.
    fn append(
        &mut self,
        mut left: Block,
        kind: JoinKind,
        hint: Option<Hint>,
        mut right: Block,
        mut on: Vec<Expr>,
    ) -> Result<Block> {
        // A `WHERE` runs after all the joins, which is too late if this one keeps right rows without a match.
        if !self.can_join(&left)
            || !left.subqueries.is_empty()
            || (kind.keeps_right() && !left.filter.is_empty())
        {
            left = self.wrap(left)?;
        }
        let is_one_table = self.can_join(&right) && right.sources().count() == 1;
        if !is_one_table
            || left.shares_alias(&right)
            || (kind == JoinKind::FullOuter && !right.filter.is_empty())
        {
            right = self.wrap(right)?;
        }
        // Spark takes `rand()` in no `ON`.
        if matches!(kind, JoinKind::Inner | JoinKind::Cross) {
            left.filter.extend(on.extract_if(.., |condition| !condition.is_deterministic()));
        }
        let kind = match kind {
            JoinKind::Inner | JoinKind::Cross if on.is_empty() => JoinKind::Cross,
            JoinKind::Cross => JoinKind::Inner,
            _ => kind,
        };
        let filters_result = kind == JoinKind::Cross || kind.keeps_right();
        if filters_result { &mut left.filter } else { &mut on }.append(&mut right.filter);
        left.columns = if kind.outputs_left() { self.needed(&left) } else { Vec::new() };
        if kind.outputs_right() {
            left.columns.append(&mut right.columns);
        }
        left.joins.push(Joined { kind, hint, source: source_of(right)?, on });
        Ok(left)
    }

    /// Whether a block's clauses mean the same after a join. A computed column would miss its NULL padding.
    fn can_join(&self, block: &Block) -> bool {
        block.is_ungrouped()
            && block.filter.iter().all(Expr::is_deterministic)
            && !self.needed(block).into_iter().any(|column| self.meanings.is_computed(column))
    }

    /// Makes `build` a view that a subquery in the `WHERE` of `probe` can read.
    fn with_subquery(&mut self, mut probe: Block, mut build: Block) -> Result<(Block, Source)> {
        if !self.can_join(&probe) {
            probe = self.wrap(probe)?;
        }
        let is_one_table = self.can_join(&build) && build.sources().count() == 1;
        if !is_one_table || probe.shares_alias(&build) || !build.filter.is_empty() {
            build = self.wrap(build)?;
        }
        Ok((probe, source_of(build)?))
    }

    fn not_in(&mut self, probe: Block, build: Block, key: &JoinKey, correlation: Vec<Expr>) -> Result<Block> {
        let (mut block, source) = self.with_subquery(probe, build)?;
        let (needle, value) = (key.probe.clone(), key.build.clone());
        block.not_in.push(NotIn { needle, value, source: source.id, correlation });
        block.subqueries.push(source);
        Ok(block)
    }

    /// Whether Impala makes this very join, and the check for a second row below it, of a scalar subquery.
    fn is_scalar_subquery(&mut self, id: NodeId, join: &Join, build: &Block) -> bool {
        let plan = &self.plan.plan;
        let checks = plan[id].inputs.iter().map(|&input| steering::below_exchanges(plan, input));
        let checks: Vec<bool> = checks.map(|input| matches!(input.op, Operator::CardinalityCheck)).collect();
        let fits = checks == [false, true] && self.reads_one_value(id, join, build);
        if checks.contains(&true) && !fits {
            let problem = "cannot be told to fail if the scalar subquery returns several rows";
            self.warnings.push(steering::about_join(self.plan, self.rules, id, problem));
        }
        fits
    }

    /// Whether one comparison is all that reads the build input.
    fn reads_one_value(&self, id: NodeId, join: &Join, build: &Block) -> bool {
        let node = &self.plan.plan[id];
        let [value] = self.needed(build)[..] else { return false };
        let keys: Vec<Expr> = join.keys.iter().map(JoinKey::condition).collect();
        let conditions =
            keys.iter().chain(&join.residual).chain(node.filter.iter().map(|filter| &filter.expr));
        let exprs = conditions.chain(node.computed.iter().map(|computed| &computed.value));
        let mut mentions = Vec::new();
        for expr in exprs {
            expr.for_each_column(&mut |column| mentions.extend((column == value).then_some(expr)));
        }
        let [mention] = mentions[..] else { return false };
        let makes_this_join = match (join.kind, mention.as_comparison()) {
            (JoinKind::LeftSemi, Some((_, Comparison::Eq, _))) => keys.len() == 1 && join.residual.is_empty(),
            (JoinKind::Inner | JoinKind::Cross, Some((_, op, _))) => keys.is_empty() && !op.is_null_safe(),
            _ => false,
        };
        makes_this_join
            && !self.liveness.is_needed(value, self.position + 1)
            && !node.computed.iter().any(|computed| computed.value == *mention)
    }

    fn scalar_subquery(&mut self, probe: Block, build: Block, on: Vec<Expr>) -> Result<Block> {
        let values = self.needed(&build);
        let (mut block, source) = self.with_subquery(probe, build)?;
        for value in values {
            if let Some(Meaning::Field(_, name)) = self.meanings.of(value) {
                self.meanings.set(value, Meaning::Scalar(source.id, name.clone()));
            }
            block.columns.push(value);
        }
        block.filter.extend(on);
        block.subqueries.push(source);
        Ok(block)
    }
}

fn source_of(block: Block) -> Result<Source> {
    block.from.ok_or_else(|| invalid("a join's input reads nothing"))
}

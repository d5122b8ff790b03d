//! Checks the search against brute force, which tries every tree, side and mode and prunes nothing.

use fastrand::Rng;
use planner_core::plan::{JoinKind, JoinMode};
use planner_core::{Settings, Target};

use super::cost::{Cost, Engine};
use super::memo::Memo;
use super::problem::{Attachment, Consumer, Input, Problem, Site, Size, key_bit};
use super::solve::{BUDGET, solve};

/// A connected graph in which some edges share a key, and the rows of each input.
fn random_problem(dice: &mut Rng, inputs: usize) -> (Problem, Vec<f64>) {
    let mut problem = Problem { inputs: vec![Input::default(); inputs], ..Problem::default() };
    for input in 0..inputs {
        problem.inputs[input].site.hosts = [1, 3, 10][dice.usize(..3)];
        problem.inputs[input].hint =
            [Some(JoinMode::Broadcast), Some(JoinMode::Partitioned)].get(dice.usize(..20)).copied().flatten();
        let is_attachment = input + 1 == inputs && dice.usize(..2) == 0;
        for _ in 0..input.min(1 + dice.usize(..2)) {
            let other = dice.usize(..input);
            let class =
                problem.inputs[other].classes.get(dice.usize(..3)).copied().unwrap_or(problem.classes);
            problem.classes = problem.classes.max(class + 1);
            problem.edges.push((other, input));
            problem.inputs[input].wants |= key_bit(class);
            problem.inputs[other].wants |= key_bit(class);
            problem.inputs[other].classes.push(class);
            if is_attachment {
                let kind = [JoinKind::LeftOuter, JoinKind::LeftSemi, JoinKind::LeftAnti][dice.usize(..3)];
                let keys = Some([key_bit(class), key_bit(40)]);
                problem.inputs[input].attachment = Some(Attachment {
                    as_build: Some(kind),
                    as_probe: kind.inverted(),
                    requires: vec![other],
                    keys,
                });
                break;
            }
            problem.inputs[input].classes.push(class);
        }
    }
    problem.distinct = (0..problem.classes).map(|_| 10f64.powi(dice.usize(..7) as i32)).collect();
    let keys = key_bit(dice.usize(..problem.classes));
    problem.consumer = Some(Consumer { keys, is_complete: true, groups: 1e5, row_bytes: None });
    let rows =
        (0..inputs).map(|_| 10f64.powi(2 + dice.usize(..6) as i32) * (1 + dice.usize(..9)) as f64).collect();
    (problem, rows)
}

fn size(problem: &Problem, rows: &[f64], members: &[usize]) -> Size {
    let holders = |class: usize| {
        members.iter().filter(|&&input| problem.inputs[input].classes.contains(&class)).count() as i32
    };
    let divisor: f64 =
        (0..problem.classes).map(|class| problem.distinct[class].powi((holders(class) - 1).max(0))).product();
    let rows = members.iter().map(|&input| rows[input]).product::<f64>() / divisor;
    Size { rows, row_bytes: 12.0 * members.len() as f64, is_known: true }
}

/// Every plan for the inputs in `bits`, and the memo's set for them.
fn all_plans(memo: &mut Memo<'_>, bits: usize) -> Option<(usize, Vec<(Cost, Site)>)> {
    if bits.is_power_of_two() {
        let input = bits.trailing_zeros() as usize;
        return Some((input, vec![(Cost::default(), memo.problem.inputs[input].site)]));
    }
    let (mut set, mut plans) = (None, Vec::new());
    for left in (1..bits).filter(|left| left & !bits == 0 && *left < bits ^ left) {
        let right = bits ^ left;
        let crosses = |&(a, b): &(usize, usize)| (left >> a & right >> b | left >> b & right >> a) & 1 == 1;
        if !memo.problem.edges.iter().any(crosses) {
            continue;
        }
        let Some((a, b)) =
            all_plans(memo, left).zip(all_plans(memo, right)).filter(|(a, b)| memo.may_join(a.0, b.0))
        else {
            continue;
        };
        let whole = *set.get_or_insert_with(|| memo.unite(a.0, b.0));
        for (sides, pairing) in memo.pairings(a.0, b.0, memo.sets[whole].size).into_iter().flatten() {
            let (probes, builds) = if sides[0] == a.0 { (&a.1, &b.1) } else { (&b.1, &a.1) };
            for (probe, build, mode) in
                itertools::iproduct!(probes, builds, [JoinMode::Broadcast, JoinMode::Partitioned])
            {
                plans.extend(
                    memo.engine
                        .join(&pairing, mode, probe.1, build.1)
                        .map(|(cost, site)| (probe.0 + build.0 + cost, site)),
                );
            }
        }
    }
    Some((set?, plans))
}

#[test]
fn the_search_finds_what_brute_force_finds() {
    let mut dice = Rng::with_seed(1);
    for case in 0..200 {
        let (problem, rows) = random_problem(&mut dice, 2 + case % 4);
        let mut settings = Settings::with_hosts(10);
        settings.target = [Target::Impala, Target::Spark][dice.usize(..2)];
        settings.options.mem_limit = [0, 64 << 20][dice.usize(..2)];
        let (engine, sizer) = (Engine::new(&settings, None, &problem.distinct), |members: &[usize]| {
            size(&problem, &rows, members)
        });
        let mut memo = Memo::new(&problem, &engine, &sizer);
        let solution = solve(&mut memo, BUDGET).unwrap();
        let found = memo.winner(solution.set).unwrap().1;

        let (set, plans) = all_plans(&mut memo, (1 << problem.inputs.len()) - 1).unwrap();
        let totals = plans
            .iter()
            .map(|&(cost, site)| cost + engine.consume(problem.consumer, memo.sets[set].size, site));
        let best = totals.reduce(|a, b| if b < a { b } else { a }).unwrap();
        assert_eq!(
            (solution.fixed_joins, found.lost_hints, found.risks),
            (0, best.lost_hints, best.risks),
            "case {case}"
        );
        assert!((found.work / best.work - 1.0).abs() < 1e-9, "case {case}: found {found:?}, best {best:?}");
    }
}

#[test]
fn past_the_budget_it_still_joins_every_input_and_says_so() {
    let mut dice = Rng::with_seed(2);
    for inputs in [12, 70] {
        let (problem, rows) = random_problem(&mut dice, inputs);
        let settings = Settings::with_hosts(10);
        let (engine, sizer) = (Engine::new(&settings, None, &problem.distinct), |members: &[usize]| {
            size(&problem, &rows, members)
        });
        let mut memo = Memo::new(&problem, &engine, &sizer);
        let solution = solve(&mut memo, 50).unwrap();
        assert!(solution.fixed_joins > 0 && memo.winner(solution.set).is_some());
        assert_eq!(memo.sets[solution.set].members.count_ones(..), inputs);
    }
}

//! The verifier on plans that are built by hand, as an engine builder would.
#![cfg(test)]

use std::sync::Arc;

use planner_core::expr::{AggregateCall, Expr, Function, SortKey, WindowCall};
use planner_core::plan::{
    Aggregate, DistributedPlan, Exchange, Fragment, HashKey, HostShare, Join, JoinKey, JoinKind, JoinMode,
    Node, NodeFacts, NodeId, Operator, Part, Plan, Sort, Stage, Union,
};
use planner_core::query::Aggregation;
use planner_core::{Column, DataType, Named, Origin, Rule, Table, TableColumn, verify, verify_fragments};

#[derive(Default)]
struct Builder(Plan);

impl Builder {
    fn add(&mut self, op: Operator, inputs: impl Into<Vec<NodeId>>) -> NodeId {
        self.0.add(Node::new(op, inputs))
    }

    fn scan(&mut self) -> (NodeId, Column, Column) {
        let table = Arc::new(Table::new("t", ["k", "x"].map(|name| TableColumn::new(name, DataType::Int))));
        let (scan, columns) = self.0.add_scan(&table, "t");
        (scan, columns[0], columns[1])
    }

    fn hash<E: Into<Expr>>(&mut self, input: NodeId, keys: impl IntoIterator<Item = E>) -> NodeId {
        self.add(Operator::Exchange(Exchange::Hash(keys.into_iter().map(HashKey::new).collect())), [input])
    }

    fn hashed_scan(&mut self) -> (NodeId, Column) {
        let (scan, k, _) = self.scan();
        (self.hash(scan, [k]), k)
    }

    fn gather(&mut self, input: NodeId, keys: &[SortKey]) -> NodeId {
        self.add(Operator::Exchange(Exchange::Gather(keys.to_vec())), [input])
    }

    fn join(&mut self, kind: JoinKind, inputs: [NodeId; 2], keys: impl Into<Vec<JoinKey>>) -> NodeId {
        self.add(Operator::Join(Join::new(kind, keys.into())), inputs)
    }

    fn column(&mut self) -> Column {
        self.0.columns.add("c", DataType::Int, Origin::Custom)
    }

    fn group(&mut self, input: NodeId, key: Column, part: Part) -> NodeId {
        let keys = vec![Named { column: self.column(), value: key.into() }];
        let aggregate = Aggregate::new(Arc::new(Aggregation::new(keys, Vec::new())), Stage::Group, part);
        self.add(Operator::Aggregate(aggregate), [input])
    }

    fn broken_rules(&self) -> Vec<Rule> {
        verify(&self.0).err().unwrap_or_default().iter().map(|violation| violation.rule).collect()
    }

    fn broken_rules_once_gathered(mut self) -> Vec<Rule> {
        self.gather(self.0.root, &[]);
        self.broken_rules()
    }
}

fn unless(is_right: bool, rule: Rule) -> Vec<Rule> {
    if is_right { Vec::new() } else { vec![rule] }
}

#[test]
fn join_inputs_hash_matching_keys_position_by_position() {
    let cases: [(&[usize], &[usize], bool); 7] = [
        (&[0, 1], &[0, 1], true),
        (&[1, 0], &[1, 0], true),
        (&[1], &[1], true),
        (&[0, 0], &[0, 0], true),
        (&[0, 1], &[1, 0], false),
        (&[0], &[0, 1], false),
        (&[0], &[1], false),
    ];
    for (probe_keys, build_keys, is_right) in cases {
        let mut plan = Builder::default();
        let ((a, ak, ax), (b, bk, bx)) = (plan.scan(), plan.scan());
        let probe = plan.hash(a, probe_keys.iter().map(|&i| [ak, ax][i]));
        let build = plan.hash(b, build_keys.iter().map(|&i| [bk, bx][i]));
        plan.join(JoinKind::Inner, [probe, build], [JoinKey::new(ak, bk), JoinKey::new(ax, bx)]);
        assert_eq!(
            plan.broken_rules_once_gathered(),
            unless(is_right, Rule::Colocation),
            "{probe_keys:?} {build_keys:?}"
        );
    }
}

#[test]
fn a_kept_build_side_is_not_broadcast_and_not_in_is_not_partitioned() {
    use JoinKind::{FullOuter, NullAwareLeftAnti, RightAnti, RightOuter, RightSemi};
    for kind in JoinKind::ALL {
        let mut plan = Builder::default();
        let ((a, ak, _), (b, bk, _)) = (plan.scan(), plan.scan());
        let copies = plan.add(Operator::Exchange(Exchange::Broadcast), [b]);
        plan.join(kind, [a, copies], [JoinKey::new(ak, bk)]);
        let is_right = ![RightOuter, FullOuter, RightSemi, RightAnti].contains(&kind);
        assert_eq!(plan.broken_rules_once_gathered(), unless(is_right, Rule::Broadcast), "{kind}");

        let mut plan = Builder::default();
        let ((a, ak), (b, bk)) = (plan.hashed_scan(), plan.hashed_scan());
        plan.join(kind, [a, b], [JoinKey::new(ak, bk)]);
        assert_eq!(
            plan.broken_rules_once_gathered(),
            unless(kind != NullAwareLeftAnti, Rule::Colocation),
            "{kind}"
        );
    }
}

#[test]
fn a_declared_mode_must_be_the_one_that_the_exchanges_give() {
    let mut plan = Builder::default();
    let ((a, ak), (b, bk)) = (plan.hashed_scan(), plan.hashed_scan());
    let mut join = Join::new(JoinKind::Inner, vec![JoinKey::new(ak, bk)]);
    join.mode = Some(JoinMode::Broadcast);
    plan.add(Operator::Join(join), [a, b]);
    assert_eq!(plan.broken_rules_once_gathered(), [Rule::Colocation]);
}

#[test]
fn a_padded_key_serves_a_plain_join_but_no_group_and_no_null_safe_join() {
    use JoinKind::{FullOuter, Inner, LeftOuter, RightOuter};
    for (kind, padded) in
        [(Inner, [false; 2]), (LeftOuter, [false, true]), (RightOuter, [true, false]), (FullOuter, [true; 2])]
    {
        for (side, is_padded) in padded.into_iter().enumerate() {
            let joined = || {
                let mut plan = Builder::default();
                let ((a, ak), (b, bk)) = (plan.hashed_scan(), plan.hashed_scan());
                let join = plan.join(kind, [a, b], [JoinKey::new(ak, bk)]);
                (plan, join, [ak, bk][side])
            };
            let (mut plan, join, key) = joined();
            plan.group(join, key, Part::Whole);
            assert_eq!(
                plan.broken_rules_once_gathered(),
                unless(!is_padded, Rule::Grouping),
                "{kind} {side}"
            );

            for null_safe in [false, true] {
                let (mut plan, join, key) = joined();
                let (c, ck) = plan.hashed_scan();
                let mut key = JoinKey::new(key, ck);
                key.null_safe = null_safe;
                plan.join(Inner, [join, c], [key]);
                assert_eq!(
                    plan.broken_rules_once_gathered(),
                    unless(!(is_padded && null_safe), Rule::Colocation)
                );
            }
        }
    }
}

#[test]
fn an_expression_that_hides_nulls_is_another_value_above_an_outer_join() {
    for (function, is_right) in [("abs", true), ("zeroifnull", false)] {
        let mut plan = Builder::default();
        let ((a, ak, _), (b, bk, _), (c, ck, _)) = (plan.scan(), plan.scan(), plan.scan());
        let of = |column: Column| Expr::call(Function::named(function), vec![column.into()]).unwrap();
        let [a, b, c] = [(a, ak), (b, bk), (c, ck)].map(|(scan, key)| plan.hash(scan, [of(key)]));
        let join = plan.join(JoinKind::LeftOuter, [a, b], [JoinKey::new(of(ak), of(bk))]);
        plan.join(JoinKind::Inner, [join, c], [JoinKey::new(of(bk), of(ck))]);
        assert_eq!(plan.broken_rules_once_gathered(), unless(is_right, Rule::Colocation), "{function}");
    }
}

#[test]
fn a_filter_below_an_exchange_makes_its_columns_interchangeable() {
    for is_filtered in [true, false] {
        let mut plan = Builder::default();
        let (scan, k, x) = plan.scan();
        plan.0[scan].filter.extend(is_filtered.then(|| Expr::from(k).equals(x).unwrap().into()));
        let hashed = plan.hash(scan, [k]);
        plan.group(hashed, x, Part::Whole);
        assert_eq!(plan.broken_rules_once_gathered(), unless(is_filtered, Rule::Grouping));
    }
}

#[test]
fn partial_and_merge_steps_come_in_pairs() {
    for part in [Part::Partial, Part::Merge] {
        let mut plan = Builder::default();
        let (hashed, k) = plan.hashed_scan();
        plan.group(hashed, k, part);
        assert_eq!(plan.broken_rules_once_gathered(), [Rule::Aggregation]);
    }
}

#[test]
fn a_top_n_is_finished_by_a_merge_that_wants_no_more_rows_than_it_keeps() {
    for (merges, limit, offset, is_right) in [
        (true, Some(5), 0, true),
        (true, Some(3), 2, true),
        (true, Some(5), 2, false),
        (true, None, 0, false),
        (false, Some(5), 0, false),
    ] {
        let mut plan = Builder::default();
        let (scan, k, _) = plan.scan();
        let order = [SortKey::ascending(k)];
        let sort = plan.add(Operator::Sort(Sort::new(order.to_vec())), [scan]);
        let gather = plan.gather(sort, if merges { &order } else { &[] });
        (plan.0[sort].limit, plan.0[gather].limit, plan.0[gather].offset) = (Some(5), limit, offset);
        assert_eq!(plan.broken_rules(), unless(is_right, Rule::Gathering), "{merges} {limit:?} {offset}");
    }
}

#[test]
fn a_window_needs_its_partitions_whole_and_sorted() {
    let cases: [(usize, &[usize], &[Rule]); 4] = [
        (0, &[0, 1], &[]),
        (1, &[0, 1], &[Rule::Grouping]),
        (0, &[1, 0], &[Rule::Order]),
        (0, &[0], &[Rule::Order]),
    ];
    for (hashed_on, sorted_by, broken) in cases {
        let mut plan = Builder::default();
        let (scan, k, x) = plan.scan();
        let hashed = plan.hash(scan, [[k, x][hashed_on]]);
        let mut sort = Sort::new(sorted_by.iter().map(|&i| SortKey::ascending([k, x][i])).collect());
        sort.partition_keys = Some(1);
        let sort = plan.add(Operator::Sort(sort), [hashed]);
        let rank = AggregateCall::new("rank", Vec::new()).unwrap();
        let call = Named {
            column: plan.column(),
            value: WindowCall::new(rank, vec![k.into()], vec![SortKey::ascending(x)]),
        };
        plan.add(Operator::Analytic(vec![call]), [sort]);
        assert_eq!(plan.broken_rules_once_gathered(), broken);
    }
}

#[test]
fn a_column_that_a_semi_join_drops_is_gone() {
    let mut plan = Builder::default();
    let ((a, ak), (b, bk)) = (plan.hashed_scan(), plan.hashed_scan());
    let join = plan.join(JoinKind::LeftSemi, [a, b], [JoinKey::new(ak, bk)]);
    plan.hash(join, [bk]);
    assert_eq!(plan.broken_rules_once_gathered(), [Rule::Columns]);
}

#[test]
fn only_a_single_node_plan_may_lack_a_gather() {
    let mut plan = Builder::default();
    plan.scan();
    assert_eq!(plan.broken_rules(), [Rule::Gathering]);
    plan.0.single_node = true;
    assert_eq!(plan.broken_rules(), []);
}

#[test]
fn a_malformed_plan_is_a_violation_and_no_panic() {
    let mut other = Builder::default();
    let foreign = (0..9).map(|_| other.scan().0).last().unwrap();
    type Malformation<'a> = &'a dyn Fn(&mut Builder, NodeId);
    let malformations: [Malformation; 6] = [
        &|plan, _| plan.0.root = foreign,
        &|plan, _| _ = plan.gather(foreign, &[]),
        &|plan, scan| _ = plan.add(Operator::Join(Join::new(JoinKind::Cross, Vec::new())), [scan]),
        &|plan, scan| _ = plan.hash::<Expr>(scan, []),
        &|plan, scan| {
            let union = Union::new(vec![plan.column()], vec![Vec::new()]);
            plan.add(Operator::Union(union), [scan]);
        },
        &|plan, scan| {
            let cycle = plan.gather(scan, &[]);
            plan.0[cycle].inputs = vec![cycle];
        },
    ];
    for malform in malformations {
        let mut plan = Builder::default();
        let (scan, ..) = plan.scan();
        malform(&mut plan, scan);
        assert_eq!(plan.broken_rules(), [Rule::Shape]);
    }
    assert_eq!(Builder::default().broken_rules(), [Rule::Shape]);
}

#[test]
fn what_one_reader_learns_of_a_node_does_not_hold_for_another() {
    for filtered_reader_groups in [true, false] {
        let mut plan = Builder::default();
        let (scan, k, x) = plan.scan();
        let shared = plan.hash(scan, [k]);
        let equal = plan.add(Operator::Filter, [shared]);
        plan.0[equal].filter = vec![Expr::from(k).equals(x).unwrap().into()];
        let [grouped, other] = if filtered_reader_groups { [equal, shared] } else { [shared, equal] };
        let groups = plan.group(grouped, x, Part::Whole);
        plan.add(Operator::Union(Union::new(Vec::new(), vec![Vec::new(); 2])), [other, groups]);
        assert_eq!(plan.broken_rules_once_gathered(), unless(filtered_reader_groups, Rule::Grouping));
    }
}

#[test]
fn a_deep_plan_needs_no_deep_stack() {
    let mut plan = Builder::default();
    let (mut top, mut key) = plan.hashed_scan();
    for _ in 0..20_000 {
        let (build, build_key) = plan.hashed_scan();
        top = plan.join(JoinKind::LeftOuter, [top, build], [JoinKey::new(key, build_key)]);
        key = build_key;
    }
    assert_eq!(plan.broken_rules_once_gathered(), []);
}

#[test]
fn fragments_are_cut_at_the_exchanges_and_have_instances() {
    let mut plan = Builder::default();
    let (scan, ..) = plan.scan();
    let gather = plan.gather(scan, &[]);
    let mut sound = DistributedPlan::default();
    sound.plan = plan.0;
    for (number, root) in [scan, gather].into_iter().enumerate() {
        let (mut facts, mut fragment, mut share) =
            (NodeFacts::default(), Fragment::default(), HostShare::default());
        (facts.fragment, share.hosts, share.instances) = (number, 0..1, 1);
        (fragment.root, fragment.placement) = (root, vec![share]);
        sound.facts.insert(root, facts);
        sound.fragments.push(fragment);
    }
    assert_eq!(verify_fragments(&sound), Ok(()));

    let damages: [&dyn Fn(&mut DistributedPlan); 5] = [
        &|planned| planned.facts[scan].fragment = 1,
        &|planned| planned.facts[scan].fragment = 7,
        &|planned| planned.fragments[0].placement.clear(),
        &|planned| planned.fragments[1].placement[0].instances = 2,
        &|planned| planned.fragments.push(Fragment::default()),
    ];
    for damage in damages {
        let mut planned = sound.clone();
        damage(&mut planned);
        assert_eq!(verify_fragments(&planned).unwrap_err()[0].rule, Rule::Fragments);
    }
}

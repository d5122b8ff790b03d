//! Random queries with every operator. Each has one right answer, whatever the order in which rows arrive.

use std::sync::Arc;

use fastrand::Rng;
use itertools::Itertools;
use planner_core::expr::{
    AggregateCall, Comparison, Expr, Frame, FrameBound, FrameUnits, SortKey, WindowCall,
};
use planner_core::plan::{JoinKind, JoinMode};
use planner_core::query::{JoinSpec, Output, Query, QueryBuilder, Relation};
use planner_core::{Catalog, Column, DataType, Named};

use super::Choose;
use super::exprs::{Scope, compare, comparison, constant, number, sort_key};
use crate::rows::GroupSize;

/// A query of up to a dozen operators over tables whose columns are all numbers.
pub fn query(rng: &mut Rng, catalog: &Catalog) -> Query {
    let operators = rng.u32(1..=12);
    let mix = rng.pick(&MIXES);
    let mut generator = Generator { rng, catalog, mix, builder: QueryBuilder::new(), names: 0 };
    let Rows { mut relation, mut scope } = generator.rows(operators);
    let Generator { rng, mut builder, .. } = generator;
    if rng.percent(20) {
        relation = builder.sort(relation, scope.total_order(rng, Vec::new()));
        relation = builder.limit(relation, rng.bool().then(|| rng.u64(1..8)), rng.pick(&[0, 0, 2]));
    }
    if rng.bool() {
        rng.shuffle(&mut scope.columns);
        scope.columns.truncate(rng.usize(1..=3));
    }
    let output = scope.columns.iter().map(|&column| Output { name: String::new(), column }).collect();
    builder.finish_with(relation, output).expect("a valid query")
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Join,
    Union,
    Filter,
    View,
    Aggregate,
    Window,
    Limit,
    /// An exchange, an operator of a user's own, or a cardinality check.
    Rare,
}

const KINDS: [Kind; 8] = [
    Kind::Join,
    Kind::Union,
    Kind::Filter,
    Kind::View,
    Kind::Aggregate,
    Kind::Window,
    Kind::Limit,
    Kind::Rare,
];

/// What a query is rich in. A fault mostly needs several things at once, which an even mix seldom gives.
#[derive(Clone, Copy)]
struct Mix {
    /// The weight of each of [`KINDS`].
    operators: [u32; 8],
    /// How many joins in a hundred have a shuffle hint.
    shuffles: u32,
    /// How many joins in a hundred have a condition besides their keys.
    conditions: u32,
}

const MIXES: [Mix; 4] = [
    // Everything.
    Mix { operators: [42, 6, 16, 9, 13, 6, 4, 4], shuffles: 30, conditions: 25 },
    // Partitionings that could be reused.
    Mix { operators: [50, 2, 2, 6, 28, 8, 0, 4], shuffles: 90, conditions: 3 },
    // Predicates that could be moved or copied.
    Mix { operators: [40, 6, 28, 14, 8, 2, 2, 0], shuffles: 10, conditions: 30 },
    // Sorts that could be cut short.
    Mix { operators: [15, 8, 8, 14, 10, 25, 18, 2], shuffles: 30, conditions: 5 },
];

struct Rows {
    relation: Relation,
    scope: Scope,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    catalog: &'a Catalog,
    mix: Mix,
    builder: QueryBuilder,
    names: usize,
}

impl Generator<'_> {
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn several<T>(&mut self, counts: &[usize], mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.rng.pick(counts)).map(|_| make(self)).collect()
    }

    fn rows(&mut self, operators: u32) -> Rows {
        let Some(below) = operators.checked_sub(1) else { return self.leaf() };
        let kind = self.rng.weighted(&KINDS, &self.mix.operators);
        if matches!(kind, Kind::Join | Kind::Union) {
            let second = if self.rng.bool() { 0 } else { self.rng.u32(..=below) };
            let (first, second) = (self.rows(below - second), self.rows(second));
            return if kind == Kind::Join {
                self.join(first, second)
            } else {
                self.union(vec![first, second])
            };
        }
        let input = self.rows(below);
        match (kind, self.rng.u32(..8)) {
            (Kind::Filter, _) => self.filter(input),
            (Kind::View, _) => self.view(input),
            (Kind::Aggregate, _) => self.aggregate(input),
            (Kind::Window, _) => self.window(input),
            (Kind::Limit, _) => self.limit(input),
            (_, 0..5) => self.exchange(input),
            (_, 5..7) => self.custom(input),
            _ => Rows { relation: self.builder.at_most_one_row(input.relation), ..input },
        }
    }

    fn leaf(&mut self) -> Rows {
        if self.rng.percent(3) {
            let (relation, items) =
                (self.builder.single_row(), self.several(&[1, 2], |this| constant(this.rng)));
            return self.project(Rows { relation, scope: Scope::default() }, items);
        }
        let table = self.rng.pick(self.catalog.tables());
        let alias = self.name(&table.name);
        let relation = self.builder.scan(&table, &alias);
        Rows { scope: Scope { columns: self.builder.columns_of(&relation), keys: Vec::new() }, relation }
    }

    fn filter(&mut self, Rows { relation, scope }: Rows) -> Rows {
        Rows { relation: self.builder.filter(relation, scope.condition(self.rng)), scope }
    }

    fn view(&mut self, input: Rows) -> Rows {
        let items = self.several(&[2, 3, 4], |this| input.scope.value(this.rng));
        self.project(input, items)
    }

    fn project(&mut self, input: Rows, items: Vec<Expr>) -> Rows {
        let define = |value| {
            let name = self.name("v");
            self.builder.define(&name, value)
        };
        let items = items.into_iter().map(define).collect_vec();
        let reads_key =
            |item: &&Named<Expr>| item.value.columns().iter().all(|c| input.scope.keys.contains(c));
        let scope = Scope { columns: columns(&items), keys: columns(items.iter().filter(reads_key)) };
        Rows { relation: self.builder.project(input.relation, items), scope }
    }

    fn join(&mut self, mut left: Rows, mut right: Rows) -> Rows {
        use JoinKind::{Cross, FullOuter, Inner, LeftOuter, NullAwareLeftAnti, RightOuter};
        let rng = &mut *self.rng;
        if rng.percent(25) {
            std::mem::swap(&mut left, &mut right);
        }
        let common = [Inner, Inner, Inner, Inner, LeftOuter, LeftOuter, RightOuter, FullOuter];
        let kind = if rng.bool() { rng.pick(&common) } else { rng.pick(&JoinKind::ALL) };
        let keys = match kind {
            Cross => 0,
            NullAwareLeftAnti | FullOuter => rng.pick(&[1, 1, 2]),
            _ => rng.pick(&[0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3]),
        };
        let mut on = Vec::new();
        for position in 0..keys {
            let (a, b) = (left.scope.key(rng), right.scope.key(rng));
            left.scope.keys.extend(a.as_column());
            right.scope.keys.extend(b.as_column());
            let null_safe = rng.percent(15) && (kind != NullAwareLeftAnti || position > 0);
            let op = if null_safe { Comparison::NotDistinct } else { Comparison::Eq };
            on.push(if rng.bool() { compare(a, op, b) } else { compare(b, op, a) });
        }
        let both = left.scope.with(&right.scope);
        if kind != Cross && rng.percent(if keys == 0 { 70 } else { 8 }) {
            on.push(compare(left.scope.key(rng), comparison(rng), right.scope.key(rng)));
        }
        while kind != Cross && rng.percent(self.mix.conditions) {
            on.push(rng.pick(&[&left.scope, &right.scope, &both]).condition(rng));
        }
        let hint = if kind != Cross && rng.percent(self.mix.shuffles) {
            Some(JoinMode::Partitioned)
        } else {
            (!kind.keeps_right() && rng.percent(15)).then_some(JoinMode::Broadcast)
        };
        let spec =
            on.into_iter().fold(JoinSpec::new(kind).hint(hint).straight(rng.percent(15)), JoinSpec::on);
        let scope = match (kind.outputs_left(), kind.outputs_right()) {
            (true, true) => both,
            (true, false) => left.scope,
            _ => right.scope,
        };
        Rows {
            relation: self.builder.join(left.relation, right.relation, spec).expect("a valid join"),
            scope,
        }
    }

    fn union(&mut self, mut operands: Vec<Rows>) -> Rows {
        operands.extend(self.several(&[0, 0, 1], Self::leaf));
        let width = self.rng.usize(1..=3);
        let operands = operands.into_iter().map(|rows| {
            let picked = (0..width).map(|_| rows.scope.column(self.rng)).collect();
            (rows.relation, picked)
        });
        let operands = operands.collect();
        let relation = self.builder.union(operands, self.rng.percent(35)).expect("a valid union");
        Rows { scope: Scope { columns: self.builder.columns_of(&relation), keys: Vec::new() }, relation }
    }

    fn function(&mut self, scope: &Scope, distinct: bool) -> AggregateCall {
        let name = self.rng.pick(&["count", "count", "sum", "min", "max"]);
        let counts: &[usize] = match (name, distinct) {
            ("count", true) => &[1, 1, 2],
            ("count", false) => &[0, 1],
            _ => &[1],
        };
        let args = self.several(counts, |this| scope.key(this.rng));
        let call =
            if distinct { AggregateCall::new_distinct(name, args) } else { AggregateCall::new(name, args) };
        call.expect("a valid call")
    }

    fn aggregate(&mut self, Rows { relation, scope }: Rows) -> Rows {
        let key = |this: &mut Self| if this.rng.percent(4) { number(this.rng) } else { scope.key(this.rng) };
        let keys = self.several(&[0, 1, 1, 1, 2, 2, 3], key).into_iter().unique();
        let keys = keys.map(|key| {
            let name = self.name("g");
            self.builder.define_key(&name, key)
        });
        let keys = keys.collect_vec();
        let has_sets = !keys.is_empty() && self.rng.percent(18);
        let distinct_percent = if has_sets { 0 } else { self.rng.pick(&[0, 0, 70]) };
        let calls = self.several(if keys.is_empty() { &[1, 2, 3] } else { &[0, 1, 1, 2, 3] }, |this| {
            let distinct = this.rng.percent(distinct_percent);
            let (name, call) = (this.name("f"), this.function(&scope, distinct));
            this.builder.define_aggregate(&name, call)
        });
        let scope = Scope { columns: [columns(&keys), columns(&calls)].concat(), keys: columns(&keys) };
        let relation = if has_sets {
            let sets =
                self.several(&[1, 2, 3], |this| (0..keys.len()).filter(|_| this.rng.percent(60)).collect());
            self.builder.aggregate_sets(relation, keys, calls, sets).expect("valid grouping sets")
        } else {
            self.builder.aggregate(relation, keys, calls)
        };
        Rows { relation, scope }
    }

    fn window(&mut self, Rows { relation, mut scope }: Rows) -> Rows {
        // Two functions that tell equal rows apart could do so in different ways.
        let mut may_count_rows = true;
        let calls = self.several(&[1, 1, 2, 3], |this| {
            let counts_rows = this.rng.percent(30) && std::mem::take(&mut may_count_rows);
            let (name, call) = (this.name("w"), this.window_call(&scope, counts_rows));
            this.builder.define_window(&name, call)
        });
        scope.keys.extend(calls.iter().flat_map(|call| &call.value.partition_by).filter_map(Expr::as_column));
        scope.columns.extend(columns(&calls));
        let Named { column: first, value: window } = calls[0].clone();
        let mut relation = self.builder.window(relation, calls);
        // A bound on a rank, and a top-n in the window's own order, are what the planner pushes into the sort.
        if self.rng.percent(40) {
            let op = self.rng.pick(&[Comparison::LtEq, Comparison::Lt, Comparison::Eq]);
            relation =
                self.builder.filter(relation, compare(first.into(), op, Expr::literal(self.rng.i64(1..4))));
        }
        if self.rng.percent(25) {
            let partition = window.partition_by.into_iter().map(|key| sort_key(self.rng, key)).collect_vec();
            let order = if self.rng.bool() { window.order_by } else { Vec::new() };
            relation = self.top(relation, &scope, [partition, order].concat());
        }
        Rows { relation, scope }
    }

    fn window_call(&mut self, scope: &Scope, counts_rows: bool) -> WindowCall {
        let key = |this: &mut Self| if this.rng.percent(5) { number(this.rng) } else { scope.key(this.rng) };
        let partition_by = self.several(&[0, 1, 1, 1, 2], key);
        let is_rank = self.rng.bool();
        let mut order_by = self.several(if is_rank { &[1, 2] } else { &[0, 1] }, |this| {
            let key = key(this);
            sort_key(this.rng, key)
        });
        if counts_rows {
            order_by = scope.total_order(self.rng, order_by);
        }
        if is_rank {
            let name =
                if counts_rows { "row_number" } else { self.rng.pick(&["rank", "rank", "dense_rank"]) };
            return WindowCall::new(
                AggregateCall::new(name, Vec::new()).expect("a rank"),
                partition_by,
                order_by,
            );
        }
        let mut window = WindowCall::new(self.function(scope, false), partition_by, order_by);
        if !window.order_by.is_empty() && self.rng.bool() {
            let (start, end) = self.rng.pick(&[
                (FrameBound::Preceding(None), FrameBound::CurrentRow),
                (FrameBound::CurrentRow, FrameBound::Following(None)),
                (FrameBound::Preceding(None), FrameBound::Following(None)),
            ]);
            let units = if counts_rows { FrameUnits::Rows } else { FrameUnits::Range };
            window.frame = Some(Frame::new(units, start, end));
        }
        window
    }

    fn top(&mut self, relation: Relation, scope: &Scope, first_keys: Vec<SortKey>) -> Relation {
        let relation = self.builder.sort(relation, scope.total_order(self.rng, first_keys));
        self.cut(relation)
    }

    fn cut(&mut self, relation: Relation) -> Relation {
        let limit = self.rng.pick(&[0, 1, 1, 2, 2, 3, 3, 3, 4, 5, 5, 8]);
        self.builder.limit(relation, Some(limit), self.rng.pick(&[0, 0, 0, 1, 2]))
    }

    fn limit(&mut self, Rows { relation, scope }: Rows) -> Rows {
        if self.rng.percent(70) {
            let relation = self.top(relation, &scope, Vec::new());
            return Rows {
                relation: if self.rng.percent(15) { self.cut(relation) } else { relation },
                scope,
            };
        }
        // Without an order, only the number of rows is certain.
        let (relation, item) = (self.cut(relation), number(self.rng));
        self.project(Rows { relation, scope }, vec![item])
    }

    fn exchange(&mut self, Rows { relation, mut scope }: Rows) -> Rows {
        let keys = self.several(&[1, 1, 2], |this| scope.key(this.rng));
        scope.keys.extend(keys.iter().filter_map(Expr::as_column));
        Rows { relation: self.builder.exchange(relation, keys).expect("a valid exchange"), scope }
    }

    fn custom(&mut self, Rows { relation, scope }: Rows) -> Rows {
        let keys = self.several(&[0, 1, 1, 2], |this| scope.column(this.rng));
        let name = self.name("size");
        let relation = self.builder.custom(relation, Arc::new(GroupSize(keys)), &[(&name, DataType::BigInt)]);
        Rows { scope: Scope { columns: self.builder.columns_of(&relation), ..scope }, relation }
    }
}

fn columns<'a, T: 'a>(items: impl IntoIterator<Item = &'a Named<T>>) -> Vec<Column> {
    items.into_iter().map(|item| item.column).collect()
}

//! Proves that a plan's exchanges bring together the rows that its operators need together.
//!
//! The proof reads nothing but the plan, and shares no reasoning with the planner. One walk from the leaves up
//! works out the [`Stream`] that each node delivers, and checks it against what the node above needs.

mod aggregate;
mod fragments;
mod join;
mod order;
mod shape;
mod stream;
mod values;
mod violation;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

pub use fragments::verify_fragments;
pub use violation::{Rule, Violation};

use crate::columns::{Column, Origin};
use crate::distribution::Scheme;
use crate::expr::{Comparison, Expr};
use crate::plan::{Exchange, HashKey, NodeId, Operator, Plan, Scan, Union};
use crate::query::{CustomOperator, Need};
use shape::{Readers, Shape};
use stream::{Placement, Stream};
use values::{ValueId, Values};

/// Checks that a plan returns the same rows on any number of instances as on one.
///
/// It takes a scan's rows to lie anywhere, unless it reads buckets or the plan is [`single_node`](Plan::single_node),
/// and wants the result on one instance. [`Rule`] lists the checks. Any plan may be passed, however malformed.
///
/// # Errors
///
/// Every violation, from the leaves up.
pub fn verify(plan: &Plan) -> Result<(), Vec<Violation>> {
    let _span = tracing::debug_span!("verify").entered();
    let Shape { post_order, readers } = Shape::of(plan).map_err(|violation| vec![violation])?;
    let mut verifier =
        Verifier { plan, readers, node: plan.root, values: Values::default(), violations: Vec::new() };
    let mut unread = SecondaryMap::<NodeId, Vec<Stream<'_>>>::new();
    for id in post_order {
        let inputs = plan[id].inputs.iter().map(|&input| unread[input].pop().unwrap_or_default()).collect();
        let stream = verifier.visit(id, inputs);
        let mut streams =
            Vec::from_iter((1..verifier.readers[id].len()).map(|_| stream.copy(&mut verifier.values)));
        streams.push(stream);
        unread.insert(id, streams);
    }
    verifier.result(&unread[plan.root].pop().unwrap_or_default());
    if verifier.violations.is_empty() { Ok(()) } else { Err(verifier.violations) }
}

struct Verifier<'a> {
    plan: &'a Plan,
    readers: Readers,
    /// The node that is being checked.
    node: NodeId,
    values: Values,
    violations: Vec<Violation>,
}

impl<'a> Verifier<'a> {
    fn visit(&mut self, id: NodeId, inputs: Vec<Stream<'a>>) -> Stream<'a> {
        self.node = id;
        let node = &self.plan[id];
        let mut stream = self.operator(&node.op, inputs);
        for computed in &node.computed {
            let value = self.define(&mut stream, &computed.value);
            stream.columns.insert(computed.column, value);
        }
        for predicate in &node.filter {
            self.enforce(&mut stream, &predicate.expr);
        }
        self.sort_and_limit_are_finished(&stream);
        stream
    }

    fn operator(&mut self, op: &'a Operator, inputs: Vec<Stream<'a>>) -> Stream<'a> {
        if !matches!(op, Operator::Exchange(_) | Operator::Aggregate(_)) {
            inputs.iter().for_each(|input| self.needs_no_states(input));
        }
        let mut inputs = inputs.into_iter();
        let mut input = || inputs.next().unwrap_or_default();
        match op {
            Operator::Scan(scan) => self.scan(scan),
            Operator::Empty(columns) => {
                // Without rows, all columns are equal.
                let value = self.values.fresh();
                Stream {
                    columns: columns.iter().map(|&column| (column, value)).collect(),
                    ..Stream::default()
                }
            }
            Operator::Filter => input(),
            Operator::CardinalityCheck => {
                let input = input();
                self.needs_grouping(&input, &[]);
                input
            }
            Operator::Exchange(exchange) => self.exchange(exchange, input()),
            Operator::Join(join) => self.join(join, input(), input()),
            Operator::Aggregate(aggregate) => self.aggregate(aggregate, input()),
            Operator::Sort(sort) => self.sort(sort, input()),
            Operator::Analytic(calls) => self.analytic(calls, input()),
            Operator::Custom(operator, adds) => self.custom(&**operator, adds, input()),
            Operator::Union(union) => self.union(union, inputs.collect()),
        }
    }

    fn scan(&mut self, scan: &'a Scan) -> Stream<'a> {
        let mut stream =
            Stream::new(if self.plan.single_node { Placement::Single } else { Placement::Scattered });
        self.add_columns(&mut stream, scan.columns.iter().copied());
        // A partition filter may read columns that the scan does not return.
        for condition in &scan.partition_filter {
            if condition.as_comparison().is_some() && stream.lacks(condition).is_none() {
                self.enforce(&mut stream, condition);
            }
        }
        if !scan.buckets.is_empty() && !stream.is_single() {
            let hashed = scan.buckets.iter().map(|key| self.read(&mut stream, &key.expr)).collect();
            stream.placement = Placement::Hashed { keys: &scan.buckets, hashed };
            if !self.is_stored_as_read(scan) {
                self.object(Rule::Colocation, "the bucketing that its table has", self.describe(&stream));
            }
        }
        stream
    }

    fn is_stored_as_read(&self, scan: &Scan) -> bool {
        let Some(stored) = &scan.source.table.bucketing else { return false };
        let position = |key: &HashKey| match self.plan.columns.origin(key.expr.as_column()?) {
            Origin::Stored(_, position)
                if key.data_type == key.expr.data_type() && key.scheme == Scheme::from(stored) =>
            {
                Some(*position)
            }
            _ => None,
        };
        scan.buckets.iter().map(position).eq(stored.columns.iter().copied().map(Some))
    }

    fn exchange(&mut self, exchange: &'a Exchange, mut input: Stream<'a>) -> Stream<'a> {
        self.needs_no_copies(&input);
        let placement = match exchange {
            Exchange::Broadcast => Placement::Replicated,
            Exchange::Random => Placement::Scattered,
            Exchange::Hash(keys) => {
                let hashed = keys.iter().map(|key| self.read(&mut input, &key.expr)).collect();
                Placement::Hashed { keys, hashed }
            }
            Exchange::Gather(keys) => {
                self.needs_order(&mut input, &[], keys);
                Placement::Single
            }
        };
        let order = if let Exchange::Gather(keys) = exchange { &keys[..] } else { &[] };
        Stream { placement, order, ..input }
    }

    fn union(&mut self, union: &'a Union, inputs: Vec<Stream<'a>>) -> Stream<'a> {
        inputs.iter().for_each(|input| self.needs_no_copies(input));
        let singles = inputs.iter().filter(|input| input.is_single()).count();
        if singles != 0 && singles != inputs.len() {
            let delivered =
                format!("{singles} of {} on one instance and the others on several", inputs.len());
            self.object(Rule::Colocation, "all its operands on the same instances", delivered);
        }
        let mut stream =
            Stream::new(if singles == inputs.len() { Placement::Single } else { Placement::Scattered });
        let constants = union.constants.iter().map(|row| (Stream::default(), row));
        let mut sources = vec![Vec::new(); union.columns.len()];
        for (mut input, row) in inputs.into_iter().zip(&union.operands).chain(constants) {
            for (source, expr) in sources.iter_mut().zip(row) {
                let value = self.define(&mut input, expr);
                source.push(self.values.class(value));
            }
        }
        // Columns that are equal in every operand are equal in the union.
        let mut values = FxHashMap::default();
        for (&column, source) in union.columns.iter().zip(sources) {
            stream.columns.insert(column, *values.entry(source).or_insert_with(|| self.values.fresh()));
        }
        stream
    }

    fn custom(
        &mut self,
        operator: &dyn CustomOperator,
        adds: &[Column],
        mut input: Stream<'a>,
    ) -> Stream<'a> {
        for column in operator.reads() {
            self.needs_columns(&input, &column.into());
        }
        match operator.needs() {
            Need::Any => {}
            Need::Single => self.needs_grouping(&input, &[]),
            Need::GroupedBy(columns) => {
                let keys = columns.iter().map(|&column| Expr::from(column)).collect_vec();
                self.needs_groups_of(&mut input, &keys);
            }
        }
        if !operator.keeps_partitioning() && matches!(input.placement, Placement::Hashed { .. }) {
            input.placement = Placement::Scattered;
        }
        self.add_columns(&mut input, adds.iter().copied());
        Stream { order: &[], ..input }
    }

    fn result(&mut self, stream: &Stream<'a>) {
        self.needs_no_states(stream);
        if !stream.is_single() {
            self.object(Rule::Gathering, "a gather above it, since it is the root", self.describe(stream));
        }
        for output in &self.plan.output {
            self.needs_columns(stream, &output.column.into());
        }
    }

    fn add_columns(&mut self, stream: &mut Stream<'a>, columns: impl Iterator<Item = Column>) {
        stream.columns.extend(columns.map(|column| (column, self.values.fresh())));
    }

    /// The value of an expression on the rows of a stream.
    fn read(&mut self, stream: &mut Stream<'a>, expr: &Expr) -> ValueId {
        self.needs_columns(stream, expr);
        stream.value_of(expr, &mut self.values)
    }

    /// The value of a new column. Two columns that are both `rand()` are not equal.
    fn define(&mut self, stream: &mut Stream<'a>, expr: &Expr) -> ValueId {
        let value = self.read(stream, expr);
        if expr.is_deterministic() { value } else { self.values.fresh() }
    }

    /// Learns what follows from a condition that every row meets.
    fn enforce(&mut self, stream: &mut Stream<'a>, condition: &Expr) {
        match condition.as_comparison() {
            Some((a, op @ (Comparison::Eq | Comparison::NotDistinct), b)) if condition.is_deterministic() => {
                let (a, b) = (self.read(stream, a), self.read(stream, b));
                self.values.match_up(a, b, op.is_null_safe());
            }
            _ => self.needs_columns(stream, condition),
        }
    }

    fn needs_columns(&mut self, stream: &Stream<'a>, expr: &Expr) {
        if let Some(column) = stream.lacks(expr) {
            let needed = format!("the column {}", self.show([&column.into()]));
            self.object(Rule::Columns, needed, "rows without it");
        }
    }

    fn needs_no_copies(&mut self, input: &Stream<'a>) {
        if matches!(input.placement, Placement::Replicated) {
            self.object(Rule::Broadcast, "each input row on one instance only", self.describe(input));
        }
    }

    fn needs_groups_of<'k>(&mut self, input: &mut Stream<'a>, keys: impl IntoIterator<Item = &'k Expr>) {
        let keys = keys.into_iter().map(|key| (key, self.read(input, key))).collect_vec();
        self.needs_grouping(input, &keys);
    }

    /// Rows that agree in all keys, NULLs included, must be on one instance. Without keys, that is all rows.
    fn needs_grouping(&mut self, input: &Stream<'a>, keys: &[(&Expr, ValueId)]) {
        let is_whole = match &input.placement {
            Placement::Single | Placement::Replicated => true,
            Placement::Scattered => false,
            Placement::Hashed { hashed, .. } => {
                hashed.iter().all(|&hashed| keys.iter().any(|&(_, key)| self.values.same(hashed, key)))
            }
        };
        if !is_whole && keys.is_empty() {
            self.object(Rule::Gathering, "all rows on one instance", self.describe(input));
        } else if !is_whole {
            let keys = self.show(keys.iter().map(|&(key, _)| key));
            let needed = format!("rows that agree in ({keys}) on one instance, NULLs included");
            self.object(Rule::Grouping, needed, self.describe(input));
        }
    }

    fn object(&mut self, rule: Rule, needed: impl Into<String>, delivered: impl Into<String>) {
        self.violations.push(Violation::new(self.plan, self.node, rule, needed, delivered));
    }

    fn show<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> String {
        exprs.into_iter().map(|expr| self.plan.columns.show_qualified(expr).to_string()).join(", ")
    }

    fn describe(&self, stream: &Stream<'a>) -> String {
        match &stream.placement {
            Placement::Single => "rows on one instance".to_owned(),
            Placement::Scattered => "rows on any instance".to_owned(),
            Placement::Replicated => "a copy of all rows on every instance".to_owned(),
            Placement::Hashed { keys, .. } => {
                let buckets = match keys.first().map(|key| &key.scheme) {
                    Some(Scheme::Buckets { function, count }) => format!(" into {count} {function} buckets"),
                    _ => String::new(),
                };
                let mut keys =
                    keys.iter().map(|key| format!("{} as {}", self.show([&key.expr]), key.data_type));
                format!("rows hashed on ({}){buckets}", keys.join(", "))
            }
        }
    }
}

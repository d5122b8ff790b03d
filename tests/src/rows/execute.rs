//! Runs a distributed plan on simulated instances. Each operator sees only the rows of its own instance, and
//! whatever the plan leaves open, such as where a scan finds a row or which sender comes first, is left to chance.
//!
//! Each runtime filter arrives in time and has no false positives, so it drops every row that it ever could.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use itertools::{Itertools, izip};
use planner_core::expr::{Expr, SortKey};
use planner_core::plan::{
    DistributedPlan, Exchange, HashKey, JoinKey, Node, NodeId, Operator, Scan, Sort, Union,
};
use planner_core::{Origin, Value};

use super::{Answer, Data, Outcome, Row, aggregate, local, same_group};

/// The rows that reach the client from a plan; `seed` decides what is left to chance.
pub fn execute(planned: &DistributedPlan, data: &Data, seed: u64) -> Outcome<Answer> {
    let mut cluster =
        Cluster { planned, data, seed, rng: Rng::with_seed(seed), filter_keys: BTreeMap::new() };
    let coordinator = cluster.run_fragment(planned.plan.root)?.swap_remove(0);
    Ok(Answer::new(&coordinator, &planned.plan.output))
}

/// The rows on each instance of a fragment.
type Instances = Vec<Vec<Row>>;

struct Cluster<'a> {
    planned: &'a DistributedPlan,
    data: &'a Data,
    seed: u64,
    rng: Rng,
    /// The keys of each runtime filter whose join has read its build input.
    filter_keys: BTreeMap<u32, Vec<Value>>,
}

impl Cluster<'_> {
    fn run_fragment(&mut self, root: NodeId) -> Outcome<Instances> {
        self.run(root, self.instances(root))
    }

    /// The most instances that the scheduler gave to a source of a node's rows. Asking the sources, not the
    /// node's own fragment, keeps a scan spread out when a test takes away the gather above it.
    fn instances(&self, id: NodeId) -> usize {
        let node = &self.planned.plan[id];
        if node.inputs.is_empty() || matches!(node.op, Operator::Exchange(_)) {
            let fragment = &self.planned.fragments[self.planned.facts[id].fragment];
            return fragment.placement.iter().map(|share| share.hosts.len() * share.instances as usize).sum();
        }
        node.inputs.iter().map(|&input| self.instances(input)).max().unwrap_or(1)
    }

    fn run(&mut self, id: NodeId, instances: usize) -> Outcome<Instances> {
        let node = &self.planned.plan[id];
        let outputs = match &node.op {
            Operator::Scan(scan) => self.scan(id, scan, instances)?,
            Operator::Exchange(exchange) => {
                let senders = self.run_fragment(node.inputs[0])?;
                self.exchange(exchange, senders, instances)?
            }
            op => {
                // A join reads its build input first.
                let mut inputs: Vec<Instances> = Vec::new();
                for &input in node.inputs.iter().rev() {
                    inputs.insert(0, self.run(input, instances)?);
                    if inputs.len() == 1 {
                        self.publish_filters(id, &inputs[0]);
                    }
                }
                let mut on_instance = |instance: usize| {
                    operate(
                        op,
                        inputs.iter_mut().map(|input| std::mem::take(&mut input[instance])).collect(),
                        instance,
                    )
                };
                (0..instances).map(&mut on_instance).try_collect()?
            }
        };
        outputs.into_iter().map(|rows| finish(node, rows)).collect()
    }

    fn publish_filters(&mut self, join: NodeId, build: &Instances) {
        for filter in self.planned.runtime_filters.iter().filter(|filter| filter.join == join) {
            let keys = build.iter().flatten().filter_map(|row| row.value(&filter.source).ok());
            self.filter_keys.insert(filter.id, keys.collect());
        }
    }

    fn passes_filters(&self, scan: NodeId, row: &Row) -> bool {
        self.planned.runtime_filters.iter().all(|filter| {
            let matches = |target: &Expr, key: &Value| {
                let condition = target.clone().compare(filter.comparison, Expr::literal(key.clone()));
                row.meets([&condition.expect("a target that compares with its source")]).unwrap_or(true)
            };
            let mut targets = filter.targets.iter().filter(|target| target.scan == scan);
            targets.all(|target| self.filter_keys[&filter.id].iter().any(|key| matches(&target.expr, key)))
        })
    }

    fn scan(&mut self, id: NodeId, scan: &Scan, instances: usize) -> Outcome<Instances> {
        let (table, columns) = (&scan.source.table, &self.planned.plan.columns);
        let partition_of =
            |row: &[Value]| table.partition_columns.iter().map(|&i| row[i].clone()).collect_vec();
        let filter_columns =
            scan.partition_filter.iter().flat_map(|condition| condition.columns()).collect_vec();
        let (mut outputs, mut partitions_read) = (vec![Vec::new(); instances], Vec::new());
        for stored in &self.data[&table.name] {
            let read = |wanted: &[_]| {
                Row::new(wanted.iter().map(|&column| match columns.origin(column) {
                    Origin::Stored(_, position) => (column, stored[*position].clone()),
                    other => panic!("a scan cannot read {other:?}"),
                }))
            };
            let partition = partition_of(stored);
            let is_kept = |&position: &usize| same_group(&table.partitions[position].values, &partition);
            let is_pruned = scan.extent.partitions.as_ref().is_some_and(|kept| !kept.iter().any(is_kept));
            let is_skipped = scan.reads_partition_keys && partitions_read.contains(&partition);
            let is_dropped = is_pruned || is_skipped || !self.passes_filters(id, &read(&scan.columns));
            if !is_dropped && read(&filter_columns).meets(&scan.partition_filter)? {
                let row = read(&scan.columns);
                let bucket = if scan.buckets.is_empty() {
                    self.rng.usize(..instances)
                } else {
                    self.hash(&row, &scan.buckets)?
                };
                outputs[bucket % instances].push(row);
                partitions_read.push(partition);
            }
        }
        Ok(outputs)
    }

    fn exchange(&mut self, exchange: &Exchange, senders: Instances, instances: usize) -> Outcome<Instances> {
        let arrivals = match exchange {
            Exchange::Gather(keys) if !keys.is_empty() => merge(senders, keys)?,
            _ => {
                let mut rows = senders.concat();
                self.rng.shuffle(&mut rows);
                rows
            }
        };
        let mut receivers = vec![Vec::new(); instances];
        for row in arrivals {
            match exchange {
                Exchange::Broadcast => receivers.iter_mut().for_each(|receiver| receiver.push(row.clone())),
                Exchange::Hash(keys) => receivers[self.hash(&row, keys)? % instances].push(row),
                Exchange::Random => receivers[self.rng.usize(..instances)].push(row),
                Exchange::Gather(_) => receivers[0].push(row),
                other => panic!("the executor has no exchange {other:?}"),
            }
        }
        Ok(receivers)
    }

    /// As in an engine, the hash depends on the order of the keys, on their types and on the scheme.
    fn hash(&self, row: &Row, keys: &[HashKey]) -> Outcome<usize> {
        let mut hasher = DefaultHasher::new();
        self.seed.hash(&mut hasher);
        for key in keys {
            // Adding zero turns -0.0 into 0.0.
            let value = match row.value(&key.expr)?.cast(key.data_type) {
                Some(Value::Float(float)) => Some(Value::Float(float + 0.0)),
                other => other,
            };
            (key.data_type, &key.scheme, value).hash(&mut hasher);
        }
        Ok(hasher.finish() as usize)
    }
}

/// Takes the least of the senders' first rows again and again, trusting that each stream is sorted.
fn merge(senders: Instances, keys: &[SortKey]) -> Outcome<Vec<Row>> {
    let keyed = |rows: Vec<Row>| rows.into_iter().map(|row| Ok((row.sort_values(keys)?, row))).collect();
    let streams: Vec<Vec<_>> = senders.into_iter().map(keyed).collect::<Outcome<_>>()?;
    Ok(streams
        .into_iter()
        .kmerge_by(|a, b| local::compare(keys, &a.0, &b.0).is_lt())
        .map(|(_, row)| row)
        .collect())
}

fn operate(op: &Operator, mut inputs: Vec<Vec<Row>>, instance: usize) -> Outcome<Vec<Row>> {
    let mut input = || inputs.remove(0);
    match op {
        Operator::Join(join) => {
            let on = join.keys.iter().map(JoinKey::condition).chain(join.residual.clone()).collect_vec();
            local::join(join.kind, &on, &input(), &input())
        }
        Operator::Aggregate(step) => aggregate::run(step, input()),
        Operator::Sort(sort) => keep_first(sort, local::sort(input(), &sort.keys)?),
        Operator::Analytic(calls) => {
            let mut rows = input();
            calls.iter().try_for_each(|call| local::window(&mut rows, call)).map(|()| rows)
        }
        Operator::Union(union) => unite(union, inputs, instance),
        Operator::Filter => Ok(input()),
        Operator::CardinalityCheck => local::at_most_one(input()),
        Operator::Empty(_) => Ok(Vec::new()),
        Operator::Custom(operator, adds) => Ok(local::group_size(input(), &**operator, adds)),
        other => panic!("the executor has no operator {other:?}"),
    }
}

fn unite(union: &Union, inputs: Vec<Vec<Row>>, instance: usize) -> Outcome<Vec<Row>> {
    let constants = union.constants.iter().filter(|_| instance == 0).map(|row| (vec![Row::default()], row));
    let operands = izip!(inputs, &union.operands).chain(constants);
    operands
        .flat_map(|(rows, exprs)| {
            rows.into_iter().map(move |row| Row::cast(&union.columns, row.values(exprs)?))
        })
        .collect()
}

/// Applies the partition limit of a sort below an analytic.
fn keep_first(sort: &Sort, rows: Vec<Row>) -> Outcome<Vec<Row>> {
    let Some(limit) = sort.partition_limit else { return Ok(rows) };
    let width = if limit.per_partition { sort.partition_keys.unwrap_or(0) } else { 0 };
    let keyed: Vec<_> = rows.into_iter().map(|row| Ok((row.sort_values(&sort.keys)?, row))).try_collect()?;
    let mut kept = Vec::new();
    for partition in keyed.chunk_by(|a, b| same_group(&a.0[..width], &b.0[..width])) {
        let (first, rest) = partition.split_at(partition.len().min(limit.rows as usize));
        let ties = rest
            .iter()
            .filter(|row| limit.with_ties && first.last().is_some_and(|last| same_group(&last.0, &row.0)));
        kept.extend(first.iter().chain(ties).map(|(_, row)| row.clone()));
    }
    Ok(kept)
}

fn finish(node: &Node, mut rows: Vec<Row>) -> Outcome<Vec<Row>> {
    for row in &mut rows {
        for computed in &node.computed {
            let value = Row::cast(&[computed.column], vec![row.value(&computed.value)?])?;
            row.values.extend(value.values);
        }
    }
    let rows = local::filter(rows, node.filter.iter().map(|predicate| &predicate.expr))?;
    Ok(local::limit(rows, node.limit, node.offset))
}

//! What the operators above a graph of joins want of its rows, which the global search prices in.

use planner_core::expr::Expr;
use planner_core::internal::logical::{Logical, RelId};
use planner_core::{Column, Origin};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::join_graph::Gathered;
use crate::search::{CarriedColumn, FarSide, Grouping};

impl Lowering<'_> {
    /// Each input's columns, and how long they are needed.
    pub(super) fn carried_columns(
        &self,
        top: RelId,
        gathered: &Gathered<'_>,
        far_sides: &[Option<FarSide>],
    ) -> Vec<Vec<CarriedColumn>> {
        let inputs_of = |columns: &[Column]| {
            columns.iter().filter_map(|&c| self.layout.input_of(&gathered.inputs, c)).collect::<Vec<_>>()
        };
        let mut readers = FxHashMap::<Column, Vec<usize>>::default();
        let mut read_by = |columns: &[Column], inputs: &[usize]| {
            columns.iter().for_each(|&c| readers.entry(c).or_default().extend(inputs))
        };
        for columns in
            gathered.inner.on.iter().map(Expr::columns).chain(gathered.inner.classes.iter().cloned())
        {
            read_by(&columns, &inputs_of(&columns));
        }
        for other in &gathered.others {
            let (Logical::Join(join), Some(far)) = (&self.query[other.id].op, &far_sides[other.far]) else {
                continue;
            };
            let conditions = join.on.iter().chain(other.filter.iter().map(|predicate| &predicate.expr));
            read_by(
                &conditions.flat_map(Expr::columns).collect::<Vec<_>>(),
                &[&far.requires[..], &[other.far]].concat(),
            );
        }
        let mut carried = |column: Column| {
            let last_reader = self.rewritten.last_readers.get(column.index()).copied().flatten();
            let needed_until = last_reader
                .filter(|&reader| self.layout.is_within(reader, top))
                .map(|_| readers.remove(&column).unwrap_or_default());
            CarriedColumn {
                bytes: self.draft.estimates.stats().tuple_size(&[column.into()]).into(),
                needed_until,
            }
        };
        gathered
            .inputs
            .iter()
            .map(|&input| self.query.columns_of(input).into_iter().map(&mut carried).collect())
            .collect()
    }

    /// The aggregate or window that reads the joined rows, if it has keys.
    pub(super) fn grouping_above(&self, id: RelId) -> Option<Grouping> {
        let reader = self
            .ancestors(id)
            .find(|&above| !matches!(self.query[above].op, Logical::Project(_) | Logical::Filter(_)))?;
        let (keys, row_bytes): (Vec<&Expr>, _) = match &self.query[reader].op {
            Logical::Aggregate(aggregation) => {
                let slots: Vec<Expr> = aggregation.outputs().map(Expr::from).collect();
                let keys = aggregation.all_keys();
                (
                    keys.map(|key| &key.value).collect(),
                    Some(self.draft.estimates.stats().tuple_size(&slots).into()),
                )
            }
            Logical::Window(calls) => (calls.first()?.value.partition_by.iter().collect(), None),
            _ => return None,
        };
        // The views between here and there are not lowered yet, so their aliases are not known.
        let source = |column: Column| match self.query.columns.origin(column) {
            Origin::View(Expr::Column(source)) => Some(*source),
            _ => None,
        };
        let resolved = |key: &Expr| {
            key.replace_columns(|column| {
                std::iter::successors(source(column), |&c| source(c)).last().map(Expr::from)
            })
        };
        (!keys.is_empty()).then(|| Grouping { keys: keys.into_iter().map(resolved).collect(), row_bytes })
    }
}

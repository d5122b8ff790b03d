//! The bytes that an exchange delivers, and how they are known.

use planner_core::internal::tuples::TUPLE_OVERHEAD;

use crate::document::{Node, PlanFile};
use crate::render::words::bytes;

#[derive(Clone, Copy)]
pub(super) enum Traffic {
    Measured(f64),
    /// Its measured rows at their estimated size.
    FromRows(f64),
    Estimated(f64),
    Unknown,
}

impl Traffic {
    /// `None` for any other node.
    pub fn of(plan: &PlanFile, node: &Node) -> Option<Self> {
        let exchange = node.op.as_exchange()?;
        let receivers = || match &*exchange.distribution {
            "broadcast" => plan.fragments.iter().find(|it| Some(it.id) == node.fragment)?.hosts,
            _ => Some(1),
        };
        let for_each_row = match (exchange.network_bytes, node.rows) {
            (Some(estimate), Some(rows)) if rows > 0.0 => Some(estimate / rows),
            _ => node.row_size.zip(receivers()).map(|(size, receivers)| {
                (size + TUPLE_OVERHEAD * f64::from(node.tuples.unwrap_or(1))) * f64::from(receivers)
            }),
        };
        // What a run had sent when it stopped says something only if it is past the estimate.
        let counts = |size: &f64| is_finished(plan) || *size > exchange.network_bytes.unwrap_or(0.0);
        let from_rows = node.actual_rows.zip(for_each_row).map(|(rows, size)| rows * size);
        let known = [
            exchange.actual_network_bytes.filter(counts).map(Self::Measured),
            from_rows.filter(counts).map(Self::FromRows),
            exchange.network_bytes.map(Self::Estimated),
        ];
        Some(known.into_iter().flatten().next().unwrap_or(Self::Unknown))
    }

    pub fn bytes(self) -> Option<f64> {
        match self {
            Self::Measured(size) | Self::FromRows(size) | Self::Estimated(size) => Some(size),
            Self::Unknown => None,
        }
    }

    /// What stands beside its arrow, and the arrow's class.
    pub fn label(self, plan: &PlanFile) -> (String, &'static str) {
        match self {
            Self::Measured(size) | Self::FromRows(size) if !is_finished(plan) => {
                (format!("≥ {}", bytes(size)), "measured")
            }
            Self::Measured(size) => (bytes(size), "measured"),
            Self::FromRows(size) => (format!("≈ {}", bytes(size)), "measured"),
            Self::Estimated(size) => (format!("est. {}", bytes(size)), "estimated"),
            Self::Unknown => ("size unknown".to_owned(), "unknown"),
        }
    }
}

pub(super) fn is_finished(plan: &PlanFile) -> bool {
    plan.run.as_ref().and_then(|run| run.outcome.as_deref()).is_none_or(|outcome| outcome == "finished")
}

pub(super) fn has_measurements(plan: &PlanFile) -> bool {
    plan.nodes.iter().any(|node| node.actual_rows.is_some())
}

pub(super) fn legend(plan: &PlanFile) -> &'static str {
    match (has_measurements(plan), is_finished(plan)) {
        (false, _) => "All rows and bytes are estimates. Dotted arrows are of unknown size.",
        (true, true) => {
            "Solid arrows are measured (≈ from their rows), pale ones estimated, dotted ones unknown."
        }
        (true, false) => "Solid arrows are as far as the run got, pale ones estimated, dotted ones unknown.",
    }
}

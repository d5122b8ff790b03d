//! What the text of a condition says beyond its meaning.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Call, Expr};

/// A note on a condition, which only estimates read. It stays when the condition moves to other columns, and is lost
/// when a rewrite builds a new condition in its place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Annotation {
    /// A hint gives the share of rows that it keeps.
    Selectivity(f64),
    /// It is this `BETWEEN`, or one of its two comparisons: `x >= a AND x <= b`, or `x < a OR x > b` for `NOT`.
    Between(Expr),
}

/// Two conditions that differ only in this are equal.
#[derive(Clone, Debug, Default)]
pub(super) struct MaybeAnnotation(Option<Arc<Annotation>>);

impl PartialEq for MaybeAnnotation {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for MaybeAnnotation {}

impl Hash for MaybeAnnotation {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Expr {
    /// The same expression with a note. A column or a literal takes none.
    #[must_use]
    pub fn annotated(self, annotation: Annotation) -> Self {
        let Self::Call(call) = self else { return self };
        let annotation = MaybeAnnotation(Some(Arc::new(annotation)));
        Self::Call(Arc::new(Call { annotation, ..Arc::unwrap_or_clone(call) }))
    }

    /// Its note, if it has one.
    pub fn annotation(&self) -> Option<&Annotation> {
        if let Self::Call(call) = self { call.annotation.0.as_deref() } else { None }
    }
}

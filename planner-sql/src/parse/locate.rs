//! Finds the bytes that a piece of syntax came from. Only errors and hints ask.
//!
//! sqlparser's own spans recurse over the whole tree, which may be 100,000 levels deep. These follow
//! one edge of it in a loop.

use std::ops::Range;

use sqlparser::ast::{self, Expr, InTarget, SetExpr, TableFactor};
use sqlparser::tokenizer::{Location, Span, TokenWithSpan};

/// Something with a place in the text.
pub(crate) trait Locate {
    fn locate(&self) -> Range<usize>;
}

/// A span on one endless line, whose columns count bytes.
pub(super) fn span_of_bytes(bytes: Range<usize>) -> Span {
    Span::new(Location::new(1, bytes.start as u64 + 1), Location::new(1, bytes.end as u64 + 1))
}

impl Locate for Span {
    fn locate(&self) -> Range<usize> {
        (self.start.column as usize).saturating_sub(1)..(self.end.column as usize).saturating_sub(1)
    }
}

impl Locate for Range<usize> {
    fn locate(&self) -> Range<usize> {
        self.clone()
    }
}

impl Locate for TokenWithSpan {
    fn locate(&self) -> Range<usize> {
        self.span.locate()
    }
}

impl Locate for ast::Ident {
    fn locate(&self) -> Range<usize> {
        self.span.locate()
    }
}

impl<T: Locate> Locate for [T] {
    fn locate(&self) -> Range<usize> {
        self.first().zip(self.last()).map_or(0..0, |(first, last)| cover(first.locate(), last.locate()))
    }
}

impl<T: Locate + ?Sized> Locate for &T {
    fn locate(&self) -> Range<usize> {
        (**self).locate()
    }
}

impl Locate for ast::ObjectName {
    fn locate(&self) -> Range<usize> {
        self.0.iter().filter_map(|part| part.as_ident()).map(Locate::locate).fold(0..0, cover)
    }
}

impl Locate for ast::Select {
    fn locate(&self) -> Range<usize> {
        self.select_token.0.locate()
    }
}

/// The first keyword of a query.
impl Locate for ast::Query {
    fn locate(&self) -> Range<usize> {
        self.with.as_ref().map_or_else(|| self.body.locate(), |with| with.with_token.0.locate())
    }
}

impl Locate for SetExpr {
    fn locate(&self) -> Range<usize> {
        let mut body = self;
        loop {
            body = match body {
                Self::SetOperation { left, .. } => left,
                Self::Query(query) => return query.locate(),
                Self::Select(select) => return select.locate(),
                Self::Values(values) => return values.rows.first().map_or(0..0, |row| row[..].locate()),
                _ => return 0..0,
            }
        }
    }
}

/// The first name or keyword of an item of `FROM`.
impl Locate for TableFactor {
    fn locate(&self) -> Range<usize> {
        let mut factor = self;
        loop {
            factor = match factor {
                Self::NestedJoin { table_with_joins, .. } => &table_with_joins.relation,
                Self::Pivot { table, .. } | Self::Unpivot { table, .. } => table,
                Self::Table { name, .. } | Self::Function { name, .. } => return name.locate(),
                Self::Derived { subquery, .. } => return subquery.locate(),
                Self::TableFunction { expr, .. } => return expr.locate(),
                _ => return 0..0,
            }
        }
    }
}

impl Locate for Expr {
    fn locate(&self) -> Range<usize> {
        cover(edge(self, Edge::First), edge(self, Edge::Last))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    First,
    Last,
}

/// The first or the last token of an expression that has a span.
fn edge(mut expr: &Expr, edge: Edge) -> Range<usize> {
    let last = edge == Edge::Last;
    loop {
        expr = match expr {
            Expr::BinaryOp { right, .. }
            | Expr::AnyOp { right, .. }
            | Expr::AllOp { right, .. }
            | Expr::IsDistinctFrom(_, right)
            | Expr::IsNotDistinctFrom(_, right)
            | Expr::Between { high: right, .. }
            | Expr::Like { pattern: right, .. }
            | Expr::ILike { pattern: right, .. }
            | Expr::RLike { pattern: right, .. }
            | Expr::SimilarTo { pattern: right, .. }
            | Expr::AtTimeZone { time_zone: right, .. }
                if last =>
            {
                right
            }
            Expr::In { target: InTarget::Subquery(query), .. } if last => return query.locate(),
            Expr::In { target: InTarget::List(list), .. } if last && !list.is_empty() => &list[0],
            Expr::BinaryOp { left: expr, .. }
            | Expr::AnyOp { left: expr, .. }
            | Expr::AllOp { left: expr, .. }
            | Expr::IsDistinctFrom(expr, _)
            | Expr::IsNotDistinctFrom(expr, _)
            | Expr::Between { expr, .. }
            | Expr::Like { expr, .. }
            | Expr::ILike { expr, .. }
            | Expr::RLike { expr, .. }
            | Expr::SimilarTo { expr, .. }
            | Expr::AtTimeZone { timestamp: expr, .. }
            | Expr::In { expr, .. }
            | Expr::UnaryOp { expr, .. }
            | Expr::Cast { expr, .. }
            | Expr::Convert { expr, .. }
            | Expr::Collate { expr, .. }
            | Expr::Extract { expr, .. }
            | Expr::Ceil { expr, .. }
            | Expr::Floor { expr, .. }
            | Expr::Position { expr, .. }
            | Expr::Substring { expr, .. }
            | Expr::Overlay { expr, .. }
            | Expr::Trim { expr, .. }
            | Expr::CompoundFieldAccess { root: expr, .. }
            | Expr::JsonAccess { value: expr, .. }
            | Expr::Interval(ast::Interval { value: expr, .. })
            | Expr::Nested(expr)
            | Expr::IsNull(expr)
            | Expr::IsNotNull(expr)
            | Expr::IsTrue(expr)
            | Expr::IsNotTrue(expr)
            | Expr::IsFalse(expr)
            | Expr::IsNotFalse(expr)
            | Expr::IsUnknown(expr)
            | Expr::IsNotUnknown(expr) => expr,
            Expr::Tuple(list) | Expr::Array(ast::Array { elem: list, .. }) if !list.is_empty() => {
                &list[if last { list.len() - 1 } else { 0 }]
            }
            Expr::Rollup(lists) | Expr::Cube(lists) | Expr::GroupingSets(lists) => {
                let mut keys = lists.iter().flatten();
                let Some(key) = (if last { keys.next_back() } else { keys.next() }) else { return 0..0 };
                key
            }
            Expr::Identifier(name) => return name.locate(),
            Expr::CompoundIdentifier(names) => return names[..].locate(),
            Expr::Value(value) | Expr::TypedString(ast::TypedString { value, .. }) => {
                return value.span.locate();
            }
            Expr::Function(function) => return function.name.locate(),
            Expr::Lambda(lambda) => &lambda.body,
            Expr::Case { case_token, end_token, .. } => {
                return cover(case_token.0.locate(), end_token.0.locate());
            }
            Expr::Subquery(query) | Expr::Exists { subquery: query, .. } => return query.locate(),
            _ => return 0..0,
        }
    }
}

/// The bytes from one place to the other. An empty range is no place.
fn cover(a: Range<usize>, b: Range<usize>) -> Range<usize> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b,
        (_, true) => a,
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

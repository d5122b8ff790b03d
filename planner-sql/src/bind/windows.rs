//! Window functions.

use planner_core::expr::{Expr, Frame, FrameBound, FrameUnits, WindowCall};
use planner_core::internal::{nearest, same_name};
use sqlparser::ast::{
    self, Ident, NamedWindowExpr, WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType,
};

use super::calls::Call;
use super::clause::Clause;
use super::context::Context;
use super::ordering::sort_key;
use crate::error::{Result, SqlError};

impl<'a> Context<'a, '_> {
    pub(super) fn window_function(&mut self, call: &Call, window: &WindowType) -> Result<Expr> {
        let place = &call.written.name;
        if !matches!(self.clause, Clause::Select | Clause::Qualify | Clause::OrderBy) {
            let error = self.clause.forbids("a window function", place);
            return Err(error.help("compute it in a view, and use that view's column"));
        }
        let specs = self.specs(window)?;
        let bound = self.within(Clause::WindowArgument, |context| {
            let mut bound = WindowCall::new(context.aggregate_call(call)?, Vec::new(), Vec::new());
            bound.ignore_nulls = call.ignores_nulls;
            for spec in specs.iter().rev() {
                for key in &spec.partition_by {
                    bound.partition_by.push(context.grouped(key)?);
                }
                for key in &spec.order_by {
                    bound.order_by.push(sort_key(context.grouped(&key.expr)?, key)?);
                }
                if let Some(frame) = &spec.window_frame {
                    if frame.units == WindowFrameUnits::Groups {
                        context.binder.tolerate(
                            SqlError::unsupported("a frame of GROUPS", place),
                            "a frame of GROUPS",
                        )?;
                    }
                    bound.frame = Some(context.frame(frame)?);
                }
            }
            Ok(bound)
        })?;
        Ok(self.found.windows.column(bound, |bound| self.binder.builder.define_window("", bound)).into())
    }

    /// A window's own specification, then those of the named windows that it builds on.
    fn specs<'w>(&self, window: &'w WindowType) -> Result<Vec<&'w WindowSpec>>
    where
        'a: 'w,
    {
        let (mut specs, mut base): (_, Option<&Ident>) = match window {
            WindowType::WindowSpec(spec) => (vec![spec], spec.window_name.as_ref()),
            WindowType::NamedWindow(name) => (Vec::new(), Some(name)),
        };
        let mut earlier = self.named_windows;
        while let Some(name) = base {
            let position = earlier.iter().position(|window| same_name(&window.0.value, &name.value));
            let position = position.ok_or_else(|| {
                SqlError::new(format!("unknown window `{}`", name.value), name)
                    .suggest(nearest(&name.value, earlier.iter().map(|window| &*window.0.value)))
            })?;
            base = match &earlier[position].1 {
                NamedWindowExpr::NamedWindow(name) => Some(name),
                NamedWindowExpr::WindowSpec(spec) => {
                    specs.push(spec);
                    spec.window_name.as_ref()
                }
            };
            earlier = &earlier[..position];
        }
        Ok(specs)
    }

    fn frame(&mut self, frame: &ast::WindowFrame) -> Result<Frame> {
        let mut bound = |bound: &WindowFrameBound| {
            let mut distance = |distance: &Option<Box<ast::Expr>>| match distance.as_deref() {
                None => Ok(None),
                Some(interval @ ast::Expr::Interval(_)) if self.binder.rules().is_modelled => {
                    let error = SqlError::unsupported("an interval in a window frame", interval);
                    Err(error
                        .help("order by a number, such as unix_timestamp(…), and give the distance as one"))
                }
                Some(distance) => self.binder.constant(distance, "a window frame").map(Some),
            };
            Ok::<_, SqlError>(match bound {
                WindowFrameBound::CurrentRow => FrameBound::CurrentRow,
                WindowFrameBound::Preceding(written) => FrameBound::Preceding(distance(written)?),
                WindowFrameBound::Following(written) => FrameBound::Following(distance(written)?),
            })
        };
        let start = bound(&frame.start_bound)?;
        let end = frame.end_bound.as_ref().map_or(Ok(FrameBound::CurrentRow), bound)?;
        let units = if frame.units == WindowFrameUnits::Rows { FrameUnits::Rows } else { FrameUnits::Range };
        Ok(Frame::new(units, start, end))
    }
}

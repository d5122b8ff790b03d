//! Prints expressions for people, as Impala's EXPLAIN does.

use std::fmt::{self, Display, Formatter};

use recursive::recursive;

use super::{AggregateCall, Arithmetic, Expr, Frame, FrameBound, Function, Piece, SortKey};
use crate::catalog::same_name;
use crate::columns::{Column, Columns, Origin};
use crate::value::Value;

impl Columns {
    /// An expression as text for people. A column is qualified if its table has an alias of its own.
    pub fn show<'a>(&'a self, expr: &'a Expr) -> impl Display + 'a {
        fmt::from_fn(move |f| Printer::new(self, false).expr(f, expr, 0))
    }

    /// An expression as text in which every stored column has its table's alias.
    pub fn show_qualified<'a>(&'a self, expr: &'a Expr) -> impl Display + 'a {
        fmt::from_fn(move |f| Printer::new(self, true).expr(f, expr, 0))
    }

    /// An aggregate or window function as text for people, without its `OVER`.
    pub fn show_call<'a>(&'a self, call: &'a AggregateCall) -> impl Display + 'a {
        fmt::from_fn(move |f| Printer::new(self, false).aggregate(f, call))
    }

    /// A sort key as text for people.
    pub fn show_key<'a>(&'a self, key: &'a SortKey) -> impl Display + 'a {
        let nulls = key.nulls_first.map_or("", |first| if first { " NULLS FIRST" } else { " NULLS LAST" });
        let direction = if key.descending { "DESC" } else { "ASC" };
        fmt::from_fn(move |f| write!(f, "{} {direction}{nulls}", self.show(&key.expr)))
    }

    /// A window frame as text, in standard SQL.
    #[doc(hidden)]
    pub fn show_frame<'a>(&'a self, frame: &'a Frame) -> impl Display + 'a {
        let bound = move |bound: &FrameBound| match bound {
            FrameBound::CurrentRow => "CURRENT ROW".to_owned(),
            FrameBound::Preceding(None) => "UNBOUNDED PRECEDING".to_owned(),
            FrameBound::Following(None) => "UNBOUNDED FOLLOWING".to_owned(),
            FrameBound::Preceding(Some(distance)) => format!("{} PRECEDING", self.show(distance)),
            FrameBound::Following(Some(distance)) => format!("{} FOLLOWING", self.show(distance)),
        };
        let units = frame.units.name();
        fmt::from_fn(move |f| write!(f, "{units} BETWEEN {} AND {}", bound(&frame.start), bound(&frame.end)))
    }
}

impl Function {
    /// How tightly the operator binds in SQL; a function call binds tightest.
    #[doc(hidden)]
    pub fn precedence(&self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Not => 3,
            Self::Compare(_) | Self::IsNull { .. } | Self::In { .. } | Self::Like | Self::ILike => 4,
            Self::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) | Self::AddInterval(_) => 5,
            Self::Arithmetic(_) => 6,
            Self::Negate => 7,
            Self::Case { .. } | Self::Cast(_) | Self::Extract(_) | Self::Named(_) | Self::Opaque => 8,
        }
    }
}

struct Printer<'a> {
    columns: &'a Columns,
    always_qualify: bool,
    /// Unnamed columns print as their definitions, which could otherwise double at every level.
    expansions_left: u32,
}

impl<'a> Printer<'a> {
    fn new(columns: &'a Columns, always_qualify: bool) -> Self {
        Self { columns, always_qualify, expansions_left: 200 }
    }

    fn column(&mut self, f: &mut Formatter<'_>, column: Column, context: u8) -> fmt::Result {
        let name = self.columns.name(column);
        match self.columns.origin(column) {
            Origin::Stored(source, _)
                if self.always_qualify || !same_name(&source.alias, source.table.short_name()) =>
            {
                [&source.alias, ".", name].into_iter().try_for_each(|part| f.write_str(part))
            }
            // A key that only repeats its column's name keeps that column's qualifier.
            Origin::Key(Expr::Column(source))
                if self.columns.stored(*source).is_some_and(|(_, it)| same_name(&it.name, name)) =>
            {
                self.column(f, *source, context)
            }
            _ if !name.is_empty() => f.write_str(name),
            _ if self.expansions_left == 0 => f.write_str("…"),
            origin => {
                self.expansions_left -= 1;
                match origin {
                    Origin::View(expr) | Origin::Key(expr) | Origin::SharedKey(expr) => {
                        self.expr(f, expr, context)
                    }
                    Origin::Aggregate(call) => self.aggregate(f, call),
                    Origin::Window(window) => self.aggregate(f, &window.call),
                    Origin::Union(sources) if !sources.is_empty() => self.column(f, sources[0], context),
                    _ => write!(f, "${}", column.index()),
                }
            }
        }
    }

    fn aggregate(&mut self, f: &mut Formatter<'_>, call: &AggregateCall) -> fmt::Result {
        let star = if call.args.is_empty() && &*call.name == "count" { "*" } else { "" };
        write!(f, "{}({}{star}", call.name, if call.distinct { "DISTINCT " } else { "" })?;
        self.list(f, &call.args)
    }

    /// The items and a closing parenthesis.
    fn list(&mut self, f: &mut Formatter<'_>, items: &[Expr]) -> fmt::Result {
        for (position, item) in items.iter().enumerate() {
            self.after(f, if position > 0 { ", " } else { "" }, item, 0)?;
        }
        f.write_str(")")
    }

    fn after(&mut self, f: &mut Formatter<'_>, prefix: &str, expr: &Expr, context: u8) -> fmt::Result {
        f.write_str(prefix)?;
        self.expr(f, expr, context)
    }

    #[recursive]
    fn expr(&mut self, f: &mut Formatter<'_>, expr: &Expr, context: u8) -> fmt::Result {
        match expr {
            Expr::Column(column) => self.column(f, *column, context),
            Expr::Literal(literal) => match &literal.value {
                Value::Text(text) => write!(f, "'{}'", text.escape_debug().to_string().replace("\\\"", "\"")),
                Value::Boolean(truth) => f.write_str(if *truth { "TRUE" } else { "FALSE" }),
                value @ (Value::Date(_) | Value::Timestamp(_)) => {
                    write!(f, "{} '{value}'", value.data_type())
                }
                value => write!(f, "{value}"),
            },
            Expr::Call(call) if let (Function::Opaque, Some(spelling)) = (&call.function, &call.spelling) => {
                let (open, close) = if spelling.is_operator && context > 0 { ("(", ")") } else { ("", "") };
                f.write_str(open)?;
                spelling.pieces.iter().try_for_each(|piece| match *piece {
                    Piece::Text(ref text) => f.write_str(&text.replace(char::is_control, " ")),
                    Piece::Argument(at) | Piece::Operand(at) | Piece::Qualified(at) => {
                        let context = if matches!(piece, Piece::Argument(_)) { 0 } else { 8 };
                        call.args.get(at).map_or(Ok(()), |arg| self.expr(f, arg, context))
                    }
                })?;
                f.write_str(close)
            }
            Expr::Call(call) if call.function.precedence() < context => {
                self.after(f, "(", expr, 0)?;
                f.write_str(")")
            }
            Expr::Call(call) => self.call(f, &call.function, &call.args),
        }
    }

    fn call(&mut self, f: &mut Formatter<'_>, function: &Function, args: &[Expr]) -> fmt::Result {
        let own = function.precedence();
        let not = |negated: &bool| if *negated { "NOT " } else { "" };
        let mut infix = |symbol: &str, left: u8, right: u8| {
            self.expr(f, &args[0], left)?;
            f.write_str(" ").and_then(|()| f.write_str(symbol))?;
            self.after(f, " ", &args[1], right)
        };
        match function {
            Function::And => infix("AND", own, own),
            Function::Or => infix("OR", own, own),
            Function::Compare(op) => infix(op.symbol(), own + 1, own + 1),
            Function::Arithmetic(op) => infix(op.symbol(), own, own + 1),
            Function::Like => infix("LIKE", own + 1, own + 1),
            Function::ILike => infix("ILIKE", own + 1, own + 1),
            Function::AddInterval(unit) => {
                infix("+ INTERVAL", own, 8).and_then(|()| write!(f, " {}", unit.name()))
            }
            Function::Not => self.after(f, "NOT ", &args[0], own),
            Function::Negate => self.after(f, "-", &args[0], own + 1),
            Function::IsNull { negated } => {
                self.expr(f, &args[0], own + 1).and_then(|()| write!(f, " IS {}NULL", not(negated)))
            }
            Function::In { negated } => {
                self.expr(f, &args[0], own + 1)?;
                write!(f, " {}IN (", not(negated))?;
                self.list(f, &args[1..])
            }
            &Function::Case { has_operand } => {
                let (operand, branches) = args.split_at(has_operand.into());
                f.write_str("CASE")?;
                operand.iter().try_for_each(|operand| self.after(f, " ", operand, 0))?;
                for branch in branches.chunks(2) {
                    self.after(f, if branch.len() == 2 { " WHEN " } else { " ELSE " }, &branch[0], 0)?;
                    branch[1..].iter().try_for_each(|outcome| self.after(f, " THEN ", outcome, 0))?;
                }
                f.write_str(" END")
            }
            Function::Cast(target) => {
                self.after(f, "CAST(", &args[0], 0).and_then(|()| write!(f, " AS {target})"))
            }
            Function::Extract(unit) => {
                write!(f, "EXTRACT({} FROM ", unit.name()).and_then(|()| self.list(f, args))
            }
            Function::Named(name) => write!(f, "{name}(").and_then(|()| self.list(f, args)),
            Function::Opaque => f.write_str("opaque(").and_then(|()| self.list(f, args)),
        }
    }
}

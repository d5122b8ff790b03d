//! Functions in `FROM`: `LATERAL VIEW explode(xs)`, `unnest(xs)`, `range(10)`, `read_parquet('…')`.
//!
//! One that reads the tables before it is an opaque clause above them. Any other is a table without statistics.

use std::sync::Arc;

use itertools::Itertools;
use planner_core::expr::{Effect, Expr, Function};
use planner_core::plan::JoinKind;
use planner_core::query::{ClauseKind, OpaqueClause, WrittenTable};
use planner_core::{Columns, DataType, Origin, Table, TableColumn, Value};
use sqlparser::ast::{self, FunctionArg, Ident, TableFactor};

use super::Binder;
use super::block::Rows;
use super::calls::expr_of;
use super::clause::Clause;
use super::context::Context;
use super::from::{FromClause, Source};
use super::names::TableName;
use super::spelled::Form;
use crate::error::{At, Result, SqlError};
use crate::parse::{Locate, Mark, end_of_call};

/// The items of an array, where nothing says. Impala guesses the same.
const USUAL_LENGTH: f64 = 10.0;

/// A call in `FROM`.
#[derive(Clone, Copy)]
pub(super) struct TableCall<'a> {
    name: &'a ast::ObjectName,
    args: &'a [FunctionArg],
    alias: Option<&'a ast::TableAlias>,
    has_ordinality: bool,
}

impl<'a> TableCall<'a> {
    pub(super) fn of(table: &'a TableFactor) -> Option<Self> {
        let (name, args, alias, has_ordinality) = match table {
            TableFactor::Function { name, args, alias, with_ordinality, .. } => {
                (name, args, alias, *with_ordinality)
            }
            TableFactor::Table { name, args: Some(args), alias, with_ordinality, .. } => {
                (name, &args.args, alias, *with_ordinality)
            }
            _ => return None,
        };
        Some(Self { name, args, alias: alias.as_ref(), has_ordinality })
    }

    fn function(&self) -> String {
        self.name.to_string().to_lowercase()
    }

    fn reads_files(&self) -> bool {
        self.function().starts_with("read_") || self.function().ends_with("_scan")
    }
}

impl Binder<'_> {
    /// The call, if it is to be evaluated for each row of the tables before it.
    pub(super) fn lateral_call(&mut self, call: TableCall, from: &FromClause) -> Result<Option<Expr>> {
        let is_view =
            self.session.marks.of(call.name).iter().any(|mark| matches!(mark, Mark::LateralView { .. }));
        let bound = (!call.reads_files()).then(|| self.table_call(call, from)).transpose()?;
        Ok(bound.filter(|bound| is_view || !bound.columns().is_empty()))
    }

    fn table_call(&mut self, call: TableCall, from: &FromClause) -> Result<Expr> {
        let name = self.source(call.name);
        let mut context = Context::new(self, &from.scope, from.env, from.first_input);
        let args = context
            .within(Clause::Other("a table function"), |it| it.exprs(call.args.iter().filter_map(expr_of)))?;
        if args.len() < call.args.len() {
            self.approximate("a named argument of a table function");
        }
        let form = Form::new(name).text("(").list(args).text(if call.has_ordinality {
            ") WITH ORDINALITY"
        } else {
            ")"
        });
        form.call(Function::named(&call.function()), DataType::Unknown, Effect::Generates).at(call.name)
    }

    pub(super) fn lateral(
        &mut self,
        left: Source,
        call: TableCall,
        bound: Expr,
        kind: JoinKind,
        from: &mut FromClause,
    ) -> Result<Source> {
        let view = self.session.marks.of(call.name).iter().find_map(|mark| match mark {
            Mark::LateralView { is_outer } => Some(*is_outer),
            _ => None,
        });
        let (names, alias) = (self.column_names(call, &bound)?, call.alias.map(|alias| &alias.name));
        let kind = ClauseKind::Lateral {
            alias: alias.map(|alias| alias.value.clone()).unwrap_or_default(),
            is_outer: view.unwrap_or(kind == JoinKind::LeftOuter),
            is_view: view.is_some(),
        };
        let mut clause = OpaqueClause::new(kind, vec![(bound.clone(), names.len())]);
        clause.growth = growth(&bound);
        let (first, adds) = (
            self.builder.columns().len(),
            names.iter().map(|name| (&**name, DataType::Unknown)).collect_vec(),
        );
        let relation = self.builder.custom(left.relation, Arc::new(clause), &adds);
        let columns = self.builder.columns().iter().skip(first).collect_vec();
        let function = Ident::new(call.function());
        self.add_columns(
            None,
            alias.or(Some(&function).filter(|it| !from.scope.has_table(None, &it.value))),
            &columns,
            &mut from.scope,
        )?;
        Ok(Source { relation, rows: Rows::Any })
    }

    /// The names that the alias gives, and the function's own for the rest.
    fn column_names(&self, call: TableCall, bound: &Expr) -> Result<Vec<String>> {
        let own = match &*call.function() {
            "range" => Some(vec![self.rules().range_column.to_owned()]),
            "generate_series" if self.rules().folds_names => Some(vec![self.rules().range_column.to_owned()]),
            function @ ("generate_series" | "unnest") => Some(vec![function.to_owned()]),
            _ => generated_names(bound, self.builder.columns()),
        };
        let mut names = own.unwrap_or_default();
        names.extend(call.has_ordinality.then(|| "ordinality".to_owned()));
        let given = call
            .alias
            .iter()
            .flat_map(|alias| &alias.columns)
            .map(|column| column.name.value.clone())
            .collect_vec();
        // Spark takes a name for each column or for none.
        let keeps_rest = self.rules().double_quotes_are_names || given.is_empty();
        let names =
            given.iter().chain(names.iter().skip(given.len()).filter(|_| keeps_rest)).cloned().collect_vec();
        if names.is_empty() {
            let error = SqlError::unsupported("a table function whose columns are not known", call.name);
            return Err(error.help("name them in its alias, as in `f(…) AS t (a, b)`"));
        }
        Ok(names)
    }

    /// A function that reads no table.
    pub(super) fn table_function(&mut self, call: TableCall, from: &mut FromClause) -> Result<Source> {
        let mut written = WrittenTable::default();
        let start = call.name.locate().start;
        written.text = self.source(&(start..end_of_call(self.session.text, start, self.rules()))).to_owned();
        written.text += if call.has_ordinality { " WITH ORDINALITY" } else { "" };
        let path =
            call.args.first().and_then(expr_of).filter(|_| call.reads_files()).map(ToString::to_string);
        let table = match path.and_then(|path| self.table_at(&path)) {
            Some(table) => table.clone(),
            None if call.reads_files() => {
                let error = SqlError::unsupported("a file whose table is not in the catalog", call.name);
                return Err(error.help("`planner catalog` names a table after its file or folder"));
            }
            None => {
                let bound = self.table_call(call, from)?;
                let is_series = matches!(&*call.function(), "range" | "generate_series");
                let counts = is_series && bound.args().iter().all(|arg| arg.data_type().is_integer());
                let data_type = if counts { DataType::BigInt } else { DataType::Unknown };
                written.columns = self.column_names(call, &bound)?;
                let columns = written.columns.iter().map(|name| TableColumn::new(name, data_type));
                Arc::new(Table::new(call.function(), columns).with_rows(growth(&bound) as u64))
            }
        };
        let name = Ident::new(table.short_name());
        self.scan(&table, written, TableName { database: None, table: &name }, call.alias, &mut from.scope)
    }
}

/// A guess at the rows that a call gives for each row.
pub(super) fn growth(call: &Expr) -> f64 {
    let Some((function, args)) = call.as_call().filter(|_| call.effect() == Effect::Generates) else {
        return 1.0;
    };
    let numbers: Option<Vec<f64>> = args.iter().map(|arg| arg.as_value().and_then(Value::as_f64)).collect();
    let name = if let Function::Named(name) = function { &**name } else { "" };
    match (name, numbers.as_deref()) {
        ("json_tuple" | "parse_url_tuple", _) => 1.0,
        ("stack", _) => {
            args.first().and_then(|count| count.as_value()?.as_f64()).unwrap_or(USUAL_LENGTH).max(1.0)
        }
        ("range" | "generate_series", Some(&[end])) => end.max(1.0),
        ("range" | "generate_series", Some(&[start, end])) => (end - start).max(1.0),
        ("range" | "generate_series", Some(&[start, end, step, ..])) => ((end - start) / step).max(1.0),
        _ => USUAL_LENGTH,
    }
}

/// The names that Spark and Hive give to a generator's columns.
pub(super) fn generated_names(call: &Expr, columns: &Columns) -> Option<Vec<String>> {
    let (Function::Named(name), args @ [first, ..]) = call.as_call()? else { return None };
    let makes_map = matches!(first.as_call(), Some((Function::Named(it), _)) if matches!(&**it, "map" | "str_to_map" | "map_from_arrays" | "map_from_entries"));
    let is_map =
        makes_map || type_name(first, columns).is_some_and(|name| name.to_uppercase().starts_with("MAP"));
    let items: &[&str] = if is_map { &["key", "value"] } else { &["col"] };
    Some(match name.trim_end_matches("_outer") {
        "explode" => items.iter().map(ToString::to_string).collect(),
        "posexplode" => ["pos"].iter().chain(items).map(ToString::to_string).collect(),
        "json_tuple" | "parse_url_tuple" => (0..args.len() - 1).map(|at| format!("c{at}")).collect(),
        "stack" => {
            (0..(args.len() - 1).div_ceil(growth(call) as usize)).map(|at| format!("col{at}")).collect()
        }
        "inline" => field_names(first, columns)?,
        _ => return None,
    })
    .filter(|names: &Vec<String>| !names.is_empty())
}

/// The name of a column's opaque type, if the catalog has it.
fn type_name<'a>(value: &Expr, columns: &'a Columns) -> Option<&'a str> {
    let mut column = value.as_column()?;
    while let Origin::View(Expr::Column(source)) | Origin::Key(Expr::Column(source)) = columns.origin(column)
    {
        column = *source;
    }
    columns.stored(column)?.1.type_name.as_deref()
}

/// The fields of `STRUCT<a:INT,b:DECIMAL(9,2)>` or `STRUCT(a INT)`, or of an array of such structs.
pub(super) fn field_names(value: &Expr, columns: &Columns) -> Option<Vec<String>> {
    let name = type_name(value, columns)?;
    let start = name.to_ascii_uppercase().find("STRUCT")? + "STRUCT<".len();
    let mut depth = 0;
    let fields = name.get(start..)?.split(|c| {
        depth += i32::from("<(".contains(c)) - i32::from(">)".contains(c));
        depth == 0 && c == ','
    });
    fields
        .map(|field| Some(field.trim().split([':', ' ']).next()?.trim_matches(['`', '"']).to_owned()))
        .collect()
}

//! Small Parquet tables, and sessions over them.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::physical_plan::{collect, displayable};
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext};
use itertools::Itertools;
use planner_datafusion::{JoinPlanner, JoinPlannerExt};
use tempfile::TempDir;

/// The rows of `t0` to `t4`.
pub const SIZES: [usize; 5] = [4, 12, 40, 90, 240];

fn write(path: &Path, columns: Vec<(&str, ArrayRef)>) {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    // With several row groups, a filter that reaches the wrong scan drops rows.
    let groups = WriterProperties::builder().set_max_row_group_row_count(Some(batch.num_rows().div_ceil(4)));
    let mut writer =
        ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), Some(groups.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}

/// `t0` to `t4` all have the columns `id`, `a`, `b` and `s`, the last three with NULLs. `sales` refers to `items` and
/// `stores`, and only one of the stores is of the kind `x`.
pub fn tables() -> TempDir {
    let (folder, mut dice) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(1));
    let numbers = |rows: usize, of: fn(i64) -> i64| {
        Arc::new(Int64Array::from_iter_values((0..rows as i64).map(of))) as ArrayRef
    };
    for (table, rows) in SIZES.into_iter().enumerate() {
        let mut values =
            |most| (0..rows).map(|_| (dice.u8(..6) > 0).then(|| dice.i32(0..most))).collect_vec();
        let a = Int64Array::from_iter(values(40).into_iter().map(|value| value.map(i64::from)));
        let s = StringArray::from_iter(values(30).into_iter().map(|value| Some(format!("s{}", value?))));
        let b = Int32Array::from(values(20));
        let columns =
            vec![("id", numbers(rows, |id| id)), ("a", Arc::new(a)), ("b", Arc::new(b)), ("s", Arc::new(s))];
        write(&folder.path().join(format!("t{table}.parquet")), columns);
    }
    let sales = [("item", (|n| n % 2000) as fn(_) -> _), ("store", |n| n / 7 % 100), ("amount", |n| n % 97)];
    write(&folder.path().join("sales.parquet"), sales.map(|(name, of)| (name, numbers(20_000, of))).into());
    write(
        &folder.path().join("items.parquet"),
        vec![("i_id", numbers(2000, |n| n)), ("price", numbers(2000, |n| n % 50))],
    );
    let kinds = StringArray::from_iter_values((0..100).map(|n| if n == 7 { "x" } else { "y" }));
    write(
        &folder.path().join("stores.parquet"),
        vec![("s_id", numbers(100, |n| n)), ("kind", Arc::new(kinds))],
    );
    folder
}

pub fn builder(partitions: usize) -> SessionStateBuilder {
    let config = SessionConfig::new().with_target_partitions(partitions).with_batch_size(200);
    SessionStateBuilder::new().with_default_features().with_config(config)
}

pub async fn session(folder: &TempDir, builder: SessionStateBuilder) -> SessionContext {
    let context = SessionContext::from(builder.build());
    for entry in folder.path().read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        context.register_parquet(name, path.to_str().unwrap(), ParquetReadOptions::default()).await.unwrap();
    }
    context
}

/// A plain session and one with this planner, each with two partitions.
pub async fn sessions(folder: &TempDir, planner: JoinPlanner) -> (SessionContext, SessionContext) {
    (session(folder, builder(2)).await, session(folder, builder(2).with_join_planner(planner)).await)
}

pub async fn rows(context: &SessionContext, sql: &str) -> Result<Vec<String>> {
    Ok(result(context, sql).await?.1)
}

/// The schema of the physical plan, and the rows as text, sorted.
pub async fn result(context: &SessionContext, sql: &str) -> Result<(SchemaRef, Vec<String>)> {
    let plan = context.sql(sql).await?.create_physical_plan().await?;
    let batches = collect(plan.clone(), context.task_ctx()).await?;
    let lines = batches.iter().flat_map(|batch| {
        let line = move |row| {
            batch.columns().iter().map(|column| array_value_to_string(column, row).unwrap()).join("|")
        };
        (0..batch.num_rows()).map(line)
    });
    Ok((plan.schema(), lines.sorted().collect()))
}

pub async fn physical_plan(context: &SessionContext, sql: &str) -> String {
    let plan = context.sql(sql).await.unwrap().create_physical_plan().await.unwrap();
    displayable(&*plan).indent(false).to_string()
}

/// What the planner adds to `EXPLAIN`.
pub async fn notes(context: &SessionContext, sql: &str) -> String {
    let rows = rows(context, &format!("EXPLAIN {sql}")).await.unwrap();
    let own = rows.iter().find_map(|row| row.strip_prefix("physical_plan after join_planner, estimated|"));
    own.unwrap_or_default().to_owned()
}

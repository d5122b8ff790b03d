//! What the planner chooses, what it leaves alone, and what it says.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result, plan_err};
use datafusion::config::ConfigOptions;
use datafusion::physical_expr::Partitioning;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::prelude::CsvReadOptions;
use planner_core::{Catalog, DataType, Table, TableColumn};
use planner_datafusion::{JoinPlanner, JoinPlannerExt};

use crate::support::{builder, notes, physical_plan, rows, session, sessions, tables};

const STAR: &str =
    "SELECT sum(amount * price) FROM sales JOIN items ON item = i_id JOIN stores ON store = s_id";

/// The tree of some notes, without its figures and reasons.
fn shape(notes: &str) -> Vec<&str> {
    notes.lines().filter_map(|line| Some(line.split_once(": rows=")?.0)).collect()
}

#[tokio::test]
async fn the_join_that_drops_most_rows_goes_first() {
    let (folder, sql) = (tables(), format!("{STAR} WHERE s_id = 7"));
    let (plain, planned) = sessions(&folder, JoinPlanner::new()).await;
    assert_eq!(rows(&planned, &sql).await.unwrap(), rows(&plain, &sql).await.unwrap());

    let sql = format!("{STAR} WHERE kind = 'x' AND s_id + 0 < 50");
    let is_items_on_top =
        |plan: &str| plan.lines().find(|line| line.contains("HashJoinExec")).unwrap().contains("i_id");
    assert!(!is_items_on_top(&physical_plan(&plain, &sql).await));
    assert!(is_items_on_top(&physical_plan(&planned, &sql).await), "{}", notes(&planned, &sql).await);
    assert_eq!(rows(&planned, &sql).await.unwrap(), rows(&plain, &sql).await.unwrap());
}

#[tokio::test]
async fn explain_shows_estimates_and_reasons() {
    let folder = tables();
    let (plain, planned) = sessions(&folder, JoinPlanner::new()).await;
    let sql = "SELECT amount FROM sales JOIN stores ON store = s_id WHERE kind IS NOT NULL";
    let notes = notes(&planned, sql).await;
    assert!(
        notes.starts_with("Inner join: rows=20000, row_bytes=8, CollectLeft, as Partitioned costs "),
        "{notes}"
    );
    assert!(
        notes.ends_with("  stores: rows=100, row_bytes=8\n  sales: rows=20000, row_bytes=16\n"),
        "{notes}"
    );
    for (explain, added) in [(format!("EXPLAIN {sql}"), 1), ("EXPLAIN SELECT * FROM sales".to_owned(), 0)] {
        assert_eq!(
            rows(&planned, &explain).await.unwrap().len(),
            rows(&plain, &explain).await.unwrap().len() + added
        );
    }
}

#[tokio::test]
async fn more_workers_turn_a_broadcast_into_a_partitioned_join() {
    let folder = tables();
    let sql = "SELECT amount, price FROM sales JOIN items ON item = i_id";
    for (workers, mode) in [(2, "mode=CollectLeft"), (100, "mode=Partitioned")] {
        let (_, planned) = sessions(&folder, JoinPlanner::new().with_workers(workers)).await;
        assert!(physical_plan(&planned, sql).await.contains(mode), "{workers} workers");
    }
}

#[tokio::test]
async fn a_catalog_gives_what_the_files_do_not() {
    let mut kind = TableColumn::new("kind", DataType::String).with_ndv(2);
    kind.most_common = vec![("y".into(), 99), ("x".into(), 1)];
    let stores = Table::new("shop.stores", [TableColumn::new("s_id", DataType::BigInt).with_ndv(100), kind]);
    let folder = tables();
    let (_, planned) =
        sessions(&folder, JoinPlanner::new().with_catalog(Catalog::from_iter([stores.with_rows(100)]))).await;
    for (kind, expected) in [("x", "stores: rows=1,"), ("y", "stores: rows=99,")] {
        let notes = notes(&planned, &format!("{STAR} WHERE kind = '{kind}'")).await;
        assert!(notes.contains(expected), "{notes}");
    }
}

#[tokio::test]
async fn rows_that_datafusion_has_counted_win_over_a_stale_catalog() {
    let columns = ["item", "store", "amount"].map(|name| TableColumn::new(name, DataType::BigInt));
    let catalog = Catalog::from_iter([Table::new("sales", columns).with_rows(5)]);
    let folder = tables();
    let (_, planned) = sessions(&folder, JoinPlanner::new().with_catalog(catalog)).await;
    assert!(notes(&planned, STAR).await.contains("sales: rows=20000,"));
}

#[tokio::test]
async fn a_semi_join_moves_below_an_inner_join() {
    let folder = tables();
    let (plain, planned) = sessions(&folder, JoinPlanner::new()).await;
    let sql = "SELECT sum(price) FROM sales JOIN items ON item = i_id WHERE store IN (SELECT id FROM t0)";
    let notes = notes(&planned, sql).await;
    assert!(shape(&notes).ends_with(&["  items"]) || shape(&notes)[1] == "  items", "{notes}");
    assert!(notes.contains("  RightSemi join: rows=800,"), "{notes}");
    assert_eq!(rows(&planned, sql).await.unwrap(), rows(&plain, sql).await.unwrap());
}

#[tokio::test]
async fn a_division_meets_no_zero_that_an_earlier_join_removed() {
    let folder = tables();
    let (plain, planned) = sessions(&folder, JoinPlanner::new()).await;
    // Store 7 has sales whose amount is 1, which is not even.
    let sql = "SELECT count(*) FROM sales JOIN (SELECT i_id * 2 even FROM items) x ON amount = even \
               JOIN stores ON store = s_id AND 100 / (amount - length(kind)) > 1 WHERE kind = 'x'";
    let unguarded = "SELECT count(*) FROM sales JOIN stores ON store = s_id AND 100 / (amount - length(kind)) > 1 WHERE kind = 'x'";
    assert!(rows(&plain, unguarded).await.is_err());
    assert_eq!(rows(&planned, sql).await.unwrap(), rows(&plain, sql).await.unwrap());
    assert_eq!(shape(&notes(&planned, sql).await).len(), 5);
}

#[tokio::test]
async fn columns_of_one_name_stay_apart() {
    let folder = tables();
    let (plain, planned) = sessions(&folder, JoinPlanner::new()).await;
    let sql = "SELECT x.id, y.id, z.id FROM t4 x JOIN t3 y ON x.a = y.id JOIN t1 z ON y.b = z.id";
    assert_eq!(shape(&notes(&planned, sql).await).len(), 5);
    assert_eq!(rows(&planned, sql).await.unwrap(), rows(&plain, sql).await.unwrap());
}

#[tokio::test]
async fn what_it_cannot_handle_stays_as_it_is_and_it_says_why() {
    let folder = tables();
    let (plain, planned) = sessions(&folder, JoinPlanner::new()).await;
    let csv = folder.path().join("notes.csv");
    std::fs::write(&csv, "n\n1\n2\n").unwrap();
    for context in [&plain, &planned] {
        context.register_csv("notes", csv.to_str().unwrap(), CsvReadOptions::new()).await.unwrap();
    }
    let check = async |sql: &str, why: &str| {
        assert_eq!(physical_plan(&planned, sql).await, physical_plan(&plain, sql).await);
        let notes = notes(&planned, sql).await;
        assert!(notes.contains(why), "{notes}");
    };
    check(
        "SELECT id FROM t4 WHERE a NOT IN (SELECT a FROM t1)",
        "The join of t1, t4 is left alone, as DataFusion runs a NOT IN",
    )
    .await;
    check("SELECT id FROM t4 JOIN notes ON n = id", "the rows of notes are unknown").await;
    check(
        "SELECT x.id, y.id FROM t4 x JOIN t3 y ON x.a = y.a ORDER BY x.id LIMIT 3",
        "two columns are named `id`",
    )
    .await;
    for context in [&plain, &planned] {
        context.sql("SET datafusion.optimizer.join_reordering = false").await.unwrap();
    }
    check(STAR, "`datafusion.optimizer.join_reordering` is off").await;
}

/// Spoils the plans that have `items` in their topmost join, which DataFusion's own do not.
#[derive(Debug)]
struct Spoiler {
    fails: bool,
}

impl PhysicalOptimizerRule for Spoiler {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let spoil = |node: Arc<dyn ExecutionPlan>| match node.downcast_ref::<HashJoinExec>() {
            Some(join) if !format!("{:?}", join.on()).contains("i_id") => Ok(Transformed::complete(node)),
            Some(_) if self.fails => plan_err!("no such join here"),
            Some(join) => {
                let dealt = RepartitionExec::try_new(join.right().clone(), Partitioning::RoundRobinBatch(2))?;
                let join = join.builder().with_new_children(vec![join.left().clone(), Arc::new(dealt)])?;
                join.with_partition_mode(PartitionMode::Partitioned).build_exec().map(Transformed::complete)
            }
            None => Ok(Transformed::no(node)),
        };
        plan.transform_down(spoil).data()
    }

    fn name(&self) -> &str {
        "spoiler"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

#[tokio::test]
async fn a_plan_that_a_later_rule_or_the_verifier_rejects_gives_way_to_datafusions() {
    let (folder, sql) = (tables(), format!("{STAR} WHERE kind = 'x' AND s_id + 0 < 50"));
    let plain = session(&folder, builder(2)).await;
    for fails in [true, false] {
        let mut rules = PhysicalOptimizer::new().rules;
        rules.push(Arc::new(Spoiler { fails }));
        let builder = builder(2).with_physical_optimizer_rules(rules).with_join_planner(JoinPlanner::new());
        let spoilt = session(&folder, builder).await;
        assert_eq!(physical_plan(&spoilt, &sql).await, physical_plan(&plain, &sql).await);
        assert!(
            fails || notes(&spoilt, &sql).await.contains("was rejected: hash_join needs both inputs hashed")
        );
    }
}

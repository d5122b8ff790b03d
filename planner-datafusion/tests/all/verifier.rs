//! The verifier passes DataFusion's own plans, and finds a missing or wrong exchange in them.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::physical_expr::Partitioning;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::repartition::RepartitionExec;
use planner_core::Rule;
use planner_datafusion::verify;

use crate::support::{builder, session, tables};

/// Makes each hash repartition a round-robin one.
fn unhashed(plan: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
    let unhash = |node: Arc<dyn ExecutionPlan>| match node.downcast_ref::<RepartitionExec>() {
        Some(old) => {
            let new = RepartitionExec::try_new(old.input().clone(), Partitioning::RoundRobinBatch(3))?;
            Ok(Transformed::yes(Arc::new(new) as _))
        }
        None => Ok(Transformed::no(node)),
    };
    plan.transform_up(unhash).data().unwrap()
}

#[tokio::test]
async fn each_operator_needs_its_exchange() {
    let folder = tables();
    let context = session(&folder, builder(3)).await;
    for threshold in ["threshold", "threshold_rows"] {
        context
            .sql(&format!("SET datafusion.optimizer.hash_join_single_partition_{threshold} = 0"))
            .await
            .unwrap();
    }
    for (sql, rule) in [
        ("SELECT price FROM sales JOIN items ON item = i_id", Rule::Colocation),
        ("SELECT price FROM sales FULL JOIN items ON item = i_id", Rule::Colocation),
        (
            "SELECT item FROM sales WHERE item = 1 OR EXISTS (SELECT 1 FROM items WHERE i_id = item)",
            Rule::Colocation,
        ),
        ("SELECT store, sum(amount) FROM sales GROUP BY store", Rule::Grouping),
        ("SELECT store, item, sum(amount) FROM sales GROUP BY ROLLUP (store, item)", Rule::Grouping),
        ("SELECT rank() OVER (PARTITION BY store % 7 ORDER BY amount) FROM sales", Rule::Grouping),
        ("SELECT item FROM sales UNION SELECT i_id FROM items", Rule::Grouping),
        ("SELECT (SELECT max(n) FROM (SELECT count(*) n FROM sales GROUP BY store)) FROM t0", Rule::Grouping),
    ] {
        let plan = context.sql(sql).await.unwrap().create_physical_plan().await.unwrap();
        assert_eq!(verify(&plan), Ok(()), "{sql}");
        assert_eq!(verify(&unhashed(plan)).expect_err(sql)[0].rule, rule, "{sql}");
    }
}

//! Plans of several joins. Every expected figure is worked out from the formulas in docs/cost-model.md.

use planner_core::plan::{
    DistributedPlan, Exchange, JoinKind, JoinMode, NodeFacts, Operator, Reason, WarningCode,
};
use planner_core::{Catalog, Partition, Search, Settings, Target, Value};
use planner_dist::{PlanError, Planner};
use planner_tests::fixtures::{bind, table};

fn catalog() -> Catalog {
    let mut events = table("events", 6e6, "user_id INT/1e6, day INT/3");
    (events.files, events.bytes, events.partition_columns) = (Some(3), Some(3 << 20), vec![1]);
    for day in 1..=3 {
        let mut partition = Partition::new(vec![Value::Integer(day)]);
        partition.rows = Some(day as u64 * 1_000_000);
        events.partitions.push(partition);
    }
    Catalog::from_iter([
        table("sales", 1e9, "order_id BIGINT/2e8, store_id INT/1e3, item_id INT/1e5, qty INT/100"),
        table("returns", 4e8, "order_id BIGINT/1e8, reason INT/50"),
        table("orders", 2e8, "id BIGINT/2e8, status INT/4"),
        table("stores", 1e3, "id INT/1e3, region INT/10, size INT/5"),
        table("items", 1e5, "id INT/1e5, brand INT/1e3"),
        table("unknown", None, "id INT"),
        events,
    ])
}

fn try_plan(sql: &str, mut settings: Settings, options: &str) -> Result<DistributedPlan, PlanError> {
    for (name, value) in options.split_whitespace().filter_map(|option| option.split_once('=')) {
        settings.options.set(name, value).unwrap();
    }
    Planner::new(settings).plan(&bind(sql, &catalog()))
}

/// On 10 hosts.
fn plan(sql: &str, options: &str) -> DistributedPlan {
    try_plan(sql, Settings::with_hosts(10), options).unwrap()
}

fn search(sql: &str, target: Target) -> DistributedPlan {
    let mut settings = Settings::with_hosts(10);
    (settings.search, settings.target) = (Search::Global, target);
    try_plan(sql, settings, "").unwrap()
}

/// The facts of the nodes with this operator, from the leaves up.
fn all<'a>(plan: &'a DistributedPlan, op: &str) -> Vec<&'a NodeFacts> {
    plan.nodes().filter(|(_, node, _)| node.op.name() == op).map(|(.., facts)| facts).collect()
}

fn rows(plan: &DistributedPlan, op: &str) -> Vec<f64> {
    all(plan, op).iter().map(|facts| facts.estimate.rows.unwrap()).collect()
}

/// For each join from the leaves up: its mode, and the tables that it builds on.
fn joins(plan: &DistributedPlan) -> Vec<String> {
    let builds = plan.nodes().filter_map(|(_, node, facts)| Some((facts.decision?.mode, node.inputs[1])));
    builds.map(|(mode, build)| format!("{} {}", mode.name(), plan.plan.aliases(build).join("+"))).collect()
}

fn hash_exchanges(plan: &DistributedPlan) -> usize {
    plan.nodes().filter(|(_, node, _)| matches!(node.op, Operator::Exchange(Exchange::Hash(_)))).count()
}

const STAR: &str = "SELECT count(*) FROM items i, stores t, sales s
                    WHERE s.item_id = i.id AND s.store_id = t.id AND t.region = 1 AND i.brand < 5";

#[test]
fn a_star_starts_from_its_largest_table_and_broadcasts_the_others() {
    let plan = plan(STAR, "");
    // stores: 1000 / 10 regions; items: a range is 0.1. Each keeps a tenth of sales; the tie goes to FROM order.
    assert_eq!(joins(&plan), ["broadcast i", "broadcast t"]);
    assert_eq!(rows(&plan, "hash_join"), [1e8, 1e7]);
    // Two INTs from each table, and nothing is projected away.
    assert_eq!(all(&plan, "hash_join")[1].estimate.row_size, 24.0);

    let first = plan.decisions().next().unwrap();
    let (probe, build) = (1e9 * (8.0 + 4.0), 1e4 * (8.0 + 4.0));
    assert_eq!(first.costs.broadcast, Some(2.0 * 10.0 * build));
    assert_eq!(first.costs.partitioned, Some(probe + 2.0 * build));
    assert_eq!(first.costs.break_even_build_bytes, Some(probe / 18.0));
    // Both dimensions go to 10 hosts, and the partial count to one.
    assert_eq!(plan.totals.network_bytes, Some(10.0 * (build + 100.0 * 12.0) + 12.0));
}

#[test]
fn predicates_back_off_and_the_unknown_ones_count_once() {
    let plan = plan(
        "SELECT 1 FROM sales WHERE store_id = 7 AND qty IN (1, 2, 3, 4) AND item_id > 5 AND item_id < 9",
        "",
    );
    assert_eq!(rows(&plan, "scan"), [(1e9 * 0.001 * 0.04f64.sqrt() * 0.1f64.cbrt()).round()]);
}

#[test]
fn a_predicate_follows_an_equality_to_the_other_table() {
    let inner = plan("SELECT 1 FROM sales s JOIN stores t ON s.store_id = t.id WHERE t.id = 7", "");
    assert_eq!(rows(&inner, "scan"), [1e6, 1.0]);
    // The preserved side of an outer join keeps its rows.
    let outer = plan("SELECT 1 FROM sales s LEFT JOIN stores t ON s.store_id = t.id AND t.id = 7", "");
    assert_eq!(rows(&outer, "scan"), [1e9, 1.0]);
}

#[test]
fn each_join_kind_has_its_own_rows() {
    let rows_of = |kind: &str| {
        let sql = format!(
            "SELECT STRAIGHT_JOIN count(*) FROM sales s {kind} JOIN returns r ON s.order_id = r.order_id"
        );
        rows(&plan(&sql, "enable_distinct_semi_join_optimization=false"), "hash_join")[0]
    };
    // Neither side is a key: 1e9 × 4e8 / max(2e8, 1e8).
    assert_eq!(["INNER", "LEFT OUTER", "FULL OUTER"].map(rows_of), [2e9; 3]);
    // Half of the orders in sales have a return; every returned order has a sale.
    assert_eq!(["LEFT SEMI", "RIGHT SEMI", "LEFT ANTI", "RIGHT ANTI"].map(rows_of), [5e8, 4e8, 1e9, 4e8]);
}

#[test]
fn a_side_that_is_partitioned_already_costs_nothing_to_move() {
    let grouped = "(SELECT order_id, count(*) n FROM {} GROUP BY order_id)";
    let (sales, returns) = (grouped.replace("{}", "sales"), grouped.replace("{}", "returns"));
    let shape = |probe: &str, build: &str| {
        let sql =
            format!("SELECT STRAIGHT_JOIN count(*) FROM {probe} a JOIN {build} b ON a.order_id = b.order_id");
        let plan = plan(&sql, "");
        (plan.decisions().next().unwrap().costs.partitioned.unwrap(), hash_exchanges(&plan))
    };
    // Every row is one BIGINT and 4 bytes for its tuple. There are two hash exchanges in each shape.
    assert_eq!(shape(&sales, &returns), (1e8 * 12.0, 2));
    assert_eq!(shape(&sales, "returns"), (2.0 * 4e8 * 12.0, 2));
    assert_eq!(shape("sales", &returns), (1e9 * 12.0 + 1e8 * 12.0, 2));
    assert_eq!(shape("sales", "returns"), (1e9 * 12.0 + 2.0 * 4e8 * 12.0, 2));
}

#[test]
fn a_second_join_and_an_aggregate_on_the_same_key_add_no_exchange() {
    let sql = "SELECT STRAIGHT_JOIN o.id, count(*) FROM sales s JOIN orders o ON s.order_id = o.id
               JOIN returns r ON o.id = r.order_id GROUP BY o.id";
    let plan = plan(sql, "");
    assert_eq!(joins(&plan), ["partitioned o", "partitioned r"]);
    assert_eq!((hash_exchanges(&plan), all(&plan, "aggregate").len(), plan.fragments.len()), (3, 1, 5));
}

#[test]
fn the_options_move_the_choice() {
    // L = 1e9 × 12 and R = 5e7 × 16, so L / R = 15: a broadcast wins while 15 > hosts × (1 + k) − 2.
    let sql = "SELECT count(*) FROM sales s JOIN orders o ON s.order_id = o.id WHERE o.status = 1";
    let choice = |hosts, options| {
        let decision =
            try_plan(sql, Settings::with_hosts(hosts), options).unwrap().decisions().next().unwrap();
        (decision.mode, decision.reason)
    };
    assert_eq!(choice(8, ""), (JoinMode::Broadcast, Reason::Cheaper));
    assert_eq!(choice(9, ""), (JoinMode::Partitioned, Reason::Cheaper));
    // k is 1 up to three instances on a host, and 2 from four.
    assert_eq!(choice(8, "mt_dop=3").0, JoinMode::Broadcast);
    assert_eq!(choice(8, "mt_dop=4").0, JoinMode::Partitioned);
    assert_eq!(choice(8, "mt_dop=4 use_dop_for_costing=false").0, JoinMode::Broadcast);
    // The hash table is 1.1 × R = 880,000,000 bytes.
    assert_eq!(choice(8, "mem_limit=880000000").0, JoinMode::Broadcast);
    assert_eq!(choice(8, "mem_limit=879999999"), (JoinMode::Partitioned, Reason::MemLimit));
    assert_eq!(
        choice(8, "broadcast_bytes_limit=100mb"),
        (JoinMode::Partitioned, Reason::BroadcastBytesLimit)
    );
}

#[test]
fn the_smaller_side_builds_unless_the_order_is_straight() {
    let sql = "SELECT {} count(*) FROM stores t LEFT JOIN sales s ON s.store_id = t.id";
    let kind = |plan: &DistributedPlan| plan.nodes().find_map(|(_, node, _)| node.op.as_join()).unwrap().kind;
    let (free, straight) = (plan(&sql.replace("{}", ""), ""), plan(&sql.replace("{}", "STRAIGHT_JOIN"), ""));
    assert_eq!((kind(&free), joins(&free)), (JoinKind::RightOuter, vec!["partitioned t".to_owned()]));
    assert_eq!((kind(&straight), joins(&straight)), (JoinKind::LeftOuter, vec!["partitioned s".to_owned()]));
}

#[test]
fn pruned_partitions_decide_a_scans_rows_and_hosts() {
    let plan = plan("SELECT user_id FROM events WHERE day >= 2", "mt_dop=4");
    let scan = all(&plan, "scan")[0];
    // Two partitions of one file each; `day` is read only to prune.
    assert_eq!((scan.estimate.rows, scan.estimate.row_size), (Some(5e6), 4.0));
    assert_eq!((scan.parallelism.hosts, scan.parallelism.instances), (2, 2));
    let placement: Vec<_> = plan.fragments[0]
        .placement
        .iter()
        .map(|share| (share.hosts.clone(), share.instances, share.scan_ranges))
        .collect();
    assert_eq!(placement, [(0..2, 1, Some(1))]);
}

#[test]
fn build_memory_is_rows_and_buckets_with_a_floor() {
    let plan = plan(
        "SELECT STRAIGHT_JOIN 1 FROM sales s JOIN stores t ON s.store_id = t.id JOIN orders o ON s.order_id = o.id",
        "",
    );
    let memory: Vec<_> =
        all(&plan, "hash_join").iter().map(|join| join.build_bytes_per_host.unwrap()).collect();
    // 15 buffers of 64 KB and two of 512 KB; then 2e8 rows of 8 bytes and 2^29 buckets of 16, over 10 hosts.
    assert_eq!(
        memory,
        [(15 * 64 + 2 * 512) as f64 * 1024.0, ((2e8 * 8.0 + 16.0 * 2f64.powi(29)) / 10.0).floor()]
    );
}

#[test]
fn a_query_on_few_rows_runs_on_one_node() {
    let small = plan("SELECT id FROM orders LIMIT 99", "");
    assert_eq!((small.plan.single_node, small.fragments.len()), (true, 1));
    assert_eq!(plan("SELECT id FROM orders LIMIT 100", "").fragments.len(), 2);
}

#[test]
fn a_full_outer_join_without_an_equality_needs_one_node() {
    let sql = "SELECT 1 FROM stores t FULL JOIN items i ON t.id < i.id";
    for search in [Search::Greedy, Search::Global] {
        let mut settings = Settings::with_hosts(10);
        settings.search = search;
        assert!(matches!(try_plan(sql, settings.clone(), ""), Err(PlanError::NoJoinKey { .. })));
        assert!(try_plan(sql, settings, "num_nodes=1").is_ok());
    }
}

#[test]
fn a_hint_that_the_join_order_loses_is_reported() {
    let sql = "SELECT count(*) FROM stores t JOIN /* +SHUFFLE */ sales s ON s.store_id = t.id";
    let greedy = plan(sql, "");
    assert_eq!(
        (joins(&greedy), greedy.warnings[0].code),
        (vec!["broadcast t".to_owned()], WarningCode::UnusedHint)
    );
    assert_eq!(joins(&search(sql, Target::Impala)), ["partitioned t"]);
}

#[test]
fn the_global_search_moves_a_semi_join_below_the_join_that_it_shrinks() {
    let sql = "SELECT count(*) FROM sales s, returns r
               WHERE s.order_id = r.order_id AND s.store_id IN (SELECT id FROM stores WHERE region = 1 AND size = 1)";
    assert_eq!(joins(&plan(sql, "")), ["partitioned r", "broadcast stores"]);
    let searched = search(sql, Target::Impala);
    assert_eq!(joins(&searched)[0], "broadcast stores");
    assert!(searched.totals.network_bytes < plan(sql, "").totals.network_bytes);
}

#[test]
fn the_global_search_pays_for_a_partitioning_that_the_aggregate_reuses() {
    let sql = "SELECT o.id, count(*) FROM sales s JOIN orders o ON s.order_id = o.id WHERE o.status = 1 GROUP BY o.id";
    let mut settings = Settings::with_hosts(8);
    assert_eq!(joins(&try_plan(sql, settings.clone(), "").unwrap()), ["broadcast o"]);
    settings.search = Search::Global;
    let searched = try_plan(sql, settings, "").unwrap();
    assert_eq!((joins(&searched), all(&searched, "aggregate").len()), (vec!["partitioned o".to_owned()], 1));
}

#[test]
fn spark_gets_no_right_semi_join() {
    let sql = "SELECT count(*) FROM orders WHERE status = 1 AND id IN (SELECT order_id FROM sales WHERE qty < store_id) AND id < 9";
    let sql = sql.replace("order_id FROM", "order_id + item_id FROM");
    let kind = |target| search(&sql, target).nodes().find_map(|(_, node, _)| node.op.as_join()).unwrap().kind;
    assert_eq!([Target::Impala, Target::Spark].map(kind), [JoinKind::RightSemi, JoinKind::LeftSemi]);
}

#[test]
fn the_global_search_orders_the_tables_of_a_view_with_those_outside_it() {
    let sql = "WITH returned AS (SELECT s.store_id, qty * 2 AS twice FROM sales s JOIN returns r USING (order_id))
               SELECT sum(twice) FROM returned JOIN stores t ON store_id = t.id WHERE region = 1 AND size = 1";
    assert_eq!(joins(&plan(sql, "")), ["partitioned r", "broadcast t"]);
    assert_eq!(joins(&search(sql, Target::Impala))[0], "broadcast t");
}

#[test]
fn a_view_dissolves_once_its_outer_join_is_an_inner_one() {
    let sql = "SELECT count(*) FROM items i
               LEFT JOIN (SELECT item_id, store_id FROM sales JOIN returns r USING (order_id)) v ON item_id = i.id
               JOIN stores t ON store_id = t.id WHERE region = 1 AND size = 1";
    assert_eq!(joins(&search(sql, Target::Impala))[0], "broadcast t");
}

#[test]
fn the_global_search_broadcasts_no_outer_join_with_an_unknown_side() {
    let sql =
        "SELECT count(*) FROM sales JOIN stores t ON store_id = t.id LEFT JOIN unknown u ON size = u.id";
    let planned = search(sql, Target::Impala);
    assert!(
        planned.decisions().all(|join| join.mode != JoinMode::Broadcast || join.size.build.bytes.is_some())
    );
}

#[test]
fn the_global_search_counts_a_hash_tables_buckets_against_the_limit() {
    // A million keys take 8 MB to send, and 4 MB + 2^21 buckets x 16 B in a hash table; twice that is plausible.
    let sql =
        "SELECT count(*) FROM sales JOIN (SELECT user_id FROM events WHERE day = 1) e ON item_id = user_id";
    let mut settings = Settings::with_hosts(10);
    settings.search = Search::Global;
    let with_limit = |limit| joins(&try_plan(sql, settings.clone(), &format!("mem_limit={limit}")).unwrap());
    assert_eq!([with_limit("120mb"), with_limit("20mb")], [["broadcast events"], ["partitioned events"]]);
}

#[test]
fn a_search_past_its_budget_follows_the_hints_of_neighbours() {
    let others: String = (0..16).map(|i| format!(" JOIN stores t{i} ON store_id = t{i}.id")).collect();
    let sql = format!(
        "SELECT count(*) FROM sales JOIN /* +BROADCAST */ items i ON item_id = i.id
         JOIN /* +BROADCAST */ stores b ON brand = b.id AND b.region = 1 AND b.size = 1 AND i.id < 50{others}"
    );
    let codes: Vec<_> = search(&sql, Target::Impala).warnings.iter().map(|warning| warning.code).collect();
    assert_eq!(codes, [WarningCode::SearchCutShort]);
}

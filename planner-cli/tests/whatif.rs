//! `planner whatif`. With R the build side's bytes, L the probe side's and N hosts, a broadcast costs 2RN and
//! partitioning L + 2R; a tie is broadcast.

#![allow(clippy::unwrap_used)]

mod common;

use common::{JOIN, assert_contains, on_shop, planner};
use serde_json::{Value, json};

/// Each change as its value and its new state.
fn flips(sweep: &Value) -> Value {
    sweep["changes"].as_array().unwrap().iter().map(|change| json!([change["at"], change["to"]])).collect()
}

fn vary(flags: &str, sql: &str) -> Value {
    on_shop(&format!("whatif --format json --vary {flags}"), sql).document()
}

#[test]
fn finds_the_first_host_count_that_partitions() {
    let sweep = vary("hosts=1..100", JOIN);
    let change =
        json!({"at": 7, "what": "mode", "join": ["c", "s"], "from": "broadcast", "to": "partitioned"});
    assert_eq!([&sweep["vary"], &sweep["from"], &sweep["to"]], [&json!("hosts"), &json!(1), &json!(100)]);
    assert_eq!(sweep["changes"], json!([change]));
    assert_eq!(sweep["exhaustive"], true);
}

#[test]
fn is_exact_over_billions_of_rows() {
    let sweep = vary("customers.rows=1000..5e12 --set sales.rows=4000000006", JOIN);
    assert_eq!(flips(&sweep), json!([[1_000_000_002, "partitioned"]]));
    assert_eq!(sweep["exhaustive"], false);
}

#[test]
fn sees_a_mode_flip_back_when_the_sides_swap() {
    let sweep = vary("customers.rows=1000..1e10", &JOIN.replace("straight_join", ""));
    let expected = json!([[250_001, "partitioned"], [1_000_001, "(c, s)"], [4_000_000, "broadcast"]]);
    assert_eq!(flips(&sweep), expected);
}

#[test]
fn varies_sizes_fractions_and_distinct_values() {
    assert_eq!(flips(&vary("broadcast_bytes_limit=1kb..32gb", JOIN)), json!([[1_320_000, "broadcast"]]));
    // With 4 instances on a host, a hash table counts trunc(2 x factor) times; from 4 times on, it is too dear.
    let factor = vary("broadcast_to_partition_factor=0.5..8 --set mt_dop=4", JOIN);
    assert_eq!(flips(&factor), json!([[2, "partitioned"]]));
    // 20 bytes a row: on 10 hosts, a broadcast of 100,000 / ndv rows wins from 33,333 rows down.
    let ndv = vary("customers.segment.ndv=1..1e5 --hosts 10", &format!("{JOIN} where segment = 1"));
    assert_eq!(flips(&ndv), json!([[3, "broadcast"]]));
}

#[test]
fn takes_a_pasted_plan() {
    let explain = on_shop("plan", JOIN).text();
    let vary =
        |range| flips(&planner(["whatif", "-", "--format", "json", "--vary", range], &explain).document());
    assert_eq!(vary("hosts=1..100"), json!([[7, "partitioned"]]));
    assert_eq!(vary("mt_dop=0..64"), json!([[16, "partitioned"]]));
    planner(["whatif", "-", "--vary", "sales.rows=1..9"], &explain).fails(1, &["pasted plan", "hosts"]);
}

#[test]
fn text_says_when_nothing_changes() {
    assert_contains(&on_shop("whatif --vary hosts=1..6", JOIN).text(), &["no join changes"]);
    assert_contains(
        &on_shop("whatif --vary hosts=1..7", JOIN).text(),
        &["at 7  mode   broadcast -> partitioned"],
    );
}

#[test]
fn refuses_what_cannot_be_varied() {
    on_shop("whatif --vary host=1..9", JOIN).fails(1, &["did you mean `hosts`?"]);
    on_shop("whatif --vary hosts=0..9", JOIN).fails(1, &["cannot be `0`"]);
    on_shop("whatif --vary mt_dop=0..99", JOIN).fails(1, &["cannot be `99`"]);
    on_shop("whatif --vary sales.custmer.ndv=1..9", JOIN).fails(1, &["did you mean `customer`?"]);
}

#[test]
fn a_comma_in_a_range_separates_thousands_or_is_refused() {
    assert_eq!(vary("customers.rows=1,000..2,500,000", JOIN)["to"], 2_500_000);
    for end in ["0,5", "1,25", "0,125"] {
        let flags = format!("whatif --vary broadcast_to_partition_factor={end}..800");
        on_shop(&flags, JOIN).fails(2, &[&format!("`{end}` cannot be an end")]);
    }
}

#[test]
fn says_when_the_varied_table_is_not_in_the_plan() {
    assert_eq!(vary("stores.rows=1..9", JOIN)["notes"], json!(["The plan does not read `stores`."]));
    assert_eq!(vary("SALES.customer.ndv=1..9", JOIN)["notes"], json!([]));
}

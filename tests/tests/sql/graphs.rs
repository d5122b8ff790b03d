//! A query graph means what its SQL means, and a bad one is shown its fault.

use planner_core::Settings;
use planner_core::query::Query;
use planner_dist::Planner;
use planner_io::{GraphCatalog, QueryGraph, ReadError};
use planner_tests::outline;

use crate::{Complaint, assert_errors, catalog, query};

/// A graph from its nodes, with `'` for `"`, after the scans `a` and `b`.
fn graph(nodes: &str) -> String {
    let scans = "{'id': 'a', 'op': 'scan', 'table': 'a'}, {'id': 'b', 'op': 'scan', 'table': 'b'}";
    format!("{{'nodes': [{scans}, {nodes}]}}").replace('\'', "\"")
}

fn bind(text: &str) -> Result<Query, ReadError> {
    QueryGraph::parse(text)?.bind(&catalog())
}

fn plan(query: &Query) -> String {
    outline::of_plan(&Planner::new(Settings::default()).plan(query).expect("a plan").plan)
}

#[test]
fn a_graph_is_bound_like_its_sql() {
    for (nodes, sql) in [
        (
            "{'id': 'j', 'op': 'join', 'inputs': ['a', 'b'], 'on': 'a.k = b.k'}",
            "SELECT * FROM a JOIN b ON a.k = b.k",
        ),
        (
            "{'ID': 'j', 'Op': 'Hash Join', 'left': 'A', 'right': 'b', 'on': ['a.k = B.K'], 'hint': 'SHUFFLE'}",
            "SELECT STRAIGHT_JOIN * FROM a JOIN /* +shuffle */ b ON a.k = b.k",
        ),
        (
            "{'id': 's', 'op': 'sort', 'input': 'j', 'order_by': 'j.v desc', 'limit': '1e1'},
             {'id': 'j', 'op': 'join', 'inputs': ['a', 'b'], 'on': 'a.k = b.k', 'kind': 'left_anti'}",
            "SELECT * FROM a LEFT ANTI JOIN b ON a.k = b.k ORDER BY v DESC LIMIT 10",
        ),
    ] {
        assert_eq!(plan(&bind(&graph(nodes)).unwrap()), plan(&query(sql)), "{nodes}");
    }
}

#[test]
fn a_shared_node_is_built_for_each_reader() {
    let text = graph(
        "{'id': 'u', 'op': 'union', 'inputs': ['a', 'b']},
         {'id': 'low', 'op': 'filter', 'input': 'u', 'filter': 'u.v < 5'},
         {'id': 'high', 'op': 'exchange', 'input': 'u', 'keys': ['k']},
         {'id': 'j', 'op': 'join', 'inputs': ['low', 'high'], 'on': 'low.k = high.k'}",
    );
    assert_eq!(outline::of_query(&bind(&text).unwrap()).matches("scan").count(), 4);
}

#[test]
fn an_aggregate_names_its_keys_and_results() {
    let text = graph(
        "{'id': 'j', 'op': 'join', 'inputs': ['a', 'b'], 'on': 'a.id = b.id'},
         {'id': 'g', 'op': 'aggregate', 'input': 'j', 'group_by': ['a.k', 'b.k', 'a.v % 2 as odd'],
          'aggregates': ['sum(b.v) / count(*) as mean']},
         {'id': 'p', 'op': 'project', 'input': 'g', 'columns': ['b.k', 'g.odd', 'rank() over (order by mean) r']}",
    );
    let query = bind(&text).unwrap();
    assert_eq!(query.output().iter().map(|output| &*output.name).collect::<Vec<_>>(), ["k", "odd", "r"]);
    assert!(plan(&query).contains("rank"));
}

#[test]
fn one_file_holds_the_catalog_the_cluster_and_the_options() {
    let text = r#"{"catalog": {"tables": [{"name": "T", "rows": "1e3", "columns": [{"name": "k", "type": "int"}]}]},
        "cluster": {"hosts": "10"}, "options": {"MT_DOP": 4, "mem_limit": "2gb", "straight_join": true},
        "nodes": [{"id": 1, "op": "scan", "table": "t"}]}"#;
    let graph = QueryGraph::parse(text).unwrap();
    let Some(GraphCatalog::Inline(catalog)) = graph.catalog() else { panic!("no catalog") };
    assert_eq!((graph.hosts(), catalog.tables()[0].rows), (Some(10), Some(1000)));
    let options: Vec<_> = graph.options().iter().map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(options, ["mem_limit=2gb", "mt_dop=4", "straight_join=true"]);
}

#[test]
fn errors_point_into_the_file() {
    let union = "{'id': 'u', 'op': 'union', 'inputs': ['a', 'b']}";
    let join = |rest| graph(&format!("{{'id': 'j', 'op': 'join', 'inputs': ['a', 'b'], {rest}}}"));
    let above = |rest| graph(&format!("{union}, {{'id': 'n', 'input': 'u', {rest}}}"));
    let with = |field: &str| graph(union).replacen('{', &format!("{{{}, ", field.replace('\'', "\"")), 1);
    let cases = [
        (join("'on': 'a.k = «b.kk»'"), "did you mean `k`?"),
        (join("'on': ['a.k = b.k', '«v» > 0']"), "write `a.v` or `b.v`"),
        (join("'on': 'a.k «=»'"), "the text ends here"),
        (join("'on': 'a.k in «(select 1)»'"), "cannot hold a subquery"),
        (join("«'knd'»: 'cross'"), "did you mean `kind`?"),
        (join("'kind': «'left_outr'»"), "did you mean `left_outer`?"),
        (
            join("'kind': 'full_outer', 'on': 'a.k = b.k', 'hint': «'broadcast'»"),
            "cannot take a broadcast hint",
        ),
        (join("'limit': «1»"), "cannot have the field `limit`"),
        (graph("{'id': «'j'», 'op': 'hash_join', 'left': 'a'}"), "lacks the field `right`"),
        (
            graph("{'id': 'j', 'op': 'hash_join', 'left': 'a', 'right': 'b', 'on': «'a.k < b.k'»}"),
            "an equality",
        ),
        (graph("{'id': 'j', 'op': 'join', 'inputs': ['a', 'b', 'a'], 'hint': «'shuffle'»}"), "exactly two"),
        (graph("{'id': 'j', 'op': «'jion'»}"), "did you mean `join`?"),
        (graph("{'id': 'u', 'op': 'union', 'inputs': ['a', «'bb'»]}"), "unknown node `bb`"),
        (graph("{'id': «'A'», 'op': 'scan', 'table': 'a'}"), "two nodes have the id"),
        (graph("{'id': «'u'», 'op': 'union', 'inputs': ['a', 'b', 'u']}"), "a cycle through `u`"),
        (
            graph("{'id': 'u', 'op': 'union', 'inputs': ['a']}").replacen("\"b\"", "«\"b\"»", 1),
            "2 roots: `b`, `u`",
        ),
        (graph(union).replace("\"table\": \"b\"", "\"table\": «\"evnts\"»"), "did you mean `events`?"),
        (above("'op': 'aggregate', 'group_by': ['k'], 'aggregates': ['sum(v)', '«id»']"), "neither grouped"),
        (above("'op': 'project', 'columns': ['«sum(v)»']"), "an `aggregate` node"),
        (with("'select': ['k', '«vv»']"), "did you mean `v`?"),
        (with("'options': {'mt_dop': «65»}"), "from 0 to 64"),
        (with("'cluster': {'hosts': «0»}"), "from 1 to"),
        (with("'version': «2»"), "version 1"),
        (
            with("'catalog': {'tables': [{'name': 't', 'columns': [{'name': 'k', 'type': «'itn'»}]}]}"),
            "`INT`",
        ),
    ];
    assert_errors(&cases, |text| {
        let error = bind(text).err()?;
        Some(Complaint { span: error.span.unwrap_or_default(), message: error.message, help: error.help })
    });
}

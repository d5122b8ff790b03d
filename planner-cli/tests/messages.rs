//! Errors, warnings, exit codes, colour and help.

#![allow(clippy::unwrap_used)]

mod common;

use std::io::Write;
use std::process::{Child, Command, Stdio};

use common::{BINARY, JOIN, SHOP, assert_contains, on_shop, planner, root};

#[test]
fn bad_sql_is_underlined_with_its_fix() {
    let run = on_shop("plan", "select 1\nfrom sales\nwhere amuont > 5");
    run.fails(
        1,
        &[
            "unknown column `amuont`",
            "<stdin>:3:7",
            "where amuont > 5",
            " ^^^^^^\n",
            "did you mean `amount`?",
        ],
    );
}

#[test]
fn a_fault_in_a_long_line_is_shown_without_the_whole_line() {
    let run = on_shop("plan", &format!("select {} é from sales", "amount, ".repeat(5000)));
    assert!(run.err.len() < 1000, "{}", run.err);
    run.fails(1, &["<stdin>:1:40009"]);
}

#[test]
fn bad_input_exits_with_1() {
    on_shop("plan", " -- nothing\n").fails(1, &["no query"]);
    on_shop("plan", "{\"nodes\": [").fails(1, &["<stdin>:1"]);
    on_shop("plan --set mt_dop=65", JOIN).fails(1, &["--set mt_dop=65", "0 to 64"]);
    on_shop("plan --set mtdop=4", JOIN).fails(1, &["did you mean `mt_dop`?"]);
    on_shop("plan --set sale.rows=4", JOIN).fails(1, &["did you mean `sales`?"]);
    planner(["plan", "-"], JOIN).fails(1, &["unknown table `sales`", "--catalog"]);
    planner(["plan", &SHOP.replace("shop", "shpo")], "").fails(1, &["cannot read", SHOP]);
}

#[test]
fn bad_usage_exits_with_2() {
    planner([], "").fails(2, &["Usage"]);
    on_shop("plan --format yaml", JOIN).fails(2, &["text, json, dot, html"]);
    on_shop("plan --hosts 0", JOIN).fails(2, &["from 1 to"]);
    on_shop("plan --set mt_dop", JOIN).fails(2, &["NAME=VALUE"]);
    on_shop("whatif --vary hosts", JOIN).fails(2, &["NAME=FROM..TO"]);
    on_shop("whatif --vary hosts=9..2", JOIN).fails(2, &["write 2..9"]);
}

#[test]
fn a_warning_goes_to_standard_error_and_into_the_plan() {
    let run = on_shop("plan --format json --set customers.rows=-1", JOIN);
    assert_contains(&run.err, &["warning", "COMPUTE STATS customers"]);
    assert_eq!(run.document()["warnings"][0]["code"], "missing_stats");
}

#[test]
fn colour_is_off_in_a_pipe_unless_forced_and_no_color_wins() {
    let is_coloured = |variables: &[&str]| {
        let mut command = Command::new(BINARY);
        command.args(["plan", "no-such-file"]).env_clear().envs(variables.iter().map(|name| (name, "1")));
        command.output().unwrap().stderr.contains(&0x1b)
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let run = |flags: &[&str], close: fn(&mut Child)| {
        let mut command = Command::new(BINARY);
        command.args(["plan", "-", "--catalog", SHOP]).args(flags).current_dir(root());
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        close(&mut child);
        child.stdin.take().unwrap().write_all(JOIN.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        (output.status.code(), output.stderr)
    };
    assert_eq!(run(&[], |child| child.stdout = None), (Some(0), Vec::new()));
    assert_eq!(run(&["-v"], |child| child.stderr = None).0, Some(0));
}

#[test]
fn verbose_shows_the_passes_and_leaves_the_result_alone() {
    let run = on_shop("plan -v", JOIN);
    assert_contains(&run.err, &["bind", "rewrite", "verify", "print", "time.busy"]);
    assert!(!run.err.contains("decision"));
    assert_contains(&on_shop("plan -vv", JOIN).err, &["rows=100000.0", "decision id=2 mode=\"broadcast\""]);
    assert_eq!(run.text(), on_shop("plan", JOIN).text());
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let (help, script) = (planner(["--help"], "").text(), planner(["completions", "bash"], "").text());
    let listed = help
        .lines()
        .skip_while(|&line| line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|&command| command != "help").collect();
    assert!(commands.contains(&"plan"));
    for command in commands {
        let help = planner([command, "--help"], "").text();
        assert_contains(help.split_once("Example").unwrap_or_default().1, &[&format!("planner {command} ")]);
        assert_contains(&script, &[&format!("planner,{command})")]);
    }
}

#[test]
fn a_suggestion_fits_what_was_meant() {
    on_shop("plan", "refresh sales").fails(1, &["add a SELECT"]);
    on_shop("plan", "[{\"id\": \"s\"}]").fails(1, &["found a list", "\"nodes\""]);
    on_shop("plan --set sales.customer=5", JOIN).fails(1, &["TABLE.COLUMN.ndv"]);
    planner(["plan", SHOP], "").fails(1, &["this is a catalog", "--catalog"]);
    let graph = r#"{"nodes": [{"id": "s", "op": "scan", "table": "sales"},
        {"id": "j", "op": "join", "inputs": ["s", "s"], "kind": "left", "on": "true"}]}"#;
    on_shop("plan", graph).fails(1, &["did you mean `left_outer`?"]);
    let insert = on_shop("plan", "insert into t /* +noshuffle */ select amount from sales");
    assert_contains(&insert.err, &["steers the INSERT"]);
}

#[test]
fn an_impossible_statistic_in_a_flag_is_named() {
    let nulls = "plan --set sales.customer.nulls=2e6";
    assert_contains(
        &on_shop(nulls, JOIN).err,
        &["--set sales.customer.nulls=2e6", "more than the table's rows"],
    );
    assert_eq!(on_shop(&format!("{nulls} --set sales.rows=1e9"), JOIN).err, "");
}

#[test]
fn a_file_in_the_wrong_place_is_sent_to_the_right_one() {
    let (graph, stored) = ("examples/tpch-q03.json", "planner-cli/tests/fixtures/v1/plan.json");
    let as_catalog = |path| planner(["plan", "-", "--catalog", path], JOIN);
    as_catalog("examples/pasted/shop-stats.txt")
        .fails(1, &["`planner catalog examples/pasted/shop-stats.txt >"]);
    as_catalog("examples").fails(1, &["`planner catalog examples >"]);
    as_catalog(graph).fails(1, &["this is a query graph"]);
    planner(["plan", stored], "").fails(1, &["this is a finished plan"]);
    planner(["review", stored], "").fails(1, &["give the text that `planner plan` prints"]);
    planner(["whatif", SHOP, "--vary", "hosts=1..9"], "").fails(1, &["this is a catalog"]);
    planner(["catalog", "s3://bucket/sales"], "").fails(1, &["only local files"]);
}

#[test]
fn a_flag_that_a_pasted_plan_cannot_use_is_named() {
    let explain = on_shop("plan", JOIN).text();
    let warnings = |args: &str| planner(args.split(' '), &explain).err;
    assert_contains(
        &warnings("review --set sales.rows=5"),
        &["sales.rows=5 has no effect without --catalog"],
    );
    assert_contains(
        &warnings("whatif - --vary hosts=1..9 --set sales.rows=5 --target spark"),
        &["--target has no effect", "sales.rows=5 has no effect"],
    );
    assert_eq!(warnings("whatif - --vary hosts=1..9 --set mt_dop=2"), "");
}

#[test]
fn a_huge_file_is_refused_by_its_size() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("huge.json");
    std::fs::File::create(&path).unwrap().set_len(5 << 30).unwrap();
    let (huge, graph) = (path.to_str().unwrap(), "examples/tpch-q03.json");
    for args in [
        &["plan", huge][..],
        &["plan", graph, "--catalog", huge],
        &["plan", graph, "--engine", huge],
        &["sql", huge, "--dialect", "spark"],
        &["whatif", huge, "--vary", "hosts=1..2"],
        &["catalog", huge],
        &["diff", huge, huge],
    ] {
        planner(args.iter().copied(), "").fails(1, &["huge.json", "larger than the limit"]);
    }
}

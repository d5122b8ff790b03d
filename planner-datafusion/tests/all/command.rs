//! The command, with two worker processes.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::random;
use crate::support::tables;

const STAR: &str = "SELECT count(*) n, sum(amount * price) total FROM sales JOIN items ON item = i_id JOIN stores ON store = s_id";

/// What it prints if it succeeds, and its message if not.
fn command(verb: &str, sql: &Path, data: &Path, flags: &[&str]) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_planner-datafusion"));
    let output = command.arg(verb).arg(sql).arg("--data").arg(data).args(flags).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn it_prints_the_rows_and_the_bytes_beside_the_estimate() {
    let (data, folder) = (tables(), TempDir::new().unwrap());
    let sql = folder.path().join("q.sql");
    fs::write(&sql, format!("\u{feff}-- A comment\r\nCREATE VIEW v AS {STAR};\r\nSELECT * FROM v;")).unwrap();
    let printed = command("run", &sql, data.path(), &[]).unwrap();
    let total: i64 = (0..20_000).map(|n| (n % 97) * (n % 2000 % 50)).sum();
    assert!(printed.contains(&format!("| 20000 | {total} |")), "{printed}");
    // Each of two workers gets the 2,000 items and the 100 stores.
    assert!(
        printed.contains("moved:     4.20 K rows, ") && printed.contains("estimated: 4.20 K rows, "),
        "{printed}"
    );
    assert!(!printed.contains(" 0.0 B on the wire"), "{printed}");

    let alone = command("run", &sql, data.path(), &["--workers", "0", "--plain"]).unwrap();
    assert!(printed.starts_with(&alone) && !alone.contains("moved"), "{alone}");
}

#[test]
fn random_joins_on_workers_return_what_one_machine_returns() {
    let (data, folder) = (tables(), TempDir::new().unwrap());
    let sql = folder.path().join("all.sql");
    fs::write(
        &sql,
        (1000..1040)
            .map(|seed| format!("SELECT {seed} seed, * FROM ({});\n", random::query(seed)))
            .collect::<String>(),
    )
    .unwrap();
    let rows = |flags: &[&str]| {
        let printed = command("run", &sql, data.path(), flags).unwrap();
        let mut rows =
            Vec::from_iter(printed.lines().filter(|line| line.starts_with('|')).map(str::to_owned));
        rows.sort_unstable();
        (rows, printed.matches("moved:").count())
    };
    let ((found, distributed), (expected, _)) = (rows(&[]), rows(&["--workers", "0", "--plain"]));
    assert!(distributed > 30 && expected.len() > 1000, "{distributed} queries were distributed");
    assert!(found == expected, "{:?}", found.iter().zip(&expected).find(|(a, b)| a != b));
}

#[test]
fn a_comparison_finds_fewer_bytes_and_notices_other_rows() {
    let (data, folder) = (tables(), TempDir::new().unwrap());
    let lower = "SET datafusion.optimizer.hash_join_single_partition_threshold";
    fs::write(folder.path().join("star.sql"), format!("{lower} = 0; {lower}_rows = 0; {STAR}")).unwrap();
    fs::write(folder.path().join("fails.sql"), "SELECT 1 / 0").unwrap();
    let printed = command("compare", folder.path(), data.path(), &["--runs", "1"]).unwrap();
    fs::remove_file(folder.path().join("fails.sql")).unwrap();
    let bytes = |variant: &str| {
        let line = printed.lines().find_map(|line| line.strip_prefix(&format!("star\t{variant}\t"))).unwrap();
        line.split('\t').nth(1).unwrap().parse::<f64>().unwrap()
    };
    assert!(0.0 < bytes("planner") && 2.0 * bytes("planner") < bytes("plain"), "{printed}");

    fs::write(folder.path().join("star.sql"), "SELECT now()").unwrap();
    let error = command("compare", folder.path(), data.path(), &["--workers", "0"]).unwrap_err();
    assert_eq!(error, "error: the rows differ for star (planner)\n");
}

#[test]
fn bad_input_gets_the_file_and_the_cause() {
    let (data, folder) = (tables(), TempDir::new().unwrap());
    let (sql, catalog) = (folder.path().join("q.sql"), folder.path().join("c.json"));
    let error = |data: &Path, flags: &[&str]| command("run", &sql, data, flags).unwrap_err();
    assert!(error(data.path(), &[]).contains("q.sql: No such file"));
    fs::write(&sql, "SELECT * FROM salse").unwrap();
    assert!(
        error(data.path(), &[])
            .contains("q.sql: Error during planning: table 'datafusion.public.salse' not found")
    );
    assert!(error(folder.path(), &[]).contains("it has no tables"));
    fs::write(&catalog, "{\n\"tables\": 5}").unwrap();
    assert!(error(data.path(), &["--catalog", catalog.to_str().unwrap()]).contains("c.json: line 2: "));
}

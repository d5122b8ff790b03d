//! `planner hint`: what it prints, and what it does to files.

#![allow(clippy::unwrap_used)]

mod common;

use std::fs;
use std::path::Path;

use common::{Run, assert_contains, planner};

const SLOW: &str = "SELECT sum(amount) -- größe\r\nFROM sales s JOIN orders o ON s.order_id = o.order_id\r\n\
    WHERE o.customer_id = 7";

fn tuned(sql: &str) -> String {
    sql.replace("SELECT", "SELECT /*+ BROADCAST(o) */")
}

fn hint(args: &[&str], input: &str) -> Run {
    planner(
        ["hint", "--engine", "spark", "--catalog", "examples/retail.json"].iter().chain(args).copied(),
        input,
    )
}

fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

fn name(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn the_script_goes_to_standard_output_and_the_notes_to_standard_error() {
    let run = hint(&["-"], SLOW);
    assert_contains(&run.err, &["<stdin>:1: broadcast o: expected to move "]);
    assert_eq!(run.text(), tuned(SLOW));

    let run = hint(&["-"], "SELECT nonsense FROM");
    assert_contains(&run.err, &["<stdin>:1: left alone: "]);
    assert_eq!(run.text(), "SELECT nonsense FROM");
}

#[test]
fn a_variable_is_planned_with_its_value_and_stays() {
    let sql = SLOW.replace("o.customer_id", "${column}");
    assert_eq!(hint(&["-", "-d", "column=o.customer_id"], &sql).text(), tuned(&sql));
    assert_eq!(hint(&["-", "-d", "column=s.quantity"], &sql).text(), sql);
}

#[test]
fn a_diff_has_only_the_edits() {
    let (first, rest) = SLOW.split_once("\r\n").unwrap();
    let context = rest.replace('\n', "\n ");
    let expected = format!(
        "--- <stdin>\n+++ <stdin>\n@@ -1,3 +1,3 @@\n-{first}\r\n+{}\r\n {context}\n\\ No newline at end of file\n",
        tuned(first)
    );
    assert_eq!(hint(&["-", "--diff"], SLOW).text(), expected);
    assert_eq!(hint(&["-", "--diff", "--fail-on", "edit"], &tuned(SLOW)).text(), "");
    hint(&["-", "--diff", "--fail-on", "edit"], SLOW).fails(3, &["edit (1)"]);
}

#[test]
fn a_folder_is_written_in_place_and_in_each_files_own_encoding() {
    let utf16 =
        |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let files = [
        ("a.sql", SLOW.as_bytes()),
        ("b.HQL", &utf16(SLOW)),
        ("c.sql", b"SELECT 1"),
        ("d.txt", SLOW.as_bytes()),
    ];
    let folder = folder(&files);
    let printed = hint(&[name(folder.path())], "").text();
    assert_eq!(printed.lines().filter(|line| line.starts_with("-- ==== ")).count(), 3);

    let modified = || folder.path().join("c.sql").metadata().unwrap().modified().unwrap();
    let before = modified();
    assert_eq!(hint(&[name(folder.path()), "--write"], "").text(), "");
    let now = files.map(|(file, _)| fs::read(folder.path().join(file)).unwrap());
    assert_eq!(now, [tuned(SLOW).into_bytes(), utf16(&tuned(SLOW)), b"SELECT 1".into(), SLOW.into()]);
    assert_eq!((modified(), folder.path().read_dir().unwrap().count()), (before, files.len()));
}

#[test]
fn a_file_that_cannot_be_read_stops_all_writing_unless_it_keeps_going() {
    let folder = folder(&[("a.sql", SLOW.as_bytes()), ("b.sql", b"SELECT 'gr\xf6\xdfe'")]);
    let first = || fs::read_to_string(folder.path().join("a.sql")).unwrap();
    hint(&[name(folder.path()), "--write"], "").fails(1, &["b.sql", "not UTF-8"]);
    assert_eq!(first(), SLOW);
    hint(&[name(folder.path()), "--write", "--keep-going"], "").fails(1, &["b.sql", "1 of 2"]);
    assert_eq!(first(), tuned(SLOW));
    hint(&["-", "--write"], SLOW).fails(2, &["standard input"]);
}

#[cfg(unix)]
#[test]
fn writing_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = folder(&[("job.sql", SLOW.as_bytes())]);
    let (file, link) = (folder.path().join("job.sql"), folder.path().join("link.sql"));
    symlink(&file, &link).unwrap();

    fs::set_permissions(&file, PermissionsExt::from_mode(0o444)).unwrap();
    hint(&[name(&link), "--write"], "").fails(1, &["read-only"]);
    fs::set_permissions(&file, PermissionsExt::from_mode(0o750)).unwrap();
    hint(&[name(&link), name(&file), "--write"], "").text();
    assert_eq!(fs::read_to_string(&file).unwrap(), tuned(SLOW));
    assert!(link.is_symlink() && file.metadata().unwrap().permissions().mode() & 0o777 == 0o750);
}

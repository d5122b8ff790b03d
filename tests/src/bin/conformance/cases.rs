//! Reads Impala's `.test` files: cases that end in `====`, each a query and then `---- NAME` sections.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::Outcome;

pub struct Case {
    /// Such as `tpcds-q03`. What stands before the first hyphen names the catalog.
    pub name: String,
    pub sql: String,
    pub sections: BTreeMap<String, String>,
}

/// The cases of these files, and of the `.test` files in these folders.
pub fn read(paths: &[String]) -> Outcome<Vec<Case>> {
    let mut files = Vec::new();
    for path in paths.iter().map(PathBuf::from) {
        match path.read_dir() {
            Ok(entries) => {
                let paths = entries.flatten().map(|entry| entry.path());
                files.extend(paths.filter(|path| path.extension().is_some_and(|ending| ending == "test")));
            }
            Err(_) => files.push(path),
        }
    }
    files.sort();
    let mut cases = Vec::new();
    for file in &files {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let text = read_text(file)?.replace("\r\n", "\n");
        cases.extend(text.split("\n====").map(|text| case(&stem, text)));
    }
    Ok(cases)
}

pub fn read_text(path: &Path) -> Outcome<String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(planner_io::decode(&bytes)?.into_owned())
}

fn case(file: &str, text: &str) -> Case {
    let mut parts = text.split("\n---- ");
    let (comments, sql): (Vec<_>, Vec<_>) =
        parts.next().unwrap_or_default().lines().partition(|line| line.starts_with('#'));
    // One file holds all of TPC-H, with each query's number in a comment.
    let number = comments.iter().find_map(|line| line.strip_prefix("# TPCH-Q")?.trim().parse::<u32>().ok());
    let sections = parts.filter_map(|part| part.split_once('\n'));
    Case {
        name: number.map_or_else(|| file.to_owned(), |number| format!("tpch-q{number:02}")),
        sql: sql.join("\n"),
        sections: sections.map(|(name, body)| (name.trim().to_owned(), body.to_owned())).collect(),
    }
}

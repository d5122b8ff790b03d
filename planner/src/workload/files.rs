//! Lists the files of a workload.

use std::path::{Path, PathBuf};

use planner_io::is_json;
use planner_review::EventLog;
use walkdir::{DirEntry, WalkDir};

use crate::mistaken::{self, Kind};
use crate::{Error, ErrorKind, Result, Source};

/// What a folder is searched for.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Scripts,
    Queries,
    RecordedPlans,
}

/// Files that lie beside plans and logs, whose own names follow no rule.
const NEVER_PLANS: &[&str] = &["sql", "hql", "md", "html", "png", "svg", "py", "sh", "crc", "parquet"];

impl Wanted {
    fn matches(self, file: &Path) -> bool {
        let extension = file.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_note = file.file_stem().is_some_and(|stem| {
            ["readme", "license", "_success"].iter().any(|name| stem.eq_ignore_ascii_case(name))
        });
        match (self, &*extension) {
            (Self::Scripts | Self::Queries, "sql" | "hql") => true,
            (Self::Queries, "json") => match Source::read_query(file) {
                Ok(source) => is_graph(source.text()),
                // Only a catalog or a log is too large for a query.
                Err(error) => error.kind() != ErrorKind::TooLarge,
            },
            (Self::Scripts | Self::Queries, _) => false,
            (Self::RecordedPlans, "json") if EventLog::at(file).is_some() => true,
            (Self::RecordedPlans, "json") => !Source::read_query(file).is_ok_and(|source| {
                matches!(mistaken::kind(source.text()), Some(Kind::Catalog | Kind::Graph | Kind::StoredPlan))
            }),
            (Self::RecordedPlans, extension) => !is_note && !NEVER_PLANS.contains(&extension),
        }
    }

    /// Whether a folder is one input, as Spark's rolling event log is.
    fn is_whole(self, folder: &Path) -> bool {
        matches!(self, Self::RecordedPlans) && EventLog::at(folder).is_some()
    }
}

/// A malformed graph counts, so that it is reported. Catalogs and engines have no nodes, and plans have fragments.
fn is_graph(text: &str) -> bool {
    let text = text.to_lowercase();
    is_json(&text)
        && text.contains("\"nodes\"")
        && !(text.contains("\"fragments\"") && text.contains("\"totals\""))
}

/// The path itself, or for a folder the wanted files in and below it, in name order. Hidden ones are left out.
pub(super) fn files(path: PathBuf, wanted: Wanted) -> Vec<Result<PathBuf>> {
    if !path.is_dir() || EventLog::at(&path).is_some() {
        return vec![Ok(path)];
    }
    let is_shown =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut entries =
        WalkDir::new(&path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    let mut files = Vec::new();
    while let Some(entry) = entries.next() {
        match entry {
            Ok(entry) if entry.file_type().is_dir() && wanted.is_whole(entry.path()) => {
                entries.skip_current_dir();
                files.push(Ok(entry.into_path()));
            }
            Ok(entry) if entry.file_type().is_file() && wanted.matches(entry.path()) => {
                files.push(Ok(entry.into_path()));
            }
            Ok(_) => {}
            // What a link back to a folder above leads to is listed anyway.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => {
                let failed = error.path().unwrap_or(&path);
                if failed.is_dir() || wanted.matches(failed) {
                    let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
                    let message = format!("cannot read `{}`: {cause}", failed.display());
                    files.push(Err(Error::new(ErrorKind::Read, message)));
                }
            }
        }
    }
    if files.is_empty() {
        let what = match wanted {
            Wanted::Scripts => ".sql or .hql file",
            Wanted::Queries => ".sql or .hql file and no query graph",
            Wanted::RecordedPlans => "plan, profile or event log",
        };
        files
            .push(Err(Error::new(ErrorKind::Read, format!("the folder `{}` has no {what}", path.display()))));
    }
    files
}

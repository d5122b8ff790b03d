//! Delta's and Iceberg's logs, manifests and deletion vectors. An input is the path of one file of the tests'
//! tables, a line break, and what that file has instead.
#![no_main]

use std::fs;
use std::num::NonZeroUsize;
use std::process::Command;
use std::sync::LazyLock;

use planner_io::{ParquetOptions, read_parquet};
use tempfile::TempDir;

static LAKE: LazyLock<TempDir> = LazyLock::new(|| {
    // The reader catches the Parquet decoder's panics, which the fuzzer's hook would abort on. Others still do.
    drop(std::panic::take_hook());
    let folder = TempDir::new().expect("a temporary folder");
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/../planner-io/tests/lake.tar.gz");
    Command::new("tar").args(["-xzf", archive]).current_dir(&folder).status().expect("tar runs");
    folder
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else { return };
    let Ok(name) = str::from_utf8(&bytes[..end]) else { return };
    let (path, is_inside) = (LAKE.path().join(name), !name.starts_with('/') && !name.contains(".."));
    let Some(original) = is_inside.then(|| fs::read(&path).ok()).flatten() else { return };
    fs::write(&path, &bytes[end + 1..]).expect("the file can be written");
    let table = name.split('/').take(2).fold(LAKE.path().to_owned(), |path, part| path.join(part));
    for metadata_only in [false, true] {
        let mut options = ParquetOptions::default();
        (options.metadata_only, options.threads) = (metadata_only, NonZeroUsize::MIN);
        if let Ok((catalog, _)) = read_parquet(std::slice::from_ref(&table), &options, |_, _| {}) {
            planner_io::read_catalog(&planner_io::write_catalog(&catalog)).expect("our catalog can be read");
        }
    }
    fs::write(&path, original).expect("the file can be written");
});

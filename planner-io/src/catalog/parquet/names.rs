//! What the name of a file or folder says: a table's name, a part of one, or work in progress.

use std::path::Path;

use super::partitions::key_and_value;
use super::transactional::Writes;

pub(super) const EXTENSIONS: [&str; 3] = ["parquet", "parq", "pq"];
const CODECS: [&str; 7] = ["snappy", "gz", "gzip", "zst", "zstd", "lz4", "br"];
/// The endings of a file that is still being written or copied, or that stands for something else.
const UNFINISHED: [&str; 8] =
    ["._copying_", ".copying", ".tmp", ".inprogress", ".partial", ".crdownload", ".crc", "_$folder$"];

/// Whether engines pass over `path`: `_SUCCESS`, `.hive-staging…`, `_tmp.p=1`, `part-1._COPYING_`.
pub(super) fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match key_and_value(path).filter(|_| path.is_dir()) {
        // A partition column may be named `_day`.
        Some((key, _)) => key.starts_with(['.', '_']) && key.contains('.'),
        None => name.starts_with(['.', '_']) || UNFINISHED.iter().any(|ending| name.ends_with(ending)),
    }
}

pub(super) fn is_partition(path: &Path) -> bool {
    key_and_value(path).is_some() && path.is_dir()
}

/// Whether `path` is named like `part-00000-…`, `data_0`, `000000_0` or a UUID, and not like a table.
pub(super) fn is_part(path: &Path) -> bool {
    let name = table_name(path).to_lowercase();
    let name = name.split("_copy_").next().unwrap_or(&name);
    let words = ["part", "data", "chunk", "bucket_", "hive_union_subdir_", "-ext-"];
    let numbered = words.iter().find_map(|word| name.strip_prefix(word)).unwrap_or(name);
    let id = numbered.split(|c: char| !c.is_ascii_hexdigit() && !"-_.".contains(c)).next().unwrap_or("");
    let is_number = id == numbered && !id.contains(char::is_alphabetic);
    let is_generated = id.contains(|c: char| c.is_ascii_digit()) && (is_number || id.len() >= 16);
    let is_spark_part = name.starts_with("part-") && name.contains(|c: char| c.is_ascii_digit());
    is_generated || is_spark_part || name == "data" || Writes::of(path).is_some()
}

/// The name of the database that Hive and Spark keep in a folder `NAME.db`.
pub(super) fn database(folder: &Path) -> Option<String> {
    table_name(folder).strip_suffix(".db").map(str::to_owned)
}

/// The name of the file or folder, without `.snappy.parquet` and the like.
pub(super) fn table_name(path: &Path) -> String {
    // `.`, `..` and the empty parent of a bare file name have no name of their own.
    let resolved =
        path.file_name().is_none().then(|| Path::new(".").join(path).canonicalize().ok()).flatten();
    let mut name = Path::new(resolved.as_deref().unwrap_or(path).file_name().unwrap_or("table".as_ref()));
    while has_extension(name, &EXTENSIONS) || has_extension(name, &CODECS) {
        name = Path::new(name.file_stem().unwrap_or_default());
    }
    name.to_string_lossy().into_owned()
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

#[cfg(test)]
mod tests {
    use super::is_part;

    #[test]
    fn parts_are_told_from_tables() {
        let parts = [
            "part-00000-5e1c9a7b-c000.snappy.parquet",
            "part-r-00001.gz.parquet",
            "part.0.parquet",
            "data_12.parquet",
            "data.parquet",
            "000000_0",
            "000000_0_copy_12",
            "HIVE_UNION_SUBDIR_2",
            "delta_0000001_0000001_0000",
            "2024-01.parquet",
            "e54b1c9f0d2a4b17-9c3e1f2a00000000_1203948_data.0.parq",
            "20240101_120000_00042_abcde_5e1c9a7b",
        ];
        let tables = [
            "part.parquet",
            "partsupp.parquet",
            "data_sources.parquet",
            "b2b.parquet",
            "base_2024",
            "2024_sales.parquet",
        ];
        parts.iter().for_each(|name| assert!(is_part(name.as_ref()), "{name}"));
        tables.iter().for_each(|name| assert!(!is_part(name.as_ref()), "{name}"));
    }
}

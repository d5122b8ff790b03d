//! Catalogs from Parquet files that the tests write, so that the true figures are known.
#![cfg(feature = "parquet")]
#![allow(clippy::unwrap_used)]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::Type as Physical;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, Int96};
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::Type;
use planner_core::{Catalog, DataType, Packed, Table, TableColumn, Value};
use planner_io::{DataError, ParquetOptions, read_catalog, read_parquet, write_catalog};
use tempfile::tempdir;

/// A column's declaration, and its number in each row. A string is the number after an `s`.
type Column<'a> = (&'a str, &'a dyn Fn(i64) -> Option<i64>);

const ID: Column = ("required int64 id", &Some);
const GROUP_ROWS: usize = 7_000;

fn write(path: &Path, rows: i64, columns: &[Column]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let declare =
        |(text, _): &Column| if text.ends_with('}') { text.to_string() } else { format!("{text};") };
    let schema = format!("message m {{ {} }}", columns.iter().map(declare).collect::<String>());
    let schema = Arc::new(parse_message_type(&schema).unwrap());
    let mut file = SerializedFileWriter::new(File::create(path).unwrap(), schema, Arc::default()).unwrap();
    for rows in Vec::from_iter(0..rows).chunks(GROUP_ROWS) {
        let mut group = file.next_row_group().unwrap();
        for (_, number) in columns {
            let mut column = group.next_column().unwrap().unwrap();
            write_numbers(column.untyped(), &Vec::from_iter(rows.iter().map(|&row| number(row))));
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.close().unwrap();
}

fn write_numbers(writer: &mut ColumnWriter, numbers: &[Option<i64>]) {
    fn each<T>(numbers: &[Option<i64>], convert: impl Fn(i64) -> T) -> Vec<T> {
        numbers.iter().flatten().map(|&n| convert(n)).collect()
    }
    let levels: Vec<i16> = numbers.iter().map(|number| number.is_some().into()).collect();
    let levels = Some(&levels[..]);
    let julian_day = |n| Int96::from(vec![0, 0, (2_440_588 + n) as u32]);
    let float = |n| if n == 99 { f64::NAN } else { n as f64 / 10.0 };
    match writer {
        ColumnWriter::BoolColumnWriter(w) => w.write_batch(&each(numbers, |n| n > 0), levels, None),
        ColumnWriter::Int32ColumnWriter(w) => w.write_batch(&each(numbers, |n| n as i32), levels, None),
        ColumnWriter::Int64ColumnWriter(w) => w.write_batch(&each(numbers, |n| n), levels, None),
        ColumnWriter::Int96ColumnWriter(w) => w.write_batch(&each(numbers, julian_day), levels, None),
        ColumnWriter::FloatColumnWriter(w) => {
            w.write_batch(&each(numbers, |n| float(n) as f32), levels, None)
        }
        ColumnWriter::DoubleColumnWriter(w) => w.write_batch(&each(numbers, float), levels, None),
        ColumnWriter::ByteArrayColumnWriter(w) => {
            w.write_batch(&each(numbers, |n| ByteArray::from(format!("s{n}").into_bytes())), levels, None)
        }
        ColumnWriter::FixedLenByteArrayColumnWriter(w) => {
            w.write_batch(&each(numbers, |n| n.to_be_bytes().to_vec().into()), levels, None)
        }
    }
    .unwrap();
}

fn try_read(paths: &[PathBuf], options: &ParquetOptions) -> Result<(Catalog, Vec<String>), DataError> {
    let (catalog, warnings) = read_parquet(paths, options, |done, total| assert!(done <= total))?;
    Ok((catalog, warnings.into_iter().map(|warning| warning.message).collect()))
}

fn read(path: &Path) -> (Catalog, Vec<String>) {
    let (catalog, warnings) = try_read(&[path.into()], &ParquetOptions::default()).unwrap();
    assert_eq!(read_catalog(&write_catalog(&catalog)).unwrap(), (catalog.clone(), Vec::new()));
    (catalog, warnings)
}

fn table(rows: i64, columns: &[Column]) -> Table {
    let folder = tempdir().unwrap();
    write(&folder.path().join("t.parquet"), rows, columns);
    (*read(folder.path()).0.tables()[0]).clone()
}

fn number(value: &Value) -> i64 {
    value.to_string().trim_start_matches('s').parse().unwrap()
}

#[test]
fn each_type_has_its_bounds() {
    let cases = [
        ("boolean c", "BOOLEAN false true"),
        ("int32 c (INT_8)", "TINYINT -3 99"),
        ("int32 c (UINT_32)", "BIGINT 1 4294967293"),
        ("int64 c (UINT_64)", "DECIMAL(20,0) 1 18446744073709551613"),
        ("int32 c (DECIMAL(5,2))", "DECIMAL(5,2) -0.03 0.99"),
        ("fixed_len_byte_array(8) c (DECIMAL(18,1))", "DECIMAL(18,1) -0.3 9.9"),
        ("float c", "FLOAT -0.3 0.1"),
        ("double c", "DOUBLE -0.3 0.1"),
        ("binary c (STRING)", "STRING s-3 s99"),
        ("int32 c (DATE)", "DATE 1969-12-29 1970-04-10"),
        ("int96 c", "TIMESTAMP 1969-12-29 00:00:00 1970-04-10 00:00:00"),
        ("int64 c (TIMESTAMP_MILLIS)", "TIMESTAMP 1969-12-31 23:59:59.997 1970-01-01 00:00:00.099"),
        ("int64 c (TIMESTAMP(NANOS,false))", "TIMESTAMP 1969-12-31 23:59:59.999999 1970-01-01 00:00:00"),
    ];
    for (declaration, expected) in cases {
        let values = |row: i64| [Some(1), None, Some(-3), Some(99), Some(1)][row as usize];
        let TableColumn { data_type, min, max, ndv, nulls, .. } =
            table(5, &[(&format!("optional {declaration}"), &values)]).columns.remove(0);
        assert_eq!(format!("{data_type} {} {}", min.unwrap(), max.unwrap()), expected);
        assert_eq!((ndv, nulls), (Some(if declaration == "boolean c" { 2 } else { 3 }), Some(1)));
    }
}

#[test]
fn few_values_are_counted_exactly() {
    let digits = |row: i64| {
        (row % 10 > 0).then_some([5, 5, 5, 70, 70, 100, 100, 100, 100][(row % 10 + 8) as usize % 9])
    };
    let table =
        table(20_000, &[("optional binary c (STRING)", &digits), ("required int32 d", &|row| Some(row / 2))]);
    let text = &table.columns[0];
    assert_eq!(text.most_common, [("s100".into(), 8000), ("s5".into(), 6000), ("s70".into(), 4000)]);
    assert_eq!((text.nulls, text.avg_size, text.max_size), (Some(2000), Some(3.1111), Some(4)));
    let halves = &table.columns[1];
    assert_eq!((halves.ndv, halves.most_common.len()), (Some(10_000), 0));
    let percentiles: Vec<i64> = (0..=100).map(|percent| (percent * 100 - 1).max(0)).collect();
    assert_eq!(halves.histogram.iter().map(number).collect::<Vec<_>>(), percentiles);
}

#[test]
fn many_values_are_estimated_and_sampled_in_whole_rows() {
    let skewed = |row| Some(if row % 5 == 0 { -1 } else { row });
    let table = table(60_000, &[ID, ("required binary skewed (STRING)", &skewed)]);
    let [id, skewed_text] = &table.columns[..] else { unreachable!() };
    assert!(skewed_text.ndv.unwrap().abs_diff(48_001) < 960);
    let [(value, rows)] = &skewed_text.most_common[..] else { unreachable!() };
    assert!(number(value) == -1 && rows.abs_diff(12_000) < 1000);
    assert!((0..).zip(&id.histogram).all(|(percent, bound)| (number(bound) - percent * 600).abs() < 1200));
    assert_eq!(id.sample.len(), 1000);
    assert!((number(&id.sample[500]) - 30_000).abs() < 4000);
    assert!(
        id.sample.iter().zip(&skewed_text.sample).all(|(id, text)| skewed(number(id)) == Some(number(text)))
    );
}

#[test]
fn one_duplicate_rules_a_key_out() {
    let nearly_unique: Column = ("required int64 nearly", &|row| Some(row % 39_999));
    let with_id =
        table(40_000, &[nearly_unique, ID, ("optional int64 gap", &|row| (row > 0).then_some(row))]);
    assert_eq!((&with_id.keys, with_id.columns[1].ndv), (&vec![vec![1]], Some(40_000)));

    let order: Column = ("required int64 order", &|row| Some(row / 4));
    let line: Column = ("required int32 line", &|row| Some(row % 4));
    let repeats_once: Column = ("required int32 line", &|row| Some(row.min(39_998) % 4));
    assert_eq!(table(40_000, &[order, line]).keys, [[0, 1]]);
    assert_eq!(table(40_000, &[order, repeats_once]).keys.len(), 0);
}

#[test]
fn threads_do_not_change_the_catalog_and_values_can_be_left_out() {
    let folder = tempdir().unwrap();
    for part in 0..3 {
        let columns: [Column; 2] =
            [("required int32 a", &|row| Some(row + part * 3000)), ("required binary b", &Some)];
        write(&folder.path().join(format!("part-{part}.parquet")), 8_000, &columns);
    }
    let with = |threads: usize, values| {
        let mut options = ParquetOptions::default();
        (options.threads, options.values) = (threads.try_into().unwrap(), values);
        write_catalog(&try_read(&[folder.path().into()], &options).unwrap().0)
    };
    assert_eq!(with(1, true), with(7, true));
    let private = with(2, false);
    assert!(
        ["sample", "histogram", "\"s0\""]
            .iter()
            .all(|word| with(2, true).contains(word) && !private.contains(word))
    );
}

#[test]
fn a_wide_table_keeps_its_columns_in_order() {
    let names: Vec<String> = (0..70).map(|i| format!("required int32 c{i}")).collect();
    let numbers: Vec<_> = (0..70i64).map(|i| move |_| Some(i)).collect();
    let columns: Vec<Column> =
        names.iter().zip(&numbers).map(|(name, number)| (&**name, number as _)).collect();
    let maxima: Vec<i64> =
        table(3, &columns).columns.iter().flat_map(|column| &column.max).map(number).collect();
    assert_eq!(maxima, Vec::from_iter(0..70));
}

#[test]
fn files_are_grouped_into_tables() {
    let tables = |files: &[&str], named: &[&str]| {
        let folder = tempdir().unwrap();
        files.iter().for_each(|file| write(&folder.path().join(file), 10, &[ID]));
        let paths: Vec<_> = named.iter().map(|path| folder.path().join(path)).collect();
        let (catalog, _) = try_read(&paths, &ParquetOptions::default()).unwrap();
        catalog
            .tables()
            .iter()
            .map(|table| format!("{}:{} ", table.name, table.rows.unwrap()))
            .collect::<String>()
    };
    assert_eq!(tables(&["db/part.parquet", "db/orders.snappy.PARQUET"], &["db"]), "orders:10 part:10 ");
    let parts =
        ["db/t/part-0.parquet", "db/t/000001_0", "db/t/_temporary/x.parquet", "db/u.parquet/a.parquet"];
    assert_eq!(tables(&parts, &["db"]), "t:20 u:10 ");
    assert_eq!(tables(&parts, &["db/t"]), "t:20 ");
    assert_eq!(tables(&parts, &[parts[0], parts[1], "db/t"]), "t:20 ");
    let years = ["trips/y2023.parquet", "trips/y2024.parquet"];
    assert_eq!(tables(&years, &["trips"]), "trips:20 ");
    assert_eq!(tables(&years, &years), "y2023:10 y2024:10 ");
    let partitions = ["t/k=1/a.parquet", "t/k=2/a.parquet"];
    assert_eq!(tables(&partitions, &["t/k=2"]), "t:10 ");
    assert_eq!(tables(&partitions, &partitions), "t:20 ");

    for pieces in [
        ["t/000000_0", "t/000000_0_copy_1"],
        ["t/HIVE_UNION_SUBDIR_1/000000_0", "t/HIVE_UNION_SUBDIR_2/000000_0"],
        ["t/base_0000001/000000_0", "t/delta_0000002_0000002_0000/000000_0"],
    ] {
        assert_eq!(tables(&pieces, &["t"]), "t:20 ");
    }
    let compacted = [
        "t/p=1/000000_0",
        "t/p=1/base_0000002/000000_0",
        "t/p=1/delta_0000002_0000002_0000/000000_0",
        "t/p=1/delta_0000003_0000003_0000/000000_0",
        "t/p=1/delta_0000003_0000004_v0000077/000000_0",
        "t/p=1/delta_0000005_0000005_0000/000000_0",
        "t/p=1/delta_0000005_0000005_0001/000000_0",
        "t/p=2/delta_0000001_0000001_0000/000000_0",
    ];
    assert_eq!(tables(&compacted, &["t"]), "t:50 ");
    let unfinished =
        ["t/_p=1/part-0.parquet", "t/_tmp._p=1/part-0.parquet", "t/_p=1/part-1.parquet._COPYING_"];
    assert_eq!(tables(&unfinished, &["t"]), "t:10 ");
    let database = ["w/sales.db/orders/000000_0", "w/sales.db/items/000000_0", "w/t/eu/a.pq", "w/t/us/a.pq"];
    assert_eq!(tables(&database, &["w"]), "sales.items:10 sales.orders:10 t:20 ");
    assert_eq!(tables(&database, &["w/sales.db"]), "sales.items:10 sales.orders:10 ");
    assert_eq!(tables(&database, &["w/sales.db/items"]), "sales.items:10 ");
}

#[test]
fn other_formats_are_named_and_never_counted_in_part() {
    let error = |other: &str, bytes: &[u8]| {
        let folder = tempdir().unwrap();
        write(&folder.path().join("t/part-0.parquet"), 10, &[ID]);
        let other = folder.path().join("t").join(other);
        fs::create_dir_all(other.parent().unwrap()).unwrap();
        fs::write(other, bytes).unwrap();
        try_read(&[folder.path().into()], &ParquetOptions::default()).unwrap_err().message
    };
    assert!(error("part-1", b"ORC\x11\0").contains("is ORC"));
    assert!(error("part-1.parquet", b"PARE\0\0\0\0PARE").contains("is encrypted Parquet"));
    assert!(error(".hoodie/hoodie.properties", b"").contains("Hudi"));
}

#[test]
fn a_dictionary_page_at_offset_0_is_no_page() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    write(&path, 20, &[("required int32 k", &|row| Some(row % 3))]);
    let intact = read(&path).0.tables()[0].columns.clone();
    let mut footer =
        ParquetMetaDataReader::new().parse_and_finish(&File::open(&path).unwrap()).unwrap().into_builder();
    let mut groups = footer.take_row_groups();
    let column = &mut groups[0].columns_mut()[0];
    *column = column
        .clone()
        .into_builder()
        .set_dictionary_page_offset(Some(0))
        .set_data_page_offset(4)
        .build()
        .unwrap();
    let file = File::options().append(true).open(&path).unwrap();
    ParquetMetaDataWriter::new(file, &footer.set_row_groups(groups).build()).finish().unwrap();
    assert_eq!(read(&path).0.tables()[0].columns, intact);
}

#[test]
fn footers_alone_give_counts_bounds_and_sizes() {
    let folder = tempdir().unwrap();
    let columns: [Column; 2] = [
        ("optional int32 d (DECIMAL(9,2))", &|row| (row % 4 > 0).then_some(row - 50)),
        ("required binary s", &|row| Some(row % 20)),
    ];
    for part in ["t/p=1/a.parquet", "t/p=2/a.parquet"] {
        let path = folder.path().join(part);
        write(&path, 10_000, &columns);
        let mut bytes = fs::read(&path).unwrap();
        bytes[4..400].fill(0xff);
        fs::write(&path, bytes).unwrap();
    }
    let mut options = ParquetOptions::default();
    assert!(try_read(&[folder.path().into()], &options).is_err());
    options.metadata_only = true;
    let (catalog, _) = try_read(&[folder.path().into()], &options).unwrap();
    let table = &catalog.tables()[0];
    let [d, s, p] = &table.columns[..] else { unreachable!() };
    assert_eq!((table.rows, table.partitions.len(), p.ndv), (Some(20_000), 2, Some(2)));
    let bounds = [&d.min, &d.max].map(|bound| bound.as_ref().unwrap().to_string());
    assert_eq!((d.nulls, d.ndv, bounds), (Some(5_000), None, ["-0.49".into(), "99.49".into()]));
    assert_eq!((s.avg_size, &s.min), (Some(2.5), &None));
}

#[test]
fn names_are_kept_as_stored() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("sales.2024.parquet");
    let field = |name| Arc::new(Type::primitive_type_builder(name, Physical::INT32).build().unwrap());
    let schema = Type::group_type_builder("m").with_fields(vec![field(" amount"), field("Amount")]).build();
    let file =
        SerializedFileWriter::new(File::create(&path).unwrap(), schema.unwrap().into(), Arc::default());
    file.unwrap().close().unwrap();
    let (catalog, _) = read(&path);
    let table = &catalog.tables()[0];
    assert_eq!(
        [&table.name, &table.columns[0].name, &table.columns[1].name],
        ["sales.2024", " amount", "Amount"]
    );
}

#[test]
fn partition_folders_become_columns() {
    let folder = tempdir().unwrap();
    let files = [
        ("month=10/city=Den%20Haag/a.parquet", 5),
        ("month=09/city=__HIVE_DEFAULT_PARTITION__/a.parquet", 3),
        ("month=10/city=Den%20Haag/b.parquet", 2),
    ];
    files.iter().for_each(|(file, rows)| write(&folder.path().join("sales").join(file), *rows, &[ID]));
    fs::write(folder.path().join("sales/_SUCCESS"), "").unwrap();
    let (catalog, warnings) = read(folder.path());
    let sales = catalog.table("sales").unwrap();
    assert_eq!((warnings.len(), &sales.partition_columns, sales.files), (0, &vec![1, 2], Some(3)));
    let partitions: Vec<_> = sales.partitions.iter().map(|p| (p.values.clone(), p.rows, p.files)).collect();
    let expected = [
        (vec!["09".into(), Value::Null], Some(3), Some(1)),
        (vec!["10".into(), "Den Haag".into()], Some(7), Some(2)),
    ];
    assert_eq!(partitions, expected);
    assert_eq!(sales.partitions.iter().map(|p| p.bytes).sum::<Option<u64>>(), sales.bytes);
    assert_eq!((sales.columns[1].ndv, sales.columns[2].nulls), (Some(2), Some(3)));
}

#[test]
fn files_may_add_and_widen_columns_but_not_change_them() {
    let folder = tempdir().unwrap();
    let nested: Column = ("required group address { required int32 zip; }", &Some);
    write(&folder.path().join("t/part-0.parquet"), 4, &[nested, ("required int32 ID", &Some)]);
    write(&folder.path().join("t/part-1.parquet"), 6, &[("required int32 added", &Some), ID]);
    let (catalog, warnings) = read(folder.path());
    let columns = catalog.tables()[0].columns.iter().map(|c| (c.data_type.to_string(), c.ndv, c.nulls));
    assert_eq!(
        Vec::from_iter(columns),
        [
            ("OPAQUE".into(), None, None),
            ("BIGINT".into(), Some(6), Some(0)),
            ("INT".into(), Some(6), Some(4))
        ]
    );
    let address = &catalog.tables()[0].columns[0];
    assert_eq!((address.type_name.as_deref(), address.avg_size), (Some("STRUCT<zip:INT>"), Some(4.0)));
    assert!(warnings[1].contains("`t.added` is in 1 of 2 files"));

    write(&folder.path().join("t/part-2.parquet"), 1, &[("required binary id", &Some)]);
    let error = try_read(&[folder.path().into()], &ParquetOptions::default()).unwrap_err();
    assert!(error.path.ends_with("part-2.parquet") && error.message.contains("STRING here, but BIGINT"));
}

#[test]
fn an_empty_table_has_no_rows_and_no_keys() {
    let table = table(0, &[ID]);
    assert_eq!((table.rows, table.columns[0].ndv, table.keys.len()), (Some(0), Some(0), 0));
}

#[test]
fn a_damaged_file_is_named() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    write(&path, 20, &[ID, ("optional binary s", &|row| (row > 3).then_some(row % 3))]);
    let intact = fs::read(&path).unwrap();
    let error = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        try_read(&[folder.path().into()], &ParquetOptions::default()).err()
    };
    for length in [0, 4, intact.len() - 1] {
        assert_eq!(error(&intact[..length]).unwrap().path, path);
    }
    let flipped = |at: usize| [&intact[..at], &[!intact[at]], &intact[at + 1..]].concat();
    let errors: Vec<DataError> = (0..intact.len()).filter_map(|at| error(&flipped(at))).collect();
    assert!(errors.len() > 100 && errors.iter().all(|error| error.path == path));
}

#[test]
fn tables_that_share_a_key_sample_the_same_values_of_it() {
    let folder = tempdir().unwrap();
    write(&folder.path().join("users.parquet"), 150_000, &[ID]);
    // User 77,777 has a third of the posts, and each of the first 100,000 about one.
    fn author(row: i64) -> i64 {
        if row % 3 == 0 { 77_777 } else { row * 2 / 3 }
    }
    let number_of_post: Column = ("required int64 n", &|row| Some(row));
    write(
        &folder.path().join("posts.parquet"),
        150_000,
        &[("required int64 user_id", &|row| Some(author(row))), number_of_post],
    );
    let (catalog, _) = read(folder.path());
    let numbers =
        |packed: &Packed| Vec::from_iter(packed.values(DataType::BigInt).unwrap().iter().map(number));
    let [posts, users] = ["posts", "users"].map(|name| catalog.table(name).unwrap());

    let (authors, rows) = (numbers(&posts.columns[0].packed[0]), numbers(&posts.columns[1].packed[0]));
    assert!(authors.iter().zip(&rows).all(|(&user, &row)| user == author(row)));
    let sample = &posts.row_samples[0];
    let (frequencies, weights) = (numbers(&sample.frequencies), numbers(&sample.weights));
    let busiest = frequencies.iter().position(|&rows| rows > 10).unwrap();
    let true_rows = (0..150_000).filter(|&row| author(row) == 77_777).count() as i64;
    assert_eq!((frequencies[busiest], weights[busiest]), (true_rows, 100));
    let total: i64 = frequencies.iter().zip(&weights).map(|(rows, weight)| rows * weight).sum();
    assert!((total / 100 - 150_000).abs() < 3_000, "{total}");

    // The users' sample has more values, and so every one that the posts' has.
    let [of_posts, of_users] = [posts, users].map(|table| table.row_samples[0].key.clone().unwrap());
    assert!(of_posts.domain == of_users.domain && of_posts.rate < of_users.rate);
    let ids = numbers(&users.columns[0].packed[0]);
    assert!(ids.len() < 75_000 && authors.iter().all(|user| ids.binary_search(user).is_ok()));

    let mut options = ParquetOptions::default();
    options.threads = std::num::NonZeroUsize::MIN;
    assert_eq!(try_read(&[folder.path().into()], &options).unwrap().0, catalog);
    assert_eq!(planner_io::read_catalog(&planner_io::write_catalog(&catalog)).unwrap().0, catalog);
    options.values = false;
    let bare = planner_io::write_catalog(&try_read(&[folder.path().into()], &options).unwrap().0);
    assert!(!bare.contains("packed") && !bare.contains("row_samples"));
}

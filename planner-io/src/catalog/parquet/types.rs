//! The SQL types of Parquet columns.

use std::ops::Range;

use itertools::Itertools;
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{SchemaDescriptor, Type};
use planner_core::DataType;

/// How the stored values of a column are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stored {
    pub data_type: DataType,
    pub is_unsigned: bool,
    /// Nanoseconds in a unit of a timestamp; 1 for other types.
    pub factor: i128,
}

/// A top-level field of a file.
pub(super) struct Field {
    pub name: String,
    pub id: Option<i32>,
    /// The column chunks that hold its values: one, unless it is nested.
    pub leaves: Range<usize>,
    /// How to read it, or else the name of its opaque type.
    pub stored: Result<Stored, String>,
}

pub(super) fn fields(schema: &SchemaDescriptor) -> Vec<Field> {
    let by_root = (0..schema.num_columns()).chunk_by(|&leaf| schema.get_column_root_idx(leaf));
    let field = |leaves: Vec<usize>| {
        let root = schema.get_column_root(leaves[0]);
        let info = root.get_basic_info();
        Field {
            name: root.name().to_owned(),
            id: info.has_id().then(|| info.id()),
            leaves: leaves[0]..leaves[0] + leaves.len(),
            stored: if is_repeated(root) { Err(format!("ARRAY<{}>", name(root))) } else { stored(root) },
        }
    };
    by_root.into_iter().map(|(_, leaves)| field(leaves.collect())).collect()
}

fn is_repeated(field: &Type) -> bool {
    let info = field.get_basic_info();
    info.has_repetition() && info.repetition() == Repetition::REPEATED
}

fn name(field: &Type) -> String {
    stored(field).map_or_else(|opaque| opaque, |stored| stored.data_type.to_string())
}

fn nested_name(group: &Type) -> String {
    match (group.get_basic_info().converted_type(), group.get_fields()) {
        // Old writers repeat the element itself, and others a group around it.
        (ConvertedType::LIST, [item]) => match item.is_group().then(|| item.get_fields()) {
            Some([element]) if item.name() != "array" => format!("ARRAY<{}>", name(element)),
            _ => format!("ARRAY<{}>", name(item)),
        },
        (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [entry]) if entry.is_group() => {
            format!("MAP<{}>", entry.get_fields().iter().map(|part| name(part)).join(","))
        }
        (_, members) => {
            format!("STRUCT<{}>", members.iter().map(|it| format!("{}:{}", it.name(), name(it))).join(","))
        }
    }
}

fn stored(field: &Type) -> Result<Stored, String> {
    let &Type::PrimitiveType { physical_type, precision, scale, ref basic_info, .. } = field else {
        return Err(nested_name(field));
    };
    let plain = |data_type| Stored { data_type, is_unsigned: false, factor: 1 };
    let unsigned = |data_type| Stored { is_unsigned: true, ..plain(data_type) };
    let timestamp = |factor| Stored { factor, ..plain(DataType::Timestamp) };
    // The reader derives the converted type from the logical one wherever the two can say the same.
    Ok(match (basic_info.logical_type_ref(), basic_info.converted_type()) {
        (Some(LogicalType::Unknown), _) => plain(DataType::Null),
        (Some(LogicalType::Timestamp(time)), _) if time.unit == TimeUnit::NANOS => timestamp(1),
        (Some(LogicalType::Float16), _) => return Err("FLOAT16".to_owned()),
        (Some(LogicalType::Time(_)), _) | (_, ConvertedType::TIME_MILLIS | ConvertedType::TIME_MICROS) => {
            return Err("TIME".to_owned());
        }
        (_, ConvertedType::INTERVAL) => return Err("INTERVAL".to_owned()),
        (_, ConvertedType::TIMESTAMP_MICROS) => timestamp(1_000),
        (_, ConvertedType::TIMESTAMP_MILLIS) => timestamp(1_000_000),
        (_, ConvertedType::DATE) => plain(DataType::Date),
        (_, ConvertedType::DECIMAL) => {
            let sizes = format!("({precision},{scale})");
            plain(format!("DECIMAL{sizes}").parse().map_err(|_| format!("DECIMAL256{sizes}"))?)
        }
        (_, ConvertedType::INT_8) => plain(DataType::TinyInt),
        (_, ConvertedType::INT_16) => plain(DataType::SmallInt),
        (_, ConvertedType::UINT_8) => unsigned(DataType::SmallInt),
        (_, ConvertedType::UINT_16) => unsigned(DataType::Int),
        (_, ConvertedType::UINT_32) => unsigned(DataType::BigInt),
        (_, ConvertedType::UINT_64) => unsigned(DataType::Decimal { precision: 20, scale: 0 }),
        _ => plain(match physical_type {
            Physical::BOOLEAN => DataType::Boolean,
            Physical::INT32 => DataType::Int,
            Physical::INT64 => DataType::BigInt,
            Physical::INT96 => DataType::Timestamp,
            Physical::FLOAT => DataType::Float,
            Physical::DOUBLE => DataType::Double,
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => DataType::String,
        }),
    })
}

/// Whether equal values of the two types make equal cells.
pub(super) fn have_same_cells(a: DataType, b: DataType) -> bool {
    match (a, b) {
        (DataType::Null, _) | (_, DataType::Null) => true,
        (DataType::Decimal { scale, .. }, DataType::Decimal { scale: other, .. }) => scale == other,
        _ => {
            a == b
                || [DataType::is_integer, DataType::is_float, DataType::is_text]
                    .iter()
                    .any(|is| is(a) && is(b))
        }
    }
}

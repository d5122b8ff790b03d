//! The SQL types of Parquet columns.

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};
use planner_core::DataType;

/// How the stored values of a column are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stored {
    pub data_type: DataType,
    pub is_unsigned: bool,
    /// Nanoseconds in a unit of a timestamp; 1 for other types.
    pub factor: i128,
}

/// A top-level field of a file: its name, and its leaf and type or the reason to skip it.
pub(super) type Field<'a> = (&'a str, Result<(usize, Stored), &'static str>);

pub(super) fn fields(schema: &SchemaDescriptor) -> impl Iterator<Item = Field<'_>> {
    let starts_field =
        |&leaf: &usize| leaf == 0 || schema.get_column_root_idx(leaf) != schema.get_column_root_idx(leaf - 1);
    (0..schema.num_columns()).filter(starts_field).map(|leaf| {
        let root = schema.get_column_root(leaf);
        let info = root.get_basic_info();
        let stored = if root.is_group() || info.has_repetition() && info.repetition() == Repetition::REPEATED
        {
            Err("it is nested")
        } else {
            stored(&schema.column(leaf)).ok_or("the planner has no type for it")
        };
        (root.name(), stored.map(|stored| (leaf, stored)))
    })
}

fn stored(column: &ColumnDescriptor) -> Option<Stored> {
    let plain = |data_type| Stored { data_type, is_unsigned: false, factor: 1 };
    let unsigned = |data_type| Stored { is_unsigned: true, ..plain(data_type) };
    let timestamp = |factor| Stored { factor, ..plain(DataType::Timestamp) };
    // The reader derives the converted type from the logical one wherever the two can say the same.
    Some(match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Unknown), _) => plain(DataType::Null),
        (Some(LogicalType::Timestamp(time)), _) if time.unit == TimeUnit::NANOS => timestamp(1),
        (Some(LogicalType::Time(_) | LogicalType::Float16), _) => return None,
        (_, ConvertedType::TIME_MILLIS | ConvertedType::TIME_MICROS | ConvertedType::INTERVAL) => {
            return None;
        }
        (_, ConvertedType::TIMESTAMP_MICROS) => timestamp(1_000),
        (_, ConvertedType::TIMESTAMP_MILLIS) => timestamp(1_000_000),
        (_, ConvertedType::DATE) => plain(DataType::Date),
        (_, ConvertedType::DECIMAL) => {
            plain(format!("DECIMAL({},{})", column.type_precision(), column.type_scale()).parse().ok()?)
        }
        (_, ConvertedType::INT_8) => plain(DataType::TinyInt),
        (_, ConvertedType::INT_16) => plain(DataType::SmallInt),
        (_, ConvertedType::UINT_8) => unsigned(DataType::SmallInt),
        (_, ConvertedType::UINT_16) => unsigned(DataType::Int),
        (_, ConvertedType::UINT_32) => unsigned(DataType::BigInt),
        (_, ConvertedType::UINT_64) => unsigned(DataType::Decimal { precision: 20, scale: 0 }),
        _ => plain(match column.physical_type() {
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

/// The type of a column that has `a` in some files and `b` in others, if equal values make equal cells in both.
pub(super) fn widened(a: DataType, b: DataType) -> Option<DataType> {
    let same_cells = match (a, b) {
        (DataType::Null, _) | (_, DataType::Null) => true,
        (DataType::Decimal { scale, .. }, DataType::Decimal { scale: other, .. }) => scale == other,
        _ => a == b || a.is_integer() && b.is_integer() || a.is_float() && b.is_float(),
    };
    a.common(b).filter(|_| same_cells)
}

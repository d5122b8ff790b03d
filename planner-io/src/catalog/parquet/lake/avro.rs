//! Reads the Avro files in which Iceberg lists its manifests and data files.
//!
//! Records become JSON objects whose keys are Iceberg's field ids, since writers differ in the names. Bytes
//! become arrays of numbers.

use std::io::Read;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use super::{DataError, damaged, read_file, unsupported};

const MAX_BLOCK_BYTES: u64 = 1 << 28;

/// The records of the file at `path`, without the fields whose ids are `unwanted`.
pub(super) fn records<T: DeserializeOwned>(path: &Path, unwanted: &[u64]) -> Result<Vec<T>, DataError> {
    let bytes = read_file(path)?;
    let unreadable = || damaged(path, "the file is cut off, or is not Avro");
    let mut input = Input(bytes.strip_prefix(b"Obj\x01").ok_or_else(unreadable)?);
    let (header, marker) = input.header().zip(input.take(16)).ok_or_else(unreadable)?;
    let schema = header.get(&b"avro.schema"[..]).and_then(|text| serde_json::from_slice(text).ok());
    let schema = schema.and_then(|json| Schema::new(&json, unwanted, &mut FxHashMap::default()));
    let schema = schema.ok_or_else(|| damaged(path, "the file's Avro schema cannot be read"))?;
    let decompress: fn(&[u8]) -> Option<Vec<u8>> = match header.get(&b"avro.codec"[..]).copied() {
        None | Some(b"null") => |block| Some(block.to_vec()),
        Some(b"deflate") => |block| read_all(flate2::read::DeflateDecoder::new(block)),
        Some(b"zstandard") => |block| read_all(zstd::Decoder::new(block).ok()?),
        Some(b"snappy") => |block| {
            let (block, _checksum) = block.split_last_chunk::<4>()?;
            let is_bounded = snap::raw::decompress_len(block).ok()? as u64 <= MAX_BLOCK_BYTES;
            is_bounded.then(|| snap::raw::Decoder::new().decompress_vec(block).ok())?
        },
        Some(other) => return Err(unsupported(path, format!("the Avro codec `{}`", other.escape_ascii()))),
    };
    let mut records = Vec::new();
    while !input.0.is_empty() {
        let block = input.long().zip(input.bytes()).filter(|_| input.take(16) == Some(marker));
        let (count, block) =
            block.and_then(|(count, it)| Some((count, decompress(it)?))).ok_or_else(unreadable)?;
        let mut block = Input(&block);
        for _ in 0..block.count(count).ok_or_else(unreadable)? {
            let record = block.value(&schema, true).ok_or_else(unreadable)?;
            let record = serde_json::from_value(record);
            records
                .push(record.map_err(|error| damaged(path, format!("a record is not Iceberg's: {error}")))?);
        }
        if !block.0.is_empty() {
            return Err(unreadable());
        }
    }
    Ok(records)
}

pub(super) fn read_all(decoder: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    decoder.take(MAX_BLOCK_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
}

enum Schema {
    Null,
    Boolean,
    Long,
    Float,
    Double,
    String,
    Bytes,
    Fixed(usize),
    Array(Box<Schema>),
    Union(Vec<Schema>),
    /// Each field with its id, unless it is not wanted.
    Record(Vec<(Option<String>, Schema)>),
}

impl Schema {
    /// `sizes` has the fixed types so far, which later fields may name.
    fn new(json: &Json, unwanted: &[u64], sizes: &mut FxHashMap<String, usize>) -> Option<Self> {
        let mut inner = |json: &Json| Self::new(json, unwanted, sizes);
        if let Some(branches) = json.as_array() {
            return branches.iter().map(inner).collect::<Option<_>>().map(Self::Union);
        }
        Some(match json.as_str().or(json["type"].as_str())? {
            "null" => Self::Null,
            "boolean" => Self::Boolean,
            "int" | "long" | "enum" => Self::Long,
            "float" => Self::Float,
            "double" => Self::Double,
            "string" => Self::String,
            "bytes" => Self::Bytes,
            "array" => Self::Array(Box::new(inner(&json["items"])?)),
            "map" => Self::Array(Box::new(Self::Record(vec![
                (None, Self::String),
                (None, inner(&json["values"])?),
            ]))),
            "record" => {
                let id = |field: &Json| field["field-id"].as_u64().filter(|id| !unwanted.contains(id));
                let field = |it: &Json| Some((id(it).map(|id| id.to_string()), inner(&it["type"])?));
                Self::Record(json["fields"].as_array()?.iter().map(field).collect::<Option<_>>()?)
            }
            "fixed" => {
                let size = json["size"].as_u64()?.try_into().ok()?;
                sizes.insert(json["name"].as_str()?.to_owned(), size);
                Self::Fixed(size)
            }
            name => Self::Fixed(*sizes.get(name)?),
        })
    }
}

/// The bytes that are still to be read. Each method returns `None` if they are not what it reads.
struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    /// Seven bits a byte, with the sign in the lowest bit.
    fn long(&mut self) -> Option<i64> {
        let length = 1 + self.0.iter().take(10).position(|&byte| byte < 0x80)?;
        let bits = self.take(length)?.iter().rfold(0u64, |bits, byte| bits << 7 | u64::from(byte & 0x7f));
        Some((bits >> 1) as i64 ^ -((bits & 1) as i64))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.long()?.try_into().ok()?;
        self.take(length)
    }

    /// A number of items, if the bytes that are left can hold them.
    fn count(&self, count: i64) -> Option<u64> {
        Some(count.unsigned_abs()).filter(|&count| count <= self.0.len() as u64)
    }

    /// Items come in blocks, of which the last is empty. A negative count is followed by the block's size.
    fn items(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        loop {
            let count = self.long()?;
            match count {
                0 => return Some(()),
                ..0 => _ = self.long()?,
                _ => {}
            }
            (0..self.count(count)?).try_for_each(|_| item(self))?;
        }
    }

    fn header(&mut self) -> Option<FxHashMap<&'a [u8], &'a [u8]>> {
        let mut header = FxHashMap::default();
        self.items(|input| Some(_ = header.insert(input.bytes()?, input.bytes()?)))?;
        Some(header)
    }

    /// The next value. Most of a manifest is not wanted, and is passed over without being built.
    fn value(&mut self, schema: &Schema, is_wanted: bool) -> Option<Json> {
        let array = |bytes: &[u8]| if is_wanted { bytes.into() } else { Json::Null };
        Some(match schema {
            Schema::Null => Json::Null,
            Schema::Boolean => (self.take(1)? != [0]).into(),
            Schema::Long => self.long()?.into(),
            Schema::Float => f32::from_le_bytes(self.take(4)?.try_into().ok()?).into(),
            Schema::Double => f64::from_le_bytes(self.take(8)?.try_into().ok()?).into(),
            Schema::String => str::from_utf8(self.bytes()?).ok()?.into(),
            Schema::Bytes => array(self.bytes()?),
            Schema::Fixed(size) => array(self.take(*size)?),
            Schema::Union(branches) => {
                let branch = branches.get(usize::try_from(self.long()?).ok()?)?;
                self.value(branch, is_wanted)?
            }
            Schema::Array(item) => {
                let mut items = Vec::new();
                self.items(|input| {
                    input.value(item, is_wanted).map(|it| items.extend(is_wanted.then_some(it)))
                })?;
                items.into()
            }
            Schema::Record(fields) => {
                let mut record = Map::new();
                for (id, schema) in fields {
                    let id = id.as_ref().filter(|_| is_wanted);
                    let value = self.value(schema, id.is_some())?;
                    record.extend(id.map(|id| (id.clone(), value)));
                }
                record.into()
            }
        })
    }
}

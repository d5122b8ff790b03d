//! Deletion vectors, which Delta and Iceberg store alike: a magic number and a 64-bit Roaring bitmap.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use roaring::RoaringTreemap;

use super::{DataError, damaged};

const MAGIC: [u8; 4] = [0xd1, 0xd3, 0x39, 0x64];

/// The vector at `offset` in a file, where its length stands before it and its checksum after.
pub(super) fn read(path: &Path, offset: u64) -> Result<RoaringTreemap, DataError> {
    let read = || {
        let (mut file, mut word, mut bytes) = (File::open(path)?, [0; 4], Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut word)?;
        file.by_ref().take(u32::from_be_bytes(word).into()).read_to_end(&mut bytes)?;
        file.read_exact(&mut word)?;
        let mut checksum = flate2::Crc::new();
        checksum.update(&bytes);
        if checksum.sum() == u32::from_be_bytes(word) {
            parse(&bytes)
        } else {
            Err(io::Error::other("wrong checksum"))
        }
    };
    read()
        .map_err(|error| damaged(path, format!("cannot read the deletion vector at byte {offset}: {error}")))
}

pub(super) fn parse(bytes: &[u8]) -> io::Result<RoaringTreemap> {
    let bitmap =
        bytes.strip_prefix(&MAGIC).ok_or_else(|| io::Error::other("it is no portable Roaring bitmap"))?;
    RoaringTreemap::deserialize_from(bitmap)
}

//! Unpacks a log as it is read. The codec is told by the first bytes, as a copied file may have lost its extension.
//!
//! Spark's LZ4, Snappy and LZF are the block streams of Java libraries, which no standard decoder takes.

use std::io::{self, BufRead, Cursor, Read};

/// No block that Spark writes comes near this.
const MAX_BLOCK: usize = 64 << 20;
const LZ4_MAGIC: &[u8] = b"LZ4Block";
const SNAPPY_MAGIC: &[u8] = b"\x82SNAPPY\0";
const LZF_MAGIC: &[u8] = b"ZV";

/// The bytes of `packed`, unpacked if they are compressed.
pub(super) fn unpacked<'a>(mut packed: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let head = packed.fill_buf()?;
    let block: Block = match head {
        [0x28, 0xb5, 0x2f, 0xfd, ..] => return Ok(Box::new(zstd::Decoder::with_buffer(packed)?)),
        [0x1f, 0x8b, ..] => return Ok(Box::new(flate2::bufread::MultiGzDecoder::new(packed))),
        [0x04, 0x22, 0x4d, 0x18, ..] => return Ok(Box::new(lz4_flex::frame::FrameDecoder::new(packed))),
        [0xff, 6, 0, 0, ..] => return Ok(Box::new(snap::read::FrameDecoder::new(packed))),
        _ if head.starts_with(LZ4_MAGIC) => lz4_block,
        _ if head.starts_with(SNAPPY_MAGIC) => snappy_block,
        _ if head.starts_with(LZF_MAGIC) => lzf_block,
        _ => return Ok(Box::new(packed)),
    };
    Ok(Box::new(Blocks { packed, block, current: Cursor::default() }))
}

/// Reads one block, and gives its bytes unpacked.
type Block = fn(&mut dyn Read) -> io::Result<Vec<u8>>;

struct Blocks<R> {
    packed: R,
    block: Block,
    current: Cursor<Vec<u8>>,
}

impl<R: BufRead> Read for Blocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.fill_buf()?.is_empty() && !self.packed.fill_buf()?.is_empty() {
            self.current = Cursor::new((self.block)(&mut self.packed)?);
        }
        self.current.read(buffer)
    }
}

/// `LZ4Block`, a byte for the method, both lengths, and a checksum of the unpacked bytes.
fn lz4_block(packed: &mut dyn Read) -> io::Result<Vec<u8>> {
    const STORED: u8 = 0x10;
    const CHECKSUM_SEED: u32 = 0x9747_b28c;
    expect(packed, LZ4_MAGIC)?;
    let [method] = array(packed)?;
    let mut number = || array(packed).map(u32::from_le_bytes);
    let (length, unpacked_length, checksum) = (number()?, number()?, number()?);
    let mut block = bytes(packed, length as usize)?;
    if method & 0xf0 != STORED {
        block = lz4_flex::block::decompress(&block, bounded(unpacked_length as usize)?)
            .map_err(io::Error::other)?;
    }
    let is_intact =
        block.is_empty() || twox_hash::XxHash32::oneshot(CHECKSUM_SEED, &block) & 0x0fff_ffff == checksum;
    if is_intact { Ok(block) } else { Err(io::Error::other("a block's checksum is wrong")) }
}

/// A length and a block; or else the header of a stream, of which there can be several in a row.
fn snappy_block(packed: &mut dyn Read) -> io::Result<Vec<u8>> {
    let length = array(packed)?;
    if SNAPPY_MAGIC.starts_with(&length) {
        return array::<12>(packed).map(|_| Vec::new());
    }
    let block = bytes(packed, u32::from_be_bytes(length) as usize)?;
    bounded(snap::raw::decompress_len(&block)?)?;
    Ok(snap::raw::Decoder::new().decompress_vec(&block)?)
}

/// `ZV`, whether it is compressed, its length, and if so its length unpacked.
fn lzf_block(packed: &mut dyn Read) -> io::Result<Vec<u8>> {
    expect(packed, LZF_MAGIC)?;
    let ([is_compressed], length) = (array(packed)?, u16::from_be_bytes(array(packed)?).into());
    if is_compressed == 0 {
        return bytes(packed, length);
    }
    let unpacked_length = usize::from(u16::from_be_bytes(array(packed)?));
    let block = lzf(&bytes(packed, length)?).filter(|block| block.len() == unpacked_length);
    block.ok_or_else(|| io::Error::other("a block is not LZF"))
}

/// Each item is a run of literal bytes, or the length and the distance of a repeat.
fn lzf(block: &[u8]) -> Option<Vec<u8>> {
    let (mut out, mut bytes) = (Vec::new(), block.iter().copied());
    while let Some(control) = bytes.next().map(usize::from) {
        let length = match control >> 5 {
            0 => {
                out.extend(bytes.by_ref().take(control + 1));
                continue;
            }
            7 => 9 + usize::from(bytes.next()?),
            short => 2 + short,
        };
        let from = out.len().checked_sub(((control & 0x1f) << 8 | usize::from(bytes.next()?)) + 1)?;
        (from..from + length).for_each(|at| out.push(out[at]));
    }
    Some(out)
}

fn array<const N: usize>(packed: &mut dyn Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    packed.read_exact(&mut bytes).map(|()| bytes)
}

fn bytes(packed: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; bounded(length)?];
    packed.read_exact(&mut bytes).map(|()| bytes)
}

fn expect(packed: &mut dyn Read, magic: &[u8]) -> io::Result<()> {
    if bytes(packed, magic.len())? == magic {
        Ok(())
    } else {
        Err(io::Error::other("a block lacks its header"))
    }
}

fn bounded(length: usize) -> io::Result<usize> {
    if length <= MAX_BLOCK { Ok(length) } else { Err(io::Error::other("a block is too long")) }
}

//! Turns the bytes of a file into text, however it was saved.

use std::borrow::Cow;

use crate::ReadError;

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark, and ends every line with `\n` alone.
///
/// ```
/// assert_eq!(planner_io::decode(b"\xff\xfea\0\r\0\n\0")?, "a\n");
/// # Ok::<(), planner_io::ReadError>(())
/// ```
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ReadError> {
    let text = match Encoding::read(bytes)?.1 {
        Cow::Borrowed(text) => Cow::Borrowed(text.strip_prefix(MARK).unwrap_or(text)),
        Cow::Owned(text) => text.strip_prefix(MARK).unwrap_or(&text).to_owned().into(),
    };
    let has_returns = memchr::memchr(b'\r', text.as_bytes()).is_some();
    Ok(if has_returns { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text })
}

const MARK: char = '\u{feff}';

/// How a text was saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// UTF-8.
    Utf8,
    /// UTF-16, little-endian.
    Utf16Le,
    /// UTF-16, big-endian.
    Utf16Be,
}

impl Encoding {
    /// The encoding of a file, and its text with the byte-order mark and the line ends that it has.
    pub fn read(bytes: &[u8]) -> Result<(Self, Cow<'_, str>), ReadError> {
        Ok(match bytes {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err(unreadable("the file is UTF-32")),
            [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => {
                (Self::Utf16Le, utf16(bytes, u16::from_le_bytes)?)
            }
            [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => {
                (Self::Utf16Be, utf16(bytes, u16::from_be_bytes)?)
            }
            [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] => {
                return Err(ReadError::new("the file is compressed").with_help("unpack it first".to_owned()));
            }
            [b'P', b'A', b'R', b'1', .., b'P', b'A', b'R', b'1'] => {
                let help = "`planner catalog` makes a catalog from it".to_owned();
                return Err(ReadError::new("the file is Parquet, not text").with_help(help));
            }
            _ if let Some(format) = other_data_format(bytes).filter(|_| bytes.contains(&0)) => {
                let error = ReadError::new(format!("the file is {format}, which is not read"));
                return Err(error.with_help(DESCRIBE_INSTEAD.to_owned()));
            }
            _ => (Self::Utf8, utf8(bytes)?),
        })
    }

    /// The bytes of a text. Those of a text that was [`read`](Self::read) are the file's.
    pub fn write(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

pub(crate) const DESCRIBE_INSTEAD: &str =
    "give `planner catalog` the table's DESCRIBE EXTENDED from Spark, or its SHOW TABLE STATS from Impala";

/// The format of a data file that starts with `bytes`, if it is one that is not read.
pub(crate) fn other_data_format(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [b'O', b'R', b'C', next, ..] if !next.is_ascii_alphabetic() => Some("ORC"),
        [b'O', b'b', b'j', 1, ..] => Some("Avro"),
        [b'P', b'A', b'R', b'E', ..] => Some("encrypted Parquet"),
        _ => None,
    }
}

fn utf8(bytes: &[u8]) -> Result<Cow<'_, str>, ReadError> {
    str::from_utf8(bytes).map(Cow::Borrowed).map_err(|error| {
        let line = 1 + bytes.iter().take(error.valid_up_to()).filter(|&&byte| byte == b'\n').count();
        unreadable(&format!("line {line} is not UTF-8 text"))
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>, ReadError> {
    let (pairs, []) = bytes.as_chunks() else {
        return Err(unreadable("the file is UTF-16, and ends in the middle of a character"));
    };
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .map_err(|_| unreadable("the file starts as UTF-16, but is not valid UTF-16"))
}

fn unreadable(cause: &str) -> ReadError {
    ReadError::new(cause).with_help("save the file as UTF-8".to_owned())
}

#[cfg(test)]
mod tests {
    use super::{Encoding, decode};

    #[test]
    fn every_encoding_gives_the_same_text() {
        let saved = "{\"größe\":\r\n\"𝄞\"}\r";
        for mark in ["", "\u{feff}"] {
            let text = format!("{mark}{saved}");
            let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), &little, &big] {
                assert_eq!(decode(bytes).unwrap(), "{\"größe\":\n\"𝄞\"}\n");
                let (encoding, saved) = Encoding::read(bytes).unwrap();
                assert_eq!((&*saved, &*encoding.write(&saved)), (&*text, bytes));
            }
        }
    }

    #[test]
    fn other_bytes_are_named() {
        let message = |bytes: &[u8]| decode(bytes).unwrap_err().message;
        assert_eq!(message(b"a\ngr\xf6\xdfe"), "line 2 is not UTF-8 text");
        assert_eq!(message(b"\x1f\x8b\x08"), "the file is compressed");
        assert_eq!(message(b"PAR1\x15PAR1"), "the file is Parquet, not text");
        assert_eq!(message(b"ORC\x11\0\0"), "the file is ORC, which is not read");
        assert!(message(b"\xff\xfea\0b").contains("middle of a character"));
    }
}

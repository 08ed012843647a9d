//! The compression of a whole tar, and of one member of a zip.

use std::io::{self, BufReader, Read};

use lzma_rust2::{LzmaReader, XzReader};
use zip::CompressionMethod;

use crate::source::Source;
use crate::source::bytes::Stream;

/// The largest dictionary of xz or LZMA, which sets a decoder's memory. `xz -9` uses 64 MiB.
const MAX_DICTIONARY_BYTES: u32 = 256 << 20;
/// An archive may expand to this size, or by this factor if that is more.
const FREE_BYTES: u64 = 1 << 30;
const MAX_EXPANSION: u64 = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Plain,
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Codec {
    /// Of a file that begins with `head`.
    pub fn of(head: &[u8]) -> Self {
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => Self::Bzip2,
            _ => Self::Plain,
        }
    }

    pub fn described(self) -> &'static str {
        match self {
            Self::Plain => "a file",
            Self::Gzip => "a gzip file",
            Self::Zstd => "a zstd file",
            Self::Xz => "an xz file",
            Self::Bzip2 => "a bzip2 file",
        }
    }

    pub fn decode(self, file: &Source) -> io::Result<Stream> {
        self.decode_stream(file.stream()?)
    }

    fn decode_stream(self, stored: Stream) -> io::Result<Stream> {
        let input = BufReader::with_capacity(128 << 10, stored);
        // The decoder counts its tables too, which take less than 1 MiB.
        let xz_limit_kib = (MAX_DICTIONARY_BYTES >> 10) + 1024;
        Ok(match self {
            Self::Plain => Box::new(input),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
            Self::Xz => StopsAtError::boxed(XzReader::new_mem_limit(input, true, xz_limit_kib)),
            Self::Bzip2 => StopsAtError::boxed(bzip2::bufread::MultiBzDecoder::new(input)),
        })
    }
}

/// The contents of a zip's member, whose stated length is `size`.
pub fn decode_member(stored: Stream, method: CompressionMethod, size: u64) -> io::Result<Stream> {
    Ok(match method {
        CompressionMethod::STORE => stored,
        CompressionMethod::DEFLATE => Box::new(flate2::read::DeflateDecoder::new(stored)),
        CompressionMethod::DEFLATE64 => {
            StopsAtError::boxed(deflate64::Deflate64Decoder::new(stored))
        }
        CompressionMethod::BZIP2 => Codec::Bzip2.decode_stream(stored)?,
        CompressionMethod::LZMA => lzma_member(stored, size)?,
        CompressionMethod::XZ => Codec::Xz.decode_stream(stored)?,
        CompressionMethod::ZSTD => Codec::Zstd.decode_stream(stored)?,
        other => {
            let cause = format!("compressed by {other}: unpack the zip with another tool first");
            return Err(io::Error::other(cause));
        }
    })
}

/// In a zip, LZMA data follows a version, the length of its properties, and those.
fn lzma_member(mut stored: Stream, size: u64) -> io::Result<Stream> {
    let mut header = [0; 9];
    stored.read_exact(&mut header)?;
    let [_, _, 5, 0, properties, dictionary @ ..] = header else {
        return Err(io::Error::other("its LZMA header is damaged"));
    };
    // No match reaches further back than the member is long.
    let dictionary = u32::from_le_bytes(dictionary).min(size.try_into().unwrap_or(u32::MAX));
    if dictionary > MAX_DICTIONARY_BYTES {
        return Err(dictionary_too_large());
    }
    let input = BufReader::new(stored);
    Ok(StopsAtError::boxed(LzmaReader::new_with_props(input, size, properties, dictionary, None)?))
}

/// How far an archive of `size` bytes may expand.
pub fn expansion_limit(size: u64) -> u64 {
    size.saturating_mul(MAX_EXPANSION).max(FREE_BYTES)
}

pub fn expands_too_far() -> io::Error {
    io::Error::other(format!("it expands over the limit of {MAX_EXPANSION} times"))
}

fn dictionary_too_large() -> io::Error {
    let limit = MAX_DICTIONARY_BYTES >> 20;
    io::Error::other(format!("its dictionary is over the limit of {limit} MiB"))
}

/// Repeats a decoder's first error. Some decoders go on after one, or report a clean end.
struct StopsAtError<R> {
    decoder: R,
    error: Option<String>,
}

impl<R: Read + Send + 'static> StopsAtError<R> {
    fn boxed(decoder: R) -> Stream {
        Box::new(Self { decoder, error: None })
    }
}

impl<R: Read> Read for StopsAtError<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(error) = &self.error {
            return Err(io::Error::other(error.clone()));
        }
        self.decoder.read(buffer).map_err(|error| {
            let is_limit = error.kind() == io::ErrorKind::OutOfMemory;
            let error = if is_limit { dictionary_too_large() } else { error };
            self.error = Some(error.to_string());
            error
        })
    }
}

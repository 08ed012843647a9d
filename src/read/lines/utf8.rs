//! A file's contents as UTF-8: converted if a byte order mark says UTF-16, and else untouched.

use std::io::{self, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::unzstd::Stored;

const BLOCK_BYTES: usize = 32 << 10;
/// Stands for what could not be converted. It is never valid UTF-8, so its line is reported.
const INVALID: u8 = 0xff;

pub struct Utf8 {
    pub(super) stored: Stored,
    pub encoding: &'static Encoding,
    /// `None` for UTF-8, and once the input has ended.
    decoder: Option<Decoder>,
    /// What has been taken from `stored` but not yet passed on.
    ready: Cursor<Vec<u8>>,
    /// The error that follows `ready`.
    error: Option<io::Error>,
    /// How many bytes have been given of a converted file.
    given: u64,
    /// Where among those the first stands that could not be converted.
    pub first_invalid: Option<u64>,
}

impl Utf8 {
    /// Decompresses `input` too, if it is compressed.
    pub fn open(input: Box<dyn Read + Send>) -> io::Result<Self> {
        Stored::open(input).map(Self::new)
    }

    pub fn is_compressed(&self) -> bool {
        self.stored.is_compressed()
    }

    fn new(mut stored: Stored) -> Self {
        let mut start = Vec::new();
        let error = stored.by_ref().take(3).read_to_end(&mut start).err();
        let encoding = Encoding::for_bom(&start).map_or(UTF_8, |(encoding, _)| encoding);
        let mut decoder = (encoding != UTF_8).then(|| encoding.new_decoder_without_bom_handling());
        if let Some(decoder) = &mut decoder {
            start = convert(decoder, &start, false);
        }
        Self {
            stored,
            encoding,
            decoder,
            ready: Cursor::new(start),
            error,
            given: 0,
            first_invalid: None,
        }
    }
}

impl Read for Utf8 {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.ready.read(out)?;
            if count > 0 || out.is_empty() {
                if self.encoding != UTF_8 && self.first_invalid.is_none() {
                    let invalid = memchr::memchr(INVALID, &out[..count]);
                    self.first_invalid = invalid.map(|at| self.given + at as u64);
                    self.given += count as u64;
                }
                return Ok(count);
            }
            if let Some(error) = self.error.take() {
                return Err(error);
            }
            if self.encoding == UTF_8 {
                return self.stored.read(out);
            }
            let Some(decoder) = &mut self.decoder else {
                return Ok(0);
            };
            let mut block = vec![0; BLOCK_BYTES];
            let count = self.stored.read(&mut block)?;
            self.ready = Cursor::new(convert(decoder, &block[..count], count == 0));
            if count == 0 {
                self.decoder = None;
            }
        }
    }
}

fn convert(decoder: &mut Decoder, mut input: &[u8], is_last: bool) -> Vec<u8> {
    let (mut converted, mut room) = (Vec::new(), [0; 4096]);
    loop {
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(input, &mut room, is_last);
        converted.extend_from_slice(&room[..written]);
        input = &input[read..];
        match result {
            DecoderResult::InputEmpty => return converted,
            DecoderResult::OutputFull => {}
            DecoderResult::Malformed(..) => converted.push(INVALID),
        }
    }
}

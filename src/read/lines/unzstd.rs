//! A stored file's contents: decompressed if its first bytes say zstd, whatever its name.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use zstd::stream::raw::{DParameter, Decoder, Operation};

const MAX_WINDOW_LOG: u32 = 27;
const MAX_RATIO: u64 = 1000;
const RATIO_HOLDS_FROM: u64 = 1 << 30;

type Input = io::Chain<Cursor<Vec<u8>>, Box<dyn Read + Send>>;

pub struct Stored {
    form: Form,
    taken: u64,
    reported: u64,
}

enum Form {
    Plain(Input),
    Zstd(Zstd),
}

struct Zstd {
    input: BufReader<Input>,
    decoder: Decoder<'static>,
    /// The size of the next block, or 0 between frames.
    wanted: usize,
    given: u64,
    /// How much input had been taken when the last bytes were given.
    taken_for_given: u64,
}

impl Stored {
    pub fn open(mut input: Box<dyn Read + Send>) -> io::Result<Self> {
        let mut magic = Vec::new();
        input.by_ref().take(4).read_to_end(&mut magic)?;
        let is_zstd =
            matches!(magic[..], [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18]);
        let input = Cursor::new(magic).chain(input);
        let form = if is_zstd {
            let mut decoder = Decoder::new()?;
            decoder.set_parameter(DParameter::WindowLogMax(MAX_WINDOW_LOG))?;
            let input = BufReader::with_capacity(64 << 10, input);
            let (wanted, given, taken_for_given) = Default::default();
            Form::Zstd(Zstd { input, decoder, wanted, given, taken_for_given })
        } else {
            Form::Plain(input)
        };
        Ok(Self { form, taken: 0, reported: 0 })
    }

    /// The stored bytes that gave the output so far. Those of a broken block are not among them.
    pub fn taken_by_last_output(&self) -> u64 {
        if let Form::Zstd(zstd) = &self.form { zstd.taken_for_given } else { self.taken }
    }

    pub fn is_compressed(&self) -> bool {
        matches!(self.form, Form::Zstd(_))
    }

    /// The stored bytes read since the last call.
    pub fn take_progress(&mut self) -> u64 {
        self.taken - std::mem::replace(&mut self.reported, self.taken)
    }
}

impl Read for Stored {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match &mut self.form {
            Form::Plain(input) => input.read(out).inspect(|&count| self.taken += count as u64),
            Form::Zstd(zstd) => zstd.read(out, &mut self.taken),
        }
    }
}

impl Zstd {
    fn read(&mut self, out: &mut [u8], taken: &mut u64) -> io::Result<usize> {
        if self.given > RATIO_HOLDS_FROM && self.given / MAX_RATIO > *taken {
            return Err(fault(format!("it expands over the limit of {MAX_RATIO} times")));
        }
        loop {
            let available = self.input.fill_buf()?;
            if available.is_empty() && self.wanted == 0 {
                return Ok(0);
            }
            // A call that fails loses its output, so none is given more than one block.
            let block = &available[..available.len().min(self.wanted.max(1))];
            let step = self.decoder.run_on_buffers(block, out).map_err(explain)?;
            if block.is_empty() && step.bytes_written == 0 {
                return Err(fault("the stream is cut short"));
            }
            self.input.consume(step.bytes_read);
            *taken += step.bytes_read as u64;
            self.wanted = step.remaining;
            self.given += step.bytes_written as u64;
            if step.bytes_written > 0 {
                self.taken_for_given = *taken;
                return Ok(step.bytes_written);
            }
        }
    }
}

fn explain(error: io::Error) -> io::Error {
    if error.to_string().contains("too much memory") {
        return fault(format!(
            "its window is over the limit of {} MiB",
            1 << (MAX_WINDOW_LOG - 20)
        ));
    }
    fault(error)
}

fn fault(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("zstd: {cause}"))
}

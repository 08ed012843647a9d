//! The last step before the bytes leave.

use std::io::{self, BufWriter, Write};

use super::grid::Grid;
use super::terminal;

/// The last step that encoded lines go through before they are written.
pub enum Finish {
    Nothing,
    /// Escapes control characters, so that evidence cannot control a terminal. JSON keeps its
    /// meaning.
    Escaping,
    Layout(Grid),
}

pub struct Destination {
    out: BufWriter<Box<dyn Write>>,
    finish: Finish,
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
}

impl Destination {
    pub fn new(out: Box<dyn Write>, finish: Finish) -> Self {
        // Smaller than a batch of rows, which then passes through without a copy.
        Self { out: BufWriter::with_capacity(16 << 10, out), finish, partial: Vec::new() }
    }

    pub fn close(&mut self) -> io::Result<()> {
        if let Finish::Layout(grid) = &mut self.finish {
            grid.finish(&mut self.out)?;
        }
        self.out.flush()
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Finish::Nothing = self.finish {
            return self.out.write(bytes);
        }
        let Some(end) = memchr::memchr(b'\n', bytes) else {
            self.partial.extend_from_slice(bytes);
            return Ok(bytes.len());
        };
        self.partial.extend_from_slice(&bytes[..end]);
        let line = String::from_utf8_lossy(&self.partial);
        match &mut self.finish {
            Finish::Layout(grid) => grid.line(&line, &mut self.out)?,
            _ => writeln!(self.out, "{}", terminal::escape(line.trim_end_matches('\r')))?,
        }
        self.partial.clear();
        Ok(end + 1)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

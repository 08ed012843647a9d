//! zstd frames that hold records.

use std::io::{self, Read};
use std::sync::Arc;

use crate::catalog::raw::{RAW, Role, SIGN_BYTES};
use crate::read::lines::Stored;
use crate::source::{Cursor, ReadAt, Spool};

pub const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// The most that a frame's header and its first block take, in whole blocks of the disk.
pub const FIRST_BLOCK_BYTES: usize = 132 << 10;

/// Whether the frame at the start of `bytes` starts with a record. `None` if they end too soon to
/// tell.
pub fn holds_records(bytes: &[u8]) -> Option<bool> {
    let mut head = Vec::new();
    let read = zstd::Decoder::with_buffer(bytes)
        .and_then(|it| it.single_frame().take(SIGN_BYTES as u64).read_to_end(&mut head));
    let is_cut = read.is_err_and(|error| error.kind() == io::ErrorKind::UnexpectedEof);
    (!is_cut || !head.is_empty() || bytes.len() >= FIRST_BLOCK_BYTES)
        .then(|| RAW.record(&head).is_some_and(|sign| sign.role == Role::Proves))
}

/// The contents of the frame at `offset` if it holds records, and the end of what gave them.
pub fn unpack(
    bytes: &Arc<dyn ReadAt>,
    offset: u64,
    spool: &Spool,
) -> io::Result<Option<(Arc<dyn ReadAt>, u64)>> {
    let mut start = vec![0; FIRST_BLOCK_BYTES];
    let length = bytes.read_at(&mut start, offset)?;
    if holds_records(&start[..length]) != Some(true) {
        return Ok(None);
    }
    let mut frame = Stored::one_frame(Box::new(Cursor::at(bytes.clone(), offset)))?;
    let contents = spool.copy(&mut frame)?;
    Ok(Some((contents, offset + frame.taken_by_last_output())))
}

/// Follows a frame through a pipe, to tell where it ends.
pub struct OpenFrame(zstd::stream::raw::Decoder<'static>);

impl OpenFrame {
    pub fn new() -> io::Result<Self> {
        zstd::stream::raw::Decoder::new().map(Self)
    }

    /// Takes the frame's next bytes, and says whether it needs more.
    pub fn goes_on_after(&mut self, mut bytes: &[u8]) -> bool {
        use zstd::stream::raw::Operation;
        let mut out = vec![0; FIRST_BLOCK_BYTES];
        while !bytes.is_empty() {
            match self.0.run_on_buffers(bytes, &mut out) {
                Ok(step) if step.remaining > 0 => bytes = &bytes[step.bytes_read..],
                _ => return false,
            }
        }
        true
    }
}

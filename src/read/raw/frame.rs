//! zstd frames that hold records.

use std::io::{self, Read};
use std::sync::Arc;

use crate::catalog::raw::{RAW, Role, SIGN_BYTES};
use crate::read::lines::Stored;
use crate::source::{Cursor, ReadAt, Spool};

pub const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// The most that a frame's header and its first block take, in whole blocks of the disk.
pub const FIRST_BLOCK_BYTES: usize = 132 << 10;

/// Whether the frame at the start of `bytes` starts with a rollout's line. `None` if they end too
/// soon to tell.
pub fn holds_records(bytes: &[u8]) -> Option<bool> {
    const LONGEST_HEADER: usize = 18;
    if bytes.len() >= LONGEST_HEADER && zstd::zstd_safe::get_frame_content_size(bytes).is_err() {
        return Some(false);
    }
    let mut head = Vec::new();
    let read = zstd::Decoder::with_buffer(bytes)
        .and_then(|it| it.single_frame().take(SIGN_BYTES as u64).read_to_end(&mut head));
    let is_cut = read.is_err_and(|error| error.kind() == io::ErrorKind::UnexpectedEof);
    (!is_cut || !head.is_empty() || bytes.len() >= FIRST_BLOCK_BYTES).then(|| {
        RAW.record(&head)
            .is_some_and(|sign| sign.format.is_rollout() && sign.role != Role::Continues)
    })
}

/// If the frame at `offset` holds records, the contents of it and of any frames straight after it,
/// and the offset up to which the input was used for them.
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
    let mut frame = Stored::open(Box::new(Cursor::at(bytes.clone(), offset)))?;
    let contents = spool.copy(&mut frame)?;
    Ok(Some((contents, offset + frame.taken_by_last_output())))
}

/// Follows a frame through a pipe, to tell where it ends.
pub struct OpenFrame(zstd::stream::raw::Decoder<'static>);

impl OpenFrame {
    pub fn new() -> io::Result<Self> {
        zstd::stream::raw::Decoder::new().map(Self)
    }

    /// Takes the frame's next bytes, and says whether they are all of it or of further frames.
    pub fn goes_on_after(&mut self, mut bytes: &[u8]) -> bool {
        use zstd::stream::raw::Operation;
        let mut out = vec![0; FIRST_BLOCK_BYTES];
        while !bytes.is_empty() {
            match self.0.run_on_buffers(bytes, &mut out) {
                Ok(step) => bytes = &bytes[step.bytes_read..],
                Err(_) => return false,
            }
        }
        true
    }
}

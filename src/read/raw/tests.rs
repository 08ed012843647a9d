use std::ops::Range;

use super::*;
use crate::source::raw::{Disk, RawInput};

const LINE: &str = "{\"session_id\":\"019cad9a-a880-7000-8000-000000000001\",\"ts\":1772442000,\"text\":\"hello\"}\n";

/// A device with a line at the start of each block.
struct Failing {
    blocks: u64,
    bad: Range<u64>,
}

impl ReadAt for Failing {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let end = (offset + buffer.len() as u64).min(self.blocks * BLOCK_BYTES).max(offset);
        if offset < self.bad.end && self.bad.start < end {
            return Err(io::Error::other("bad sector"));
        }
        for (byte, at) in buffer.iter_mut().zip(offset..end) {
            *byte = LINE.as_bytes().get((at % BLOCK_BYTES) as usize).copied().unwrap_or(0);
        }
        Ok((end - offset) as usize)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.blocks * BLOCK_BYTES)
    }
}

/// How many lines are found, and the faults.
fn scan(input: RawInput) -> (u64, Vec<String>) {
    let (spool, mut lines) = (&Spool::new(None), 0);
    let sweep = Sweep { wants_page: &|_| true, threads: 2, spool, progress: &|_| Ok(()) };
    let mut count = |_: &Arc<dyn ReadAt>, _: Find| {
        lines += 1;
        Ok(())
    };
    let swept = sweep.over(input, &mut count).unwrap();
    (lines, swept.faults)
}

#[test]
fn bad_blocks_are_named_and_cost_only_themselves() {
    let device = Arc::new(Failing { blocks: 1100, bad: 63 * BLOCK_BYTES + 512..66 * BLOCK_BYTES });
    for size in [device.size().ok(), None] {
        let (lines, faults) = scan(RawInput::Disk(Disk::new(device.clone(), size)));
        assert_eq!(lines, 1097);
        assert_eq!(faults, ["bytes 258048 to 270335 were skipped: bad sector"]);
    }
}

#[test]
fn a_device_of_unknown_size_ends_where_it_only_fails() {
    let device =
        Arc::new(Failing { blocks: u64::MAX / BLOCK_BYTES, bad: 128 * BLOCK_BYTES..u64::MAX });
    let (lines, faults) = scan(RawInput::Disk(Disk::new(device, None)));
    assert_eq!(lines, 128);
    assert_eq!(faults, ["nothing after byte 524288 was read: bad sector"]);
}

#[test]
fn a_pipe_that_fails_keeps_what_came_before() {
    let device = Arc::new(Failing { blocks: 9, bad: 0..1 });
    let pipe = io::Read::chain(LINE.as_bytes(), crate::source::Cursor::new(device));
    let (lines, faults) = scan(RawInput::Pipe(Box::new(pipe)));
    assert_eq!(
        (lines, faults),
        (1, vec![format!("nothing after byte {} was read: bad sector", LINE.len())])
    );
}

//! The citation of a record in a raw input.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

use super::record::Record;
use super::{Citation, FileFacts, below_working_dir, command};
use crate::discover::raw::Input;
use crate::model::{InStore, Origin};
use crate::read::lines::Stored;
use crate::source::FileHashes;
use crate::source::{Cursor, hex, printable};

pub(super) fn fill(
    citation: &mut Citation,
    input: &Input,
    origin: &Origin,
    hashes: &mut FileHashes,
) -> io::Result<()> {
    let (frame, span) = match origin.in_store.as_deref() {
        Some(&InStore::InFrame(span)) => (origin.offset, span),
        Some(InStore::Carved { spans, .. }) if let [span] = spans[..] => (None, span),
        _ => return Err(io::Error::other("it leads to no record")),
    };
    let bytes = input.bytes.clone().ok_or(io::ErrorKind::NotFound)?;
    let mut stream: Box<dyn Read + Send> =
        Box::new(Cursor::at(bytes, frame.unwrap_or(span.offset)));
    if frame.is_some() {
        stream = Box::new(Stored::open(stream)?);
        io::copy(&mut stream.by_ref().take(span.offset), &mut io::sink())?;
    }
    let mut record = Vec::new();
    stream.take(span.length).read_to_end(&mut record)?;
    citation.record = Record {
        is_compressed: frame.is_some(),
        spans: vec![span],
        sha256: Some(hex(Sha256::new_with_prefix(&record))),
        ..Record::default()
    };

    let path = input.path.as_ref();
    let path = path.ok_or(io::Error::other("a pipe cannot be read again; save it to a file"))?;
    let shown = below_working_dir(path.canonicalize().unwrap_or(path.clone()));
    // A device in use has no lasting hash.
    if path.is_file() {
        let sha256 = hashes.of(path)?;
        citation.file = Some(FileFacts { name: printable(shown.as_os_str()).into(), sha256 });
    }
    citation.command = Some(command::in_raw(&shown, frame, span));
    Ok(())
}

//! The transcripts of an account.

use std::io;

use super::stream::Stream;
use crate::discover::Account;

pub fn run(_account: &Account, _stream: &mut Stream) -> io::Result<()> {
    Ok(())
}

//! Settings, small files and legacy conversations.

use std::io;

use super::stream::Stream;
use crate::discover::Account;

pub fn preview(_account: &Account, _stream: &mut Stream) -> io::Result<()> {
    Ok(())
}

pub fn run(_account: &Account, _stream: &mut Stream) -> io::Result<()> {
    Ok(())
}

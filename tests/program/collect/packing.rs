//! The ways in which other tools pack files.

use std::fs;
use std::io::Write;

use lzma_rust2::{LzmaOptions, LzmaWriter, XzOptions, XzWriter};

use super::zip_of;
use crate::support::{Image, Run, program};

pub type Files = Vec<(String, Vec<u8>)>;

/// A zip's compression methods, by their numbers.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    Deflate64 = 9,
    Bzip2 = 12,
    Lzma = 14,
    Zstd = 93,
    Xz = 95,
}

impl Method {
    pub const ALL: [Self; 5] = [Self::Deflate64, Self::Bzip2, Self::Lzma, Self::Zstd, Self::Xz];

    fn compress(self, bytes: &[u8]) -> Vec<u8> {
        match self {
            // Deflate64 differs from deflate only in its longest matches, and these files have none.
            Self::Deflate64 => {
                let level = flate2::Compression::default();
                filled(flate2::write::DeflateEncoder::new(Vec::new(), level), bytes).finish()
            }
            Self::Bzip2 => {
                let level = bzip2::Compression::fast();
                filled(bzip2::write::BzEncoder::new(Vec::new(), level), bytes).finish()
            }
            Self::Lzma => {
                let options = LzmaOptions::with_preset(1);
                let mut header = vec![9, 20, 5, 0, options.get_props()];
                header.extend(options.dict_size.to_le_bytes());
                filled(LzmaWriter::new_no_header(header, &options, true).unwrap(), bytes).finish()
            }
            Self::Zstd => zstd::encode_all(bytes, 1),
            Self::Xz => {
                let options = XzOptions::with_preset(0);
                filled(XzWriter::new(Vec::new(), options).unwrap(), bytes).finish()
            }
        }
        .unwrap()
    }
}

fn filled<W: Write>(mut encoder: W, bytes: &[u8]) -> W {
    encoder.write_all(bytes).unwrap();
    encoder
}

/// Written by hand, because the zip crate is built without these methods.
pub fn zip_with(method: Method, files: Files) -> Vec<u8> {
    let shorts = |values: &[u16]| values.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    let longs = |values: &[u32]| values.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    let (mut zip, mut directory) = (Vec::new(), Vec::new());
    for (name, bytes) in &files {
        let (name, stored) = (name.as_bytes(), method.compress(bytes));
        let header = [
            shorts(&[63, 0, method as u16, 0, 33]),
            longs(&[crc32fast::hash(bytes), stored.len() as u32, bytes.len() as u32]),
            shorts(&[name.len() as u16, 0]),
        ]
        .concat();
        let offset = longs(&[zip.len() as u32]);
        directory.extend([&b"PK\x01\x02\x3f\0"[..], &header, &[0; 10], &offset, name].concat());
        zip.extend([&b"PK\x03\x04"[..], &header, name, &stored].concat());
    }
    let counts = shorts(&[0, 0, files.len() as u16, files.len() as u16]);
    let place = longs(&[directory.len() as u32, zip.len() as u32]);
    [&zip[..], &directory, b"PK\x05\x06", &counts, &place, &[0; 2]].concat()
}

pub fn tar_of(files: Files) -> Vec<u8> {
    dated_tar_of(files, |_| 0)
}

/// `modified` gives the time of the member of a name.
pub fn dated_tar_of(files: Files, modified: impl Fn(&str) -> u64) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mtime(modified(&name));
        tar.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    tar.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    filled(encoder, bytes).finish().unwrap()
}

/// A zip, and then a tar in each compression.
pub fn every_packing(files: &Files) -> [Vec<u8>; 6] {
    let tar = tar_of(files.clone());
    let [zstd, xz, bzip2] = [Method::Zstd, Method::Xz, Method::Bzip2].map(|it| it.compress(&tar));
    [zip_of(files.clone()), gzip(&tar), zstd, tar, xz, bzip2]
}

/// The timeline of a file whose name tells nothing. No scratch file may be left.
pub fn read(bytes: &[u8]) -> Run {
    let (image, scratch) = (Image::new().file("evidence", bytes), Image::new());
    let run = Run::of(program().arg(image.path("evidence")).arg("--temp-dir").arg(scratch.root()));
    assert_eq!(fs::read_dir(scratch.root()).unwrap().count(), 0);
    run
}

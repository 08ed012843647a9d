//! Containers that are recognised but cannot be opened, and what to do with each.

#[derive(Clone, Copy)]
pub struct Foreign {
    pub name: &'static str,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    RawDisk,
    WrappedDisk,
    LogicalImage,
    Archive,
    Encrypted,
}

/// Each signature's offset and bytes, and its format.
const SIGNATURES: [(usize, &[u8], &str, Kind); 18] = [
    (0, b"EVF", "an EWF (E01) disk image", Kind::WrappedDisk),
    (0, b"LVF", "an EWF (L01) logical image", Kind::LogicalImage),
    (0, b"ADSEGMENTEDFILE", "an AD1 logical image", Kind::LogicalImage),
    (0, b"vhdxfile", "a VHDX disk image", Kind::WrappedDisk),
    (0, b"conectix", "a VHD disk image", Kind::WrappedDisk),
    (0, b"KDMV", "a VMDK disk image", Kind::WrappedDisk),
    (0, b"QFI\xfb", "a QCOW disk image", Kind::WrappedDisk),
    (0, b"LUKS\xba\xbe", "an encrypted LUKS volume", Kind::WrappedDisk),
    (3, b"-FVE-FS-", "an encrypted BitLocker volume", Kind::WrappedDisk),
    (0, b"XFSB", "an XFS filesystem image", Kind::RawDisk),
    (32, b"NXSB", "an APFS container image", Kind::RawDisk),
    (64, b"\x7f\x10\xda\xbe", "a VDI disk image", Kind::WrappedDisk),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", Kind::Archive),
    (0, b"Rar!\x1a\x07", "a RAR archive", Kind::Archive),
    (0, b"age-encryption.org/", "an age-encrypted file", Kind::Encrypted),
    (512, b"EFI PART", "a raw disk image", Kind::RawDisk),
    (510, b"\x55\xaa", "a raw disk image", Kind::RawDisk),
    (1080, b"\x53\xef", "an ext filesystem image", Kind::RawDisk),
];

impl Foreign {
    pub fn of(head: &[u8]) -> Option<Self> {
        let shows = |at: usize, bytes| head.get(at..).is_some_and(|rest| rest.starts_with(bytes));
        let &(.., name, kind) = SIGNATURES.iter().find(|(at, bytes, ..)| shows(*at, bytes))?;
        Some(Self { name, kind })
    }

    pub fn is_raw_disk(self) -> bool {
        self.kind == Kind::RawDisk
    }

    /// What it is, and what the user can do about it.
    pub fn refusal(self) -> String {
        const MOUNT: &str = "mount it read-only and give the mount point as the INPUT";
        let name = self.name;
        match self.kind {
            Kind::RawDisk => format!("{name}: {MOUNT}, or search its bytes with --raw"),
            Kind::WrappedDisk => format!("{name}: {MOUNT}, or give --raw the disk inside it"),
            Kind::LogicalImage => format!("{name}: {MOUNT}"),
            Kind::Archive => format!("{name}: unpack it and give the folder as the INPUT"),
            Kind::Encrypted => format!("{name}: decrypt it first"),
        }
    }
}

//! A WAL or a rollback journal that leaves its database's rows in doubt.

use std::fs;

use rusqlite::Connection;

use crate::support::Image;

const DATABASES: [(&str, &str); 2] = [
    ("home/dev1/.openinterpreter", "state_5.sqlite"),
    ("home/dev1/.ipython/profile_default", "history.sqlite"),
];

/// An image with one database, and the connection that has run `script` on it.
fn open(folder: &str, name: &str, script: &str) -> (Image, Connection) {
    let image = Image::new()
        .home_file("config.toml", "")
        .file("home/dev1/.config/open-interpreter/conversations/Hi.json", "[]");
    let writer = Connection::open(image.path(&format!("{folder}/{name}"))).unwrap();
    writer.execute_batch(&format!("PRAGMA synchronous=OFF; CREATE TABLE t(a); {script}")).unwrap();
    (image, writer)
}

fn damage(image: &Image) -> Vec<String> {
    image.timeline().events("damage", &["text"])
}

#[test]
fn a_wal_without_a_valid_header_is_damage() {
    for (folder, name) in DATABASES {
        let (image, _writer) =
            open(folder, name, "PRAGMA journal_mode=WAL; INSERT INTO t VALUES (1)");
        assert_eq!(damage(&image), [""; 0]);
        let path = image.path(&format!("{folder}/{name}-wal"));
        let mut flipped = fs::read(&path).unwrap();
        flipped[17] ^= 1;
        for (bytes, fault) in [
            (&[b'x'; 5000][..], "wrong magic number"),
            (&flipped, "wrong checksum"),
            (&flipped[..20], "it is cut short"),
        ] {
            fs::write(&path, bytes).unwrap();
            let cause =
                format!("no valid WAL header ({fault}), so its transactions were not applied");
            assert_eq!(damage(&image), [format!("parser: {name}-wal has {cause}")]);
        }
        fs::write(&path, "").unwrap();
        assert_eq!(damage(&image), [""; 0]);
    }
}

#[test]
fn a_journal_is_damage_only_while_it_is_hot() {
    for (folder, name) in DATABASES {
        let script = "PRAGMA journal_mode=PERSIST; BEGIN; INSERT INTO t VALUES (1)";
        let (image, writer) = open(folder, name, script);
        let cause = "so its database may show changes that were never committed";
        assert_eq!(
            damage(&image),
            [format!("parser: {name}-journal is a hot rollback journal, {cause}")]
        );
        writer.execute_batch("COMMIT").unwrap();
        assert_eq!(damage(&image), [""; 0]);
    }
}

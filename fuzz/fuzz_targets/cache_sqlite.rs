//! The SQLite cache reader. The input's quoted strings become cells, and what can be read of those survives a write.
//! Its last bytes then damage the file itself, which must give errors and no panic.
#![no_main]

use gpu_problem_cache::backend::{Access, SqliteFile};
use gpu_problem_cache::conformance::salvage;
use gpu_problem_cache::{prune, validate};
use rusqlite::types::ValueRef;

const TABLE: &str = "PRAGMA page_size = 512; PRAGMA synchronous = OFF;
    CREATE TABLE solutions (device_key TEXT NOT NULL, problem_key TEXT NOT NULL, solution TEXT NOT NULL,
                            PRIMARY KEY (device_key, problem_key)) WITHOUT ROWID";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cache.db");
    let db = rusqlite::Connection::open(&path).unwrap();
    db.execute_batch(TABLE).unwrap();
    let cells = bytes.split(|&byte| byte == b'\'').skip(1).step_by(2);
    let cells: Vec<_> =
        cells.map(|cell| cell.strip_prefix(b"x").map_or(ValueRef::Text(cell), ValueRef::Blob)).collect();
    for &row in cells.as_chunks::<3>().0 {
        db.execute("REPLACE INTO solutions VALUES (?, ?, ?)", row).unwrap();
    }
    drop(db);
    let open = || SqliteFile::new(&path, Access::Writable);
    salvage(&|| Box::new(open())).unwrap();

    let mut image = std::fs::read(&path).unwrap();
    for &[high, low, byte] in bytes.as_rchunks().1.iter().rev().take(4) {
        let at = usize::from(u16::from_be_bytes([high, low])) % image.len();
        image[at] = byte;
    }
    std::fs::write(&path, image).unwrap();
    let _ = (validate(&mut open()), prune(&mut open(), |_| true));
});

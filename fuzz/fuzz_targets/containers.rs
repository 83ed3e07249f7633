//! Walks through any bytes as a container, and reads the line tables of the code that it finds. The input is also taken
//! as a list of changes to one whole file of each kind, since few random files get past a header.

#![no_main]

use std::sync::LazyLock;

use gpu_formats::containers::testing::{self as write, Compression};
use gpu_formats::containers::{Found, MAX_DEPTH, Members, Region};
use gpu_formats::source_lines::{Address, in_assembly, in_code_object};

static WHOLE: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let text = ".file 1 \"src\" \"k.hip\"\nk:\n.loc 1 7 3\ns_nop 0\n.loc 1 8\ns_endpgm\n";
    let code = write::code_object(text, "gfx950");
    let bundle = write::bundle(&[("gfx950", &code)]);
    // Without a hash, damage to the stream reaches the table inside.
    let packed = |version, method, hash: std::ops::Range<usize>| {
        let mut bytes = write::compressed(&bundle, version, method);
        bytes[hash].fill(0);
        bytes
    };
    let [zlib, zstd] = [packed(1, Compression::Zlib, 12..20), packed(3, Compression::Zstd, 24..32)];
    let binary = write::offload_binary("gfx950", &code[..64]);
    let host = write::host_object(&[(".hip_fatbin", &write::row(&[&zlib, &zstd], 8)), (".llvm.offloading", &binary)]);
    let archive = write::archive(&[("k.o", &host), ("k.co", &code[..64])]);
    let wheel = write::wheel(&[("k.a", &archive), ("k.hsaco", &code[..64]), ("k.json", b"{}")]);
    vec![code, bundle, zlib, zstd, binary, host, archive, wheel]
});

fn walk(bytes: Vec<u8>) {
    for member in Members::new(Region::of_bytes(bytes)) {
        assert!(member.place.len() <= MAX_DEPTH + 1);
        if let Ok(Found::Code(code)) = member.found {
            let (length, bytes) = (code.region.len(), code.region.into_bytes().unwrap());
            assert!(bytes.len() as u64 == length && bytes.starts_with(b"\x7fELF"));
            let addresses: Vec<_> = (0..32).map(|step| Address { section: None, address: step << 8 }).collect();
            assert!(in_code_object(&bytes, &addresses).map_or(true, |found| found.len() == addresses.len()));
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    walk(input.to_vec());
    in_assembly(&String::from_utf8_lossy(input), &[1, 2, 3, 9]);
    if let Some((&which, changes)) = input.split_first() {
        let mut changed = WHOLE[usize::from(which) % WHOLE.len()].clone();
        let length = changed.len();
        for &[low, high, byte] in changes.as_chunks().0.iter().take(32) {
            changed[usize::from(u16::from_le_bytes([low, high])) % length] = byte;
        }
        walk(changed);
    }
});

//! Writers of each container, for tests and fuzzing.

use std::io::{Cursor, Write};

use gpu_amdgpu::object::link;
use gpu_targets::Target;
use md5::{Digest, Md5};
use zip::write::SimpleFileOptions;

use super::kind::{BUNDLE_MAGIC, COMPRESSED_BUNDLE_MAGIC, OFFLOAD_BINARY_MAGIC};
use crate::assembler::assemble;

/// Files, or a bundle's entries, each with its name.
pub type Files<'a> = &'a [(&'a str, &'a [u8])];

/// The linked code object of the assembly `text` for the target id `target`. No wait is added.
pub fn code_object(text: &str, target: &str) -> Vec<u8> {
    let assembled = assemble(text, Target::find(target, None).unwrap()).unwrap();
    link(assembled.target, assembled.version, vec![assembled.relocatable]).unwrap()
}

fn words(numbers: impl IntoIterator<Item = usize>) -> impl Iterator<Item = u8> {
    numbers.into_iter().flat_map(|number| (number as u64).to_le_bytes())
}

/// An offload bundle with the host's empty entry, and then one for each target id of `entries`. It has no
/// padding, unlike [`write_bundle`](super::write_bundle)'s, so that a change to any byte of it matters.
pub fn bundle(entries: Files<'_>) -> Vec<u8> {
    let devices = entries.iter().map(|&(target, code)| (format!("hipv4-amdgcn-amd-amdhsa--{target}"), code));
    let entries: Vec<_> = [("host-x86_64-unknown-linux-gnu-".to_owned(), &[][..])].into_iter().chain(devices).collect();
    let mut bytes: Vec<u8> = BUNDLE_MAGIC.iter().copied().chain(words([entries.len()])).collect();
    let mut offset = bytes.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    for (id, code) in &entries {
        bytes.extend(words([offset, code.len(), id.len()]).chain(id.bytes()));
        offset += code.len();
    }
    entries.iter().for_each(|(_, code)| bytes.extend_from_slice(code));
    bytes
}

/// How a bundle is compressed.
#[derive(Clone, Copy, Debug)]
pub enum Compression {
    /// With zlib.
    Zlib,
    /// With zstd.
    Zstd,
}

/// `bundle` compressed, behind a header of `version`.
pub fn compressed(bundle: &[u8], version: u16, compression: Compression) -> Vec<u8> {
    let stream = match compression {
        Compression::Zlib => {
            let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(bundle).unwrap();
            encoder.finish().unwrap()
        }
        Compression::Zstd => ruzstd::encoding::compress_to_vec(bundle, ruzstd::encoding::CompressionLevel::Fastest),
    };
    let sizes: Vec<u8> = match version {
        1 => (bundle.len() as u32).to_le_bytes().into(),
        2 => [24 + stream.len(), bundle.len()].into_iter().flat_map(|size| (size as u32).to_le_bytes()).collect(),
        _ => words([32 + stream.len(), bundle.len()]).collect(),
    };
    let (version, method) = (version.to_le_bytes(), (compression as u16).to_le_bytes());
    [COMPRESSED_BUNDLE_MAGIC, &version, &method, &sizes, &Md5::digest(bundle)[..8], &stream].concat()
}

/// An offload binary that holds `image`, which is for `target`.
pub fn offload_binary(target: &str, image: &[u8]) -> Vec<u8> {
    const ENTRY: usize = 32;
    const PAIRS: usize = ENTRY + 40;
    const STRINGS: usize = PAIRS + 16;
    let strings = format!("arch\0{target}\0");
    let start = STRINGS + strings.len();
    let header = words([start + image.len(), ENTRY, 40]);
    let entry = words([0, PAIRS, 1, start, image.len()]);
    let tables: Vec<u8> = header.chain(entry).chain(words([STRINGS, STRINGS + 5])).collect();
    [OFFLOAD_BINARY_MAGIC, &1u32.to_le_bytes(), &tables, strings.as_bytes(), image].concat()
}

/// `bundles` as a linker joins them, each at a multiple of `align`.
pub fn row(bundles: &[&[u8]], align: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    for bundle in bundles {
        bytes.resize(bytes.len().next_multiple_of(align), 0);
        bytes.extend_from_slice(bundle);
    }
    bytes
}

/// An object for x86-64 with these sections.
pub fn host_object(sections: Files<'_>) -> Vec<u8> {
    const PROGBITS: usize = 1;
    const STRTAB: usize = 3;
    let names: String = ["\0"].into_iter().chain(sections.iter().flat_map(|&(name, _)| [name, "\0"])).collect();
    let (mut body, mut table, mut name) = (Vec::new(), vec![0; 64], 1);
    let mut add = |name: usize, kind: usize, content: &[u8]| {
        table.extend(words([kind << 32 | name, 0, 0, 64 + body.len(), content.len(), 0, 1, 0]));
        body.extend_from_slice(content);
        body.resize(body.len().next_multiple_of(8), 0);
    };
    for (own_name, content) in sections {
        add(name, PROGBITS, content);
        name += own_name.len() + 1;
    }
    add(0, STRTAB, names.as_bytes());
    let counts = [64, 0, 0, 64, sections.len() as u16 + 2, sections.len() as u16 + 1].map(u16::to_le_bytes);
    let offsets: Vec<u8> = words([0, 0, 64 + body.len()]).collect();
    let identity = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x01\0\x3e\0\x01\0\0\0";
    [&identity[..], &offsets, &[0; 4], counts.as_flattened(), &body, &table].concat()
}

/// An archive of files with short names.
pub fn archive(members: Files<'_>) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, content) in members {
        let (name, size) = (format!("{name}/"), content.len());
        bytes.extend(format!("{name:16}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n", 0, 644).bytes());
        bytes.extend_from_slice(content);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

/// A zip file with deflated members.
pub fn wheel(members: Files<'_>) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Deflated);
    for (name, content) in members {
        writer.start_file(*name, options.compression_level(Some(1))).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

//! The sections of a host's object, library or program that hold GPU code.

use object::LittleEndian as LE;
use object::elf::{ELFMAG, FileHeader64};
use object::read::ReadCache;
use object::read::elf::{FileHeader, SectionHeader};

use super::child::{Child, Container, Content};
use super::kind::BUNDLE_MAGIC;
use super::limits::Budget;
use super::{Error, Region, bundle};

/// HIP keeps bundles in the first. OpenMP, and HIP before it is linked by the newer driver, use the second.
const OFFLOAD_SECTIONS: [&[u8]; 2] = [b".hip_fatbin", b".llvm.offloading"];

/// The longest name of a section that is looked at.
const MAX_NAME_BYTES: usize = 256;

/// The largest table of sections, and of their names.
const MAX_TABLE_BYTES: u64 = 256 << 20;

pub(super) fn open(region: &Region, budget: &mut Budget) -> Result<Box<dyn Container>, Error> {
    // ROCm runs only on 64-bit hosts that are little-endian.
    if matches!(region.bytes_at(ELFMAG.len() as u64, 2)?[..], [1, _] | [_, 2]) {
        return Ok(Box::new(Vec::new().into_iter()));
    }
    let file = ReadCache::new(region.reader_at(0));
    let header = FileHeader64::<LE>::parse(&file)?;
    let mut admit = |bytes: u64| match bytes {
        0..=MAX_TABLE_BYTES => budget.charge(bytes),
        _ => Err(Error::Damaged(format!("its table of sections has {bytes} bytes"))),
    };
    admit(u64::from(header.e_shentsize(LE)).saturating_mul(header.shnum(LE, &file)? as u64))?;
    let sections = header.section_headers(LE, &file)?;
    let mut children = Vec::new();
    if !sections.is_empty() {
        // One read of all the names is far quicker than one for each of a C++ object's thousands of sections.
        let names = sections.get(header.shstrndx(LE, &file)? as usize).and_then(|names| names.file_range(LE));
        let (offset, size) = names.ok_or_else(|| Error::damaged("its sections have no names"))?;
        admit(size)?;
        let names = region.part(offset, size)?.into_bytes()?;
        for section in sections {
            let name = names.get(section.sh_name(LE) as usize..).unwrap_or_default();
            let name = name[..name.len().min(MAX_NAME_BYTES)].split(|&byte| byte == 0).next().unwrap_or_default();
            let bytes = || section.file_range(LE).map(|(offset, size)| region.part(offset, size));
            if OFFLOAD_SECTIONS.contains(&name) {
                let content = match bytes() {
                    Some(bytes) => bytes.map(Content::Offload),
                    None => Ok(Content::Unread("the content of this section is kept in another file")),
                };
                children.push(Child::named(String::from_utf8_lossy(name), content));
            } else if let Some(id) = name.strip_prefix(BUNDLE_MAGIC) {
                // With `-fgpu-rdc`, an object has a section for each entry.
                children.extend(bytes().and_then(|bytes| bundle::entry(&String::from_utf8_lossy(id), bytes)));
            }
        }
    }
    Ok(Box::new(children.into_iter()))
}

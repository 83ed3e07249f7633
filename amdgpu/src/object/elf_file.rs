//! What both readers need of an ELF file: its header, its tables and its metadata.

use std::borrow::Cow;

use gpu_targets::Target;
use gpu_targets::amd::{Settings, processor_name};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, SymbolTable};

use super::metadata::{self, NOTE_NAME, NOTE_TYPE};
use super::{Map, MetadataError, SectionKind, Value, Version, identity};

/// `R_AMDGPU_RELATIVE64`: the loader adds the address at which it loaded the code object to the addend.
pub(super) const RELATIVE64: u32 = 13;

/// Why a file cannot be read as a code object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// It does not start as an ELF file does.
    #[error("this is not an ELF file")]
    NotElf,
    /// It is an ELF file for another machine.
    #[error("this ELF file is not for an AMD GPU")]
    OtherMachine,
    /// It is for one of AMD's processors that is not among the targets.
    #[error("this code object is for {0}, which is not supported")]
    Processor(String),
    /// A table or an offset in it is wrong.
    #[error("this code object is damaged: {0}")]
    Damaged(String),
    /// It has something that is not read.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// Its metadata cannot be used.
    #[error(transparent)]
    Metadata(#[from] MetadataError),
}

impl From<object::Error> for ReadError {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

pub(super) type Symbols<'a> = SymbolTable<'a, FileHeader64<LE>>;

#[derive(Debug)]
pub(super) struct ElfFile<'a> {
    pub bytes: &'a [u8],
    pub header: &'a FileHeader64<LE>,
    pub sections: SectionTable<'a, FileHeader64<LE>>,
    /// At the processor's default wavefront size.
    pub target: &'static Target,
    /// Nothing for a version before 4, and for a file that is not for the HSA runtime.
    pub version: Option<Version>,
}

impl<'a> ElfFile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ReadError> {
        if !bytes.starts_with(&elf::ELFMAG) {
            return Err(ReadError::NotElf);
        }
        if bytes.get(18..20).is_some_and(|machine| machine != elf::EM_AMDGPU.0.to_le_bytes()) {
            return Err(ReadError::OtherMachine);
        }
        let header = FileHeader64::<LE>::parse(bytes)?;
        let flags = header.e_flags(LE).0;
        let unknown = || ReadError::Processor(format!("the processor with the number {:#x}", flags as u8));
        let name = processor_name(flags as u8).ok_or_else(unknown)?;
        let target = Target::find(name, None).map_err(|_| ReadError::Processor(name.to_owned()))?;
        let is_hsa = header.e_ident.os_abi.0 == identity::OS_ABI;
        let version = Version::numbered(i64::from(header.e_ident.abi_version) + 2).filter(|_| is_hsa);
        let target = target.with_settings(version.map_or(Settings::DEFAULT, |_| identity::settings(flags)));
        let sections = header.sections(LE, bytes)?;
        // Sections that overlap would make the work grow faster than the file.
        let mut sizes = sections.iter().filter_map(|section| section.file_range(LE)).map(|(_, size)| size);
        if sizes.try_fold(0u64, u64::checked_add).is_none_or(|total| total > bytes.len() as u64) {
            return Err(ReadError::Damaged("its sections are larger than the file".into()));
        }
        Ok(Self { bytes, header, sections, target, version })
    }

    /// Adds the length of `name` to `spent`, and fails once that is 256 times the file's size. Names may overlap in a
    /// string table, so without a limit a small file could take quadratic time and memory to read.
    pub fn charge(&self, spent: &mut usize, name: &str) -> Result<(), ReadError> {
        *spent += name.len();
        let is_modest = *spent / 256 <= self.bytes.len();
        if is_modest { Ok(()) } else { Err(ReadError::Damaged("its names are far longer than the file".into())) }
    }

    pub fn is_relocatable(&self) -> bool {
        self.header.e_type(LE) == elf::ET_REL
    }

    pub fn section_name(&self, section: &SectionHeader64<LE>) -> Result<Cow<'a, str>, ReadError> {
        Ok(String::from_utf8_lossy(self.sections.section_name(LE, section)?))
    }

    /// The metadata of all notes, merged. `ld.lld` leaves one note for each of its inputs.
    pub fn metadata(&self) -> Result<Option<Map>, ReadError> {
        let mut merged = None;
        for section in self.sections.iter() {
            for note in section.notes(LE, self.bytes)?.into_iter().flatten() {
                let note = note?;
                if (note.name(), note.n_type(LE).0) == (NOTE_NAME, NOTE_TYPE) {
                    let Value::Map(map) = Value::from_message_pack(note.desc())? else {
                        return Err(MetadataError::Damaged.into());
                    };
                    metadata::merge(merged.get_or_insert_default(), map)?;
                }
            }
        }
        Ok(merged)
    }
}

pub(super) fn symbol_name<'a>(symbols: &Symbols<'a>, symbol: &Sym64<LE>) -> Result<Cow<'a, str>, ReadError> {
    Ok(String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?))
}

pub(super) fn section_kind(section: &SectionHeader64<LE>) -> SectionKind {
    let has = |flag: elf::SectionFlags| section.sh_flags(LE).0 & flag.0 != 0;
    match section.sh_type(LE) {
        _ if !has(elf::SHF_ALLOC) => SectionKind::Unloaded,
        elf::SHT_NOBITS => SectionKind::Zeroed,
        _ if has(elf::SHF_EXECINSTR) => SectionKind::Code,
        _ if has(elf::SHF_WRITE) => SectionKind::Writable,
        _ => SectionKind::ReadOnly,
    }
}

//! The sections, symbols and relocations of a zebin.

use std::borrow::Cow;
use std::ops::Range;

use object::read::elf::{FileHeader, NoteIterator, SectionHeader};
use object::{LittleEndian, elf, pod};

use super::{Error, Relocation};

type Header = elf::FileHeader64<LittleEndian>;
type Symbol = elf::Sym64<LittleEndian>;
/// A symbol with its name.
type Named<'n> = (&'n [u8], Symbol);
type Rel = elf::Rel64<LittleEndian>;

const LE: LittleEndian = LittleEndian;

const EM_INTELGT: u16 = 205;
/// The type of a section that the runtime has no use for.
const SHT_ZEBIN_MISC: u32 = 0xff00_0014;
const R_SYM_ADDR_32: u64 = 2;
const R_SYM_ADDR_32_HI: u64 = 3;
/// Where an instruction that is not compacted has its 32-bit immediate.
const IMMEDIATE_OFFSET: usize = 12;

pub(super) fn is_for_intel_gpu(bytes: &[u8]) -> bool {
    Header::parse(bytes).is_ok_and(|header| header.e_machine.get(LE).0 == EM_INTELGT)
}

#[derive(Clone, Debug)]
struct Section<'b> {
    name: String,
    header: elf::SectionHeader64<LittleEndian>,
    contents: Cow<'b, [u8]>,
}

/// An ELF file whose sections keep their numbers.
#[derive(Clone, Debug)]
pub(super) struct Elf<'b> {
    header: Header,
    sections: Vec<Section<'b>>,
}

fn malformed(error: object::Error) -> Error {
    format!("this ELF file is damaged: {error}").into()
}

impl<'b> Elf<'b> {
    pub fn read(bytes: &'b [u8]) -> Result<Self, Error> {
        if !is_for_intel_gpu(bytes) {
            return Err("this is no zebin; make it with `ocloc compile -device acm-g10 --format zebin`".into());
        }
        let header = *Header::parse(bytes).map_err(malformed)?;
        let table = header.sections(LE, bytes).map_err(malformed)?;
        let section = |header: &elf::SectionHeader64<_>| {
            let name = String::from_utf8_lossy(table.section_name(LE, header)?).into_owned();
            Ok(Section { name, header: *header, contents: header.data(LE, bytes)?.into() })
        };
        let sections: Vec<_> = table.iter().map(section).collect::<Result<_, _>>().map_err(malformed)?;
        let total: usize = sections.iter().map(|section| section.contents.len()).sum();
        if total > bytes.len() || sections.len() >= 0xfe00 || usize::from(header.e_shstrndx.get(LE).0) >= sections.len()
        {
            return Err("this ELF file is damaged: its sections overlap, or are too many".into());
        }
        Ok(Self { header, sections })
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.sections.iter().position(|section| section.name == name)
    }

    pub fn contents(&self, name: &str) -> Option<&[u8]> {
        Some(&self.sections[self.find(name)?].contents)
    }

    /// Replaces the contents of the section `name`. One that is not there is added, as of no use to the runtime.
    pub fn set_contents(&mut self, name: &str, contents: Vec<u8>) {
        let index = self.find(name).unwrap_or_else(|| self.add_section(name, SHT_ZEBIN_MISC));
        self.sections[index].contents = contents.into();
    }

    fn add_section(&mut self, name: &str, kind: u32) -> usize {
        let mut header = self.sections[0].header;
        let names = self.sections[usize::from(self.header.e_shstrndx.get(LE).0)].contents.to_mut();
        header.sh_name.set(LE, names.len() as u32);
        header.sh_type.set(LE, elf::SectionType(kind));
        names.extend(name.bytes().chain([0]));
        self.sections.push(Section { name: name.to_owned(), header, contents: Cow::default() });
        self.sections.len() - 1
    }

    /// The word in the note of type `kind`, which says what hardware the program is for.
    pub fn compatibility_note(&self, kind: u32) -> Option<u32> {
        let notes = NoteIterator::<Header>::new(LE, 4, self.contents(".note.intelgt.compat")?).ok()?;
        let note = notes.map_while(Result::ok).find(|note| note.n_type(LE).0 == kind)?;
        Some(u32::from_le_bytes(*note.desc().first_chunk()?))
    }

    /// The section of the symbols, and each symbol with its name.
    fn symbols(&self) -> Result<(usize, Vec<Named<'_>>), Error> {
        let index = self.find(".symtab").ok_or("the program has no symbols")?;
        let table = &self.sections[index];
        let names = self.sections.get(table.header.sh_link(LE) as usize).map_or(&[][..], |names| &names.contents);
        let name = |symbol: &Symbol| names.get(symbol.st_name.get(LE) as usize..)?.split(|&byte| byte == 0).next();
        let symbols = pod::slice_from_all_bytes::<Symbol>(&table.contents).ok();
        let named = symbols.and_then(|symbols| symbols.iter().map(|symbol| Some((name(symbol)?, *symbol))).collect());
        Ok((index, named.ok_or("the program's symbols are damaged")?))
    }

    fn text(&self, kernel: &str) -> Result<usize, Error> {
        self.find(&text_section(kernel)).ok_or_else(|| format!("there is no section .text.{kernel}").into())
    }

    /// Where the code of `kernel` lies in its section, from the end of the prologue to the padding.
    pub fn body(&self, kernel: &str) -> Result<Range<usize>, Error> {
        let (text, (_, symbols)) = (self.text(kernel)?, self.symbols()?);
        let find = |wanted: &str| {
            let is_wanted = |(name, symbol): &&Named| *name == wanted.as_bytes() && is_in(symbol, text);
            symbols.iter().find(is_wanted).map(|(_, symbol)| symbol)
        };
        let end = find(kernel).ok_or_else(|| format!("there is no symbol {kernel}"))?.st_size.get(LE) as usize;
        let start = find("_entry").map_or(0, |entry| entry.st_value.get(LE) as usize);
        if start <= end { Ok(start..end) } else { Err(format!("the symbols of {kernel} are damaged").into()) }
    }

    /// Gives `kernel` the section `text`, in which the code after the prologue is `body`.
    pub fn set_code(
        &mut self,
        kernel: &str,
        text: Vec<u8>,
        body: Range<usize>,
        relocations: &[Relocation],
    ) -> Result<(), Error> {
        let (section, (table, symbols)) = (self.text(kernel)?, self.symbols()?);
        if self.find(&format!(".rela.text.{kernel}")).is_some() {
            return Err(format!("{kernel} has relocations with addends, which are not supported").into());
        }
        let name = format!(".rel.text.{kernel}");
        let old = pod::slice_from_all_bytes::<Rel>(self.contents(&name).unwrap_or(&[]));
        let mut rels = old.map_err(|()| format!("{name} is damaged"))?.to_vec();
        rels.retain(|rel| rel.r_offset.get(LE) < body.start as u64);
        for Relocation { instruction, symbol, is_high } in relocations {
            let number = symbols.iter().position(|(name, _)| *name == symbol.as_bytes());
            let number =
                number.ok_or_else(|| format!("{kernel} uses the variable {symbol}, which the program lacks"))?;
            let offset = body.start + *instruction as usize + IMMEDIATE_OFFSET;
            let info = (number as u64) << 32 | if *is_high { R_SYM_ADDR_32_HI } else { R_SYM_ADDR_32 };
            rels.push(Rel { r_offset: object::U64::new(LE, offset as u64), r_info: object::U64::new(LE, info) });
        }

        let mut resized = Vec::new();
        for (name, mut symbol) in symbols {
            match name {
                _ if !is_in(&symbol, section) => {}
                b"_entry" => symbol.st_size.set(LE, body.len() as u64),
                _ if name == kernel.as_bytes() => symbol.st_size.set(LE, body.end as u64),
                _ => {
                    return Err(format!(
                        "the code of {kernel} has the symbol {}, which would be lost",
                        name.escape_ascii()
                    )
                    .into());
                }
            }
            resized.push(symbol);
        }
        self.sections[table].contents = pod::bytes_of_slice(&resized).to_vec().into();
        self.sections[section].contents = text.into();
        if !rels.is_empty() || self.find(&name).is_some() {
            let index = self.find(&name).unwrap_or_else(|| self.add_section(&name, elf::SHT_REL.0));
            let Section { header, contents, .. } = &mut self.sections[index];
            header.sh_link.set(LE, table as u32);
            header.sh_info.set(LE, section as u32);
            header.sh_entsize.set(LE, size_of::<Rel>() as u64);
            *contents = pod::bytes_of_slice(&rels).to_vec().into();
        }
        Ok(())
    }

    /// The header, the contents of the sections in their order, and the table of sections.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut bytes, mut table) = (vec![0; size_of::<Header>()], Vec::new());
        for Section { header, contents, .. } in &self.sections {
            let mut header = *header;
            bytes.resize(bytes.len().next_multiple_of(8), 0);
            header.sh_offset.set(LE, bytes.len() as u64);
            if header.sh_type(LE) != elf::SHT_NOBITS {
                header.sh_size.set(LE, contents.len() as u64);
            }
            bytes.extend_from_slice(contents);
            table.push(header);
        }
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        let mut header = self.header;
        header.e_shoff.set(LE, bytes.len() as u64);
        header.e_shnum.set(LE, table.len() as u16);
        bytes[..size_of::<Header>()].copy_from_slice(pod::bytes_of(&header));
        bytes.extend_from_slice(pod::bytes_of_slice(&table));
        bytes
    }
}

fn is_in(symbol: &Symbol, section: usize) -> bool {
    usize::from(symbol.st_shndx.get(LE).0) == section
}

pub(super) fn text_section(kernel: &str) -> String {
    format!(".text.{kernel}")
}

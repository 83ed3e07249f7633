//! Source lines from the line tables of a code object.

use std::borrow::Cow;
use std::error::Error;

use gimli::{
    AttributeValue, ColumnType, DebugLineOffset, Dwarf, DwarfSections, EndianSlice, LineProgramHeader, LineRow,
};
use hashbrown::HashMap;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::SymbolIndex;
use object::read::elf::{CompressionHeader, FileHeader, Rela, SectionHeader, SectionTable, Sym};

use super::Location;
use crate::containers::unpack::{self, Method};

type Bytes<'a> = EndianSlice<'a, gimli::LittleEndian>;
type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// In an object that is not linked, every section starts at 0. Here each is given a start of its number times this.
const SECTION_SPACING: u64 = 1 << 32;

/// The most that a compressed section may unpack to, as a multiple of the size of the whole file.
const MAX_EXPANSION: u64 = 64;

/// The place of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Address<'a> {
    /// In an object that is not linked, the name of the section from whose start `address` counts.
    pub section: Option<&'a str>,
    /// The address.
    pub address: u64,
}

/// The source location of each of `addresses` in the code object `bytes`, which may be linked or not. For inlined code
/// it is the innermost one. The error says why debug information that is there cannot be read.
pub fn in_code_object(bytes: &[u8], addresses: &[Address<'_>]) -> Result<Vec<Option<Location>>> {
    let header = FileHeader64::<LE>::parse(bytes)?;
    let file = File { bytes, sections: header.sections(LE, bytes)?, is_linked: header.e_type(LE) != elf::ET_REL };
    let mut found = vec![None; addresses.len()];
    if file.sections.section_by_name(LE, b".debug_line").is_none() {
        return Ok(found);
    }
    let mut wanted: Vec<_> =
        file.resolve(addresses).into_iter().zip(0..).filter_map(|(at, n)| Some((at?, n))).collect();
    wanted.sort_unstable();

    let sections = DwarfSections::load(|id| file.debug_section(id))?;
    let dwarf = sections.borrow(|section| EndianSlice::new(section, gimli::LittleEndian));
    let folders = working_folders(&dwarf)?;
    // The tables are read in a row, since assembly with `.loc` has one that no unit refers to.
    let (mut offset, end) = (0, gimli::Section::reader(&dwarf.debug_line).len());
    while offset < end {
        let program = dwarf.debug_line.program(DebugLineOffset(offset), 8, folders.get(&offset).copied(), None)?;
        offset += program.header().unit_length() + usize::from(program.header().format().initial_length_size());
        let (mut rows, mut previous) = (program.rows(), None::<LineRow>);
        while let Some((header, &row)) = rows.next_row()? {
            if let Some(previous) = previous {
                let first = wanted.partition_point(|&(address, _)| address < previous.address());
                for &(_, index) in wanted[first..].iter().take_while(|&&(address, _)| address < row.address()) {
                    if found[index].is_none() {
                        found[index] = locate(&dwarf, header, &previous);
                    }
                }
            }
            // A linker moves the rows of a function that it has dropped to address 0, where a linked file has no code.
            let is_dropped = file.is_linked && previous.is_none() && row.address() == 0;
            previous = (!row.end_sequence() && !is_dropped).then_some(row);
            if is_dropped && !row.end_sequence() {
                while rows.next_row()?.is_some_and(|(_, row)| !row.end_sequence()) {}
            }
        }
    }
    Ok(found)
}

/// For the offset of each line table, the folder that the compiler ran in. Before DWARF 5 only the unit has it.
fn working_folders<'a>(dwarf: &Dwarf<Bytes<'a>>) -> Result<HashMap<usize, Bytes<'a>>> {
    let (mut folders, mut headers) = (HashMap::new(), dwarf.units());
    while let Some(header) = headers.next()? {
        if header.version() < 5 {
            let unit = dwarf.unit(header)?;
            folders.extend(unit.line_program.map(|program| program.header().offset().0).zip(unit.comp_dir));
        }
    }
    Ok(folders)
}

fn locate(dwarf: &Dwarf<Bytes<'_>>, header: &LineProgramHeader<Bytes<'_>>, row: &LineRow) -> Option<Location> {
    let text =
        |value: AttributeValue<Bytes<'_>>| Some(dwarf.attr_line_string(value).ok()?.to_string_lossy().into_owned());
    let file = row.file(header)?;
    let own_folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let folders = [header.directory(0), own_folder].into_iter().flatten().filter_map(text);
    let column = match row.column() {
        ColumnType::LeftEdge => 0,
        ColumnType::Column(column) => column.get(),
    };
    Location::new(folders.chain([text(file.path_name())?]), row.line()?.get(), column)
}

struct File<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a, FileHeader64<LE>>,
    is_linked: bool,
}

impl<'a> File<'a> {
    /// Each of `addresses` as the relocated line tables count. Nothing where several sections have its section's name.
    fn resolve(&self, addresses: &[Address<'_>]) -> Vec<Option<u64>> {
        let mut starts = HashMap::new();
        for (index, section) in self.sections.enumerate().filter(|_| !self.is_linked) {
            let name = self.sections.section_name(LE, section).unwrap_or_default();
            if section.sh_size(LE) > 0 {
                starts.entry(name).and_modify(|start| *start = None).or_insert(Some(index.0 as u64 * SECTION_SPACING));
            }
        }
        let resolve = |&Address { section, address }: &Address<'_>| match self.is_linked {
            true => Some(address),
            false => (*starts.get(section.unwrap_or(".text").as_bytes())?)?.checked_add(address),
        };
        addresses.iter().map(resolve).collect()
    }

    /// The content of a section, unpacked and relocated. It is empty if it is missing, or says nothing about lines.
    fn debug_section(&self, id: gimli::SectionId) -> Result<Cow<'a, [u8]>> {
        use gimli::SectionId::*;
        let is_needed = matches!(id, DebugLine | DebugLineStr | DebugStr | DebugStrOffsets | DebugInfo | DebugAbbrev);
        let Some((index, section)) = self.sections.section_by_name(LE, id.name().as_bytes()).filter(|_| is_needed)
        else {
            return Ok(Cow::Borrowed(&[]));
        };
        let mut content = Cow::Borrowed(section.data(LE, self.bytes)?);
        if let Some((header, ..)) = section.compression(LE, self.bytes)? {
            let method = match header.ch_type(LE) {
                elf::ELFCOMPRESS_ZLIB => Method::Zlib,
                elf::ELFCOMPRESS_ZSTD => Method::Zstd,
                _ => return Err(format!("{} is compressed with neither zlib nor zstd", id.name()).into()),
            };
            if header.ch_size(LE) / MAX_EXPANSION > self.bytes.len() as u64 {
                return Err(format!("{} unpacks to over {MAX_EXPANSION} times the size of the file", id.name()).into());
            }
            let packed = content.get(size_of_val(header)..).unwrap_or_default();
            let unpacked = unpack::take(&mut unpack::decoder(method, packed)?, header.ch_size(LE))?;
            content = unpacked.into();
        }
        let is_for_it = |table: &&_| SectionHeader::sh_type(*table, LE) == elf::SHT_RELA;
        let table = self.sections.iter().filter(is_for_it).find(|table| table.info_link(LE) == index);
        if let Some((entries, link)) =
            table.filter(|_| !self.is_linked).map_or(Ok(None), |it| it.rela(LE, self.bytes))?
        {
            let symbols = self.sections.symbol_table_by_index(LE, self.bytes, link)?;
            for entry in entries {
                let width = match entry.r_type(LE, false).0 {
                    R_AMDGPU_ABS64 => 8,
                    R_AMDGPU_ABS32 => 4,
                    _ => continue,
                };
                let symbol_index = SymbolIndex(entry.r_sym(LE, false) as usize);
                let symbol = symbols.symbol(symbol_index)?;
                // An offset into another debug section counts from that section's own start.
                let start = match symbols.symbol_section(LE, symbol, symbol_index)? {
                    Some(home) if self.sections.section(home)?.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0 => {
                        home.0 as u64 * SECTION_SPACING
                    }
                    _ => 0,
                };
                let value = start.wrapping_add(symbol.st_value(LE)).wrapping_add_signed(entry.r_addend(LE));
                let place = content.to_mut().get_mut(entry.r_offset(LE) as usize..).and_then(|it| it.get_mut(..width));
                place.ok_or("a relocation lies outside its section")?.copy_from_slice(&value.to_le_bytes()[..width]);
            }
        }
        Ok(content)
    }
}

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;

//! The code of a code object, decoded one function at a time.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use gpu_amdgpu::object::{self, ObjectFile, SectionKind, SymbolKind};
use gpu_isa::{Isa, Operand};
use gpu_targets::Target;

use super::assembly::Assembly;
use super::descriptors::at_wave_size;
use super::flow::Stray;
use super::image::Image;
use super::listing::{Declared, Kernel, Label, Listing, Statement};
use super::{Obstacle, ReadError, decode};

/// How often a part is decoded again because data has put the decoder out of step. A round finds all places where that
/// happened, unless one of them hid a branch.
const MOST_ROUNDS: usize = 8;
/// A batch ends with the function that brings it to this many bytes.
const BATCH_BYTES: u64 = 1 << 18;

/// A code object, linked or not, with or without symbols.
///
/// ```
/// use gpu_amdgpu::object::link;
/// use gpu_formats::{asm::Object, assembler::assemble};
///
/// let assembled = assemble("k:\n ds_read_b32 v1, v0\n v_not_b32 v2, v1\n s_endpgm", &gpu_targets::GFX950)?;
/// let bytes = link(assembled.target, assembled.version, vec![assembled.relocatable])?;
///
/// let object = Object::parse(&bytes)?;
/// let mut faulty = Vec::new();
/// object.visit(&object.whole(), object.file().target(), |part| {
///     for function in part.functions() {
///         let findings = gpu_waitcnt::check(function.target(), &function)?;
///         faulty.extend(findings.iter().map(|finding| function.text(finding.inst)));
///     }
///     Ok::<(), Box<dyn std::error::Error>>(())
/// })?;
/// assert_eq!(faulty, ["v_not_b32_e32 v2, v1"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Object<'o> {
    bytes: &'o [u8],
    image: Image<'o>,
}

/// Some of the code of an [`Object`].
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// Each runs from one function's symbol to the next.
    stretches: Vec<Range<u64>>,
    is_one_part: bool,
}

/// The lists of one part, which the next part uses again.
#[derive(Default)]
struct Buffers {
    statements: Vec<Statement>,
    operands: Vec<Operand>,
    extents: Vec<Range<u64>>,
}

impl<'o> Object<'o> {
    /// Reads the symbols, the descriptors and the relocations, and decodes nothing yet.
    pub fn parse(bytes: &'o [u8]) -> Result<Self, object::ReadError> {
        if u32::try_from(bytes.len()).is_err() {
            return Err(object::ReadError::Unsupported("a code object of 4 GiB or more".to_owned()));
        }
        Ok(Self { bytes, image: Image::new(ObjectFile::parse(bytes)?)? })
    }

    /// The file.
    pub fn file(&self) -> &ObjectFile<'o> {
        &self.image.file
    }

    /// All the code, in batches that can be visited in any order and on any thread. Each function's symbol starts a
    /// part, so the memory needed is that for the largest function.
    pub fn batches(&self) -> Vec<Batch> {
        let (mut batches, mut bytes) = (vec![Batch::default()], 0);
        for stretch in self.stretches() {
            if bytes >= BATCH_BYTES {
                batches.push(Batch::default());
                bytes = 0;
            }
            bytes += stretch.end - stretch.start;
            batches.last_mut().into_iter().for_each(|batch| batch.stretches.push(stretch.clone()));
        }
        batches
    }

    /// All the code as one part.
    pub fn whole(&self) -> Batch {
        Batch { stretches: self.stretches(), is_one_part: true }
    }

    /// Decodes `batch` for `target`, and shows each part to `work`. A kernel is decoded at the wavefront size of its
    /// descriptor.
    ///
    /// Returns false as soon as one part turns out to branch into another. Drop the results of all batches then, and
    /// visit the [whole](Self::whole).
    pub fn visit<E: From<ReadError>>(
        &self,
        batch: &Batch,
        target: &'static Target,
        mut work: impl FnMut(&Assembly<'_>) -> Result<(), E>,
    ) -> Result<bool, E> {
        let mut buffers = Buffers::default();
        for stretches in batch.stretches.chunks(if batch.is_one_part { usize::MAX } else { 1 }) {
            let part = self.part(stretches, target, buffers)?;
            if !batch.is_one_part && part.strays.contains(&Stray::Elsewhere) {
                return Ok(false);
            }
            work(&part)?;
            buffers = Buffers::of(part);
        }
        Ok(true)
    }

    /// The addresses of code, cut at each function's symbol.
    fn stretches(&self) -> Vec<Range<u64>> {
        let (functions, mut stretches) = (self.file().functions(), Vec::<Range<u64>>::new());
        for section in self.file().sections().iter().filter(|section| section.kind == SectionKind::Code) {
            let whole = section.address..section.address + section.bytes.len() as u64;
            if stretches.last().is_some_and(|last| last.end > whole.start) {
                continue;
            }
            let starts = within(functions, &whole, |function| function.address).iter().map(|function| function.address);
            let cuts: Vec<_> = [whole.start].into_iter().chain(starts).chain([whole.end]).collect();
            stretches.extend(cuts.windows(2).map(|pair| pair[0]..pair[1]).filter(|stretch| !stretch.is_empty()));
        }
        stretches
    }

    fn part(
        &self,
        stretches: &[Range<u64>],
        target: &'static Target,
        mut buffers: Buffers,
    ) -> Result<Assembly<'_>, ReadError> {
        let (mut starts, mut rounds_left) = (BTreeSet::new(), MOST_ROUNDS);
        loop {
            let Buffers { statements, operands, mut extents } = buffers;
            let mut listing = Listing::new(target)?;
            (listing.code, listing.image) = (Cow::Borrowed(self.bytes), Some(&self.image));
            (listing.statements, listing.operands) = (statements, operands);
            stretches.iter().for_each(|stretch| self.list(stretch, &starts, &mut listing, &mut extents));
            listing.extents = extents.into();
            let part = Assembly::analyse(listing, false, rounds_left > 0)?;
            let misaligned = part.strays.iter().filter_map(|stray| match *stray {
                Stray::Misaligned(address) => Some(address),
                Stray::Elsewhere => None,
            });
            if rounds_left == 0 || misaligned.clone().next().is_none() {
                return Ok(part);
            }
            starts.extend(misaligned.filter(|address| address % 4 == 0));
            (buffers, rounds_left) = (Buffers::of(part), rounds_left - 1);
        }
    }

    /// Adds the labels and the statements of `stretch` to `listing`. A statement starts at each symbol, and at each of
    /// `starts`.
    fn list<'s>(
        &'s self,
        stretch: &Range<u64>,
        starts: &BTreeSet<u64>,
        listing: &mut Listing<'s>,
        extents: &mut Vec<Range<u64>>,
    ) {
        let bytes = self.file().bytes_at(stretch.start).unwrap_or_default();
        let Some(bytes) = bytes.get(..(stretch.end - stretch.start) as usize) else { return };
        let origin = bytes.as_ptr().addr() - self.bytes.as_ptr().addr();
        let (offset, address) = (
            |address: u64| origin + (address - stretch.start) as usize,
            |offset: u32| stretch.start + (offset as usize - origin) as u64,
        );
        listing.breaks.push(listing.statements.len());
        listing.statements.reserve(bytes.len() / 5);
        listing.operands.reserve(bytes.len());
        extents.reserve(bytes.len() / 5);
        let target = self.declare(stretch, listing);
        let isa = Isa::of(target).unwrap_or(listing.isa);

        let mut symbols = within(self.file().symbols(), stretch, |symbol| symbol.address).iter().peekable();
        let mut at = stretch.start;
        while at < stretch.end {
            let mut data_end = at;
            while let Some(symbol) = symbols.next_if(|symbol| symbol.address <= at) {
                let label = Label { name: &symbol.name, statement: listing.statements.len(), declared: None };
                match symbol.kind {
                    SymbolKind::Object => data_end = data_end.max(symbol.address.saturating_add(symbol.size.max(1))),
                    _ => listing.labels.extend((symbol.address == at && !symbol.name.is_empty()).then_some(label)),
                }
            }
            let next = [symbols.peek().map(|symbol| symbol.address), starts.range(at + 1..).next().copied()];
            let mut end = next.into_iter().flatten().fold(stretch.end, u64::min);
            if data_end > at {
                // A symbol for data that states no size reaches to the next symbol.
                end = if data_end == at + 1 { end } else { stretch.end.min(data_end) };
                let mut statement = Statement::new(0..0, Err(Obstacle::Data));
                statement.encoding = offset(at) as u32..offset(end) as u32;
                listing.statements.push(statement);
                extents.push(at..end);
            } else {
                let lists = (&mut listing.statements, &mut listing.operands);
                decode::sweep(isa, self.bytes, offset(at)..offset(end), lists, |statement| {
                    extents.push(address(statement.encoding.start)..address(statement.encoding.end));
                });
            }
            at = end;
        }
    }

    /// Adds the label of the function that `stretch` starts with, and returns the target that its code is for.
    fn declare<'s>(&'s self, stretch: &Range<u64>, listing: &mut Listing<'s>) -> &'static Target {
        let Some(function) = within(self.file().functions(), stretch, |function| function.address).first() else {
            return listing.target;
        };
        let mut label = Label { name: &function.name, statement: listing.statements.len(), declared: None };
        let target = function.descriptor.as_ref().map_or(listing.target, |it| at_wave_size(listing.target, it));
        label.declared = Some(function.descriptor.map_or(Declared::Function, |descriptor| {
            listing.kernels.push(Kernel { descriptor, target, knows_registers: true, knows_scratch: true });
            Declared::Kernel(Some(listing.kernels.len() as u32 - 1))
        }));
        listing.labels.push(label);
        target
    }
}

impl Buffers {
    fn of(part: Assembly<'_>) -> Self {
        let Listing { mut statements, mut operands, extents, .. } = part.listing;
        let mut extents = extents.into_inner().unwrap_or_default();
        statements.clear();
        operands.clear();
        extents.clear();
        Self { statements, operands, extents }
    }
}

/// The members of `list`, which is in the order of `address`, that lie in `range`.
fn within<'l, T>(list: &'l [T], range: &Range<u64>, address: impl Fn(&T) -> u64) -> &'l [T] {
    let [first, end] = [range.start, range.end].map(|bound| list.partition_point(|each| address(each) < bound));
    &list[first..end]
}

//! Kernel descriptors and LDS symbols, and the checks of each kernel's code and metadata against its descriptor.

use gpu_amdgpu::object::{
    Binding, DESCRIPTOR_SUFFIX, Descriptor, Directives, Map, SectionKind, SymbolKind, Value as Metadata, Visibility,
};
use gpu_isa::Bank;
use hashbrown::HashMap;

use super::cursor::Cursor;
use super::error::Problem;
use super::fixups::{Fixup, Usage};
use super::kernels::{Kernel, Need, Resource};
use super::state::Assembler;
use super::symbols::{Place, State};
use super::terms::{Binary, Expression, Term, Value};
use crate::asm::ReadError;

impl Assembler<'_> {
    /// `.amdhsa_kernel NAME`, and the lines up to `.end_amdhsa_kernel`.
    pub(super) fn kernel_directive(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        const END: &str = ".end_amdhsa_kernel";
        let (name, line) = (cursor.name()?.into_owned(), self.symbols.line);
        cursor.expect_end()?;
        let gap = self.sections.align(Descriptor::BYTES as u64);
        self.sections.fill(gap, &[0])?;
        let (code, place) = (self.symbols.named(&name), self.sections.here());
        let descriptor = self.symbols.define(&[&name, DESCRIPTOR_SUFFIX].concat(), State::Label(place))?;
        self.sections.bytes()?.extend([0; Descriptor::BYTES]);
        let distance = [Term::Symbol(code, None), Term::Symbol(descriptor, None), Term::Binary(Binary::Subtract)];
        let entry = Place { offset: place.offset + Descriptor::ENTRY_OFFSET as u64, ..place };
        self.defer(entry, Usage::Data(8), Expression::from_slice(&distance));

        let mut directives = Vec::new();
        while let Some(next) = self.next_line()? {
            let cursor = &mut Cursor::new(&next.code);
            let (start, directive) = (*cursor, cursor.word().to_ascii_lowercase());
            if directive == END {
                self.kernels.list.push(Kernel { name, line, code, descriptor, directives });
                return cursor.expect_end();
            }
            if !directive.starts_with(".amdhsa_") {
                return Err(start.expected(&format!("an `.amdhsa_` directive or `{END}`")));
            }
            directives.push((next.number, directive, self.expression(cursor)?));
            cursor.expect_end()?;
        }
        self.symbols.line = line;
        Err(Problem::Read(ReadError::Unterminated { line: line as usize, terminator: END }))
    }

    /// `.amdgpu_lds NAME, SIZE[, ALIGNMENT]`.
    pub(super) fn lds_directive(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let symbol = self.symbols.named(&cursor.name()?);
        cursor.expect(",")?;
        let size = self.count(cursor)?;
        let align = if cursor.eat(",") { self.alignment(cursor, false)? } else { 4 };
        self.kernels.lds.push((symbol, size, align));
        Ok(())
    }

    /// Gives each LDS symbol its offset. Those of size 0 stand for what is added at launch, and follow all others.
    pub(super) fn lay_out_lds(&mut self) -> Result<(), Problem> {
        let capacity = self.target.workgroups.map_or(0, |workgroups| workgroups.lds_bytes);
        let mut symbols = std::mem::take(&mut self.kernels.lds);
        symbols.sort_by_key(|&(_, size, _)| size == 0);
        let dynamic_align = symbols.iter().filter(|each| each.1 == 0).map(|each| each.2).fold(1, u64::max);
        let mut end = 0u64;
        for (symbol, size, align) in symbols {
            self.symbols.line = self.symbols[symbol].line;
            let offset = end.next_multiple_of(if size == 0 { dynamic_align } else { align });
            end = offset.saturating_add(size);
            if !matches!(self.symbols[symbol].state, State::Undefined) {
                return Err(format!("{} is defined twice", self.symbols.describe(symbol)).into());
            }
            if end > capacity.into() {
                return Err(format!("the LDS symbols need more than the {capacity} bytes that there are").into());
            }
            let entry = &mut self.symbols[symbol];
            (entry.state, entry.binding) = (State::Value(Value::number(offset as i64)), Some(Binding::Local));
            self.kernels.lds_ends.insert(symbol, end as u32);
        }
        Ok(())
    }

    pub(super) fn note_lds_use(&mut self, fixup: &Fixup) {
        for term in &fixup.terms {
            if let Term::Symbol(symbol, _) = term
                && let Some(&amount) = self.kernels.lds_ends.get(symbol)
            {
                self.kernels.needs.push(Need {
                    place: fixup.place,
                    line: fixup.line,
                    resource: Resource::LdsBytes,
                    amount,
                });
            }
        }
    }

    /// Writes each descriptor, and gives its symbol the binding and the visibility of its kernel.
    pub(super) fn write_descriptors(&mut self) -> Result<Vec<Descriptor>, Problem> {
        let mut descriptors = Vec::new();
        for index in 0..self.kernels.list.len() {
            let mut directives = Directives::new(self.target);
            for (line, name, terms) in std::mem::take(&mut self.kernels.list[index].directives) {
                self.symbols.line = line;
                directives.set(&name, self.number_of(&terms)?).map_err(|error| error.to_string())?;
            }
            let Kernel { line, code, descriptor: symbol, .. } = self.kernels.list[index];
            self.symbols.line = line;
            let descriptor = directives.finish().map_err(|error| error.to_string())?;
            let bytes = descriptor.to_bytes(self.target).map_err(|error| error.to_string())?;
            let place = self.symbols[symbol].place().expect("the descriptor's symbol is a label");
            self.sections.all[place.section].bytes.to_mut()[place.offset as usize..][..bytes.len()]
                .copy_from_slice(&bytes);

            let code = &mut self.symbols[code];
            let (binding, visibility) = (code.binding, code.visibility);
            // The descriptor holds the distance to the code, so the loader must not put other code in its place.
            code.visibility = visibility.max(Visibility::Protected);
            let entry = &mut self.symbols[symbol];
            (entry.binding, entry.visibility) = (entry.binding.or(binding), entry.visibility.max(visibility));
            (entry.kind, entry.size) = (SymbolKind::Object, bytes.len() as u64);
            descriptors.push(descriptor);
        }
        Ok(descriptors)
    }

    /// Checks that each kernel starts where the hardware can start it, and that its own instructions use only what its
    /// descriptor provides.
    pub(super) fn check_kernels(&mut self, descriptors: &[Descriptor]) -> Result<(), Problem> {
        let functions = self.symbols.entries.values().filter(|entry| entry.kind == SymbolKind::Function);
        let kernels = self.kernels.list.iter().map(|kernel| &self.symbols[kernel.code]);
        let mut starts: Vec<_> = functions.chain(kernels).filter_map(|entry| entry.place()).collect();
        starts.sort_unstable();
        self.kernels.needs.sort_by_key(|need| need.place);
        for (kernel, descriptor) in self.kernels.list.iter().zip(descriptors) {
            let (name, code) = (&kernel.name, &self.symbols[kernel.code]);
            let Some(start) = code.place() else { continue };
            let (size, section) = (code.size, &mut self.sections.all[start.section]);
            self.symbols.line = code.line;
            if section.kind != SectionKind::Code || start.offset >= section.size() {
                return Err(format!("the kernel `{name}` has no instructions in a section of code").into());
            }
            if !start.offset.is_multiple_of(Descriptor::ENTRY_ALIGN) {
                return Err(
                    format!("the kernel `{name}` must be aligned to 256 bytes; put `.p2align 8` before it").into()
                );
            }
            section.align = section.align.max(Descriptor::ENTRY_ALIGN);

            let next = starts.get(starts.partition_point(|&other| other <= start)).copied();
            let own_end =
                Place { offset: if size > 0 { start.offset.saturating_add(size) } else { u64::MAX }, ..start };
            let end = next.map_or(own_end, |next| next.min(own_end));
            let [first, last] = [start, end].map(|bound| self.kernels.needs.partition_point(|need| need.place < bound));
            if let Some((line, message)) = self.unmet_need(descriptor, &self.kernels.needs[first..last]) {
                self.symbols.line = line;
                return Err(format!("{message} of the kernel `{name}`").into());
            }
        }
        Ok(())
    }

    /// The first of `needs` that lies beyond what the hardware allots for `descriptor`, with its line.
    fn unmet_need(&self, descriptor: &Descriptor, needs: &[Need]) -> Option<(u32, String)> {
        let allotted = descriptor.rounded(self.target)?;
        let has_agprs = needs.iter().any(|need| need.resource == Resource::Agprs);
        needs.iter().find_map(|&Need { line, resource, amount, .. }| {
            let register = |bank, letter| {
                let grant =
                    allotted.grant(self.target, bank, has_agprs).filter(|grant| amount > grant.registers.into())?;
                Some((format!("{letter}{}", amount - 1), grant.directive))
            };
            let (what, directive) = match resource {
                Resource::Sgprs => register(Bank::Sgpr, 's'),
                Resource::Vgprs => register(Bank::Vgpr, 'v'),
                Resource::Agprs => register(Bank::Agpr, 'a'),
                Resource::LdsBytes => (amount > allotted.group_segment_fixed_size)
                    .then(|| (format!("LDS up to byte {amount}"), ".amdhsa_group_segment_fixed_size")),
            }?;
            Some((line, format!("this uses {what}, which lies beyond `{directive}`")))
        })
    }

    /// Where the metadata and the descriptors disagree on what a runtime takes from the metadata.
    pub(super) fn metadata_warnings(&self, descriptors: &[Descriptor]) -> Vec<(usize, String)> {
        let no_metadata = (0, Map::new());
        let (metadata_line, metadata) = self.metadata.as_ref().unwrap_or(&no_metadata);
        let entries = metadata.get("amdhsa.kernels").and_then(Metadata::as_array).unwrap_or_default();
        let mut by_symbol: HashMap<_, _> =
            entries.iter().filter_map(|entry| Some((entry.get(".symbol")?.as_str()?, entry))).collect();
        let mut warnings = Vec::new();
        for (kernel, descriptor) in self.kernels.list.iter().zip(descriptors) {
            let (name, line) = (&kernel.name, kernel.line as usize);
            let Some(entry) = by_symbol.remove(&*[name, DESCRIPTOR_SUFFIX].concat()) else {
                warnings
                    .push((line, format!("the kernel `{name}` is not in `.amdgpu_metadata`, so HIP cannot launch it")));
                continue;
            };
            let stated = [
                (".group_segment_fixed_size", descriptor.group_segment_fixed_size),
                (".private_segment_fixed_size", descriptor.private_segment_fixed_size),
                (".wavefront_size", if descriptor.wavefront_size32 { 32 } else { 64 }),
            ];
            for (key, value) in stated {
                if let Some(other) = entry.get(key).and_then(Metadata::as_u32).filter(|&other| other != value) {
                    warnings.push((line, format!("`{key}` of `{name}` is {value} here, but {other} in the metadata")));
                }
            }
        }
        let is_defined =
            |symbol: &str| self.symbols.by_name.get(symbol).is_some_and(|&id| self.symbols[id].place().is_some());
        let mut missing: Vec<_> = by_symbol.into_keys().filter(|symbol| !is_defined(symbol)).collect();
        missing.sort_unstable();
        let warning = |symbol| format!("the metadata names the descriptor `{symbol}`, which this file does not define");
        warnings.extend(missing.into_iter().map(|symbol| (*metadata_line as usize, warning(symbol))));
        warnings
    }
}

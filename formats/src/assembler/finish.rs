//! What is done once the whole text has been read.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use gpu_amdgpu::object::{Binding, Definition, Relocatable, Symbol, SymbolKind};

use super::assembled::Assembled;
use super::error::{AssembleError, Problem};
use super::state::Assembler;
use super::symbols::State;
use super::terms::SymbolId;

impl Assembler<'_> {
    pub(super) fn finish(mut self) -> Result<Assembled, AssembleError> {
        let mut resolve = || {
            self.write_line_table()?;
            self.write_frames()?;
            self.lay_out_lds()?;
            self.settle_symbols()?;
            let descriptors = self.write_descriptors()?;
            self.fill_in_all()?;
            self.check_kernels(&descriptors)?;
            let warnings = if self.known.is_some() { Vec::new() } else { self.metadata_warnings(&descriptors) };
            Ok((warnings, self.list_symbols()?))
        };
        let (warnings, symbols) = resolve().map_err(|problem| self.error(problem))?;
        let metadata = self.metadata.map(|(_, metadata)| metadata);
        let relocatable = Relocatable { sections: self.sections.all, symbols, metadata };
        Ok(Assembled {
            relocatable,
            target: self.target,
            version: self.version,
            instructions: self.instructions,
            functions: self.functions,
            warnings: [self.warnings, warnings].concat(),
            source: self.source,
            parsed: self.recorder.finish(),
        })
    }

    /// Gives every symbol its value, its size and its type.
    fn settle_symbols(&mut self) -> Result<(), Problem> {
        self.symbols.end();
        for symbol in self.symbols.entries.keys() {
            self.symbols.line = self.symbols[symbol].line;
            self.symbols.settle(symbol, self.amd).map_err(|failure| self.explain(failure))?;
        }
        for (line, symbol, terms) in std::mem::take(&mut self.sizes) {
            self.symbols.line = line;
            self.symbols[symbol].size = u64::try_from(self.number_of(&terms)?).map_err(|_| "this size is negative")?;
        }
        for symbol in self.symbols.entries.keys() {
            let Some(base) = self.symbols[symbol].alias_of.map(|base| &self.symbols[base]) else { continue };
            let (kind, size, alias) = (base.kind, base.size, &mut self.symbols[symbol]);
            if alias.kind == SymbolKind::Unknown {
                alias.kind = kind;
            }
            if alias.size == 0 {
                alias.size = size;
            }
        }
        Ok(())
    }

    /// Fills in every deferred value. All branches that are out of reach are reported together.
    fn fill_in_all(&mut self) -> Result<(), Problem> {
        let mut far_branches = Vec::new();
        for fixup in std::mem::take(&mut self.fixups) {
            self.symbols.line = fixup.line;
            match self.fill_in(&fixup) {
                Err(Problem::FarBranches(lines)) => far_branches.extend(lines),
                other => other?,
            }
        }
        let Some(&first) = far_branches.first() else { return Ok(()) };
        self.symbols.line = first as u32;
        Err(Problem::FarBranches(far_branches))
    }

    /// The symbols that the linker needs or lists. The relocations are changed to count among these.
    fn list_symbols(&mut self) -> Result<Vec<Symbol<'static>>, Problem> {
        let mut is_referenced = vec![false; self.symbols.entries.len()];
        self.sections
            .all
            .iter()
            .flat_map(|section| &section.relocations)
            .for_each(|each| is_referenced[each.symbol] = true);
        let mut names = vec![""; is_referenced.len()];
        self.symbols.by_name.iter().for_each(|(name, symbol)| names[symbol.index()] = name);

        let (mut symbols, mut indices) = (Vec::new(), vec![0; names.len()]);
        for (index, entry) in self.symbols.entries.values().enumerate() {
            let is_exported = entry.binding.is_some_and(|binding| binding != Binding::Local);
            let is_temporary =
                names[index].is_empty() || !is_exported && (entry.is_unlisted || names[index].starts_with(".L"));
            let is_needed = is_referenced[index] || is_exported;
            let definition = match entry.state {
                _ if is_temporary && !is_needed => continue,
                State::Label(place) => Definition::Section { section: place.section, offset: place.offset },
                State::Value(value) if let Some(number) = value.as_number() => Definition::Absolute(number as u64),
                _ if !is_needed => continue,
                State::Undefined if !is_temporary && entry.binding != Some(Binding::Local) => Definition::Undefined,
                _ => {
                    let symbol = self.symbols.describe(SymbolId::new(index));
                    self.symbols.line = entry.line;
                    return Err(format!("{symbol} is not defined in this file").into());
                }
            };
            let is_defined = definition != Definition::Undefined;
            if is_exported && is_defined {
                self.source.definitions.push((names[index].to_owned(), entry.line));
            }
            indices[index] = symbols.len();
            symbols.push(Symbol {
                name: if is_temporary { Cow::Borrowed("") } else { names[index].to_owned().into() },
                definition,
                size: entry.size,
                kind: entry.kind,
                binding: entry.binding.unwrap_or(if is_defined { Binding::Local } else { Binding::Global }),
                visibility: entry.visibility,
            });
        }
        let relocations = self.sections.all.iter_mut().flat_map(|section| &mut section.relocations);
        relocations.for_each(|relocation| relocation.symbol = indices[relocation.symbol]);
        Ok(symbols)
    }
}

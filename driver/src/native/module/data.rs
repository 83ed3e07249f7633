//! Global variables and aliases, in the sections that `llc` gives them.

use std::fmt::Write;

use gpu_formats::assembler::print;
use gpu_formats::mir::address_space::{CONSTANT, CONSTANT_32_BIT, FLAT, GLOBAL};
use gpu_formats::mir::declarations::{Global, GlobalKind, LOCAL_ADDRESS_SPACE, Linkage, Piece, integer};

use super::program::{Program, Refusal};
use super::symbols::{References, enter_section, spell, write_linkage};

impl Program<'_> {
    pub(super) fn write_globals(&self, out: &mut String, references: &mut References<'_, '_>) -> Result<(), Refusal> {
        for global in self.declarations.globals.iter().filter(|global| global.symbol.is_defined) {
            let name = global.symbol.name;
            let written = self.write_global(out, global, references);
            written.map_err(|cause| Refusal(format!("in the variable `@{name}`: {cause}")))?;
        }
        Ok(())
    }

    fn write_global(
        &self,
        out: &mut String,
        global: &Global<'_>,
        references: &mut References<'_, '_>,
    ) -> Result<(), Refusal> {
        let symbol = &global.symbol;
        match global.address_space {
            _ if symbol.section == Some("llvm.metadata") || symbol.name == "llvm.used" => Ok(()),
            _ if symbol.linkage == Linkage::Appending => Err(Refusal("the linkage `appending` is not covered".into())),
            _ if global.kind == GlobalKind::Alias => self.write_alias(out, global, references),
            // The code holds these addresses as numbers, and no symbol is written.
            LOCAL_ADDRESS_SPACE if matches!(global.initialiser, "undef" | "poison") => Ok(()),
            LOCAL_ADDRESS_SPACE => Err(Refusal("LDS cannot have an initialiser".into())),
            FLAT | GLOBAL | CONSTANT | CONSTANT_32_BIT => self.write_variable(out, global, references),
            space => Err(Refusal(format!("variables in address space {space} are not covered"))),
        }
    }

    fn write_variable(
        &self,
        out: &mut String,
        global: &Global<'_>,
        references: &mut References<'_, '_>,
    ) -> Result<(), Refusal> {
        let (symbol, name, pieces) = (&global.symbol, spell(&global.symbol)?, self.declarations.data(global)?);
        let (size, align) = (global.ty.as_ref().map_or(0, |ty| ty.size), global.align().ilog2());
        write_linkage(out, symbol, &name)?;
        if symbol.linkage == Linkage::Common {
            return Ok(writeln!(out, "\t.comm {name}, {}, {align}", size.max(1))?);
        }
        let is_zero = pieces.iter().all(|piece| match piece {
            Piece::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
            other => matches!(other, Piece::Zeros(_)),
        });
        let has_address = pieces.iter().any(|piece| matches!(piece, Piece::Address { .. }));
        let (section, flags) = match global.kind {
            GlobalKind::Constant if has_address => (".data.rel.ro", "aw"),
            GlobalKind::Constant => (".rodata", "a"),
            _ if is_zero => (".bss", "aw"),
            _ => (".data", "aw"),
        };
        enter_section(out, symbol, section, flags)?;
        writeln!(out, "\t.p2align {align}\n\t.type {name},@object\n\t.size {name}, {size}\n{name}:")?;
        for piece in if is_zero { vec![Piece::Zeros(size)] } else { pieces } {
            match piece {
                Piece::Bytes(bytes) => print::data(out, &bytes)?,
                Piece::Zeros(count) => writeln!(out, "\t.zero {count}")?,
                Piece::Address { name, addend, size } => {
                    let directive = if size == 8 { ".quad" } else { ".long" };
                    writeln!(out, "\t{directive} {}{addend:+}", self.address(name, references)?)?;
                }
            }
        }
        Ok(())
    }

    /// The expression for the address of what the IR calls `name`. `llc` has laid out the variables in LDS.
    fn address(&self, name: &str, references: &mut References<'_, '_>) -> Result<String, Refusal> {
        let Some(local) = self.global(name).filter(|it| it.address_space == LOCAL_ADDRESS_SPACE) else {
            return references.to(name);
        };
        let address = self.members(local.symbol.attachment("absolute_symbol")).first().and_then(|it| integer(it));
        address.map(|it| it.to_string()).ok_or_else(|| Refusal(format!("`@{name}` has no fixed address in LDS")))
    }

    fn write_alias(
        &self,
        out: &mut String,
        alias: &Global<'_>,
        references: &mut References<'_, '_>,
    ) -> Result<(), Refusal> {
        let name = spell(&alias.symbol)?;
        let [Piece::Address { name: other, addend, .. }] = self.declarations.data(alias)?[..] else {
            return Err(Refusal("an alias must stand for a function or a variable".into()));
        };
        write_linkage(out, &alias.symbol, &name)?;
        Ok(writeln!(out, "\t.set {name}, {}{addend:+}", self.address(other, references)?)?)
    }
}

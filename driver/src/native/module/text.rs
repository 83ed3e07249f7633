//! Prints the compiled module as assembly, and assembles it.

use std::fmt::Write;

use gpu_amdgpu::backend::Compiled;
use gpu_amdgpu::object::{Descriptor, target_id};
use gpu_formats::assembler::print::{self, Body};
use gpu_formats::assembler::{Assembled, assemble};
use gpu_formats::mir::{Function, Module, declarations};
use gpu_targets::Target;

use super::lines::Lines;
use super::program::{Program, Refusal};
use super::symbols::{References, enter_section, spell, write_linkage};

/// How code is printed.
#[derive(Clone, Copy)]
enum Spelling {
    Instructions,
    Words,
}

impl<'a> Program<'a> {
    /// The assembly of `module`, whose functions were `compiled` in their order.
    pub fn assembly(&self, module: &Module<'a>, compiled: &[Compiled], target: &Target) -> Result<String, Refusal> {
        let target = target_of_all(compiled, target);
        let mut text = self.text(module.functions(), compiled, target, Spelling::Instructions)?;
        print::metadata(&mut text, &self.metadata(module.functions(), compiled, target)?)?;
        Ok(text)
    }

    /// What that assembly assembles to, and the same assembly with numbers for its instructions.
    pub fn assemble(
        &self,
        module: &Module<'a>,
        compiled: &[Compiled],
        target: &'static Target,
    ) -> Result<(Assembled, String), Refusal> {
        let target = target_of_all(compiled, target);
        let mut text = self.text(module.functions(), compiled, target, Spelling::Words)?;
        let mut assembled = assemble(&text, target).map_err(|error| Refusal(error.problem.to_string()))?;
        // The assembler has warned of nothing but the metadata that it was not shown.
        assembled.warnings.clear();
        let metadata = self.metadata(module.functions(), compiled, target)?;
        print::metadata(&mut text, assembled.relocatable.metadata.insert(metadata))?;
        Ok((assembled, text))
    }

    /// All but the metadata.
    fn text(
        &self,
        functions: &[Function<'a>],
        compiled: &[Compiled],
        target: &Target,
        spelling: Spelling,
    ) -> Result<String, Refusal> {
        let mut out = String::with_capacity(compiled.iter().map(|code| 4 * code.bytes.len()).sum());
        writeln!(out, "\t.amdgcn_target \"{}\"", target_id(target))?;
        writeln!(out, "\t.amdhsa_code_object_version {}", self.version as u8)?;
        let (mut references, mut lines) = (References::new(self), Lines::new(self));
        let mut is_in_text = true;
        for (index, (function, code)) in functions.iter().zip(compiled).enumerate() {
            let symbol = &self.signature(function)?.symbol;
            let (name, label) = (spell(symbol)?, format!(".Lfunction{index}_"));
            let align = symbol.align.unwrap_or(1).max(if code.kernel.is_some() { Descriptor::ENTRY_ALIGN } else { 4 });
            out.push('\n');
            enter_section(&mut out, symbol, ".text", "ax")?;
            is_in_text &= symbol.section.is_none() && symbol.comdat.is_none();
            write_linkage(&mut out, symbol, &name)?;
            writeln!(out, "\t.p2align {}\n\t.type {name},@function\n{name}:\n{label}start:", align.ilog2())?;

            let expressions: Result<Vec<_>, _> = code.relocations.iter().map(|it| references.of_code(it)).collect();
            let notes = lines.as_mut().map(|it| it.add(function, symbol, code, format!("{label}start")));
            let body = Body { code, references: &expressions?, notes: &notes.unwrap_or_default() };
            match spelling {
                Spelling::Instructions => body.write_instructions(&mut out, &label)?,
                Spelling::Words => body.write_words(&mut out)?,
            }
            writeln!(out, "\t.size {name}, {}", code.bytes.len())?;
            print::descriptor(&mut out, code, &name)?;
        }
        if !functions.is_empty() {
            // The linker keeps sections in their order, so a new one comes after those that functions have to themselves.
            out += if is_in_text { "\n\t.text\n" } else { "\n\t.section .text,\"ax\",@progbits,unique,1\n" };
            print::padding(&mut out, target)?;
        }
        self.write_globals(&mut out, &mut references)?;
        references.write_undefined(&mut out)?;
        for producer in self.declarations.named_metadata("llvm.ident").into_iter().flatten() {
            let name = self.members(Some(producer)).first().and_then(|it| declarations::string(it));
            name.map_or(Ok(()), |name| writeln!(out, "\t.ident {}", print::string(&name)))?;
        }
        lines.map_or(Ok(()), |lines| lines.finish(&mut out))?;
        Ok(out)
    }
}

/// `target` with the settings, such as `xnack`, that any function has chosen.
fn target_of_all<'t>(compiled: &[Compiled], target: &'t Target) -> &'t Target {
    compiled.iter().fold(target, |all, code| all.linked_with(&code.target))
}

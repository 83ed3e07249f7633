//! The list of directives, and those that describe symbols and the whole file.

use gpu_amdgpu::object::{Binding, SymbolKind, Version, Visibility, verify_metadata};
use gpu_targets::amd::Settings;

use super::cursor::Cursor;
use super::error::Problem;
use super::metadata;
use super::state::Assembler;
use super::symbols::{Entry, NEXT_FREE, State};
use crate::asm::ReadError;
use crate::asm::lines::needs_expansion;

impl Assembler<'_> {
    pub(super) fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        match name {
            ".loc" => self.loc_directive(cursor),
            ".byte" | ".dc.b" => self.integers(cursor, 1),
            ".short" | ".hword" | ".value" | ".2byte" | ".dc" | ".dc.w" => self.integers(cursor, 2),
            ".long" | ".int" | ".4byte" | ".dc.l" => self.integers(cursor, 4),
            ".quad" | ".8byte" | ".dc.a" => self.integers(cursor, 8),
            ".float" | ".single" => self.floats(cursor, false),
            ".double" => self.floats(cursor, true),
            ".ascii" => self.strings(cursor, &[]),
            ".asciz" | ".string" => self.strings(cursor, &[0]),
            ".uleb128" => self.leb128(cursor, false),
            ".sleb128" => self.leb128(cursor, true),
            ".fill" => self.fill(cursor),
            ".zero" | ".space" | ".skip" => self.zero(cursor),
            ".org" => self.origin(cursor),
            ".incbin" => self.include_bytes(cursor),
            ".p2align" => self.align(cursor, true, 1),
            ".p2alignw" => self.align(cursor, true, 2),
            ".p2alignl" => self.align(cursor, true, 4),
            ".balign" | ".align" => self.align(cursor, false, 1),
            ".balignw" => self.align(cursor, false, 2),
            ".balignl" => self.align(cursor, false, 4),
            ".comm" => self.common(cursor, false),
            ".lcomm" => self.common(cursor, true),
            ".ident" => self.ident(cursor),

            ".text" | ".data" | ".rodata" | ".bss" => self.enter(name),
            ".section" => self.section_directive(cursor),
            ".pushsection" => self.push_section(cursor),
            ".popsection" => self.pop_section(),
            ".previous" => self.previous_section(),

            ".set" | ".equ" | ".equiv" => {
                let symbol = cursor.name()?;
                cursor.expect(",")?;
                if name == ".equiv" {
                    self.symbols.define(&symbol, State::Undefined)?;
                }
                self.assign(&symbol, cursor)
            }
            ".globl" | ".global" => self.each_symbol(cursor, |entry| entry.binding = Some(Binding::Global)),
            ".weak" => self.each_symbol(cursor, |entry| entry.binding = Some(Binding::Weak)),
            ".local" => self.each_symbol(cursor, |entry| entry.binding = Some(Binding::Local)),
            ".protected" => self.each_symbol(cursor, |entry| entry.visibility = Visibility::Protected),
            ".hidden" | ".internal" => self.each_symbol(cursor, |entry| entry.visibility = Visibility::Hidden),
            ".type" => self.type_directive(cursor),
            ".size" => {
                let symbol = self.symbols.named(&cursor.name()?);
                cursor.expect(",")?;
                let terms = self.expression(cursor)?;
                self.sizes.push((self.symbols.line, symbol, terms));
                Ok(())
            }
            // These only guide a linker that folds or removes sections, or restate that a symbol is undefined.
            ".addrsig" | ".addrsig_sym" | ".no_dead_strip" | ".extern" => {
                self.list(cursor, |_, cursor| cursor.name().map(drop))
            }

            ".amdgcn_target" => self.target_directive(&cursor.text()?),
            ".amdhsa_code_object_version" => {
                let version = Version::numbered(self.number(cursor)?);
                self.version = version.ok_or("the version of the code object must be 4, 5 or 6")?;
                Ok(())
            }
            ".kernel" => self.text_form(cursor, true),
            ".function" => self.text_form(cursor, false),
            ".amdhsa_kernel" => self.kernel_directive(cursor),
            ".amdgpu_metadata" => self.metadata_directive(),
            ".amdgpu_lds" => self.lds_directive(cursor),

            ".file" => self.file_directive(cursor),
            ".err" => Err("this is `.err`".into()),
            ".error" => Err(cursor.text()?.escape_debug().to_string().into()),
            ".warning" | ".print" => {
                self.warnings.push((self.symbols.line as usize, cursor.text()?.escape_debug().to_string()));
                Ok(())
            }
            ".octa" | ".base64" | ".reloc" | ".weakref" | ".symver" | ".version" | ".cg_profile" => {
                Err(Problem::Debug(format!("`{name}`")))
            }
            ".end" => {
                self.has_ended = true;
                Ok(())
            }
            _ if name.bytes().any(|byte| byte.is_ascii_uppercase()) => {
                self.directive(&name.to_ascii_lowercase(), cursor)
            }
            _ if name.starts_with(".cfi_") => self.frame_directive(name, cursor),
            _ if needs_expansion(name) => {
                Err(Problem::Read(ReadError::NeedsAssembler { line: self.symbols.line as usize }))
            }
            _ if name.starts_with(".amdhsa_") => Err(format!("`{name}` is known only after `.amdhsa_kernel`").into()),
            _ => Err(format!("the directive `{name}` is not known").into()),
        }
    }

    /// Sets the symbol `name` to the expression that comes next.
    pub(super) fn assign(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        if let Some(counter) = NEXT_FREE.iter().position(|&counter| counter == name) {
            self.symbols.next_free[counter] = self.number(cursor)?;
            return Ok(());
        }
        if name == "." {
            return self.origin(cursor);
        }
        // A symbol is listed where it is first named, and that is before the symbols of its expression.
        self.symbols.named(name);
        let terms = self.expression(cursor)?;
        let symbol = self.symbols.assign(name, State::Formula(Box::new(terms)))?;
        self.symbols.settle_if_ready(symbol, self.amd)
    }

    fn each_symbol(&mut self, cursor: &mut Cursor<'_>, change: impl Fn(&mut Entry)) -> Result<(), Problem> {
        self.list(cursor, |this, cursor| {
            let symbol = this.symbols.named(&cursor.name()?);
            change(&mut this.symbols[symbol]);
            Ok(())
        })
    }

    /// `.type NAME, @function`.
    fn type_directive(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let symbol = self.symbols.named(&cursor.name()?);
        cursor.eat(",");
        let _ = cursor.eat("@") || cursor.eat("%") || cursor.eat("#");
        self.symbols[symbol].kind = match &*cursor.name()? {
            "function" | "STT_FUNC" => SymbolKind::Function,
            "object" | "STT_OBJECT" => SymbolKind::Object,
            "notype" | "STT_NOTYPE" => SymbolKind::Unknown,
            other => return Err(format!("symbols of the type `{other}` are not supported").into()),
        };
        Ok(())
    }

    /// `.amdgcn_target "amdgcn-amd-amdhsa--PROCESSOR:SETTING+"`. It may make a choice that the target leaves open.
    fn target_directive(&mut self, id: &str) -> Result<(), Problem> {
        // After version 22, LLVM spells the architecture with the processor's version, as in `amdgpu9.50`.
        let rest = id.split_once("-amd-amdhsa-").filter(|(name, _)| *name == "amdgcn" || name.starts_with("amdgpu"));
        let rest = rest.and_then(|(_, rest)| Some(rest.split_once('-')?.1));
        let mut parts = rest.ok_or("the target must start with `amdgcn-amd-amdhsa--`")?.split(':');
        if let Some(processor) = parts.next().filter(|processor| !processor.eq_ignore_ascii_case(self.target.name)) {
            return Err(format!("this is code for {processor}, but the target is {}", self.target.name).into());
        }
        let mut settings = self.amd.settings;
        for part in parts {
            let (mut chosen, old) = (Settings::DEFAULT, settings);
            let is_known = part.strip_suffix(['+', '-']).is_some_and(|name| chosen.set(name, part.ends_with('+')));
            if !is_known || chosen.cumode || chosen.limited_to(&self.amd.features) == Settings::DEFAULT {
                return Err(format!("`{part}` is not a setting in a target id of {}", self.target.name).into());
            }
            settings = Settings { xnack: chosen.xnack.or(old.xnack), sramecc: chosen.sramecc.or(old.sramecc), ..old };
            if (old.xnack.or(settings.xnack), old.sramecc.or(settings.sramecc)) != (settings.xnack, settings.sramecc) {
                return Err(format!("this is code for `{part}`, but the target is {}", self.target.id()).into());
            }
        }
        self.target = self.target.with_settings(settings);
        self.amd = self.target.amd().unwrap_or(self.amd);
        Ok(())
    }

    fn metadata_directive(&mut self) -> Result<(), Problem> {
        let (line, terminator) = (self.symbols.line, ".end_amdgpu_metadata");
        if let Some((first, _)) = self.metadata {
            return Err(format!("a file has one `.amdgpu_metadata`, and that is on line {first}").into());
        }
        let unterminated = Problem::Read(ReadError::Unterminated { line: line as usize, terminator });
        let text = self.lines.skip_past(terminator).ok_or(unterminated)?;
        if self.known.is_some() {
            return Ok(());
        }
        let metadata = metadata::parse(text.trim_end_matches([' ', '\t'])).map_err(|(within, message)| {
            self.symbols.line += within as u32;
            message
        })?;
        verify_metadata(&metadata).map_err(|error| error.to_string())?;
        self.metadata = Some((line, metadata));
        Ok(())
    }
}

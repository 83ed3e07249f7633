//! The symbols of functions and variables, and the references that code makes to them.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use gpu_amdgpu::object::{Relocation, RelocationKind, Visibility};
use gpu_formats::assembler::print;
use gpu_formats::mir::declarations::{Linkage, Symbol};
use gpu_formats::mir::{global_names, ir_string};

use super::program::{Program, Refusal};

/// The name of `symbol` in the object.
pub(super) fn name_in_object(symbol: &Symbol<'_>) -> Result<String, Refusal> {
    let own = ir_string(symbol.name);
    // The assembler writes no symbol whose name starts with `.L`.
    let prefix = if symbol.linkage == Linkage::Private { ".L" } else { "" };
    let name = own.strip_prefix('\x01').map_or_else(|| format!("{prefix}{own}"), str::to_owned);
    if name.contains(|character: char| character.is_control() || character == char::REPLACEMENT_CHARACTER) {
        return Err(Refusal(format!("the name `@{}` is not printable text", symbol.name)));
    }
    Ok(name)
}

/// The same, as assembly spells it.
pub(super) fn spell(symbol: &Symbol<'_>) -> Result<String, Refusal> {
    name_in_object(symbol).map(|name| print::symbol(&name))
}

/// Writes the binding and the visibility of `symbol`, which assembly spells `name`.
pub(super) fn write_linkage(out: &mut String, symbol: &Symbol<'_>, name: &str) -> fmt::Result {
    match symbol.visibility {
        Visibility::Default => {}
        Visibility::Protected => writeln!(out, "\t.protected {name}")?,
        Visibility::Hidden => writeln!(out, "\t.hidden {name}")?,
    }
    match symbol.linkage {
        Linkage::External if symbol.is_defined => writeln!(out, "\t.globl {name}"),
        Linkage::Weak => writeln!(out, "\t.weak {name}"),
        _ => Ok(()),
    }
}

/// Enters the section of `symbol`. Unless it asks for one, that is `usual`, or one of its own for a COMDAT group.
pub(super) fn enter_section(out: &mut String, symbol: &Symbol<'_>, usual: &str, flags: &str) -> Result<(), Refusal> {
    let name = match (symbol.section, symbol.comdat) {
        (Some(asked), _) => ir_string(asked).into_owned(),
        (None, Some(_)) => format!("{usual}.{}", name_in_object(symbol)?),
        (None, None) => usual.to_owned(),
    };
    let kind = if name == ".bss" || name.starts_with(".bss.") { "nobits" } else { "progbits" };
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'));
    if is_plain { write!(out, "\t.section {name}") } else { write!(out, "\t.section {}", print::string(&name)) }?;
    Ok(match symbol.comdat {
        Some(group) => writeln!(out, ",\"{flags}G\",@{kind},{},comdat", print::symbol(&ir_string(group))),
        None => writeln!(out, ",\"{flags}\",@{kind}"),
    }?)
}

/// Spells references, and remembers those to symbols that another module must define.
pub(super) struct References<'p, 'a> {
    program: &'p Program<'a>,
    undefined: BTreeMap<String, &'p Symbol<'a>>,
}

impl<'p, 'a> References<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self { program, undefined: BTreeMap::new() }
    }

    /// How assembly spells what the IR calls `name`.
    pub fn to(&mut self, name: &str) -> Result<String, Refusal> {
        let symbol = self.program.symbol(name)?;
        let spelled = spell(symbol)?;
        if !symbol.is_defined {
            self.undefined.insert(spelled.clone(), symbol);
        }
        Ok(spelled)
    }

    /// The expression for a relocation of code. Its symbol is still MIR's operand, such as
    /// `target-flags(amdgpu-rel32-lo) @table + 16`, and its kind is one that leads straight to the symbol.
    pub fn of_code(&mut self, relocation: &Relocation) -> Result<String, Refusal> {
        let operand = relocation.symbol.as_str();
        let refusal = || Refusal(format!("the code refers to `{operand}`"));
        let (flag, place) =
            operand.strip_prefix("target-flags(").and_then(|it| it.split_once(") ")).ok_or_else(refusal)?;
        let kind = match (flag, relocation.kind) {
            ("amdgpu-rel32-lo" | "amdgpu-rel64", kind) => kind,
            ("amdgpu-gotprel32-lo", RelocationKind::Rel32Lo) => RelocationKind::GotPcRel32Lo,
            ("amdgpu-gotprel32-lo", RelocationKind::Rel32Hi) => RelocationKind::GotPcRel32Hi,
            ("amdgpu-gotprel64", _) => RelocationKind::GotPcRel,
            _ => return Err(refusal()),
        };
        let name = global_names(place).next().filter(|name| place.starts_with(name)).ok_or_else(refusal)?;
        let offset = match place[name.len()..].replace(' ', "") {
            offset if offset.is_empty() => 0,
            offset => offset.parse::<i64>().map_err(|_| refusal())?,
        };
        Ok(print::reference(&self.to(name[1..].trim_matches('"'))?, kind, relocation.addend.wrapping_add(offset)))
    }

    /// Writes what the IR says of the symbols that were referred to, and that the module does not define.
    pub fn write_undefined(&self, out: &mut String) -> fmt::Result {
        self.undefined.iter().try_for_each(|(name, symbol)| write_linkage(out, symbol, name))
    }
}

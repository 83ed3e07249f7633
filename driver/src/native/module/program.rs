//! What the module's IR declares, and the error for what is not covered.

use std::collections::HashMap;
use std::fmt;

use gpu_amdgpu::object::Version;
use gpu_formats::mir::declarations::{self, Declarations, Signature, Symbol, Unreadable};
use gpu_formats::mir::{Function, Ir, MetadataId, Module, ir_string};

use crate::toolchain::round_trip::lds::LocalMemory;

/// Names what the native route does not cover.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Refusal(pub String);

impl From<Unreadable> for Refusal {
    fn from(cause: Unreadable) -> Self {
        Self(cause.to_string())
    }
}

impl From<fmt::Error> for Refusal {
    fn from(_: fmt::Error) -> Self {
        unreachable!("the text is written to a `String`")
    }
}

/// A module, apart from its instructions.
pub(crate) struct Program<'a> {
    pub(super) ir: Ir<'a>,
    pub(super) declarations: Declarations<'a>,
    pub(super) local_memory: LocalMemory<'a>,
    pub(super) version: Version,
    /// The index of each function among the declarations, by its name without escapes.
    functions: HashMap<String, usize>,
    /// The same for each variable and alias.
    globals: HashMap<String, usize>,
}

impl<'a> Program<'a> {
    pub fn read(module: &Module<'a>) -> Result<Self, Refusal> {
        let ir = Ir::new(module.ir().text());
        if let Some(triple) = ir.triple().filter(|triple| !triple.contains("-amdhsa")) {
            return Err(Refusal(format!("`{triple}` is for another runtime than HSA")));
        }
        let declarations = Declarations::read(&ir)?;
        if declarations.has_assembly {
            return Err(Refusal("the module has `module asm`".into()));
        }
        if declarations.globals.iter().any(|it| matches!(it.symbol.name, "llvm.global_ctors" | "llvm.global_dtors")) {
            return Err(Refusal("the module has constructors or destructors".into()));
        }
        let named = |(index, symbol): (usize, &Symbol<'_>)| (ir_string(symbol.name).into_owned(), index);
        let mut program = Self {
            functions: declarations.functions.iter().map(|it| &it.symbol).enumerate().map(named).collect(),
            globals: declarations.globals.iter().map(|it| &it.symbol).enumerate().map(named).collect(),
            local_memory: LocalMemory::of(&ir),
            version: Version::default(),
            declarations,
            ir,
        };
        program.version = program.code_object_version()?;
        Ok(program)
    }

    fn code_object_version(&self) -> Result<Version, Refusal> {
        let asked = self.declarations.named_metadata("llvm.module.flags").into_iter().flatten().find_map(|flag| {
            let [_, key, value] = self.members(Some(flag))[..] else { return None };
            declarations::integer(value).filter(|_| key == "!\"amdhsa_code_object_version\"")
        });
        asked.map_or(Ok(Version::default()), |number| {
            let version = Version::numbered(number as i64 / 100);
            version.ok_or_else(|| Refusal(format!("the code object version {number} is not known")))
        })
    }

    /// The members of the metadata tuple `id`. There are none without it.
    pub(super) fn members(&self, id: Option<MetadataId>) -> Vec<&'a str> {
        id.and_then(|id| self.ir.tuple(id)).into_iter().flatten().collect()
    }

    pub(super) fn signature(&self, function: &Function<'_>) -> Result<&Signature<'a>, Refusal> {
        let index = self.functions.get(function.name()).ok_or_else(|| Refusal("the IR lacks this function".into()))?;
        Ok(&self.declarations.functions[*index])
    }

    /// The variable or the alias that the IR spells `name`.
    pub(super) fn global(&self, name: &str) -> Option<&declarations::Global<'a>> {
        self.globals.get(&*ir_string(name)).map(|&index| &self.declarations.globals[index])
    }

    /// The symbol of the function, the variable or the alias that the IR spells `name`.
    pub(super) fn symbol(&self, name: &str) -> Result<&Symbol<'a>, Refusal> {
        let function = || self.functions.get(&*ir_string(name)).map(|&it| &self.declarations.functions[it].symbol);
        let symbol = self.global(name).map(|global| &global.symbol).or_else(function);
        symbol.ok_or_else(|| Refusal(format!("the IR does not declare `@{name}`")))
    }
}

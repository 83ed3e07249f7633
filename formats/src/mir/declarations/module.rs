//! All the declarations of a module.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::constants::{self, Piece};
use super::globals::{Global, GlobalKind};
use super::scanner::{Scanner, Unreadable};
use super::signature::{Parameter, Signature};
use super::types::{LOCAL_ADDRESS_SPACE, Type, Types};
use crate::mir::ir::tuple_members;
use crate::mir::quoting::ir_string;
use crate::mir::{Ir, MetadataId};

/// What a module declares.
#[derive(Debug, Default)]
pub struct Declarations<'a> {
    /// Its variables and aliases, in the order of the text.
    pub globals: Vec<Global<'a>>,
    /// The functions that it defines or declares, in the order of the text.
    pub functions: Vec<Signature<'a>>,
    /// Whether it has `module asm`.
    pub has_assembly: bool,
    types: Types<'a>,
    named_metadata: HashMap<&'a str, &'a str>,
}

impl<'a> Declarations<'a> {
    /// Reads the declarations of `ir`.
    pub fn read(ir: &Ir<'a>) -> Result<Self, Unreadable> {
        let mut all = Self::default();
        for line in ir.text().lines().map(str::trim_ascii_start) {
            all.read_line(line).map_err(|Unreadable(cause)| {
                let name = crate::mir::global_names(line).next().unwrap_or(line);
                Unreadable(format!("in the declaration of `{name}`: {cause}"))
            })?;
        }
        Ok(all)
    }

    /// Reads only the variables in LDS, which is quick. It passes over whatever it does not understand.
    pub fn local_variables(ir: &Ir<'a>) -> Vec<Global<'a>> {
        let mut all = Self::default();
        let lines = ir.text().lines().map(str::trim_ascii_start).take_while(|line| !line.starts_with("define "));
        for line in lines.filter(|line| line.starts_with('%') || line.starts_with('@') && line.contains("addrspace(3)"))
        {
            _ = all.read_line(line);
        }
        all.globals.retain(|global| global.address_space == LOCAL_ADDRESS_SPACE);
        all.globals
    }

    fn read_line(&mut self, line: &'a str) -> Result<(), Unreadable> {
        let mut scanner = Scanner::new(line);
        // Named types come before everything else, where no line of a function can be taken for one.
        if self.functions.is_empty() && scanner.eat("%") {
            self.types.define(scanner)?;
        } else if scanner.eat("@") {
            self.globals.push(Global::read(&self.types, scanner)?);
        } else if scanner.eat("define ") || scanner.eat("declare ") {
            self.functions.push(Signature::read(scanner, line.starts_with("define"))?);
        } else if scanner.eat("!") && scanner.peek().is_some_and(|first| !first.is_ascii_digit()) {
            self.named_metadata.extend(scanner.rest().split_once(" = !{"));
        } else {
            self.has_assembly |= scanner.eat("module asm ");
        }
        Ok(())
    }

    /// The first content of the variable `global`, or the address that the alias `global` stands for.
    pub fn data(&self, global: &Global<'a>) -> Result<Vec<Piece<'a>>, Unreadable> {
        let mut scanner = Scanner::new(global.initialiser);
        let ty = match (&global.ty, global.kind) {
            // An expression has no type before it there.
            (_, GlobalKind::Alias) if !global.initialiser.trim_start().starts_with("ptr") => self.type_of("ptr")?,
            (Some(ty), GlobalKind::Variable | GlobalKind::Constant) => ty.clone(),
            _ => self.types.read(&mut scanner)?,
        };
        constants::read(&self.types, &ty, &mut scanner)
    }

    /// The parameters of `function`.
    pub fn parameters(&self, function: &Signature<'a>) -> Result<Vec<Parameter<'a>>, Unreadable> {
        function.parameters(&self.types)
    }

    /// The type that `text` starts with.
    pub fn type_of(&self, text: &'a str) -> Result<Type, Unreadable> {
        self.types.read(&mut Scanner::new(text))
    }

    /// The members of the named metadata `name`, such as `llvm.module.flags`, if the module has it.
    pub fn named_metadata(&self, name: &str) -> Option<impl Iterator<Item = MetadataId> + use<'a>> {
        self.named_metadata.get(name).map(|members| tuple_members(members).filter_map(MetadataId::parse))
    }
}

/// The text of a member of a metadata tuple, such as `!"float*"`.
pub fn string(member: &str) -> Option<Cow<'_, str>> {
    Some(ir_string(member.strip_prefix("!\"")?.strip_suffix('"')?))
}

/// The number in a member of a metadata tuple, such as `i32 7`, without a sign.
pub fn integer(member: &str) -> Option<u64> {
    let (bits, number) = member.strip_prefix('i')?.split_once(' ')?;
    let unused = 64u32.checked_sub(bits.parse().ok()?)?;
    Some(number.parse::<i64>().ok()?.cast_unsigned() & u64::MAX.checked_shr(unused)?)
}

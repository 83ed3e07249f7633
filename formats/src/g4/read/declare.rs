//! `//.declare` lines.

use super::Reader;
use super::operand::register;
use crate::g4::kernel::{GRF_BYTES, Kernel, Variable};
use crate::g4::opcode::Type;
use gpu_targets::FileId;

/// Far above what a thread's registers and scratch memory hold.
const MAX_VARIABLE_BYTES: u32 = 1 << 20;
const MAX_KERNEL_BYTES: u32 = 1 << 26;

/// The variables that IGC uses without declaring them, with their numbers.
const BUILTINS: [(&str, u32, Option<u32>); 3] =
    [("R0_Copy0", 1, None), ("samplerHeader", 7, None), (Kernel::R0, 0, Some(0))];

fn whole_register(name: &str, id: u32, home: Option<u32>) -> Variable<'_> {
    let bytes = GRF_BYTES;
    Variable {
        name,
        id,
        file: FileId::GRF,
        element: Type::DWORD,
        flag_bits: 0,
        bytes,
        extent: bytes,
        align: bytes,
        home,
    }
}

impl<'t> Reader<'t> {
    pub(super) fn declare_builtins(&mut self) {
        for (name, id, home) in BUILTINS {
            self.add(whole_register(name, id, home));
        }
    }

    pub(super) fn declare_return_address(&mut self) -> u32 {
        self.add(Variable { bytes: 8, ..whole_register("", 0, None) })
    }

    pub(super) fn limit_size(&self) -> Result<(), String> {
        match self.declared_bytes {
            ..=MAX_KERNEL_BYTES => Ok(()),
            _ => Err(format!("the kernel is too large: its variables take more than {} MB", MAX_KERNEL_BYTES >> 20)),
        }
    }

    fn add(&mut self, variable: Variable<'t>) -> u32 {
        let index = self.kernel.variables.len() as u32;
        self.names.insert(variable.name, (index, 0));
        self.kernel.variables.push(variable);
        index
    }

    pub(super) fn declare(&mut self, text: &'t str) -> Result<(), String> {
        let malformed = || "expected `//.declare NAME (ID) rf=FILE size=BYTES type=TYPE align=WORDS words`".to_owned();
        let (name, rest) = text.split_once('(').ok_or_else(malformed)?;
        let (id, fields) = rest.split_once(')').ok_or_else(malformed)?;
        let (name, id) = (name.trim_ascii(), id.parse().map_err(|_| malformed())?);
        let [mut file, mut size, mut element, mut alias, mut align, mut home] = [None; 6];
        for word in fields.split_ascii_whitespace() {
            match word.split_once('=') {
                Some(("rf", value)) => file = Some(value),
                Some(("size", value)) => size = Some(value),
                Some(("type", value)) => element = Some(value),
                Some(("alias", value)) => alias = Some(value),
                Some(("align", value)) => align = Some(value),
                _ => home = home.or(word.strip_prefix('(').and_then(|word| word.strip_suffix(')'))),
            }
        }
        if name.is_empty() {
            return Ok(());
        }
        if let Some((root, offset)) = alias.and_then(|alias| alias.rsplit_once('+')) {
            // An alias of one of IGC's other built-in variables is an error only where it is used.
            if let (Some(&(root, start)), Ok(offset)) = (self.names.get(root), offset.parse::<u16>()) {
                if (root, offset) == (Kernel::THREAD_HEADER, 0)
                    && let Some((FileId::GRF, byte)) = home.and_then(|home| register(home, 4)).transpose()?
                {
                    self.kernel.implied_header = Some(byte / GRF_BYTES * GRF_BYTES);
                }
                self.names.insert(name, (root, (start + u32::from(offset)).min(MAX_VARIABLE_BYTES)));
            }
            return Ok(());
        }

        let number = |field: Option<&str>| field.and_then(|field| field.parse::<u32>().ok()).ok_or_else(malformed);
        let (file, flag_bits) = match file.ok_or_else(malformed)? {
            "r" => (FileId::GRF, 0),
            "a" => (FileId::ADDRESS, 0),
            flag => (FileId::FLAG, number(flag.strip_prefix('f'))?.min(32) as u8),
        };
        let (bytes, words) = (number(size)?, number(align)?);
        let element = element.and_then(Type::named).ok_or_else(malformed)?;
        let most = match file {
            FileId::GRF => MAX_VARIABLE_BYTES,
            FileId::ADDRESS => 32,
            _ => 4,
        };
        if bytes > most {
            return Err(format!("`{name}` is too large: the limit is {most} bytes"));
        }
        self.declared_bytes += bytes + GRF_BYTES;
        self.limit_size()?;
        if !words.is_power_of_two() || words > 32 {
            return Err(format!("`{name}` is aligned to {words} words, which is not one of 1, 2, 4, 8, 16 and 32"));
        }
        let unit = if file == FileId::GRF { element.bytes() } else { 2 };
        let home = home.and_then(|home| register(home, unit)).transpose()?;
        let home = home.filter(|&(home_file, _)| home_file == file).map(|(_, byte)| byte);
        let variable = Variable { name, id, file, element, flag_bits, bytes, extent: bytes, align: 2 * words, home };
        if BUILTINS.iter().all(|&(builtin, ..)| builtin != name) {
            self.add(variable);
        }
        Ok(())
    }
}

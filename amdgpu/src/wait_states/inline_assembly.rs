//! The instructions of an `INLINEASM`, whose operands are laid out as in MIR.
//!
//! The first operand is the text, and the second its flags. Each `$N` of the text then has a number that says how many
//! operands follow for it, and those operands.

use std::fmt::Write;

use gpu_isa::{Flags, Instruction, Isa, Operand, OperandKind};

/// The operands that come before the first group.
const HEAD: usize = 2;

/// The instructions of the `INLINEASM` with `text` and `operands`, or why they cannot be analysed.
pub fn instructions(text: &str, operands: &[Operand], isa: Isa) -> Result<Vec<Instruction>, &'static str> {
    let filled =
        fill_in(text, operands).ok_or("its inline assembly has a placeholder or an escape that is not understood")?;
    let code = filled.lines().map(|line| line.split(';').next().unwrap_or(line).trim());
    let parse = |line| {
        let instruction =
            isa.parse(line).map_err(|_| "its inline assembly has a line that is no instruction of the target")?;
        let has_symbol = instruction.operands.iter().any(|operand| matches!(operand.kind, OperandKind::Text(_)));
        match has_symbol || instruction.description.has(Flags::BRANCH) {
            true => Err("its inline assembly has a branch or a symbol; give it as blocks and instructions"),
            false => Ok(instruction),
        }
    };
    code.filter(|line| !line.is_empty() && !line.starts_with("//")).map(parse).collect()
}

/// `text` without MIR's quoting, and with operands in place of the placeholders.
fn fill_in(text: &str, operands: &[Operand]) -> Option<String> {
    let text = text.strip_prefix('&').unwrap_or(text);
    let mut rest = text.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(text);
    let mut filled = String::with_capacity(2 * rest.len());
    while let Some(at) = rest.find(['$', '\\']) {
        filled += &rest[..at];
        let (sign, after) = (&rest[at..=at], &rest[at + 1..]);
        rest = if after.starts_with(sign) {
            filled += sign;
            &after[1..]
        } else if sign == "\\" {
            filled.push(u8::from_str_radix(after.get(..2)?, 16).ok()?.into());
            &after[2..]
        } else {
            let (number, later) = match after.strip_prefix('{') {
                Some(inner) => inner.split_once('}')?,
                None => after.split_at(after.find(|it: char| !it.is_ascii_digit()).unwrap_or(after.len())),
            };
            let operand = group(operands, number.trim_end_matches(":r").parse().ok()?)?;
            match operand.as_physical() {
                Some(register) => write!(filled, "{}", register.assembly()).ok()?,
                None => write!(filled, "{}", operand.as_constant()?).ok()?,
            }
            later
        };
    }
    Some(filled + rest)
}

/// The first operand of the `nth` group.
fn group(operands: &[Operand], nth: usize) -> Option<&Operand> {
    let count = |at: usize| Some(usize::from(operands.get(at)?.as_constant()? as u16 >> 3));
    let start = (0..nth).try_fold(HEAD, |at, _| Some(at + 1 + count(at)?))?;
    operands.get(start + 1).filter(|_| count(start).is_some_and(|count| count > 0))
}

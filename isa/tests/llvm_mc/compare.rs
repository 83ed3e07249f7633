//! Takes one instruction through all four directions.

use gpu_isa::{Bank, Flags, Instruction, Isa, Operand, OperandKind, Role};

use crate::assembler::Assembled;

/// Checks that `text` parses, encodes and prints as `llvm-mc` did it, and that its bytes decode and print back.
pub fn compare(isa: Isa, text: &str, expected: &Assembled) -> Result<(), String> {
    let parsed = isa.parse(text).map_err(|error| format!("parsing: {error} at `{}`", &text[error.span.range()]))?;
    let encoded = parsed.encode().map_err(|error| format!("encoding: {error}"))?;
    if encoded.bytes() != expected.bytes {
        return Err(format!("bytes: {:02x?} and not {:02x?}", encoded.bytes(), expected.bytes));
    }
    // LLVM prints an expression in its own way, and the bytes do not hold it.
    let has_symbol = encoded.fixup.is_some();
    let printed = parsed.display(text).to_string();
    // Only in an interpolation does LLVM's assembler not repeat high halves in `op_sel`, as its disassembler does.
    let repeats_halves = parsed.description.flags().contains(Flags::VINTERP | Flags::TRUE16);
    let words = |text: &str| -> Vec<String> {
        text.split(' ').filter(|word| !(repeats_halves && word.starts_with("op_sel:"))).map(str::to_owned).collect()
    };
    if !has_symbol && words(&printed) != words(&expected.text) && !loses_bits(isa, expected) {
        return Err(format!("printing: `{printed}` and not `{}`", expected.text));
    }

    let (decoded, length) = isa.decode(&expected.bytes).map_err(|error| format!("decoding: {error}"))?;
    let again = bytes_of(isa, &decoded.to_string());
    if length != expected.bytes.len() || again.as_ref() != Some(&expected.bytes) {
        return Err(format!("round trip: `{decoded}` of {length} bytes gives {again:02x?}"));
    }
    if !has_symbol && decoded != parsed && !is_other_name_for_the_bytes(&parsed, &decoded) {
        return Err(format!("decoded: {} and not {}", listed(&decoded), listed(&parsed)));
    }
    Ok(())
}

fn listed(instruction: &Instruction) -> String {
    let show =
        |operand: &Operand| operand.as_physical().map_or(format!("{:?}", operand.kind), |it| it.assembly().to_string());
    format!("{:?} {:?}", instruction.description, instruction.operands.iter().map(show).collect::<Vec<_>>())
}

fn bytes_of(isa: Isa, text: &str) -> Option<Vec<u8>> {
    Some(isa.parse(text).ok()?.encode().ok()?.bytes().to_vec())
}

/// Whether the text that LLVM prints means other bytes than it wrote, as `0x1` does for `lit(1)`.
fn loses_bits(isa: Isa, expected: &Assembled) -> bool {
    // For a delay that has no name, it prints only a comment between the parentheses.
    expected.text.starts_with("s_delay_alu") && expected.text.contains("()")
        || bytes_of(isa, &expected.text).is_some_and(|bytes| bytes != expected.bytes)
}

/// Whether the bytes cannot tell the two apart: true16 from fake16, an offset of null or 0 from none, how many address
/// registers an image instruction has, or a literal that was asked for from one that was needed.
fn is_other_name_for_the_bytes(parsed: &Instruction, decoded: &Instruction) -> bool {
    let (a, b) = (parsed.description, decoded.description);
    let has_forced_literal =
        parsed.operands.iter().any(|it| matches!(it.kind, OperandKind::Literal(_) | OperandKind::Literal64(_)));
    if a == b {
        return has_forced_literal;
    }
    let has_null = parsed.operands.iter().filter_map(Operand::as_physical).any(|register| register.bank == Bank::Null);
    let has_null = has_null || (a.has(Flags::SMRD) && parsed.number(Role::Offset) == Some(0));
    a.mnemonic() == b.mnemonic() && (a.has(Flags::TRUE16 | Flags::FAKE16 | Flags::MIMG | Flags::VSAMPLE) || has_null)
}

/// Fails with the first few of `faults` of each kind.
pub fn assert_none(mut faults: Vec<String>) {
    let count = faults.len();
    faults.dedup_by_key(|fault| fault.chars().filter(|it| !it.is_ascii_digit()).take(32).collect::<String>());
    faults.truncate(60);
    assert!(count == 0, "{count} faults, such as:\n{}", faults.join("\n"));
}

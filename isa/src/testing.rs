//! Round trips that must hold for any bytes and any text. Tests and fuzz targets share them.

use gpu_targets::Target;

use crate::error::Problem;
use crate::flags::Flags;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::operand::Operand;

/// One [`Isa`] for each instruction set at each wavefront size.
pub fn isas() -> impl Iterator<Item = Isa> + Clone {
    Target::amd_representatives().filter_map(Isa::of)
}

/// Decodes the start of `bytes`, and says whether that is an instruction. If it is, it must print as text that parses,
/// and encode to bytes that decode and encode to themselves.
pub fn decode_trial(isa: Isa, bytes: &[u8]) -> Result<bool, String> {
    let Ok((decoded, length)) = isa.decode(bytes) else { return Ok(false) };
    let text = decoded.to_string();
    let fault = |what: String| format!("{isa:?}: {:02x?} is `{text}`, {what}", &bytes[..length.min(bytes.len())]);
    if length > bytes.len() || isa.decode(&bytes[..length]) != Ok((decoded.clone(), length)) {
        return Err(fault("but not without the bytes after it".to_owned()));
    }
    let mut list = vec![Operand::immediate(7)];
    if isa.decode_onto(bytes, &mut list) != Ok((decoded.description, length)) || list[1..] != decoded.operands[..] {
        return Err(fault("but not when it is appended to a list".to_owned()));
    }
    let encoded = match decoded.encode() {
        Ok(encoded) => encoded,
        // The decoder leaves the limits on what an instruction may read to the encoder.
        Err(error) if matches!(error.problem, Problem::ConstantBus | Problem::SameBank) => return Ok(true),
        Err(error) if error.problem == Problem::Reserved && decoded.description.has(Flags::DPP) => return Ok(true),
        Err(error) => return Err(fault(format!("which does not encode: {error}"))),
    };
    // Without the bits that do not matter, the bytes may be those of a twin opcode, such as true16's for fake16's.
    if isa.decode(encoded.bytes()).map(|(again, length)| (again.encode(), length)) != Ok((Ok(encoded), length)) {
        return Err(fault(format!("which encodes as something else: {:02x?}", encoded.bytes())));
    }
    let parsed = isa.parse(&text).map_err(|error| fault(format!("which does not parse: {error}")))?;
    if is_same_text_for_other_bytes(&decoded, &parsed) || parsed.encode() == Ok(encoded) {
        Ok(true)
    } else {
        Err(fault(format!("which parses as something else: {parsed:?}")))
    }
}

/// Text without a suffix stands for the shorter encoding, and that of a compressed export cannot enable half a source.
fn is_same_text_for_other_bytes(decoded: &Instruction, parsed: &Instruction) -> bool {
    parsed.description.size() < decoded.description.size() || decoded.description.has(Flags::EXP)
}

/// Parses `text`, and says whether it is an instruction. If it is, it must encode to bytes that pass
/// [`decode_trial`]. If not, the error must point into the text.
pub fn parse_trial(isa: Isa, text: &str) -> Result<bool, String> {
    let fault = |what: String| format!("{isa:?}: `{text}` {what}");
    let parsed = match isa.parse(text) {
        Ok(parsed) => parsed,
        Err(error) => {
            return text.get(error.span.range()).map(|_| false).ok_or_else(|| fault(format!("gives {error:?}")));
        }
    };
    let encoded = parsed.encode().map_err(|error| fault(format!("does not encode: {error}")))?;
    let printed = parsed.display(text).to_string();
    if let Err(error) = isa.parse(&printed) {
        return Err(fault(format!("prints as `{printed}`, which does not parse: {error}")));
    }
    match isa.decode(encoded.bytes()) {
        Ok((_, length)) if length == encoded.bytes().len() => decode_trial(isa, encoded.bytes()),
        other => Err(fault(format!("encodes as {:02x?}, which decodes as {other:?}", encoded.bytes()))),
    }
}

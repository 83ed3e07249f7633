//! The comments that stand for marks: `; asyncmark` and `; wait_asyncmark(N)`.

use gpu_isa::{Opcode, Operand, op};
use gpu_targets::waits::Stages;

use super::lines::integer;

/// The opcode and the operands that `comment` stands for, if it is a mark. Each may have a mask of stages as its last
/// argument. A malformed mark has no operands.
pub(super) fn read(comment: &str) -> Option<(Opcode, Option<Vec<Operand>>)> {
    let (name, opcode, counts) = match comment.as_bytes().first()? {
        b'a' => ("asyncmark", op::ASYNCMARK, 0),
        b'w' => ("wait_asyncmark", op::WAIT_ASYNCMARK, 1),
        _ => return None,
    };
    let rest = comment.strip_prefix(name)?.trim_ascii_start();
    if !rest.is_empty() && !rest.starts_with('(') {
        return None;
    }
    let operands = || {
        let list = if rest.is_empty() { None } else { Some(rest[1..].split_once(')')?.0.split(',')) };
        let number = |text| i32::try_from(integer(text)?).ok().filter(|&number| number >= 0);
        let numbers: Vec<_> = list.into_iter().flatten().take(counts + 1).map(number).collect::<Option<_>>()?;
        Stages::from_mask(numbers.get(counts..)?.first().map_or(0, |&mask| mask as u64))?;
        Some(numbers.into_iter().map(Operand::immediate).collect())
    };
    Some((opcode, operands()))
}

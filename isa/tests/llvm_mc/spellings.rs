//! What people write by hand, which LLVM never prints.

use gpu_isa::Isa;
use gpu_targets::Target;

use crate::assembler::assemble;
use crate::compare::{assert_none, compare};

#[test]
#[ignore = "needs LLVM 22"]
fn each_spelling_is_taken_with_the_same_bytes_or_refused_as_by_llvm_mc() {
    let lines: Vec<_> =
        include_str!("spellings.s").lines().filter(|line| !line.is_empty() && !line.starts_with(';')).collect();
    let mut faults = Vec::new();
    for target in Target::amd_representatives() {
        let isa = Isa::of(target).unwrap();
        for (line, expected) in lines.iter().zip(assemble(target, "", &lines)) {
            let verdict = match (expected, isa.parse(line)) {
                (Ok(expected), _) => compare(isa, line, &expected),
                (Err(message), Ok(_)) => Err(format!("taken, despite: {message}")),
                (Err(_), Err(_)) => Ok(()),
            };
            faults.extend(verdict.err().map(|fault| format!("{line}\n    {}: {fault}", target.name)));
        }
    }
    faults.sort();
    assert_none(faults);
}

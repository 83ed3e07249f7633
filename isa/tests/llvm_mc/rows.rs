//! A generated instance of every row of the table.

use fastrand::Rng;
use gpu_isa::{Description, Flags, Isa, Problem};
use gpu_targets::Target;

use crate::assembler::assemble;
use crate::compare::{assert_none, compare};
use crate::instances::instance;

/// `llvm-mc` has rules that we do not check, so it refuses some instances. A row gets this many tries.
const TRIES: usize = 60;

#[test]
#[ignore = "needs LLVM 22"]
fn an_instance_of_every_row_encodes_as_llvm_mc_does_and_decodes_and_prints_back() {
    let generic = Target::find("gfx9-4-generic", None).unwrap();
    let mut faults = Vec::new();
    for target in Target::amd_representatives().chain([generic]) {
        let isa = Isa::of(target).unwrap();
        let encoded = isa.descriptions().filter(|description| description.mnemonic().is_some());
        // The assembler takes either halves or whole registers for 16-bit operands.
        let (other, usual): (Vec<_>, Vec<_>) = encoded.partition(|description| {
            description.has(if target.amd().unwrap().features.true16 { Flags::FAKE16 } else { Flags::TRUE16 })
        });
        let switch = if target.amd().unwrap().features.true16 { "-real-true16" } else { "+real-true16" };
        for (features, rows) in [("", usual), (switch, other)] {
            faults.extend(
                check_rows(target, features, rows).into_iter().map(|fault| format!("{}: {fault}", target.name)),
            );
        }
    }
    assert_none(faults);
}

fn check_rows(target: &Target, features: &str, mut rows: Vec<Description>) -> Vec<String> {
    let (isa, mut rng, mut faults) = (Isa::of(target).unwrap(), Rng::with_seed(1), Vec::new());
    for round in 1..=TRIES {
        let mut instances = Vec::new();
        for description in rows.drain(..) {
            match instance(description, &mut rng) {
                Ok(operands) => instances.push((description, operands)),
                // LLVM defines every image instruction for all widths, even those that no modifiers call for.
                Err(Problem::WrongWidth) if description.name().starts_with("IMAGE_") => {}
                Err(_) => faults.push(format!("no instance: {description:?}")),
            }
        }
        let lines: Vec<_> = instances.iter().map(|(row, operands)| row.display(operands, "").to_string()).collect();
        for (((description, operands), line), result) in
            instances.iter().zip(&lines).zip(assemble(target, features, &lines))
        {
            let verdict = match result {
                // Without a suffix, as in VOPD, the text of a long instruction stands for the short one if that fits.
                Ok(expected) if Some(expected.bytes.len() as u8) < description.size() && round < TRIES => {
                    rows.push(*description);
                    continue;
                }
                Ok(expected) if description.encode(operands).unwrap().bytes() != expected.bytes => Err(format!(
                    "operands: {:02x?} and not {:02x?}",
                    description.encode(operands).unwrap().bytes(),
                    expected.bytes
                )),
                Ok(expected) => compare(isa, line, &expected),
                Err(message) if round == TRIES => Err(format!("refused: {message}")),
                Err(_) => {
                    rows.push(*description);
                    continue;
                }
            };
            faults.extend(verdict.err().map(|fault| format!("{fault}\n    {description:?}: {line}")));
        }
        if rows.is_empty() {
            break;
        }
    }
    faults
}

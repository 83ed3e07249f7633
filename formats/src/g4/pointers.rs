//! Which variables an indirect operand may reach.
//!
//! An address starts as `&V` and passes from the sources of an instruction to its destination. The
//! order of the instructions is ignored.

use super::Error;
use super::kernel::{Base, Instruction, Kernel, Mode, Operand, Use};
use gpu_targets::FileId;
use hashbrown::HashMap;

/// For each variable that may hold an address, the variables that it may point into.
#[derive(Debug, Default)]
pub(super) struct Pointers {
    targets: HashMap<u32, Vec<u32>>,
}

/// Stands for `a0` where the input names it.
const ADDRESS_REGISTER: u32 = u32::MAX;

fn holder(operand: &Operand) -> Option<u32> {
    match (operand.base, operand.mode) {
        (_, Mode::Address { .. }) => None,
        (Base::Variable(variable), _) => Some(variable),
        (Base::Register(FileId::ADDRESS), _) => Some(ADDRESS_REGISTER),
        _ => None,
    }
}

impl Pointers {
    pub fn of(kernel: &Kernel) -> Self {
        let mut pointers = Self::default();
        if !kernel.has_pointers {
            return pointers;
        }
        let mut holds = vec![false; kernel.variables.len()];
        let mut found = Vec::new();
        // Another pass is needed only if a variable learns of a target after this pass has read it.
        let mut is_read = vec![false; kernel.variables.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            is_read.fill(false);
            for inst in &kernel.insts {
                let [destination, sources @ ..] = kernel.operands_of(inst) else { continue };
                for source in sources.iter().filter(|source| source.usage == Use::Source) {
                    match (source.mode, source.base) {
                        (Mode::Address { .. }, Base::Variable(variable)) => found.push(variable),
                        (Mode::Direct, Base::Variable(variable)) => {
                            is_read[variable as usize] = true;
                            if holds[variable as usize] {
                                found.extend(pointers.held_by(source));
                            }
                        }
                        (Mode::Direct, Base::Register(FileId::ADDRESS)) => found.extend(pointers.held_by(source)),
                        _ => {}
                    }
                }
                if !found.is_empty()
                    && destination.mode == Mode::Direct
                    && let Some(holder) = holder(destination)
                {
                    let targets = pointers.targets.entry(holder).or_default();
                    let known = targets.len();
                    targets.append(&mut found);
                    targets.sort_unstable();
                    targets.dedup();
                    changed |= targets.len() > known && is_read.get(holder as usize).is_none_or(|&is_read| is_read);
                    if let Some(holds) = holds.get_mut(holder as usize) {
                        *holds = true;
                    }
                }
                found.clear();
            }
        }
        pointers
    }

    fn held_by(&self, operand: &Operand) -> &[u32] {
        holder(operand).and_then(|holder| self.targets.get(&holder)).map_or(&[], Vec::as_slice)
    }

    /// The variables that `operand`, an indirect one, may reach.
    pub fn targets(&self, inst: &Instruction, operand: &Operand) -> Result<&[u32], Error> {
        match self.held_by(operand) {
            [] => Err(Error::at(inst.line, "the address of this indirect operand comes from no `&variable`")),
            targets => Ok(targets),
        }
    }
}

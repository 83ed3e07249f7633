//! From a wait to a target's wait instructions, and back.

use super::{Counter, Syntax, Wait, WaitModel, WaitOpcode};

impl WaitModel {
    /// The wait instruction called `name`, in any letter case. In MIR a `_soft` ending is ignored.
    pub fn wait_opcode(&self, name: &str, syntax: Syntax) -> Option<&'static WaitOpcode> {
        self.opcodes.iter().find(|opcode| match syntax {
            Syntax::Mir => opcode.mir_name.eq_ignore_ascii_case(name.strip_suffix("_soft").unwrap_or(name)),
            Syntax::Assembly => [opcode.mnemonic, opcode.mir_name].iter().any(|own| own.eq_ignore_ascii_case(name)),
        })
    }

    /// What `opcode` waits for with this immediate. Like the hardware, it reads only the fields' bits.
    #[inline]
    pub fn decode(&self, opcode: &WaitOpcode, immediate: u16) -> Wait {
        if opcode.fields.is_empty() && opcode.other_bits == 0 {
            return self.counters.iter().map(|info| (info.counter, 0)).collect();
        }
        let values = opcode.fields.iter().map(|field| (field, field.extract(immediate)));
        values
            .filter(|(field, count)| *count != field.all_ones())
            .map(|(field, count)| (field.counter, count))
            .collect()
    }

    /// The fewest instructions, with their immediates, that wait for `wait`. Counters that this target
    /// lacks are left out.
    #[inline]
    pub fn encode(&self, mut wait: Wait) -> impl Iterator<Item = (&'static WaitOpcode, u16)> + use<> {
        let opcodes = self.opcodes;
        core::iter::from_fn(move || {
            loop {
                let (first, _) = wait.iter().next()?;
                let chosen = best_opcode(opcodes, first, wait);
                let whole = wait;
                let fields = chosen.map_or(&[][..], |opcode| opcode.fields);
                wait = fields.iter().fold(whole.without(first), |rest, field| rest.without(field.counter));
                if let Some(opcode) = chosen {
                    return Some((opcode, opcode.immediate(whole)));
                }
            }
        })
    }
}

/// Of the opcodes for `counter`, the one that takes most of `wait` and wastes the fewest fields.
#[inline]
fn best_opcode(opcodes: &'static [WaitOpcode], counter: Counter, wait: Wait) -> Option<&'static WaitOpcode> {
    let is_alone = wait.without(counter).is_none();
    let (mut best, mut best_fit) = (None, (0, 0));
    for opcode in opcodes.iter().filter(|opcode| opcode.fields.iter().any(|field| field.counter == counter)) {
        // LLVM's later passes understand a wait with a register only for the counter that has no other.
        if opcode.takes_register() && best.is_some() {
            continue;
        }
        if opcodes.len() == 1 || is_alone && opcode.fields.len() == 1 {
            return Some(opcode);
        }
        let used = opcode.fields.iter().filter(|field| wait.get(field.counter).is_some()).count();
        let fit = (used, usize::MAX - opcode.fields.len());
        if fit > best_fit {
            (best, best_fit) = (Some(opcode), fit);
        }
    }
    best
}

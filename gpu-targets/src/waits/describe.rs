//! The tables as text for people.

use core::fmt;

use super::{Dependencies, Scoreboard, WaitModel};

/// Indented lines, each ending in a newline.
impl fmt::Display for Dependencies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Counters(model) => model.fmt(f),
            Self::Scoreboard(scoreboard) => scoreboard.fmt(f),
        }
    }
}

impl fmt::Display for WaitModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  counter    limit  order classes")?;
        for info in self.counters {
            write!(f, "  {:<10} {:>5}", info.counter, info.limit)?;
            let mut separator = "  ";
            for class in self.classes.iter().filter(|class| class.counter == info.counter) {
                write!(f, "{separator}{}{}", class.class, if class.ordered { "" } else { " (unordered)" })?;
                separator = ", ";
            }
            writeln!(f, "{}", if info.expert_only { "; expert mode only" } else { "" })?;
        }
        writeln!(f, "  wait instruction       opcode  bits of the immediate")?;
        for opcode in self.opcodes {
            write!(f, "  {:<22} {:#06x} ", opcode.mnemonic, opcode.encoding)?;
            for field in opcode.fields {
                write!(f, " {} {:#06x}", field.counter, field.bits)?;
            }
            let remark = match (opcode.fields, opcode.other_bits) {
                ([], 0) => " none: waits for everything",
                ([], _) => " none for these counters",
                _ => "",
            };
            writeln!(f, "{remark}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Scoreboard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  scoreboard: {} tokens, taken by", self.tokens)?;
        for (index, name) in self.out_of_order.iter().enumerate() {
            write!(f, "{} {name}", if index == 0 { "" } else { "," })?;
        }
        write!(f, "\n  in-order pipes:")?;
        for pipe in self.pipes {
            write!(f, " {} ({}@n),", pipe.name, pipe.letter)?;
        }
        f.write_str(" all (A@n),")?;
        writeln!(f, " n from 1 to {}; no mark past {} instructions", self.max_distance, self.alu_latency)
    }
}

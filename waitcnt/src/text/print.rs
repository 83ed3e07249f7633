//! Writes the text form.

use std::fmt;

use gpu_flow::{ControlFlow, EntityRef};
use gpu_targets::waits::Stages;

use super::{Instruction, Program, switches};
use crate::{Access, Entry, Properties};

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((name, wave_size)) = &self.target {
            writeln!(f, "target {name} wave={wave_size}")?;
        }
        if self.properties != Properties::default() {
            f.write_str(match self.properties.entry {
                Entry::Kernel => "function",
                Entry::Callee => "function callee",
                Entry::Naked => "function naked",
            })?;
            let mut properties = self.properties;
            switches(&mut properties).iter().filter(|(_, on)| **on).try_for_each(|(name, _)| write!(f, " {name}"))?;
            writeln!(f)?;
        }
        for block in self.blocks() {
            write!(f, "{block}")?;
            list(f, "to", self.successors(block).iter().map(|next| next.index()))?;
            writeln!(f)?;
            self.block_insts(block).iter().try_for_each(|inst| writeln!(f, "  {}", self.at(inst)))?;
        }
        Ok(())
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.operation)?;
        for operand in &self.operands {
            write!(f, " {}:{}", if operand.access == Access::Write { "write" } else { "read" }, operand.registers)?;
        }
        self.wait.iter().try_for_each(|(counter, count)| write!(f, " {counter}={count}"))?;
        list(f, "keep", Some(self.marks.keep).filter(|&keep| keep > 0))?;
        list(f, "stages", (self.marks.stages != Stages::ALL).then(|| self.marks.stages.mask()))?;
        list(f, "object", self.object)?;
        list(f, "apart", &self.apart)?;
        list(f, "overwrites", &self.overwrites)?;
        if self.interlocked {
            f.write_str(" interlocked")?;
        }
        self.removed.map_or(Ok(()), |operation| write!(f, " removed={operation:?}"))
    }
}

/// Writes ` key=1,2`, or nothing if there are no values.
fn list(f: &mut fmt::Formatter<'_>, key: &str, values: impl IntoIterator<Item: fmt::Display>) -> fmt::Result {
    values.into_iter().enumerate().try_for_each(|(index, value)| match index {
        0 => write!(f, " {key}={value}"),
        _ => write!(f, ",{value}"),
    })
}

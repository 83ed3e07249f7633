//! Where the arrays of an allocated kernel lie.

use std::ops::Range;

use gpu_scoreboard::MAX_REGISTERS;

use super::kernel::{Base, GRF_BYTES, Kernel, Mode, Operand};

/// The registers of each variable whose address is taken, in the order of the variables.
#[derive(Debug, Default)]
pub(super) struct Arrays(Vec<(u32, Range<u16>)>);

impl Arrays {
    pub fn of(kernel: &Kernel) -> Self {
        let operands = if kernel.has_pointers { &kernel.operands[..] } else { &[] };
        let array = |operand: &Operand| {
            let (Mode::Address { home: Some(home) }, Base::Variable(variable)) = (operand.mode, operand.base) else {
                return None;
            };
            let end = (u32::from(home) + kernel.variables[variable as usize].extent.max(1)).div_ceil(GRF_BYTES);
            Some((variable, home / GRF_BYTES as u16..end.min(MAX_REGISTERS.into()) as u16))
        };
        let mut arrays: Vec<_> = operands.iter().filter_map(array).collect();
        arrays.sort_unstable_by_key(|(variable, registers)| (*variable, registers.start));
        arrays.dedup();
        Self(arrays)
    }

    /// The arrays that the operand at `index` may point into. Of a kernel that was read with its registers allocated,
    /// nothing better is known than that it is one of them all.
    pub fn reached_by(&self, kernel: &Kernel, index: u32) -> Vec<Range<u16>> {
        let later = &kernel.pointees[kernel.pointees.partition_point(|&(operand, _)| operand < index)..];
        let find = |&(_, variable): &(u32, u32)| self.0.binary_search_by_key(&variable, |(array, _)| *array).ok();
        match later.iter().take_while(|&&(operand, _)| operand == index).map(find).collect::<Option<Vec<_>>>() {
            Some(found) if !found.is_empty() => found.into_iter().map(|array| self.0[array].1.clone()).collect(),
            _ if self.0.is_empty() => std::iter::once(0..kernel.grf_mode()).collect(),
            _ => self.0.iter().map(|(_, registers)| registers.clone()).collect(),
        }
    }
}

//! Gives homes to the [temporaries](super::Order::temporaries), by a linear scan.
//!
//! They come by the start of their ranges, so of the earlier ones only those matter that are still live. A mask of
//! those is cheaper to keep than their entries in the matrix, which only the splitter would need.

use super::{Colourer, Misled};
use crate::collections::bits::Bits;
use crate::ir::program::Var;
use crate::ir::space::Area;

/// Ends a list of registers.
const NONE: u16 = u16::MAX;

impl<const W: usize> Colourer<'_, '_, W> {
    #[inline(never)]
    pub(super) fn sweep(&mut self, temporaries: &[Var]) -> Result<(), Misled> {
        // For each position, a list of the registers that temporaries give up there. `next` has the links.
        let (mut ending, mut next) = (vec![NONE; self.input.program.ops.len() + 1], [[NONE; 64]; W]);
        let next = next.as_flattened_mut();
        let (mut live, mut passed) = (Bits::<W>::EMPTY, 0);
        let (mut area, mut suitable) = (Area { start: 0, end: 0 }, Bits::EMPTY);
        for &var in temporaries {
            let range = self.input.ranges.of(var);
            for &first in &ending[std::mem::replace(&mut passed, range.start.index() + 1)..=range.start.index()] {
                let mut reg = first;
                while let Some(&later) = next.get(usize::from(reg)) {
                    live.remove(std::mem::replace(&mut reg, later));
                }
            }
            let own = self.area(var, range);
            if own != area {
                (area, suitable) = (own, self.starts.of(own, 1));
            }
            let free = self.in_preferred_file(var, suitable - live - self.matrix.taken(range.start, range.end));
            let Some(home) = self.choose(var, (range, 1), free) else {
                self.give_up_on(var)?;
                continue;
            };
            self.note_home(var, (range, 1), home);
            live.insert(home);
            next[usize::from(home)] = std::mem::replace(&mut ending[range.end.index()], home);
        }
        Ok(())
    }
}

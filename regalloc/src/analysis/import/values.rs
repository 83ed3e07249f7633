//! Makes a variable for each value, when an operand first names it.

use super::known::Known;
use super::{Import, Sink};
use crate::consistency::Cause;
use crate::files::Reg;
use crate::function::{Freedom, Function, Shape, Value};
use crate::ir::program::{Mobility, Piece, Source, VarData};
use gpu_flow::EntityRef;

impl Import {
    /// What is known of `value`, which gets its variable if it has none yet.
    #[inline(always)]
    pub(super) fn known(
        &mut self,
        function: &impl Function,
        value: Value,
        groups: &mut [Sink],
    ) -> Result<&mut Known, Cause> {
        if !self.values.get(value.index()).is_some_and(Known::is_declared) {
            self.declare(function, value, groups)?;
        }
        Ok(&mut self.values[value.index()])
    }

    #[inline(never)]
    fn declare(&mut self, function: &impl Function, value: Value, groups: &mut [Sink]) -> Result<(), Cause> {
        if value.index() >= self.values.len() {
            return Err("an operand names a value past `num_values`");
        }
        let info = function.value(value);
        let group = self.group_of(info.class.file()).ok_or("a value's class names a file that the target lacks")?;
        let Sink { space, program, .. } = &mut groups[usize::from(group)];
        let index_of = |reg: Reg| (self.group_of(reg.file) == Some(group)).then(|| space.index(reg));
        let mut data = VarData {
            written: 0,
            hint: info.hint.and_then(index_of),
            ..VarData::single(Source::Value(value), Mobility::Free, None)
        };
        match info.shape {
            Shape::Registers { count: count @ 1..=Shape::MAX_REGISTERS, align: align @ ..=64 }
                if align.is_power_of_two() =>
            {
                (data.width, data.align) = (count, align);
            }
            Shape::Piece { bytes, align }
                if (1..space.group.register_bytes).contains(&bytes) && align.is_power_of_two() =>
            {
                let pieces = |bytes: u8| bytes.div_ceil(space.group.piece_bytes);
                data.piece = Some(Piece { len: pieces(bytes), align: pieces(align) });
            }
            _ => return Err("a value's size or alignment is out of range; a value has at most 64 registers"),
        }
        data.mobility = match info.freedom {
            Freedom::Free => Mobility::Free,
            Freedom::NoSpill => Mobility::NoSpill,
            Freedom::Stationary => Mobility::Stationary,
            Freedom::Pinned(reg) => {
                let inside = index_of(reg).filter(|&index| index < space.file_area(reg.file).end);
                self.stray_pins.extend(inside.is_none().then_some((value, reg)));
                data.pin = inside;
                Mobility::Stationary
            }
        };
        let (var, area) = (program.vars.push(data), space.area(info.class));
        self.values[value.index()] = Known { var, latest: 0, area, group, width: data.width, align: data.align };
        Ok(())
    }
}

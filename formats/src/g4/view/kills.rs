//! Finds the writes at which a register's old contents die.
//!
//! G4 builds a value in pieces and marks no start. A write ends the life of a register's contents if
//! every cell of it (a byte, or a bit of a flag) that it leaves alone is dead: it is written later in the
//! block before it is read, or no block reads it without writing it first, or nothing ever writes it.
//!
//! A masked write counts for the lanes that run it. The exception is a cell that is also written without
//! the mask: code that fills a variable for all lanes and then for the active ones means the other lanes'
//! cells to be read.

/// What one operand does to the cells of its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    None,
    Reads,
    /// In every lane that runs the instruction.
    Writes {
        masked: bool,
    },
    /// Under a predicate, or through an address.
    MayWrite {
        masked: bool,
    },
}

/// The cells that one operand touches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    /// Its first register, in a numbering of all registers of all variables.
    pub unit: u32,
    pub len: u8,
    pub effect: Effect,
    /// The cells of its first two registers. It has all the cells of any others.
    pub cells: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default)]
struct Cells {
    written_masked: u32,
    written_unmasked: u32,
    /// Read in some block that has not written them.
    exposed: u32,
    /// Within the block that `visit` names: forwards those written so far, backwards those that are live.
    current: u32,
    visit: u32,
}

impl Cells {
    fn written(&self) -> u32 {
        self.written_masked | self.written_unmasked
    }

    fn mixed(&self) -> u32 {
        self.written_masked & self.written_unmasked
    }
}

/// Takes every touch forwards through [`survey`](Self::survey), then backwards through [`kills`](Self::kills).
pub(super) struct Kills {
    units: Vec<Cells>,
    visit: u32,
}

impl Kills {
    pub fn new(units: u32) -> Self {
        Self { units: vec![Cells::default(); units as usize], visit: 0 }
    }

    pub fn start_block(&mut self) {
        self.visit += 1;
    }

    #[inline]
    fn units(&mut self, touch: &Touch) -> impl Iterator<Item = (&mut Cells, u32)> {
        let units = self.units[touch.unit as usize..][..touch.len.into()].iter_mut();
        units.enumerate().map(|(index, unit)| (unit, touch.cells.get(index).copied().unwrap_or(u32::MAX)))
    }

    /// Takes the reads of an instruction before its writes.
    #[inline]
    pub fn survey(&mut self, touch: &Touch) {
        let visit = self.visit;
        for (unit, cells) in self.units(touch) {
            if unit.visit != visit {
                (unit.visit, unit.current) = (visit, 0);
            }
            match touch.effect {
                Effect::None => {}
                Effect::Reads => unit.exposed |= cells & !unit.current,
                Effect::Writes { masked: true } | Effect::MayWrite { masked: true } => unit.written_masked |= cells,
                Effect::Writes { masked: false } | Effect::MayWrite { masked: false } => unit.written_unmasked |= cells,
            }
            if let Effect::Writes { .. } = touch.effect {
                unit.current |= cells;
            }
        }
    }

    /// Whether nothing that the registers of `touch` held is needed after it. Takes the writes of an
    /// instruction before its reads.
    #[inline]
    pub fn kills(&mut self, touch: &Touch) -> bool {
        let visit = self.visit;
        let mut needed = 0;
        for (unit, cells) in self.units(touch) {
            if unit.visit != visit {
                (unit.visit, unit.current) = (visit, unit.exposed | unit.mixed());
            }
            match touch.effect {
                Effect::Reads => unit.current |= cells,
                Effect::Writes { masked: true } => unit.current &= !cells | unit.mixed(),
                Effect::Writes { masked: false } => unit.current &= !cells,
                Effect::None | Effect::MayWrite { .. } => {}
            }
            needed |= unit.current & unit.written();
        }
        needed == 0
    }

    /// Whether one of the registers of `touch` is written nowhere.
    pub fn has_unwritten_register(&mut self, touch: &Touch) -> bool {
        self.units(touch).any(|(unit, _)| unit.written() == 0)
    }
}

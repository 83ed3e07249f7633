//! What the allocator returns, and the trait that applies it to your IR.

use crate::files::{Reg, Run};
use crate::function::Value;
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::{FileCounts, FileId};

/// Where an operand lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The operand's first register.
    pub reg: Reg,
    /// For a [piece](crate::function::Shape::Piece), the byte of the register at which it starts; else 0.
    pub byte: u8,
}

/// Where a spilled register is kept. A run of registers takes consecutive offsets or positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// In the function's spill area, at this offset counted in registers.
    Scratch(u32),
    /// In a lane or a word of one of the [`Allocation::hosts`].
    Hosted {
        /// The register that holds it.
        host: Reg,
        /// The lane or the word.
        position: u16,
    },
}

/// An instruction to insert. Each is within the target's [widths](gpu_targets::Widths). It must change
/// nothing but its destination: no condition code and no accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Copies registers within a group. The two runs do not overlap.
    Move {
        /// The first register written.
        to: Reg,
        /// The registers read.
        from: Run,
    },
    /// Exchanges two registers. Only in groups that [can](gpu_targets::RegisterGroup::swaps).
    Swap(Reg, Reg),
    /// Spills registers.
    Store {
        /// Where the first of them goes.
        to: Slot,
        /// The registers read.
        from: Run,
    },
    /// Reloads registers.
    Load {
        /// The registers written.
        to: Run,
        /// Where the first of them comes from.
        from: Slot,
    },
    /// Repeats a [constant](crate::function::Role::Constant) instruction with another destination. If its
    /// operand selects a [form](crate::function::Constraint::Form), the copy takes that of the destination.
    Recompute {
        /// The registers written.
        to: Run,
        /// The instruction to repeat. It may be among the removed ones.
        inst: Inst,
    },
    /// Declares registers written, with anything. It needs no code; it is there for IRs whose verifier
    /// rejects a read of a register that nothing wrote.
    Undefined(Run),
}

/// The gap before an instruction, or at the end of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    /// The block.
    pub block: Block,
    /// An instruction of the block, or the one after its last to mean the block's end.
    pub before: Inst,
}

/// Where some registers of a value are from a point on, until they are written over or the block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Whereabouts {
    /// The point; all edits there have run.
    pub point: Point,
    /// The value.
    pub value: Value,
    /// The first of its registers that is meant.
    pub first: u8,
    /// How many are meant.
    pub len: u8,
    /// Where the first one is.
    pub place: Place,
}

/// What an allocation cost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// For each file, the highest register in use plus one.
    pub used: FileCounts,
    /// For the main file of each group, the most registers that were live at once before spilling.
    pub demand: FileCounts,
    /// The occupancy that these registers allow, at most [`Files::max_waves`](crate::Files::max_waves).
    pub waves: u32,
    /// For the main file of each group, how many registers the inserted stores write.
    pub spilled: [u32; gpu_targets::MAX_FILES],
    /// For the main file of each group, how many registers the inserted loads read.
    pub reloaded: [u32; gpu_targets::MAX_FILES],
    /// Inserted moves and swaps.
    pub moves: u32,
    /// Inserted recomputations.
    pub recomputed: u32,
    /// The most rounds that any group took.
    pub iterations: u32,
    /// Whether a group needed the last round of its budget. The result is complete all the same.
    pub budget_ran_out: bool,
}

/// A register for every operand, and the edits that go with them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    /// The place of every operand, fixed ones too, instruction after instruction. The places of a
    /// removed instruction mean nothing.
    pub places: Vec<Place>,
    /// For each instruction, where its operands start in `places`; then the length of `places`.
    pub place_starts: Vec<u32>,
    /// The instructions to insert, by rising point. Those at one point run in this order.
    pub edits: Vec<(Point, Edit)>,
    /// The indices in `edits`, rising, of those that must run with all lanes switched on. Such an edit reads and
    /// writes every lane of its registers and slots. Only a function that
    /// [allows](crate::Function::allows_whole_wave_edits) them gets any.
    pub whole_wave_edits: Vec<usize>,
    /// The instructions to delete, rising: copies onto themselves, constants that are recomputed where
    /// they are needed, and markers.
    pub removed: Vec<Inst>,
    /// Each instruction with [`Form`](crate::function::Constraint::Form) operands, rising, and their file.
    pub forms: Vec<(Inst, FileId)>,
    /// The registers that hold something at the start of each block, by rising block. Hosts and
    /// reserved registers are left out.
    pub live_in: Vec<(Block, Run)>,
    /// The registers that hold [`Slot::Hosted`] spills. Nothing else uses them anywhere in the function.
    pub hosts: Vec<Reg>,
    /// The registers of values that are written in whole-wave mode. No other value uses them anywhere.
    pub whole_wave: Vec<Run>,
    /// The size of the spill area, in registers.
    pub scratch_slots: u32,
    /// On request, by rising point: where values are at the start of each block and after each edit.
    /// With the places of the operands this says where a value is at any point, for debug information.
    pub whereabouts: Vec<Whereabouts>,
    /// What it cost.
    pub statistics: Statistics,
}

impl Allocation {
    /// The places of the operands of `inst`, in the order of [`Function::operands`](crate::Function::operands).
    #[inline]
    pub fn places(&self, inst: Inst) -> &[Place] {
        &self.places[self.place_starts[inst.index()] as usize..self.place_starts[inst.index() + 1] as usize]
    }

    /// Whether the edit at `index` in [`edits`](Self::edits) runs with all lanes switched on.
    #[inline]
    pub fn is_whole_wave_edit(&self, index: usize) -> bool {
        self.whole_wave_edits.binary_search(&index).is_ok()
    }

    /// Makes the changes in `ir` through [`Rewrite`]: first the places, then the forms, the edits and the removals.
    pub fn apply(&self, ir: &mut impl Rewrite) {
        self.assign_places(ir);
        self.forms.iter().for_each(|&(inst, file)| ir.select_form(inst, file));
        let mut batch = Vec::new();
        for (index, &(point, edit)) in self.edits.iter().enumerate() {
            if !self.is_whole_wave_edit(index) {
                ir.insert(point, edit);
                continue;
            }
            batch.push(edit);
            if !(self.is_whole_wave_edit(index + 1) && self.edits.get(index + 1).is_some_and(|next| next.0 == point)) {
                ir.insert_whole_wave(point, &batch);
                batch.clear();
            }
        }
        self.removed.iter().for_each(|&inst| ir.remove(inst));
        ir.finish(self);
    }

    /// This loop is most of the work, and compiles better on its own.
    #[inline(never)]
    fn assign_places(&self, ir: &mut impl Rewrite) {
        for (&[start, end], inst) in self.place_starts.array_windows().zip(0..) {
            ir.assign(Inst::from_u32(inst), &self.places[start as usize..end as usize]);
        }
    }
}

/// Applies an [`Allocation`] to an IR. Instructions keep the numbers that they had in
/// [`Function`](crate::Function) until [`finish`](Self::finish).
pub trait Rewrite {
    /// Gives the operands of `inst` their places. Called for every instruction, in order.
    fn assign(&mut self, inst: Inst, places: &[Place]);

    /// Gives `inst` the opcode for [`Form`](crate::function::Constraint::Form) operands in `file`. An IR
    /// without such operands is never asked.
    fn select_form(&mut self, _inst: Inst, _file: FileId) {}

    /// Inserts `edit` at `point`, after all that was inserted there before. Points never go back.
    fn insert(&mut self, point: Point, edit: Edit);

    /// Inserts `edits` at `point` as [`insert`](Self::insert) does, between code that switches all lanes on and
    /// code that puts the mask back. That code must change no condition code and no register that the allocator
    /// may use, so keep a [reserved](crate::Files::reserved) register for the saved mask.
    ///
    /// # Panics
    ///
    /// The default panics. It is called only for a function that
    /// [allows such edits](crate::Function::allows_whole_wave_edits), whose IR must therefore implement it.
    fn insert_whole_wave(&mut self, _point: Point, _edits: &[Edit]) {
        panic!("an IR that allows whole-wave edits must implement `Rewrite::insert_whole_wave`");
    }

    /// Deletes `inst`.
    fn remove(&mut self, inst: Inst);

    /// Ends the rewrite. This is the place to record the spill area, hosts and live-in registers.
    fn finish(&mut self, _allocation: &Allocation) {}
}

//! The passes, for one target.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Isa, op};
use gpu_targets::Target;

use crate::delays::Delays;
use crate::edit::Edit;
use crate::function::{Error, Instructions};
use crate::insert::Padder;
use crate::program::Reader;
use crate::workarounds::{self, Workaround};
use crate::{banks, clauses};

/// The passes to run beside the one for wait states. By default all run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Place `s_set_vgpr_msb`. Leave this out only if the code already has it.
    pub banks: bool,
    /// Place `s_clause`, which keeps memory instructions together. It only affects speed.
    pub clauses: bool,
    /// Place `s_delay_alu`, which tells the hardware of stalls. It only affects speed.
    pub delays: bool,
}

impl Options {
    /// Wait states alone.
    pub const NONE: Self = Self { banks: false, clauses: false, delays: false };
}

impl Default for Options {
    fn default() -> Self {
        Self { banks: true, clauses: true, delays: true }
    }
}

/// Inserts wait states, and the marks that go with them. It keeps its buffers from one function to the next.
///
/// It follows wait insertion and every other change to the code. First put in the [`workarounds`](Self::workarounds),
/// and then make the edits of [`run`](Self::run).
#[derive(Clone, Debug)]
pub struct Inserter {
    reader: Reader,
    padder: Padder,
    delays: Delays,
    /// The edits of the passes so far.
    edits: Vec<Edit>,
    /// The list into which the next pass merges them with its own.
    spare: Vec<Edit>,
}

impl Inserter {
    /// The passes for `target`, which must be one of AMD's.
    pub fn new(target: &Target) -> Result<Self, Error> {
        let (padder, delays, edits, spare) = Default::default();
        Ok(Self { reader: Reader::new(target)?, padder, delays, edits, spare })
    }

    /// The target's instructions.
    pub fn isa(&self) -> Isa {
        self.reader.rules.isa
    }

    /// How to rewrite the instructions of `function` that the target would run wrongly whatever their distance.
    pub fn workarounds(&self, function: &impl Instructions) -> Vec<Workaround> {
        let mut found = workarounds::find(function, &self.reader.rules);
        found.retain(|workaround| !workaround.instructions.is_empty());
        found
    }

    /// The padding that `function` lacks. Padding that is already there counts, and stays.
    pub fn wait_states(&mut self, function: &impl Instructions) -> Result<Vec<Edit>, Error> {
        self.run(function, Options::NONE).map(<[Edit]>::to_vec)
    }

    /// The same, together with the switches of banks, the clauses and the delays that `options` asks for and the target
    /// has. Each of the four passes takes account of the edits of the earlier ones, and the function is read once.
    pub fn run(&mut self, function: &impl Instructions, options: Options) -> Result<&[Edit], Error> {
        self.reader.read(function)?;
        let mut switches = Vec::new();
        if options.banks && self.isa().describe(op::S_SET_VGPR_MSB).is_some() && self.reader.program.has_banks() {
            switches = banks::switches(function, self.isa())?;
        }
        self.reader.splice_and_connect(function, &switches)?;
        let is_glued = |step: Inst| {
            let inst = without_switches(&switches, step);
            inst.index() < function.num_insts() && function.is_glued(inst)
        };
        self.place(options, &is_glued);
        if !switches.is_empty() {
            self.merge_switches(&switches);
        }
        Ok(&self.edits)
    }

    fn place(&mut self, options: Options, is_glued: &dyn Fn(Inst) -> bool) {
        let Self { reader, edits, spare, .. } = self;
        edits.clear();
        if reader.program.may_have_hazards(&reader.rules) {
            self.padder.run(reader, edits);
        }
        if options.clauses && reader.rules.longest_clause > 0 {
            clauses::place(reader, is_glued, edits, spare);
            std::mem::swap(edits, spare);
        }
        if options.delays && reader.rules.has_delays {
            self.delays.place(reader, is_glued, edits, spare);
            std::mem::swap(edits, spare);
        }
    }

    /// Adds `switches` to the edits, which were made for a function that has them, and numbers those without them.
    fn merge_switches(&mut self, switches: &[Edit]) {
        let mut passed = 0;
        self.spare.clear();
        for mut edit in self.edits.drain(..) {
            while let Some(switch) = switches.get(passed).filter(|it| it.inst.index() + passed < edit.inst.index()) {
                self.spare.push(*switch);
                passed += 1;
            }
            edit.inst = Inst::new(edit.inst.index() - passed);
            if let Some(producer) = edit.reason.as_mut().and_then(|reason| reason.producer.as_mut()) {
                *producer = without_switches(switches, *producer);
            }
            self.spare.push(edit);
        }
        self.spare.extend_from_slice(&switches[passed..]);
        std::mem::swap(&mut self.edits, &mut self.spare);
    }
}

/// The caller's number for the instruction that is `step` once `switches` are in, or for the one after that switch.
fn without_switches(switches: &[Edit], step: Inst) -> Inst {
    // The nth switch is n places later than the instruction that it goes before.
    let (mut earlier, mut later) = (0, switches.len());
    while earlier < later {
        let nth = earlier.midpoint(later);
        if switches[nth].inst.index() + nth < step.index() { earlier = nth + 1 } else { later = nth }
    }
    Inst::new(step.index() - earlier)
}

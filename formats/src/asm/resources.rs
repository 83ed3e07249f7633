//! Holds what each kernel uses against what its descriptor grants.

use std::ops::Range;

use gpu_amdgpu::object::Descriptor;
use gpu_amdgpu::{Code, explicit_operands};
use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Bank, Description, Flags, Operand, PhysReg, Role, op};
use gpu_targets::waits::Operation;

use super::function::Function;
use super::listing::number;
use super::values::{Carried, Kind, State, solve, value_of};

/// An access to scratch memory that a kernel does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScratchExcess {
    /// The access.
    pub inst: Inst,
    /// The lowest offset at which it may start, if that is known.
    pub offset: Option<i64>,
    /// The bytes that the descriptor grants each lane.
    pub granted: u32,
}

impl Function<'_> {
    /// Its descriptor as the hardware reads it, if it is a kernel whose counts of registers are known and do not
    /// change as it runs.
    pub fn register_grants(&self) -> Option<&Descriptor> {
        let allocates = || {
            self.body.listing.isa.describe(op::S_ALLOC_VGPR).is_some()
                && self.insts().any(|inst| self.body.opcode(inst) == Some(op::S_ALLOC_VGPR))
        };
        self.body.kernel().filter(|kernel| kernel.knows_registers && !allocates()).map(|kernel| &kernel.descriptor)
    }

    /// Whether it is a kernel whose descriptor has expressions that only the assembler can work out.
    pub fn has_unread_descriptor(&self) -> bool {
        self.body.kernel().is_some_and(|kernel| !(kernel.knows_registers && kernel.knows_scratch))
    }

    /// The highest register that it names among the VGPRs, the AGPRs and the SGPRs.
    pub fn highest_registers(&self) -> [Option<PhysReg>; 3] {
        let mut ends = [0; Bank::ALL.len()];
        for inst in self.insts() {
            for operand in self.body.operands(inst).iter().filter(|operand| !operand.is_implicit()) {
                let register = operand.as_physical().unwrap_or(PhysReg::NO_REG);
                let end = &mut ends[register.bank as usize];
                *end = (register.first + u16::from(register.count)).max(*end);
            }
        }
        [Bank::Vgpr, Bank::Agpr, Bank::Sgpr]
            .map(|bank| Some(PhysReg::new(bank, ends[bank as usize].checked_sub(1)?, 1)))
    }

    /// The first instruction that names `register`.
    pub fn first_naming(&self, register: PhysReg) -> Option<Inst> {
        let names = |operand: &Operand| operand.as_physical().is_some_and(|named| named.overlaps(register));
        self.insts().find(|&inst| explicit_operands(self.body.operands(inst)).iter().any(names))
    }

    /// In a kernel, the first access that certainly lies beyond its scratch memory. Where a VGPR holds a part of the
    /// address, that is certain only if the kernel has none, and does not test where its pointers lead.
    pub fn scratch_excess(&self) -> Option<ScratchExcess> {
        let (listing, layout) = (self.body.listing, self.body.layout);
        let descriptor = self.body.kernel().filter(|kernel| kernel.knows_scratch)?.descriptor;
        let (granted, has_resource) =
            (descriptor.private_segment_fixed_size, descriptor.user_sgpr_private_segment_buffer);
        // The buffer instructions that only act on a cache name no buffer.
        let names_buffer = |it: Description| it.has(Flags::MUBUF) && it.position(Role::Srsrc).is_some();
        let may_access = |inst| {
            let statement = self.body.at(inst);
            !matches!(statement.operation(), Operation::Valu | Operation::Salu | Operation::Matrix)
                && statement.description.is_some_and(|it| it.has(Flags::SCRATCH) || (has_resource && names_buffer(it)))
        };
        (!descriptor.uses_dynamic_stack && self.insts().any(may_access)).then_some(())?;
        // A kernel that sets the base of scratch memory, and is not given one, has found memory of its own.
        let sets_base = |inst: Inst| {
            listing.result(layout.statements.start + inst.index()).is_some_and(|it| it.bank == Bank::FlatScratch)
        };
        (descriptor.user_sgpr_flat_scratch_init || !self.insts().any(sets_base)).then_some(())?;

        // LLVM gives many a flat atomic a branch for pointers into scratch memory, which a kernel that has none never takes.
        let is_aperture = |register: PhysReg| matches!(register.bank, Bank::PrivateBase | Bank::FlatScratchBase);
        let tests_pointer = |inst| self.body.operands(inst).iter().filter_map(Operand::as_physical).any(is_aperture);
        (granted > 0 || !self.insts().any(tests_pointer)).then_some(())?;

        // Most accesses can be seen to fit from their own operands, and most others from their own block.
        let fits = |inst, state: &State| granted > 0 && self.surely_fits(inst, state, granted);
        let mut all_fit = self.insts().filter(|&inst| may_access(inst)).all(|inst| fits(inst, &State::default()));
        if !all_fit && granted > 0 {
            all_fit = true;
            self.solve(State::default(), Carried::NoNumbers, |inst, state| {
                all_fit &= !may_access(inst) || fits(inst, state)
            });
        }
        (!all_fit).then_some(())?;

        let entry = if has_resource { State::with_scratch_resource() } else { State::default() };
        let mut first = None;
        self.solve(entry, Carried::Everything, |inst, state| {
            if first.is_none() && may_access(inst) && self.is_to_scratch(inst, state) {
                let bytes = self.lowest_bytes(inst, state, |numbers| numbers.first().copied());
                let is_beyond = granted == 0 || bytes.as_ref().is_some_and(|bytes| bytes.end > granted.into());
                first = is_beyond.then(|| ScratchExcess { inst, offset: bytes.map(|bytes| bytes.start), granted });
            }
        });
        first
    }

    /// Shows `visit` each instruction that can run, with the values before it.
    fn solve(&self, entry: State, carried: Carried, mut visit: impl FnMut(Inst, &State)) {
        let (listing, layout) = (self.body.listing, self.body.layout);
        let first = layout.statements.start;
        solve(listing, first, &layout.blocks, entry, carried, |at, state| visit(Inst::new(at - first), state));
    }

    fn operand(&self, inst: Inst, role: Role) -> Option<&Operand> {
        self.body.operands(inst).get(self.body.at(inst).description?.position(role)?)
    }

    /// Whether the scratch or buffer instruction `inst` is known to touch scratch memory.
    fn is_to_scratch(&self, inst: Inst, state: &State) -> bool {
        let is_scratch = |resource: &Operand| {
            let third_word = resource.as_physical().and_then(|resource| state.register(resource, 2));
            third_word.is_some_and(|value| value.kind == Kind::ScratchResource)
        };
        self.operand(inst, Role::Srsrc).is_none_or(is_scratch)
    }

    /// Whether no better knowledge than `state` could show that `inst` reaches beyond `granted` bytes.
    fn surely_fits(&self, inst: Inst, state: &State, granted: u32) -> bool {
        let only = |numbers: &[i64]| if let &[only] = numbers { Some(only) } else { None };
        self.operand(inst, Role::Vaddr).is_some()
            || self.lowest_bytes(inst, state, only).is_some_and(|bytes| bytes.end <= granted.into())
    }

    /// The bytes of scratch memory that `inst` touches at least, if each scalar part of its address has the value that
    /// `choose` takes from those that it may have. Nothing if a VGPR holds a part.
    fn lowest_bytes(&self, inst: Inst, state: &State, choose: fn(&[i64]) -> Option<i64>) -> Option<Range<i64>> {
        let (listing, at) = (self.body.listing, self.body.layout.statements.start + inst.index());
        let operand = |role| self.operand(inst, role);
        let part = |role| match operand(role) {
            Some(operand) => choose(value_of(listing, at, operand, state)?.numbers()?),
            None => Some(0),
        };
        operand(Role::Vaddr).is_none().then_some(())?;
        // The scalar offset of a buffer counts the bytes of all lanes.
        let scalar = part(Role::Saddr)? + part(Role::Soffset)? / i64::from(self.target().wave_size);
        let start = scalar + number(operand(Role::Offset)?)?;
        let data = operand(Role::Vdata).or(operand(Role::Vdst)).and_then(Operand::as_physical);
        // One register may stand for a single byte.
        Some(start..start + data.map_or(0, |data| 4 * (i64::from(data.count) - 1)) + 1)
    }

    /// A number that stands for it in the [`callees`](Self::callees) of the functions of the same file.
    pub fn identity(&self) -> u64 {
        self.body.listing.address(self.body.layout.head)
    }

    /// The [identities](Self::identity) of the functions that it is known to call by the convention, tail calls
    /// included.
    pub fn callees(&self) -> Vec<u64> {
        let calls = |inst| matches!(self.body.at(inst).operation(), Operation::Call | Operation::TailCall);
        let mut callees = Vec::new();
        if !self.insts().any(calls) {
            return callees;
        }
        for carried in [Carried::NoNumbers, Carried::Everything] {
            let mut knows_each = true;
            callees.clear();
            self.solve(State::default(), carried, |inst, state| {
                if calls(inst) {
                    let target = self.body.operands(inst).last().and_then(Operand::as_physical);
                    let value = target.and_then(|target| state.register(target, 0));
                    let addresses = value.filter(|it| it.kind == Kind::Address).map_or(&[][..], |it| &it.members);
                    knows_each &= addresses.len() == 1;
                    callees.extend(addresses.iter().map(|&address| address as u64));
                }
            });
            if knows_each {
                break;
            }
        }
        callees
    }
}

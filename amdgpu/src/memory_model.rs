//! Fences and atomic accesses, lowered as the section "Memory Model" of LLVM's AMDGPU guide prescribes.
//!
//! An order becomes waits and cache instructions around the access. The waits are soft ones, so the wait pass drops
//! those that no pending instruction needs. Tests hold every sequence against `llc`'s.

use std::sync::atomic::Ordering;

use gpu_isa::{Bank, Description, Flags, Isa, Opcode, Operand, OperandFlags, PhysReg, op};
use gpu_targets::Target;
use gpu_targets::amd::Caches;
use gpu_targets::waits::{Counter, Wait, WaitModel};
use smallvec::{SmallVec, smallvec};

/// The work-items with which an atomic access or a fence synchronises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// Those of the same wavefront.
    Wavefront,
    /// Those of the same workgroup.
    Workgroup,
    /// Those on the same GPU.
    Agent,
    /// Those on any GPU, and the host.
    System,
}

/// The order and the scope of a fence or of an atomic access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence {
    /// The order, with the meaning that it has in Rust and C++.
    pub order: Ordering,
    /// With whom it synchronises.
    pub scope: Scope,
}

impl Fence {
    /// A fence of `order` at `scope`.
    pub const fn new(order: Ordering, scope: Scope) -> Self {
        Self { order, scope }
    }

    /// Acquire and release within the workgroup, as HIP's `__syncthreads` has it.
    pub const fn workgroup() -> Self {
        Self::new(Ordering::AcqRel, Scope::Workgroup)
    }

    fn acquires(self) -> bool {
        matches!(self.order, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }

    fn releases(self) -> bool {
        matches!(self.order, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }
}

/// An instruction of a sequence, with its explicit operands.
pub type Step = (Description, SmallVec<[Operand; 2]>);

/// What makes one memory instruction atomic.
#[derive(Clone, Debug, Default)]
pub struct AtomicSequence {
    /// The instructions that go before it.
    pub before: Vec<Step>,
    /// The bits to set in its cache policy.
    pub cache_policy: i32,
    /// The instructions that go after it.
    pub after: Vec<Step>,
}

/// The kinds of earlier accesses that a wait is for.
#[derive(Clone, Copy)]
struct Pending {
    loads: bool,
    stores: bool,
    /// Image samples and ray intersections, which are loads with counters of their own from gfx12 on.
    images: bool,
    lds: bool,
}

const EVERYTHING: Pending = Pending { loads: true, stores: true, images: true, lds: true };

/// The bits of a cache policy before gfx12. From gfx942 on, CDNA calls the first `sc0` and the last `sc1`.
const GLC: i32 = 1;
const DLC: i32 = 4;
const SCC: i32 = 16;

/// The memory model of one target.
#[derive(Clone, Copy, Debug)]
pub struct MemoryModel {
    isa: Isa,
    caches: Caches,
    waits: &'static WaitModel,
    /// The waves of one workgroup may have different first-level caches.
    splits_workgroups: bool,
}

impl MemoryModel {
    /// The model of `target`, if it is one of AMD's.
    pub fn of(target: &Target) -> Option<Self> {
        let amd = target.amd()?;
        let splits_workgroups = amd.features.workgroup_processors && !amd.settings.cumode;
        Some(Self {
            isa: Isa::of(target)?,
            caches: amd.caches(),
            waits: target.dependencies.counters()?,
            splits_workgroups,
        })
    }

    /// The instructions of a fence over global memory and LDS.
    pub fn fence(&self, fence: Fence) -> Vec<Step> {
        let mut steps = Vec::new();
        if fence.releases() {
            self.release(&mut steps, fence.scope, true);
        } else if fence.acquires() {
            self.wait(&mut steps, fence.scope, Pending { images: false, ..EVERYTHING }, false);
        }
        if fence.acquires() {
            self.invalidate(&mut steps, fence.scope);
        }
        steps
    }

    /// What makes `access`, a load, a store or a read-modify-write of global, flat, buffer or LDS memory, atomic.
    pub fn atomic(&self, access: Description, fence: Fence) -> AtomicSequence {
        let (is_lds, is_global) = (access.has(Flags::DS), !access.has(Flags::DS));
        let may_be_lds = is_lds || (access.has(Flags::FLAT) && !access.has(Flags::GLOBAL | Flags::SCRATCH));
        let (loads, stores) = (access.has(Flags::MAY_LOAD), access.has(Flags::MAY_STORE));
        // Nothing outside the workgroup sees LDS.
        let scope = if is_lds { fence.scope.min(Scope::Workgroup) } else { fence.scope };
        let mut sequence = AtomicSequence::default();
        if is_global {
            sequence.cache_policy = self.cache_policy(scope, loads, stores);
        }
        if fence.releases() && (stores || fence.order == Ordering::SeqCst) {
            self.release(&mut sequence.before, scope, stores);
        }
        // A store that is replayed after a page fault would be seen twice.
        if is_global && stores {
            self.push_wait(&mut sequence.before, Wait::on(Counter::X, 0));
        }
        if fence.acquires() && loads {
            let returns = access.operands().first().is_some_and(|operand| operand.is_def);
            let own =
                Pending { loads: is_global && returns, stores: is_global && !returns, images: false, lds: may_be_lds };
            self.wait(&mut sequence.after, scope, own, fence.order != Ordering::Acquire);
            self.invalidate(&mut sequence.after, scope);
        }
        sequence
    }

    /// Makes earlier accesses visible at `scope`. A sequentially consistent load only waits, and writes nothing back.
    fn release(&self, steps: &mut Vec<Step>, scope: Scope, writes_back: bool) {
        let write_back = match (self.caches, scope) {
            (Caches::Cdna2 | Caches::Cdna3, Scope::System) => Some((op::BUFFER_WBL2, GLC | SCC)),
            (Caches::Cdna3, Scope::Agent) => Some((op::BUFFER_WBL2, SCC)),
            (Caches::Rdna4 | Caches::Cdna5, Scope::System) | (Caches::Cdna5, Scope::Agent) => {
                Some((op::GLOBAL_WB, self.scope_bits(scope)))
            }
            _ => None,
        };
        if let Some((opcode, policy)) = write_back.filter(|_| writes_back) {
            steps.push(self.step(opcode, smallvec![Operand::immediate(policy)]));
        }
        self.wait(steps, scope, EVERYTHING, true);
    }

    fn wait(&self, steps: &mut Vec<Step>, scope: Scope, pending: Pending, is_release: bool) {
        if scope == Scope::Wavefront {
            return;
        }
        // The waves that share a first-level cache see each other's accesses in order. RDNA does not promise that
        // of a release, and gfx1250 not at all.
        let is_global = scope > Scope::Workgroup
            || match self.caches {
                Caches::Cdna2 | Caches::Cdna3 => false,
                Caches::Rdna2 | Caches::Rdna3 | Caches::Rdna4 => self.splits_workgroups || is_release,
                Caches::Cdna5 => true,
            };
        let has_store_counter = self.waits.counters.iter().any(|info| info.counter == Counter::Vs);
        let counters = [
            (Counter::Vm, is_global && (pending.loads || (pending.stores && !has_store_counter))),
            (Counter::Load, is_global && pending.loads),
            (Counter::Vs, is_global && pending.stores),
            (Counter::Store, is_global && pending.stores),
            (Counter::Sample, is_global && pending.images),
            (Counter::Bvh, is_global && pending.images),
            (Counter::Lgkm, pending.lds),
            (Counter::Ds, pending.lds),
        ];
        self.push_wait(
            steps,
            counters.into_iter().filter(|&(_, waits)| waits).map(|(counter, _)| (counter, 0)).collect(),
        );
        // A copy from memory into LDS is a write of LDS that counts as a load.
        let copies_into_lds = matches!(self.caches, Caches::Cdna2 | Caches::Cdna3 | Caches::Rdna2);
        if is_release && pending.lds && scope == Scope::Workgroup && copies_into_lds {
            steps.push(self.step(op::S_WAITCNT_lds_direct, smallvec![]));
        }
    }

    /// Drops what the caches below `scope` hold, so that later loads see what others have released.
    fn invalidate(&self, steps: &mut Vec<Step>, scope: Scope) {
        if scope < Scope::Workgroup || (scope == Scope::Workgroup && !self.splits_workgroups) {
            return;
        }
        let (opcodes, policy): (&[Opcode], _) = match (self.caches, scope) {
            (Caches::Cdna2, Scope::System) => (&[op::BUFFER_INVL2, op::BUFFER_WBINVL1_VOL], None),
            (Caches::Cdna2, _) => (&[op::BUFFER_WBINVL1_VOL], None),
            (Caches::Cdna3, _) => (&[op::BUFFER_INV], Some(self.scope_bits(scope))),
            (Caches::Rdna2 | Caches::Rdna3, Scope::Workgroup) => (&[op::BUFFER_GL0_INV], None),
            (Caches::Rdna2 | Caches::Rdna3, _) => (&[op::BUFFER_GL1_INV, op::BUFFER_GL0_INV], None),
            (Caches::Rdna4 | Caches::Cdna5, _) => (&[op::GLOBAL_INV], Some(self.scope_bits(scope))),
        };
        steps.extend(
            opcodes.iter().map(|&opcode| self.step(opcode, policy.map(Operand::immediate).into_iter().collect())),
        );
    }

    /// The bits that take an access past the caches below `scope`.
    fn cache_policy(&self, scope: Scope, loads: bool, stores: bool) -> i32 {
        let is_beyond_own_cache = scope > Scope::Workgroup || (scope == Scope::Workgroup && self.splits_workgroups);
        match self.caches {
            Caches::Rdna4 | Caches::Cdna5 => self.scope_bits(scope),
            // In a read-modify-write, `sc0` asks for the result.
            Caches::Cdna3 if loads && stores => i32::from(scope == Scope::System) * SCC,
            Caches::Cdna3 => self.scope_bits(scope),
            // The first-level caches of these write through.
            _ if stores || !is_beyond_own_cache => 0,
            Caches::Rdna2 if scope > Scope::Workgroup => GLC | DLC,
            _ => GLC,
        }
    }

    /// How a cache policy names `scope`, where it does.
    fn scope_bits(&self, scope: Scope) -> i32 {
        match (self.caches, scope) {
            (_, Scope::Wavefront) => 0,
            (Caches::Cdna3, Scope::Workgroup) => GLC,
            (Caches::Cdna3, Scope::Agent) => SCC,
            (Caches::Cdna3, Scope::System) => GLC | SCC,
            (_, Scope::Workgroup) => i32::from(self.splits_workgroups) << 3,
            (_, Scope::Agent) => 2 << 3,
            (_, Scope::System) => 3 << 3,
        }
    }

    /// Appends soft waits for those counters of `wait` that the target has.
    fn push_wait(&self, steps: &mut Vec<Step>, wait: Wait) {
        let has = |counter| self.waits.counters.iter().any(|info| info.counter == counter);
        let mut rest: Wait = wait.iter().filter(|&(counter, _)| has(counter)).collect();
        // Each counter's own instruction has a soft form, while those that pair two counters have none.
        while let Some((counter, _)) = { rest.iter().next() } {
            let (opcode, _) =
                self.waits.encode(Wait::on(counter, 0)).next().expect("each counter has a wait instruction");
            let soft =
                self.isa.find(&[opcode.mir_name, "_soft"].concat()).expect("each memory counter has a soft wait");
            let null = opcode
                .takes_register()
                .then(|| Operand::read(PhysReg::new(Bank::Null, 0, 1)).with(OperandFlags::UNDEF));
            steps.push((soft, null.into_iter().chain([Operand::immediate(opcode.immediate(rest).into())]).collect()));
            rest = opcode.fields.iter().fold(rest, |rest, field| rest.without(field.counter));
        }
    }

    fn step(&self, opcode: Opcode, operands: SmallVec<[Operand; 2]>) -> Step {
        (self.isa.describe(opcode).expect("a family has the cache instructions of its model"), operands)
    }
}

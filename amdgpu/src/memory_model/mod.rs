//! Fences, and atomic and volatile accesses, lowered as the section "Memory Model" of LLVM's AMDGPU guide prescribes.
//!
//! An order becomes waits and cache instructions around the access. The waits are soft ones, so the wait pass drops
//! those that no pending instruction needs. Tests hold every sequence against `llc`'s.

mod policy;
mod semantics;

use std::sync::atomic::Ordering;

use gpu_flow::Inst;
use gpu_isa::{Bank, Description, Flags, Isa, Opcode, Operand, OperandFlags, PhysReg, Role, op};
use gpu_targets::Target;
use gpu_targets::amd::Caches;
use gpu_targets::waits::{Counter, Wait, WaitModel};
use smallvec::{SmallVec, smallvec};

use self::policy::{GLC, Hierarchy, SCC, SCOPE};
pub use self::semantics::{AddressSpaces, Fence, Scope, Semantics};
use crate::code::EditCode;

/// An instruction of a sequence, with its explicit operands.
pub type Step = (Description, SmallVec<[Operand; 2]>);

/// What gives one memory instruction its [`Semantics`].
#[derive(Clone, Debug, Default)]
pub struct Sequence {
    /// The instructions that go before it.
    pub before: Vec<Step>,
    /// Its cache policy, if it has one.
    pub cache_policy: i32,
    /// The instructions that go after it.
    pub after: Vec<Step>,
}

/// The accesses that an order applies to.
#[derive(Clone, Copy)]
struct Reach {
    scope: Scope,
    spaces: AddressSpaces,
    /// Accesses to one address space are ordered against those to another. Without that LDS needs no wait, since all
    /// waves see its accesses in one order.
    crosses_spaces: bool,
}

/// The kinds of earlier accesses that a wait is for.
#[derive(Clone, Copy)]
struct Pending {
    loads: bool,
    stores: bool,
    /// Image samples and ray intersections, which are loads with counters of their own from gfx12 on. None is atomic.
    images: bool,
}

const EVERYTHING: Pending = Pending { loads: true, stores: true, images: true };

impl Pending {
    /// The wait for one access itself. The counters take it for a load if it `returns` data, and otherwise for a store.
    fn own(returns: bool) -> Self {
        Self { loads: returns, stores: !returns, images: false }
    }
}

/// The memory model of one target.
#[derive(Clone, Copy, Debug)]
pub struct MemoryModel {
    isa: Isa,
    hierarchy: Hierarchy,
    waits: &'static WaitModel,
}

impl MemoryModel {
    /// The model of `target`, if it is one of AMD's.
    pub fn of(target: &Target) -> Option<Self> {
        let amd = target.amd()?;
        let splits_workgroups = amd.features.workgroup_processors && !amd.settings.cumode;
        Some(Self {
            isa: Isa::of(target)?,
            hierarchy: Hierarchy { caches: amd.caches(), splits_workgroups },
            waits: target.dependencies.counters()?,
        })
    }

    /// The instructions of a fence over global memory and LDS.
    pub fn fence(&self, fence: Fence) -> Vec<Step> {
        self.fence_over(fence, AddressSpaces::all(), false)
    }

    /// The instructions of a fence over `spaces`. If it `is_one_space`, it orders the accesses within each of them, but
    /// not those to one against those to another.
    pub fn fence_over(&self, fence: Fence, spaces: AddressSpaces, is_one_space: bool) -> Vec<Step> {
        let reach = Reach { scope: self.existing(fence.scope), spaces, crosses_spaces: !is_one_space };
        let mut steps = Vec::new();
        if fence.releases() {
            self.release(&mut steps, reach);
        } else if fence.acquires() {
            self.wait(&mut steps, reach, Pending { images: false, ..EVERYTHING }, false);
        }
        if fence.acquires() {
            self.invalidate(&mut steps, reach);
        }
        steps
    }

    /// What gives `semantics` to `access`, a load, a store or a read-modify-write of vector memory or LDS, whose cache
    /// policy has so far been `cache_policy`.
    pub fn access(&self, access: Description, semantics: Semantics, cache_policy: i32) -> Sequence {
        let mut sequence = Sequence { cache_policy, ..Sequence::default() };
        let is_update = access.has(Flags::ATOMIC_RETURN | Flags::ATOMIC_NO_RETURN);
        // The intrinsics for atomic updates of buffers have no order.
        let unordered = is_update.then_some(Fence::new(Ordering::Relaxed, Scope::Wavefront));
        match semantics.atomic.or(unordered) {
            Some(fence) => self.make_atomic(&mut sequence, access, fence, semantics),
            None => self.make_plain(&mut sequence, access, semantics),
        }
        sequence
    }

    fn make_atomic(&self, sequence: &mut Sequence, access: Description, fence: Fence, semantics: Semantics) {
        let (loads, stores, own) = (access.has(Flags::MAY_LOAD), access.has(Flags::MAY_STORE), semantics.spaces);
        let reach = Reach {
            // Nothing outside the workgroup sees LDS, and no other lane sees scratch memory.
            scope: match own {
                _ if own.contains(AddressSpaces::GLOBAL) => self.existing(fence.scope),
                _ if own.contains(AddressSpaces::LDS) => fence.scope.min(Scope::Workgroup),
                _ => Scope::Wavefront,
            },
            spaces: if semantics.is_one_space { own } else { AddressSpaces::all() },
            crosses_spaces: !semantics.is_one_space,
        };
        if own.contains(AddressSpaces::GLOBAL) {
            sequence.cache_policy = self.hierarchy.atomic_policy(sequence.cache_policy, reach.scope, loads, stores);
        }
        if semantics.is_cooperative && sequence.cache_policy & SCOPE < self.hierarchy.scope_bits(Scope::Agent) {
            sequence.cache_policy = self.hierarchy.atomic_policy(sequence.cache_policy, Scope::Agent, loads, stores);
        }
        if fence.releases() && stores {
            self.release(&mut sequence.before, reach);
        } else if fence.order == Ordering::SeqCst {
            self.wait(&mut sequence.before, reach, EVERYTHING, true);
        }
        if stores {
            self.prevent_replay(&mut sequence.before, access);
        }
        if fence.acquires() && loads {
            let returns = access.operands().first().is_some_and(|operand| operand.is_def);
            self.wait(&mut sequence.after, Reach { spaces: own, ..reach }, Pending::own(returns), fence.releases());
            self.invalidate(&mut sequence.after, reach);
        }
    }

    fn make_plain(&self, sequence: &mut Sequence, access: Description, semantics: Semantics) {
        let is_load = match (access.has(Flags::MAY_LOAD), access.has(Flags::MAY_STORE)) {
            // A copy to or from LDS counts as what it does to global memory.
            (true, true) if access.has(Flags::VALU) => access.position(Role::Vdata).is_none(),
            (true, true) => return,
            (loads, _) => loads,
        };
        sequence.cache_policy = self.hierarchy.plain_policy(sequence.cache_policy, semantics, is_load);
        if semantics.is_volatile {
            self.prevent_replay(&mut sequence.before, access);
            let reach = Reach { scope: Scope::System, spaces: semantics.spaces, crosses_spaces: false };
            self.wait(&mut sequence.after, reach, Pending { images: is_load, ..Pending::own(is_load) }, false);
        }
        let is_system_store =
            !is_load && access.position(Role::Cpol).is_some() && sequence.cache_policy & SCOPE == SCOPE;
        if is_system_store && self.hierarchy.caches == Caches::Rdna4 {
            // Such a store can pass earlier accesses to memory that is not cached.
            let counters = [Counter::Load, Counter::Sample, Counter::Bvh, Counter::Km, Counter::Store];
            self.push_wait(&mut sequence.before, counters.into_iter().map(|counter| (counter, 0)).collect());
        }
    }

    /// Adds the waits that LLVM 22's memory legalizer leaves out around write-backs and invalidations, to `code` that it
    /// has lowered.
    pub fn add_waits_at_cache_instructions(&self, code: &mut impl EditCode) {
        if !self.reorders_cache_instructions(Scope::Agent) {
            return;
        }
        for block in code.blocks() {
            for inst in code.block_insts(block).iter() {
                let (counters, before): (&[Counter], _) = match code.opcode(inst) {
                    Some(op::GLOBAL_WB | op::GLOBAL_WBINV) => (&[Counter::Load, Counter::Store], inst),
                    Some(op::GLOBAL_INV) => (&[Counter::Load], Inst::from_u32(inst.as_u32() + 1)),
                    _ => continue,
                };
                let policy = code.operands(inst).first().and_then(Operand::as_constant).unwrap_or(0) as i32;
                let mut steps = Vec::new();
                if policy & SCOPE >= self.hierarchy.scope_bits(Scope::Agent) {
                    self.push_wait(&mut steps, counters.iter().map(|&counter| (counter, 0)).collect());
                }
                steps.iter().for_each(|(description, operands)| code.insert(block, before, *description, operands));
            }
        }
        code.commit();
    }

    /// `scope`, or the next wider one if the target lacks it.
    fn existing(&self, scope: Scope) -> Scope {
        if scope == Scope::Cluster && self.hierarchy.caches != Caches::Cdna5 { Scope::Agent } else { scope }
    }

    /// Waits until no earlier access can fault. Its replay would repeat `access` too, which others could then see
    /// twice.
    fn prevent_replay(&self, steps: &mut Vec<Step>, access: Description) {
        if !access.has(Flags::DS) {
            self.push_wait(steps, Wait::on(Counter::X, 0));
        }
    }

    /// Makes earlier accesses visible.
    fn release(&self, steps: &mut Vec<Step>, reach: Reach) {
        let write_back = match (self.hierarchy.caches, reach.scope) {
            (Caches::Cdna2, Scope::System) => Some((op::BUFFER_WBL2, 0)),
            (Caches::Cdna3, Scope::System) => Some((op::BUFFER_WBL2, GLC | SCC)),
            (Caches::Cdna3, Scope::Agent) => Some((op::BUFFER_WBL2, SCC)),
            (Caches::Rdna4 | Caches::Cdna5, Scope::System) | (Caches::Cdna5, Scope::Agent) => {
                Some((op::GLOBAL_WB, self.hierarchy.scope_bits(reach.scope)))
            }
            _ => None,
        };
        if let Some((opcode, policy)) = write_back.filter(|_| reach.spaces.contains(AddressSpaces::GLOBAL)) {
            if self.reorders_cache_instructions(reach.scope) {
                self.wait(steps, Reach { crosses_spaces: false, ..reach }, EVERYTHING, true);
            }
            steps.push(self.step(opcode, smallvec![Operand::immediate(policy)]));
        }
        self.wait(steps, reach, EVERYTHING, true);
    }

    /// Whether a write-back at `scope` can pass an earlier store, and a load an earlier invalidation. By the CDNA 5 manual
    /// (5.7.1.2), only a wait shows that either has completed. LLVM 22 does not wait there, and later releases do.
    fn reorders_cache_instructions(&self, scope: Scope) -> bool {
        self.hierarchy.caches == Caches::Cdna5 && scope >= Scope::Agent
    }

    fn wait(&self, steps: &mut Vec<Step>, reach: Reach, pending: Pending, is_release: bool) {
        let Reach { scope, spaces, crosses_spaces } = reach;
        if scope == Scope::Wavefront {
            return;
        }
        // The waves that share a first-level cache see each other's accesses in order. RDNA does not promise that
        // of a release, and gfx1250 not at all.
        let is_unordered = scope > Scope::Workgroup
            || match self.hierarchy.caches {
                Caches::Cdna2 | Caches::Cdna3 => false,
                Caches::Rdna2 | Caches::Rdna3 | Caches::Rdna4 => self.hierarchy.splits_workgroups || is_release,
                Caches::Cdna5 => true,
            };
        let is_global = is_unordered && spaces.intersects(AddressSpaces::GLOBAL | AddressSpaces::PRIVATE);
        let is_lds = spaces.contains(AddressSpaces::LDS);
        let has_store_counter = self.has_counter(Counter::Vs);
        let counters = [
            (Counter::Vm, is_global && (pending.loads || (pending.stores && !has_store_counter))),
            (Counter::Load, is_global && pending.loads),
            (Counter::Vs, is_global && pending.stores),
            (Counter::Store, is_global && pending.stores),
            (Counter::Sample, is_global && pending.images),
            (Counter::Bvh, is_global && pending.images),
            (Counter::Lgkm, is_lds && crosses_spaces),
            (Counter::Ds, is_lds && crosses_spaces),
        ];
        self.push_wait(
            steps,
            counters.into_iter().filter(|&(_, waits)| waits).map(|(counter, _)| (counter, 0)).collect(),
        );
        // A copy from memory into LDS is a write of LDS that counts as a load.
        let copies_into_lds = matches!(self.hierarchy.caches, Caches::Cdna2 | Caches::Cdna3 | Caches::Rdna2);
        if is_release && is_lds && scope == Scope::Workgroup && copies_into_lds {
            steps.push(self.step(op::S_WAITCNT_lds_direct, smallvec![]));
        }
    }

    /// Drops what the caches hold, so that later loads see what others have released.
    fn invalidate(&self, steps: &mut Vec<Step>, reach: Reach) {
        let scope = reach.scope;
        if !self.hierarchy.has_several_caches(scope) || !reach.spaces.contains(AddressSpaces::GLOBAL) {
            return;
        }
        let (opcodes, policy): (&[Opcode], _) = match (self.hierarchy.caches, scope) {
            (Caches::Cdna2, Scope::System) => (&[op::BUFFER_INVL2, op::BUFFER_WBINVL1_VOL], None),
            (Caches::Cdna2, _) => (&[op::BUFFER_WBINVL1_VOL], None),
            (Caches::Cdna3, _) => (&[op::BUFFER_INV], Some(self.hierarchy.scope_bits(scope))),
            (Caches::Rdna2 | Caches::Rdna3, Scope::Workgroup) => (&[op::BUFFER_GL0_INV], None),
            (Caches::Rdna2 | Caches::Rdna3, _) => (&[op::BUFFER_GL1_INV, op::BUFFER_GL0_INV], None),
            (Caches::Rdna4 | Caches::Cdna5, _) => (&[op::GLOBAL_INV], Some(self.hierarchy.scope_bits(scope))),
        };
        steps.extend(
            opcodes.iter().map(|&opcode| self.step(opcode, policy.map(Operand::immediate).into_iter().collect())),
        );
        if self.reorders_cache_instructions(scope) {
            self.push_wait(steps, Wait::on(Counter::Load, 0));
        }
    }

    fn has_counter(&self, counter: Counter) -> bool {
        self.waits.counters.iter().any(|info| info.counter == counter)
    }

    /// Appends soft waits for those counters of `wait` that the target has.
    fn push_wait(&self, steps: &mut Vec<Step>, wait: Wait) {
        let mut rest: Wait = wait.iter().filter(|&(counter, _)| self.has_counter(counter)).collect();
        // Each counter's own instruction has a soft form, while those that pair two counters have none.
        while let Some((counter, _)) = { rest.iter().next() } {
            let (opcode, _) =
                self.waits.encode(Wait::on(counter, 0)).next().expect("each counter has a wait instruction");
            let soft = self.isa.describe_soft_wait(opcode).expect("each memory counter has a soft wait");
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

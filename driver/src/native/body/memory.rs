//! Fences and accesses to memory: what LLVM's memory legalizer does, and what the later steps may know of each address.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use gpu_amdgpu::allocation::Unsupported;
use gpu_amdgpu::memory_model::{AddressSpaces, Fence, MemoryModel, Scope, Semantics, Step};
use gpu_amdgpu::{Code, MemoryAccess, ScopeList};
use gpu_flow::Inst;
use gpu_formats::mir::{self, MemoryFlags, MemoryOperand, MetadataId};
use gpu_isa::{Description, Flags, Operand, Role, Unit, op};
use smallvec::SmallVec;

use super::output::Output;

pub(super) struct Memory<'a> {
    model: MemoryModel,
    /// The names of the scopes of synchronisation, by the numbers that fences have for them.
    scopes: &'a [&'a str],
    /// What each of the MIR's lists of alias scopes is in the output.
    lists: HashMap<ScopeList, Option<ScopeList>>,
}

impl<'a> Memory<'a> {
    pub fn new(model: MemoryModel, scopes: &'a [&'a str]) -> Self {
        Self { model, scopes, lists: HashMap::new() }
    }

    /// Appends the instructions that the `ATOMIC_FENCE` `inst` stands for.
    pub fn fence(&self, output: &mut Output<'_, '_>, inst: Inst) -> Result<(), Unsupported> {
        const FIRST_ORDER: usize = 4;
        const ORDERS: [Ordering; 4] = [Ordering::Acquire, Ordering::Release, Ordering::AcqRel, Ordering::SeqCst];
        let number = |index: usize| usize::try_from(output.mir.operands(inst).get(index)?.as_constant()?).ok();
        let order = number(0).and_then(|order| ORDERS.get(order.checked_sub(FIRST_ORDER)?));
        let (Some(&order), Some(name)) = (order, number(1).and_then(|scope| self.scopes.get(scope))) else {
            return Err(Unsupported::at(inst, "the fence has an order or a scope that the IR lacks"));
        };
        let (scope, is_one_space) = scope_named(name).map_err(|cause| Unsupported::at(inst, cause))?;
        let spaces = Some(synchronised_spaces(output.mir, inst)).filter(|spaces| !spaces.is_empty());
        let steps =
            self.model.fence_over(Fence::new(order, scope), spaces.unwrap_or(AddressSpaces::all()), is_one_space);
        // Where the hardware needs nothing, the scheduler must still keep the accesses in order. This emits no code.
        if steps.is_empty() {
            output.add(op::WAVE_BARRIER, &[]);
        }
        add_steps(output, steps);
        Ok(())
    }

    /// Appends what `inst` has become, with the cache policy and the waits that its memory operands ask for.
    #[inline]
    pub fn push(
        &mut self,
        output: &mut Output<'_, '_>,
        inst: Inst,
        description: Description,
        operands: &mut [Operand],
    ) -> Result<(), Unsupported> {
        if description.has(Flags::MAY_LOAD | Flags::MAY_STORE) {
            return self.push_access(output, inst, description, operands);
        }
        output.function.push(description, operands);
        Ok(())
    }

    fn push_access(
        &mut self,
        output: &mut Output<'_, '_>,
        inst: Inst,
        description: Description,
        operands: &mut [Operand],
    ) -> Result<(), Unsupported> {
        let (mir, mut after) = (output.mir, Vec::new());
        if is_under_the_model(description) {
            let semantics = semantics(mir, inst).map_err(|cause| Unsupported::at(inst, cause))?;
            let policy = description.position(Role::Cpol).and_then(|at| operands.get_mut(at));
            let old = policy.as_ref().and_then(|policy| policy.as_constant()).unwrap_or(0);
            let sequence = self.model.access(description, semantics, old as i32);
            policy.into_iter().for_each(|policy| *policy = Operand::immediate(sequence.cache_policy));
            add_steps(output, sequence.before);
            after = sequence.after;
        }
        let pushed = output.function.push(description, operands);
        let mut accesses: SmallVec<[_; 2]> = mir.memory_accesses(inst).map(|access| self.own(output, access)).collect();
        // LLVM calls the arguments on the stack invariant, although a tail call overwrites them.
        for (access, operand) in accesses.iter_mut().zip(mir.memory_operands(inst)) {
            access.is_invariant &= spaces(operand) != AddressSpaces::PRIVATE;
        }
        output.function.set_memory_accesses(pushed, accesses, mir.is_ordered(inst));
        add_steps(output, after);
        Ok(())
    }

    /// `access` of the MIR, with the output's text and lists.
    fn own(&mut self, output: &mut Output<'_, '_>, access: MemoryAccess) -> MemoryAccess {
        let pointer = access.pointer.map(|name| output.function.add_text(output.mir.text(name)));
        let [scopes, noalias] = [access.scopes, access.noalias].map(|list| {
            let add = |&list: &ScopeList| Some(output.function.add_scope_list(output.mir.scope_list(list)?));
            *self.lists.entry(list?).or_insert_with_key(add)
        });
        MemoryAccess { pointer, scopes, noalias, ..access }
    }
}

fn add_steps(output: &mut Output<'_, '_>, steps: Vec<Step>) {
    for (description, operands) in steps {
        output.function.push(description, &operands);
    }
}

/// Scalar loads, tensor instructions and the loads of a shader's parameters are never atomic or volatile.
fn is_under_the_model(description: Description) -> bool {
    matches!(description.unit(), Unit::VectorMemory | Unit::Lds) && !description.has(Flags::TENSOR_CNT | Flags::LDSDIR)
}

/// What the memory operands of `inst` ask for together. An access that has none may be any atomic one.
fn semantics(mir: &mir::Function<'_>, inst: Inst) -> Result<Semantics, String> {
    let accesses = mir.memory_operands(inst);
    if accesses.is_empty() {
        let atomic = Some(Fence::new(Ordering::SeqCst, Scope::System));
        return Ok(Semantics { spaces: AddressSpaces::all(), atomic, ..Semantics::default() });
    }
    let any = |flag| accesses.iter().any(|access| access.flags.contains(flag));
    let mut semantics = Semantics {
        spaces: accesses.iter().map(spaces).collect(),
        is_volatile: any(MemoryFlags::VOLATILE),
        is_nontemporal: accesses.iter().all(|access| access.flags.contains(MemoryFlags::NONTEMPORAL)),
        is_last_use: any(MemoryFlags::LAST_USE),
        ..Semantics::default()
    };
    for (index, access) in accesses.iter().filter(|access| access.flags.contains(MemoryFlags::ATOMIC)).enumerate() {
        if spaces(access).is_empty() {
            return Err(format!(
                "an atomic access to address space {} is not supported",
                access.address_space.unwrap_or(0)
            ));
        }
        let (fence, is_one_space) = read_atomic(mir.text(access.text))?;
        semantics.is_one_space = is_one_space && (index == 0 || semantics.is_one_space);
        semantics.is_cooperative |= mir.text(access.text).contains("\"amdgpu-cooperative\"");
        semantics.atomic = Some(
            semantics
                .atomic
                .map_or(fence, |other| Fence::new(stronger(fence.order, other.order), fence.scope.max(other.scope))),
        );
    }
    Ok(semantics)
}

fn spaces(access: &MemoryOperand) -> AddressSpaces {
    use mir::address_space::{BUFFER, BUFFER_POINTER, FLAT, GLOBAL, LOCAL, PRIVATE, STRIDED_BUFFER_POINTER};
    match access.address_space.unwrap_or(FLAT) {
        FLAT => AddressSpaces::all(),
        GLOBAL | BUFFER_POINTER | BUFFER | STRIDED_BUFFER_POINTER => AddressSpaces::GLOBAL,
        LOCAL => AddressSpaces::LDS,
        PRIVATE => AddressSpaces::PRIVATE,
        _ => AddressSpaces::empty(),
    }
}

/// The fence of `(load store syncscope("agent") release acquire (s32) on %ir.p)`, and whether it orders only one address
/// space. A compare-and-swap has a second order for its failure, and gets what both ask for.
fn read_atomic(text: &str) -> Result<(Fence, bool), String> {
    let words = text.split(' ').take_while(|word| !matches!(*word, "from" | "into" | "on"));
    let name =
        words.clone().find_map(|word| word.strip_prefix("syncscope(\"")).map(|name| name.trim_end_matches("\")"));
    let (scope, is_one_space) = scope_named(name.unwrap_or_default())?;
    let orders = words.filter_map(|word| match word {
        "monotonic" => Some(Ordering::Relaxed),
        "acquire" => Some(Ordering::Acquire),
        "release" => Some(Ordering::Release),
        "acq_rel" => Some(Ordering::AcqRel),
        "seq_cst" => Some(Ordering::SeqCst),
        _ => None,
    });
    // An `unordered` access need not be seen by anyone.
    let unordered = Fence::new(Ordering::Relaxed, Scope::Wavefront);
    Ok((orders.reduce(stronger).map_or(unordered, |order| Fence::new(order, scope)), is_one_space))
}

/// The weakest order that promises all that `a` and `b` do.
fn stronger(a: Ordering, b: Ordering) -> Ordering {
    match (a, b) {
        (Ordering::Relaxed, order) | (order, Ordering::Relaxed) => order,
        (Ordering::SeqCst, _) | (_, Ordering::SeqCst) => Ordering::SeqCst,
        _ if a == b => a,
        _ => Ordering::AcqRel,
    }
}

/// The scope that the IR calls `name`, and whether it orders only one address space.
fn scope_named(name: &str) -> Result<(Scope, bool), String> {
    let wide = name.strip_suffix("-one-as").or(Some("").filter(|_| name == "one-as"));
    let scope = match wide.unwrap_or(name) {
        "singlethread" | "wavefront" => Scope::Wavefront,
        "workgroup" => Scope::Workgroup,
        "cluster" => Scope::Cluster,
        "agent" => Scope::Agent,
        "" => Scope::System,
        _ => return Err(format!("the scope \"{name}\" is not known")),
    };
    Ok((scope, wide.is_some()))
}

/// The address spaces that the `mmra` of the fence `inst` names. It is one tag, or a list of tags.
fn synchronised_spaces(mir: &mir::Function<'_>, inst: Inst) -> AddressSpaces {
    let members = |node: &str| -> SmallVec<[&str; 2]> {
        let id = node.strip_prefix('!').and_then(|id| id.parse().ok());
        id.and_then(|id| mir.ir().tuple(MetadataId(id))).into_iter().flatten().collect()
    };
    let named_by = |tag: &str| match members(tag)[..] {
        ["!\"amdgpu-synchronize-as\"", "!\"global\""] => AddressSpaces::GLOBAL,
        ["!\"amdgpu-synchronize-as\"", "!\"local\""] => AddressSpaces::LDS,
        _ => AddressSpaces::empty(),
    };
    let mmra = mir.annotations(inst).split(", ").find_map(|note| note.strip_prefix("mmra "));
    mmra.into_iter().flat_map(|node| members(node).into_iter().chain([node])).map(named_by).collect()
}

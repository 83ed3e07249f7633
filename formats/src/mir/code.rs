//! A machine function through the traits of `gpu-amdgpu`, which give it every pass.

use gpu_amdgpu::{AliasScope, Code, EditCode, MemoryAccess, ReorderCode, ScopeList, with_hidden};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Bank, Description, Flags, Isa, Operand, OperandKind, PhysReg, Span, VirtReg, op};
use gpu_regalloc::function::{Freedom, ValueInfo};
use gpu_targets::Target;

use super::address_space;
use super::function::Function;
use super::memory::{MemoryFlags, MemoryOperand, MetadataId, Pointer};
use super::regalloc::{classes, reg};
use super::register::Register;

impl Function<'_> {
    /// What the instruction table says about `inst`, if `target` has its opcode.
    #[inline]
    pub fn describe(&self, inst: Inst, target: &Target) -> Option<Description> {
        Isa::of(target)?.describe(Code::opcode(self, inst)?)
    }

    /// What the instruction table says about each opcode that the function has met and that `target` has.
    pub fn descriptions(&self, target: &Target) -> impl Iterator<Item = Description> {
        let isa = Isa::of(target);
        self.table_opcodes.iter().filter_map(move |&opcode| isa?.describe(opcode?))
    }

    /// `inst` as assembly spells it, if it has a mnemonic on `target` and the operands that the table lists for it.
    pub fn assembly(&self, inst: Inst, target: &Target) -> Option<String> {
        let (description, operands) = (self.describe(inst, target)?, self.operands(inst));
        let explicit = operands.iter().take_while(|operand| !operand.is_implicit()).count();
        description.mnemonic().filter(|_| explicit == description.operands().len())?;
        // The table prints blocks and virtual registers by their indices, and the text has numbers of its own for blocks.
        let renumbered = |operand: &Operand| match operand.kind {
            OperandKind::Block(block) => Operand::new(OperandKind::Block(Block::from_u32(self.block_number(block)))),
            _ => *operand,
        };
        Some(description.display(&operands.iter().map(renumbered).collect::<Vec<_>>(), self.text).to_string())
    }

    /// The members of a list that one of its [accesses](Code::memory_accesses) names, if all of them are defined.
    pub fn scope_list(&self, list: ScopeList) -> Option<Vec<AliasScope>> {
        let members = self.alias_scopes(MetadataId(list.0))?.into_iter();
        Some(members.map(|member| AliasScope { scope: member.scope.0, domain: member.domain.0 }).collect())
    }

    /// Whether the function calls another, be it as a tail call.
    pub fn has_calls(&self, target: &Target) -> bool {
        self.descriptions(target).any(|description| description.has(Flags::CALL))
    }
}

impl Code for Function<'_> {
    const LISTS_HIDDEN_OPERANDS: bool = true;

    #[inline]
    fn opcode(&self, inst: Inst) -> Option<gpu_isa::Opcode> {
        self.table_opcodes[self.opcode(inst).index()]
    }

    #[inline]
    fn operands(&self, inst: Inst) -> &[Operand] {
        self.operands(inst)
    }

    fn text(&self, span: Span) -> &str {
        self.text(span)
    }

    #[inline]
    fn is_glued(&self, inst: Inst) -> bool {
        self.instruction(inst).in_bundle()
    }

    #[inline]
    fn memory_accesses(&self, inst: Inst) -> impl Iterator<Item = MemoryAccess> {
        self.memory_operands(inst).iter().map(|memory| MemoryAccess {
            is_store: memory.flags.contains(MemoryFlags::STORE),
            is_invariant: memory.flags.contains(MemoryFlags::INVARIANT),
            may_be_lds: memory
                .address_space
                .is_none_or(|space| matches!(space, address_space::FLAT | address_space::LOCAL)),
            pointer: if let Pointer::Ir(span) = memory.pointer { Some(span) } else { None },
            scopes: memory.alias_scope.map(|list| ScopeList(list.0)),
            noalias: memory.noalias.map(|list| ScopeList(list.0)),
        })
    }

    fn is_ordered(&self, inst: Inst) -> bool {
        let accesses = self.memory_operands(inst);
        accesses.is_empty()
            || accesses.iter().any(|it| it.flags.intersects(MemoryFlags::VOLATILE | MemoryFlags::ATOMIC))
    }

    fn excludes(&self, noalias: ScopeList, scopes: ScopeList) -> bool {
        self.scope_list(noalias).zip(self.scope_list(scopes)).is_some_and(|(a, b)| AliasScope::excludes(&a, &b))
    }

    fn coalesces_copies(&self) -> bool {
        false
    }

    fn num_virtual_registers(&self) -> usize {
        self.virtual_registers.len()
    }

    #[inline(always)]
    fn virtual_register(&self, register: VirtReg) -> Option<ValueInfo> {
        let declared = self.virtual_registers.get(register.index())?;
        let meanings = self.class_meanings.get_or_init(|| self.class_names().map(classes::parse).collect());
        let (class, shape) = meanings[declared.class?.index()]?;
        let hint = match declared.preferred {
            Some(Register::Physical(preferred)) => reg(preferred),
            _ => None,
        };
        Some(ValueInfo { class, shape, hint, freedom: Freedom::Free })
    }
}

impl EditCode for Function<'_> {
    #[inline]
    fn operands_mut(&mut self, inst: Inst) -> &mut [Operand] {
        self.operands_mut(inst)
    }

    fn set_opcode(&mut self, inst: Inst, description: Description) {
        let opcode = self.intern_table_opcode(description.opcode());
        self.set_opcode(inst, opcode);
    }

    fn replace(&mut self, inst: Inst, description: Description, operands: &[Operand]) {
        EditCode::set_opcode(self, inst, description);
        self.set_operands(inst, with_hidden(operands, hidden_operands(description)));
    }

    fn insert(&mut self, block: Block, before: Inst, description: Description, operands: &[Operand]) {
        let opcode = self.intern_table_opcode(description.opcode());
        let mut instruction = self.create(opcode, with_hidden(operands, hidden_operands(description)));
        if let Some(access) = spill_access(description, operands) {
            instruction = self.with_memory(instruction, access);
        }
        if self.block_insts(block).contains(before) && self.is_glued(before) {
            self.move_relative_symbols(before, description.size().unwrap_or(0));
        }
        self.insert(block, before, instruction);
    }

    fn remove(&mut self, inst: Inst) {
        self.remove(inst);
    }

    fn commit(&mut self) {
        self.commit();
    }
}

impl Function<'_> {
    /// Makes room for `bytes` of code before `member` of a bundle. After an `S_GETPC_B64`, the offset of each symbol in
    /// the bundle includes its own distance from that instruction.
    #[cold]
    fn move_relative_symbols(&mut self, member: Inst, bytes: u8) {
        let earlier = (1..=member.index()).rev().take_while(|&index| self.is_glued(Inst::new(index)));
        if !earlier.into_iter().any(|index| Code::opcode(self, Inst::new(index - 1)) == Some(op::S_GETPC_B64)) {
            return;
        }
        for inst in (member.index()..self.num_insts()).map(Inst::new) {
            if !self.is_glued(inst) {
                break;
            }
            // Asking for the operands in this way has the instruction written afresh.
            for operand in self.operands_mut(inst).to_vec() {
                if let OperandKind::Text(span) = operand.kind {
                    *self.symbol_offsets.entry(span.start).or_default() += i64::from(bytes);
                }
            }
        }
    }
}

impl ReorderCode for Function<'_> {
    fn add_register_like(&mut self, register: VirtReg) -> VirtReg {
        // Named registers are numbered after the others, so beside them the new one needs a name too.
        if self.virtual_names.iter().len() > 0 {
            let names = (self.virtual_registers.len()..).map(|number| format!("copy{number}"));
            let name = names.into_iter().find(|name| self.virtual_names.find(name).is_none());
            self.virtual_names.intern(name.expect("the names are endless"));
        }
        self.virtual_registers.push(self.virtual_registers[register.index()]);
        VirtReg::new(self.virtual_registers.len() - 1)
    }

    fn insert_copy(&mut self, block: Block, before: Inst, inst: Inst) -> &mut [Operand] {
        let (copy, _) = self.duplicate(inst);
        self.insert(block, before, copy);
        &mut self.operands[copy.operand_range()]
    }
}

/// The memory operand of a spill or a reload, without which LLVM cannot lower it.
#[inline]
fn spill_access(description: Description, operands: &[Operand]) -> Option<MemoryOperand> {
    let [registers, object, _, offset] = operands else { return None };
    let (OperandKind::Stack(slot), OperandKind::Immediate(offset)) = (object.kind, offset.kind) else { return None };
    let direction = if registers.is_def() { MemoryFlags::LOAD } else { MemoryFlags::STORE };
    let bytes = 4 * u32::from(registers.as_physical()?.count);
    description.has(Flags::SPILL).then(|| MemoryOperand::spill(direction, slot, offset, bytes))
}

/// LLVM's parser wants the whole of VCC and EXEC as hidden operands, in wave32 too.
fn hidden_operands(description: Description) -> impl Iterator<Item = Operand> {
    description.hidden_operands().map(|operand| match operand.as_physical() {
        Some(PhysReg { bank: bank @ (Bank::Vcc | Bank::Exec), .. }) => {
            Operand::read(PhysReg::new(bank, 0, 2)).with(operand.flags)
        }
        _ => operand,
    })
}

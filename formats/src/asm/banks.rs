//! Instructions that run with other VGPR banks than those that they were written for.

use gpu_amdgpu::{Code, explicit_operands};
use gpu_flow::Inst;
use gpu_isa::{Bank, Operand, PhysReg, op};
use gpu_targets::waits::Operation;

use super::function::Function;
use super::listing::StatementFlags;

impl Function<'_> {
    /// In the output of `llc`, the instructions whose VGPRs, by the banks in force, are not those that it meant.
    /// It writes each one above 255 in a comment, as in `v1 /*v257*/`. Inline assembly is left out.
    pub fn misbanked(&self) -> Vec<Inst> {
        if !self.insts().any(|inst| self.body.opcode(inst) == Some(op::S_SET_VGPR_MSB)) {
            return Vec::new();
        }
        self.insts().filter(|&inst| self.differs_from_comments(inst)).collect()
    }

    /// The same for any text. One that is not a compiler's need not have the comments, so there an instruction counts
    /// only if it has one.
    pub fn against_their_comments(&self) -> Vec<Inst> {
        let listing = self.body.listing;
        if listing.text.is_empty() || listing.is_disassembly || listing.isa.describe(op::S_SET_VGPR_MSB).is_none() {
            return Vec::new();
        }
        let has_comment = |&inst: &Inst| self.meant(inst).next().is_some();
        let end = self.body.layout.statements.end;
        let later = &listing.labels[listing.labels.partition_point(|label| label.statement < end)..];
        let ends_as_llvms =
            later.iter().take_while(|it| it.statement == end).any(|it| it.name.starts_with(".Lfunc_end"));
        let has_all_comments = ends_as_llvms && self.insts().any(|inst| has_comment(&inst));
        self.insts()
            .filter(|inst| (has_all_comments || has_comment(inst)) && self.differs_from_comments(*inst))
            .collect()
    }

    /// The calls and returns at which a bank is certainly not the first. The calling convention has the other function
    /// start with every bank at 0.
    pub fn leaving_with_banks(&self) -> impl Iterator<Item = Inst> {
        self.insts().filter(|&inst| {
            let statement = self.body.at(inst);
            statement.is(StatementFlags::BANKED)
                && matches!(statement.operation(), Operation::Call | Operation::TailCall | Operation::Return)
        })
    }

    /// The first registers of the operands of `inst` that its comments place above 255.
    fn meant(&self, inst: Inst) -> impl Iterator<Item = u16> + Clone {
        let rest = &self.body.listing.text[self.body.at(inst).span.start as usize..];
        let code = rest.split(['\n', ';']).next().unwrap_or_default();
        let named = code.split("/*").skip(1).filter_map(|comment| PhysReg::parse_assembly_start(comment.as_bytes()));
        named.filter(|(register, _)| register.bank == Bank::Vgpr && register.first > 255).map(|named| named.0.first)
    }

    fn differs_from_comments(&self, inst: Inst) -> bool {
        let statement = self.body.at(inst);
        if statement.is(StatementFlags::INLINE | StatementFlags::INDEXES)
            || statement.obstacle.is_some()
            || statement.is_decoded()
        {
            return false;
        }
        let registers = explicit_operands(self.body.operands(inst)).iter().filter_map(Operand::as_physical);
        let real = registers.filter(|each| each.bank == Bank::Vgpr && each.first > 255).map(|each| each.first);
        let meant = self.meant(inst);
        !(meant.clone().all(|one| real.clone().any(|other| one == other))
            && real.clone().all(|one| meant.clone().any(|other| one == other)))
    }
}

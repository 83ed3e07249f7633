//! Adds the instructions that the caller has selected.

use gpu_isa::source_modifiers::{ABS, NEG};
use gpu_isa::{
    Bank, Constants, Description, ExecEffect, Flags, Kind, Opcode, Operand, OperandFlags, PhysReg, Role, Unit, op,
};
use smallvec::SmallVec;

use super::error::{BuildError, Result};
use super::legalize::as_word;
use super::operands::{self, HIDDEN_SOURCES, is_pair, set_bits};
use super::state::Kernel;
use super::value::{Arg, Args, Type, Value};
use crate::numbers::format;

pub(super) type Results = SmallVec<[Value; 3]>;

impl Kernel {
    /// Adds an instruction, and returns its result: for a scalar comparison, the condition.
    ///
    /// `args` are its sources in the order of assembly, then whichever of VCC, SCC and M0 it reads without naming them,
    /// and anywhere among those any [fields](Arg::Field). A source that is tied to the result, such as the accumulator
    /// of `V_FMAC_F32`, is given like any other and is not changed.
    ///
    /// The opcode is MIR's, from [`gpu_isa::op`]. Either encoding of an ALU opcode will do, as will either file's form
    /// of a matrix opcode: the back end chooses.
    pub fn op(&mut self, opcode: Opcode, args: impl Args) -> Result<Value> {
        self.op_n(opcode, args).map(|[result]| result)
    }

    /// Adds an instruction that has no result, such as a store.
    pub fn effect(&mut self, opcode: Opcode, args: impl Args) -> Result<()> {
        self.op_n(opcode, args).map(|[]| ())
    }

    /// Adds an instruction, and returns its first `N` results. After those that it names come the carry that it leaves
    /// in VCC or the condition that it leaves in SCC.
    pub fn op_n<const N: usize>(&mut self, opcode: Opcode, args: impl Args) -> Result<[Value; N]> {
        let results = self.add_selected(opcode, &args.list(), N)?;
        Ok(std::array::from_fn(|index| results[index]))
    }

    /// The part of [`op_n`](Self::op_n) that is not generic, so that it is not instantiated for each type of `args`.
    #[inline(never)]
    fn add_selected(&mut self, opcode: Opcode, args: &[Arg], asked: usize) -> Result<Results> {
        let description = self.selectable(opcode)?;
        let has = result_count(description);
        if asked > has || (asked == 0 && description.operands().first().is_some_and(|row| row.is_def)) {
            return Err(BuildError::ResultCount { opcode, has, asked });
        }
        self.add(description, args, asked)
    }

    /// The name and the type of each source that `opcode` names, in the order in which [`op`](Self::op) takes them. The
    /// type is a vector one where a scalar would do too. This tells, for one, how wide a matrix instruction's operands are.
    pub fn sources(&self, opcode: Opcode) -> Result<Vec<(&'static str, Type)>> {
        let description = self.selectable(opcode)?;
        let rows = operands::source_order(description).into_iter().map(|index| &description.operands()[index]);
        Ok(rows.map(|row| (row.role.name(), Self::type_of(row))).collect())
    }

    /// The opcode that this target's assembly calls `mnemonic`, such as `global_load_b32` or `v_fma_f32`. Where several
    /// have that name, `sources` chooses by the number of sources that they name.
    pub fn find(&self, mnemonic: &str, sources: usize) -> Option<Opcode> {
        let is_plain = |found: &Description| !found.has(Flags::DPP | Flags::SDWA);
        let found =
            self.isa.find_mnemonic(mnemonic).filter(is_plain).filter_map(|it| self.selectable(it.opcode()).ok());
        found.filter(|&it| operands::source_order(it).len() == sources).map(Description::opcode).next()
    }

    /// The form of `opcode` that leaves the allocator the most freedom, if a caller may add it.
    pub(super) fn selectable(&self, opcode: Opcode) -> Result<Description> {
        let mut description = self.describe(opcode)?;
        description = description.long_form().unwrap_or(description);
        let needs_agprs = |description: Description| {
            description
                .operands()
                .iter()
                .any(|row| row.class.banks.contains(Bank::Agpr) && !row.class.banks.contains(Bank::Vgpr))
        };
        if needs_agprs(description) {
            description = description.in_other_file().unwrap_or(description);
        }
        let writes_exec = description.hidden_writes().contains(Bank::Exec)
            || matches!(
                description.exec_effect(),
                ExecEffect::Changes | ExecEffect::EntersWholeWave | ExecEffect::ExitsWholeWave
            );
        let reason = match description.kind() {
            _ if writes_exec => "the builder writes EXEC itself; use `if_else` or `repeat`",
            Kind::Call => "use `call`",
            _ if description.has(Flags::TERMINATOR | Flags::BRANCH) => {
                "use `jump`, `branch`, `if_else`, `repeat` or `ret`"
            }
            _ if needs_agprs(description) => "the allocator decides which values lie in AGPRs, and moves them",
            _ if description.has(Flags::INDEXED) => "registers cannot be indexed; use a private array",
            _ if description.has(Flags::VOPD) => "the back end forms the pairs; add the two halves",
            _ if description.size().is_none() && description.halves().is_none() => {
                "it is a pseudo of LLVM, with no encoding"
            }
            _ => return Ok(description),
        };
        Err(BuildError::NotAllowed { opcode, reason })
    }

    /// Adds an instruction, and returns at least its first `wanted` results.
    pub(super) fn add(&mut self, description: Description, args: &[Arg], wanted: usize) -> Result<Results> {
        let rows = description.operands();
        let mut operands = operands::fields(description, args)?;
        let order = operands::source_order(description);
        let hidden =
            HIDDEN_SOURCES.into_iter().map(|(bank, _)| bank).filter(|&bank| description.hidden_reads().contains(bank));
        let mut sources = args.iter().copied().filter(|arg| !matches!(arg, Arg::Field(..)));
        if sources.clone().count() != order.len() + hidden.clone().count() {
            return Err(operands::wrong_source_count(description, sources.count()));
        }

        let mut results = Results::new();
        for (row, operand) in rows.iter().zip(&mut operands).filter(|(row, _)| row.is_def) {
            let result = self.fresh(Self::type_of(row));
            self.limit(row, result);
            *operand = result.write();
            results.push(result);
        }
        for (&index, arg) in order.iter().zip(sources.by_ref()) {
            operands[index] = self.source(description, &rows[index], arg)?;
            apply_modifiers(description, index, arg, &mut operands)?;
        }
        for (index, result) in
            rows.iter().enumerate().filter_map(|(index, row)| Some((index, usize::from(row.tied_to?))))
        {
            // A tied source is an SSA value that must not change, so the instruction works on a copy. The allocator
            // coalesces the copy if this is the last use of the source.
            let undefined = operands[index].flags & OperandFlags::UNDEF;
            if undefined.is_empty() {
                self.emit(op::COPY, &[operands[result], operands[index]]);
            }
            operands[index] = results[result].read().with(undefined);
        }
        if self.may_replay_over_its_source(description) {
            operands[0].flags |= OperandFlags::EARLY_CLOBBER;
        }
        // A 16-bit memory pseudo becomes one of two opcodes later, and has no constant sources.
        if description.size().is_some() && !is_plainly_legal(description, args) {
            self.legalize(description, &mut operands)?;
        }
        for (bank, arg) in hidden.zip(sources) {
            self.load_hidden_source(description, bank, arg)?;
        }
        let inst = self.push(description, &operands);
        if description.has(Flags::MATRIX) {
            self.matrix_insts.push(inst);
        }

        if results.len() < wanted && description.hidden_writes().contains(Bank::Vcc) {
            results.push(self.define(Type::Mask, op::COPY, &[Operand::read(self.vcc())]));
        }
        if results.len() < wanted {
            results.push(self.save_scc());
        }
        Ok(results)
    }

    /// Whether the result must be an early clobber. With XNACK, a scalar load is replayed after a page fault, when it
    /// may already have written a part of its result over its own address.
    fn may_replay_over_its_source(&self, description: Description) -> bool {
        let may_replay = |amd: &gpu_targets::amd::Subtarget| amd.features.xnack && amd.settings.xnack != Some(false);
        description.unit() == Unit::ScalarMemory
            && description.operands().first().is_some_and(|row| row.is_def && row.class.halves > 2)
            && self.routine.target.amd().is_some_and(may_replay)
    }

    fn vcc(&self) -> PhysReg {
        PhysReg { bank: Bank::Vcc, ..self.exec() }
    }

    fn load_hidden_source(&mut self, description: Description, bank: Bank, arg: Arg) -> Result<()> {
        match (bank, arg) {
            (Bank::M0, Arg::Integer(bits)) if let Some(word) = as_word(bits) => {
                self.emit(op::S_MOV_B32, &[Operand::write(PhysReg::M0), Operand::immediate(word)]);
            }
            (Bank::M0, Arg::Value { value, .. }) => {
                let value = self.convert(value, Type::Scalar(1), "the value for M0")?;
                self.emit(op::COPY, &[Operand::write(PhysReg::M0), value.read()]);
            }
            (Bank::Vcc, Arg::Value { value, .. }) => {
                let mask = self.convert(value, Type::Mask, "the value for VCC")?;
                self.emit(op::COPY, &[Operand::write(self.vcc()), mask.read()]);
            }
            (_, Arg::Value { value, .. }) => {
                let condition = self.convert(value, Type::Condition, "the value for SCC")?;
                self.load_scc(condition);
            }
            _ => {
                let reason = "what it reads from VCC or SCC must be a value, and from M0 a value or a 32-bit integer";
                return Err(BuildError::NotAllowed { opcode: description.opcode(), reason });
            }
        }
        Ok(())
    }
}

/// Whether the instruction is a plain one of the vector ALU on vector values alone, which nothing can make illegal.
fn is_plainly_legal(description: Description, args: &[Arg]) -> bool {
    let is_vector =
        |arg: &Arg| matches!(arg, Arg::Value { value, negate: false, absolute: false } if value.ty.is_per_lane());
    let has_rules = description.has(Flags::DPP | Flags::SDWA | Flags::VOP3P | Flags::MATRIX);
    description.unit() == Unit::Valu && description.has(Flags::VOP3) && !has_rules && args.iter().all(is_vector)
}

pub(super) fn result_count(description: Description) -> usize {
    let hidden = [Bank::Vcc, Bank::Scc].into_iter().filter(|&bank| description.hidden_writes().contains(bank));
    description.operands().iter().filter(|row| row.is_def).count() + hidden.count()
}

/// Records the negation or the absolute value of the source at `index` in the modifiers that stand before it.
fn apply_modifiers(description: Description, index: usize, arg: Arg, operands: &mut [Operand]) -> Result<()> {
    use gpu_isa::NumberFormat::{I16, I32, I64, V2i16, V2i32};
    let Arg::Value { negate, absolute, .. } = arg else { return Ok(()) };
    if !negate && !absolute {
        return Ok(());
    }
    let rows = description.operands();
    let format = format(&rows[index]);
    let is_packed = format.is_some_and(is_pair);
    let is_integer =
        matches!(format, Some(I16 | I32 | I64 | V2i16 | V2i32)) && description.opcode() != op::V_CNDMASK_B32_e64;
    let has_modifiers = index > 0 && rows[index - 1].constants == Constants::Modifiers;
    if !has_modifiers || is_integer || description.has(Flags::MATRIX) || (absolute && is_packed) {
        let role: Role = rows[index].role;
        let (expected, given) = ("given as it is".to_owned(), "negated or made absolute".to_owned());
        return Err(BuildError::Operand { opcode: description.opcode(), role, expected, given });
    }
    // In a packed instruction `NEG` negates only the low element, and `ABS` negates the high one.
    let bits = if negate { NEG } else { 0 } | if absolute || is_packed { ABS } else { 0 };
    set_bits(&mut operands[index - 1], bits, true);
    Ok(())
}

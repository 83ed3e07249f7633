//! Runs decoded machine code on the lanes of one wavefront. It knows the instructions that random kernels become, and
//! refuses an access outside the memory that the kernel declares. Every register starts with a value of its own.

use std::cmp::Ordering;

use gpu_isa::source_modifiers::OP_SEL;
use gpu_isa::{Bank, Description, Flags, Half, Operand, OperandKind, PhysReg, Role, Unit};
use gpu_targets::Target;
use hashbrown::HashMap;

use super::float_unit::Operation;
use super::matrix::Shape;
use super::program::{Lanes, MAX_LANES};
use crate::backend::Compiled;
use crate::forms::halves_of_dual;
use crate::object::{Input, InputLocation, RelocationKind};
use crate::verify::{Decoded, Mismatch, decode, distance_to, strip};

const ARGUMENTS: u64 = 0x1000;
const BUFFER: u64 = 0x10_0000;
/// The longest kernels that the fuzzer makes run for a few million instructions.
const MOST_STEPS: u32 = 50_000_000;

/// Runs the last of `functions` as a kernel of one wavefront whose one argument points to `buffer`, and returns that. It
/// knows only the instructions of random kernels and of the examples, and the error names any other.
pub fn run(target: &Target, functions: &[Compiled], buffer: Vec<u32>) -> Result<Vec<u32>, String> {
    let decoded = |function: &Compiled| {
        let mut code = decode(function.isa, &function.bytes, &function.relocations)?;
        strip(target, function.isa, &mut code, &[]).map(|()| code)
    };
    let code: Vec<_> = functions.iter().map(decoded).collect::<Result<_, Mismatch>>().map_err(|it| it.to_string())?;
    let kernel = functions.last().ok_or("there is no kernel")?;
    let descriptor = &kernel.kernel.as_ref().ok_or("there is no kernel")?.descriptor;
    let junk =
        |seed: usize| std::array::from_fn(|lane| ((seed << 6 | lane) as u32).wrapping_mul(0x9E37_79B9) | 1 << 31);
    let mut wave = Wave {
        functions,
        code: &code,
        lanes: target.wave_size as usize,
        registers: (0..REGISTERS).map(junk).collect(),
        buffer,
        lds: vec![0; kernel.usage.lds_bytes as usize / 4],
        scratch: HashMap::new(),
        scratch_bytes: kernel.usage.scratch_bytes,
        steps: 0,
    };
    wave.set_scalar(PhysReg::EXEC, u64::MAX >> (MAX_LANES - wave.lanes));
    wave.registers[0] = std::array::from_fn(|lane| lane as u32);
    if let Some(InputLocation::Sgprs { first, .. }) = descriptor.location(target, Input::KernargSegmentPtr) {
        wave.set_scalar(PhysReg::new(Bank::Sgpr, first.into(), 2), ARGUMENTS);
    }
    wave.call(functions.len() - 1)?;
    Ok(wave.buffer)
}

const REGISTERS: usize = 1408 + 16 * Bank::ALL.len();

fn index(register: PhysReg) -> usize {
    usize::from(register.first)
        + match register.bank {
            Bank::Vgpr => 0,
            Bank::Agpr => 1024,
            Bank::Sgpr => 1280,
            bank => 1408 + 16 * bank as usize,
        }
}

/// The mnemonic without its unit and its encoding.
fn operation(description: Description) -> &'static str {
    let name = description.mnemonic().unwrap_or_default();
    name.trim_end_matches("_e32").trim_end_matches("_e64").split_once('_').map_or(name, |(_, rest)| rest)
}

/// The comparison of two words that a mnemonic ends with, such as `lt_u32`.
fn comparison(name: &str) -> Option<impl Fn(u32, u32) -> bool + use<>> {
    let (relation, ty) = name.split_once('_').filter(|(_, ty)| matches!(*ty, "u32" | "i32"))?;
    let holds = match relation {
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "gt" => Ordering::is_gt,
        "ge" => Ordering::is_ge,
        "eq" => Ordering::is_eq,
        "ne" | "lg" => Ordering::is_ne,
        _ => return None,
    };
    let sign = u32::from(ty == "i32") << 31;
    Some(move |a: u32, b: u32| holds((a ^ sign).cmp(&(b ^ sign))))
}

struct Wave<'a> {
    functions: &'a [Compiled],
    code: &'a [Vec<Decoded>],
    lanes: usize,
    /// A scalar is kept in the first lane.
    registers: Vec<Lanes>,
    buffer: Vec<u32>,
    lds: Vec<u32>,
    scratch: HashMap<u32, Lanes>,
    scratch_bytes: u32,
    steps: u32,
}

impl Wave<'_> {
    /// Up to 64 bits of `operand` in `lane`.
    fn get(&self, operand: &Operand, lane: usize) -> u64 {
        match operand.kind {
            OperandKind::Physical(PhysReg { bank: Bank::Null, .. }) => 0,
            OperandKind::Physical(register) => {
                let lane = if register.bank.is_vector() { lane } else { 0 };
                let word = |n: usize| u64::from(self.registers[index(register) + n][lane]);
                let whole = if register.count > 1 { word(0) | word(1) << 32 } else { word(0) };
                if register.half == Some(Half::High) { whole >> 16 } else { whole }
            }
            OperandKind::Literal(word) => word.into(),
            _ => operand.as_constant().unwrap_or(0) as u64,
        }
    }

    fn mask(&self, register: PhysReg) -> PhysReg {
        PhysReg { count: (self.lanes / 32) as u8, ..register }
    }

    fn scalar(&self, register: PhysReg) -> u64 {
        self.get(&Operand::read(register), 0)
    }

    fn set(&mut self, register: PhysReg, lane: usize, value: u64) {
        let old = u64::from(self.registers[index(register)][lane]);
        let value = match register.half {
            Some(Half::Low) => old & 0xFFFF_0000 | value & 0xFFFF,
            Some(Half::High) => old & 0xFFFF | value << 16,
            None => value,
        };
        for n in 0..usize::from(register.count.min(2)) {
            self.registers[index(register) + n][lane] = (value >> (32 * n)) as u32;
        }
    }

    fn set_scalar(&mut self, register: PhysReg, value: u64) {
        self.set(register, 0, value);
    }

    fn active(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.scalar(self.mask(PhysReg::EXEC));
        (0..self.lanes).filter(move |lane| exec >> lane & 1 == 1)
    }

    fn call(&mut self, function: usize) -> Result<(), String> {
        let (code, mut next) = (&self.code[function], 0);
        loop {
            let Decoded { description, operands, offset, .. } = code.get(next).ok_or("the code runs past its end")?;
            (next, self.steps) = (next + 1, self.steps + 1);
            let (no_lane, scc) = (self.active().next().is_none(), self.scalar(PhysReg::SCC) == 1);
            let is_taken = match operation(*description) {
                _ if self.steps > MOST_STEPS => return Err("the kernel does not end".into()),
                "endpgm" | "setpc_b64" | "set_pc_i64" => return Ok(()),
                "branch" => true,
                "cbranch_execz" => no_lane,
                "cbranch_execnz" => !no_lane,
                "cbranch_vccz" => self.scalar(self.mask(PhysReg::VCC)) == 0,
                "cbranch_vccnz" => self.scalar(self.mask(PhysReg::VCC)) != 0,
                "cbranch_scc0" => !scc,
                "cbranch_scc1" => scc,
                "swappc_b64" | "swap_pc_i64" => {
                    let address =
                        |it: &Compiled| self.get(&distance_to(&it.name, RelocationKind::Rel32Lo, 0), 0) as u32;
                    let callee = self.functions.iter().position(|it| address(it) == self.get(&operands[1], 0) as u32);
                    self.call(callee.ok_or("a call goes to no function")?).map(|()| false)?
                }
                _ => self.step(*description, operands).map(|()| false).ok_or_else(|| {
                    format!("at byte {offset:#x}, {description:?} is not known, or leaves its memory")
                })?,
            };
            if is_taken {
                next = code.partition_point(|inst| u64::from(inst.offset) < self.get(&operands[0], 0));
            }
        }
    }

    fn step(&mut self, description: Description, operands: &[Operand]) -> Option<()> {
        let name = operation(description);
        match description.unit() {
            _ if name.starts_with("barrier")
                || matches!(name, "inv" | "wb" | "wbl2" | "gl0_inv" | "gl1_inv" | "setreg_b32") =>
            {
                Some(())
            }
            _ if description.has(Flags::MAY_LOAD | Flags::MAY_STORE) => self.access(description, operands),
            _ if description.has(Flags::MATRIX) => self.multiply(description, operands),
            _ if description.has(Flags::VOPD) => {
                let [x, y] = halves_of_dual(self.functions[0].isa, description, operands)?;
                let (x_results, y_results) = (self.vector(x.0, &x.1)?, self.vector(y.0, &y.1)?);
                x_results
                    .into_iter()
                    .chain(y_results)
                    .for_each(|(register, lane, value)| self.set(register, lane, value));
                Some(())
            }
            Unit::Valu => {
                let results = self.vector(description, operands)?;
                results.into_iter().for_each(|(register, lane, value)| self.set(register, lane, value));
                Some(())
            }
            _ => self.scalar_step(description, operands),
        }
    }

    fn scalar_step(&mut self, description: Description, operands: &[Operand]) -> Option<()> {
        let source = |role| description.position(role).map_or(0, |index| self.get(&operands[index], 0));
        let (name, result) = (operation(description), operands.first()?.as_physical());
        let bits = if name.ends_with("64") { u64::MAX } else { u32::MAX.into() };
        let (a, b, scc) = (source(Role::Src0) & bits, source(Role::Src1) & bits, self.scalar(PhysReg::SCC));
        let (stem, exec) = (name.rsplit_once('_')?.0, self.mask(PhysReg::EXEC));
        let logic = |stem: &str, a: u64, b: u64| match stem {
            "and" => Some(a & b),
            "or" => Some(a | b),
            "xor" => Some(a ^ b),
            "andn2" | "and_not1" => Some(a & !b),
            "orn2" | "or_not1" => Some((a | !b) & bits),
            "nand" => Some(!(a & b) & bits),
            "nor" => Some(!(a | b) & bits),
            "xnor" => Some(!(a ^ b) & bits),
            _ => None,
        };
        let short_constant = || operands.last().map_or(0, |last| self.get(last, 0) as i16 as u64);
        let (value, condition) = match stem {
            "mov" => (a, None),
            "movk" => (short_constant(), None),
            "getpc" | "get_pc" => (0, None),
            "sext_i32" => (a as i16 as u64, None),
            "cselect" => (if scc == 1 { a } else { b }, None),
            "mul" => (a * b, None),
            "add_nc" => (a.wrapping_add(b), None),
            "lshr" => (a >> (b & 31), Some(a >> (b & 31) != 0)),
            "add" | "add_co" => (a + b, Some(a + b > bits)),
            // The decoder has joined the three instructions that add without changing SCC.
            "addc" | "add_co_ci" if operands.len() == 4 => (a + b, None),
            "addc" | "add_co_ci" => (a + b + scc, Some(a + b + scc > bits)),
            "sub" | "sub_co" => (a.wrapping_sub(b), Some(a < b)),
            "addk" | "addk_co" => (self.get(&operands[0], 0).wrapping_add(short_constant()), None),
            "not" => (!a & bits, Some(!a & bits != 0)),
            "min" => (a.min(b), Some(a < b)),
            "max" => (a.max(b), Some(a > b)),
            _ if let Some(holds) = name.strip_prefix("cmp_").and_then(comparison) => {
                (0, Some(holds(a as u32, b as u32)))
            }
            _ if stem.ends_with("_saveexec") => {
                let old = self.scalar(exec);
                let new = logic(stem.trim_end_matches("_saveexec"), a, old)?;
                self.set_scalar(exec, new);
                (old, Some(new != 0))
            }
            _ => logic(stem, a, b).map(|value| (value, Some(value != 0)))?,
        };
        result.filter(|_| description.operands()[0].is_def).into_iter().for_each(|to| self.set_scalar(to, value));
        condition.into_iter().for_each(|holds| self.set_scalar(PhysReg::SCC, holds.into()));
        Some(())
    }

    fn multiply(&mut self, description: Description, operands: &[Operand]) -> Option<()> {
        let shape = Shape::of(description, self.lanes)?;
        let matrix = |role, count: usize| {
            let operand = &operands[description.position(role)?];
            Some(match operand.as_physical() {
                Some(register) => self.registers[index(register)..][..count].to_vec(),
                None => vec![[self.get(operand, 0) as u32; MAX_LANES]; count],
            })
        };
        let mut sums = matrix(Role::Src2, shape.sums)?;
        shape.accumulate(&matrix(Role::Src0, shape.sources)?, &matrix(Role::Src1, shape.sources)?, &mut sums);
        self.registers[index(operands[0].as_physical()?)..][..shape.sums].copy_from_slice(&sums);
        Some(())
    }

    fn float(
        &self,
        operation: Operation,
        description: Description,
        operands: &[Operand],
    ) -> Option<Vec<(PhysReg, usize, u64)>> {
        let get = |role, lane| description.position(role).map_or(0, |index| self.get(&operands[index], lane));
        let is_half = |role| description.position(role).and_then(|index| operands[index].as_physical()?.half).is_some();
        let third = if description.position(Role::Imm).is_some() { Role::Imm } else { Role::Src2 };
        let sources =
            [(Role::Src0, Role::Src0Modifiers), (Role::Src1, Role::Src1Modifiers), (third, Role::Src2Modifiers)];
        // An operand that names its half has been shifted already, so only its negation and absolute value are left.
        let sources = sources.map(|(role, modifiers)| (role, get(modifiers, 0) & if is_half(role) { 3 } else { !0 }));
        let mut result = operands[0].as_physical()?;
        if let Some(is_high) = operation.half_of_result(get(Role::Src0Modifiers, 0)) {
            result.half.get_or_insert(if is_high { Half::High } else { Half::Low });
        }
        let is_clamped = get(Role::Clamp, 0) == 1;
        let value = |lane| operation.apply(sources.map(|(role, modifiers)| (get(role, lane), modifiers)), is_clamped);
        Some(self.active().map(|lane| (result, lane, value(lane))).collect())
    }

    /// What a vector instruction writes: registers, lanes and values.
    fn vector(&self, description: Description, operands: &[Operand]) -> Option<Vec<(PhysReg, usize, u64)>> {
        let vcc = Operand::read(self.mask(PhysReg::VCC));
        let operand = |role| description.position(role).map_or(&vcc, |index| &operands[index]);
        let sources = [Role::Src0, Role::Src1, Role::Src2].map(operand);
        let words = |lane| sources.map(|source| self.get(source, lane) as u32);
        let (name, result) = (operation(description), operands[0].as_physical());
        if let Some(holds) = name.strip_prefix("cmp_").or(name.strip_prefix("cmpx_")).and_then(comparison) {
            let mask = self.active().map(|lane| u64::from(holds(words(lane)[0], words(lane)[1])) << lane).sum();
            let exec = description.hidden_writes().contains(Bank::Exec).then(|| self.mask(PhysReg::EXEC));
            let has_result =
                description.position(Role::Sdst).is_some() || description.hidden_writes().contains(Bank::Vcc);
            let result = operand(Role::Sdst).as_physical().filter(|_| has_result);
            return Some(exec.into_iter().chain(result).map(|register| (register, 0, mask)).collect());
        }
        let chosen = words(0)[1] as usize % self.lanes;
        match name {
            "readlane_b32" => return Some(vec![(result?, 0, self.get(sources[0], chosen))]),
            "readfirstlane_b32" => return Some(vec![(result?, 0, self.get(sources[0], self.active().next()?))]),
            "writelane_b32" => return Some(vec![(result?, chosen, self.get(sources[0], 0))]),
            "add_u32_dpp" | "add_nc_u32_dpp" => {
                let quad = self.get(operand(Role::DppCtrl), 0);
                let other = |lane: usize| words(lane & !3 | (quad >> (2 * (lane & 3)) & 3) as usize)[0];
                let sum = |lane| other(lane).wrapping_add(words(lane)[1]).into();
                return self.active().map(|lane| Some((result?, lane, sum(lane)))).collect();
            }
            "bitop3_b32" | "bitop2_b32" => {
                let table = self.get(operand(Role::Bitop3), 0);
                let row = |[a, b, c]: [u32; 3], bit: u32| (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | c >> bit & 1;
                let value = |lane| (0..32).map(|bit| (table >> row(words(lane), bit) & 1) << bit).sum();
                return self.active().map(|lane| Some((result?, lane, value(lane)))).collect();
            }
            "add_co_u32" | "addc_co_u32" | "add_co_ci_u32" | "sub_co_u32" | "subrev_co_u32" => {
                let carries_in = self.get(sources[2], 0) * u64::from(matches!(name, "addc_co_u32" | "add_co_ci_u32"));
                let exact = |lane: usize| match (name, words(lane).map(u64::from)) {
                    ("sub_co_u32", [a, b, _]) | ("subrev_co_u32", [b, a, _]) => a.wrapping_sub(b),
                    (_, [a, b, _]) => a + b + (carries_in >> lane & 1),
                };
                let carries = self.active().map(|lane| (exact(lane) >> 32 & 1) << lane).sum();
                let sums = self.active().map(|lane| Some((result?, lane, exact(lane))));
                return sums.chain([operand(Role::Sdst).as_physical().map(|mask| (mask, 0, carries))]).collect();
            }
            "add_nc_u64" | "lshl_add_u64" => {
                let sum = |lane| match sources.map(|source| self.get(source, lane)) {
                    [a, b, _] if name == "add_nc_u64" => a.wrapping_add(b),
                    [a, shift, b] => (a << (shift & 63)).wrapping_add(b),
                };
                return self.active().map(|lane| Some((result?, lane, sum(lane)))).collect();
            }
            "pk_mov_b32" => {
                let is_high = |role| self.get(operand(role), 0) & OP_SEL as u64 != 0;
                let shifts = [Role::Src0Modifiers, Role::Src1Modifiers].map(|role| 32 * u32::from(is_high(role)));
                let word = |n: usize, lane| self.get(sources[n], lane) >> shifts[n] & 0xFFFF_FFFF;
                return self.active().map(|lane| Some((result?, lane, word(0, lane) | word(1, lane) << 32))).collect();
            }
            _ if let Some(operation) = Operation::named(name) => return self.float(operation, description, operands),
            "swap_b32" => {
                let (a, b) = (result?, operands[1].as_physical()?);
                let swap = |lane| [(a, lane, self.get(&operands[1], lane)), (b, lane, self.get(&operands[0], lane))];
                return Some(self.active().flat_map(swap).collect());
            }
            _ => {}
        }
        let compute: fn([u32; 3], bool) -> u32 = match name {
            "mov_b16" | "mov_b32" | "mov_b64" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => {
                return self.active().map(|lane| Some((result?, lane, self.get(sources[0], lane)))).collect();
            }
            "add_u32" | "add_nc_u32" => |[a, b, _], _| a.wrapping_add(b),
            "sub_u32" | "sub_nc_u32" => |[a, b, _], _| a.wrapping_sub(b),
            "subrev_u32" | "subrev_nc_u32" => |[a, b, _], _| b.wrapping_sub(a),
            "mul_lo_u32" => |[a, b, _], _| a.wrapping_mul(b),
            "xor_b32" => |[a, b, _], _| a ^ b,
            "and_b32" => |[a, b, _], _| a & b,
            "or_b32" => |[a, b, _], _| a | b,
            "and_or_b32" => |[a, b, c], _| a & b | c,
            "or3_b32" => |[a, b, c], _| a | b | c,
            "lshl_add_u32" => |[a, b, c], _| (a << (b & 31)).wrapping_add(c),
            "xor3_b32" => |[a, b, c], _| a ^ b ^ c,
            "xad_u32" => |[a, b, c], _| (a ^ b).wrapping_add(c),
            "add3_u32" => |[a, b, c], _| a.wrapping_add(b).wrapping_add(c),
            "min_u32" => |[a, b, _], _| a.min(b),
            "max_u32" => |[a, b, _], _| a.max(b),
            "lshlrev_b32" => |[a, b, _], _| b << (a & 31),
            "pack_b32_f16" => |[a, b, _], _| b << 16 | a & 0xFFFF,
            "lshrrev_b32" => |[a, b, _], _| b >> (a & 31),
            "bfe_u32" => |[a, b, c], _| a >> (b & 31) & ((1 << (c & 31)) - 1),
            "cndmask_b32" => |[a, b, _], is_set| if is_set { b } else { a },
            "perm_b32" => |[a, b, c], _| {
                let bytes = (u64::from(a) << 32 | u64::from(b)).to_le_bytes();
                u32::from_le_bytes(c.to_le_bytes().map(|selector| bytes[usize::from(selector % 8)]))
            },
            _ => return None,
        };
        let value = |lane: usize| compute(words(lane), self.get(sources[2], 0) >> lane & 1 == 1).into();
        self.active().map(|lane| Some((result?, lane, value(lane)))).collect()
    }

    fn access(&mut self, description: Description, operands: &[Operand]) -> Option<()> {
        let is_load = description.operands().first()?.is_def;
        let data = if is_load { 0 } else { description.position(Role::Vdata).or(description.position(Role::Data0))? };
        let data = operands[data].as_physical()?;
        let part = |wave: &Self, role, lane| description.position(role).map_or(0, |it| wave.get(&operands[it], lane));
        if description.position(Role::Sbase).is_some() {
            let address = part(self, Role::Sbase, 0) + part(self, Role::Offset, 0);
            return (address == ARGUMENTS && data.count == 2).then(|| self.set_scalar(data, BUFFER));
        }
        for lane in self.active() {
            let roles = [Role::Vaddr, Role::Addr, Role::Saddr, Role::Offset];
            let scaled = part(self, Role::Soffset, 0) / self.lanes as u64;
            let address = roles.into_iter().fold(scaled, |sum, role| sum.wrapping_add(part(self, role, lane)));
            for n in 0..usize::from(data.count) {
                let address = Some(address + 4 * n as u64).filter(|address| address % 4 == 0)?;
                let word = if description.has(Flags::SCRATCH | Flags::MUBUF) {
                    let offset = u32::try_from(address).ok().filter(|&offset| offset < self.scratch_bytes)?;
                    &mut self.scratch.entry(offset).or_insert([0xDEAD_BEEF; MAX_LANES])[lane]
                } else if description.position(Role::Addr).is_some() {
                    self.lds.get_mut(address as usize / 4)?
                } else {
                    self.buffer.get_mut(address.checked_sub(BUFFER)? as usize / 4)?
                };
                let register = &mut self.registers[index(data) + n][lane];
                if is_load { *register = *word } else { *word = *register }
            }
        }
        Some(())
    }
}

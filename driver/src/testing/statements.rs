//! The straight-line code of a random function. A statement reads words out of variables, and changes one variable.

use std::fmt::{self, Write};

use gpu_targets::Target;
use gpu_targets::amd::InstructionSet::{Gfx9_4Generic, Gfx90a, Gfx942, Gfx950, Gfx1100, Gfx1150, Gfx1200, Gfx1250};

use super::choices::Choices;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    /// With this many bits.
    Integer(u32),
    /// With this many elements of this many bits.
    Vector(usize, u32),
}

/// What every function is given, before the word `%x`.
pub(super) const POINTERS: &str = "ptr addrspace(1) %global, ptr addrspace(4) inreg %constant, ptr %flat";

pub(super) fn has_named_barriers(target: &Target) -> bool {
    target.amd().is_some_and(|amd| amd.instructions == Gfx1250)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(bits) => write!(f, "i{bits}"),
            Self::Vector(count, bits) => write!(f, "<{count} x i{bits}>"),
        }
    }
}

pub(super) struct Builder<'c, 'b> {
    pub choices: &'c mut Choices<'b>,
    target: &'c Target,
    may_call: bool,
    /// Each variable's type, and whether it is the same in all lanes as far as control flow lets it be.
    pub variables: Vec<(Type, bool)>,
    /// Each variable's present value.
    pub values: Vec<String>,
    pub code: String,
    names: usize,
}

impl<'c, 'b> Builder<'c, 'b> {
    pub fn new(choices: &'c mut Choices<'b>, target: &'c Target, variables: Vec<(Type, bool)>, may_call: bool) -> Self {
        Self { choices, target, may_call, variables, values: Vec::new(), code: String::new(), names: 0 }
    }

    fn emit(&mut self, instruction: impl fmt::Display) {
        let _ = writeln!(self.code, "  {instruction}");
    }

    /// Emits an instruction that has a result, and returns the result's name.
    fn value(&mut self, instruction: impl fmt::Display) -> String {
        self.names += 1;
        let name = format!("%t{}", self.names);
        self.emit(format_args!("{name} = {instruction}"));
        name
    }

    pub fn load_all(&mut self) {
        self.emit("%private = alloca [16 x i32], addrspace(5)");
        let (words, alignment) = (self.choices.pick(&[1, 300, 1100]), self.choices.pick(&[4, 4, 32, 256]));
        self.emit(format_args!("%aligned = alloca [{words} x i32], align {alignment}, addrspace(5)"));
        let local = match self.choices.one_in(4) {
            true => "getelementptr i8, ptr addrspace(3) @sized_at_launch, i32 %x",
            false => "inttoptr i32 %x to ptr addrspace(3)",
        };
        self.emit(format_args!("%local = {local}"));
        self.emit("%item = call i32 @llvm.amdgcn.workitem.id.x()");
        self.emit("%mine = getelementptr [64 x i64], ptr addrspace(1) %global, i32 %item");
        for (index, (kind, is_uniform)) in self.variables.clone().into_iter().enumerate() {
            let (pointer, base) =
                if is_uniform { ("ptr addrspace(4)", "%constant") } else { ("ptr addrspace(1)", "%mine") };
            let address = self.value(format_args!("getelementptr [8 x i64], {pointer} {base}, i32 {index}"));
            let value = self.value(format_args!("load {kind}, {pointer} {address}, align 4"));
            self.values.push(value);
        }
    }

    pub fn store_all(&mut self) {
        for (index, (kind, _)) in self.variables.clone().into_iter().enumerate() {
            let address = self.value(format_args!("getelementptr [8 x i64], ptr addrspace(1) %mine, i32 {index}"));
            self.emit(format!("store {kind} {}, ptr addrspace(1) {address}, align 4", self.values[index]));
        }
    }

    pub fn branch(&mut self, successors: &[usize]) {
        let is_uniform = self.choices.one_in(3);
        let word = self.word(is_uniform);
        let cases: String = (1..).zip(&successors[1..]).map(|(n, to)| format!("i32 {n}, label %b{to} ")).collect();
        self.emit(format_args!("switch i32 {word}, label %b{} [ {cases}]", successors[0]));
    }

    fn resized(&mut self, value: String, from: u32, to: u32) -> String {
        let cast = if from < to { "sext" } else { "trunc" };
        if from == to { value } else { self.value(format_args!("{cast} i{from} {value} to i{to}")) }
    }

    /// The value of a variable that suits, if there is one.
    fn any(&mut self, suits: impl Fn(Type, bool) -> bool) -> Option<(Type, String)> {
        let (count, first) = (self.variables.len(), self.choices.below(self.variables.len()));
        let found =
            (0..count).map(|n| (first + n) % count).find(|&n| suits(self.variables[n].0, self.variables[n].1))?;
        Some((self.variables[found].0, self.values[found].clone()))
    }

    fn like(&mut self, kind: Type, is_uniform: bool) -> String {
        let found = self.any(|other, uniform| other == kind && (uniform || !is_uniform));
        found.map_or_else(|| "zeroinitializer".to_owned(), |(_, value)| value)
    }

    /// An element's index: mostly a constant.
    fn index(&mut self, count: usize, is_uniform: bool) -> String {
        if self.choices.one_in(8) { self.word(is_uniform) } else { self.choices.below(count).to_string() }
    }

    /// 32 bits of some variable.
    fn word(&mut self, is_uniform: bool) -> String {
        match self.any(|_, uniform| uniform || !is_uniform) {
            None => "%x".to_owned(),
            Some((Type::Integer(bits), value)) => self.resized(value, bits, 32),
            Some((kind @ Type::Vector(count, bits), value)) => {
                let index = self.index(count, is_uniform);
                let element = self.value(format_args!("extractelement {kind} {value}, i32 {index}"));
                self.resized(element, bits, 32)
            }
        }
    }

    /// A pointer with its type, into memory that can be written.
    fn address(&mut self, is_uniform: bool) -> String {
        let spaces = ["ptr addrspace(1) %global", "ptr addrspace(3) %local", "ptr %flat", "ptr addrspace(5) %private"];
        let (base, index) = (self.choices.pick(&spaces), self.word(is_uniform));
        let pointer = base.rsplit_once(' ').unwrap_or_default().0;
        format!("{pointer} {}", self.value(format_args!("getelementptr i32, {base}, i32 {index}")))
    }

    pub fn statement(&mut self) {
        let variable = self.choices.below(self.variables.len());
        let ((kind, is_uniform), old) = (self.variables[variable], self.values[variable].clone());
        self.values[variable] = match self.choices.below(12) {
            0 | 1 => {
                let (operation, other) =
                    (self.choices.pick(&["add", "xor", "mul", "lshr"]), self.like(kind, is_uniform));
                self.value(format_args!("{operation} {kind} {old}, {other}"))
            }
            2 if self.choices.one_in(2) => self.choices.pick(&["zeroinitializer", "poison"]).to_owned(),
            2 => self.like(kind, is_uniform),
            3 => {
                let (word, other) = (self.word(is_uniform), self.like(kind, is_uniform));
                let condition = self.value(format_args!("icmp sgt i32 {word}, 9"));
                self.value(format_args!("select i1 {condition}, {kind} {old}, {kind} {other}"))
            }
            4 | 5 => {
                let (address, is_load) = (self.address(is_uniform), self.choices.one_in(2));
                if !is_load {
                    return self.emit(format_args!("store {kind} {old}, {address}, align 4"));
                }
                self.value(format_args!("load {kind}, {address}, align 4"))
            }
            6 if !is_uniform => self.matrix_product(kind, &old).unwrap_or(old),
            _ => {
                let word = self.operation(is_uniform);
                match kind {
                    Type::Integer(bits) => {
                        let other = self.resized(word, 32, bits);
                        self.value(format_args!("add {kind} {old}, {other}"))
                    }
                    Type::Vector(count, bits) => {
                        let (element, index) = (self.resized(word, 32, bits), self.index(count, is_uniform));
                        self.value(format_args!("insertelement {kind} {old}, i{bits} {element}, i32 {index}"))
                    }
                }
            }
        };
    }

    fn matrix_product(&mut self, kind: Type, sum: &str) -> Option<String> {
        let instructions = self.target.amd()?.instructions;
        let is_tile = kind == Type::Vector(256 / self.target.wave_size as usize, 32);
        let shape = match (instructions, kind) {
            (Gfx90a | Gfx942 | Gfx950 | Gfx9_4Generic, Type::Vector(4, 32)) => "mfma.i32.4x4x4i8",
            (Gfx90a | Gfx942 | Gfx950 | Gfx9_4Generic, Type::Vector(16, 32)) => "mfma.i32.16x16x4i8",
            (Gfx1100 | Gfx1150 | Gfx1200, _) if is_tile => "wmma.i32.16x16x16.iu4",
            _ => return None,
        };
        let mut factor = || {
            let word = self.word(false);
            match instructions {
                // RDNA3 holds each factor twice.
                Gfx1100 | Gfx1150 => {
                    format!(
                        "<2 x i32> {}",
                        self.value(format_args!("insertelement <2 x i32> splat (i32 1), i32 {word}, i32 0"))
                    )
                }
                _ => format!("i32 {word}"),
            }
        };
        let (a, b) = (factor(), factor());
        let arguments = if shape.starts_with("mfma") {
            format!("{a}, {b}, {kind} {sum}, i32 0, i32 0, i32 0")
        } else {
            format!("i1 true, {a}, i1 true, {b}, {kind} {sum}, i1 false")
        };
        Some(self.value(format_args!("call {kind} @llvm.amdgcn.{shape}({arguments})")))
    }

    /// A word whose making needs something that MIR does not carry: a frame of some kind, a named barrier, or metadata
    /// that selection changes.
    fn with_hidden_state(&mut self, a: &str) -> String {
        match self.choices.below(5) {
            0 => {
                let alignment = self.choices.pick(&[4, 64]);
                let area = self.value(format_args!("alloca i32, i32 %x, align {alignment}, addrspace(5)"));
                self.emit(format_args!("store volatile i32 {a}, ptr addrspace(5) {area}"));
            }
            1 if has_named_barriers(self.target) => {
                let barrier = self.choices.pick(&["@gate", "@gates"]);
                self.emit(format_args!("call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) {barrier})"));
            }
            2 => {
                let count = self.value("load i64, ptr addrspace(1) %global, !range !0, !noundef !{}");
                let wide = self.value(format_args!("zext i32 {a} to i64"));
                let shifted = self.value(format_args!("shl i64 {wide}, {count}"));
                return self.resized(shifted, 64, 32);
            }
            _ => self.emit(format_args!("store volatile i32 {a}, ptr addrspace(5) %aligned")),
        }
        self.value("call i32 @llvm.amdgcn.workgroup.id.x()")
    }

    /// A word that is made from two others.
    fn operation(&mut self, is_uniform: bool) -> String {
        let (a, b) = (self.word(is_uniform), self.word(is_uniform));
        let intrinsic = |name: &str, arguments: String| format!("call i32 @llvm.amdgcn.{name}({arguments})");
        let shifted = |old: &str, source: &str| {
            intrinsic("update.dpp.i32", format!("i32 {old}, i32 {source}, i32 273, i32 15, i32 15, i1 false"))
        };
        let instruction = match self.choices.below(16) {
            1 => format!("udiv i32 {a}, {b}"),
            2 => {
                let (source, lane) = (self.word(false), self.word(true));
                intrinsic("readlane.i32", format!("i32 {source}, i32 {lane}"))
            }
            3 => intrinsic("wave.reduce.umax.i32", format!("i32 {}, i32 1", self.word(false))),
            4 => {
                let scope = self.choices.pick(&["workgroup", "agent"]);
                self.emit(format_args!("fence syncscope(\"{scope}\") acq_rel"));
                self.emit("call void @llvm.amdgcn.s.barrier()");
                return a;
            }
            14 => return self.with_hidden_state(&a),
            5 if is_uniform => {
                let scalar = self.value(intrinsic("readfirstlane.i32", format!("i32 {a}")));
                format!("call i32 asm sideeffect \"\", \"={{s9}},{{s11}},~{{s4}},~{{vcc}}\"(i32 {scalar})")
            }
            _ if is_uniform => format!("mul i32 {a}, {b}"),
            5 => {
                let constraints = self.choices.pick(&["=v,0,v", "=&v,v,v", "={v3},{v0},v,~{v1},~{v8},~{s12}"]);
                format!("call i32 asm sideeffect \"\", \"{constraints}\"(i32 {a}, i32 {b})")
            }
            6 => shifted(&a, &b),
            7 => intrinsic("ds.bpermute", format!("i32 {a}, i32 {b}")),
            8 => {
                let all = self.value(intrinsic("set.inactive.i32", format!("i32 {a}, i32 0")));
                let left = self.value(shifted("0", &all));
                let sum = self.value(format_args!("add i32 {all}, {left}"));
                intrinsic("strict.wwm.i32", format!("i32 {sum}"))
            }
            9 => {
                let is_shared = self.choices.one_in(2);
                let (address, operation) = (self.address(is_shared), self.choices.pick(&["add", "nand"]));
                let address = if address.contains("(5)") { "ptr %flat" } else { &address };
                format!("atomicrmw {operation} {address}, i32 {a} syncscope(\"agent\") monotonic")
            }
            10 => {
                let buffer = self.like(Type::Vector(4, 32), false);
                intrinsic("raw.buffer.load.i32", format!("<4 x i32> {buffer}, i32 {a}, i32 0, i32 0"))
            }
            11..=13 if self.may_call => {
                let callee = match self.choices.one_in(3) {
                    true => self.value(format!("inttoptr i32 {b} to ptr")),
                    false => self.choices.pick(&["@callee", "@callee", "@leaf"]).to_owned(),
                };
                format!("call i32 {callee}({POINTERS}, i32 {a})")
            }
            _ => format!("mul i32 {a}, {b}"),
        };
        self.value(instruction)
    }
}

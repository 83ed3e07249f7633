//! The registers and the scratch memory of one function, in 16-bit halves.

use gpu_flow::EntityRef;
use gpu_formats::mir::{Bank, Function, Half, Operand, OperandKind, PhysReg, StackSlot, VirtReg};
use std::collections::HashMap;
use std::ops::Range;

/// Only these lanes are ever on, and the last of them only in whole-wave mode.
pub const LANES: usize = 8;

/// One half of a register in each lane. A scalar is the same in all. `None` is undefined.
pub type Datum = [Option<u16>; LANES];

pub const UNDEFINED: Datum = [None; LANES];

const BANKS: [(Bank, usize); 4] = [(Bank::Sgpr, 128), (Bank::Vcc, 2), (Bank::Vgpr, 1024), (Bank::Agpr, 256)];

/// The halves that an operand names.
#[derive(Clone, Debug)]
pub struct Location {
    pub halves: Range<usize>,
    pub is_vector: bool,
}

#[derive(Clone)]
pub struct Storage {
    pub data: Vec<Datum>,
    /// For each half, when it was last written under a mask.
    pub written_at: Vec<u32>,
    virtuals: Vec<Location>,
    /// Spilled vector halves, by stack object and offset.
    pub scratch: HashMap<(StackSlot, i32), Datum>,
    /// Spilled scalars, by the first half of their host and their lane.
    pub hosted: HashMap<(usize, i32), Vec<Datum>>,
    /// The spilled scalars of each host that lies in scratch memory, by their lane.
    pub pages: HashMap<(StackSlot, i32), Page>,
}

type Page = Vec<(i32, Vec<Datum>)>;

impl Storage {
    /// Each physical register starts with contents of its own.
    pub fn new(function: &Function) -> Self {
        let physical = 2 * BANKS.iter().map(|bank| bank.1).sum::<usize>();
        let mut data: Vec<Datum> = (0..physical).map(|half| [Some(0x4000 + half as u16); LANES]).collect();
        let mut virtuals = Vec::new();
        for register in function.virtual_registers() {
            let class = register.class.map_or("", |class| function.class_name(class));
            let bits = class.split('_').find_map(|word| word.parse::<usize>().ok()).unwrap_or(0);
            virtuals.push(Location {
                halves: data.len()..data.len() + bits / 16,
                is_vector: class.starts_with(['v', 'a']),
            });
            data.resize(data.len() + bits / 16, UNDEFINED);
        }
        Self {
            written_at: vec![1; data.len()],
            data,
            virtuals,
            scratch: HashMap::new(),
            hosted: HashMap::new(),
            pages: HashMap::new(),
        }
    }

    /// Stores all lanes of `host` at `address`, or loads them from there.
    pub fn page(&mut self, host: usize, address: (StackSlot, i32), is_load: bool) {
        if is_load {
            self.hosted.retain(|slot, _| slot.0 != host);
            let lanes = self.pages.get(&address).into_iter().flatten();
            self.hosted.extend(lanes.map(|(lane, data)| ((host, *lane), data.clone())));
        } else {
            let lanes = self.hosted.iter().filter(|(slot, _)| slot.0 == host);
            self.pages.insert(address, lanes.map(|(slot, data)| (slot.1, data.clone())).collect());
            self.scratch.extend([0, 2].map(|half| ((address.0, address.1 + half), UNDEFINED)));
        }
    }

    pub fn whole(&self, register: VirtReg) -> Location {
        self.virtuals[register.index()].clone()
    }

    /// Where `operand` is, unless it is no register or one such as EXEC, which nothing is allocated to.
    pub fn locate(&self, operand: &Operand) -> Option<Location> {
        match operand.kind {
            OperandKind::Virtual(register, None) => Some(self.whole(register)),
            OperandKind::Virtual(register, Some(part)) => {
                let whole = self.whole(register);
                let start = whole.halves.start + usize::from(part.first_half);
                Some(Location { halves: start..start + usize::from(part.halves), ..whole })
            }
            OperandKind::Physical(register) => physical(register),
            _ => None,
        }
    }

    pub fn read(&self, location: &Location) -> Vec<Datum> {
        self.data[location.halves.clone()].to_vec()
    }

    /// Writes the lanes `mask` of a vector, or a scalar.
    pub fn write(&mut self, location: &Location, mask: u8, time: u32, datum: impl Fn(usize) -> Datum) {
        for (offset, half) in location.halves.clone().enumerate() {
            merge(&mut self.data[half], datum(offset), if location.is_vector { mask } else { u8::MAX });
            self.written_at[half] = time;
        }
        if location.is_vector && !self.hosted.is_empty() {
            self.hosted.retain(|(host, _), _| !location.halves.contains(host));
        }
    }
}

pub fn merge(old: &mut Datum, new: Datum, mask: u8) {
    (0..LANES).filter(|lane| mask >> lane & 1 == 1).for_each(|lane| old[lane] = new[lane]);
}

pub fn physical(register: PhysReg) -> Option<Location> {
    let bank = BANKS.iter().position(|bank| bank.0 == register.bank)?;
    let first = 2 * (BANKS[..bank].iter().map(|bank| bank.1).sum::<usize>() + usize::from(register.first));
    let halves = match register.half {
        None => first..first + 2 * usize::from(register.count),
        Some(Half::Low) => first..first + 1,
        Some(Half::High) => first + 1..first + 2,
    };
    Some(Location { halves, is_vector: matches!(register.bank, Bank::Vgpr | Bank::Agpr) })
}

/// The registers that a call of the default convention leaves holding anything.
pub fn caller_saved() -> impl Iterator<Item = Location> {
    let survives = |bank, number: usize| match bank {
        Bank::Sgpr => matches!(number, 30..40 | 48..56 | 64..72 | 80..88 | 96..),
        Bank::Vgpr => (40..256).contains(&number) && number % 16 >= 8,
        Bank::Agpr => number >= 32,
        _ => false,
    };
    let all = BANKS.into_iter().flat_map(|(bank, count)| (0..count).map(move |number| (bank, number)));
    all.filter(move |&(bank, number)| !survives(bank, number))
        .filter_map(|(bank, number)| physical(PhysReg::new(bank, number as u16, 1)))
}

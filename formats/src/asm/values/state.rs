//! What is known at one point of the code, over all paths that lead there.

use std::cmp::Ordering;

use gpu_isa::{Bank, PhysReg, op};

use super::value::{Kind, Value};
use crate::asm::listing::Statement;

/// A register that is followed. The numbered SGPRs come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::asm) struct Key(u16);

impl Key {
    pub const M0: Self = Self(256);
    /// The index that `s_set_gpr_idx_on` has put into a part of M0.
    pub const INDEX: Self = Self(257);
    /// The VGPRs come last. A value of one holds for every lane that was active at the start.
    const V0: Self = Self(512);

    /// The register `offset` places into `register`.
    #[inline]
    pub fn of(register: PhysReg, offset: u16) -> Option<Self> {
        let first = match register.bank {
            Bank::Sgpr => 0,
            Bank::Vcc => 128,
            Bank::Ttmp => 192,
            Bank::M0 => Self::M0.0,
            Bank::Vgpr => Self::V0.0,
            _ => return None,
        };
        Some(Self(first + register.first + offset))
    }
}

/// What SCC says of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Comparison {
    pub register: Key,
    pub constant: i32,
    pub is_signed: bool,
    /// Whether SCC is set if the register is less than the constant, equal to it, and greater.
    pub outcomes: [bool; 3],
}

/// Which operands of vector instructions get an index, by the bits that `s_set_gpr_idx_on` takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::asm) struct IndexMode {
    pub is_on: bool,
    /// Those that may.
    pub possible: u8,
    /// Those that do on every path.
    pub certain: u8,
}

/// An edge to an earlier block. Every loop has one, so values must stop growing there.
pub(in crate::asm) struct BackEdge<'a> {
    /// How often such edges have changed the state at that block.
    pub changes: &'a mut u32,
    /// The constants that each register is compared with, in rising order. A counter is likely to stop at one.
    pub bounds: &'a [(Key, u32)],
}

impl BackEdge<'_> {
    /// What a register is taken to hold, now that `incoming` has made its value grow to `both`.
    fn widen(&self, register: Key, incoming: &Value, both: Value) -> Option<Value> {
        const EXACT_CHANGES: u32 = 4;
        const BOUNDED_CHANGES: u32 = 16;
        // A lone new number is nearly always the next value of a counter.
        if *self.changes < EXACT_CHANGES && (both.is_address() || incoming.members.len() > 1) {
            return Some(both);
        }
        let numbers = both.numbers().filter(|numbers| numbers[0] >= 0 && *self.changes < BOUNDED_CHANGES)?;
        let highest = *numbers.last()? as u32;
        let &(key, bound) = self.bounds.get(self.bounds.partition_point(|&bound| bound < (register, highest)))?;
        Value::up_to(bound).filter(|_| key == register)
    }
}

/// What the analysis carries from one block to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::asm) enum Carried {
    Everything,
    /// All but plain numbers. Those are most of the work, since constants fill the states and counters keep loops from
    /// settling, and most questions can be answered without them.
    NoNumbers,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::asm) struct State {
    /// In the order of the keys.
    known: Vec<(Key, Value)>,
    pub(super) comparison: Option<Comparison>,
    pub index_mode: IndexMode,
    /// The branches that lead here are never taken.
    pub is_dead: bool,
}

impl State {
    /// The state at the start of a kernel that has the descriptor of scratch memory in `s[0:3]`.
    pub fn with_scratch_resource() -> Self {
        Self { known: vec![(Key(2), Value::one(Kind::ScratchResource, 0))], ..Self::default() }
    }

    /// The state at the start of a kernel whose workgroups have at most `size` work-items. If it `has_more_ids` than
    /// that in X, they may share v0.
    pub fn with_work_item_ids(size: u32, has_more_ids: bool) -> Self {
        let kind = if has_more_ids { Kind::PackedIds } else { Kind::Number };
        let ids = size.checked_sub(1).and_then(Value::up_to).map(|ids| (Key::V0, Value { kind, ..ids }));
        Self { known: ids.into_iter().collect(), ..Self::default() }
    }

    #[inline]
    pub(super) fn knows_vgprs(&self) -> bool {
        self.known.last().is_some_and(|(key, _)| *key >= Key::V0)
    }

    pub(super) fn forget_vgprs(&mut self) {
        self.known.retain(|(key, _)| *key < Key::V0);
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<&Value> {
        self.known.binary_search_by_key(&key, |entry| entry.0).ok().map(|index| &self.known[index].1)
    }

    /// What the register `offset` places into `register` holds.
    pub fn register(&self, register: PhysReg, offset: u16) -> Option<&Value> {
        self.get(Key::of(register, offset)?)
    }

    /// The index of `v_movrel*` and `s_movrel*`.
    pub fn m0(&self) -> Option<&Value> {
        self.get(Key::M0)
    }

    /// The index that vector instructions get under the [`index_mode`](Self::index_mode).
    pub fn index(&self) -> Option<&Value> {
        self.get(Key::INDEX)
    }

    pub(super) fn set(&mut self, key: Key, value: Option<Value>) {
        self.comparison.take_if(|comparison| comparison.register == key);
        match (self.known.binary_search_by_key(&key, |entry| entry.0), value) {
            (Ok(index), Some(value)) => self.known[index].1 = value,
            (Ok(index), None) => _ = self.known.remove(index),
            (Err(index), Some(value)) => self.known.insert(index, (key, value)),
            (Err(_), None) => {}
        }
    }

    /// Says that `register` holds the return address `address`.
    pub fn link(&mut self, register: PhysReg, address: u64) {
        if let Some(key) = Key::of(register, 0) {
            self.set(key, Some(Value::one(Kind::Address, address as i64)));
        }
    }

    /// Forgets every register, as after a call. The calling convention keeps the descriptor of scratch memory.
    pub fn forget(&mut self) {
        self.known.retain(|(_, value)| value.kind == Kind::ScratchResource);
        self.comparison = None;
    }

    /// Forgets what is not `carried` to another block.
    pub fn leave_block(&mut self, carried: Carried) {
        if carried == Carried::NoNumbers {
            self.known.retain(|(_, value)| value.kind != Kind::Number);
            self.comparison = None;
        }
    }

    /// The state on the edge of `branch` that `is_taken`, or on its other one.
    pub fn along(&self, branch: &Statement, is_taken: bool) -> Self {
        let mut state = self.clone();
        let is_set = match branch.opcode() {
            Some(op::S_CBRANCH_SCC1) => is_taken,
            Some(op::S_CBRANCH_SCC0) => !is_taken,
            _ => return state,
        };
        let Some(Comparison { register, constant, is_signed, outcomes }) = self.comparison else { return state };
        let value = match self.get(register) {
            Some(value) => Some(value.clone()).filter(|value| matches!(value.kind, Kind::Number | Kind::Distance)),
            None if outcomes == [!is_set, is_set, !is_set] => Some(Value::one(Kind::Number, constant.into())),
            None if !is_signed && outcomes[2] != is_set => Value::up_to(constant as u32),
            None => None,
        };
        let Some(mut value) = value else { return state };
        value.members.retain(|member| {
            let order = if is_signed { member.cmp(&constant.into()) } else { (member as u32).cmp(&(constant as u32)) };
            outcomes[(order as i8 - Ordering::Less as i8) as usize] == is_set
        });
        state.is_dead |= value.members.is_empty();
        state.set(register, Some(value).filter(|value| !value.members.is_empty()));
        state
    }

    /// Adds the paths of `other`, and returns whether that changed anything.
    pub fn join(&mut self, other: &Self, mut back_edge: Option<BackEdge<'_>>) -> bool {
        if other.is_dead || self == other {
            return false;
        }
        if self.is_dead {
            self.clone_from(other);
            return true;
        }
        let (count, mode, comparison) = (self.known.len(), self.index_mode, self.comparison);
        let mut has_grown = false;
        self.known.retain_mut(|(key, value)| {
            let Some(incoming) = other.get(*key) else { return false };
            if incoming == value {
                return true;
            }
            let Some(both) = value.or(incoming) else { return false };
            if both == *value {
                return true;
            }
            has_grown = true;
            let widened = match &back_edge {
                Some(edge) => edge.widen(*key, incoming, both),
                None => Some(both),
            };
            widened.map(|widened| *value = widened).is_some()
        });
        self.comparison.take_if(|own| Some(*own) != other.comparison);
        self.index_mode = IndexMode {
            is_on: mode.is_on || other.index_mode.is_on,
            possible: mode.possible | other.index_mode.possible,
            certain: mode.certain & other.index_mode.certain,
        };
        let has_changed =
            has_grown || (count, mode, comparison) != (self.known.len(), self.index_mode, self.comparison);
        back_edge.iter_mut().for_each(|edge| *edge.changes += u32::from(has_changed));
        has_changed
    }
}

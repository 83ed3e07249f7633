//! Counters, and waits on them.

use core::fmt;

/// A counter of instructions in flight. A target has some of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
    /// All vector memory, or where there is a [`Vs`](Self::Vs), all but stores.
    Vm,
    /// Vector stores, beside [`Vm`](Self::Vm).
    Vs,
    /// Vector loads.
    Load,
    /// Vector stores.
    Store,
    /// Sampler instructions.
    Sample,
    /// Ray intersection.
    Bvh,
    /// Exports and parameter loads.
    Exp,
    /// LDS, scalar memory and messages.
    Lgkm,
    /// LDS.
    Ds,
    /// Scalar memory and messages.
    Km,
    /// Memory instructions that may still be replayed.
    X,
    /// Asynchronous copies to and from LDS.
    Async,
    /// Tensor copies.
    Tensor,
    /// Vector ALU instructions that have yet to write their results.
    VaVdst,
    /// Memory instructions that have yet to read their vector sources.
    VmVsrc,
}

impl Counter {
    /// How many kinds of counter there are.
    pub const COUNT: usize = 15;

    /// Every counter, in the order of `as usize`.
    pub const ALL: [Counter; Self::COUNT] = {
        use Counter::*;
        [Vm, Vs, Load, Store, Sample, Bvh, Exp, Lgkm, Ds, Km, X, Async, Tensor, VaVdst, VmVsrc]
    };

    /// The name that AMD's manuals use.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Vm => "vmcnt",
            Self::Vs => "vscnt",
            Self::Load => "loadcnt",
            Self::Store => "storecnt",
            Self::Sample => "samplecnt",
            Self::Bvh => "bvhcnt",
            Self::Exp => "expcnt",
            Self::Lgkm => "lgkmcnt",
            Self::Ds => "dscnt",
            Self::Km => "kmcnt",
            Self::X => "xcnt",
            Self::Async => "asynccnt",
            Self::Tensor => "tensorcnt",
            Self::VaVdst => "va_vdst",
            Self::VmVsrc => "vm_vsrc",
        }
    }

    /// The counter called `name`, in any letter case.
    pub fn named(name: &str) -> Option<Counter> {
        Self::ALL.into_iter().find(|counter| counter.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One counter of one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CounterInfo {
    /// Which counter.
    pub counter: Counter,
    /// Its largest value, from 1 to 127. In a wait that value means "do not wait", so the weakest
    /// real wait is one less.
    pub limit: u8,
    /// An instruction that would overflow it stalls at issue, so one whose age reaches `limit` is complete.
    pub stalls_when_full: bool,
    /// The calling convention has a callee wait for 0 on entry, and again before it returns.
    pub drained_by_calls: bool,
    /// It matters only in expert scheduling mode; otherwise the hardware interlocks.
    pub expert_only: bool,
}

impl CounterInfo {
    /// A counter that stalls when full and that calls drain.
    pub const fn new(counter: Counter, limit: u8) -> Self {
        Self { counter, limit, stalls_when_full: true, drained_by_calls: true, expert_only: false }
    }

    /// The same, but no manual says that it stalls when full.
    pub const fn without_promise_to_stall(self) -> Self {
        Self { stalls_when_full: false, ..self }
    }

    /// The same, but a callee may leave it running.
    pub const fn surviving_calls(self) -> Self {
        Self { drained_by_calls: false, ..self }
    }
}

/// For each counter, the value to wait for, if any.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Wait([u8; 16]);

const NO_WAIT: u8 = u8::MAX;

impl Wait {
    /// Waits for nothing.
    pub const NONE: Wait = Wait([NO_WAIT; 16]);

    /// Waits until `counter` is at most `count`.
    #[inline]
    pub const fn on(counter: Counter, count: u8) -> Wait {
        Self::NONE.and(counter, count)
    }

    /// This wait, and also until `counter` is at most `count`.
    #[inline]
    #[must_use]
    pub const fn and(mut self, counter: Counter, count: u8) -> Wait {
        if count < self.0[counter as usize] {
            self.0[counter as usize] = count;
        }
        self
    }

    /// This wait with `counter` left out.
    #[inline]
    #[must_use]
    pub const fn without(mut self, counter: Counter) -> Wait {
        self.0[counter as usize] = NO_WAIT;
        self
    }

    /// The weakest wait that is as strong as both.
    #[inline]
    #[must_use]
    pub fn combined(mut self, other: Wait) -> Wait {
        for index in 0..self.0.len() {
            self.0[index] = self.0[index].min(other.0[index]);
        }
        self
    }

    /// The value that `counter` must reach.
    #[inline]
    pub const fn get(self, counter: Counter) -> Option<u8> {
        match self.0[counter as usize] {
            NO_WAIT => None,
            count => Some(count),
        }
    }

    /// Whether it waits for nothing.
    #[inline]
    pub fn is_none(self) -> bool {
        self == Self::NONE
    }

    /// Each counter that is waited for, with its value.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (Counter, u8)> + Clone {
        let mut counts = !u128::from_le_bytes(self.0);
        core::iter::from_fn(move || {
            let index = counts.trailing_zeros() as usize / 8;
            let counter = *Counter::ALL.get(index)?;
            counts &= !(0xFF << (8 * index));
            Some((counter, self.0[index]))
        })
    }
}

impl Default for Wait {
    fn default() -> Self {
        Self::NONE
    }
}

impl FromIterator<(Counter, u8)> for Wait {
    #[inline]
    fn from_iter<I: IntoIterator<Item = (Counter, u8)>>(counts: I) -> Self {
        counts.into_iter().fold(Self::NONE, |wait, (counter, count)| wait.and(counter, count))
    }
}

/// As in `vmcnt(2) lgkmcnt(0)`.
impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_none() {
            return f.write_str("nothing");
        }
        for (index, (counter, count)) in self.iter().enumerate() {
            write!(f, "{}{counter}({count})", if index == 0 { "" } else { " " })?;
        }
        Ok(())
    }
}

impl fmt::Debug for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

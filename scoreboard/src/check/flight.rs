//! The operands of unfinished instructions, and how marks retire them.

use gpu_flow::{Block, Inst};
use gpu_targets::waits::PipeId;

use super::Doubt;
use crate::{Access, Lanes, Operand, Tokens, Unit, Until};

/// An operand of an instruction that may be unfinished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Flight {
    pub what: What,
    /// In a pipe, the distance that names the instruction: the least over all paths.
    pub distance: u8,
    /// If the thread has come here with no lane on, the block at which its lanes wait: the latest over all paths.
    pub idle_until: Option<Block>,
    /// The tokens of later instructions that [keep their order](Role::keeps_order) with it, on every path.
    pub followers: Tokens,
    /// One of the instructions that it may be.
    pub inst: Inst,
}

impl Flight {
    /// The worse of this and `other`, which is the same operand on another path.
    fn or(self, other: Self) -> Self {
        let nearer = if other.distance < self.distance { other } else { self };
        let followers = Tokens(self.followers.0 & other.followers.0);
        Self { idle_until: self.idle_until.max(other.idle_until), followers, ..nearer }
    }
}

/// All that the rules ask about a [`Flight`]. Flights that agree in this are merged where paths meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct What {
    pub tracker: Tracker,
    pub operand: Operand,
    pub role: Role,
    /// What is doubtful about the path that it has come along.
    pub doubt: Option<Doubt>,
}

/// What a later instruction can wait on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tracker {
    Pipe(PipeId),
    Token(u8),
}

/// The kind of the unfinished instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    InOrder,
    Math(Lanes),
    Message(Unit, Lanes),
    Fence,
    Product(Lanes),
    Dummy,
}

impl Role {
    /// Whether IGC trusts this instruction to have read its sources before a `later` one reads or writes. One with no
    /// lane on is dropped and orders nothing, so both must run under one mask.
    pub fn keeps_order(self, later: Self) -> bool {
        match self {
            Self::Math(lanes) | Self::Message(_, lanes) | Self::Product(lanes) => {
                self == later && (!lanes.no_mask || lanes.predicate.is_some())
            }
            Self::InOrder | Self::Fence | Self::Dummy => false,
        }
    }
}

/// What is unfinished at one point.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    pub flights: Vec<Flight>,
    /// The last instruction, if it names a control register.
    pub after_control_register: Option<Inst>,
    /// An indirect read that only `sync`s without `A@1` have followed.
    pub after_indirect_read: Option<Inst>,
}

impl State {
    pub fn wait_for_token(&mut self, token: u8, until: Until) {
        self.flights.retain(|Flight { what, .. }| {
            what.tracker != Tracker::Token(token)
                || (until == Until::SourcesRead && what.operand.access == Access::Write)
        });
        for flight in self.flights.iter_mut().filter(|flight| flight.followers.contains(token)) {
            flight.what.doubt = flight.what.doubt.or(Some(Doubt::SameUnit));
        }
    }

    /// Notes that an instruction in `role` has set `token`.
    pub fn follow(&mut self, token: u8, role: Role) {
        for Flight { what, followers, .. } in &mut self.flights {
            if what.operand.access == Access::Read && what.role.keeps_order(role) {
                followers.0 |= 1_u32.unbounded_shl(token.into());
            }
        }
    }

    /// Retires what is at least `count` instructions back in one of `pipes`.
    pub fn wait_for_pipes(&mut self, pipes: impl Fn(PipeId) -> bool, count: u8) {
        let is_done =
            |it: &Flight| matches!(it.what.tracker, Tracker::Pipe(pipe) if pipes(pipe)) && it.distance >= count;
        self.flights.retain(|flight| !is_done(flight));
    }

    /// Moves everything in `pipe` one further back, and retires what is then beyond `latency`.
    pub fn advance(&mut self, pipe: PipeId, latency: u8) {
        self.flights.retain_mut(|flight| {
            flight.distance = flight.distance.saturating_add((flight.what.tracker == Tracker::Pipe(pipe)).into());
            flight.distance <= latency
        });
    }

    /// Adds what is unfinished on another path, each flight as `carry` gives it. Returns whether that was news.
    pub fn merge(&mut self, other: &Self, carry: impl Fn(Flight) -> Flight) -> bool {
        let mut has_grown = false;
        let mut fresh = Vec::new();
        for flight in other.flights.iter().copied().map(carry) {
            match self.flights.binary_search_by(|known| known.what.cmp(&flight.what)) {
                Ok(at) => {
                    let worse = self.flights[at].or(flight);
                    has_grown |= std::mem::replace(&mut self.flights[at], worse) != worse;
                }
                Err(_) => fresh.push(flight),
            }
        }
        if !fresh.is_empty() {
            has_grown = true;
            self.flights.append(&mut fresh);
            self.flights.sort_by_key(|flight| flight.what);
            self.flights.dedup_by(|later, kept| {
                *kept = if later.what == kept.what { kept.or(*later) } else { *kept };
                later.what == kept.what
            });
        }
        for (own, other) in [
            (&mut self.after_control_register, other.after_control_register),
            (&mut self.after_indirect_read, other.after_indirect_read),
        ] {
            has_grown |= own.is_none() && other.is_some();
            *own = own.or(other);
        }
        has_grown
    }
}

//! The marks that an instruction carries between its braces.

use std::fmt;

use gpu_targets::waits::{PipeId, Scoreboard};

/// The scoreboard marks of one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// What it waits for in the in-order pipes.
    pub distance: Option<Distance>,
    /// The token that it sets or waits for.
    pub token: Option<TokenMark>,
    /// `{Atomic}`: the next instruction belongs to the same chain of matrix products.
    pub atomic: bool,
}

/// A wait until the `count`th previous instruction of a pipe has finished, and with it all older ones there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distance {
    /// Where it counts.
    pub pipes: Pipes,
    /// 1 names the latest instruction.
    pub count: u8,
}

impl Distance {
    /// `A@1`, which leaves every pipe empty.
    pub const DRAIN: Self = Self { pipes: Pipes::All, count: 1 };
}

/// The pipes in which a [`Distance`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipes {
    /// `@n`: the instruction's [`source_pipe`](crate::InstInfo::source_pipe).
    Implied,
    /// `A@n`.
    All,
    /// `F@n`, `I@n` or `L@n`.
    One(PipeId),
}

/// What an instruction does with a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenMark {
    /// `$n`: it waits until the token's last holder has finished, and then holds the token itself.
    Set(u8),
    /// `$n.src` or `$n.dst`.
    Wait(u8, Until),
}

/// How far the holder of a token must have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Until {
    /// `.src`: it has read its sources.
    SourcesRead,
    /// `.dst`: it has finished, and so has read its sources too.
    Finished,
}

/// A set of tokens, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens(pub u32);

impl Tokens {
    /// The tokens in rising order.
    pub fn iter(self) -> impl Iterator<Item = u8> {
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as u8)
    }

    /// Whether `token` is one of them.
    pub fn contains(self, token: u8) -> bool {
        self.0.unbounded_shr(token.into()) & 1 == 1
    }
}

/// As the operand of a `sync`: `($1,$3)`.
impl fmt::Display for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(")?;
        for (index, token) in self.iter().enumerate() {
            write!(f, "{}${token}", if index == 0 { "" } else { "," })?;
        }
        f.write_str(")")
    }
}

impl fmt::Display for TokenMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set(token) => write!(f, "${token}"),
            Self::Wait(token, Until::SourcesRead) => write!(f, "${token}.src"),
            Self::Wait(token, Until::Finished) => write!(f, "${token}.dst"),
        }
    }
}

impl Marks {
    /// Whether there is no mark.
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// The marks as assembly has them between the braces, such as `A@1,$3`.
    pub fn display(self, scoreboard: &Scoreboard) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let mut separator = "";
            if self.atomic {
                f.write_str("Atomic")?;
                separator = ",";
            }
            if let Some(Distance { pipes, count }) = self.distance {
                f.write_str(std::mem::replace(&mut separator, ","))?;
                match pipes {
                    Pipes::Implied => write!(f, "@{count}")?,
                    Pipes::All => write!(f, "A@{count}")?,
                    Pipes::One(pipe) => {
                        write!(f, "{}@{count}", scoreboard.pipes.get(pipe as usize).map_or('?', |pipe| pipe.letter))?
                    }
                }
            }
            self.token.map_or(Ok(()), |token| write!(f, "{separator}{token}"))
        })
    }
}

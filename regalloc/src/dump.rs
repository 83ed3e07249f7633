//! Prints the allocator's own program after a phase, to follow its decisions.
//!
//! ```
//! use gpu_regalloc::dump::Phase;
//! use gpu_regalloc::text::Program;
//! use gpu_regalloc::{Allocator, Options};
//!
//! let program: Program = "target gfx1201\nvalue %0 class=v size=2\nblock0\nop write:%0\nop read:%0[1..2]".parse()?;
//! let mut allocator = Allocator::new();
//! allocator.dump_after(&[Phase::Assign]);
//! allocator.run(&program, &program.files, &Options::default())?;
//! assert!(allocator.dump().contains("var0 = %0[0..2] at v0"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A dump covers one register group. It lists the group's variables, and then its blocks in the allocator's order.
//! An op is printed with its position, its kind, its instruction and the units that it reads and writes. A `|` before
//! it marks a gap at which code may be inserted. The format is for people, and may change.

use crate::analysis::layout::Layout;
use crate::collections::bits::{Units, runs};
use crate::ir::program::{Mobility, OpKind, Program, Source, Var};
use crate::ir::space::Space;
use crate::output::{Edit, Point};
use gpu_flow::EntityRef;
use gpu_targets::Target;
use std::fmt::{self, Display, Write, from_fn};
use std::str::FromStr;

/// A phase after which the allocator can print its program. The last three run once in each round that needs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The function has been read into one program for each register group.
    Import,
    /// Block parameters have become moves, and variables are merged. A group with nothing to merge skips this.
    Coalesce,
    /// Undefined units are declared, pieces are packed, and whole-wave values have their registers.
    Prepare,
    /// Stores, loads and rematerialisations have lowered the demand, and the variables are split into webs.
    Spill,
    /// The variables have their homes, as far as any were found.
    Assign,
    /// Live ranges have been split. This dump lists the round's edits.
    Split,
}

impl Phase {
    /// All phases, in the order in which they run.
    pub const ALL: [Self; 6] = [Self::Import, Self::Coalesce, Self::Prepare, Self::Spill, Self::Assign, Self::Split];

    /// Its name in a dump and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Import => "import",
            Self::Coalesce => "coalesce",
            Self::Prepare => "prepare",
            Self::Spill => "spill",
            Self::Assign => "assign",
            Self::Split => "split",
        }
    }
}

/// A name that no [`Phase`] has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no phase `{0}`; the phases are {all}", all = Phase::ALL.map(Phase::name).join(", "))]
pub struct UnknownPhase(String);

impl FromStr for Phase {
    type Err = UnknownPhase;

    fn from_str(name: &str) -> Result<Self, UnknownPhase> {
        Self::ALL
            .into_iter()
            .find(|phase| phase.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| UnknownPhase(name.into()))
    }
}

/// The phases that were asked for, and the text so far.
#[derive(Debug, Default)]
pub(crate) struct Dump {
    pub phases: Vec<Phase>,
    pub text: String,
}

impl Dump {
    /// Prints `program` if `phase` was asked for. `homes` is empty before assignment.
    #[inline]
    pub fn after(&mut self, phase: Phase, space: &Space, layout: &Layout, program: &Program, homes: &[Option<u16>]) {
        if self.phases.contains(&phase) {
            self.section(phase, space, &Listing { space, layout, program, homes });
        }
    }

    /// Prints the `edits` of a round that split live ranges, if that phase was asked for.
    pub fn edits(&mut self, space: &Space, target: &Target, edits: &[(Point, Edit)]) {
        if self.phases.contains(&Phase::Split) {
            let line = |f: &mut fmt::Formatter, &(point, edit): &(Point, Edit)| {
                writeln!(f, "{} before {}: {}", point.block, point.before, edit.text(target))
            };
            self.section(Phase::Split, space, &from_fn(|f| edits.iter().try_for_each(|edit| line(f, edit))));
        }
    }

    #[cold]
    fn section(&mut self, phase: Phase, space: &Space, body: &dyn Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "# {} registers after {}\n{body}", space.group.name, phase.name());
    }
}

struct Listing<'a> {
    space: &'a Space,
    layout: &'a Layout,
    program: &'a Program,
    homes: &'a [Option<u16>],
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.program.vars.keys().try_for_each(|var| self.variable(f, var))?;
        for block in self.layout.blocks() {
            writeln!(f, "{block}")?;
            for position in self.program.positions(block).iter() {
                let op = self.program.op(position);
                write!(f, "{} {position}: {:?}", if op.gap.is_some() { '|' } else { ' ' }, op.kind)?;
                if !matches!(op.kind, OpKind::Entry | OpKind::Exit) {
                    write!(f, " {}", op.inst)?;
                }
                for r in self.program.refs_at(position) {
                    write!(f, "{}{}", units("read", r.var, r.reads), units("write", r.var, r.writes))?;
                }
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn variable(&self, f: &mut fmt::Formatter<'_>, var: Var) -> fmt::Result {
        let data = &self.program.vars[var];
        match data.source {
            Source::Value(value) => write!(f, "{var} = {value}[{}..{}]", data.offset, data.offset + data.width)?,
            Source::Fixed => write!(f, "{var} = fixed")?,
            Source::Container => write!(f, "{var} = pieces")?,
        }
        if data.mobility != Mobility::Free {
            write!(f, " {:?}", data.mobility)?;
        }
        match self.homes.get(var.index()).copied().flatten().or(data.pin) {
            Some(home) => writeln!(f, " at {}", self.space.name(home)),
            None => writeln!(f),
        }
    }
}

fn units(access: &str, var: Var, units: Units) -> impl Display {
    from_fn(move |f| runs(units).try_for_each(|(start, end)| write!(f, " {access}:{var}[{start}..{end}]")))
}

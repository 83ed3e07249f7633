//! How one step rewrites the claims that hold after it into those that must hold before it.

use super::claims::{Audience, By, Claim, Claims, History, NEVER_ON, WaitId};
use super::error::{CheckError, Checked, Fault, Site};
use super::names::{Meaning, Name};
use super::steps::{Code, Read, Side, Sight, Source, Step, Write};
use super::waiting::Paths;
use crate::files::RegSet;
use crate::function::Freedom;
use crate::output::Slot;
use gpu_flow::EntityRef;
use gpu_targets::Lanes;

/// Why a claim cannot hold, unless its unit is undefined.
#[derive(Clone, Copy)]
pub(super) struct Loss {
    pub kind: LossKind,
    pub site: Site,
    pub location: Name,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LossKind {
    Overwritten,
    Clobbered,
    /// The unit is written, but not to the location.
    Stale,
    /// The function starts without the unit in the location.
    NeverSet,
    NotLiveIn,
    Spilled,
    Displaced,
}

pub(super) struct Transfer<'c> {
    code: &'c Code<'c>,
    paths: &'c Paths,
    pub claims: Claims,
    taken: Vec<Claim>,
    losses: Vec<Loss>,
    /// Without such writes, the lanes that were off from the start hold nothing that a read could need.
    has_unmasked_writes: bool,
}

impl<'c> Transfer<'c> {
    pub fn new(code: &'c Code<'c>, paths: &'c Paths) -> Self {
        let (claims, has_unmasked_writes) = (Claims::new(code.names.len()), code.ignores_mask.contains(&true));
        Self { code, paths, claims, taken: gpu_flow::with_room(8), losses: Vec::new(), has_unmasked_writes }
    }

    /// Adds the claims of step number `step`, which runs while the waits `open` go on.
    #[inline]
    pub fn read(&mut self, step: usize, read: &Read, open: &[WaitId]) {
        for offset in 0..read.len {
            let claim = Claim {
                location: read.location.plus(offset),
                unit: read.unit.plus(offset),
                bytes: read.bytes,
                byte: read.byte,
                audience: Audience::Active,
                is_for_copy: false,
                history: History { read: (step as u32, offset), wait: None, loss: 0 },
            };
            let seen: &[_] = match read.sight {
                Sight::Active => &[],
                Sight::Waiting | Sight::All => open,
                Sight::Callers => {
                    self.claims.insert(Claim { audience: Audience::Waiting(NEVER_ON), ..claim });
                    continue;
                }
            };
            self.claims.insert(claim);
            let has_never_on = read.sight == Sight::All && self.has_unmasked_writes;
            for &wait in seen.iter().chain(has_never_on.then_some(&NEVER_ON)) {
                self.claims.insert(Claim { audience: Audience::Seen(wait), ..claim });
            }
        }
    }

    #[inline]
    pub fn write(&mut self, write: &Write) -> Checked {
        self.take(By::Location, write.location, write.len);
        self.take(By::Unit, write.unit, write.len);
        while let Some(claim) = self.taken.pop() {
            let location = offset_in(write.location, claim.location, write.len);
            let unit = offset_in(write.unit, claim.unit, write.len);
            let hit = if location.is_some() { claim.bytes & write.bytes.rotate_right(claim.byte.into()) } else { 0 };
            if hit != 0 {
                self.rewrite(Claim { bytes: hit, ..claim }, write, location, unit)?;
            }
            if hit != claim.bytes {
                self.rewrite(Claim { bytes: claim.bytes & !hit, ..claim }, write, None, unit)?;
            }
        }
        Ok(())
    }

    /// Takes the claims on the `len` names that one `side` of a write changes.
    #[inline(always)]
    fn take(&mut self, by: By, side: Option<Side>, len: u16) {
        if let Some(side) = side {
            (0..len).for_each(|offset| self.claims.take(by, side.first.plus(offset), &mut self.taken));
        }
    }

    /// `location` and `unit` are the sources of what `write` puts in the two sides of `claim`, and the
    /// offsets in them.
    #[inline]
    fn rewrite(&mut self, mut claim: Claim, write: &Write, location: Reached, unit: Reached) -> Checked {
        let in_place = matches!((location, unit), (Some((_, a)), Some((_, b))) if a == b && claim.byte == write.byte);
        if claim.audience != Audience::Active && !write.unmasked {
            if !self.pass_while_waiting(claim, write, [location.is_some(), unit.is_some()], in_place)? {
                return Ok(());
            }
            claim.audience = Audience::Active;
        }
        let mut before = claim;
        match unit {
            None => {}
            Some((Source::Undefined, _)) => return Ok(()),
            Some((Source::Fresh, _)) if in_place => {
                // What a partial write keeps of the running lanes is a read of its own. The others' is not.
                if write.partial && claim.audience != Audience::Active {
                    self.claims.insert(claim);
                }
                return Ok(());
            }
            Some((Source::Fresh, _)) => return Err(self.refute(claim, LossKind::Stale, write.site)),
            Some((Source::From(source), offset)) => before.unit = source.plus(offset),
        }
        match location {
            None => {}
            Some((Source::Fresh | Source::Undefined, _)) => {
                return self.lose(before, LossKind::Overwritten, write.site);
            }
            Some((Source::From(source), offset)) => {
                before.location = source.plus(offset);
                before.byte = (claim.byte + 32 + write.source_byte - write.byte) % 32;
                if let (Site::Edit(..), Some(kind)) = (write.site, self.detour(claim, before.location)) {
                    self.lose(claim, kind, write.site)?;
                }
            }
        }
        let names = &self.code.names;
        if names.is_constant(before.unit) && (names.is_constant(before.location) || before.location == Name::NOWHERE) {
            if before.location == before.unit && before.byte == 0 {
                return Ok(());
            }
            let kind = if location.is_some() { LossKind::Overwritten } else { LossKind::Stale };
            return Err(self.refute(claim, kind, write.site));
        }
        self.claims.insert(before);
        Ok(())
    }

    /// A masked write runs without the lanes of `claim`. Returns whether the claim must also hold for
    /// the lanes that do run it.
    fn pass_while_waiting(&mut self, claim: Claim, write: &Write, hits: [bool; 2], in_place: bool) -> Checked<bool> {
        let [location, unit] = hits;
        if self.code.names.lanes(claim.unit) != Lanes::Packed {
            if !(unit && !write.partial && matches!(claim.audience, Audience::Seen(_))) {
                self.claims.insert(claim);
            }
            return Ok(false);
        }
        // Nothing says which bytes of a packed register a write spares, or whether it heeds the mask at
        // all. It is safe only as a write of the waiting lanes' own value, in place and from the right source.
        let changes_bytes = write.location.is_some_and(|side| {
            side.source != Source::Undefined
                && (side.source, write.source_byte) != (Source::From(side.first), write.byte)
        });
        match (changes_bytes && !in_place, unit, location) {
            (true, true, _) => return Err(self.refute(claim, LossKind::Stale, write.site)),
            (true, false, true) => self.lose(claim, LossKind::Overwritten, write.site)?,
            _ => _ = self.claims.insert(claim),
        }
        Ok(unit)
    }

    /// What is wrong if an edit brings the unit of `claim` from `source`.
    fn detour(&self, claim: Claim, source: Name) -> Option<LossKind> {
        let Meaning::Unit { value, offset, freedom, .. } = self.code.names.meaning(claim.unit) else { return None };
        let home = || self.code.homes[value.index()].map(|home| home.plus(offset));
        match self.code.names.meaning(source) {
            _ if freedom == Freedom::Free => None,
            Meaning::Constant(_) => None,
            Meaning::Slot(_) => Some(LossKind::Spilled),
            _ => (!claim.is_for_copy && home() == Some(claim.location)).then_some(LossKind::Displaced),
        }
    }

    pub fn clobber(&mut self, registers: &RegSet, whole_wave: bool, site: Site) -> Checked {
        self.claims.drain(&mut self.taken);
        while let Some(claim) = self.taken.pop() {
            let names = &self.code.names;
            let is_clobbered = |name| match names.meaning(name) {
                Meaning::Register(reg) | Meaning::Fixed(reg) | Meaning::Slot(Slot::Hosted { host: reg, .. }) => {
                    registers.contains(reg)
                }
                _ => false,
            };
            // A callee keeps the lanes of private registers that were off when it was called.
            let is_spared =
                claim.audience != Audience::Active && !whole_wave && names.lanes(claim.unit) == Lanes::Private;
            if !is_spared && is_clobbered(claim.unit) {
                continue;
            }
            if !is_spared && is_clobbered(claim.location) {
                self.lose(claim, LossKind::Clobbered, site)?;
            } else {
                self.claims.insert(claim);
            }
        }
        Ok(())
    }

    /// Adds the claim that the unit of `claim` is undefined, as it must be after this loss.
    pub fn lose(&mut self, claim: Claim, kind: LossKind, site: Site) -> Checked {
        if self.code.names.is_constant(claim.unit) {
            return Err(self.refute(claim, kind, site));
        }
        let history = History { loss: self.losses.len() as u32, ..claim.history };
        self.losses.push(Loss { kind, site, location: claim.location });
        self.claims.insert(Claim { location: Name::NOWHERE, byte: 0, history, ..claim });
        Ok(())
    }

    #[inline]
    pub fn is_whole_wave(&self, location: Name) -> bool {
        matches!(self.code.names.meaning(location), Meaning::Register(reg) if self.code.whole_wave.contains(reg))
    }

    /// The error for a claim that is false. If its unit was lost on the way, that is the cause.
    #[cold]
    pub fn refute(&self, claim: Claim, kind: LossKind, site: Site) -> CheckError {
        let names = &self.code.names;
        let here = Loss { kind, site, location: claim.location };
        let loss = if claim.location == Name::NOWHERE { self.losses[claim.history.loss as usize] } else { here };
        let (step, offset) = claim.history.read;
        let Step::Read(read) = self.code.steps[step as usize] else { unreachable!("only a read makes a claim") };
        let [location, unit, lost] =
            [read.location.plus(offset), read.unit.plus(offset), loss.location].map(|name| names.text(name));
        let waited = claim.history.wait.map(|(wait, park)| self.paths.waits[wait as usize].parks[park as usize].1);
        let is_masked = waited.is_some() || claim.audience != Audience::Active;
        let (fault, message) = match loss.kind {
            LossKind::NotLiveIn => {
                (Fault::LiveIn, format!("{unit} comes to {location} through a register that is not live"))
            }
            LossKind::Spilled => (Fault::Spilled, format!("{unit} must stay in registers")),
            LossKind::Displaced => (Fault::Pin, format!("{unit} must stay in one place")),
            _ if is_masked => {
                (Fault::WrongMask, format!("{location} does not hold {unit} in lanes that were switched off"))
            }
            _ => (Fault::WrongValue, format!("{location} does not hold {unit}")),
        };
        let part = match loss.kind {
            LossKind::Overwritten => format!("{lost} is overwritten here"),
            LossKind::Clobbered => format!("this call clobbers {lost}"),
            LossKind::Stale => format!("the value is written here, but is then taken from {lost}"),
            LossKind::NeverSet => format!("nothing has put the value in {lost} since the start of this block"),
            LossKind::NotLiveIn => format!("{lost} is missing from the live-in registers"),
            LossKind::Spilled => "it is reloaded here".into(),
            LossKind::Displaced => "it is moved back here".into(),
        };
        let mut error = CheckError::new(fault, read.site, message);
        error.causes.push((loss.site, part));
        if let (Fault::WrongMask, Some(site)) = (fault, waited) {
            error.causes.push((site, "those lanes stop running here".into()));
        }
        error
    }
}

/// If a write reaches a name: its source, and the name's offset in it.
type Reached = Option<(Source, u16)>;

#[inline]
fn offset_in(side: Option<Side>, name: Name, len: u16) -> Reached {
    let side = side?;
    let offset = name.0.wrapping_sub(side.first.0);
    (offset < len.into()).then_some((side.source, offset as u16))
}

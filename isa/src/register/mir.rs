//! How MIR spells a physical register.

use std::fmt;

use super::assembly::write_number;
use super::types::{Bank, Half, PhysReg};

const NUMBERED: [(&str, Bank); 4] =
    [("vgpr", Bank::Vgpr), ("sgpr", Bank::Sgpr), ("agpr", Bank::Agpr), ("ttmp", Bank::Ttmp)];

/// A name comes before those that it starts with.
const NAMED: &[(&str, PhysReg)] = &[
    ("exec_lo", PhysReg::new(Bank::Exec, 0, 1)),
    ("exec_hi", PhysReg::new(Bank::Exec, 1, 1)),
    ("exec", PhysReg::new(Bank::Exec, 0, 2)),
    ("mode", PhysReg::new(Bank::Mode, 0, 1)),
    ("scc", PhysReg::new(Bank::Scc, 0, 1)),
    ("vcc_lo", PhysReg::new(Bank::Vcc, 0, 1)),
    ("vcc_hi", PhysReg::new(Bank::Vcc, 1, 1)),
    ("vcc", PhysReg::new(Bank::Vcc, 0, 2)),
    ("m0", PhysReg::new(Bank::M0, 0, 1)),
    ("noreg", PhysReg::new(Bank::NoReg, 0, 1)),
    ("sgpr_null64", PhysReg::new(Bank::Null, 0, 2)),
    ("sgpr_null128", PhysReg::new(Bank::Null, 0, 4)),
    ("sgpr_null256", PhysReg::new(Bank::Null, 0, 8)),
    ("sgpr_null", PhysReg::new(Bank::Null, 0, 1)),
    ("flat_scr_lo", PhysReg::new(Bank::FlatScratch, 0, 1)),
    ("flat_scr_hi", PhysReg::new(Bank::FlatScratch, 1, 1)),
    ("flat_scr", PhysReg::new(Bank::FlatScratch, 0, 2)),
    ("xnack_mask_lo", PhysReg::new(Bank::XnackMask, 0, 1)),
    ("xnack_mask_hi", PhysReg::new(Bank::XnackMask, 1, 1)),
    ("xnack_mask", PhysReg::new(Bank::XnackMask, 0, 2)),
    ("src_flat_scratch_base_lo", PhysReg::new(Bank::FlatScratchBase, 0, 1)),
    ("src_flat_scratch_base_hi", PhysReg::new(Bank::FlatScratchBase, 1, 1)),
    ("src_flat_scratch_base", PhysReg::new(Bank::FlatScratchBase, 0, 2)),
    ("src_shared_base_lo", PhysReg::new(Bank::SharedBase, 0, 1)),
    ("src_shared_base", PhysReg::new(Bank::SharedBase, 0, 2)),
    ("src_shared_limit_lo", PhysReg::new(Bank::SharedLimit, 0, 1)),
    ("src_shared_limit", PhysReg::new(Bank::SharedLimit, 0, 2)),
    ("src_private_base_lo", PhysReg::new(Bank::PrivateBase, 0, 1)),
    ("src_private_base", PhysReg::new(Bank::PrivateBase, 0, 2)),
    ("src_private_limit_lo", PhysReg::new(Bank::PrivateLimit, 0, 1)),
    ("src_private_limit", PhysReg::new(Bank::PrivateLimit, 0, 2)),
    ("src_pops_exiting_wave_id", PhysReg::new(Bank::PopsExitingWaveId, 0, 1)),
    ("src_vccz", PhysReg::new(Bank::Vccz, 0, 1)),
    ("src_execz", PhysReg::new(Bank::Execz, 0, 1)),
    ("src_scc", PhysReg::new(Bank::SrcScc, 0, 1)),
    ("lds_direct", PhysReg::new(Bank::LdsDirect, 0, 1)),
    ("asynccnt", PhysReg::new(Bank::AsyncCount, 0, 1)),
    ("tensorcnt", PhysReg::new(Bank::TensorCount, 0, 1)),
    ("private_rsrc_reg", PhysReg::new(Bank::PrivateResource, 0, 4)),
    ("sp_reg", PhysReg::new(Bank::StackPointer, 0, 1)),
    ("fp_reg", PhysReg::new(Bank::FramePointer, 0, 1)),
];

impl PhysReg {
    /// Reads MIR's name, with or without its `$`. Gives `None` for an unknown name, and for a tuple whose
    /// members are not consecutive.
    pub fn parse(name: &str) -> Option<Self> {
        let name = name.strip_prefix('$').unwrap_or(name).as_bytes();
        Self::parse_start(name).filter(|&(_, length)| length == name.len()).map(|(register, _)| register)
    }

    /// Reads as much of MIR's name, without its `$`, as makes a register, and says how long that is.
    #[inline]
    pub fn parse_start(name: &[u8]) -> Option<(Self, usize)> {
        let Some((bank, first, mut length)) = numbered(name) else {
            let found = NAMED.iter().find(|(spelling, _)| {
                name.first() == spelling.as_bytes().first() && name.starts_with(spelling.as_bytes())
            });
            return found.map(|&(spelling, register)| (register, spelling.len()));
        };
        let mut register = Self::new(bank, first, 1);
        while let Some([b'_', rest @ ..]) = name.get(length..) {
            match (numbered(rest), rest) {
                (Some((same, next, more)), _)
                    if (same, next) == (bank, first + u16::from(register.count)) && register.count < 32 =>
                {
                    register.count += 1;
                    length += 1 + more;
                }
                (_, [b'l', b'o', b'1', b'6', ..]) if register.count == 1 => {
                    return Some((Self { half: Some(Half::Low), ..register }, length + 5));
                }
                (_, [b'h', b'i', b'1', b'6', ..]) if register.count == 1 => {
                    return Some((Self { half: Some(Half::High), ..register }, length + 5));
                }
                _ => break,
            }
        }
        Some((register, length))
    }

    /// Whether MIR's `name`, without its `$`, starts like a member of a numbered bank.
    pub fn is_numbered(name: &str) -> bool {
        name.as_bytes().get(4).is_some_and(u8::is_ascii_digit) && NUMBERED.iter().any(|(p, _)| name.starts_with(p))
    }
}

/// The bank and the number at the start of `name`, and their length.
#[inline(always)]
fn numbered(name: &[u8]) -> Option<(Bank, u16, usize)> {
    let (prefix, digits) = name.split_first_chunk::<4>()?;
    let (_, bank) = NUMBERED.into_iter().find(|(spelling, _)| spelling.as_bytes() == prefix)?;
    let (mut number, mut length) = (0, 0);
    while let (Some(digit @ b'0'..=b'9'), ..4) = (digits.get(length), length) {
        number = number * 10 + u16::from(digit - b'0');
        length += 1;
    }
    (length > 0 && number < 1024).then_some((bank, number, 4 + length))
}

/// MIR's spelling, with the `$`. A register of [`Bank::Other`] needs its holder to be named.
impl fmt::Display for PhysReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = Self { half: None, ..*self };
        if let Some((prefix, _)) = NUMBERED.iter().find(|(_, bank)| *bank == self.bank) {
            for member in 0..u16::from(self.count) {
                f.write_str(if member == 0 { "$" } else { "_" })?;
                f.write_str(prefix)?;
                write_number(f, self.first.wrapping_add(member))?;
            }
        } else if let Some((name, _)) = NAMED.iter().find(|(_, register)| *register == whole) {
            f.write_str("$")?;
            f.write_str(name)?;
        } else {
            write!(f, "$unnamed{}", self.first)?;
        }
        match self.half {
            Some(Half::Low) => f.write_str("_lo16"),
            Some(Half::High) => f.write_str("_hi16"),
            None => Ok(()),
        }
    }
}

//! The kernels that have been declared, and what the instructions need of them.

use gpu_isa::Bank;
use hashbrown::HashMap;

use super::symbols::Place;
use super::terms::{Expression, SymbolId};

/// What a kernel's descriptor must provide for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Resource {
    Sgprs,
    Vgprs,
    Agprs,
    LdsBytes,
}

/// An instruction that needs `amount` of a resource.
pub(super) struct Need {
    pub place: Place,
    pub line: u32,
    pub resource: Resource,
    pub amount: u32,
}

pub(super) struct Kernel {
    pub name: String,
    pub line: u32,
    pub code: SymbolId,
    pub descriptor: SymbolId,
    /// Each directive with its line and its value. `llc` prints values that use later symbols.
    pub directives: Vec<(u32, String, Expression)>,
}

#[derive(Default)]
pub(super) struct Kernels {
    pub list: Vec<Kernel>,
    /// Each instruction that needs more of something than those since the last label.
    pub needs: Vec<Need>,
    pub most_since_label: [u32; 3],
    /// Each LDS symbol, with its size and its alignment.
    pub lds: Vec<(SymbolId, u64, u64)>,
    /// Where each LDS symbol ends, once they are laid out.
    pub lds_ends: HashMap<SymbolId, u32>,
}

impl Kernels {
    pub fn pass_label(&mut self) {
        self.most_since_label = [0; 3];
    }

    /// Notes that the instruction at `place` names the registers of `bank` below `end`.
    #[inline]
    pub fn note_registers(&mut self, place: Place, line: u32, bank: Bank, end: u32) {
        let resource = match bank {
            Bank::Sgpr => Resource::Sgprs,
            Bank::Vgpr => Resource::Vgprs,
            Bank::Agpr => Resource::Agprs,
            _ => return,
        };
        if end > self.most_since_label[resource as usize] {
            self.most_since_label[resource as usize] = end;
            self.needs.push(Need { place, line, resource, amount: end });
        }
    }
}

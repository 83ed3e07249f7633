//! Registers and scratch memory beyond what a kernel's descriptor grants, as findings of `check`.

use std::collections::HashMap;

use gpu_amdgpu::object::{Descriptor, Grant};
use gpu_formats::asm::ScratchExcess;
use gpu_isa::{Bank, PhysReg};
use gpu_targets::Target;

use super::sites::Sites;
use crate::files::{FindingKind, HazardFinding, Site};

/// The functions of a file that call or are called. A kernel's descriptor must provide for all that it calls.
#[derive(Default)]
pub(super) struct CallGraph {
    members: Vec<Member>,
}

struct Member {
    name: Option<String>,
    role: Role,
    callees: Vec<u64>,
    /// Its highest VGPR, AGPR and SGPR.
    highest: [Option<(PhysReg, Site)>; 3],
}

enum Role {
    Kernel(Descriptor),
    /// A function that others call, with the number by which they know it.
    Callee(u64),
}

impl CallGraph {
    /// Adds a function. For a kernel, returns what its own instructions use beyond its descriptor.
    pub fn add(&mut self, sites: Sites<'_>) -> Vec<HazardFinding> {
        let function = sites.function;
        let (highest, callees) = (function.highest_registers(), function.callees());
        let mut findings = Vec::from_iter(function.scratch_excess().map(|excess| beyond_scratch(sites, excess)));
        if let Some(descriptor) = function.register_grants() {
            let beyond = |register: PhysReg| {
                let message = shortfall(function.target(), descriptor, register, highest[1].is_some())?;
                Some(sites.finding(
                    FindingKind::PastDescriptor,
                    function.first_naming(register)?,
                    format!("{message} the kernel"),
                ))
            };
            findings.extend(highest.into_iter().flatten().filter_map(beyond));
        }
        let role = match function.register_grants() {
            Some(descriptor) if !callees.is_empty() => Role::Kernel(*descriptor),
            None if function.is_callee() => Role::Callee(function.identity()),
            _ => return findings,
        };
        let highest = highest.map(|each| Some((each?, sites.at(function.first_naming(each?)?))));
        self.members.push(Member { name: function.name().map(str::to_owned), role, callees, highest });
        findings
    }

    pub fn append(&mut self, mut other: Self) {
        self.members.append(&mut other.members);
    }

    /// What the functions that each kernel calls use beyond its descriptor.
    pub fn findings(&self, target: &Target) -> Vec<HazardFinding> {
        let members = &self.members;
        let place = |at: usize| if let Role::Callee(identity) = members[at].role { Some((identity, at)) } else { None };
        let places: HashMap<_, _> = (0..members.len()).filter_map(place).collect();
        let mut callers = vec![Vec::new(); members.len()];
        for (at, member) in members.iter().enumerate() {
            member.callees.iter().filter_map(|callee| places.get(callee)).for_each(|&callee| callers[callee].push(at));
        }
        let highest_users = [0, 1, 2].map(|file| self.highest_users(file, &callers));
        let mut findings = Vec::new();
        for (at, kernel) in members.iter().enumerate() {
            let Role::Kernel(descriptor) = &kernel.role else { continue };
            let has_agprs = highest_users[1][at].is_some();
            for (file, highest_users) in highest_users.iter().enumerate() {
                let Some(callee) = highest_users[at].filter(|&callee| callee != at).map(|at| &members[at]) else {
                    continue;
                };
                let Some((register, site)) = &callee.highest[file] else { continue };
                findings.extend(shortfall(target, descriptor, *register, has_agprs).map(|message| {
                    let message =
                        format!("{message} the calling kernel `{}`", kernel.name.as_deref().unwrap_or_default());
                    HazardFinding::error(FindingKind::PastDescriptor, message, callee.name.as_deref(), site.clone())
                }));
            }
        }
        findings
    }

    /// For each member, the one with the highest register of `file` among itself and all that it calls.
    fn highest_users(&self, file: usize, callers: &[Vec<usize>]) -> Vec<Option<usize>> {
        let highest = |at: usize| Some((self.members[at].highest[file].as_ref()?.0.first, at));
        let mut order: Vec<_> = (0..self.members.len()).filter_map(highest).collect();
        order.sort_unstable();
        let mut highest_users = vec![None; self.members.len()];
        for (_, user) in order.into_iter().rev() {
            let mut stack = vec![user];
            while let Some(at) = stack.pop() {
                if highest_users[at].is_none() {
                    highest_users[at] = Some(user);
                    stack.extend(&callers[at]);
                }
            }
        }
        highest_users
    }
}

/// The start of a message, which the kernel ends, if `descriptor` does not grant `register`.
fn shortfall(target: &Target, descriptor: &Descriptor, register: PhysReg, has_agprs: bool) -> Option<String> {
    let Grant { registers, directive } = descriptor.grant(target, register.bank, has_agprs)?;
    let file = match register.bank {
        Bank::Vgpr => "VGPRs",
        Bank::Agpr => "AGPRs",
        _ => "SGPRs",
    };
    (register.first >= registers).then(|| {
        format!("{} lies beyond the {registers} {file} that the descriptor (`{directive}`) grants", register.assembly())
    })
}

fn beyond_scratch(sites: Sites<'_>, ScratchExcess { inst, offset, granted }: ScratchExcess) -> HazardFinding {
    let access = offset.map_or_else(|| "this access".to_owned(), |offset| format!("this access at offset {offset}"));
    let message = format!(
        "{access} reaches beyond the {granted} bytes of scratch memory that the descriptor \
         (`.amdhsa_private_segment_fixed_size`) grants the kernel"
    );
    sites.finding(FindingKind::PastDescriptor, inst, message)
}

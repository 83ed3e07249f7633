//! Finds where each branch, jump and call leads.
//!
//! A jump through a register is followed only in the forms that LLVM emits: a return through `s[30:31]`,
//! an `s_getpc` to which a constant is added, for a long branch or a tail call, and a tail call to an address that is
//! absolute or loaded from the global offset table.

use gpu_isa::{Bank, PhysReg, op};
use gpu_targets::waits::Operation;
use hashbrown::HashMap;

use super::Obstacle;
use super::lines::{integer, split_word};
use super::listing::{Listing, number};

/// Where the calling convention keeps the return address.
pub(super) const RETURN_ADDRESS: PhysReg = PhysReg::new(Bank::Sgpr, 30, 2);

/// The edges that are not fall-throughs.
#[derive(Debug, Default)]
pub(super) struct Jumps {
    /// From a statement to a statement, in the order of the text. The end of the file is a statement too.
    pub edges: Vec<(usize, usize)>,
}

enum Destination {
    Statement(usize),
    Function,
}

/// Also gives each jump the opcode that says what it is for.
pub(super) fn resolve(listing: &mut Listing<'_>) -> Jumps {
    let mut labels: HashMap<&str, Vec<usize>> = HashMap::new();
    for label in &listing.labels {
        labels.entry(label.name).or_default().push(label.statement);
    }
    let mut jumps = Jumps::default();
    for at in 0..listing.statements.len() {
        let resolver = Resolver { listing, labels: &labels };
        match listing.statements[at].operation() {
            Operation::Branch | Operation::BranchOnVccz => match resolver.branch(at) {
                Some(to) => jumps.edges.push((at, to)),
                None => {
                    listing.reinterpret(at, op::S_SETPC_B64);
                    listing.statements[at].obstacle = Some(Obstacle::UnknownLabel);
                }
            },
            Operation::Call if listing.result(at) != Some(RETURN_ADDRESS) => {
                listing.statements[at].obstruct(Obstacle::UnconventionalCall);
            }
            Operation::IndirectJump => match resolver.computed(at) {
                Some(Destination::Statement(to)) => {
                    jumps.edges.push((at, to));
                    listing.reinterpret(at, op::S_BRANCH);
                }
                Some(Destination::Function) => listing.reinterpret(at, op::SI_TCRETURN),
                None => {}
            },
            _ => {}
        }
    }
    jumps
}

struct Resolver<'a, 't> {
    listing: &'a Listing<'t>,
    labels: &'a HashMap<&'t str, Vec<usize>>,
}

impl Resolver<'_, '_> {
    /// The statement that `name` stands for in statement `at`. `1b` and `1f` are the nearest `1:` each way.
    fn label(&self, name: &str, at: usize) -> Option<usize> {
        if let Some((number, way)) = name.split_at_checked(name.len().checked_sub(1)?)
            && number.parse::<u32>().is_ok()
        {
            let places = self.labels.get(number)?;
            let after = places.partition_point(|&place| place <= at);
            return match way {
                "b" => places[..after].last().copied(),
                "f" => places.get(after).copied(),
                _ => None,
            };
        }
        match self.labels.get(name.trim_matches('"'))?[..] {
            [only] if integer(name).is_none() => Some(only),
            _ => None,
        }
    }

    /// The statement `distance` bytes after the end of statement `at`, in a disassembly.
    fn at_distance(&self, at: usize, distance: i64) -> Option<usize> {
        let addresses = &self.listing.addresses;
        let from = addresses.get(at).filter(|from| from.end > from.start)?;
        let goal = from.end.checked_add_signed(distance)?;
        let found = addresses.partition_point(|each| (each.section, each.start) < (from.section, goal));
        let is_inside_another =
            addresses[..found].last().is_none_or(|before| before.section != from.section || before.end > goal);
        let next = addresses.get(found).filter(|next| next.section == from.section)?;
        (next.start == goal || !is_inside_another).then_some(found)
    }

    fn branch(&self, at: usize) -> Option<usize> {
        let labelled = self.listing.symbolic_operand(at).and_then(|name| self.label(name, at));
        labelled.or_else(|| self.at_distance(at, 4 * i64::from(self.listing.addresses.get(at)?.immediate)))
    }

    fn computed(&self, at: usize) -> Option<Destination> {
        let listing = self.listing;
        let has_relocation = |at, kind| listing.symbolic_operand(at).is_some_and(|operand| operand.contains(kind));
        // The statement whose end the distance counts from, and the one whose last operand is that distance.
        let (origin, add) = match listing.statements[at].opcode()? {
            op::S_ADD_PC_I64 => (at, at),
            op::S_SETPC_B64 => {
                let address = listing.source(at)?;
                let written = self.last_write(at, address)?;
                match listing.statements[written].opcode()? {
                    op::S_ADD_U32 | op::S_ADD_U64 if listing.source(written)?.first == address.first => {}
                    op::S_MOV_B32 | op::S_MOV_B64 if has_relocation(written, "@abs") => {
                        return Some(Destination::Function);
                    }
                    _ if listing.statements[written].operation() == Operation::ScalarLoad => {
                        let entry = self.last_write(written, listing.source(written)?)?;
                        return has_relocation(entry, "@gotpcrel").then_some(Destination::Function);
                    }
                    _ => return None,
                }
                let origin = self.last_write(written, address)?;
                (listing.statements[origin].opcode() == Some(op::S_GETPC_B64)).then_some((origin, written))?
            }
            _ => return None,
        };
        let to = if let Some(distance) = number(listing.operands_of(add).last()?) {
            // Before linking, the distance to another function is 0.
            self.at_distance(origin, Some((distance as i32).into()).filter(|&distance| distance != 0)?)?
        } else if has_relocation(add, "@rel") {
            return Some(Destination::Function);
        } else {
            let distance = listing.symbolic_operand(add)?.trim_start_matches("lit64(").trim_start_matches("lit(");
            let (label, rest) = split_word(distance.trim_start_matches('('));
            let base = self.label(split_word(rest.trim_ascii_start().strip_prefix('-')?.trim_ascii_start()).0, at)?;
            self.label(label, at).filter(|_| base == origin + 1)?
        };
        let here = self.listing.labels.partition_point(|label| label.statement < to);
        let mut names = self.listing.labels[here..].iter().take_while(|label| label.statement == to);
        Some(if names.any(|label| self.listing.functions.contains(label.name)) {
            Destination::Function
        } else {
            Destination::Statement(to)
        })
    }

    /// The statement before `at`, with no branch between, that last wrote the low half of the address in `pair`.
    fn last_write(&self, at: usize, pair: PhysReg) -> Option<usize> {
        let mut before = (0..at).rev().take_while(|&each| !self.listing.statements[each].ends_block);
        before.find(|&each| {
            self.listing.result(each).is_some_and(|written| written.overlaps(PhysReg { count: 1, ..pair }))
        })
    }
}

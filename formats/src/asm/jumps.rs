//! Finds where each branch, jump and call leads.
//!
//! A jump through a register is followed only in the forms that LLVM emits: a return through `s[30:31]`,
//! an `s_getpc` to which a constant is added, for a long branch or a tail call, and a tail call to an address that is
//! absolute or loaded from the global offset table.

use gpu_targets::waits::Operation;
use gpu_waitcnt::{Access, Registers};
use hashbrown::HashMap;

use super::Obstacle;
use super::instruction::Detail;
use super::lines::{integer, split_word};
use super::listing::Listing;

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

/// Also settles the operation of each jump and call.
pub(super) fn resolve(listing: &mut Listing<'_>) -> Jumps {
    let mut labels: HashMap<&str, Vec<usize>> = HashMap::new();
    for label in &listing.labels {
        labels.entry(label.name).or_default().push(label.statement);
    }
    let mut jumps = Jumps::default();
    for at in 0..listing.statements.len() {
        let resolver = Resolver { listing, labels: &labels };
        let statement = &listing.statements[at];
        let (operation, obstacle) = match (statement.operation, statement.detail) {
            (Operation::Branch | Operation::BranchOnVccz, _) => match resolver.branch(at) {
                Some(to) => {
                    jumps.edges.push((at, to));
                    continue;
                }
                None => (Operation::IndirectJump, Some(Obstacle::UnknownLabel)),
            },
            (Operation::Call, _) if resolver.register(at, Access::Write) != Registers::sgprs(30, 2) => {
                (Operation::Unknown, Some(Obstacle::UnconventionalCall))
            }
            (_, Detail::AbsoluteJump | Detail::RelativeJump) => match resolver.computed(at) {
                Some(Destination::Statement(to)) => {
                    jumps.edges.push((at, to));
                    (Operation::Branch, None)
                }
                Some(Destination::Function) => (Operation::TailCall, None),
                None => continue,
            },
            _ => continue,
        };
        let statement = &mut listing.statements[at];
        (statement.operation, statement.obstacle) = (operation, obstacle);
    }
    jumps
}

/// The first register that statement `at` names with this access.
pub(super) fn register(listing: &Listing<'_>, at: usize, access: Access) -> Option<Registers> {
    let operands = listing.fields_of(&listing.statements[at]).iter().filter_map(|field| field.operand);
    operands.filter(|each| each.access == access).map(|each| each.registers).find(|&each| each != Registers::SCC)
}

struct Resolver<'a, 't> {
    listing: &'a Listing<'t>,
    labels: &'a HashMap<&'t str, Vec<usize>>,
}

impl Resolver<'_, '_> {
    fn register(&self, at: usize, access: Access) -> Option<Registers> {
        register(self.listing, at, access)
    }

    fn operands(&self, at: usize) -> String {
        self.listing.operand_text(&self.listing.statements[at])
    }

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
        self.label(&self.operands(at), at)
            .or_else(|| self.at_distance(at, 4 * i64::from(self.listing.addresses.get(at)?.immediate)))
    }

    fn computed(&self, at: usize) -> Option<Destination> {
        let (origin, offset) = if self.listing.statements[at].detail == Detail::RelativeJump {
            (at, self.operands(at))
        } else {
            let address = Registers::unit(self.register(at, Access::Read)?.units().start)?;
            let written = self.last_write(at, address)?;
            if self.operands(written).contains("@abs") {
                return Some(Destination::Function);
            }
            if self.listing.statements[written].operation == Operation::ScalarLoad {
                let entry = Registers::unit(self.register(written, Access::Read)?.units().start)?;
                let is_in_table = self.operands(self.last_write(written, entry)?).contains("@gotpcrel");
                return is_in_table.then_some(Destination::Function);
            }
            let add = Some(written).filter(|&add| self.listing.statements[add].detail == Detail::Add)?;
            let origin =
                self.last_write(add, address).filter(|&each| self.listing.statements[each].detail == Detail::GetPc)?;
            self.register(add, Access::Read).filter(|source| source.overlaps(address))?;
            (origin, self.operands(add).splitn(3, ',').nth(2)?.to_owned())
        };
        let offset = offset.trim_ascii().trim_start_matches("lit64").trim_start_matches("lit").trim_matches(['(', ')']);
        let to = if let Some(distance) = integer(offset) {
            // Before linking, the distance to another function is 0.
            self.at_distance(origin, Some((distance as i32).into()).filter(|&distance| distance != 0)?)?
        } else if offset.contains("@rel") {
            return Some(Destination::Function);
        } else {
            let (label, rest) = split_word(offset);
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

    /// The statement before `at`, with no branch between, that last wrote `register`.
    fn last_write(&self, at: usize, register: Registers) -> Option<usize> {
        let before = (0..at).rev().take_while(|&each| !self.listing.statements[each].ends_block());
        before
            .into_iter()
            .find(|&each| self.register(each, Access::Write).is_some_and(|written| written.overlaps(register)))
    }
}

//! The scheduler's own copy of a function, which its phases edit.
//!
//! Each value is cut into *atoms* wherever one of its operands starts or ends, so an operand is a whole number of atoms.
//! Liveness and dependences on atoms are then as exact as on single registers, while a tuple that is only ever used
//! whole costs no more than one register does.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use gpu_flow::{Block, EntityRef, Inst};

use crate::function::{Access, Bank, Error, Function, InstInfo, Operand, Role, Timing, Value, ValueInfo};

/// A run of registers of one value that every operand either covers or misses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Atom(u32);
entity_impl!(Atom, "atom");

/// An instruction, a copy of one, or the entry or the exit of a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node(u32);
entity_impl!(Node, "node");

/// The first atoms stand for the kinds of memory. A load reads them, and a store reads and writes them.
const MEMORY_ATOMS: usize = 8;

/// An amount of registers: halves of vector registers, and whole scalar ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub vector: i32,
    pub scalar: i32,
}

impl Size {
    /// Both banks on one scale. A scalar register counts for little, since it spills into one lane of a vector register.
    pub fn weight(self) -> i32 {
        8 * self.vector + self.scalar
    }

    pub fn max(self, other: Self) -> Self {
        Self { vector: self.vector.max(other.vector), scalar: self.scalar.max(other.scalar) }
    }
}

impl std::ops::AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        (self.vector, self.scalar) = (self.vector + other.vector, self.scalar + other.scalar);
    }
}

impl std::ops::SubAssign for Size {
    fn sub_assign(&mut self, other: Self) {
        (self.vector, self.scalar) = (self.vector - other.vector, self.scalar - other.scalar);
    }
}

#[derive(Clone, Copy)]
pub struct AtomData {
    pub value: Value,
    pub bank: Bank,
    vector: u8,
    scalar: u8,
}

impl AtomData {
    #[inline]
    pub fn size(self) -> Size {
        Size { vector: self.vector.into(), scalar: self.scalar.into() }
    }
}

impl Atom {
    pub fn is_memory(self) -> bool {
        self.index() < MEMORY_ATOMS
    }
}

#[derive(Clone, Copy)]
pub struct ValueData {
    first_atom: u32,
    num_atoms: u32,
    /// The value of the input that this is, or is a copy of.
    pub origin: Value,
}

/// All that one node does with one atom.
#[derive(Clone, Copy)]
pub struct Ref {
    pub atom: Atom,
    /// The atom's bank, which is kept here too since nearly every walk asks for it.
    pub bank: Bank,
    pub reads: bool,
    pub writes: bool,
    /// The write only says that the atom holds nothing, since the node [begins](Access::Begin) another part of its value.
    pub declares: bool,
}

#[derive(Clone, Copy)]
pub struct NodeData {
    /// The instruction that it is or repeats. The entry and the exit of a block have none.
    pub inst: Option<Inst>,
    pub info: InstInfo,
    pub is_copy: bool,
    /// It is a member of one of the author's groups, and keeps its order with the others.
    pub is_grouped: bool,
    /// It reads some of a copy that several loads write. It follows them all, since a copy is whole before it is read.
    pub reads_part_of_copy: bool,
    first_ref: u32,
    end_ref: u32,
}

#[derive(Clone, Default)]
pub struct Program {
    pub orders_dead_writes: bool,
    pub values: PrimaryMap<Value, ValueData>,
    pub atoms: PrimaryMap<Atom, AtomData>,
    pub nodes: PrimaryMap<Node, NodeData>,
    refs: Vec<Ref>,
    /// The nodes of each block in their present order, from its entry to its exit.
    pub blocks: Vec<Vec<Node>>,
    /// Whether each block differs from the input's.
    pub is_changed: Vec<bool>,
    /// The debug instructions, which are no nodes, each with the node that it follows.
    pub debug: Vec<(Node, Inst)>,
    pub parks: Vec<Option<Block>>,
}

impl Program {
    pub fn import(function: &impl Function) -> Result<Self, Error> {
        let mut program = Self {
            orders_dead_writes: function.orders_dead_writes(),
            is_changed: vec![false; function.num_blocks()],
            ..Self::default()
        };
        program.nodes.reserve(function.num_insts() + 2 * function.num_blocks());
        program.blocks.reserve(function.num_blocks());
        program.parks.reserve(function.num_blocks());
        let mut reader = Reader {
            operands: Vec::with_capacity(4 * function.num_insts()),
            values: vec![Met::never(); function.num_values()],
        };
        for block in function.blocks() {
            let order = reader.read_block(function, block, &mut program)?;
            program.blocks.push(order);
            program.parks.push(function.parks_at(block));
        }
        program.cut_values(&reader.values);
        program.resolve_operands(&reader);
        Ok(program)
    }

    #[inline]
    pub fn refs(&self, node: Node) -> &[Ref] {
        &self.refs[self.ref_range(node)]
    }

    pub fn refs_mut(&mut self, node: Node) -> &mut [Ref] {
        let range = self.ref_range(node);
        &mut self.refs[range]
    }

    #[inline]
    fn ref_range(&self, node: Node) -> Range<usize> {
        self.nodes[node].first_ref as usize..self.nodes[node].end_ref as usize
    }

    #[inline]
    pub fn role(&self, node: Node) -> Role {
        self.nodes[node].info.role
    }

    #[inline]
    pub fn value_of(&self, atom: Atom) -> Value {
        self.atoms[atom].value
    }

    pub fn atoms_of(&self, value: Value) -> impl Iterator<Item = Atom> + use<> {
        let ValueData { first_atom, num_atoms, .. } = self.values[value];
        (first_atom..first_atom + num_atoms).map(Atom)
    }

    /// Whether `value` is one that rematerialisation has added.
    pub fn is_new(&self, value: Value) -> bool {
        self.values[value].origin != value
    }

    /// Adds a value with the same atoms as `value`.
    pub fn add_value_like(&mut self, value: Value) -> Value {
        let new = self.values.push(ValueData { first_atom: self.atoms.len() as u32, ..self.values[value] });
        for atom in self.atoms_of(value) {
            self.atoms.push(AtomData { value: new, ..self.atoms[atom] });
        }
        new
    }

    /// The atom of `other` that corresponds to `atom`. Both values have the same origin.
    pub fn counterpart(&self, atom: Atom, other: Value) -> Atom {
        Atom(atom.0 - self.values[self.value_of(atom)].first_atom + self.values[other].first_atom)
    }

    /// Adds a copy of `node` with `refs`, which is in no block yet.
    pub fn add_copy(&mut self, node: Node, refs: &[Ref]) -> Node {
        let first_ref = self.refs.len() as u32;
        self.refs.extend_from_slice(refs);
        self.nodes.push(NodeData { is_copy: true, first_ref, end_ref: self.refs.len() as u32, ..self.nodes[node] })
    }

    /// Makes the atoms.
    fn cut_values(&mut self, values: &[Met]) {
        let memory = Value::new(values.len());
        self.atoms.reserve(MEMORY_ATOMS + 2 * values.len());
        for _ in 0..MEMORY_ATOMS {
            self.atoms.push(AtomData { value: memory, bank: Bank::Fixed, vector: 0, scalar: 0 });
        }
        self.values.reserve(values.len() + 1);
        for met in values {
            let (first_atom, value) = (self.atoms.len() as u32, self.values.next_key());
            let ValueInfo { bank, registers, is_half } = met.info;
            // A fixed register that nothing writes, such as the rounding mode, orders nothing. It gets no atom.
            let mut rest = if bank == Bank::Fixed && met.last_writer.is_none() { 0 } else { met.cuts };
            while rest != 0 {
                let start = rest.trailing_zeros() as u8;
                rest &= rest - 1;
                let len = (rest.trailing_zeros() as u8).min(registers) - start;
                let vector = if bank == Bank::Vector { 2 * len - u8::from(is_half) } else { 0 };
                self.atoms.push(AtomData { value, bank, vector, scalar: if bank == Bank::Scalar { len } else { 0 } });
            }
            self.values.push(ValueData { first_atom, num_atoms: self.atoms.len() as u32 - first_atom, origin: value });
        }
        self.values.push(ValueData { first_atom: 0, num_atoms: MEMORY_ATOMS as u32, origin: memory });
    }

    /// Turns each node's range of operands into a range of references, one for each atom that it touches.
    fn resolve_operands(&mut self, Reader { operands, values }: &Reader) {
        let mut latest = vec![u32::MAX; self.atoms.len()];
        let refs = &mut self.refs;
        refs.reserve(operands.len() + operands.len() / 4);
        for node in self.nodes.values_mut() {
            let first_ref = refs.len() as u32;
            let mut touch = |atom: u32, bank: Bank, reads: bool, writes: bool, declares: bool| {
                let at = &mut latest[atom as usize];
                if let Some(known) = refs.get_mut(*at as usize).filter(|_| *at >= first_ref) {
                    known.declares = (known.declares || !known.writes) && (declares || !writes);
                    (known.reads, known.writes) = (known.reads | reads, known.writes | writes);
                } else {
                    *at = refs.len() as u32;
                    refs.push(Ref { atom: Atom(atom), bank, reads, writes, declares });
                }
            };
            for &Operand { value, first, len, access } in &operands[node.first_ref as usize..node.end_ref as usize] {
                let ValueData { first_atom, num_atoms, .. } = self.values[value];
                let met = &values[value.index()];
                match num_atoms {
                    0 => {}
                    1 => touch(first_atom, met.info.bank, access.reads(), access.writes(), false),
                    _ => {
                        let atoms_below = |end: u8| (met.cuts & (u64::MAX >> (64 - end))).count_ones();
                        let named = atoms_below(first + 1) - 1..atoms_below(first + len);
                        for index in if access == Access::Begin { 0..num_atoms } else { named.clone() } {
                            let declares = !named.contains(&index);
                            touch(first_atom + index, met.info.bank, access.reads(), access.writes(), declares);
                        }
                    }
                }
            }
            let mut spaces = node.info.loads.0 | node.info.stores.0;
            while spaces != 0 {
                let space = spaces.trailing_zeros();
                touch(space, Bank::Fixed, true, node.info.stores.0 >> space & 1 == 1, false);
                spaces &= spaces - 1;
            }
            (node.first_ref, node.end_ref) = (first_ref, refs.len() as u32);
        }
    }
}

/// The first half of the import, which reads the trait and finds where the values must be cut.
struct Reader {
    operands: Vec<Operand>,
    values: Vec<Met>,
}

/// What the operands so far have shown of one value.
#[derive(Clone, Copy)]
struct Met {
    /// A bit for each register at which an atom starts.
    cuts: u64,
    last_writer: PackedOption<Node>,
    info: ValueInfo,
}

impl Met {
    /// No operand fits a value of no registers, so the first one leads to the trait.
    fn never() -> Self {
        Self { cuts: 0, last_writer: None.into(), info: ValueInfo::new(Bank::Fixed, 0) }
    }
}

impl Reader {
    fn read_block(
        &mut self,
        function: &impl Function,
        block: Block,
        program: &mut Program,
    ) -> Result<Vec<Node>, Error> {
        let timing = Timing { issue: 0, matrix: 0, latency: 0 };
        let edge = InstInfo { role: Role::Boundary, timing, ..InstInfo::default() };
        let mut order = Vec::with_capacity(function.block_insts(block).len() + 2);
        let mut boundary = self.read_node(function, (block, None), edge, function.block_params(block), program)?;
        order.push(boundary);
        for inst in function.block_insts(block).iter() {
            let info = function.info(inst);
            if info.role == Role::Debug {
                let values = function.operands(inst).filter_map(|it| self.values.get(it.value.index()));
                let writers = values.map(|met| met.last_writer.expand().unwrap_or(boundary));
                program.debug.push((writers.max().unwrap_or(order[order.len() - 1]).max(boundary), inst));
                continue;
            }
            let node = self.read_node(function, (block, Some(inst)), info, function.operands(inst), program)?;
            order.push(node);
            if info.role.is_boundary() {
                boundary = node;
            }
        }
        order.push(self.read_node(function, (block, None), edge, function.branch_args(block), program)?);
        Ok(order)
    }

    #[inline]
    fn read_node(
        &mut self,
        function: &impl Function,
        (block, inst): (Block, Option<Inst>),
        info: InstInfo,
        operands: impl Iterator<Item = Operand>,
        program: &mut Program,
    ) -> Result<Node, Error> {
        let first_ref = self.operands.len() as u32;
        for operand in operands {
            let met = match self.values.get_mut(operand.value.index()) {
                Some(met) if operand.lies_within(met.info.registers) => met,
                _ => {
                    let info = operand.validate(function, block, inst)?;
                    let met = &mut self.values[operand.value.index()];
                    met.info = info;
                    met
                }
            };
            let end = operand.first + operand.len;
            met.cuts |= 1 | 1 << operand.first | if end < met.info.registers { 1 << end } else { 0 };
            if operand.access.writes() {
                met.last_writer = program.nodes.next_key().into();
            }
            self.operands.push(operand);
        }
        Ok(program.nodes.push(NodeData {
            inst,
            info,
            is_copy: false,
            is_grouped: false,
            reads_part_of_copy: false,
            first_ref,
            end_ref: self.operands.len() as u32,
        }))
    }
}

//! Reads one instruction: `results = modifiers OPCODE operands, annotations :: memory operands`.

use gpu_flow::{Block, EntityRef};

use super::instruction::{Source, SourceId, State};
use super::text::{byte_set, item_length, leading_number, starts_with};
use super::{
    Class, Function, Instruction, MemoryOperand, Opcode, Operand, OperandFlags, OperandKind, ParseError, PhysReg, Span,
    StackSlot, SubReg, VirtReg, VirtualRegister,
};

/// Marks a named register's index until the numbered ones have been counted.
pub(super) const NAMED: u32 = 1 << 31;

/// The characters of a name: letters, digits and `_`.
static IS_NAME: [bool; 256] = byte_set(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

/// A cursor on one line of a function's body.
pub(super) struct LineReader<'f, 'a> {
    pub function: &'f mut Function<'a>,
    /// What is known of the named virtual registers.
    pub named: &'f mut Vec<VirtualRegister>,
    /// Numbered virtual registers stay below this.
    pub register_limit: usize,
    /// The file up to the end of the line.
    pub text: &'a str,
    pub at: usize,
}

impl<'a> LineReader<'_, 'a> {
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        ParseError::at(self.text, self.at, message)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    #[inline(always)]
    fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[inline(always)]
    pub fn skip_blanks(&mut self) {
        self.at += usize::from(self.peek() == b' ');
        if matches!(self.peek(), b' ' | b'\t' | b'\r' | b'/') {
            self.skip_more_blanks();
        }
    }

    fn skip_more_blanks(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'/' if self.rest().starts_with("/*") => {
                    self.at = self.rest().find("*/").map_or(self.text.len(), |end| self.at + end + 2);
                }
                _ => return,
            }
        }
    }

    /// Takes `byte` and the blanks after it, if it is next.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.at += 1;
            self.skip_blanks();
        }
        found
    }

    #[inline]
    pub fn at_line_end(&self) -> bool {
        matches!(self.peek(), b'\n' | b';')
    }

    #[inline]
    fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        let bytes = &self.text.as_bytes()[start..];
        self.at += bytes.iter().position(|&byte| !accept(byte)).unwrap_or(bytes.len());
        &self.text[start..self.at]
    }

    #[inline]
    pub fn name(&mut self) -> &'a str {
        self.take_while(|byte| IS_NAME[usize::from(byte)])
    }

    #[inline]
    fn word(&mut self) -> &'a str {
        self.take_while(|byte| IS_NAME[usize::from(byte)] || byte == b'-')
    }

    /// Takes an item of a list as it is.
    pub fn item(&mut self) -> Span {
        let start = self.at;
        self.at += self.rest()[..item_length(self.rest())].trim_ascii_end().len();
        Span::new(start, self.at)
    }

    /// Reads the instruction at the cursor and appends it to the function.
    pub fn instruction(&mut self, line: u32, mut state: State) -> Result<Instruction, ParseError> {
        let mut source = Source { line, text: Span::new(self.at, self.at), ..Source::default() };
        let (first_operand, first_memory) = (self.function.operands.len(), self.function.memory.len());
        self.results()?;
        let opcode = self.opcode(&mut source)?;
        self.operands(&mut source)?;
        if self.rest().starts_with("::") {
            self.memory_operands(&mut source)?;
        }
        state.set(State::OPENS_BUNDLE, self.eat(b'{'));
        if !self.at_line_end() {
            return Err(self.error(format!("unexpected `{}` in an instruction", self.rest().trim_ascii_end())));
        }
        let counts = (
            u16::try_from(self.function.operands.len() - first_operand).ok().filter(|&count| count < 1 << 15),
            u8::try_from(self.function.memory.len() - first_memory),
        );
        let (Some(num_operands), Ok(num_memory)) = counts else {
            return Err(self.error("an instruction may have 32,767 operands and 255 memory operands at most"));
        };
        self.function.sources.push(source);
        let instruction = Instruction {
            opcode,
            first_operand: first_operand as u32,
            first_memory: first_memory as u32,
            source: SourceId::new(self.function.sources.len() - 1).into(),
            comment: None.into(),
            num_operands,
            num_memory,
            state,
        };
        self.function.instructions.push(instruction);
        Ok(instruction)
    }

    fn results(&mut self) -> Result<(), ParseError> {
        let mut flags = self.flags();
        if flags.is_empty() && !matches!(self.peek(), b'$' | b'%') {
            return Ok(());
        }
        loop {
            let result = self.register(flags | OperandFlags::DEF)?;
            self.function.operands.push(result);
            self.skip_blanks();
            if self.eat(b'=') {
                return Ok(());
            }
            if !self.eat(b',') {
                return Err(self.error("expected `=` after an instruction's results"));
            }
            flags = self.flags();
        }
    }

    fn opcode(&mut self, source: &mut Source) -> Result<Opcode, ParseError> {
        let start = self.at;
        while self.peek().is_ascii_lowercase() {
            self.word();
            self.skip_blanks();
        }
        source.modifiers = Span::new(start, self.at);
        if !self.peek().is_ascii_uppercase() {
            let found = self.text[start..].split_ascii_whitespace().next().unwrap_or_default();
            return Err(self.error(format!("expected an opcode in capitals, such as `S_NOP`, but found `{found}`")));
        }
        let name = self.name();
        Ok(self.function.intern_opcode(name))
    }

    fn operands(&mut self, source: &mut Source) -> Result<(), ParseError> {
        source.text.end = self.at as u32;
        self.skip_blanks();
        if matches!(self.peek(), b'\n' | b';' | b':' | b'{') {
            return Ok(());
        }
        loop {
            let flags = self.flags();
            if flags.is_empty() && self.at_annotation() {
                let item = self.item();
                let start = if source.annotations.is_empty() { item.start } else { source.annotations.start };
                source.annotations = Span { start, end: item.end };
            } else {
                let operand = if flags.is_empty() { self.plain_operand()? } else { self.register(flags)? };
                self.function.operands.push(operand);
            }
            let end = self.at;
            self.skip_blanks();
            if !self.eat(b',') {
                source.text.end = end as u32;
                return Ok(());
            }
        }
    }

    #[inline]
    fn at_annotation(&self) -> bool {
        const ANNOTATIONS: [&str; 8] = [
            "debug-instr-number ",
            "mmra ",
            "pcsections ",
            "pre-instr-symbol ",
            "post-instr-symbol ",
            "heap-alloc-marker ",
            "cfi-type ",
            "deactivation-symbol ",
        ];
        self.peek().is_ascii_lowercase()
            && (self.bytes().starts_with(b"debug-location ")
                || ANNOTATIONS.iter().any(|word| starts_with(self.bytes(), word)))
    }

    fn memory_operands(&mut self, source: &mut Source) -> Result<(), ParseError> {
        self.at += 2;
        self.skip_blanks();
        loop {
            let memory = MemoryOperand::parse(self.text, self.at)
                .ok_or_else(|| self.error("expected a memory operand, such as `(load (s32), addrspace 1)`"))?;
            self.function.memory.push(memory);
            source.text.end = memory.text.end;
            self.at = memory.text.end as usize;
            self.skip_blanks();
            if !self.eat(b',') {
                return Ok(());
            }
        }
    }

    /// Takes the words before a register.
    #[inline(always)]
    fn flags(&mut self) -> OperandFlags {
        let mut flags = OperandFlags::empty();
        loop {
            let flag = match self.peek() {
                b'r' if self.eat_word("renamable") => OperandFlags::RENAMABLE,
                b'k' if self.eat_word("killed") => OperandFlags::KILLED,
                b'i' if self.eat_word("implicit") => OperandFlags::IMPLICIT,
                b'i' if self.eat_word("implicit-def") => OperandFlags::IMPLICIT | OperandFlags::DEF,
                b'i' if self.eat_word("internal") => OperandFlags::INTERNAL,
                b'd' if self.eat_word("dead") => OperandFlags::DEAD,
                b'd' if self.eat_word("def") => OperandFlags::DEF,
                b'd' if self.eat_word("debug-use") => OperandFlags::DEBUG,
                b'u' if self.eat_word("undef") => OperandFlags::UNDEF,
                b'e' if self.eat_word("early-clobber") => OperandFlags::EARLY_CLOBBER,
                _ => return flags,
            };
            flags |= flag;
        }
    }

    /// Takes `word` and the blanks after it, if they are next.
    #[inline(always)]
    fn eat_word(&mut self, word: &str) -> bool {
        let found = matches!(self.bytes().strip_prefix(word.as_bytes()), Some([b' ' | b'\t', ..]));
        if found {
            self.at += word.len();
            self.skip_blanks();
        }
        found
    }

    #[inline(always)]
    fn plain_operand(&mut self) -> Result<Operand, ParseError> {
        let kind = match self.peek() {
            b'$' => return self.register(OperandFlags::empty()),
            b'0'..=b'9' | b'-' => self.number(),
            b'%' => match self.object() {
                Some(kind) => kind,
                None => return self.register(OperandFlags::empty()),
            },
            _ => {
                let span = self.item();
                match &self.text[span.range()] {
                    "" => return Err(self.error("expected an operand")),
                    "_" => OperandKind::Physical(PhysReg::NO_REG),
                    text if text.starts_with("csr_") || text.starts_with("CustomRegMask") => {
                        OperandKind::RegisterMask(span)
                    }
                    text if text.starts_with("amdgpu_all") => OperandKind::RegisterMask(span),
                    _ => OperandKind::Text(span),
                }
            }
        };
        Ok(Operand::new(kind))
    }

    #[inline]
    fn number(&mut self) -> OperandKind {
        if let [digit @ b'0'..=b'9', b',', ..] = self.bytes() {
            self.at += 1;
            return OperandKind::Immediate((digit - b'0').into());
        }
        let start = self.at;
        let text = self.take_while(|byte| IS_NAME[usize::from(byte)] || matches!(byte, b'-' | b'+' | b'.'));
        let value = text.parse::<i64>().or_else(|_| text.parse::<u64>().map(u64::cast_signed));
        value.map_or(OperandKind::Text(Span::new(start, self.at)), |value| Operand::constant(value).kind)
    }

    /// Takes what starts with `%` and is no register.
    #[inline]
    fn object(&mut self) -> Option<OperandKind> {
        const OTHERS: [&str; 6] = ["%subreg.", "%fixed-stack.", "%const.", "%jump-table.", "%ir.", "%ir-block."];
        let rest = self.rest();
        if rest.as_bytes().get(1).is_some_and(u8::is_ascii_digit) {
            return None;
        }
        let id = |prefix| rest.strip_prefix(prefix).and_then(leading_number).map(|(id, _)| id.min(u32::MAX - 1));
        if let Some(number) = id("%bb.") {
            self.item();
            return Some(OperandKind::Block(Block::from_u32(number)));
        }
        if let Some(id) = id("%stack.") {
            self.item();
            return Some(OperandKind::Stack(StackSlot::from_u32(id)));
        }
        OTHERS.iter().any(|prefix| rest.starts_with(prefix)).then(|| OperandKind::Text(self.item()))
    }

    #[inline(always)]
    fn register(&mut self, flags: OperandFlags) -> Result<Operand, ParseError> {
        let kind = match self.peek() {
            b'%' => self.virtual_operand()?,
            _ => OperandKind::Physical(self.physical_register()?),
        };
        let tied_def = if self.at_parenthesis() { self.type_or_tie()? } else { None };
        Ok(Operand { kind, flags, tied_def })
    }

    #[inline(always)]
    fn at_parenthesis(&self) -> bool {
        matches!(self.bytes(), [b'(', ..] | [b' ', b'(', ..])
    }

    /// Takes a register's type and its `(tied-def N)`, and returns `N`.
    #[cold]
    fn type_or_tie(&mut self) -> Result<Option<u8>, ParseError> {
        let mut tied_def = None;
        while self.at_parenthesis() {
            let (inside, _) = self.rest().split_once(')').ok_or_else(|| self.error("expected `)`"))?;
            if let Some((_, index)) = inside.split_once("tied-def") {
                tied_def = Some(index.trim_ascii().parse().map_err(|_| self.error("bad `tied-def`"))?);
            }
            self.at += inside.len() + 1;
        }
        Ok(tied_def)
    }

    #[inline(always)]
    pub fn physical_register(&mut self) -> Result<PhysReg, ParseError> {
        if let [b'$', name @ ..] = self.bytes()
            && let Some((register, length)) = PhysReg::parse_start(name)
            && !name.get(length).is_some_and(|&next| IS_NAME[usize::from(next)])
        {
            self.at += 1 + length;
            return Ok(register);
        }
        self.other_register()
    }

    #[cold]
    fn other_register(&mut self) -> Result<PhysReg, ParseError> {
        let start = self.at;
        if self.peek() != b'$' {
            return Err(self.error("expected a register, such as `$vgpr0`"));
        }
        self.at += 1;
        let name = self.name();
        let is_misspelt = name.is_empty() || PhysReg::is_numbered(name) || name.bytes().any(|b| b.is_ascii_uppercase());
        if is_misspelt || self.function.other_registers.iter().len() > 1024 {
            return Err(self.error(format!("there is no register `${name}`")));
        }
        Ok(self.function.intern_register(&self.text[start..self.at]))
    }

    fn virtual_operand(&mut self) -> Result<OperandKind, ParseError> {
        self.at += 1;
        let name = self.word();
        let register = self.virtual_register(name)?;
        let mut part = None;
        if self.eat_mark(b'.') {
            let name = self.name();
            part = Some(SubReg::parse(name).ok_or_else(|| self.error(format!("unknown subregister `{name}`")))?);
        }
        if self.eat_mark(b':') {
            let class = self.name();
            self.set_class(register, class);
        }
        Ok(OperandKind::Virtual(register, part))
    }

    /// Takes the `.` before a subregister or the `:` before a class, with the blanks that may surround it.
    #[inline(always)]
    fn eat_mark(&mut self, mark: u8) -> bool {
        let start = self.at;
        self.skip_blanks();
        let found = !self.bytes().starts_with(b"::") && self.eat(mark);
        if !found {
            self.at = start;
        }
        found
    }

    /// The virtual register `%name`, which is added if it is new.
    pub fn virtual_register(&mut self, name: &'a str) -> Result<VirtReg, ParseError> {
        if !name.starts_with(|first: char| first.is_ascii_digit()) && !name.is_empty() {
            let index = self.function.virtual_names.intern(name);
            self.named.resize(self.named.len().max(index as usize + 1), VirtualRegister::default());
            return Ok(VirtReg::from_u32(NAMED | index));
        }
        let limit = self.register_limit;
        let number = name.parse::<usize>().ok().filter(|&number| number < limit);
        let number = number.ok_or_else(|| self.error(format!("`%{name}` is no virtual register below %{limit}")))?;
        if number >= self.function.virtual_registers.len() {
            self.function.virtual_registers.resize(number + 1, VirtualRegister::default());
        }
        Ok(VirtReg::new(number))
    }

    pub fn virtual_register_mut(&mut self, register: VirtReg) -> &mut VirtualRegister {
        match register.as_u32().checked_sub(NAMED) {
            Some(index) => &mut self.named[index as usize],
            None => &mut self.function.virtual_registers[register.index()],
        }
    }

    pub fn set_class(&mut self, register: VirtReg, class: &'a str) {
        if self.virtual_register_mut(register).class.is_none() {
            self.virtual_register_mut(register).class = Some(Class::from_u32(self.function.classes.intern(class)));
        }
    }
}

//! The line that defines or declares a function.

use super::globals::Symbol;
use super::scanner::{Scanner, Unreadable};
use super::types::{Type, Types};

/// What the first line of a function says.
#[derive(Clone, Debug)]
pub struct Signature<'a> {
    /// Its symbol.
    pub symbol: Symbol<'a>,
    parameters: &'a str,
}

/// A parameter of a function.
#[derive(Clone, Debug)]
pub struct Parameter<'a> {
    /// Its name as the IR spells it, unless it has only a number.
    pub name: Option<&'a str>,
    /// Its type.
    pub ty: Type,
    /// The type in its attribute `byref`.
    pub by_reference: Option<Type>,
    /// The number in its attribute `align`.
    pub align: Option<u64>,
    /// The names of its other attributes, such as `noalias`, without quotes.
    pub attributes: Vec<&'a str>,
}

impl<'a> Signature<'a> {
    /// Reads what follows `define` or `declare`.
    pub(super) fn read(mut scanner: Scanner<'a>, is_defined: bool) -> Result<Self, Unreadable> {
        let mut symbol = Symbol { is_defined, ..Symbol::default() };
        // A declaration has its metadata first.
        while scanner.eat("!") {
            scanner.word();
        }
        symbol.read_prefix(&mut scanner);
        let (_, named) = scanner.rest().split_once('@').ok_or_else(|| scanner.expected("the name of a function"))?;
        let mut scanner = Scanner::new(named);
        symbol.name = scanner.name()?;
        let parameters = scanner.group().ok_or_else(|| scanner.expected("parameters"))?;
        symbol.read_suffix(scanner)?;
        Ok(Self { symbol, parameters })
    }

    pub(super) fn parameters(&self, types: &Types<'a>) -> Result<Vec<Parameter<'a>>, Unreadable> {
        let (mut scanner, mut parameters) = (Scanner::new(self.parameters), Vec::new());
        while scanner.peek().is_some() {
            parameters.push(Parameter::read(types, &mut scanner)?);
        }
        Ok(parameters)
    }
}

impl<'a> Parameter<'a> {
    /// Takes a parameter, and the comma after it.
    fn read(types: &Types<'a>, scanner: &mut Scanner<'a>) -> Result<Self, Unreadable> {
        let ty = types.read(scanner)?;
        let mut parameter = Self { name: None, ty, by_reference: None, align: None, attributes: Vec::new() };
        while scanner.peek().is_some() && !scanner.eat(",") {
            if scanner.eat("%") {
                let is_numbered = scanner.peek().is_some_and(|first| first.is_ascii_digit());
                parameter.name = Some(scanner.name()?).filter(|_| !is_numbered);
                continue;
            }
            match (scanner.name()?, scanner.group()) {
                ("", _) => return Err(scanner.expected("an attribute of a parameter")),
                ("align", None) => parameter.align = Some(scanner.number()?),
                ("byref", Some(ty)) => parameter.by_reference = Some(types.read(&mut Scanner::new(ty))?),
                (attribute, _) => parameter.attributes.push(attribute),
            }
            if scanner.eat("=") {
                scanner.string()?;
            }
        }
        Ok(parameter)
    }

    /// Whether it has `attribute`.
    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.contains(&attribute)
    }
}

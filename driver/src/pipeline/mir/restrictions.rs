//! What `--pin` and `--no-spill` ask of the values of a MIR module.

use std::collections::HashMap;

use gpu_formats::mir::regalloc::{Facts, reg};
use gpu_formats::mir::{Function, Module, VirtReg};
use gpu_regalloc::function::Freedom;

use crate::files::{AllocationOptions, Error, Input, ValueName};

/// What is asked of one value.
#[derive(Clone, Copy)]
pub(super) struct Restriction {
    register: VirtReg,
    freedom: Freedom,
    /// How many registers a pin names.
    count: Option<u8>,
}

/// A pin names another number of registers than its value has.
#[derive(Debug, thiserror::Error)]
#[error("{value} takes {size} registers, but its pin names {count}")]
pub(super) struct PinSize {
    value: String,
    size: u8,
    count: u8,
}

/// The restrictions on each function of `module`.
pub(super) fn of_each_function(
    input: &Input,
    module: &Module<'_>,
    options: &AllocationOptions,
) -> Result<Vec<Vec<Restriction>>, Error> {
    let functions = module.functions();
    let mut restrictions = vec![Vec::new(); functions.len()];
    if options.pins.is_empty() && options.no_spill.is_empty() {
        return Ok(restrictions);
    }
    let by_name: HashMap<_, _> = functions.iter().enumerate().map(|(index, it)| (it.name(), index)).collect();
    let find = |name: &ValueName| {
        let fail = |problem: &str| input.error(format!("`{name}`: {problem}"));
        let index = match (&name.function, functions) {
            (Some(wanted), _) => *by_name.get(wanted.as_str()).ok_or_else(|| fail("there is no such function"))?,
            (None, [_]) => 0,
            (None, _) => return Err(fail(&format!("there are several functions; name one, as in FUNCTION:{name}"))),
        };
        let register = functions[index].find_virtual_register(&name.register);
        let register = register.filter(|&register| functions[index].virtual_register(register).class.is_some());
        Ok((index, register.ok_or_else(|| fail("there is no such register"))?))
    };
    let mut pinned = HashMap::new();
    for pin in &options.pins {
        let unusable = || input.error(format!("`{}`: {} cannot hold a value", pin.value, pin.registers));
        let first = reg(pin.registers).filter(|_| pin.registers.half.is_none()).ok_or_else(unusable)?;
        let (index, register) = find(&pin.value)?;
        if *pinned.entry((index, register)).or_insert(pin.registers) != pin.registers {
            return Err(input.error(format!("`{}` is pinned to two places", pin.value)));
        }
        restrictions[index].push(Restriction {
            register,
            freedom: Freedom::Pinned(first),
            count: Some(pin.registers.count),
        });
    }
    for name in &options.no_spill {
        let (index, register) = find(name)?;
        restrictions[index].push(Restriction { register, freedom: Freedom::NoSpill, count: None });
    }
    Ok(restrictions)
}

impl Restriction {
    /// Adds this to the `facts` of `function`.
    pub fn impose(self, function: &Function<'_>, facts: &mut Facts<'_>) -> Result<(), PinSize> {
        let size = facts.shape(function, self.register).map(|shape| shape.registers());
        // One register names the start of a longer value.
        if let Some((size, count)) = size.zip(self.count).filter(|&(size, count)| count != size && count != 1) {
            return Err(PinSize { value: function.virtual_register_name(self.register), size, count });
        }
        facts.restrict(self.register, self.freedom);
        Ok(())
    }
}

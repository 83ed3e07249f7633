//! What the floating-point instructions of random kernels compute in one lane.

use gpu_isa::NumberFormat;

const NEGATE: u64 = 1;
const ABSOLUTE: u64 = 2;
const OP_SEL: u64 = 4;
const OP_SEL_HI: u64 = 8;

/// The bits of a source, and its modifiers.
pub(super) type Source = (u64, u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    Half,
    Single,
    Double,
    Signed,
    Unsigned,
}

impl Element {
    fn named(suffix: &str) -> Option<Self> {
        let all = [Self::Half, Self::Single, Self::Double, Self::Signed, Self::Unsigned];
        ["f16", "f32", "f64", "i32", "u32"].iter().position(|&name| name == suffix).map(|index| all[index])
    }

    fn bits(self) -> u32 {
        match self {
            Self::Half => 16,
            Self::Double => 64,
            _ => 32,
        }
    }

    /// The number in the low element of `bits`, or in the one above it.
    pub fn read(self, bits: u64, is_high: bool) -> f64 {
        let bits = if is_high { bits.unbounded_shr(self.bits()) } else { bits };
        match self {
            Self::Half => {
                let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
                let magnitude = (fraction + if exponent > 0 { 1024.0 } else { 0.0 }) * 2f64.powi(exponent.max(1) - 25);
                if bits >> 15 & 1 == 1 { -magnitude } else { magnitude }
            }
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
            Self::Signed => (bits as i32).into(),
            Self::Unsigned => (bits as u32).into(),
        }
    }

    fn write(self, number: f64) -> u64 {
        const INFINITE_HALF: u64 = 0x7C00;
        match self {
            Self::Half => NumberFormat::F16.bits_of(number).map_or(INFINITE_HALF, |bits| bits as u64),
            Self::Single => (number as f32).to_bits().into(),
            Self::Double => number.to_bits(),
            Self::Signed => (number as i32).cast_unsigned().into(),
            Self::Unsigned => (number as u32).into(),
        }
    }
}

/// One operation, such as `pk_fma_f16` or `cvt_f32_u32`.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    function: fn([f64; 3]) -> f64,
    is_packed: bool,
    from: Element,
    to: Element,
}

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        let (stem, suffix) = name.rsplit_once('_')?;
        let (from, is_packed) = (Element::named(suffix)?, stem.starts_with("pk_"));
        if let Some(to) = stem.strip_prefix("cvt_") {
            return Some(Self { function: |[a, ..]| a, is_packed, from, to: Element::named(to)? });
        }
        let function: fn([f64; 3]) -> f64 = match stem.trim_start_matches("pk_") {
            _ if matches!(from, Element::Signed | Element::Unsigned) => return None,
            "add" => |[a, b, _]| a + b,
            "sub" => |[a, b, _]| a - b,
            "subrev" => |[a, b, _]| b - a,
            "mul" => |[a, b, _]| a * b,
            "max" | "max_num" => |[a, b, _]| a.max(b),
            "fma" | "fmac" | "fmaak" => |[a, b, c]| a * b + c,
            "fmamk" => |[a, b, c]| a * c + b,
            _ => return None,
        };
        Some(Self { function, is_packed, from, to: from })
    }

    /// If the result has 16 bits, whether the modifiers of the first source send it to the high half of its register.
    pub fn half_of_result(self, modifiers: u64) -> Option<bool> {
        (self.to == Element::Half && !self.is_packed).then_some(modifiers & OP_SEL_HI != 0)
    }

    pub fn apply(self, sources: [Source; 3], is_clamped: bool) -> u64 {
        let element = |selector: u64, negation: u64, absolute: u64| {
            let result = (self.function)(sources.map(|(bits, modifiers)| {
                let number = self.from.read(bits, modifiers & selector != 0);
                let number = if modifiers & absolute != 0 { number.abs() } else { number };
                if modifiers & negation != 0 { -number } else { number }
            }));
            self.to.write(if is_clamped { result.clamp(0.0, 1.0) } else { result })
        };
        // In a packed instruction, the bit that otherwise takes the absolute value negates the high element.
        match self.is_packed {
            true => element(OP_SEL, NEGATE, 0) | element(OP_SEL_HI, ABSOLUTE, 0).unbounded_shl(self.to.bits()),
            false => element(OP_SEL, NEGATE, ABSOLUTE),
        }
    }
}

//! One kernel's entry in the metadata.

use super::schema::{maps, verify_kernel};
use super::{Argument, KERNELS, Map, MetadataError, Value};

/// One entry of `amdhsa.kernels`. Each field has the name of its key.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KernelMetadata {
    /// The name by which a program asks for the kernel.
    pub name: String,
    /// The symbol of its descriptor.
    pub symbol: String,
    /// Its arguments, hidden ones included.
    pub args: Vec<Argument>,
    /// The bytes of the arguments.
    pub kernarg_segment_size: u32,
    /// Their alignment.
    pub kernarg_segment_align: u32,
    /// The bytes of LDS for each workgroup, without those that are added at launch.
    pub group_segment_fixed_size: u32,
    /// The bytes of scratch memory for each lane.
    pub private_segment_fixed_size: u32,
    /// The lanes in a wavefront.
    pub wavefront_size: u32,
    /// The SGPRs in use, those without a number included.
    pub sgpr_count: u32,
    /// The VGPRs in use. Where AGPRs follow the VGPRs, they are counted too.
    pub vgpr_count: u32,
    /// The AGPRs in use, on a target that has them.
    pub agpr_count: Option<u32>,
    /// The most work-items in a workgroup.
    pub max_flat_workgroup_size: u32,
    /// How many SGPRs the code stores in spill slots.
    pub sgpr_spill_count: Option<u32>,
    /// How many VGPRs the code stores in spill slots.
    pub vgpr_spill_count: Option<u32>,
    /// Its other keys, such as `.uses_dynamic_stack` and `.reqd_workgroup_size`.
    pub other: Map,
}

impl KernelMetadata {
    fn required_numbers(&mut self) -> [(&'static str, &mut u32); 8] {
        [
            (".kernarg_segment_size", &mut self.kernarg_segment_size),
            (".kernarg_segment_align", &mut self.kernarg_segment_align),
            (".group_segment_fixed_size", &mut self.group_segment_fixed_size),
            (".private_segment_fixed_size", &mut self.private_segment_fixed_size),
            (".wavefront_size", &mut self.wavefront_size),
            (".sgpr_count", &mut self.sgpr_count),
            (".vgpr_count", &mut self.vgpr_count),
            (".max_flat_workgroup_size", &mut self.max_flat_workgroup_size),
        ]
    }

    fn optional_numbers(&mut self) -> [(&'static str, &mut Option<u32>); 3] {
        [
            (".agpr_count", &mut self.agpr_count),
            (".sgpr_spill_count", &mut self.sgpr_spill_count),
            (".vgpr_spill_count", &mut self.vgpr_spill_count),
        ]
    }

    /// The entry as a tree.
    pub fn to_value(&self) -> Value {
        let mut map = self.other.clone();
        map.insert(".name".into(), self.name.clone().into());
        map.insert(".symbol".into(), self.symbol.clone().into());
        map.insert(".args".into(), Value::Array(self.args.iter().map(Argument::to_value).collect()));
        let mut numbers =
            Self { name: String::new(), symbol: String::new(), args: Vec::new(), other: Map::new(), ..*self };
        map.extend(numbers.required_numbers().map(|(key, number)| (key.into(), Value::from(*number))));
        let optional = numbers.optional_numbers().into_iter();
        map.extend(optional.filter_map(|(key, number)| Some((key.into(), Value::from((*number)?)))));
        Value::Map(map)
    }

    /// Reads every kernel of the whole `metadata`.
    pub fn all_of(metadata: &Map) -> Result<Vec<Self>, MetadataError> {
        let kernels = metadata.get(KERNELS).map_or(Some(&[][..]), Value::as_array).ok_or(MetadataError::Damaged)?;
        kernels.iter().map(|kernel| Self::from_map(kernel.as_map().ok_or(MetadataError::Damaged)?)).collect()
    }

    /// Reads an entry of `amdhsa.kernels`.
    pub fn from_map(map: &Map) -> Result<Self, MetadataError> {
        verify_kernel(map)?;
        let mut other: Map =
            map.iter().filter(|(key, _)| *key != ".args").map(|(k, v)| (k.clone(), v.clone())).collect();
        let mut text = |key| other.remove(key).as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
        let mut kernel = Self { name: text(".name"), symbol: text(".symbol"), ..Self::default() };
        let owner = format!("the kernel `{}`", kernel.name);
        let too_large = |key| MetadataError::Invalid { owner: owner.clone(), key, expected: "within 32 bits".into() };
        let mut number = |key| other.remove(key).map(|value| value.as_u32().ok_or_else(|| too_large(key))).transpose();
        for (key, field) in kernel.required_numbers() {
            *field = number(key)?.unwrap_or_default();
        }
        for (key, field) in kernel.optional_numbers() {
            *field = number(key)?;
        }
        let arguments = maps(map, ".args").map(Argument::from_map).collect::<Option<_>>();
        Ok(Self { args: arguments.ok_or_else(|| too_large(".args"))?, other, ..kernel })
    }
}

//! The GPU that a result belongs to.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A GPU as MIGraphX tells them apart: name with feature flags, gfx name, CU count and wavefront size.
/// All four must be equal for a hit. Cloning is cheap.
///
/// Older files say less about the device, so two wider ones exist to store their entries under:
/// [`Device::any`] and [`Device::any_features`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Device(Arc<Spelled>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Spelled {
    order: (String, u64),
    json: String,
    members: Members,
}

/// In canonical order. As in MIGraphX, unknown members are ignored and missing ones are empty or zero.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
struct Members {
    cu_count: u64,
    device_name: String,
    gfx_name: String,
    wavefront_size: u64,
}

static ANY: LazyLock<Device> = LazyLock::new(|| Device::new("*", 0, 0));

impl Device {
    /// The device that HIP describes with this `gcnArchName`, `multiProcessorCount` and `warpSize`.
    /// `Device::new("", 0, 0)` is MIGraphX's unknown device, which matches only itself.
    pub fn new(name: &str, cu_count: u64, wavefront_size: u64) -> Self {
        let gfx_name = name.split(':').next().unwrap_or(name).trim().to_owned();
        Self::from_members(Members { cu_count, device_name: name.to_owned(), gfx_name, wavefront_size })
    }

    fn from_members(members: Members) -> Self {
        let json = serde_json::to_string(&members).expect("strings and integers are JSON");
        Self(Arc::new(Spelled { order: (members.device_name.clone(), members.cu_count), json, members }))
    }

    /// `*`: its entries match every device.
    pub fn any() -> Self {
        ANY.clone()
    }

    /// This device with `*` for its feature flags, as in `gfx942:*/304/64`: its entries match whatever
    /// the flags are.
    pub fn any_features(&self) -> Self {
        Self::new(&format!("{}:*", self.gfx_name()), self.cu_count(), self.wavefront_size())
    }

    /// Reads a stored device in any spelling.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let members = serde_json::from_slice(json).and_then(|map| Members::deserialize(serde_json::Value::Object(map)));
        members.map(Self::from_members).map_err(|error| Error::Value(format!("not a device: {error}")))
    }

    /// The canonical text that MIGraphX stores.
    pub fn as_json(&self) -> &str {
        &self.0.json
    }

    /// The name with its feature flags.
    pub fn name(&self) -> &str {
        &self.0.members.device_name
    }

    /// The architecture: the name without feature flags.
    pub fn gfx_name(&self) -> &str {
        &self.0.members.gfx_name
    }

    /// The number of compute units.
    pub fn cu_count(&self) -> u64 {
        self.0.members.cu_count
    }

    /// Lanes in a wavefront.
    pub fn wavefront_size(&self) -> u64 {
        self.0.members.wavefront_size
    }

    /// The devices whose entries are hits for this one, the closest first.
    pub fn served_by(&self) -> [Device; 3] {
        [self.clone(), self.any_features(), Self::any()]
    }
}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_json().hash(state);
    }
}

/// `NAME/CUS/WAVE`, or `*`.
impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let device = match text.split('/').map(str::trim).collect::<Vec<_>>()[..] {
            ["*"] => Some(Self::any()),
            [name, cus, wave] => cus.parse().ok().zip(wave.parse().ok()).map(|(cus, wave)| Self::new(name, cus, wave)),
            _ => None,
        };
        device.ok_or_else(|| Error::Device(text.to_owned()))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == *ANY {
            return f.write_str("*");
        }
        write!(f, "{}/{}/{}", self.name(), self.cu_count(), self.wavefront_size())
    }
}

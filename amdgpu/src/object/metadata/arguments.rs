//! A kernel's arguments, and where each lies in the kernarg segment.

use std::borrow::Cow;

use super::{Map, Value};

/// The values of `.value_kind` for the arguments that a caller passes.
pub(super) const VISIBLE_KINDS: &[&str] =
    &["by_value", "global_buffer", "dynamic_shared_pointer", "sampler", "image", "pipe", "queue"];

/// One entry of a kernel's `.args`.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// Its name in the source.
    pub name: Option<String>,
    /// Where it starts in the kernarg segment.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// How the runtime fills it: `by_value`, `global_buffer`, the [name](Hidden::name) of a hidden argument, and so on.
    pub value_kind: Cow<'static, str>,
    /// For a pointer, where it points: `global`, `constant`, `local` and so on.
    pub address_space: Option<Cow<'static, str>>,
    /// Its other keys, such as `.type_name` and `.is_const`.
    pub other: Map,
}

impl Argument {
    fn new(value_kind: &'static str, size: u32) -> Self {
        Self { name: None, offset: 0, size, value_kind: value_kind.into(), address_space: None, other: Map::new() }
    }

    /// A pointer to global memory.
    pub fn global_buffer() -> Self {
        Self { address_space: Some("global".into()), ..Self::new("global_buffer", 8) }
    }

    /// A value of `size` bytes.
    pub fn by_value(size: u32) -> Self {
        Self::new("by_value", size)
    }

    /// An offset in LDS, at which the runtime allots as many bytes as the launch asks for, aligned to `align`.
    pub fn dynamic_shared_pointer(align: u32) -> Self {
        let other = Map::from([(".pointee_align".into(), align.into())]);
        Self { address_space: Some("local".into()), other, ..Self::new("dynamic_shared_pointer", 4) }
    }

    /// The same argument with a name.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub(super) fn to_value(&self) -> Value {
        let mut map = self.other.clone();
        map.insert(".offset".into(), self.offset.into());
        map.insert(".size".into(), self.size.into());
        map.insert(".value_kind".into(), Value::String(self.value_kind.clone()));
        map.extend(self.name.clone().map(|name| (".name".into(), name.into())));
        map.extend(self.address_space.clone().map(|space| (".address_space".into(), Value::String(space))));
        Value::Map(map)
    }

    /// Nothing if a required key is missing or too large.
    pub(super) fn from_map(map: &Map) -> Option<Self> {
        let mut other = map.clone();
        let mut text = |key| if let Some(Value::String(text)) = other.remove(key) { Some(text) } else { None };
        Some(Self {
            name: text(".name").map(Cow::into_owned),
            value_kind: text(".value_kind")?,
            address_space: text(".address_space"),
            offset: other.remove(".offset")?.as_u32()?,
            size: other.remove(".size")?.as_u32()?,
            other,
        })
    }
}

macro_rules! hidden {
    ($($(#[$doc:meta])* $variant:ident $name:literal $offset:literal $size:literal)*) => {
        /// An argument that the runtime adds after the caller's.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Hidden {
            $($(#[$doc])* $variant),*
        }

        /// Each hidden argument with its `.value_kind`, its offset among the hidden arguments and its size.
        const HIDDEN: &[(Hidden, &str, u32, u32)] = &[$((Hidden::$variant, $name, $offset, $size)),*];
    };
}

hidden! {
    /// The number of whole workgroups in X.
    BlockCountX "hidden_block_count_x" 0 4
    /// The same in Y.
    BlockCountY "hidden_block_count_y" 4 4
    /// The same in Z.
    BlockCountZ "hidden_block_count_z" 8 4
    /// The size of a whole workgroup in X.
    GroupSizeX "hidden_group_size_x" 12 2
    /// The same in Y.
    GroupSizeY "hidden_group_size_y" 14 2
    /// The same in Z.
    GroupSizeZ "hidden_group_size_z" 16 2
    /// The size of the partial workgroup at the end in X, or 0.
    RemainderX "hidden_remainder_x" 18 2
    /// The same in Y.
    RemainderY "hidden_remainder_y" 20 2
    /// The same in Z.
    RemainderZ "hidden_remainder_z" 22 2
    /// OpenCL's offset of the grid in X.
    GlobalOffsetX "hidden_global_offset_x" 40 8
    /// The same in Y.
    GlobalOffsetY "hidden_global_offset_y" 48 8
    /// The same in Z.
    GlobalOffsetZ "hidden_global_offset_z" 56 8
    /// The number of the grid's dimensions.
    GridDims "hidden_grid_dims" 64 2
    /// The buffer of `printf`.
    PrintfBuffer "hidden_printf_buffer" 72 8
    /// The buffer for calls to the host.
    HostcallBuffer "hidden_hostcall_buffer" 80 8
    /// The state for synchronising several grids.
    MultigridSyncArg "hidden_multigrid_sync_arg" 88 8
    /// The heap of `malloc`.
    HeapV1 "hidden_heap_v1" 96 8
    /// OpenCL's default queue on the device.
    DefaultQueue "hidden_default_queue" 104 8
    /// What links a kernel that the device enqueued to its parent.
    CompletionAction "hidden_completion_action" 112 8
    /// The bytes of LDS that were added at launch.
    DynamicLdsSize "hidden_dynamic_lds_size" 120 4
    /// The high half of the flat addresses of scratch memory.
    PrivateBase "hidden_private_base" 192 4
    /// The high half of the flat addresses of LDS.
    SharedBase "hidden_shared_base" 196 4
    /// The address of the queue.
    QueuePtr "hidden_queue_ptr" 200 8
}

impl Hidden {
    /// The bytes that the hidden arguments take, however few of them are listed.
    pub const BYTES: u32 = 256;

    /// Its `.value_kind`.
    pub fn name(self) -> &'static str {
        HIDDEN[self as usize].1
    }

    /// The hidden argument whose `.value_kind` is `name`.
    pub fn named(name: &str) -> Option<Self> {
        HIDDEN.iter().find(|row| row.1 == name).map(|row| row.0)
    }

    /// Its offset from the first hidden argument.
    pub fn offset(self) -> u32 {
        HIDDEN[self as usize].2
    }

    /// Its size in bytes.
    pub fn size(self) -> u32 {
        HIDDEN[self as usize].3
    }
}

/// Lays out a kernel's arguments. The hidden ones follow all others, whichever were asked for first.
///
/// ```
/// use gpu_amdgpu::object::{Argument, Arguments, Hidden};
///
/// let mut arguments = Arguments::default();
/// arguments.add_hidden(Hidden::GroupSizeX);
/// assert_eq!(arguments.push(Argument::by_value(4).named("n"), 4), 0);
/// assert_eq!(arguments.push(Argument::global_buffer(), 8), 8);
/// assert_eq!(arguments.hidden_offset(Hidden::GroupSizeX), 16 + 12);
/// assert_eq!(arguments.bytes(), 16 + 256);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments {
    visible: Vec<Argument>,
    end: u32,
    align: u32,
    /// A bit for each hidden argument that is listed.
    hidden: u32,
}

impl Arguments {
    /// Whether the arguments would still take at most 1 GiB with one more of `size` bytes. No runtime takes as much.
    pub fn has_room_for(&self, size: u64, align: u64) -> bool {
        size.saturating_add(align).saturating_add(self.end.into()) <= 1 << 30
    }

    /// Places `argument` after the others at a multiple of `align`, and returns its offset.
    ///
    /// # Panics
    ///
    /// It panics if the offsets pass 32 bits, which they do not while there is [room](Self::has_room_for).
    pub fn push(&mut self, argument: Argument, align: u32) -> u32 {
        let offset = self.end.checked_next_multiple_of(align.max(1)).expect("the arguments take less than 4 GiB");
        (self.end, self.align) = (offset.strict_add(argument.size), self.align.max(align));
        self.visible.push(Argument { offset, ..argument });
        offset
    }

    /// Asks the runtime for a hidden argument.
    pub fn add_hidden(&mut self, hidden: Hidden) {
        self.hidden |= 1 << hidden as u32;
    }

    /// The offset of a hidden argument. It is final once all other arguments are pushed.
    pub fn hidden_offset(&self, hidden: Hidden) -> u32 {
        self.end.next_multiple_of(8) + hidden.offset()
    }

    /// The size of the kernarg segment.
    pub fn bytes(&self) -> u32 {
        if self.hidden == 0 { self.end.next_multiple_of(4) } else { self.end.next_multiple_of(8) + Hidden::BYTES }
    }

    /// The alignment of the kernarg segment.
    pub fn align(&self) -> u32 {
        self.align.max(if self.hidden == 0 { 4 } else { 8 })
    }

    /// All arguments by rising offset.
    pub fn to_vec(&self) -> Vec<Argument> {
        let listed = HIDDEN.iter().filter(|row| self.hidden & 1 << row.0 as u32 != 0);
        let hidden = listed.map(|&(hidden, name, _, size)| Argument {
            offset: self.hidden_offset(hidden),
            ..Argument::new(name, size)
        });
        self.visible.iter().cloned().chain(hidden).collect()
    }
}

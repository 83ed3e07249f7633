//! The values that a wave finds in its registers when it starts.

use gpu_targets::Target;

use super::Descriptor;

/// A value that the hardware can put in a register before a kernel starts. Those in SGPRs come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The buffer descriptor of scratch memory. Only a target without architected scratch has it.
    PrivateSegmentBuffer,
    /// The address of the dispatch packet.
    DispatchPtr,
    /// The address of the queue.
    QueuePtr,
    /// The address of the arguments.
    KernargSegmentPtr,
    /// The 64-bit number of the dispatch.
    DispatchId,
    /// The base address for `flat_scratch`. Only a target without architected scratch has it.
    FlatScratchInit,
    /// The bytes of scratch memory for each lane.
    PrivateSegmentSize,
    /// The dwords of the arguments that [`Descriptor::user_sgpr_kernarg_preload_length`] asks for.
    PreloadedArguments,
    /// The workgroup's position in the grid.
    WorkgroupIdX,
    /// The same in Y.
    WorkgroupIdY,
    /// The same in Z.
    WorkgroupIdZ,
    /// Whether this is the workgroup's first wave, and how many waves the workgroup has.
    WorkgroupInfo,
    /// The wave's offset in scratch memory. Only a target without architected scratch has it.
    PrivateSegmentWaveOffset,
    /// The lane's position in its workgroup.
    WorkitemIdX,
    /// The same in Y.
    WorkitemIdY,
    /// The same in Z.
    WorkitemIdZ,
}

/// Where an [`Input`] arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputLocation {
    /// In whole SGPRs.
    Sgprs {
        /// The first one's number.
        first: u8,
        /// How many there are.
        count: u8,
    },
    /// In bits of a trap temporary. If the kernel is launched in clusters, they hold the id of the cluster.
    Ttmp {
        /// The register's number.
        number: u8,
        /// The lowest bit.
        shift: u8,
        /// The number of bits.
        width: u8,
    },
    /// In bits of a VGPR. The other bits are 0 unless another enabled input lies there.
    Vgpr {
        /// The register's number.
        number: u8,
        /// The lowest bit.
        shift: u8,
        /// The number of bits.
        width: u8,
    },
}

use Input::*;

const USER: [Input; 8] = [
    PrivateSegmentBuffer,
    DispatchPtr,
    QueuePtr,
    KernargSegmentPtr,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
    PreloadedArguments,
];

const SYSTEM: [Input; 5] = [WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ, WorkgroupInfo, PrivateSegmentWaveOffset];

impl Input {
    /// Whether `target` can supply it.
    pub fn exists_on(self, target: &Target) -> bool {
        target.amd().is_some_and(|amd| match self {
            PrivateSegmentBuffer | FlatScratchInit | PrivateSegmentWaveOffset => !amd.features.architected_scratch,
            PreloadedArguments => amd.dispatch().kernarg_preload,
            _ => true,
        })
    }
}

impl Descriptor {
    /// Asks for `input`, and returns whether `target` has it. This may move other inputs, so enable all of them before
    /// asking for any [`location`](Self::location). Preloading is enabled by its length instead.
    pub fn enable(&mut self, target: &Target, input: Input) -> bool {
        if !input.exists_on(target) {
            return false;
        }
        match input {
            PrivateSegmentBuffer => self.user_sgpr_private_segment_buffer = true,
            DispatchPtr => self.user_sgpr_dispatch_ptr = true,
            QueuePtr => self.user_sgpr_queue_ptr = true,
            KernargSegmentPtr => self.user_sgpr_kernarg_segment_ptr = true,
            DispatchId => self.user_sgpr_dispatch_id = true,
            FlatScratchInit => self.user_sgpr_flat_scratch_init = true,
            PrivateSegmentSize => self.user_sgpr_private_segment_size = true,
            WorkgroupIdX => self.system_sgpr_workgroup_id_x = true,
            WorkgroupIdY => self.system_sgpr_workgroup_id_y = true,
            WorkgroupIdZ => self.system_sgpr_workgroup_id_z = true,
            WorkgroupInfo => self.system_sgpr_workgroup_info = true,
            PrivateSegmentWaveOffset => self.enable_private_segment = true,
            WorkitemIdY => self.system_vgpr_workitem_id = self.system_vgpr_workitem_id.max(1),
            WorkitemIdZ => self.system_vgpr_workitem_id = 2,
            WorkitemIdX | PreloadedArguments => {}
        }
        true
    }

    /// Where `input` arrives, or nothing if it is not enabled.
    pub fn location(&self, target: &Target, input: Input) -> Option<InputLocation> {
        let dispatch = target.amd()?.dispatch();
        let count = self.dwords(input);
        if count == 0 || !input.exists_on(target) {
            return None;
        }
        let workitem = |dimension: u8| match dispatch.packed_workitem_ids {
            true => InputLocation::Vgpr { number: 0, shift: 10 * dimension, width: 10 },
            false => InputLocation::Vgpr { number: dimension, shift: 0, width: 32 },
        };
        Some(match (input, dispatch.architected_workgroup_ids) {
            (WorkitemIdX, _) => workitem(0),
            (WorkitemIdY, _) => workitem(1),
            (WorkitemIdZ, _) => workitem(2),
            (WorkgroupIdX, true) => InputLocation::Ttmp { number: 9, shift: 0, width: 32 },
            (WorkgroupIdY, true) => InputLocation::Ttmp { number: 7, shift: 0, width: 16 },
            (WorkgroupIdZ, true) => InputLocation::Ttmp { number: 7, shift: 16, width: 16 },
            _ => {
                let first = match USER.iter().position(|&user| user == input) {
                    Some(at) => USER[..at].iter().map(|&before| self.dwords(before)).sum(),
                    None => {
                        let before = self.system_sgprs(target).take_while(|&other| other != input);
                        self.user_sgprs(target).saturating_add(before.count() as u8)
                    }
                };
                InputLocation::Sgprs { first, count }
            }
        })
    }

    /// The number of user SGPRs. Unless `user_sgpr_count` says otherwise, these are the enabled ones, and padding where
    /// the processor needs 16 SGPRs to be initialised.
    pub fn user_sgprs(&self, target: &Target) -> u8 {
        self.user_sgpr_count.unwrap_or_else(|| {
            let is_padded = self.wavefront_size32 && target.amd().is_some_and(|amd| amd.initialises_16_sgprs);
            let least = if is_padded { 16 - self.system_sgprs(target).count() as u8 } else { 0 };
            u8::try_from(self.enabled_user_sgprs()).unwrap_or(u8::MAX).max(least)
        })
    }

    /// How many SGPRs and how many VGPRs the hardware initialises, from the first on.
    pub fn initialised_registers(&self, target: &Target) -> (u16, u16) {
        let is_packed = target.amd().is_some_and(|amd| amd.dispatch().packed_workitem_ids);
        let vgprs = if is_packed { 1 } else { 1 + u16::from(self.system_vgpr_workitem_id) };
        (u16::from(self.user_sgprs(target)) + self.system_sgprs(target).count() as u16, vgprs)
    }

    pub(super) fn enabled_user_sgprs(&self) -> u32 {
        USER.iter().map(|&input| u32::from(self.dwords(input))).sum()
    }

    /// The inputs that take one SGPR each after the user SGPRs.
    fn system_sgprs(&self, target: &Target) -> impl Iterator<Item = Input> {
        let is_architected = target.amd().is_some_and(|amd| amd.dispatch().architected_workgroup_ids);
        let candidates = SYSTEM.into_iter().skip(if is_architected { 3 } else { 0 });
        candidates.filter(move |&input| self.dwords(input) > 0 && input.exists_on(target))
    }

    /// The size of `input`, or 0 if it is not enabled.
    fn dwords(&self, input: Input) -> u8 {
        let (is_enabled, dwords) = match input {
            PrivateSegmentBuffer => (self.user_sgpr_private_segment_buffer, 4),
            DispatchPtr => (self.user_sgpr_dispatch_ptr, 2),
            QueuePtr => (self.user_sgpr_queue_ptr, 2),
            KernargSegmentPtr => (self.user_sgpr_kernarg_segment_ptr, 2),
            DispatchId => (self.user_sgpr_dispatch_id, 2),
            FlatScratchInit => (self.user_sgpr_flat_scratch_init, 2),
            PrivateSegmentSize => (self.user_sgpr_private_segment_size, 1),
            PreloadedArguments => (true, self.user_sgpr_kernarg_preload_length),
            WorkgroupIdX => (self.system_sgpr_workgroup_id_x, 1),
            WorkgroupIdY => (self.system_sgpr_workgroup_id_y, 1),
            WorkgroupIdZ => (self.system_sgpr_workgroup_id_z, 1),
            WorkgroupInfo => (self.system_sgpr_workgroup_info, 1),
            PrivateSegmentWaveOffset => (self.enable_private_segment, 1),
            WorkitemIdX => (true, 1),
            WorkitemIdY => (self.system_vgpr_workitem_id >= 1, 1),
            WorkitemIdZ => (self.system_vgpr_workitem_id >= 2, 1),
        };
        if is_enabled { dwords } else { 0 }
    }
}

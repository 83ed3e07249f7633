//! Behaviour of the hardware that no manual promises, and that a user may choose to rely on.

/// One thing to take for granted. [`Assumptions`] is a set of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// See [`Assumptions::cache_controls_keep_order`].
    CacheOrder,
    /// See [`Assumptions::control_drains_replays`].
    ControlDrains,
    /// See [`Assumptions::drains_precede_writes`].
    DrainFirst,
    /// See [`Assumptions::expert_pipelines_keep_order`].
    ExpertOrder,
    /// See [`Assumptions::depth_exports_keep_order`].
    ExportOrder,
    /// See [`Assumptions::finished_loads_free_stores`].
    FinishedLoads,
    /// See [`Assumptions::finished_stores_cannot_replay`].
    FinishedStores,
    /// See [`Assumptions::flat_halves_keep_order`].
    FlatOrder,
    /// See [`Assumptions::full_counters_stall`].
    FullCounter,
    /// See [`Assumptions::lds_writes_in_order`].
    LdsOrder,
    /// See [`Assumptions::loads_keep_order`].
    LoadOrder,
    /// See [`Assumptions::vccz_survives_branches`].
    Vccz,
}

impl Assumption {
    /// Every assumption.
    pub const ALL: [Assumption; 12] = {
        use Assumption::*;
        [
            CacheOrder,
            ControlDrains,
            DrainFirst,
            ExpertOrder,
            ExportOrder,
            FinishedLoads,
            FinishedStores,
            FlatOrder,
            FullCounter,
            LdsOrder,
            LoadOrder,
            Vccz,
        ]
    };

    /// Those that AMD's own compiler makes by default, in LLVM 22 or later. Finished code is judged by them.
    pub const MADE_BY_LLVM: [Assumption; 5] =
        [Self::CacheOrder, Self::ControlDrains, Self::ExportOrder, Self::FlatOrder, Self::LoadOrder];

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        self.words().0
    }

    /// What it takes for granted, as a clause.
    pub const fn claim(self) -> &'static str {
        self.words().1
    }

    const fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::CacheOrder => ("cache-order", "cache invalidations and write-backs complete in order with loads"),
            Self::ControlDrains => ("control-drains", "barriers, messages, s_getreg and s_setreg drain xcnt"),
            Self::DrainFirst => ("drain-first", "an instruction that drains xcnt does so before it writes"),
            Self::ExpertOrder => {
                ("expert-order", "in expert mode, each pipeline keeps its order while others are busy")
            }
            Self::ExportOrder => ("export-order", "on RDNA2 to RDNA3.5, depth exports keep order with colour exports"),
            Self::FinishedLoads => ("finished-loads", "a store is not replayed once a later load has finished"),
            Self::FinishedStores => ("finished-stores", "a store that has finished is not replayed"),
            Self::FlatOrder => ("flat-order", "on RDNA2, each half of a FLAT instruction keeps its counter's order"),
            Self::FullCounter => ("full-counter", "an instruction that would overflow any counter stalls"),
            Self::LdsOrder => ("lds-order", "LDS loads write their registers in order"),
            Self::LoadOrder => ("load-order", "on RDNA2 to RDNA3.5, loads and samples finish and write in order"),
            Self::Vccz => ("vccz", "vccz stays good from one block to the next"),
        }
    }
}

/// Behaviour that the manuals suggest and do not promise. Each saves waits; all are off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assumptions {
    /// Where one counter serves all vector memory, a cache invalidation or write-back ages older loads.
    pub cache_controls_keep_order: bool,
    /// Barriers, messages and accesses to hardware registers release every register that is held for replay.
    pub control_drains_replays: bool,
    /// On RDNA2 to RDNA3.5, depth exports and colour exports are one family, which completes in order.
    pub depth_exports_keep_order: bool,
    /// An instruction that drains a counter may overwrite the registers that the counter's instructions hold.
    pub drains_precede_writes: bool,
    /// In expert mode, a pipeline's ages hold while other pipelines on its counter are busy.
    pub expert_pipelines_keep_order: bool,
    /// A load that has finished releases the registers that the stores before it hold for replay.
    pub finished_loads_free_stores: bool,
    /// Waiting for all stores releases the registers that they hold for replay. Together with
    /// [`finished_loads_free_stores`](Self::finished_loads_free_stores), so does waiting for some of them.
    pub finished_stores_cannot_replay: bool,
    /// On RDNA2, a wait for more than 0 means what it says while a FLAT instruction is in flight.
    pub flat_halves_keep_order: bool,
    /// On every counter of memory instructions, one is complete once as many have followed it as the counter holds.
    pub full_counters_stall: bool,
    /// An LDS load may overwrite a pending LDS load's result.
    pub lds_writes_in_order: bool,
    /// On RDNA2 to RDNA3.5, a load may overwrite the pending result of one that takes the same path through the
    /// texture unit. Samples complete in order with loads, as `MEM_ORDERED` in a kernel's descriptor asks.
    pub loads_keep_order: bool,
    /// vccz stays good from one block to the next, so only a partial write of VCC calls for a repair.
    pub vccz_survives_branches: bool,
}

impl Assumptions {
    /// Whether `assumption` is one of these.
    pub fn contains(mut self, assumption: Assumption) -> bool {
        *self.switch(assumption)
    }

    /// These and `more`.
    #[must_use]
    pub fn with(mut self, more: impl IntoIterator<Item = Assumption>) -> Self {
        more.into_iter().for_each(|assumption| *self.switch(assumption) = true);
        self
    }

    fn switch(&mut self, assumption: Assumption) -> &mut bool {
        match assumption {
            Assumption::CacheOrder => &mut self.cache_controls_keep_order,
            Assumption::ControlDrains => &mut self.control_drains_replays,
            Assumption::DrainFirst => &mut self.drains_precede_writes,
            Assumption::ExpertOrder => &mut self.expert_pipelines_keep_order,
            Assumption::ExportOrder => &mut self.depth_exports_keep_order,
            Assumption::FinishedLoads => &mut self.finished_loads_free_stores,
            Assumption::FinishedStores => &mut self.finished_stores_cannot_replay,
            Assumption::FlatOrder => &mut self.flat_halves_keep_order,
            Assumption::FullCounter => &mut self.full_counters_stall,
            Assumption::LdsOrder => &mut self.lds_writes_in_order,
            Assumption::LoadOrder => &mut self.loads_keep_order,
            Assumption::Vccz => &mut self.vccz_survives_branches,
        }
    }
}

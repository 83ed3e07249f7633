//! What allocation cost for one function, and the names under which `--stats` writes it.

use std::ops::Index;

use gpu_targets::{FileId, Target};
use serde::{Serialize, Serializer};

/// The figures of one function's allocation. Each part is missing if the command did not come to it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AllocationFigures {
    /// One entry for each register file that the target has.
    pub files: Vec<FileFigures>,
    /// What concerns all files.
    pub totals: Option<Totals>,
    /// What an AMD function was allowed, and what it asked for.
    pub amd: Option<AmdFigures>,
    /// What a dg2 kernel costs, as counted in its text.
    pub dg2: Option<Dg2Figures>,
    /// On dg2, the iteration budget of the attempt that was kept.
    pub max_iterations: Option<u32>,
    /// On dg2, where the kernel's instructions lie in the output.
    pub code: Option<CodeRange>,
}

/// The figures of one register file. Demand and spills are counted under the main file of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileFigures {
    /// The file.
    pub file: FileId,
    /// What the vendor calls it.
    pub name: &'static str,
    /// The highest register in use plus one.
    pub used: u32,
    /// The most registers that were live at once before spilling.
    pub demand: u32,
    /// The registers that the inserted stores write.
    pub spills: u32,
    /// The registers that the inserted loads read.
    pub reloads: u32,
}

/// The figures of an allocation that concern all register files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Totals {
    /// The occupancy that the registers allow.
    pub waves: u32,
    /// Inserted moves and swaps.
    pub moves: u32,
    /// Inserted recomputations.
    pub recomputed: u32,
    /// The most rounds that any group of files took.
    pub iterations: u32,
}

/// The limits within which an AMD function was allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AmdFigures {
    /// The VGPRs and AGPRs that it may use.
    pub vector_budget: u32,
    /// The occupancy that its demand would allow.
    pub demand_waves: u32,
    /// 1 if it makes calls, and else 0.
    pub calls: u32,
}

/// What an allocated dg2 kernel costs, whoever allocated it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Dg2Figures {
    /// Its SIMD width.
    pub simd: u32,
    /// The general registers of its thread.
    pub grfs: u32,
    /// Its instructions.
    pub instructions: u32,
    /// The messages that write scratch memory.
    pub spills: u32,
    /// The messages that read it.
    pub fills: u32,
    /// The size of its scratch memory.
    pub scratch_bytes: u32,
    /// The bytes that those messages move, weighted by loop depth.
    pub scratch_traffic: u32,
    /// The moves between flags and general registers.
    pub flag_transfers: u32,
    /// The halves of three-source instructions that stall on a bank.
    pub bank_conflicts: u32,
}

/// Where a kernel lies in an output that may hold several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeRange {
    /// Its first byte.
    pub offset: u32,
    /// Its size.
    pub bytes: u32,
}

impl AllocationFigures {
    /// The figures of what the allocator reported on `target`.
    pub(crate) fn of(target: &Target, cost: &gpu_regalloc::output::Statistics) -> Self {
        let files = target.registers.files.iter().zip((0..).map(FileId)).filter(|(data, _)| data.count > 0);
        let files = files.map(|(data, file)| FileFigures {
            file,
            name: data.name,
            used: cost.used[file.index()].into(),
            demand: cost.demand[file.index()].into(),
            spills: cost.spilled[file.index()],
            reloads: cost.reloaded[file.index()],
        });
        let totals =
            Totals { waves: cost.waves, moves: cost.moves, recomputed: cost.recomputed, iterations: cost.iterations };
        Self { files: files.collect(), totals: Some(totals), ..Self::default() }
    }

    /// The figures of `file`.
    pub fn file(&self, file: FileId) -> Option<&FileFigures> {
        self.files.iter().find(|figures| figures.file == file)
    }

    /// The occupancy that the allocated registers allow.
    pub fn waves(&self) -> Option<u32> {
        self.totals.map(|totals| totals.waves)
    }

    /// Each figure with its name in the JSON, such as `vgpr_spills`.
    pub fn iter(&self) -> impl Iterator<Item = (String, &u32)> {
        let files = self.files.iter().flat_map(|it| {
            let figures =
                [("used", &it.used), ("demand", &it.demand), ("spills", &it.spills), ("reloads", &it.reloads)];
            figures.map(|(name, figure)| (format!("{}_{name}", it.name.to_ascii_lowercase()), figure))
        });
        let totals = self.totals.iter().flat_map(|it| {
            [("waves", &it.waves), ("moves", &it.moves), ("recomputed", &it.recomputed), ("iterations", &it.iterations)]
        });
        let amd = self.amd.iter().flat_map(|it| {
            [("vector_budget", &it.vector_budget), ("demand_waves", &it.demand_waves), ("calls", &it.calls)]
        });
        let dg2 = self.dg2.iter().flat_map(|it| {
            [
                ("simd", &it.simd),
                ("grfs", &it.grfs),
                ("instructions", &it.instructions),
                ("spills", &it.spills),
                ("fills", &it.fills),
                ("scratch_bytes", &it.scratch_bytes),
                ("scratch_traffic", &it.scratch_traffic),
                ("flag_transfers", &it.flag_transfers),
                ("bank_conflicts", &it.bank_conflicts),
            ]
        });
        let budget = self.max_iterations.iter().map(|budget| ("max_iterations", budget));
        let code = self.code.iter().flat_map(|it| [("code_offset", &it.offset), ("code_bytes", &it.bytes)]);
        let others = totals.chain(amd).chain(dg2).chain(budget).chain(code);
        files.chain(others.map(|(name, figure)| (name.to_owned(), figure)))
    }

    /// The figure that has this `name` in the JSON.
    pub fn get(&self, name: &str) -> Option<&u32> {
        self.iter().find(|figure| figure.0 == name).map(|figure| figure.1)
    }
}

impl Index<&str> for AllocationFigures {
    type Output = u32;

    /// As [`get`](Self::get), but panics if there is no such figure.
    fn index(&self, name: &str) -> &u32 {
        self.get(name).unwrap_or_else(|| panic!("the allocation has no figure `{name}`"))
    }
}

impl Serialize for AllocationFigures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

//! Random programs that are dense in hazards: few registers, and branches in both directions.

use fastrand::Rng;
use gpu_isa::Isa;

/// `V` is a VGPR, `S` an SGPR, `P` a pair of SGPRs, `Q` four VGPRs, `O` eight, `M` a lane mask and `N` a small number.
/// A line that the target lacks is left out, and `|` separates lines that come together.
const LINES: &[&str] = &[
    "v_add_f32 V, V, V",
    "v_add_f32 V, S, V",
    "v_exp_f32 V, V",
    "v_cmp_eq_u32_e64 M, V, V",
    "v_cmpx_eq_u32 V, V",
    "v_cndmask_b32_e64 V, V, V, M",
    "v_readfirstlane_b32 S, V",
    "v_readlane_b32 S, V, S",
    "v_mov_b32_dpp V, V row_shr:1",
    "v_mov_b32_sdwa V, V dst_sel:WORD_1",
    "v_dot2_f32_f16 V, V, V, V",
    "v_permlane16_swap_b32 V, V",
    "v_permlanex16_b32 V, V, S, S",
    "v_mfma_f32_4x4x4f16 Q, v[0:1], v[8:9], Q",
    "v_mfma_f32_16x16x4f32 Q, V, V, Q",
    "v_mfma_f64_4x4x4f64 v[0:1], v[4:5], v[8:9], v[0:1]",
    "v_wmma_f32_16x16x16_f16 O, O, O, O",
    "v_wmma_f32_16x16x16_f16 O, Q, Q, O",
    "v_wmma_f32_16x16x32_f16 O, O, O, O",
    "v_perm_pk16_b4_u4 v[0:1], V, V, v[4:5]",
    "v_nop",
    "s_nop N",
    "s_add_u32 S, S, S",
    "s_mov_b32 m0, S",
    "s_mov_b64 exec, P",
    "s_mov_b32 vcc_lo, S",
    "s_setreg_b32 hwreg(1), S",
    "s_getreg_b32 S, hwreg(1)",
    "s_getreg_b32 S, hwreg(2)",
    "s_setprio 1",
    "s_waitcnt_depctr 0xfffe",
    "s_waitcnt_depctr 0x0fff",
    "s_load_dword S, P, 0",
    "global_load_dword V, V, P",
    "global_store_dwordx4 V, Q, P",
    "ds_read_b32 V, V",
    "ds_param_load V, attr0.x wait_va_vdst:N",
    "ds_param_load V, attr0.x wait_va_vdst:15 wait_vm_vsrc:1",
    "lds_param_load V, attr0.x wait_vdst:15",
    "v_mov_b32 v0, V | s_mov_b64 exec, P | v_mov_b32 v1, V",
    "v_fma_f32 V, v0, v1, V",
    "v_add_f16 V, V, V",
    "v_pk_fma_f32 v[0:1], v[2:3], v[0:1], v[4:5] op_sel:[0,1,0]",
    "v_pk_fma_f32 v[0:1], v[2:3], v[0:1], v[4:5] op_sel:[1,1,0] op_sel_hi:[1,0,1]",
    "v_lshlrev_b64 v[0:1], v31, v[0:1]",
    "exp mrt0 V, V, V, V",
    "s_swappc_b64 s[30:31], P",
];

/// The text of a [`Listing`](crate::Listing) for `isa`, with about `length` instructions.
pub fn program(isa: Isa, rng: &mut Rng, length: usize) -> String {
    let (labels, mut lines) = (rng.usize(1..=1 + length / 5), Vec::new());
    while lines.len() < length {
        let line = match rng.usize(..16) {
            0 => format!("s_branch l{}", rng.usize(..labels)),
            1 | 2 => format!("s_cbranch_scc1 l{}", rng.usize(..labels)),
            _ => LINES[rng.usize(..LINES.len())]
                .split(' ')
                .map(|word| fill(word, isa, rng))
                .collect::<Vec<_>>()
                .join(" "),
        };
        lines.extend(line.split(" | ").filter(|line| isa.parse(line).is_ok()).map(str::to_owned));
    }
    for label in 0..labels {
        lines.insert(rng.usize(..=lines.len()), format!("l{label}:"));
    }
    lines.join("\n") + "\ns_endpgm\n"
}

fn fill(word: &str, isa: Isa, rng: &mut Rng) -> String {
    let mut tuple = |file: char, width: usize, choices: usize| {
        let first = width * rng.usize(..choices);
        format!("{file}[{first}:{}]", first + width - 1)
    };
    let (stem, comma) = word.strip_suffix(',').map_or((word, ""), |stem| (stem, ","));
    let filled = match stem {
        "V" => tuple('v', 1, 10),
        "S" => tuple('s', 1, 4),
        "P" => tuple('s', 2, 2),
        "Q" => tuple('v', 4, 3),
        "O" => tuple('v', 8, 3),
        "M" => match (tuple('s', isa.wave_size() as usize / 32, 2), rng.bool()) {
            (register, true) => register,
            _ => if isa.wave_size() == 64 { "vcc" } else { "vcc_lo" }.to_owned(),
        },
        _ => stem.strip_suffix('N').map_or(stem.to_owned(), |front| format!("{front}{}", rng.usize(..4))),
    };
    filled + comma
}

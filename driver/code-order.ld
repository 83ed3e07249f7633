/*
 * The order of the binary's code. A run lasts a few milliseconds, and the kernel maps the program 64 KiB at a time
 * as it is touched. Left to itself, the linker scatters what one command runs over a hundred such windows. This
 * script puts it together, in the order of its use.
 *
 * Each pattern matches mangled names, so it is a list of words from a path. The order only affects speed.
 * tests/code_order.rs fails if a pattern of our own crates no longer matches anything.
 */
SECTIONS {
  .text.hot : {
    /* Starting, and reading the command line. */
    *crt1.o(.text) *crtbegin*.o(.text .text.startup) *mimalloc*:*(.text .text.*)
    *(.text.main .text.*3std2rt* .text.*3std3sys* .text.*3std6thread* .text.*3std4path* .text.*std..path*)
    *(.text.*3std2fs* .text.*3std2io* .text.*3std4time* .text.*3std4sync* .text.*3std3env* .text.*std_detect* .text.*signal_hook*)
    *(.text.*clap_builder*parser* .text.*clap_builder*builder*command* .text.*clap_builder*builder*arg*)
    *(.text.*clap_builder..derive*augment_* .text.*clap_lex* .text.*clap_builder*util* .text.*clap_builder*mkeymap*)
    *(.text.*gpu_passes4main* .text.*gpu_passes..Cli* .text.*gpu_passes..Command*)
    *(.text.*gpu_passes*arguments* .text.*gpu_passes*waiting* .text.*gpu_passes*console*)
    *(.text.*gpu_passes7waitcnt* .text.*gpu_passes..waitcnt* .text.*gpu_passes8regalloc* .text.*gpu_passes..regalloc*)
    *(.text.*gpu_passes*toolchain*processes* .text.*gpu_problem_cache*file_system* .text.*tempfile*)
    *(.text.*gpu_passes*files*input* .text.*gpu_passes*files*output* .text.*gpu_passes*files*file_uses*)
    *(.text.*gpu_passes*files*statistics* .text.*gpu_passes*files*target_choice* .text.*gpu_targets*catalogue*)
    *(.text.*4core3fmt* .text.*5alloc3fmt* .text.*5alloc6string* .text.*4core3str* .text.*core..str*)
    *(.text.*core..ffi* .text.*core..num* .text.*core..any* .text.*gpu_problem_cache*url_scheme*)

    /* Reading MIR. */
    *(.text.*memchr* .text.*foldhash* .text.*gpu_isa*register*mir* .text.*gpu_isa*table* .text.*gpu_isa*opcode*)
    *(.text.*gpu_formats*mir*_reader* .text.*gpu_formats*mir*module* .text.*gpu_formats*mir*memory*)
    *(.text.*gpu_formats*mir*writer* .text.*gpu_formats*mir*text* .text.*gpu_formats*mir*quoting*)
    *(.text.*gpu_passes*pipeline*mir*module* .text.*gpu_passes*pipeline*mir*waits*)

    /* What every pass on MIR needs. */
    *(.text.*__rust_*alloc* .text.*7raw_vec* .text.*gpu_isa*description* .text.*gpu_isa3isa*)
    *(.text.*gpu_formats*mir*header* .text.*gpu_formats3mir2ir* .text.*gpu_formats*mir*names*)
    *(.text.*gpu_formats*mir*edit* .text.*gpu_formats3mir4code* .text.*gpu_formats3mir8function*)
    *(.text.*gpu_passes*pipeline*mir_passes* .text.*gpu_passes*pipeline*runner* .text.*gpu_flow*)

    /* Wait insertion. */
    *(.text.*gpu_formats*mir*waits* .text.*gpu_amdgpu*waits* .text.*gpu_targets*waits* .text.*gpu_waitcnt*insert*)
    *(.text.*gpu_waitcnt*listing* .text.*gpu_waitcnt*contradiction*)
    *gpu_waitcnt*(.text.*4core3ops* .text.*4core5slice* .text.*5alloc3vec* .text.*core..iter* .text.*alloc..vec*)

    /* Register allocation, as far as a function needs it that neither spills nor splits. */
    *(.text.*gpu_passes*pipeline*passes* .text.*gpu_passes*pipeline*mir*allocation* .text.*gpu_formats*mir*regalloc*)
    *gpu_formats*(.text.*gpu_amdgpu*allocation* .text.*gpu_regalloc*output*)
    *gpu_passes*(.text.*gpu_amdgpu*allocation* .text.*gpu_regalloc*allocator* .text.*gpu_regalloc*analysis*)
    *gpu_passes*(.text.*gpu_regalloc*consistency* .text.*gpu_regalloc*retry*)
    *(.text.*gpu_amdgpu*allocation* .text.*gpu_amdgpu*convention* .text.*gpu_targets*registers* .text.*gpu_targets*target*)
    *gpu_regalloc*(.text.*gpu_regalloc*allocator* .text.*gpu_regalloc*analysis* .text.*gpu_regalloc*groups*)
    *(.text.*gpu_regalloc*strictness* .text.*gpu_regalloc*lane_flow* .text.*gpu_regalloc*inactive_lanes*)
    *(.text.*gpu_regalloc*pieces* .text.*gpu_regalloc*long_lived*spill* .text.*gpu_regalloc*check_pins*)
    *(.text.*gpu_regalloc2ir* .text.*gpu_regalloc*collections* .text.*gpu_regalloc5files*)
    *(.text.*gpu_regalloc4emit* .text.*gpu_regalloc*affinities* .text.*gpu_regalloc*marks* .text.*gpu_regalloc*matrix*)
    *(.text.*gpu_regalloc*colour* .text.*gpu_regalloc*rounds*)
    *gpu_regalloc*(.text.*4core5slice4sort8unstable* .text.*5alloc3vec* .text.*core..iter* .text.*alloc..vec*)
    *gpu_regalloc*(.text.*smallvec* .text.*drop_in_place*)

    /* dg2: reading G4, allocating it, and setting its marks. */
    *(.text.*gpu_formats*g4*read* .text.*gpu_formats*g4*scan* .text.*gpu_formats*g4*figures*)
    *(.text.*gpu_formats*g4*write* .text.*gpu_passes*pipeline*g4* .text.*gpu_formats*g4*view* .text.*gpu_scoreboard*)

    /* Scheduling, and the spilling and splitting that its trials run into. */
    *(.text.*gpu_passes*pipeline*mir*scheduling* .text.*gpu_amdgpu*schedule* .text.*gpu_schedule*)
    *(.text.*gpu_regalloc*spill* .text.*gpu_regalloc*split*)

    /* `compile --native`: the translation, the back end, its checks, and the object. */
    *(.text.*gpu_passes*native* .text.*gpu_formats*mir*declarations* .text.*gpu_regalloc*prepare*)
    *(.text.*gpu_amdgpu*backend* .text.*gpu_amdgpu*function* .text.*gpu_amdgpu*memory_model*)
    *(.text.*gpu_amdgpu*wait_states* .text.*gpu_wait_states* .text.*gpu_isa*binary*)
    *(.text.*gpu_amdgpu*verify* .text.*gpu_regalloc*check* .text.*gpu_waitcnt*check*)
    *(.text.*gpu_formats*assembler* .text.*gpu_isa*expression* .text.*gpu_amdgpu*object*)
  }
} INSERT BEFORE .text;

# shellcheck shell=bash
# Intel's compiler, as the dg2 corpus and scripts/opencl-to-g4 run it. Source this file.

# A production dg2. To ocloc, "dg2" itself means a stepping that was never sold, which uses other messages.
device=acm-g10

# The code generation options that ocloc gives the finalizer for that device.
finalizer_options=(
    -platform DG2 -enablePreemption -hasRNEandDenorm -noStitchExternFunc -useInlineData
    -crossThreadDataAlignment 32 -linker 0 -lscEnableImmOffsFor 196638 -boundsChecking
    -presched-ctrl 22 -presched-rp 100 -nodpsendreorder -SBIDDepLoc -printHexFloatInAsm
    -noverifyCISA -enableHalfLSC -waLscUgmFence -insertRSDummyMov
)
export finalizer_options

# Debian's own GenX_IR leaves temporaries unnamed in its dumps, so use conda-forge's. The package is
# installed alone, by its address: its OpenCL front end dependency may be unavailable, and GenX_IR needs
# only the LLVM 14 library that Debian's ocloc brings.
install_finalizer() { # TOOLS-FOLDER SCRATCH-FOLDER
    [[ ! -x $1/GenX_IR ]] || return 0
    command -v micromamba >/dev/null || { echo "micromamba is required to install GenX_IR" >&2; exit 1; }
    local package
    package=$(MAMBA_ROOT_PREFIX=$2/mamba micromamba search -c conda-forge --json 'intel-graphics-compiler=1.0.17537.20' |
        grep -o '"url": *"[^"]*"' | cut -d'"' -f4 | sed -n 1p)
    MAMBA_ROOT_PREFIX=$2/mamba micromamba create -q -y -p "$2/igc" "$package" >&2
    install -D -t "$1" "$2/igc/bin/GenX_IR"
}

# Leaves a .visaasm file for each kernel in the folder, and the program of the same run as program.zebin. The two
# belong together, since the container decides where a kernel's arguments lie. An empty width lets IGC choose.
opencl_to_visa() { # FILE BUILD-OPTIONS SIMD-WIDTH FOLDER
    rm -rf "$4"
    mkdir -p "$4"
    env IGC_ShaderDumpEnable=1 IGC_DumpToCustomDir="$4" ${3:+IGC_ForceOCLSIMDWidth="$3"} IGC_DisableRecompilation=1 \
        ocloc compile -q -device "$device" --format zebin -file "$1" -out_dir "$4/binary" -options "$2" >"$4.log" 2>&1 ||
        { cat "$4.log" >&2; echo "ocloc could not build $1${3:+ at SIMD$3}" >&2; exit 1; }
    mv "$4"/binary/*.bin "$4/program.zebin"
    # IGC adds this empty kernel to a program that has variables.
    rm -f "$4"/*_Intel_Symbol_Table_Void_Program.visaasm
}

kernel_name() { grep -m1 '^\.kernel ' "$1" | cut -d'"' -f2; } # VISA-FILE

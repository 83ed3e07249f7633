"""Tests of the Triton hook, which triton.rs runs. Kernels are compiled ahead of time, so no GPU is needed."""

import os
import subprocess
import unittest
import warnings

import gpu_passes_triton
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def matmul(a, b, c, k, N: tl.constexpr):
    tile = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    total = tl.zeros((N, N), tl.float32)
    for step in range(k):
        total += tl.dot(tl.load(a + step * N * N + tile), tl.load(b + step * N * N + tile))
    tl.store(c + tile, tl.exp(total).to(tl.float16))


@triton.jit
def axpy(a, b, c, k, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(c + i, tl.load(a + i) * tl.load(b + i) + tl.load(c + i))


@triton.jit
def early(a, b, c, k, N: tl.constexpr):
    """Its inline assembly uses a load at once."""
    i = tl.arange(0, N)
    text: tl.constexpr = "ds_read_b32 $0, $1\nv_not_b32 $0, $0"
    tl.store(c + i, tl.inline_asm_elementwise(text, "=v,v", [i], tl.int32, False, 1))


def build(kernel, processor, element="fp16", **options):
    """The compiled kernel, and the hook's warnings."""
    signature = {"a": f"*{element}", "b": f"*{element}", "c": f"*{element}", "k": "i32", "N": "constexpr"}
    target = GPUTarget("hip", processor, 64 if processor.startswith("gfx9") else 32)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compiled = triton.compile(triton.compiler.ASTSource(kernel, signature, {"N": 32}), target, options)
    return compiled, [str(it.message) for it in caught if it.category is gpu_passes_triton.GpuPassesWarning]


def check(compiled):
    """The exit status of `check` on the code object that Triton would load."""
    command = [os.environ["GPU_PASSES"], "check", "-", "--deny", "warnings"]
    return subprocess.run(command, input=compiled.asm["hsaco"], capture_output=True).returncode


class Hooked(unittest.TestCase):
    def setUp(self):
        triton.knobs.runtime.add_stages_inspection_hook = None
        gpu_passes_triton.install()


class Supported(Hooked):
    def test_a_matrix_product_compiles_to_clean_code(self):
        for processor in ["gfx90a", "gfx950", "gfx1030", "gfx1151", "gfx1201", "gfx1250"]:
            compiled, messages = build(matmul, processor)
            self.assertEqual((compiled.name, messages, check(compiled)), ("matmul", [], 0), processor)

    def test_the_code_is_ours_and_is_cached_apart_from_tritons(self):
        ours, _ = build(early, "gfx942", "i32")
        gpu_passes_triton.uninstall()
        tritons, _ = build(early, "gfx942", "i32")
        self.assertEqual((check(ours), check(tritons)), (0, 1))

    def test_products_are_fused_when_triton_fuses_them(self):
        for is_fused in [True, False]:
            compiled, _ = build(axpy, "gfx942", "fp32", enable_fp_fusion=is_fused)
            self.assertEqual("v_fma" in compiled.asm["amdgcn"], is_fused)

    def test_flags_reach_the_command(self):
        gpu_passes_triton.install("--no-such-flag")
        _, messages = build(axpy, "gfx942")
        self.assertIn("--no-such-flag", messages[0])

    def test_a_gpu_that_we_lack_is_left_to_triton(self):
        compiled, messages = build(axpy, "gfx908")
        self.assertEqual((compiled.name, messages), ("axpy", []))

    def test_an_earlier_hook_still_runs(self):
        calls = []
        triton.knobs.runtime.add_stages_inspection_hook = lambda *arguments: calls.append(len(arguments)) or ("k", "h")
        gpu_passes_triton.install()
        build(axpy, "gfx1201")
        self.assertEqual(set(calls), {0, 5})


class TooNew(Hooked):
    def test_triton_compiles_and_a_warning_says_why(self):
        compiled, messages = build(matmul, "gfx950")
        self.assertEqual((len(messages), check(compiled)), (1, 0), messages)
        self.assertIn("matmul was compiled by Triton alone", messages[0])
        self.assertIn("newer than 22", messages[0])

    def test_a_hazard_in_tritons_code_is_reported(self):
        _, messages = build(early, "gfx950", "i32")
        self.assertIn("has findings", messages[1])
        self.assertIn("v_not_b32", messages[1])


if __name__ == "__main__":
    unittest.main()

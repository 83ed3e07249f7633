// Loads a code object through HIP, and launches a kernel whose one argument points to 1,024 floats.
//
//   c++ -D__HIP_PLATFORM_AMD__ -I/opt/rocm/include examples/launch.cpp -L/opt/rocm/lib -lamdhip64 -o launch
//   ./launch kernel.hsaco NAME
//
// This program is compiled and linked by the project's tests. It has never run on a GPU.

#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

static void check(hipError_t status, const char *step) {
  if (status != hipSuccess) {
    std::fprintf(stderr, "%s: %s\n", step, hipGetErrorString(status));
    std::exit(1);
  }
}

int main(int argc, char **argv) {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s CODE-OBJECT KERNEL\n", argv[0]);
    return 2;
  }
  hipModule_t module;
  hipFunction_t kernel;
  check(hipModuleLoad(&module, argv[1]), "loading the code object");
  check(hipModuleGetFunction(&kernel, module, argv[2]), "finding the kernel");

  std::vector<float> values(1024);
  std::iota(values.begin(), values.end(), 0.0f);
  const size_t bytes = values.size() * sizeof(float);
  void *buffer;
  check(hipMalloc(&buffer, bytes), "allocating");
  check(hipMemcpy(buffer, values.data(), bytes, hipMemcpyHostToDevice), "copying to the GPU");

  // One pointer for each argument. HIP lays them out, and adds the hidden ones, as the metadata says.
  void *arguments[] = {&buffer};
  const unsigned workgroups = 4, workgroup_size = 256, dynamic_lds_bytes = 0;
  check(hipModuleLaunchKernel(kernel, workgroups, 1, 1, workgroup_size, 1, 1, dynamic_lds_bytes, nullptr, arguments, nullptr),
        "launching");

  check(hipMemcpy(values.data(), buffer, bytes, hipMemcpyDeviceToHost), "copying from the GPU");
  std::printf("%g %g %g ... %g\n", values[0], values[1], values[2], values.back());
}

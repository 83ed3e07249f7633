# The least that CMake needs of a ROCm installation. The sources use none of its headers or device libraries.
add_library(hip-lang::device INTERFACE IMPORTED)

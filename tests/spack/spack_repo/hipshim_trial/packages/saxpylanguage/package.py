from contextlib import suppress
from pathlib import Path

with suppress(ImportError):
    from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *


class Saxpylanguage(CMakePackage):
    """hipshim's example, built with CMake's HIP language, which never runs hipcc."""

    git = Path(__file__).resolve().parent.joinpath("../../../../../..").resolve().as_uri()
    root_cmakelists_dir = "tests/spack/hip-language"

    version("main", branch="main")
    variant("amdgpu_target", default="gfx90a", values=("gfx90a",), multi=True, description="The GPUs to build for")
    depends_on("cxx", type="build")
    depends_on("hip +rocm")

    def cmake_args(self):
        rocm = self.spec["hip"].prefix
        return [
            self.define("CMAKE_HIP_COMPILER", join_path(rocm, "llvm", "bin", "clang++")),
            self.define("CMAKE_HIP_COMPILER_ROCM_ROOT", rocm),
            self.define("CMAKE_HIP_FLAGS", f"--rocm-path={rocm} --hip-version=5.2.0"),
            self.define("CMAKE_HIP_ARCHITECTURES", "gfx90a"),
        ]

    def install(self, spec, prefix):
        install(join_path(self.build_directory, "saxpy"), prefix)

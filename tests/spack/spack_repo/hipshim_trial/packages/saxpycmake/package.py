from contextlib import suppress
from pathlib import Path

with suppress(ImportError):
    from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *


class Saxpycmake(CMakePackage):
    """hipshim's example, built as Spack's CMake recipes build HIP code."""

    git = Path(__file__).resolve().parent.joinpath("../../../../../..").resolve().as_uri()
    root_cmakelists_dir = "examples"

    version("main", branch="main")
    variant("amdgpu_target", default="gfx90a", values=("gfx90a",), multi=True, description="The GPUs to build for")
    depends_on("cxx", type="build")
    depends_on("hip +rocm")

    def cmake_args(self):
        return [self.define("CMAKE_CXX_COMPILER", self.spec["hip"].hipcc), self.define("AMDGPU_TARGETS", "gfx90a")]

    def install(self, spec, prefix):
        install(join_path(self.build_directory, "saxpy"), prefix)

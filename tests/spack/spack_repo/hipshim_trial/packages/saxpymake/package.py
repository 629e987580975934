from contextlib import suppress
from pathlib import Path

with suppress(ImportError):
    from spack_repo.builtin.build_systems.makefile import MakefilePackage

from spack.package import *


class Saxpymake(MakefilePackage):
    """hipshim's example, built as Spack's Makefile recipes build HIP code."""

    git = Path(__file__).resolve().parent.joinpath("../../../../../..").resolve().as_uri()

    version("main", branch="main")
    variant("amdgpu_target", default="gfx90a", values=("gfx90a",), multi=True, description="The GPUs to build for")
    depends_on("cxx", type="build")
    depends_on("hip +rocm")

    def build(self, spec, prefix):
        make("-C", "examples", f"CXX={spec['hip'].hipcc}")

    def install(self, spec, prefix):
        install("examples/saxpy", prefix)

# SPDX-License-Identifier: MIT OR Apache-2.0

from pathlib import Path

try:
    from spack_repo.builtin.build_systems import cargo as cargo_system
except ImportError:
    # Spack 0.23 keeps its build systems in its own library.
    from spack.build_systems import cargo as cargo_system

from spack.package import *


class Hipshim(cargo_system.CargoPackage):
    """A drop-in replacement for AMD's hipcc and hipconfig."""

    # The clone that this recipe is in. A site with a mirror of its own names it under package_attributes.
    git = Path(__file__).resolve().parent.joinpath("../../../../../..").resolve().as_uri()

    # Spack's own CargoPackage leaves this out, and `spack audit` asks for it.
    default_buildsystem = "cargo"

    license("MIT OR Apache-2.0")

    version("main", branch="main")
    version("0.4.1", commit="7376bfbdaf9a6f3cea9d5489c9ae89a5c15420bb")
    version("0.4.0", commit="c32fa47472860794da991fd981a90b23c7bce1d7")
    version("0.3.0", commit="0d26c97b33d50f3d424025d53797982541c1dc68")
    version("0.2.0", commit="bd00f77ff562aa683cbca919657fdb646f176b95")
    version("0.1.0", commit="2093615726fdc9bdf38872c20ebb462fa303ab8b")

    # hip is no dependency: the hipshim_hip repository makes it depend on this package.
    depends_on("c", type="build")
    depends_on("rust@1.88:", type="build")

    sanity_check_is_file = ["bin/hipcc", "bin/hipconfig", "bin/hipshim"]


class CargoBuilder(cargo_system.CargoBuilder):
    """Spack finds a builder by its name, and 0.23 reads Cargo's arguments only from there."""

    @property
    def build_args(self) -> "list[str]":
        return ["--locked"]

    @property
    def check_args(self) -> "list[str]":
        # The other tests need a HIP toolchain.
        return ["--locked", "--workspace", "--lib"]

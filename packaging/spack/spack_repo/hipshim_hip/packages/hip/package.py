# SPDX-License-Identifier: MIT OR Apache-2.0

import os
from types import ModuleType

try:
    from spack_repo.builtin.packages.hip.package import Hip as BuiltinHip
except ImportError:
    from spack.pkg.builtin.hip import Hip as BuiltinHip

from spack.package import *

# For an external hip, Spack works these out from AMD's layout, which a distribution's packages do not have.
GUESSED_DIRECTORIES = ["HIP_PATH", "HIP_CLANG_PATH", "HSA_PATH", "LLVM_PATH", "DEVICE_LIB_PATH", "HIP_DEVICE_LIB_PATH"]

# These reach the recipes that never run hipcc: those with CMake's HIP language, or with amdclang++ for C++.
LAUNCHER_VARIABLES = ["CMAKE_HIP_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER"]


class Hip(BuiltinHip):
    """HIP, with hipshim as the hipcc that dependent packages are given."""

    variant("fast", default=False, description="Build dependent packages with all of hipshim's speed-ups")

    depends_on("hipshim", type=("build", "run"))
    depends_on("hipshim@0.3:", type=("build", "run"), when="+fast")

    def setup_dependent_package(self, module: ModuleType, dependent_spec: Spec) -> None:
        super().setup_dependent_package(module, dependent_spec)
        self.spec.hipcc = os.path.join(self.hipshim_prefix(), "bin", "hipcc")

    def setup_dependent_build_environment(self, env: "EnvironmentModifications", dependent_spec: Spec) -> None:
        super().setup_dependent_build_environment(env, dependent_spec)
        self.drop_wrong_guesses(env)
        if self.spec.satisfies("+fast"):
            env.set("HIPSHIM_FAST", "1")
            # Each version and variant has a stage of its own, and can then reuse the code of the others.
            env.set("HIPSHIM_BASE_DIR", dependent_spec.package.stage.path)
            launcher = os.path.join(self.hipshim_prefix(), "bin", "hipshim")
            for name in LAUNCHER_VARIABLES:
                env.set(name, f"{launcher};launch")

    def setup_run_environment(self, env: "EnvironmentModifications") -> None:
        super().setup_run_environment(env)
        self.drop_wrong_guesses(env)

    def drop_wrong_guesses(self, env: "EnvironmentModifications") -> None:
        """hipshim refuses a directory that does not exist, and finds the right one when none is named."""
        if not self.spec.external:
            return
        changes = env.group_by_name()
        for name in GUESSED_DIRECTORIES:
            if name in changes and not os.path.isdir(getattr(changes[name][-1], "value", "")):
                env.unset(name)

    def hipshim_prefix(self) -> str:
        if not self.spec.external:
            return str(self.spec["hipshim"].prefix)
        # An external package has no dependencies.
        prefix = (self.spec.extra_attributes or {}).get("hipshim")
        if not prefix:
            raise InstallError(
                "the external hip does not say where hipshim is; "
                "in packages.yaml, give it extra_attributes: {hipshim: PREFIX}"
            )
        return str(prefix)

# SPDX-License-Identifier: MIT OR Apache-2.0

import os
from types import ModuleType

try:
    from spack_repo.builtin.packages.hip.package import Hip as BuiltinHip
except ImportError:
    from spack.pkg.builtin.hip import Hip as BuiltinHip

from spack.package import *


class Hip(BuiltinHip):
    """HIP, with hipshim as the hipcc that dependent packages are given."""

    depends_on("hipshim", type=("build", "run"))

    def setup_dependent_package(self, module: ModuleType, dependent_spec: Spec) -> None:
        super().setup_dependent_package(module, dependent_spec)
        self.spec.hipcc = os.path.join(self.hipshim_prefix(), "bin", "hipcc")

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

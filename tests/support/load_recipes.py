"""Loads the recipes against stand-ins for one Spack series, and prints what they declare."""

import runpy
import sys
import types

series, repositories = sys.argv[1:]


def provide(name, **members):
    parts = name.split(".")
    for end in range(len(parts)):
        partial = ".".join(parts[: end + 1])
        sys.modules.setdefault(partial, types.ModuleType(partial))
    vars(sys.modules[name]).update(members)


class CargoPackage:
    pass


class CargoBuilder:
    pass


class Hip:
    def setup_dependent_package(self, module, dependent_spec):
        self.spec.hipcc = "/amd/bin/hipcc"

    def setup_dependent_build_environment(self, env, dependent_spec):
        pass


class Spec(dict):
    external = False
    extra_attributes = None
    variants = ""

    def satisfies(self, constraint):
        return constraint in self.variants


def directive(name):
    return lambda first, **rest: print(name, first)


directives = {name: directive(name) for name in ["license", "version", "variant", "depends_on"]}
provide("spack.package", Spec=Spec, InstallError=LookupError, **directives)
cargo = types.SimpleNamespace(CargoPackage=CargoPackage, CargoBuilder=CargoBuilder)
if series == "0.23":
    provide("spack.build_systems", cargo=cargo)
    provide("spack.pkg.builtin.hip", Hip=Hip)
else:
    provide("spack_repo.builtin.build_systems", cargo=cargo)
    provide("spack_repo.builtin.packages.hip.package", Hip=Hip)

recipe = runpy.run_path(f"{repositories}/hipshim/packages/hipshim/package.py")
hipshim = recipe["Hipshim"]()
print("cargo", isinstance(hipshim, CargoPackage), *recipe["CargoBuilder"]().build_args, hipshim.git)

hip = runpy.run_path(f"{repositories}/hipshim_hip/packages/hip/package.py")["Hip"]()
hip.spec = Spec(hipshim=types.SimpleNamespace(prefix="/built"))
for external, attributes in [(False, None), (True, {"hipshim": "/site"}), (True, None)]:
    hip.spec.external, hip.spec.extra_attributes = external, attributes
    try:
        hip.setup_dependent_package(None, None)
        print("hipcc", hip.spec.hipcc)
    except LookupError as error:
        print("refused:", error)

hip.spec.external = False
dependent = types.SimpleNamespace(package=types.SimpleNamespace(stage=types.SimpleNamespace(path="/stage")))
for hip.spec.variants in ["~fast", "+fast"]:
    print("with", hip.spec.variants)
    hip.setup_dependent_build_environment(types.SimpleNamespace(set=print), dependent)

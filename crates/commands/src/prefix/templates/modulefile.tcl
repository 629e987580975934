#%Module1.0
# `hipshim prefix` has written this file.
proc ModulesHelp {} {
    puts stderr {ROCm @RELEASE@ with the hipcc and hipconfig of hipshim @VERSION@, and this site's settings.}
    puts stderr {For CMake, pass --toolchain $ROCM_PATH/toolchain.cmake.}
    puts stderr {hipshim doctor checks the setup, and HIP_CLANG_LAUNCHER=none switches the site's cache off.}
}
module-whatis {Name: hipshim}
module-whatis {Version: @VERSION@}
module-whatis {Description: ROCm @RELEASE@ with hipshim's hipcc and hipconfig}

# Each of these sets ROCM_PATH and puts a hipcc on PATH.
conflict hipshim
conflict rocm
# Under Lmod, a conflict is checked only when this file is loaded. A family also counts for a later module.
if {[info exists ModuleTool] && $ModuleTool eq "Lmod"} {
    family rocm
}

# The prefix may have been moved with this file in it, or this file may have been copied out of it.
set root [file dirname [file dirname [file dirname $ModulesCurrentModulefile]]]
if {![file exists $root/.hipshim-prefix]} {
    set root @PREFIX@
}
if {![file exists $root/.hipshim-prefix] && [module-info mode load]} {
    puts stderr "hipshim: the prefix is no longer in $root; run 'hipshim prefix DIR' with its new directory"
    break
}
setenv ROCM_PATH $root
setenv ROCM_HOME $root
setenv HIP_PATH $root
prepend-path PATH $root/bin
prepend-path CMAKE_PREFIX_PATH $root

# Builds this project with clang, as hipcc did. `hipshim migrate` has written this file. Use it so:
#   make -f Makefile -f THIS_FILE      or, for a recursive make,      MAKEFILES=/path/to/THIS_FILE make
# After an edit, check it so:
#   hipshim migrate compile_commands.json --verify -o THIS_FILE
ifndef HIPCC_HASH
HIPCC_HASH := \#
@RECIPE@

# The rest of this file is the same for every project, apart from the names of the variables.

# A recipe's target and prerequisites show whether it compiles C, compiles HIP or links.
hipcc_sources = $(filter %.c %.cpp %.cc %.cxx %.C %.c++ %.cu %.hip,$^)
hipcc_language = $(if $(filter-out %.c,$(hipcc_sources)),CXX,$(if $(hipcc_sources),C))
hipcc_links = $(if $(filter %.o %.lo %.d %.s %.i %.ii %.bc %.co %.hsaco,$@),,$@)
hipcc_is_extra = $(filter $(abspath $(hipcc_sources)),$(HIPCC_EXTRA_$(number)_SOURCES))
hipcc_extra_flags = $(foreach number,@EXTRA_SETS@,$(if $(hipcc_is_extra),$(HIPCC_EXTRA_$(number)_FLAGS)))
hipcc_compile_flags = $(HIPCC_$(hipcc_language)_FLAGS) $(hipcc_extra_flags) $(HIPCC_$(hipcc_language)_LAST_FLAGS)

# A variable can put words only at the start of a command, so clang is asked to move those that
# belong at the end. If it finds no GPU code in a static library, it gets the objects that have any.
hipcc_members = $(foreach member,$(shell $(AR) t $(library)),$(filter $(member) %/$(member),$(HIPCC_RDC_OBJECTS)))
hipcc_library_edits = x$(library) x$(patsubst lib%.a,-l%,$(notdir $(library))) $(addprefix +,$(hipcc_members) $(library))
hipcc_edits = $(if $(HIPCC_RDC_OBJECTS),$(foreach library,$(filter %.a,$^),$(hipcc_library_edits)))
hipcc_can_move = $(if $(findstring ",$(HIPCC_LINK_LAST_FLAGS)),,yes)
hipcc_moved_flags = $(if $(hipcc_can_move),$(addprefix +,$(HIPCC_LINK_LAST_FLAGS)))
hipcc_link_start = env CCC_OVERRIDE_OPTIONS='$(HIPCC_HASH) $(hipcc_edits) $(hipcc_moved_flags)'
hipcc_link_flags = $(HIPCC_LINK_FLAGS) $(if $(hipcc_can_move),,$(HIPCC_LINK_LAST_FLAGS))

hipcc_compiler = $(or $(HIPCC_$(hipcc_language)_COMPILER),$(HIPCC_CXX_COMPILER),$(HIPCC_C_COMPILER))
hipcc_command = $(if $(hipcc_links),$(hipcc_link_start)) $(hipcc_compiler) \
  $(if $(hipcc_language),$(hipcc_compile_flags)) $(if $(hipcc_links),$(hipcc_link_flags))
$(foreach variable,@VARIABLES@,$(eval override $(variable) = $$(hipcc_command)))
endif

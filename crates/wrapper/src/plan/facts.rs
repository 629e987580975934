//! The facts that the request and the settings decide by themselves.

use super::{Mode, Request};
use crate::args::OptionKind::{CxxLibrary, Dependencies, Optimise};
use crate::flagset::Fact;
use crate::settings::{STOCK_PROFILE, Settings};

/// There is no answer for a fact that depends on further arguments, or on the machine.
pub(super) fn of_request(fact: Fact, request: &Request, settings: &Settings) -> Option<bool> {
    Some(match fact {
        Fact::CompilesC => request.compiles_c,
        Fact::CompilesCxx => request.compiles_cxx,
        Fact::CompilesHip => request.compiles_hip,
        Fact::CompilesSource => request.compiles_source(),
        Fact::OneSource => request.compiled_sources().count() == 1,
        Fact::Links => request.links,
        Fact::Rdc => request.rdc,
        Fact::OptGiven => request.kinds.has(Optimise),
        Fact::OptZero => request.opt_zero,
        Fact::ListsDependencies => request.kinds.has(Dependencies),
        Fact::HostOnly => request.host_only,
        Fact::DeviceOnly => request.device_only,
        Fact::HccCompatOn => settings.hcc_compat == Some(true),
        Fact::HccCompatOff => settings.hcc_compat == Some(false),
        Fact::StockProfile => settings.profile.value.name == STOCK_PROFILE,
        Fact::Launched => request.uses_launcher,
        Fact::CompressWanted => settings.compresses.is_some(),
        Fact::BaseDirSet => settings.base_dir.is_some(),
        Fact::ReuseWanted => settings.reuses_code,
        Fact::RpathWanted => settings.rpath,
        Fact::CxxLibraryGiven if request.kinds.has(CxxLibrary) => true,
        Fact::CxxLibraryGiven if settings.gcc.is_some() => false,
        Fact::OutlinePrintfWanted => settings.outlines_printf,
        Fact::IncrementalLinkWanted => settings.links_incrementally,
        Fact::BuildsGpuCode => request.mode == Mode::Link || request.mode == Mode::Compile && request.compiles_hip,
        _ => return None,
    })
}

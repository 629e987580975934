//! The facts that the request and the settings decide by themselves.

use super::{Mode, Request};
use crate::args::OptionKind::{Dependencies, Optimise};
use crate::flagset::RequestFact;
use crate::settings::{STOCK_PROFILE, Settings};

pub(super) fn of_request(fact: RequestFact, request: &Request, settings: &Settings) -> bool {
    match fact {
        RequestFact::CompilesC => request.compiles_c,
        RequestFact::CompilesCxx => request.compiles_cxx,
        RequestFact::CompilesHip => request.compiles_hip,
        RequestFact::CompilesSource => request.compiles_source(),
        RequestFact::OneSource => request.compiled_sources().count() == 1,
        RequestFact::Links => request.links,
        RequestFact::Rdc => request.rdc,
        RequestFact::OptGiven => request.kinds.has(Optimise),
        RequestFact::OptZero => request.opt_zero,
        RequestFact::ListsDependencies => request.kinds.has(Dependencies),
        RequestFact::HostOnly => request.host_only,
        RequestFact::DeviceOnly => request.device_only,
        RequestFact::HccCompatOn => settings.hcc_compat == Some(true),
        RequestFact::HccCompatOff => settings.hcc_compat == Some(false),
        RequestFact::StockProfile => settings.profile.value.name == STOCK_PROFILE,
        RequestFact::Launched => request.uses_launcher,
        RequestFact::CompressWanted => settings.compresses.is_some(),
        RequestFact::BaseDirSet => settings.base_dir.is_some(),
        RequestFact::ReuseWanted => settings.reuses_code,
        RequestFact::RpathWanted => settings.rpath,
        RequestFact::OutlinePrintfWanted => settings.outlines_printf,
        RequestFact::IncrementalLinkWanted => settings.links_incrementally,
        RequestFact::BuildsGpuCode => {
            request.mode == Mode::Link || request.mode == Mode::Compile && request.compiles_hip
        }
    }
}

//! The parsers that are fuzzed, each with the properties that its parser must keep.

use bstr::ByteSlice;

use base::os::string;
use binary::contents::{self, CodeForm, Depth};
use binary::{code_object, unlinked};
use speedups::driver::DriverJobs;
use wrapper::args::response;
use wrapper::install::gpus;
use wrapper::install::version::Version;
use wrapper::plan::fixture;

/// The first line chooses the release and the profile; each further line is an argument.
pub fn arguments(data: &[u8]) {
    let mut lines = data.split_str("\n");
    let choice = lines.next().and_then(|line| line.first()).copied().unwrap_or_default();
    fixture::check_promises(choice.into(), &lines.map(string::owned).collect::<Vec<_>>());
}

pub fn response_file(data: &[u8]) {
    let args: Vec<_> = response::split(data).filter(|arg| !arg.is_empty()).collect();
    let again: Vec<_> = response::split(&response::join(&args)).collect();
    assert_eq!(args, again);
}

pub fn version_file(data: &[u8]) {
    if let Ok(version) = Version::parse(&String::from_utf8_lossy(data), "".as_ref()) {
        assert!(version.to_string().bytes().all(|byte| byte.is_ascii_graphic()));
    }
}

pub fn topology(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    for name in gpus::parse_list(&text)
        .into_iter()
        .chain(gpus::parse_node(&text).map(|node| node.name))
        .chain(gpus::parse_override(&text))
    {
        assert!(name.starts_with("gfx") && name.bytes().all(|byte| byte.is_ascii_graphic()), "{name:?}");
    }
}

/// Any bytes give images or an error, and an image is as large as it says.
pub fn gpu_code(data: &[u8]) {
    unlinked::code_in(data);
    for depth in [Depth::Targets, Depth::Code] {
        let _ = contents::visit(data, depth, &mut |images| {
            for image in images.iter().filter(|_| depth == Depth::Code) {
                assert_eq!(image.bytes.len() as u64, image.size);
                if let CodeForm::CodeObject(_) = image.form {
                    code_object::kernels(&image.bytes)?
                        .iter()
                        .for_each(|kernel| drop(binary::demangle::demangled(&kernel.symbol)));
                }
            }
            Ok(())
        });
    }
}

pub fn job_list(data: &[u8]) {
    for listed in DriverJobs::parse(data, "/tmp".as_ref()).jobs {
        assert!(!listed.title().is_empty() && listed.outputs().len() <= data.len());
    }
}

//! The jobs that gather the code of all targets into one file.

use std::path::{Path, PathBuf};

use super::Refusal;
use crate::binary::bundle;
use crate::jobs::graph::{Action, Step};
use crate::jobs::listing::ListedJob;
use crate::os::{Job, fs};
use crate::text;

/// Each target that a bundler or a packager is given, with the file of its code.
pub(super) fn images_of(collector: &ListedJob) -> Vec<(String, PathBuf)> {
    let ids = collector
        .job
        .joined_values("-targets=")
        .flat_map(text::split_at_commas);
    let bundled = ids
        .zip(collector.bundlers_files("-input"))
        .filter_map(|(id, file)| Some((bundle::target_of(id.to_str()?)?.to_owned(), file.into())));
    let packaged = collector.job.joined_values("--image=").filter_map(|image| {
        let field =
            |name| text::split_at_commas(image).find_map(|field| text::strip_prefix(field, name));
        Some((field("arch=")?.to_str()?.to_owned(), field("file=")?.into()))
    });
    bundled.chain(packaged).collect()
}

/// The bundler's job that the linker wrapper would end with, had it linked the code objects itself.
pub(super) fn in_place_of_wrapper(
    wrapper: &ListedJob,
    images: &mut [(String, PathBuf)],
    output: &Path,
) -> Result<Step, Refusal> {
    let wrapper = &wrapper.job;
    let bundler = wrapper
        .joined_values("--linker-path=")
        .next()
        .filter(|_| wrapper.has("--emit-fatbin-only"));
    let bundler = bundler.ok_or(
        "this clang links its GPU code together with the host's, so they cannot be cached apart",
    )?;
    let host = wrapper
        .joined_values("--host-triple=")
        .find(|triple| !text::starts_with(triple, "amdgcn"));
    let mut ids = text::concat(
        "-targets=host-",
        host.unwrap_or("x86_64-unknown-linux-gnu".as_ref()),
    );
    images.sort_by(|one, other| other.cmp(one));
    images
        .iter()
        .for_each(|(target, _)| ids.push(format!(",hip-amdgcn-amd-amdhsa--{target}")));

    let files = Vec::from_iter(images.iter().map(|(_, file)| file.clone()));
    let mut job = Job::new(bundler, ["-type=o", "-bundle-align=4096"]);
    job.arguments
        .extend(wrapper.has("--compress").then(|| "-compress".into()));
    job.arguments.extend(
        wrapper
            .joined_values("--compression-level=")
            .map(|level| text::concat("-compression-level=", level)),
    );
    job.arguments
        .extend([ids, text::concat("-input=", fs::EMPTY_FILE)]);
    job.arguments
        .extend(files.iter().map(|file| text::concat("-input=", file)));
    job.arguments.push(text::concat("-output=", output));
    Ok(Step::new(
        "bundle",
        Action::Run(job),
        files,
        vec![output.to_owned()],
    ))
}

//! The jobs that gather the code of all targets into one file.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::driver::DriverJob;
use crate::driver::triple::{self, is_gpu_triple};
use crate::jobs::graph::{Action, Step};
use crate::refusal::{Inseparable, Refusal};
use base::os::{Job, fs};
use base::text;
use binary::bundle;

/// The code for one target, as a bundler or a packager is given it.
pub(super) struct TargetCode {
    pub target: String,
    /// Its name in a bundle.
    pub id: String,
    pub file: PathBuf,
}

pub(super) fn images_of(collector: &DriverJob) -> Vec<TargetCode> {
    let lists = collector.job.joined_values("-targets=");
    let pairs = lists.flat_map(text::split_at_commas).zip(collector.bundlers_inputs());
    let bundled = pairs.filter_map(|(id, file)| {
        Some(TargetCode { target: bundle::target_of(id.to_str()?)?.into(), id: id.to_str()?.into(), file: file.into() })
    });
    let packaged = collector.job.joined_values("--image=").filter_map(|image| {
        let field = |name| text::split_at_commas(image).find_map(|field| text::strip_prefix(field, name));
        let [kind, triple, target] = ["kind=", "triple=", "arch="].map(|name| field(name).and_then(OsStr::to_str));
        Some(TargetCode {
            target: target?.into(),
            id: format!("{}-{}--{}", kind?, triple::in_bundle(triple?), target?),
            file: field("file=")?.into(),
        })
    });
    bundled.chain(packaged).collect()
}

/// The name that a linker wrapper gives to the host's empty entry in its bundle.
pub(super) fn host_id(wrapper: &DriverJob) -> Result<String, Refusal> {
    let mut triples = wrapper.job.joined_values("--host-triple=");
    let triple = triples.find(|triple| !is_gpu_triple(triple) && wrapper.links_only_gpu_code());
    let triple = triple.ok_or(Inseparable::LinkedWithHost)?;
    Ok(format!("host-{}", triple.display()))
}

/// The bundler's job that the linker wrapper would end with, had it linked the code objects itself.
pub(super) fn in_place_of_wrapper(wrapper: &DriverJob, images: &[TargetCode], step: &Step) -> Result<Step, Refusal> {
    let bundler = wrapper.job.joined_values("--linker-path=").next();
    let bundler = bundler.ok_or(Inseparable::NotOneBundle)?;
    let mut images = Vec::from_iter(images);
    images.sort_by(|one, other| other.target.cmp(&one.target));
    let ids = String::from_iter(images.iter().map(|image| format!(",{}", image.id)));
    let files = Vec::from_iter(images.iter().map(|image| image.file.clone()));

    let mut job = Job::new(bundler, ["-type=o", "-bundle-align=4096"]);
    let args = &mut job.arguments;
    args.extend(wrapper.compresses().then(|| "-compress".into()));
    let levels = wrapper.job.joined_values("--compression-level=");
    args.extend(levels.map(|level| text::concat("-compression-level=", level)));
    args.push(format!("-targets={}{ids}", host_id(wrapper)?).into());
    args.push(text::concat("-input=", fs::EMPTY_FILE));
    args.extend(files.iter().map(|file| text::concat("-input=", file)));
    args.push(text::concat("-output=", &step.outputs[0]));
    let outputs = vec![step.outputs[0].clone()];
    Ok(Step::new("bundle", Action::Run(job), files, outputs))
}

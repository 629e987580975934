//! Asks the compiler what its own jobs get from a command line, and how two command lines differ in that.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;

use crate::args::{Argument, OFFLOAD_ARCH};
use crate::error::{Error, Result};
use crate::listing::{ListedJob, Listing, Tool};
use crate::os::Job;
use crate::session::Command;
use crate::text;

/// Stands for a name that differs from one run to the next.
const TEMPORARY: &str = "<temporary>";

/// Each job's options with their values, by the job's name.
#[derive(PartialEq)]
pub struct Effects(BTreeMap<String, Vec<String>>);

/// An option that only one of two command lines leads to, or that has different values in them.
pub struct Difference<'a> {
    pub job: &'a str,
    pub one: Option<String>,
    pub other: Option<String>,
}

impl Effects {
    /// The effects of a command with only some of its arguments.
    pub fn of(command: &Command, keep: impl Fn(&Argument) -> bool) -> Result<Self> {
        let compiler = &command.compiler.value;
        let words = command
            .plan
            .arguments
            .iter()
            .filter(|argument| keep(argument))
            .flat_map(Argument::words);
        let mut probe = Job::new(compiler, words);
        probe.directory =
            Some(command.directory.clone()).filter(|directory| !directory.as_os_str().is_empty());
        let remedy = "give arguments that build, from the directory that they build in";
        let listing = Listing::of(probe)?;
        if let Some(error) = listing.error() {
            return Err(Error::new(
                format!("{} rejects the command: {error}", compiler.display()),
                remedy,
            ));
        }
        let mut jobs = BTreeMap::<_, Vec<_>>::new();
        for listed in &listing.jobs {
            if let Some(name) = name_of(listed) {
                jobs.entry(name)
                    .or_default()
                    .extend(options_of(&listed.job.arguments, &listing));
            }
        }
        Ok(Self(jobs))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<Difference<'a>> {
        let only_others = other.0.keys().filter(|name| !self.0.contains_key(*name));
        let in_job = |job: &'a String| {
            let [one, other] =
                [self, other].map(|effects| effects.0.get(job).map_or(&[][..], Vec::as_slice));
            paired(surplus(one, other), surplus(other, one))
                .into_iter()
                .map(move |(one, other)| Difference { job, one, other })
        };
        self.0.keys().chain(only_others).flat_map(in_job).collect()
    }
}

/// If a command names no GPU and none was found, the option that names the one which clang takes.
pub fn default_target(command: &Command) -> Option<OsString> {
    command
        .plan
        .targets
        .as_ref()
        .filter(|targets| targets.names.is_empty())?;
    let listing = Listing::of_empty_source(&command.compiler.value, None).ok()?;
    listing
        .jobs
        .iter()
        .find_map(ListedJob::gpu)
        .map(|gpu| text::concat(OFFLOAD_ARCH, gpu))
}

/// The steps that only move code between files have no name.
fn name_of(listed: &ListedJob) -> Option<String> {
    let name = match (listed.tool, listed.gpu()) {
        (Tool::HostCompiler, _) => "host",
        (Tool::GpuCompiler, gpu) => {
            return Some(format!("device {}", gpu.unwrap_or_default().display()));
        }
        (Tool::Linker, Some(_)) => "device link",
        (Tool::LinkerWrapper, _) if listed.links_only_gpu_code() => "device link",
        (Tool::Linker | Tool::LinkerWrapper | Tool::Other, _) => "link",
        (Tool::Assembler | Tool::Bundler | Tool::Packager, _) => return None,
    };
    Some(name.into())
}

fn options_of(words: &[OsString], listing: &Listing) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    let mut awaits_value = false;
    for word in words {
        let text = if listing.is_temporary(word) {
            TEMPORARY.into()
        } else {
            text::shown([word])
        };
        let looks_like_value_of = |option: &str| {
            !text.starts_with('-') && option.starts_with('-') && !option.contains([' ', '='])
        };
        match options.last_mut() {
            Some(option) if awaits_value || looks_like_value_of(option) => {
                option.extend([" ", &text])
            }
            _ => options.push(text),
        }
        awaits_value = word == "-mllvm";
    }
    // clang derives the unit's ID from the whole command line.
    options.retain(|option| !option.starts_with("-cuid=") && option != TEMPORARY);
    options
}

/// The options that `of` has more often than `over`, each once.
fn surplus(of: &[String], over: &[String]) -> Vec<String> {
    let mut counts = HashMap::<&String, usize>::new();
    over.iter()
        .for_each(|option| *counts.entry(option).or_default() += 1);
    let mut left = Vec::new();
    for option in of {
        match counts.get_mut(option) {
            Some(count @ 1..) => *count -= 1,
            _ if left.contains(option) => {}
            _ => left.push(option.clone()),
        }
    }
    left
}

/// Puts two values of one option side by side.
fn paired(ones: Vec<String>, mut others: Vec<String>) -> Vec<(Option<String>, Option<String>)> {
    let name = |option: &str| {
        if option.starts_with("-O") {
            "-O"
        } else {
            option.split('=').next().unwrap_or(option)
        }
        .to_owned()
    };
    let mut pairs = Vec::new();
    for one in ones {
        let partner = others.iter().position(|other| name(other) == name(&one));
        pairs.push((Some(one), partner.map(|index| others.remove(index))));
    }
    pairs.extend(others.into_iter().map(|other| (None, Some(other))));
    pairs
}

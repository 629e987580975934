//! Reads the jobs that clang's driver lists under `-###`.

use std::ffi::{OsStr, OsString};

use crate::os::{Job, fs, string};
use crate::text;

/// The lines that the driver prints about itself start with these.
const BANNER: [&str; 8] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
    " (in-process)",
];

/// The programs that the driver runs, by the names that they have without a version.
const TOOLS: [(&str, Tool); 9] = [
    ("clang-offload-bundler", Tool::Bundler),
    ("clang-offload-packager", Tool::Packager),
    ("llvm-offload-binary", Tool::Packager),
    ("clang-linker-wrapper", Tool::LinkerWrapper),
    ("lld", Tool::Linker),
    ("ld.lld", Tool::Linker),
    ("llvm-link", Tool::Linker),
    ("llvm-mc", Tool::Assembler),
    // The driver calls itself to assemble the file that embeds linked GPU code.
    ("clang", Tool::Assembler),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    HostCompiler,
    GpuCompiler,
    Assembler,
    Linker,
    Bundler,
    Packager,
    LinkerWrapper,
    /// Any other program. The system's linker is one, since it can have any name.
    Other,
}

#[derive(Clone, Debug)]
pub struct ListedJob {
    pub tool: Tool,
    pub job: Job,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub jobs: Vec<ListedJob>,
    /// The driver's own warnings and errors.
    pub diagnostics: Vec<u8>,
    /// The assembly that `-fhip-dump-offload-linker-script` printed.
    pub script: Vec<u8>,
    /// The first line that is none of the above.
    pub unknown_line: Option<String>,
}

impl Listing {
    pub fn parse(mut rest: &[u8]) -> Self {
        let mut listing = Self::default();
        while !rest.is_empty() {
            if let Some((words, after)) = quoted_words(rest) {
                listing
                    .jobs
                    .push(ListedJob::new(Job::new(&words[0], &words[1..])));
                rest = after;
                continue;
            }
            let end = memchr::memchr(b'\n', rest).map_or(rest.len(), |newline| newline + 1);
            listing.add_line(&rest[..end]);
            rest = &rest[end..];
        }
        listing
    }

    fn add_line(&mut self, line: &[u8]) {
        let continues_script = line.starts_with(b"  .") || line.ends_with(b":\n");
        if line.starts_with(b"#") || !self.script.is_empty() && continues_script {
            self.script.extend_from_slice(line);
        } else if ["warning: ", "error: ", "note: "]
            .iter()
            .any(|level| text::contains(line, level))
        {
            self.diagnostics.extend_from_slice(line);
        } else if !is_banner(line) {
            self.unknown_line
                .get_or_insert_with(|| String::from_utf8_lossy(line).trim().to_owned());
        }
    }

    /// The driver's first error. Older clangs exit with 0 under `-###` even when they report one.
    pub fn error(&self) -> Option<String> {
        let said = String::from_utf8_lossy(&self.diagnostics);
        said.lines()
            .find_map(|line| Some(line.split_once("error: ")?.1.to_owned()))
    }
}

fn is_banner(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
        || text::contains(line, "clang version ")
        || BANNER
            .iter()
            .any(|start| line.starts_with(start.as_bytes()))
}

/// Reads one job, in which each word has a blank before it and double quotes around it. A word may
/// hold a newline.
fn quoted_words(mut rest: &[u8]) -> Option<(Vec<OsString>, &[u8])> {
    let mut words = Vec::new();
    while let Some(inside) = rest.strip_prefix(b" \"") {
        let (mut word, mut bytes) = (Vec::new(), inside.iter());
        loop {
            match *bytes.next()? {
                b'"' => break,
                b'\\' => word.push(*bytes.next()?),
                byte => word.push(byte),
            }
        }
        words.push(string::owned(word));
        rest = bytes.as_slice();
    }
    rest.strip_prefix(b"\n")
        .filter(|_| !words.is_empty())
        .map(|after| (words, after))
}

impl ListedJob {
    fn new(job: Job) -> Self {
        let name =
            fs::name(&job.program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        let tool = match job.arguments.first().and_then(|first| first.to_str()) {
            Some("-cc1") if job.value_after("-triple").is_some_and(is_gpu_triple) => {
                Tool::GpuCompiler
            }
            Some("-cc1") => Tool::HostCompiler,
            Some("-cc1as") => Tool::Assembler,
            _ => TOOLS
                .iter()
                .find(|(known, _)| *known == name)
                .map_or(Tool::Other, |(_, tool)| *tool),
        };
        Self { tool, job }
    }

    pub fn is_compiler(&self) -> bool {
        matches!(self.tool, Tool::HostCompiler | Tool::GpuCompiler)
    }

    /// A compiler's source file.
    pub fn source(&self) -> Option<&OsStr> {
        self.job
            .arguments
            .last()
            .map(OsString::as_os_str)
            .filter(|_| self.is_compiler())
    }

    /// The GPU that a compiler or a linker works for.
    pub fn gpu(&self) -> Option<&OsStr> {
        match self.tool {
            Tool::GpuCompiler => self.job.value_after("-target-cpu"),
            _ => self
                .job
                .joined_values("-plugin-opt=mcpu=")
                .find(|cpu| text::starts_with(cpu, "gfx")),
        }
    }

    pub fn outputs(&self) -> Vec<OsString> {
        match self.tool {
            Tool::Bundler => self.bundlers_files("-output"),
            _ => Vec::from_iter(self.job.value_after("-o").map(OsString::from)),
        }
    }

    /// The bundler takes an option for each file. Up to clang 14 it took one list.
    pub fn bundlers_files(&self, option: &str) -> Vec<OsString> {
        let (single, list) = (format!("{option}="), format!("{option}s="));
        let listed = self
            .job
            .joined_values(&list)
            .flat_map(text::split_at_commas);
        self.job
            .joined_values(&single)
            .chain(listed)
            .map(OsString::from)
            .collect()
    }

    /// A few words that tell people which job this is.
    pub fn title(&self) -> String {
        let for_gpu = self
            .gpu()
            .map(|gpu| format!(" for {}", gpu.display()))
            .unwrap_or_default();
        let source = self.source().unwrap_or_default().display();
        match self.tool {
            Tool::HostCompiler => format!("compile {source} for the host"),
            Tool::GpuCompiler => format!("compile {source}{for_gpu}"),
            Tool::Assembler => "assemble".into(),
            Tool::Bundler if self.job.has("-unbundle") => "unbundle".into(),
            Tool::Bundler | Tool::Packager => "bundle".into(),
            Tool::LinkerWrapper => "link for each GPU".into(),
            Tool::Linker | Tool::Other => format!("link{for_gpu}"),
        }
    }
}

fn is_gpu_triple(triple: &OsStr) -> bool {
    ["amdgcn", "amdgpu", "spirv"]
        .iter()
        .any(|architecture| text::starts_with(triple, architecture))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_keep_quotes_and_newlines_and_other_lines_are_sorted() {
        let text = "Debian clang version 15\nTarget: x\nclang: warning: unused\n# script\nlabel:\n  .incbin \"f\"\n \
                    \"/bin/clang\" \"-cc1\" \"-DA=\\\"\n \\$\" \"\" \"a.cpp\"\n \"/bin/lld-15\" \"-o\" \"out\"\nstray\n";
        let listing = Listing::parse(text.as_bytes());
        assert_eq!(
            listing.jobs[0].job.arguments,
            ["-cc1", "-DA=\"\n $", "", "a.cpp"]
        );
        assert_eq!(
            (listing.jobs[1].tool, listing.jobs[1].outputs()),
            (Tool::Linker, vec!["out".into()])
        );
        assert_eq!(listing.script, b"# script\nlabel:\n  .incbin \"f\"\n");
        assert_eq!(listing.diagnostics, b"clang: warning: unused\n");
        assert_eq!(listing.unknown_line.as_deref(), Some("stray"));
    }
}

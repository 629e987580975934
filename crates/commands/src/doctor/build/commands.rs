//! Reads the commands that a build really runs. CMake leaves launchers out of `compile_commands.json`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::os::{Job, env, fs, process};
use base::text;
use bstr::ByteSlice;

use crate::logged::database::Database;

pub(super) struct BuildCommand {
    pub args: Vec<OsString>,
    pub directory: PathBuf,
}

/// `path` is a build directory, or a compilation database.
pub(super) fn read(path: &Path) -> Result<Vec<BuildCommand>> {
    let mut database = match from_ninja(path) {
        Some(listed) => Database::parse(path.join("build.ninja"), listed)?,
        None if fs::is_file(path) || fs::exists(&path.join("compile_commands.json")) => Database::read(path)?,
        None => {
            return Err(Error::new(
                format!("{} has no compile_commands.json, and no build.ninja that ninja can read", path.display()),
                "name the build directory, and configure it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON; for Make, Bear \
                 writes that file, as docs/migration.md shows",
            ));
        }
    };
    let mut commands = Vec::new();
    let mut launchers = Launchers::default();
    database.for_each(|_, mut args, directory| {
        args.splice(..0, launchers.before(&args, directory));
        for part in args.split(|arg| arg == "&&").filter(|part| !part.is_empty()) {
            commands.push(BuildCommand { args: part.to_vec(), directory: directory.into() });
        }
        Ok(())
    })?;
    Ok(commands)
}

fn from_ninja(directory: &Path) -> Option<Vec<u8>> {
    let ninja = env::which("ninja").filter(|_| fs::exists(&directory.join("build.ninja")))?;
    let job = Job::new(ninja, text::os_strings!["-C", directory, "-t", "compdb", "-x"]);
    let listed = process::output(&job).ok().filter(|listed| listed.status.success())?;
    Some(listed.stdout)
}

/// The recipes in CMake's Makefiles, by each file and the object that they make.
#[derive(Default)]
struct Launchers(HashMap<PathBuf, HashMap<OsString, Vec<OsString>>>);

impl Launchers {
    /// The arguments that a recipe has before the compiler.
    fn before(&mut self, command: &[OsString], directory: &Path) -> Vec<OsString> {
        let Some(object) = output_of(command) else {
            return Vec::new();
        };
        let Some(target) = Path::new(object).ancestors().find(|part| fs::has_extension(part, "dir")) else {
            return Vec::new();
        };
        let makefile = directory.join(target).join("build.make");
        let recipes = self.0.entry(makefile).or_insert_with_key(|makefile| recipes_in(makefile));
        let recipe = recipes.get(object).and_then(|args| args.rsplit(|arg| arg == "&&").next()).unwrap_or_default();
        let compiler = recipe.iter().position(|arg| *arg == command[0]);
        recipe[..compiler.unwrap_or(0)].to_vec()
    }
}

fn recipes_in(makefile: &Path) -> HashMap<OsString, Vec<OsString>> {
    let text = fs::map(makefile).map(|text| text.to_vec()).unwrap_or_default();
    let recipes = text.lines().filter(|line| line.starts_with(b"\t")).filter_map(text::split_shell_words);
    recipes.filter_map(|args| Some((output_of(&args)?.clone(), args))).collect()
}

fn output_of(args: &[OsString]) -> Option<&OsString> {
    Some(&args.windows(2).find(|pair| pair[0] == "-o")?[1])
}

//! The text files of a prefix. A path goes into each in that language's own quoting.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Value};

use crate::error::{Error, Result};
use crate::flagset::site;
use crate::session::Session;
use crate::settings::config;
use crate::source::Chosen;
use crate::text;

pub const ACTIVATION: &str = "activate.sh";
pub const MODULE_DIRECTORY: &str = "modulefiles";
pub const TOOLCHAIN: &str = "toolchain.cmake";
/// PyTorch and CuPy read the second; HIP's sample Makefiles read the third.
const ROOT_VARIABLES: [&str; 3] = ["ROCM_PATH", "ROCM_HOME", "HIP_PATH"];

pub fn all(
    directory: &Path,
    session: &Session,
    old_config: &str,
) -> Result<[(String, Vec<u8>); 4]> {
    Ok([
        (
            config::LOCATION.into(),
            config_file(session, old_config)?.into(),
        ),
        (ACTIVATION.into(), activation(directory)),
        (
            format!("{MODULE_DIRECTORY}/hipshim"),
            modulefile(toml_text(directory.as_os_str())?).into(),
        ),
        (TOOLCHAIN.into(), include_bytes!("toolchain.cmake").into()),
    ])
}

/// The settings in force, written into the old file so that its comments stay.
fn config_file(session: &Session, old: &str) -> Result<String> {
    let (settings, roots) = (&session.settings, &session.install.roots);
    let one = |word: Option<OsString>| {
        word.map(|word| toml_text(&word).map(Value::from))
            .transpose()
    };
    let list = |words: Vec<&str>| (!words.is_empty()).then(|| Value::from_iter(words));
    let absolute = |path: &Path| {
        std::path::absolute(path)
            .unwrap_or(path.into())
            .into_os_string()
    };
    let named = |place: Option<&Chosen<PathBuf>>| {
        place
            .filter(|place| place.source.is_set_by_user())
            .map(|place| absolute(&place.value))
    };
    let name_or_path = |setting: &Option<Chosen<OsString>>| {
        let value = &setting.as_ref()?.value;
        Some(if site::is_path(value) {
            absolute(value.as_ref())
        } else {
            value.clone()
        })
    };
    let targets = settings
        .targets
        .iter()
        .flat_map(|targets| &targets.value)
        .map(|name| toml_text(name));
    // A HIP root is stored where the ROCm root does not lead to it.
    let hip_is_inside =
        roots.hip.value == roots.rocm.value || roots.hip.value == roots.rocm.value.join("hip");

    let mut document: DocumentMut = old
        .parse()
        .map_err(|error| Error::new(format!("{}: {error}", config::LOCATION), "correct it"))?;
    for (key, value) in [
        ("rocm_path", one(Some(absolute(&roots.rocm.value)))?),
        (
            "hip_path",
            one((!hip_is_inside).then(|| absolute(&roots.hip.value)))?,
        ),
        ("clang_path", one(named(roots.clang_path.as_ref()))?),
        (
            "device_lib_path",
            one(named(roots.device_lib_path.as_ref()))?,
        ),
        ("profile", Some(settings.profile.value.name.into())),
        ("flagset", one(name_or_path(&settings.flagset_name))?),
        ("disable", list(settings.disabled.clone())),
        ("device_opt", settings.device_opt.as_ref().map(Value::from)),
        ("targets", list(targets.collect::<Result<_>>()?)),
        ("launcher", one(name_or_path(&settings.launcher))?),
    ] {
        let Some(mut value) = value else {
            document.remove(key);
            continue;
        };
        if let Some(before) = document.get(key).and_then(|item| item.as_value()) {
            *value.decor_mut() = before.decor().clone();
        }
        document[key] = value.into();
    }
    Ok(document.to_string())
}

fn toml_text(word: &std::ffi::OsStr) -> Result<&str> {
    text::utf8(word, "TOML")
}

fn activation(directory: &Path) -> Vec<u8> {
    let [first, others @ ..] = ROOT_VARIABLES;
    let mut rest = String::from("\n");
    rest.extend(others.map(|name| format!("export {name}=\"${first}\"\n")));
    for (list, entry) in [("PATH", "/bin"), ("CMAKE_PREFIX_PATH", "")] {
        rest += &format!(
            "case \"${{{list}-}}:\" in \"${first}{entry}:\"*) ;; *) export {list}=\"${first}{entry}${{{list}:+:${list}}}\" ;; esac\n"
        );
    }
    let start = format!(
        "# Source this file to build with hipshim. `hipshim prefix` rewrites it.\nexport {first}="
    );
    [
        start.as_bytes(),
        &text::shell_quote(directory),
        rest.as_bytes(),
    ]
    .concat()
}

fn modulefile(directory: &str) -> String {
    let is_plain = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "/._-".contains(c);
    let escaped: String = directory
        .chars()
        .flat_map(|c| (!is_plain(c)).then_some('\\').into_iter().chain([c]))
        .collect();
    let variables = ROOT_VARIABLES
        .map(|name| format!("setenv {name} $root\n"))
        .concat();
    format!(
        "#%Module1.0\n# `hipshim prefix` rewrites this file.\nmodule-whatis {{ROCm with hipshim's hipcc and hipconfig}}\n\
         set root {escaped}\n{variables}prepend-path PATH $root/bin\nprepend-path CMAKE_PREFIX_PATH $root\n"
    )
}

//! The text files through which a prefix is used. A path goes into each in that language's own quoting.

use std::path::Path;

use base::error::Result;
use base::text;
use wrapper::session::Session;

pub const ACTIVATION: &str = "activate.sh";
pub const MODULE_DIRECTORY: &str = "modulefiles";
pub const TOOLCHAIN: &str = "toolchain.cmake";
pub const HIP_LANGUAGE: &str = "hip-language.cmake";
/// The toolchain file and HIP's own CMake packages all include this one.
pub const CMAKE_SETTINGS: &str = "etc/hipshim.cmake";

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn all(directory: &Path, session: &Session) -> Result<[(String, String); 5]> {
    let directory = text::utf8(directory.as_os_str(), "Tcl")?;
    let activation = include_str!("templates/activate.sh").replace("@PREFIX@", &text::shown([directory]));
    let modulefile = include_str!("templates/modulefile.tcl")
        .replace("@VERSION@", VERSION)
        .replace("@RELEASE@", session.install.roots.release.name)
        .replace("@PREFIX@", &tcl_word(directory));
    Ok([
        (ACTIVATION.into(), activation),
        (format!("{MODULE_DIRECTORY}/hipshim/{VERSION}"), modulefile),
        (TOOLCHAIN.into(), include_str!("templates/toolchain.cmake").into()),
        (HIP_LANGUAGE.into(), include_str!("templates/hip-language.cmake").into()),
        (CMAKE_SETTINGS.into(), include_str!("templates/hipshim.cmake").into()),
    ])
}

fn tcl_word(text: &str) -> String {
    text::escaped(text, |c| c.is_ascii() && !c.is_ascii_alphanumeric() && !"/._-".contains(c))
}

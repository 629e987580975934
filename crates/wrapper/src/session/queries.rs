//! The options of hipcc that it answers itself, without running a compiler.

use super::{Invocation, Session};
use crate::args::Arguments;
use crate::args::OptionKind::{CxxFlags, LdFlags, ShortVersion, Version};
use crate::flagset::Block;
use base::error::Result;
use base::text;

impl Session {
    pub fn version_line(&self) -> String {
        format!("HIP version: {}\n", self.install.roots.version)
    }

    /// What hipcc prints in place of running a compiler, if the arguments ask for that.
    pub fn own_answer(&self, invocation: &Invocation) -> Result<Option<Vec<u8>>> {
        let kinds = invocation.arguments.kinds();
        if !kinds.has_any(&[ShortVersion, CxxFlags, LdFlags]) {
            return Ok(None);
        }
        let mut answer = String::new();
        if kinds.has(Version) {
            answer += &self.version_line();
        }
        if kinds.has(ShortVersion) {
            answer += &format!("{}\n", self.install.roots.version);
        }
        let mut flags = Vec::new();
        for (query, block) in [(CxxFlags, Block::Cxx), (LdFlags, Block::Link)] {
            if kinds.has(query) {
                flags.extend(self.flags(invocation.clone(), block)?);
            }
        }
        Ok(Some([answer.into(), text::shell_line(flags)].concat()))
    }
}

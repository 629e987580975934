//! The options of hipcc that it answers itself, without running a compiler.

use super::{Invocation, Session};
use crate::args::{Arguments, OptionKind};
use crate::error::Result;
use crate::flagset::Block;
use crate::text;

impl Session {
    pub fn version_line(&self) -> String {
        format!("HIP version: {}\n", self.install.roots.version)
    }

    /// What hipcc prints in place of running a compiler, if the arguments ask for that.
    pub fn own_answer(&self, invocation: &Invocation) -> Result<Option<Vec<u8>>> {
        let kinds = invocation.arguments.kinds();
        if !kinds.has_any(&[
            OptionKind::ShortVersion,
            OptionKind::CxxFlags,
            OptionKind::LdFlags,
        ]) {
            return Ok(None);
        }
        let mut answer = String::new();
        if kinds.has(OptionKind::Version) {
            answer += &self.version_line();
        }
        if kinds.has(OptionKind::ShortVersion) {
            answer += &format!("{}\n", self.install.roots.version);
        }
        let mut flags = Vec::new();
        for (query, block) in [
            (OptionKind::CxxFlags, Block::Cxx),
            (OptionKind::LdFlags, Block::Link),
        ] {
            if kinds.has(query) {
                flags.extend(self.flags(invocation.clone(), block)?);
            }
        }
        Ok(Some(
            [answer.into_bytes(), text::shell_line(flags)].concat(),
        ))
    }
}

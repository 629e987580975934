//! A value together with the reason why it was chosen.

use std::fmt;
use std::path::PathBuf;

/// Where a value came from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Option(&'static str),
    Variable(&'static str),
    Config {
        key: &'static str,
        file: PathBuf,
    },
    /// Nobody set the value. The text says how it was found.
    Found(&'static str),
}

#[derive(Clone, Debug)]
pub struct Chosen<T> {
    pub value: T,
    pub source: Source,
}

impl<T> Chosen<T> {
    pub fn new(value: T, source: Source) -> Self {
        Self { value, source }
    }

    pub fn found(value: T, reason: &'static str) -> Self {
        Self::new(value, Source::Found(reason))
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Chosen<U> {
        Chosen::new(convert(self.value), self.source)
    }
}

impl Source {
    pub fn is_set_by_user(&self) -> bool {
        !matches!(self, Self::Found(_))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Option(text) | Self::Variable(text) | Self::Found(text) => formatter.write_str(text),
            Self::Config { key, file } => write!(formatter, "{key} in {}", file.display()),
        }
    }
}

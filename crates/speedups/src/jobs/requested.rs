//! Whether a speed-up was asked for, and if so, whether it is used.

use crate::Refusal;

#[derive(Default)]
pub enum Requested<T> {
    /// The user has not asked for it.
    #[default]
    No,
    Refused(Refusal),
    Granted(T),
}

impl<T> Requested<T> {
    pub fn granted(&self) -> Option<&T> {
        match self {
            Self::Granted(value) => Some(value),
            _ => None,
        }
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(why) => Some(why),
            _ => None,
        }
    }
}

impl<T> From<Result<T, Refusal>> for Requested<T> {
    fn from(answer: Result<T, Refusal>) -> Self {
        answer.map_or_else(Self::Refused, Self::Granted)
    }
}

//! Errors in a program.

/// What is wrong with a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl<T: Into<String>> From<T> for Error {
    fn from(message: T) -> Self {
        Self(message.into())
    }
}

//! Why metadata cannot be used.

/// Why metadata cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MetadataError {
    /// The bytes are not MessagePack, have a key that is not text, or nest too deeply.
    #[error("the metadata is damaged")]
    Damaged,
    /// A key that runtimes need is missing.
    #[error("{owner} has no `{key}`")]
    Missing {
        /// What lacks it, such as "the kernel `axpy`".
        owner: String,
        /// The key.
        key: &'static str,
    },
    /// A value is of the wrong kind.
    #[error("`{key}` of {owner} must be {expected}")]
    Invalid {
        /// What has it.
        owner: String,
        /// The key.
        key: &'static str,
        /// What it must be.
        expected: String,
    },
    /// Two inputs give different values for one key.
    #[error("the inputs' metadata disagree on `{0}`")]
    Conflict(String),
}

//! The kinds of error that a front end tells apart. Any other error means that a tool or the machine failed.

/// A failure with a cause that the user can act on.
#[derive(Debug, Clone, thiserror::Error)]
pub enum KnownError {
    /// The arguments, the config or an input file are invalid.
    #[error("{0}")]
    Input(String),
    /// The unchanged design fails its tests, is flaky or runs no test.
    #[error("{message}")]
    Baseline { message: String, log: String },
    #[error("interrupted")]
    Interrupted,
}

/// Whether `error` only says that the work was stopped.
pub fn is_interruption(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(KnownError::Interrupted))
}

/// Builds an [`anyhow::Error`] that holds a [`KnownError::Input`].
macro_rules! bad_input {
    ($($message:tt)*) => {
        anyhow::Error::new($crate::error::KnownError::Input(format!($($message)*)))
    };
}
pub(crate) use bad_input;

//! Why a model is not differentiated.

use proc_macro2::Span;

pub type Result<T> = std::result::Result<T, Refusal>;

#[derive(Clone, Debug)]
pub struct Refusal {
    pub error: syn::Error,
    /// Whether only an ordinary mistake should lead here. rustc reports that in the function as
    /// written, so a second message would be noise.
    pub is_left_to_rustc: bool,
}

impl Refusal {
    pub fn new(span: Span, message: impl std::fmt::Display) -> Self {
        syn::Error::new(span, message).into()
    }

    pub fn left_to_rustc(span: Span, message: impl std::fmt::Display) -> Self {
        Self { is_left_to_rustc: true, ..Self::new(span, message) }
    }
}

impl From<syn::Error> for Refusal {
    fn from(error: syn::Error) -> Self {
        Self { error, is_left_to_rustc: false }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.error.fmt(formatter)
    }
}

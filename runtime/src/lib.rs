//! Derivatives of ordinary Rust functions, generated at compile time.

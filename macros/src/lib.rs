//! The attribute macros of rolldiff. Depend on the `rolldiff` crate, which re-exports them.

//! Lists whose length or indices are known only at run time.

mod growth;
mod indexing;
mod references;
pub mod routes;
pub mod storage;

#[derive(Default)]
pub struct State {
    /// Whether passive data of unknown type may be stored, as floats.
    takes_opaques_for_floats: bool,
}

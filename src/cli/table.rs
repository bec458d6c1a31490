//! To be removed.

pub use crate::render::table::*;

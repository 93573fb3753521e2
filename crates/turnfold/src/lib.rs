//! Wire types and the reference reducer.

//! The commands, run as a user would run them.

mod catch_up;
mod check;
mod common;
mod fold;
mod hard_input;
mod kit;
mod stored;

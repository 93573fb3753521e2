//! The commands, run as a user would run them.

mod catch_up;
mod check;
mod common;
mod detect;
mod docs;
mod fold;
mod hard_input;
mod help;
mod kit;
mod stored;
mod view;

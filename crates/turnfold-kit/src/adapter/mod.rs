//! Both ends of the adapter protocol: one JSON request a line in, one reply a line out.

mod child;
mod messages;
mod process;
mod server;

pub use messages::{Folded, Hello, Level, NormalizeRequest, PROTOCOL, Reply, Request, Role};
pub use process::Process;
pub use server::serve;

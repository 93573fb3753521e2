//! The ids by which the spec, a diagnostic, a vector and a report name a rule.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::wire::closed_set;

closed_set! {
    /// How strongly a rule binds.
    Level {
        /// Breaking it is an error.
        Must = "MUST",
        /// Breaking it earns a warning.
        Should = "SHOULD",
    }
}

/// A rule of the spec. It prints and serializes as its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline, with = "String"))]
pub struct Rule {
    /// Its permanent id, such as `seq-gap`.
    pub id: &'static str,
    /// How strongly it binds.
    pub level: Level,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id)
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.id)
    }
}

/// Declares a constant for each rule that a module reports, and `ALL`, which tests hold against
/// the spec.
#[doc(hidden)]
#[macro_export]
macro_rules! rules {
    ($($name:ident = $id:literal, $level:ident;)*) => {
        $(
            #[doc = concat!("The rule `", $id, "`.")]
            pub const $name: $crate::Rule = $crate::Rule { id: $id, level: $crate::Level::$level };
        )*
        /// Every rule of this module.
        pub const ALL: &[$crate::Rule] = &[$($name),*];
    };
}

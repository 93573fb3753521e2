//! The three shapes that every wire type has: an object, a closed set of strings, a tagged union.
//!
//! Serde's own forms accept what the wire forbids (`null` for an optional member, an object or a
//! number for a tag), and its tagged form buffers every value, so the shapes are spelled out once.

/// An object with required and optional members, and a `new` that takes the required ones.
macro_rules! object {
    (
        $(#[$attr:meta])*
        $name:ident $(<$life:lifetime>)? { $($(#[$req_attr:meta])* $req:ident: $req_type:ty,)* }
        $(optional { $($(#[$opt_attr:meta])* $opt:ident: $opt_type:ty,)* })?
        $(rest $extra:ident)?
    ) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        $(#[$attr])*
        #[serde(rename_all = "camelCase", expecting = "an object")]
        pub struct $name $(<$life>)? {
            $($(#[$req_attr])* pub $req: $req_type,)*
            $($(
                $(#[$opt_attr])*
                #[serde(default, deserialize_with = "crate::wire::present")]
                #[serde(skip_serializing_if = "Option::is_none")]
                #[cfg_attr(feature = "schema", schemars(transform = crate::schema::forbid_null))]
                pub $opt: Option<$opt_type>,
            )*)?
            $(
                /// Members that this version does not define, kept as they came.
                #[serde(flatten)]
                #[cfg_attr(feature = "schema", schemars(skip))]
                pub $extra: $crate::wire::Extra,
            )?
        }

        impl $(<$life>)? $name $(<$life>)? {
            /// Takes the required members and leaves every optional one absent.
            pub fn new($($req: impl Into<$req_type>),*) -> Self {
                Self {
                    $($req: $req.into(),)*
                    $($($opt: None,)*)?
                    $($extra: Default::default(),)?
                }
            }
        }
    };
}

/// An [`object!`] that is stored whole, and so keeps unknown members in `extra`.
macro_rules! record {
    ($($definition:tt)*) => {
        $crate::wire::object! { $($definition)* rest extra }
    };
}

/// A closed set of strings.
macro_rules! closed_set {
    ($(#[$attr:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$attr])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// The value as the wire spells it.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The value that the wire spells as `text`, if the set has it.
            pub fn parse(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                let text = $crate::json::Str::deserialize(source)?;
                Self::parse(&text)
                    .ok_or_else(|| serde::de::Error::unknown_variant(&text, &[$($text),*]))
            }
        }
    };
}

/// A union of objects, told apart by the string in the member `$tag`.
macro_rules! tagged {
    (
        $(#[$attr:meta])*
        $name:ident by $tag:literal { $($(#[$doc:meta])* $variant:ident($inner:ty) = $text:literal,)* }
    ) => {
        $(#[$attr])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(tag = $tag)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant($inner),)*
        }

        impl $name {
            #[doc = concat!("The value of its `", $tag, "` member.")]
            pub fn tag(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $text,)*
                }
            }
        }

        $(impl From<$inner> for $name {
            fn from(inner: $inner) -> Self {
                Self::$variant(inner)
            }
        })*

        impl $crate::wire::union::Union for $name {
            const TAG: &'static str = $tag;

            fn variant<'de, D: serde::Deserializer<'de>>(tag: &str, rest: D) -> Result<Self, D::Error> {
                match tag {
                    $($text => serde::Deserialize::deserialize(rest).map(Self::$variant),)*
                    _ => Err(serde::de::Error::unknown_variant(tag, &[$($text),*])),
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                $crate::wire::union::deserialize(source)
            }
        }
    };
}

pub(crate) use {closed_set, object, record, tagged};

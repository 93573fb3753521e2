//! Reads an input, or rejects it whole with one class and one place.

use super::Kind;
use super::lenient::decode;
use crate::json::{self, Value};
use crate::wire::{Input, closed_set};

closed_set! {
    /// Why an input was rejected.
    InputClass {
        /// A member is missing, has the wrong type or breaks a constraint.
        Malformed = "malformed",
        /// A string is outside a closed set. The sender may be newer.
        UnknownValue = "unknown-value",
        /// The sender speaks another major version.
        MajorMismatch = "major-mismatch",
    }
}

/// An input that must not be acted on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{class} input at {pointer:?}: {message}")]
pub struct InputRejection {
    /// The kind of fault.
    pub class: InputClass,
    /// The JSON Pointer of one fault of that kind.
    pub pointer: String,
    /// What was expected there.
    pub message: String,
}

impl Input {
    /// Reads an input from its JSON text. A member named `__proto__` is left out at any depth.
    pub fn parse(text: &str) -> Result<Self, InputRejection> {
        let read = json::parse(text, json::MAX_DEPTH);
        let mut value: Value = read.map_err(|error| malformed("", &error.to_string()))?;
        json::remove_proto_keys(&mut value);
        if !value.is_object() {
            return Err(malformed("", "expected an object"));
        }
        if value["protocol"] != "agjson" {
            return Err(malformed("/protocol", "expected \"agjson\""));
        }
        let major = value["version"].as_str().and_then(|version| version.split('.').next());
        match major.filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_digit())) {
            None => return Err(malformed("/version", "expected a version, such as \"1.0.0\"")),
            Some("1") => {}
            Some(_) => {
                let rejection = malformed("/version", "expected the major version 1");
                return Err(InputRejection { class: InputClass::MajorMismatch, ..rejection });
            }
        }
        let misfits = Kind::Input.explainer().misfits(&value);
        let Some(misfit) = misfits.into_iter().min_by_key(|misfit| misfit.is_unknown_value) else {
            return decode(&value).map_err(|error| malformed("", &error.to_string()));
        };
        let class =
            if misfit.is_unknown_value { InputClass::UnknownValue } else { InputClass::Malformed };
        Err(InputRejection { class, pointer: misfit.pointer, message: misfit.message })
    }
}

fn malformed(pointer: &str, message: &str) -> InputRejection {
    InputRejection {
        class: InputClass::Malformed,
        pointer: pointer.into(),
        message: message.into(),
    }
}

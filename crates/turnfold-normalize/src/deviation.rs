//! Ways in which a native stream may depart from its format and still be read.

use turnfold::Rule;

use crate::framing::Place;

/// A departure from the native format that the normalizer forgave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deviation {
    /// What kind of departure it is.
    pub rule: Rule,
    /// Where the frame that shows it starts.
    pub place: Place,
    /// What was found, in a sentence.
    pub message: String,
}

turnfold::rules! {
    NATIVE_FRAMING = "native-framing", Should;
    NATIVE_END_MISSING = "native-end-missing", Should;
    NATIVE_INDEX = "native-index", Should;
    NATIVE_ID = "native-id", Should;
    NATIVE_REPEAT = "native-repeat", Should;
    NATIVE_ORDER = "native-order", Should;
    NATIVE_SHAPE = "native-shape", Should;
    NATIVE_ARGUMENTS = "native-arguments", Should;
    NATIVE_USAGE = "native-usage", Should;
    NATIVE_UNKNOWN = "native-unknown", Should;
}

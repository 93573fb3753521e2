//! Values that a provider sends and that no event may hold.

use turnfold::json::{Map, Value};

use crate::loose::into_members;

/// Removes a provider's credit token at any depth. Only for what the provider wrote: the same key
/// from a user, a model or a tool is content.
pub(crate) fn remove_credit_tokens(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_credit_tokens),
        Value::Object(members) => {
            members.retain(|key, _| key != "fallback_credit_token" && key != "fallbackCreditToken");
            members.values_mut().for_each(remove_credit_tokens);
        }
        _ => {}
    }
}

/// The members without a credit token, at any depth. Whoever holds one can spend it.
pub(crate) fn without_credit_tokens(members: Map) -> Map {
    let mut object = Value::Object(members);
    remove_credit_tokens(&mut object);
    into_members(object)
}

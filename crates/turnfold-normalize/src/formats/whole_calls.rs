//! Calls from providers that send the arguments as one value, not as fragments of text.

use foldhash::HashMap;
use turnfold::json::{Map, Value};
use turnfold::wire::ToolStart;

use crate::deviation::{NATIVE_ARGUMENTS, NATIVE_REPEAT};
use crate::{Emitter, Msg};

/// The client's calls in one reply.
#[derive(Default)]
pub(super) struct WholeCalls {
    name_and_input_by_id: HashMap<String, (String, Value)>,
}

impl WholeCalls {
    pub fn is_empty(&self) -> bool {
        self.name_and_input_by_id.is_empty()
    }

    /// Adds a call, unless it is a copy of one that has no result yet.
    pub fn add(
        &mut self,
        message: Msg,
        start: ToolStart,
        arguments: Value,
        signature: Option<String>,
        out: &mut Emitter<'_>,
    ) {
        let (id, content) = (start.tool_call_id.clone(), (start.name.clone(), arguments.clone()));
        if self.name_and_input_by_id.get(&id) == Some(&content) && out.find_call(&id).is_some() {
            return out.forgive(NATIVE_REPEAT, format!("the call {id:?} is sent twice"));
        }
        self.name_and_input_by_id.insert(id, content);
        let call = out.open_call(message, start);
        if let Some(assembly) = out.assembly_mut(call) {
            assembly.signature = signature;
        }
        if !arguments.is_null() && !arguments.is_object() {
            out.forgive(NATIVE_ARGUMENTS, "the arguments of a call are not an object");
        }
        match arguments {
            Value::Null => out.assemble_as(call, Map::new().into()),
            Value::String(text) => {
                out.arguments(call, text);
                out.assemble(call);
            }
            input => out.assemble_as(call, input),
        }
    }
}

//! The asks that open root turns wait for, found by id, by turn and by call.

use std::collections::{BTreeMap, BTreeSet};

use crate::lifecycle::OpenAsk;

#[derive(Clone, Debug, Default)]
pub(crate) struct Asks {
    by_id: BTreeMap<String, OpenAsk>,
    by_turn: Index,
    by_call: Index,
}

/// Pairs of a key and an `askId`.
type Index = BTreeSet<(String, String)>;

fn ids_under(index: &Index, key: &str) -> Vec<String> {
    if index.is_empty() {
        return Vec::new();
    }
    let from_key = index.range((key.to_owned(), String::new())..);
    from_key.take_while(|(found, _)| found == key).map(|(_, id)| id.clone()).collect()
}

impl Asks {
    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &OpenAsk> {
        self.by_id.values()
    }

    pub fn add(&mut self, ask: OpenAsk) {
        self.resolve(&ask.ask_id);
        self.by_turn.insert((ask.turn_id.clone(), ask.ask_id.clone()));
        self.by_call.extend(ask.tool_call_id.clone().map(|call| (call, ask.ask_id.clone())));
        self.by_id.insert(ask.ask_id.clone(), ask);
    }

    pub fn resolve(&mut self, id: &str) {
        let Some(ask) = self.by_id.remove(id) else { return };
        self.by_turn.remove(&(ask.turn_id, id.to_owned()));
        if let Some(call) = ask.tool_call_id {
            self.by_call.remove(&(call, ask.ask_id));
        }
    }

    pub fn resolve_turn(&mut self, turn_id: &str) {
        ids_under(&self.by_turn, turn_id).iter().for_each(|id| self.resolve(id));
    }

    pub fn resolve_call(&mut self, call_id: &str) {
        ids_under(&self.by_call, call_id).iter().for_each(|id| self.resolve(id));
    }
}

//! The asks that a turn waits on, indexed so that settling one does not scan the others.

use std::collections::BTreeMap;

use foldhash::HashMap;
use turnfold::wire::Ask;

#[derive(Debug, Default)]
pub(super) struct PendingAsks {
    in_order: BTreeMap<usize, Ask>,
    added: usize,
    by_id: HashMap<String, Vec<usize>>,
    by_call: HashMap<String, Vec<usize>>,
}

impl PendingAsks {
    pub fn push(&mut self, ask: Ask) {
        self.by_id.entry(ask.ask_id.clone()).or_default().push(self.added);
        if let Some(call_id) = &ask.tool_call_id {
            self.by_call.entry(call_id.clone()).or_default().push(self.added);
        }
        self.in_order.insert(self.added, ask);
        self.added += 1;
    }

    pub fn settle(&mut self, ask_id: &str) {
        let places = self.by_id.remove(ask_id);
        self.remove(places);
    }

    pub fn settle_call(&mut self, call_id: &str) {
        let places = self.by_call.remove(call_id);
        self.remove(places);
    }

    fn remove(&mut self, places: Option<Vec<usize>>) {
        for place in places.into_iter().flatten() {
            self.in_order.remove(&place);
        }
    }

    pub fn to_vec(&self) -> Vec<Ask> {
        self.in_order.values().cloned().collect()
    }
}

//! An agent of your own that emits a conforming stream. Pipe it into `turnfold check`.

use serde_json::json;
use turnfold::Event;
use turnfold::wire::{Block, FinishReason, ToolDone, ToolStart};
use turnfold_normalize::{Assembler, Ending, Ids, Speaker};

fn main() {
    let mut assembler = Assembler::new(Ids { thread_id: "tides".into(), ..Ids::default() });
    let mut print = |event: Event<'_>| println!("{}", json!(event));
    let mut out = assembler.to(&mut print);

    let turn = out.open_turn(None);
    let asking = out.open_message(turn, Speaker::assistant(Some("my-model".into())));
    out.think(asking, "Check the table.");
    out.whole_call(asking, ToolStart::new("call-1", "tide_table"), json!({"port": "Oban"}));
    out.end_message(asking, None);

    out.result(turn, ToolDone::new("call-1", [Block::text("06:10")]), None);

    let answer = out.open_message(turn, Speaker::assistant(Some("my-model".into())));
    for words in ["High water ", "is at ten past six."] {
        out.say(answer, words);
    }
    // This ends the text and the message too.
    out.close(turn, Ending::success(FinishReason::Stop));
}

//! The kit judges only a fold. This holds the reference reducer to the rest of each vector.

use turnfold::{Notice, Reducer};
use turnfold_kit::{Loss, Suite};

use crate::assert_none;

fn losses<'n>(notices: impl IntoIterator<Item = &'n Notice>) -> Vec<Loss> {
    notices.into_iter().map(|it| Loss { rule: it.rule.id.into(), seq: it.seq }).collect()
}

#[test]
fn the_reference_reports_the_losses_that_each_vector_lists() {
    let mut faults = Vec::new();
    for (file, vector) in Suite::embedded().unwrap().vectors() {
        let (mut reducer, expect) = (Reducer::new(), &vector.expect);
        for line in vector.to_lines() {
            reducer.push_json(&line).expect(&vector.name);
        }
        for (list, reported, listed) in [
            ("resync", losses(reducer.needs_resync()), expect.resync.as_slice()),
            ("dropped", losses(&reducer.dropped()), &expect.dropped),
            ("ignored", losses(reducer.ignored()), &expect.ignored),
        ] {
            if reported != listed {
                faults.push(format!("{file}/{}: `{list}` is {reported:?}", vector.name));
            }
        }
    }
    assert_none(&faults);
}

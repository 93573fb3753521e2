//! Any bytes split into the same frames, whole or in pieces.
#![no_main]

use turnfold_normalize::framing::Splitter;

fn split(bytes: &[u8], size: usize) -> Vec<String> {
    let (mut splitter, mut found) = (Splitter::with_limit(1024), Vec::new());
    for chunk in bytes.chunks(size).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => splitter.feed(chunk),
            None => splitter.close(),
        }
        while let Some(next) = splitter.next_frame().transpose() {
            found.push(format!("{next:?}"));
            if next.is_err() {
                return found;
            }
        }
    }
    found.push(format!("{:?}", splitter.cut_at()));
    found
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(split(bytes, 1 + bytes.len() % 7), split(bytes, usize::MAX));
});

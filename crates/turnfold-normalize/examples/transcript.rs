//! Bytes to a transcript. Try it with a Messages API body on standard input.

use turnfold::{Facts, Reducer};
use turnfold_normalize::{Format, Normalizer, Options};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut reducer = Reducer::new();
    let normalizer = Normalizer::new(Format::Anthropic, Options::default());
    normalizer.read(std::io::stdin(), &mut reducer)?.problem.map_or(Ok(()), Err)?;

    let fold = reducer.into_fold();
    println!("{}", serde_json::to_string_pretty(&fold.messages)?);
    println!("finish: {}", Facts::of(&fold).finish.unwrap_or_default());
    Ok(())
}

//! Writes the `o200k_base` vocabulary in a form that needs no parsing. `src/score/tokens.rs` reads it.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let tokenizer = tiktoken_rs::o200k_base()?;
    let mut vocabulary = Vec::new();
    // Special tokens come after a gap in the ranks.
    for token in (0..).map_while(|rank| tokenizer.decode_bytes(&[rank]).ok()) {
        vocabulary.push(u8::try_from(token.len())?);
        vocabulary.extend(token);
    }
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(folder.join("vocabulary"), vocabulary)?;
    fs::write(folder.join("pattern"), tiktoken_rs::O200K_BASE_PAT_STR)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

//! The options that say how assembly is read.

use std::path::PathBuf;

use gpu_passes::files::CheckOptions;

#[derive(clap::Args)]
pub struct Symbols {
    /// In assembly, define a symbol before the first line.
    #[arg(long = "defsym", value_name = "NAME=VALUE", value_parser = symbol)]
    symbols: Vec<(String, i64)>,
    /// In assembly, look for `.include` files in this folder too.
    #[arg(short = 'I', value_name = "DIR")]
    include_folders: Vec<PathBuf>,
}

impl From<Symbols> for CheckOptions {
    fn from(Symbols { symbols, include_folders }: Symbols) -> Self {
        Self { symbols, include_folders, ..Self::default() }
    }
}

fn symbol(text: &str) -> Result<(String, i64), &'static str> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let value = gpu_formats::asm::integer(value).filter(|_| !name.trim().is_empty());
    Ok((name.trim().to_owned(), value.ok_or("expected a name and an integer, such as TILE=64")?))
}

//! The scoreboard marks in `iga64`'s disassembly, and the instructions that they wait for.
//!
//! An out-of-order instruction takes a token with `{$3}`. A later one waits with `{$3.dst}` or `{$3.src}`,
//! or for several tokens with `sync.allwr` or `sync.allrd`.

use std::collections::BTreeSet;

use gpu_flow::{Block, ControlFlow, EntityRef};

use crate::files::report::{Awaited, Code, Kind, MOST_LINKS, Row};

/// The opcode of a line of G4 IR or of Xe assembly, as far as the two spell it alike.
fn opcode(text: &str) -> &str {
    let mnemonic = text.split_whitespace().find(|word| !word.starts_with('(')).unwrap_or("");
    match mnemonic.split(['.', '_']).next().unwrap_or("") {
        "wait" => "sync.bar",
        "return" => "ret",
        _ if mnemonic == "sync.bar" => mnemonic,
        "send" | "sends" | "sendc" | "sendsc" => mnemonic.rsplit('.').next().unwrap_or(""),
        name => name,
    }
}

/// `code` with the text of `disassembly`, which has the same instructions in order and some of its own.
pub(super) fn apply(code: &Code, disassembly: &str) -> Option<Code> {
    let lines = disassembly.lines().map(|line| line.split("//").next().unwrap_or("").trim());
    let mut lines = lines.filter(|line| !line.is_empty() && !line.ends_with(':'));
    let mut marked = Code { labels: code.labels.clone(), ..Code::default() };
    for block in code.blocks.blocks() {
        let start = marked.rows.len();
        for row in &code.rows[code.blocks.block_insts(block).indices()] {
            loop {
                let text = lines.next()?.split_whitespace().collect::<Vec<_>>().join(" ");
                let is_own = opcode(&text) == opcode(&row.text);
                let (kind, source) = if is_own { (row.kind, row.source) } else { (Kind::Plain, None) };
                // The disassembly's labels are addresses.
                let is_branch = is_own && text.split(' ').any(|word| word.starts_with('L'));
                let marks = text.find(" {").map_or("", |at| &text[at..]);
                let text = if is_branch { format!("{}{marks}", row.text.trim()) } else { text };
                marked.rows.push(Row { text, kind, source, awaited: Vec::new() });
                if is_own {
                    break;
                }
            }
        }
        marked.blocks.push(marked.rows.len() - start, code.blocks.successors(block).iter().copied());
    }
    link(&mut marked);
    Some(marked)
}

/// What a mark or a `sync` waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Until {
    SourcesRead,
    Done,
}

/// Each `$n` in `text`, with what follows the number.
fn tokens(text: &str) -> impl Iterator<Item = (u8, &str)> {
    text.split('$').skip(1).filter_map(|rest| {
        let (number, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        Some((number.parse().ok()?, rest))
    })
}

/// Runs `text`, the instruction at `row`, on the tokens in flight and their holders.
fn step(row: usize, text: &str, flights: &mut BTreeSet<(u8, usize)>) -> Vec<Awaited> {
    let all = [("sync.allrd", Until::SourcesRead), ("sync.allwr", Until::Done)];
    let all = all.into_iter().find_map(|(name, until)| text.contains(name).then_some(until));
    let mut awaited = Vec::new();
    let mut wait = |token: Option<u8>, until: Until, flights: &mut BTreeSet<(u8, usize)>| {
        let is_meant = |held: u8| token.is_none_or(|token| token == held);
        let mut rows: Vec<_> = flights.iter().filter(|(held, _)| is_meant(*held)).map(|&(_, row)| row).collect();
        rows.sort_by_key(|&holder| row.wrapping_sub(holder));
        let name = token.map_or("every token".to_owned(), |token| format!("${token}"));
        let what = if until == Until::Done { "must have finished" } else { "must have read its sources" };
        awaited.push(Awaited { why: format!("{name}: the holder {what}"), rows, is_partial: false });
        flights.retain(|&(held, _)| until != Until::Done || !is_meant(held));
    };
    if let Some(until) = all.filter(|_| text.contains(" null")) {
        wait(None, until, flights);
    }
    for (token, rest) in tokens(text) {
        match all {
            _ if rest.starts_with(".src") => wait(Some(token), Until::SourcesRead, flights),
            _ if rest.starts_with(".dst") => wait(Some(token), Until::Done, flights),
            Some(until) => wait(Some(token), until, flights),
            // Taking a token waits for its last holder.
            None => {
                if flights.iter().any(|&(held, _)| held == token) {
                    wait(Some(token), Until::Done, flights);
                }
                flights.extend((opcode(text) != "sync").then_some((token, row)));
            }
        }
    }
    awaited
}

/// Keeps as many holders of each token as the page can use. A run of conditional messages would keep them all.
fn latest_holders(flights: BTreeSet<(u8, usize)>) -> BTreeSet<(u8, usize)> {
    let flights: Vec<_> = flights.into_iter().collect();
    flights.chunk_by(|a, b| a.0 == b.0).flat_map(|holders| holders.iter().rev().take(MOST_LINKS + 1)).copied().collect()
}

/// Follows the tokens through the blocks. After a `goto` the thread may also run on, for other lanes' sake.
fn link(code: &mut Code) {
    let mut at_entry = vec![BTreeSet::new(); code.blocks.num_blocks()];
    let mut stale: BTreeSet<Block> = code.blocks.blocks().collect();
    while let Some(block) = stale.pop_first() {
        let (mut flights, rows) = (at_entry[block.index()].clone(), code.blocks.block_insts(block).indices());
        for row in rows.clone() {
            code.rows[row].awaited = step(row, &code.rows[row].text, &mut flights);
        }
        let runs_on = code.rows[rows].last().is_some_and(|last| opcode(&last.text) == "goto");
        let following = Some(Block::new(block.index() + 1)).filter(|next| runs_on && next.index() < at_entry.len());
        for next in code.blocks.successors(block).iter().copied().chain(following) {
            let joined = latest_holders(&flights | &at_entry[next.index()]);
            if joined != at_entry[next.index()] {
                at_entry[next.index()] = joined;
                stale.insert(next);
            }
        }
    }
}

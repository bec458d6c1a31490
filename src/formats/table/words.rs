//! A header's text, cut into the words of the vocabulary.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::columns::Unit;
use super::vocabulary::{Meaning, WORDS};

/// In characters.
const LONGEST_WORD: usize = 26;
const ACCENTS: [(&str, &str); 12] = [
    ("äàáâãåª", "a"),
    ("ëèéêₑ", "e"),
    ("ïìíîᵢ", "i"),
    ("öòóôõøº", "o"),
    ("üùúû\u{b5}\u{3bc}", "u"),
    ("ç", "c"),
    ("ñ", "n"),
    ("ß", "ss"),
    ("œ", "oe"),
    ("【", "["),
    ("】", "]"),
    ("\u{300}\u{301}\u{302}\u{303}\u{308}\u{327}", ""),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    pub text: &'static str,
    pub meaning: Meaning,
    /// Its place in its list.
    pub rank: usize,
    /// Whether it is only of languages that write a decimal comma.
    pub is_continental: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Known(Entry),
    Unit(Unit),
    Number(String),
    Unknown,
}

fn push_folded(c: char, text: &mut String) {
    // The full-width forms of ASCII.
    let c = if ('！'..='～').contains(&c) { char::from_u32(c as u32 - 0xfee0).unwrap_or(c) } else { c };
    for c in c.to_lowercase() {
        match ACCENTS.iter().find(|(letters, _)| !c.is_ascii() && letters.contains(c)) {
            Some((_, plain)) => text.push_str(plain),
            None => text.push(c),
        }
    }
}

/// In lower case, and with no accents.
pub fn folded(text: &str) -> String {
    let mut folded = String::new();
    text.chars().for_each(|c| push_folded(c, &mut folded));
    folded
}

/// [`folded`], with only letters and digits.
pub fn squeezed(text: &str) -> String {
    folded(text).replace(|c: char| !c.is_alphanumeric(), "")
}

/// The folded parts of `text`, split at marks, at the capitals of `periodMs`, around numbers, and between the
/// characters of a script that has no spaces.
pub fn parts(text: &str) -> Vec<String> {
    let stands_alone = |c: char| c >= '\u{3000}' || c == '%';
    let (mut parts, mut last) = (Vec::<String>::new(), None::<char>);
    let text = text.replace("_x000D_", " ").replace("_x000A_", " ");
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let mut plain = String::new();
        push_folded(c, &mut plain);
        let Some(first) = plain.chars().next() else { continue };
        let is_mark = ".,".contains(c)
            && last.is_some_and(|last| last.is_ascii_digit())
            && chars.peek().is_some_and(char::is_ascii_digit);
        if !first.is_alphanumeric() && first != '%' && !is_mark {
            last = None;
            continue;
        }
        let goes_on = last.is_some_and(|last| {
            let is_same_kind = last.is_ascii_digit() == (first.is_ascii_digit() || is_mark);
            let is_hump = last.is_lowercase() && c.is_uppercase();
            is_same_kind && !stands_alone(last) && !stands_alone(first) && !is_hump
        });
        match parts.last_mut().filter(|_| goes_on) {
            Some(part) => part.push_str(&plain),
            None => parts.push(plain),
        }
        last = Some(if is_mark {
            '0'
        } else if c >= '！' {
            first
        } else {
            c
        });
    }
    parts
}

fn look_up(text: &str) -> Option<Word> {
    static ENTRIES: LazyLock<HashMap<&str, Entry>> = LazyLock::new(|| {
        let mut entries = HashMap::new();
        for &(meaning, languages) in WORDS {
            for (language, list) in languages.into_iter().enumerate() {
                for (rank, text) in list.split_whitespace().enumerate() {
                    entries.entry(text).or_insert(Entry {
                        text,
                        meaning,
                        rank,
                        is_continental: language == 1,
                    });
                }
            }
        }
        entries
    });
    let known = |text: &str| ENTRIES.get(text).copied().map(Word::Known);
    known(text)
        .or_else(|| Unit::of_word(text).map(Word::Unit))
        .or_else(|| known(text.strip_suffix('s').filter(|stem| stem.len() > 2)?))
}

/// The reading of `text` with the fewest unknown parts, and then the fewest words. A word may span parts, as
/// "execution time" does, or share one with others, as in `maxexectime` and `Zykluszeit`.
pub fn words(text: &str) -> Vec<Word> {
    let parts = parts(text);
    let whole = parts.concat();
    // For each byte, the end of the part that it is in.
    let mut ends = Vec::new();
    parts.iter().for_each(|part| ends.resize(ends.len() + part.len(), ends.len() + part.len()));
    let is_edge = |at: usize| at == 0 || ends[at - 1] == at;
    // For each place, the cost of the best reading up to there, and the start of its last word.
    let mut best: Vec<Option<(usize, usize, Word)>> = vec![None; whole.len() + 1];
    best[0] = Some((0, 0, Word::Unknown));
    for start in 0..whole.len() {
        let Some((cost, ..)) = best[start] else { continue };
        let mut offer = |end: usize, price: usize, word| {
            if best[end].as_ref().is_none_or(|old| cost + price < old.0) {
                best[end] = Some((cost + price, start, word));
            }
        };
        for (at, c) in whole[start..].char_indices().take(LONGEST_WORD) {
            let end = start + at + c.len_utf8();
            let (text, is_within) = (&whole[start..end], end <= ends[start]);
            let is_whole = is_edge(start) && is_edge(end);
            let is_piece = is_within && (text.len() > 2 || (text.len() == 2 && is_edge(end)));
            match (is_whole || is_piece).then(|| look_up(text)).flatten() {
                Some(word) if is_whole || text.len() > 2 || text == "id" || matches!(word, Word::Unit(_)) => {
                    offer(end, if is_whole { 2 } else { 3 }, word);
                }
                _ => {}
            }
        }
        if is_edge(start) {
            let part = &whole[start..ends[start]];
            if part.starts_with(|c: char| c.is_ascii_digit()) {
                offer(ends[start], 2, Word::Number(part.replace(',', ".")));
            } else {
                offer(ends[start], 1000, Word::Unknown);
            }
        }
    }
    let (mut words, mut end) = (Vec::new(), whole.len());
    while let Some((_, start, word)) = best[end].take().filter(|_| end > 0) {
        words.push(word);
        end = start;
    }
    words.reverse();
    words
}

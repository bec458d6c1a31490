//! The names of a program's mutexes, from the symbols of its files.

use std::collections::BTreeMap;
use std::fs::File;

use elf::ElfStream;
use elf::abi::{PT_LOAD, STT_OBJECT};
use elf::endian::AnyEndian;

use crate::host::machine::system_text;
use crate::watch::{Mutex, Tid};

const MOST_PROCESSES: usize = 64;
const LONGEST_NAME: usize = 60;

/// For each process, its files by the address of their first byte.
#[derive(Default)]
pub struct Symbols(BTreeMap<Tid, BTreeMap<u64, String>>);

impl Symbols {
    /// It must still be running.
    pub fn look_at(&mut self, process: Tid) {
        if self.0.len() == MOST_PROCESSES && !self.0.contains_key(&process) {
            self.0.pop_last();
        }
        let maps = system_text(&format!("/proc/{process}/maps"));
        self.0.entry(process).or_default().extend(maps.lines().filter_map(|line| {
            let is_first = u64::from_str_radix(line.split(' ').nth(2)?, 16) == Ok(0);
            let start = u64::from_str_radix(line.split_once('-')?.0, 16).ok().filter(|_| is_first)?;
            Some((start, line[line.find('/')?..].to_owned()))
        }));
    }

    /// With its offset, if it is only a part of a variable.
    pub fn name(&self, Mutex { process, address }: Mutex) -> Option<String> {
        let (start, path) = self.0.get(&process)?.range(..=address).next_back()?;
        let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(path).ok()?).ok()?;
        let first = file.segments().iter().find(|segment| segment.p_type == PT_LOAD)?;
        let place = (address - start).checked_add(first.p_vaddr.checked_sub(first.p_offset)?)?;
        let (symbols, names) = file.symbol_table().ok()??;
        let symbol = symbols
            .iter()
            .find(|one| one.st_symtype() == STT_OBJECT && place.wrapping_sub(one.st_value) < one.st_size)?;
        let name = names.get(symbol.st_name as usize).ok()?;
        let plain =
            name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()?.demangle().ok()).flatten();
        // A compiler numbers the statics of functions, as in `lock.0`.
        let name = plain.as_deref().or(name.split('.').next())?.replace("(anonymous namespace)::", "");
        let name: String = name.chars().filter(|letter| !letter.is_control()).take(LONGEST_NAME).collect();
        Some(if place == symbol.st_value { name } else { format!("{name}+{}", place - symbol.st_value) })
    }
}

//! The named elements of an Amalthea model, and the references between them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use crate::error::Result;
use crate::formats::xml::{Document, Node};
use crate::input::quoted;

/// Where each kind of element is found: its part of the model, its tag, and the family whose names it shares.
const FAMILIES: &[(&str, &str, &str)] = &[
    ("swModel", "tasks", "task"),
    ("swModel", "isrs", "interrupt"),
    ("swModel", "runnables", "runnable"),
    ("swModel", "labels", "label"),
    ("swModel", "channels", "channel"),
    ("swModel", "typeDefinitions", "data type"),
    ("swModel", "events", "OS event"),
    ("stimuliModel", "clocks", "time base"),
    ("stimuliModel", "stimuli", "stimulus"),
    ("eventModel", "events", "event"),
    ("constraintsModel", "eventChains", "event chain"),
    ("osModel", "taskSchedulers", "scheduler"),
    ("osModel", "scheduler", "scheduler"),
    ("osModel", "schedulers", "scheduler"),
    ("osModel", "interruptControllers", "interrupt controller"),
    ("osModel", "schedulerDefinitions", "scheduler definition"),
    ("osModel", "schedulingParameterDefinitions", "parameter"),
    ("osModel", "semaphores", "semaphore"),
    ("hwModel", "cores", "core"),
    ("hwModel", "modules", "core"),
    ("hwModel", "coreTypes", "core type"),
    ("hwModel", "definitions", "core type"),
    ("hwModel", "quartzes", "clock"),
    ("hwModel", "domains", "clock"),
    ("hwModel", "featureCategories", "feature category"),
    ("hwModel", "modules", "part"),
    ("hwModel", "memories", "part"),
    ("hwModel", "caches", "part"),
    ("hwModel", "connections", "part"),
    ("hwModel", "definitions", "part type"),
];
/// Some tags also hold memories, caches and power domains. These are the classes of the cores and their clocks.
const HARDWARE: [&str; 7] =
    ["", "Core", "CoreType", "Quartz", "ProcessingUnit", "ProcessingUnitDefinition", "FrequencyDomain"];

pub struct Index<'a> {
    pub documents: &'a [Document<'a>],
    families: BTreeMap<&'static str, Family<'a>>,
    ids: HashMap<&'a str, Option<Node<'a>>>,
}

#[derive(Default)]
struct Family<'a> {
    members: Vec<Node<'a>>,
    /// `None` for a name that several have.
    names: HashMap<Cow<'a, str>, Option<Node<'a>>>,
}

impl<'a> Node<'a> {
    pub(super) fn name(self) -> &'a str {
        self.get("name").unwrap_or("")
    }

    /// Its `xsi:type`, or nothing if the tag implies it.
    pub(super) fn class(self) -> &'a str {
        let class = self.get_prefixed("type").unwrap_or("");
        // Names are short, so a plain loop beats a search.
        class.bytes().position(|byte| byte == b':').map_or(class, |colon| &class[colon + 1..])
    }

    /// What `feature` refers to: the words of the attribute, or the `href` of each child.
    pub(super) fn references(self, feature: &str) -> impl Iterator<Item = &'a str> {
        // EMF puts a class before a reference into another file.
        let is_class = |word: &str| word.contains(':') && !word.contains(['#', '?']);
        let words = self.get(feature).unwrap_or("").split_whitespace().filter(move |word| !is_class(word));
        words.chain(self.all(feature).filter_map(|child| child.get("href")))
    }

    /// The value of one of its custom properties.
    pub(super) fn property(self, key: &str) -> Option<Self> {
        let is_it = |entry: &Self| entry.get("key").is_some_and(|other| other.eq_ignore_ascii_case(key));
        self.all("customProperties").find(is_it)?.child("value")
    }
}

/// The parts of the model in `document`. In the ITEA schemas a file may be one part.
fn parts<'a>(document: &'a Document<'a>) -> impl Iterator<Item = Node<'a>> {
    let root = document.root();
    let is_part = root.tag().ends_with("Model");
    root.children().filter(move |_| !is_part).chain(is_part.then_some(root))
}

impl<'a> Index<'a> {
    pub fn new(documents: &'a [Document<'a>]) -> Self {
        let mut index = Self { documents, families: BTreeMap::new(), ids: HashMap::new() };
        for part in documents.iter().flat_map(parts) {
            let is = |tag: &str| tag.eq_ignore_ascii_case(part.tag());
            let kinds: Vec<_> = FAMILIES.iter().filter(|kind| is(kind.0)).collect();
            let (is_hardware, nested) = (is("hwModel"), is("hwModel") || is("osModel"));
            let nodes: Vec<_> = if nested { part.descendants().collect() } else { part.children().collect() };
            for node in nodes.into_iter().filter(|node| node.get("href").is_none()) {
                let fits = |family: &str| {
                    !is_hardware || family.starts_with("part") || HARDWARE.contains(&node.class())
                };
                let Some(&&(_, tag, family)) = kinds.iter().find(|kind| kind.1 == node.tag() && fits(kind.2))
                else {
                    continue;
                };
                let namespace = node.references("namespace").next().map(name_in);
                index.add(family, node, namespace.map(|space| format!("{space}.{}", node.name())));
                if let Some(holder) = node.parent().filter(|_| family == "part") {
                    let names = &mut index.families.entry(family).or_default().names;
                    names.insert(format!("{}/{}", holder.name(), node.name()).into(), Some(node));
                }
                for feature in node.all("features").filter(|_| tag == "featureCategories") {
                    index.add("feature", feature, Some(format!("{}/{}", node.name(), feature.name())));
                }
            }
        }
        index
    }

    fn add(&mut self, family: &'static str, node: Node<'a>, qualified: Option<String>) {
        let family = self.families.entry(family).or_default();
        family.members.push(node);
        let name = qualified.map_or(node.name().into(), Cow::Owned);
        family.names.entry(name).and_modify(|other| *other = None).or_insert(Some(node));
        if let Some(id) = node.get_prefixed("id") {
            self.ids.entry(id).and_modify(|other| *other = None).or_insert(Some(node));
        }
    }

    pub fn all(&self, family: &str) -> &[Node<'a>] {
        self.families.get(family).map_or(&[], |family| &family.members)
    }

    /// The children with `tag` of each file's `part`, such as its `mappingModel`.
    pub fn within(&self, part: &'a str, tag: &'a str) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let parts =
            self.documents.iter().flat_map(parts).filter(move |one| one.tag().eq_ignore_ascii_case(part));
        parts.flat_map(move |part| part.all(tag))
    }

    /// The elements of `family` that `feature` of `node` refers to.
    pub fn each(&self, node: Node<'a>, feature: &str, family: &str) -> Result<Vec<Node<'a>>> {
        node.references(feature).map(|reference| self.resolve(node, reference, family)).collect()
    }

    pub fn one(&self, node: Node<'a>, feature: &str, family: &str) -> Result<Option<Node<'a>>> {
        node.references(feature).next().map(|reference| self.resolve(node, reference, family)).transpose()
    }

    /// For a reference whose target may be missing, or of another family.
    pub fn find(&self, node: Node<'a>, feature: &str, family: &str) -> Option<Node<'a>> {
        self.look_up(node, node.references(feature).next()?, family).flatten()
    }

    fn resolve(&self, node: Node<'a>, reference: &str, family: &str) -> Result<Node<'a>> {
        let name = || quoted(&name_in(reference));
        match self.look_up(node, reference, family) {
            Some(Some(found)) => Ok(found),
            Some(None) => Err(node
                .fault(format_args!("more than one {family} is named {}", name()))
                .help("give only the files of one model")),
            None => Err(node
                .fault(format_args!("this refers to the {family} {}, which is not in the model", name()))
                .help("if the model is split over several files, give them all, or their folder")),
        }
    }

    /// The inner `None` means that several match.
    fn look_up(&self, from: Node<'a>, reference: &str, family: &str) -> Option<Option<Node<'a>>> {
        let fragment = fragment(reference);
        let families = match family {
            "process" if fragment.ends_with("=ISR") => &["interrupt"],
            "process" => &["task", "interrupt"][..],
            "scheduler" if fragment.ends_with("=InterruptController") => &["interrupt controller"],
            _ => &[family],
        };
        let belongs = |node: &Node<'a>| {
            family == "feature"
                || FAMILIES.iter().any(|kind| kind.1 == node.tag() && families.contains(&kind.2))
        };
        if let Some(&Some(node)) = self.ids.get(fragment.as_ref()) {
            return belongs(&node).then_some(Some(node));
        }
        if let Some(path) = fragment.strip_prefix("//@") {
            return by_path(from.document, path).filter(belongs).map(Some);
        }
        let name = name_of(&fragment);
        let by_name = |name: &str| {
            families.iter().find_map(|family| self.families.get(family)?.names.get(name).copied())
        };
        // A part of the hardware may be named with all the structures around it.
        let mut shorter = name.match_indices('/').filter(|_| family == "part").map(|(at, _)| &name[at + 1..]);
        by_name(&name).or_else(|| shorter.find_map(by_name))
    }
}

/// Follows EMF's own kind of reference, such as `swModel/@tasks.2`.
fn by_path<'a>(document: &'a Document<'a>, path: &str) -> Option<Node<'a>> {
    path.split("/@").try_fold(document.root(), |node, step| {
        let (tag, nth) = step.split_once('.').unwrap_or((step, "0"));
        node.all(tag).nth(nth.parse().ok()?)
    })
}

/// A reference without its file. Some versions escape it a second time.
fn fragment(reference: &str) -> Cow<'_, str> {
    let fragment = reference.split_once('#').map_or(reference, |(_, fragment)| fragment);
    if before_type(fragment).is_some() { fragment.into() } else { unescaped(fragment, b'+') }
}

/// The name in a reference such as `amlt:/#Generic+Core?type=CoreType`.
pub fn name_in(reference: &str) -> String {
    name_of(&fragment(reference)).into_owned()
}

fn name_of(fragment: &str) -> Cow<'_, str> {
    unescaped(before_type(fragment).unwrap_or(fragment), b' ')
}

/// Searching for one character is much quicker than for a word.
fn before_type(fragment: &str) -> Option<&str> {
    fragment.rsplit_once('?').filter(|(_, rest)| rest.starts_with("type=")).map(|(name, _)| name)
}

fn unescaped(text: &str, plus: u8) -> Cow<'_, str> {
    if !text.bytes().any(|byte| byte == b'%' || byte == b'+') {
        return text.into();
    }
    let (mut bytes, mut at) = (Vec::new(), 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        let escape = text.get(at + 1..at + 3).filter(|_| byte == b'%');
        let escape = escape.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(escape.unwrap_or(if byte == b'+' { plus } else { byte }));
        at += if escape.is_some() { 3 } else { 1 };
    }
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// The reference that APP4MC would make to something of this name and class.
pub fn reference_to(name: &str, class: &str) -> String {
    let escape = |byte: u8| match byte {
        b' ' => "+".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b".-*_".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("{}?type={class}", name.bytes().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_name_in_each_kind_of_reference() {
        let ours = reference_to("a b+µ", "Task");
        for reference in [&ours, "amlt:/#a+b%2B%C2%B5?type=Task", "amlt:/#a%2Bb%252B%25C2%25B5%3Ftype%3DTask"]
        {
            assert_eq!(name_in(reference), "a b+µ");
        }
    }
}

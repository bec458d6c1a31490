//! Every element, attribute and property is read, is known not to affect timing, or stops the import.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::Index;
use super::quantity::time_of;
use crate::formats::account::Account;
use crate::formats::number::{Decimal, Round};
use crate::formats::options::Obstacle;
use crate::formats::table::may_affect_timing;
use crate::formats::xml::Node;
use crate::input::quoted;
use crate::time::Ns;

/// What any element may have.
const COMMON: &str = "name description displayName uniqueName tags namespace href customProperties";

/// For these tags, or these classes of stimulus, the attributes and children that are read or are harmless.
/// A child with no row of its own is not looked into.
#[rustfmt::skip]
const KNOWN: &[(&str, &str)] = &[
    ("Amalthea AMALTHEA", "swModel hwModel osModel stimuliModel eventModel constraintsModel propertyConstraintsModel \
        mappingModel componentsModel configModel commonElements measurementModel version"),
    ("swModel SWModel", "tasks isrs runnables labels channels typeDefinitions events modes modeLabels sections activations \
        processPrototypes processChains customEntities"),
    ("tasks isrs", "stimuli priority preemption osekTaskGroup deadline callGraph activityGraph multipleTaskActivationLimit \
        category size"),
    ("runnables", "runnableItems callGraph activityGraph executionCondition activation activations deadline callback service \
        size section asilLevel parameters localLabels localModeLabels taskRunnableCalls runnableCalls"),
    ("callGraph activityGraph", "items graphEntries"),
    ("items graphEntries calls runnableItems runnableItem entries defaultEntry", "items graphEntries calls runnableItems \
        runnableItem entries defaultEntry ordered interruptible condition probability value values valueProvider default \
        extended needs deviation runnable statistic counter arguments context data access label implementation buffered \
        dataStability dependsOn transmissionPolicy elements receiveOperation dataMustBeNew elementIndex lowerBound port \
        notifiedRunnables serverRunnable resultRunnable blockingType waitingBehaviour semaphore eventMask maskType process \
        stimulus event resourceOwner modeValue step globalLabel localLabel target operand1 operand2 operator"),
    ("transmissionPolicy", "chunkSize chunkProcessingTicks chunkProcessingInstructions transmitRatio"),
    ("stimuliModel StimuliModel", "stimuli clocks"),
    ("Periodic", "offset recurrence jitter stimulusDeviation minDistance clock"),
    ("PeriodicBurst", "offset recurrence burstLength occurrenceMinDistance occurrenceCount"),
    ("PeriodicSynthetic Synthetic", "offset recurrence period occurrenceTimes triggerTimes"),
    ("Sporadic RelativePeriodic", "offset nextOccurrence stimulusDeviation"),
    ("ArrivalCurve", "entries arrivalCurveEntries"),
    ("VariableRate", "step occurrencesPerStep maxIncreasePerStep maxDecreasePerStep scenario"),
    ("Single", "occurrence activation"),
    ("InterProcess Event", "counter triggeringEvents"),
    ("osModel OSModel", "operatingSystems semaphores schedulerDefinitions schedulingParameterDefinitions osOverheads \
        osDataConsistency osBuffering scheduler schedulers interruptControllers"),
    ("operatingSystems", "taskSchedulers interruptControllers overhead osDataConsistency osName vendor version"),
    ("taskSchedulers interruptControllers scheduler schedulers", "schedulingAlgorithm definition schedulingParameters \
        parentAssociation schedulingUnit scheduleUnitPriority computationItems"),
    ("semaphores", "initialValue maxValue priorityCeilingProtocol semaphoreType ownership"),
    ("mappingModel MappingModel", "taskAllocation isrAllocation processAllocation executableAllocation runnableAllocation \
        schedulerAllocation coreAllocation mapping memoryMapping physicalSectionMapping addressMappingType"),
    ("taskAllocation isrAllocation processAllocation executableAllocation", "task isr process entity scheduler controller \
        affinity coreAffinity priority schedulingParameters parameterExtensions"),
    ("constraintsModel ConstraintsModel", "eventChains timingConstraints requirements affinityConstraints \
        runnableSequencingConstraints dataAgeConstraints dataCoherencyGroups dataStabilityGroups physicalSectionConstraints"),
    ("hwModel HWModel", "definitions structures domains featureCategories system coreTypes memoryTypes networkTypes \
        systemTypes ecuTypes mcTypes accessPaths modules"),
];
const OF_ANY_STIMULUS: &str =
    "setModeValueList enablingModeValueList disablingModeValueList executionCondition";

/// A holder's tag and a child's, with what is said of it. The model has no place for these, and they add no load.
const NOTED: [(&str, &str, &str); 5] = [
    ("runnables", "deadline", "the deadlines of single runnables"),
    (
        "constraintsModel",
        "affinityConstraints",
        "affinity constraints: `same_core_as` and `apart_from` can state them",
    ),
    ("constraintsModel", "dataAgeConstraints", "limits on the age of single labels"),
    (
        "mappingModel",
        "runnableAllocation",
        "the allocation of single runnables: each runs in the task that calls it",
    ),
    ("operatingSystems", "osDataConsistency", "the operating system's own protection of data"),
];
/// The custom properties of a task that are read, in lower case.
const READ_PROPERTIES: [&str; 5] = ["priority", "osektaskgroup", "taskgroup", "deadline", "semantic"];
/// Each kind of finding costs a pass over the file, for its line.
const MOST_KINDS: usize = 20;
/// A scheduler's own delay is worth a question from here on.
const SHORTEST_DELAY: Ns = 1000;

struct Audit<'a, 'b> {
    account: &'b mut Account,
    /// The reason that has been given for each unknown word.
    reasons: HashMap<&'a str, String>,
    /// Whether a property with this key, and a number or none, could affect timing.
    properties: HashMap<(&'a str, bool), bool>,
}

pub fn run(index: &Index<'_>, account: &mut Account) {
    let mut audit = Audit { account, reasons: HashMap::new(), properties: HashMap::new() };
    index.documents.iter().for_each(|document| audit.element(document.root(), &document.source.name));
    let is_some = |node: Node<'_>| {
        ["value", "upperBound"]
            .iter()
            .any(|key| node.get(key).and_then(Decimal::parse).is_some_and(|size| !size.is_zero()))
    };
    let is_used = index
        .within("osModel", "operatingSystems")
        .any(|system| system.references("overhead").next().is_some());
    for overhead in index
        .within("osModel", "osOverheads")
        .filter(|overhead| is_used && overhead.descendants().any(is_some))
    {
        account.refuse(Obstacle::Overheads, "gives costs of the operating system", overhead.name());
    }
    for &scheduler in index.all("scheduler").iter().chain(index.all("interrupt controller")) {
        let units = || scheduler.all("schedulingUnit");
        let code = units().flat_map(|unit| unit.all("instructions")).chain(scheduler.all("computationItems"));
        let delay =
            units().filter_map(|unit| time_of(unit.child("delay")?, Round::Up).ok()).max().unwrap_or(0);
        if delay >= SHORTEST_DELAY || code.flat_map(|item| item.descendants().chain([item])).any(is_some) {
            account.refuse(
                Obstacle::Overheads,
                "is a scheduler that takes time of its own",
                scheduler.name(),
            );
        }
    }
}

fn known(key: &str) -> Option<&'static [&'static str]> {
    static ROWS: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
        let row = |&(keys, words): &(&'static str, &'static str)| {
            let more = if keys.starts_with(char::is_uppercase) { OF_ANY_STIMULUS } else { "" };
            let words: Vec<_> = [words, more, COMMON]
                .into_iter()
                .flat_map(str::split_whitespace)
                .collect::<HashSet<_>>()
                .into_iter()
                .collect();
            keys.split(' ').map(move |key| {
                let mut words = words.clone();
                words.sort_unstable();
                (key, words)
            })
        };
        KNOWN.iter().flat_map(row).collect()
    });
    ROWS.get(key).map(Vec::as_slice)
}

impl<'a> Audit<'a, '_> {
    /// `owner` is the name of the nearest element around it that has one.
    fn element(&mut self, node: Node<'a>, owner: &'a str) {
        let tag = node.tag();
        let Some(words) =
            known(if tag == "stimuli" { node.class().trim_end_matches("Stimulus") } else { tag })
        else {
            return;
        };
        let owner = node.get("name").unwrap_or(owner);
        for (attribute, value) in
            node.attributes().filter(|(attribute, _)| words.binary_search(attribute).is_err())
        {
            if !["", "0", "false", "_undefined_"].contains(&value) {
                self.refuse(node, "attribute", attribute, owner);
            }
        }
        for child in node.children() {
            let word = child.tag();
            if word == "customProperties" {
                self.property(child, tag, owner);
            } else if words.binary_search(&word).is_err() {
                self.refuse(child, "element", word, owner);
            } else if let Some((.., note)) = NOTED.iter().find(|noted| noted.0 == tag && noted.1 == word) {
                if word != "osDataConsistency" || child.get("mode").is_some_and(|mode| mode != "noProtection")
                {
                    self.account.left_out.about(*note, child.get("name").unwrap_or(owner));
                }
            } else if !(tag == "stimuli" && word == "entries") && child.get("href").is_none() {
                self.element(child, owner);
            }
        }
    }

    fn property(&mut self, property: Node<'a>, holder: &str, owner: &'a str) {
        let (key, Some(value)) = (property.get("key").unwrap_or(""), property.child("value")) else { return };
        if ["tasks", "isrs"].contains(&holder)
            && READ_PROPERTIES.iter().any(|read| key.eq_ignore_ascii_case(read))
        {
            return;
        }
        let number =
            value.get("value").and_then(|text| Decimal::parse(text.trim_end_matches(char::is_alphabetic)));
        let is_number = number.is_some_and(|number| !number.is_zero());
        let is_of_model = holder.ends_with("Model") || holder.eq_ignore_ascii_case("Amalthea");
        let matters =
            *self.properties.entry((key, is_number)).or_insert_with(|| may_affect_timing(key, is_number));
        if !is_of_model && (matters || (is_number && value.class() == "TimeObject")) {
            self.refuse(property, "custom property", key, owner);
        } else {
            self.account.left_out.about("custom properties", key);
        }
    }

    fn refuse(&mut self, node: Node<'a>, what: &str, word: &'a str, owner: &str) {
        if self.reasons.len() < MOST_KINDS {
            let reason =
                || format!("has the {what} {}, whose effect is not known ({})", quoted(word), node.place());
            self.reasons.entry(word).or_insert_with(reason);
        }
        let reason =
            self.reasons.get(word).map_or("has further parts whose effect is not known", String::as_str);
        self.account.refuse(Obstacle::Unknown, reason, owner);
    }
}

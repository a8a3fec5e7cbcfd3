//! Seeded histories over `next`. People and bots write, edit, delete and push, while runs are
//! dropped, doubled, raced, killed and run again.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;

use fastrand::Rng;
use jiff::Timestamp;
use patchgate_core::git::CommitId;
use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{Offer, RunId, Start};
use patchgate_core::policy::Feedback;
use patchgate_round::command::{Fix, Verb};
use patchgate_round::ledger::{
    Command, CommentMode, Draft, Entry, Item, Kind, Ledger, Next, Put, Reason, Record, Situation,
    Source, Stage,
};
use patchgate_round::outcome::Outcome;

const HISTORIES: u64 = 10_000;
const STEPS: usize = 30;
const MAX_UNATTENDED: u32 = 3;
/// So few that a task is often cut.
const ITEMS_IN_A_TASK: usize = 3;

/// A run between its plan and its end.
#[derive(Clone)]
struct Job {
    record: Record,
    /// Its "working" is not posted yet, so another plan can race it.
    is_announced: bool,
}

#[derive(Default)]
struct History {
    clock: i64,
    items: Vec<Item>,
    commands: Vec<Command>,
    ledger: Ledger,
    /// The head is the commit with this number.
    head: i64,
    pushed: Option<CommitId>,
    jobs: Vec<Job>,
    /// The results whose publish job can be run again.
    results: Vec<Record>,
    /// The id and digest of each text that was dealt with.
    done: BTreeSet<(String, String)>,
    /// Those of them that an agent's own round finished.
    done_by_a_round: BTreeSet<(String, String)>,
    /// The comments that hold a report.
    reports: BTreeMap<u64, String>,
    rounds: u32,
    waits: BTreeSet<String>,
}

fn commit(number: i64) -> CommitId {
    format!("1{number:039x}").parse().unwrap()
}

fn policy() -> Feedback {
    Feedback {
        max_unattended: NonZeroU32::new(MAX_UNATTENDED).unwrap(),
        max_failures: NonZeroU32::new(2).unwrap(),
        ..Feedback::default()
    }
}

impl History {
    fn tick(&mut self) -> i64 {
        self.clock += 1;
        self.clock
    }

    fn write(&mut self, source: Source) -> String {
        let time = self.tick();
        self.items.push(Item {
            id: format!("c{time}"),
            digest: time.to_string(),
            time,
            is_edited: false,
            source,
        });
        format!("c{time}")
    }

    fn command(&mut self, text: &str) {
        let fix = Fix::parse(text).unwrap();
        let id = match fix.words.is_empty() {
            true => format!("c{}", self.tick()),
            false => self.write(Source::Person),
        };
        self.commands.push(Command {
            id,
            by: "writer".into(),
            written: Timestamp::from_second(self.clock).unwrap(),
            is_edited: false,
            fix,
            seen: None,
            is_trigger: false,
        });
    }

    fn situation(&self, run: Option<RunId>) -> Situation<'_> {
        let last = self.ledger.last_round().map(|entry| &entry.record);
        let is_running = |run| self.jobs.iter().any(|job| job.record.run == run);
        Situation {
            commands: &self.commands,
            ledger: &self.ledger,
            run,
            head: Some(commit(self.head)),
            is_busy: last.is_some_and(|last| last.stage == Stage::Working && is_running(last.run)),
        }
    }

    /// Writes as `publish` does. Gives the id of a new comment.
    fn post(&mut self, record: Record) -> Option<u64> {
        let text = format!("{:?} of {:?}", record.stage, record.run);
        let draft = Draft::new(text.clone(), record.clone(), CommentMode::Update);
        let put = draft.put(&self.ledger);
        let obsolete = draft.replaces(&self.ledger);
        let time = self.tick();
        let is_report = matches!(record.stage, Stage::Ended(_)) && record.kind != Kind::Run;
        let mut entry = Entry {
            comment: time as u64,
            time,
            text: text.clone(),
            record,
            is_migrated: false,
        };
        let entries = &mut self.ledger.0;
        entries.retain(|entry| !obsolete.contains(&entry.comment));
        match put {
            Put::Nowhere => None,
            Put::Over(id) => {
                entry.comment = id;
                *entries.iter_mut().find(|old| old.comment == id).unwrap() = entry;
                None
            }
            Put::New => {
                entries.push(entry);
                self.reports
                    .extend(is_report.then_some((time as u64, text)));
                Some(time as u64)
            }
        }
    }

    /// Gives why nothing starts, if nothing does.
    fn plan(&mut self, is_mandated: bool) -> Option<Reason> {
        let run = Some(RunId(self.tick() as u64));
        let situation = self.situation(run);
        let mut record = Record {
            run,
            head: situation.head,
            ..Record::default()
        };
        let is_mandated = is_mandated || situation.is_tended(false);
        match situation.next(&self.items, self.pushed, is_mandated, &policy()) {
            Next::Round(mut start) => {
                let owed = self.items.iter().filter(|item| situation.is_owed(item));
                let mut owed = Vec::from_iter(owed);
                owed.sort_by_key(|item| !start.served.contains(&item.id));
                let cut = owed.split_off(owed.len().min(ITEMS_IN_A_TASK));
                start
                    .served
                    .retain(|id| cut.iter().all(|item| item.id != *id));
                let given = owed
                    .iter()
                    .map(|item| (item.id.clone(), item.digest.clone()));
                start.given = given.collect();
                assert!(
                    start
                        .given
                        .clone()
                        .into_iter()
                        .all(|text| !self.done.contains(&text))
                );
                record.kind = Kind::Round;
                record.start = start;
            }
            Next::Approve(command, offer) => {
                record.kind = Kind::Approval;
                record.approved = offer.record.offer.as_ref().map(|offer| offer.digest);
                record.start = Start {
                    served: [command.id.clone()].into(),
                    unattended: 0,
                    ..offer.record.start.clone()
                };
            }
            Next::Wait(reason) => {
                let open = situation.open_commands().map(|open| open.id.clone());
                record.start.served = open.collect();
                if reason != Reason::Busy && !record.start.served.is_empty() {
                    self.post(record);
                }
                let name = format!("{reason:?}");
                self.waits.insert(name.split('(').next().unwrap().into());
                return Some(reason);
            }
        }
        self.jobs.push(Job {
            is_announced: record.kind == Kind::Approval,
            record,
        });
        None
    }

    fn announce(&mut self, index: usize) {
        let mut record = self.jobs[index].record.clone();
        record.stage = Stage::Working;
        let id = self.post(record.clone()).unwrap();
        if self.ledger.is_overtaken(&record, id) {
            self.ledger.0.retain(|entry| entry.comment != id);
            self.jobs.remove(index);
        } else {
            self.jobs[index].is_announced = true;
            self.rounds += 1;
        }
    }

    fn publish(&mut self, mut record: Record, mut outcome: Outcome) {
        if record.head != Some(commit(self.head)) && outcome != Outcome::NoChange {
            outcome = Outcome::Stale;
        }
        record.stage = Stage::Ended(outcome);
        if outcome == Outcome::Published {
            self.head = self.tick();
            record.commit = Some(commit(self.head));
        }
        if matches!(outcome, Outcome::Held | Outcome::Refused) {
            record.offer = Some(Offer {
                digest: PatchDigest::of(&self.clock.to_be_bytes()),
                base: commit(self.head),
                merge: None,
                run: record.run,
                threads: Vec::new(),
            });
        }
        if record.is_done() {
            for text in record.start.given.clone() {
                self.done.insert(text.clone());
                // A person may approve an offer while a later round has the same feedback.
                if record.kind == Kind::Round {
                    assert!(
                        self.done_by_a_round.insert(text.clone()),
                        "{text:?} was done twice"
                    );
                }
            }
        }
        self.post(record.clone());
        self.results.push(record);
    }

    /// Takes one job a step on.
    fn advance(&mut self, rng: &mut Rng) {
        use Outcome::{Held, NeedsHuman, NoChange, NoPatch, Published, Refused};
        if self.jobs.is_empty() {
            return;
        }
        let index = rng.usize(..self.jobs.len());
        if !self.jobs[index].is_announced {
            return self.announce(index);
        }
        let mut record = self.jobs.remove(index).record;
        let outcomes = [
            Published, Published, NoChange, Held, Refused, NeedsHuman, NoPatch,
        ];
        match rng.u8(..9) {
            // It is killed without a word.
            0 => {}
            _ if record.kind == Kind::Approval => self.publish(record, Published),
            1 => {
                record.stage = Stage::Cancelled;
                self.post(record);
            }
            _ => self.publish(record, rng.choice(outcomes).unwrap()),
        }
    }

    fn bot_acts(&mut self, rng: &mut Rng) {
        match rng.u8(..6) {
            0 => self.edit(rng, Source::Machine),
            1 => {
                let formatter = Record {
                    kind: Kind::Run,
                    head: Some(commit(self.head)),
                    stage: Stage::Ended(Outcome::NoChange),
                    ..Record::default()
                };
                self.post(formatter);
            }
            _ => drop(self.write(Source::Machine)),
        }
    }

    fn edit(&mut self, rng: &mut Rng, source: Source) {
        let time = self.tick();
        let own = self.items.iter_mut().filter(|item| item.source == source);
        if let Some(item) = rng.choice(Vec::from_iter(own)) {
            item.digest = time.to_string();
            item.time = time;
            item.is_edited = true;
        }
    }

    fn person_acts(&mut self, rng: &mut Rng) {
        match rng.u8(..10) {
            0 | 1 => drop(self.write(Source::Person)),
            2 => drop(self.write(Source::Approval)),
            3 => self.edit(rng, Source::Person),
            4 if !self.items.is_empty() => {
                let deleted = self.items.remove(rng.usize(..self.items.len()));
                self.commands.retain(|command| command.id != deleted.id);
            }
            5 => {
                self.head = self.tick();
                self.pushed = Some(commit(self.head));
            }
            6 => self.command("/fix stop"),
            7 => {
                let offers = Vec::from_iter(self.ledger.records().flat_map(|one| &one.offer));
                if let Some(digest) = rng.choice(offers).map(|offer| offer.digest) {
                    self.command(&format!("/fix approve {digest}"));
                }
            }
            _ => self.command(rng.choice(["/fix", "/fix this", "/fix auto"]).unwrap()),
        }
    }

    fn run_a_publish_job_again(&mut self, rng: &mut Rng) {
        if let Some(mut record) = rng.choice(&self.results).cloned() {
            if record.commit.is_some() {
                record.stage = Stage::Ended(Outcome::AlreadyPublished);
            }
            self.post(record);
        }
    }

    fn finish_all_jobs(&mut self, rng: &mut Rng) {
        while !self.jobs.is_empty() {
            self.advance(rng);
        }
    }

    /// Only bots write, and a scan follows each of their words.
    fn check_that_the_loop_ends(&mut self, rng: &mut Rng) {
        self.finish_all_jobs(rng);
        let open = self.situation(None).open_requests().count() as u32;
        let before = self.rounds;
        for _ in 0..open + 3 * MAX_UNATTENDED {
            self.write(Source::Machine);
            self.plan(true);
            self.finish_all_jobs(rng);
        }
        // An approval is a person's word too, and may come after a round.
        let is_approval = |command: &&Command| matches!(command.fix.verb, Verb::Approve(_));
        let approvals = self.commands.iter().filter(is_approval).count().min(1) as u32;
        assert!(self.rounds - before <= open + (1 + approvals) * MAX_UNATTENDED);
    }

    /// A person asks until nothing is new, and every run goes well.
    fn check_that_each_text_reaches_an_agent(&mut self) {
        for _ in 0..=self.items.len() + 1 {
            self.command("/fix");
            if self.plan(false).is_some() {
                break;
            }
            if !self.jobs[0].is_announced {
                self.announce(0);
            }
            let record = self.jobs.remove(0).record;
            self.publish(record, Outcome::Published);
        }
        let stop = self
            .commands
            .iter()
            .rposition(|one| one.fix.verb == Verb::Stop);
        let withdrawn = &self.commands[..stop.unwrap_or(0)];
        for item in &self.items {
            let is_done = self.done.contains(&(item.id.clone(), item.digest.clone()));
            assert!(
                is_done || withdrawn.iter().any(|one| one.id == item.id),
                "{item:?} is lost"
            );
        }
    }

    fn check_that_no_report_is_lost(&self) {
        for (id, text) in &self.reports {
            let mut entries = self.ledger.0.iter();
            assert!(
                entries.any(|one| one.comment == *id && one.text == *text),
                "{text} is lost"
            );
        }
        for offer in self.results.iter().flat_map(|record| &record.offer) {
            let is_pushed = |one: &Record| one.approved == Some(offer.digest) && one.is_done();
            assert!(
                self.ledger.offer_of(offer.digest).is_some() || self.results.iter().any(is_pushed)
            );
        }
    }
}

fn play(seed: u64) -> History {
    let rng = &mut Rng::with_seed(seed);
    let mut history = History::default();
    for _ in 0..STEPS {
        // Runs start apart from what people do, so some are dropped and some doubled.
        match rng.u8(..12) {
            0..=2 => history.person_acts(rng),
            3 => history.bot_acts(rng),
            4..=6 => drop(history.plan(rng.bool())),
            7 => history.run_a_publish_job_again(rng),
            _ => history.advance(rng),
        }
    }
    history.check_that_the_loop_ends(rng);
    history.check_that_each_text_reaches_an_agent();
    history.check_that_no_report_is_lost();
    history
}

#[test]
fn nothing_is_lost_or_done_twice_and_every_loop_ends() {
    let mut waits = BTreeSet::new();
    for seed in 0..HISTORIES {
        let history = std::panic::catch_unwind(|| play(seed));
        waits.extend(history.unwrap_or_else(|_| panic!("seed {seed}")).waits);
    }
    assert_eq!(waits.len(), 9, "every reason to wait is met: {waits:?}");
}

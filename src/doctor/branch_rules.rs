//! Whether a ruleset or a classic protection would refuse the commits that a workflow makes.

use patchgate_core::git::{Branch, Identity, TRAILER};
use patchgate_core::policy::{Globs, POLICY_PATH};
use patchgate_forge::server::settings::{ClassicRule, Rule};
use serde_json::Value;

use super::report::{Finding, Topic};
use super::{ASK_AS_ADMIN, Case, is_computed};
use crate::lint::SplitJob;

const RULES: Topic = Topic("rules");
/// A pull request's branch can have any name. The rules for this one are those for every branch.
const ANY_BRANCH: &str = "patchgate-any-branch";
const EXEMPT: &str = "Leave these branches out of the rule, or let the token's owner bypass it.";

/// The commit that a workflow would push.
struct Push<'a> {
    job: &'a SplitJob,
    branch: Branch,
    is_new_branch: bool,
    message: String,
    email: String,
    sign: Option<&'a str>,
}

/// What a rule means for a push.
enum Verdict {
    Passes,
    /// What the rule demands, and the remedy.
    Refuses(String, &'static str),
    MayRefuse(String, &'static str),
}

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut pushes = Vec::new();
    for job in &case.jobs {
        let push = job.decides().then(|| Push::of(job, case)).flatten();
        if job.uses_command_line || job.decides() && push.is_none() {
            let message = format!("only a run shows what {} pushes", job.file);
            findings.push(RULES.unknown(message, "Read Settings > Rules by hand."));
        }
        pushes.extend(push);
    }
    if !pushes.is_empty() {
        findings.extend(pushes.iter().flat_map(|push| check_rulesets(case, push)));
        findings.extend(check_classic(case, &pushes));
    }
    findings
}

impl<'a> Push<'a> {
    fn of(job: &'a SplitJob, case: &'a Case) -> Option<Self> {
        let is_for_issue = job.input("issue").is_some() || job.has_trigger("issues");
        let is_new_branch = is_for_issue
            || ["new-pr", "create"]
                .iter()
                .any(|name| job.input(name) == Some("true"));
        let branch = match job.input("branch") {
            Some(name) if !is_computed(name) => name,
            Some(_) if is_new_branch => return None,
            None if is_for_issue => "autofix/issue-1",
            _ => ANY_BRANCH,
        };
        let profile = job.input("profile");
        let policy = profile.and_then(|name| case.policy.with_profile(name, POLICY_PATH).ok());
        let commit = &policy.as_ref().unwrap_or(&case.policy).commit;
        let author = match job.input("author") {
            Some(text) => Identity::try_from(text.to_owned()).ok()?,
            None => commit.author.clone().unwrap_or_else(Identity::actions_bot),
        };
        let mut trailers = commit.trailers.clone();
        if commit.sign_off {
            trailers.push(format!("Signed-off-by: {author}"));
        }
        trailers.push(format!("{TRAILER}{}", "0".repeat(64)));
        let message = job
            .input("message")
            .unwrap_or(commit.default_message.trim());
        // The publish job of the same workflow may be the one that asks for a signature.
        let mut siblings = case.jobs.iter().filter(|other| other.file == job.file);
        Some(Self {
            job,
            branch: Branch::from_flag(&branch.replace("{number}", "1")).ok()?,
            is_new_branch,
            message: format!("{message}\n\n{}", trailers.join("\n")),
            email: author.name_and_email().1.into(),
            sign: job
                .input("sign")
                .or_else(|| siblings.find_map(|other| other.input("sign"))),
        })
    }

    fn place(&self) -> String {
        match self.branch.as_str() {
            ANY_BRANCH => format!("{}, on a pull request's branch", self.job.file),
            name => format!("{}, on {name}", self.job.file),
        }
    }

    fn verdict(&self, kind: &str, parameters: &Value) -> Verdict {
        let refuses = |demand: &str, remedy| Verdict::Refuses(demand.into(), remedy);
        let has = |input| self.job.input(input).is_some();
        match kind {
            "required_signatures" if self.sign.is_none() => refuses(
                "requires signed commits",
                "Give the plan step `sign: github` or `sign: ssh`.",
            ),
            "required_linear_history" if has("merge") => refuses(
                "requires a linear history, and `merge` makes merge commits",
                "Remove the input `merge`, or leave these branches out of the rule.",
            ),
            "creation" if self.is_new_branch => refuses("forbids creating the branch", EXEMPT),
            "creation" if self.sign == Some("github") => {
                refuses("forbids the temporary branch of `sign: github`", EXEMPT)
            }
            "non_fast_forward" if self.job.input("new-pr") == Some("true") => refuses(
                "forbids force pushes, which refresh the pull request",
                EXEMPT,
            ),
            "update" => refuses("restricts pushes", EXEMPT),
            "pull_request" | "merge_queue" => refuses("takes only pull requests", EXEMPT),
            "required_status_checks" | "required_deployments" | "workflows" | "code_scanning" => {
                refuses("requires checks to pass before a push", EXEMPT)
            }
            "branch_name_pattern" if self.is_new_branch => pattern(
                parameters,
                "branch's name",
                Some(self.branch.as_str()),
                "Give the plan step a `branch` that fits.",
            ),
            "commit_message_pattern" => self.message_verdict(parameters),
            "commit_author_email_pattern" | "committer_email_pattern" => pattern(
                parameters,
                "commit's address",
                // GitHub then chooses both addresses.
                (self.sign != Some("github")).then_some(&self.email),
                "Set an `author` that fits under [commit] in the policy.",
            ),
            "file_path_restriction"
            | "file_extension_restriction"
            | "max_file_size"
            | "max_file_path_length" => Verdict::MayRefuse(
                format!("limits files ({kind})"),
                "Protect the same paths in the policy, so that a fix is refused early.",
            ),
            _ => Verdict::Passes,
        }
    }

    fn message_verdict(&self, parameters: &Value) -> Verdict {
        let remedy = "Make the input `message` fit, or else `default-message` and `subject` under [commit] in the policy.";
        match pattern(parameters, "message", Some(&self.message), remedy) {
            Verdict::Passes if self.job.input("message").is_none() => Verdict::MayRefuse(
                "has a pattern that the default message fits, and an agent's own may not".into(),
                "Check that `subject` under [commit] in the policy is as strict.",
            ),
            verdict => verdict,
        }
    }
}

fn pattern(parameters: &Value, what: &str, text: Option<&str>, remedy: &'static str) -> Verdict {
    let [operator, pattern] =
        ["operator", "pattern"].map(|key| parameters[key].as_str().unwrap_or_default());
    let matches = text
        .filter(|text| !is_computed(text))
        .and_then(|text| match operator {
            "starts_with" => Some(text.starts_with(pattern)),
            "ends_with" => Some(text.ends_with(pattern)),
            "contains" => Some(text.contains(pattern)),
            "regex" => Some(regex::Regex::new(pattern).ok()?.is_match(text)),
            _ => None,
        });
    let is_negated = parameters["negate"] == true;
    let verb = if is_negated { "forbids" } else { "requires" };
    let demand = format!("{verb} `{operator} {pattern}` for the {what}");
    match matches {
        Some(matches) if matches != is_negated => Verdict::Passes,
        Some(_) => Verdict::Refuses(demand, remedy),
        None => Verdict::MayRefuse(demand, remedy),
    }
}

fn check_rulesets(case: &Case, push: &Push) -> Vec<Finding> {
    let rules = match case.settings.rules(&push.branch) {
        Ok(rules) => rules,
        Err(failure) => {
            return vec![RULES.unseen(&format!("the rulesets for {}", push.place()), &failure)];
        }
    };
    let mut findings = Vec::from_iter(rules.iter().filter_map(|rule| of_rule(case, push, rule)));
    if findings.is_empty() {
        findings.push(RULES.ok(format!("{}: no ruleset is in the way", push.place())));
    }
    findings
}

fn of_rule(case: &Case, push: &Push, rule: &Rule) -> Option<Finding> {
    let message = |demand| format!("{}: a ruleset {demand}", push.place());
    // Only the push token can tell: an administrator's own bypass says nothing about it.
    let is_bypassed = || {
        let asked = case.pusher.zip(rule.ruleset_id);
        asked.is_some_and(|(pusher, id)| pusher.may_bypass(id).unwrap_or(false))
    };
    match push.verdict(&rule.kind, &rule.parameters) {
        Verdict::Passes => None,
        _ if is_bypassed() => None,
        Verdict::Refuses(demand, remedy) => Some(RULES.problem(message(demand), remedy)),
        Verdict::MayRefuse(demand, remedy) => Some(RULES.unknown(message(demand), remedy)),
    }
}

fn check_classic(case: &Case, pushes: &[Push]) -> Vec<Finding> {
    // Anybody else may get an empty list in place of an error.
    if !case.overview.is_seen_by_admin() {
        let message = "only an administrator sees the classic branch protections";
        return vec![RULES.unknown(message, ASK_AS_ADMIN)];
    }
    let rules = match case.settings.classic_rules() {
        Ok(rules) => rules,
        Err(failure) => return vec![RULES.unseen("the classic branch protections", &failure)],
    };
    let mut findings = Vec::new();
    for push in pushes {
        findings.extend(rules.iter().flat_map(|rule| of_classic(push, rule)));
    }
    if findings.is_empty() {
        findings.push(RULES.ok("no classic branch protection is in the way"));
    }
    findings
}

fn of_classic(push: &Push, rule: &ClassicRule) -> Vec<Finding> {
    let message = |demand: &str| {
        format!(
            "{}: the protection of `{}` {demand}",
            push.place(),
            rule.pattern
        )
    };
    match Globs::new([&rule.pattern]) {
        Ok(glob) if glob.matches(push.branch.as_str().as_bytes()) => {}
        Ok(_) => return Vec::new(),
        Err(_) => return vec![RULES.unknown(message("may apply"), "Read it by hand.")],
    }
    let kinds = [
        (rule.requires_commit_signatures, "required_signatures"),
        (rule.requires_linear_history, "required_linear_history"),
        (rule.requires_approving_reviews, "pull_request"),
        (rule.requires_status_checks, "required_status_checks"),
        (rule.lock_branch, "update"),
    ];
    let mut findings = Vec::new();
    for (_, kind) in kinds.into_iter().filter(|(is_on, _)| *is_on) {
        if let Verdict::Refuses(demand, remedy) = push.verdict(kind, &Value::Null) {
            findings.push(RULES.problem(message(&demand), remedy));
        }
    }
    if rule.restricts_pushes {
        let remedy = "Check that the token's owner is on that list.";
        findings.push(RULES.unknown(message("lists who may push"), remedy));
    }
    findings
}

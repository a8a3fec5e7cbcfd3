//! A world with a forge: real Git repositories, the mock API, and the variables that Actions sets.

use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::api::Api;
use super::hub::{Hub, SERVER_SETTINGS};
use super::world::{FILES, Run, World};

pub const UPSTREAM: &str = "owner/demo.git";

/// A line of shell that gives `answer` as the agent's.
pub fn answering(answer: &Value) -> String {
    format!("cat > \"$PATCHGATE_ANSWER\" <<'END'\n{answer}\nEND")
}

/// An answer that replies to each of `threads`, and asks to resolve it.
pub fn resolving(threads: &[&str]) -> Value {
    let reply = |id| json!({ "id": id, "body": format!("Mended {id}."), "resolve": true });
    let replies = Vec::from_iter(threads.iter().map(reply));
    json!({ "status": "done", "message": "fix: spell it", "report": "Spelled it out.", "replies": replies })
}

pub struct Forge {
    pub world: World,
    pub hub: Hub,
    pub token: String,
    api: Arc<Mutex<Api>>,
}

impl Forge {
    pub fn new(script: &str) -> Self {
        let mut world = World::new(script);
        world.sh(&format!("git clone -q --bare . ../{UPSTREAM}; git remote add origin ../{UPSTREAM}; cd ../{UPSTREAM}; {SERVER_SETTINGS}"));
        let api = Api {
            root: world.root.clone(),
            issue_state: "open",
            issue: ("", "", "author"),
            can_push: true,
            signs: true,
            ..Api::default()
        };
        let api = Arc::new(Mutex::new(api));
        let answering = api.clone();
        let hub = Hub::with_api(&world, move |request| {
            answering.lock().unwrap().answer(request)
        });
        let (token, url) = (super::token(1), hub.server.url.clone());
        hub.shared.lock().unwrap().token = Some(token.clone());
        world.set("PATCHGATE_TOKEN", &token);
        world.set("GITHUB_REPOSITORY", "owner/demo");
        world.set("GITHUB_SERVER_URL", &url);
        world.set("GITHUB_API_URL", &format!("{url}/api/v3"));
        world.set("GITHUB_GRAPHQL_URL", &format!("{url}/api/graphql"));
        world.set("GITHUB_RUN_ID", "77");
        Self {
            world,
            hub,
            token,
            api,
        }
    }

    /// With pull request 1 from the branch `feature`, which is checked out and edits `src/b.txt`.
    pub fn with_pull(policy: &str) -> Self {
        let forge = Self::new(&format!(
            "{FILES}\ncat > .github/patchgate.toml <<'END'\n{policy}\nEND"
        ));
        forge.open_pull("echo more >> src/b.txt");
        forge
    }

    /// Pull request 1, planned with `flags`, and the artifact that `script` leads to.
    pub fn executed(flags: &str, script: &str) -> Self {
        let forge = Self::with_pull("");
        forge.plan(&format!("--pr 1 {flags}"));
        forge.execute(script);
        forge
    }

    /// Pull request 1, with the two tokens that the templates pass.
    pub fn under_review(policy: &str) -> Self {
        let mut forge = Self::with_pull(policy);
        forge
            .world
            .set("PATCHGATE_COMMENT_TOKEN", &super::job_token());
        forge
    }

    /// Makes `event` the one that started the run.
    pub fn set_event(&mut self, name: &str, event: &Value) {
        // Only Actions has this one, so no webhook describes it.
        if name != "schedule" {
            record(&json!({ "path": "event", "name": name, "payload": event }));
        }
        self.world.set("GITHUB_EVENT_NAME", name);
        self.world.write("event.json", event.to_string());
        let path = self.world.root.join("event.json");
        self.world.set("GITHUB_EVENT_PATH", path.to_str().unwrap());
    }

    /// Somebody comments on pull request 1, which starts the run.
    pub fn comment_event(&mut self, author: &str, body: &str) {
        let comment = self.api().add_comment("1", author, &body.into());
        let pull = self.api().pulls[0].clone();
        self.set_event("issue_comment", &json!({
            "action": "created", "comment": comment, "sender": { "login": author },
            "issue": { "number": 1, "pull_request": {}, "title": pull["title"], "body": pull["body"], "user": pull["user"] },
        }));
    }

    /// Plans with `--task`, and gives the task if it has work.
    #[track_caller]
    pub fn task(&self, flags: &str) -> Option<String> {
        let plan = self.plan(&format!("--task ../task.md {flags}"));
        (plan["task"]["has_work"] == true).then(|| self.world.read("task.md"))
    }

    /// The texts of our comments, among other people's.
    pub fn statuses(&self) -> Vec<String> {
        let comments = self.api().comments.clone();
        let bodies = comments.iter().filter_map(|one| one["body"].as_str());
        let ours = bodies.filter(|body| body.starts_with("<!-- patchgate:status"));
        ours.map(str::to_owned).collect()
    }

    /// The last of those.
    #[track_caller]
    pub fn status(&self) -> String {
        self.statuses().pop().expect("a comment of ours")
    }

    pub fn open_pull(&self, edit: &str) {
        self.world.sh(&format!(
            "git checkout -qb feature\n{edit}\ngit add -A; git commit -qm work; git push -q origin feature"
        ));
        self.api().add_pull("owner/demo", "feature", "author");
    }

    /// With pull request 1 from the branch `main` of a fork that shares no objects.
    pub fn with_fork() -> Self {
        let forge = Self::new(FILES);
        forge.world.sh(&format!(
            "echo more >> src/b.txt; git commit -qam work; git push -q origin HEAD:refs/pull/1/head
             git clone -q --bare --no-local . ../contrib/demo.git; cd ../contrib/demo.git; {SERVER_SETTINGS}"
        ));
        forge.api().add_pull("contrib/demo", "main", "contrib");
        forge
    }

    /// A fork that takes no edits. Its pull request changes the end of `src/b.txt`.
    pub fn with_closed_fork() -> Self {
        let mut forge = Self::with_fork();
        forge
            .world
            .set("PATCHGATE_COMMENT_TOKEN", &super::job_token());
        forge.api().pulls[0]["maintainer_can_modify"] = false.into();
        forge
    }

    pub fn api(&self) -> MutexGuard<'_, Api> {
        self.api.lock().unwrap()
    }

    pub fn try_plan(&self, flags: &str) -> Run {
        self.world
            .run(&format!("patchgate plan --format json {flags}"))
    }

    /// Writes `../plan.json`.
    #[track_caller]
    pub fn plan(&self, flags: &str) -> Value {
        let run = self.try_plan(flags);
        self.world.write("plan.json", &run.exits(0).out);
        run.json()
    }

    /// Runs `script` under `execute`, in a checkout of the plan's base, into `../out`.
    pub fn execute(&self, script: &str) -> Run {
        self.execute_with("", script)
    }

    pub fn execute_with(&self, flags: &str, script: &str) -> Run {
        let plan: Value = serde_json::from_str(&self.world.read("plan.json")).unwrap();
        self.world.write("command.sh", script);
        let task = if plan["task"].is_object() {
            "--task ../task.md"
        } else {
            ""
        };
        self.world.run(&format!(
            "git reset -q --hard; git clean -qfd; git fetch -q origin; git checkout -q --detach {}; unset PATCHGATE_TOKEN PATCHGATE_COMMENT_TOKEN
             patchgate execute --plan ../plan.json --out ../out {task} {flags} -- bash -e ../command.sh",
            plan["base"]
        ))
    }

    pub fn publish(&self, flags: &str) -> Run {
        let run = self.world.run(&format!(
            "patchgate publish ../out --plan ../plan.json --format json {flags}"
        ));
        run.never_says(&self.token);
        run
    }

    /// Plan, execute and publish on pull request 1.
    pub fn round(&self, script: &str) -> Run {
        self.plan("--pr 1");
        self.execute(script).exits(0);
        self.publish("")
    }

    pub fn upstream(&self, git_arguments: &str) -> String {
        self.world
            .sh(&format!("git -C ../{UPSTREAM} {git_arguments}"))
    }

    /// The text of the only comment.
    #[track_caller]
    pub fn comment(&self) -> String {
        let comments = self.api().comments.clone();
        assert_eq!(comments.len(), 1, "{comments:#?}");
        comments[0]["body"].as_str().unwrap().to_owned()
    }
}

/// The end-to-end suite checks what is recorded against GitHub's published schemas.
fn record(exchange: &Value) {
    if let Some(path) = std::env::var_os("RECORD_API") {
        let file = std::fs::File::options()
            .append(true)
            .create(true)
            .open(path);
        file.unwrap()
            .write_all(format!("{exchange}\n").as_bytes())
            .unwrap();
    }
}

impl Drop for Forge {
    fn drop(&mut self) {
        let parse = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap_or_default();
        for (request, reply) in self
            .hub
            .take_log()
            .iter()
            .filter(|(request, _)| request.path.starts_with("/api/"))
        {
            let exchange = json!({
                "method": request.method, "path": request.path, "query": request.query, "request": parse(&request.body),
                "status": reply.status, "reply": parse(&reply.body),
            });
            record(&exchange);
        }
    }
}

//! Go modules.

use super::{Ecosystem, Root, in_runner_temp, script};

const SETUP_GO: &str = "\
- uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
  with:
    go-version-file: go.mod
    cache: false
";

pub fn detect(root: &Root) -> Option<Ecosystem> {
    let modules = in_runner_temp("GOMODCACHE", "go-modules");
    root.has("go.mod").then(|| Ecosystem {
        name: "Go",
        toolchain: SETUP_GO.into(),
        install: script(&[&modules, "go mod download"]),
        formatter_install: String::new(),
        formatter: Some("go fmt ./...".into()),
        gate: Some("go test ./...".into()),
        // `go get -u` would change go.mod, which the profile does not grant.
        refresh: None,
    })
}

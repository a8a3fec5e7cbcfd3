//! .NET, from a solution or a project at the root.

use super::{Ecosystem, Root, in_runner_temp, is_plain, script};

const SETUP_DOTNET: &str = "\
- uses: actions/setup-dotnet@a98b56852c35b8e3190ac28c8c2271da59106c68 # v6.0.0
  with:
    global-json-file: global.json
";

pub fn detect(root: &Root) -> Option<Ecosystem> {
    let solutions = root.names_in(".", &[".sln", ".slnx"]);
    let projects = root.names_in(".", &[".csproj", ".fsproj", ".vbproj"]);
    let files = [solutions, projects].concat();
    // `dotnet` finds a lone file by itself, and refuses to choose among several.
    let target = match &files[..] {
        [] => return None,
        [first, _, ..] if is_plain(first) => format!(" {first}"),
        _ => String::new(),
    };
    let folders = script(&[
        &in_runner_temp("DOTNET_CLI_HOME", "dotnet"),
        &in_runner_temp("NUGET_PACKAGES", "nuget"),
    ]);
    let install = format!("{folders}\ndotnet restore{target}");
    let (formatter_install, formatter) = match pinned_formatter(root) {
        Some(command) => (
            format!("{folders}\ndotnet tool restore"),
            Some(command.into()),
        ),
        // Without the project's rules, `dotnet format` would apply its own.
        None => {
            let command = format!("dotnet format{target}");
            (folders, root.has(".editorconfig").then_some(command))
        }
    };
    let names_sdk = root.read("global.json").contains("\"sdk\"");
    Some(Ecosystem {
        name: ".NET",
        toolchain: if names_sdk { SETUP_DOTNET } else { "" }.into(),
        install,
        formatter_install,
        formatter,
        gate: Some(format!("dotnet test{target} --no-restore")),
        refresh: None,
    })
}

fn pinned_formatter(root: &Root) -> Option<&'static str> {
    let manifest = root.json(root.first_of(&[".config/dotnet-tools.json", "dotnet-tools.json"])?);
    let version = |tool: &str| manifest["tools"][tool]["version"].as_str();
    match version("csharpier") {
        Some(old) if old.starts_with("0.") => Some("dotnet csharpier ."),
        Some(_) => Some("dotnet csharpier format ."),
        None => version("fantomas").map(|_| "dotnet fantomas ."),
    }
}

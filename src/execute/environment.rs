//! The environment of the command, the gates and the repair.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use patchgate_core::error::Failure;
use patchgate_core::git::Identity;
use patchgate_core::secrets::KnownValue;

use super::scratch::Scratch;
use super::sys;

pub type Variables = BTreeMap<OsString, OsString>;

/// Names in upper case; one that ends in `*` is a prefix.
const CHANNELS: &[&str] = &[
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
];
const CREDENTIALS: &[&str] = &[
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "SSH_AUTH_SOCK",
    "SSH_AGENT_PID",
    "SSH_ASKPASS",
];
const HOOKS: &[&str] = &[
    "BASH_ENV",
    "ENV",
    "BASH_FUNC_*",
    "LD_PRELOAD",
    "LD_AUDIT",
    "DYLD_INSERT_LIBRARIES",
];
const GIT: &[&str] = &[
    "GIT_CONFIG",
    "GIT_CONFIG_*",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_ASKPASS",
    "GIT_EDITOR",
    "GIT_EXEC_PATH",
    "GIT_TEMPLATE_DIR",
    "GIT_EXTERNAL_DIFF",
    "GIT_PROXY_COMMAND",
    "GIT_SEQUENCE_EDITOR",
    "GIT_PAGER",
    "GIT_ALLOW_PROTOCOL",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
];
const OURS: &[&str] = &[
    "PATCHGATE_REPORT",
    "PATCHGATE_MESSAGE",
    "PATCHGATE_FEEDBACK",
    "PATCHGATE_TASK",
    "PATCHGATE_USAGE",
    "PATCHGATE_ANSWER",
    "PATCHGATE_ANSWER_SCHEMA",
    "PATCHGATE_BASE",
    "PATCHGATE_MERGE",
];

/// Toolchains that look below HOME unless a variable says where they are.
const TOOLCHAINS: &[(&str, &str)] = &[
    ("RUSTUP_HOME", ".rustup"),
    ("CARGO_HOME", ".cargo"),
    ("PYENV_ROOT", ".pyenv"),
    ("NVM_DIR", ".nvm"),
    ("RBENV_ROOT", ".rbenv"),
    ("VOLTA_HOME", ".volta"),
    ("SDKMAN_DIR", ".sdkman"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("PYTHONUSERBASE", ".local"),
];

fn listed(list: &[&str], name: &str) -> bool {
    list.iter().any(|entry| {
        entry
            .strip_suffix('*')
            .map_or(*entry == name, |prefix| name.starts_with(prefix))
    })
}

fn is_credential(name: &str) -> bool {
    listed(CREDENTIALS, name)
        || name.starts_with("ACTIONS_") && (name.contains("TOKEN") || name.contains("URL"))
}

/// Variables that steer the runner, a shell or Git. Not even `--secret` passes them on.
pub fn is_control(name: &str) -> bool {
    [CHANNELS, HOOKS, GIT, OURS]
        .iter()
        .any(|list| listed(list, &name.to_uppercase()))
}

fn is_withheld(name: &OsStr, secrets: &Variables) -> bool {
    is_credential(&name.to_string_lossy().to_uppercase())
        || secrets
            .keys()
            .any(|secret| secret.eq_ignore_ascii_case(name))
}

/// The caller's variables, less those above and the secrets.
pub fn inherited(secrets: &Variables) -> Variables {
    let is_dropped =
        |name: &OsStr| is_control(&name.to_string_lossy()) || is_withheld(name, secrets);
    std::env::vars_os()
        .filter(|(name, _)| !is_dropped(name))
        .collect()
}

/// Gives the variables that `names` has. Afterwards, no step can read them or the runner's tokens
/// from this process, as through `/proc/$PPID/environ`. Call it before any thread is started.
pub fn take_secrets(names: &[String]) -> Result<Variables, Failure> {
    let secret = |name: &String| Some((name.into(), std::env::var_os(name)?));
    let secrets: Variables = names.iter().filter_map(secret).collect();
    // Root may read any process's environment, so the values are wiped there.
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_withheld(name, &secrets)) {
        sys::wipe_variable(&name);
    }
    // This closes our memory, which still has the values, to other processes of the same user.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
        .map_err(|error| Failure::io("hide this process's memory", &error))?;
    Ok(secrets)
}

/// The tokens that are withheld. The command may find them elsewhere, so they are masked too.
pub fn withheld_tokens() -> impl Iterator<Item = KnownValue> {
    let is_token = |name: String| name.ends_with("TOKEN") && is_credential(&name);
    std::env::vars_os()
        .filter(move |(name, _)| is_token(name.to_string_lossy().to_uppercase()))
        .map(|(_, value)| KnownValue(value.into_vec()))
}

/// Lets the command commit, unless the caller's variables name somebody already.
pub fn identity(author: &Identity) -> Variables {
    let (name, email) = author.name_and_email();
    let mut variables = Variables::new();
    for role in ["AUTHOR", "COMMITTER"] {
        variables.insert(format!("GIT_{role}_NAME").into(), name.into());
        variables.insert(format!("GIT_{role}_EMAIL").into(), email.into());
    }
    variables.retain(|name, _| std::env::var_os(name).is_none());
    variables
}

/// The variables through which the caller configures Git.
pub fn git_settings() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_CONFIG_"))
}

/// Gives `variables` a fresh HOME and temporary folder, in which toolchains still work.
pub fn move_home(variables: &mut Variables, scratch: &Scratch) {
    if let Some(old) = variables.get(OsStr::new("HOME")).map(PathBuf::from) {
        for (name, folder) in TOOLCHAINS {
            if old.join(folder).is_dir() {
                variables
                    .entry(name.into())
                    .or_insert(old.join(folder).into());
            }
        }
    }
    variables.insert("HOME".into(), scratch.home().into());
    variables.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name.into(), scratch.temp().into())));
    variables.retain(|name, _| {
        !name
            .to_str()
            .is_some_and(|name| name.starts_with("XDG_") && name.ends_with("_HOME"))
    });
}

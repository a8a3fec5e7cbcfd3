# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_patchgate_global_optspecs
    string join \n verbose h/help V/version
end

function __fish_patchgate_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_patchgate_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_patchgate_using_subcommand
    set -l cmd (__fish_patchgate_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c patchgate -n "__fish_patchgate_needs_command" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_needs_command" -s h -l help -d 'Print help'
complete -c patchgate -n "__fish_patchgate_needs_command" -s V -l version -d 'Print version'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "plan" -d 'Pin everything that publish will trust, for a pull request or an issue'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "execute" -d 'Run untrusted code, and capture its changes as an artifact'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "check" -d 'Judge a patch offline, writing nothing'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "publish" -d 'Judge a patch, and push it'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "finish" -d 'Take "working" out of the status comment, after a run that was cancelled or died'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "backtest" -d 'Judge the commits of this repository, to see what a policy would have refused'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "lint" -d 'Check that workflows keep untrusted code away from the token'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "redact" -d 'Mask credentials in a log, a transcript or source text'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "init" -d 'Write a policy file and ready workflows'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "doctor" -d 'Check a repository\'s set-up on the forge, writing nothing'
complete -c patchgate -n "__fish_patchgate_needs_command" -f -a "generate" -d 'Print shell completions, the man page, the command reference, the policy\'s JSON Schema or the Action\'s inputs'
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l pr -d 'Plan a fix on this pull request [default: from the Actions event]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l issue -d 'Plan a new branch and pull request for this issue' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l repository -d 'The trusted repository' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l actor -d 'Do nothing for this user, who asked for the run, unless they have write access' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l approve -d 'Approve the held or refused patch with this SHA-256 [default: from a `/fix approve` comment]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l task -d 'Collect the feedback that an agent should act on into this file, for `execute --task`' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l merge -d 'Plan a merge round: with the base branch\'s `tip`, only `if-conflicts`, or with a commit of it' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l branch -d 'For a new pull request: its branch [default for an issue: autofix/issue-{number}]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l title -d 'For a new pull request: its title [default: the commit\'s subject]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l base-branch -d 'For a new pull request: where its branch starts [default: the default branch]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l label -d 'For a new pull request: a label; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l reviewer -d 'For a new pull request: a user, or ORG/TEAM, to ask for a review; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l on-moved -d 'What to do when the branch has moved on [default: stale]' -r -f -a "stale\t'Push nothing'
replay\t'Merge onto the new head, and judge again'"
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l on-unpushable -d 'What to do when the fix cannot be pushed to its pull request [default: fail]' -r -f -a "fail\t'End with an error'
suggest\t'Post a review of suggested changes, with PATCHGATE_COMMENT_TOKEN'"
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l on-outdated -d 'What to do when the pull request was merged, closed or moved meanwhile [default: fail]' -r -f -a "fail\t'End as refused or stale'
skip\t'End as skipped, with exit code 0 and no comment'"
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l artifact-name -d 'The artifact\'s name in the workflow run, for advice on how to download it' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l sign -d 'Sign the commit' -r -f -a "ssh\t'With the key in PATCHGATE_SIGNING_KEY'
github\t'Have GitHub make and sign the commit'"
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l comment -d 'The status comment, when the plan stops the run or its task has work [default: off; with --task or --new-pr in a workflow, update]' -r -f -a "update\t'Keep one comment, edited in place'
new\t'Post a new comment each time'
problems\t'Like update, but start a comment only when something went wrong'
off\t'Post nothing'"
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l format -d 'How to print the decision, when the plan stops the run. A plan is always JSON' -r -f -a "text\t''
json\t''"
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l policy -d 'Use this policy instead of .github/patchgate.toml on the default branch' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l profile -d 'Lay the policy\'s [profile.NAME] over the rest of it' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l allow -d 'Add paths to the footprint; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l grant -d 'Permit a protected class, a file kind, `all` of those, `default-branch` or `protected-branch`; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l max-net-lines -d 'The budget of added less deleted lines, outside tests' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l message -d 'The commit message, in place of the patch\'s' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l author -d 'The commit\'s author and committer' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l server-url -d 'The forge\'s address [default: https://github.com]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l api-url -d 'The REST API\'s address' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l graphql-url -d 'The GraphQL API\'s address' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l bot-login -d 'The login that the token comments as, where the server does not tell' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l http-timeout -d 'How long a server may stay silent' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l max-wait -d 'How long one request may wait for rate limits and a busy server' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l new-pr -d 'Plan a pull request without an issue, from --branch. A later run refreshes it'
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l only-auto -d 'Start a round only for an open command or after `/fix auto`, as under workflow_run'
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l draft -d 'For a new pull request: open it as a draft'
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand plan" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l out -d 'Where to write the artifact' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l repo -d 'The checkout, and the folder in which every step runs' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l task -d 'What to do: the file of `plan --task`, or your own. With the rules, it becomes $PATCHGATE_TASK' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l leave-out -d 'Keep changes to these paths out of the patch, and from the gates; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l on-refused -d 'What to do with a file that the policy refuses' -r -f -a "keep\t'Leave it in the patch, which publish then refuses'
leave-out\t'Drop it from the patch before the gates run'"
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l ok-exit -d 'An exit code of the command or the repair that counts as success; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l earlier-edits -d 'What to do with edits that are in the work tree before the command' -r -f -a "include\t'Take them into the patch, with a warning'
leave-out\t'Take only what the command changed; the default when there is a command'"
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l gate -d 'A command that must pass, or the patch is withheld. Each has its own `bash -eo pipefail`; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l repair -d 'A shell command to run after a red gate or a refusal, with the causes in $PATCHGATE_FEEDBACK' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l repair-attempts -d 'How often the repair may run' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l cleanup -d 'A shell command to run after every step, for what no signal reaches, such as containers' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l timeout -d 'The time limit for the command, and for each repair, such as 90m' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l gate-timeout -d 'The time limit for each gate' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l secret -d 'A variable for the command and the repair alone, masked in all output; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l scope -d 'How a step\'s processes are tracked' -r -f -a "auto\t'A cgroup where one can be made, else a process group'
cgroup\t'A cgroup v2, or fail'
process-group\t'A session and process group, with a subreaper on Linux'"
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l base -d 'The commit that the change is made on [default: HEAD]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l base-branch -d 'Judge as for a pull request from the base into this branch, with its footprint and unlocks' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l merge -d 'A merge round: the second parent, which the change merges into the base' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l format -d 'How to print the decision' -r -f -a "text\t''
json\t''"
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l plan -d 'The output of `patchgate plan`, as JSON text or a file' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l policy -d 'Use this policy instead of .github/patchgate.toml on the default branch' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l profile -d 'Lay the policy\'s [profile.NAME] over the rest of it' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l allow -d 'Add paths to the footprint; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l grant -d 'Permit a protected class, a file kind, `all` of those, `default-branch` or `protected-branch`; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l max-net-lines -d 'The budget of added less deleted lines, outside tests' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l message -d 'The commit message, in place of the patch\'s' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l author -d 'The commit\'s author and committer' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l keep-home -d 'Use the caller\'s HOME and temporary folder, not fresh ones'
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l force-git-safety -d 'Override diff.external for the command even where it is not set yet'
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand execute" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l repo -d 'The repository that has the base' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l base -d 'The commit that the change is made on [default: HEAD]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l base-branch -d 'Judge as for a pull request from the base into this branch, with its footprint and unlocks' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l merge -d 'A merge round: the second parent, which the change merges into the base' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l format -d 'How to print the decision' -r -f -a "text\t''
json\t''"
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l plan -d 'The output of `patchgate plan`, as JSON text or a file' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l policy -d 'Use this policy instead of .github/patchgate.toml on the default branch' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l profile -d 'Lay the policy\'s [profile.NAME] over the rest of it' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l allow -d 'Add paths to the footprint; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l grant -d 'Permit a protected class, a file kind, `all` of those, `default-branch` or `protected-branch`; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l max-net-lines -d 'The budget of added less deleted lines, outside tests' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l message -d 'The commit message, in place of the patch\'s' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l author -d 'The commit\'s author and committer' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand check" -s h -l help -d 'Print help'
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l remote -d 'The repository to push to: an HTTP(S) address or a folder' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l branch -d 'The branch to push to' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l base -d 'The commit that the patch applies to, and that the branch must still be at' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l merge -d 'A merge round: the second parent, a commit of the base branch' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l base-branch -d 'The branch that --create starts from and --merge merges [default: the default branch]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l on-moved -d 'What to do when the branch has moved on [default: stale]' -r -f -a "stale\t'Push nothing'
replay\t'Merge onto the new head, and judge again'"
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l on-unpushable -d 'What to do when the fix cannot be pushed to its pull request [default: fail]' -r -f -a "fail\t'End with an error'
suggest\t'Post a review of suggested changes, with PATCHGATE_COMMENT_TOKEN'"
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l on-outdated -d 'What to do when the pull request was merged, closed or moved meanwhile [default: fail]' -r -f -a "fail\t'End as refused or stale'
skip\t'End as skipped, with exit code 0 and no comment'"
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l artifact-name -d 'The artifact\'s name in the workflow run, for advice on how to download it' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l sign -d 'Sign the commit' -r -f -a "ssh\t'With the key in PATCHGATE_SIGNING_KEY'
github\t'Have GitHub make and sign the commit'"
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l run-id -d 'The workflow run that holds the artifact, if not the plan\'s' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l comment -d 'The status comment on the plan\'s pull request or issue [default: update]' -r -f -a "update\t'Keep one comment, edited in place'
new\t'Post a new comment each time'
problems\t'Like update, but start a comment only when something went wrong'
off\t'Post nothing'"
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l format -d 'How to print the decision' -r -f -a "text\t''
json\t''"
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l plan -d 'The output of `patchgate plan`, as JSON text or a file' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l policy -d 'Use this policy instead of .github/patchgate.toml on the default branch' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l profile -d 'Lay the policy\'s [profile.NAME] over the rest of it' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l allow -d 'Add paths to the footprint; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l grant -d 'Permit a protected class, a file kind, `all` of those, `default-branch` or `protected-branch`; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l max-net-lines -d 'The budget of added less deleted lines, outside tests' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l message -d 'The commit message, in place of the patch\'s' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l author -d 'The commit\'s author and committer' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l server-url -d 'The forge\'s address [default: https://github.com]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l api-url -d 'The REST API\'s address' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l graphql-url -d 'The GraphQL API\'s address' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l bot-login -d 'The login that the token comments as, where the server does not tell' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l http-timeout -d 'How long a server may stay silent' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l max-wait -d 'How long one request may wait for rate limits and a busy server' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l dry-run -d 'Do everything but write'
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l create -d 'Create the branch, which must not exist'
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand publish" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c patchgate -n "__fish_patchgate_using_subcommand finish" -l plan -d 'The output of `patchgate plan`, as JSON text or a file' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand finish" -l server-url -d 'The forge\'s address [default: https://github.com]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand finish" -l api-url -d 'The REST API\'s address' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand finish" -l graphql-url -d 'The GraphQL API\'s address' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand finish" -l bot-login -d 'The login that the token comments as, where the server does not tell' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand finish" -l http-timeout -d 'How long a server may stay silent' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand finish" -l max-wait -d 'How long one request may wait for rate limits and a busy server' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand finish" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand finish" -s h -l help -d 'Print help'
complete -c patchgate -n "__fish_patchgate_using_subcommand backtest" -l author -d 'Only commits whose `NAME <EMAIL>` matches this regex, in any case; repeatable [default: all but dependency bots]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand backtest" -s n -l max-count -d 'Only the newest N of them' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand backtest" -l base-branch -d 'The branch that pull requests go into [default: the default branch]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand backtest" -l policy -d 'The policy [default: .github/patchgate.toml in the work tree, else on the default branch]' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand backtest" -l profile -d 'Lay the policy\'s [profile.NAME] over the rest of it' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand backtest" -l repo -d 'The repository' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand backtest" -l format -d 'How to print the result' -r -f -a "text\t''
json\t''"
complete -c patchgate -n "__fish_patchgate_using_subcommand backtest" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand backtest" -s h -l help -d 'Print help'
complete -c patchgate -n "__fish_patchgate_using_subcommand lint" -l policy -d 'The policy with the exceptions [default: the .github/patchgate.toml beside the workflows]' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand lint" -l format -d 'How to print the findings' -r -f -a "text\t''
json\t''
annotations\t'Annotations for GitHub Actions, then the text'
sarif\t''"
complete -c patchgate -n "__fish_patchgate_using_subcommand lint" -l sarif -d 'Also write the findings to this file, as SARIF' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand lint" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand lint" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c patchgate -n "__fish_patchgate_using_subcommand redact" -l secret -d 'A variable whose value is masked, in its usual encodings too; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand redact" -l pattern -d 'Also mask what this matches; repeatable' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand redact" -l policy -d 'Take patterns from this policy instead of the one on the default branch' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand redact" -l max-bytes -d 'Print at most this many bytes, and say how many were dropped' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand redact" -l kind -d 'What the input is' -r -f -a "log\t'Logs, transcripts and tool output: mask everything that looks like a credential'
source\t'Checkout text: mask known values and prefixed tokens; leave JWTs and named fields'"
complete -c patchgate -n "__fish_patchgate_using_subcommand redact" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand redact" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l action -d 'Where the patchgate Action is, best with a commit as the ref [default: this release, pinned]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l agent -d 'The agent to install and run [default: codex]' -r -f -a "codex\t'OpenAI\'s Codex CLI'
claude\t'Anthropic\'s Claude Code'
gemini\t'Google\'s Gemini CLI'
qwen\t'Alibaba\'s Qwen Code'"
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l setup -d 'A shell command that installs the project\'s dependencies, before the agent or formatter [default: detected]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l run -d 'The shell command that makes the fix, in place of that agent or the detected formatter' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l gate -d 'A shell command that must pass, such as your tests; repeatable [default: detected]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l repo -d 'The repository to write to [default: the one around this folder]' -r -F
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l server-url -d 'The forge\'s address [default: https://github.com]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l api-url -d 'The REST API\'s address' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l graphql-url -d 'The GraphQL API\'s address' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l bot-login -d 'The login that the token comments as, where the server does not tell' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l http-timeout -d 'How long a server may stay silent' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l max-wait -d 'How long one request may wait for rate limits and a busy server' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l update -d 'Bring the workflows that an earlier init wrote up to today\'s templates and pin, keeping your edits'
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l try -d 'Write nothing: run the set-up, the formatter and the gate in a scratch copy of the last commit'
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l pin -d 'Ask the server for the commit of the tag in --action, and pin that'
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l app -d 'Push with a GitHub App\'s token, which each trusted job makes. Recommended'
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l no-environments -d 'Keep secrets in the repository, as a private one on the free plan must'
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand init" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c patchgate -n "__fish_patchgate_using_subcommand doctor" -l repository -d 'The repository to check [default: the remote `origin` of this checkout]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand doctor" -l server-url -d 'The forge\'s address [default: https://github.com]' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand doctor" -l api-url -d 'The REST API\'s address' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand doctor" -l graphql-url -d 'The GraphQL API\'s address' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand doctor" -l bot-login -d 'The login that the token comments as, where the server does not tell' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand doctor" -l http-timeout -d 'How long a server may stay silent' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand doctor" -l max-wait -d 'How long one request may wait for rate limits and a busy server' -r
complete -c patchgate -n "__fish_patchgate_using_subcommand doctor" -l json -d 'Print the report as JSON'
complete -c patchgate -n "__fish_patchgate_using_subcommand doctor" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c patchgate -n "__fish_patchgate_using_subcommand generate" -l verbose -d 'Log each request with its time and size, on standard error'
complete -c patchgate -n "__fish_patchgate_using_subcommand generate" -s h -l help -d 'Print help'

//! The workflows that `init` offers, as they are today and as earlier releases wrote them.

/// The start of each workflow's name, and of its file's.
pub const PREFIX: &str = "patchgate-";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Template {
    /// An agent addresses a pull request's review when a maintainer comments /fix
    ReviewAddress,
    /// An agent opens a pull request for an issue that a maintainer labels autofix
    IssueAutofix,
    /// A formatter fixes every pull request, from forks too
    Autofix,
    /// A command runs every week, and one pull request holds its result
    Scheduled,
}

pub struct Source {
    /// Without the prefix.
    pub name: &'static str,
    pub text: &'static str,
    /// What `--update` compares a user's file with to find their edits, newest first.
    pub earlier: &'static [&'static str],
}

const REVIEW_ADDRESS: Source = Source {
    name: "review-address",
    text: include_str!("templates/review-address.yml"),
    earlier: &[
        include_str!("templates/earlier/v2/review-address.yml"),
        include_str!("templates/earlier/v1/review-address.yml"),
    ],
};
pub const REVIEW_RELAY: Source = Source {
    name: "review-relay",
    text: include_str!("templates/review-relay.yml"),
    earlier: &[],
};
const ISSUE_AUTOFIX: Source = Source {
    name: "issue-autofix",
    text: include_str!("templates/issue-autofix.yml"),
    earlier: &[
        include_str!("templates/earlier/v2/issue-autofix.yml"),
        include_str!("templates/earlier/v1/issue-autofix.yml"),
    ],
};
const AUTOFIX: Source = Source {
    name: "autofix",
    text: include_str!("templates/autofix.yml"),
    earlier: &[
        include_str!("templates/earlier/v2/autofix.yml"),
        include_str!("templates/earlier/v1/autofix.yml"),
    ],
};
const AUTOFIX_PUBLISH: Source = Source {
    name: "autofix-publish",
    text: include_str!("templates/autofix-publish.yml"),
    earlier: &[include_str!("templates/earlier/v1/autofix-publish.yml")],
};
const SCHEDULED: Source = Source {
    name: "scheduled",
    text: include_str!("templates/scheduled.yml"),
    earlier: &[include_str!("templates/earlier/v2/scheduled.yml")],
};

impl Template {
    /// They work only together.
    pub fn sources(self) -> &'static [Source] {
        match self {
            Self::ReviewAddress => &[REVIEW_ADDRESS, REVIEW_RELAY],
            Self::IssueAutofix => &[ISSUE_AUTOFIX],
            Self::Autofix => &[AUTOFIX, AUTOFIX_PUBLISH],
            Self::Scheduled => &[SCHEDULED],
        }
    }

    /// Also that of its profile.
    pub fn name(self) -> &'static str {
        self.sources().first().map_or("", |source| source.name)
    }

    pub fn has_agent(self) -> bool {
        matches!(self, Self::ReviewAddress | Self::IssueAutofix)
    }

    pub fn how_to_start(self) -> &'static str {
        match self {
            Self::ReviewAddress => "comment `/fix` or `/fix auto` on a pull request",
            Self::IssueAutofix => "give an issue the label `autofix`",
            Self::Autofix => "open a pull request",
            Self::Scheduled => "start the workflow `patchgate-scheduled` by hand",
        }
    }
}

impl Source {
    /// Where `init` writes it, from the repository's root.
    pub fn path(&self) -> String {
        format!("{}/{PREFIX}{}.yml", crate::lint::WORKFLOWS, self.name)
    }
}

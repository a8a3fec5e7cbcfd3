//! Signing a commit with an SSH key, in process.

use patchgate_core::error::{Failure, UsageError};
use patchgate_round::variables::KEY_VARIABLE;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

pub struct SshKey(PrivateKey);

impl SshKey {
    pub(super) fn parse(text: Option<&str>) -> Result<Self, UsageError> {
        let unusable = |cause: &str| {
            let hint = "Put the text of a private key in it, as made by `ssh-keygen -t ed25519 -N ''`. Nothing is pushed unsigned.";
            UsageError::new(
                format!("--sign ssh needs a key, and {KEY_VARIABLE} {cause}"),
                hint,
            )
        };
        let text = text.ok_or_else(|| unusable("is not set"))?;
        // A secret pasted into a form comes back with other line ends.
        let text: String = text
            .trim_start_matches('\u{feff}')
            .trim()
            .lines()
            .flat_map(|line| [line.trim(), "\n"])
            .collect();
        let key = Self(
            PrivateKey::from_openssh(text)
                .map_err(|_| unusable("is not an OpenSSH private key"))?,
        );
        if key.0.is_encrypted() {
            return Err(unusable("has a passphrase"));
        }
        key.sign(b"")
            .map_err(|_| unusable("is not an Ed25519, P-256 or P-384 key"))?;
        Ok(key)
    }

    pub(super) fn sign(&self, commit: &[u8]) -> Result<String, Failure> {
        let signature = self
            .0
            .sign("git", HashAlg::Sha512, commit)
            .and_then(|signature| signature.to_pem(LineEnding::LF));
        signature.map_err(|error| {
            Failure::new(
                format!("cannot sign the commit: {error}"),
                "Use an Ed25519 key.",
            )
        })
    }
}

//! Signed checkpoints: where all chains ended at one moment, under a key that the database does
//! not have. Whoever keeps one can later show that nothing before it has changed.

use std::{
    collections::BTreeMap,
    fmt::Write as _,
    fs::{self, File},
    io::{self, Write as _},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use chrono::{DateTime, SecondsFormat, Utc};
use ed25519_dalek::{
    Signature, Signer, VerifyingKey,
    pkcs8::{
        DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
        spki::der::pem::LineEnding,
    },
};
use serde::{Deserialize, Serialize};

use crate::{ChainEnd, ChainName, Head, Log, Result, Verification, now};

const FORMAT: &str = "retrace-checkpoint/1";
const OWNER_ONLY: u32 = 0o600;

#[derive(Debug, thiserror::Error)]
pub enum ProofError {
    #[error("the signing key {0} can't be read or made: {1}")]
    KeyFile(PathBuf, io::Error),
    #[error("a public key is 64 hexadecimal digits, or a PEM file of an Ed25519 key")]
    PublicKey,
    #[error("the checkpoint was changed, or was not signed with this key")]
    Signature,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SignedCheckpoint {
    format: String,
    pub signed_at: DateTime<Utc>,
    chains: BTreeMap<ChainName, ChainEnd>,
    /// It only says which key to ask for. Anybody can sign a checkpoint that names their own.
    #[serde(with = "hex")]
    public_key: Vec<u8>,
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

pub struct SigningKey(ed25519_dalek::SigningKey);

pub struct PublicKey(VerifyingKey);

impl SigningKey {
    /// Reads a PEM file. If there is none, it makes a key, and puts the public one beside it.
    pub fn open(path: &Path) -> Result<Self, ProofError> {
        let read = || {
            if !path.exists() {
                Self::create(path)?;
            }
            let pem = fs::read_to_string(path)?;
            ed25519_dalek::SigningKey::from_pkcs8_pem(&pem).map_err(io::Error::other)
        };
        read()
            .map(Self)
            .map_err(|error| ProofError::KeyFile(path.to_owned(), error))
    }

    /// Of two processes that do this at once, one wins, and neither sees half a file.
    fn create(path: &Path) -> io::Result<()> {
        let secret_key: [u8; 32] = rand::random();
        // OpenSSL reads only the form that lacks the public key.
        let private = KeypairBytes {
            secret_key,
            public_key: None,
        };
        let private_pem = private
            .to_pkcs8_pem(LineEnding::LF)
            .map_err(io::Error::other)?;
        let public = ed25519_dalek::SigningKey::from_bytes(&secret_key).verifying_key();
        let public_pem = public
            .to_public_key_pem(LineEnding::LF)
            .map_err(io::Error::other)?;

        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let partial = path.with_added_extension(uuid::Uuid::now_v7().to_string());
        let mut file = File::options()
            .write(true)
            .create_new(true)
            .mode(OWNER_ONLY)
            .open(&partial)?;
        file.write_all(private_pem.as_bytes())?;
        file.sync_all()?;

        let linked = fs::hard_link(&partial, path);
        fs::remove_file(partial)?;
        match linked {
            Ok(()) => fs::write(path.with_added_extension("pub"), public_pem),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            Err(error) => Err(error),
        }
    }
}

impl PublicKey {
    /// Reads hexadecimal digits, or PEM.
    pub fn parse(text: &str) -> Result<Self, ProofError> {
        let text = text.trim();
        let key = match hex::decode(text) {
            Ok(bytes) => VerifyingKey::try_from(bytes.as_slice()).ok(),
            Err(_) => VerifyingKey::from_public_key_pem(text).ok(),
        };
        key.map(Self).ok_or(ProofError::PublicKey)
    }
}

impl SignedCheckpoint {
    /// Makes a verification expect its rows, if it was signed with this key.
    pub fn add_to(
        self,
        verification: &mut Verification,
        key: &PublicKey,
    ) -> Result<(), ProofError> {
        let signature =
            Signature::from_slice(&self.signature).map_err(|_| ProofError::Signature)?;
        let verified = key
            .0
            .verify_strict(self.signed_text().as_bytes(), &signature);
        verified.map_err(|_| ProofError::Signature)?;

        for (chain, end) in self.chains {
            verification.expect(chain, end);
        }
        Ok(())
    }

    /// A line each for the format, the time, and every chain.
    fn signed_text(&self) -> String {
        let signed_at = self.signed_at.to_rfc3339_opts(SecondsFormat::AutoSi, true);
        let mut text = format!("{}\n{signed_at}\n", self.format);
        for (chain, end) in &self.chains {
            let _ = writeln!(text, "{chain} {} {}", end.position, hex::encode(&end.hash));
        }
        text
    }
}

#[derive(sqlx::FromRow)]
struct Heads {
    #[sqlx(flatten)]
    head: Head,
    #[sqlx(flatten)]
    audit: ChainEnd,
}

impl Log {
    pub async fn sign_checkpoint(&self, key: &SigningKey) -> Result<SignedCheckpoint> {
        let heads: Heads =
            sqlx::query_as("SELECT * FROM log_head JOIN audit_head USING (only_row)")
                .fetch_one(&self.pool)
                .await?;
        let mut chains = heads.head.chain_ends();
        chains.insert(ChainName::Audit, heads.audit);

        let mut checkpoint = SignedCheckpoint {
            format: FORMAT.into(),
            signed_at: now(),
            chains,
            public_key: key.0.verifying_key().to_bytes().to_vec(),
            signature: Vec::new(),
        };
        checkpoint.signature = key.0.sign(checkpoint.signed_text().as_bytes()).to_vec();
        Ok(checkpoint)
    }
}

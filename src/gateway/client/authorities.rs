//! The certificate authorities that are trusted beside the system's, by the variables that Codex reads.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::{self, kx_group};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;

use crate::process::Environment;

const FILE_VARIABLES: [&str; 2] = ["CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"];
const FILE_LIMIT: u64 = 16 << 20;

/// Where the certificates are.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Authorities {
    files: Vec<(&'static str, PathBuf)>,
    folders: Vec<PathBuf>,
}

/// What a connection needs for TLS.
pub struct Trust {
    pub config: ClientConfig,
    /// One whose file is missing or has no certificate.
    pub useless_variable: Option<&'static str>,
}

impl Authorities {
    pub fn named_in(env: &Environment, cwd: &Path) -> Self {
        let files = FILE_VARIABLES.into_iter().filter_map(|name| Some((name, cwd.join(env.filled(name)?))));
        let folders = env.filled("SSL_CERT_DIR").into_iter().flat_map(std::env::split_paths);
        Self { files: files.collect(), folders: folders.map(|folder| cwd.join(folder)).collect() }
    }

    /// Blocks on the file system.
    pub fn load(&self) -> Result<Trust, rustls::Error> {
        let mut certificates = Vec::new();
        let mut useless_variable = None;
        for (variable, file) in &self.files {
            let found = read(file);
            if found.is_empty() {
                useless_variable.get_or_insert(*variable);
            }
            certificates.extend(found);
        }
        for file in self.folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten() {
            certificates.extend(read(&file.path()));
        }

        let provider = Arc::new(crypto_provider());
        let verifier = Verifier::new_with_extra_roots(certificates, Arc::clone(&provider))?;
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        Ok(Trust { config, useless_variable })
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake or NASM")]
fn crypto_provider() -> CryptoProvider {
    // The greeting has a key for the first group alone. A server that wants another takes a round trip to say so.
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    CryptoProvider { kx_groups, ..ring::default_provider() }
}

fn read(path: &Path) -> Vec<CertificateDer<'static>> {
    let is_sane = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= FILE_LIMIT);
    let bytes = if is_sane { fs::read(path).unwrap_or_default() } else { Vec::new() };
    let pem = String::from_utf8_lossy(&bytes).replace("TRUSTED CERTIFICATE", "CERTIFICATE");
    CertificateDer::pem_slice_iter(pem.as_bytes())
        .flatten()
        .map(|block| CertificateDer::from(without_trust_settings(&block).to_vec()))
        // One unusable certificate would make the verifier refuse them all.
        .filter(|certificate| RootCertStore::empty().add(certificate.clone()).is_ok())
        .collect()
}

/// OpenSSL's "trusted" form has more after the certificate, whose own length is in its first four bytes.
fn without_trust_settings(der: &[u8]) -> &[u8] {
    match der {
        [0x30, 0x82, high, low, ..] => der.get(..4 + usize::from(u16::from_be_bytes([*high, *low]))).unwrap_or(der),
        _ => der,
    }
}

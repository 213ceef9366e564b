//! The certificate authorities that Codex trusts beside the system's.

use std::fs;
use std::path::Path;

use reqwest::Certificate;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::process::Environment;

const FILE_VARIABLES: [&str; 2] = ["CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"];
const FILE_LIMIT: u64 = 16 << 20;

#[derive(Default)]
pub struct Authorities {
    pub certificates: Vec<Certificate>,
    /// One whose file is missing or has no certificate. Codex passes over it in silence.
    pub useless_variable: Option<&'static str>,
}

impl Authorities {
    /// Blocks on the file system.
    pub fn read(env: &Environment, cwd: &Path) -> Self {
        let mut found = Self::default();
        for variable in FILE_VARIABLES {
            if env.filled(variable).is_some_and(|path| found.add(&cwd.join(path)) == 0) {
                found.useless_variable.get_or_insert(variable);
            }
        }
        let folders = env.filled("SSL_CERT_DIR").into_iter().flat_map(std::env::split_paths);
        for file in folders.filter_map(|folder| fs::read_dir(cwd.join(folder)).ok()).flatten().flatten() {
            found.add(&file.path());
        }
        found
    }

    /// Gives the number of certificates in the file.
    fn add(&mut self, path: &Path) -> usize {
        let is_sane = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= FILE_LIMIT);
        let bytes = if is_sane { fs::read(path).unwrap_or_default() } else { Vec::new() };
        let pem = String::from_utf8_lossy(&bytes).replace("TRUSTED CERTIFICATE", "CERTIFICATE");
        let before = self.certificates.len();
        for block in CertificateDer::pem_slice_iter(pem.as_bytes()).flatten() {
            let der = without_trust_settings(&block);
            // One unusable certificate would make the client refuse them all.
            if RootCertStore::empty().add(der.into()).is_ok() {
                self.certificates.extend(Certificate::from_der(der));
            }
        }
        self.certificates.len() - before
    }
}

/// OpenSSL's "trusted" form has more after the certificate, whose own length is in its first four bytes.
fn without_trust_settings(der: &[u8]) -> &[u8] {
    match der {
        [0x30, 0x82, high, low, ..] => der.get(..4 + usize::from(u16::from_be_bytes([*high, *low]))).unwrap_or(der),
        _ => der,
    }
}

//! Tells the variables that look like credentials.

use std::sync::LazyLock;

use regex_lite::Regex;

/// A word of the name is one of these.
const WORDS: [&str; 10] = ["KEY", "KEYS", "PWD", "PW", "AUTH", "PAT", "DSN", "JWT", "CREDS", "BEARER"];

/// A word of the name ends in one of these, or in its plural.
const ENDINGS: [&str; 14] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "COOKIE",
    "AUTHORIZATION",
    "WEBHOOK",
    "APIKEY",
    "ACCESSKEY",
    "SECRETKEY",
    "PRIVATEKEY",
    "AUTHKEY",
];

/// The words that end in `PASS` and mean no password.
const OTHER_PASSES: [&str; 3] = ["ASKPASS", "BYPASS", "COMPASS"];

/// A password in a URL or a connection string, a token as a URL's user, a header, or a private key.
static IN_A_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"://[^\s/:@]*:(\d*[^\s\d/@][^\s@]*|\d+)@",
        r"://[^\s/:@]{20,}@",
        r"(^|[;?&,\s])(password|pwd|token|access_token|api[_-]?key|accountkey|sig)=[^;&\s]",
        r"authorization[:=]",
        r"PRIVATE KEY-----",
    ];
    Regex::new(&format!("(?i){}", patterns.join("|"))).expect("the patterns are valid")
});

pub fn is_credential(name: &str, value: &str) -> bool {
    is_named_as_one(name, value) || (value.contains(['@', '=', ':', ' ']) && holds_one(value))
}

/// Whether a variable says where packages come from, so that tools silently go elsewhere without it.
pub fn names_a_source(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    value.contains("://")
        && ["INDEX", "REGISTR", "PROXY", "MIRROR", "FIND_LINKS"].iter().any(|word| name.contains(word))
}

fn holds_one(value: &str) -> bool {
    // Most values are lists of paths, and the pattern is slow on those.
    let lower = value.to_ascii_lowercase();
    ["://", "pass", "pwd", "token", "key", "sig=", "authorization"].iter().any(|hint| lower.contains(hint))
        && IN_A_VALUE.is_match(value)
}

fn is_named_as_one(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    // Switches, the working directory, and the names of git's settings.
    let is_switch = ["", "0", "1", "true", "false"].contains(&value);
    if is_switch || name == "PWD" || name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    let is_count = value.parse::<u32>().is_ok();
    name.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| {
        let singular = word.strip_suffix('S').filter(|_| !is_count).unwrap_or(word);
        let is_pass = word.ends_with("PASS") && !OTHER_PASSES.iter().any(|other| word.ends_with(other));
        is_pass || WORDS.contains(&word) || ENDINGS.iter().any(|ending| singular.ends_with(ending))
    })
}

#[cfg(test)]
mod tests {
    use super::is_credential;

    #[test]
    fn credentials_are_told_from_ordinary_variables() {
        let secret = "AWS_SECRET_ACCESS_KEY=x GH_TOKEN=x PGPASSWORD=1234 MYSQL_PWD=x SSHPASS=x DB_PASS=x npm_config__authToken=x \
            SENTRY_DSN=x GOOGLE_APPLICATION_CREDENTIALS=/k.json OPENAI_KEY2=x DATABASE_URL=postgres://u:p@h/db \
            REDIS_URL=redis://:p/q@h CONN=Server=h;Password=p URL=https://ghp_aaaaaaaaaaaaaaaaaaaaaaaa@h/r";
        let ordinary = "PATH=/a/key:/bin PWD=/w OLDPWD=/w GIT_AUTHOR_NAME=x TOKENIZERS_PARALLELISM=yes MAX_TOKENS=4096 \
            KEYBOARD=us GIT_ASKPASS=/a GIT_CONFIG_KEY_0=a.b AUTH_ENABLED=true DATABASE_URL=postgres://u@h:5432/db \
            REGISTRY=http://h:4873/@scope REMOTE=ssh://git@h/r XAUTHORITY=/x CACHE_BYPASS=x";
        for (list, expected) in [(secret, true), (ordinary, false)] {
            for (name, value) in list.split_whitespace().filter_map(|pair| pair.split_once('=')) {
                assert_eq!(is_credential(name, value), expected, "{name}={value}");
            }
        }
    }
}

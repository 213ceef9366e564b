//! A program's arguments, told apart as `getopt` does.

/// Which of a program's options take a value. An option is spelled without its dashes.
#[derive(Clone, Copy, Default)]
pub struct Syntax {
    /// Separated by spaces.
    pub valued: &'static str,
    /// Letters whose value is optional, and so must be attached, as in `sed -i.bak`.
    pub attached: &'static str,
    /// The first operand ends the options, as in `sudo rm -f`.
    pub ordered: bool,
}

#[derive(Default)]
pub struct Options<'a> {
    given: Vec<(&'a str, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl Syntax {
    pub fn valued(valued: &'static str) -> Self {
        Self { valued, ..Self::default() }
    }

    pub fn ordered(valued: &'static str) -> Self {
        Self { valued, ordered: true, ..Self::default() }
    }

    pub fn parse<'a>(self, arguments: &[&'a str]) -> Options<'a> {
        let mut options = Options::default();
        let mut arguments = arguments.iter().copied();
        while let Some(argument) = arguments.next() {
            let mut value_of = |name| if lists(self.valued, name) { arguments.next().unwrap_or("") } else { "" };
            if argument == "--" {
                break;
            } else if let Some(long) = argument.strip_prefix("--") {
                options.given.push(long.split_once('=').unwrap_or_else(|| (long, value_of(long))));
            } else if let Some(mut letters) = argument.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                while !letters.is_empty() {
                    let (name, rest) = letters.split_at(letters.ceil_char_boundary(1));
                    if !rest.is_empty() && (lists(self.valued, name) || self.attached.contains(name)) {
                        options.given.push((name, rest));
                        break;
                    }
                    options.given.push((name, value_of(name)));
                    letters = rest;
                }
            } else {
                options.operands.push(argument);
                if self.ordered {
                    break;
                }
            }
        }
        options.operands.extend(arguments);
        options
    }
}

impl<'a> Options<'a> {
    /// Whether any of the options in `names`, which spaces separate, was given.
    pub fn has(&self, names: &str) -> bool {
        self.values(names).next().is_some()
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(name, _)| lists(names, name)).map(|(_, value)| *value)
    }

    pub fn operands_after(&self, count: usize) -> &[&'a str] {
        self.operands.get(count..).unwrap_or_default()
    }
}

fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

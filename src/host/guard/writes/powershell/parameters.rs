//! A cmdlet's arguments, bound to its parameters as PowerShell binds them.

/// The parameters of the file cmdlets that take no value.
const SWITCHES: &str = "force recurse whatif wi confirm cf passthru nonewline append noclobber container verbose debug \
                        asbytestream notypeinformation usebasicparsing resolve";
/// Each spelling of a parameter that matters here, with its usual name.
const NAMES: [(&str, &str); 15] = [
    ("path", "path"),
    ("literalpath", "path"),
    ("lp", "path"),
    ("pspath", "path"),
    ("filepath", "path"),
    ("destination", "destination"),
    ("newname", "newname"),
    ("name", "name"),
    ("itemtype", "itemtype"),
    ("type", "itemtype"),
    ("childpath", "childpath"),
    ("outfile", "outfile"),
    ("command", "command"),
    ("value", "value"),
    ("whatif", "whatif"),
];

pub enum Argument {
    /// As it is written, with its dash.
    Parameter(String),
    /// One value, or the items of an array.
    Values(Vec<String>),
}

#[derive(Default)]
pub struct Bound<'a> {
    given: Vec<(&'static str, &'a [String])>,
}

impl<'a> Bound<'a> {
    /// Arguments without a name go to those of the `positional` parameters that were not named.
    pub fn new(arguments: &'a [Argument], positional: &[&'static str]) -> Self {
        let mut bound = Self::default();
        let mut unnamed = Vec::new();
        let mut arguments = arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            match argument {
                Argument::Values(values) => unnamed.push(values.as_slice()),
                Argument::Parameter(written) => {
                    let (name, is_switch) = identify(written);
                    let value = arguments.next_if(|next| !is_switch && matches!(next, Argument::Values(_)));
                    bound.given.push((name, if let Some(Argument::Values(values)) = value { values } else { &[] }));
                }
            }
        }
        let open: Vec<_> = positional.iter().copied().filter(|name| bound.find(name).is_none()).collect();
        bound.given.extend(open.into_iter().zip(unnamed));
        bound
    }

    pub fn find(&self, name: &str) -> Option<&'a [String]> {
        self.given.iter().find(|(given, _)| *given == name).map(|(_, values)| *values)
    }

    pub fn first(&self, name: &str) -> Option<&'a str> {
        self.find(name)?.first().map(String::as_str)
    }
}

/// A parameter's usual name, if it matters here, and whether it stands alone. Any prefix will do, in any case.
fn identify(written: &str) -> (&'static str, bool) {
    let prefix = written.trim_start_matches('-').trim_end_matches(':').to_ascii_lowercase();
    let name = NAMES.iter().find(|(spelling, _)| !prefix.is_empty() && spelling.starts_with(&prefix));
    let name = name.map_or("", |(_, name)| name);
    let is_switch = matches!(name, "" | "whatif") && SWITCHES.split(' ').any(|switch| switch.starts_with(&prefix));
    // In `-Confirm:$false` even a switch has a value.
    (name, is_switch && !written.ends_with(':'))
}

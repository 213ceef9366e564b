//! Writes `js/generated.ts` from the public types, and fails when it is out of date. `npm run types` renews it.

use std::collections::BTreeMap;
use std::path::Path;

use regex_lite::Regex;
use ts_rs::{Config, TS, TypeVisitor};

use crate::doctor::{Model, Report};
use crate::event::{Event, Failure, Outcome, Review, Secret};
use crate::host::guard::hook::Action;
use crate::host::person::approval::Subject;
use crate::host::person::question::{McpAsker, Question};
use crate::operation::CallIds;
use crate::options::{
    BridgeOptions, CodexOptions, ForkOptions, HostOptions, ModelChoice, ModelsOptions, ProbeOptions, RelayOptions,
    ReviewTarget, ThreadFilter, ThreadOptions, TurnInput,
};
use crate::protocol::asked::Decision;
use crate::session::{Account, LoginPrompt, ThreadSummary};
use crate::turn::StoredTurn;

const HEADER: &str = "// Generated from the Rust types by `npm run types`. Do not edit.\n";

/// Every field of an option may be left out, but for these.
const REQUIRED_OPTIONS: [(&str, &str); 6] = [
    ("Price", "input"),
    ("Price", "output"),
    ("TurnInput", "prompt"),
    ("ToolBridgeOptions", "tools"),
    ("ActivityLogOptions", "dir"),
    ("ActivityLogOptions", "name"),
];

/// A type that one of these refers to is declared too.
fn declarations() -> BTreeMap<String, String> {
    let mut writer = Writer { config: Config::new().with_large_int("number"), are_options: false, written: [].into() };
    writer.visit::<Event>();
    writer.visit::<Outcome>();
    writer.visit::<Failure>();
    writer.visit::<Report>();
    writer.visit::<Model>();
    writer.visit::<Action>();
    writer.visit::<CallIds>();
    writer.visit::<Subject>();
    writer.visit::<Decision>();
    writer.visit::<Question>();
    writer.visit::<McpAsker>();
    writer.visit::<ThreadSummary>();
    writer.visit::<StoredTurn>();
    writer.visit::<Review>();
    writer.visit::<Account>();
    writer.visit::<LoginPrompt>();
    writer.are_options = true;
    writer.visit::<ThreadFilter>();
    writer.visit::<ForkOptions>();
    writer.visit::<ModelChoice>();
    writer.visit::<ReviewTarget>();
    writer.visit::<CodexOptions>();
    writer.visit::<ThreadOptions>();
    writer.visit::<HostOptions>();
    writer.visit::<TurnInput>();
    writer.visit::<ProbeOptions>();
    writer.visit::<ModelsOptions>();
    writer.visit::<BridgeOptions>();
    writer.visit::<RelayOptions>();
    writer.written
}

struct Writer {
    config: Config,
    are_options: bool,
    written: BTreeMap<String, String>,
}

impl TypeVisitor for Writer {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Only a derived type has a path, and a name to declare.
        if T::output_path().is_none() {
            return;
        }
        let name = T::ident(&self.config);
        if name == "JsonValue" || self.written.contains_key(&name) {
            return;
        }
        let body = T::inline(&self.config).replace("JsonValue", "unknown");
        let body = replace(&body, r"\{ \[key in string\]: (\w+) \}", "Record<string, $1>");
        let body = replace(&body, r#""(\w+)":"#, "$1:");
        let body = replace(&body, r"Array<(\w+)>", "$1[]");
        let declaration = if T::IS_ENUM { union(&name, &body) } else { self.interface(&name, &body) };
        let documented = T::docs().unwrap_or_default() + &declaration;
        self.written.insert(name, replace(&documented, r"/\*\*\n *\* (.*)\n *\*/", "/** $1 */"));
        T::visit_dependencies(self);
    }
}

impl Writer {
    fn interface(&self, name: &str, body: &str) -> String {
        let parent = if name == "ThreadOptions" { " extends HostOptions" } else { "" };
        let mut text = format!("export interface {name}{parent} {{\n");
        for field in fields(body) {
            let (docs, field) = field.rsplit_once("*/\n").map_or((None, field), |(docs, field)| (Some(docs), field));
            if let Some(docs) = docs {
                text += &format!("  {}*/\n", docs.replace('\n', "\n  "));
            }
            let (key, kind) = field.split_once(": ").unwrap();
            let is_option = self.are_options && !key.ends_with('?') && !REQUIRED_OPTIONS.contains(&(name, key));
            text += &format!("  {key}{}: {kind};\n", if is_option { "?" } else { "" });
        }
        text + "}\n"
    }
}

/// Splits `{ a: A, b: B, }` at the commas that are in no comment and no inner type.
fn fields(body: &str) -> Vec<&str> {
    let token = Regex::new(r"(?s)/\*\*.*?\*/|=>|[<>(){}\[\],]").unwrap();
    let mut fields = Vec::new();
    let mut start = 1;
    let mut depth = 0;
    for found in token.find_iter(body) {
        match found.as_str() {
            "<" | "(" | "{" | "[" => depth += 1,
            ">" | ")" | "}" | "]" => depth -= 1,
            "," if depth == 1 => {
                fields.push(body[start..found.start()].trim());
                start = found.end();
            }
            _ => {}
        }
    }
    fields
}

fn union(name: &str, body: &str) -> String {
    if body.len() < 90 {
        return format!("export type {name} = {body};\n");
    }
    // A line for each member keeps diffs small.
    let members = if body.starts_with('{') { body.replace("} | {", "}\n  | {") } else { body.replace(" | ", "\n  | ") };
    format!("export type {name} =\n  | {};\n", members.replace(", }", " }"))
}

fn replace(text: &str, pattern: &str, replacement: &str) -> String {
    Regex::new(pattern).unwrap().replace_all(text, replacement).into_owned()
}

impl TS for Secret {
    type WithoutGenerics = Self;
    type OptionInnerType = Self;

    fn name(config: &Config) -> String {
        <String as TS>::name(config)
    }

    fn inline(config: &Config) -> String {
        <String as TS>::inline(config)
    }
}

/// The hand-written types that `#[ts(type = …)]` refers to.
fn imports(generated: &str, hand_written: &str) -> String {
    let code = replace(generated, r"(?s)/\*\*.*?\*/", "");
    let declared = Regex::new(r"(?m)^export (?:type|interface) (\w+)").unwrap();
    let mut names: Vec<_> = declared.captures_iter(hand_written).map(|found| found[1].to_owned()).collect();
    names.retain(|name| code.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == name));
    names.sort();
    format!("import type {{ {} }} from './types.js';\n\n", names.join(", "))
}

#[test]
fn the_generated_types_are_up_to_date() {
    let js = Path::new(&std::env::var("CARGO_MANIFEST_DIR").unwrap()).join("js");
    let types = declarations().into_values().collect::<Vec<_>>().join("\n");
    let hand_written = std::fs::read_to_string(js.join("types.ts")).unwrap();
    let expected = [HEADER, &imports(&types, &hand_written), &types].concat();
    let path = js.join("generated.ts");
    if std::env::var_os("WRITE_TYPES").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    let committed = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(committed == expected, "js/generated.ts is out of date. Run `npm run types`.");
}

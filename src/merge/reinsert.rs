//! Puts the definitions that a merge replaced back into a file that has been edited since.

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Value};

use super::blocks::Ids;
use super::insert::{definitions, provider_table};
use super::outline::{Kind, Line, Subject, line_ending, outline, push_lines, split_bom, unfold_providers};
use crate::config::read::parse_values;
use crate::config::toml_literal;

type Values = Map<String, Value>;

/// `edited`, whose values are `values`, with the `replaced` lines of `base`; and whether all providers came back.
///
/// A provider or a selection that the edit has defined anew wins over the old one.
pub fn reinsert(base: &str, replaced: &[bool], edited: &str, values: Values) -> (String, bool) {
    let base_lines = outline(base);
    let replaced = || base_lines.iter().zip(replaced).filter(|(_, replaced)| **replaced).map(|(line, _)| line);
    let redefined = |id: &str| values.get("model_providers").is_some_and(|providers| providers.get(id).is_some());
    let (superseded, ids): (Ids, Ids) = replaced().filter_map(Line::provider).partition(|id| redefined(id));
    let selection = !values.contains_key("model_provider") && replaced().any(|it| it.subject == Subject::Selection);
    if ids.is_empty() && !selection {
        return (edited.to_owned(), superseded.is_empty());
    }

    let Ok(missing) = parse_values(base).map(|base| Missing::among(base, &ids, selection)) else {
        return (edited.to_owned(), false);
    };
    let unfolded = unfold_providers(edited);
    let expected = missing.added_to(values);
    let candidates =
        [in_place(&base_lines, &definitions(&base_lines, &ids, selection), &unfolded), missing.around(&unfolded)];
    match candidates.into_iter().find(|text| parse_values(text).ok().is_some_and(|got| Some(got) == expected)) {
        Some(text) => (text, superseded.is_empty()),
        None => (edited.to_owned(), false),
    }
}

/// The values that have to come back.
struct Missing {
    selection: Option<Value>,
    providers: Values,
}

impl Missing {
    fn among(mut base: Values, ids: &Ids, selection: bool) -> Self {
        let providers = match base.remove("model_providers") {
            Some(Value::Object(all)) => all.into_iter().filter(|(id, _)| ids.contains(id.as_str())).collect(),
            _ => Values::new(),
        };
        Self { selection: base.remove("model_provider").filter(|_| selection), providers }
    }

    fn added_to(&self, mut values: Values) -> Option<Values> {
        values.extend(self.selection.clone().map(|id| ("model_provider".to_owned(), id)));
        if !self.providers.is_empty() {
            let providers = values.entry("model_providers").or_insert_with(|| Values::new().into());
            providers.as_object_mut()?.extend(self.providers.clone());
        }
        Some(values)
    }

    /// Spelled afresh at the top and at the end, for when their old place no longer means the same.
    fn around(&self, edited: &str) -> String {
        let ending = line_ending(edited);
        let (bom, body) = split_bom(edited);
        let selection = self.selection.iter().map(|id| format!("model_provider = {}{ending}", toml_literal(id)));
        let mut text = [bom, &selection.collect::<String>(), body].concat();
        for (id, settings) in &self.providers {
            if let Value::Object(settings) = settings {
                push_lines(&mut text, &provider_table(id, settings, ending), ending);
            }
        }
        text
    }
}

/// Walks both files in step, and puts each `missing` line below what used to be above it.
fn in_place(base: &[Line], missing: &[bool], edited: &str) -> String {
    let lines = outline(edited);
    let ending = line_ending(edited);
    let mut places: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for (index, line) in lines.iter().enumerate() {
        places.entry(identity(line)).or_default().push_back(index);
    }
    let [headers, pairs] = [Kind::Header, Kind::Pair]
        .map(|kind| Vec::from_iter((0..lines.len()).filter(|index| lines[*index].kind == kind)));

    let mut text = split_bom(edited).0.to_owned();
    let mut next = 0;
    let mut blank_pending = false;
    let blank_at = |index: usize| lines.get(index).is_some_and(|line| line.kind == Kind::Blank);
    for (line, &missing) in base.iter().zip(missing) {
        let table_end = headers.get(headers.partition_point(|header| *header < next)).map_or(lines.len(), |end| *end);
        let last_passed = match line.kind {
            // A header must not capture keys that were added to the table above it.
            Kind::Header if missing => pairs[..pairs.partition_point(|pair| *pair < table_end)]
                .last()
                .filter(|pair| **pair >= next)
                .map(|pair| pair + usize::from(blank_pending && blank_at(pair + 1))),
            _ if missing => None,
            Kind::Blank => blank_at(next).then_some(next),
            _ => places.get_mut(identity(line)).and_then(|places| {
                places.drain(..places.partition_point(|place| *place < next));
                places.front().copied().filter(|place| line.kind == Kind::Header || *place < table_end)
            }),
        };
        let upto = last_passed.map_or(next, |last| last + 1);
        for passed in lines[next..upto].iter().chain(missing.then_some(line)) {
            push_lines(&mut text, passed.text, ending);
        }
        next = upto;
        blank_pending = line.kind == Kind::Blank && last_passed.is_none();
    }
    for line in &lines[next..] {
        push_lines(&mut text, line.text, ending);
    }
    text
}

/// A key is still the same line when its value has changed.
fn identity<'a>(line: &Line<'a>) -> &'a str {
    line.text.split_once('=').filter(|_| line.kind == Kind::Pair).map_or(line.text, |(key, _)| key).trim()
}

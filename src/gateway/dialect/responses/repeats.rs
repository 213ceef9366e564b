//! Knows a call when a server tells of it again, so that each runs once.

use serde_json::{Value, json};

/// A call as the upstream wrote it.
pub struct Mention {
    call_id: Option<String>,
    item_id: Option<String>,
    index: Option<u64>,
    /// The tool and its arguments, however their JSON was spaced.
    action: Value,
}

impl Mention {
    pub fn of(item: &Value, index: Option<u64>) -> Self {
        let word = |key: &str| item[key].as_str().filter(|word| !word.is_empty()).map(str::to_owned);
        let parsed: Option<Value> = item["arguments"].as_str().and_then(|text| serde_json::from_str(text).ok());
        let action =
            json!([word("namespace"), item["name"], parsed.as_ref().unwrap_or(&item["arguments"]), item["input"]]);
        Self { call_id: word("call_id"), item_id: word("id"), index, action }
    }

    /// An id alone proves nothing, as some servers give every call the same one.
    pub fn repeats(&self, other: &Self) -> bool {
        let is_in_same_place = is_same(&self.item_id, &other.item_id) || is_same(&self.index, &other.index);
        self.call_id == other.call_id && (self.call_id.is_some() || is_in_same_place) && self.action == other.action
    }
}

fn is_same<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_some() && one == other
}

/// For each call that the last event lists, the place of the held call that it stands for.
pub fn pair(listed: &[Mention], held: &[(usize, Mention)]) -> Vec<Option<usize>> {
    // Surest first. Servers also change the ids or the wording, so what is left over is paired by counting.
    let signs: [fn(&Mention, &Mention) -> bool; 4] = [
        Mention::repeats,
        |one, other| one.action == other.action,
        |one, other| is_same(&one.call_id, &other.call_id),
        |_, _| true,
    ];
    let mut unpaired: Vec<_> = held.iter().collect();
    let mut places = vec![None; listed.len()];
    for sign in signs {
        for (call, place) in listed.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
            let found = unpaired.iter().position(|(_, other)| sign(call, other));
            *place = found.map(|found| unpaired.remove(found).0);
        }
    }
    places
}
